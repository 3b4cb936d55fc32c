#include "import/cache.h"

#include "base/cursor.h"
#include "base/environment.h"
#include "import/given-files.h"
#include "src/import/import-version.h"
#include "store/memo-file.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_LIMIT_MB 4096
#define KEY_LENGTH 40
#define SUFFIX ".tlark"
#define MEMO_SUFFIX ".memo"
#define STALE_SECONDS 3600
#define UNUSED_SECONDS (30 * 24 * 3600)
#define MAX_TRAILER_BYTES (32 << 20)

typedef struct {
    char *path;
    guint64 size;
    struct timespec used;
    guint64 archive; /* the version of the entry itself or, for a memo, of its archive */
} Entry;

static guint64 get_limit(void)
{
    return tl_environment_get_number("TRACELARK_CACHE_MB", 0, G_MAXUINT64 >> 20, DEFAULT_LIMIT_MB) << 20;
}

/* The modification time of an untouched entry. It is in even seconds, which every file system can store. */
static time_t encode_size_as_date(const struct stat *status)
{
    return 1000000000 + 2 * (status->st_size % 99999989);
}

char *tl_cache_dup_path(const char *identity)
{
    if (identity == NULL || get_limit() == 0)
        return NULL;
    g_autofree char *text = g_strconcat(TL_VERSION "\n" TL_IMPORT_VERSION "\n", identity, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    g_autofree char *folder = tl_file_dup_cache_folder();
    return g_strdup_printf("%s/%.*s" SUFFIX, folder, KEY_LENGTH, hash);
}

static gboolean is_entry_name(const char *name, const char *suffix)
{
    return strspn(name, "0123456789abcdef") == KEY_LENGTH && strcmp(name + KEY_LENGTH, suffix) == 0;
}

static gboolean is_entry(const char *path)
{
    g_autofree char *folder = tl_file_dup_cache_folder();
    gsize length = strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/' && is_entry_name(path + length + 1, SUFFIX);
}

static void clear_entry(gpointer entry)
{
    g_free(((Entry *)entry)->path);
}

static int compare_newest_first(gconstpointer left, gconstpointer right)
{
    const struct timespec *a = &((const Entry *)left)->used, *b = &((const Entry *)right)->used;
    return a->tv_sec != b->tv_sec ? (a->tv_sec < b->tv_sec ? 1 : -1) : (int)(b->tv_nsec - a->tv_nsec);
}

/* Changes with every write to a file, and when it is replaced or moved. An untouched entry is told by its modification
 * time, since each use changes its ctime. */
static guint64 get_file_version(const struct stat *status)
{
    gboolean is_untouched_entry = status->st_mtime == encode_size_as_date(status) && status->st_mtim.tv_nsec == 0;
    struct timespec changed = is_untouched_entry ? status->st_mtim : status->st_ctim;
    guint64 values[] = {status->st_ino, (guint64)status->st_size, (guint64)changed.tv_sec, (guint64)changed.tv_nsec};
    return tl_hash_bytes(values, sizeof values);
}

/* After the archive come the version and path of each file that it was made from, and then the size of that list. */
static gboolean append_sources(int fd, const GPtrArray *files)
{
    g_autoptr(GByteArray) list = g_byte_array_new();
    for (guint i = 0; i < files->len; i++) {
        const TlGivenFile *file = files->pdata[i];
        g_autofree char *path = realpath(file->path, NULL);
        if (path == NULL)
            return FALSE;
        tl_bytes_put_uint(list, get_file_version(&file->status), 8);
        tl_bytes_put_astr(list, path);
    }
    tl_bytes_put_uint(list, list->len, 4);
    return lseek(fd, 0, SEEK_END) >= 0 && tl_file_write_all(fd, list->data, list->len);
}

/* Sets `version` to that of the last. */
static gboolean are_sources_unchanged(int fd, guint64 file_size, guint64 *version)
{
    guint32 size;
    if (file_size < sizeof size || !tl_file_read_at(fd, &size, sizeof size, file_size - sizeof size))
        return FALSE;
    size = GUINT32_FROM_LE(size);
    if (size == 0 || size > MIN(MAX_TRAILER_BYTES, file_size - sizeof size))
        return FALSE;
    g_autofree guint8 *list = g_malloc0((gsize)size + 1);
    gboolean unchanged = tl_file_read_at(fd, list, size, file_size - sizeof size - size);
    for (TlCursor cursor = tl_cursor(list, size); unchanged && tl_cursor_left(&cursor) > 0;) {
        *version = tl_cursor_u64(&cursor);
        const char *path = (const char *)tl_cursor_text(&cursor, 1, &(gsize){0});
        struct stat status;
        unchanged = !cursor.failed && stat(path, &status) == 0 && get_file_version(&status) == *version;
    }
    return unchanged;
}

static gboolean is_still_wanted(const char *path, const struct stat *status, guint64 *source_version)
{
    int fd = status->st_atime >= time(NULL) - UNUSED_SECONDS ? open(path, O_RDONLY | O_NOATIME | O_CLOEXEC) : -1;
    gboolean wanted = fd >= 0 && are_sources_unchanged(fd, (guint64)status->st_size, source_version);
    if (fd >= 0)
        close(fd);
    return wanted;
}

/* On the way it removes the entries that are no longer wanted, and what killed imports left. Files of other names are
 * not ours to touch. */
static void add_entries(GArray *entries, const char *suffix)
{
    g_autofree char *folder = tl_file_dup_cache_folder();
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name; dir != NULL && (name = g_dir_read_name(dir)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        guint64 source = 0;
        if (is_entry_name(name, suffix) && is_still_wanted(path, &status, &source)) {
            Entry entry = {g_steal_pointer(&path), (guint64)status.st_size, status.st_atim,
                           g_str_equal(suffix, MEMO_SUFFIX) ? source : get_file_version(&status)};
            g_array_append_val(entries, entry);
        } else if (is_entry_name(name, suffix) ||
                   (g_str_has_prefix(name, TL_HIDDEN_FILE_PREFIX) && status.st_mtime < time(NULL) - STALE_SECONDS)) {
            g_unlink(path);
        }
    }
}

/* Memos come last, so that they go at once with an archive that has just gone. */
static GArray *list_entries(void)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    g_array_set_clear_func(entries, clear_entry);
    add_entries(entries, SUFFIX);
    add_entries(entries, MEMO_SUFFIX);
    return entries;
}

gboolean tl_cache_forget(const char *path)
{
    if (!is_entry(path) || g_unlink(path) != 0)
        return FALSE;
    g_array_unref(list_entries());
    return TRUE;
}

static void mark_as_used(const char *path)
{
    utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}}, 0);
}

TlTrace *tl_cache_open(const char *path, TlSchemas *schemas)
{
    g_array_unref(list_entries());
    struct stat status;
    if (path == NULL || lstat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_mtime != encode_size_as_date(&status))
        return NULL;
    TlTrace *trace = tl_trace_open(path, schemas, NULL);
    if (trace != NULL && (!tl_trace_is_finished(trace) || tl_trace_get_n_damaged(trace) > 0))
        g_clear_pointer(&trace, tl_trace_unref);
    g_debug("The cache entry %s is %s", path, trace != NULL ? "used" : "damaged");
    if (trace != NULL)
        mark_as_used(path);
    return trace;
}

TlCacheUse tl_cache_measure(void)
{
    g_autoptr(GArray) entries = list_entries();
    g_autoptr(GHashTable) archives = g_hash_table_new(g_int64_hash, g_int64_equal);
    TlCacheUse use = {.limit = get_limit()};
    for (guint i = 0; i < entries->len; i++) {
        use.size += g_array_index(entries, Entry, i).size;
        use.count += g_hash_table_add(archives, &g_array_index(entries, Entry, i).archive);
    }
    return use;
}

void tl_cache_clear(void)
{
    g_autoptr(GArray) entries = list_entries();
    for (guint i = 0; i < entries->len; i++)
        g_unlink(g_array_index(entries, Entry, i).path);
}

/* The newest entry stays whatever its size. */
static void trim(const char *newest, guint64 total)
{
    g_autoptr(GArray) entries = list_entries();
    g_array_sort(entries, compare_newest_first);
    guint64 limit = get_limit();
    for (guint i = 0; i < entries->len; i++) {
        const Entry *entry = &g_array_index(entries, Entry, i);
        if (strcmp(entry->path, newest) != 0 && (total += entry->size) > limit) {
            g_debug("Removing %s to keep the cache within its limit", entry->path);
            g_unlink(entry->path);
        }
    }
    if (total > limit)
        g_array_unref(list_entries());
}

TlNewFile *tl_cache_begin(const char *path, GError **error)
{
    g_autofree char *name = g_path_get_basename(path != NULL ? path : "index");
    return tl_new_file_create_scratch(name, error);
}

TlTrace *tl_cache_end(TlNewFile *file, const GPtrArray *sources, TlSchemas *schemas, GError **error)
{
    struct stat status;
    gboolean keep =
        sources != NULL && is_entry(file->path) && append_sources(file->fd, sources) && fstat(file->fd, &status) == 0 &&
        futimens(file->fd, (struct timespec[]){{.tv_nsec = UTIME_NOW}, {.tv_sec = encode_size_as_date(&status)}}) ==
            0 &&
        tl_new_file_commit(file, FALSE, NULL);
    TlTrace *trace = tl_trace_open(keep ? file->path : file->temporary, schemas, error);
    if (keep)
        trim(file->path, (guint64)status.st_size);
    return trace;
}

static char *dup_memo_path(const char *key)
{
    g_autofree char *folder = tl_file_dup_cache_folder();
    return get_limit() > 0 && g_mkdir_with_parents(folder, 0700) == 0
               ? g_strdup_printf("%s/%.*s" MEMO_SUFFIX, folder, KEY_LENGTH, key)
               : NULL;
}

static int open_memo(const char *path)
{
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0)
        mark_as_used(path);
    return fd;
}

/* A memo never pushes out the entry that it was made from. */
static void commit_memo(TlNewFile *file, const char *archive, guint64 version)
{
    TlGivenFile source = {.path = (char *)archive};
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    g_ptr_array_add(sources, &source);
    struct stat status;
    if (stat(archive, &source.status) != 0 || get_file_version(&source.status) != version ||
        !append_sources(file->fd, sources) || fstat(file->fd, &status) != 0)
        return;
    guint64 size = (guint64)status.st_size;
    if (size + (is_entry(archive) ? (guint64)source.status.st_size : 0) > get_limit() ||
        !tl_new_file_commit(file, FALSE, NULL))
        return;
    if (is_entry(archive))
        mark_as_used(archive);
    trim(file->path, size);
}

void tl_cache_keep_memos(TlTrace *trace, const GPtrArray *files)
{
    static const TlMemoCache cache = {dup_memo_path, open_memo, commit_memo};
    struct stat status;
    if (stat(tl_trace_get_path(trace), &status) != 0)
        return;
    /* A given file's status is from before the trace was opened, so this shows that it has not changed meanwhile. */
    gboolean is_known = is_entry(tl_trace_get_path(trace));
    for (guint i = 0; i < files->len; i++) {
        const TlGivenFile *file = files->pdata[i];
        is_known |= file->path != NULL && get_file_version(&file->status) == get_file_version(&status);
    }
    if (is_known)
        tl_trace_set_memo_cache(trace, &cache, get_file_version(&status));
}
