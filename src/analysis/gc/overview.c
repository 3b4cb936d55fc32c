#include "analysis/gc/overview.h"

#include "analysis/excerpt.h"
#include "base/text.h"
#include "facts/coverage.h"

#define DETAIL_KEYS "allocated_bytes allocated_bytes_per_second survival_percent fragmentation_percent suspend_ms"
#define TOTAL_KEYS "count induced pause_ms mean_pause_ms max_pause_ms paused_percent peak_bytes max_after_bytes "
#define PROCESS_KEYS "process pid machine " TOTAL_KEYS DETAIL_KEYS " mode heaps incomplete"
#define GENERATION_KEYS "generation " TOTAL_KEYS "survival_percent fragmentation_percent suspend_ms incomplete"

static TlChart *chart_pauses(TlTrace *trace, const TlGc *gc, guint32 process)
{
    TlStretch range = tl_coverage_get_range_without(trace, TL_SOURCE_LOGS);
    TlChart *chart = tl_chart_new(TL_CHART_DURATIONS, range.start, range.end);
    chart->series[TL_SHAPE_DOT] = _("Generation 0");
    chart->series[TL_SHAPE_RING] = _("Generation 1");
    chart->series[TL_SHAPE_TRIANGLE] = _("Generation 2");
    chart->series[TL_SHAPE_CROSS] = _("Generation unknown");
    guint count;
    const TlGcCollection *collections = tl_gc_get_collections(gc, &count);
    for (guint i = 0; i < count; i++) {
        const TlGcCollection *one = &collections[i];
        gboolean is_known = one->generation >= 0 && one->generation <= 2;
        if (one->process == process && one->pause >= 0)
            tl_chart_add(chart, one->start, one->pause, is_known ? (TlChartShape)one->generation : TL_SHAPE_CROSS, i);
    }
    tl_chart_finish(chart);
    return chart;
}

static TlChart *chart_heap(TlTrace *trace, const TlGc *gc, guint32 process)
{
    static const char *const names[TL_GC_N_HEAPS] = {N_("Gen 0"), N_("Gen 1"), N_("Gen 2"), N_("Large"), N_("Pinned")};
    G_STATIC_ASSERT(TL_GC_N_HEAPS == TL_CHART_N_BANDS);
    TlStretch range = tl_coverage_get_range_without(trace, TL_SOURCE_LOGS);
    TlChart *chart = tl_chart_new(TL_CHART_BYTES, range.start, range.end);
    guint count;
    const TlGcCollection *collections = tl_gc_get_collections(gc, &count);
    for (guint i = 0; i < count; i++) {
        const TlGcCollection *one = &collections[i];
        if (one->process != process || one->size_after < 0)
            continue;
        /* A background collection's sizes are those at its end. */
        gint64 time = one->kind == TL_GC_BACKGROUND && one->end != TL_NO_TIME ? one->end : one->start;
        tl_chart_add(chart, time, one->size_after, TL_SHAPE_DOT, i);
        tl_chart_add_parts(chart, one->heap_sizes);
        for (guint heap = 0; heap < TL_GC_N_HEAPS; heap++)
            chart->bands[heap] = one->heap_sizes[heap] > 0 ? _(names[heap]) : chart->bands[heap];
    }
    tl_chart_finish(chart);
    return chart;
}

static gboolean is_process(guint64 id, gconstpointer process)
{
    return id == *(const guint32 *)process;
}

typedef struct {
    const TlGcCollection *collections;
    guint32 process;
} Wanted;

static gboolean is_of_process(guint64 id, gconstpointer data)
{
    const Wanted *wanted = data;
    return wanted->collections[id].process == wanted->process;
}

static TlTable *list_processes(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    g_autoptr(TlTable) totals = tl_gc_list_totals(trace, filter, FALSE, task, error);
    if (totals == NULL)
        return NULL;
    tl_table_sort_by_key(totals, "pause_ms", TRUE);
    return tl_table_dup_excerpt(totals, PROCESS_KEYS, NULL, NULL);
}

TlGcOverview *tl_gc_overview_new(TlTrace *trace, guint32 process, const TlFilter *filter, const TlTask *task,
                                 GError **error)
{
    g_autoptr(TlGcOverview) overview = g_new0(TlGcOverview, 1);
    g_autoptr(TlTable) generations = NULL;
    g_autoptr(TlTable) collections = NULL;
    const TlGc *gc = tl_gc_get(trace, task, error);
    if (gc == NULL || (overview->choices = list_processes(trace, NULL, task, error)) == NULL ||
        (overview->processes = list_processes(trace, filter, task, error)) == NULL ||
        (generations = tl_gc_list_totals(trace, filter, TRUE, task, error)) == NULL ||
        (collections = tl_gc_list(trace, filter, task, error)) == NULL)
        return NULL;
    if (tl_table_find_id(overview->choices, process) < 0)
        process = tl_table_get_n_rows(overview->choices) > 0 ? tl_table_get_id(overview->choices, 0) : 0;
    guint count;
    Wanted wanted = {tl_gc_get_collections(gc, &count), process};
    overview->process = process;
    overview->generations = tl_table_dup_excerpt(generations, GENERATION_KEYS, is_process, &process);
    overview->collections = tl_table_dup_excerpt(
        collections,
        "number start_ms generation kind reason pause_ms duration_ms before_bytes after_bytes "
        "promoted_bytes " DETAIL_KEYS " gen0_bytes gen1_bytes gen2_bytes large_bytes pinned_bytes missing "
        "seen_pause_ms",
        is_of_process, &wanted);
    overview->pauses = chart_pauses(trace, gc, process);
    overview->heap = chart_heap(trace, gc, process);
    return g_steal_pointer(&overview);
}

/* The process of `before` with the name of the overview's. Of several, the same one or else the longest paused. */
static guint32 find_counterpart(const TlGcOverview *overview, const TlGcOverview *before)
{
    int own = tl_table_find_id(overview->choices, overview->process);
    guint count = tl_table_get_n_rows(before->choices);
    guint32 found = count == 1 && tl_table_get_n_rows(overview->choices) == 1 ? before->process : 0;
    for (int row = 0; own >= 0 && row < (int)count; row++) {
        TlCell name = tl_table_look_up(before->choices, row, "process"),
               pid = tl_table_look_up(before->choices, row, "pid");
        TlCell own_name = tl_table_look_up(overview->choices, own, "process");
        TlCell own_pid = tl_table_look_up(overview->choices, own, "pid");
        if (tl_cell_equal(&name, &own_name) && (found == 0 || tl_cell_equal(&pid, &own_pid)))
            found = (guint32)tl_table_get_id(before->choices, (guint)row);
    }
    return found;
}

static gboolean is_no_row(guint64 id, gconstpointer unused)
{
    return FALSE;
}

gboolean tl_gc_overview_compare(TlGcOverview *overview, TlTrace *trace, const TlFilter *filter,
                                const TlBaseline *baseline, GPtrArray *notes, const TlTask *task, GError **error)
{
    g_autoptr(TlFilter) other = tl_baseline_dup_filter(baseline, trace, filter, NULL);
    g_autoptr(TlGcOverview) all = tl_gc_overview_new(baseline->trace, 0, other, task, error);
    guint32 process = all != NULL ? find_counterpart(overview, all) : 0;
    g_autoptr(TlGcOverview) before =
        all != NULL ? tl_gc_overview_new(baseline->trace, process, other, task, error) : NULL;
    TlQuery scaling = {0};
    if (before == NULL || !tl_baseline_scale_query(baseline, &tl_gc_table, trace, filter, &scaling, notes, task, error))
        return FALSE;
    g_autoptr(TlTable) none = tl_table_dup_excerpt(before->generations, GENERATION_KEYS, is_no_row, NULL);
    if (process != 0) {
        overview->baseline = tl_table_dup_excerpt(before->processes, PROCESS_KEYS, is_process, &process);
        tl_chart_set_baseline(overview->pauses, before->pauses, baseline->start, baseline->end);
        tl_chart_set_baseline(overview->heap, before->heap, baseline->start, baseline->end);
    }
    overview->compared = tl_table_ref(overview->processes);
    return tl_baseline_compare_tables(trace, &overview->compared, all->processes, &scaling, task, error) &&
           tl_baseline_compare_tables(trace, &overview->generations, process != 0 ? before->generations : none,
                                      &scaling, task, error);
}

void tl_gc_overview_free(TlGcOverview *overview)
{
    g_clear_pointer(&overview->compared, tl_table_unref);
    g_clear_pointer(&overview->baseline, tl_table_unref);
    g_clear_pointer(&overview->choices, tl_table_unref);
    g_clear_pointer(&overview->processes, tl_table_unref);
    g_clear_pointer(&overview->generations, tl_table_unref);
    g_clear_pointer(&overview->collections, tl_table_unref);
    g_clear_pointer(&overview->pauses, tl_chart_free);
    g_clear_pointer(&overview->heap, tl_chart_free);
    g_free(overview);
}

char *tl_gc_overview_dup_name(const TlTable *processes, guint row)
{
    TlCell name = tl_table_look_up(processes, row, "process"), pid = tl_table_look_up(processes, row, "pid");
    TlCell machine = tl_table_look_up(processes, row, "machine");
    GString *text = g_string_new(NULL);

    tl_text_append_visible(text, name.kind == TL_CELL_TEXT ? name.text : _("Process"), -1);
    tl_cell_append_text(g_string_append(text, " ("), &pid);
    if (!tl_table_get_columns(processes)[tl_table_find_column(processes, "machine")].hidden)
        tl_cell_append_text(g_string_append(text, ", "), &machine);
    return g_string_free(g_string_append_c(text, ')'), FALSE);
}
