#include "query/events/event-page.h"

#include "query/rows/workers.h"

#include <stdlib.h>

typedef struct {
    TlEventPage *page;
    TlEventColumns *columns;
    TlWorkers *workers;
    TlEventRow **by_position;
    GArray *starts; /* guint: where each block's rows start in `by_position`, and then their end */
} Reading;

static int compare_positions(const void *a, const void *b)
{
    guint64 x = (*(TlEventRow *const *)a)->position, y = (*(TlEventRow *const *)b)->position;
    return (x > y) - (x < y);
}

static void read_row(const Reading *reading, TlEventRow *row, TlWorker *own, GStringChunk *strings)
{
    TlEventPage *page = reading->page;
    const char **cells = page->cells + (row - page->rows) * page->n_columns;
    TlBlockColumns needs = reading->columns->needs | TL_BLOCK_TIME | TL_BLOCK_THREAD;
    row->damaged = row->damaged || !tl_event_reader_seek(own->reader, row->position, needs);
    for (guint i = 0; i < page->n_columns; i++) {
        TlDatum datum = row->damaged ? (TlDatum){0} : tl_event_column_get(reading->columns->columns[i], own->reader);
        tl_datum_append_text(g_string_truncate(own->text, 0), &datum);
        cells[i] = g_string_chunk_insert_len(strings, own->text->str, (gssize)own->text->len);
    }
    if (!row->damaged) {
        TlEvent event;
        tl_block_get_event(own->reader->block, own->reader->row, &event);
        *row = (TlEventRow){row->position, event.time, event.type, event.thread};
    }
}

static gboolean read_block(guint item, guint worker, gpointer data, GError **error)
{
    const Reading *reading = data;
    gboolean damaged = FALSE;
    for (guint i = g_array_index(reading->starts, guint, item); i < g_array_index(reading->starts, guint, item + 1);
         i++) {
        TlEventRow *row = reading->by_position[i];
        row->damaged = damaged;
        read_row(reading, row, tl_workers_get(reading->workers, worker), reading->page->strings->pdata[worker]);
        damaged = row->damaged;
    }
    return TRUE;
}

static TlEventPage *new_page(guint64 first, guint n_rows, guint n_columns)
{
    TlEventPage *page = g_new(TlEventPage, 1);
    *page = (TlEventPage){first,
                          n_rows,
                          n_columns,
                          g_new0(TlEventRow, n_rows),
                          g_new0(const char *, (gsize)n_rows *n_columns),
                          g_ptr_array_new_with_free_func((GDestroyNotify)g_string_chunk_free)};
    for (guint i = 0; i < tl_task_get_n_workers(); i++)
        g_ptr_array_add(page->strings, g_string_chunk_new(4096));
    return page;
}

TlEventPage *tl_event_page_read(TlRowSet *rows, TlEventColumns *columns, guint64 first, guint count, const TlTask *task,
                                GError **error)
{
    TlTrace *trace = tl_row_set_get_trace(rows);
    guint64 total = tl_row_set_get_count(rows);
    count = first < total ? MIN(count, total - first) : 0;
    g_autoptr(TlEventPage) page = new_page(first, count, columns->n_columns);
    if (count == 0)
        return g_steal_pointer(&page);
    g_autofree guint64 *positions = g_new(guint64, count);
    if (!tl_event_columns_prepare(columns, task, error) ||
        !tl_row_set_read_positions(rows, first, count, positions, task, error))
        return NULL;

    /* The rows of a sorted set lie anywhere: each block is read once, and on all cores. */
    g_autofree TlEventRow **by_position = g_new(TlEventRow *, count);
    for (guint i = 0; i < count; i++) {
        page->rows[i].position = positions[i];
        by_position[i] = &page->rows[i];
    }
    qsort(by_position, count, sizeof *by_position, compare_positions);
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i <= count; i++)
        if (i == 0 || i == count ||
            tl_trace_find_block(trace, by_position[i]->position) !=
                tl_trace_find_block(trace, by_position[i - 1]->position))
            g_array_append_val(starts, i);

    g_autoptr(TlWorkers) workers = tl_workers_new(trace);
    Reading reading = {page, columns, workers, by_position, starts};
    return tl_task_parallel(task, starts->len - 1, read_block, &reading, error) ? g_steal_pointer(&page) : NULL;
}

void tl_event_page_free(TlEventPage *page)
{
    if (page == NULL)
        return;
    g_ptr_array_unref(page->strings);
    g_free(page->cells);
    g_free(page->rows);
    g_free(page);
}

char *tl_event_dup_value_query(TlTrace *trace, guint64 position, const char *name, gboolean exclude, const TlTask *task,
                               GError **error)
{
    g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
    if (!tl_event_reader_seek(reader, position, TL_BLOCK_ALL)) {
        tl_fail(error, TL_ERROR_DAMAGED, _("This event lies in a damaged part of the trace"));
        return NULL;
    }
    g_autoptr(TlEventColumn) column =
        tl_event_column_resolve(trace, name, NULL, &(TlInput){TL_INPUT_COLUMNS, name}, 0, strlen(name), error);
    if (column == NULL || !tl_event_column_prepare(column, task, error))
        return NULL;
    if (column->kind == TL_EVENT_COLUMN_REST) {
        tl_fail(error, TL_ERROR_USAGE, _("Rest holds several fields; give one of them a column first"));
        return NULL;
    }

    TlDatum datum = tl_event_column_get(column, reader);
    GString *query = g_string_new(NULL);
    if (exclude && datum.kind == TL_DATUM_NONE) {
        tl_input_append_name(query, column->name);
        g_string_append(query, " Exists");
    } else {
        /* Unlike !=, this keeps the events that lack the field. */
        tl_datum_append_query(g_string_append(query, exclude ? "!(" : ""), &datum, column->name);
        g_string_append(query, exclude ? ")" : "");
    }
    return g_string_free(query, FALSE);
}
