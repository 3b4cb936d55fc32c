#include "collect/session/output.h"

#include "base/files.h"
#include "collect/session/control.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define EXTENSION ".tlark"
#define JOURNAL "-journal"
#define MAX_MARGIN (8 << 20)
#define MIN_DISK_RESERVE (1 << 20)
#define MAX_DISK_RESERVE (64 << 20)
#define LOOKS_AHEAD 3 /* events are on their way for about this many commits */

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

/* A killed collector's file may be whole only with its journal. */
static gboolean move_with_journal(const char *from, const char *to)
{
    if (rename(from, to) != 0)
        return FALSE;
    g_autofree char *old_journal = g_strconcat(from, JOURNAL, NULL), *new_journal = g_strconcat(to, JOURNAL, NULL);
    rename(old_journal, new_journal);
    return TRUE;
}

TlOutput *tl_output_create(const char *path, gboolean overwrite, GError **error)
{
    /* SQLite must know the file by its final name, so it is the old one that takes the temporary name. */
    g_autoptr(TlNewFile) aside =
        tl_control_check_unwritten(path, error) ? tl_new_file_create(path, 0600, overwrite, error) : NULL;
    if (aside == NULL)
        return NULL;
    TlOutput *output = g_new0(TlOutput, 1);
    output->path = g_strdup(path);
    g_autofree char *replaced = g_strconcat(aside->temporary, ".old", NULL);
    if (overwrite && move_with_journal(path, replaced))
        output->replaced = g_steal_pointer(&replaced);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0) {
        close(fd);
        return output;
    }
    tl_fail_errno(error, _("Cannot write %s"), path);
    output->kept = output->replaced == NULL;
    tl_output_free(output);
    return NULL;
}

void tl_output_keep(TlOutput *output)
{
    if (output->replaced != NULL) {
        unlink(output->replaced);
        tl_output_remove_journal(output->replaced);
    }
    output->kept = TRUE;
}

void tl_output_free(TlOutput *output)
{
    if (!output->kept && (output->replaced == NULL || !move_with_journal(output->replaced, output->path)))
        unlink(output->path);
    g_free(output->path);
    g_free(output->replaced);
    g_free(output);
}

static gboolean is_near(const TlOutput *output, gint64 limit)
{
    return output->size + LOOKS_AHEAD * output->growth + MIN(limit / 8, MAX_MARGIN) >= limit;
}

TlRoom tl_output_measure(TlOutput *output, gint64 limit, gboolean circular)
{
    struct stat status;
    if (stat(output->path, &status) == 0) {
        gint64 growth = output->size > 0 ? status.st_size - output->size : 0;
        output->growth = MAX(growth, output->growth * 3 / 4);
        output->size = status.st_size;
    }
    struct rlimit most;
    if (!circular && is_near(output, limit))
        return TL_ROOM_LIMIT;
    if (getrlimit(RLIMIT_FSIZE, &most) == 0 && most.rlim_cur < (rlim_t)limit && is_near(output, (gint64)most.rlim_cur))
        return TL_ROOM_LIMIT;

    struct statvfs disk;
    if (statvfs(output->path, &disk) != 0 || disk.f_blocks == 0)
        return TL_ROOM_ENOUGH;
    double reserve = CLAMP((double)disk.f_blocks * (double)disk.f_frsize / 10, MIN_DISK_RESERVE, MAX_DISK_RESERVE);
    double available = (double)disk.f_bavail * (double)disk.f_frsize;
    return available > reserve + (double)(LOOKS_AHEAD * output->growth) ? TL_ROOM_ENOUGH : TL_ROOM_DISK;
}
