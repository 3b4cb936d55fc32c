#include "analysis/stacks/scan/thread-activities.h"

#include "base/search.h"
#include "store/walk.h"

/* Starts whose Stops are missing can nest without end. Deeper activities count as their ancestor at this depth. */
#define MAX_DEPTH 32

typedef struct {
    gint64 start;
    gint64 end;
    guint32 activity;
} Stretch;

typedef struct {
    guint32 work; /* the activity itself, or the nearest one round it that counts */
    guint32 chain;
    guint32 depth;
} Place;

struct TlThreadActivities {
    const TlActivities *activities;
    Place *places;
    TlPaths chains;
    GArray **stretches; /* for each thread, or NULL */
    guint n_threads;
};

static void free_all(gpointer data)
{
    TlThreadActivities *self = data;
    for (guint i = 0; i < self->n_threads; i++)
        g_clear_pointer(&self->stretches[i], g_array_unref);
    g_free(self->stretches);
    g_free(self->places);
    tl_paths_clear(&self->chains);
    g_free(self);
}

static gboolean find_places(TlThreadActivities *self, const TlTask *task, GError **error)
{
    guint32 count = tl_activities_get_count(self->activities);
    self->places = g_new0(Place, count + 1);
    tl_paths_init(&self->chains);
    for (guint32 i = 1; i <= count; i++) {
        if (!tl_activities_step(self->activities, i, task, error))
            return FALSE;
        const TlActivity *activity = tl_activities_get_one(self->activities, i);
        Place outer = self->places[activity->parent];
        TlPairFlags flags = tl_activities_get_kind(self->activities, activity->kind)->flags;
        if (flags & (TL_PAIR_LIFETIME | TL_PAIR_RUNTIME) || outer.depth == MAX_DEPTH)
            self->places[i] = outer;
        else
            self->places[i] = (Place){i, tl_paths_extend(&self->chains, outer.chain, activity->kind), outer.depth + 1};
    }
    tl_paths_seal(&self->chains);
    return TRUE;
}

static guint32 get_outer(const TlThreadActivities *self, guint32 work)
{
    return self->places[tl_activities_get_one(self->activities, work)->parent].work;
}

static guint32 find_shared(const TlThreadActivities *self, guint32 a, guint32 b)
{
    while (a != b && a != 0 && b != 0) {
        guint32 *later = a > b ? &a : &b;
        *later = get_outer(self, *later);
    }
    return MIN(a, b);
}

static void add_stretch(GArray **stretches, Stretch stretch)
{
    if (stretch.activity == 0 || stretch.start == stretch.end)
        return;
    if (*stretches == NULL)
        *stretches = g_array_new(FALSE, FALSE, sizeof stretch);
    Stretch *last = (*stretches)->len > 0 ? &g_array_index(*stretches, Stretch, (*stretches)->len - 1) : NULL;
    if (last != NULL && last->end == stretch.start && last->activity == stretch.activity)
        last->end = stretch.end;
    else
        g_array_append_val(*stretches, stretch);
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlActivities *activities = tl_activities_get(trace, task, error);
    if (activities == NULL)
        return NULL;
    TlThreadActivities *self = g_new0(TlThreadActivities, 1);
    self->activities = activities;
    self->n_threads = tl_trace_get_catalog(trace)->threads->len;
    self->stretches = g_new0(GArray *, self->n_threads);
    if (!find_places(self, task, error)) {
        free_all(self);
        return NULL;
    }

    g_autofree Stretch *open = g_new0(Stretch, self->n_threads);
    g_autoptr(TlWalk) walk = tl_walk_new(trace, NULL, TL_BLOCK_THREAD, task);
    for (const TlEvent *event; self->chains.count > 1 && (event = tl_walk_next(walk)) != NULL;) {
        guint64 position = tl_walk_get_position(walk);
        guint32 work = self->places[tl_activities_find(activities, position)].work;
        if (work == 0 || event->thread == 0)
            continue;
        Stretch *last = &open[event->thread];
        add_stretch(&self->stretches[event->thread],
                    (Stretch){last->start, event->time, find_shared(self, last->activity, work)});
        gboolean stops = tl_activities_get_one(activities, work)->stop_event == position;
        *last = (Stretch){.start = event->time, .activity = stops ? get_outer(self, work) : work};
    }
    if (!tl_task_check(task, error))
        g_clear_pointer(&self, free_all);
    return self;
}

const TlThreadActivities *tl_thread_activities_get(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build, free_all};
    return tl_trace_get_memo(trace, &memo, task, error);
}

const TlActivities *tl_thread_activities_get_all(const TlThreadActivities *self)
{
    return self->activities;
}

guint32 tl_thread_activities_find(const TlThreadActivities *self, guint32 thread, gint64 time, gint64 *until)
{
    const GArray *stretches = self->stretches[thread];
    guint count = stretches != NULL ? stretches->len : 0;
    gsize first = TL_PARTITION_POINT(count, i, g_array_index(stretches, Stretch, i).end <= time);
    *until = G_MAXINT64;
    if (first == count)
        return 0;
    const Stretch *next = &g_array_index(stretches, Stretch, first);
    *until = next->start <= time ? next->end : next->start;
    return next->start <= time ? next->activity : 0;
}

const TlPaths *tl_thread_activities_get_chains(const TlThreadActivities *self)
{
    return &self->chains;
}

guint32 tl_thread_activities_get_chain(const TlThreadActivities *self, guint32 activity)
{
    return self->places[activity].chain;
}
