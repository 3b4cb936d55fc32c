#include "store/duplicate.h"

#include "base/files.h"
#include "store/live/live-reader.h"
#include "store/tables/database.h"

#include <sys/stat.h>
#include <unistd.h>

gboolean tl_archive_duplicate(const char *from, const char *to, const char *shown_name, GError **error)
{
    g_autoptr(TlDatabase) original = tl_database_open(from, error);
    if (original == NULL)
        return FALSE;
    for (;;) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(TlDatabase) copy = tl_database_copy(original, to, shown_name, NULL, NULL, &failure);
        if (copy != NULL)
            return tl_database_run(copy, "UPDATE state SET finished = 1; COMMIT", error);
        /* A collector does not wait for ever for a copy that a slow disk holds up. */
        if (!tl_live_reader_was_overtaken() || truncate(to, 0) != 0) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return FALSE;
        }
    }
}

gboolean tl_archive_put_catalog_first(const char *path, gint64 limit, GError **error)
{
    struct stat status;
    g_autoptr(TlNewFile) file = tl_new_file_create(path, 0600, TRUE, error);
    if (file == NULL || !tl_archive_duplicate(path, file->temporary, path, error))
        return FALSE;
    if (fstat(file->fd, &status) == 0 && status.st_size > limit)
        return tl_fail(error, TL_ERROR_LIMIT, _("The file reached its size limit"));
    if (stat(path, &status) != 0 || fchown(file->fd, status.st_uid, status.st_gid) != 0 ||
        fchmod(file->fd, status.st_mode & 0777) != 0)
        return tl_fail_errno(error, _("Cannot write %s"), path);
    return tl_new_file_commit(file, TRUE, error);
}
