/* Start/Stop activities as bars, each below its parent. */
#include "analysis/timeline/timeline-data.h"

#include "analysis/activities/activities.h"
#include "store/memo-file.h"

#define NO_LANE G_MAXUINT8

static void style(gconstpointer activities, guint32 number, TlPiece *piece)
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

static void release_memory(gconstpointer activities)
{
    tl_activities_shed(activities);
}

static gint64 get_end(const TlActivities *activities, const guint64 *overruns, guint32 number)
{
    const TlActivity *one = tl_activities_get_one(activities, number);
    return (gint64)((guint64)MAX(one->start, one->end) + overruns[number]);
}

/* Finds how many lanes each activity needs. One without a Stop is drawn up to the end of its last child: the overrun is
 * the time that this adds. It is written only for those, so most pages of `overruns` take no memory. */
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

static gboolean read_tracks(TlTrackData *data, TlTrace *trace, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    const TlActivities *activities = tl_activities_get(trace, task, error);
    if (activities == NULL)
        return FALSE;
    data->source = activities;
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
        TlLanes *own = tl_track_data_get_lanes(data, process);
        TlBar bar = {one->start != TL_NO_TIME ? one->start : one->end, get_end(activities, overruns, i), i};
        gboolean is_nested =
            lanes[one->parent] != NO_LANE &&
            tl_catalog_get_thread(catalog, tl_activities_get_one(activities, one->parent)->start_thread)->process ==
                process;
        lanes[i] = is_nested ? tl_lanes_add_below(own, bar, lanes[one->parent]) : tl_lanes_add(own, bar, heights[i]);
    }
    return tl_task_check(task, error);
}

static void transfer_source(TlMemoFile *file, TlTrackData *data, TlTrace *trace)
{
    data->source = tl_activities_get(trace, tl_memo_file_get_task(file), NULL);
    tl_memo_file_require(file, data->source != NULL);
}

static const TlBarKind bar_kind = {style, describe, release_memory};

const TlTrackProvider tl_activity_tracks = {.title = N_("Activities"),
                                            .by_process = TRUE,
                                            .read = read_tracks,
                                            .bar_kind = &bar_kind,
                                            .transfer_source = transfer_source};
