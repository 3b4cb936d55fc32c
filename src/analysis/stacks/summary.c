/* What a tree amounts to, and how far it can be trusted. Shares go by the frames as sampled, however they are grouped
 * and folded; in a comparison both sides count. */
#include "analysis/stacks/tree-private.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

/* For each path of the samples, the size of the tree's entries on and below it. */
static double *dup_path_sizes(const TlStackTree *tree)
{
    const TlPaths *paths = &tree->samples->paths;
    double *sizes = g_new0(double, paths->count);
    for (guint32 at = 0; at < tl_stack_tree_get_entries_end(tree, 0); at++)
        sizes[tl_stack_tree_get_entry(tree, at)->path] += fabs(tl_stack_tree_get_entry(tree, at)->metric);
    for (guint32 i = paths->count - 1; i > 0; i--)
        sizes[paths->nodes[i].parent] += sizes[i];
    return sizes;
}

/* The innermost frame that is code, or the root. */
static guint32 find_code(const TlStackSamples *samples, guint32 path)
{
    while (path != 0 && tl_stack_samples_get_frame(samples, samples->paths.nodes[path].label)->module == NULL)
        path = samples->paths.nodes[path].parent;
    return samples->paths.nodes[path].label;
}

/* Of the stacks whose innermost frame of code is directly under the frame `broken`. */
static double sum_one_frame_stacks(const TlStackTree *tree, guint32 broken)
{
    const TlStackSamples *samples = tree->samples;
    const TlPathNode *nodes = samples->paths.nodes;
    double sum = 0;
    for (guint32 at = 0; broken != 0 && at < tl_stack_tree_get_entries_end(tree, 0); at++) {
        guint32 path = tl_stack_tree_get_entry(tree, at)->path;
        while (path != 0 && tl_stack_samples_get_frame(samples, nodes[path].label)->module == NULL)
            path = nodes[path].parent;
        sum += nodes[nodes[path].parent].label == broken ? fabs(tl_stack_tree_get_entry(tree, at)->metric) : 0;
    }
    return sum;
}

void tl_stack_tree_summarize(TlStackTree *tree)
{
    const TlStackSamples *samples = tree->samples;
    TlStackSummary *summary = &tree->summary;
    g_autofree double *sizes = dup_path_sizes(tree);
    for (guint32 at = 0; at < tl_stack_tree_get_entries_end(tree, 0); at++) {
        const TlStackEntry *entry = tl_stack_tree_get_entry(tree, at);
        summary->total.metric += entry->is_baseline ? -entry->metric : entry->metric;
        summary->total.count += entry->is_baseline ? -entry->count : entry->count;
        summary->counts[entry->is_baseline] += entry->count;
        summary->baseline += entry->is_baseline ? entry->metric : 0;
        if (tl_stack_samples_get_frame(samples, find_code(samples, entry->path))->kind == TL_STACK_FRAME_UNRESOLVED)
            summary->unresolved += fabs(entry->metric);
    }
    guint32 broken = 0;
    for (guint32 i = 1; i < samples->frames->len && broken == 0; i++)
        broken = g_str_equal(tl_stack_samples_get_frame(samples, i)->name, TL_STACK_BROKEN) ? i : 0;
    for (guint32 i = 1; i < samples->paths.count; i++)
        summary->broken += samples->paths.nodes[i].label == broken ? sizes[i] : 0;
    summary->one_frame = sizes[0] > 0 ? sum_one_frame_stacks(tree, broken) / sizes[0] : 0;
    summary->whole = fabs(samples->facts.is_diff ? summary->baseline : summary->total.metric);
    summary->broken = sizes[0] > 0 ? summary->broken / sizes[0] : 0;
    summary->unresolved = sizes[0] > 0 ? summary->unresolved / sizes[0] : 0;
}

const TlStackSummary *tl_stack_tree_get_summary(const TlStackTree *tree)
{
    return &tree->summary;
}

TlTable *tl_stack_tree_list_unresolved(const TlStackTree *tree)
{
    static const TlTableColumn columns[] = {
        {"module", N_("Module"), TL_CELL_TEXT},
        {"exclusive_percent", N_("Exc %"), TL_CELL_REAL},
        {"inclusive_percent", N_("Inc %"), TL_CELL_REAL},
        {"reason", N_("Why It Has No Names"), TL_CELL_TEXT},
        {"path", N_("Path"), TL_CELL_TEXT},
    };
    const TlStackSamples *samples = tree->samples;
    const TlPathNode *nodes = samples->paths.nodes;
    g_autofree double *sizes = dup_path_sizes(tree);
    g_autofree double *exclusive = g_new0(double, samples->frames->len);
    g_autofree double *inclusive = g_new0(double, samples->frames->len);
    for (guint32 at = 0; at < tl_stack_tree_get_entries_end(tree, 0); at++) {
        const TlStackEntry *entry = tl_stack_tree_get_entry(tree, at);
        exclusive[find_code(samples, entry->path)] += fabs(entry->metric);
    }
    /* For each path, the last one up to it at which another unresolved frame first appears. */
    g_autofree guint32 *newest = g_new0(guint32, samples->paths.count);
    for (guint32 i = 1; i < samples->paths.count; i++) {
        guint32 other = newest[i] = newest[nodes[i].parent];
        if (tl_stack_samples_get_frame(samples, nodes[i].label)->kind != TL_STACK_FRAME_UNRESOLVED)
            continue;
        while (other != 0 && nodes[other].label != nodes[i].label)
            other = newest[nodes[other].parent];
        if (other == 0) {
            inclusive[nodes[i].label] += sizes[i];
            newest[i] = i;
        }
    }
    TlTable *table = tl_table_new(columns, G_N_ELEMENTS(columns));
    for (guint32 i = 1; i < samples->frames->len; i++) {
        const TlStackFrame *frame = tl_stack_samples_get_frame(samples, i);
        if (inclusive[i] > 0)
            tl_table_add_row(table, i,
                             (TlCell[]){tl_cell_text(frame->module),
                                        tl_cell_real(round(exclusive[i] / sizes[0] * 10000) / 100),
                                        tl_cell_real(round(inclusive[i] / sizes[0] * 10000) / 100),
                                        tl_cell_text(frame->reason), tl_cell_text(frame->path)});
    }
    tl_table_sort(table, 0, FALSE);
    tl_table_sort(table, 2, TRUE);
    tl_table_sort(table, 1, TRUE);
    return table;
}

static int compare_processes(gconstpointer one, gconstpointer other)
{
    const TlStackProcess *a = one, *b = other;
    return a->share != b->share ? (a->share < b->share ? 1 : -1) : strcmp(a->frame, b->frame);
}

GArray *tl_stack_samples_list_processes(const TlStackSamples *samples)
{
    const TlPaths *paths = &samples->paths;
    g_autofree double *sizes = g_new0(double, paths->count);
    for (guint i = 0; i < samples->entries->len; i++) {
        const TlStackEntry *entry = &g_array_index(samples->entries, TlStackEntry, i);
        sizes[entry->path] += entry->is_baseline ? 0 : fabs(entry->metric);
    }
    for (guint32 i = paths->count - 1; i > 0; i--)
        sizes[paths->nodes[i].parent] += sizes[i];
    GArray *processes = g_array_new(FALSE, FALSE, sizeof(TlStackProcess));
    for (guint32 i = 1; i < paths->count; i++) {
        if (paths->nodes[i].parent != 0 || sizes[i] == 0)
            continue;
        TlStackProcess process = {tl_stack_samples_get_frame(samples, paths->nodes[i].label)->full_name,
                                  sizes[i] / sizes[0]};
        g_array_append_val(processes, process);
    }
    g_array_sort(processes, compare_processes);
    return processes;
}

double tl_stack_samples_get_idle_share(const TlStackSamples *samples)
{
    g_autoptr(GArray) processes = tl_stack_samples_list_processes(samples);
    double share = 0;
    for (guint i = 0; i < processes->len; i++)
        if (g_str_has_suffix(g_array_index(processes, TlStackProcess, i).frame, " (0)"))
            share += g_array_index(processes, TlStackProcess, i).share;
    return share;
}

char *tl_stack_tree_dup_with_unit(const TlStackTree *tree, double size)
{
    const TlStackFacts *facts = &tree->samples->facts;
    if (!(size < 1e18))
        return NULL;
    if (facts->metric == TL_METRIC_TIME)
        return tl_duration_dup_text((gint64)size);
    return facts->weighs_bytes ? tl_size_dup_text((guint64)round(size)) : NULL;
}

/* Times keep all their digits if they add up to less than ten seconds. */
static void append_size(const TlStackTree *tree, double size, GString *out)
{
    gboolean is_time = tree->samples->facts.metric == TL_METRIC_TIME;
    double whole = MAX(fabs(tree->summary.total.metric), fabs(tree->summary.baseline));
    g_autofree char *text = is_time && whole < 10.0 * TL_NS_PER_SECOND ? NULL : tl_stack_tree_dup_with_unit(tree, size);
    if (text != NULL) {
        g_string_append(out, text);
        return;
    }
    if (size >= 1e18 || (!is_time && size != floor(size))) {
        g_string_append_printf(out, "%g", size);
        return;
    }
    TlCell cell = is_time ? tl_cell_ms((gint64)size) : tl_cell_count((guint64)size);
    tl_cell_append_text(out, &cell);
    g_string_append(out, is_time ? " ms" : "");
}

void tl_stack_tree_append_amount(const TlStackTree *tree, double metric, GString *out)
{
    if (tree->samples->facts.metric == TL_METRIC_TIME)
        metric = round(metric); /* a scaled baseline leaves fractions of a nanosecond */
    g_string_append(out, metric < 0 ? "-" : metric > 0 && tree->samples->facts.is_diff ? "+" : "");
    append_size(tree, fabs(metric), out);
}

static char *dup_counted(TlStackBasis basis, guint64 count)
{
    g_autofree char *n = tl_text_dup_count(count);
    switch (basis) {
    case TL_STACK_BASIS_CPU_SAMPLES:
        return g_strdup_printf(ngettext("%s CPU sample", "%s CPU samples", count), n);
    case TL_STACK_BASIS_WALL_SAMPLES:
        return g_strdup_printf(
            ngettext("%s sample of threads, running or waiting", "%s samples of threads, running or waiting", count),
            n);
    case TL_STACK_BASIS_SWITCHES:
        return g_strdup_printf(ngettext("%s wait or CPU sample", "%s waits and CPU samples", count), n);
    case TL_STACK_BASIS_AWAITS:
        return g_strdup_printf(ngettext("%s await", "%s awaits", count), n);
    case TL_STACK_BASIS_OBJECTS:
        return g_strdup_printf(ngettext("%s object", "%s objects", count), n);
    case TL_STACK_BASIS_EVENTS:
        return g_strdup_printf(ngettext("%s event", "%s events", count), n);
    default:
        return g_strdup_printf(ngettext("%s sample", "%s samples", count), n);
    }
}

char *tl_stack_tree_dup_description(const TlStackTree *tree)
{
    const TlStackFacts *facts = &tree->samples->facts;
    const TlStackSummary *summary = &tree->summary;
    g_autoptr(GString) amount = g_string_new(NULL);
    GString *out = g_string_new(NULL);
    tl_stack_tree_append_amount(tree, summary->total.metric, amount);
    if (facts->is_diff) {
        g_autoptr(GString) baseline = g_string_new(summary->baseline < 0 ? "-" : "");
        append_size(tree, fabs(summary->baseline), baseline);
        g_string_append_printf(out, _("%s against a baseline of %s"), amount->str, baseline->str);
        if (facts->baseline_scale != 0 && fabs(facts->baseline_scale - 1) >= 0.005)
            g_string_append_printf(out,
                                   facts->is_scaled_by_requests ? _(", scaled by %.3g to as many requests")
                                                                : _(", scaled by %.3g to the same length"),
                                   facts->baseline_scale);
    } else {
        g_autofree char *counted = dup_counted(facts->basis, (guint64)summary->total.count);
        if (facts->metric == TL_METRIC_COUNT)
            g_string_append(out, counted);
        else
            /* Translators: as in "120.000 ms in 120 CPU samples". */
            g_string_append_printf(out, _("%s in %s"), amount->str, counted);
    }
    if (summary->broken > 0)
        g_string_append_printf(g_string_append(out, " · "), _("%.1f%% broken stacks"), summary->broken * 100);
    if (summary->unresolved > 0)
        g_string_append_printf(g_string_append(out, " · "), _("%.1f%% in unnamed code"), summary->unresolved * 100);
    return g_string_free(out, FALSE);
}
