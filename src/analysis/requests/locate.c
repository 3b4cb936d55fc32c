#include "analysis/requests/locate.h"

#include "query/events/event-reader.h"

/* The evidence that an event belongs to a request, weakest first. */
typedef enum {
    EVIDENCE_NONE,
    EVIDENCE_THREAD,
    EVIDENCE_ACTIVITY,
    EVIDENCE_OWN_EVENT,
} Evidence;

/* HTTP.sys begins a request with an event that starts none. */
guint32 tl_waterfall_find_activity(const TlActivities *activities, const TlWaterfall *waterfall)
{
    guint32 number = tl_activities_find(activities, waterfall->request->first_event);
    for (guint32 step = 1; step <= waterfall->steps->len && number == 0; step++) {
        const TlStep *layer = tl_waterfall_get_step(waterfall, step);
        if (layer->kind == TL_STEP_LAYER && layer->start_event != TL_NO_EVENT)
            number = tl_activities_find(activities, layer->start_event);
    }
    /* An activity that began earlier, such as a connection, holds other requests too. */
    return number != 0 && tl_activities_get_one(activities, number)->start >= waterfall->request->start ? number : 0;
}

static Evidence find_evidence(const TlActivities *activities, const TlWaterfall *waterfall, guint64 position,
                              gint64 time, guint32 thread)
{
    if (waterfall->request->first_event == position)
        return EVIDENCE_OWN_EVENT;
    for (guint32 number = 1; number <= waterfall->steps->len; number++) {
        const TlStep *step = tl_waterfall_get_step(waterfall, number);
        if (step->kind != TL_STEP_GC && (step->start_event == position || step->stop_event == position))
            return EVIDENCE_OWN_EVENT;
    }
    guint32 inner = tl_activities_find(activities, position), outer = tl_waterfall_find_activity(activities, waterfall);
    if (inner != 0 && outer != 0 && tl_activities_is_within(activities, inner, outer))
        return EVIDENCE_ACTIVITY;
    for (guint i = 0; i < waterfall->intervals->len; i++) {
        const TlThreadInterval *interval = &g_array_index(waterfall->intervals, TlThreadInterval, i);
        if (interval->thread == thread && interval->start <= time && time <= interval->end)
            return EVIDENCE_THREAD;
    }
    return EVIDENCE_NONE;
}

guint32 tl_requests_locate_event(TlTrace *trace, guint64 position, const TlTask *task, GError **error)
{
    const TlRequests *requests = tl_requests_get(trace, task, error);
    const TlActivities *activities = requests != NULL ? tl_activities_get(trace, task, error) : NULL;
    if (activities == NULL)
        return 0;
    g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
    if (position >= tl_trace_get_n_events(trace) ||
        !tl_event_reader_seek(reader, position, TL_BLOCK_TIME | TL_BLOCK_THREAD))
        return tl_fail(error, TL_ERROR_UNSUPPORTED, _("This event cannot be read"));
    gint64 time = reader->block->time[reader->row];
    guint32 found = 0, count = tl_requests_get_count(requests);
    Evidence best = EVIDENCE_NONE;
    for (guint32 number = tl_requests_find_first(requests, time);
         number <= count && tl_requests_get_one(requests, number)->start <= time; number++) {
        if (tl_requests_get_one(requests, number)->end < time)
            continue;
        g_autoptr(TlWaterfall) waterfall = tl_waterfall_new(requests, number, error);
        if (waterfall == NULL || !tl_task_check(task, error))
            return 0;
        /* Of two with the same evidence, the later lies within the earlier, as when a server calls itself. */
        Evidence evidence = find_evidence(activities, waterfall, position, time, reader->block->thread[reader->row]);
        found = evidence != EVIDENCE_NONE && evidence >= best ? number : found;
        best = MAX(best, evidence);
    }
    if (found == 0)
        tl_fail(error, TL_ERROR_UNSUPPORTED, _("This event belongs to no request"));
    return found;
}

guint32 tl_requests_locate_activity(TlTrace *trace, const TlGuid *id, gint64 time, const TlTask *task, GError **error)
{
    const TlActivities *activities = tl_activities_get(trace, task, error);
    if (activities == NULL)
        return 0;
    for (guint32 number = tl_activities_get_count(activities); number > 0; number--) {
        if (!tl_activities_step(activities, number, task, error))
            return 0;
        const TlActivity *activity = tl_activities_get_one(activities, number);
        if (!tl_guid_equal(&activity->id, id) || activity->start > time)
            continue;
        guint64 position = activity->start_event != TL_NO_EVENT ? activity->start_event : activity->stop_event;
        g_autoptr(GError) failure = NULL;
        guint32 found = tl_requests_locate_event(trace, position, task, &failure);
        if (g_error_matches(failure, TL_ERROR, TL_ERROR_UNSUPPORTED))
            break;
        if (failure != NULL)
            g_propagate_error(error, g_steal_pointer(&failure));
        return found;
    }
    return tl_fail(error, TL_ERROR_UNSUPPORTED, _("This activity belongs to no request"));
}

/* The thread that worked for the request through nine tenths of a stretch, or 0. */
static guint32 find_thread(const TlWaterfall *waterfall, gint64 start, gint64 end)
{
    const TlThreadInterval *intervals = (const TlThreadInterval *)waterfall->intervals->data;
    gint64 sum = 0;
    for (guint i = 0; i < waterfall->intervals->len; i++) {
        sum = i > 0 && intervals[i].thread == intervals[i - 1].thread ? sum : 0;
        sum += MAX(MIN(intervals[i].end, end) - MAX(intervals[i].start, start), 0);
        if (sum > 0 && sum >= (end - start) / 10 * 9)
            return intervals[i].thread;
    }
    return 0;
}

gboolean tl_requests_locate_bar(TlTrace *trace, guint32 number, const TlOutlineRow *row, TlBarPlace *place,
                                const TlTask *task, GError **error)
{
    const TlRequests *requests = tl_requests_get(trace, task, error);
    const TlActivities *activities = requests != NULL ? tl_activities_get(trace, task, error) : NULL;
    g_autoptr(TlWaterfall) waterfall = activities != NULL ? tl_waterfall_new(requests, number, error) : NULL;
    if (waterfall == NULL)
        return FALSE;
    const TlStep *step = row->step;
    *place = (TlBarPlace){row->start, MAX(row->end, row->start + 1), waterfall->request->process, row->thread,
                          .event = step != NULL ? step->start_event : TL_NO_EVENT};
    if (row->kind == TL_OUTLINE_THREAD || (step != NULL && step->kind == TL_STEP_GC))
        return TRUE;
    if (step != NULL && (step->kind == TL_STEP_WAIT || step->kind == TL_STEP_EXCEPTION)) {
        place->thread = step->start_thread;
        return TRUE;
    }
    if (step == NULL)
        place->event = waterfall->request->first_event;
    place->thread = find_thread(waterfall, row->start, row->end);
    guint32 activity = step == NULL                       ? tl_waterfall_find_activity(activities, waterfall)
                       : step->start_event != TL_NO_EVENT ? tl_activities_find(activities, step->start_event)
                                                          : 0;
    if (activity != 0)
        place->activity = tl_activities_get_one(activities, activity)->id;
    return TRUE;
}
