#include "analysis/requests/path/blame.h"

#include "base/search.h"

#define MIN_THREAD_USE (5 * TL_NS_PER_MS)
#define SAMPLED_MOMENTS 8
#define SAMPLED_THREADS 64
#define MAX_COUNTED_WAITS 4096

void tl_blame_add_request(TlRequests *requests, const TlWaterfall *waterfall)
{
    const TlRequest *request = waterfall->request;
    for (guint i = 0; i < waterfall->intervals->len; i++) {
        const TlThreadInterval *interval = &g_array_index(waterfall->intervals, TlThreadInterval, i);
        TlThreadUse use = {interval->start, interval->end, tl_request_get_key(request), interval->thread};
        if (use.end - use.start >= MIN_THREAD_USE)
            g_array_append_val(requests->thread_uses, use);
    }
    for (guint32 number = 1; number <= waterfall->steps->len; number++) {
        const TlStep *step = tl_waterfall_get_step(waterfall, number);
        if (step->cause == TL_CAUSE_CONNECTION_WAIT) {
            TlConnectionWait wait = {step->end, step->start, tl_requests_intern(requests, step->text),
                                     request->process};
            g_array_append_val(requests->connection_waits, wait);
        }
    }
}

static int compare_numbers(guint32 a, guint32 b)
{
    return (a > b) - (a < b);
}

static int compare_uses(const void *first, const void *second)
{
    const TlThreadUse *a = first, *b = second;
    return a->thread != b->thread ? compare_numbers(a->thread, b->thread) : tl_compare_times(&a->start, &b->start);
}

static int compare_pool_threads(const void *first, const void *second)
{
    const TlPoolThread *a = first, *b = second;
    return a->process != b->process ? compare_numbers(a->process, b->process) : tl_compare_times(&a->since, &b->since);
}

gboolean tl_blame_finish(TlRequests *requests, const TlTask *task, GError **error)
{
    return tl_sort_array(requests->thread_uses, compare_uses, task, error) &&
           tl_sort_array(requests->pool_threads, compare_pool_threads, task, error) &&
           tl_sort_array(requests->connection_waits, tl_compare_times, task, error);
}

guint32 tl_requests_find_by_key(const TlRequests *requests, TlRequestKey key)
{
    TlRequest sought = {.start = key.start, .first_event = key.event - 1};
    guint32 number = 1 + (guint32)TL_PARTITION_POINT(
                             requests->count, i,
                             tl_request_compare_starts(tl_requests_get_one(requests, (guint32)i + 1), &sought) < 0);
    return number <= requests->count && tl_requests_get_one(requests, number)->first_event == sought.first_event
               ? number
               : 0;
}

const TlThreadUse *tl_blame_find_thread_use(const TlRequests *requests, guint32 thread, gint64 time)
{
    const TlThreadUse *uses = (const TlThreadUse *)requests->thread_uses->data;
    const TlThreadUse wanted = {.start = time, .thread = thread};
    gsize after = TL_PARTITION_POINT(requests->thread_uses->len, i, compare_uses(&uses[i], &wanted) <= 0);
    return after > 0 && uses[after - 1].thread == thread && uses[after - 1].end >= time ? &uses[after - 1] : NULL;
}

double tl_blame_sample_pool(const TlRequests *requests, guint32 process, TlStretch stretch, TlPoolVisitor visit,
                            gpointer data, guint *n_visits)
{
    const TlPoolThread *threads = (const TlPoolThread *)requests->pool_threads->data;
    gsize count = requests->pool_threads->len, first = TL_PARTITION_POINT(count, i, threads[i].process < process);
    gsize n_living = 0;
    *n_visits = 0;
    for (gint64 moment = 0; moment < SAMPLED_MOMENTS; moment++) {
        gint64 time = stretch.start + (stretch.end - stretch.start) / (2 * (gint64)SAMPLED_MOMENTS) * (2 * moment + 1);
        const TlPoolThread last = {time, process};
        gsize end = TL_PARTITION_POINT(count, i, compare_pool_threads(&threads[i], &last) <= 0);
        gsize stride = (end - first) / SAMPLED_THREADS + 1;
        for (gsize i = first + (gsize)moment % stride; i < end; i += stride) {
            gint64 exited = tl_catalog_get_thread(requests->catalog, threads[i].thread)->end;
            if (exited != TL_NO_TIME && exited < time)
                continue;
            visit(threads[i].thread, time, data);
            n_living += stride;
            ++*n_visits;
        }
    }
    return (double)n_living / SAMPLED_MOMENTS;
}

guint tl_blame_count_connection_waits(const TlRequests *requests, guint32 process, const char *host, gint64 time)
{
    const TlConnectionWait *waits = (const TlConnectionWait *)requests->connection_waits->data;
    gsize first = TL_PARTITION_POINT(requests->connection_waits->len, i, waits[i].end <= time);
    guint count = 0;
    /* A pool serves its waiters in order, so those of that moment are the next to end. */
    for (gsize i = first; i < MIN(requests->connection_waits->len, first + MAX_COUNTED_WAITS); i++)
        count += waits[i].start <= time && waits[i].process == process && g_strcmp0(waits[i].host, host) == 0;
    return count;
}
