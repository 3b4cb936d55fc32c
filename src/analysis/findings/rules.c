/* The order of all rules, and those for health, garbage collection and the totals of tables. */
#include "analysis/findings/rules.h"
#include "analysis/allocations/allocations.h"
#include "analysis/exceptions/exceptions.h"
#include "analysis/findings/wording.h"
#include "analysis/gc/gc.h"
#include "analysis/gc/tables.h"
#include "analysis/heap/snapshots.h"
#include "analysis/info/health.h"
#include "analysis/io/io.h"
#include "analysis/jit/jit.h"
#include "analysis/locks/locks.h"
#include "analysis/network/network.h"
#include "base/units.h"

#define MAX_SNAPSHOTS 100 /* whose collections are told from the program's own */

static double per_second(double amount, gint64 covered)
{
    return amount * TL_NS_PER_SECOND / (double)covered;
}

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
                                tl_search_format_line(search, health->warnings[0], TL_FINDING_LONGEST_SENTENCE));
    finding->evidence.verb = "info";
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
        TlFinding *finding =
            tl_search_add(search, "gc", severity, process,
                          ngettext("%s was paused for %s by %s garbage collection.",
                                   "%s was paused for %s by %s garbage collections.", count),
                          tl_search_format_process(search, process), tl_search_format_share(search, paused, covered),
                          tl_search_format_count(search, count));
        if (count > 1)
            tl_finding_add_sentence(finding, _("The longest pause took %s."),
                                    tl_search_format_duration(search, longest));
        if (has_snapshots)
            tl_finding_add_sentence(finding, _("Those that heap snapshots forced are not counted."));
        if (induced > count / 2)
            tl_finding_add_sentence(finding, _("%s of them were asked for, as by GC.Collect."),
                                    tl_search_format_count(search, induced));
        finding->cost = paused;
        tl_search_refer_to_rows(search, finding, &(TlRowChoice){&tl_gc_table}, "--sort=-pause_ms --limit=20");
    }
}

static void find_allocation(TlSearch *search)
{
    const TlRowChoice rows = {&tl_allocations_table, NULL, "bytes", TL_EVENTS_DOTNET};
    g_autoptr(GArray) totals = tl_search_add_up(search, &rows);
    TL_FOR_EACH_TOTAL(total, totals)
    {
        double rate = per_second((double)total->sum, total->covered);
        TlSeverity severity = tl_threshold_rate("allocation", rate / 1e6, total->count);
        if (severity == TL_SEVERITY_NONE)
            continue;
        g_autofree char *bytes = tl_size_dup_text((guint64)total->sum);
        g_autofree char *each_second = tl_size_dup_text((guint64)MIN(rate, (double)G_MAXINT64));
        TlFinding *finding = tl_search_add(search, "allocation", severity, total->process,
                                           _("%s allocated %s in %s, which is %s a second."),
                                           tl_search_format_process(search, total->process), bytes,
                                           tl_search_format_duration(search, total->covered), each_second);
        const char *type = tl_search_find_main_value(search, &rows, total, "type");
        if (type != NULL)
            tl_finding_add_sentence(finding, _("Most of it was %s."), type);
        tl_search_refer_to_rows(search, finding, &rows, "--group-by=type --measure=bytes --sort=-sum --limit=20");
    }
}

static void find_exceptions(TlSearch *search)
{
    const TlRowChoice rows = {&tl_exceptions_table, NULL, NULL, TL_EVENTS_DOTNET};
    g_autoptr(GArray) totals = tl_search_add_up(search, &rows);
    TL_FOR_EACH_TOTAL(total, totals)
    {
        TlSeverity severity =
            tl_threshold_rate("exceptions", per_second((double)total->count, total->covered), total->count);
        if (severity == TL_SEVERITY_NONE)
            continue;
        TlFinding *finding = tl_search_add(
            search, "exceptions", severity, total->process,
            ngettext("%s threw %s exception in %s.", "%s threw %s exceptions in %s.", total->count),
            tl_search_format_process(search, total->process), tl_search_format_count(search, total->count),
            tl_search_format_duration(search, total->covered));
        const char *type = tl_search_find_main_value(search, &rows, total, "type");
        if (type != NULL)
            tl_finding_add_sentence(finding, _("Most were %s."), type);
        tl_search_refer_to_rows(search, finding, &rows, "--group-by=type");
    }
}

/* Adds a finding for each process whose rows take a large share of its time. `describe` gives the new summary. */
static void find_time_spent(TlSearch *search, const char *kind, const TlRowChoice *rows, const char *options,
                            char *(*describe)(TlSearch *search, const TlRowChoice *rows, const TlProcessTotal *total))
{
    g_autoptr(GArray) totals = tl_search_add_up(search, rows);
    TL_FOR_EACH_TOTAL(total, totals)
    {
        TlSeverity severity = tl_search_rate_share(search, kind, total->sum, total->covered);
        if (severity == TL_SEVERITY_NONE)
            continue;
        g_autofree char *summary = describe(search, rows, total);
        TlFinding *finding = tl_search_add(search, kind, severity, total->process, "%s", summary);
        finding->cost = total->sum;
        tl_search_refer_to_rows(search, finding, rows, options);
    }
}

static char *describe_locks(TlSearch *search, const TlRowChoice *rows, const TlProcessTotal *total)
{
    return g_strdup_printf(
        ngettext("In %s, the threads of %s waited %s time for a lock, for %s in all.",
                 "In %s, the threads of %s waited %s times for a lock, for %s in all.", total->count),
        tl_search_format_duration(search, total->covered), tl_search_format_process(search, total->process),
        tl_search_format_count(search, total->count), tl_search_format_duration(search, total->sum));
}

static char *describe_jit(TlSearch *search, const TlRowChoice *rows, const TlProcessTotal *total)
{
    const char *time = total->sum <= total->covered ? tl_search_format_share(search, total->sum, total->covered)
                                                    : tl_search_format_duration(search, total->sum);
    return g_strdup_printf(
        ngettext("%s spent %s compiling %s method.", "%s spent %s compiling %s methods.", total->count),
        tl_search_format_process(search, total->process), time, tl_search_format_count(search, total->count));
}

static char *describe_disk(TlSearch *search, const TlRowChoice *rows, const TlProcessTotal *total)
{
    g_autofree char *summary = g_strdup_printf(
        ngettext("In %s, %s made %s disk read or flush, which took %s.",
                 "In %s, %s made %s disk reads and flushes, which took %s in all.", total->count),
        tl_search_format_duration(search, total->covered), tl_search_format_process(search, total->process),
        tl_search_format_count(search, total->count), tl_search_format_duration(search, total->sum));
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

static void find_network(TlSearch *search)
{
    const TlRowChoice rows = {&tl_network_table, "operation == retransmit", NULL, TL_EVENTS_OTHER};
    g_autoptr(GArray) totals = tl_search_add_up(search, &rows);
    TL_FOR_EACH_TOTAL(total, totals)
    {
        guint64 sends = tl_search_count_rows(search, rows.table, "operation == send", total->process);
        TlSeverity severity = tl_threshold_rate_count("network", total->count, sends);
        if (severity == TL_SEVERITY_NONE)
            continue;
        TlFinding *finding =
            tl_search_add(search, "network", severity, total->process, _("%s had %s TCP retransmissions for %s sends."),
                          tl_search_format_process(search, total->process),
                          tl_search_format_count(search, total->count), tl_search_format_count(search, sends));
        const char *peer = tl_search_find_main_value(search, &rows, total, "remote");
        if (peer != NULL)
            tl_finding_add_sentence(finding, _("Most went to %s."), peer);
        tl_search_refer_to_rows(search, finding, &rows, "--group-by=remote");
    }
}

/* `rules` ends in NULL. */
static void apply(TlSearch *search, void (*const *rules)(TlSearch *))
{
    for (; *rules != NULL && search->error == NULL && tl_task_check(search->task, &search->error); rules++)
        (*rules)(search);
}

/* These read the most rows, and name no method, so they do not depend on symbols. The rule for CPU looks at what the
 * one for throttling found. */
static void find_usage(TlSearch *search)
{
    static void (*const rules[])(TlSearch *) = {
        tl_search_find_throttling,  tl_search_find_cpu, find_gc, find_allocation, find_exceptions, find_waits,
        tl_search_find_thread_pool, find_network,       NULL,
    };
    apply(search, rules);
}

static void find_or_read_usage(TlSearch *search)
{
    tl_search_apply_or_read(search, find_usage);
}

void tl_search_apply_rules(TlSearch *search)
{
    /* Health comes last, since it tells of the damage that all others met. */
    static void (*const rules[])(TlSearch *) = {
        tl_search_find_leaks,
        find_or_read_usage,
        tl_search_find_slow_requests,
        tl_search_find_failed_requests,
        tl_search_find_clock_skews,
        tl_search_find_incidents,
        tl_search_find_overloads,
        find_health,
        NULL,
    };
    apply(search, rules);
}
