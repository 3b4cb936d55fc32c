/* Start/Stop activities as bars, each below its parent. */
#include "analysis/timeline/timeline-data.h"

#include "analysis/activities/activities.h"

#define NO_LANE G_MAXUINT8

static void dress(gconstpointer activities, guint32 number, TlPiece *piece)
{
    /* Red is kept for what failed. */
    static const guint8 hues[] = {3, 5, 7, 8, 0, 6, 2, 1};
    guint32 kind = tl_activities_get_one(activities, number)->kind;
    piece->label = tl_activities_get_kind(activities, kind)->name;
    piece->hue = hues[kind % G_N_ELEMENTS(hues)];
}

static void describe(const TlTimeline *timeline, gconstpointer activities, guint32 number, TlPick *pick)
{
    const TlActivity *activity = tl_activities_get_one(activities, number);
    GString *label = g_string_new(NULL);
    tl_activities_append_label(activities, number, label);
    pick->title = g_string_free(label, FALSE);
    if (activity->start == TL_NO_TIME)
        tl_pick_add(pick, _("Incomplete"), g_strdup(_("Its Start is not in the trace")));
    else if (activity->end == TL_NO_TIME)
        tl_pick_add(pick, _("Incomplete"), g_strdup(_("Its Stop is not in the trace")));
    tl_pick_add(pick, _("Provider"), g_strdup(tl_activities_get_kind(activities, activity->kind)->provider));
    tl_pick_set_thread(pick, timeline, activity->start_thread);
    pick->activity = activity->id;
    /* With an id, its events are found by that, on whatever thread they happen. */
    if (!tl_guid_is_none(&activity->id) || activity->start_thread != activity->stop_thread)
        pick->thread = 0;
}

static void shed(gconstpointer activities)
{
    tl_activities_shed(activities);
}

static gint64 get_end(const TlActivities *activities, const guint64 *overruns, guint32 number)
{
    const TlActivity *one = tl_activities_get_one(activities, number);
    return (gint64)((guint64)MAX(one->start, one->end) + overruns[number]);
}

/* One that lacks an end is drawn as far as it is known to have lasted: to the last time heard of inside it. Only those
 * have their overrun written, so the pages of the others take no memory. */
static gboolean measure(const TlActivities *activities, guint64 *overruns, guint8 *heights, const TlTask *task,
                        GError **error)
{
    for (guint32 i = tl_activities_get_count(activities); i > 0; i--) {
        if (!tl_activities_step(activities, i, task, error))
            return FALSE;
        guint32 parent = tl_activities_get_one(activities, i)->parent;
        heights[i] = MAX(heights[i], 1);
        if (parent == 0)
            continue;
        heights[parent] = CLAMP(heights[i] + 1, heights[parent], TL_MAX_LANES);
        gint64 end = get_end(activities, overruns, i), known = get_end(activities, overruns, parent);
        if (tl_activities_get_one(activities, parent)->end == TL_NO_TIME && end > known)
            overruns[parent] += (guint64)end - (guint64)known;
    }
    return TRUE;
}

gboolean tl_bar_sets_read_activities(TlBarSets *sets, TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlBarKind kind = {dress, describe, shed};
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    const TlActivities *activities = tl_activities_get(trace, task, error);
    if (activities == NULL)
        return FALSE;
    guint32 count = tl_activities_get_count(activities);
    g_autofree guint64 *overruns = g_new0(guint64, count + 1);
    g_autofree guint8 *heights = g_new0(guint8, count + 1);
    g_autofree guint8 *lanes = g_new0(guint8, count + 1);
    if (!measure(activities, overruns, heights, task, error))
        return FALSE;
    lanes[0] = NO_LANE;

    for (guint32 i = 1; i <= count; i++) {
        if (!tl_activities_step(activities, i, task, error))
            return FALSE;
        const TlActivity *one = tl_activities_get_one(activities, i);
        lanes[i] = NO_LANE;
        if (tl_activities_get_kind(activities, one->kind)->flags & TL_PAIR_LIFETIME)
            continue;
        guint32 process = tl_catalog_get_thread(catalog, one->start_thread)->process;
        TlBarSet *set = g_hash_table_lookup(sets->activities, GUINT_TO_POINTER(process));
        if (set == NULL) {
            set = g_new(TlBarSet, 1);
            *set = (TlBarSet){&kind, activities};
            g_hash_table_insert(sets->activities, GUINT_TO_POINTER(process), set);
        }
        TlBar bar = {one->start != TL_NO_TIME ? one->start : one->end, get_end(activities, overruns, i), i};
        gboolean is_nested =
            lanes[one->parent] != NO_LANE &&
            tl_catalog_get_thread(catalog, tl_activities_get_one(activities, one->parent)->start_thread)->process ==
                process;
        lanes[i] = is_nested ? tl_lanes_add_below(&set->lanes, bar, lanes[one->parent])
                             : tl_lanes_add(&set->lanes, bar, heights[i]);
    }
    return tl_task_check(task, error);
}
