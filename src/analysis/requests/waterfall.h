/* All that is known of one request: its steps, its threads, and the split of its time. */
#pragma once

#include "analysis/activities/activities.h"
#include "analysis/requests/requests.h"
#include "analysis/schedule/schedule.h"

typedef enum {
    TL_STEP_LAYER, /* a layer within the outermost. It explains no time */
    TL_STEP_QUEUE,
    TL_STEP_MODULE,
    TL_STEP_STAGE, /* any other pair of IIS, ASP.NET or ASP */
    TL_STEP_ACTIVITY,
    TL_STEP_SQL,
    TL_STEP_OUTGOING_CALL,
    TL_STEP_WAIT,      /* for a lock, a wait handle or a task, holding its thread */
    TL_STEP_EXCEPTION, /* it has no length */
    TL_STEP_GC,
    TL_STEP_LOG, /* a logged message, named after its level. It has no length */
    TL_N_STEP_KINDS,
} TlStepKind;

/* For programs: "outgoing_call". */
const char *tl_step_kind_get_word(TlStepKind kind);

typedef enum {
    TL_STEP_NO_START = 1 << 0,
    TL_STEP_NO_END = 1 << 1, /* in a request with no end it lasts as long as that, and else it has no length */
    TL_STEP_FAILED = 1 << 2,
} TlStepFlags;

/* A bar. For its events, filter by its times, or by tl_query_dup_activity_key() of one of its events. */
typedef struct {
    gint64 start; /* within the request, and never after `end` */
    gint64 end;
    gint64 own;          /* the time for which it was the innermost step */
    guint64 start_event; /* positions in the trace, or TL_NO_EVENT */
    guint64 stop_event;
    guint64 span_id;  /* if it is a span, or a call that has one; or 0 */
    const char *name; /* "StaticFileModule", "Lookup", "SQL", or the type of an exception */
    const char *text; /* or NULL: a module's notification, a command's text, a URL, an exception's message */
    guint32 start_thread;
    guint32 stop_thread;
    guint32 stack;  /* of its first event, or 0 */
    guint32 parent; /* the index plus 1 of the step that holds it, or 0 */
    guint16 depth;
    guint8 kind;  /* TlStepKind */
    guint8 flags; /* TlStepFlags */
} TlStep;

/* A stretch in which a thread is known to have worked for the request. */
typedef struct {
    gint64 start;
    gint64 end;
    guint32 thread;
} TlThreadInterval;

typedef struct {
    guint32 stack;
    guint32 count;
} TlStackCount;

/* A stack, with what it takes to name its frames. `stack` is 0 for none. */
typedef struct {
    guint32 stack;
    guint32 thread;
    gint64 time;
} TlStackAt;

/* It borrows from the trace, and must not outlive it. */
typedef struct {
    const TlRequest *request;
    gint64 split[TL_N_CAUSES]; /* adds up to the length of request->seen */
    guint recorded_causes; /* a bit for each TlCause whose events the trace has, other than those of thread states */
    GArray *steps;         /* TlStep, in order of their starts */
    GArray *intervals;     /* TlThreadInterval, by thread and then time */

    /* Of the request's cause. */
    guint32 culprit;     /* the index plus 1 of the step in which most of that time went, or 0 */
    gint64 culprit_time; /* how much did, in it and others of its name */
    TlStackAt waiting;   /* where it was blocked for longest or, if the time is unexplained, where it awaited */
    GArray *samples;     /* TlStackCount, of its intervals: CPU samples or, failing those, wall-clock ones */
    gboolean has_wall_samples;
    gboolean follows_awaits; /* the trace tells when its threads left it and came back */
    TlCpuBasis basis;        /* the best of its threads */

    const char *failed_in; /* the module that last set an error status, or why HTTP.sys refused it; or NULL */
    guint32 exception;     /* the index plus 1 of its last exception, or 0 */

    GStringChunk *strings;
} TlWaterfall;

/* May read a scratch file, so it is work for a worker thread. */
TlWaterfall *tl_waterfall_new(const TlRequests *requests, guint32 number, GError **error);
void tl_waterfall_free(TlWaterfall *waterfall);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlWaterfall, tl_waterfall_free)

/* The time that went to a cause, or TL_NO_TIME if the events that would show it were not recorded. */
gint64 tl_waterfall_get_cause_time(const TlWaterfall *waterfall, TlCause cause);

/* The step with this index plus 1, or NULL for 0. */
static inline const TlStep *tl_waterfall_get_step(const TlWaterfall *waterfall, guint32 number)
{
    return number != 0 ? &g_array_index(waterfall->steps, TlStep, number - 1) : NULL;
}

/* A step's `own`; TL_NO_TIME for kinds that have none, and for a step outside the part of the request that is seen. */
static inline gint64 tl_waterfall_get_own_time(const TlWaterfall *waterfall, const TlStep *step)
{
    gboolean is_seen = step->end >= waterfall->request->seen.start && step->start <= waterfall->request->seen.end;
    return is_seen && step->kind != TL_STEP_LAYER && step->kind < TL_STEP_WAIT ? step->own : TL_NO_TIME;
}

/* The number of the request that a call of `caller` caused in any traced process or file, or 0. */
guint32 tl_requests_find_callee(const TlRequests *requests, const TlRequest *caller, const TlStep *call);

/* What to draw beneath the bars: TlSpans that fill the intervals exactly, by thread and then time. They are UNKNOWN
 * where the trace has no context switches. */
GArray *tl_waterfall_dup_spans(const TlWaterfall *waterfall, const TlRequests *requests);
