#include "analysis/activities/activities.h"

#include "base/search.h"
#include "model/activity-path.h"
#include "store/memo-file.h"
#include "store/walk.h"

/* Bounds the work per event, for traces whose Starts never stop. */
#define MAX_DEPTH 64

/* A thread releases the resident pages when it has moved on by this many events, in at least this many lookups. */
#define EVENTS_KEPT_RESIDENT (1 << 20)
#define MIN_LOOKUPS 256
#define ACTIVITIES_PER_STEP 65536

struct TlActivities {
    const TlCatalog *catalog;
    const TlPairRules *rules;
    TlLongArray list; /* TlActivity */

    /* Runs of events that belong to one activity: the position of each run's first event, and its activity. */
    TlLongArray run_starts;
    TlLongArray run_owners;
};

/* The data of an open pair. */
typedef struct {
    guint32 number; /* of its activity */
    guint32 depth;
} OpenActivity;

typedef struct {
    TlActivities *activities;
    TlWalk *walk;
    TlPairer *pairer;

    /* Of the current event. */
    const TlEvent *event;
    const TlPairRule *rule;
    TlGuid id;
    TlPairOrigin origin;
} Builder;

static TlActivity *activity_of(const TlActivities *activities, guint32 number)
{
    return &tl_long_array_index(&activities->list, TlActivity, number);
}

static OpenActivity get_open(const TlPair *pair)
{
    return pair != NULL ? *(const OpenActivity *)tl_pair_get_data(pair) : (OpenActivity){0};
}

static guint32 add_activity(Builder *builder, guint32 parent)
{
    TlActivity activity = {
        .start = TL_NO_TIME,
        .end = TL_NO_TIME,
        .start_event = TL_NO_EVENT,
        .stop_event = TL_NO_EVENT,
        .id = builder->id,
        .kind = builder->rule->kind,
        .parent = parent,
        .start_thread = builder->event->thread,
        .stop_thread = builder->event->thread,
    };
    return (guint32)tl_long_array_append(&builder->activities->list, &activity);
}

static guint32 take_start(Builder *builder, TlPairKey key, TlPairEvent start)
{
    TlActivities *activities = builder->activities;
    const TlPairOrigin *origin = &builder->origin;
    TlPairFlags flags = tl_activities_get_kind(activities, builder->rule->kind)->flags;
    const TlPair *same_id = tl_pairer_find_by_id(builder->pairer, origin->id);

    /* A Start either has a new activity id, or that of the work around it. */
    gboolean reuses_path = origin->is_path && same_id != NULL &&
                           activity_of(activities, get_open(same_id).number)->kind == builder->rule->kind;
    gboolean has_new_id = flags == 0 && (origin->related != 0 || same_id == NULL || reuses_path);
    const TlPair *parent = has_new_id ? tl_pairer_find_by_id(builder->pairer, origin->related) : same_id;
    if (flags & TL_PAIR_LIFETIME)
        parent = NULL;
    else if (get_open(parent).depth >= MAX_DEPTH)
        parent = tl_pairer_get(builder->pairer, parent->parent);

    OpenActivity open = {add_activity(builder, get_open(parent).number), get_open(parent).depth + 1};
    activity_of(activities, open.number)->start = start.time;
    activity_of(activities, open.number)->start_event = start.position;
    key.id = flags == 0 && (has_new_id || !origin->is_path) ? origin->id : 0;
    TlPair *pair = tl_pairer_start(builder->pairer, &key, start, parent != NULL ? parent->number : 0);
    *(OpenActivity *)tl_pair_get_data(pair) = open;
    tl_pairer_note_event(builder->pairer, pair->parent, start.position);
    return open.number;
}

/* The innermost open activity with the event's activity id, or 0. */
static guint32 take_inner_event(Builder *builder)
{
    const TlPair *pair = tl_pairer_find_by_id(builder->pairer, builder->origin.id);
    if (pair != NULL)
        tl_pairer_note_event(builder->pairer, pair->number, tl_walk_get_position(builder->walk));
    return get_open(pair).number;
}

static guint32 take_stop(Builder *builder, TlPairKey key, TlPairEvent stop)
{
    const TlPair *pair = tl_pairer_stop(builder->pairer, &key, stop);
    tl_pairer_note_event(builder->pairer, pair->parent, stop.position);
    guint32 number =
        pair->start.time != TL_NO_TIME ? get_open(pair).number : add_activity(builder, take_inner_event(builder));
    TlActivity *activity = activity_of(builder->activities, number);
    activity->end = stop.time;
    activity->stop_event = stop.position;
    activity->stop_thread = stop.thread;
    return number;
}

/* Returns the number of the activity that the event starts, stops or happens in. */
static guint32 take_event(Builder *builder, const TlEvent *event)
{
    const TlPairRule *rule = &builder->activities->rules->rules[event->type];
    if (rule->role == TL_PAIR_NONE && rule->context == NULL && event->activity == NULL)
        return 0;
    const TlRecord *record = rule->role != TL_PAIR_NONE || rule->context != NULL ? tl_walk_decode(builder->walk) : NULL;
    builder->event = event;
    builder->rule = rule;
    builder->id = rule->context != NULL     ? tl_value_get_guid(tl_record_get(record, rule->context))
                  : event->activity != NULL ? *event->activity
                                            : (TlGuid){{0}};
    builder->origin = tl_pair_origin(builder->activities->catalog, event, &builder->id, 0);
    if (rule->role == TL_PAIR_NONE)
        return take_inner_event(builder);
    TlPairKey key = tl_pair_rule_get_key(rule, &builder->origin, record);
    TlPairEvent pair_event = tl_pair_event(event, tl_walk_get_position(builder->walk));
    return rule->role == TL_PAIR_START ? take_start(builder, key, pair_event) : take_stop(builder, key, pair_event);
}

static void free_activities(gpointer data)
{
    TlActivities *activities = data;
    tl_long_array_clear(&activities->list);
    tl_long_array_clear(&activities->run_starts);
    tl_long_array_clear(&activities->run_owners);
    g_free(activities);
}

static TlActivities *activities_new(TlTrace *trace)
{
    TlActivities *activities = g_new(TlActivities, 1);
    *activities = (TlActivities){tl_trace_get_catalog(trace),
                                 tl_pair_rules_get(trace),
                                 {sizeof(TlActivity)},
                                 {sizeof(guint64)},
                                 {sizeof(guint32)}};
    return activities;
}

static gpointer transfer(TlMemoFile *file, TlTrace *trace, gpointer result)
{
    TlActivities *activities = result != NULL ? result : activities_new(trace);
    tl_memo_file_long_array(file, &activities->list, NULL);
    tl_memo_file_long_array(file, &activities->run_starts, NULL);
    tl_memo_file_long_array(file, &activities->run_owners, NULL);
    return activities;
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    TlActivities *activities = activities_new(trace);
    tl_long_array_append(&activities->list, &(TlActivity){0});
    tl_long_array_append(&activities->run_starts, &(guint64){0});
    tl_long_array_append(&activities->run_owners, &(guint32){0});
    if (activities->rules->kinds->len == 0)
        return activities;

    g_autoptr(TlWalk) walk = tl_walk_new(trace, NULL, TL_BLOCK_THREAD | TL_BLOCK_ACTIVITY | TL_BLOCK_PAYLOAD, task);
    g_autoptr(TlPairer) pairer = tl_pairer_new(&(TlPairerOptions){.data_size = sizeof(OpenActivity)});
    Builder builder = {activities, walk, pairer};
    guint32 run_owner = 0;
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        guint32 owner = take_event(&builder, event);
        if (owner != run_owner) {
            tl_long_array_append(&activities->run_starts, &(guint64){tl_walk_get_position(walk)});
            tl_long_array_append(&activities->run_owners, &owner);
            run_owner = owner;
        }
    }
    if (!tl_task_check(task, error))
        g_clear_pointer(&activities, free_activities);
    return activities;
}

const TlActivities *tl_activities_get(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build, free_activities, "activities", transfer};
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
    return tl_pair_rules_get_kind(activities->rules, kind);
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
    static _Thread_local guint64 stretch, n_lookups;
    if (++n_lookups < MIN_LOOKUPS || stretch == position / EVENTS_KEPT_RESIDENT)
        return;
    stretch = position / EVENTS_KEPT_RESIDENT;
    n_lookups = 0;
    tl_activities_shed(activities);
}

guint32 tl_activities_find(const TlActivities *activities, guint64 position)
{
    shed_when_due(activities, position);
    const guint64 *starts = &tl_long_array_index(&activities->run_starts, guint64, 0);
    gsize next_run = TL_PARTITION_POINT(activities->run_starts.len, i, starts[i] <= position);
    return tl_long_array_index(&activities->run_owners, guint32, next_run - 1);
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
