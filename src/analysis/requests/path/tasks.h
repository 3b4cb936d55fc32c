/* What the builder keeps in order to find the critical path of a request. It is a part of builder/builder.h.
 *
 * A run is a stretch in which one thread works for a request. Each run remembers what began it, and where the request
 * had stopped before that. Following these links back from the request's end gives its critical path.
 *
 *     tasks.c          follows tasks from thread to thread, and links each run to the one before
 *     wakeups.c        keeps track of why each thread is running: a timer, a socket, or other code
 *     critical-path.c  walks back through a finished request, and makes steps of its tasks and awaits
 */
#pragma once

#include "analysis/requests/path/methods.h"

#define TL_PEER_SIZE 56

typedef enum {
    TL_WAKEUP_UNKNOWN,
    TL_WAKEUP_TIMER,
    TL_WAKEUP_SOCKET,
    TL_WAKEUP_CODE, /* a request, or a thread of the app */
} TlWakeupKind;

/* A moment in one of a request's runs. Runs and tasks are numbered from 1 within their request, and 0 is none. */
typedef struct {
    guint32 run;
    gint64 time;
} TlRunPoint;

/* What set a thread to work. */
typedef struct {
    TlWakeupKind kind;
    TlRequestKey request; /* the request whose code did, if any, and where */
    TlRunPoint point;
    const char *method; /* the method of the app that did, or else the name of its thread; or NULL */

    /* The last task outside any request that passed it on, such as the loop that reads a connection. */
    guint64 relay;
    TlMethodRole relay_role;

    guint64 socket;          /* the key of the socket that was last read, or 0 */
    char peer[TL_PEER_SIZE]; /* its address and port, or empty */

    /* The way through the pool's queue, which may be taken several times in a row. Each is TL_NO_TIME if not known. */
    gint64 ready;        /* the data arrived, or the timer was due; or else the same as `enqueued` */
    gint64 enqueued;     /* for the first time */
    gint64 dequeued;     /* for the last time */
    TlStretch long_wait; /* the last of those waits, or a longer one that ended just before */
    gint64 free_since;   /* the thread that dequeued it had finished its earlier work */
    guint32 enqueuer;    /* the threads of `enqueued` and `dequeued` */
    guint32 dequeuer;
} TlWakeup;

#define TL_NO_WAKEUP ((TlWakeup){.ready = TL_NO_TIME, .enqueued = TL_NO_TIME, .dequeued = TL_NO_TIME})

typedef struct {
    gint64 start;
    gint64 end;
    guint32 thread;
    guint32 n_awaits;
    gint64 last_call; /* when it last started a call, or 0 */
    TlWakeup wakeup;

    /* The wait that ended with its start. */
    TlRunPoint previous; /* where that began, if it is known */
    guint32 task;        /* that waited */
    guint32 stack;       /* of the await, or 0 */
    guint32 step;        /* the call or activity that it was in, or 0 */
    gboolean awaited_delay;
    gboolean awaited_connection; /* and a step says so already */

    /* Set when the request is finished. */
    gint64 critical_end;        /* it is on the critical path up to this time; TL_NO_TIME if not at all */
    gboolean is_delay_harmless; /* it waited for its client, and the client sent more after that */
    guint32 combinator;         /* its last WhenAll or WhenAny */
} TlRequestRun;

/* A task of a request. It begins when it first has to wait. */
typedef struct {
    gint64 start;
    gint64 end;        /* or TL_NO_TIME */
    gint64 due;        /* of a delay, or TL_NO_TIME */
    TlRunPoint paused; /* where it last stopped running. The time is TL_NO_TIME while it runs */
    guint32 name;      /* for tl_task_names_get() */
    guint32 pair;      /* that links its id to it, or 0 */
    guint32 parent;    /* the task that awaits it */
    guint32 creator;   /* the task that was running when it began */
    guint32 awaited;   /* the task that it awaits */
    guint32 first_run;
    guint32 last_run; /* in which it ended */
    guint32 stack;    /* of its last await */
    guint32 step;     /* the call or activity that it was in at that time */
    guint32 own_step; /* its number as a step, once the request is finished; or 0 */
    gboolean is_for_pool;
    gboolean has_no_id; /* an async method with a pooling builder, which the task library does not report */
    gboolean is_critical;
} TlRequestTask;

/* A task or continuation that a thread is running. They nest, as a task's end may resume its awaiter at once. */
typedef struct {
    guint64 key;
    gboolean is_continuation;
    guint32 name;                     /* of a task outside any request */
    guint32 task;                     /* or 0 if it belongs to no request */
    struct TlPendingRequest *request; /* of that task; a reference or NULL, like the next */
    struct TlPendingRequest *outer;   /* the request that the thread worked for before */
    guint32 outer_run;
} TlTaskFrame;
