/* The rule for a .NET thread pool that was short of threads. */
#include "analysis/findings/rules.h"
#include "analysis/findings/wording.h"
#include "facts/walk.h"

/* The runtime calls its pool starved when the queue has not moved for this long. */
#define STARVATION_NS (TL_NS_PER_SECOND / 2)

/* Threads that are added less than this far apart belong to one shortage. */
#define SHORTAGE_GAP_NS TL_NS_PER_SECOND

enum {
    POOL_STARVED,
    POOL_BLOCKED,
    POOL_OTHER,
};

/* The threads that the pool of one process added because it was short of them. */
typedef struct {
    guint64 added[POOL_OTHER];
    guint64 threads; /* after the last adjustment; 0 before the first */
    guint64 most_threads;
    gint64 short_for; /* the ns in which it was short of threads */
    TlStretch range;  /* from the first thread added to the last */
    guint32 type;     /* of the events */
} Pool;

static void adjust_pool(Pool *pool, const TlEvent *event, guint64 reason, guint64 threads)
{
    gboolean grew = threads > pool->threads;
    pool->threads = threads;
    if (reason >= POOL_OTHER || (reason == POOL_BLOCKED && !grew))
        return;
    gboolean is_first = pool->added[POOL_STARVED] + pool->added[POOL_BLOCKED] == 0;
    gint64 gap = is_first ? G_MAXINT64 : event->time - pool->range.end;
    pool->short_for += gap < SHORTAGE_GAP_NS ? gap : reason == POOL_STARVED ? STARVATION_NS : 0;
    pool->range = (TlStretch){is_first ? event->time : pool->range.start, event->time};
    pool->added[reason]++;
    pool->most_threads = MAX(pool->most_threads, threads);
    pool->type = event->type;
}

static void add_pool_finding(TlSearch *search, guint32 process, const Pool *pool)
{
    guint64 starved = pool->added[POOL_STARVED], blocked = pool->added[POOL_BLOCKED];
    TlSeverity severity = MAX(tl_threshold_rate("thread_pool.starved", (double)starved, starved),
                              tl_threshold_rate("thread_pool.blocked", (double)blocked, blocked));
    if (severity == TL_SEVERITY_NONE || !tl_search_includes(search, process))
        return;
    TlFinding *finding =
        tl_search_add(search, "thread_pool", severity, process,
                      severity == TL_SEVERITY_PROBLEM ? _("%s had thread pool starvation.")
                                                      : _("%s was briefly short of thread pool threads."),
                      tl_search_format_process(search, process));
    if (blocked > 0)
        tl_finding_add_sentence(
            finding,
            ngettext("The pool had to grow on %s occasion because its threads were blocked waiting for tasks.",
                     "The pool had to grow on %s occasions because its threads were blocked waiting for tasks.",
                     blocked),
            tl_search_format_count(search, blocked));
    if (starved > 0)
        tl_finding_add_sentence(
            finding,
            ngettext("The pool had to grow on %s occasion because queued work found no free thread.",
                     "The pool had to grow on %s occasions because queued work found no free thread.", starved),
            tl_search_format_count(search, starved));
    tl_finding_add_sentence(finding, ngettext("It reached %s thread.", "It reached %s threads.", pool->most_threads),
                            tl_search_format_count(search, pool->most_threads));
    finding->cost = MIN(pool->short_for, tl_search_get_covered(search, process, TL_EVENTS_DOTNET));
    finding->range = pool->range;
    tl_search_refer_to_events(search, finding, pool->type);
}

void tl_search_find_thread_pool(TlSearch *search)
{
    enum {
        REASON,
        THREADS
    };
    static const char *const kinds[] = {"pool.adjustment"};
    static const char *const reasons[] = {
        [POOL_STARVED] = "starved", [POOL_BLOCKED] = "blocked", [POOL_OTHER] = "other", NULL};
    static const TlFactMember members[] = {[REASON] = {"reason", reasons}, [THREADS] = {"threads"}};
    static const TlFactSet facts = TL_FACT_SET(kinds, members);
    const TlCatalog *catalog = tl_trace_get_catalog(search->trace);
    g_autofree Pool *pools = g_new0(Pool, catalog->processes->len);
    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(search->trace, &facts, TL_ALL_KINDS, TL_BLOCK_THREAD, search->task);
    tl_fact_walk_set_range(walk, search->range.start, search->range.end);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;)
        adjust_pool(&pools[tl_catalog_get_thread(catalog, fact->event->thread)->process], fact->event,
                    tl_fact_get_uint(fact, REASON, POOL_OTHER), tl_fact_get_uint(fact, THREADS, 0));
    for (guint32 i = 1; i < catalog->processes->len; i++)
        add_pool_finding(search, i, &pools[i]);
}
