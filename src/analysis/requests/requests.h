/* The web requests of a trace, from HTTP.sys, IIS with its ASP.NET, ASP and ISAPI, their logs, and ASP.NET Core.
 *
 * One pass over the events follows each request while it is open. When it ends, its time is split among causes, and
 * its steps go to a scratch store, so that what stays in memory is one small record for each request. The
 * records of a log's lines go to a scratch file too (logs/lines.h).
 *
 * waterfall.h has the steps of one request, verdict.h its sentence, and list.h and groups.h the tables.
 * Threads and processes are catalog indexes. The result never changes, and any thread may use it.
 */
#pragma once

#include "facts/stretch.h"
#include "store/trace.h"

#include <stdbool.h>

/* What a request's time went to. */
typedef enum {
    TL_CAUSE_MODULE, /* a module, stage or queue of IIS, ASP.NET or ASP */
    TL_CAUSE_ACTIVITY,
    TL_CAUSE_SQL,
    TL_CAUSE_OUTGOING_CALL,
    TL_CAUSE_CPU,
    TL_CAUSE_BLOCKED,
    TL_CAUSE_CPU_WAIT,
    TL_CAUSE_GC,
    TL_CAUSE_TIMER,
    TL_CAUSE_QUEUE, /* an await that other code of the process ends: a semaphore, a channel, a completion source */
    TL_CAUSE_CONNECTION_WAIT,
    TL_CAUSE_NETWORK,
    TL_CAUSE_CLIENT,
    TL_CAUSE_THREAD_POOL,
    TL_CAUSE_JIT,
    TL_CAUSE_THROTTLED,
    TL_CAUSE_AWAIT, /* of a kind that the trace cannot tell */
    TL_CAUSE_UNEXPLAINED,
    TL_N_CAUSES,
} TlCause;

/* For programs: "outgoing_call". For people, translated: "Outgoing call". */
const char *tl_cause_get_word(TlCause cause);
const char *tl_cause_get_label(TlCause cause);

typedef enum {
    TL_OUTCOME_SUCCESS,    /* seen whole, with a status under 400 */
    TL_OUTCOME_FAILURE,    /* a status from 400 up, an unhandled exception, or refused by HTTP.sys */
    TL_OUTCOME_INCOMPLETE, /* not known to have failed, but the trace lacks its start or end */
    TL_OUTCOME_UNKNOWN,    /* seen whole, but its status was not recorded */
    TL_N_OUTCOMES,
} TlOutcome;

const char *tl_outcome_get_word(TlOutcome outcome);

/* The parts of a server that write events about a request, outermost first. */
typedef enum {
    TL_LAYER_HTTP_SYS,
    TL_LAYER_IIS,
    TL_LAYER_ASP_NET,
    TL_LAYER_ASP,
    TL_LAYER_HOSTING, /* this and the next two are ASP.NET Core */
    TL_LAYER_DIAGNOSTIC_SOURCE,
    TL_LAYER_KESTREL,
    TL_LAYER_IIS_LOG, /* as events of ETW */
    TL_LAYER_LOG_FILE,
    TL_LAYER_HTTP_ERROR_LOG,
    TL_N_LAYERS,
} TlLayer;

const char *tl_layer_get_name(TlLayer layer);

/* A bit for each TlLayer. */
typedef guint16 TlLayers;
G_STATIC_ASSERT(TL_N_LAYERS <= 8 * sizeof(TlLayers));

#define TL_LAYER_BIT(layer) (1U << (layer))
#define TL_NATIVE_LAYERS (TL_LAYER_BIT(TL_LAYER_HOSTING) - 1) /* these share the id that HTTP.sys gives a request */
#define TL_CORE_LAYERS (TL_LAYER_BIT(TL_LAYER_IIS_LOG) - TL_LAYER_BIT(TL_LAYER_HOSTING))
#define TL_LOG_FILE_LAYERS (TL_LAYER_BIT(TL_LAYER_LOG_FILE) | TL_LAYER_BIT(TL_LAYER_HTTP_ERROR_LOG))
#define TL_LOG_LAYERS (TL_LAYER_BIT(TL_LAYER_IIS_LOG) | TL_LOG_FILE_LAYERS)

typedef enum {
    TL_REQUEST_NO_START = 1 << 0,   /* `start` is only the time of its first event */
    TL_REQUEST_NO_END = 1 << 1,     /* `end` is only the last time that it is known to have been open */
    TL_REQUEST_UNPAIRED = 1 << 2,   /* its end is unknown because it overlapped others, and there are no ids */
    TL_REQUEST_SHARED_ID = 1 << 3,  /* another open request had the same id, so steps may be that one's */
    TL_REQUEST_LOSSY = 1 << 4,      /* events were lost while it ran */
    TL_REQUEST_ABORTED = 1 << 5,    /* it failed, whatever its status */
    TL_REQUEST_TRUNCATED = 1 << 6,  /* it had more steps than are kept */
    TL_REQUEST_FIRED_RULE = 1 << 7, /* a stop rule fired on it, and so ended the collection */
} TlRequestFlags;

/* Each text member is listed in builder/memo.c too. */
typedef struct {
    gint64 start; /* never after `end`. One known only from a log ends when it was logged */
    gint64 end;
    TlStretch seen; /* the same, less what lies outside a saved slice or was overwritten. Only this part has causes */
    guint64 first_event; /* a position in the trace */
    const char *method;  /* or NULL, like the next two */
    const char *url;
    const char *path;  /* the URL without its query string */
    gint64 queued;     /* from its arrival to `start`, or TL_NO_TIME */
    gint64 bytes_sent; /* or -1, like the next */
    gint64 bytes_received;
    guint32 route; /* for tl_requests_get_route() */
    guint32 source;
    guint32 process; /* that served it */
    guint32 thread;  /* that began it */
    guint16 machine; /* for tl_requests_get_machine() */
    guint16 status;  /* 0 if not known */
    guint16 substatus;
    TlLayers layers;
    guint8 flags;   /* TlRequestFlags */
    guint8 outcome; /* TlOutcome */
    guint8 cause;   /* TlCause: the one with the most time, counting a wait for the pool before `start` */

    /* These are NULL or 0 if they are not known. */
    bool has_win32_status;
    guint16 client_port;
    guint32 win32_status;
    const char *client;   /* its address */
    const char *site;     /* of IIS */
    const char *failure;  /* the reason in HTTP.sys's log, the type of its exception, or its status, as in "500.19" */
    const char *trace_id; /* of W3C Trace Context */
    guint64 parent_span;  /* the id of the caller's span */

    /* For this folder's own use. */
    guint32 path_number; /* among the paths that routes are inferred from */
    guint32 culprit;     /* the number of the name of the step that took the most time */
    guint32 detail_size; /* the size and offset of its waterfall in the scratch store */
    guint64 detail;
    gint64 usual; /* the time that the culprit usually takes on this route */
} TlRequest;

/* TL_NO_TIME unless the trace has both its ends. */
static inline gint64 tl_request_get_duration(const TlRequest *request)
{
    return request->flags & (TL_REQUEST_NO_START | TL_REQUEST_NO_END) ? TL_NO_TIME : request->end - request->start;
}

/* Whether its start, or its end, is unknown or lies outside the time that the trace covers. */
static inline gboolean tl_request_lacks_start(const TlRequest *request)
{
    return request->flags & TL_REQUEST_NO_START || request->seen.start > request->start;
}

static inline gboolean tl_request_lacks_end(const TlRequest *request)
{
    return request->flags & TL_REQUEST_NO_END || request->seen.end < request->end;
}

/* A template such as /orders/{id}, on one site. */
typedef struct {
    const char *text; /* NULL for entry 0, which stands for unknown URLs. Equal texts have the same address */
    guint32 n_timed;  /* requests with a duration, on all machines */
    gint64 median;    /* of those, or TL_NO_TIME */
} TlRequestRoute;

typedef struct TlRequests TlRequests;

/* Whether the trace has event types that can start or end requests. Reads no events. */
gboolean tl_requests_has_data(const TlTrace *trace);

/* A translated sentence for a trace in which no requests were found. */
const char *tl_requests_explain_none(const TlTrace *trace);

/* Lends the trace's requests, working them out on first use. Peeking never waits, and gives NULL until then. */
const TlRequests *tl_requests_get(TlTrace *trace, const TlTask *task, GError **error);
const TlRequests *tl_requests_peek(TlTrace *trace);

/* Whether this is a saved selection that left out events within its time range. Causes may then differ from those in
 * the original trace, and requests may be absent. */
gboolean tl_requests_lacks_events(const TlRequests *requests);

/* Appends the events that requests need; see tl_slice_context_find(). */
gboolean tl_requests_find_context(TlTrace *trace, TlStretch range, GArray *positions, const TlTask *task,
                                  GError **error);

/* Requests are numbered from 1 in order of their starts. */
guint32 tl_requests_get_count(const TlRequests *requests);
const TlRequest *tl_requests_get_one(const TlRequests *requests, guint32 number);

/* The same for a pass over many. It may put the request in `room`, which is much faster for the lines of logs. */
const TlRequest *tl_requests_read_one(const TlRequests *requests, guint32 number, TlRequest *room);

/* The first request that ends at or after `time`, or the count plus 1. So those in a stretch of time lie from there to
 * the last that starts within it, though some between may have ended earlier. */
guint32 tl_requests_find_first(const TlRequests *requests, gint64 time);

/* The number that a request of an earlier state of the trace has now, or 0. */
guint32 tl_requests_find_again(const TlRequests *requests, const TlRequest *old);

const TlRequestRoute *tl_requests_get_route(const TlRequests *requests, guint32 route);

/* Each machine of the trace has a name of its own: its host name, or else that of its file. */
guint tl_requests_get_n_machines(const TlRequests *requests);
const char *tl_requests_get_machine(const TlRequests *requests, guint machine);
