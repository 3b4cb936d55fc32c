/* The garbage collections of .NET processes, and the pauses that they caused.
 *
 * A pause runs from SuspendEEStart to RestartEEStop, and counts only if the runtime gave a collection as its reason:
 * the sample profiler suspends the process in the same way. A background collection has several pauses. Where it
 * starts together with a blocking one, the pause goes to the blocking one, so that no time counts twice.
 *
 * A collection or pause that began before the trace, or outlasts it, is kept for the part that is seen. Those wholly
 * outside a saved slice are left out.
 *
 * Processes and threads are catalog indexes. The result never changes, and any thread may use it.
 */
#pragma once

#include "analysis/gc/history.h"
#include "facts/binder.h"
#include "facts/stretch.h"
#include "store/trace.h"

typedef enum {
    TL_GC_BLOCKING,
    TL_GC_BACKGROUND,
    TL_GC_FOREGROUND, /* a blocking one during a background one */
    TL_GC_KIND_UNKNOWN,
} TlGcKind;

typedef enum {
    TL_GC_MODE_UNKNOWN,
    TL_GC_WORKSTATION,
    TL_GC_SERVER,
} TlGcMode;

/* What the trace does not tell is TL_NO_TIME, -1 or NULL. Sizes are in bytes. */
typedef struct {
    gint64 start; /* of its GC/Start; if the trace lacks that, of its GC/Stop */
    gint64 end;
    gint64 pause;         /* the sum of its pauses, if the trace has all of them */
    TlStretch extent;     /* all that is known of it, with its pauses and the events that give its sizes */
    gboolean lacks_start; /* the trace lacks its GC/Start, or the start of a pause */
    gboolean lacks_end;
    guint64 start_event; /* a position in the trace */
    guint32 process;
    guint32 thread;
    guint32 number; /* as the runtime counts */
    gint32 generation;
    TlGcKind kind;
    const char *reason;  /* the runtime's word: "AllocSmall", "Induced" */
    gboolean is_induced; /* the program asked for it */
    gint64 size_before;
    gint64 size_after;
    gint64 promoted;
    gint64 heap_sizes[TL_GC_N_HEAPS]; /* afterwards */
    gint64 survived;                  /* of the generations that it collected */
    gint64 survived_gen0;
    gint64 suspension; /* the part of `pause` that it took to stop the threads */
    gint64 triggered;  /* when a thread asked for it */
    TlGcMode mode;
    TlGcHistory history;

    /* What the program allocated since the previous collection, and in what time. */
    gint64 allocated;
    gint64 allocation_time;
} TlGcCollection;

#define TL_NO_COLLECTION G_MAXUINT32

typedef struct {
    gint64 start;
    gint64 end;
    gint64 announced; /* its SuspendEEStart, which lies before `start` if another pause had to end first */
    guint32 process;
    guint32 thread;     /* that suspended the others */
    guint32 collection; /* an index, or TL_NO_COLLECTION if none is known */
    guint8 lacks_start; /* `start` is merely when it was first seen; the next likewise */
    guint8 lacks_end;
} TlGcPause;

typedef struct TlGc TlGc;

/* The facts that collections are made from, and the first two of their kinds. */
extern const TlFactSet tl_gc_facts;
enum {
    TL_GC_FACT_START,
    TL_GC_FACT_STOP
};

/* Lends the trace's collections, working them out on first use. Peeking never waits, and gives NULL until then. */
const TlGc *tl_gc_get(TlTrace *trace, const TlTask *task, GError **error);
const TlGc *tl_gc_peek(TlTrace *trace);

/* Of all processes, in order of their starts. */
const TlGcCollection *tl_gc_get_collections(const TlGc *gc, guint *count);

/* Those of one process that overlap `start` to `end`, which may be G_MININT64 and G_MAXINT64. They are in time order
 * and never overlap each other. It costs two binary searches. */
const TlGcPause *tl_gc_get_pauses(const TlGc *gc, guint32 process, gint64 start, gint64 end, guint *count);

/* Whether this is a selection that left out some of the events from which pauses are measured. */
gboolean tl_gc_lacks_events(const TlGc *gc);

/* Their part of tl_slice_context_find(). */
gboolean tl_gc_find_context(TlTrace *trace, TlStretch range, GArray *positions, const TlTask *task, GError **error);
