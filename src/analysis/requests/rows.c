/* Requests as rows: their columns, cells and order. */
#include "analysis/requests/list.h"

#include "analysis/activities/slice-context.h"
#include "analysis/requests/store.h"
#include "base/text.h"

static const TlTableColumn all_columns[TL_N_REQUEST_COLUMNS] = {
    {"id", N_("Request"), TL_CELL_INTEGER},
    {"machine", N_("Machine"), TL_CELL_TEXT},
    {"start_ms", N_("Start MSec"), TL_CELL_MS},
    {"duration_ms", N_("Duration MSec"), TL_CELL_MS},
    {"method", N_("Method"), TL_CELL_TEXT},
    {"url", N_("URL"), TL_CELL_TEXT},
    {"status", N_("Status"), TL_CELL_INTEGER},
    {"outcome", N_("Outcome"), TL_CELL_TEXT, TRUE},
    {"cause", N_("Cause"), TL_CELL_TEXT},
    {"substatus", N_("Substatus"), TL_CELL_INTEGER, TRUE},
    {"path", N_("Path"), TL_CELL_TEXT, TRUE},
    {"median_ms", N_("Median MSec"), TL_CELL_MS, TRUE},
    {"missing", N_("Missing"), TL_CELL_TEXT, TRUE},
    {"seen_ms", N_("Seen MSec"), TL_CELL_MS, TRUE},
    {"process", N_("Process"), TL_CELL_TEXT, TRUE},
    {"pid", N_("Process ID"), TL_CELL_INTEGER, TRUE},
    {"tid", N_("Thread ID"), TL_CELL_INTEGER, TRUE},
    {"bytes_sent", N_("Bytes Sent"), TL_CELL_COUNT, TRUE},
    {"bytes_received", N_("Bytes Received"), TL_CELL_COUNT, TRUE},
    {"fired_rule", N_("Fired the Stop Rule"), TL_CELL_BOOLEAN, TRUE},
    {"verdict", N_("Verdict"), TL_CELL_TEXT},
    {"culprit", N_("Culprit"), TL_CELL_TEXT, TRUE},
    {"split_ms", N_("Split MSec"), TL_CELL_JSON, TRUE},
    {"stack", N_("Waiting Stack"), TL_CELL_LIST, TRUE},
    {"failed_in", N_("Failed In"), TL_CELL_TEXT, TRUE},
    {"exception", N_("Exception"), TL_CELL_TEXT, TRUE},
    {"advice", N_("Advice"), TL_CELL_TEXT, TRUE},
    {"layers", N_("Layers"), TL_CELL_LIST, TRUE},
};

void tl_requests_get_columns(const TlRequests *requests, TlTableColumn columns[TL_N_REQUEST_COLUMNS])
{
    memcpy(columns, all_columns, sizeof all_columns);
    columns[TL_REQUEST_COLUMN_MACHINE].hidden = tl_requests_get_n_machines(requests) < 2;
}

int tl_requests_find_column(const char *key)
{
    for (int column = 0; column < TL_N_REQUEST_COLUMNS; column++)
        if (g_ascii_strcasecmp(all_columns[column].key, key) == 0)
            return column;
    return -1;
}

static TlCell bytes_cell(gint64 bytes)
{
    return bytes >= 0 ? tl_cell_count((guint64)bytes) : tl_cell_null();
}

TlCell tl_requests_get_cell(const TlRequests *requests, guint32 number, TlRequestColumn column)
{
    const TlRequest *request = tl_requests_get_one(requests, number);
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
        return request->status != 0 && request->layers & (1 << TL_LAYER_IIS | 1 << TL_LAYER_IIS_LOG)
                   ? tl_cell_integer(request->substatus)
                   : tl_cell_null();
    case TL_REQUEST_COLUMN_PATH:
        return tl_cell_text(tl_requests_get_path(requests, request->path)->text);
    case TL_REQUEST_COLUMN_MEDIAN:
        return tl_cell_ms(tl_requests_get_path(requests, request->path)->median);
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
    default:
        g_return_val_if_reached(tl_cell_null());
    }
}

struct TlRequestReader {
    TlJudge *judge;
    GString *split;
    const char *layers[TL_N_LAYERS + 1];
    TlCell cells[TL_N_REQUEST_COLUMNS];
};

TlRequestReader *tl_request_reader_new(TlTrace *trace, const TlTask *task, GError **error)
{
    TlJudge *judge = tl_judge_new(trace, task, error);
    return judge != NULL ? g_memdup2(&(TlRequestReader){judge, g_string_new(NULL)}, sizeof(TlRequestReader)) : NULL;
}

void tl_request_reader_free(TlRequestReader *reader)
{
    if (reader == NULL)
        return;
    tl_judge_free(reader->judge);
    g_string_free(reader->split, TRUE);
    g_free(reader);
}

const TlCell *tl_request_reader_read(TlRequestReader *reader, guint32 number, GError **error)
{
    const TlVerdict *verdict = tl_judge_get_verdict(reader->judge, number, error);
    if (verdict == NULL)
        return NULL;
    const TlWaterfall *waterfall = verdict->waterfall;
    GString *split = g_string_truncate(reader->split, 0);
    for (TlCause cause = 0; cause < TL_N_CAUSES; cause++) {
        tl_text_append_json(g_string_append_c(split, cause == 0 ? '{' : ','), tl_cause_get_word(cause), -1);
        tl_time_append_ms(g_string_append_c(split, ':'), waterfall->split[cause], -1);
    }
    guint n_layers = 0;
    for (TlLayer layer = 0; layer < TL_N_LAYERS; layer++)
        if (waterfall->request->layers & 1U << layer)
            reader->layers[n_layers++] = tl_layer_get_name(layer);
    reader->layers[n_layers] = NULL;

    TlCell *cells = reader->cells;
    for (TlRequestColumn column = 0; column < TL_REQUEST_COLUMN_VERDICT; column++)
        cells[column] = tl_requests_get_cell(tl_judge_get_requests(reader->judge), number, column);
    cells[TL_REQUEST_COLUMN_VERDICT] = tl_cell_text(verdict->sentence);
    cells[TL_REQUEST_COLUMN_CULPRIT] = tl_cell_text(verdict->culprit);
    cells[TL_REQUEST_COLUMN_SPLIT] = tl_cell_json(g_string_append_c(split, '}')->str);
    cells[TL_REQUEST_COLUMN_STACK] = verdict->stack[0] != NULL ? tl_cell_list(verdict->stack) : tl_cell_null();
    cells[TL_REQUEST_COLUMN_FAILED_IN] = tl_cell_text(waterfall->failed_in);
    cells[TL_REQUEST_COLUMN_EXCEPTION] = tl_cell_text(verdict->exception);
    cells[TL_REQUEST_COLUMN_ADVICE] = tl_cell_text(verdict->advice);
    cells[TL_REQUEST_COLUMN_LAYERS] = tl_cell_list(reader->layers);
    return cells;
}

gboolean tl_requests_sort(TlTrace *trace, GArray *numbers, TlRequestColumn column, gboolean descending,
                          const TlTask *task, GError **error)
{
    const TlRequests *requests = tl_requests_get(trace, task, error);
    g_autoptr(TlRequestReader) reader = NULL;
    if (requests == NULL ||
        (column >= TL_REQUEST_COLUMN_VERDICT && (reader = tl_request_reader_new(trace, task, error)) == NULL))
        return FALSE;
    g_autoptr(TlTable) keys = tl_table_new(&all_columns[column], 1);
    for (guint i = 0; i < numbers->len; i++) {
        guint32 number = g_array_index(numbers, guint32, i);
        if (i % 4096 == 0 && !tl_task_step(task, i, numbers->len, error))
            return FALSE;
        const TlCell *cells = reader != NULL ? tl_request_reader_read(reader, number, error) : NULL;
        if (reader != NULL && cells == NULL)
            return FALSE;
        TlCell key = reader != NULL ? cells[column] : tl_requests_get_cell(requests, number, column);
        const TlRequest *request = tl_requests_get_one(requests, number);
        if (column == TL_REQUEST_COLUMN_DURATION && descending)
            key = tl_cell_ms(request->flags & TL_REQUEST_FIRED_RULE ? G_MAXINT64 : request->end - request->start);
        tl_table_add_row(keys, number, &key);
    }
    g_autofree guint32 *order = tl_table_dup_order(keys, 0, descending);
    for (guint i = 0; i < numbers->len; i++)
        g_array_index(numbers, guint32, i) = (guint32)tl_table_get_id(keys, order[i]);
    return TRUE;
}

TlTable *tl_requests_list(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    g_autoptr(GArray) numbers = tl_requests_select(trace, &(TlRequestQuery){filter}, NULL, task, error);
    g_autoptr(TlRequestReader) reader = numbers != NULL ? tl_request_reader_new(trace, task, error) : NULL;
    if (reader == NULL)
        return NULL;
    TlTableColumn columns[TL_N_REQUEST_COLUMNS];
    tl_requests_get_columns(tl_judge_get_requests(reader->judge), columns);
    g_autoptr(TlTable) table = tl_table_new(columns, TL_N_REQUEST_COLUMNS);
    for (guint i = 0; i < numbers->len; i++) {
        guint32 number = g_array_index(numbers, guint32, i);
        const TlCell *cells = tl_request_reader_read(reader, number, error);
        if (cells == NULL || (i % 1024 == 0 && !tl_task_step(task, i, numbers->len, error)))
            return NULL;
        tl_table_add_row(table, number, cells);
    }
    return g_steal_pointer(&table);
}
