/* The rules for processes that use much CPU time, wait for a processor, or are stopped by a quota. */
#include "analysis/findings/rules.h"
#include "analysis/findings/wording.h"
#include "analysis/schedule/schedule.h"
#include "base/units.h"
#include "facts/walk.h"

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
                      tl_search_format_process(search, process), tl_search_format_share(search, cost, covered), cpus);
    finding->cost = cost;
    finding->range = quota->range;
    tl_search_refer_to_events(search, finding, quota->type);
}

void tl_search_find_throttling(TlSearch *search)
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
        gint64 time = fact->event->time, period = tl_fact_get_duration(fact, PERIOD),
               throttled = tl_fact_get_duration(fact, THROTTLED);
        if (throttled == 0 || period == 0)
            continue;
        /* The kernel adds up the stops of all processors. Together they began at most a period before the interval,
         * and after those that were counted already. */
        gint64 earliest = quota->stopped > 0 ? quota->range.end : search->range.start;
        gint64 longest = MIN(time - earliest, tl_fact_get_duration(fact, INTERVAL) + period);
        quota->range = (TlStretch){quota->stopped > 0 ? quota->range.start : time - longest, time};
        quota->stopped += MIN(throttled, longest);
        quota->cpus = (double)tl_fact_get_duration(fact, QUOTA) / (double)period;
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
    TlFinding *finding =
        tl_search_add(search, "cpu", severity, process, _("%s used %s of CPU time in %s, which is %s CPUs on average."),
                      tl_search_format_process(search, process), tl_search_format_duration(search, cpu),
                      tl_search_format_duration(search, covered), average);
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
    TlFinding *finding = tl_search_add(
        search, "cpu", severity, process, _("In %s, the threads of %s ran for %s and waited %s for a free CPU."),
        tl_search_format_duration(search, covered), tl_search_format_process(search, process),
        tl_search_format_duration(search, usage.cpu), tl_search_format_duration(search, usage.ready));
    finding->cost = usage.ready;
    finding->evidence = (TlEvidence){.verb = "threads", .options = "--sort=-ready_ms --limit=20"};
}

void tl_search_find_cpu(TlSearch *search)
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
