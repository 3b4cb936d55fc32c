/* A function for each kind of finding. */
#include "analysis/allocations/allocations.h"
#include "analysis/exceptions/exceptions.h"
#include "analysis/findings/search.h"
#include "analysis/gc/gc.h"
#include "analysis/gc/tables.h"
#include "analysis/heap/snapshots.h"
#include "analysis/info/health.h"
#include "analysis/io/io.h"
#include "analysis/jit/jit.h"
#include "analysis/locks/locks.h"
#include "analysis/network/network.h"
#include "analysis/requests/list.h"
#include "analysis/requests/routes/clock-skew.h"
#include "analysis/schedule/schedule.h"
#include "base/bounds.h"
#include "base/text.h"
#include "base/units.h"
#include "facts/walk.h"

#define MAX_SNAPSHOTS 100 /* whose collections are told from the program's own */
#define LONGEST_NAME 80
#define LONGEST_SENTENCE 300
#define WITHOUT_PROCESS "!(pid Exists)"

/* The runtime calls its pool starved when the queue has not moved for this long. */
#define STARVATION_NS (TL_NS_PER_SECOND / 2)

/* Threads that are added less than this far apart belong to one shortage. */
#define SHORTAGE_GAP_NS TL_NS_PER_SECOND

/* Each of these gives a part of a sentence, which is kept with the search. */

static const char *format_count(TlSearch *search, guint64 count)
{
    return tl_search_keep(search, tl_text_dup_count(count));
}

static gboolean is_in_seconds(gint64 ns)
{
    return ns >= TL_NS_PER_SECOND && ns < 600 * TL_NS_PER_SECOND;
}

static const char *format_duration(TlSearch *search, gint64 ns)
{
    g_autofree char *seconds = tl_number_dup_text((double)ns / TL_NS_PER_SECOND);
    return tl_search_keep(search, is_in_seconds(ns) ? g_strdup_printf(_("%s s"), seconds) : tl_duration_dup_text(ns));
}

/* "4.1 of 13 s", or "640 ms of 13 s". */
static const char *format_share(TlSearch *search, gint64 part, gint64 whole)
{
    const char *first = is_in_seconds(part) && is_in_seconds(whole)
                            ? tl_search_keep(search, tl_number_dup_text((double)part / TL_NS_PER_SECOND))
                            : format_duration(search, part);
    /* Translators: two durations, as in "640 ms of 13 s". */
    return tl_search_keep(search, g_strdup_printf(_("%s of %s"), first, format_duration(search, whole)));
}

/* With its id, if the name alone does not tell which process it is. */
static const char *format_process(TlSearch *search, guint32 index)
{
    const TlCatalog *catalog = tl_trace_get_catalog(search->trace);
    const TlProcess *process = tl_catalog_get_process(catalog, index);
    if (process->name == NULL || process->name[0] == '\0') {
        GString *unnamed = g_string_new(NULL);
        tl_process_append_name(unnamed, &(TlProcess){.pid = process->pid});
        return tl_search_keep(search, g_string_free(unnamed, FALSE));
    }
    const char *name = tl_search_keep(search, tl_text_dup_line(process->name, LONGEST_NAME));
    for (guint32 i = 1; i < catalog->processes->len; i++) {
        const TlProcess *other = tl_catalog_get_process(catalog, i);
        if (other->pid != process->pid && g_strcmp0(other->name, process->name) == 0)
            return tl_search_keep(search, g_strdup_printf("%s (%lld)", name, (long long)process->pid));
    }
    return name;
}

/* Makes these rows the evidence. */
static void refer_to_rows(TlSearch *search, TlFinding *finding, const TlRowChoice *rows, const char *options)
{
    finding->range = tl_search_find_range(search, rows, finding->process);
    finding->evidence = (TlEvidence){.verb = rows->table->name, .options = options, .where = g_strdup(rows->where)};
}

/* Makes the events of this type the evidence. */
static void refer_to_events(TlSearch *search, TlFinding *finding, guint32 type)
{
    guint32 name = tl_trace_get_type(search->trace, type)->name_index;
    finding->evidence = (TlEvidence){.verb = "events"};
    if (name != TL_NO_NAME)
        finding->evidence.type_name = g_strdup(tl_trace_get_name(search->trace, name)->name);
}

static double per_second(double amount, gint64 covered)
{
    return amount * TL_NS_PER_SECOND / (double)covered;
}

#define FOR_EACH_TOTAL(total, totals)                                                                                  \
    for (const TlProcessTotal *total = (const TlProcessTotal *)(totals)->data;                                         \
         total != NULL && total < (const TlProcessTotal *)(totals)->data + (totals)->len; total++)

static void find_health(TlSearch *search)
{
    if (!tl_trace_check(search->trace, search->task, &search->error))
        return;
    g_autoptr(TlHealth) health = tl_health_new(search->trace);
    guint64 lost;
    gboolean is_counted = tl_health_count_lost(tl_trace_get_catalog(search->trace), TL_ALL_SOURCES, &lost);
    double percent = 100.0 * (double)lost / MAX((double)lost + (double)health->events.n_readable, 1);
    TlSeverity severity = health->level == TL_HEALTH_DAMAGED || !is_counted
                              ? TL_SEVERITY_PROBLEM
                              : MAX(tl_threshold_rate("health", percent, lost), TL_SEVERITY_NOTE);
    TlFinding *finding = tl_search_add(search, "health", severity, 0, "%s", health->verdict);
    if (health->warnings[0] != NULL)
        tl_finding_add_sentence(finding, "%s",
                                tl_search_keep(search, tl_text_dup_line(health->warnings[0], LONGEST_SENTENCE)));
    finding->evidence.verb = "info";
}

/* How a CPU quota stopped one process. */
typedef struct {
    gint64 stopped;
    TlStretch range;
    double cpus;  /* the quota */
    guint32 type; /* of the events */
} Quota;

static void add_quota_finding(TlSearch *search, guint32 process, const Quota *quota)
{
    if (quota->stopped == 0 || !tl_search_includes(search, process))
        return;
    gint64 covered = tl_search_get_covered(search, process, TL_EVENTS_OTHER), cost = MIN(quota->stopped, covered);
    TlSeverity severity = tl_search_rate_share(search, "throttled", cost, covered);
    if (severity == TL_SEVERITY_NONE)
        return;
    g_autofree char *cpus = tl_number_dup_text(quota->cpus);
    TlFinding *finding =
        tl_search_add(search, "throttled", severity, process, _("%s was stopped for about %s by its quota of %s CPUs."),
                      format_process(search, process), format_share(search, cost, covered), cpus);
    finding->cost = cost;
    finding->range = quota->range;
    refer_to_events(search, finding, quota->type);
}

static gint64 get_time(const TlFact *fact, guint member)
{
    return (gint64)MIN(tl_fact_get_uint(fact, member, 0), (guint64)TL_MAX_TIME);
}

static void find_throttling(TlSearch *search)
{
    enum {
        QUOTA,
        PERIOD,
        INTERVAL,
        THROTTLED
    };
    static const char *const kinds[] = {"cpu.quota"};
    static const TlFactMember members[] = {
        [QUOTA] = {"quota"}, [PERIOD] = {"period"}, [INTERVAL] = {"interval"}, [THROTTLED] = {"throttled"}};
    static const TlFactSet facts = TL_FACT_SET(kinds, members);
    const TlCatalog *catalog = tl_trace_get_catalog(search->trace);
    g_autofree Quota *quotas = g_new0(Quota, catalog->processes->len);
    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(search->trace, &facts, TL_ALL_KINDS, TL_BLOCK_THREAD, search->task);
    tl_fact_walk_set_range(walk, search->range.start, search->range.end);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;) {
        Quota *quota = &quotas[tl_catalog_get_thread(catalog, fact->event->thread)->process];
        gint64 time = fact->event->time, period = get_time(fact, PERIOD), throttled = get_time(fact, THROTTLED);
        if (throttled == 0 || period == 0)
            continue;
        /* The kernel adds up the stops of all processors. Together they began at most a period before the interval,
         * and after those that were counted already. */
        gint64 earliest = quota->stopped > 0 ? quota->range.end : search->range.start;
        gint64 longest = MIN(time - earliest, get_time(fact, INTERVAL) + period);
        quota->range = (TlStretch){quota->stopped > 0 ? quota->range.start : time - longest, time};
        quota->stopped += MIN(throttled, longest);
        quota->cpus = (double)get_time(fact, QUOTA) / (double)period;
        quota->type = fact->event->type;
    }
    for (guint32 i = 1; i < catalog->processes->len; i++)
        add_quota_finding(search, i, &quotas[i]);
}

static gboolean is_throttled(const TlSearch *search, guint32 process)
{
    for (guint i = 0; i < search->findings->len; i++) {
        const TlFinding *finding = &g_array_index(search->findings, TlFinding, i);
        if (finding->process == process && finding->severity == TL_SEVERITY_PROBLEM &&
            g_str_equal(finding->kind, "throttled"))
            return TRUE;
    }
    return FALSE;
}

static gboolean has_cpu_samples(TlTrace *trace)
{
    static const char *const kinds[] = {"sample.cpu"};
    static const TlFactSet facts = {kinds, G_N_ELEMENTS(kinds)};
    return tl_binder_has_events(tl_binder_get(trace, &facts), TL_ALL_KINDS);
}

static void find_cpu_use(TlSearch *search, guint32 process, gint64 cpu, gint64 covered)
{
    const TlCatalog *catalog = tl_trace_get_catalog(search->trace);
    guint32 n_cpus = tl_catalog_get_source(catalog, tl_catalog_get_process(catalog, process)->source)->n_cpus;
    TlSeverity severity = tl_search_rate_share(search, "cpu", cpu, covered);
    if (severity == TL_SEVERITY_NONE)
        return;
    if (n_cpus > 1)
        severity = MAX(severity, tl_search_rate_share(search, "cpu.machine", cpu / n_cpus, covered));
    g_autofree char *average = tl_number_dup_text((double)cpu / (double)covered);
    TlFinding *finding = tl_search_add(
        search, "cpu", severity, process, _("%s used %s of CPU time in %s, which is %s CPUs on average."),
        format_process(search, process), format_duration(search, cpu), format_duration(search, covered), average);
    if (n_cpus > 1)
        tl_finding_add_sentence(finding, _("The machine has %u."), n_cpus);
    finding->cost = cpu;
    finding->evidence = has_cpu_samples(search->trace)
                            ? (TlEvidence){.verb = "stacks", .options = "--limit=20", .view = "cpu-stacks"}
                            : (TlEvidence){.verb = "threads"};
}

/* A process that its quota stops looks ready to run, and has a finding that says why. */
static void find_cpu_wait(TlSearch *search, guint32 process, TlUsage usage, gint64 covered)
{
    TlSeverity severity = tl_search_rate_share(search, "cpu.wait", usage.ready, covered);
    if (severity == TL_SEVERITY_NONE || usage.ready <= usage.cpu || is_throttled(search, process))
        return;
    TlFinding *finding = tl_search_add(search, "cpu", severity, process,
                                       _("In %s, the threads of %s ran for %s and waited %s for a free CPU."),
                                       format_duration(search, covered), format_process(search, process),
                                       format_duration(search, usage.cpu), format_duration(search, usage.ready));
    finding->cost = usage.ready;
    finding->evidence = (TlEvidence){.verb = "threads", .options = "--sort=-ready_ms --limit=20"};
}

static void find_cpu(TlSearch *search)
{
    const TlSchedule *schedule = tl_schedule_get(search->trace, search->task, &search->error);
    for (guint32 i = 1; schedule != NULL && i < tl_trace_get_catalog(search->trace)->processes->len; i++) {
        TlUsage usage = tl_schedule_get_process_usage(schedule, i, search->range.start, search->range.end);
        if (usage.cpu <= 0 || !tl_search_includes(search, i))
            continue;
        gint64 covered = tl_search_get_covered(search, i, TL_EVENTS_SAMPLES);
        find_cpu_use(search, i, usage.cpu, covered);
        find_cpu_wait(search, i, usage, covered);
    }
}

/* Leaves out the collections that heap snapshots forced, and tells whether there are any. .NET 8 collects once more
 * when a snapshot has been read, which takes some times as long as the first collection. */
static gboolean leave_out_snapshots(TlSearch *search, TlFilter *filter)
{
    const GPtrArray *snapshots = tl_heap_get_snapshots(search->trace, search->task, &search->error);
    const TlGc *gc = snapshots != NULL ? tl_gc_get(search->trace, search->task, &search->error) : NULL;
    guint count = 0;
    const TlGcCollection *collections = gc != NULL ? tl_gc_get_collections(gc, &count) : NULL;
    g_autoptr(GString) query = g_string_new(NULL);
    for (guint i = 0; count > 0 && i < MIN(snapshots->len, MAX_SNAPSHOTS); i++) {
        const TlHeapSnapshot *snapshot = snapshots->pdata[i];
        double start = (double)snapshot->range.start, end = (double)snapshot->range.end;
        double last_start = end + TL_NS_PER_SECOND + 10 * (end - start);
        for (const TlGcCollection *one = collections; one < collections + count; one++) {
            if (one->process != snapshot->process || !one->is_induced || (double)one->start < start ||
                (double)one->start > last_start)
                continue;
            g_string_append_printf(
                query, "%s(pid != %lld || number != %u)", query->len > 0 ? " && " : "",
                (long long)tl_catalog_get_process(tl_trace_get_catalog(search->trace), one->process)->pid, one->number);
            if ((double)one->start > end)
                break;
        }
    }
    if (query->len > 0)
        tl_filter_add_query(filter, query->str);
    return query->len > 0;
}

static void find_gc(TlSearch *search)
{
    if (!tl_table_is_available(&tl_gc_table, search->trace))
        return;
    g_autoptr(TlFilter) filter = tl_filter_copy(search->filter);
    gboolean has_snapshots = search->error == NULL && leave_out_snapshots(search, filter);
    if (search->error != NULL)
        return;
    g_autoptr(TlTable) totals = tl_gc_list_totals(search->trace, filter, FALSE, search->task, &search->error);
    for (guint row = 0; totals != NULL && row < tl_table_get_n_rows(totals); row++) {
        guint32 process = (guint32)tl_table_get_id(totals, row);
        if (!tl_search_includes(search, process))
            continue;
        gint64 paused = tl_table_get_number(totals, row, "pause_ms");
        gint64 longest = tl_table_get_number(totals, row, "max_pause_ms");
        guint64 count = (guint64)tl_table_get_number(totals, row, "count");
        guint64 induced = (guint64)tl_table_get_number(totals, row, "induced");
        gint64 covered = tl_search_get_covered(search, process, TL_EVENTS_DOTNET);
        TlSeverity severity = MAX(tl_search_rate_share(search, "gc", paused, covered),
                                  tl_threshold_rate("gc.pause", (double)longest / 1e6, count));
        if (severity == TL_SEVERITY_NONE)
            continue;
        TlFinding *finding = tl_search_add(search, "gc", severity, process,
                                           ngettext("%s was paused for %s by %s garbage collection.",
                                                    "%s was paused for %s by %s garbage collections.", count),
                                           format_process(search, process), format_share(search, paused, covered),
                                           format_count(search, count));
        if (count > 1)
            tl_finding_add_sentence(finding, _("The longest pause took %s."), format_duration(search, longest));
        if (has_snapshots)
            tl_finding_add_sentence(finding, _("Those that heap snapshots forced are not counted."));
        if (induced > count / 2)
            tl_finding_add_sentence(finding, _("%s of them were asked for, as by GC.Collect."),
                                    format_count(search, induced));
        finding->cost = paused;
        refer_to_rows(search, finding, &(TlRowChoice){&tl_gc_table}, "--sort=-pause_ms --limit=20");
    }
}

static void find_allocation(TlSearch *search)
{
    const TlRowChoice rows = {&tl_allocations_table, NULL, "bytes", TL_EVENTS_DOTNET};
    g_autoptr(GArray) totals = tl_search_add_up(search, &rows);
    FOR_EACH_TOTAL(total, totals)
    {
        double rate = per_second((double)total->sum, total->covered);
        TlSeverity severity = tl_threshold_rate("allocation", rate / 1e6, total->count);
        if (severity == TL_SEVERITY_NONE)
            continue;
        g_autofree char *bytes = tl_size_dup_text((guint64)total->sum);
        g_autofree char *each_second = tl_size_dup_text((guint64)MIN(rate, (double)G_MAXINT64));
        TlFinding *finding = tl_search_add(
            search, "allocation", severity, total->process, _("%s allocated %s in %s, which is %s a second."),
            format_process(search, total->process), bytes, format_duration(search, total->covered), each_second);
        const char *type = tl_search_find_main_value(search, &rows, total, "type");
        if (type != NULL)
            tl_finding_add_sentence(finding, _("Most of it was %s."), type);
        refer_to_rows(search, finding, &rows, "--group-by=type --measure=bytes --sort=-sum --limit=20");
    }
}

static void find_exceptions(TlSearch *search)
{
    const TlRowChoice rows = {&tl_exceptions_table, NULL, NULL, TL_EVENTS_DOTNET};
    g_autoptr(GArray) totals = tl_search_add_up(search, &rows);
    FOR_EACH_TOTAL(total, totals)
    {
        TlSeverity severity =
            tl_threshold_rate("exceptions", per_second((double)total->count, total->covered), total->count);
        if (severity == TL_SEVERITY_NONE)
            continue;
        TlFinding *finding =
            tl_search_add(search, "exceptions", severity, total->process,
                          ngettext("%s threw %s exception in %s.", "%s threw %s exceptions in %s.", total->count),
                          format_process(search, total->process), format_count(search, total->count),
                          format_duration(search, total->covered));
        const char *type = tl_search_find_main_value(search, &rows, total, "type");
        if (type != NULL)
            tl_finding_add_sentence(finding, _("Most were %s."), type);
        refer_to_rows(search, finding, &rows, "--group-by=type");
    }
}

/* Adds a finding for each process whose rows take a large share of its time. `describe` gives the new summary. */
static void find_time_spent(TlSearch *search, const char *kind, const TlRowChoice *rows, const char *options,
                            char *(*describe)(TlSearch *search, const TlRowChoice *rows, const TlProcessTotal *total))
{
    g_autoptr(GArray) totals = tl_search_add_up(search, rows);
    FOR_EACH_TOTAL(total, totals)
    {
        TlSeverity severity = tl_search_rate_share(search, kind, total->sum, total->covered);
        if (severity == TL_SEVERITY_NONE)
            continue;
        g_autofree char *summary = describe(search, rows, total);
        TlFinding *finding = tl_search_add(search, kind, severity, total->process, "%s", summary);
        finding->cost = total->sum;
        refer_to_rows(search, finding, rows, options);
    }
}

static char *describe_locks(TlSearch *search, const TlRowChoice *rows, const TlProcessTotal *total)
{
    return g_strdup_printf(ngettext("In %s, the threads of %s waited %s time for a lock, for %s in all.",
                                    "In %s, the threads of %s waited %s times for a lock, for %s in all.",
                                    total->count),
                           format_duration(search, total->covered), format_process(search, total->process),
                           format_count(search, total->count), format_duration(search, total->sum));
}

static char *describe_jit(TlSearch *search, const TlRowChoice *rows, const TlProcessTotal *total)
{
    const char *time = total->sum <= total->covered ? format_share(search, total->sum, total->covered)
                                                    : format_duration(search, total->sum);
    return g_strdup_printf(
        ngettext("%s spent %s compiling %s method.", "%s spent %s compiling %s methods.", total->count),
        format_process(search, total->process), time, format_count(search, total->count));
}

static char *describe_disk(TlSearch *search, const TlRowChoice *rows, const TlProcessTotal *total)
{
    g_autofree char *summary =
        g_strdup_printf(ngettext("In %s, %s made %s disk read or flush, which took %s.",
                                 "In %s, %s made %s disk reads and flushes, which took %s in all.", total->count),
                        format_duration(search, total->covered), format_process(search, total->process),
                        format_count(search, total->count), format_duration(search, total->sum));
    const char *path = tl_search_find_main_value(search, rows, total, "path");
    g_autofree char *where = path != NULL ? g_strdup_printf(_("Most of that time went to %s."), path) : NULL;
    return g_strjoin(" ", summary, where, NULL);
}

/* Idle threads wait on handles and futexes too, so only the waits for locks count. Compilation in the background does
 * not hold the program up, and programs seldom wait for writes to disk. */
static void find_waits(TlSearch *search)
{
    find_time_spent(search, "locks", &(TlRowChoice){&tl_locks_table, "kind == lock", "duration_ms", TL_EVENTS_DOTNET},
                    "--group-by=lock --measure=duration_ms --sort=-sum --limit=20", describe_locks);
    find_time_spent(search, "jit", &(TlRowChoice){&tl_jit_table, "!(background == true)", "self_ms", TL_EVENTS_DOTNET},
                    "--group-by=module --measure=self_ms --sort=-sum --limit=20", describe_jit);
    find_time_spent(search, "disk",
                    &(TlRowChoice){&tl_io_table, "kind == disk && operation != write", "duration_ms", TL_EVENTS_OTHER},
                    "--group-by=path --measure=duration_ms --sort=-sum --limit=20", describe_disk);
}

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
                      format_process(search, process));
    if (blocked > 0)
        tl_finding_add_sentence(
            finding,
            ngettext("The pool had to grow on %s occasion because its threads were blocked waiting for tasks.",
                     "The pool had to grow on %s occasions because its threads were blocked waiting for tasks.",
                     blocked),
            format_count(search, blocked));
    if (starved > 0)
        tl_finding_add_sentence(
            finding,
            ngettext("The pool had to grow on %s occasion because queued work found no free thread.",
                     "The pool had to grow on %s occasions because queued work found no free thread.", starved),
            format_count(search, starved));
    tl_finding_add_sentence(finding, ngettext("It reached %s thread.", "It reached %s threads.", pool->most_threads),
                            format_count(search, pool->most_threads));
    finding->cost = MIN(pool->short_for, tl_search_get_covered(search, process, TL_EVENTS_DOTNET));
    finding->range = pool->range;
    refer_to_events(search, finding, pool->type);
}

static void find_thread_pool(TlSearch *search)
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

static guint64 count_rows(TlSearch *search, const TlTableDefinition *table, const char *where, guint32 process)
{
    g_autoptr(TlTable) all =
        tl_search_read_first(search, &(TlRowChoice){table, where}, process, &(TlQuery){.group_by = "pid"});
    return all != NULL ? (guint64)tl_table_get_number(all, 0, "count") : 0;
}

/* Rates `count` as a percentage of `all`. */
static TlSeverity rate_count(const char *group, guint64 count, guint64 all)
{
    return tl_threshold_rate(group, all > 0 ? 100.0 * (double)count / (double)all : 0, count);
}

static void find_network(TlSearch *search)
{
    const TlRowChoice rows = {&tl_network_table, "operation == retransmit", NULL, TL_EVENTS_OTHER};
    g_autoptr(GArray) totals = tl_search_add_up(search, &rows);
    FOR_EACH_TOTAL(total, totals)
    {
        guint64 sends = count_rows(search, rows.table, "operation == send", total->process);
        TlSeverity severity = rate_count("network", total->count, sends);
        if (severity == TL_SEVERITY_NONE)
            continue;
        TlFinding *finding = tl_search_add(
            search, "network", severity, total->process, _("%s had %s TCP retransmissions for %s sends."),
            format_process(search, total->process), format_count(search, total->count), format_count(search, sends));
        const char *peer = tl_search_find_main_value(search, &rows, total, "remote");
        if (peer != NULL)
            tl_finding_add_sentence(finding, _("Most went to %s."), peer);
        refer_to_rows(search, finding, &rows, "--group-by=remote");
    }
}

/* Makes the requests the evidence, beginning with the slowest. Gives the columns `path` and `verdict` of that one. */
static TlTable *refer_to_requests(TlSearch *search, TlFinding *finding, const TlRowChoice *rows)
{
    refer_to_rows(search, finding, rows, "--sort=-duration_ms --limit=20");
    TlTable *slowest = tl_search_read_first(search, rows, finding->process,
                                            &(TlQuery){.columns = "path,verdict", .sort = "-duration_ms"});
    finding->evidence.has_request = slowest != NULL;
    finding->evidence.request = slowest != NULL ? tl_table_get_id(slowest, 0) : 0;
    return slowest;
}

/* Adds a finding about some of the `all` requests of a process or, for process 0, of those that only logs have. */
typedef void (*RequestsFunc)(TlSearch *search, const TlRowChoice *rows, const TlProcessTotal *total, guint64 all,
                             TlSeverity severity);

static void rate_requests(TlSearch *search, const char *group, const char *where, RequestsFunc add)
{
    TlRowChoice rows = {&tl_requests_table, where, "duration_ms", TL_EVENTS_DOTNET};
    g_autoptr(GArray) totals = tl_search_add_up(search, &rows);
    FOR_EACH_TOTAL(total, totals)
    {
        guint64 all = count_rows(search, rows.table, NULL, total->process);
        if (rate_count(group, total->count, all) != TL_SEVERITY_NONE)
            add(search, &rows, total, all, rate_count(group, total->count, all));
    }
    gboolean has_processes = tl_trace_get_catalog(search->trace)->processes->len > 1;
    if (has_processes)
        rows.where = tl_search_keep(search, g_strconcat(where, " && " WITHOUT_PROCESS, NULL));
    g_autoptr(TlTable) logged =
        tl_search_read_first(search, &rows, 0, &(TlQuery){.group_by = "pid", .measure = rows.measure});
    if (logged == NULL)
        return;
    TlProcessTotal total = {.count = (guint64)tl_table_get_number(logged, 0, "count"),
                            .sum = tl_table_get_number(logged, 0, "sum")};
    guint64 all = count_rows(search, rows.table, has_processes ? WITHOUT_PROCESS : NULL, 0);
    if (rate_count(group, total.count, all) != TL_SEVERITY_NONE)
        add(search, &rows, &total, all, rate_count(group, total.count, all));
}

static gint64 get_slow_ms(void)
{
    return (gint64)tl_threshold_get("requests.slow", "slow_ms", 0);
}

static void add_slow_requests(TlSearch *search, const TlRowChoice *rows, const TlProcessTotal *total, guint64 all,
                              TlSeverity severity)
{
    const char *count = format_count(search, total->count), *limit = format_duration(search, get_slow_ms() * 1000000);
    TlFinding *finding =
        total->process != 0
            ? tl_search_add(
                  search, "requests", severity, total->process,
                  ngettext("%s of %s request to %s took %s or more.", "%s of %s requests to %s took %s or more.", all),
                  count, format_count(search, all), format_process(search, total->process), limit)
            : tl_search_add(search, "requests", severity, 0,
                            ngettext("%s of %s request known only from logs took %s or more.",
                                     "%s of %s requests known only from logs took %s or more.", all),
                            count, format_count(search, all), limit);
    finding->cost = total->sum;
    g_autoptr(TlTable) slowest = refer_to_requests(search, finding, rows);
    const char *path = slowest != NULL ? tl_table_get_cell(slowest, 0, 0).text : NULL;
    const char *verdict = slowest != NULL ? tl_table_get_cell(slowest, 0, 1).text : NULL;
    if (path != NULL && verdict != NULL)
        tl_finding_add_sentence(finding, _("The slowest was %s: %s"),
                                tl_search_keep(search, tl_text_dup_line(path, LONGEST_NAME)),
                                tl_search_keep(search, tl_text_dup_line(verdict, LONGEST_SENTENCE)));
}

static void find_slow_requests(TlSearch *search)
{
    g_autofree char *where = g_strdup_printf("duration_ms >= %" G_GINT64_FORMAT, get_slow_ms());
    rate_requests(search, "requests.slow", where, add_slow_requests);
}

static void add_failed_requests(TlSearch *search, const TlRowChoice *rows, const TlProcessTotal *total, guint64 all,
                                TlSeverity severity)
{
    const char *count = format_count(search, total->count);
    TlFinding *finding =
        total->process != 0
            ? tl_search_add(search, "requests", severity, total->process,
                            ngettext("%s of %s request to %s failed with a server error.",
                                     "%s of %s requests to %s failed with a server error.", all),
                            count, format_count(search, all), format_process(search, total->process))
            : tl_search_add(search, "requests", severity, 0,
                            ngettext("%s of %s request known only from logs failed with a server error.",
                                     "%s of %s requests known only from logs failed with a server error.", all),
                            count, format_count(search, all));
    const TlRowChoice counted = {rows->table, rows->where};
    const char *path = tl_search_find_main_value(search, &counted, total, total->process != 0 ? "path" : "route");
    if (path != NULL)
        tl_finding_add_sentence(finding, total->count == 1 ? _("It was for %s.") : _("Most were for %s."), path);
    const char *meaning =
        total->process == 0 ? tl_search_find_main_value(search, &counted, total, "status_meaning") : NULL;
    if (meaning != NULL)
        tl_finding_add_sentence(finding, _("The main reason: %s."), meaning);
    g_autoptr(TlTable) slowest = refer_to_requests(search, finding, rows);
}

static void find_failed_requests(TlSearch *search)
{
    rate_requests(search, "requests.failed", "status >= 500", add_failed_requests);
}

static void find_clock_skews(TlSearch *search)
{
    g_autoptr(GArray) skews = tl_requests_find_clock_skews(search->trace, search->task, &search->error);
    for (guint i = 0; skews != NULL && i < skews->len; i++) {
        TlFinding *finding =
            tl_search_add(search, "requests", TL_SEVERITY_NOTE, 0, "%s", g_array_index(skews, TlClockSkew, i).sentence);
        g_autofree char *file = g_filename_display_basename(g_array_index(skews, TlClockSkew, i).file);
        tl_finding_add_sentence(finding, _("Shift the clock of %s to line them up."), file);
        finding->evidence = (TlEvidence){.verb = "requests", .options = "--limit=20"};
    }
}

void tl_search_apply_rules(TlSearch *search)
{
    /* find_cpu() looks at what find_throttling() found, and find_health() at the damage that all the others met. */
    static void (*const rules[])(TlSearch *) = {
        find_throttling,          find_cpu,         find_gc,
        find_allocation,          find_exceptions,  find_waits,
        find_thread_pool,         find_network,     find_slow_requests,
        find_failed_requests,     find_clock_skews, tl_search_find_incidents,
        tl_search_find_overloads, find_health,
    };
    for (guint i = 0; i < G_N_ELEMENTS(rules) && search->error == NULL && tl_task_check(search->task, &search->error);
         i++)
        rules[i](search);
}
