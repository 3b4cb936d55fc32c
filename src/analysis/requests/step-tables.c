#include "analysis/requests/step-tables.h"

#include "analysis/requests/list.h"
#include "analysis/requests/store.h"
#include "query/engine/table-source.h"
#include "query/filter/matcher.h"
#include "query/filter/regex.h"

static const TlTableColumn columns[] = {
    {"request", N_("Request"), TL_CELL_INTEGER},
    {"step", N_("Step"), TL_CELL_INTEGER, .hidden = TRUE},
    {"parent", N_("Parent"), TL_CELL_INTEGER, .hidden = TRUE},
    {"depth", N_("Depth"), TL_CELL_INTEGER},
    {"kind", N_("Kind"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    {"name", N_("Name"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    {"start_ms", N_("Start MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    {"offset_ms", N_("Offset MSec"), TL_CELL_MS},
    {"duration_ms", N_("Duration MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    {"own_ms", N_("Own MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    {"failed", N_("Failed"), TL_CELL_BOOLEAN, .hidden = TRUE},
    {"pid", N_("Process ID"), TL_CELL_INTEGER, .hidden = TRUE},
    {"tid", N_("Thread ID"), TL_CELL_INTEGER},
    {"text", N_("Text"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    {"critical", N_("Critical Path"), TL_CELL_BOOLEAN},
};

typedef struct {
    guint32 request; /* or 0 for a call outside any request */
    guint32 step;    /* its number in the waterfall, or the index of such a call */
} Row;

typedef struct {
    const TlRequests *requests;
    GArray *rows; /* Row */
} Steps;

/* Holds the waterfall of the last row that was read. */
typedef struct {
    TlWaterfall *waterfall;
    guint32 request;
    TlRequest loose_call; /* a call outside requests is stored as a waterfall of one step */
    TlCell cells[G_N_ELEMENTS(columns)];
} Reader;

static gpointer new_reader(gconstpointer data, const TlTask *task, GError **error)
{
    return g_memdup2(&(Reader){tl_waterfall_new_empty()}, sizeof(Reader));
}

static void free_reader(gpointer reader)
{
    tl_waterfall_free(((Reader *)reader)->waterfall);
    g_free(reader);
}

static void free_steps(gpointer steps)
{
    g_array_unref(((Steps *)steps)->rows);
    g_free(steps);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, free_reader)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Steps, free_steps)

static gboolean load_waterfall(Reader *reader, const TlRequests *requests, Row row, GError **error)
{
    gboolean is_loaded = row.request != 0 && row.request == reader->request;
    reader->request = row.request;
    if (row.request != 0)
        return is_loaded || tl_waterfall_load_whole(reader->waterfall, requests, row.request, error);
    const TlLooseCall *call = &g_array_index(requests->loose_calls, TlLooseCall, row.step);
    reader->loose_call =
        (TlRequest){call->start, .seen = call->seen, .detail = call->detail, .detail_size = call->detail_size};
    return tl_waterfall_load(reader->waterfall, requests, &reader->loose_call, error);
}

static guint64 get_request(gconstpointer data, guint64 index)
{
    return g_array_index(((const Steps *)data)->rows, Row, index).request;
}

static const TlCell *read_step(gconstpointer data, gpointer own_reader, guint64 index, GError **error)
{
    const Steps *steps = data;
    Reader *reader = own_reader;
    Row row = g_array_index(steps->rows, Row, index);
    if (!load_waterfall(reader, steps->requests, row, error))
        return NULL;
    const TlCatalog *catalog = steps->requests->catalog;
    const TlWaterfall *waterfall = reader->waterfall;
    gboolean is_in_request = row.request != 0;
    const TlStep *step = tl_waterfall_get_step(waterfall, is_in_request ? row.step : 1);
    gboolean is_whole = !(step->flags & (TL_STEP_NO_START | TL_STEP_NO_END));
    TlCell cells[G_N_ELEMENTS(columns)] = {
        is_in_request ? tl_cell_integer(row.request) : tl_cell_null(),
        is_in_request ? tl_cell_integer(row.step) : tl_cell_null(),
        step->parent != 0 ? tl_cell_integer(step->parent) : tl_cell_null(),
        tl_cell_integer(step->depth),
        tl_cell_text(tl_step_kind_get_word(step->kind)),
        tl_cell_text(step->name),
        tl_cell_ms(step->start),
        tl_cell_ms(is_in_request ? step->start - waterfall->request->start : TL_NO_TIME),
        tl_cell_ms(is_whole ? step->end - step->start : TL_NO_TIME),
        tl_cell_ms(is_in_request ? tl_waterfall_get_own_time(waterfall, step) : TL_NO_TIME),
        tl_step_is_call(step) && (step->flags & TL_STEP_FAILED || !(step->flags & TL_STEP_NO_END))
            ? tl_cell_boolean(step->flags & TL_STEP_FAILED)
            : tl_cell_null(),
        tl_cell_id(tl_catalog_get_process_of(catalog, step->start_thread)->pid),
        tl_cell_id(tl_catalog_get_thread(catalog, step->start_thread)->tid),
        tl_cell_text(step->text),
        tl_waterfall_knows_path(waterfall, step) ? tl_cell_boolean(!(step->flags & TL_STEP_OFF_PATH)) : tl_cell_null(),
    };
    return memcpy(reader->cells, cells, sizeof cells);
}

/* Which calls are wanted. */
typedef struct {
    TlRegex *text; /* or NULL */
    gboolean is_text_inverted;
    const TlMatcher *loose; /* chooses among the calls outside requests; NULL for none of them */
} CallFilter;

static gboolean is_wanted(const TlStep *step, const CallFilter *calls)
{
    return calls == NULL || (tl_step_is_call(step) &&
                             (calls->text == NULL || tl_regex_match(calls->text, step->text != NULL ? step->text : "",
                                                                    -1) != calls->is_text_inverted));
}

/* `calls` is NULL for all steps. */
static TlRowSource *new_source(TlTrace *trace, const GArray *numbers, const CallFilter *calls, const TlTask *task,
                               GError **error)
{
    static const TlRowFuncs funcs = {
        .get_id = get_request,
        .free = free_steps,
        .costly = G_MAXUINT64,
        .new_reader = new_reader,
        .read_row = read_step,
        .free_reader = free_reader,
    };
    const TlRequests *requests = tl_requests_peek(trace);
    g_autoptr(Steps) steps = g_memdup2(&(Steps){requests, g_array_new(FALSE, FALSE, sizeof(Row))}, sizeof(Steps));
    g_autoptr(Reader) reader = new_reader(steps, task, error);
    for (guint i = 0; i < numbers->len; i++) {
        Row row = {.request = g_array_index(numbers, guint32, i)};
        if (!tl_task_step(task, i, numbers->len, error) || !load_waterfall(reader, requests, row, error))
            return NULL;
        for (row.step = 1; row.step <= reader->waterfall->steps->len; row.step++)
            if (is_wanted(tl_waterfall_get_step(reader->waterfall, row.step), calls))
                g_array_append_val(steps->rows, row);
    }
    const TlMatcher *loose = calls != NULL ? calls->loose : NULL;
    for (Row row = {0}; loose != NULL && row.step < requests->loose_calls->len; row.step++) {
        if (!tl_task_check(task, error) || !load_waterfall(reader, requests, row, error))
            return NULL;
        const TlStep *step = tl_waterfall_get_step(reader->waterfall, 1);
        if (tl_matcher_get_threads(loose)[step->start_thread] && step->end >= tl_matcher_get_start(loose) &&
            step->start <= tl_matcher_get_end(loose) && is_wanted(step, calls))
            g_array_append_val(steps->rows, row);
    }
    if (calls != NULL && !tl_regex_check(calls->text, error))
        return NULL;
    guint n_rows = steps->rows->len;
    return tl_table_source_new_lazy(trace, columns, G_N_ELEMENTS(columns), n_rows, &funcs, g_steal_pointer(&steps));
}

TlRowSource *tl_request_steps_new_source(TlTrace *trace, const GArray *numbers, const TlTask *task, GError **error)
{
    return new_source(trace, numbers, NULL, task, error);
}

static TlRowSource *open_steps(TlTrace *trace, const TlFilter *filter, TlInputPlace *place, const TlTask *task,
                               GError **error)
{
    g_autoptr(GArray) numbers = tl_requests_select(trace, &(TlRequestQuery){filter}, place, task, error);
    return numbers != NULL ? new_source(trace, numbers, NULL, task, error) : NULL;
}

static TlRowSource *open_calls(TlTrace *trace, const TlFilter *filter, TlInputPlace *place, const TlTask *task,
                               GError **error)
{
    TlFilter of_requests = *filter;
    of_requests.text = NULL;
    g_autoptr(GArray) numbers = tl_requests_select(trace, &(TlRequestQuery){&of_requests}, place, task, error);
    if (numbers == NULL)
        return NULL;
    gboolean is_inverted = filter->text != NULL && filter->text[0] == '!';
    g_autoptr(TlRegex) text = NULL;
    g_autoptr(TlMatcher) loose = NULL;
    if ((!tl_input_is_blank(filter->text) &&
         (text = tl_regex_new(filter->text + is_inverted, TL_INPUT_TEXT, place, error)) == NULL) ||
        (tl_input_is_blank(filter->where) && (loose = tl_matcher_new(trace, &of_requests, place, error)) == NULL))
        return NULL;
    return new_source(trace, numbers, &(CallFilter){text, is_inverted, loose}, task, error);
}

const TlTableDefinition tl_request_steps_table = {
    .name = "request_steps",
    .title = N_("Request Steps"),
    .summary = N_("List the steps of web requests: modules, activities, calls and waits"),
    .description = N_("In --where, a name that is no column of steps chooses requests, as in 'status >= 500'."),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .is_available = tl_requests_are_available,
    .open = open_steps,
    .group_by = "kind name",
    .measure = "duration_ms",
    .filters_events = TRUE,
    .explain = tl_requests_explain,
    .get_covered_time = tl_requests_get_recorded_time,
};

const TlTableDefinition tl_calls_table = {
    .name = "calls",
    .title = N_("Calls"),
    .summary = N_("List SQL commands and outgoing calls, in requests or not"),
    .description = N_("In --where, a name that is no column of calls chooses requests, as in 'status >= 500'. --text "
                      "is sought in the text of each call."),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .is_available = tl_requests_are_available,
    .open = open_calls,
    .group_by = "text",
    .measure = "duration_ms",
    .filters_events = TRUE,
};
