#include "store/live/vfs.h"

#include "base/files.h"

#include <errno.h>
#include <unistd.h>

#define CHANGE_COUNTER_OFFSET 24

gboolean tl_lock_set(int fd, short type, gint64 start, gint64 length)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = type, .l_start = start, .l_len = length}) == 0;
}

gint64 tl_lock_find(int fd, gint64 start, gint64 length)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = start, .l_len = length};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_len : 0;
}

guint32 tl_vfs_read_version(int fd)
{
    guint32 counter;
    return tl_file_read_at(fd, &counter, sizeof counter, CHANGE_COUNTER_OFFSET) ? GUINT32_FROM_BE(counter) : 0;
}

int tl_vfs_read(int fd, void *buffer, int size, gint64 offset)
{
    memset(buffer, 0, (gsize)size);
    if (tl_file_read_at(fd, buffer, (gsize)size, (guint64)offset))
        return SQLITE_OK;
    return errno == ENODATA ? SQLITE_IOERR_SHORT_READ : SQLITE_IOERR_READ;
}

static int open_file(sqlite3_vfs *base, const char *path, sqlite3_file *opened, int flags, int *granted)
{
    TlVfs *vfs = (TlVfs *)base;
    sqlite3_vfs *standard = sqlite3_vfs_find(NULL);
    if (!(flags & SQLITE_OPEN_MAIN_DB))
        return standard->xOpen(standard, path, opened, flags, granted);
    TlVfsFile *file = memset(opened, 0, (gsize)vfs->file_size);
    file->fd = open(path, (flags & SQLITE_OPEN_READWRITE ? O_RDWR : O_RDONLY) | O_CLOEXEC);
    if (file->fd < 0)
        return SQLITE_CANTOPEN;
    if (granted != NULL)
        *granted = flags;
    opened->pMethods = &vfs->methods;
    return vfs->init != NULL ? vfs->init(file) : SQLITE_OK;
}

static int find_no_journal(sqlite3_vfs *vfs, const char *path, int flags, int *exists)
{
    *exists = FALSE;
    return SQLITE_OK;
}

/* Links are not resolved, since /proc/self/fd/N may be the only name that the file has. */
static int copy_path(sqlite3_vfs *vfs, const char *path, int size, char *copy)
{
    return g_strlcpy(copy, path, (gsize)size) < (gsize)size ? SQLITE_OK : SQLITE_CANTOPEN;
}

static int do_nothing(sqlite3_file *file, int argument)
{
    return SQLITE_OK;
}

static int find_no_writer(sqlite3_file *file, int *is_reserved)
{
    *is_reserved = FALSE;
    return SQLITE_OK;
}

static int know_no_control(sqlite3_file *file, int operation, void *argument)
{
    return SQLITE_NOTFOUND;
}

static int get_characteristics(sqlite3_file *file)
{
    return SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

const char *tl_vfs_register(TlVfs *vfs)
{
    if (!g_once_init_enter(&vfs->is_registered))
        return vfs->name;
    vfs->base = *sqlite3_vfs_find(NULL);
    vfs->base.zName = vfs->name;
    vfs->base.szOsFile = MAX(vfs->base.szOsFile, vfs->file_size);
    vfs->base.xOpen = open_file;
    vfs->base.xAccess = find_no_journal;
    vfs->base.xFullPathname = copy_path;

    sqlite3_io_methods *methods = &vfs->methods;
    methods->iVersion = 1;
    methods->xSync = do_nothing;
    methods->xCheckReservedLock = find_no_writer;
    methods->xDeviceCharacteristics = get_characteristics;
    if (methods->xLock == NULL)
        methods->xLock = methods->xUnlock = do_nothing;
    if (methods->xFileControl == NULL)
        methods->xFileControl = know_no_control;
    sqlite3_vfs_register(&vfs->base, FALSE);
    g_once_init_leave(&vfs->is_registered, TRUE);
    return vfs->name;
}
