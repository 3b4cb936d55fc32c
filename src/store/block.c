#include "base/search.h"
#include "base/sort/merge-sort.h"
#include "base/vectorize.h"
#include "store/block-private.h"

#define MAX_STRETCHES (TL_BLOCK_EVENTS / 32)

TlBlock *tl_block_new(void)
{
    /* Pages that are never touched cost nothing, so every column has its full size from the start. */
    TlBlockPrivate *priv = g_new0(TlBlockPrivate, 1);
    TlBlock *block = &priv->block;
    guint32 **numbers[] = {&block->type,  &block->thread,   &block->cpu,        &block->source,
                           &block->stack, &block->activity, &block->related,    &block->offset,
                           &block->size,  &priv->scratch,   &priv->rows_by_type};
    guint32 *storage = priv->numbers = g_new(guint32, G_N_ELEMENTS(numbers) * (TL_BLOCK_EVENTS + 48));
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
        *numbers[i] = storage + i * (TL_BLOCK_EVENTS + 48); /* staggered, so that they share no cache set */
    block->time = g_new(gint64, TL_BLOCK_EVENTS);
    block->guids = g_new(TlGuid, TL_BLOCK_GUIDS);
    block->guids[0] = (TlGuid){{0}};
    priv->tally = g_array_new(FALSE, TRUE, sizeof(guint32));
    priv->counts = g_array_new(FALSE, FALSE, sizeof(TlTypeCount));
    priv->strip_counts = g_array_new(FALSE, FALSE, sizeof(guint32));
    priv->runs = g_array_new(FALSE, FALSE, sizeof(TlTypeRun));
    tl_block_reserve_payload(block, 4096);
    tl_block_reset(block);
    return block;
}

void tl_block_free(TlBlock *block)
{
    g_array_unref(tl_block_private(block)->tally);
    g_array_unref(tl_block_private(block)->counts);
    g_array_unref(tl_block_private(block)->strip_counts);
    g_array_unref(tl_block_private(block)->runs);
    tl_codec_clear(&tl_block_private(block)->codec);
    g_free(block->time);
    g_free(tl_block_private(block)->numbers);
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
    tl_block_private(block)->loaded_id = 0;
}

void tl_block_reserve_payload(TlBlock *block, gsize size)
{
    TlBlockPrivate *priv = tl_block_private(block);
    if (size > priv->payload_capacity) {
        priv->payload_capacity = size + size / 2;
        block->payload = g_realloc(block->payload, priv->payload_capacity + TL_BUFFER_SLACK);
    }
}

guint tl_block_find_time(const TlBlock *block, gint64 time)
{
    return (guint)TL_PARTITION_POINT(block->n_events, row, block->time[row] < time);
}

static void copy_guids(TlBlock *block, guint32 *indexes, const TlBlock *from, const guint32 *old, guint count)
{
    guint32 all_bits = 0;
    for (gsize i = 0; i < count; i++)
        all_bits |= old[i];
    if (all_bits == 0) {
        memset(indexes, 0, count * sizeof *indexes);
        return;
    }
    for (guint32 i = 0, last_old = 0, last = 0; i < count; i++) {
        if (old[i] != 0 && old[i] != last_old)
            last = tl_block_add_guid(block, &from->guids[last_old = old[i]]);
        indexes[i] = old[i] != 0 ? last : 0;
    }
}

/* Their payloads lie end to end. */
static void add_rows(TlBlock *block, const TlBlock *from, guint first, guint count)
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

static gboolean is_earlier(const void *a, const void *b, const void *times)
{
    return ((const gint64 *)times)[*(const guint32 *)a] < ((const gint64 *)times)[*(const guint32 *)b];
}

static gboolean is_sorted_before(const TlBlock *block, gint64 limit)
{
    for (gsize row = 1; row < block->n_events; row++)
        if (block->time[row] < block->time[row - 1])
            return FALSE;
    return block->n_events == 0 || block->time[block->n_events - 1] < limit;
}

/* Leaves only the GUIDs that rows refer to, in the order of their first use. */
static void renumber_guids(TlBlock *block)
{
    gsize size = block->n_guids * sizeof(TlGuid), map_size = block->n_guids * sizeof(guint32);
    guint8 *buffer = tl_codec_get_buffer(&tl_block_private(block)->codec, map_size + size);
    guint32 *restrict new_index = memset(buffer, 0, map_size);
    const TlGuid *old = memcpy(buffer + map_size, block->guids, size);
    TlGuid *guids = block->guids;
    guint32 *restrict activity = block->activity, *restrict related = block->related, n_guids = 1;
    for (gsize row = 0, n_events = block->n_events; row < n_events; row++) {
        if (activity[row] != 0 && new_index[activity[row]] == 0)
            guids[new_index[activity[row]] = n_guids++] = old[activity[row]];
        activity[row] = new_index[activity[row]];
        if (related[row] == 0)
            continue;
        if (new_index[related[row]] == 0)
            guids[new_index[related[row]] = n_guids++] = old[related[row]];
        related[row] = new_index[related[row]];
    }
    block->n_guids = n_guids;
}

/* Rows that stay together in a sort. */
typedef struct {
    guint32 first;
    guint32 count;
} Stretch;

/* Recorders write each thread's events in a batch, so most rows keep their neighbours. Returns 0 if too few do. */
static guint find_stretches(const guint32 *order, guint count, Stretch *stretches)
{
    guint n_stretches = 0;
    for (guint first = 0, next; first < count; first = next) {
        if (n_stretches == MAX_STRETCHES)
            return 0;
        for (next = first + 1; next < count && order[next] == order[next - 1] + 1;)
            next++;
        stretches[n_stretches++] = (Stretch){order[first], next - first};
    }
    return n_stretches;
}

typedef struct {
    const guint32 *rows;
    guint n_rows;
    Stretch stretches[MAX_STRETCHES]; /* the same rows, if there are any */
    guint n_stretches;
} Order;

G_ALWAYS_INLINE static inline void copy_in_order(void *to, const void *from, gsize width, const Order *order)
{
    for (const Stretch *at = order->stretches; at < order->stretches + order->n_stretches; at++)
        to = mempcpy(to, (const char *)from + at->first * width, at->count * width);
    const guint32 *rows = order->rows;
    for (gsize i = 0, count = order->n_stretches == 0 ? order->n_rows : 0; i < count; i++)
        memcpy((char *)to + i * width, (const char *)from + rows[i] * width, width);
}

void tl_block_sort(TlBlock *block, gint64 limit)
{
    if (is_sorted_before(block, limit))
        return;
    TlBlockPrivate *priv = tl_block_private(block);
    guint count = 0;
    for (guint row = 0, n_events = block->n_events; row < n_events; row++) {
        priv->scratch[count] = row;
        count += block->time[row] < limit;
    }
    Order order;
    order.rows = tl_merge_sort((TlMergeSort){sizeof(guint32), is_earlier, block->time}, priv->scratch,
                               priv->rows_by_type, count);
    order.n_rows = block->n_events = count;
    order.n_stretches = find_stretches(order.rows, count, order.stretches);

    guint8 *times = tl_codec_get_buffer(&priv->codec, count * sizeof(gint64));
    copy_in_order(times, block->time, sizeof(gint64), &order);
    memcpy(block->time, times, count * sizeof(gint64));

    /* Each column is written into the spare array, and leaves its own as the next spare one. */
    guint32 **spare = order.rows == priv->scratch ? &priv->rows_by_type : &priv->scratch;
    guint32 **const columns[] = {&block->type,     &block->thread,  &block->cpu,    &block->source, &block->stack,
                                 &block->activity, &block->related, &block->offset, &block->size};
    for (guint i = 0; i < G_N_ELEMENTS(columns); i++) {
        guint32 *sorted = *spare;
        copy_in_order(sorted, *columns[i], sizeof(guint32), &order);
        *spare = *columns[i];
        *columns[i] = sorted;
    }
    if (block->n_guids > 1)
        renumber_guids(block);
}

void tl_block_copy_from(TlBlock *block, const TlBlock *from, gint64 start)
{
    tl_block_reset(block);
    for (guint first = 0, row = 0; start != G_MAXINT64 && row < from->n_events; first = ++row) {
        while (row < from->n_events && from->time[row] >= start)
            row++;
        if (row > first)
            add_rows(block, from, first, row - first);
    }
}

void tl_block_take_before(TlBlock **block, gint64 limit, TlBlock **sorted)
{
    TlBlock *all = *block;
    tl_block_copy_from(*sorted, all, limit);
    tl_block_sort(all, limit);
    *block = *sorted;
    *sorted = all;
}

gint64 tl_block_get_middle(const TlBlock *block)
{
    gint64 latest = block->time[0];
    for (guint row = 1; row < block->n_events / 2; row++)
        latest = MAX(latest, block->time[row]);
    return latest + 1;
}

TL_VECTORIZE gboolean tl_block_count_types(TlBlock *block)
{
    TlBlockPrivate *priv = tl_block_private(block);
    const guint32 *restrict types = block->type;
    guint32 all_bits = 0, n_events = block->n_events, length = n_events / TL_STRIPS;
    for (gsize row = 0; row < n_events; row++)
        all_bits |= types[row];
    if (all_bits >= TL_MAX_TYPES)
        return FALSE;
    g_array_set_size(priv->tally, MAX(priv->tally->len, (all_bits + 1) * TL_STRIPS));
    guint32 *restrict tally = (guint32 *)priv->tally->data;
    for (guint32 i = 0; i < length; i++) {
#pragma GCC unroll 4
        for (guint32 strip = 0, row = i; strip < TL_STRIPS; strip++, row += length)
            tally[types[row] * TL_STRIPS + strip]++;
    }
    for (guint32 row = length * TL_STRIPS; row < n_events; row++)
        tally[types[row] * TL_STRIPS + TL_STRIPS - 1]++;

    /* Most blocks show all their types early, so this ends soon. */
    g_array_set_size(priv->counts, 0);
    g_array_set_size(priv->strip_counts, 0);
    for (guint32 row = 0, n_listed = 0; n_listed < n_events; row++) {
        guint32 *of_strips = &tally[(gsize)types[row] * TL_STRIPS], count = 0;
        for (guint strip = 0; strip < TL_STRIPS; strip++)
            count += of_strips[strip];
        if (G_LIKELY(count == 0))
            continue;
        g_array_append_vals(priv->counts, &(TlTypeCount){types[row], count}, 1);
        g_array_append_vals(priv->strip_counts, of_strips, TL_STRIPS);
        memset(of_strips, 0, TL_STRIPS * sizeof *of_strips);
        n_listed += count;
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
