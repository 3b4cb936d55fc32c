#include "query/engine/row-set-private.h"

#include "base/search.h"
#include "base/sort/sorter.h"
#include "query/engine/scan.h"
#include "query/table/cell-key.h"

typedef struct {
    const TlSortKeys *keys;
    TlSorter *sorter;
} Sorting;

gboolean tl_sort_keys_init(TlSortKeys *keys, TlRowSource *source, const char *sort, TlInputPlace *place, GError **error)
{
    keys->descending = g_array_new(FALSE, FALSE, sizeof(gboolean));
    keys->columns =
        tl_row_source_parse_columns(source, &(TlInput){TL_INPUT_SORT, sort, place}, keys->descending, error);
    return keys->columns != NULL;
}

void tl_sort_keys_clear(TlSortKeys *keys)
{
    g_clear_pointer(&keys->columns, g_ptr_array_unref);
    g_clear_pointer(&keys->descending, g_array_unref);
}

gboolean tl_sort_keys_keep_order(const TlSortKeys *keys)
{
    const TlColumn *first = keys->columns->len > 0 ? keys->columns->pdata[0] : NULL;
    return first == NULL ||
           (keys->columns->len == 1 && first->is_row_order && !g_array_index(keys->descending, gboolean, 0));
}

void tl_sort_keys_append(const TlSortKeys *keys, const TlBatch *batch, const TlVector *vectors, guint index,
                         GString *key)
{
    for (guint i = 0; i < keys->columns->len; i++)
        tl_cell_append_key(key, &vectors[i].cells[index], g_array_index(keys->descending, gboolean, i), TRUE);
    tl_ordinal_append(key, batch->first + batch->rows[index]);
}

static gboolean add_keys(const TlBatch *batch, const TlVector *vectors, guint worker, gpointer data, GError **error)
{
    const Sorting *sorting = data;
    gboolean descending = g_array_index(sorting->keys->descending, gboolean, 0);
    guint16 wanted[TL_BATCH_ROWS];
    guint count = tl_cells_list_within_cutoff(vectors[0].cells, batch->count, descending,
                                              tl_sorter_get_cutoff(sorting->sorter, worker), wanted);
    g_autoptr(GString) key = count > 0 ? g_string_new(NULL) : NULL;
    for (guint i = 0; i < count; i++) {
        tl_sort_keys_append(sorting->keys, batch, vectors, wanted[i], g_string_truncate(key, 0));
        if (!tl_sorter_add(sorting->sorter, worker, key, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean keep_position(const guint8 *record, gsize size, gpointer data, GError **error)
{
    guint64 position = tl_ordinal_read(record + size - TL_ORDINAL_SIZE);
    return tl_spill_append(data, &position, sizeof position, error);
}

/* Rows that were counted but cannot be read go last, so that a sorted set has as many rows as any other. */
static gboolean append_unreadable(TlRowSet *sorted, const GPtrArray *columns, const TlTask *task, GError **error)
{
    TlRowSource *source = sorted->members->source;
    g_auto(TlPartReaders) readers = {source};
    guint64 wanted = tl_row_set_get_count(sorted) * sizeof(guint64);
    for (guint part = 0; part < source->n_parts && tl_spill_get_size(sorted->order) < wanted; part++) {
        TlPartReader *reader = tl_part_reader_get(&readers, 0);
        guint readable =
            tl_row_set_read_part(sorted, reader->cursor, part, (TlColumn **)columns->pdata, columns->len, reader->rows);
        guint count = tl_row_set_list_part(sorted, reader->cursor, part, reader->rows);
        for (guint i = readable; i < count; i++) {
            guint64 position = source->part_starts[part] + reader->rows[i];
            if (!tl_spill_append(sorted->order, &position, sizeof position, error))
                return FALSE;
        }
        if (!tl_task_check(task, error))
            return FALSE;
    }
    return tl_spill_get_size(sorted->order) >= wanted ||
           tl_fail(error, TL_ERROR_DAMAGED, _("The trace changed while it was being sorted"));
}

TlRowSet *tl_row_set_sort_top(TlRowSet *rows, const char *sort, guint64 limit, TlInputPlace *place, const TlTask *task,
                              GError **error)
{
    g_auto(TlSortKeys) keys = {0};
    if (!tl_sort_keys_init(&keys, rows->members->source, sort, place, error))
        return NULL;
    g_autoptr(TlRowSet) sorted = tl_row_set_share(rows);
    sorted->limit = limit;
    if (tl_sort_keys_keep_order(&keys))
        return g_steal_pointer(&sorted);

    g_autoptr(TlSorter) sorter = tl_sorter_new(limit, task);
    TlScan scan = {(TlColumn **)keys.columns->pdata, keys.columns->len, .func = add_keys,
                   .data = &(Sorting){&keys, sorter}};
    sorted->sort = g_strdup(sort);
    sorted->order = tl_spill_new(tl_spill_get_budget() / 4);
    if (!tl_scan_run(&scan, rows, 0, TL_NO_LIMIT, task, error) ||
        !tl_sorter_drain(sorter, keep_position, sorted->order, error) ||
        !append_unreadable(sorted, keys.columns, task, error))
        return NULL;
    return g_steal_pointer(&sorted);
}

TlRowSet *tl_row_set_sort(TlRowSet *rows, const char *sort, TlInputPlace *place, const TlTask *task, GError **error)
{
    return tl_row_set_sort_top(rows, sort, TL_NO_LIMIT, place, task, error);
}

static gboolean read_in_source_order(TlRowSet *rows, guint64 first, guint count, guint64 *positions, const TlTask *task,
                                     GError **error)
{
    const TlRowMembers *members = rows->members;
    g_auto(TlPartReaders) readers = {members->source};
    TlPartReader *reader = tl_part_reader_get(&readers, 0);
    for (guint64 row = first; row < first + count;) {
        guint part = (guint)TL_PARTITION_POINT(members->source->n_parts, i, members->first_rows[i + 1] <= row);
        guint n_listed = tl_row_set_list_part(rows, reader->cursor, part, reader->rows);
        for (guint64 i = row - members->first_rows[part]; i < n_listed && row < first + count; i++)
            positions[row++ - first] = members->source->part_starts[part] + reader->rows[i];
        if (!tl_task_check(task, error))
            return FALSE;
    }
    return TRUE;
}

gboolean tl_row_set_read_positions(TlRowSet *rows, guint64 first, guint count, guint64 *positions, const TlTask *task,
                                   GError **error)
{
    g_assert(first + count <= tl_row_set_get_count(rows));
    if (rows->order != NULL)
        return tl_spill_read(rows->order, first * sizeof *positions, positions, count * sizeof *positions, error);
    return read_in_source_order(rows, first, count, positions, task, error);
}

static guint64 count_rows_before(TlRowSet *rows, guint64 position)
{
    TlRowSource *source = rows->members->source;
    guint part = tl_row_source_find_part(source, position);
    if (part >= source->n_parts)
        return tl_row_set_get_count(rows);
    g_auto(TlPartReaders) readers = {source};
    TlPartReader *reader = tl_part_reader_get(&readers, 0);
    guint count = tl_row_set_list_part(rows, reader->cursor, part, reader->rows);
    return rows->members->first_rows[part] +
           TL_PARTITION_POINT(count, i, source->part_starts[part] + reader->rows[i] < position);
}

static gboolean find_in_order(TlRowSet *rows, guint64 position, guint64 *row, const TlTask *task, GError **error)
{
    g_autofree guint64 *positions = g_new(guint64, TL_POSITIONS_AT_ONCE);
    guint64 total = tl_row_set_get_count(rows);
    for (guint64 first = 0; first < total; first += TL_POSITIONS_AT_ONCE) {
        guint count = MIN(total - first, TL_POSITIONS_AT_ONCE);
        if (!tl_task_step(task, first, total, error) ||
            !tl_row_set_read_positions(rows, first, count, positions, task, error))
            return FALSE;
        for (guint i = 0; i < count; i++) {
            if (positions[i] == position) {
                *row = first + i;
                return TRUE;
            }
        }
    }
    return TRUE;
}

gboolean tl_row_set_find_position(TlRowSet *rows, guint64 position, guint64 *row, gboolean *exact, const TlTask *task,
                                  GError **error)
{
    guint64 total = tl_row_set_get_count(rows), found = 0;
    *row = TL_NO_ROW;
    if (total > 0) {
        guint64 before = count_rows_before(rows, position);
        *row = MIN(before, total - 1);
        if (!read_in_source_order(rows, *row, 1, &found, task, error))
            return FALSE;
    }
    if (exact != NULL)
        *exact = total > 0 && found == position;
    return rows->order == NULL || find_in_order(rows, found, row, task, error);
}
