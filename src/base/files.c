#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static gboolean fail_exists(const char *path, GError **error)
{
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_EXISTS, _("%s exists already"), path);
    return FALSE;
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
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *temporary = g_build_filename(folder, ".tracelark-XXXXXX", NULL);
    int fd = g_mkstemp_full(temporary, O_RDWR | O_CLOEXEC, mode);
    if (fd < 0) {
        tl_fail_errno(error, _("Cannot write %s"), path);
        return NULL;
    }
    TlNewFile *file = g_new(TlNewFile, 1);
    *file = (TlNewFile){g_strdup(path), g_steal_pointer(&temporary), fd, overwrite};
    return file;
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

gboolean tl_new_file_commit(TlNewFile *file, gboolean durable, GError **error)
{
    if (durable && fsync(file->fd) != 0)
        return tl_fail_errno(error, _("Cannot write %s"), file->path);
    if ((file->overwrite ? rename : rename_unless_taken)(file->temporary, file->path) != 0)
        return errno == EEXIST ? fail_exists(file->path, error)
                               : tl_fail_errno(error, _("Cannot write %s"), file->path);
    close(file->fd);
    file->fd = -1;
    return TRUE;
}

void tl_new_file_free(TlNewFile *file)
{
    if (file->fd >= 0) {
        g_unlink(file->temporary);
        close(file->fd);
    }
    g_free(file->path);
    g_free(file->temporary);
    g_free(file);
}

static int open_scratch_in(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, ".tracelark-XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0)
        g_unlink(path);
    return fd;
}

int tl_file_open_scratch(GError **error)
{
    /* The cache comes first because /tmp is often held in memory. */
    g_autofree char *cache = tl_file_dup_cache_folder();
    int fd = g_mkdir_with_parents(cache, 0700) == 0 ? open_scratch_in(cache) : -1;
    if (fd < 0)
        fd = open_scratch_in(g_get_tmp_dir());
    if (fd < 0)
        tl_fail_errno(error, _("Cannot make a temporary file in %s or %s"), cache, g_get_tmp_dir());
    return fd;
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
