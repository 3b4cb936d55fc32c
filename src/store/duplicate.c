#include "store/duplicate.h"

#include "base/files.h"
#include "store/database.h"

#include <sys/stat.h>
#include <unistd.h>

gboolean tl_archive_duplicate(const char *from, const char *to, const char *shown_name, GError **error)
{
    g_autoptr(TlDatabase) original = tl_database_open(from, error);
    g_autoptr(TlDatabase) copy =
        original != NULL ? tl_database_copy(original, to, shown_name, NULL, NULL, error) : NULL;
    return copy != NULL && tl_database_run(copy, "UPDATE state SET finished = 1; COMMIT", error);
}

gboolean tl_archive_put_catalog_first(const char *path, GError **error)
{
    struct stat status;
    g_autoptr(TlNewFile) file = tl_new_file_create(path, 0600, TRUE, error);
    if (file == NULL || !tl_archive_duplicate(path, file->temporary, path, error))
        return FALSE;
    if (stat(path, &status) != 0 || fchown(file->fd, status.st_uid, status.st_gid) != 0 ||
        fchmod(file->fd, status.st_mode & 0777) != 0)
        return tl_fail_errno(error, _("Cannot write %s"), path);
    return tl_new_file_commit(file, TRUE, error);
}
