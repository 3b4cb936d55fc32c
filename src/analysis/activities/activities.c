#include "analysis/activities/activities.h"

#include "analysis/activities/pair-input.h"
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

struct TlDurations {
    TlLongArray stops;   /* guint64: the position of each Stop that has a Start */
    TlLongArray lengths; /* gint64 */
};

/* The data of an open pair. */
typedef struct {
    guint32 number; /* of its activity, if activities are listed */
    guint32 depth;
    guint32 kind;
} OpenActivity;

/* It makes either activities or durations, and the other is NULL. */
typedef struct {
    TlTrace *trace;
    TlActivities *activities;
    TlDurations *durations;
    const TlPairRules *rules;
    TlPairer *pairer;
    guint32 run_owner;
    TlPairInput inputs[TL_MAX_WORKERS];
} Builder;

static TlActivity *activity_of(const TlActivities *activities, guint32 number)
{
    return &tl_long_array_index(&activities->list, TlActivity, number);
}

static OpenActivity get_open(const TlPair *pair)
{
    return pair != NULL ? *(const OpenActivity *)tl_pair_get_data(pair) : (OpenActivity){0};
}

/* `start` lacks its time and position if the trace lacks the Start. */
static guint32 add_activity(Builder *builder, const TlPairItem *item, guint32 kind, TlPairEvent start, guint32 parent)
{
    if (builder->activities == NULL)
        return 0;
    TlActivity activity = {
        .start = start.time,
        .end = TL_NO_TIME,
        .start_event = start.position,
        .stop_event = TL_NO_EVENT,
        .id = item->id,
        .kind = kind,
        .parent = parent,
        .start_thread = start.thread,
        .stop_thread = start.thread,
    };
    return (guint32)tl_long_array_append(&builder->activities->list, &activity);
}

static guint32 take_start(Builder *builder, const TlPairItem *item, guint32 kind, TlPairEvent start)
{
    const TlPairOrigin *origin = &item->origin;
    TlPairFlags flags = tl_pair_rules_get_kind(builder->rules, kind)->flags;
    const TlPair *same_id = tl_pairer_find_by_id(builder->pairer, origin->id);

    /* A Start either has a new activity id, or that of the work around it. */
    gboolean reuses_path = origin->is_path && same_id != NULL && get_open(same_id).kind == kind;
    gboolean has_new_id = flags == 0 && (origin->related != 0 || same_id == NULL || reuses_path);
    const TlPair *parent = has_new_id ? tl_pairer_find_by_id(builder->pairer, origin->related) : same_id;
    if (flags & TL_PAIR_LIFETIME)
        parent = NULL;
    else if (get_open(parent).depth >= MAX_DEPTH)
        parent = tl_pairer_get(builder->pairer, parent->parent);

    OpenActivity open = {add_activity(builder, item, kind, start, get_open(parent).number), get_open(parent).depth + 1,
                         kind};
    TlPairKey key = item->key;
    key.id = flags == 0 && (has_new_id || !origin->is_path) ? origin->id : 0;
    TlPair *pair = tl_pairer_start(builder->pairer, &key, start, parent != NULL ? parent->number : 0);
    *(OpenActivity *)tl_pair_get_data(pair) = open;
    tl_pairer_note_event(builder->pairer, pair->parent, start.position);
    return open.number;
}

/* The innermost open activity with the item's activity id, or 0. `position` is that of its last event. */
static guint32 take_inner_events(Builder *builder, const TlPairItem *item, guint64 position)
{
    const TlPair *pair = item->origin.id != 0 ? tl_pairer_find_by_id(builder->pairer, item->origin.id) : NULL;
    if (pair != NULL)
        tl_pairer_note_event(builder->pairer, pair->number, position);
    return get_open(pair).number;
}

static guint32 take_stop(Builder *builder, const TlPairItem *item, guint32 kind, TlPairEvent stop)
{
    const TlPair *pair = tl_pairer_stop(builder->pairer, &item->key, stop);
    tl_pairer_note_event(builder->pairer, pair->parent, stop.position);
    gboolean has_start = pair->start.time != TL_NO_TIME;
    guint32 number = has_start ? get_open(pair).number
                               : add_activity(builder, item, kind, (TlPairEvent){TL_NO_TIME, TL_NO_EVENT, stop.thread},
                                              take_inner_events(builder, item, stop.position));
    if (builder->activities != NULL) {
        TlActivity *activity = activity_of(builder->activities, number);
        activity->end = stop.time;
        activity->stop_event = stop.position;
        activity->stop_thread = stop.thread;
    } else if (has_start) {
        tl_long_array_append(&builder->durations->stops, &stop.position);
        tl_long_array_append(&builder->durations->lengths, &(gint64){stop.time - pair->start.time});
    }
    return number;
}

static void read_block(guint index, guint worker, gpointer data)
{
    Builder *builder = data;
    tl_pair_input_read(&builder->inputs[worker], builder->trace, index);
}

static void pair_block(guint index, guint worker, gpointer data)
{
    Builder *builder = data;
    const TlPairInput *input = &builder->inputs[worker];
    const TlBlock *block = input->block;
    guint64 first_event = tl_trace_get_block(builder->trace, index)->first_event;
    for (const TlPairItem *item = input->items; item != input->items + input->n_items; item++) {
        const TlPairRule *rule = &builder->rules->rules[block->type[item->row]];
        TlPairEvent event = {block->time[item->row], first_event + item->row, block->thread[item->row]};
        guint32 owner = rule->role == TL_PAIR_START  ? take_start(builder, item, rule->kind, event)
                        : rule->role == TL_PAIR_STOP ? take_stop(builder, item, rule->kind, event)
                                                     : take_inner_events(builder, item, first_event + item->last_row);
        if (builder->activities != NULL && owner != builder->run_owner) {
            tl_long_array_append(&builder->activities->run_starts, &event.position);
            tl_long_array_append(&builder->activities->run_owners, &owner);
            builder->run_owner = owner;
        }
    }
}

/* Takes a builder whose first three members are set. */
static gboolean pair_events(Builder *builder, const TlTask *task, GError **error)
{
    builder->rules = tl_pair_rules_get(builder->trace);
    if (builder->rules->kinds->len == 0)
        return TRUE;
    g_autoptr(TlPairer) pairer = builder->pairer = tl_pairer_new(&(TlPairerOptions){.data_size = sizeof(OpenActivity)});
    gboolean ok = tl_walk_blocks(builder->trace, read_block, pair_block, builder, task, error);
    for (guint i = 0; i < G_N_ELEMENTS(builder->inputs); i++)
        tl_pair_input_clear(&builder->inputs[i]);
    return ok;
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
    if (!pair_events(&(Builder){trace, activities}, task, error))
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

/* Where a thread last looked in an array of ascending positions. */
typedef struct {
    gsize last_answer;
    guint64 stretch;
    guint64 n_lookups;
} Place;

static gboolean is_shed_due(Place *place, guint64 position)
{
    if (++place->n_lookups < MIN_LOOKUPS || place->stretch == position / EVENTS_KEPT_RESIDENT)
        return FALSE;
    place->stretch = position / EVENTS_KEPT_RESIDENT;
    place->n_lookups = 0;
    return TRUE;
}

/* How many of the ascending positions are at most `position`. A scan mostly finds its last answer, or the next. */
static gsize count_up_to(const TlLongArray *array, guint64 position, Place *place)
{
    const guint64 *positions = (const guint64 *)(const void *)array->data;
    for (gsize count = place->last_answer; count <= MIN(place->last_answer + 2, array->len); count++)
        if ((count == 0 || positions[count - 1] <= position) && (count == array->len || positions[count] > position))
            return place->last_answer = count;
    return place->last_answer = TL_PARTITION_POINT(array->len, i, positions[i] <= position);
}

guint32 tl_activities_find(const TlActivities *activities, guint64 position)
{
    static _Thread_local Place place;
    if (is_shed_due(&place, position))
        tl_activities_shed(activities);
    return tl_long_array_index(&activities->run_owners, guint32,
                               count_up_to(&activities->run_starts, position, &place) - 1);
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

static TlDurations *durations_new(void)
{
    return g_memdup2(&(TlDurations){{sizeof(guint64)}, {sizeof(gint64)}}, sizeof(TlDurations));
}

static void free_durations(gpointer data)
{
    TlDurations *durations = data;
    tl_long_array_clear(&durations->stops);
    tl_long_array_clear(&durations->lengths);
    g_free(durations);
}

static gpointer build_durations(TlTrace *trace, const TlTask *task, GError **error)
{
    TlDurations *durations = durations_new();
    if (!pair_events(&(Builder){trace, NULL, durations}, task, error))
        g_clear_pointer(&durations, free_durations);
    return durations;
}

static gpointer transfer_durations(TlMemoFile *file, TlTrace *trace, gpointer result)
{
    TlDurations *durations = result != NULL ? result : durations_new();
    tl_memo_file_long_array(file, &durations->stops, NULL);
    tl_memo_file_long_array(file, &durations->lengths, NULL);
    return durations;
}

const TlDurations *tl_durations_get(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build_durations, free_durations, "durations", transfer_durations};
    return tl_trace_get_memo(trace, &memo, task, error);
}

gint64 tl_durations_find(const TlDurations *durations, guint64 position)
{
    static _Thread_local Place place;
    if (is_shed_due(&place, position)) {
        tl_long_array_shed(&durations->stops);
        tl_long_array_shed(&durations->lengths);
    }
    gsize count = count_up_to(&durations->stops, position, &place);
    return count > 0 && tl_long_array_index(&durations->stops, guint64, count - 1) == position
               ? tl_long_array_index(&durations->lengths, gint64, count - 1)
               : TL_NO_TIME;
}
