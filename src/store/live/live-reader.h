/* Reads an archive that a collector is writing, or was writing when it was killed or its machine crashed. It never
 * changes the file. */
#pragma once

#include <glib.h>
#include <sqlite3.h>

/* The name of the VFS with which to open the archive read-only, or NULL if SQLite's own will do. */
const char *tl_live_reader_choose_vfs(const char *path);

/* Where the file of a connection through that VFS is now, since a live file may be moved. NULL for any other. */
char *tl_live_reader_dup_path(sqlite3 *connection);

/* A transaction that stands still for a second is overtaken: the collector goes on to change the file, and the further
 * reads of that transaction fail. Tells whether this has happened to the calling thread since it last asked, in which
 * case it should read again. */
gboolean tl_live_reader_was_overtaken(void);
