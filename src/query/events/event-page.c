#include "query/events/event-page.h"

#include "query/engine/scan.h"

/* Read with the shown columns, for a TlEventPageRow. */
static TlCell get_time(gconstpointer state, TlEventReader *reader)
{
    return tl_cell_integer(reader->block->time[reader->row]);
}

static TlCell get_type_and_thread(gconstpointer state, TlEventReader *reader)
{
    return tl_cell_count((guint64)tl_event_reader_get_type(reader) << 32 | reader->block->thread[reader->row]);
}

static const TlComputedColumn row_columns[] = {
    {"row time", .needs = TL_BLOCK_TIME, .get = get_time},
    {"row type and thread", .needs = TL_BLOCK_THREAD, .get = get_type_and_thread},
};

static void add_row(guint64 position, const TlCell *cells, gpointer data)
{
    TlEventPage *page = data;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < page->n_columns; i++) {
        if (cells != NULL)
            tl_cell_append_plain(g_string_truncate(text, 0), &cells[i]);
        page->cells[(gsize)page->n_rows * page->n_columns + i] = g_string_chunk_insert(page->strings, text->str);
    }
    const TlCell *own = cells != NULL ? cells + page->n_columns : NULL;
    page->rows[page->n_rows++] =
        own != NULL ? (TlEventPageRow){position, own[0].integer, own[1].count >> 32, (guint32)own[1].count}
                    : (TlEventPageRow){position, .damaged = TRUE};
}

TlEventPage *tl_event_page_read(TlRowSet *rows, TlEventColumns *columns, guint64 first, guint count, const TlTask *task,
                                GError **error)
{
    g_autoptr(TlEventPage) page = g_new(TlEventPage, 1);
    *page = (TlEventPage){first,
                          0,
                          columns->n_columns,
                          g_new(TlEventPageRow, count),
                          g_new(const char *, (gsize)count * columns->n_columns),
                          g_string_chunk_new(4096)};
    g_autoptr(GPtrArray) own = tl_columns_new(), read = g_ptr_array_new();
    for (guint i = 0; i < G_N_ELEMENTS(row_columns); i++)
        g_ptr_array_add(own,
                        tl_event_column_new_declared(tl_row_set_get_trace(rows), &(TlTableColumn){row_columns[i].name},
                                                     TL_EVENT_COLUMN_COMPUTED, NULL, &row_columns[i]));
    g_ptr_array_extend(read, columns->all, NULL, NULL);
    g_ptr_array_extend(read, own, NULL, NULL);
    return tl_scan_page(rows, first, count, (TlColumn **)read->pdata, read->len, add_row, page, task, error)
               ? g_steal_pointer(&page)
               : NULL;
}

void tl_event_page_free(TlEventPage *page)
{
    if (page == NULL)
        return;
    g_string_chunk_free(page->strings);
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

    TlCell cell = tl_event_column_get(column, reader);
    GString *query = g_string_new(NULL);
    if (exclude && cell.kind == TL_CELL_NULL) {
        tl_input_append_name(query, column->name);
        g_string_append(query, " Exists");
    } else {
        /* Unlike !=, this keeps the events that lack the field. */
        tl_cell_append_query(g_string_append(query, exclude ? "!(" : ""), &cell, column->name);
        g_string_append(query, exclude ? ")" : "");
    }
    return g_string_free(query, FALSE);
}
