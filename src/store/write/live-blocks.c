#include "store/write/live-blocks.h"

#define ROW_BYTES 36                           /* of all columns but payloads and GUIDs */
#define BLOCK_OVERHEAD (8 * TL_LIVE_PAGE_SIZE) /* pages that are left part empty */

void tl_live_blocks_init(TlLiveBlocks *blocks, TlCircularStore *ring)
{
    *blocks = (TlLiveBlocks){ring, tl_block_new(), tl_block_new(), tl_block_new(), tl_block_new()};
}

void tl_live_blocks_clear(TlLiveBlocks *blocks)
{
    g_clear_pointer(&blocks->waiting, tl_block_free);
    g_clear_pointer(&blocks->sorted, tl_block_free);
    g_clear_pointer(&blocks->stored, tl_block_free);
    g_clear_pointer(&blocks->piece, tl_block_free);
}

static gint64 measure_row(const TlBlock *block, guint row)
{
    gint64 n_guids = (block->activity[row] != 0) + (block->related[row] != 0);
    return ROW_BYTES + n_guids * (gint64)sizeof(TlGuid) + block->size[row];
}

static void count_lost(TlLiveBlocks *blocks, guint first, guint end)
{
    TlCatalog *catalog = blocks->ring->catalog;
    const gint64 *time = blocks->sorted->time;
    if (blocks->losses == NULL) {
        tl_catalog_add_fault(catalog, &(TlFault){TL_FAULT_LOST_EVENTS, .start = time[first], .end = time[first],
                                                 .detail = N_("no room could be made in the circular file")});
        /* It may have been added into an earlier one. */
        for (guint i = catalog->faults->len; blocks->losses == NULL && i-- > 0;)
            if (((TlFault *)catalog->faults->pdata[i])->kind == TL_FAULT_LOST_EVENTS)
                blocks->losses = catalog->faults->pdata[i];
    }
    g_assert(blocks->losses != NULL);
    blocks->losses->count += end - first;
    blocks->losses->end = MAX(blocks->losses->end, time[end - 1]);
}

/* The first stored block that ends after `time`. */
static guint find_entry(const GArray *entries, gint64 time)
{
    guint index = entries->len;
    while (index > 0 && g_array_index(entries, TlBlockEntry, index - 1).end > time)
        index--;
    return index;
}

static void store_piece(TlLiveBlocks *blocks, guint index)
{
    tl_ring_store_block(blocks->ring, blocks->piece, index);
    tl_ring_charge(blocks->ring, BLOCK_OVERHEAD);
    tl_block_reset(blocks->piece);
}

/* Stores all of `stored` and some rows of `sorted` as the blocks from `index` on. */
static void store_merged(TlLiveBlocks *blocks, guint row, guint end, guint index)
{
    const TlBlock *old = blocks->stored, *new = blocks->sorted;
    gint64 size = 0;
    for (guint old_row = 0; old_row < old->n_events || row < end;) {
        gboolean from_old = row == end || (old_row < old->n_events && old->time[old_row] <= new->time[row]);
        const TlBlock *from = from_old ? old : new;
        guint taken = from_old ? old_row++ : row++;
        gint64 more = measure_row(from, taken);
        if (size > 0 && (size + more > blocks->ring->step || tl_block_is_full(blocks->piece))) {
            store_piece(blocks, index++);
            size = 0;
        }
        tl_block_add_row(blocks->piece, from, taken);
        tl_ring_charge(blocks->ring, more);
        size += more;
    }
    store_piece(blocks, index);
}

/* Deals with one or more of the sorted rows from `row` on, or else makes room; returns the next row. */
static guint place_rows(TlLiveBlocks *blocks, guint row)
{
    TlCircularStore *ring = blocks->ring;
    const TlBlock *sorted = blocks->sorted;
    GArray *entries = ring->block_list->entries;
    gint64 time = sorted->time[row];
    if (time <= ring->wrapped_at || time >= ring->cut_at)
        return row + 1;

    guint index = find_entry(entries, time), end = row + 1;
    TlBlockEntry next =
        index < entries->len ? g_array_index(entries, TlBlockEntry, index) : (TlBlockEntry){.start = G_MAXINT64};
    gboolean merges = next.start <= time;
    gint64 size = measure_row(sorted, row), bound = MIN(merges ? next.end : next.start, ring->cut_at);
    if (time <= ring->keep_until && ring->keep_until < bound)
        bound = ring->keep_until + 1;
    for (; end < sorted->n_events && sorted->time[end] < bound && size + measure_row(sorted, end) <= ring->step; end++)
        size += measure_row(sorted, end);

    guint n_entries = entries->len;
    gboolean fits = (size <= ring->step || ring->limit == 0) &&
                    tl_ring_make_room(ring, size + BLOCK_OVERHEAD + (merges ? ring->step : 0), time);
    if (entries->len != n_entries || time <= ring->wrapped_at || time >= ring->cut_at)
        return row;
    if (!fits) {
        count_lost(blocks, row, end);
        return end;
    }
    tl_block_reset(blocks->stored);
    if (merges && (!tl_block_read_back(blocks->stored, ring->block_list->database, &next, TL_BLOCK_ALL, &ring->error) ||
                   !tl_ring_delete_block(ring, index)))
        return end;
    store_merged(blocks, row, end, index);
    return end;
}

gboolean tl_live_blocks_restore(TlLiveBlocks *blocks, const TlEvent *event)
{
    TlCircularStore *ring = blocks->ring;
    const GArray *entries = ring->block_list->entries;
    gboolean fits = tl_ring_make_room(ring, event->size + 2 * BLOCK_OVERHEAD, TL_NO_TIME);
    if (event->time > ring->wrapped_at ||
        (entries->len > 0 && event->time >= g_array_index(entries, TlBlockEntry, 0).start))
        return FALSE;
    if (fits) {
        tl_block_add(blocks->piece, event);
        store_piece(blocks, 0);
    }
    return TRUE;
}

void tl_live_blocks_store(TlLiveBlocks *blocks, gint64 limit)
{
    tl_block_take_before(&blocks->waiting, limit, &blocks->sorted);
    for (guint row = 0; row < blocks->sorted->n_events && blocks->ring->error == NULL;)
        row = place_rows(blocks, row);
}
