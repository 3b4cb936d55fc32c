#include "store/tables/stack-table.h"

#include "base/cursor.h"
#include "base/hash.h"
#include "store/codec.h"

#define CHUNK_STACKS 4096
#define CHUNK_BYTES (64 << 10)
#define MAX_CHUNK_BYTES (CHUNK_BYTES + 2 + 8 * TL_MAX_STACK_DEPTH)
#define CACHED_CHUNKS 512
#define MAX_STACKS G_MAXINT32
#define MAX_GAP (1 << 27) /* the ids that a circular archive may lack in all */

/* Past this many, the writer forgets which stacks it has seen. Some are then stored twice, which harms nothing. */
#define REMEMBERED_STACKS 1300000

#define STACKS_OF_AN_EPOCH 150000

/* Readers keep arrays by id, so past this a circular archive starts again at 1 if the lower half is free. */
#define WRAP_AFTER_STACKS (1 << 21)

typedef struct {
    guint32 first;
    guint32 count;
    gint64 used_until;
} Written;

struct TlStackWriter {
    TlDatabase *database; /* lent */
    TlCodec codec;
    TlIdMap known; /* 64-bit hash of the frames -> id */
    GByteArray *chunk;
    guint32 n_stored; /* the id before the chunk's first */
    guint32 n_stacks; /* its last */
    GArray *written;  /* Written, oldest first */
    gint64 epoch_size;
    gboolean has_deleted;
    GError *error;
};

typedef struct {
    guint32 first;
    guint32 count;
    gboolean damaged;
} Chunk;

typedef struct {
    const Chunk *chunk;
    guint8 *bytes;
    guint32 *offsets; /* of each stack's count of frames */
} Slot;

struct TlStackReader {
    TlDatabase *database; /* lent */
    GArray *chunks;
    guint32 n_stacks;
    gboolean circular;
    GMutex mutex; /* for what follows */
    TlCodec codec;
    guint n_damaged;
    Slot slots[CACHED_CHUNKS];
};

TlStackWriter *tl_stack_writer_new(TlDatabase *database)
{
    TlStackWriter *writer = g_new0(TlStackWriter, 1);
    writer->database = database;
    writer->chunk = g_byte_array_new();
    writer->written = g_array_new(FALSE, FALSE, sizeof(Written));
    return writer;
}

void tl_stack_writer_free(TlStackWriter *writer)
{
    tl_codec_clear(&writer->codec);
    tl_id_map_clear(&writer->known);
    g_byte_array_unref(writer->chunk);
    g_array_unref(writer->written);
    g_clear_error(&writer->error);
    g_free(writer);
}

/* The id after which a whole chunk's worth is free. */
static guint32 find_free_ids(const TlStackWriter *writer)
{
    guint32 last = writer->n_stacks, lowest = G_MAXUINT32, highest = 0;
    gboolean taken = FALSE;
    for (guint i = 0; writer->has_deleted && i < writer->written->len; i++) {
        const Written *chunk = &g_array_index(writer->written, Written, i);
        lowest = MIN(lowest, chunk->first);
        highest = MAX(highest, chunk->first + chunk->count - 1);
        taken |= chunk->first > last && chunk->first - last <= CHUNK_STACKS;
    }
    if (writer->has_deleted && last > WRAP_AFTER_STACKS && lowest > last / 2)
        return 0;
    return taken ? highest : last;
}

gboolean tl_stack_writer_flush(TlStackWriter *writer, GError **error)
{
    if (writer->error == NULL && writer->n_stacks > writer->n_stored) {
        tl_codec_pack_bytes(&writer->codec, writer->chunk->data, writer->chunk->len);
        tl_database_make_room(writer->database, writer->codec.packed->len + TL_LIVE_PAGE_SIZE);
        writer->epoch_size += writer->codec.packed->len;
        g_array_append_vals(writer->written,
                            &(Written){writer->n_stored + 1, writer->n_stacks - writer->n_stored, G_MAXINT64}, 1);
        tl_database_put(writer->database, "INSERT INTO stacks VALUES(?, ?, ?)",
                        (gint64[]){writer->n_stored + 1, writer->n_stacks - writer->n_stored}, 2, writer->codec.packed,
                        &writer->error);
    }
    g_byte_array_set_size(writer->chunk, 0);
    writer->n_stored = writer->n_stacks;
    if (writer->error != NULL)
        g_propagate_error(error, g_error_copy(writer->error));
    return writer->error == NULL;
}

/* Four hashes run side by side, since each step of one must wait for the step before. */
static guint64 hash_frames(const guint64 *frames, guint count)
{
    guint64 a = count, b = 1, c = 2, d = 3;
    for (; count >= 4; count -= 4, frames += 4) {
        a = tl_hash_mix(a, frames[0]);
        b = tl_hash_mix(b, frames[1]);
        c = tl_hash_mix(c, frames[2]);
        d = tl_hash_mix(d, frames[3]);
    }
    for (guint i = 0; i < count; i++)
        a = tl_hash_mix(a, frames[i]);
    return tl_hash_mix(tl_hash_mix(tl_hash_mix(tl_hash_mix(0, a), b), c), d);
}

guint32 tl_stack_writer_add(TlStackWriter *writer, const guint64 *frames, guint n_frames)
{
    if (n_frames == 0)
        return 0;
    n_frames = MIN(n_frames, TL_MAX_STACK_DEPTH);
    guint64 hash = hash_frames(frames, n_frames);
    guint32 known = tl_id_map_get(&writer->known, hash);
    if (known != 0 || writer->n_stacks == MAX_STACKS)
        return known;

    if (writer->n_stacks == writer->n_stored)
        writer->n_stacks = writer->n_stored = find_free_ids(writer);
    if (writer->known.count >= REMEMBERED_STACKS)
        tl_id_map_clear(&writer->known);
    tl_id_map_set(&writer->known, hash, ++writer->n_stacks);
    tl_bytes_put_uint(writer->chunk, n_frames, 2);
    guint size = writer->chunk->len;
    guint8 *to = g_byte_array_set_size(writer->chunk, size + 8 * n_frames)->data + size;
    for (gsize i = 0; i < n_frames; i++)
        memcpy(to + 8 * i, &(guint64){GUINT64_TO_LE(frames[i])}, 8);
    if (writer->chunk->len >= CHUNK_BYTES || writer->n_stacks - writer->n_stored == CHUNK_STACKS)
        tl_stack_writer_flush(writer, NULL);
    return writer->n_stacks;
}

gboolean tl_stack_writer_is_epoch_due(const TlStackWriter *writer, gint64 size)
{
    return writer->epoch_size >= size || writer->known.count >= STACKS_OF_AN_EPOCH;
}

void tl_stack_writer_end_epoch(TlStackWriter *writer, gint64 time)
{
    tl_stack_writer_flush(writer, NULL);
    for (guint i = writer->written->len;
         i-- > 0 && g_array_index(writer->written, Written, i).used_until == G_MAXINT64;)
        g_array_index(writer->written, Written, i).used_until = time;
    tl_id_map_clear(&writer->known);
    writer->epoch_size = 0;
}

gint64 tl_stack_writer_get_oldest_use(const TlStackWriter *writer)
{
    return writer->written->len > 0 ? g_array_index(writer->written, Written, 0).used_until : G_MAXINT64;
}

gboolean tl_stack_writer_delete_oldest(TlStackWriter *writer, GError **error)
{
    gint64 id = g_array_index(writer->written, Written, 0).first;
    g_array_remove_index(writer->written, 0);
    writer->has_deleted = TRUE;
    return tl_database_put(writer->database, "DELETE FROM stacks WHERE id = ?", &id, 1, NULL, error);
}

TlStackReader *tl_stack_reader_new(TlDatabase *database, gboolean circular, GError **error)
{
    g_autoptr(TlStackReader) reader = g_new0(TlStackReader, 1);
    reader->database = database;
    reader->chunks = g_array_new(FALSE, FALSE, sizeof(Chunk));
    reader->circular = circular;
    g_mutex_init(&reader->mutex);
    if (database == NULL)
        return g_steal_pointer(&reader);

    g_autoptr(GRecMutexLocker) lock = tl_database_lock(database);
    g_autoptr(sqlite3_stmt) statement =
        tl_database_prepare(database, "SELECT id, count FROM stacks ORDER BY id", error);
    if (statement == NULL)
        return NULL;
    int code;
    gint64 n_skipped = 0;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        gint64 first = sqlite3_column_int64(statement, 0), count = sqlite3_column_int64(statement, 1);
        gint64 gap = first > reader->n_stacks ? first - 1 - reader->n_stacks : 0;
        if (first <= reader->n_stacks || gap > (circular ? MAX_GAP : 0) - n_skipped || count < 1 ||
            count > CHUNK_STACKS || first + count - 1 > MAX_STACKS)
            break;
        g_array_append_vals(reader->chunks, &(Chunk){(guint32)first, (guint32)count}, 1);
        reader->n_stacks = (guint32)(first + count - 1);
        n_skipped += gap;
    }
    reader->n_damaged = code != SQLITE_DONE;
    return g_steal_pointer(&reader);
}

void tl_stack_reader_free(TlStackReader *reader)
{
    for (guint i = 0; i < CACHED_CHUNKS; i++) {
        g_free(reader->slots[i].bytes);
        g_free(reader->slots[i].offsets);
    }
    tl_codec_clear(&reader->codec);
    g_array_unref(reader->chunks);
    g_mutex_clear(&reader->mutex);
    g_free(reader);
}

guint32 tl_stack_reader_get_count(const TlStackReader *reader)
{
    return reader->n_stacks;
}

guint tl_stack_reader_get_n_damaged(TlStackReader *reader)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&reader->mutex);
    return reader->n_damaged;
}

static gboolean fill_slot(TlStackReader *reader, Slot *slot, const Chunk *chunk)
{
    slot->chunk = NULL;
    gssize size = tl_codec_get_size(&reader->codec, MAX_CHUNK_BYTES);
    if (size <= 0)
        return FALSE;
    slot->bytes = g_realloc(slot->bytes, (gsize)size);
    slot->offsets = g_renew(guint32, slot->offsets, chunk->count);
    if (!tl_codec_unpack_bytes(&reader->codec, slot->bytes, (gsize)size))
        return FALSE;
    TlCursor cursor = tl_cursor(slot->bytes, (gsize)size);
    for (guint i = 0; i < chunk->count; i++) {
        slot->offsets[i] = (guint32)(cursor.at - slot->bytes);
        guint n_frames = tl_cursor_u16(&cursor);
        if (n_frames > TL_MAX_STACK_DEPTH || tl_cursor_take(&cursor, 8 * n_frames) == NULL || cursor.failed)
            return FALSE;
    }
    slot->chunk = chunk;
    return TRUE;
}

static int locate_stack(gconstpointer key, gconstpointer element)
{
    guint32 stack = *(const guint32 *)key;
    const Chunk *chunk = element;
    return stack < chunk->first ? -1 : stack - chunk->first >= chunk->count;
}

void tl_stack_reader_append(TlStackReader *reader, guint32 stack, GArray *frames)
{
    if (stack == 0 || stack > reader->n_stacks)
        return;
    Chunk *chunk = bsearch(&stack, reader->chunks->data, reader->chunks->len, sizeof(Chunk), locate_stack);
    if (chunk == NULL)
        return;
    Slot *slot = &reader->slots[(chunk - (Chunk *)reader->chunks->data) % CACHED_CHUNKS];
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&reader->mutex);
    if (chunk->damaged)
        return;
    if (slot->chunk != chunk) {
        TlFetch result =
            tl_database_fetch(reader->database, "stacks", chunk->first, tl_codec_get_packed(&reader->codec));
        if (result != TL_FETCH_OK || !fill_slot(reader, slot, chunk)) {
            chunk->damaged = TRUE;
            reader->n_damaged += !(result == TL_FETCH_ABSENT && reader->circular);
            return;
        }
    }
    const guint8 *stored = slot->bytes + slot->offsets[stack - chunk->first];
    guint n_frames = stored[0] | (guint)stored[1] << 8, first = frames->len;
    g_array_append_vals(frames, stored + 2, n_frames);
    for (guint i = first; i < frames->len; i++)
        g_array_index(frames, guint64, i) = GUINT64_FROM_LE(g_array_index(frames, guint64, i));
}

void tl_stack_reader_check(TlStackReader *reader)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint64));
    for (guint i = 0; i < reader->chunks->len; i++)
        tl_stack_reader_append(reader, g_array_index(reader->chunks, Chunk, i).first, g_array_set_size(frames, 0));
}
