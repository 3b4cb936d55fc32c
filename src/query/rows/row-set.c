#include "query/rows/row-set.h"

#include "query/engine/scan.h"
#include "query/events/event-source.h"
#include "query/events/event-table.h"

typedef struct {
    TlBlockColumns columns;
    TlRowsFunc func;
    gpointer data;
} Scanning;

TlRowSet *tl_row_set_new(TlTrace *trace, const TlFilter *filter, TlInputPlace *place, const TlTask *task,
                         GError **error)
{
    g_autoptr(TlRowSource) source = tl_event_table_open(&tl_events_by_field_table, trace, filter, place, task, error);
    return source != NULL ? tl_row_set_select(source, NULL, place, task, error) : NULL;
}

TlRowSet *tl_row_set_refresh(const TlRowSet *earlier, TlTrace *trace, TlInputPlace *place, const TlTask *task,
                             GError **error)
{
    g_autoptr(TlRowSource) source =
        tl_event_table_open(&tl_events_by_field_table, trace, tl_row_set_get_filter(earlier), place, task, error);
    if (source == NULL)
        return NULL;
    gboolean agrees = tl_matcher_agrees_with(tl_event_source_get_matcher(source), tl_row_set_get_matcher(earlier));
    g_autofree int *blocks = g_new(int, source->n_parts + 1);
    for (guint i = 0; i < source->n_parts; i++)
        blocks[i] = agrees ? tl_trace_find_earlier_block(trace, i, tl_row_set_get_trace(earlier)) : -1;
    return tl_row_set_select_again(source, earlier, blocks, task, error);
}

const TlFilter *tl_row_set_get_filter(const TlRowSet *rows)
{
    return tl_event_source_get_filter(tl_row_set_get_source(rows));
}

const TlMatcher *tl_row_set_get_matcher(const TlRowSet *rows)
{
    return tl_event_source_get_matcher(tl_row_set_get_source(rows));
}

gboolean tl_row_set_find_time(TlRowSet *rows, gint64 time, guint64 *row, const TlTask *task, GError **error)
{
    TlTrace *trace = tl_row_set_get_trace(rows);
    guint index = tl_trace_find_block_at(trace, time);
    guint64 position = tl_trace_get_n_events(trace);
    if (index < tl_trace_get_n_blocks(trace)) {
        g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
        gboolean readable = tl_event_reader_load(reader, index, TL_BLOCK_TIME);
        position = reader->first_event + (readable ? tl_block_find_time(reader->block, time) : 0);
    }
    return tl_row_set_find_position(rows, position, row, NULL, task, error);
}

guint tl_row_set_read_block(const TlRowSet *rows, TlEventReader *reader, guint index, TlBlockColumns columns,
                            guint16 *block_rows)
{
    guint count = tl_row_set_read_part(rows, reader, index, NULL, 0, block_rows);
    return count > 0 && tl_event_reader_load(reader, index, columns) ? count : 0;
}

static gboolean scan_block(const TlBatch *batch, const TlVector *vectors, guint worker, gpointer data, GError **error)
{
    const Scanning *scanning = data;
    return !tl_event_reader_load(batch->cursor, batch->part, scanning->columns) ||
           scanning->func(batch->cursor, batch->rows, batch->count, worker, scanning->data, error);
}

gboolean tl_row_set_scan_range(TlRowSet *rows, guint64 first, guint64 count, TlBlockColumns columns, TlRowsFunc func,
                               gpointer data, const TlTask *task, GError **error)
{
    TlScan scan = {.whole_parts = TRUE, .func = scan_block, .data = &(Scanning){columns, func, data}};
    return tl_scan_run(&scan, rows, first, count, task, error);
}

gboolean tl_row_set_scan(TlRowSet *rows, TlBlockColumns columns, TlRowsFunc func, gpointer data, const TlTask *task,
                         GError **error)
{
    return tl_row_set_scan_range(rows, 0, TL_NO_LIMIT, columns, func, data, task, error);
}
