/* The first step of every stack view: what was measured, summed by named stack and by a 32nd of the time range.
 * Nothing is kept for a single sample. tree.h then applies patterns to the result, as often as the user likes.
 *
 * From the outside in, a stack is: "Process NAME (PID)", any "Activity NAME", "Thread (TID) NAME", "BROKEN" if its
 * walk fell short, its code, and frames that say what was measured (docs/stacks.md lists them). A comparison shows no
 * ids and no threads' names, so that the two sides meet, but patterns still see them.
 *
 * Samples never change, hold no reference to a trace, and any thread may use them.
 */
#pragma once

#include "query/engine/definition.h"
#include "query/filter/input.h"
#include "store/trace.h"

#define TL_WHEN_BUCKETS 32

typedef enum {
    TL_STACKS_SAMPLES,     /* CPU samples; failing those, samples of every thread; failing those, any samples */
    TL_STACKS_THREAD_TIME, /* from context switches; failing those, from samples of every thread */
    TL_STACKS_EVENTS,
    TL_STACKS_ASYNC, /* the time that awaits took, under the async methods that wait for them */
    TL_STACKS_HEAP,  /* the objects of the last heap snapshot, under the types that dominate them */
    TL_STACKS_TABLE, /* the rows of a table that declares `stacks` */
} TlStacksKind;

/* Takes "samples", "thread-time", "events", "async", "heap" or the name of such a table. `table` gets that, or NULL. */
gboolean tl_stacks_kind_parse(const char *word, TlStacksKind *kind, const TlTableDefinition **table);

/* All those words, separated by commas. */
char *tl_stacks_dup_kind_words(void);

/* Whether the trace has CPU samples, the events for thread time or for awaits, or else any event with a stack. Reads
 * only the catalog. */
gboolean tl_stacks_is_offered(TlTrace *trace, TlStacksKind kind);

/* All of it is lent. */
typedef struct {
    TlStacksKind kind;
    TlTrace *trace;
    const TlFilter *filter; /* may be NULL, like the pointers below */
    const char *weight;     /* for events and tables: a numeric column to sum. Events without it are left out */
    gboolean by_activity;
    gboolean has_event; /* for events and tables: only the one at `position` */
    guint64 position;
    TlTrace *baseline; /* what it measures counts negatively */
    const TlFilter *baseline_filter;
    guint32 included_process;       /* the process of `trace` that IncPats will choose, or 0; see processes.h */
    const char *baseline_process;   /* a process filter for the baseline alone */
    gboolean scales_baseline;       /* to the time that `trace` covers, so that rates are compared */
    double load_ratio;              /* unless 0, it is multiplied by this instead: the ratio of the sides' requests */
    const TlTableDefinition *table; /* for TL_STACKS_TABLE */
    const char *frame_fields; /* for samples, events and tables: columns whose values become the innermost frames */
} TlStackRequest;

typedef enum {
    TL_METRIC_COUNT,
    TL_METRIC_TIME, /* in ns */
    TL_METRIC_WEIGHT,
} TlStackMetric;

/* What the figures were taken from. */
typedef enum {
    TL_STACK_BASIS_CPU_SAMPLES,
    TL_STACK_BASIS_WALL_SAMPLES, /* waiting threads count too, so this is never CPU time */
    TL_STACK_BASIS_OTHER_SAMPLES,
    TL_STACK_BASIS_SWITCHES,
    TL_STACK_BASIS_EVENTS,
    TL_STACK_BASIS_AWAITS,
    TL_STACK_BASIS_OBJECTS,
} TlStackBasis;

static inline gboolean tl_stack_basis_is_sampled(TlStackBasis basis)
{
    return basis <= TL_STACK_BASIS_OTHER_SAMPLES;
}

typedef struct {
    TlStackBasis basis;
    TlStackMetric metric;
    gboolean weighs_bytes;
    gboolean is_diff;
    double baseline_scale;          /* what the baseline's metric, but not its count, was multiplied by; or 0 */
    gboolean is_scaled_by_requests; /* and not by time */
    gboolean is_uneven;             /* its samples differ in weight, so their counts do not tell their shares */
    gint64 start;                   /* the range that the buckets divide; a baseline has its own */
    gint64 end;
    gint64 covered; /* the ns of that range which the trace covers */
    gint64 covered_in_bucket[TL_WHEN_BUCKETS];
} TlStackFacts;

typedef struct TlStackSamples TlStackSamples;

/* A trace without the events for this kind fails with TL_ERROR_UNSUPPORTED, and says what to record. */
TlStackSamples *tl_stack_samples_new(const TlStackRequest *request, TlInputPlace *place, const TlTask *task,
                                     GError **error);
TlStackSamples *tl_stack_samples_ref(TlStackSamples *samples);
void tl_stack_samples_unref(TlStackSamples *samples);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlStackSamples, tl_stack_samples_unref)

const TlStackFacts *tl_stack_samples_get_facts(const TlStackSamples *samples);

/* Where a bucket starts. TL_WHEN_BUCKETS gives the end of the range. */
gint64 tl_stack_facts_get_bucket_start(const TlStackFacts *facts, guint bucket);

/* The frames that stand for a process and a thread of the catalog. */
char *tl_stacks_dup_process_frame(const TlCatalog *catalog, guint32 index);
char *tl_stacks_dup_thread_frame(const TlCatalog *catalog, guint32 index);

typedef enum {
    TL_STACK_FRAME_LABEL, /* no code: a thread, an event, a group and so on */
    TL_STACK_FRAME_PROCESS,
    TL_STACK_FRAME_NATIVE,
    TL_STACK_FRAME_MANAGED,
    TL_STACK_FRAME_KERNEL,
    TL_STACK_FRAME_UNRESOLVED,
    TL_STACK_FRAME_WAIT, /* the labels of a thread that does not run */
} TlStackFrameKind;

#define TL_STACK_ROOT "ROOT"
#define TL_STACK_BROKEN "BROKEN"
#define TL_STACK_WAKER_SUFFIX " (READIED_BY)" /* on the frames of the stack that woke a thread */
