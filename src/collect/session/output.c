#include "collect/session/output.h"

#include "store/duplicate.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define EXTENSION ".tlark"
#define JOURNAL "-journal"
#define MAX_MARGIN (8 << 20)
#define MIN_DISK_RESERVE (1 << 20)
#define MAX_DISK_RESERVE (64 << 20)
#define COMMITS_AHEAD 3 /* events are on their way for about this many commits */

char *tl_output_dup_round_path(const char *path, guint round)
{
    if (round <= 1)
        return g_strdup(path);
    gsize stem = strlen(path) - (g_str_has_suffix(path, EXTENSION) ? strlen(EXTENSION) : 0);
    return g_strdup_printf("%.*s.%u%s", (int)stem, path, round, path + stem);
}

void tl_output_remove_journal(const char *path)
{
    g_autofree char *journal = g_strconcat(path, JOURNAL, NULL);
    unlink(journal);
}

TlOutput *tl_output_create(const char *path, gboolean overwrite, GError **error)
{
    TlNewFile *file = tl_new_file_create(path, 0600, overwrite, error);
    if (file == NULL)
        return NULL;
    TlOutput *output = g_new(TlOutput, 1);
    *output = (TlOutput){.path = g_strdup(path), .unnamed = file, .fd = -1};
    return output;
}

gboolean tl_output_keep(TlOutput *output, GError **error)
{
    if (!tl_new_file_commit(output->unnamed, FALSE, error))
        return FALSE;
    g_clear_pointer(&output->unnamed, tl_new_file_free);
    tl_output_remove_journal(output->path);
    output->fd = open(output->path, O_PATH | O_CLOEXEC);
    return output->fd >= 0 || tl_fail_errno(error, _("Cannot write %s"), output->path);
}

gboolean tl_output_follow(TlOutput *output, GError **error)
{
    struct stat ours, named;
    if (fstat(output->fd, &ours) != 0)
        return tl_fail_errno(error, _("Cannot write %s"), output->path);
    if (ours.st_nlink == 0)
        return tl_fail(error, TL_ERROR_IO, _("Cannot write %s: it has been deleted"), output->path);
    if (stat(output->path, &named) == 0 && named.st_dev == ours.st_dev && named.st_ino == ours.st_ino)
        return TRUE;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", output->fd);
    char *moved = g_file_read_link(link, error);
    if (moved == NULL)
        return FALSE;
    g_debug("The file has been moved to %s", moved);
    g_free(output->path);
    output->path = moved;
    return TRUE;
}

void tl_output_free(TlOutput *output)
{
    g_clear_pointer(&output->unnamed, tl_new_file_free);
    if (output->fd >= 0)
        close(output->fd);
    g_free(output->path);
    g_free(output);
}

static gboolean is_near(const TlOutput *output, gint64 limit)
{
    return output->size + COMMITS_AHEAD * output->growth + MIN(limit / 8, MAX_MARGIN) >= limit;
}

static gboolean has_disk_room(const TlOutput *output, gint64 size)
{
    struct statvfs disk;
    if (fstatvfs(output->unnamed != NULL ? output->unnamed->fd : output->fd, &disk) != 0 || disk.f_blocks == 0)
        return TRUE;
    double reserve = CLAMP((double)disk.f_blocks * (double)disk.f_frsize / 10, MIN_DISK_RESERVE, MAX_DISK_RESERVE);
    return (double)disk.f_bavail * (double)disk.f_frsize > reserve + (double)size;
}

TlRoom tl_output_measure(TlOutput *output, gint64 size, gint64 limit, gboolean circular)
{
    output->growth = MAX(output->size > 0 ? size - output->size : 0, output->growth * 3 / 4);
    output->size = size;
    struct rlimit most;
    if (!circular && is_near(output, limit))
        return TL_ROOM_LIMIT;
    if (getrlimit(RLIMIT_FSIZE, &most) == 0 && most.rlim_cur < (rlim_t)limit && is_near(output, (gint64)most.rlim_cur))
        return TL_ROOM_LIMIT;

    return has_disk_room(output, COMMITS_AHEAD * output->growth) ? TL_ROOM_ENOUGH : TL_ROOM_DISK;
}

gboolean tl_output_finish(TlOutput *output, gint64 limit, GError **error)
{
    if (!tl_output_follow(output, error))
        return FALSE;
    g_autoptr(GError) failure = NULL;
    if (has_disk_room(output, output->size) && !tl_archive_put_catalog_first(output->path, limit, &failure))
        g_debug("The catalog stays where it is: %s", failure->message);
    struct stat status;
    if (stat(output->path, &status) == 0)
        output->size = status.st_size;
    return TRUE;
}
