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
    TL_STEP_WAIT,  /* for a lock, a wait handle or a task, holding its thread */
    TL_STEP_TASK,  /* an async method or a delegate of the app */
    TL_STEP_AWAIT, /* what a task waited for; its `cause` tells */
    TL_STEP_JIT,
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
    TL_STEP_OFF_PATH = 1 << 3, /* the request did not wait for it */
} TlStepFlags;

/* Names of waits. */
#define TL_WAIT_FOR_LOCK "Lock"
#define TL_WAIT_FOR_HANDLE "Wait handle"
#define TL_WAIT_FOR_TASK "Task"     /* its text is the task's method */
#define TL_WAIT_FOR_SOCKET "Socket" /* its text is the peer */
#define TL_WAIT_FOR_CONNECTION "Free connection"
#define TL_CLIENT_SENDS "Client sending"
#define TL_CLIENT_READS "Client reading"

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
    guint8 cause; /* TlCause: the one that its time goes to, or that it is drawn as */
} TlStep;

/* A step that no event began. */
TlStep tl_step_new(TlStepKind kind, const char *name, gint64 start, gint64 end, guint32 thread);

static inline gboolean tl_step_is_call(const TlStep *step)
{
    return step->kind == TL_STEP_SQL || step->kind == TL_STEP_OUTGOING_CALL;
}

/* Stands for a request before the requests are numbered. It is all zero for none. */
typedef struct {
    gint64 start;
    guint64 event;
} TlRequestKey;

static inline TlRequestKey tl_request_get_key(const TlRequest *request)
{
    return (TlRequestKey){request->start, request->first_event + 1};
}

typedef enum {
    TL_METHOD_UNKNOWN,
    TL_METHOD_APP,
    TL_METHOD_MIDDLEWARE, /* of the app; it may only be waiting for the code that it passed the request to */
    TL_METHOD_LIBRARY,    /* this and the rest are of .NET or a library */
    TL_METHOD_DISPATCHER, /* it calls the app's code, so methods further out are not to blame */
    TL_METHOD_SERVER_READ,
    TL_METHOD_SERVER_WRITE,
    TL_METHOD_HTTP_CLIENT,
    TL_METHOD_SOCKET,
    TL_METHOD_CONNECTION_POOL,
    TL_METHOD_CODE_GENERATOR,
} TlMethodRole;

typedef struct {
    const char *name;
    TlMethodRole role;
} TlMethodName;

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

/* The waits or awaits of a request at one place, given by the longest of them. */
typedef struct {
    gint64 time;  /* of them all */
    guint32 wait; /* the index plus 1 of its step, or 0 */
    TlStackAt at;
} TlWaitTotal;

#define TL_MAX_OTHER_WAITS 16

/* It borrows from the trace, and must not outlive it. */
typedef struct {
    const TlRequest *request;
    gint64 split[TL_N_CAUSES]; /* adds up to the length of request->seen */
    GArray *steps;             /* TlStep, in order of their starts */
    GArray *intervals;         /* TlThreadInterval, by thread and then time */

    /* Of the request's cause. */
    guint32 culprit;     /* the index plus 1 of the step in which most of that time went, or 0 */
    gint64 culprit_time; /* how much did, in it and others of its name */
    TlStackAt waiting;   /* where it was blocked for longest or, where it awaited */
    guint32 wait;        /* the index plus 1 of the longest wait or await of that time, or 0 */
    guint32 count;       /* how many such awaits there were, or compilations */
    GArray *awaiters;    /* TlMethodName: the async methods that were in that await, innermost first */
    TlRequestKey waker;  /* the request that ended it */
    guint32 lock_owner;  /* the thread that had the lock when that wait began, or 0 */
    /* The other places with a share of that time. Different stacks may turn out to have the same names. */
    TlWaitTotal other_waits[TL_MAX_OTHER_WAITS];
    guint n_other_waits;

    TlStretch pool_wait;      /* its longest wait for a thread of the pool, which may lie before its start */
    gint64 queued_for_pool;   /* how much of the request's `queued` was such a wait */
    gboolean queued_is_bound; /* `queued` is at most that long: the trace lacks the time at which its data arrived */
    TlStretch critical_path;  /* the part of the request for which it is known; may be empty */
    gboolean lacks_tasks;     /* the recorder paused the events of tasks while it ran */
    GArray *allocations;      /* TlStackCount in KiB, if it allocated much */
    GArray *samples;          /* TlStackCount, of its intervals: CPU samples or, failing those, wall-clock ones */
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

/* Whether the trace tells if the request waited for this step. */
static inline gboolean tl_waterfall_knows_path(const TlWaterfall *waterfall, const TlStep *step)
{
    const TlStretch *path = &waterfall->critical_path;
    return path->start < path->end && step->end >= path->start && step->start <= path->end && step->kind < TL_STEP_JIT;
}

/* What to draw beneath the bars: TlSpans that fill the intervals exactly, by thread and then time. They are UNKNOWN
 * where the trace has no context switches. */
GArray *tl_waterfall_dup_spans(const TlWaterfall *waterfall, const TlRequests *requests);
