/* The payloads of a block, which are stored type by type (docs/format.md).
 *
 * The types are divided into groups, and each group is compressed and stored by itself. A type with many bytes is a
 * group of its own. The others share groups, because small frames compress badly. In a loaded block the groups lie end
 * to end in `payload`, and those that nobody has asked for are left unfilled. */
#include "base/vectorize.h"
#include "store/block-private.h"

#define OWN_GROUP_BYTES (32 << 10)
#define SHARED_GROUP_BYTES (128 << 10) /* a shared group takes no further type once it has this many */

/* Byte planes shrink counters and addresses many times over, but text grows. A trial on the first payloads decides. */
#define TRIAL_PAYLOADS 256
#define MIN_PAYLOADS_FOR_PLANES (8 * TRIAL_PAYLOADS)
#define PLANES_FLAG 256 /* is added to a stored group number */

#define ROWS_PREFETCHED 24

/* Makes a run for each type that was counted, with its rows. */
static void list_rows(TlBlock *block)
{
    TlBlockPrivate *priv = tl_block_private(block);
    guint32 *restrict next = (guint32 *)priv->tally->data, *restrict rows = priv->rows_by_type;
    const guint32 *strip_counts = (const guint32 *)priv->strip_counts->data, *restrict types = block->type;
    block->n_runs = priv->counts->len;
    block->runs = (TlTypeRun *)g_array_set_size(priv->runs, block->n_runs)->data;
    for (guint32 i = 0, first = 0; i < block->n_runs; i++) {
        const TlTypeCount *count = &g_array_index(priv->counts, TlTypeCount, i);
        block->runs[i] = (TlTypeRun){.type = count->type, .count = count->count, .rows = rows + first};
        for (guint strip = 0; strip < TL_STRIPS; strip++, first += *strip_counts++)
            next[count->type * TL_STRIPS + strip] = first;
    }
    guint32 length = block->n_events / TL_STRIPS, n_events = block->n_events;
    for (guint32 i = 0; i < length; i++) {
#pragma GCC unroll 4
        for (guint32 strip = 0, row = i; strip < TL_STRIPS; strip++, row += length)
            rows[next[types[row] * TL_STRIPS + strip]++] = row;
    }
    for (guint32 row = length * TL_STRIPS; row < n_events; row++)
        rows[next[types[row] * TL_STRIPS + TL_STRIPS - 1]++] = row;
    for (guint i = 0; i < block->n_runs; i++)
        memset(&next[(gsize)block->runs[i].type * TL_STRIPS], 0, TL_STRIPS * sizeof *next);
}

/* `sizes` are in the order of the runs. FALSE if they add up to more than a block can hold. */
TL_VECTORIZE static gboolean measure_runs(TlBlock *block, const guint32 *sizes)
{
    guint64 total = 0;
    for (TlTypeRun *run = block->runs; run < block->runs + block->n_runs; sizes += run++->count) {
        guint64 n_bytes = 0;
        guint32 differences = 0;
        for (gsize i = 0; i < run->count; i++) {
            n_bytes += sizes[i];
            differences |= sizes[i] ^ sizes[0];
        }
        run->n_bytes = (guint32)n_bytes;
        run->stride = differences == 0 ? sizes[0] : 0;
        total += n_bytes;
    }
    block->n_payload_bytes = (guint32)total;
    return total <= TL_BLOCK_BYTES + TL_MAX_PAYLOAD;
}

/* Gives the groups, and the runs within each, their offsets. */
static void place_runs(TlBlock *block)
{
    TlPayloadGroup *groups = tl_block_private(block)->groups;
    for (TlTypeRun *run = block->runs; run < block->runs + block->n_runs; run++) {
        run->offset = groups[run->group].n_bytes;
        groups[run->group].n_bytes += run->n_bytes;
    }
    for (guint i = 1; i < TL_MAX_PAYLOAD_GROUPS; i++)
        groups[i].offset = groups[i - 1].offset + groups[i - 1].n_bytes;
    for (TlTypeRun *run = block->runs; run < block->runs + block->n_runs; run++)
        run->offset += groups[run->group].offset;
}

static void place_rows(TlBlock *block, const guint32 *sizes)
{
    guint32 *restrict offset = block->offset, *restrict size = block->size;
    for (const TlTypeRun *run = block->runs; run < block->runs + block->n_runs; sizes += run++->count) {
        const guint32 *rows = run->rows;
        for (guint32 i = 0, count = run->count, at = run->offset; i < count; at += sizes[i++]) {
            offset[rows[i]] = at;
            size[rows[i]] = sizes[i];
        }
    }
}

/* Makes the runs and groups of a block that was filled with events. Leaves its sizes in `scratch`, run by run. */
static void plan_groups(TlBlock *block)
{
    TlBlockPrivate *priv = tl_block_private(block);
    list_rows(block);
    for (gsize i = 0; i < block->n_events; i++)
        priv->scratch[i] = block->size[priv->rows_by_type[i]];
    measure_runs(block, priv->scratch);

    memset(priv->groups, 0, sizeof priv->groups);
    guint32 n_groups = 1, shared = 0, shared_bytes = 0;
    for (TlTypeRun *run = block->runs; run < block->runs + block->n_runs; run++) {
        if (run->n_bytes >= OWN_GROUP_BYTES && n_groups < TL_MAX_PAYLOAD_GROUPS) {
            run->group = n_groups++;
            continue;
        }
        if (shared_bytes >= SHARED_GROUP_BYTES && n_groups < TL_MAX_PAYLOAD_GROUPS) {
            shared = n_groups++;
            shared_bytes = 0;
        }
        run->group = shared;
        shared_bytes += run->n_bytes;
    }
    place_runs(block);
}

/* Copies the payloads of a group end to end, and may overwrite TL_BUFFER_SLACK bytes after them. Returns the group's
 * run if it has only one. */
static const TlTypeRun *gather_group(const TlBlock *block, guint index, guint8 *out)
{
    const guint8 *payload = block->payload;
    const guint32 *offset = block->offset, *size = block->size;
    const TlTypeRun *last = NULL;
    guint n_runs = 0;
    for (const TlTypeRun *run = block->runs; run < block->runs + block->n_runs; run++) {
        if (run->group != index)
            continue;
        for (const guint32 *row = run->rows, *end = row + run->count; row < end; out += size[*row++]) {
            tl_prefetch(payload, offset[end - row > ROWS_PREFETCHED ? row[ROWS_PREFETCHED] : *row]);
            if (size[*row] <= TL_BUFFER_SLACK)
                memcpy(out, payload + offset[*row], TL_BUFFER_SLACK); /* a constant size needs no call */
            else
                memcpy(out, payload + offset[*row], size[*row]);
        }
        last = run;
        n_runs++;
    }
    return n_runs == 1 ? last : NULL;
}

void tl_block_group_payloads(TlBlock *block)
{
    TlBlockPrivate *priv = tl_block_private(block);
    tl_block_count_types(block);
    plan_groups(block);
    guint8 *grouped = tl_codec_get_buffer(&priv->codec, block->n_payload_bytes);
    for (guint i = 0; i < TL_MAX_PAYLOAD_GROUPS; i++)
        if (priv->groups[i].n_bytes > 0)
            gather_group(block, i, grouped + priv->groups[i].offset);
    memcpy(block->payload, grouped, block->n_payload_bytes);
    place_rows(block, priv->scratch);
}

static gboolean are_planes_smaller(TlCodec *codec, const guint8 *payloads, const TlTypeRun *run)
{
    if (run->stride < 2 || run->count < MIN_PAYLOADS_FOR_PLANES)
        return FALSE;
    tl_codec_pack_bytes(codec, payloads, (gsize)TRIAL_PAYLOADS * run->stride);
    guint plain_size = codec->packed->len;
    tl_codec_pack_items(codec, payloads, run->stride, TRIAL_PAYLOADS);
    return codec->packed->len < plain_size;
}

static gboolean store_group(TlBlock *block, TlDatabase *database, gint64 id, guint index, GError **error)
{
    TlCodec *codec = &tl_block_private(block)->codec;
    TlPayloadGroup *group = &tl_block_private(block)->groups[index];
    guint8 *payloads = tl_codec_get_buffer(codec, group->n_bytes);
    const TlTypeRun *only_run = gather_group(block, index, payloads);
    group->in_planes = only_run != NULL && are_planes_smaller(codec, payloads, only_run);
    if (group->in_planes)
        tl_codec_pack_items(codec, payloads, only_run->stride, only_run->count);
    else
        tl_codec_pack_bytes(codec, payloads, group->n_bytes);
    return tl_block_put_packed(block, database, id, TL_STORED_FIRST_GROUP + index, error);
}

gboolean tl_block_store_payloads(TlBlock *block, TlDatabase *database, gint64 id, GError **error)
{
    TlBlockPrivate *priv = tl_block_private(block);
    plan_groups(block);
    tl_codec_pack_numbers(&priv->codec, priv->scratch, block->n_events);
    if (!tl_block_put_packed(block, database, id, TL_STORED_SIZE, error))
        return FALSE;
    for (guint i = 0; i < TL_MAX_PAYLOAD_GROUPS; i++)
        if (priv->groups[i].n_bytes > 0 && !store_group(block, database, id, i, error))
            return FALSE;
    for (guint i = 0; i < block->n_runs; i++)
        priv->scratch[i] = block->runs[i].group + (priv->groups[block->runs[i].group].in_planes ? PLANES_FLAG : 0);
    tl_codec_pack_numbers(&priv->codec, priv->scratch, block->n_runs);
    return tl_block_put_packed(block, database, id, TL_STORED_GROUPS, error);
}

TlFetch tl_block_fetch_sizes(TlBlock *block, TlDatabase *database, gint64 id)
{
    TlBlockPrivate *priv = tl_block_private(block);
    list_rows(block);
    TlFetch result = tl_block_get_packed(block, database, id, TL_STORED_GROUPS);
    if (result != TL_FETCH_OK)
        return result;
    if (!tl_codec_unpack_numbers(&priv->codec, priv->scratch, block->n_runs))
        return TL_FETCH_FAILED;
    memset(priv->groups, 0, sizeof priv->groups);
    for (guint i = 0; i < block->n_runs; i++) {
        block->runs[i].group = priv->scratch[i] & ~PLANES_FLAG;
        if (block->runs[i].group >= TL_MAX_PAYLOAD_GROUPS)
            return TL_FETCH_FAILED;
        priv->groups[block->runs[i].group].in_planes = (priv->scratch[i] & PLANES_FLAG) != 0;
    }

    result = tl_block_get_packed(block, database, id, TL_STORED_SIZE);
    if (result != TL_FETCH_OK)
        return result;
    if (!tl_codec_unpack_numbers(&priv->codec, priv->scratch, block->n_events) || !measure_runs(block, priv->scratch))
        return TL_FETCH_FAILED;
    place_runs(block);
    place_rows(block, priv->scratch);
    tl_block_reserve_payload(block, block->n_payload_bytes);
    return TL_FETCH_OK;
}

static gboolean unpack_group(TlCodec *codec, const TlPayloadGroup *group, const TlTypeRun *run, guint8 *payloads)
{
    if (!group->in_planes)
        return tl_codec_unpack_bytes(codec, payloads, group->n_bytes);
    return run->stride != 0 && run->n_bytes == group->n_bytes &&
           tl_codec_unpack_items(codec, payloads, run->stride, run->count);
}

TlFetch tl_block_fetch_payloads(TlBlock *block, TlDatabase *database, gint64 id, const guint8 *wanted)
{
    TlBlockPrivate *priv = tl_block_private(block);
    for (const TlTypeRun *run = block->runs; run < block->runs + block->n_runs; run++) {
        TlPayloadGroup *group = &priv->groups[run->group];
        if (group->loaded || run->n_bytes == 0 || (wanted != NULL && !wanted[run->type]))
            continue;
        TlFetch result = tl_block_get_packed(block, database, id, TL_STORED_FIRST_GROUP + run->group);
        if (result != TL_FETCH_OK)
            return result;
        if (!unpack_group(&priv->codec, group, run, block->payload + group->offset))
            return TL_FETCH_FAILED;
        group->loaded = TRUE;
    }
    block->loaded |= wanted == NULL ? TL_BLOCK_PAYLOAD : 0;
    return TL_FETCH_OK;
}
