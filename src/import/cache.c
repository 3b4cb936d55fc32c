#include "import/cache.h"

#include "base/cursor.h"
#include "base/environment.h"
#include "import/given-files.h"
#include "src/import/import-version.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_LIMIT_MB 4096
#define KEY_LENGTH 40
#define SUFFIX ".tlark"
#define STALE_SECONDS 3600
#define UNUSED_SECONDS (30 * 24 * 3600)
#define MAX_TRAILER_BYTES (32 << 20)

typedef struct {
    char *path;
    guint64 size;
    struct timespec used;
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

static gboolean is_entry_name(const char *name)
{
    return strspn(name, "0123456789abcdef") == KEY_LENGTH && strcmp(name + KEY_LENGTH, SUFFIX) == 0;
}

static gboolean is_entry(const char *path)
{
    g_autofree char *folder = tl_file_dup_cache_folder();
    gsize length = strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/' && is_entry_name(path + length + 1);
}

gboolean tl_cache_forget(const char *path)
{
    return is_entry(path) && g_unlink(path) == 0;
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

/* Changes with every write to a file, and when it is replaced or moved. */
static guint64 get_file_version(const struct stat *status)
{
    return (guint64)status->st_ctim.tv_sec * 1000000000 + (guint64)status->st_ctim.tv_nsec + status->st_ino;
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

static gboolean are_sources_unchanged(int fd, guint64 file_size)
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
        guint64 version = tl_cursor_u64(&cursor);
        const char *path = (const char *)tl_cursor_text(&cursor, 1, &(gsize){0});
        struct stat status;
        unchanged = !cursor.failed && stat(path, &status) == 0 && get_file_version(&status) == version;
    }
    return unchanged;
}

static gboolean is_still_wanted(const char *path, const struct stat *status)
{
    int fd = status->st_atime >= time(NULL) - UNUSED_SECONDS ? open(path, O_RDONLY | O_NOATIME | O_CLOEXEC) : -1;
    gboolean wanted = fd >= 0 && are_sources_unchanged(fd, (guint64)status->st_size);
    if (fd >= 0)
        close(fd);
    return wanted;
}

/* On the way it removes the entries that are no longer wanted, and what killed imports left. Files of other names are
 * not ours to touch. */
static GArray *list_entries(void)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    g_array_set_clear_func(entries, clear_entry);
    g_autofree char *folder = tl_file_dup_cache_folder();
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name; dir != NULL && (name = g_dir_read_name(dir)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        if (is_entry_name(name) && is_still_wanted(path, &status))
            g_array_append_vals(entries, &(Entry){g_steal_pointer(&path), (guint64)status.st_size, status.st_atim}, 1);
        else if (is_entry_name(name) ||
                 (g_str_has_prefix(name, TL_HIDDEN_FILE_PREFIX) && status.st_mtime < time(NULL) - STALE_SECONDS))
            g_unlink(path);
    }
    return entries;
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
        utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}}, 0);
    return trace;
}

TlCacheUse tl_cache_measure(void)
{
    g_autoptr(GArray) entries = list_entries();
    TlCacheUse use = {entries->len, 0, get_limit()};
    for (guint i = 0; i < entries->len; i++)
        use.size += g_array_index(entries, Entry, i).size;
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
