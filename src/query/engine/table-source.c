#include "query/engine/table-source.h"

typedef struct {
    TlRowSource base;
    const TlRowFuncs *funcs;
    gpointer data;
} Source;

typedef struct {
    TlColumn base;
    Source *source; /* a reference */
    guint index;
} Column;

/* A part is one batch, so the costly cells of its rows are kept until the cursor moves to another part. */
typedef struct {
    const Source *source;
    gpointer reader;
    guint part;
    TlVector *storage;
    const TlCell *rows[TL_BATCH_ROWS]; /* NULL where the row is not read yet */
} Cursor;

static gboolean is_costly_column(const Source *source, guint index)
{
    return (source->funcs->costly >> MIN(index, 63) & 1) != 0;
}

static const TlCell *read_costly_cells(Cursor *cursor, const TlBatch *batch, guint row, GError **error)
{
    const Source *source = cursor->source;
    const TlRowFuncs *funcs = source->funcs;
    if (cursor->part != batch->part) {
        cursor->part = batch->part;
        tl_vector_empty(cursor->storage);
        memset(cursor->rows, 0, sizeof cursor->rows);
    }
    if (cursor->rows[row] != NULL)
        return cursor->rows[row];
    if (cursor->reader == NULL && (cursor->reader = funcs->new_reader(source->data, batch->task, error)) == NULL)
        return NULL;
    const TlCell *lent = funcs->read_row(source->data, cursor->reader, batch->first + row, error);
    if (lent == NULL)
        return NULL;
    guint n_columns = tl_table_get_n_columns(source->base.declared);
    TlCell *cells = tl_vector_keep_bytes(cursor->storage, lent, n_columns * sizeof *lent);
    for (guint i = 0; i < n_columns; i++)
        if (is_costly_column(source, i))
            cells[i] = tl_vector_keep_cell(cursor->storage, cells[i]);
    return cursor->rows[row] = cells;
}

static gboolean fill(const TlColumn *base, const TlBatch *batch, TlVector *vector, GError **error)
{
    const Column *column = (const Column *)base;
    const Source *source = column->source;
    gboolean is_costly = is_costly_column(source, column->index);
    for (guint i = 0; i < batch->count; i++) {
        const TlCell *cells = is_costly ? read_costly_cells(batch->cursor, batch, batch->rows[i], error) : NULL;
        if (is_costly && cells == NULL)
            return FALSE;
        vector->cells[i] = is_costly
                               ? cells[column->index]
                               : source->funcs->get_cell(source->data, batch->first + batch->rows[i], column->index);
    }
    return TRUE;
}

static void free_column(TlColumn *base)
{
    tl_row_source_unref(&((Column *)base)->source->base);
    g_free(base);
}

static TlColumn *new_column(TlRowSource *source, guint index)
{
    static const TlColumnClass class = {fill, free_column};
    const TlTableColumn *declared = &tl_table_get_columns(source->declared)[index];
    Column column = {{&class, *declared, declared->key}, (Source *)tl_row_source_ref(source), index};
    return g_memdup2(&column, sizeof column);
}

static gpointer new_cursor(TlRowSource *source)
{
    return g_memdup2(&(Cursor){.source = (Source *)source, .storage = tl_vectors_new(1, FALSE)}, sizeof(Cursor));
}

static void free_cursor(gpointer data)
{
    Cursor *cursor = data;
    if (cursor->reader != NULL)
        cursor->source->funcs->free_reader(cursor->reader);
    tl_vectors_free(cursor->storage, 1);
    g_free(cursor);
}

static void clear(TlRowSource *base)
{
    Source *source = (Source *)base;
    if (source->funcs->free != NULL)
        source->funcs->free(source->data);
}

static guint64 get_id(const TlRowSource *base, guint64 row)
{
    const Source *source = (const Source *)base;
    return source->funcs->get_id != NULL ? source->funcs->get_id(source->data, row) : row;
}

TlRowSource *tl_table_source_new_lazy(TlTrace *trace, const TlTableColumn *columns, guint n_columns, guint64 n_rows,
                                      const TlRowFuncs *funcs, gpointer data)
{
    static const TlRowSourceClass class = {new_column, new_cursor, free_cursor, clear, .get_id = get_id};
    guint n_parts = (guint)((n_rows + TL_BATCH_ROWS - 1) / TL_BATCH_ROWS);
    Source *source = tl_row_source_new(&class, sizeof *source, trace, columns, n_columns, n_parts);
    source->funcs = funcs;
    source->data = data;
    for (guint part = 0; part <= n_parts; part++)
        source->base.part_starts[part] = MIN((guint64)part * TL_BATCH_ROWS, n_rows);
    return &source->base;
}

static TlCell get_table_cell(gconstpointer table, guint64 row, guint column)
{
    return tl_table_get_cell(table, (guint)row, column);
}

static guint64 get_table_id(gconstpointer table, guint64 row)
{
    return tl_table_get_id(table, (guint)row);
}

TlRowSource *tl_table_source_new(TlTrace *trace, TlTable *table)
{
    static const TlRowFuncs funcs = {get_table_cell, get_table_id, (GDestroyNotify)tl_table_unref};
    return tl_table_source_new_lazy(trace, tl_table_get_columns(table), tl_table_get_n_columns(table),
                                    tl_table_get_n_rows(table), &funcs, tl_table_ref(table));
}
