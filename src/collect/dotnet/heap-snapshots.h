/* Decides when a heap snapshot is taken, and whether its target has the memory for it.
 *
 * A snapshot is a session of its own. Starting it forces a full collection, during which the runtime writes every
 * object and reference into the session's buffer, faster than anyone can read. So the buffer must hold all of it, in
 * the target's memory. The events name types and static fields; they hold no values and no strings. */
#pragma once

#include "collect/source.h"

/* What the runtimes of a source share. They take turns, since they may share their memory too. */
typedef struct {
    gboolean takes_first; /* each runtime gets a snapshot when its recording has begun */
    guint n_requests;
    guint n_served;       /* the requests that every runtime has dealt with */
    gconstpointer taker;  /* the runtime whose snapshot is under way, or NULL */
    gint64 last_progress; /* when one was last asked for, or sent events */
    guint n_taken;        /* complete ones */
    char *failure;        /* why the last that failed did so, as a translated sentence; or NULL */
    guint32 begin_type;
    guint32 end_type; /* 0 until both have been added */
} TlHeapSnapshots;

extern const TlProviderSpec tl_heap_snapshot_provider;

/* The bytes that a snapshot of the process will need in it. The size of its managed heap cannot be
 * read from outside, so this goes by all its private memory. */
guint64 tl_heap_snapshot_estimate_bytes(pid_t pid);

/* A translated sentence on the pause and the memory, for such an estimate or for 0. */
char *tl_heap_snapshot_dup_cost(guint64 bytes);

/* Tells the user the estimate, and returns the size of the buffer in MB; or 0, with a warning, if it has no room. */
guint tl_heap_snapshots_plan(TlHeapSnapshots *snapshots, const TlSourceContext *context, pid_t pid, const char *label);

/* Warns, and keeps the sentence as the `failure`. `reason` is a phrase that ends "A heap snapshot of LABEL". */
void tl_heap_snapshots_fail(TlHeapSnapshots *snapshots, const TlSourceContext *context, const char *label,
                            const char *reason);

/* These write the events between which a snapshot lies. One without the second is incomplete. */
void tl_heap_snapshots_add_begin(TlHeapSnapshots *snapshots, const TlSourceContext *context, pid_t pid, gint64 time);
void tl_heap_snapshots_add_end(TlHeapSnapshots *snapshots, const TlSourceContext *context, pid_t pid, gint64 time,
                               guint64 n_lost);
