/* A block as rows of the `blocks` and `columns` tables. */
#include "store/block-private.h"

/* What a reader asks for to get each column. Payloads and their sizes are in block-payloads.c. */
static const TlBlockColumns asked_as[TL_STORED_SIZE] = {TL_BLOCK_TIME,     TL_BLOCK_TYPE,     TL_BLOCK_THREAD,
                                                        TL_BLOCK_CPU,      TL_BLOCK_SOURCE,   TL_BLOCK_STACK,
                                                        TL_BLOCK_ACTIVITY, TL_BLOCK_ACTIVITY, TL_BLOCK_ACTIVITY};

static guint32 *get_numbers(TlBlock *block, TlStoredColumn column)
{
    guint32 *const numbers[TL_STORED_SIZE] = {
        [TL_STORED_TYPE] = block->type,      [TL_STORED_THREAD] = block->thread, [TL_STORED_CPU] = block->cpu,
        [TL_STORED_SOURCE] = block->source,  [TL_STORED_STACK] = block->stack,   [TL_STORED_ACTIVITY] = block->activity,
        [TL_STORED_RELATED] = block->related};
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

static void pack(TlBlock *block, TlStoredColumn column)
{
    TlCodec *codec = &tl_block_private(block)->codec;
    guint32 *scratch = tl_block_private(block)->scratch;
    guint count = block->n_events;
    switch (column) {
    case TL_STORED_TIME:
        tl_codec_pack_times(codec, block->time, count);
        break;
    case TL_STORED_GUIDS:
        tl_codec_pack_items(codec, block->guids + 1, sizeof(TlGuid), block->n_guids - 1);
        break;
    case TL_STORED_ACTIVITY:
    case TL_STORED_RELATED:
        code_guid_indexes(get_numbers(block, column), scratch, count);
        tl_codec_pack_numbers(codec, scratch, count);
        break;
    default:
        tl_codec_pack_numbers(codec, get_numbers(block, column), count);
    }
}

static gboolean unpack(TlBlock *block, TlStoredColumn column, const TlBlockEntry *entry)
{
    TlCodec *codec = &tl_block_private(block)->codec;
    guint count = block->n_events;
    if (column == TL_STORED_TIME)
        return tl_codec_unpack_times(codec, block->time, count, entry->start, entry->end);
    if (column == TL_STORED_GUIDS) {
        gssize size = tl_codec_get_size(codec, (TL_BLOCK_GUIDS - 1) * sizeof(TlGuid));
        block->n_guids = 1 + (guint32)(MAX(size, 0) / (gssize)sizeof(TlGuid));
        return tl_codec_unpack_items(codec, block->guids + 1, sizeof(TlGuid), block->n_guids - 1);
    }
    guint32 *numbers = get_numbers(block, column);
    if (!tl_codec_unpack_numbers(codec, numbers, count))
        return FALSE;
    if (column == TL_STORED_TYPE)
        return tl_block_count_types(block);
    return asked_as[column] != TL_BLOCK_ACTIVITY || decode_guid_indexes(numbers, count, block->n_guids);
}

gboolean tl_block_put_packed(TlBlock *block, TlDatabase *database, gint64 id, TlStoredColumn column, GError **error)
{
    return tl_database_put(database, "REPLACE INTO columns VALUES(?, ?)", &(gint64){id * TL_COLUMNS_PER_BLOCK + column},
                           1, tl_block_private(block)->codec.packed, error);
}

static gboolean store_column(TlBlock *block, TlDatabase *database, gint64 id, TlStoredColumn column, GError **error)
{
    pack(block, column);
    return tl_block_put_packed(block, database, id, column, error);
}

gboolean tl_block_store(TlBlock *block, TlDatabase *database, TlBlockEntry *entry, GError **error)
{
    for (TlStoredColumn column = 0; column < TL_STORED_SIZE; column++)
        if (!store_column(block, database, entry->id, column, error))
            return FALSE;
    tl_block_count_types(block);
    if (!tl_block_store_payloads(block, database, entry->id, error))
        return FALSE;

    const GArray *counts = tl_block_private(block)->counts;
    *entry = (TlBlockEntry){entry->id, block->time[0], block->time[block->n_events - 1], block->n_events};
    return tl_block_store_summary(database, entry, &g_array_index(counts, TlTypeCount, 0), counts->len, error);
}

gboolean tl_block_store_summary(TlDatabase *database, const TlBlockEntry *entry, const TlTypeCount *counts,
                                guint n_counts, GError **error)
{
    g_autoptr(GByteArray) summary = g_byte_array_new();
    for (guint i = 0; i < n_counts; i++) {
        tl_bytes_put_varuint(summary, counts[i].type);
        tl_bytes_put_varuint(summary, counts[i].count);
    }
    return tl_database_put(database, "INSERT INTO blocks VALUES(?, ?, ?, ?)",
                           (gint64[]){entry->id, entry->start, entry->end}, 3, summary, error);
}

gboolean tl_block_store_stacks(TlBlock *block, TlDatabase *database, gint64 id, GError **error)
{
    return store_column(block, database, id, TL_STORED_STACK, error);
}

gboolean tl_block_delete(TlDatabase *database, gint64 id, GError **error)
{
    return tl_database_put(database, "DELETE FROM blocks WHERE id = ?", &id, 1, NULL, error) &&
           tl_database_put(database, "DELETE FROM columns WHERE id >= ? AND id < ?",
                           (gint64[]){id * TL_COLUMNS_PER_BLOCK, (id + 1) * TL_COLUMNS_PER_BLOCK}, 2, NULL, error);
}

TlFetch tl_block_get_packed(TlBlock *block, TlDatabase *database, gint64 id, TlStoredColumn column)
{
    return tl_database_fetch(database, "columns", id * TL_COLUMNS_PER_BLOCK + column,
                             tl_codec_get_packed(&tl_block_private(block)->codec));
}

TlFetch tl_block_fetch(TlBlock *block, TlDatabase *database, const TlBlockEntry *entry, TlBlockColumns columns)
{
    columns |= columns & (TL_BLOCK_PAYLOAD | TL_BLOCK_SIZE) ? TL_BLOCK_SIZE | TL_BLOCK_TYPE : 0;
    columns &= ~block->loaded;
    block->n_events = entry->n_events;
    TlFetch result = TL_FETCH_OK;
    for (TlStoredColumn column = 0; result == TL_FETCH_OK && column < TL_STORED_SIZE; column++) {
        if (!(asked_as[column] & columns))
            continue;
        result = tl_block_get_packed(block, database, entry->id, column);
        if (result == TL_FETCH_OK && !unpack(block, column, entry))
            result = TL_FETCH_FAILED;
    }
    if (result == TL_FETCH_OK && columns & TL_BLOCK_SIZE)
        result = tl_block_fetch_sizes(block, database, entry->id);
    if (result == TL_FETCH_OK && columns & TL_BLOCK_PAYLOAD)
        result = tl_block_fetch_payloads(block, database, entry->id, NULL);
    block->loaded |= result == TL_FETCH_OK ? columns : 0;
    return result;
}

gboolean tl_block_read_back(TlBlock *block, TlDatabase *database, const TlBlockEntry *entry, TlBlockColumns columns,
                            GError **error)
{
    block->loaded = 0;
    return tl_block_fetch(block, database, entry, columns) == TL_FETCH_OK ||
           tl_fail(error, TL_ERROR_IO, _("Cannot read back what was written to %s"), database->name);
}
