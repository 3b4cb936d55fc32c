/* The dominator tree of a heap snapshot as stacks: an object's stack is the types of the objects that dominate it. */
#include "analysis/heap/paths.h"
#include "analysis/heap/tables.h"
#include "analysis/heap/type-names.h"
#include "analysis/stacks/scan/scan.h"

#include <math.h>

static guint32 add_type_frame(TlStackScan *scan, const TlHeapGraph *graph, const TlHeapPath *path)
{
    const char *name = tl_heap_path_get_name(graph, path);
    if (tl_heap_type_is_label(name))
        return tl_stack_scan_add_label(scan, TL_STACK_FRAME_LABEL, name);
    return tl_stack_scan_add_frame(
        scan, &(TlStackFrame){.name = name,
                              .full_name = name,
                              .kind = TL_STACK_FRAME_MANAGED,
                              .is_framework = tl_heap_graph_get_type(graph, path->type)->is_framework});
}

static gboolean add_snapshot(TlStackScan *scan, const TlHeapSnapshot *snapshot, GError **error)
{
    g_autoptr(TlHeapGraph) graph = tl_heap_graph_obtain(scan->trace, snapshot, scan->task, error);
    g_autoptr(GArray) paths =
        graph != NULL ? tl_heap_paths_find(graph, TL_HEAP_BY_DOMINATORS, scan->task, error) : NULL;
    if (paths == NULL)
        return FALSE;
    TlStackSamples *samples = scan->builder->samples;
    gint64 time = CLAMP(snapshot->range.start, scan->facts.start, scan->facts.end);
    g_autofree guint32 *stack_of = g_new(guint32, paths->len);
    stack_of[0] = tl_paths_extend(&samples->paths, 0, tl_stack_scan_add_process_frame(scan, snapshot->process));
    for (guint32 i = 1; i < paths->len; i++) {
        const TlHeapPath *path = &g_array_index(paths, TlHeapPath, i);
        stack_of[i] = tl_paths_extend(&samples->paths, stack_of[path->parent], add_type_frame(scan, graph, path));
        TlStackEntry entry = {stack_of[i],
                              (guint8)tl_stack_scan_get_bucket(scan, time),
                              (guint8)scan->is_baseline,
                              llround(path->count),
                              round(path->bytes),
                              time,
                              time};
        if (path->count > 0)
            g_array_append_val(samples->entries, entry);
    }
    return TRUE;
}

gboolean tl_stack_scan_heap(TlStackScan *scan, GError **error)
{
    scan->facts.basis = TL_STACK_BASIS_OBJECTS;
    scan->facts.metric = TL_METRIC_WEIGHT;
    scan->facts.weighs_bytes = TRUE;
    g_autoptr(TlMatcher) matcher = tl_stack_scan_new_thread_matcher(scan, error);
    g_autoptr(GArray) series =
        matcher != NULL ? tl_heap_list_series(scan->trace, scan->filter, scan->task, error) : NULL;
    if (series == NULL)
        return FALSE;
    for (guint i = 0; i < series->len; i++)
        if (!add_snapshot(scan, g_array_index(series, TlHeapSeries, i).last, error))
            return FALSE;
    GPtrArray *warnings = scan->builder->samples->warnings;
    tl_table_explain(&tl_heap_table, scan->trace, warnings, warnings);
    return TRUE;
}
