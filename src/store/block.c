#include "base/search.h"
#include "store/block-private.h"

/* Scans may read a little past the last payload with wide loads. */
#define PAYLOAD_SLACK 64

TlBlock *tl_block_new(void)
{
    /* Pages that are never touched cost nothing, so every column has its full size from the start. */
    TlFullBlock *full = g_new0(TlFullBlock, 1);
    TlBlock *block = &full->block;
    guint32 **numbers[] = {&block->type,  &block->thread,   &block->cpu,        &block->source,
                           &block->stack, &block->activity, &block->related,    &block->offset,
                           &block->size,  &full->scratch,   &full->rows_by_type};
    guint32 *storage = g_new(guint32, G_N_ELEMENTS(numbers) * (TL_BLOCK_EVENTS + 48));
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
        *numbers[i] = storage + i * (TL_BLOCK_EVENTS + 48); /* staggered, so that they share no cache set */
    block->time = g_new(gint64, TL_BLOCK_EVENTS);
    block->guids = g_new(TlGuid, TL_BLOCK_GUIDS);
    block->guids[0] = (TlGuid){{0}};
    full->tally = g_array_new(FALSE, TRUE, sizeof(guint32));
    full->counts = g_array_new(FALSE, FALSE, sizeof(TlTypeCount));
    full->runs = g_array_new(FALSE, FALSE, sizeof(TlTypeRun));
    tl_block_reserve_payload(block, 4096);
    tl_block_reset(block);
    return block;
}

void tl_block_free(TlBlock *block)
{
    g_array_unref(tl_block_full(block)->tally);
    g_array_unref(tl_block_full(block)->counts);
    g_array_unref(tl_block_full(block)->runs);
    tl_codec_clear(&tl_block_full(block)->codec);
    g_free(block->time);
    g_free(block->type);
    g_free(block->guids);
    g_free(block->payload);
    g_free(block);
}

void tl_block_reset(TlBlock *block)
{
    block->n_events = 0;
    block->n_guids = 1;
    block->n_payload_bytes = 0;
    block->n_runs = 0;
    block->loaded = TL_BLOCK_ALL;
    tl_block_full(block)->loaded_id = 0;
}

void tl_block_reserve_payload(TlBlock *block, gsize size)
{
    TlFullBlock *full = tl_block_full(block);
    if (size > full->payload_capacity) {
        full->payload_capacity = size + size / 2;
        block->payload = g_realloc(block->payload, full->payload_capacity + PAYLOAD_SLACK);
    }
}

guint tl_block_find_time(const TlBlock *block, gint64 time)
{
    return (guint)TL_PARTITION_POINT(block->n_events, row, block->time[row] < time);
}

static void copy_guids(TlBlock *block, guint32 *indexes, const TlBlock *from, const guint32 *old, guint count)
{
    for (guint32 i = 0, last_old = 0, last = 0; i < count; i++) {
        if (old[i] != 0 && old[i] != last_old)
            last = tl_block_add_guid(block, &from->guids[last_old = old[i]]);
        indexes[i] = old[i] != 0 ? last : 0;
    }
}

void tl_block_add_rows(TlBlock *block, const TlBlock *from, guint first, guint count)
{
    guint row = block->n_events;
    block->n_events += count;
    memcpy(block->time + row, from->time + first, count * sizeof *block->time);
    guint32 *const to[] = {block->type, block->thread, block->cpu, block->source, block->stack, block->size};
    const guint32 *const of[] = {from->type, from->thread, from->cpu, from->source, from->stack, from->size};
    for (guint i = 0; i < G_N_ELEMENTS(to); i++)
        memcpy(to[i] + row, of[i] + first, count * sizeof(guint32));
    copy_guids(block, block->activity + row, from, from->activity + first, count);
    copy_guids(block, block->related + row, from, from->related + first, count);

    guint32 start = block->n_payload_bytes, shift = start - from->offset[first];
    for (gsize i = 0; i < count; i++)
        block->offset[row + i] = from->offset[first + i] + shift;
    block->n_payload_bytes = block->offset[row + count - 1] + block->size[row + count - 1];
    tl_block_reserve_payload(block, block->n_payload_bytes);
    memcpy(block->payload + start, from->payload + from->offset[first], block->n_payload_bytes - start);
}

static guint find_run_end(const gint64 *time, const guint32 *rows, guint at, guint count)
{
    for (at++; at < count && time[rows[at - 1]] <= time[rows[at]];)
        at++;
    return MIN(at, count);
}

/* A merge sort over the runs that are in order already, since recorders write few and long ones. */
static const guint32 *sort_rows(const gint64 *time, guint32 *rows, guint32 *spare, guint count)
{
    while (find_run_end(time, rows, 0, count) < count) {
        for (guint out = 0; out < count;) {
            guint left = out, middle = find_run_end(time, rows, left, count);
            guint right = middle, end = find_run_end(time, rows, right, count);
            while (out < end) {
                gboolean from_left = right == end || (left < middle && time[rows[left]] <= time[rows[right]]);
                spare[out++] = rows[from_left ? left++ : right++];
            }
        }
        guint32 *merged = spare;
        spare = rows;
        rows = merged;
    }
    return rows;
}

void tl_block_sort(const TlBlock *block, gint64 limit, TlBlock *sorted)
{
    guint32 *rows = ((const TlFullBlock *)block)->scratch;
    guint count = 0;
    for (guint row = 0; row < block->n_events; row++)
        if (block->time[row] < limit)
            rows[count++] = row;
    const guint32 *order = sort_rows(block->time, rows, tl_block_full(sorted)->scratch, count);
    tl_block_reset(sorted);
    for (guint first = 0, next; first < count; first = next) {
        for (next = first + 1; next < count && order[next] == order[next - 1] + 1;)
            next++;
        if (next - first == 1)
            tl_block_add_row(sorted, block, order[first]);
        else
            tl_block_add_rows(sorted, block, order[first], next - first);
    }
}

void tl_block_take_before(TlBlock **block, gint64 limit, TlBlock *sorted, TlBlock **spare)
{
    TlBlock *all = *block;
    tl_block_sort(all, limit, sorted);
    tl_block_reset(*spare);
    for (guint row = 0; row < all->n_events; row++)
        if (all->time[row] >= limit)
            tl_block_add_row(*spare, all, row);
    tl_block_reset(all);
    *block = *spare;
    *spare = all;
}

gint64 tl_block_get_middle(const TlBlock *block)
{
    gint64 latest = block->time[0];
    for (guint row = 1; row < block->n_events / 2; row++)
        latest = MAX(latest, block->time[row]);
    return latest + 1;
}

gboolean tl_block_count_types(TlBlock *block)
{
    guint32 all_bits = 0;
    for (gsize row = 0; row < block->n_events; row++)
        all_bits |= block->type[row];
    if (all_bits >= TL_MAX_TYPES)
        return FALSE;
    GArray *array = tl_block_full(block)->tally, *counts = tl_block_full(block)->counts;
    guint32 *tally = (guint32 *)g_array_set_size(array, MAX(array->len, all_bits + 1))->data;
    g_array_set_size(counts, 0);
    for (guint row = 0, n_events = block->n_events; row < n_events; row++)
        if (G_UNLIKELY(tally[block->type[row]]++ == 0))
            g_array_append_vals(counts, &(TlTypeCount){block->type[row]}, 1);
    for (guint i = 0; i < counts->len; i++) {
        TlTypeCount *count = &g_array_index(counts, TlTypeCount, i);
        count->count = tally[count->type];
        tally[count->type] = 0;
    }
    return TRUE;
}

int tl_block_entry_compare(gconstpointer first, gconstpointer second)
{
    const TlBlockEntry *a = first, *b = second;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}
