/* A source of live events: the kernel, /proc or .NET processes. (A TlSource is the catalog's entry for the whole
 * collection.) One thread drives all sources, and no call may block on a target:
 *
 *     make each source, add the providers, start each, release the target's command;
 *     loop: gather descriptors, poll for TL_SOURCE_TICK_MS at most, dispatch;
 *     begin_stop; go on looping until each is drained or time is up; finish; free.
 */
#pragma once

#include "collect/access.h"
#include "collect/profile/provider.h"
#include "collect/target.h"
#include "model/sink.h"
#include "model/tracker.h"

#include <poll.h>

#define TL_SOURCE_TICK_MS 100

/* What the sources of one collection share. It outlives them, and everything in it is lent. */
typedef struct {
    TlSink *sink;
    TlTracker *tracker; /* ids are those of the collector's pid namespace */
    guint32 source;     /* the collection's index in the catalog; its `start` is 0 */
    guint64 origin;     /* what the collector's CLOCK_MONOTONIC read at time 0, in nanoseconds */
    TlCollectTarget *target;
    TlAccess *access;
    gboolean providers_only; /* nothing is recorded of a process but its providers' events, and what names them */

    /* Told each new warning at once, so that the user need not wait for the trace. May be NULL. */
    void (*on_warning)(const char *sentence, gpointer data);
    gpointer data;
} TlSourceContext;

/* CLOCK_MONOTONIC in nanoseconds. */
guint64 tl_source_read_clock(void);

/* The present, on the trace's axis. */
static inline gint64 tl_source_context_get_now(const TlSourceContext *context)
{
    return (gint64)(tl_source_read_clock() - context->origin);
}

/* Moves time 0 to the present, so that the wait for a password is no part of the trace. It is the one change that a
 * source makes to the context: the kernel source does it while it starts, before any source has read the clock. */
void tl_source_context_restart_clock(const TlSourceContext *context);

/* Says what the trace will lack and how to get it, in the trace and to the user. `kind` is TL_FAULT_WARNING or
 * TL_FAULT_NOTE. A sentence is said once, however often it is given. The format and arguments are as for
 * tl_phrase_new(). */
void tl_source_context_warn(const TlSourceContext *context, TlFaultKind kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* For events that the collector makes itself: adds a type with this layout text, and returns its index. */
guint32 tl_source_context_add_type(const TlSourceContext *context, const char *provider, gint32 id, guint version,
                                   const char *layout);

/* Adds such an event. Its source, processor and payload are filled in here. */
void tl_source_context_add_event(const TlSourceContext *context, TlEvent event, gconstpointer payload, gsize size);

typedef struct TlLiveSource TlLiveSource;

/* Only `dispatch` and `free` are required. Call them through the functions below, which say what they do. */
typedef struct {
    gboolean (*add_provider)(TlLiveSource *source, const TlProviderSpec *spec, GError **error);
    gboolean (*start)(TlLiveSource *source, GError **error);
    void (*add_fds)(TlLiveSource *source, GArray *fds);
    void (*dispatch)(TlLiveSource *source, const struct pollfd *fds, guint n_fds);
    gint64 (*get_complete_time)(TlLiveSource *source);
    guint64 (*get_n_lost)(TlLiveSource *source);
    void (*list_silent)(TlLiveSource *source, GPtrArray *names);
    void (*begin_stop)(TlLiveSource *source);
    gboolean (*is_drained)(TlLiveSource *source);
    void (*finish)(TlLiveSource *source);
    void (*free)(TlLiveSource *source);
} TlLiveSourceClass;

struct TlLiveSource {
    const TlLiveSourceClass *class;
    const TlSourceContext *context;
};

/* Before the start or while running. The spec is copied. Tracepoints go to the kernel source, the rest to .NET's. */
gboolean tl_live_source_add_provider(TlLiveSource *source, const TlProviderSpec *spec, GError **error);

/* Begins to record. Missing rights are a warning, and the source does what it can; an error ends the collection. */
gboolean tl_live_source_start(TlLiveSource *source, GError **error);

/* Appends the `struct pollfd`s to wait for. Asked anew before each poll. */
void tl_live_source_add_fds(TlLiveSource *source, GArray *fds);

/* Called after every poll, whether or not a descriptor is ready, with just the entries that this source appended.
 * Reads a bounded amount into the sink, and does what is due by the clock. */
void tl_live_source_dispatch(TlLiveSource *source, const struct pollfd *fds, guint n_fds);

/* The time up to which its events are in the sink, as far as it can tell. It never goes back, and keeps moving when
 * the target is idle or stalled. G_MAXINT64 for a source that holds nothing back. */
gint64 tl_live_source_get_complete_time(TlLiveSource *source);

/* Events lost so far, for display. The source adds the faults to the catalog itself. */
guint64 tl_live_source_get_n_lost(TlLiveSource *source);

/* Appends the names, newly allocated, of the added providers that have given no event. */
void tl_live_source_list_silent(TlLiveSource *source, GPtrArray *names);

/* Stops recording. What is on its way, such as a rundown, still comes through dispatch until the source is drained. */
void tl_live_source_begin_stop(TlLiveSource *source);
gboolean tl_live_source_is_drained(TlLiveSource *source);

/* Puts all that it holds, and its last faults, in the sink. Drained or not, it does not wait. */
void tl_live_source_finish(TlLiveSource *source);
void tl_live_source_free(TlLiveSource *source);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlLiveSource, tl_live_source_free)
