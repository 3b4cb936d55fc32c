/* What is usual for each route: its median duration, and the median time in whatever its requests are blamed on. */
#include "analysis/requests/store.h"

#include "base/hash.h"

/* Steps must be read back, so of a route with more requests an even sample is taken. */
#define MAX_READ 1001

static gboolean has_usual(TlCause cause)
{
    return cause <= TL_CAUSE_OUTGOING_CALL;
}

/* Calls are compared by their kind, and other steps by name. */
static guint64 get_key(TlCause cause, guint32 name)
{
    return cause == TL_CAUSE_SQL || cause == TL_CAUSE_OUTGOING_CALL ? (guint64)cause << 32 : name;
}

static gboolean find_usual(TlRequests *requests, const guint32 *members, guint count, TlWaterfall *waterfall,
                           GError **error)
{
    TlRequest *list = (TlRequest *)requests->list->data;
    g_auto(TlIdMap) rows = {0};
    g_autoptr(GPtrArray) times = g_ptr_array_new_with_free_func(g_free);
    g_autofree guint32 *timed = g_new(guint32, count);
    guint n_timed = 0;
    for (guint i = 0; i < count; i++)
        if (!tl_request_lacks_start(&list[members[i]]) && !tl_request_lacks_end(&list[members[i]]) &&
            list[members[i]].detail_size > 0)
            timed[n_timed++] = members[i];
    guint n_read = MIN(n_timed, MAX_READ);
    for (guint i = 0; i < count && n_read >= TL_MIN_FOR_MEDIAN; i++) {
        const TlRequest *request = &list[members[i]];
        guint64 key = get_key(request->cause, request->culprit);
        if (has_usual(request->cause) && tl_id_map_get(&rows, key) == 0 && times->len < MAX_READ) {
            g_ptr_array_add(times, g_new0(gint64, n_read));
            tl_id_map_set(&rows, key, times->len);
        }
    }
    for (guint i = 0; i < n_read && times->len > 0; i++) {
        if (!tl_waterfall_load(waterfall, requests, &list[timed[(guint64)i * n_timed / n_read]], error))
            return FALSE;
        for (guint32 number = 1; number <= waterfall->steps->len; number++) {
            const TlStep *step = tl_waterfall_get_step(waterfall, number);
            TlCause cause = step->kind == TL_STEP_SQL             ? TL_CAUSE_SQL
                            : step->kind == TL_STEP_OUTGOING_CALL ? TL_CAUSE_OUTGOING_CALL
                                                                  : TL_CAUSE_MODULE;
            guint32 row = tl_id_map_get(&rows, get_key(cause, tl_requests_find_name(requests, step->name)));
            if (row != 0)
                ((gint64 *)g_ptr_array_index(times, row - 1))[i] += step->own;
        }
    }
    for (guint row = 0; row < times->len; row++)
        qsort(g_ptr_array_index(times, row), n_read, sizeof(gint64), tl_compare_times);
    for (guint i = 0; i < count; i++) {
        TlRequest *request = &list[members[i]];
        guint32 row = has_usual(request->cause) ? tl_id_map_get(&rows, get_key(request->cause, request->culprit)) : 0;
        if (row != 0)
            request->usual = tl_percentile(g_ptr_array_index(times, row - 1), n_read, 50);
    }
    return TRUE;
}

gboolean tl_requests_find_usual_times(TlRequests *requests, const TlTask *task, GError **error)
{
    guint count = requests->list->len, n_routes = requests->routes->len;
    TlRequest *list = (TlRequest *)requests->list->data;
    g_autofree guint32 *ends = g_new0(guint32, n_routes + 1), *members = g_new(guint32, count + 1);
    for (guint i = 0; i < count; i++) {
        list[i].usual = TL_NO_TIME;
        ends[list[i].route + 1]++;
    }
    for (guint route = 0; route < n_routes; route++)
        ends[route + 1] += ends[route];
    for (guint32 i = 0; i < count; i++)
        members[ends[list[i].route]++] = i;

    g_autoptr(TlWaterfall) waterfall = tl_waterfall_new_empty();
    for (guint32 route = 1; route < n_routes; route++) {
        guint first = ends[route - 1], n_members = ends[route] - first;
        if (n_members >= TL_MIN_FOR_MEDIAN &&
            (!tl_task_check(task, error) || !find_usual(requests, members + first, n_members, waterfall, error)))
            return FALSE;
    }
    return TRUE;
}

gboolean tl_requests_find_medians(TlRequests *requests, GError **error)
{
    const TlGroupPercentiles *found = tl_percentiles_finish(requests->durations, requests->routes->len, error);
    for (guint32 number = 1; found != NULL && number < requests->routes->len; number++) {
        TlRequestRoute *route = &g_array_index(requests->routes, TlRequestRoute, number);
        route->n_timed = found[number].count;
        route->median = found[number].p50;
    }
    return found != NULL;
}
