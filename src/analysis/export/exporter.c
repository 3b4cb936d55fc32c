#include "analysis/export/exporter.h"

#include "analysis/activities/slice-context.h"
#include "analysis/excerpt.h"
#include "analysis/requests/list.h"
#include "analysis/spans/spans.h"

#define FLUSH_BYTES (256 << 10)
#define PAGE_ROWS 8192

gboolean tl_exporter_flush(const TlExporter *exporter, GError **error)
{
    GString *out = exporter->out;
    if (out->len < FLUSH_BYTES)
        return TRUE;
    gboolean ok = tl_output_write(exporter->fd, exporter->path, out->str, out->len, error);
    g_string_truncate(out, 0);
    return ok && tl_task_check(exporter->task, error);
}

void tl_row_reader_clear(TlRowReader *reader)
{
    g_clear_pointer(&reader->result, tl_result_unref);
    g_clear_pointer(&reader->page, tl_table_unref);
    g_clear_error(&reader->error);
}

/* `rows` is NULL if making them failed. */
static gboolean open_rows(TlRowReader *reader, const TlExporter *exporter, TlRowSet *rows, TlQuery query,
                          GError **error)
{
    reader->task = exporter->task;
    return rows != NULL && (reader->result = tl_query_run(rows, &query, NULL, exporter->task, error)) != NULL;
}

gboolean tl_row_reader_open(TlRowReader *reader, const TlExporter *exporter, const TlTableDefinition *table,
                            const TlFilter *filter, const char *columns, const char *sort, GError **error)
{
    g_autoptr(TlRowSet) rows = tl_table_select(table, exporter->trace, filter, NULL, exporter->task, error);
    return open_rows(reader, exporter, rows, (TlQuery){columns, sort}, error);
}

gboolean tl_row_reader_open_requests(TlRowReader *reader, const TlExporter *exporter, const char *columns,
                                     GError **error)
{
    g_autoptr(TlRowSource) source = tl_requests_new_source(exporter->trace, exporter->numbers);
    g_autoptr(TlRowSet) rows = tl_row_set_select(source, NULL, NULL, exporter->task, error);
    return open_rows(reader, exporter, rows, (TlQuery){columns}, error);
}

gboolean tl_row_reader_open_other_spans(TlRowReader *reader, const TlExporter *exporter, const char *columns,
                                        GError **error)
{
    g_autoptr(TlFilter) filter = tl_filter_copy(exporter->filter);
    tl_filter_add_query(filter, "!(request Exists)");
    return !exporter->wants_spans_outside_requests ||
           tl_row_reader_open(reader, exporter, &tl_spans_table, filter, columns, NULL, error);
}

gboolean tl_row_reader_next(TlRowReader *reader)
{
    if (reader->page != NULL && ++reader->row < tl_table_get_n_rows(reader->page))
        return TRUE;
    g_clear_pointer(&reader->page, tl_table_unref);
    guint64 count = reader->result != NULL ? tl_result_get_count(reader->result) : 0;
    if (reader->error != NULL || reader->n_read >= count ||
        !tl_task_step(reader->task, reader->n_read, count, &reader->error))
        return FALSE;
    TlTask without_progress = {reader->task != NULL ? reader->task->cancellable : NULL};
    reader->page = tl_result_read(reader->result, reader->n_read, PAGE_ROWS, &without_progress, &reader->error);
    reader->n_read += PAGE_ROWS;
    reader->row = 0;
    return reader->page != NULL && tl_table_get_n_rows(reader->page) > 0;
}

gboolean tl_row_reader_finish(TlRowReader *reader, GError **error)
{
    if (reader->error == NULL)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&reader->error));
    return FALSE;
}

TlCell tl_row_reader_get(const TlRowReader *reader, const char *key)
{
    return tl_table_find_cell(reader->page, reader->row, key);
}

const char *tl_row_reader_get_text(const TlRowReader *reader, const char *key)
{
    TlCell cell = tl_row_reader_get(reader, key);
    return cell.kind == TL_CELL_TEXT && cell.text[0] != '\0' ? cell.text : NULL;
}

gint64 tl_row_reader_get_integer(const TlRowReader *reader, const char *key, gint64 if_null)
{
    TlCell cell = tl_row_reader_get(reader, key);
    return cell.kind != TL_CELL_NULL ? cell.integer : if_null;
}

TlStretch tl_row_reader_get_span_times(const TlRowReader *reader)
{
    gint64 end = tl_row_reader_get_integer(reader, "Time MSec", 0);
    return (TlStretch){tl_row_reader_get_integer(reader, "start_ms", end), end};
}

char *tl_export_dup_request_name(const TlRequests *requests, guint32 number)
{
    const TlRequest *request = tl_requests_get_one(requests, number);
    return g_strjoin(" ", request->method != NULL ? request->method : "HTTP",
                     tl_requests_get_route(requests, request->route)->text, NULL);
}

const char *tl_export_get_missing_ends(const TlStep *step)
{
    return tl_missing_get_word(step->flags & TL_STEP_NO_START, step->flags & TL_STEP_NO_END);
}
