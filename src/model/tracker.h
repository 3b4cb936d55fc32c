/* Follows the process and thread ids of one machine through time, and gives an id that is used again a fresh entry
 * in the catalog. Calls come in time order. An entry stays current after it ends, because late events still name it,
 * until its id starts again. Results are catalog indexes. */
#pragma once

#include "model/catalog.h"

typedef struct TlTracker TlTracker;

TlTracker *tl_tracker_new(TlCatalog *catalog, guint32 source);
void tl_tracker_free(TlTracker *tracker);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlTracker, tl_tracker_free)

/* The current process with this id, made if there is none. 0 for a pid of -1. */
guint32 tl_tracker_get_process(TlTracker *tracker, gint64 pid);

/* The current thread with this id, made if there is none or it belongs to another process. Either id may be -1: a
 * thread whose process is not known yet joins it when a later call names both. */
guint32 tl_tracker_get_thread(TlTracker *tracker, gint64 pid, gint64 tid);

/* A new life. An entry that was only mentioned so far, and has neither name nor start nor end, becomes it. */
guint32 tl_tracker_start_process(TlTracker *tracker, gint64 pid, gint64 time);
guint32 tl_tracker_start_thread(TlTracker *tracker, gint64 pid, gint64 tid, gint64 time);

/* The process `index` has replaced its program at `time`. Returns a new entry for the earlier program, which ends then;
 * `index` goes on as the later program, so that whoever holds it stays current. The caller moves the threads that
 * ran the earlier one. 0 if the catalog is full. */
guint32 tl_tracker_split_process(TlTracker *tracker, guint32 index, gint64 time);

/* For several sources that watch one machine, each with its own delay: from now on a start also takes over an entry
 * that has a name or a start, unless that had ended before. */
void tl_tracker_allow_late_starts(TlTracker *tracker);

/* For a circular collection, in which nothing refers to them any more: the entries of the threads and processes that
 * ended before `time` will be given to new ones. */
void tl_tracker_retire(TlTracker *tracker, gint64 time);

/* For any other collection, directly after a commit: such entries are from now on in the file alone. */
void tl_tracker_drop(TlTracker *tracker, gint64 time);
