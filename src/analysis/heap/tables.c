#include "analysis/heap/tables.h"

#include "analysis/heap/type-names.h"
#include "base/units.h"
#include "query/engine/statistics.h"

#define MAX_WARNINGS 10
#define NOTABLE_SHARE 0.1 /* of unreachable objects. A runtime always has a few, such as string literals */

// clang-format off
#define COUNT_AND_BYTES \
    {"count", N_("Objects"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE}, \
    {"bytes", N_("Bytes"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE, .unit = TL_UNIT_BYTES}
#define RETAINED_BYTES \
    {"retained_bytes", N_("Retained Bytes"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE, .unit = TL_UNIT_BYTES}

/* The process is no key, because a .gcdump that is compared with a trace may not name it. */
#define OWNER_COLUMNS(is_hidden) \
    {"process", N_("Process"), TL_CELL_TEXT, .hidden = (is_hidden)}, \
    {"pid", N_("Process ID"), TL_CELL_INTEGER, .hidden = (is_hidden)}, \
    {"machine", N_("Machine"), TL_CELL_TEXT, .hidden = TRUE}
// clang-format on
#define N_OWNER_COLUMNS 3

static const TlTableColumn type_columns[] = {
    {"type", N_("Type"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    COUNT_AND_BYTES,
    RETAINED_BYTES,
    {"count_change", N_("Objects Change"), TL_CELL_INTEGER},
    {"bytes_change", N_("Bytes Change"), TL_CELL_INTEGER, .unit = TL_UNIT_BYTES},
    OWNER_COLUMNS(FALSE),
};

static const TlTableColumn path_columns[] = {
    COUNT_AND_BYTES,
    RETAINED_BYTES,
    {"path", N_("Path from the Root"), TL_CELL_LIST, .role = TL_COLUMN_KEY},
    OWNER_COLUMNS(TRUE),
};

static const TlTableColumn reference_columns[] = {
    {"type", N_("Type"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    COUNT_AND_BYTES,
    {"references", N_("References"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE},
    OWNER_COLUMNS(TRUE),
};

static const TlTableColumn snapshot_columns[] = {
    {"snapshot", N_("Snapshot"), TL_CELL_INTEGER},
    {"time_ms", N_("Time MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    {"complete", N_("Complete"), TL_CELL_BOOLEAN},
    COUNT_AND_BYTES,
    {"references", N_("References"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE},
    OWNER_COLUMNS(FALSE),
};

static TlCell round_count(double value)
{
    return tl_cell_count(tl_heap_round(value));
}

static TlCell round_change(double now, double before)
{
    return tl_cell_from_figure((long double)tl_heap_round(now) - (long double)tl_heap_round(before));
}

/* `cells` has room for the owner's columns, which come last. */
static void add_row(TlTable *table, guint64 id, TlCell *cells, TlTrace *trace, const TlHeapSnapshot *snapshot)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    const TlProcess *process = tl_catalog_get_process(catalog, snapshot->process);
    TlCell *owner = cells + tl_table_get_n_columns(table) - N_OWNER_COLUMNS;
    owner[0] = tl_cell_text(process->name);
    owner[1] = tl_cell_id(process->pid);
    owner[2] = tl_cell_text(tl_catalog_get_source(catalog, process->source)->machine);
    tl_table_add_row(table, id, cells);
}

/* `before` is NULL if there is no snapshot to compare with. */
static void add_type(TlTable *table, TlTrace *trace, const TlHeapSnapshot *snapshot, const TlHeapType *type,
                     const TlHeapType *before)
{
    TlCell cells[G_N_ELEMENTS(type_columns)] = {
        tl_cell_text(type->name),
        round_count(type->count),
        round_count(type->bytes),
        round_count(type->retained),
        before != NULL ? round_change(type->count, before->count) : tl_cell_null(),
        before != NULL ? round_change(type->bytes, before->bytes) : tl_cell_null(),
    };
    add_row(table, tl_hash_bytes(type->name, strlen(type->name)), cells, trace, snapshot);
}

static void add_types(TlTable *table, TlTrace *trace, const TlHeapGraph *graph, const TlHeapSnapshot *previous)
{
    static const TlHeapType absent;
    g_autoptr(GHashTable) earlier = previous != NULL ? tl_heap_types_index(previous->types) : NULL;
    for (guint i = 0; i < graph->snapshot->types->len; i++) {
        const TlHeapType *type = tl_heap_graph_get_type(graph, i);
        gpointer before = earlier != NULL ? (gpointer)&absent : NULL;
        if (earlier != NULL && g_hash_table_contains(earlier, type->name))
            g_hash_table_steal_extended(earlier, type->name, NULL, &before);
        add_type(table, trace, graph->snapshot, type, before);
    }
    for (guint i = 0; previous != NULL && i < previous->types->len; i++) {
        const TlHeapType *gone = &g_array_index(previous->types, TlHeapType, i);
        if (g_hash_table_contains(earlier, gone->name))
            add_type(table, trace, graph->snapshot, &(TlHeapType){gone->name}, gone);
    }
}

TlTable *tl_heap_list_types(TlTrace *trace, const GArray *all_series, const TlTask *task, GError **error)
{
    const TlHeapSeries *series = (const TlHeapSeries *)all_series->data;
    TlTableColumn columns[G_N_ELEMENTS(type_columns)];
    gboolean has_changes = FALSE;
    for (guint i = 0; i < all_series->len; i++)
        has_changes |= series[i].previous != NULL;
    for (guint i = 0; i < G_N_ELEMENTS(columns); i++) {
        columns[i] = type_columns[i];
        columns[i].hidden |= i >= G_N_ELEMENTS(columns) - N_OWNER_COLUMNS
                                 ? all_series->len < 2
                                 : !has_changes && g_str_has_suffix(columns[i].key, "_change");
    }
    g_autoptr(TlTable) table = tl_table_new(columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < all_series->len; i++) {
        g_autoptr(TlHeapGraph) graph = tl_heap_graph_obtain(trace, series[i].last, task, error);
        if (graph == NULL)
            return NULL;
        add_types(table, trace, graph, series[i].previous);
    }
    tl_table_sort_by_key(table, "retained_bytes", TRUE);
    return g_steal_pointer(&table);
}

static gboolean has_short_name(const char *name, const char *wanted)
{
    g_autofree char *short_name = tl_heap_type_dup_short_name(name);
    gsize before = strlen(name) - MIN(strlen(name), strlen(wanted));
    return g_str_equal(short_name, wanted) ||
           (before > 0 && strchr(".+", name[before - 1]) != NULL && g_str_equal(name + before, wanted));
}

/* A flag for each type of the graph, or NULL if none has the name. */
static guint8 *choose_types(const TlHeapGraph *graph, const char *name)
{
    g_autofree char *wanted = tl_heap_type_dup_name(name);
    g_autofree guint8 *chosen = g_new0(guint8, graph->types->len);
    gboolean is_found = FALSE;
    for (guint i = 0; i < graph->types->len; i++)
        is_found |= chosen[i] = g_str_equal(tl_heap_graph_get_type(graph, i)->name, wanted);
    for (guint i = 0, is_whole_name = is_found; !is_whole_name && i < graph->types->len; i++)
        is_found |= chosen[i] = has_short_name(tl_heap_graph_get_type(graph, i)->name, wanted);
    return is_found ? g_steal_pointer(&chosen) : NULL;
}

TlTable *tl_heap_paths_table_new(void)
{
    return tl_table_new(path_columns, G_N_ELEMENTS(path_columns));
}

gboolean tl_heap_add_paths(TlTable *table, TlTrace *trace, const TlHeapGraph *graph, const GArray *paths,
                           const char *name)
{
    g_autofree guint8 *chosen = choose_types(graph, name);
    for (guint32 i = 1; chosen != NULL && i < paths->len; i++) {
        const TlHeapPath *path = &g_array_index(paths, TlHeapPath, i);
        if (path->count == 0 || !chosen[path->type])
            continue;
        g_autofree const char **names = tl_heap_path_list_names(graph, paths, i);
        TlCell cells[G_N_ELEMENTS(path_columns)] = {round_count(path->count), round_count(path->bytes),
                                                    round_count(path->retained), tl_cell_list(names)};
        add_row(table, i, cells, trace, graph->snapshot);
    }
    return chosen != NULL;
}

TlTable *tl_heap_references_table_new(void)
{
    return tl_table_new(reference_columns, G_N_ELEMENTS(reference_columns));
}

gboolean tl_heap_add_references(TlTable *table, TlTrace *trace, const TlHeapGraph *graph, const char *name)
{
    typedef struct {
        double count, bytes, references;
    } Target;
    g_autofree guint8 *chosen = choose_types(graph, name);
    if (chosen == NULL)
        return FALSE;
    g_autofree Target *targets = g_new0(Target, graph->types->len);
    g_autofree guint8 *is_counted = g_new0(guint8, graph->n_nodes);
    for (guint32 from = 0; from < graph->n_nodes; from++) {
        if (!chosen[tl_heap_graph_get_type_of(graph, from)])
            continue;
        for (guint32 edge = graph->first_edge[from]; edge < graph->first_edge[from + 1]; edge++) {
            guint32 to = graph->edges[edge];
            Target *target = &targets[tl_heap_graph_get_type_of(graph, to)];
            target->references += tl_heap_graph_get_count(graph, to);
            target->count += is_counted[to] ? 0 : tl_heap_graph_get_count(graph, to);
            target->bytes += is_counted[to] ? 0 : tl_heap_graph_get_bytes(graph, to);
            is_counted[to] = TRUE;
        }
    }
    for (guint i = 0; i < graph->types->len; i++) {
        const char *type = tl_heap_graph_get_type(graph, i)->name;
        TlCell cells[G_N_ELEMENTS(reference_columns)] = {tl_cell_text(type), round_count(targets[i].count),
                                                         round_count(targets[i].bytes),
                                                         round_count(targets[i].references)};
        if (targets[i].count > 0)
            add_row(table, tl_hash_bytes(type, strlen(type)), cells, trace, graph->snapshot);
    }
    return TRUE;
}

TlTable *tl_heap_list_snapshots(TlTrace *trace, const GPtrArray *snapshots)
{
    TlTable *table = tl_table_new(snapshot_columns, G_N_ELEMENTS(snapshot_columns));
    for (guint i = 0; i < snapshots->len; i++) {
        const TlHeapSnapshot *snapshot = snapshots->pdata[i];
        gboolean is_complete = snapshot->problem == NULL;
        TlCell cells[G_N_ELEMENTS(snapshot_columns)] = {
            tl_cell_integer(snapshot->number),
            tl_cell_ms(snapshot->range.start),
            tl_cell_boolean(is_complete),
            is_complete ? round_count(snapshot->count) : tl_cell_null(),
            is_complete ? round_count(snapshot->bytes) : tl_cell_null(),
            is_complete ? tl_cell_count(snapshot->n_references) : tl_cell_null(),
        };
        add_row(table, snapshot->number, cells, trace, snapshot);
    }
    return table;
}

static TlTable *list_heap(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    g_autoptr(GArray) series = tl_heap_list_series(trace, filter, task, error);
    return series != NULL ? tl_heap_list_types(trace, series, task, error) : NULL;
}

static void explain_heap(TlTrace *trace, GPtrArray *warnings, GPtrArray *notes)
{
    const GPtrArray *snapshots = tl_heap_peek_snapshots(trace);
    if (!tl_heap_has_snapshots(trace))
        g_ptr_array_add(notes, g_strdup(_("This trace has no heap snapshots. Collect with --profile=heap")));
    guint n_warnings = 0;
    for (guint i = 0; snapshots != NULL && i < snapshots->len && n_warnings < MAX_WARNINGS; i++) {
        const TlHeapSnapshot *snapshot = snapshots->pdata[i];
        g_autofree char *title = tl_heap_snapshot_dup_title(trace, snapshot);
        if (snapshot->problem != NULL)
            g_ptr_array_add(warnings,
                            g_strdup_printf(_("%s, is incomplete and is left out: %s."), title, _(snapshot->problem)));
        else if (snapshot->is_sampled)
            g_ptr_array_add(warnings, g_strdup_printf(_("%s, is sampled, so its figures are estimates."), title));
        g_autoptr(TlHeapGraph) graph = tl_heap_graph_peek(trace, snapshot);
        double unreachable = graph != NULL ? tl_heap_graph_get_type(graph, graph->types->len - 1)->retained : 0;
        g_autofree char *size = tl_size_dup_text(tl_heap_round(unreachable));
        if (unreachable > snapshot->bytes * NOTABLE_SHARE)
            g_ptr_array_add(
                notes,
                g_strdup_printf(_("%s, includes %s that no root reaches, which is probably garbage."), title, size));
        n_warnings += snapshot->problem != NULL || snapshot->is_sampled;
    }
}

/* A snapshot shows one moment, so there are no rates. */
static gint64 get_covered_time(TlTrace *trace, const TlFilter *filter)
{
    return 0;
}

const TlTableDefinition tl_heap_table = {
    .name = "heap",
    .title = N_("Heap"),
    .rows_title = N_("Types"),
    .summary = N_("List the types in a .NET heap snapshot, with what they retain"),
    .description = N_("The rows are those of each process's last snapshot, and the changes are against the one before. "
                      "`retained_bytes` is what would be freed with the objects of the type."),
    .columns = type_columns,
    .n_columns = G_N_ELEMENTS(type_columns),
    .sort = "-retained_bytes",
    .is_available = tl_heap_has_snapshots,
    .list = list_heap,
    .searched = (const char *const[]){"type", NULL},
    .get_covered_time = get_covered_time,
    .explain = explain_heap,
};
