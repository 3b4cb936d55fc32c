#include "analysis/activities/activities.h"

#include "analysis/activities/pair-rules.h"
#include "base/hash.h"
#include "base/long-array.h"
#include "model/activity-path.h"
#include "store/walk.h"

/* Bounds on the work per event, for traces whose Starts never stop. */
#define MAX_CANDIDATES 64
#define MAX_DEPTH 64

/* A thread that has read through this many events, in this many questions or more, lets go of their pages. */
#define EVENTS_KEPT_RESIDENT (1 << 20)
#define FEW_QUESTIONS 256
#define ACTIVITIES_PER_STEP 65536

struct TlActivities {
    const TlCatalog *catalog;
    const TlPairRules *rules;
    TlLongArray list; /* TlActivity */

    /* Runs of events that belong to one activity: where each begins, and whose it is. */
    TlLongArray run_starts;
    TlLongArray run_owners;
};

/* The open activities hang in two sets of chains, latest first. */
typedef enum {
    BY_KEY,
    BY_ID,
    N_CHAINS,
} Chain;

typedef struct {
    guint64 hashes[N_CHAINS]; /* 0 where it is in no chain */
    guint32 next[N_CHAINS];
    guint64 hint;
    guint64 last_heard; /* the position of the last event in or below it */
    guint32 n_open_children;
    guint32 depth;
} Progress;

typedef struct {
    TlActivities *activities;
    TlWalk *walk;
    TlLongArray *progress; /* for each activity */
    TlIdMap heads[N_CHAINS];

    /* Of the event at hand. */
    const TlEvent *event;
    const TlPairRule *rule;
    guint32 process;
    TlGuid id;
    gboolean is_path;
} Builder;

static TlActivity *activity_of(const TlActivities *activities, guint32 number)
{
    return &tl_long_array_index(&activities->list, TlActivity, number);
}

static Progress *progress_of(const Builder *builder, guint32 number)
{
    return &tl_long_array_index(builder->progress, Progress, number);
}

static guint64 hash_value(guint64 hash, const TlValue *value)
{
    if (value == NULL || value->kind >= TL_VALUE_ARRAY)
        return hash;
    return tl_hash_mix(hash, value->kind <= TL_VALUE_REAL ? value->number : tl_hash_bytes(value->data, value->size));
}

/* A path means something only within its process, and any other id everywhere. */
static guint64 hash_id(const Builder *builder, const TlGuid *id)
{
    return tl_hash_mix(tl_hash_bytes(id, sizeof *id), builder->is_path ? builder->process : 0) | 1;
}

static guint64 hash_key(const Builder *builder, const TlRecord *record)
{
    const TlPairRule *rule = builder->rule;
    guint64 hash = tl_hash_mix(0, rule->kind);
    if (rule->one_per_process || rule->key != NULL)
        return hash_value(tl_hash_mix(hash, builder->process), tl_record_get(record, rule->key)) | 1;
    return tl_hash_mix(hash, tl_guid_is_none(&builder->id) ? builder->event->thread : hash_id(builder, &builder->id)) |
           1;
}

static guint64 hash_hint(const Builder *builder, const TlRecord *record)
{
    guint64 hash = 0;
    for (guint i = 0; i < MIN(builder->rule->n_hints, record->n_values); i++)
        hash = hash_value(hash, &record->values[i]);
    return hash;
}

static void link_chain(Builder *builder, Chain chain, guint64 hash, guint32 number)
{
    progress_of(builder, number)->hashes[chain] = hash;
    progress_of(builder, number)->next[chain] = tl_id_map_get(&builder->heads[chain], hash);
    tl_id_map_set(&builder->heads[chain], hash, number);
}

/* The first open activity of a chain from `number` on. Those that have stopped are unlinked as they are met. */
static guint32 skip_stopped(const Builder *builder, Chain chain, guint32 number)
{
    while (number != 0 && activity_of(builder->activities, number)->stop_event != TL_NO_EVENT)
        number = progress_of(builder, number)->next[chain];
    return number;
}

/* The likeliest open activity of a chain; for a Stop, one with its `hint`. */
static guint32 choose(Builder *builder, Chain chain, guint64 hash, const guint64 *hint)
{
    guint32 number = tl_id_map_get(&builder->heads[chain], hash), best = 0;
    guint64 best_score = 0;
    for (guint i = 0; number != 0 && i < MAX_CANDIDATES; i++) {
        Progress *progress = progress_of(builder, number);
        guint64 score = progress->last_heard;
        if (hint != NULL)
            score |= (guint64)(progress->hint == *hint) << 63 | (guint64)(progress->n_open_children == 0) << 62;
        if (best == 0 || score > best_score) {
            best = number;
            best_score = score;
        }
        number = progress->next[chain] = skip_stopped(builder, chain, progress->next[chain]);
    }
    return best;
}

static guint32 find_holder(Builder *builder, const TlGuid *id)
{
    return id != NULL && !tl_guid_is_none(id) ? choose(builder, BY_ID, hash_id(builder, id), NULL) : 0;
}

static guint32 add_activity(Builder *builder, guint32 parent)
{
    guint32 thread = builder->event->thread;
    if (progress_of(builder, parent)->depth >= MAX_DEPTH)
        parent = activity_of(builder->activities, parent)->parent;
    TlActivity activity = {TL_NO_TIME,          TL_NO_TIME, TL_NO_EVENT, TL_NO_EVENT, builder->id,
                           builder->rule->kind, parent,     thread,      thread};
    Progress progress = {.depth = progress_of(builder, parent)->depth + 1};
    tl_long_array_append(builder->progress, &progress);
    return (guint32)tl_long_array_append(&builder->activities->list, &activity);
}

static guint32 start(Builder *builder, const TlRecord *record)
{
    TlActivities *activities = builder->activities;
    TlPairFlags flags = tl_activities_get_kind(activities, builder->rule->kind)->flags;
    const TlGuid *related = builder->event->related;
    guint32 holder = find_holder(builder, &builder->id);

    /* A Start either brings an id of its own, or merely carries that of the work around it. */
    gboolean reuses_path =
        builder->is_path && holder != 0 && activity_of(activities, holder)->kind == builder->rule->kind;
    gboolean brings_id = flags == 0 && (related != NULL || holder == 0 || reuses_path);
    guint32 parent = flags & TL_PAIR_LIFETIME ? 0 : brings_id ? find_holder(builder, related) : holder;

    guint32 number = add_activity(builder, parent);
    TlActivity *activity = activity_of(activities, number);
    activity->start = builder->event->time;
    activity->start_event = tl_walk_get_position(builder->walk);
    progress_of(builder, activity->parent)->n_open_children++;
    progress_of(builder, number)->hint = hash_hint(builder, record);
    link_chain(builder, BY_KEY, hash_key(builder, record), number);
    if (!tl_guid_is_none(&builder->id) && flags == 0 && (brings_id || !builder->is_path))
        link_chain(builder, BY_ID, hash_id(builder, &builder->id), number);
    return number;
}

static guint32 stop(Builder *builder, const TlRecord *record)
{
    guint32 number = choose(builder, BY_KEY, hash_key(builder, record), &(guint64){hash_hint(builder, record)});
    if (number != 0)
        progress_of(builder, activity_of(builder->activities, number)->parent)->n_open_children--;
    else
        number = add_activity(builder, find_holder(builder, &builder->id));
    TlActivity *activity = activity_of(builder->activities, number);
    activity->end = builder->event->time;
    activity->stop_event = tl_walk_get_position(builder->walk);
    activity->stop_thread = builder->event->thread;
    for (Chain chain = 0; chain < N_CHAINS; chain++) {
        guint64 hash = progress_of(builder, number)->hashes[chain];
        if (hash != 0 && tl_id_map_get(&builder->heads[chain], hash) == number)
            tl_id_map_set(&builder->heads[chain], hash, skip_stopped(builder, chain, number));
    }
    return number;
}

static guint32 attribute(Builder *builder, const TlEvent *event)
{
    const TlCatalog *catalog = builder->activities->catalog;
    const TlPairRule *rule = &builder->activities->rules->rules[event->type];
    if (rule->role == TL_ROLE_NONE && rule->context == NULL && event->activity == NULL)
        return 0;
    const TlRecord *record = rule->role != TL_ROLE_NONE || rule->context != NULL ? tl_walk_decode(builder->walk) : NULL;
    builder->event = event;
    builder->rule = rule;
    builder->process = tl_catalog_get_thread(catalog, event->thread)->process;
    builder->id = rule->context != NULL     ? tl_value_get_guid(tl_record_get(record, rule->context))
                  : event->activity != NULL ? *event->activity
                                            : (TlGuid){{0}};
    builder->is_path = tl_activity_id_is_path(&builder->id, tl_catalog_get_process(catalog, builder->process)->pid);
    return rule->role == TL_ROLE_START  ? start(builder, record)
           : rule->role == TL_ROLE_STOP ? stop(builder, record)
                                        : find_holder(builder, &builder->id);
}

static void free_activities(gpointer data)
{
    TlActivities *activities = data;
    tl_long_array_clear(&activities->list);
    tl_long_array_clear(&activities->run_starts);
    tl_long_array_clear(&activities->run_owners);
    g_free(activities);
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    TlActivities *activities = g_new(TlActivities, 1);
    *activities = (TlActivities){tl_trace_get_catalog(trace),
                                 tl_pair_rules_get(trace),
                                 {sizeof(TlActivity)},
                                 {sizeof(guint64)},
                                 {sizeof(guint32)}};
    tl_long_array_append(&activities->list, &(TlActivity){0});
    tl_long_array_append(&activities->run_starts, &(guint64){0});
    tl_long_array_append(&activities->run_owners, &(guint32){0});
    if (activities->rules->kinds->len == 0)
        return activities;

    g_autoptr(TlWalk) walk = tl_walk_new(trace, NULL, TL_BLOCK_THREAD | TL_BLOCK_ACTIVITY | TL_BLOCK_PAYLOAD, task);
    g_auto(TlLongArray) progress = {sizeof(Progress)};
    tl_long_array_append(&progress, &(Progress){0});
    Builder builder = {activities, walk, &progress};
    guint32 run_owner = 0;
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        guint32 owner = attribute(&builder, event);
        guint64 position = tl_walk_get_position(walk);
        for (guint32 number = owner; number != 0; number = activity_of(activities, number)->parent)
            progress_of(&builder, number)->last_heard = position;
        if (owner != run_owner) {
            tl_long_array_append(&activities->run_starts, &position);
            tl_long_array_append(&activities->run_owners, &owner);
            run_owner = owner;
        }
    }
    for (Chain chain = 0; chain < N_CHAINS; chain++)
        tl_id_map_clear(&builder.heads[chain]);
    if (!tl_task_check(task, error))
        g_clear_pointer(&activities, free_activities);
    return activities;
}

const TlActivities *tl_activities_get(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build, free_activities};
    return tl_trace_get_memo(trace, &memo, task, error);
}

guint32 tl_activities_get_count(const TlActivities *activities)
{
    return (guint32)activities->list.len - 1;
}

const TlActivity *tl_activities_get_one(const TlActivities *activities, guint32 number)
{
    return activity_of(activities, number);
}

const TlPairKind *tl_activities_get_kind(const TlActivities *activities, guint32 kind)
{
    return &g_array_index(activities->rules->kinds, TlPairKind, kind);
}

void tl_activities_shed(const TlActivities *activities)
{
    tl_long_array_shed(&activities->list);
    tl_long_array_shed(&activities->run_starts);
    tl_long_array_shed(&activities->run_owners);
}

gboolean tl_activities_step(const TlActivities *activities, guint32 number, const TlTask *task, GError **error)
{
    if (number % ACTIVITIES_PER_STEP != 0)
        return TRUE;
    tl_activities_shed(activities);
    return tl_task_check(task, error);
}

static void shed_when_due(const TlActivities *activities, guint64 position)
{
    static _Thread_local guint64 stretch, n_questions;
    if (++n_questions < FEW_QUESTIONS || stretch == position / EVENTS_KEPT_RESIDENT)
        return;
    stretch = position / EVENTS_KEPT_RESIDENT;
    n_questions = 0;
    tl_activities_shed(activities);
}

guint32 tl_activities_find(const TlActivities *activities, guint64 position)
{
    shed_when_due(activities, position);
    const guint64 *starts = &tl_long_array_index(&activities->run_starts, guint64, 0);
    gsize low = 0, high = activities->run_starts.len;
    while (high - low > 1) {
        gsize middle = low + (high - low) / 2;
        *(starts[middle] <= position ? &low : &high) = middle;
    }
    return tl_long_array_index(&activities->run_owners, guint32, low);
}

gboolean tl_activities_is_within(const TlActivities *activities, guint32 inner, guint32 outer)
{
    while (inner > outer)
        inner = activity_of(activities, inner)->parent;
    return inner == outer;
}

void tl_activities_append_label(const TlActivities *activities, guint32 number, GString *out)
{
    const TlActivity *activity = activity_of(activities, number);
    g_string_append(out, tl_activities_get_kind(activities, activity->kind)->name);
    if (tl_guid_is_none(&activity->id))
        return;
    tl_activity_id_append(g_string_append_c(out, '('), &activity->id,
                          tl_catalog_get_process_of(activities->catalog, activity->start_thread)->pid);
    g_string_append_c(out, ')');
}
