#include "analysis/requests/step-tables.h"

#include "analysis/requests/list.h"
#include "analysis/requests/store.h"
#include "query/filter/matcher.h"
#include "query/filter/regex.h"

static const TlTableColumn columns[] = {
    {"request", N_("Request"), TL_CELL_INTEGER},
    {"step", N_("Step"), TL_CELL_INTEGER, TRUE},
    {"parent", N_("Parent"), TL_CELL_INTEGER, TRUE},
    {"depth", N_("Depth"), TL_CELL_INTEGER},
    {"kind", N_("Kind"), TL_CELL_TEXT},
    {"name", N_("Name"), TL_CELL_TEXT},
    {"start_ms", N_("Start MSec"), TL_CELL_MS},
    {"offset_ms", N_("Offset MSec"), TL_CELL_MS},
    {"duration_ms", N_("Duration MSec"), TL_CELL_MS},
    {"own_ms", N_("Own MSec"), TL_CELL_MS},
    {"failed", N_("Failed"), TL_CELL_BOOLEAN, TRUE},
    {"pid", N_("Process ID"), TL_CELL_INTEGER, TRUE},
    {"tid", N_("Thread ID"), TL_CELL_INTEGER},
    {"text", N_("Text"), TL_CELL_TEXT},
};

const TlTableColumn *tl_steps_get_columns(guint *n_columns)
{
    *n_columns = G_N_ELEMENTS(columns);
    return columns;
}

static gboolean is_call(const TlStep *step)
{
    return step->kind == TL_STEP_SQL || step->kind == TL_STEP_OUTGOING_CALL;
}

typedef struct {
    const TlRequests *requests;
    TlStepRowFunc func;
    gpointer data;
    gboolean calls_only;
    TlRegex *text; /* or NULL */
    gboolean inverted;
} Lister;

static gboolean list_steps(const Lister *lister, const TlWaterfall *waterfall, guint32 request, GError **error)
{
    const TlCatalog *catalog = lister->requests->catalog;
    for (guint32 number = 1; number <= waterfall->steps->len; number++) {
        const TlStep *step = tl_waterfall_get_step(waterfall, number);
        if ((lister->calls_only && !is_call(step)) ||
            (lister->text != NULL &&
             tl_regex_match(lister->text, step->text != NULL ? step->text : "", -1) == lister->inverted))
            continue;
        gboolean is_whole = !(step->flags & (TL_STEP_NO_START | TL_STEP_NO_END));
        TlCell cells[] = {
            request != 0 ? tl_cell_integer(request) : tl_cell_null(),
            request != 0 ? tl_cell_integer(number) : tl_cell_null(),
            step->parent != 0 ? tl_cell_integer(step->parent) : tl_cell_null(),
            tl_cell_integer(step->depth),
            tl_cell_text(tl_step_kind_get_word(step->kind)),
            tl_cell_text(step->name),
            tl_cell_ms(step->start),
            tl_cell_ms(request != 0 ? step->start - waterfall->request->start : TL_NO_TIME),
            tl_cell_ms(is_whole ? step->end - step->start : TL_NO_TIME),
            tl_cell_ms(request != 0 ? tl_waterfall_get_own_time(waterfall, step) : TL_NO_TIME),
            is_call(step) && (step->flags & TL_STEP_FAILED || !(step->flags & TL_STEP_NO_END))
                ? tl_cell_boolean(step->flags & TL_STEP_FAILED)
                : tl_cell_null(),
            tl_cell_id(tl_catalog_get_process_of(catalog, step->start_thread)->pid),
            tl_cell_id(tl_catalog_get_thread(catalog, step->start_thread)->tid),
            tl_cell_text(step->text),
        };
        if (!lister->func(request, cells, lister->data, error))
            return FALSE;
    }
    return tl_regex_check(lister->text, error);
}

static gboolean list_requests(const Lister *lister, const guint32 *numbers, guint count, const TlTask *task,
                              GError **error)
{
    g_autoptr(TlWaterfall) waterfall = tl_waterfall_new_empty();
    for (guint i = 0; i < count; i++)
        if (!tl_task_step(task, i, count, error) ||
            !tl_waterfall_load_whole(waterfall, lister->requests, numbers[i], error) ||
            !list_steps(lister, waterfall, numbers[i], error))
            return FALSE;
    return TRUE;
}

gboolean tl_steps_read(const TlRequests *requests, const guint32 *numbers, guint count, TlStepRowFunc func,
                       gpointer data, const TlTask *task, GError **error)
{
    return list_requests(&(Lister){requests, func, data}, numbers, count, task, error);
}

static gboolean list_loose(const Lister *lister, const TlMatcher *matcher, const TlTask *task, GError **error)
{
    g_autoptr(TlWaterfall) waterfall = tl_waterfall_new_empty();
    for (guint i = 0; i < lister->requests->loose_calls->len; i++) {
        const TlLooseCall *call = &g_array_index(lister->requests->loose_calls, TlLooseCall, i);
        TlRequest frame = {call->start, .detail = call->detail, .detail_size = call->detail_size};
        if (!tl_task_check(task, error) || !tl_waterfall_load(waterfall, lister->requests, &frame, error))
            return FALSE;
        const TlStep *step = tl_waterfall_get_step(waterfall, 1);
        if (tl_matcher_get_threads(matcher)[step->start_thread] && step->end >= tl_matcher_get_start(matcher) &&
            step->start <= tl_matcher_get_end(matcher) && !list_steps(lister, waterfall, 0, error))
            return FALSE;
    }
    return TRUE;
}

gboolean tl_calls_read(TlTrace *trace, const TlFilter *filter, TlStepRowFunc func, gpointer data, const TlTask *task,
                       GError **error)
{
    g_autoptr(TlFilter) rest = filter != NULL ? tl_filter_copy(filter) : tl_filter_new();
    g_autofree char *text = g_steal_pointer(&rest->text);
    g_autoptr(GArray) numbers = tl_requests_select(trace, &(TlRequestQuery){rest}, NULL, task, error);
    if (numbers == NULL)
        return FALSE;
    Lister lister = {tl_requests_peek(trace), func, data, TRUE, .inverted = text != NULL && text[0] == '!'};
    g_autoptr(TlRegex) regex = NULL;
    if (!tl_input_is_blank(text) &&
        (lister.text = regex = tl_regex_new(text + lister.inverted, TL_INPUT_TEXT, NULL, error)) == NULL)
        return FALSE;
    if (!list_requests(&lister, (const guint32 *)numbers->data, numbers->len, task, error))
        return FALSE;
    if (!tl_input_is_blank(rest->where))
        return TRUE;
    g_autoptr(TlMatcher) matcher = tl_matcher_new(trace, rest, NULL, error);
    return matcher != NULL && list_loose(&lister, matcher, task, error);
}

static gboolean add_to_table(guint32 request, const TlCell *cells, gpointer table, GError **error)
{
    tl_table_add_row(table, request, cells);
    return TRUE;
}

TlTable *tl_steps_list(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    g_autoptr(GArray) numbers = tl_requests_select(trace, &(TlRequestQuery){filter}, NULL, task, error);
    g_autoptr(TlTable) table = tl_table_new(columns, G_N_ELEMENTS(columns));
    if (numbers == NULL || !tl_steps_read(tl_requests_peek(trace), (const guint32 *)numbers->data, numbers->len,
                                          add_to_table, table, task, error))
        return NULL;
    return g_steal_pointer(&table);
}

TlTable *tl_calls_list(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    g_autoptr(TlTable) table = tl_table_new(columns, G_N_ELEMENTS(columns));
    return tl_calls_read(trace, filter, add_to_table, table, task, error) ? g_steal_pointer(&table) : NULL;
}
