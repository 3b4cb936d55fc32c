#include "analysis/requests/path/throttling.h"

#include "analysis/sort.h"
#include "base/bounds.h"
#include "base/search.h"
#include "facts/walk.h"

enum {
    QUOTA,
    PERIOD,
    INTERVAL,
    THROTTLED,
    N_MEMBERS
};

static const char *const kinds[] = {"cpu.quota"};
static const TlFactMember members[N_MEMBERS] = {
    [QUOTA] = {"quota"}, [PERIOD] = {"period"}, [INTERVAL] = {"interval"}, [THROTTLED] = {"throttled"}};
static const TlFactSet facts = TL_FACT_SET(kinds, members);

static int compare_readings(const void *first, const void *second)
{
    const TlThrottledTime *a = first, *b = second;
    return a->process != b->process ? (a->process > b->process ? 1 : -1) : tl_compare_times(&a->end, &b->end);
}

GArray *tl_throttled_times_read(TlTrace *trace, const TlTask *task, GError **error)
{
    g_autoptr(GArray) readings = g_array_new(FALSE, FALSE, sizeof(TlThrottledTime));
    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(trace, &facts, TL_ALL_KINDS, TL_BLOCK_THREAD, task);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;) {
        TlThrottledTime reading = {
            .start = fact->event->time - tl_fact_get_duration(fact, INTERVAL),
            .end = fact->event->time,
            .throttled = tl_fact_get_duration(fact, THROTTLED),
            .quota = tl_fact_get_duration(fact, QUOTA),
            .period = tl_fact_get_duration(fact, PERIOD),
            .process = tl_catalog_get_thread(tl_trace_get_catalog(trace), fact->event->thread)->process,
        };
        if (reading.throttled > 0 && reading.period > 0)
            g_array_append_val(readings, reading);
    }
    return tl_task_check(task, error) && tl_sort_array(readings, compare_readings, task, error)
               ? g_steal_pointer(&readings)
               : NULL;
}

const TlThrottledTime *tl_throttled_times_find(const GArray *readings, guint32 process, gint64 start, gint64 end)
{
    const TlThrottledTime *all = (const TlThrottledTime *)readings->data, wanted = {.end = start, .process = process};
    gsize at = TL_PARTITION_POINT(readings->len, i, compare_readings(&all[i], &wanted) < 0);
    return at < readings->len && all[at].process == process && all[at].start <= end ? &all[at] : NULL;
}
