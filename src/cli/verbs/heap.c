/* What `heap` adds to the verb of its table: other snapshots than the last, and the paths and references of a type. */
#include "analysis/heap/tables.h"
#include "cli/table-options.h"
#include "cli/table-verb.h"

static char *paths_type, *references_type, *snapshot_text, *against_text;
static gboolean lists_snapshots;
static guint64 snapshot_number, against_number;
static TlTrace *main_trace; /* the numbers do not apply to a baseline */

static const GOptionEntry options[] = {
    {"paths", 0, 0, G_OPTION_ARG_FILENAME, &paths_type, N_("List the paths from the roots to a type"), N_("TYPE")},
    {"references", 0, 0, G_OPTION_ARG_FILENAME, &references_type, N_("List what a type refers to"), N_("TYPE")},
    {"snapshots", 0, 0, G_OPTION_ARG_NONE, &lists_snapshots, N_("List the snapshots, with their numbers"), NULL},
    {"snapshot", 0, 0, G_OPTION_ARG_FILENAME, &snapshot_text, N_("Show this snapshot instead of the last"), "N"},
    {"against", 0, 0, G_OPTION_ARG_FILENAME, &against_text,
     N_("Give the changes against this snapshot, or against the first"), "N|first"},
    {NULL},
};

static gboolean is_against_first(void)
{
    return g_strcmp0(against_text, "first") == 0;
}

static gboolean check_heap(TlRun *run, GError **error)
{
    if ((paths_type != NULL) + (references_type != NULL) + (against_text != NULL) + lists_snapshots > 1)
        return tl_fail(error, TL_ERROR_USAGE, _("Give only one of --paths, --references, --against and --snapshots"));
    if (against_text != NULL && tl_table_options_has_baseline())
        return tl_fail(error, TL_ERROR_USAGE, _("Give only one of --against and --baseline"));
    return tl_run_read_number("--snapshot", snapshot_text, 1, G_MAXUINT, &snapshot_number, error) &&
           (is_against_first() || tl_run_read_number("--against", against_text, 1, G_MAXUINT, &against_number, error));
}

static const TlHeapSnapshot *find_snapshot(TlTrace *trace, guint64 number, const TlTask *task, GError **error)
{
    const GPtrArray *snapshots = tl_heap_get_snapshots(trace, task, error);
    const TlHeapSnapshot *snapshot =
        snapshots != NULL && number <= snapshots->len ? snapshots->pdata[number - 1] : NULL;
    if (snapshots != NULL && snapshot == NULL)
        tl_fail(error, TL_ERROR_USAGE, _("There is no snapshot %u; --snapshots lists them"), (guint)number);
    else if (snapshot != NULL && snapshot->problem != NULL)
        tl_fail(error, TL_ERROR_DAMAGED, _("Snapshot %u is incomplete: %s"), (guint)number, _(snapshot->problem));
    return snapshot != NULL && snapshot->problem == NULL ? snapshot : NULL;
}

static GArray *choose_series(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    if (trace != main_trace)
        return tl_heap_list_series(trace, filter, task, error);
    const TlHeapSnapshot *shown = NULL, *against = NULL;
    if ((snapshot_number != 0 && (shown = find_snapshot(trace, snapshot_number, task, error)) == NULL) ||
        (against_number != 0 && (against = find_snapshot(trace, against_number, task, error)) == NULL))
        return NULL;
    GArray *all =
        shown != NULL ? tl_heap_list_series_until(trace, shown) : tl_heap_list_series(trace, filter, task, error);
    for (guint i = 0; all != NULL && against_text != NULL && i < all->len; i++) {
        TlHeapSeries *series = &g_array_index(all, TlHeapSeries, i);
        series->previous = against != NULL ? against : series->first != series->last ? series->first : NULL;
    }
    return all;
}

static TlTable *list_types(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    g_autoptr(GArray) series = choose_series(trace, filter, task, error);
    return series != NULL ? tl_heap_list_types(trace, series, task, error) : NULL;
}

static TlTable *list_for_type(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    g_autoptr(GArray) series = choose_series(trace, filter, task, error);
    if (series == NULL)
        return NULL;
    g_autoptr(TlTable) table = paths_type != NULL ? tl_heap_paths_table_new() : tl_heap_references_table_new();
    gboolean is_found = series->len == 0 || trace != main_trace;
    for (guint i = 0; i < series->len; i++) {
        g_autoptr(TlHeapGraph) graph =
            tl_heap_graph_obtain(trace, g_array_index(series, TlHeapSeries, i).last, task, error);
        g_autoptr(GArray) paths = NULL;
        if (graph == NULL ||
            (paths_type != NULL && (paths = tl_heap_paths_find(graph, TL_HEAP_BY_REFERENCES, task, error)) == NULL))
            return NULL;
        is_found |= paths != NULL ? tl_heap_add_paths(table, trace, graph, paths, paths_type)
                                  : tl_heap_add_references(table, trace, graph, references_type);
    }
    if (!is_found)
        tl_run_warn(_("The snapshot has no type “%s”. To look for it, use --text"),
                    paths_type != NULL ? paths_type : references_type);
    return g_steal_pointer(&table);
}

static TlTable *list_snapshots(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    const GPtrArray *snapshots = tl_heap_get_snapshots(trace, task, error);
    return snapshots != NULL ? tl_heap_list_snapshots(trace, snapshots) : NULL;
}

static gboolean run_heap(TlRun *run, GError **error)
{
    TlTableDefinition table = tl_heap_table;
    gboolean is_for_type = paths_type != NULL || references_type != NULL;
    main_trace = run->trace;
    table.list = lists_snapshots ? list_snapshots : is_for_type ? list_for_type : list_types;
    table.sort = lists_snapshots ? NULL : references_type != NULL ? "-bytes" : table.sort;
    if (lists_snapshots || paths_type != NULL)
        table.searched = (const char *const[]){lists_snapshots ? "process" : "path", NULL};
    return tl_table_verb_print(run, &table, error);
}

const TlVerb tl_verb_heap = {
    .table = &tl_heap_table,
    .options = options,
    .check = check_heap,
    .run = run_heap,
};
