/* The state of the one pass over the events that finds the requests. It is private to this folder.
 *
 *     builder.c   runs the pass, and stores each request when it has ended
 *     threads.c   finds the request that an event or a thread belongs to
 *     layers.c    starts and ends requests
 *     children.c  keeps IIS's child requests inside their parents
 *     steps.c     modules, activities, waits, queues and exceptions
 *     calls.c     SQL commands and outgoing HTTP calls
 *     details.c   the client, site, ids and route of a request
 *     logs.c      the records of logs, which are read afterwards
 *     copies.c    keeps one of a request that two files have
 *     spans.c     spans and log messages
 *     split.c     divides the time of a finished request among causes
 *
 * path/tasks.h describes the files that follow its tasks and find its critical path.
 */
#pragma once

#include "analysis/requests/path/tasks.h"
#include "analysis/requests/rules.h"
#include "analysis/requests/stack-names.h"
#include "analysis/requests/store.h"
#include "store/walk.h"

/* Limits for a request that never ends, such as a web socket. */
#define TL_MAX_STEPS 100000
#define TL_MAX_TEXT 8192
#define TL_MAX_WAITERS 1024 /* of one task, that are searched for the oldest */

typedef struct {
    TlStep step;          /* it owns `text`, unless the step is a module */
    guint64 library;      /* of a call: a hash of the library that started it */
    guint32 outer_child;  /* of a child request: the number of the child request around it, or 0 */
    gboolean stop_lost;   /* a later event shows that it has ended, although the trace lacks its Stop */
    gboolean body_unread; /* of an HTTP call: the headers have arrived, and the library has not read the body */
    guint64 parent_span;  /* of a span: the id of its parent, and a hash of its source */
    guint64 span_source;
    guint32 start_run; /* the runs in which it began and ended, or 0 */
    guint32 stop_run;
    guint32 task;  /* that was running when it ended, or 0 */
    guint32 owner; /* of a wait for a lock: the thread that had it, or 0 */
} TlOpenStep;

typedef struct {
    gint64 time;
    guint32 stack;
    guint32 run;
    gboolean is_wall_clock;
} TlOpenSample;

typedef struct {
    gint64 start;
    gint64 end;
    guint32 run;
    gboolean is_sampled; /* it stands for a CPU sample in the generation of IL, and not for a method */
} TlCompilation;

/* A request that has not been stored yet. Threads keep references to it. Steps are numbered from 1. */
typedef struct TlPendingRequest {
    TlRequest request;
    guint32 source;
    guint32 pair;      /* in the pairer, the parent of its ids, tasks, steps and calls */
    GArray *events;    /* guint64: the positions of its events, while the context of a slice is sought; or NULL */
    GList link;        /* among all that are open */
    gboolean is_loose; /* it is no request, and only holds a call that was made outside any */
    gboolean is_finished;
    gboolean has_id;
    gboolean has_request_id; /* ASP.NET Core's, which unlike an activity id is never reused */
    gboolean is_closing;     /* an inner layer of ASP.NET Core has ended, and the outer ones follow on its thread */
    guint begun;             /* bits of layers, like the next three */
    guint ended;
    guint must_end;   /* the request is finished when these have ended */
    guint may_repeat; /* the layer of its last start or stop, if another event may repeat that */
    gint64 ended_at;  /* when a layer last ended */
    gint64 last_seen; /* the time and thread of its last event */
    guint32 last_thread;
    guint64 native_id;   /* a hash of the id that HTTP.sys gave it, or 0 */
    guint64 unscoped_id; /* the same, but equal in all files */
    char *url;
    const char *failed_in;
    guint32 layer_steps[TL_N_LAYERS];
    guint32 child_step;   /* the innermost child request that is running */
    guint child_events;   /* how many of that child's own start and end have been seen */
    guint n_inner_starts; /* of ASP.NET or ASP, still without an end, where only they show child requests */
    guint32 queue_step;
    const char *queued; /* the queue that it went into at `queued_at`, if a later event shows that it did */
    gint64 queued_at;
    gboolean is_queued_for_pool;
    guint32 streamed_call; /* an HTTP call that has stopped, and whose body the program may be reading */

    GArray *steps;        /* TlOpenStep; NULL until there is one, like the arrays below */
    GArray *runs;         /* TlRequestRun */
    GArray *tasks;        /* TlRequestTask */
    GArray *samples;      /* TlOpenSample */
    GArray *compilations; /* TlCompilation */
    GArray *allocations;  /* TlStackCount, in KiB */
    guint n_timers;
    guint32 last_run;          /* the one in which its innermost layer ended, or 0 */
    TlStretch path;            /* the part for which the critical path is known, once it is finished */
    gboolean lacks_tasks;      /* the recorder paused the events of tasks while it ran */
    guint64 client_socket;     /* a key as in TlWakeup, or 0 */
    guint64 connection_reader; /* the key of the task that reads that socket, or 0 */
    gint64 arrival;            /* of its data, or TL_NO_TIME */
} TlPendingRequest;

/* The data of each pair in the builder's pairer. A pair is an open step or call; or it only links a key to a request,
 * as for an activity id, a request id or an awaited task. */
typedef struct {
    TlPendingRequest *open;
    guint32 step; /* or 0 */
    guint32 task; /* or 0: the task with this key, or one that awaits it */
    gboolean is_step;
} TlRequestLink;

static inline TlRequestLink *tl_pair_get_link(const TlPair *pair)
{
    return (TlRequestLink *)tl_pair_get_data(pair);
}

/* NULL for NULL. */
static inline TlPendingRequest *tl_pair_get_request(const TlPair *pair)
{
    return pair != NULL ? tl_pair_get_link(pair)->open : NULL;
}

typedef struct {
    TlPendingRequest *request; /* the one that it last worked for; a reference, or NULL */
    guint32 run;               /* of that request, or 0 */
    gint64 since;              /* the time of its last event */
    GArray *samples;           /* TlOpenSample, since then */
    gboolean has_awaited;      /* in this run; so unless it is in a task, it may have left the request */
    GArray *frames;            /* TlTaskFrame, the innermost last; may be NULL */

    gboolean is_in_pool;
    gboolean is_listed;  /* among the pool's threads */
    guint64 work_item;   /* the key of the one that it last took from the queue */
    TlWakeup wakeup;     /* of that item */
    gboolean has_served; /* it has worked for a request since */
    gint64 last_read;    /* of a socket */
    guint64 command;     /* the key of the command that it last created */
} TlThreadState;

typedef struct {
    gboolean has_await_events;
    gboolean has_idle_events;
    gboolean has_sql_events; /* so the spans of SQL commands outside requests would only repeat them */
    gboolean has_queue_events;
    gint64 last_connect; /* when it last opened an HTTP connection, if `has_connected` */
    gboolean has_connected;
    gboolean has_coverage;
    TlCoverage task_coverage;
    TlCoverage coverage; /* of its .NET events, once it has had a request */
    guint core_layers;
    TlPendingRequest *sole; /* the one open request without an id, if there is just one; a reference */
    guint n_without_id;
    guint n_unpaired; /* Stops to come of requests that were given up */
} TlProcessState;

typedef struct TlSpanBinders TlSpanBinders;
typedef struct TlSplitter TlSplitter;

typedef struct {
    TlTrace *trace;
    const TlTask *task;
    const TlCatalog *catalog;
    const TlBinder *binder;
    TlSpanBinders *span_binders;
    const TlRequestRules *rules;
    TlRequests *requests;
    GQueue open;
    TlPairer *pairer;     /* its data is TlRequestLink */
    TlPairer *work_items; /* those in the queues of thread pools; its data is TlWakeup */
    TlPairer *arrivals;   /* each socket's pair starts when its latest data arrived */
    TlTaskNames *task_names;
    TlIdMap other_tasks; /* the names of unfinished tasks that belong to no open request */
    TlThreadState *threads;
    TlProcessState *processes;
    TlIdMap finished[2]; /* the layers of lately finished requests, by native id; the second map is the older */
    GArray *copies;      /* of copies.c, or NULL */
    GArray *losses;      /* TlStretch, in order and apart */
    TlStretch slice;
    GArray *context; /* guint64; not NULL if the pass only seeks the events that `slice` needs, and stores nothing */
    TlStackNames *stack_names; /* NULL until it is needed */
    TlSplitter *splitter;
    TlWaterfall *waterfall;
    GByteArray *bytes;
    GString *text;
    GError *error; /* the first */

    /* Of the current event. */
    TlWalk *walk;
    const TlEvent *event; /* NULL after the last */
    const TlRequestRule *rule;
    TlFact fact; /* its `record` is NULL until the payload is decoded */
    TlPairOrigin origin;
    guint64 unscoped_id; /* of a native event, if there are `copies` */
} TlBuilder;

/* builder.c */

const TlRecord *tl_builder_decode(TlBuilder *builder);

/* A member of the current fact, or NULL. */
const TlValue *tl_builder_get_value(TlBuilder *builder, TlRequestMember member);

/* The same as a number. It may be written as text, as all of DiagnosticSource's values are. */
guint64 tl_builder_get_uint(TlBuilder *builder, TlRequestMember member, guint64 fallback);

/* The same as text, which lasts until the next call; and as a copy that lasts as long as the requests. Both are NULL
 * if the member is missing or empty. */
const char *tl_builder_get_text(TlBuilder *builder, TlRequestMember member);
const char *tl_builder_get_name(TlBuilder *builder, TlRequestMember member);

/* The same as a key that is valid in the event's process; 0 if it is missing. Keys of different members differ. */
guint64 tl_builder_get_key(TlBuilder *builder, TlRequestMember member);

/* Adds an open request that starts with the current event. */
TlPendingRequest *tl_builder_open(TlBuilder *builder);

/* Stores and closes it. If no layer has ended it, `may_go_on` says whether it may still run when the trace ends. */
void tl_builder_finish(TlBuilder *builder, TlPendingRequest *open, gboolean may_go_on);

gboolean tl_builder_has_loss(const TlBuilder *builder, gint64 start, gint64 end);

/* Notes that a slice which cuts through `open` needs the current event. With NULL, the slice needs it in any case. */
void tl_builder_note_context(TlBuilder *builder, TlPendingRequest *open);

/* Sets a flag that says which events a process has. A slice needs the first such event. */
void tl_builder_note_ability(TlBuilder *builder, gboolean *flag);

/* Lent until the next call. NULL on an error, which ends the pass. */
const TlNamedStack *tl_builder_name_stack(TlBuilder *builder, TlStackAt at);

/* Makes one of the request's arrays if it is NULL. FALSE if it is full, and then the request is truncated. */
gboolean tl_open_request_make_room(TlPendingRequest *open, GArray **array, guint element_size);

/* threads.c */

static inline TlThreadState *tl_builder_get_thread(const TlBuilder *builder)
{
    return &builder->threads[builder->event->thread];
}

static inline guint tl_thread_get_depth(const TlThreadState *thread)
{
    return thread->frames != NULL ? thread->frames->len : 0;
}

static inline TlRequestRun *tl_open_request_get_run(const TlPendingRequest *open, guint32 number)
{
    return &g_array_index(open->runs, TlRequestRun, number - 1);
}

/* The run in which the event's thread works for this request, or 0. */
static inline guint32 tl_builder_get_run(const TlBuilder *builder, const TlPendingRequest *open)
{
    return tl_builder_get_thread(builder)->request == open ? tl_builder_get_thread(builder)->run : 0;
}

/* Whether the trace would show it if the event's thread had left the request that it last worked for. */
gboolean tl_builder_is_thread_certain(const TlBuilder *builder);

/* The event's thread turns to this request. `was_working` is as for tl_builder_release(). */
void tl_builder_begin_run(TlBuilder *builder, TlPendingRequest *open, const TlWakeup *wakeup, gboolean was_working);

/* Lists the event's thread as one of its process's pool. */
void tl_builder_note_pool_thread(TlBuilder *builder);

/* Replaces the reference in `*place`. */
void tl_open_request_set(TlPendingRequest **place, TlPendingRequest *open);

/* Starts a pair that lasts at most as long as the request. The second does so for a plain key, unless that is 0. */
TlPair *tl_builder_start_pair(TlBuilder *builder, const TlPairKey *key, TlPendingRequest *open, guint32 step);
void tl_builder_link(TlBuilder *builder, guint64 key, TlPendingRequest *open, guint32 step);

/* Links the event's activity id to a step, if the event begins a new activity. */
void tl_builder_link_new_id(TlBuilder *builder, TlPendingRequest *open, guint32 step);

/* Of the pairs with a key, the one of this thread's request, or else of the request that was last seen; or NULL. */
TlPair *tl_builder_choose_pair(const TlBuilder *builder, guint64 key);

/* The open request that the event's thread last worked for, or NULL. */
TlPendingRequest *tl_builder_get_thread_request(const TlBuilder *builder);

/* The request of the event, by its ids or else its thread. Sets `*step`, if given, to the step whose id it has. */
TlPendingRequest *tl_builder_find_request(TlBuilder *builder, gboolean is_start, guint32 *step);

/* Notes that the event belongs to this request, which may be NULL. If the thread's last event did too, the thread
 * worked for the request in between. */
void tl_builder_note_event(TlBuilder *builder, TlPendingRequest *open);

/* The thread works for no request from `time` on. `was_working` says that it did for its last one until then. */
void tl_builder_release(TlBuilder *builder, guint32 thread, gint64 time, gboolean was_working);

void tl_builder_on_other(TlBuilder *builder);
void tl_builder_on_sample(TlBuilder *builder);
void tl_builder_on_allocation(TlBuilder *builder);

/* layers.c */

void tl_builder_on_request_start(TlBuilder *builder);
void tl_builder_on_request_stop(TlBuilder *builder);
void tl_builder_on_response(TlBuilder *builder);
void tl_builder_on_refusal(TlBuilder *builder);
void tl_builder_on_transfer(TlBuilder *builder);
void tl_builder_on_collection_stop(TlBuilder *builder);

/* The native request of the event. If none is open, one is added that began before the trace; unless it has just
 * finished, and then the result is NULL. */
TlPendingRequest *tl_builder_ensure_native(TlBuilder *builder);

/* logs.c */

void tl_builder_read_logs(TlBuilder *builder);

/* copies.c */

gboolean tl_builder_is_of_one_request(const TlBuilder *builder, guint32 source);

/* NULL if no source is of one request. */
GArray *tl_builder_new_copies(const TlBuilder *builder);

/* Call the first for the request that was just added to the list, and the second after the last one. */
void tl_builder_note_copy(TlBuilder *builder, const TlPendingRequest *open);
void tl_builder_drop_copies(TlBuilder *builder);

/* details.c */

/* These give NULL or -1 if the fact lacks the value. The URL is written to `out`, and the client's address lasts as
 * long as tl_builder_get_text()'s result. */
const char *tl_builder_read_url(TlBuilder *builder, GString *out);
const char *tl_builder_get_client(TlBuilder *builder);
gint64 tl_builder_get_bytes(TlBuilder *builder, TlRequestMember member);

void tl_builder_read_site_and_error(TlBuilder *builder, TlRequest *request);

/* 0 if `text` is NULL or no hexadecimal number. */
guint64 tl_parse_span_id(const char *text);

/* Copies into the request whatever the current fact says of its client, site, ids and route. `url` may be NULL. */
void tl_builder_read_details(TlBuilder *builder, TlRequest *request, const char *url);
void tl_builder_on_details(TlBuilder *builder);

/* spans.c */

/* Free it with g_free(). */
TlSpanBinders *tl_span_binders_new(TlTrace *trace);
void tl_builder_on_span(TlBuilder *builder);
void tl_builder_on_log(TlBuilder *builder);

/* children.c */

/* Whether the start or end of a native layer is that of a child request, and has been dealt with as such. */
gboolean tl_builder_begin_child(TlBuilder *builder, TlLayer layer);
gboolean tl_builder_end_child(TlBuilder *builder, TlLayer layer);
void tl_builder_on_child(TlBuilder *builder);

/* steps.c */

static inline TlOpenStep *tl_open_request_get_step(const TlPendingRequest *open, guint32 number)
{
    return &g_array_index(open->steps, TlOpenStep, number - 1);
}

/* Adds a step, other than a module, that starts with this event. Returns its number, or 0 if there are too many. */
guint32 tl_builder_add_step(TlBuilder *builder, TlPendingRequest *open, TlStepKind kind, const char *name,
                            const char *text);

/* The same for a step that is given whole. Takes its text. */
guint32 tl_open_request_append_step(TlPendingRequest *open, TlStep step);

/* Ends it with this event. `number` may be 0. */
void tl_builder_end_step(TlBuilder *builder, TlPendingRequest *open, guint32 number);

void tl_builder_on_step(TlBuilder *builder);
void tl_builder_on_compilation(TlBuilder *builder);

/* calls.c */

void tl_builder_on_call_create(TlBuilder *builder);
void tl_builder_on_call_start(TlBuilder *builder);
void tl_builder_on_call_stop(TlBuilder *builder);
void tl_builder_on_call_dequeued(TlBuilder *builder);
void tl_builder_on_call_connected(TlBuilder *builder);

/* Notes that the event happens inside a call, if it has the call's activity id. */
void tl_builder_note_call_event(TlBuilder *builder);

/* The current event begins a run. If the await before it read the body of a call, the call lasts until now. */
void tl_builder_extend_streamed_call(TlBuilder *builder, TlPendingRequest *open, const TlRequestRun *run);

/* path/tasks.c */

static inline TlRequestTask *tl_open_request_get_task(const TlPendingRequest *open, guint32 number)
{
    return &g_array_index(open->tasks, TlRequestTask, number - 1);
}

/* The task of its request that the thread is running, or 0. */
guint32 tl_thread_get_task(const TlThreadState *thread);
void tl_thread_forget_frames(TlThreadState *thread);

/* The run has turned out to go on with this task. Unless it is known already, that tells which wait came before. */
void tl_open_request_link_run(TlPendingRequest *open, guint32 run, guint32 task, const TlTaskNames *names);

/* The request ends, and its unfinished tasks become tasks outside any request. */
void tl_builder_detach_tasks(TlBuilder *builder, TlPendingRequest *open);

void tl_builder_on_task_begin(TlBuilder *builder);
void tl_builder_on_task_end(TlBuilder *builder);
void tl_builder_on_task_wait(TlBuilder *builder);
void tl_builder_on_task_resume(TlBuilder *builder);
void tl_builder_on_task_run(TlBuilder *builder);
void tl_builder_on_task_leave(TlBuilder *builder);

/* path/wakeups.c */

/* The cause of whatever the event's thread sets going now. */
TlWakeup tl_builder_get_wakeup(const TlBuilder *builder);
void tl_thread_forget_socket(TlThreadState *thread);

/* If the event that starts a request names the client's socket, finds when its data arrived. */
void tl_builder_find_arrival(TlBuilder *builder, TlPendingRequest *open);

void tl_builder_on_enqueue(TlBuilder *builder);
void tl_builder_on_dequeue(TlBuilder *builder);
void tl_builder_on_pool_idle(TlBuilder *builder);
void tl_builder_on_timer_set(TlBuilder *builder);
void tl_builder_on_timer_fire(TlBuilder *builder);
void tl_builder_on_socket_read(TlBuilder *builder);

/* path/critical-path.c */

/* Sets `path`, marks the runs and steps that are on it, and adds the steps for tasks, awaits and compilation. */
void tl_builder_find_critical_path(TlBuilder *builder, TlPendingRequest *open);
gboolean tl_open_request_is_on_path(const TlPendingRequest *open, guint32 run, gint64 time);

/* Whether the trace has all the events that tell what ended the wait before a run. */
gboolean tl_builder_is_wakeup_known(const TlBuilder *builder, const TlPendingRequest *open, const TlRequestRun *run);

/* The part of a wait, from `since` on, that was spent in the queue of the pool. It may be empty. */
TlStretch tl_wakeup_get_pool_wait(const TlWakeup *wakeup, gint64 since);

/* Appends the TlMethodNames of a task and of those that await it. The second gives a bit for the TlMethodRole of each,
 * up to the first method that is the app's. */
void tl_builder_list_awaiters(const TlBuilder *builder, const TlPendingRequest *open, guint32 number, GArray *methods);
guint tl_builder_find_awaiter_roles(const TlBuilder *builder, const TlPendingRequest *open, guint32 number);

/* split.c */

TlSplitter *tl_splitter_new(TlTrace *trace, const TlRequests *requests, const TlTask *task);
void tl_splitter_free(TlSplitter *splitter);

/* Fills in the waterfall's intervals, split and culprit, and the request's cause and time in the queue. The waterfall
 * must have the request's steps. */
void tl_splitter_run(TlSplitter *splitter, const TlBuilder *builder, TlPendingRequest *open, TlWaterfall *waterfall);
