#include "analysis/requests/request-column.h"

#include "analysis/requests/builder/resolved-stacks.h"
#include "analysis/requests/locate.h"
#include "analysis/requests/store.h"
#include "base/search.h"
#include "store/memo-file.h"

typedef struct {
    TlThreadInterval interval;
    guint32 request;
} Work;

typedef struct {
    const TlActivities *activities; /* NULL if there are no requests */
    TlIdMap by_event;               /* the position of an event -> a request */
    TlIdMap by_activity;
    GArray *work; /* Work, by thread and then start */
} Owners;

static void free_owners(gpointer data)
{
    Owners *owners = data;
    tl_id_map_clear(&owners->by_event);
    tl_id_map_clear(&owners->by_activity);
    g_array_unref(owners->work);
    g_free(owners);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Owners, free_owners)

static int compare_work(gconstpointer first, gconstpointer second)
{
    const TlThreadInterval *a = first, *b = second;
    return a->thread != b->thread ? (a->thread > b->thread ? 1 : -1) : tl_compare_times(&a->start, &b->start);
}

static void add_request(Owners *owners, const TlWaterfall *waterfall, guint32 request)
{
    for (guint32 number = 1; number <= waterfall->steps->len; number++) {
        const TlStep *step = tl_waterfall_get_step(waterfall, number);
        gboolean is_one_event = step->kind == TL_STEP_EXCEPTION || step->kind == TL_STEP_LOG;
        guint64 position = is_one_event ? step->start_event : step->span_id != 0 ? step->stop_event : TL_NO_EVENT;
        if (position != TL_NO_EVENT)
            tl_id_map_set(&owners->by_event, position, request);
    }
    guint32 activity = tl_waterfall_find_activity(owners->activities, waterfall);
    if (activity != 0)
        tl_id_map_set(&owners->by_activity, activity, request);
    for (guint i = 0; i < waterfall->intervals->len; i++)
        g_array_append_vals(owners->work, &(Work){g_array_index(waterfall->intervals, TlThreadInterval, i), request},
                            1);
}

static Owners *owners_new(void)
{
    return g_memdup2(&(Owners){.work = g_array_new(FALSE, FALSE, sizeof(Work))}, sizeof(Owners));
}

static gpointer transfer(TlMemoFile *file, TlTrace *trace, gpointer result)
{
    const TlTask *task = tl_memo_file_get_task(file);
    const TlRequests *requests = tl_requests_get(trace, task, NULL);
    if (!tl_memo_file_require(file, requests != NULL))
        return result;
    const GArray *stacks = requests->resolved_stacks;
    guint64 hash = 0;
    for (guint i = 0; i < stacks->len; i++)
        hash = tl_hash_mix(hash, g_array_index(stacks, TlResolvedStack, i).hash);
    tl_memo_file_require(file, tl_memo_file_number(file, hash) == hash);

    Owners *owners = result != NULL ? result : owners_new();
    owners->activities = tl_activities_get(trace, task, NULL);
    tl_memo_file_require(file, owners->activities != NULL);
    tl_memo_file_id_map(file, &owners->by_event);
    tl_memo_file_id_map(file, &owners->by_activity);
    tl_memo_file_array(file, owners->work, NULL);
    return owners;
}

static gpointer find_owners(TlTrace *trace, const TlTask *task, GError **error)
{
    g_autoptr(Owners) owners = owners_new();
    if (!tl_requests_has_data(trace))
        return g_steal_pointer(&owners);
    const TlRequests *requests = tl_requests_get(trace, task, error);
    if (requests == NULL || (owners->activities = tl_activities_get(trace, task, error)) == NULL)
        return NULL;
    g_autoptr(TlWaterfall) waterfall = tl_waterfall_new_empty();
    for (guint32 number = 1; number <= tl_requests_get_count(requests); number++) {
        if (!tl_task_step(task, number, tl_requests_get_count(requests), error) ||
            !tl_waterfall_load(waterfall, requests, tl_requests_get_one(requests, number), error))
            return NULL;
        add_request(owners, waterfall, number);
    }
    return tl_sort_array(owners->work, compare_work, task, error) ? g_steal_pointer(&owners) : NULL;
}

static gconstpointer prepare(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {find_owners, free_owners, "requests of events", transfer};
    static const TlMemo empty = {find_owners, free_owners};
    return tl_trace_get_memo(trace, tl_requests_has_data(trace) ? &memo : &empty, task, error);
}

static guint32 find_by_thread(const Owners *owners, guint32 thread, gint64 time)
{
    const Work *work = (const Work *)owners->work->data;
    TlThreadInterval moment = {.start = time, .thread = thread};
    gsize after = TL_PARTITION_POINT(owners->work->len, i, compare_work(&work[i], &moment) <= 0);
    const Work *last = after > 0 ? &work[after - 1] : NULL;
    return last != NULL && last->interval.thread == thread && time <= last->interval.end ? last->request : 0;
}

static TlCell get_request(gconstpointer state, TlEventReader *reader)
{
    const Owners *owners = state;
    if (owners->activities == NULL)
        return tl_cell_null();
    guint64 position = tl_event_reader_get_position(reader);
    guint32 request = tl_id_map_get(&owners->by_event, position);
    for (guint32 activity = tl_activities_find(owners->activities, position); request == 0 && activity != 0;
         activity = tl_activities_get_one(owners->activities, activity)->parent)
        request = tl_id_map_get(&owners->by_activity, activity);
    if (request == 0)
        request = find_by_thread(owners, reader->block->thread[reader->row], reader->block->time[reader->row]);
    return request != 0 ? tl_cell_integer(request) : tl_cell_null();
}

const TlComputedColumn tl_column_request = {
    .name = "request",
    .numeric = TRUE,
    .needs = TL_BLOCK_TIME | TL_BLOCK_THREAD,
    .prepare = prepare,
    .get = get_request,
};
