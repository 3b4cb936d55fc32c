#include "query/rows/row-set-private.h"

#include "query/rows/sort-order.h"
#include "query/rows/sorter.h"
#include "query/rows/workers.h"

typedef struct {
    const TlSortOrder *order;
    TlSorter *sorter;
} Sorting;

static gboolean add_keys(TlEventReader *reader, const guint16 *block_rows, guint count, guint worker, gpointer data,
                         GError **error)
{
    const Sorting *sorting = data;
    g_autoptr(GString) key = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        tl_event_reader_set_row(reader, block_rows[i]);
        tl_sort_order_append_key(sorting->order, reader, g_string_truncate(key, 0));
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
static gboolean append_unreadable(TlRowSet *sorted, TlBlockColumns needs, const TlTask *task, GError **error)
{
    TlTrace *trace = tl_row_set_get_trace(sorted);
    g_autoptr(TlWorkers) workers = tl_workers_new(trace);
    TlWorker *own = tl_workers_get(workers, 0);
    guint64 wanted = tl_row_set_get_count(sorted) * sizeof(guint64);
    for (guint index = 0; index < sorted->members->n_blocks && tl_spill_get_size(sorted->order) < wanted; index++) {
        guint readable = tl_row_set_read_block(sorted, own->reader, index, needs, own->rows);
        guint count = tl_row_set_list_block(sorted, own->reader, index, own->rows);
        for (guint i = readable; i < count; i++) {
            guint64 position = tl_trace_get_block(trace, index)->first_event + own->rows[i];
            if (!tl_spill_append(sorted->order, &position, sizeof position, error))
                return FALSE;
        }
        if (!tl_task_check(task, error))
            return FALSE;
    }
    return tl_spill_get_size(sorted->order) >= wanted ||
           tl_fail(error, TL_ERROR_DAMAGED, _("The trace changed while it was being sorted"));
}

TlRowSet *tl_row_set_sort(TlRowSet *rows, const char *sort, TlInputPlace *place, const TlTask *task, GError **error)
{
    g_autoptr(TlSortOrder) order =
        tl_sort_order_new(tl_row_set_get_trace(rows), tl_row_set_get_matcher(rows), sort, place, task, error);
    if (order == NULL)
        return NULL;
    g_autoptr(TlRowSet) sorted = tl_row_set_share(rows);
    if (tl_sort_order_is_time(order))
        return g_steal_pointer(&sorted);

    g_autoptr(TlSorter) sorter = tl_sorter_new(task);
    if (!tl_row_set_scan(rows, order->needs, add_keys, &(Sorting){order, sorter}, task, error))
        return NULL;
    sorted->sort = g_strdup(sort);
    sorted->order = tl_spill_new(tl_spill_get_budget() / 4);
    if (!tl_sorter_drain(sorter, keep_position, sorted->order, error) ||
        !append_unreadable(sorted, order->needs, task, error))
        return NULL;
    return g_steal_pointer(&sorted);
}

static gboolean read_in_time_order(TlRowSet *rows, guint64 first, guint count, guint64 *positions, const TlTask *task,
                                   GError **error)
{
    TlTrace *trace = tl_row_set_get_trace(rows);
    g_autoptr(TlWorkers) workers = tl_workers_new(trace);
    TlWorker *own = tl_workers_get(workers, 0);
    for (guint64 row = first; row < first + count;) {
        guint index = tl_row_set_find_block(rows, row);
        guint n_listed = tl_row_set_list_block(rows, own->reader, index, own->rows);
        guint64 first_event = tl_trace_get_block(trace, index)->first_event;
        for (guint64 i = row - rows->members->first_rows[index]; i < n_listed && row < first + count; i++)
            positions[row++ - first] = first_event + own->rows[i];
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
    return read_in_time_order(rows, first, count, positions, task, error);
}

static guint64 count_rows_before(TlRowSet *rows, guint64 position)
{
    TlTrace *trace = tl_row_set_get_trace(rows);
    guint index = tl_trace_find_block(trace, position);
    if (index >= rows->members->n_blocks)
        return tl_row_set_get_count(rows);
    g_autoptr(TlWorkers) workers = tl_workers_new(trace);
    TlWorker *own = tl_workers_get(workers, 0);
    guint count = tl_row_set_list_block(rows, own->reader, index, own->rows), before = 0;
    while (before < count && own->rows[before] < position - tl_trace_get_block(trace, index)->first_event)
        before++;
    return rows->members->first_rows[index] + before;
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
        if (!read_in_time_order(rows, *row, 1, &found, task, error))
            return FALSE;
    }
    if (exact != NULL)
        *exact = total > 0 && found == position;
    return rows->order == NULL || find_in_order(rows, found, row, task, error);
}

gboolean tl_row_set_find_time(TlRowSet *rows, gint64 time, guint64 *row, const TlTask *task, GError **error)
{
    TlTrace *trace = tl_row_set_get_trace(rows);
    guint index = tl_trace_find_block_at(trace, time);
    guint64 position = tl_trace_get_n_events(trace);
    if (index < rows->members->n_blocks) {
        g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
        gboolean readable = tl_event_reader_load(reader, index, TL_BLOCK_TIME);
        position = reader->first_event + (readable ? tl_block_find_time(reader->block, time) : 0);
    }
    return tl_row_set_find_position(rows, position, row, NULL, task, error);
}
