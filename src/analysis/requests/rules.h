/* What each event type means to a request. data/bindings/requests.bindings describes the facts and their members. */
#pragma once

#include "analysis/requests/waterfall.h"
#include "facts/binder.h"

typedef enum {
    TL_FACT_REQUEST_UNRELATED,
    TL_FACT_REQUEST_OTHER,
    TL_FACT_REQUEST_START,
    TL_FACT_REQUEST_STOP,
    TL_FACT_REQUEST_RESPONSE,
    TL_FACT_REQUEST_REFUSED,
    TL_FACT_REQUEST_LOGGED,
    TL_FACT_REQUEST_DETAILS,
    TL_FACT_SPAN,
    TL_FACT_LOG,
    TL_FACT_CHILD_START,
    TL_FACT_CHILD_STOP,
    TL_FACT_TRANSFER,
    TL_FACT_COLLECTION_STOP,
    TL_FACT_ERROR_STATUS,
    TL_FACT_UNHANDLED,
    TL_FACT_SCRIPT_ERROR,
    TL_FACT_EXCEPTION,
    TL_FACT_STAGE,
    TL_FACT_QUEUE_ENTER,
    TL_FACT_QUEUE_LEAVE,
    TL_FACT_STEP_START, /* a wait by its binding, or any other Start by its name */
    TL_FACT_STEP_STOP,
    TL_FACT_CALL_CREATE,
    TL_FACT_CALL_START,
    TL_FACT_CALL_RETURNED,
    TL_FACT_CALL_FAILED,
    TL_FACT_CALL_STOP,
    TL_FACT_CALL_HEADERS,
    TL_FACT_CALL_BODY,
    TL_FACT_CALL_DEQUEUED,
    TL_FACT_CALL_CONNECTED,
    TL_FACT_TASK_BEGIN,
    TL_FACT_TASK_END,
    TL_FACT_TASK_WAIT,
    TL_FACT_TASK_RESUME,
    TL_FACT_TASK_RUN,
    TL_FACT_TASK_DONE,
    TL_FACT_TASK_ENTER,
    TL_FACT_TASK_LEAVE,
    TL_FACT_POOL_ENQUEUE,
    TL_FACT_POOL_DEQUEUE,
    TL_FACT_POOL_IDLE,
    TL_FACT_TIMER_SET,
    TL_FACT_TIMER_FIRE,
    TL_FACT_SOCKET_READ,
    TL_FACT_JIT_START,
    TL_FACT_JIT_STOP,
    TL_FACT_ALLOCATION_TICK,
    TL_FACT_ALLOCATION_RANDOM,
    TL_FACT_CPU_SAMPLE, /* this and the next come from the flags of the type */
    TL_FACT_WALL_SAMPLE,
    TL_N_REQUEST_FACTS,
} TlRequestFact;

typedef enum {
    TL_MEMBER_LAYER,
    TL_MEMBER_METHOD,
    TL_MEMBER_URL,
    TL_MEMBER_QUERY,
    TL_MEMBER_QUERY_SUFFIX,
    TL_MEMBER_REQUEST_ID,
    TL_MEMBER_QUEUE,
    TL_MEMBER_REPEATS,
    TL_MEMBER_STATUS,
    TL_MEMBER_SUBSTATUS,
    TL_MEMBER_BYTES_SENT,
    TL_MEMBER_BYTES_RECEIVED,
    TL_MEMBER_DURATION_MS,
    TL_MEMBER_CLIENT_ADDRESS,
    TL_MEMBER_CLIENT_PORT,
    TL_MEMBER_SITE,
    TL_MEMBER_WIN32_STATUS,
    TL_MEMBER_TRACE_ID,
    TL_MEMBER_PARENT_ID,
    TL_MEMBER_ROUTE,
    TL_MEMBER_ROUTE_VALUES,
    TL_MEMBER_REASON,
    TL_MEMBER_RULE,
    TL_MEMBER_START_MS,
    TL_MEMBER_NEW_ID,
    TL_MEMBER_NAME,
    TL_MEMBER_TEXT,
    TL_MEMBER_TYPE,
    TL_MEMBER_MESSAGE,
    TL_MEMBER_KIND, /* a TlKindWord */
    TL_MEMBER_LIBRARY,
    TL_MEMBER_KEY,
    TL_MEMBER_SCHEME,
    TL_MEMBER_HOST,
    TL_MEMBER_PORT,
    TL_MEMBER_SUCCEEDED,
    TL_MEMBER_ERROR,
    TL_MEMBER_TASK,
    TL_MEMBER_AWAITER,
    TL_MEMBER_BLOCKS,
    TL_MEMBER_FOR_POOL,
    TL_MEMBER_OWNER,
    TL_MEMBER_PEER,
    TL_MEMBER_WAITED,
    TL_MEMBER_BYTES,
    TL_MEMBER_OBJECT_BYTES,
    TL_MEMBER_INTERVAL,
    TL_N_REQUEST_MEMBERS,
} TlRequestMember;

/* The kinds of calls, locks, stages and queues. */
typedef enum {
    TL_WORD_SQL,
    TL_WORD_OUTGOING_CALL,
    TL_WORD_LOCK,
    TL_WORD_HANDLE,
    TL_WORD_FUTEX,
    TL_WORD_CLIENT_SENDS,
    TL_WORD_CLIENT_READS,
    TL_WORD_THREAD_POOL,
    TL_N_WORDS,
} TlKindWord;

extern const TlFactSet tl_request_facts;

/* The choices of the member `layer`, in the order of TlLayer. */
extern const char *const tl_layer_words[TL_N_LAYERS + 1];

typedef struct {
    TlFact fact;          /* without an event; its `members` are NULL if the type has no binding */
    gboolean varies;      /* each event's payload decides which fact it is */
    TlStepKind step_kind; /* of the step that it starts or stops */
    const char *name;     /* of that step, if no field gives it */
    guint64 family;       /* a hash that a Start and its Stop have in common */
    gboolean native;      /* of HTTP.sys, IIS, ASP.NET or ASP, whose events have the request's own id */
    gboolean is_http_sys;
    const TlPairRule *pair;
} TlRequestRule;

typedef struct {
    TlLayers layers;        /* those whose event types show that they were recorded */
    gboolean has_work;      /* there may be requests or calls */
    gboolean lacks_stops;   /* a saved selection left out some events that end requests */
    gboolean has_task_ends; /* the trace tells when a continuation or delegate returns */
    gboolean has_task_runs; /* and each time that any task begins and ceases to run */
    gboolean has_socket_reads;
    TlRequestRule rules[]; /* for each type */
} TlRequestRules;

/* Free it with g_free(). */
TlRequestRules *tl_request_rules_new(TlTrace *trace);
