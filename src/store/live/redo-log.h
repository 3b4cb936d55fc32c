/* The redo log of a live archive, which makes a change to many pages all or nothing. Private to store/.
 *
 * It lies at the end of the archive's own file, after the last page of the database, where SQLite does not look. So the
 * file can be moved, copied and sent alone. It holds the new contents of the changed pages, then an entry for each
 * page, then a trailer with a checksum of all those. Pages that lengthen the database are written straight to their
 * places, and their entries point there. Numbers are little-endian. A finished archive has no log. */
#pragma once

#include "base/hash.h"
#include "store/tables/database.h"

typedef struct {
    guint64 offset; /* in the database */
    guint8 bytes[TL_LIVE_PAGE_SIZE];
} TlPage;

/* The most bytes that a log of so many pages takes. */
guint64 tl_redo_log_measure(guint n_pages);

/* Replaces the log with one of `pages` (TlPage), which take the database from `old_size` to `new_size` bytes. The first
 * `old_size` bytes are left alone. FALSE with errno set. */
gboolean tl_redo_log_write(int fd, const GPtrArray *pages, guint64 old_size, guint64 new_size);

/* Fills `places` from the log: a page's index -> one more than the index of the page of the file that has its new
 * contents. A log that is absent or incomplete gives nothing, and FALSE: the database itself is then consistent. */
gboolean tl_redo_log_read(int fd, TlIdMap *places);

/* FALSE with errno set. */
gboolean tl_page_write(const TlPage *page, int fd, guint64 offset);
