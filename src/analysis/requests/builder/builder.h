/* The state of the pass over the events, for the files of this folder.
 *
 * builder.c runs the pass, owners.c finds whose an event or a thread is, layers.c begins and ends requests,
 * children.c keeps IIS's child requests within them, steps.c pairs what happens there, diagnostics.c reads
 * DiagnosticSource, and split.c shares out a finished one's time.
 */
#pragma once

#include "analysis/requests/rules.h"
#include "analysis/requests/store.h"
#include "base/hash.h"
#include "store/walk.h"

/* Bounds for a request that goes on and on, and on the work for one event. */
#define TL_MAX_STEPS 100000
#define TL_MAX_CANDIDATES 64
#define TL_MAX_TEXT 8192

#define TL_LAYER_BIT(layer) (1U << (layer))
#define TL_NATIVE_LAYERS (TL_LAYER_BIT(TL_LAYER_HOSTING) - 1)
#define TL_CORE_LAYERS (TL_LAYER_BIT(TL_LAYER_IIS_LOG) - TL_LAYER_BIT(TL_LAYER_HOSTING))

typedef struct {
    TlStep step; /* it owns `text`, unless the step is a module */
    guint64 key; /* what its Stop must have */
    guint64 hint;
    guint32 previous;  /* among the steps that are open, by number */
    gboolean outlived; /* a stage around it has ended, so it may never have a Stop */
} TlOpenStep;

typedef struct TlHolder TlHolder;

/* A request that has not been put away, or a call outside any. Threads keep references to it. */
typedef struct {
    TlRequest request;
    guint32 source;
    GArray *events; /* guint64: the positions of its events, while the context of a slice is sought; or NULL */
    GList link;     /* among all that are open */
    gboolean is_loose;
    gboolean is_finished;
    gboolean has_id;
    gboolean has_alias;
    gboolean is_closing; /* an inner layer of ASP.NET Core has ended, and the outer ones follow on its thread */
    guint begun;         /* bits of layers, like the next two */
    guint ended;
    guint awaited;
    gint64 ended_at; /* when a layer last ended */
    gint64 last_heard;
    guint32 last_thread;
    guint64 context; /* the key of its native id, or 0 */
    char *url;
    const char *failed_in;
    guint32 layer_steps[TL_N_LAYERS];
    guint32 child_step;   /* the innermost child request of IIS's that is running; `previous` has the one around it */
    guint child_events;   /* how many of its own start and end have been seen */
    guint n_inner_starts; /* of ASP.NET or ASP, still without an end, where only they tell of child requests */
    guint32 queue_step;
    const char *queued; /* the queue that it went into at `queued_at`, if a later event shows that it did */
    gint64 queued_at;

    TlHolder *holders;
    guint n_holders;
    GArray *steps;     /* TlOpenStep; NULL until there is one, like the next two */
    GArray *intervals; /* TlThreadInterval */
    GArray *samples;   /* guint64: a stack, with bit 32 set for a wall-clock sample */
    guint32 open_step; /* the latest, by number */

    TlStackAt awaiting; /* the await that it is in */
    TlStackAt longest_await;
    gint64 longest_await_time;
} TlOpenRequest;

/* Ties a key to an open request: an activity id, a task or a call. Those with one key form a chain, latest first. */
struct TlHolder {
    guint64 key;
    TlOpenRequest *open;
    guint32 step; /* by number, or 0 */
    gint64 time;
    gboolean is_linked;
    TlHolder *newer, *older;
    TlHolder *sibling; /* of the same request */
};

typedef struct {
    TlOpenRequest *owner; /* a reference, or NULL */
    gint64 since;
    GArray *samples; /* since then */
    guint64 command; /* the Entity Framework command that it last created */
} TlThreadState;

typedef struct {
    gboolean tells_awaits;
    gboolean tells_idling;
    gboolean has_coverage;
    TlCoverage coverage; /* of its .NET events, once it has had a request */
    guint core_layers;
    TlOpenRequest *sole; /* the one open request without an id, if there is just one; a reference */
    guint n_idless;
    guint n_unpaired; /* Stops to come of requests that were given up */
} TlProcessState;

typedef struct TlSplitter TlSplitter;

typedef struct {
    TlTrace *trace;
    const TlCatalog *catalog;
    TlRequests *requests;
    guint layers;
    GQueue open;
    GHashTable *holders; /* the latest of each key */
    TlThreadState *threads;
    TlProcessState *processes;
    TlIdMap finished[2]; /* the layers that lately finished requests had, by context; the second is the older */
    GArray *logged;      /* TlRequest */
    GArray *losses;      /* TlStretch, in order and apart */
    gboolean lacks_ends; /* a selection left out some events that end requests */
    TlStretch slice;
    GArray *context; /* guint64; not NULL if the pass only seeks the events that `slice` needs, and stores nothing */
    TlSplitter *splitter;
    TlWaterfall *waterfall;
    GByteArray *bytes;
    GString *text;
    GError *error; /* the first */

    /* Of the event at hand. */
    TlWalk *walk;
    const TlEvent *event; /* NULL after the last */
    const TlRequestRule *rule;
    const TlRecord *record; /* NULL until it is decoded */
    guint32 process;
    guint64 id; /* the keys of its activity and related activity, or 0 */
    guint64 related;
} TlBuilder;

/* builder.c */

const TlRecord *tl_builder_decode(TlBuilder *builder);
const TlValue *tl_builder_get_value(TlBuilder *builder, guint field);

/* Text lasts until the next call, and is NULL for a value that is missing or empty. */
const char *tl_builder_get_text(TlBuilder *builder, const TlValue *value);

/* Keys of different `sort`s never meet. This one holds within the event's process, and is 0 for no value. */
guint64 tl_builder_get_key(const TlBuilder *builder, guint64 sort, const TlValue *value);

TlOpenRequest *tl_builder_open(TlBuilder *builder);

/* Puts it away. If no layer has ended it, `may_go_on` says whether it may still be running when the trace ends. */
void tl_builder_finish(TlBuilder *builder, TlOpenRequest *open, gboolean may_go_on);

gboolean tl_builder_has_loss(const TlBuilder *builder, gint64 start, gint64 end);

/* A slice that cuts through `open` needs the event at hand. For NULL, this slice does in any case. */
void tl_builder_note_context(TlBuilder *builder, TlOpenRequest *open);

/* owners.c */

void tl_open_request_set(TlOpenRequest **place, TlOpenRequest *open); /* moves a reference */

void tl_builder_hold(TlBuilder *builder, guint64 key, TlOpenRequest *open, guint32 step);
void tl_builder_unlink(TlBuilder *builder, TlHolder *holder);
TlHolder *tl_builder_get_holder(const TlBuilder *builder, guint64 key); /* the latest, or NULL */

/* The likeliest holder of an id: that of this thread's request, or else of the one last heard of. */
TlHolder *tl_builder_choose_holder(const TlBuilder *builder, guint64 key);

/* The open request that this thread last worked for, or NULL. */
TlOpenRequest *tl_builder_get_owner(const TlBuilder *builder);

/* The request of the event, by its ids or else its thread. Sets `*step`, if given, to the step whose id it has. */
TlOpenRequest *tl_builder_find_request(TlBuilder *builder, gboolean is_start, guint32 *step);

/* The event is this request's. If the thread's last one was too, the time between is an interval. */
void tl_builder_touch(TlBuilder *builder, TlOpenRequest *open);

/* The thread works for no request from `time` on. `was_working` says that it did for its last one until then. */
void tl_builder_release(TlBuilder *builder, guint32 thread, gint64 time, gboolean was_working);

void tl_builder_on_sample(TlBuilder *builder);
void tl_builder_on_task(TlBuilder *builder);

/* layers.c */

/* What a layer tells of a request. Anything may be missing: NULL, 0, or -1 for bytes. */
typedef struct {
    TlLayer layer;
    const char *method; /* interned */
    const char *url;
    guint64 alias; /* the key of ASP.NET Core's request id */
    guint status;
    guint substatus;
    gint64 bytes_sent;
    gint64 bytes_received;
} TlLayerNews;

#define TL_ALIAS_SORT 1

void tl_builder_begin(TlBuilder *builder, const TlLayerNews *news);
void tl_builder_end(TlBuilder *builder, const TlLayerNews *news);
void tl_builder_on_layer(TlBuilder *builder);
void tl_builder_on_rule_fired(TlBuilder *builder);

/* The native request of the event. One that is not open began before the trace, unless it has just finished. */
TlOpenRequest *tl_builder_need_native(TlBuilder *builder);

/* children.c */

/* Whether the start or end of a native layer is that of a child request, and has been dealt with as such. */
gboolean tl_builder_begin_child(TlBuilder *builder, TlLayer layer);
gboolean tl_builder_end_child(TlBuilder *builder, TlLayer layer);
void tl_builder_on_child(TlBuilder *builder);

/* steps.c */

static inline TlOpenStep *tl_open_request_get_step(const TlOpenRequest *open, guint32 number)
{
    return &g_array_index(open->steps, TlOpenStep, number - 1);
}

/* Adds a step that starts with this event, and returns its number; or 0 if there are too many. */
guint32 tl_builder_add_step(TlBuilder *builder, TlOpenRequest *open, TlStepKind kind, const char *name,
                            const char *text);

/* Ends it with this event. `number` may be 0. */
void tl_builder_end_step(TlBuilder *builder, TlOpenRequest *open, guint32 number);

/* `key` may be 0 for a call that is known by its activity or thread. */
void tl_builder_start_call(TlBuilder *builder, TlStepKind kind, guint64 family, guint64 key, const char *text);
void tl_builder_stop_call(TlBuilder *builder, guint64 family, guint64 key, gboolean failed);
void tl_builder_on_step(TlBuilder *builder);
void tl_builder_on_call(TlBuilder *builder);

/* diagnostics.c */

void tl_builder_on_diagnostic(TlBuilder *builder);

/* split.c */

TlSplitter *tl_splitter_new(TlTrace *trace, const TlRequests *requests, const TlTask *task);
void tl_splitter_free(TlSplitter *splitter);

/* Fills in the split and what goes with it, and the request's cause. Drops from the intervals any time in which their
 * threads turn out to have been idle. */
void tl_splitter_run(TlSplitter *splitter, TlWaterfall *waterfall, TlRequest *request, const TlProcessState *process);
