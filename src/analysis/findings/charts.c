#include "analysis/findings/charts.h"

#include "analysis/findings/search.h"
#include "analysis/gc/tables.h"
#include "analysis/io/io.h"
#include "analysis/requests/list.h"
#include "analysis/schedule/schedule.h"
#include "analysis/table-overview.h"
#include "base/text.h"
#include "base/units.h"
#include "facts/coverage.h"
#include "facts/walk.h"

#include <math.h>

#define N_BUCKETS 60
#define N_BUSIEST 5

static void clear_chart(gpointer data)
{
    TlUsageChart *chart = data;
    g_free(chart->caption);
    tl_histogram_free(chart->histogram);
}

void tl_usage_charts_free(TlUsageCharts *charts)
{
    g_array_unref(charts->busiest);
    g_array_unref(charts->charts);
    g_free(charts);
}

static TlHistogram *new_histogram(TlStretch range, guint n_buckets)
{
    TlHistogram *histogram = g_new(TlHistogram, 1);
    *histogram = (TlHistogram){range.start,
                               range.end,
                               n_buckets,
                               1,
                               .counts = g_new0(guint64, n_buckets),
                               .totals = g_new0(guint64, n_buckets)};
    return histogram;
}

static void add_to_bucket(TlHistogram *histogram, guint bucket, guint64 amount)
{
    histogram->counts[bucket] = histogram->totals[bucket] += amount;
    histogram->highest = MAX(histogram->highest, histogram->totals[bucket]);
}

/* Takes the chart's caption and histogram. An empty chart is left out. */
static void add_chart(TlUsageCharts *charts, TlUsageChart chart)
{
    chart.growth = NAN;
    if (chart.histogram->highest > 0)
        g_array_append_val(charts->charts, chart);
    else
        clear_chart(&chart);
}

static int compare_busy(gconstpointer first, gconstpointer second)
{
    const TlBusyProcess *a = first, *b = second;
    return (a->cpu < b->cpu) - (a->cpu > b->cpu);
}

static gboolean add_cpu(TlUsageCharts *charts, TlTrace *trace, TlStretch range, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    const TlSchedule *schedule = tl_schedule_get(trace, task, error);
    if (schedule == NULL)
        return FALSE;
    TlHistogram *histogram = new_histogram(range, N_BUCKETS);
    for (guint32 i = 1; i < catalog->processes->len; i++) {
        TlBusyProcess busy = {i, tl_schedule_get_process_usage(schedule, i, range.start, range.end).cpu, NAN};
        if (busy.cpu <= 0 || tl_process_is_overhead(tl_catalog_get_process(catalog, i)))
            continue;
        g_array_append_val(charts->busiest, busy);
        for (guint bucket = 0; bucket < N_BUCKETS; bucket++) {
            TlUsage usage = tl_schedule_get_process_usage(schedule, i, tl_histogram_get_bucket_start(histogram, bucket),
                                                          tl_histogram_get_bucket_start(histogram, bucket + 1));
            add_to_bucket(histogram, bucket, (guint64)MAX(usage.cpu, 0));
        }
    }
    g_array_sort(charts->busiest, compare_busy);
    g_autofree char *peak =
        tl_number_dup_text((double)histogram->highest * N_BUCKETS / (double)(range.end - range.start));
    add_chart(charts, (TlUsageChart){_("CPU"), "timeline", g_strdup_printf(_("up to %s CPUs busy"), peak), histogram});
    return TRUE;
}

/* The size of one process's memory at some time. */
typedef struct {
    gint64 time;
    gint64 pid;
    guint64 bytes;
} Size;

/* Each process counts with its latest size, from its first one to its last. `sizes` are in time order. */
static void add_sizes(TlUsageCharts *charts, TlStretch range, const GArray *sizes, const char *title, const char *view)
{
    TlHistogram *histogram = new_histogram(range, N_BUCKETS);
    g_autoptr(GHashTable) latest = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < sizes->len; i++) {
        Size *size = &g_array_index(sizes, Size, i);
        const Size *before = g_hash_table_lookup(latest, &size->pid);
        guint bucket = tl_histogram_find_bucket(histogram, size->time);
        guint first = before != NULL ? tl_histogram_find_bucket(histogram, before->time) + 1 : bucket;
        for (guint each = first; each <= bucket; each++)
            add_to_bucket(histogram, each, each < bucket ? before->bytes : size->bytes);
        g_hash_table_insert(latest, &size->pid, size);
    }
    g_autofree char *peak = tl_size_dup_text(histogram->highest);
    add_chart(charts, (TlUsageChart){title, view, g_strdup_printf(_("up to about %s"), peak), histogram, TRUE});
}

/* Resident memory where it was read, and otherwise the .NET heaps. */
static gboolean add_memory(TlUsageCharts *charts, TlTrace *trace, const TlFilter *filter, TlStretch range,
                           const TlTask *task, GError **error)
{
    static const char *const kinds[] = {"process.reading"};
    static const TlFactMember members[] = {{"resident_bytes"}};
    static const TlFactSet facts = TL_FACT_SET(kinds, members);
    g_autoptr(GArray) sizes = g_array_new(FALSE, FALSE, sizeof(Size));
    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(trace, &facts, TL_ALL_KINDS, TL_BLOCK_THREAD, task);
    tl_fact_walk_set_range(walk, range.start, range.end);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;) {
        const TlProcess *process = tl_catalog_get_process_of(tl_trace_get_catalog(trace), fact->event->thread);
        Size size = {fact->event->time, process->pid, tl_fact_get_uint(fact, 0, 0)};
        if (size.bytes > 0 && !tl_process_is_overhead(process))
            g_array_append_val(sizes, size);
    }
    if (sizes->len > 0 || !tl_table_is_available(&tl_gc_table, trace)) {
        add_sizes(charts, range, sizes, _("Resident Memory"), "timeline");
        return tl_task_check(task, error);
    }
    g_autoptr(TlTable) collections = tl_gc_list(trace, filter, task, error);
    if (collections == NULL)
        return FALSE;
    tl_table_sort_by_key(collections, "start_ms", FALSE);
    for (guint row = 0; row < tl_table_get_n_rows(collections); row++) {
        Size size = {tl_table_get_number(collections, row, "start_ms"), tl_table_get_number(collections, row, "pid"),
                     (guint64)tl_table_get_number(collections, row, "after_bytes")};
        if (size.bytes > 0)
            g_array_append_val(sizes, size);
    }
    add_sizes(charts, range, sizes, _(".NET Heap After GC"), "gc");
    return TRUE;
}

/* Charts the rows that pass `where`: the sum of `bytes` if that names a column, and otherwise their number. */
static gboolean add_rows(TlUsageCharts *charts, TlTrace *trace, const TlFilter *filter, const TlTableDefinition *table,
                         const char *title, const char *where, const char *bytes, const TlTask *task, GError **error)
{
    if (!tl_table_is_available(table, trace))
        return TRUE;
    g_autoptr(TlFilter) chosen = tl_filter_copy(filter);
    tl_filter_add_query(chosen, where);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    TlTableQuestion question = {.table = table, .trace = trace, .filter = chosen, .measure = bytes, .max_series = 1};
    g_autoptr(TlTableOverview) overview = tl_table_overview_new(&question, notes, NULL, task, error);
    if (overview == NULL || overview->histogram == NULL)
        return overview != NULL;
    const TlHistogram *fine = overview->histogram;
    TlHistogram *histogram = new_histogram((TlStretch){fine->start, fine->end}, MIN(fine->n_buckets, N_BUCKETS));
    guint64 total = 0;
    for (guint i = 0; i < fine->n_buckets; i++) {
        add_to_bucket(histogram, i * histogram->n_buckets / fine->n_buckets, fine->totals[i]);
        total += fine->totals[i];
    }
    g_autofree char *amount =
        bytes != NULL ? tl_size_dup_text(total) : tl_text_dup_count(tl_row_set_get_count(overview->rows));
    add_chart(charts, (TlUsageChart){title, table->name, g_strdup_printf(_("%s in all"), amount), histogram});
    return TRUE;
}

static TlUsageCharts *new_charts(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    g_autoptr(TlUsageCharts) charts = g_new(TlUsageCharts, 1);
    charts->busiest = g_array_new(FALSE, FALSE, sizeof(TlBusyProcess));
    charts->charts = g_array_new(FALSE, FALSE, sizeof(TlUsageChart));
    g_array_set_clear_func(charts->charts, clear_chart);
    TlStretch range = tl_coverage_get_range_without(trace, TL_SOURCE_EVENT_LOG);
    range.start = filter->start != TL_NO_TIME ? filter->start : range.start;
    range.end = filter->end != TL_NO_TIME ? filter->end : range.end;
    if (range.end < range.start + N_BUCKETS)
        return g_steal_pointer(&charts);
    return add_cpu(charts, trace, range, task, error) && add_memory(charts, trace, filter, range, task, error) &&
                   add_rows(charts, trace, filter, &tl_io_table, _("Disk"), "kind == disk", "bytes", task, error) &&
                   add_rows(charts, trace, filter, &tl_requests_table, _("Requests"), NULL, NULL, task, error)
               ? g_steal_pointer(&charts)
               : NULL;
}

static double get_covered_time(TlTrace *trace, const TlFilter *filter)
{
    TlCoverage coverage = tl_coverage_of_trace(trace);
    return (double)tl_coverage_get_time(&coverage, filter->start, filter->end != TL_NO_TIME ? filter->end : G_MAXINT64);
}

/* The sum of the bars or, of sizes, the mean of those that are known. */
static double get_amount(const TlUsageChart *chart)
{
    double sum = 0, n_filled = 0;
    for (guint i = 0; i < chart->histogram->n_buckets; i++) {
        sum += (double)chart->histogram->totals[i];
        n_filled += chart->histogram->totals[i] > 0;
    }
    return chart->is_level ? sum / n_filled : sum;
}

static double sum_cpu(TlTrace *trace, const GArray *busiest, const char *name)
{
    double sum = 0;
    for (guint i = 0; i < busiest->len; i++) {
        const TlBusyProcess *busy = &g_array_index(busiest, TlBusyProcess, i);
        if (g_strcmp0(tl_catalog_get_process(tl_trace_get_catalog(trace), busy->process)->name, name) == 0)
            sum += (double)busy->cpu;
    }
    return sum;
}

static gboolean compare(TlUsageCharts *charts, TlTrace *trace, const TlFilter *filter, const TlBaseline *baseline,
                        const TlTask *task, GError **error)
{
    g_autoptr(TlFilter) other = tl_baseline_dup_filter(baseline, trace, filter, NULL);
    g_autoptr(TlUsageCharts) before = new_charts(baseline->trace, other, task, error);
    double load = 0, covered = get_covered_time(baseline->trace, other);
    if (before == NULL || (baseline->scale == TL_SCALE_PER_REQUEST &&
                           !tl_baseline_compare_load(baseline, trace, filter, &load, task, error)))
        return FALSE;
    double time = baseline->scale == TL_SCALE_TOTALS ? 1 : get_covered_time(trace, filter) / covered;
    if (covered <= 0 || time <= 0)
        return TRUE;
    load = load > 0 ? load : time;
    for (guint i = 0; i < charts->charts->len; i++) {
        TlUsageChart *chart = &g_array_index(charts->charts, TlUsageChart, i);
        for (guint k = 0; k < before->charts->len; k++) {
            const TlUsageChart *old = &g_array_index(before->charts, TlUsageChart, k);
            if (!g_str_equal(old->title, chart->title))
                continue;
            double bucket = (double)(chart->histogram->end - chart->histogram->start) / chart->histogram->n_buckets;
            double scale = chart->is_level ? 1 : g_str_equal(chart->view, tl_requests_table.name) ? time : load;
            chart->baseline_level = get_amount(old) * (chart->is_level ? 1 : bucket / covered);
            chart->growth = get_amount(chart) / (get_amount(old) * scale);
        }
    }
    for (guint i = 0; i < MIN(charts->busiest->len, N_BUSIEST); i++) {
        TlBusyProcess *busy = &g_array_index(charts->busiest, TlBusyProcess, i);
        const char *name = tl_catalog_get_process(tl_trace_get_catalog(trace), busy->process)->name;
        double old = sum_cpu(baseline->trace, before->busiest, name);
        busy->growth = old > 0 ? sum_cpu(trace, charts->busiest, name) / (old * load) : NAN;
    }
    return TRUE;
}

TlUsageCharts *tl_usage_charts_new(TlTrace *trace, const TlFilter *filter, const TlBaseline *baseline,
                                   const TlTask *task, GError **error)
{
    g_autoptr(TlUsageCharts) charts = new_charts(trace, filter, task, error);
    if (charts == NULL ||
        (baseline != NULL && baseline->trace != NULL && !compare(charts, trace, filter, baseline, task, error)))
        return NULL;
    g_array_set_size(charts->busiest, MIN(charts->busiest->len, N_BUSIEST));
    return g_steal_pointer(&charts);
}
