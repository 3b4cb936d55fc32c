#include "analysis/heap/paths.h"

#include "analysis/heap/type-names.h"

#define MAX_DEPTH 200
#define UNSEEN G_MAXUINT32
#define N_ROOT_RANKS 4

typedef struct {
    const TlHeapGraph *graph;
    TlHeapPathKind kind;
    GArray *paths;
    TlIdMap steps;    /* from a path and a type to the path that they lead to */
    guint32 *path_of; /* each node, or UNSEEN */
    guint32 *queue;   /* of a breadth-first search, which comes to a node after all that dominate it */
    guint32 n_queued;
    guint32 n_done;
} Merger;

static inline TlHeapPath *get_path(const Merger *merger, guint32 path)
{
    return &g_array_index(merger->paths, TlHeapPath, path);
}

static guint32 extend(Merger *merger, guint32 parent, guint32 type);

static guint32 find_step(Merger *merger, guint32 parent, guint32 type)
{
    TlHeapPath from = *get_path(merger, parent);
    if (parent != 0 && from.type == type)
        return parent;
    for (guint32 at = parent; get_path(merger, at)->depth > 1; at = get_path(merger, at)->parent)
        if (get_path(merger, at)->type == type && get_path(merger, get_path(merger, at)->parent)->type == from.type)
            return at;
    if (from.depth == MAX_DEPTH && from.type != TL_HEAP_OMITTED_TYPE)
        return extend(merger, extend(merger, from.parent, TL_HEAP_OMITTED_TYPE), type);
    if (from.depth > MAX_DEPTH)
        return extend(merger, from.parent, type);
    g_array_append_vals(merger->paths, &(TlHeapPath){parent, type, from.depth + 1}, 1);
    return merger->paths->len - 1;
}

static guint32 extend(Merger *merger, guint32 parent, guint32 type)
{
    guint64 key = (guint64)parent << 32 | type;
    guint32 path = tl_id_map_get(&merger->steps, key);
    if (path == 0)
        tl_id_map_set(&merger->steps, key, path = find_step(merger, parent, type));
    return path;
}

static void place_node(Merger *merger, guint32 node, guint32 parent_path)
{
    const TlHeapGraph *graph = merger->graph;
    merger->path_of[node] = extend(merger, parent_path, tl_heap_graph_get_type_of(graph, node));
    TlHeapPath *path = get_path(merger, merger->path_of[node]);
    path->count += tl_heap_graph_get_count(graph, node);
    path->bytes += tl_heap_graph_get_bytes(graph, node);
    path->has_weak_values |= graph->nodes[node].is_weak_value;
}

static void follow_edges(Merger *merger, guint32 from)
{
    const TlHeapGraph *graph = merger->graph;
    for (guint32 edge = graph->first_edge[from]; edge < graph->first_edge[from + 1]; edge++) {
        guint32 node = graph->edges[edge];
        if (merger->path_of[node] != UNSEEN)
            continue;
        place_node(merger, node,
                   merger->path_of[merger->kind == TL_HEAP_BY_DOMINATORS ? graph->dominators[node] : from]);
        merger->queue[merger->n_queued++] = node;
    }
}

/* The lower, the more a root tells about why an object is alive. */
static guint rank_root(const char *label)
{
    if (tl_heap_label_is_static(label))
        return 0;
    if (g_str_equal(label, TL_HEAP_LOCALS))
        return 1;
    return g_str_equal(label, TL_HEAP_FINALIZER_QUEUE) || g_str_has_prefix(label, "[Dependent Handle") ? 3 : 2;
}

static void add_retained(guint32 node, double bytes, gpointer data)
{
    const Merger *merger = data;
    get_path(merger, merger->path_of[node])->retained += bytes;
}

GArray *tl_heap_paths_find(const TlHeapGraph *graph, TlHeapPathKind kind, const TlTask *task, GError **error)
{
    g_autoptr(GArray) paths = g_array_new(FALSE, TRUE, sizeof(TlHeapPath));
    g_autoptr(GArray) labels = tl_heap_graph_list_labels(graph);
    g_autofree guint32 *path_of = g_new(guint32, graph->n_nodes), *queue = g_new(guint32, graph->n_nodes);
    Merger merger = {graph, kind, g_array_set_size(paths, 1), .path_of = path_of, .queue = queue};
    memset(path_of, 0xFF, (gsize)graph->n_nodes * sizeof(guint32));
    for (guint i = 0; i < labels->len; i++)
        place_node(&merger, g_array_index(labels, guint32, i), 0);

    for (guint rank = 0; rank < N_ROOT_RANKS && tl_task_check(task, NULL); rank++) {
        for (guint i = 0; i < labels->len; i++) {
            guint32 label = g_array_index(labels, guint32, i);
            if (rank_root(tl_heap_path_get_name(graph, get_path(&merger, path_of[label]))) == rank)
                follow_edges(&merger, label);
        }
        while (merger.n_done < merger.n_queued)
            follow_edges(&merger, queue[merger.n_done++]);
    }
    g_clear_pointer(&queue, g_free);
    for (guint32 node = 0; node < graph->n_nodes; node++)
        if (path_of[node] == UNSEEN)
            place_node(&merger, node, path_of[graph->n_nodes - 1]);
    tl_id_map_clear(&merger.steps);
    if (!tl_task_check(task, error))
        return NULL;
    if (kind == TL_HEAP_BY_REFERENCES)
        tl_heap_graph_visit_retained(graph, add_retained, &merger);
    return g_steal_pointer(&paths);
}

const char **tl_heap_path_list_names(const TlHeapGraph *graph, const GArray *paths, guint32 path)
{
    const TlHeapPath *all = &g_array_index(paths, TlHeapPath, 0);
    const char **names = g_new0(const char *, all[path].depth + 1);
    for (; path != 0; path = all[path].parent)
        names[all[path].depth - 1] = tl_heap_path_get_name(graph, &all[path]);
    return names;
}
