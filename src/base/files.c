#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define PRIVATE_MODE 0600
#define MIN_ROOM (1 << 20)

static gboolean fail_exists(const char *path, GError **error)
{
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_EXISTS, _("%s exists already"), path);
    return FALSE;
}

/* A running collection holds a write lock on its file. */
static gboolean check_not_live(const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    struct flock lock = {.l_type = F_RDLCK};
    gboolean is_live = fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_WRLCK;
    if (fd >= 0)
        close(fd);
    return !is_live || tl_fail(error, TL_ERROR_IO, _("Cannot write %s: a running session is writing it"), path);
}

/* Opens a file with no name, where the file system can, and else one with a hidden name. */
static gboolean open_temporary(TlNewFile *file, const char *folder)
{
    file->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, PRIVATE_MODE);
    file->temporary = g_strdup_printf("/proc/self/fd/%d", file->fd);
    if (file->fd >= 0 && access(file->temporary, F_OK) == 0)
        return TRUE;
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->temporary);
    file->temporary = g_build_filename(folder, TL_HIDDEN_FILE_PREFIX "XXXXXX", NULL);
    file->fd = g_mkstemp_full(file->temporary, O_RDWR | O_CLOEXEC, PRIVATE_MODE);
    file->has_hidden_name = TRUE;
    return file->fd >= 0;
}

TlNewFile *tl_new_file_create(const char *path, int mode, gboolean overwrite, GError **error)
{
    struct stat status;
    if (!overwrite && lstat(path, &status) == 0) {
        fail_exists(path, error);
        return NULL;
    }
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        tl_fail(error, TL_ERROR_IO, _("Cannot write %s: it is not a regular file"), path);
        return NULL;
    }
    if (!check_not_live(path, error))
        return NULL;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(TlNewFile) file = g_new(TlNewFile, 1);
    *file = (TlNewFile){.path = g_strdup(path), .overwrite = overwrite};
    if (!open_temporary(file, folder)) {
        tl_fail_errno(error, _("Cannot write %s"), path);
        return NULL;
    }
    return g_steal_pointer(&file);
}

static int rename_unless_taken(const char *from, const char *to)
{
    int result = renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
    if (result == 0 || (errno != EINVAL && errno != ENOSYS))
        return result;
    /* Network file systems lack the flag. */
    if (access(to, F_OK) != 0)
        return rename(from, to);
    errno = EEXIST;
    return -1;
}

static int give_name(TlNewFile *file)
{
    if (!file->has_hidden_name) {
        int result = linkat(AT_FDCWD, file->temporary, AT_FDCWD, file->path, AT_SYMLINK_FOLLOW);
        if (result == 0 || errno != EEXIST || !file->overwrite)
            return result;
        /* Only rename() replaces a file in one step, and it needs a name to start from. */
        g_autofree char *folder = g_path_get_dirname(file->path), *unique = g_uuid_string_random();
        g_autofree char *hidden = g_strconcat(folder, "/" TL_HIDDEN_FILE_PREFIX, unique, NULL);
        if (linkat(AT_FDCWD, file->temporary, AT_FDCWD, hidden, AT_SYMLINK_FOLLOW) != 0)
            return -1;
        g_free(file->temporary);
        file->temporary = g_steal_pointer(&hidden);
        file->has_hidden_name = TRUE;
    }
    return (file->overwrite ? rename : rename_unless_taken)(file->temporary, file->path);
}

gboolean tl_new_file_commit(TlNewFile *file, gboolean durable, GError **error)
{
    struct stat old, new;
    if (durable && fsync(file->fd) != 0)
        return tl_fail_errno(error, _("Cannot write %s"), file->path);
    if (file->overwrite && !check_not_live(file->path, error))
        return FALSE;
    if (file->overwrite && stat(file->path, &old) == 0 && fstat(file->fd, &new) == 0)
        fchmod(file->fd, old.st_mode & new.st_mode &ACCESSPERMS);
    if (give_name(file) != 0)
        return errno == EEXIST ? fail_exists(file->path, error)
                               : tl_fail_errno(error, _("Cannot write %s"), file->path);
    close(file->fd);
    file->fd = -1;
    return TRUE;
}

void tl_new_file_free(TlNewFile *file)
{
    if (file->fd >= 0 && file->has_hidden_name)
        g_unlink(file->temporary);
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->path);
    g_free(file->temporary);
    g_free(file);
}

/* How many of the scratch folders are passed over, because an open has found them full. */
static gint n_full_folders;

static guint64 measure_room(const char *folder)
{
    struct statvfs status;
    return statvfs(folder, &status) == 0 ? (guint64)status.f_bavail * status.f_frsize : 0;
}

TlNewFile *tl_new_file_create_scratch(const char *name, GError **error)
{
    /* The cache comes first because /tmp is often held in memory. */
    g_autofree char *cache = tl_file_dup_cache_folder();
    const char *folders[TL_N_SCRATCH_FOLDERS] = {cache, g_get_tmp_dir(), "/dev/shm"};
    g_mkdir_with_parents(cache, 0700);
    for (int i = MIN(g_atomic_int_get(&n_full_folders), TL_N_SCRATCH_FOLDERS - 1); i < TL_N_SCRATCH_FOLDERS; i++) {
        g_autofree char *path = g_build_filename(folders[i], name, NULL);
        g_autoptr(TlNewFile) file = g_new(TlNewFile, 1);
        *file = (TlNewFile){.path = g_steal_pointer(&path), .overwrite = TRUE};
        if (open_temporary(file, folders[i]) && (measure_room(folders[i]) >= MIN_ROOM || i == TL_N_SCRATCH_FOLDERS - 1))
            return g_steal_pointer(&file);
    }
    tl_fail_errno(error, _("Cannot make a temporary file in %s or %s"), cache, g_get_tmp_dir());
    return NULL;
}

void tl_file_skip_scratch_folders(int count)
{
    g_atomic_int_add(&n_full_folders, count);
}

int tl_file_open_scratch(GError **error)
{
    g_autoptr(TlNewFile) file = tl_new_file_create_scratch("scratch", error);
    int fd = file != NULL ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (file != NULL && fd < 0)
        tl_fail_errno(error, _("Cannot make a temporary file"));
    return fd;
}

gboolean tl_file_fail_scratch(int fd, GError **error)
{
    int cause = errno;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd), *path = g_file_read_link(link, NULL);
    g_autofree char *folder = path != NULL ? g_path_get_dirname(path) : tl_file_dup_cache_folder();
    errno = cause;
    return tl_fail_errno(error, _("Cannot write a temporary file in %s"), folder);
}

gboolean tl_file_write_all(int fd, const void *data, gsize size)
{
    for (gsize done = 0; done < size;) {
        gssize count = write(fd, (const char *)data + done, size - done);
        if (count < 0 && errno != EINTR)
            return FALSE;
        done += (gsize)MAX(count, 0);
    }
    return TRUE;
}

gboolean tl_file_write_at(int fd, const void *data, gsize size, guint64 offset)
{
    for (gsize done = 0; done < size;) {
        gssize count = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return FALSE;
        done += (gsize)MAX(count, 0);
    }
    return TRUE;
}

gboolean tl_file_read_at(int fd, void *data, gsize size, guint64 offset)
{
    for (gsize done = 0; done < size;) {
        gssize count = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));
        if (count == 0)
            errno = ENODATA;
        if (count <= 0 && errno != EINTR)
            return FALSE;
        done += (gsize)MAX(count, 0);
    }
    return TRUE;
}

char *tl_file_dup_cache_folder(void)
{
    return g_build_filename(g_get_user_cache_dir(), "tracelark", NULL);
}
