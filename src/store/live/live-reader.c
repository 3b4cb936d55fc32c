#include "store/live/live-reader.h"

#include "store/live/redo-log.h"
#include "store/live/vfs.h"

#include <sys/stat.h>
#include <unistd.h>

#define DELETED " (deleted)"

typedef struct {
    TlVfsFile file;
    gboolean is_abandoned; /* the collector has gone, so the file changes no more */
    TlIdMap logged;        /* from then on, as tl_redo_log_read() fills it */
    guint32 version;       /* that the transaction reads */
    gint64 n_reads;        /* in the transaction; 0 outside one */
} Reader;

static _Thread_local gboolean was_overtaken;

gboolean tl_live_reader_was_overtaken(void)
{
    gboolean answer = was_overtaken;
    was_overtaken = FALSE;
    return answer;
}

static gboolean is_collecting(int fd)
{
    return tl_lock_find(fd, TL_LOCK_COLLECTING, 1) != 0;
}

static int close_file(sqlite3_file *file)
{
    Reader *reader = (Reader *)file;
    tl_id_map_clear(&reader->logged);
    close(reader->file.fd);
    return SQLITE_OK;
}

static void show_progress(Reader *reader)
{
    reader->n_reads = MIN(reader->n_reads + 1, TL_LOCK_READING_LENGTH);
    tl_lock_set(reader->file.fd, F_RDLCK, tl_lock_get_reading_start(reader->version), reader->n_reads);
}

static int unlock(sqlite3_file *file, int level)
{
    Reader *reader = (Reader *)file;
    if (reader->n_reads > 0)
        tl_lock_set(reader->file.fd, F_UNLCK, 0, 0);
    reader->n_reads = 0;
    return SQLITE_OK;
}

static int lock(sqlite3_file *file, int level)
{
    Reader *reader = (Reader *)file;
    int fd = reader->file.fd;
    if (reader->is_abandoned)
        return SQLITE_OK;
    reader->version = tl_vfs_read_version(fd);
    show_progress(reader);
    if (tl_lock_find(fd, TL_LOCK_CHANGING, 1) != 0 || tl_vfs_read_version(fd) != reader->version) {
        unlock(file, SQLITE_LOCK_NONE);
        return SQLITE_BUSY;
    }
    /* Asked last, since a collector that is killed while it changes pages gives up both of its locks. */
    if (!is_collecting(fd)) {
        unlock(file, SQLITE_LOCK_NONE);
        reader->is_abandoned = TRUE;
        tl_redo_log_read(fd, &reader->logged);
    }
    return SQLITE_OK;
}

static int read_file(sqlite3_file *file, void *buffer, int size, sqlite3_int64 offset)
{
    Reader *reader = (Reader *)file;
    gint64 place = tl_id_map_get(&reader->logged, (guint64)offset / TL_LIVE_PAGE_SIZE);
    if (place != 0)
        offset = (place - 1) * TL_LIVE_PAGE_SIZE + offset % TL_LIVE_PAGE_SIZE;
    int code = tl_vfs_read(reader->file.fd, buffer, size, offset);
    if (reader->n_reads == 0)
        return code;
    show_progress(reader);
    if (tl_vfs_read_version(reader->file.fd) == reader->version)
        return code;
    g_debug("The live file changed during a read transaction");
    was_overtaken = TRUE;
    return SQLITE_PROTOCOL;
}

static int get_size(sqlite3_file *file, sqlite3_int64 *size)
{
    struct stat status;
    if (fstat(((Reader *)file)->file.fd, &status) != 0)
        return SQLITE_IOERR_FSTAT;
    *size = status.st_size;
    return SQLITE_OK;
}

char *tl_live_reader_dup_path(sqlite3 *connection)
{
    Reader *reader = NULL;
    sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, &reader);
    if (reader->file.base.pMethods->xRead != read_file)
        return NULL;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", reader->file.fd);
    char *path = g_file_read_link(link, NULL);
    /* The collector ends by putting a rewritten file in its place. */
    if (path != NULL && g_str_has_suffix(path, DELETED))
        path[strlen(path) - strlen(DELETED)] = '\0';
    return path;
}

const char *tl_live_reader_choose_vfs(const char *path)
{
    static TlVfs vfs = {
        .name = "tracelark-live-reader",
        .file_size = sizeof(Reader),
        .methods = {.xClose = close_file, .xRead = read_file, .xFileSize = get_size, .xLock = lock, .xUnlock = unlock},
    };
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    g_auto(TlIdMap) logged = {0};
    gboolean is_live = is_collecting(fd) || tl_redo_log_read(fd, &logged);
    close(fd);
    return is_live ? tl_vfs_register(&vfs) : NULL;
}
