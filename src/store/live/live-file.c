#include "store/live/live-file.h"

#include "store/live/redo-log.h"
#include "store/live/vfs.h"

#include <errno.h>
#include <unistd.h>

/* Limits on queued bytes. Past the first, readers are not waited for. At the second, a commit waits for the disk. */
#define MANY_QUEUED_PAGES ((64 << 20) / TL_LIVE_PAGE_SIZE)
#define MAX_QUEUED_PAGES (2 * MANY_QUEUED_PAGES)

#define READER_POLL_US 2000
#define READER_STOPPED_US G_TIME_SPAN_SECOND              /* without a read */
#define READERS_BARRED_US (100 * G_TIME_SPAN_MILLISECOND) /* how long new ones wait while an earlier one finishes */

/* One or more commits. */
typedef struct {
    GPtrArray *pages; /* TlPage, in the order written; a later one replaces an earlier one at its offset */
    guint64 size;     /* of the database afterwards */
    guint64 number;   /* of the last commit */
} Change;

struct TlLiveFile {
    TlVfsFile file;
    Change *open; /* the commit that SQLite is making */
    guint64 limit;
    guint64 written_size; /* of the database in the file */
    char *folder;         /* NULL unless it syncs */
    GThread *thread;

    GMutex mutex; /* for all below */
    GCond changed;
    GQueue queue;       /* Change */
    GHashTable *newest; /* an offset -> the TlPage, lent, that is not in its place yet */
    guint n_queued_pages;
    guint64 n_visible;
    gboolean is_finishing;
    int error; /* the errno of the first failure, after which nothing is written */
};

static Change *change_new(guint64 size, guint64 number)
{
    Change *change = g_new(Change, 1);
    *change = (Change){g_ptr_array_new_with_free_func(g_free), size, number};
    return change;
}

static void change_free(gpointer change)
{
    g_ptr_array_unref(((Change *)change)->pages);
    g_free(change);
}

/* Takes as many commits from the queue as the limit leaves room to log, and at least one. */
static Change *take_commits(TlLiveFile *file)
{
    Change *change = g_queue_pop_head(&file->queue);
    for (Change *next; (next = g_queue_peek_head(&file->queue)) != NULL;) {
        if (file->limit != 0 && next->size + tl_redo_log_measure(change->pages->len + next->pages->len) > file->limit)
            break;
        g_ptr_array_extend_and_steal(change->pages, next->pages);
        *change = (Change){change->pages, next->size, next->number};
        g_free(g_queue_pop_head(&file->queue));
    }
    return change;
}

static int compare_offsets(gconstpointer a, gconstpointer b)
{
    guint64 first = (*(const TlPage *const *)a)->offset, second = (*(const TlPage *const *)b)->offset;
    return (first > second) - (first < second);
}

/* The last version of each page, lent, in the order of the file. */
static GPtrArray *list_final_pages(const Change *change)
{
    GPtrArray *all = change->pages, *final = g_ptr_array_new();
    g_ptr_array_sort(all, compare_offsets); /* which is stable */
    for (guint i = 0; i < all->len; i++)
        if (i + 1 == all->len || compare_offsets(&all->pdata[i], &all->pdata[i + 1]) != 0)
            g_ptr_array_add(final, all->pdata[i]);
    return final;
}

static gboolean is_short_of_memory(TlLiveFile *file)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&file->mutex);
    return file->n_queued_pages > MANY_QUEUED_PAGES;
}

/* Takes TL_LOCK_CHANGING once no reader is at work. */
static gboolean wait_for_readers(TlLiveFile *file)
{
    int fd = file->file.fd;
    gint64 start = tl_lock_get_reading_start(tl_vfs_read_version(fd));
    gint64 began = g_get_monotonic_time(), last_read = began, n_reads = 0;
    while (tl_lock_set(fd, F_WRLCK, TL_LOCK_CHANGING, 1)) {
        gint64 n_before = n_reads, now = g_get_monotonic_time();
        n_reads = tl_lock_find(fd, start, TL_LOCK_READING_LENGTH);
        if (n_reads != n_before)
            last_read = now;
        if (n_reads == 0 || now - last_read >= READER_STOPPED_US || is_short_of_memory(file))
            return TRUE;
        if (now - began >= READERS_BARRED_US)
            tl_lock_set(fd, F_UNLCK, TL_LOCK_CHANGING, 1);
        g_usleep(READER_POLL_US);
    }
    return FALSE;
}

static gboolean sync_file(const TlLiveFile *file)
{
    return file->folder == NULL || fdatasync(file->file.fd) == 0;
}

/* The first page goes first: it has the version, by which a reader notices that the file has changed. */
static gboolean write_change(TlLiveFile *file, const Change *change)
{
    int fd = file->file.fd;
    g_autoptr(GPtrArray) pages = list_final_pages(change);
    if (!tl_redo_log_write(fd, pages, file->written_size, change->size) || !sync_file(file) || !wait_for_readers(file))
        return FALSE;
    for (guint i = 0; i < pages->len; i++) {
        const TlPage *page = pages->pdata[i];
        if (page->offset < file->written_size && !tl_page_write(page, fd, page->offset))
            return FALSE;
    }
    file->written_size = change->size;
    return tl_lock_set(fd, F_UNLCK, TL_LOCK_CHANGING, 1) && sync_file(file);
}

/* Called with the mutex, which it gives up meanwhile. */
static void write_next(TlLiveFile *file)
{
    Change *change = take_commits(file);
    g_mutex_unlock(&file->mutex);
    int error = write_change(file, change) ? 0 : errno;
    g_mutex_lock(&file->mutex);
    g_cond_broadcast(&file->changed);
    file->error = error;
    if (error != 0) {
        g_queue_push_head(&file->queue, change);
        return;
    }
    for (guint i = 0; i < change->pages->len; i++) {
        const TlPage *page = change->pages->pdata[i];
        if (g_hash_table_lookup(file->newest, &page->offset) == page)
            g_hash_table_remove(file->newest, &page->offset);
    }
    file->n_queued_pages -= change->pages->len;
    file->n_visible = change->number;
    change_free(change);
}

static gpointer run_thread(gpointer data)
{
    TlLiveFile *file = data;
    int folder = open(file->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&file->mutex);
    while (file->error == 0 && (file->queue.length > 0 || !file->is_finishing)) {
        if (file->queue.length > 0)
            write_next(file);
        else
            g_cond_wait(&file->changed, &file->mutex);
    }
    return NULL;
}

static int commit(TlLiveFile *file)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&file->mutex);
    Change *change = file->open;
    if (change->pages->len > 0) {
        file->open = change_new(change->size, ++change->number);
        file->n_queued_pages += change->pages->len;
        g_queue_push_tail(&file->queue, change);
        g_cond_broadcast(&file->changed);
    }
    if (file->thread == NULL && file->error == 0 && file->queue.length > 0)
        write_next(file);
    while (file->error == 0 && file->n_queued_pages > MAX_QUEUED_PAGES)
        g_cond_wait(&file->changed, &file->mutex);
    errno = file->error;
    return file->error == 0 ? SQLITE_OK : SQLITE_IOERR_WRITE;
}

static int control(sqlite3_file *base, int operation, void *argument)
{
    TlLiveFile *file = (TlLiveFile *)base;
    if (operation == SQLITE_FCNTL_COMMIT_PHASETWO)
        return commit(file);
    if (operation != SQLITE_FCNTL_LAST_ERRNO)
        return SQLITE_NOTFOUND;
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&file->mutex);
    *(int *)argument = file->error;
    return SQLITE_OK;
}

static int write_page(sqlite3_file *base, const void *bytes, int size, sqlite3_int64 offset)
{
    TlLiveFile *file = (TlLiveFile *)base;
    g_assert(size == TL_LIVE_PAGE_SIZE);
    TlPage *page = g_new(TlPage, 1);
    page->offset = (guint64)offset;
    memcpy(page->bytes, bytes, sizeof page->bytes);
    g_ptr_array_add(file->open->pages, page);
    file->open->size = MAX(file->open->size, page->offset + sizeof page->bytes);
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&file->mutex);
    g_hash_table_replace(file->newest, &page->offset, page);
    return SQLITE_OK;
}

/* SQLite never reads across the end of a page. */
static int read_page(sqlite3_file *base, void *buffer, int size, sqlite3_int64 offset)
{
    TlLiveFile *file = (TlLiveFile *)base;
    gint64 within = offset % TL_LIVE_PAGE_SIZE;
    g_mutex_lock(&file->mutex);
    const TlPage *page = g_hash_table_lookup(file->newest, &(gint64){offset - within});
    if (page != NULL)
        memcpy(buffer, page->bytes + within, (gsize)size);
    g_mutex_unlock(&file->mutex);
    return page != NULL ? SQLITE_OK : tl_vfs_read(file->file.fd, buffer, size, offset);
}

static int set_size(sqlite3_file *base, sqlite3_int64 size)
{
    ((TlLiveFile *)base)->open->size = (guint64)size;
    return SQLITE_OK;
}

static int get_size(sqlite3_file *base, sqlite3_int64 *size)
{
    *size = (sqlite3_int64)tl_live_file_get_size((TlLiveFile *)base);
    return SQLITE_OK;
}

static int init(TlVfsFile *opened)
{
    TlLiveFile *file = (TlLiveFile *)opened;
    file->open = change_new(0, 0);
    file->newest = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_mutex_init(&file->mutex);
    g_cond_init(&file->changed);
    return tl_lock_set(opened->fd, F_WRLCK, TL_LOCK_COLLECTING, 1) ? SQLITE_OK : SQLITE_IOERR_LOCK;
}

static void join_thread(TlLiveFile *file)
{
    g_mutex_lock(&file->mutex);
    file->is_finishing = TRUE;
    g_cond_broadcast(&file->changed);
    g_mutex_unlock(&file->mutex);
    g_clear_pointer(&file->thread, g_thread_join);
}

static int close_file(sqlite3_file *base)
{
    TlLiveFile *file = (TlLiveFile *)base;
    join_thread(file);
    tl_lock_set(file->file.fd, F_UNLCK, 0, 0); /* a child that was forked meanwhile shares the locks */
    close(file->file.fd);
    g_hash_table_unref(file->newest);
    g_queue_clear_full(&file->queue, change_free);
    change_free(file->open);
    g_free(file->folder);
    g_mutex_clear(&file->mutex);
    g_cond_clear(&file->changed);
    return SQLITE_OK;
}

const char *tl_live_file_get_vfs(void)
{
    static TlVfs vfs = {
        .name = "tracelark-live-file",
        .file_size = sizeof(TlLiveFile),
        .methods = {.xClose = close_file,
                    .xRead = read_page,
                    .xWrite = write_page,
                    .xTruncate = set_size,
                    .xFileSize = get_size,
                    .xFileControl = control},
        .init = init,
    };
    return tl_vfs_register(&vfs);
}

void tl_live_file_set_limit(TlLiveFile *file, guint64 limit)
{
    file->limit = limit;
}

void tl_live_file_start_syncing(TlLiveFile *file, const char *folder)
{
    file->folder = g_strdup(folder);
    file->thread = g_thread_new("tracelark-disk", run_thread, file);
}

guint64 tl_live_file_get_size(const TlLiveFile *file)
{
    return file->open->size;
}

guint64 tl_live_file_count_commits(const TlLiveFile *file)
{
    return file->open->number;
}

guint64 tl_live_file_count_visible(TlLiveFile *file)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&file->mutex);
    return file->n_visible;
}

gboolean tl_live_file_finish(TlLiveFile *file)
{
    join_thread(file);
    errno = file->error;
    return file->error == 0 && ftruncate(file->file.fd, (off_t)file->written_size) == 0;
}
