/* The file of a live archive, as a SQLite VFS that keeps the collector from waiting for the disk or for readers.
 *
 * A commit only queues its pages in memory. A thread takes them from there: it writes them to the redo log and syncs,
 * lets readers finish, writes the pages to their places and syncs again. So whenever the collector is killed or the
 * machine crashes, the file alone holds a whole commit. A reader that has stopped is not waited for. */
#pragma once

#include <glib.h>

typedef struct TlLiveFile TlLiveFile;

/* The name of the VFS. Its database must be new, have pages of TL_LIVE_PAGE_SIZE and keep its journal in memory.
 * SQLITE_FCNTL_FILE_POINTER then gives the TlLiveFile, which lasts until the database is closed. */
const char *tl_live_file_get_vfs(void);

/* Commits are written together only as far as the file, with its log, stays within this many bytes. */
void tl_live_file_set_limit(TlLiveFile *file, guint64 limit);

/* Starts the thread, which first syncs the file's entry in `folder`. Until then, each commit is written before it
 * returns, and is not synced. */
void tl_live_file_start_syncing(TlLiveFile *file, const char *folder);

/* The bytes of the database, with the commits that are still queued. */
guint64 tl_live_file_get_size(const TlLiveFile *file);

/* The number of commits so far, and of those that readers can see. */
guint64 tl_live_file_count_commits(const TlLiveFile *file);
guint64 tl_live_file_count_visible(TlLiveFile *file);

/* Waits until all commits are written, and removes the log. FALSE with errno set. */
gboolean tl_live_file_finish(TlLiveFile *file);
