#include "import/given-files.h"

#include "base/bounds.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/sort/compare.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#define MANY_FILES 256
#define MAX_FOLDER_DEPTH 32
#define PIPE_CHUNK (64 << 10)
#define CLOCK_TICK_US 12000 /* the kernel dates files by a clock that moves at least every 10 ms */

static void free_file(TlGivenFile *file)
{
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->path);
    g_free(file->name);
    g_free(file->folder);
    g_free(file->problem);
    g_free(file);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlGivenFile, free_file)

static gboolean is_readable(const TlContent *content)
{
    return tl_content_is_trace(content) || tl_content_is_container(content);
}

static gboolean wait_for_input(int fd, const TlTask *task, GError **error)
{
    GPollFD polled[2] = {{.fd = fd, .events = G_IO_IN}};
    gboolean cancellable = task != NULL && g_cancellable_make_pollfd(task->cancellable, &polled[1]);
    TEMP_FAILURE_RETRY(g_poll(polled, 1 + cancellable, -1));
    if (cancellable)
        g_cancellable_release_fd(task->cancellable);
    return tl_task_check(task, error);
}

/* Stops after the first bytes if they are of no use, since a device may never end. */
static gboolean copy_pipe(int from, int to, const char *name, const TlTask *task, GError **error)
{
    g_autofree guint8 *buffer = g_malloc(PIPE_CHUNK);
    for (guint64 total = 0; wait_for_input(from, task, error);) {
        gssize count = read(from, buffer, PIPE_CHUNK);
        if (count < 0 && (errno == EAGAIN || errno == EINTR))
            continue;
        if (count <= 0)
            return count == 0 || tl_fail_errno(error, N_("Cannot read %s"), name);
        if (!tl_file_write_all(to, buffer, (gsize)count))
            return tl_file_fail_scratch(to, error);
        gboolean had_head = total >= TL_SNIFF_SIZE;
        total += (guint64)count;
        if (!had_head && total >= TL_SNIFF_SIZE) {
            TlContent content = tl_sniff_file(to);
            if (!is_readable(&content))
                return TRUE;
        }
    }
    return FALSE;
}

static gboolean spool(TlGivenFile *file, const TlTask *task, GError **error)
{
    if (isatty(file->fd))
        return tl_fail(error, TL_ERROR_IO, N_("Cannot read a trace from %s: it is a terminal"), file->name);
    int from = file->fd;
    g_clear_pointer(&file->path, g_free);
    file->fd = tl_file_open_scratch(error);
    gboolean ok = file->fd >= 0 && copy_pipe(from, file->fd, file->name, task, error);
    close(from);
    return ok && (fstat(file->fd, &file->status) == 0 || tl_fail_errno(error, N_("Cannot read %s"), file->name));
}

static gboolean open_file(TlGivenFile *file, const TlTask *task, GError **error)
{
    /* Without O_NONBLOCK, opening a FIFO would wait for its writer beyond the reach of the task. */
    file->fd = file->path != NULL ? open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
                                  : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
    if (file->fd < 0 || fstat(file->fd, &file->status) != 0)
        return tl_fail_errno(error, N_("Cannot open %s"), file->name);
    if ((!S_ISREG(file->status.st_mode) || lseek(file->fd, 0, SEEK_CUR) != 0) && !spool(file, task, error))
        return FALSE;
    if (file->status.st_size == 0)
        return tl_fail(error, TL_ERROR_FORMAT, N_("%s is empty"), file->name);
    file->content = tl_sniff_file(file->fd);
    if (errno != 0)
        return tl_fail_errno(error, N_("Cannot read %s"), file->name);
    return is_readable(&file->content) || tl_content_refuse(&file->content, file->name, error);
}

static gboolean is_listed(const GPtrArray *files, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return FALSE;
    for (guint i = 0; i < files->len; i++) {
        const TlGivenFile *file = files->pdata[i];
        if (file->status.st_dev == status.st_dev && file->status.st_ino == status.st_ino)
            return TRUE;
    }
    return FALSE;
}

/* The usual limit is 1,024 descriptors. */
void tl_given_files_allow_descriptors(guint n_open)
{
    struct rlimit limit;
    if (n_open == MANY_FILES && getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, (rlim_t)4 * TL_MAX_SOURCES));
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

typedef enum {
    NAMED,
    COMPANION,
    IN_FOLDER,
} Finding;

/* A folder also holds files that nobody expects to be read, such as freb.xsl. */
static gboolean is_worth_a_message(const TlGivenFile *file)
{
    return file->fd < 0 || file->content.kind == TL_CONTENT_FOREIGN || tl_name_suggests_trace(file->path);
}

static gboolean add_file(GPtrArray *files, const char *path, Finding finding, const TlTask *task, GError **error)
{
    gboolean standard = strcmp(path, "-") == 0;
    if (!standard && is_listed(files, path))
        return TRUE;
    if (files->len >= TL_MAX_SOURCES)
        return tl_fail(error, TL_ERROR_LIMIT, N_("At most %d files can be opened as one trace"), TL_MAX_SOURCES);
    g_autoptr(TlGivenFile) file = g_new0(TlGivenFile, 1);
    file->path = standard ? NULL : g_strdup(path);
    g_autofree char *shown = finding != NAMED ? g_path_get_basename(path) : g_strdup(path);
    file->name = standard ? g_strdup(_("standard input")) : g_utf8_make_valid(shown, -1);
    file->companion = finding == COMPANION;
    g_autoptr(GError) failure = NULL;
    if (!open_file(file, task, &failure)) {
        if (finding == NAMED) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return FALSE;
        }
        if (finding == IN_FOLDER && !is_worth_a_message(file))
            return TRUE;
        file->problem = tl_error_dup_phrase(failure);
    }
    g_ptr_array_add(files, g_steal_pointer(&file));
    tl_given_files_allow_descriptors(files->len);
    return TRUE;
}

static gboolean add_companions(GPtrArray *files, const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *base = g_path_get_basename(path);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *main_name = tl_name_dup_main(base);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *other; dir != NULL && (other = g_dir_read_name(dir)) != NULL;)
        if (tl_name_is_companion(main_name, other) || strcmp(main_name, other) == 0)
            g_ptr_array_add(found, g_strdup_printf("%.*s%s", (int)(strlen(path) - strlen(base)), path, other));
    g_ptr_array_sort(found, tl_compare_strings);
    for (guint i = 0; i < found->len; i++)
        if (g_file_test(found->pdata[i], G_FILE_TEST_IS_REGULAR) &&
            !add_file(files, found->pdata[i], COMPANION, NULL, error))
            return FALSE;
    return TRUE;
}

/* Hidden entries and links to folders are passed over. */
static gboolean add_entries(GPtrArray *files, const char *folder, guint depth, const TlTask *task, GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    if (dir == NULL)
        return add_file(files, folder, depth == 0 ? NAMED : IN_FOLDER, task,
                        error); /* which says why it cannot be read */
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(dir)) != NULL;)
        if (name[0] != '.')
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, tl_compare_strings);
    gboolean ok = TRUE;
    for (guint i = 0; i < paths->len && ok && (ok = tl_task_check(task, error)); i++) {
        const char *path = paths->pdata[i];
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            ok = add_file(files, path, IN_FOLDER, task, error);
        else if (g_file_test(path, G_FILE_TEST_IS_DIR) && !g_file_test(path, G_FILE_TEST_IS_SYMLINK) &&
                 depth < MAX_FOLDER_DEPTH)
            ok = add_entries(files, path, depth + 1, task, error);
    }
    return ok;
}

static gboolean add_folder(GPtrArray *files, const char *folder, const TlTask *task, GError **error)
{
    guint first = files->len;
    if (!add_entries(files, folder, 0, task, error))
        return FALSE;
    g_autofree char *name = g_utf8_make_valid(folder, -1);
    for (guint i = first; i < files->len; i++)
        ((TlGivenFile *)files->pdata[i])->folder = g_strdup(name);
    return files->len > 0 || tl_fail(error, TL_ERROR_FORMAT, N_("%s is a folder that holds no trace"), name);
}

/* With --kcore or --threads, perf record writes a folder. NULL if the path is no such thing. */
static char *dup_perf_data_inside(const char *path)
{
    g_autofree char *inside = g_build_filename(path, "data", NULL);
    int fd =
        strcmp(path, "-") != 0 && g_file_test(inside, G_FILE_TEST_IS_REGULAR) ? open(inside, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    TlContent content = tl_sniff_file(fd);
    close(fd);
    return content.importer == &tl_importer_perf ? g_steal_pointer(&inside) : NULL;
}

GPtrArray *tl_given_files_open(const char *const *paths, const TlTask *task, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)free_file);
    for (guint i = 0; paths[i] != NULL; i++) {
        g_autofree char *inside = dup_perf_data_inside(paths[i]);
        gboolean is_folder = inside == NULL && strcmp(paths[i], "-") != 0 && g_file_test(paths[i], G_FILE_TEST_IS_DIR);
        if (is_folder ? !add_folder(files, paths[i], task, error)
                      : !add_file(files, inside != NULL ? inside : paths[i], NAMED, task, error))
            return NULL;
    }
    for (guint i = 0, n_named = files->len; i < n_named; i++) {
        const TlGivenFile *file = files->pdata[i];
        if (file->path != NULL && file->content.importer == &tl_importer_etl && file->folder == NULL &&
            !add_companions(files, file->path, error))
            return NULL;
    }
    return g_steal_pointer(&files);
}

/* For file systems whose dates are too coarse, or made up. */
static guint64 hash_ends(const TlGivenFile *file)
{
    guint8 ends[2][TL_SNIFF_SIZE] = {{0}};
    guint64 size = (guint64)file->status.st_size, count = MIN(size, TL_SNIFF_SIZE);
    gboolean ok =
        tl_file_read_at(file->fd, ends[0], count, 0) && tl_file_read_at(file->fd, ends[1], count, size - count);
    return ok ? tl_hash_bytes(ends, sizeof ends) : 0;
}

static gint64 get_us(const struct timespec *time)
{
    return (gint64)((guint64)time->tv_sec * G_USEC_PER_SEC + (guint64)time->tv_nsec / 1000);
}

char *tl_given_files_dup_identity(const GPtrArray *files)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    for (guint i = 0; i < files->len; i++) {
        const TlGivenFile *file = files->pdata[i];
        if (file->path == NULL)
            return NULL;
        /* Folders show in a trace only where they tell two files of one name apart. */
        g_autofree char *name =
            files->len > 1 ? g_canonicalize_filename(file->path, NULL) : g_path_get_basename(file->path);
        const struct stat *status = &file->status;
        guint64 values[] = {status->st_dev,           status->st_ino,           status->st_size, file->companion,
                            get_us(&status->st_mtim), get_us(&status->st_ctim), hash_ends(file)};
        for (guint k = 0; k < G_N_ELEMENTS(values); k++)
            g_string_append_printf(identity, "%" G_GUINT64_FORMAT " ", values[k]);
        g_string_append_printf(identity, "%s\n", name);
    }
    return g_strdup(identity->str);
}

void tl_given_files_settle(const GPtrArray *files)
{
    for (guint i = 0; i < files->len; i++) {
        const TlGivenFile *file = files->pdata[i];
        guint64 age = (guint64)g_get_real_time() - (guint64)get_us(&file->status.st_ctim);
        if (file->path != NULL && age < CLOCK_TICK_US)
            g_usleep(CLOCK_TICK_US - age);
    }
}

const TlGivenFile *tl_given_files_find_changed(const GPtrArray *files)
{
    for (guint i = 0; i < files->len; i++) {
        const TlGivenFile *file = files->pdata[i];
        struct stat now;
        if (file->problem == NULL && fstat(file->fd, &now) == 0 &&
            (now.st_size != file->status.st_size || get_us(&now.st_mtim) != get_us(&file->status.st_mtim)))
            return file;
    }
    return NULL;
}
