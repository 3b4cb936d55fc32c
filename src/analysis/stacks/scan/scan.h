/* One pass over one side of a request: it tallies raw stacks and has them named. Private to this folder. */
#pragma once

#include "analysis/stacks/samples-private.h"
#include "analysis/stacks/scan/tally.h"
#include "analysis/stacks/scan/thread-activities.h"
#include "facts/binder.h"
#include "query/events/event-reader.h"
#include "query/filter/matcher.h"
#include "symbols/symbolizer.h"

/* What both sides share while the samples are made. */
typedef struct {
    TlStackSamples *samples;
    GHashTable *frame_ids; /* from a full name */
    GArray *newest;        /* guint32: for each path, the index + 1 of its latest entry, or 0 */
    GArray *earlier;       /* the same for each entry: the one before it on its path */
} TlStackBuilder;

typedef struct TlStackScan TlStackScan;

struct TlStackScan {
    const TlStackRequest *request;
    TlTrace *trace;
    const TlFilter *filter; /* never NULL */
    gboolean is_baseline;
    TlInputPlace *place;
    const TlTask *task;

    TlStackFacts facts; /* the scan sets the basis and the metric */
    double bucket_scale;
    guint32 filed_under; /* for a baseline: the trace's process whose frame its stacks get, or 0 */
    TlSymbolizer *symbolizer;
    const TlBinder *sample_binder;
    const TlThreadActivities *activities; /* NULL unless the request or the filter needs them */
    guint8 *chosen;                       /* a flag for each activity; NULL unless the filter names one */

    GMutex mutex; /* for naming, and so for what follows */
    TlStackBuilder *builder;
    TlPaths leaves;      /* of frames: what follows a stack's code */
    guint deepest;       /* the most addresses in one stack */
    GArray *code_frames; /* guint32: for each of the symbolizer's, ours or 0 */
    TlIdMap root_paths;  /* from thread and chain */
    TlIdMap known_paths; /* from a hash of all of a key but leaf and bucket */
};

gboolean tl_stack_scan_events(TlStackScan *scan, GError **error);
gboolean tl_stack_scan_samples(TlStackScan *scan, TlTypeFlags flag, GError **error);
gboolean tl_stack_scan_table(TlStackScan *scan, GError **error);
gboolean tl_stack_scan_schedule(TlStackScan *scan, GError **error);
gboolean tl_stack_scan_awaits(TlStackScan *scan, GError **error);
gboolean tl_stack_scan_heap(TlStackScan *scan, GError **error);
gboolean tl_stack_scan_has_awaits(TlTrace *trace);

/* For the kinds that measure time and not events. Fails if the filter chooses events. */
TlMatcher *tl_stack_scan_new_thread_matcher(const TlStackScan *scan, GError **error);

/* Tallies a stretch of time, cut where buckets end. The first piece gets `*count`, which then becomes 0. */
void tl_stack_scan_add_time(const TlStackScan *scan, TlTally *tally, TlTallyKey key, TlStretch time, guint32 *count);

/* Sets the process of the baseline's `filter` to match the one chosen in the trace, and warns if that needs saying.
 * Returns the baseline's `filed_under`. */
guint32 tl_stack_scan_choose_baseline_process(const TlStackScan *scan, TlFilter *filter);

static inline guint tl_stack_scan_get_bucket(const TlStackScan *scan, gint64 time)
{
    double bucket = (double)(time - scan->facts.start) * scan->bucket_scale;
    return (guint)CLAMP(bucket, 0, TL_WHEN_BUCKETS - 1);
}

/* Whether the filter keeps what happens in this activity, which may be 0. If so, sets the key's chain. */
static inline gboolean tl_stack_scan_takes_activity(const TlStackScan *scan, guint32 activity, TlTallyKey *key)
{
    key->chain = scan->request->by_activity ? tl_thread_activities_get_chain(scan->activities, activity) : 0;
    return scan->chosen == NULL || scan->chosen[activity];
}

/* The stack of the reader's sample. One that has none, but tells where it was taken, gets that address. */
guint32 tl_stack_scan_get_sample_stack(const TlStackScan *scan, TlEventReader *reader, TlTally *tally);

/* Names what the tally holds, adds that to the samples and clears the tally. Any thread may call it. */
gboolean tl_stack_scan_flush(TlStackScan *scan, TlTally *tally, GError **error);

/* The rest make frames and leaves. Where several threads scan, they must hold the mutex. */
guint32 tl_stack_scan_add_frame(TlStackScan *scan, const TlStackFrame *frame);
guint32 tl_stack_scan_add_process_frame(TlStackScan *scan, guint32 process);
guint32 tl_stack_scan_add_label(TlStackScan *scan, TlStackFrameKind kind, const char *text);

/* Replaces the guint32s of `frames` with those of a stack of the trace: innermost first, and last BROKEN if it is. */
void tl_stack_scan_resolve(TlStackScan *scan, guint32 context, guint32 stack, GArray *frames);

/* The leaf that is `leaf`, which may be 0, and then a label. */
static inline guint32 tl_stack_scan_extend_leaf(TlStackScan *scan, guint32 leaf, TlStackFrameKind kind,
                                                const char *text)
{
    return tl_paths_extend(&scan->leaves, leaf, tl_stack_scan_add_label(scan, kind, text));
}
