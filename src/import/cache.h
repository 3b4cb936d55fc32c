/* The archives that were made from foreign files, kept under $XDG_CACHE_HOME/tracelark for the next time.
 *
 * An entry is named by a hash of what it was made from, and by which importers. Its access time says
 * when it was last used. Its modification time is computed from its size, so that any later write
 * is noticed. Past TRACELARK_CACHE_MB (4,096 unless set) the least recently used go; with 0 nothing is kept.
 * An entry also goes once a file that it was made from is gone or changed, and after 30 days without use.
 *
 * Memo files (store/memo-file.h) are entries too, each made from one archive: an entry, or a user's own .tlark.
 */
#pragma once

#include "base/files.h"
#include "store/trace.h"

/* The path of the entry for `identity`; NULL if that is NULL or the cache is off. */
char *tl_cache_dup_path(const char *identity);

/* NULL if there is no undamaged entry. It first removes expired entries. */
TlTrace *tl_cache_open(const char *path, TlSchemas *schemas);

/* A private file that will become `path`. If that is NULL or the cache cannot be written, it is a temporary one. */
TlNewFile *tl_cache_begin(const char *path, GError **error);

/* Opens the finished archive. With the `sources` (TlGivenFile) that it was made from, it becomes an entry if that can
 * be done; else it goes with the trace. */
TlTrace *tl_cache_end(TlNewFile *file, const GPtrArray *sources, TlSchemas *schemas, GError **error);

/* Lets the trace keep its memos here, if its archive is an entry or one of the given `files`. */
void tl_cache_keep_memos(TlTrace *trace, const GPtrArray *files);

typedef struct {
    guint count;  /* of traces */
    guint64 size; /* both in bytes */
    guint64 limit;
} TlCacheUse;

TlCacheUse tl_cache_measure(void);

/* Removes every entry. Traces that are open stay readable. */
void tl_cache_clear(void);

/* Removes the archive if it is an entry, and says whether it was. */
gboolean tl_cache_forget(const char *path);
