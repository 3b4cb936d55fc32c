#include "store/memo-file.h"

#include "base/environment.h"
#include "src/store/source-version.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_MIN_EVENTS 1000000
#define KEY_LENGTH 64
#define PIECE_SIZE ((gsize)256 << 10)
#define RESIDENT_BYTES ((gsize)8 << 20) /* of a mapped array that is being copied */
#define MAX_SHARED_TEXTS 65536          /* past these, each pointer to a new text stores a copy */

/* The body follows: all that was transferred, each part padded to 8 bytes, and then the texts. A pointer to text is
 * stored as 0, or as 1 + its offset among the texts. */
typedef struct {
    char key[KEY_LENGTH];
    guint64 body_size;
    guint64 texts_start;
    guint64 checksum; /* the sum of a hash of each piece of the body, and of one of the two sizes */
} Header;

/* What is kept with a trace. */
typedef struct {
    char *key;
    GAsyncQueue *mappings; /* GMappedFile */
} TraceFiles;

struct TlMemoFile {
    TlTrace *trace;
    const TlTask *task;
    Header header;
    gboolean failed;

    /* For reading. */
    int fd;
    GMappedFile *mapping;
    const guint8 *body;
    guint64 offset;

    /* For writing. */
    TlNewFile *output;
    guint8 *piece;
    TlLongArray texts;
    TlIdMap text_numbers; /* by address */
};

/* Opening can add faults and gaps to the catalog that the archive does not have. */
static guint64 hash_contents(const TlTrace *trace)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    guint64 hash = tl_hash_mix(tl_hash_mix(0, tl_trace_get_n_stacks(trace)), catalog->gaps->len);
    for (guint i = 0; i < catalog->faults->len; i++) {
        const TlFault *fault = catalog->faults->pdata[i];
        gint64 values[] = {fault->kind, fault->source, fault->start, fault->end};
        hash = tl_hash_mix(hash, tl_hash_bytes(values, sizeof values));
    }
    for (guint i = 0; i < tl_trace_get_n_blocks(trace); i++) {
        const TlBlockSummary *block = tl_trace_get_block(trace, i);
        hash = tl_hash_mix(hash, (guint64)block->end);
        hash = tl_hash_mix(hash, tl_hash_bytes(block->counts, block->n_counts * sizeof *block->counts));
    }
    return hash;
}

static gpointer trace_files_new(TlTrace *trace, const TlTask *task, GError **error)
{
    guint64 version;
    tl_trace_get_memo_cache(trace, &version);
    g_autofree char *name = g_path_get_basename(tl_trace_get_path(trace));
    g_autofree char *text = g_strdup_printf(
        "%s %s %s %zu %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT, name, TL_SOURCE_VERSION,
        __VERSION__, sizeof(void *), version, hash_contents(trace), tl_trace_hash_layouts(trace));
    TraceFiles files = {g_steal_pointer(&text), g_async_queue_new_full((GDestroyNotify)g_mapped_file_unref)};
    return g_memdup2(&files, sizeof files);
}

static void trace_files_free(gpointer data)
{
    TraceFiles *files = data;
    g_free(files->key);
    g_async_queue_unref(files->mappings);
    g_free(files);
}

static const TraceFiles *get_trace_files(TlTrace *trace)
{
    static const TlMemo memo = {trace_files_new, trace_files_free};
    return tl_trace_get_memo(trace, &memo, NULL, NULL);
}

static void file_free(TlMemoFile *file)
{
    if (file->fd >= 0)
        close(file->fd);
    g_clear_pointer(&file->mapping, g_mapped_file_unref);
    g_clear_pointer(&file->output, tl_new_file_free);
    g_free(file->piece);
    tl_long_array_clear(&file->texts);
    tl_id_map_clear(&file->text_numbers);
    g_free(file);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlMemoFile, file_free)

static const TlMemoCache *get_cache(const TlTrace *trace)
{
    return tl_trace_get_memo_cache(trace, &(guint64){0});
}

static TlMemoFile *file_new(TlTrace *trace, const char *name, const TlTask *task, char **path)
{
    if (get_cache(trace) == NULL || !tl_trace_is_finished(trace) || tl_trace_get_n_damaged(trace) > 0 ||
        tl_trace_get_n_events(trace) <
            tl_environment_get_number("TRACELARK_MEMO_EVENTS", 0, G_MAXUINT64, DEFAULT_MIN_EVENTS))
        return NULL;
    g_autofree char *text = g_strconcat(get_trace_files(trace)->key, "\n", name, NULL);
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    if ((*path = get_cache(trace)->dup_path(key)) == NULL)
        return NULL;
    TlMemoFile *file = g_new(TlMemoFile, 1);
    *file = (TlMemoFile){trace, task, .fd = -1, .texts = {1}};
    memcpy(file->header.key, key, KEY_LENGTH);
    return file;
}

/* Four hashes side by side take little longer than one. */
static guint64 hash_piece(const guint8 *data, gsize size, guint64 index)
{
    guint64 lanes[4] = {0}, words[4];
    for (; size >= sizeof words; size -= sizeof words, data += sizeof words) {
        memcpy(words, data, sizeof words);
        lanes[0] = tl_hash_mix(lanes[0], words[0]);
        lanes[1] = tl_hash_mix(lanes[1], words[1]);
        lanes[2] = tl_hash_mix(lanes[2], words[2]);
        lanes[3] = tl_hash_mix(lanes[3], words[3]);
    }
    guint64 parts[] = {lanes[0], lanes[1], lanes[2], lanes[3], tl_hash_bytes(data, size), index};
    return tl_hash_bytes(parts, sizeof parts);
}

static guint64 hash_sizes(const Header *header)
{
    return tl_hash_mix(tl_hash_mix(0, header->body_size), header->texts_start);
}

typedef struct {
    const TlMemoFile *file;
    guint8 *buffers;
    guint64 sums[TL_MAX_WORKERS];
} Check;

/* It reads rather than maps, so that a disk's error is no signal and nothing stays resident. */
static gboolean check_piece(guint index, guint worker, gpointer data, GError **error)
{
    Check *check = data;
    guint8 *buffer = check->buffers + worker * PIECE_SIZE;
    gsize size = MIN(PIECE_SIZE, check->file->header.body_size - index * PIECE_SIZE);
    if (!tl_file_read_at(check->file->fd, buffer, size, sizeof(Header) + index * PIECE_SIZE))
        return tl_fail(error, TL_ERROR_IO, "unreadable");
    check->sums[worker] += hash_piece(buffer, size, index);
    return TRUE;
}

static gboolean check_file(TlMemoFile *file)
{
    Header header;
    struct stat status;
    if (fstat(file->fd, &status) != 0 || !tl_file_read_at(file->fd, &header, sizeof header, 0) ||
        memcmp(header.key, file->header.key, KEY_LENGTH) != 0 ||
        header.body_size > (guint64)status.st_size - sizeof header || header.texts_start > header.body_size)
        return FALSE;
    file->header = header;
    g_autofree guint8 *buffers = g_malloc(tl_task_get_n_workers() * PIECE_SIZE);
    Check check = {file, buffers};
    if (!tl_task_parallel(file->task, (guint)((header.body_size + PIECE_SIZE - 1) / PIECE_SIZE), check_piece, &check,
                          NULL))
        return FALSE;
    guint64 sum = hash_sizes(&header);
    for (guint i = 0; i < TL_MAX_WORKERS; i++)
        sum += check.sums[i];
    return sum == header.checksum;
}

TlMemoFile *tl_memo_file_open(TlTrace *trace, const char *name, const TlTask *task)
{
    g_autofree char *path = NULL;
    g_autoptr(TlMemoFile) file = file_new(trace, name, task, &path);
    if (file == NULL || (file->fd = get_cache(trace)->open(path)) < 0)
        return NULL;
    if (!check_file(file) || (file->mapping = g_mapped_file_new_from_fd(file->fd, FALSE, NULL)) == NULL) {
        g_debug("The memo “%s” in %s cannot be read", name, path);
        return NULL;
    }
    g_debug("Reading the memo “%s” from %s", name, path);
    file->body = (const guint8 *)g_mapped_file_get_contents(file->mapping) + sizeof(Header);
    return g_steal_pointer(&file);
}

TlMemoFile *tl_memo_file_create(TlTrace *trace, const char *name, const TlTask *task)
{
    g_autofree char *path = NULL;
    g_autoptr(TlMemoFile) file = file_new(trace, name, task, &path);
    if (file == NULL || (file->output = tl_new_file_create(path, 0600, TRUE, NULL)) == NULL ||
        lseek(file->output->fd, sizeof(Header), SEEK_SET) < 0)
        return NULL;
    g_debug("Writing the memo “%s” to %s", name, path);
    file->piece = g_malloc(PIECE_SIZE);
    return g_steal_pointer(&file);
}

gboolean tl_memo_file_is_reading(const TlMemoFile *file)
{
    return file->output == NULL;
}

const TlTask *tl_memo_file_get_task(const TlMemoFile *file)
{
    return file->task;
}

gboolean tl_memo_file_require(TlMemoFile *file, gboolean condition)
{
    file->failed |= !condition;
    return !file->failed;
}

/* The piece holds the last `size` bytes of the body so far. */
static void write_piece(TlMemoFile *file, gsize size)
{
    file->header.checksum += hash_piece(file->piece, size, (file->header.body_size - size) / PIECE_SIZE);
    tl_memo_file_require(file,
                         tl_task_check(file->task, NULL) && tl_file_write_all(file->output->fd, file->piece, size));
}

static void put(TlMemoFile *file, const guint8 *data, gsize size)
{
    while (size > 0 && !file->failed) {
        gsize used = file->header.body_size % PIECE_SIZE, taken = MIN(size, PIECE_SIZE - used);
        memcpy(file->piece + used, data, taken);
        file->header.body_size += taken;
        data += taken;
        size -= taken;
        if (used + taken == PIECE_SIZE)
            write_piece(file, PIECE_SIZE);
    }
}

static void put_padding(TlMemoFile *file)
{
    put(file, (const guint8[8]){0}, -file->header.body_size % 8);
}

static const guint8 *take(TlMemoFile *file, guint64 size)
{
    if (!tl_memo_file_require(file, size <= file->header.texts_start - file->offset))
        return NULL;
    const guint8 *data = file->body + file->offset;
    file->offset = MIN(file->offset + size + -size % 8, file->header.texts_start);
    return data;
}

static void shed_mapping(const TlMemoFile *file)
{
    madvise(g_mapped_file_get_contents(file->mapping), g_mapped_file_get_length(file->mapping), MADV_DONTNEED);
}

static guintptr put_text(TlMemoFile *file, const char *text, gboolean must_share)
{
    guint32 number = text != NULL ? tl_id_map_get(&file->text_numbers, (guintptr)text) : 0;
    if (text == NULL || number != 0 || !tl_memo_file_require(file, file->texts.len < G_MAXUINT32))
        return number;
    number = (guint32)file->texts.len + 1;
    tl_long_array_append_many(&file->texts, text, strlen(text) + 1);
    if (must_share || file->text_numbers.count < MAX_SHARED_TEXTS)
        tl_id_map_set(&file->text_numbers, (guintptr)text, number);
    return number;
}

static const char *take_text(const TlMemoFile *file, guintptr number)
{
    return number != 0 ? (const char *)file->body + file->header.texts_start + number - 1 : NULL;
}

/* Turns the text members of copied items from pointers into numbers, or back. */
static void convert_texts(TlMemoFile *file, guint8 *items, gsize count, gsize item_size, const gsize *texts)
{
    for (gsize i = 0; texts != NULL && i < count; i++) {
        for (const gsize *offset = texts; *offset != G_MAXSIZE; offset++) {
            union {
                const char *text;
                guintptr number;
            } member;
            memcpy(&member, items + i * item_size + *offset, sizeof member);
            if (tl_memo_file_is_reading(file))
                member.text = take_text(file, member.number);
            else
                member.number = put_text(file, member.text, FALSE);
            memcpy(items + i * item_size + *offset, &member, sizeof member);
        }
    }
}

/* `source` is the long array that holds the items, or NULL. */
static void put_items(TlMemoFile *file, const guint8 *items, gsize count, gsize item_size, const gsize *texts,
                      const TlLongArray *source)
{
    gsize step = RESIDENT_BYTES / item_size;
    g_autofree guint8 *copy = texts != NULL ? g_malloc(MIN(count, step) * item_size) : NULL;
    for (gsize done = 0; done < count && !file->failed; done += step) {
        const guint8 *some = items + done * item_size;
        gsize n_some = MIN(step, count - done);
        if (copy != NULL) {
            some = memcpy(copy, some, n_some * item_size);
            convert_texts(file, copy, n_some, item_size, texts);
        }
        put(file, some, n_some * item_size);
        if (source != NULL)
            tl_long_array_shed(source);
    }
    put_padding(file);
}

/* `stored` is from take(). */
static void copy_items(TlMemoFile *file, guint8 *items, const guint8 *stored, gsize count, gsize item_size,
                       const gsize *texts)
{
    gsize step = RESIDENT_BYTES / item_size;
    for (gsize done = 0; done < count; done += step) {
        gsize n_some = MIN(step, count - done);
        memcpy(items + done * item_size, stored + done * item_size, n_some * item_size);
        convert_texts(file, items + done * item_size, n_some, item_size, texts);
        if (n_some == step)
            shed_mapping(file);
    }
}

static void transfer_items(TlMemoFile *file, void *items, gsize count, gsize item_size, const gsize *texts)
{
    if (!tl_memo_file_is_reading(file)) {
        put_items(file, items, count, item_size, texts, NULL);
        return;
    }
    const guint8 *stored = take(file, count * item_size);
    if (stored != NULL)
        copy_items(file, items, stored, count, item_size, texts);
    else if (count > 0)
        memset(items, 0, count * item_size);
}

void tl_memo_file_bytes(TlMemoFile *file, void *data, gsize size)
{
    transfer_items(file, data, size, 1, NULL);
}

void tl_memo_file_struct(TlMemoFile *file, void *item, gsize size, const gsize *texts)
{
    transfer_items(file, item, 1, size, texts);
}

guint64 tl_memo_file_number(TlMemoFile *file, guint64 number)
{
    tl_memo_file_value(file, number);
    return number;
}

gconstpointer tl_memo_file_view(TlMemoFile *file, gconstpointer data, gsize size)
{
    if (tl_memo_file_is_reading(file))
        return take(file, size);
    put_items(file, data, size, 1, NULL, NULL);
    return data;
}

void tl_memo_file_text(TlMemoFile *file, const char **text)
{
    if (tl_memo_file_is_reading(file))
        *text = take_text(file, (guintptr)tl_memo_file_number(file, 0));
    else
        tl_memo_file_number(file, put_text(file, *text, TRUE));
}

void tl_memo_file_array(TlMemoFile *file, GArray *array, const gsize *texts)
{
    guint count = (guint)tl_memo_file_number(file, array->len);
    if (tl_memo_file_is_reading(file))
        g_array_set_size(array, count);
    transfer_items(file, array->data, count, g_array_get_element_size(array), texts);
}

void tl_memo_file_optional_array(TlMemoFile *file, GArray **array, guint item_size, const gsize *texts)
{
    if (!tl_memo_file_number(file, *array != NULL))
        return;
    if (*array == NULL)
        *array = g_array_new(FALSE, FALSE, item_size);
    tl_memo_file_array(file, *array, texts);
}

void tl_memo_file_long_array(TlMemoFile *file, TlLongArray *array, const gsize *texts)
{
    gsize count = tl_memo_file_number(file, array->len), item_size = array->item_size;
    if (!tl_memo_file_is_reading(file)) {
        put_items(file, array->data, count, item_size, texts, array);
        return;
    }
    tl_long_array_clear(array);
    const guint8 *stored = take(file, count * item_size);
    if (stored != NULL && texts == NULL) {
        *array = tl_long_array_borrow(stored, count, item_size);
        return;
    }
    gsize step = PIECE_SIZE / item_size;
    for (gsize done = 0; done < count && tl_memo_file_require(file, tl_task_check(file->task, NULL)); done += step) {
        gsize n_some = MIN(step, count - done);
        tl_long_array_append_many(array, stored + done * item_size, n_some);
        convert_texts(file, array->data + done * item_size, n_some, item_size, texts);
        if (done / step % (RESIDENT_BYTES / PIECE_SIZE) == 0)
            shed_mapping(file);
    }
}

void tl_memo_file_id_map(TlMemoFile *file, TlIdMap *map)
{
    gsize n_slots = tl_memo_file_number(file, map->slots != NULL ? map->mask + 1 : 0);
    gsize count = tl_memo_file_number(file, map->count);
    if (tl_memo_file_is_reading(file)) {
        tl_id_map_clear(map);
        if (n_slots > 0)
            *map = (TlIdMap){g_new(struct TlIdSlot, n_slots), n_slots - 1, count};
    }
    transfer_items(file, map->slots, n_slots, sizeof *map->slots, NULL);
}

void tl_memo_file_spill(TlMemoFile *file, TlSpill **spill)
{
    guint64 size = tl_memo_file_number(file, tl_spill_get_size(*spill));
    if (tl_memo_file_is_reading(file)) {
        guint64 offset = sizeof(Header) + file->offset;
        TlSpill *stored = take(file, size) != NULL ? tl_spill_new_from_file(file->fd, offset, size) : NULL;
        if (tl_memo_file_require(file, stored != NULL)) {
            tl_spill_free(*spill);
            *spill = stored;
        }
        return;
    }
    g_autofree guint8 *buffer = g_malloc(PIECE_SIZE);
    for (guint64 done = 0; done < size && !file->failed; done += PIECE_SIZE) {
        gsize n_bytes = MIN(PIECE_SIZE, size - done);
        tl_memo_file_require(file, tl_spill_read(*spill, done, buffer, n_bytes, NULL));
        put(file, buffer, n_bytes);
    }
    put_padding(file);
}

static void commit(TlMemoFile *file)
{
    Header *header = &file->header;
    header->texts_start = header->body_size;
    put_items(file, file->texts.data, file->texts.len, 1, NULL, &file->texts);
    if (!file->failed && header->body_size % PIECE_SIZE != 0)
        write_piece(file, header->body_size % PIECE_SIZE);
    header->checksum += hash_sizes(header);
    guint64 version;
    const TlMemoCache *cache = tl_trace_get_memo_cache(file->trace, &version);
    if (tl_memo_file_require(file, tl_trace_get_n_damaged(file->trace) == 0 &&
                                       tl_file_write_at(file->output->fd, header, sizeof *header, 0)))
        cache->commit(file->output, tl_trace_get_path(file->trace), version);
}

gboolean tl_memo_file_close(TlMemoFile *file)
{
    if (!tl_memo_file_is_reading(file)) {
        commit(file);
    } else if (tl_memo_file_require(file, file->offset == file->header.texts_start)) {
        shed_mapping(file);
        g_async_queue_push(get_trace_files(file->trace)->mappings, g_steal_pointer(&file->mapping));
    }
    gboolean ok = !file->failed;
    if (!ok)
        g_debug("The memo is not %s", tl_memo_file_is_reading(file) ? "used" : "kept");
    file_free(file);
    return ok;
}
