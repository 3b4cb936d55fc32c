/* The garbage collections of .NET processes, and the pauses that they caused.
 *
 * A pause runs from SuspendEEStart to RestartEEStop, and counts only if the runtime gave a collection as its reason:
 * the sample profiler suspends the process in the same way. A background collection has several pauses. Where it
 * starts together with a blocking one, the pause goes to the blocking one, so that no time counts twice.
 *
 * Processes and threads are catalog indexes. The result never changes, and any thread may use it.
 */
#pragma once

#include "query/filter/filter.h"
#include "query/table/table.h"
#include "store/trace.h"

typedef enum {
    TL_GC_BLOCKING,
    TL_GC_BACKGROUND,
    TL_GC_FOREGROUND, /* a blocking one during a background one */
} TlGcKind;

#define TL_GC_N_HEAPS 5 /* generations 0 to 2, large objects and pinned objects */

/* What the trace does not tell is TL_NO_TIME, -1 or NULL. Sizes are in bytes. */
typedef struct {
    gint64 start; /* of its GC/Start */
    gint64 end;
    gint64 pause;        /* the sum of its pauses */
    guint64 start_event; /* a position in the trace */
    guint32 process;
    guint32 thread;
    guint32 number; /* as the runtime counts */
    gint32 generation;
    TlGcKind kind;
    const char *reason; /* the runtime's word: "AllocSmall", "Induced" */
    gint64 size_before;
    gint64 size_after;
    gint64 promoted;
    gint64 heap_sizes[TL_GC_N_HEAPS]; /* afterwards */
} TlGcCollection;

#define TL_NO_COLLECTION G_MAXUINT32

typedef struct {
    gint64 start;
    gint64 end;
    guint32 process;
    guint32 thread;     /* that suspended the others */
    guint32 collection; /* an index, or TL_NO_COLLECTION if the trace lacks its GC/Start */
} TlGcPause;

typedef struct TlGc TlGc;

/* Whether there are collections. Reads no events. */
gboolean tl_gc_has_data(const TlTrace *trace);

/* Lends the trace's collections, working them out on first use. Peeking never waits, and gives NULL until then. */
const TlGc *tl_gc_get(TlTrace *trace, const TlTask *task, GError **error);
const TlGc *tl_gc_peek(TlTrace *trace);

/* Of all processes, in order of their starts. */
const TlGcCollection *tl_gc_get_collections(const TlGc *gc, guint *count);

/* Those of one process that overlap `start` to `end`, which may be G_MININT64 and G_MAXINT64. They are in time order
 * and never overlap each other. It costs two binary searches. */
const TlGcPause *tl_gc_get_pauses(const TlGc *gc, guint32 process, gint64 start, gint64 end, guint *count);

/* From the collection's start to its end, widened to the pauses that it touches. Never empty. */
void tl_gc_get_extent(const TlGc *gc, const TlGcCollection *one, gint64 *start, gint64 *end);

/* The tables heed the filter's process and times, and refuse one that asks more. `filter` may be NULL.
 *
 * A row for each collection, whose id is its index: process, pid, machine, number, start_ms, generation, kind, reason,
 * pause_ms, duration_ms, before_bytes, after_bytes, promoted_bytes, gen0_bytes, gen1_bytes, gen2_bytes, large_bytes,
 * pinned_bytes. */
TlTable *tl_gc_list(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error);

/* Totals for each process, or each generation of each: process, pid, machine, generation (null for all), count,
 * induced, pause_ms, mean_pause_ms, max_pause_ms, paused_percent (of its life within the filter's times), peak_bytes.
 * A row's id is the process. */
TlTable *tl_gc_list_totals(TlTrace *trace, const TlFilter *filter, gboolean by_generation, const TlTask *task,
                           GError **error);
