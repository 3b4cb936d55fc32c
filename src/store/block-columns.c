/* A block as rows of the `blocks` and `columns` tables. */
#include "store/block-private.h"

/* A column's row is the block's id times TL_COLUMNS_PER_BLOCK, plus one of these. */
typedef enum {
    COLUMN_TIME,
    COLUMN_TYPE,
    COLUMN_THREAD,
    COLUMN_CPU,
    COLUMN_SOURCE,
    COLUMN_STACK,
    COLUMN_GUIDS,
    COLUMN_ACTIVITY,
    COLUMN_RELATED,
    COLUMN_SIZE,
    COLUMN_PAYLOAD,
    N_COLUMNS,
} Column;

static const TlBlockColumns groups[N_COLUMNS] = {
    TL_BLOCK_TIME,     TL_BLOCK_TYPE,     TL_BLOCK_THREAD,   TL_BLOCK_CPU,     TL_BLOCK_SOURCE, TL_BLOCK_STACK,
    TL_BLOCK_ACTIVITY, TL_BLOCK_ACTIVITY, TL_BLOCK_ACTIVITY, TL_BLOCK_PAYLOAD, TL_BLOCK_PAYLOAD};

static guint32 *get_numbers(TlBlock *block, Column column)
{
    guint32 *const numbers[N_COLUMNS] = {
        [COLUMN_TYPE] = block->type,       [COLUMN_THREAD] = block->thread,  [COLUMN_CPU] = block->cpu,
        [COLUMN_SOURCE] = block->source,   [COLUMN_STACK] = block->stack,    [COLUMN_ACTIVITY] = block->activity,
        [COLUMN_RELATED] = block->related, [COLUMN_SIZE] = block->offset + 1};
    return numbers[column];
}

/* A GUID's index is stored as 1 plus the zigzag-coded step from the last one that was not none, so that a column of
 * ever new activities repeats itself. */
static void code_guid_indexes(const guint32 *indexes, guint32 *coded, guint count)
{
    for (guint32 row = 0, last = 0; row < count; row++) {
        guint32 step = indexes[row] - last;
        coded[row] = indexes[row] == 0 ? 0 : 1 + ((step << 1) ^ (0 - (step >> 31)));
        last = indexes[row] == 0 ? last : indexes[row];
    }
}

static gboolean decode_guid_indexes(guint32 *indexes, guint count, guint32 n_guids)
{
    for (guint32 row = 0, last = 0; row < count; row++) {
        if (indexes[row] == 0)
            continue;
        guint32 zigzag = indexes[row] - 1;
        indexes[row] = last += (zigzag >> 1) ^ (0 - (zigzag & 1));
        if (last >= n_guids)
            return FALSE;
    }
    return TRUE;
}

static void pack(TlBlock *block, Column column)
{
    TlCodec *codec = &tl_block_full(block)->codec;
    guint32 *scratch = tl_block_full(block)->scratch;
    guint count = block->n_events;
    switch (column) {
    case COLUMN_TIME:
        tl_codec_pack_times(codec, block->time, count);
        break;
    case COLUMN_GUIDS:
        tl_codec_pack_items(codec, block->guids + 1, sizeof(TlGuid), block->n_guids - 1);
        break;
    case COLUMN_ACTIVITY:
    case COLUMN_RELATED:
        code_guid_indexes(get_numbers(block, column), scratch, count);
        tl_codec_pack_numbers(codec, scratch, count);
        break;
    case COLUMN_SIZE:
        for (gsize row = 0; row < count; row++)
            scratch[row] = block->offset[row + 1] - block->offset[row];
        tl_codec_pack_numbers(codec, scratch, count);
        break;
    case COLUMN_PAYLOAD:
        tl_codec_pack_bytes(codec, block->payload, block->offset[count]);
        break;
    default:
        tl_codec_pack_numbers(codec, get_numbers(block, column), count);
    }
}

static gboolean sum_sizes(guint32 *offset, guint count)
{
    guint64 total = offset[0] = 0;
    for (gsize row = 1; row <= count; row++) {
        total += offset[row];
        offset[row] = (guint32)total;
    }
    return total <= TL_BLOCK_BYTES + TL_MAX_PAYLOAD;
}

static gboolean unpack(TlBlock *block, Column column, const TlBlockEntry *entry)
{
    TlCodec *codec = &tl_block_full(block)->codec;
    guint count = block->n_events;
    if (column == COLUMN_TIME)
        return tl_codec_unpack_times(codec, block->time, count, entry->start, entry->end);
    if (column == COLUMN_GUIDS) {
        gssize size = tl_codec_get_size(codec, (TL_BLOCK_GUIDS - 1) * sizeof(TlGuid));
        block->n_guids = 1 + (guint32)(MAX(size, 0) / (gssize)sizeof(TlGuid));
        return tl_codec_unpack_items(codec, block->guids + 1, sizeof(TlGuid), block->n_guids - 1);
    }
    if (column == COLUMN_PAYLOAD) {
        tl_block_reserve_payload(block, block->offset[count]);
        return tl_codec_unpack_bytes(codec, block->payload, block->offset[count]);
    }
    guint32 *numbers = get_numbers(block, column);
    if (!tl_codec_unpack_numbers(codec, numbers, count))
        return FALSE;
    if (column == COLUMN_SIZE)
        return sum_sizes(block->offset, count);
    return groups[column] != TL_BLOCK_ACTIVITY || decode_guid_indexes(numbers, count, block->n_guids);
}

static gboolean store_column(TlBlock *block, TlDatabase *database, gint64 id, Column column, GError **error)
{
    pack(block, column);
    return tl_database_put(database, "REPLACE INTO columns VALUES(?, ?)", &(gint64){id * TL_COLUMNS_PER_BLOCK + column},
                           1, tl_block_full(block)->codec.packed, error);
}

gboolean tl_block_store(TlBlock *block, TlDatabase *database, TlBlockEntry *entry, GError **error)
{
    for (Column column = 0; column < N_COLUMNS; column++)
        if (!store_column(block, database, entry->id, column, error))
            return FALSE;

    guint32 highest = 0;
    for (gsize row = 0; row < block->n_events; row++)
        highest = MAX(highest, block->type[row]);
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(TlTypeCount));
    tl_block_count_types(block, highest + 1, counts);
    g_autoptr(GByteArray) summary = g_byte_array_new();
    for (guint i = 0; i < counts->len; i++) {
        tl_bytes_put_varuint(summary, g_array_index(counts, TlTypeCount, i).type);
        tl_bytes_put_varuint(summary, g_array_index(counts, TlTypeCount, i).count);
    }
    *entry = (TlBlockEntry){entry->id, block->time[0], block->time[block->n_events - 1], block->n_events};
    return tl_database_put(database, "INSERT INTO blocks VALUES(?, ?, ?, ?)",
                           (gint64[]){entry->id, entry->start, entry->end}, 3, summary, error);
}

gboolean tl_block_store_stacks(TlBlock *block, TlDatabase *database, gint64 id, GError **error)
{
    return store_column(block, database, id, COLUMN_STACK, error);
}

gboolean tl_block_delete(TlDatabase *database, gint64 id, GError **error)
{
    return tl_database_put(database, "DELETE FROM blocks WHERE id = ?", &id, 1, NULL, error) &&
           tl_database_put(database, "DELETE FROM columns WHERE id >= ? AND id < ?",
                           (gint64[]){id * TL_COLUMNS_PER_BLOCK, (id + 1) * TL_COLUMNS_PER_BLOCK}, 2, NULL, error);
}

static TlFetch fetch_column(TlBlock *block, TlDatabase *database, const TlBlockEntry *entry, Column column)
{
    TlFetch result = tl_database_fetch(database, "columns", entry->id * TL_COLUMNS_PER_BLOCK + column,
                                       tl_codec_get_packed(&tl_block_full(block)->codec));
    return result == TL_FETCH_OK && !unpack(block, column, entry) ? TL_FETCH_FAILED : result;
}

TlFetch tl_block_fetch(TlBlock *block, TlDatabase *database, const TlBlockEntry *entry, TlBlockColumns columns)
{
    block->n_events = entry->n_events;
    for (Column column = 0; column < N_COLUMNS; column++) {
        TlFetch result = groups[column] & columns ? fetch_column(block, database, entry, column) : TL_FETCH_OK;
        if (result != TL_FETCH_OK)
            return result;
    }
    block->loaded |= columns;
    return TL_FETCH_OK;
}

TlFetch tl_block_fetch_last_column(TlDatabase *database, gint64 id, GByteArray *blob)
{
    return tl_database_fetch(database, "columns", id * TL_COLUMNS_PER_BLOCK + N_COLUMNS - 1, blob);
}

static gboolean fail_to_read_back(const TlDatabase *database, GError **error)
{
    return tl_fail(error, TL_ERROR_IO, _("Cannot read back what was written to %s"), database->name);
}

gboolean tl_block_read_back_totals(TlBlock *block, TlDatabase *database, const TlBlockEntry *entry, GError **error)
{
    return tl_block_read_back(block, database, entry, TL_BLOCK_TYPE | TL_BLOCK_STACK, error) &&
           (fetch_column(block, database, entry, COLUMN_SIZE) == TL_FETCH_OK || fail_to_read_back(database, error));
}

gboolean tl_block_read_back(TlBlock *block, TlDatabase *database, const TlBlockEntry *entry, TlBlockColumns columns,
                            GError **error)
{
    block->loaded = 0;
    return tl_block_fetch(block, database, entry, columns) == TL_FETCH_OK || fail_to_read_back(database, error);
}
