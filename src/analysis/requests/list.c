#include "analysis/requests/list.h"

#include "analysis/activities/slice-context.h"
#include "analysis/requests/failures/failures.h"
#include "analysis/requests/groups.h"
#include "analysis/requests/store.h"
#include "analysis/schedule/processes.h"
#include "analysis/table-query.h"
#include "base/search.h"
#include "base/text.h"
#include "query/engine/table-source.h"

static const TlTableColumn all_columns[TL_N_REQUEST_COLUMNS] = {
    {"id", N_("Request"), TL_CELL_INTEGER},
    {"machine", N_("Machine"), TL_CELL_TEXT},
    {"start_ms", N_("Start MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    {"duration_ms", N_("Duration MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    {"method", N_("Method"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    {"url", N_("URL"), TL_CELL_TEXT},
    {"status", N_("Status"), TL_CELL_INTEGER},
    {"outcome", N_("Outcome"), TL_CELL_TEXT, .hidden = TRUE},
    {"cause", N_("Cause"), TL_CELL_TEXT},
    {"substatus", N_("Substatus"), TL_CELL_INTEGER, .hidden = TRUE},
    {"path", N_("Path"), TL_CELL_TEXT, .hidden = TRUE, .role = TL_COLUMN_KEY},
    {"median_ms", N_("Median MSec"), TL_CELL_MS, .hidden = TRUE},
    {"missing", N_("Missing"), TL_CELL_TEXT, .hidden = TRUE},
    {"seen_ms", N_("Seen MSec"), TL_CELL_MS, .hidden = TRUE, .role = TL_COLUMN_MEASURE},
    {"process", N_("Process"), TL_CELL_TEXT, .hidden = TRUE, .role = TL_COLUMN_PROCESS},
    {"pid", N_("Process ID"), TL_CELL_INTEGER, .hidden = TRUE},
    {"tid", N_("Thread ID"), TL_CELL_INTEGER, .hidden = TRUE},
    {"bytes_sent", N_("Bytes Sent"), TL_CELL_COUNT, .hidden = TRUE, .role = TL_COLUMN_MEASURE, .unit = TL_UNIT_BYTES},
    {"bytes_received", N_("Bytes Received"), TL_CELL_COUNT, .hidden = TRUE, .role = TL_COLUMN_MEASURE,
     .unit = TL_UNIT_BYTES},
    {"verdict", N_("Verdict"), TL_CELL_TEXT},
    {"culprit", N_("Culprit"), TL_CELL_TEXT, .hidden = TRUE},
    {"split_ms", N_("Split MSec"), TL_CELL_JSON, .hidden = TRUE},
    {"stack", N_("Waiting Stack"), TL_CELL_LIST, .hidden = TRUE},
    {"failed_in", N_("Failed In"), TL_CELL_TEXT, .hidden = TRUE},
    {"exception", N_("Exception"), TL_CELL_TEXT, .hidden = TRUE},
    {"advice", N_("Advice"), TL_CELL_TEXT, .hidden = TRUE},
    {"layers", N_("Layers"), TL_CELL_LIST, .hidden = TRUE},
    {"fired_rule", N_("Fired the Stop Rule"), TL_CELL_BOOLEAN, .hidden = TRUE},
    {"at_least_ms", N_("At Least MSec"), TL_CELL_MS, .hidden = TRUE},
    {"queued_ms", N_("Queued MSec"), TL_CELL_MS, .hidden = TRUE, .role = TL_COLUMN_MEASURE},
    {"route", N_("Route"), TL_CELL_TEXT, .hidden = TRUE},
    {"time_utc", N_("Time (UTC)"), TL_CELL_DATE, .hidden = TRUE},
    {"trace_id", N_("Trace ID"), TL_CELL_TEXT, .hidden = TRUE},
    {"client", N_("Client"), TL_CELL_TEXT, .hidden = TRUE},
    {"site", N_("Site"), TL_CELL_TEXT, .hidden = TRUE},
    {"win32_status", N_("Win32 Status"), TL_CELL_INTEGER, .hidden = TRUE},
    {"status_meaning", N_("Meaning of the Status"), TL_CELL_TEXT, .hidden = TRUE},
    {"failure", N_("Failure"), TL_CELL_TEXT, .hidden = TRUE},
    {"throw_stack", N_("Throw Stack"), TL_CELL_LIST, .hidden = TRUE},
    {"blocked_by", N_("Blocked By"), TL_CELL_INTEGER, .hidden = TRUE},
};

void tl_requests_get_columns(const TlRequests *requests, TlTableColumn columns[TL_N_REQUEST_COLUMNS])
{
    memcpy(columns, all_columns, sizeof all_columns);
    columns[TL_REQUEST_COLUMN_MACHINE].hidden = tl_requests_get_n_machines(requests) < 2;
}

static TlCell bytes_cell(gint64 bytes)
{
    return bytes >= 0 ? tl_cell_count((guint64)bytes) : tl_cell_null();
}

static TlCell start_date_cell(const TlRequests *requests, const TlRequest *request)
{
    const TlSource *source = tl_catalog_get_source(requests->catalog, request->source);
    gint64 start = tl_trace_get_start_utc(requests->trace), date;
    return start != TL_NO_TIME && source->start_utc != TL_NO_TIME &&
                   !__builtin_add_overflow(start, request->start, &date)
               ? (TlCell){.kind = TL_CELL_DATE, .integer = date}
               : tl_cell_null();
}

TlCell tl_requests_get_cell(const TlRequests *requests, guint32 number, TlRequestColumn column)
{
    TlRequest room;
    const TlRequest *request = tl_requests_read_one(requests, number, &room);
    switch (column) {
    case TL_REQUEST_COLUMN_ID:
        return tl_cell_integer(number);
    case TL_REQUEST_COLUMN_MACHINE:
        return tl_cell_text(tl_requests_get_machine(requests, request->machine));
    case TL_REQUEST_COLUMN_START:
        return tl_cell_ms(request->start);
    case TL_REQUEST_COLUMN_DURATION:
        return tl_cell_ms(tl_request_get_duration(request));
    case TL_REQUEST_COLUMN_METHOD:
        return tl_cell_text(request->method);
    case TL_REQUEST_COLUMN_URL:
        return tl_cell_text(request->url);
    case TL_REQUEST_COLUMN_STATUS:
        return request->status != 0 ? tl_cell_integer(request->status) : tl_cell_null();
    case TL_REQUEST_COLUMN_OUTCOME:
        return tl_cell_text(tl_outcome_get_word(request->outcome));
    case TL_REQUEST_COLUMN_CAUSE:
        return tl_cell_text(tl_cause_get_word(request->cause));
    case TL_REQUEST_COLUMN_SUBSTATUS:
        return request->status != 0 &&
                       request->layers & (1 << TL_LAYER_IIS | 1 << TL_LAYER_IIS_LOG | 1 << TL_LAYER_LOG_FILE)
                   ? tl_cell_integer(request->substatus)
                   : tl_cell_null();
    case TL_REQUEST_COLUMN_PATH:
        return tl_cell_text(request->path);
    case TL_REQUEST_COLUMN_MEDIAN:
        return tl_cell_ms(tl_requests_get_route(requests, request->route)->median);
    case TL_REQUEST_COLUMN_MISSING:
        return tl_cell_text(tl_missing_get_word(tl_request_lacks_start(request), tl_request_lacks_end(request)));
    case TL_REQUEST_COLUMN_SEEN:
        return tl_cell_ms(request->seen.end - request->seen.start);
    case TL_REQUEST_COLUMN_PROCESS:
        return tl_cell_text(tl_catalog_get_process(requests->catalog, request->process)->name);
    case TL_REQUEST_COLUMN_PID:
        return tl_cell_id(tl_catalog_get_process(requests->catalog, request->process)->pid);
    case TL_REQUEST_COLUMN_TID:
        return tl_cell_id(tl_catalog_get_thread(requests->catalog, request->thread)->tid);
    case TL_REQUEST_COLUMN_BYTES_SENT:
        return bytes_cell(request->bytes_sent);
    case TL_REQUEST_COLUMN_BYTES_RECEIVED:
        return bytes_cell(request->bytes_received);
    case TL_REQUEST_COLUMN_FIRED_RULE:
        return tl_cell_boolean((request->flags & TL_REQUEST_FIRED_RULE) != 0);
    case TL_REQUEST_COLUMN_QUEUED:
        return tl_cell_ms(request->queued);
    case TL_REQUEST_COLUMN_AT_LEAST:
        return tl_cell_ms(request->end - request->start);
    case TL_REQUEST_COLUMN_ROUTE:
        return tl_cell_text(tl_requests_get_route(requests, request->route)->text);
    case TL_REQUEST_COLUMN_TIME_UTC:
        return start_date_cell(requests, request);
    case TL_REQUEST_COLUMN_TRACE_ID:
        return tl_cell_text(request->trace_id);
    case TL_REQUEST_COLUMN_CLIENT:
        return tl_cell_text(request->client);
    case TL_REQUEST_COLUMN_SITE:
        return tl_cell_text(request->site);
    case TL_REQUEST_COLUMN_WIN32_STATUS:
        return request->has_win32_status ? tl_cell_integer(request->win32_status) : tl_cell_null();
    case TL_REQUEST_COLUMN_STATUS_MEANING:
        return tl_cell_text(tl_request_explain_status(request));
    case TL_REQUEST_COLUMN_FAILURE:
        return tl_cell_text(request->failure);
    default:
        g_return_val_if_reached(tl_cell_null());
    }
}

/* Some requests as the rows of a source. */
typedef struct {
    TlTrace *trace;
    const TlRequests *requests;
    gboolean has_all; /* in their order, so that `numbers` is empty */
    guint32 numbers[];
} Rows;

/* One worker's means to make the columns that come from a verdict. */
typedef struct {
    TlVerdictWriter *writer;
    GString *split;
    const char *layers[TL_N_LAYERS + 1];
    TlCell cells[TL_N_REQUEST_COLUMNS];
} Reader;

static guint64 get_number(gconstpointer data, guint64 row)
{
    const Rows *rows = data;
    return rows->has_all ? row + 1 : rows->numbers[row];
}

static TlCell get_cell(gconstpointer data, guint64 row, guint column)
{
    const Rows *rows = data;
    return tl_requests_get_cell(rows->requests, (guint32)get_number(rows, row), column);
}

static gpointer new_reader(gconstpointer data, const TlTask *task, GError **error)
{
    TlVerdictWriter *writer = tl_verdict_writer_new(((const Rows *)data)->trace, task, error);
    return writer != NULL ? g_memdup2(&(Reader){writer, g_string_new(NULL)}, sizeof(Reader)) : NULL;
}

static void free_reader(gpointer data)
{
    Reader *reader = data;
    tl_verdict_writer_free(reader->writer);
    g_string_free(reader->split, TRUE);
    g_free(reader);
}

static const TlCell *read_verdict(gconstpointer data, gpointer own_reader, guint64 row, GError **error)
{
    Reader *reader = own_reader;
    const TlVerdict *verdict = tl_verdict_writer_write(reader->writer, (guint32)get_number(data, row), error);
    if (verdict == NULL)
        return NULL;
    const TlWaterfall *waterfall = verdict->waterfall;
    GString *split = g_string_truncate(reader->split, 0);
    for (TlCause cause = 0; cause < TL_N_CAUSES; cause++) {
        tl_text_append_json(g_string_append_c(split, cause == 0 ? '{' : ','), tl_cause_get_word(cause), -1);
        TlCell time = tl_cell_ms(waterfall->split[cause]);
        tl_cell_append_json(g_string_append_c(split, ':'), &time);
    }
    guint n_layers = 0;
    for (TlLayer layer = 0; layer < TL_N_LAYERS; layer++)
        if (waterfall->request->layers & 1U << layer)
            reader->layers[n_layers++] = tl_layer_get_name(layer);
    reader->layers[n_layers] = NULL;

    TlCell *cells = reader->cells;
    cells[TL_REQUEST_COLUMN_VERDICT] = tl_cell_text(verdict->sentence);
    cells[TL_REQUEST_COLUMN_CULPRIT] = tl_cell_text(verdict->culprit);
    cells[TL_REQUEST_COLUMN_SPLIT] = tl_cell_json(g_string_append_c(split, '}')->str);
    cells[TL_REQUEST_COLUMN_STACK] = verdict->stack[0] != NULL ? tl_cell_list(verdict->stack) : tl_cell_null();
    cells[TL_REQUEST_COLUMN_FAILED_IN] = tl_cell_text(waterfall->failed_in);
    cells[TL_REQUEST_COLUMN_EXCEPTION] = tl_cell_text(verdict->exception);
    cells[TL_REQUEST_COLUMN_ADVICE] = tl_cell_text(verdict->advice);
    cells[TL_REQUEST_COLUMN_BLOCKED_BY] =
        verdict->blocked_by != 0 ? tl_cell_integer(verdict->blocked_by) : tl_cell_null();
    cells[TL_REQUEST_COLUMN_LAYERS] = tl_cell_list(reader->layers);
    cells[TL_REQUEST_COLUMN_THROW_STACK] =
        verdict->throw_stack != NULL ? tl_cell_list((const char *const *)verdict->throw_stack) : tl_cell_null();
    return cells;
}

TlRowSource *tl_requests_new_source(TlTrace *trace, const GArray *numbers)
{
    static const TlRowFuncs funcs = {
        .get_cell = get_cell,
        .get_id = get_number,
        .free = g_free,
        .costly = (((2ULL << TL_REQUEST_COLUMN_LAYERS) - (1ULL << TL_REQUEST_COLUMN_VERDICT)) |
                   1ULL << TL_REQUEST_COLUMN_THROW_STACK) |
                  1ULL << TL_REQUEST_COLUMN_BLOCKED_BY,
        .new_reader = new_reader,
        .read_row = read_verdict,
        .free_reader = free_reader,
    };
    Rows *rows = g_malloc(sizeof *rows + (numbers != NULL ? numbers->len : 0) * sizeof(guint32));
    rows->has_all = numbers == NULL;
    rows->trace = trace;
    rows->requests = tl_requests_peek(trace);
    for (guint i = 0; numbers != NULL && i < numbers->len; i++)
        rows->numbers[i] = g_array_index(numbers, guint32, i);
    TlTableColumn columns[TL_N_REQUEST_COLUMNS];
    tl_requests_get_columns(rows->requests, columns);
    return tl_table_source_new_lazy(trace, columns, TL_N_REQUEST_COLUMNS,
                                    numbers != NULL ? numbers->len : tl_requests_get_count(rows->requests), &funcs,
                                    rows);
}

static TlRowSource *open_requests(TlTrace *trace, const TlFilter *filter, TlInputPlace *place, const TlTask *task,
                                  GError **error)
{
    if (tl_processes_filter_asks_for_events(filter)) {
        tl_fail(error, TL_ERROR_USAGE,
                _("Requests are filtered by process, time, text and query, and not by event type, thread or activity"));
        return NULL;
    }
    g_autoptr(TlMatcher) matcher = tl_matcher_new(trace, filter, place, error);
    const TlRequests *requests = matcher != NULL ? tl_requests_get(trace, task, error) : NULL;
    if (requests == NULL)
        return NULL;
    if (tl_input_is_blank(filter->process) && filter->start == TL_NO_TIME && filter->end == TL_NO_TIME)
        return tl_requests_new_source(trace, NULL);
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(guint32));
    for (guint32 number = 1; number <= tl_requests_get_count(requests); number++) {
        TlRequest room;
        const TlRequest *request = tl_requests_read_one(requests, number, &room);
        if (request->end >= tl_matcher_get_start(matcher) && request->start <= tl_matcher_get_end(matcher) &&
            tl_matcher_get_processes(matcher)[request->process])
            g_array_append_val(numbers, number);
    }
    return tl_requests_new_source(trace, numbers);
}

GArray *tl_requests_dup_numbers(TlRowSet *rows, const char *sort, const TlTask *task, GError **error)
{
    g_autoptr(TlRowSet) sorted = sort != NULL ? tl_row_set_sort(rows, sort, NULL, task, error) : tl_row_set_ref(rows);
    if (sorted == NULL)
        return NULL;
    guint count = (guint)tl_row_set_get_count(sorted);
    g_autoptr(GArray) numbers = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(guint32)), count);
    g_autofree guint64 *positions = g_new(guint64, TL_PART_ROWS);
    for (guint first = 0; first < count; first += TL_PART_ROWS) {
        guint n_read = MIN(count - first, TL_PART_ROWS);
        if (!tl_row_set_read_positions(sorted, first, n_read, positions, task, error))
            return NULL;
        for (guint i = 0; i < n_read; i++)
            g_array_index(numbers, guint32, first + i) =
                (guint32)tl_row_source_get_id(tl_row_set_get_source(rows), positions[i]);
    }
    return g_steal_pointer(&numbers);
}

static gboolean passes(const TlRequests *requests, const TlRequest *request, const TlRequestQuery *query)
{
    gint64 seen = request->end - request->start;
    return (!query->has_box || (request->start >= query->first_start && request->start <= query->last_start &&
                                seen >= query->shortest && seen <= query->longest)) &&
           (!query->has_path || g_strcmp0(request->path, query->path) == 0) &&
           (!query->has_route || g_strcmp0(tl_requests_get_route(requests, request->route)->text, query->route) == 0) &&
           (query->failure == NULL || g_strcmp0(request->failure, query->failure) == 0) &&
           (!query->has_machine || request->machine == query->machine) &&
           (query->outcomes == 0 || query->outcomes & 1U << request->outcome) &&
           (query->causes == 0 || query->causes & 1U << request->cause);
}

static gboolean is_among(const GArray *sorted, guint32 number)
{
    gsize at = TL_PARTITION_POINT(sorted->len, i, g_array_index(sorted, guint32, i) < number);
    return at < sorted->len && g_array_index(sorted, guint32, at) == number;
}

GArray *tl_requests_select(TlTrace *trace, const TlRequestQuery *query, TlInputPlace *place, const TlTask *task,
                           GError **error)
{
    g_autoptr(TlRowSet) rows = tl_table_select(&tl_requests_table, trace, query->filter, place, task, error);
    GArray *numbers = rows != NULL ? tl_requests_dup_numbers(rows, NULL, task, error) : NULL;
    if (numbers == NULL)
        return NULL;
    const TlRequests *requests = tl_requests_peek(trace);
    guint n_kept = 0;
    for (guint i = 0; i < numbers->len; i++) {
        guint32 number = g_array_index(numbers, guint32, i);
        TlRequest room;
        if (passes(requests, tl_requests_read_one(requests, number, &room), query) &&
            (query->among == NULL || is_among(query->among, number)))
            g_array_index(numbers, guint32, n_kept++) = number;
    }
    return g_array_set_size(numbers, n_kept);
}

gboolean tl_requests_sort(TlTrace *trace, GArray *numbers, TlRequestColumn column, gboolean descending,
                          const TlTask *task, GError **error)
{
    g_autofree char *plain = g_strconcat(descending ? "-" : "", all_columns[column].key, NULL);
    const char *sort = column == TL_REQUEST_COLUMN_DURATION && descending ? TL_SLOWEST_REQUESTS_FIRST : plain;
    g_autoptr(TlRowSource) source = tl_requests_new_source(trace, numbers);
    g_autoptr(TlRowSet) rows = tl_row_set_select(source, NULL, NULL, task, error);
    g_autoptr(GArray) sorted = rows != NULL ? tl_requests_dup_numbers(rows, sort, task, error) : NULL;
    if (sorted != NULL)
        g_array_append_vals(g_array_set_size(numbers, 0), sorted->data, sorted->len);
    return sorted != NULL;
}

gboolean tl_requests_are_available(TlTrace *trace)
{
    return tl_requests_has_data(trace);
}

void tl_requests_explain(TlTrace *trace, GPtrArray *warnings, GPtrArray *notes)
{
    const TlRequests *requests = tl_requests_peek(trace);
    if (tl_requests_get_count(requests) == 0)
        g_ptr_array_add(notes, g_strdup(tl_requests_explain_none(trace)));
    else if (tl_requests_lacks_events(requests))
        g_ptr_array_add(warnings, g_strdup(_("This saved selection lacks some of the trace's events, so requests may "
                                             "be absent and causes may differ from those in the original trace")));
    char *advice = tl_requests_dup_advice(trace, NULL);
    if (advice != NULL)
        g_ptr_array_add(notes, advice);
}

gint64 tl_requests_get_recorded_time(TlTrace *trace, const TlFilter *filter)
{
    TlRequestPeriods periods =
        tl_requests_get_periods(tl_requests_peek(trace), &(TlRequestQuery){filter}, TL_ALL_MACHINES);
    return periods.served > 0 ? periods.served : periods.with_error_log;
}

const TlTableDefinition tl_requests_table = {
    .name = "requests",
    .title = N_("Requests"),
    .summary = N_("List web requests, each with the reason that it took its time"),
    .description = N_("--where takes the columns of the rows, as in 'duration_ms > 1000 && status >= 500'. --text is "
                      "sought in method, URL, status and cause. --start and --end keep the requests that overlap them. "
                      "--group-by route, url, machine, cause or failure gives counts, failures and percentiles."),
    .columns = all_columns,
    .n_columns = TL_N_REQUEST_COLUMNS,
    .groupings = tl_request_groupings,
    .is_available = tl_requests_are_available,
    .open = open_requests,
    .searched = (const char *const[]){"url", "method", "status", "cause", "machine", NULL},
    .explain = tl_requests_explain,
    .get_covered_time = tl_requests_get_recorded_time,
};
