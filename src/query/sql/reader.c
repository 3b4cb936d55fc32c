#include "query/sql/reader.h"

#include "base/search.h"
#include "query/engine/identical-rows.h"
#include "query/events/event-reader.h"

#include <math.h>

/* The rows of the part whose values a vector holds. */
typedef struct {
    guint first;
    guint count;
} Filled;

struct TlSqlReader {
    TlRowSet *rows;
    TlRowSource *source;
    const TlTask *task;
    TlColumn *const *columns;
    guint n_columns;
    gpointer cursor;
    TlVector *vectors;
    Filled *filled;
    GString *text;
    const TlSqlBounds *bounds;
    guint64 work;

    guint next_part;
    guint end_part;
    guint loaded_part; /* or G_MAXUINT */
    guint n_loaded;
    guint16 loaded[TL_PART_ROWS]; /* the rows of that part which are in the set */
    guint n_wanted;
    guint16 wanted[TL_PART_ROWS];  /* those of them within the bounds */
    guint16 weights[TL_PART_ROWS]; /* of the first `n_weighted` of those */
    guint n_weighted;
    guint next; /* an index into `wanted` */
};

TlSqlReader *tl_sql_reader_new(TlRowSet *rows, TlColumn *const *columns, guint n_columns, const TlTask *task)
{
    TlSqlReader *reader = g_new0(TlSqlReader, 1);
    reader->rows = rows;
    reader->source = tl_row_set_get_source(rows);
    reader->task = task;
    reader->columns = columns;
    reader->n_columns = n_columns;
    reader->cursor = reader->source->class->new_cursor(reader->source);
    reader->vectors = tl_vectors_new(n_columns, FALSE);
    reader->filled = g_new0(Filled, n_columns + 1);
    reader->text = g_string_new(NULL);
    reader->loaded_part = G_MAXUINT;
    return reader;
}

void tl_sql_reader_free(TlSqlReader *reader)
{
    reader->source->class->free_cursor(reader->cursor);
    tl_vectors_free(reader->vectors, reader->n_columns);
    g_free(reader->filled);
    g_string_free(reader->text, TRUE);
    g_free(reader);
}

void tl_sql_reader_restart(TlSqlReader *reader, const TlSqlBounds *bounds)
{
    reader->bounds = bounds;
    reader->next_part = bounds->types != NULL ? tl_trace_find_block_at(reader->source->trace, bounds->start) : 0;
    reader->end_part = reader->source->n_parts;
    reader->next = reader->n_wanted = 0;
}

TlSqlReader *tl_sql_reader_dup(const TlSqlReader *reader)
{
    TlSqlReader *copy = tl_sql_reader_new(reader->rows, reader->columns, reader->n_columns, reader->task);
    tl_sql_reader_restart(copy, reader->bounds);
    return copy;
}

guint tl_sql_reader_get_n_parts(const TlSqlReader *reader)
{
    return reader->source->n_parts;
}

void tl_sql_reader_restart_part(TlSqlReader *reader, guint part)
{
    tl_sql_reader_restart(reader, reader->bounds);
    reader->next_part = MAX(reader->next_part, part);
    reader->end_part = part + 1;
}

static gboolean has_wanted_type(const TlBlockSummary *summary, const guint8 *types)
{
    for (guint i = 0; i < summary->n_counts; i++)
        if (types[summary->counts[i].type])
            return TRUE;
    return FALSE;
}

static void load_part(TlSqlReader *reader, guint part)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (guint i = 0; i < reader->n_columns; i++)
        if (reader->columns[i] != NULL)
            g_ptr_array_add(columns, reader->columns[i]);
    reader->n_loaded = tl_row_set_read_part(reader->rows, reader->cursor, part, (TlColumn *const *)columns->pdata,
                                            columns->len, reader->loaded);
    reader->loaded_part = part;
    reader->work += reader->n_loaded;
}

static void choose_rows(TlSqlReader *reader)
{
    const TlSqlBounds *bounds = reader->bounds;
    const TlBlock *block = bounds->types != NULL ? ((TlEventReader *)reader->cursor)->block : NULL;
    gsize first = 0, end = reader->n_loaded;
    if (block != NULL && bounds->start != G_MININT64)
        first = TL_PARTITION_POINT(end, i, block->time[reader->loaded[i]] < bounds->start);
    if (block != NULL && bounds->end != G_MAXINT64)
        end = TL_PARTITION_POINT(end, i, block->time[reader->loaded[i]] <= bounds->end);
    for (gsize i = first; i < end; i++, reader->work++)
        if (block == NULL || bounds->types[block->type[reader->loaded[i]]])
            reader->wanted[reader->n_wanted++] = reader->loaded[i];
    memset(reader->filled, 0, reader->n_columns * sizeof(Filled));
}

static inline TlCell convert(const TlCell *cell, GString *text)
{
    if (cell->kind <= TL_CELL_INTEGER)
        return *cell;
    gboolean is_pointer = cell->kind == TL_CELL_COUNT && cell->field != NULL && cell->field->type == TL_FIELD_PTR;
    if (is_pointer) {
        tl_cell_append_plain(g_string_truncate(text, 0), cell);
        return tl_cell_text(text->str);
    }
    /* SQLite's integers are signed, so a larger one is given as text, which keeps its digits. */
    if (cell->kind == TL_CELL_LIST || cell->kind == TL_CELL_DATE ||
        (cell->kind == TL_CELL_COUNT && cell->count > G_MAXINT64)) {
        tl_cell_append_exact(g_string_truncate(text, 0), cell);
        return tl_cell_text(text->str);
    }
    if (cell->kind == TL_CELL_MS)
        return tl_cell_real((double)cell->integer / TL_NS_PER_MS);
    if (cell->kind == TL_CELL_COUNT || cell->kind == TL_CELL_BOOLEAN)
        return tl_cell_integer(cell->integer);
    if (cell->kind == TL_CELL_REAL && isnan(cell->real))
        return tl_cell_null();
    return cell->kind == TL_CELL_JSON ? tl_cell_text(cell->text) : *cell;
}

static gboolean keep_possible_rows(TlSqlReader *reader, const TlSqlComparison *comparison, GError **error)
{
    const TlColumn *column = reader->columns[comparison->column];
    TlVector *vector = &reader->vectors[comparison->column];
    guint64 first = reader->source->part_starts[reader->loaded_part];
    TlBatch all = {reader->cursor, reader->loaded_part, first, reader->wanted, reader->n_wanted, reader->task};
    reader->n_wanted = 0;
    for (guint at = 0; at < all.count; at += TL_BATCH_ROWS) {
        TlBatch batch = tl_batch_slice(&all, at);
        if (column != NULL && !tl_column_fill(column, &batch, vector, error))
            return FALSE;
        for (guint i = 0; i < batch.count; i++) {
            TlCell value = column != NULL ? convert(&vector->cells[i], reader->text)
                                          : tl_cell_integer((gint64)(first + batch.rows[i]));
            if (tl_sql_comparison_may_hold(comparison, &value))
                reader->wanted[reader->n_wanted++] = batch.rows[i];
        }
    }
    return TRUE;
}

/* Rows are merged within a batch, where equal texts mostly share an address. It gives up on a part if few are equal. */
static gboolean merge_equal_rows(TlSqlReader *reader, GError **error)
{
    for (guint i = 0; i < reader->n_columns; i++)
        if (reader->columns[i] == NULL)
            return TRUE;
    guint64 first = reader->source->part_starts[reader->loaded_part];
    TlBatch all = {reader->cursor, reader->loaded_part, first, reader->wanted, reader->n_wanted, reader->task};
    guint at = 0;
    while (at < all.count && reader->n_weighted <= at - at / 4) {
        TlBatch batch = tl_batch_slice(&all, at);
        for (guint i = 0; i < reader->n_columns; i++)
            if (!tl_column_fill(reader->columns[i], &batch, &reader->vectors[i], error))
                return FALSE;
        guint16 firsts[TL_BATCH_ROWS], places[TL_BATCH_ROWS];
        tl_vectors_find_identical_rows(reader->vectors, NULL, reader->n_columns, batch.count, firsts);
        for (guint i = 0; i < batch.count; i++) {
            if (firsts[i] == i) {
                places[i] = (guint16)reader->n_weighted++;
                reader->wanted[places[i]] = batch.rows[i];
                reader->weights[places[i]] = 0;
            }
            reader->weights[places[firsts[i]]]++;
        }
        at += batch.count;
    }
    memmove(reader->wanted + reader->n_weighted, reader->wanted + at, (all.count - at) * sizeof *reader->wanted);
    reader->n_wanted = reader->n_weighted + all.count - at;
    return TRUE;
}

guint tl_sql_reader_get_weight(const TlSqlReader *reader)
{
    return reader->next <= reader->n_weighted ? reader->weights[reader->next - 1] : 1;
}

gboolean tl_sql_reader_next(TlSqlReader *reader, guint64 *position, GError **error)
{
    const TlSqlBounds *bounds = reader->bounds;
    while (reader->next == reader->n_wanted) {
        guint part = reader->next_part++;
        const TlBlockSummary *summary = bounds->types != NULL && part < reader->source->n_parts
                                            ? tl_trace_get_block(reader->source->trace, part)
                                            : NULL;
        if (part >= reader->end_part || (summary != NULL && summary->start > bounds->end)) {
            *position = TL_NO_ROW;
            return TRUE;
        }
        reader->work++;
        if (tl_row_set_count_part(reader->rows, part) == 0 ||
            (summary != NULL && !has_wanted_type(summary, bounds->types)))
            continue;
        if (part != reader->loaded_part && !tl_task_step(reader->task, part, reader->source->n_parts, error))
            return FALSE;
        if (part != reader->loaded_part)
            load_part(reader, part);
        reader->next = reader->n_wanted = 0;
        choose_rows(reader);
        for (guint i = 0; i < bounds->comparisons->len; i++)
            if (!keep_possible_rows(reader, &g_array_index(bounds->comparisons, TlSqlComparison, i), error))
                return FALSE;
        reader->n_weighted = 0;
        if (bounds->merges_equal_rows && !merge_equal_rows(reader, error))
            return FALSE;
    }
    *position = reader->source->part_starts[reader->loaded_part] + reader->wanted[reader->next++];
    return TRUE;
}

gboolean tl_sql_reader_get(TlSqlReader *reader, guint column, TlCell *value, GError **error)
{
    guint at = reader->next - 1;
    guint64 first = reader->source->part_starts[reader->loaded_part];
    if (reader->columns[column] == NULL) {
        *value = tl_cell_integer((gint64)(first + reader->wanted[at]));
        return TRUE;
    }
    /* SQLite asks for most columns only of the rows that pass its WHERE clause. So a batch grows while it asks for
     * one row after another, and is a single row otherwise. */
    Filled *filled = &reader->filled[column];
    if (at >= filled->first + filled->count) {
        guint count = at == filled->first + filled->count ? CLAMP(2 * filled->count, 1, TL_BATCH_ROWS) : 1;
        *filled = (Filled){at, MIN(count, reader->n_wanted - at)};
        TlBatch batch = {reader->cursor, reader->loaded_part, first, reader->wanted + at, filled->count, reader->task};
        if (!tl_column_fill(reader->columns[column], &batch, &reader->vectors[column], error))
            return FALSE;
    }
    *value = convert(&reader->vectors[column].cells[at - filled->first], reader->text);
    return TRUE;
}

guint64 tl_sql_reader_get_work(const TlSqlReader *reader)
{
    return reader->work;
}
