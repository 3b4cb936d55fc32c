/* What the writer and the readers of a live archive share: the basis of their SQLite VFSs, and the advisory locks by
 * which they take turns. Private to store/live/.
 *
 * Each commit that reaches the file gives the database a new version, which is the change counter in its header. A
 * reader locks the range of the version that it reads, and lengthens that lock with each read. So the writer can tell a
 * reader that is working from one that has stopped, and ignores those of earlier versions. */
#pragma once

#include <fcntl.h>
#include <glib.h>
#include <sqlite3.h>

/* Held for as long as the collector has the file. It is SQLite's "reserved" byte, so it keeps other writers out too. */
#define TL_LOCK_COLLECTING 0x40000001

/* Held while pages are changed in place. Readers only test it. */
#define TL_LOCK_CHANGING 0x40001000

#define TL_LOCK_READING_LENGTH ((gint64)1 << 30)

static inline gint64 tl_lock_get_reading_start(guint32 version)
{
    return ((gint64)version + 2) * TL_LOCK_READING_LENGTH;
}

/* `type` is F_RDLCK, F_WRLCK or F_UNLCK. It does not wait. FALSE with errno set. */
gboolean tl_lock_set(int fd, short type, gint64 start, gint64 length);

/* The length of a lock that another holds within the range, or 0 if there is none. */
gint64 tl_lock_find(int fd, gint64 start, gint64 length);

guint32 tl_vfs_read_version(int fd);

/* As xRead: what lies beyond the end of the file is zeros. */
int tl_vfs_read(int fd, void *buffer, int size, gint64 offset);

/* The first member of each VFS's file. */
typedef struct {
    sqlite3_file base;
    int fd;
} TlVfsFile;

typedef struct {
    sqlite3_vfs base;
    const char *name;
    int file_size;
    sqlite3_io_methods methods;     /* locking and xFileControl may be left out */
    int (*init)(TlVfsFile *opened); /* or NULL; gets it zeroed but for the descriptor */
    gsize is_registered;
} TlVfs;

/* Registers it once, and returns its name. Its databases have no journal on disk. */
const char *tl_vfs_register(TlVfs *vfs);
