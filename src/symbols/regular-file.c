#include "symbols/regular-file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

static gboolean is_ordinary(int fd)
{
    static const guint32 special[] = {
        PROC_SUPER_MAGIC,   SYSFS_MAGIC,         DEBUGFS_MAGIC,      TRACEFS_MAGIC,   SECURITYFS_MAGIC, EFIVARFS_MAGIC,
        CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, AUTOFS_SUPER_MAGIC, AFS_SUPER_MAGIC, AFS_FS_MAGIC,
    };
    struct statfs system;
    if (fstatfs(fd, &system) != 0)
        return FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(special); i++)
        if ((guint32)system.f_type == special[i])
            return FALSE;
    return TRUE;
}

/* Takes an O_PATH descriptor, which has opened nothing yet. Going through it leaves no time to swap the file. */
static int reopen(int place)
{
    if (place < 0)
        return -1;
    struct stat status;
    char path[32];
    g_snprintf(path, sizeof path, "/proc/self/fd/%d", place);
    gboolean sound = fstat(place, &status) == 0 && S_ISREG(status.st_mode) && is_ordinary(place);
    int fd = sound ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    close(place);
    return fd;
}

int tl_regular_file_open(const char *path)
{
    return reopen(open(path, O_PATH | O_CLOEXEC));
}

int tl_regular_file_open_untrusted(const char *path)
{
    if (path[0] != '/')
        return -1;
    g_auto(GStrv) steps = g_strsplit(path, "/", -1);
    int place = open("/", O_PATH | O_CLOEXEC);
    for (guint i = 0; steps[i] != NULL && place >= 0; i++) {
        if (steps[i][0] == '\0')
            continue;
        int next = is_ordinary(place) ? openat(place, steps[i], O_PATH | O_CLOEXEC) : -1;
        close(place);
        place = next;
    }
    return reopen(place);
}
