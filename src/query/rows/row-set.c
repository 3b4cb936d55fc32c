#include "query/rows/row-set-private.h"

#include "query/rows/workers.h"

#define BITMAP_WORDS (TL_BLOCK_EVENTS / 64)

typedef struct {
    TlRowSet *rows;
    TlWorkers *workers;
    GArray *blocks;    /* guint: those to visit */
    guint64 **bitmaps; /* for a part of a sorted set: its rows in each block */
    guint64 first;     /* for a part of any other */
    guint64 end;
    TlBlockColumns columns;
    TlRowsFunc func;
    gpointer data;
} Scan;

static void free_bitmaps(guint64 **bitmaps, guint count)
{
    for (guint i = 0; bitmaps != NULL && i < count; i++)
        g_free(bitmaps[i]);
    g_free(bitmaps);
}

static void set_bit(guint64 **bitmap, guint row)
{
    if (*bitmap == NULL)
        *bitmap = g_new0(guint64, BITMAP_WORDS);
    (*bitmap)[row / 64] |= G_GUINT64_CONSTANT(1) << (row % 64);
}

static guint list_bits(const guint64 *bitmap, guint16 *rows)
{
    guint count = 0;
    for (guint i = 0; i < BITMAP_WORDS; i++)
        for (guint64 word = bitmap[i]; word != 0; word &= word - 1)
            rows[count++] = (guint16)(i * 64 + (guint)__builtin_ctzll(word));
    return count;
}

static void clear_members(gpointer data)
{
    TlRowMembers *members = data;
    free_bitmaps(members->bitmaps, members->n_blocks);
    g_free(members->first_rows);
    tl_matcher_free(members->matcher);
    tl_filter_free(members->filter);
    tl_trace_unref(members->trace);
}

static void clear_set(gpointer data)
{
    TlRowSet *rows = data;
    tl_spill_free(rows->order);
    g_free(rows->sort);
    g_atomic_rc_box_release_full(rows->members, clear_members);
}

TlRowSet *tl_row_set_ref(TlRowSet *rows)
{
    return g_atomic_rc_box_acquire(rows);
}

void tl_row_set_unref(TlRowSet *rows)
{
    if (rows != NULL)
        g_atomic_rc_box_release_full(rows, clear_set);
}

TlRowSet *tl_row_set_share(TlRowSet *rows)
{
    TlRowSet *shared = g_atomic_rc_box_new0(TlRowSet);
    shared->members = g_atomic_rc_box_acquire(rows->members);
    return shared;
}

/* Leaves the block's count in the place of the next block's first row. */
static gboolean match_block(guint item, guint worker, gpointer data, GError **error)
{
    const Scan *scan = data;
    TlRowMembers *members = scan->rows->members;
    TlWorker *own = tl_workers_get(scan->workers, worker);
    guint index = g_array_index(scan->blocks, guint, item);
    guint count = tl_matcher_match_block(members->matcher, own->reader, index, 0, own->rows);
    if (count < tl_trace_get_block(members->trace, index)->n_events)
        for (guint i = 0; i < count; i++)
            set_bit(&members->bitmaps[index], own->rows[i]);
    members->first_rows[index + 1] = count;
    return tl_matcher_check(members->matcher, error);
}

TlRowSet *tl_row_set_new(TlTrace *trace, const TlFilter *filter, TlInputPlace *place, const TlTask *task,
                         GError **error)
{
    g_autoptr(TlRowSet) rows = g_atomic_rc_box_new0(TlRowSet);
    TlRowMembers *members = rows->members = g_atomic_rc_box_new0(TlRowMembers);
    members->trace = tl_trace_ref(trace);
    members->filter = filter != NULL ? tl_filter_copy(filter) : tl_filter_new();
    members->n_blocks = tl_trace_get_n_blocks(trace);
    members->first_rows = g_new0(guint64, members->n_blocks + 1);
    members->bitmaps = g_new0(guint64 *, members->n_blocks);
    members->matcher = tl_matcher_new(trace, filter, place, error);
    if (members->matcher == NULL || !tl_matcher_prepare(members->matcher, task, error))
        return NULL;

    g_autoptr(GArray) blocks = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint index = 0, count; index < members->n_blocks; index++) {
        if (tl_matcher_count_block(members->matcher, index, &count))
            members->first_rows[index + 1] = count;
        else
            g_array_append_val(blocks, index);
    }
    g_autoptr(TlWorkers) workers = tl_workers_new(trace);
    if (!tl_task_parallel(task, blocks->len, match_block, &(Scan){rows, workers, blocks}, error))
        return NULL;
    for (guint index = 0; index < members->n_blocks; index++)
        members->first_rows[index + 1] += members->first_rows[index];
    return g_steal_pointer(&rows);
}

TlTrace *tl_row_set_get_trace(const TlRowSet *rows)
{
    return rows->members->trace;
}

const TlFilter *tl_row_set_get_filter(const TlRowSet *rows)
{
    return rows->members->filter;
}

const TlMatcher *tl_row_set_get_matcher(const TlRowSet *rows)
{
    return rows->members->matcher;
}

const char *tl_row_set_get_sort(const TlRowSet *rows)
{
    return rows->sort;
}

guint64 tl_row_set_get_count(const TlRowSet *rows)
{
    return rows->members->first_rows[rows->members->n_blocks];
}

guint tl_row_set_count_block(const TlRowSet *rows, guint index)
{
    return (guint)(rows->members->first_rows[index + 1] - rows->members->first_rows[index]);
}

guint tl_row_set_find_block(const TlRowSet *rows, guint64 row)
{
    guint low = 0, high = rows->members->n_blocks;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (rows->members->first_rows[middle + 1] <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

guint tl_row_set_list_block(const TlRowSet *rows, TlEventReader *reader, guint index, guint16 *block_rows)
{
    const TlRowMembers *members = rows->members;
    guint count = tl_row_set_count_block(rows, index);
    if (members->bitmaps[index] != NULL)
        return list_bits(members->bitmaps[index], block_rows);
    /* Which rows of a damaged block were meant is not known, and none of them can be read. */
    if (count == 0 || count == tl_trace_get_block(members->trace, index)->n_events ||
        tl_matcher_match_block(members->matcher, reader, index, 0, block_rows) != count)
        for (guint i = 0; i < count; i++)
            block_rows[i] = (guint16)i;
    return count;
}

guint tl_row_set_read_block(const TlRowSet *rows, TlEventReader *reader, guint index, TlBlockColumns columns,
                            guint16 *block_rows)
{
    guint count = tl_row_set_count_block(rows, index);
    if (count == 0 || !tl_event_reader_load(reader, index, columns))
        return 0;
    if (rows->members->bitmaps[index] != NULL || count == reader->block->n_events)
        return tl_row_set_list_block(rows, reader, index, block_rows);
    guint matched = tl_matcher_match_block(rows->members->matcher, reader, index, columns, block_rows);
    return MIN(count, matched);
}

static gboolean scan_block(guint item, guint worker, gpointer data, GError **error)
{
    const Scan *scan = data;
    TlWorker *own = tl_workers_get(scan->workers, worker);
    guint index = g_array_index(scan->blocks, guint, item);
    if (scan->bitmaps != NULL)
        return !tl_event_reader_load(own->reader, index, scan->columns) ||
               scan->func(own->reader, own->rows, list_bits(scan->bitmaps[index], own->rows), worker, scan->data,
                          error);

    guint64 first_row = scan->rows->members->first_rows[index];
    guint count = tl_row_set_read_block(scan->rows, own->reader, index, scan->columns, own->rows);
    guint64 from = MAX(scan->first, first_row) - first_row, to = MIN(scan->end - first_row, count);
    return from >= to || scan->func(own->reader, own->rows + from, (guint)(to - from), worker, scan->data, error);
}

static gboolean flag_sorted_rows(Scan *scan, const TlTask *task, GError **error)
{
    TlTrace *trace = tl_row_set_get_trace(scan->rows);
    g_autofree guint64 *positions = g_new(guint64, TL_POSITIONS_AT_ONCE);
    for (guint64 row = scan->first; row < scan->end; row += TL_POSITIONS_AT_ONCE) {
        guint count = MIN(scan->end - row, TL_POSITIONS_AT_ONCE);
        if (!tl_task_check(task, error) || !tl_row_set_read_positions(scan->rows, row, count, positions, task, error))
            return FALSE;
        for (guint i = 0; i < count; i++) {
            guint index = tl_trace_find_block(trace, positions[i]);
            set_bit(&scan->bitmaps[index], (guint)(positions[i] - tl_trace_get_block(trace, index)->first_event));
        }
    }
    return TRUE;
}

gboolean tl_row_set_scan_range(TlRowSet *rows, guint64 first, guint64 count, TlBlockColumns columns, TlRowsFunc func,
                               gpointer data, const TlTask *task, GError **error)
{
    const TlRowMembers *members = rows->members;
    guint64 total = tl_row_set_get_count(rows);
    first = MIN(first, total);
    count = MIN(count, total - first);
    g_autoptr(TlWorkers) workers = tl_workers_new(members->trace);
    g_autoptr(GArray) blocks = g_array_new(FALSE, FALSE, sizeof(guint));
    Scan scan = {rows, workers, blocks, NULL, first, first + count, columns, func, data};
    if (rows->order != NULL && count < total)
        scan.bitmaps = g_new0(guint64 *, members->n_blocks);

    gboolean done = scan.bitmaps == NULL || flag_sorted_rows(&scan, task, error);
    for (guint index = 0; index < members->n_blocks; index++) {
        if (scan.bitmaps != NULL
                ? scan.bitmaps[index] != NULL
                : MAX(members->first_rows[index], first) < MIN(members->first_rows[index + 1], scan.end))
            g_array_append_val(blocks, index);
    }
    done = done && tl_task_parallel(task, blocks->len, scan_block, &scan, error);
    free_bitmaps(scan.bitmaps, members->n_blocks);
    return done;
}

gboolean tl_row_set_scan(TlRowSet *rows, TlBlockColumns columns, TlRowsFunc func, gpointer data, const TlTask *task,
                         GError **error)
{
    return tl_row_set_scan_range(rows, 0, tl_row_set_get_count(rows), columns, func, data, task, error);
}
