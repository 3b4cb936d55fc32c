/* What each event type means to a request. Only the providers of web servers, the runtime and its libraries are known
 * by name. Any other Start and Stop is an activity, as analysis/activities/pair-rules.h pairs them. */
#pragma once

#include "analysis/activities/pair-rules.h"
#include "analysis/requests/requests.h"

/* The comments list a rule's fields. */
typedef enum {
    TL_ACT_IGNORE,
    TL_ACT_PLAIN, /* it shows only whose thread this is */
    TL_ACT_CPU_SAMPLE,
    TL_ACT_WALL_SAMPLE,
    TL_ACT_RULE_FIRED,   /* rule, start in ms: the collector's own Stop event */
    TL_ACT_BEGIN,        /* method, URL, query string, request id */
    TL_ACT_END,          /* status, substatus, bytes sent, bytes received */
    TL_ACT_KESTREL_END,  /* request id */
    TL_ACT_NOT_MODIFIED, /* an end with status 304 */
    TL_ACT_REFUSED,      /* reason, status */
    TL_ACT_CHILD_START,  /* URL */
    TL_ACT_CHILD_END,
    TL_ACT_TRANSFER, /* from here on the request goes by the related id too */
    TL_ACT_RESPONSE, /* status */
    TL_ACT_LOGGED,
    TL_ACT_DIAGNOSTIC, /* event name, arguments */
    TL_ACT_SET_STATUS, /* module */
    TL_ACT_EXCEPTION,  /* type, message */
    TL_ACT_UNHANDLED,
    TL_ACT_ENQUEUE,
    TL_ACT_DEQUEUE,
    TL_ACT_STEP_START, /* name, text; a stop has them too */
    TL_ACT_STEP_STOP,
    TL_ACT_CALL_START, /* key, text; or for HttpClient nothing, the path, scheme and host */
    TL_ACT_CALL_STOP,  /* key, error number */
    TL_ACT_CALL_FAILED,
    TL_ACT_AWAIT,  /* task, behaviour */
    TL_ACT_RESUME, /* task; like the next two */
    TL_ACT_SCHEDULE,
    TL_ACT_RUN_TASK,
    TL_ACT_TASK_DONE,
    TL_ACT_IDLE, /* a thread of the pool has no more work */
} TlAct;

#define TL_RULE_FIELDS 4

typedef struct {
    TlAct act;
    guint detail;     /* a TlLayer for a begin or end, and a TlStepKind for a step or call */
    const char *name; /* of a step, if no field gives it */
    guint64 family;   /* the same for a start and its stop */
    gboolean native;  /* of HTTP.sys, IIS, ASP.NET or ASP: its id is the request's own */
    gboolean is_http_sys;
    const TlField *fields[TL_RULE_FIELDS]; /* any may be NULL */
    const TlPairRule *pair;
} TlRequestRule;

/* One for each type. `*layers` gets a bit for each layer that has events, and `*has_work` whether there may be requests
 * or calls. */
TlRequestRule *tl_request_rules_new(TlTrace *trace, guint *layers, gboolean *has_work);
