#include "analysis/heap/graph.h"

#include "analysis/heap/dominators.h"
#include "analysis/heap/large-array.h"
#include "analysis/heap/type-names.h"
#include "analysis/heap/walk.h"
#include "base/bounds.h"
#include "model/value-text.h"

#define PAGE_BITS 12
#define SLOT_BITS 4

/* An edge that is not among the objects' own references: from a label, or from the key of a weak table. */
typedef struct {
    guint32 from;
    guint32 to;
} AddedEdge;

typedef struct {
    TlTrace *trace;
    const TlHeapSnapshot *snapshot;
    const TlTask *task;
    TlHeapGraph *graph;
    guint32 n_objects;
    GArray *added_edges;
    GHashTable *label_nodes; /* by name */

    /* A hash table with chains, from an address to its node. NULL if objects are numbered. */
    guint64 *addresses;
    guint32 *slots;
    guint32 *next_in_slot;
    gsize mask;
} Builder;

/* Neighbouring addresses get neighbouring slots, because most references are to an object nearby. */
static inline guint32 *get_slot(const Builder *builder, guint64 address)
{
    guint64 within_page = (address & ((1U << PAGE_BITS) - 1)) >> SLOT_BITS;
    return &builder->slots[(tl_hash_mix(0, address >> PAGE_BITS) + within_page) & builder->mask];
}

/* 0 if there is no such object. */
static inline guint32 find_object(const Builder *builder, guint64 address)
{
    if (builder->addresses == NULL)
        return address < builder->n_objects ? (guint32)address + 1 : 0;
    guint32 node = *get_slot(builder, address);
    while (node != 0 && builder->addresses[node] != address)
        node = builder->next_in_slot[node];
    return node;
}

static TlHeapWalk *new_walk(const Builder *builder, TlFactKinds kinds)
{
    return tl_heap_walk_new(builder->trace, kinds, builder->snapshot->range, builder->task);
}

static const TlHeapEvent *next_event(const Builder *builder, TlHeapWalk *walk)
{
    const TlHeapSnapshot *snapshot = builder->snapshot;
    const TlHeapEvent *event = tl_heap_walk_next(walk);
    while (event != NULL && (event->process != snapshot->process || event->position < snapshot->first_event ||
                             event->position > snapshot->last_event))
        event = tl_heap_walk_next(walk);
    return event;
}

/* These three tell whether they found just what the snapshot had when it was listed. */
static gboolean read_objects(Builder *builder)
{
    TlHeapGraph *graph = builder->graph;
    g_autoptr(TlHeapWalk) walk = new_walk(builder, TL_KIND(TL_HEAP_OBJECTS));
    guint32 node = 1;
    guint64 n_edges = 0;
    while (next_event(builder, walk) != NULL) {
        for (const TlHeapEntry *entry; (entry = tl_heap_walk_next_entry(walk)) != NULL; node++) {
            guint32 type = tl_id_map_get(&builder->snapshot->type_ids, entry->numbers[TL_HEAP_TYPE]);
            if (node > builder->n_objects || type == 0)
                return FALSE;
            graph->nodes[node] = (TlHeapNode){MIN(entry->numbers[TL_HEAP_SIZE], TL_HEAP_MAX_SIZE), type - 1};
            n_edges += MIN(entry->numbers[TL_HEAP_N_REFERENCES], G_MAXUINT32);
            graph->first_edge[node + 1] = (guint32)n_edges;
            guint64 address = entry->numbers[TL_HEAP_ADDRESS];
            if (builder->addresses == NULL || address == 0 || find_object(builder, address) != 0)
                continue;
            builder->addresses[node] = address;
            builder->next_in_slot[node] = *get_slot(builder, address);
            *get_slot(builder, address) = node;
        }
    }
    return node == builder->n_objects + 1 && n_edges == builder->snapshot->n_references;
}

static gboolean read_references(Builder *builder)
{
    g_autoptr(TlHeapWalk) walk = new_walk(builder, TL_KIND(TL_HEAP_REFERENCES));
    guint64 n_edges = 0;
    for (const TlHeapEvent *event; (event = next_event(builder, walk)) != NULL;) {
        if (n_edges + event->n_entries > builder->snapshot->n_references)
            return FALSE;
        for (const TlHeapEntry *entry; (entry = tl_heap_walk_next_entry(walk)) != NULL;)
            builder->graph->edges[n_edges++] = find_object(builder, entry->numbers[TL_HEAP_ADDRESS]);
    }
    return n_edges == builder->snapshot->n_references;
}

static void add_edge(Builder *builder, guint32 from, guint32 to)
{
    g_array_append_vals(builder->added_edges, &(AddedEdge){from, to}, 1);
}

static void set_label(TlHeapGraph *graph, guint32 node, const char *name)
{
    graph->nodes[node] = (TlHeapNode){.recorded_type = graph->recorded_types->len};
    g_array_append_vals(graph->recorded_types, &(TlHeapRecordedType){graph->types->len}, 1);
    g_array_append_vals(graph->types, &(TlHeapType){g_string_chunk_insert(graph->labels, name)}, 1);
}

static guint32 get_label(Builder *builder, const char *name)
{
    TlHeapGraph *graph = builder->graph;
    guint32 node = GPOINTER_TO_UINT(g_hash_table_lookup(builder->label_nodes, name));
    if (node != 0)
        return node;
    node = graph->n_nodes++;
    set_label(graph, node, name);
    graph->first_edge[node + 1] = graph->first_edge[node];
    add_edge(builder, 0, node);
    g_hash_table_insert(builder->label_nodes, g_strdup(name), GUINT_TO_POINTER(node));
    return node;
}

/* The names are PerfView's. */
static const char *get_root_name(TlHeapRootKind kind, TlHeapFlag flag)
{
    if (kind == TL_HEAP_ROOT_LOCAL)
        return TL_HEAP_LOCALS;
    if (flag == TL_HEAP_FLAG_COM)
        return "[COM/WinRT Objects]";
    if (kind == TL_HEAP_ROOT_HANDLE)
        return flag == TL_HEAP_FLAG_PINNED ? "[pinning Handles]" : "[strong Handles]";
    return kind == TL_HEAP_ROOT_FINALIZER ? TL_HEAP_FINALIZER_QUEUE : "[other Handles]";
}

static void add_root(Builder *builder, TlHeapKind kind, const TlHeapEntry *entry)
{
    guint32 target = find_object(builder, entry->numbers[TL_HEAP_ADDRESS]);
    TlHeapFlag flag = (TlHeapFlag)entry->numbers[TL_HEAP_FLAGS];
    if (target == 0 || flag == TL_HEAP_FLAG_WEAK)
        return;
    if (kind == TL_HEAP_WEAK_VALUES) {
        guint32 key = find_object(builder, entry->numbers[TL_HEAP_KEY]);
        if (key != 0) {
            add_edge(builder, key, target);
            builder->graph->nodes[target].is_weak_value = TRUE;
        }
    } else if (kind == TL_HEAP_ROOTS) {
        const char *name = get_root_name((TlHeapRootKind)entry->numbers[TL_HEAP_ROOT_KIND], flag);
        add_edge(builder, get_label(builder, name), target);
    } else {
        gboolean has_room = g_hash_table_size(builder->label_nodes) < TL_MAX_TYPES;
        g_autofree char *field = has_room ? tl_value_dup_text(entry->name) : NULL;
        g_autofree char *name = g_strdup_printf("[%sstatic var %s]", flag == TL_HEAP_FLAG_THREAD ? "thread " : "",
                                                field != NULL ? field : "?");
        add_edge(builder, get_label(builder, name), target);
    }
}

static gboolean read_roots(Builder *builder)
{
    g_autoptr(TlHeapWalk) walk =
        new_walk(builder, TL_KIND(TL_HEAP_ROOTS) | TL_KIND(TL_HEAP_STATICS) | TL_KIND(TL_HEAP_WEAK_VALUES));
    guint64 n_roots = 0;
    for (const TlHeapEvent *event; (event = next_event(builder, walk)) != NULL;) {
        if ((n_roots += event->n_entries) > builder->snapshot->n_roots)
            return FALSE;
        for (const TlHeapEntry *entry; (entry = tl_heap_walk_next_entry(walk)) != NULL;)
            add_root(builder, event->fact.kind, entry);
    }
    if (builder->snapshot->root >= 0)
        add_edge(builder, 0, find_object(builder, (guint64)builder->snapshot->root));
    get_label(builder, TL_HEAP_UNREACHABLE);
    return n_roots == builder->snapshot->n_roots;
}

static int compare_edges(gconstpointer first, gconstpointer second)
{
    const AddedEdge *a = first, *b = second;
    return (a->from > b->from) - (a->from < b->from);
}

/* Works from the end, so that the edges can move up within their array. */
static void insert_added_edges(TlHeapGraph *graph, GArray *added)
{
    g_array_sort(added, compare_edges);
    guint32 n_left = added->len, end = graph->first_edge[graph->n_nodes];
    graph->edges = g_renew(guint32, graph->edges, (gsize)end + n_left);
    for (guint32 node = graph->n_nodes; node-- > 0;) {
        graph->first_edge[node + 1] = end + n_left;
        for (; n_left > 0 && g_array_index(added, AddedEdge, n_left - 1).from == node; n_left--)
            graph->edges[end + n_left - 1] = g_array_index(added, AddedEdge, n_left - 1).to;
        for (; end > graph->first_edge[node]; end--)
            graph->edges[end + n_left - 1] = graph->edges[end - 1];
    }
}

static gboolean read_graph(Builder *builder)
{
    TlHeapGraph *graph = builder->graph;
    gsize room = (gsize)builder->n_objects + MIN(builder->snapshot->n_roots, 2 * TL_MAX_TYPES) + 3;
    gsize n_addresses = builder->snapshot->root < 0 ? (gsize)builder->n_objects + 1 : 0;
    gsize n_slots = n_addresses > 0 ? (gsize)1 << g_bit_storage(n_addresses) : 0;
    graph->nodes = TL_NEW_LARGE(TlHeapNode, room);
    graph->first_edge = TL_NEW_LARGE(guint32, room);
    graph->edges = TL_NEW_LARGE(guint32, builder->snapshot->n_references);
    g_autofree guint64 *addresses = builder->addresses = TL_NEW_LARGE(guint64, n_addresses);
    g_autofree guint32 *next_in_slot = builder->next_in_slot = TL_NEW_LARGE(guint32, n_addresses);
    g_autofree guint32 *slots = builder->slots = TL_NEW_LARGE(guint32, n_slots);
    g_autoptr(GArray) added_edges = builder->added_edges = g_array_new(FALSE, FALSE, sizeof(AddedEdge));
    g_autoptr(GHashTable) labels = builder->label_nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    builder->mask = n_slots - 1;
    set_label(graph, 0, builder->snapshot->root < 0 ? "[several roots]" : "[roots]");
    if (!read_objects(builder) || !read_references(builder) || !read_roots(builder))
        return FALSE;
    insert_added_edges(graph, added_edges);
    return TRUE;
}

static const char *get_name(const TlHeapGraph *graph, guint32 node)
{
    return tl_heap_graph_get_type(graph, tl_heap_graph_get_type_of(graph, node))->name;
}

GArray *tl_heap_graph_list_labels(const TlHeapGraph *graph)
{
    GArray *labels = g_array_new(FALSE, TRUE, sizeof(guint32));
    g_auto(TlIdMap) listed = {0};
    g_array_set_size(labels, 1);
    for (guint i = 0; i < labels->len; i++) {
        guint32 label = g_array_index(labels, guint32, i);
        for (guint32 edge = graph->first_edge[label]; edge < graph->first_edge[label + 1]; edge++) {
            guint32 node = graph->edges[edge];
            if (node != 0 && tl_heap_type_is_label(get_name(graph, node)) && tl_id_map_get(&listed, node) == 0) {
                tl_id_map_set(&listed, node, 1);
                g_array_append_val(labels, node);
            }
        }
    }
    return labels;
}

/* The runtime stores static fields in arrays that handles hold, so each field's object is reported under two roots.
 * Without the references of those arrays, the field dominates its object. */
static void drop_storage_of_statics(TlHeapGraph *graph)
{
    enum {
        IS_STATIC = 1,
        IS_DONE = 2
    };
    g_autoptr(GArray) labels = tl_heap_graph_list_labels(graph);
    g_autofree guint8 *marks = g_new0(guint8, graph->n_nodes);
    g_autoptr(GArray) arrays = g_array_new(FALSE, FALSE, sizeof(guint32));
    for (guint i = 0; i < labels->len; i++) {
        guint32 label = g_array_index(labels, guint32, i);
        gboolean is_static = tl_heap_label_is_static(get_name(graph, label));
        gboolean is_handle = tl_heap_label_is_handle(get_name(graph, label));
        for (guint32 edge = graph->first_edge[label]; edge < graph->first_edge[label + 1]; edge++) {
            guint32 node = graph->edges[edge];
            marks[node] |= is_static ? IS_STATIC : 0;
            if (is_handle && !(marks[node] & IS_DONE) && g_str_equal(get_name(graph, node), TL_HEAP_OBJECT_ARRAY)) {
                marks[node] |= IS_DONE;
                g_array_append_val(arrays, node);
            }
        }
    }
    for (guint i = 0; i < arrays->len; i++) {
        guint32 array = g_array_index(arrays, guint32, i);
        for (guint32 edge = graph->first_edge[array]; edge < graph->first_edge[array + 1]; edge++)
            if (marks[graph->edges[edge]] & IS_STATIC)
                graph->edges[edge] = 0;
    }
}

void tl_heap_graph_visit_retained(const TlHeapGraph *graph, void (*func)(guint32 node, double bytes, gpointer data),
                                  gpointer data)
{
    g_autofree guint32 *first_child = TL_NEW_LARGE(guint32, graph->n_nodes),
                       *sibling = TL_NEW_LARGE(guint32, graph->n_nodes);
    for (guint32 node = graph->n_nodes; --node > 0;) {
        sibling[node] = first_child[graph->dominators[node]];
        first_child[graph->dominators[node]] = node;
    }
    /* For each type: its outermost node on the way from the root, or 0, and the total when that node was entered. */
    g_autofree guint32 *outermost = g_new0(guint32, graph->types->len);
    g_autofree double *total_before = g_new0(double, graph->types->len);
    double total = 0;
    for (guint32 node = first_child[0]; node != 0;) {
        guint32 type = tl_heap_graph_get_type_of(graph, node);
        if (outermost[type] == 0) {
            outermost[type] = node;
            total_before[type] = total;
        }
        total += tl_heap_graph_get_bytes(graph, node);
        guint32 next = first_child[node];
        for (; next == 0 && node != 0; node = graph->dominators[node]) {
            type = tl_heap_graph_get_type_of(graph, node);
            if (outermost[type] == node) {
                outermost[type] = 0;
                func(node, total - total_before[type], data);
            }
            next = sibling[node];
        }
        node = next;
    }
}

static void add_to_type(guint32 node, double bytes, gpointer graph)
{
    tl_heap_graph_get_type(graph, tl_heap_graph_get_type_of(graph, node))->retained += bytes;
}

static TlHeapGraph *build_graph(TlTrace *trace, const TlHeapSnapshot *snapshot, const TlTask *task, GError **error)
{
    g_autoptr(TlHeapGraph) graph = g_atomic_rc_box_new0(TlHeapGraph);
    *graph = (TlHeapGraph){snapshot, g_array_copy(snapshot->types), g_array_copy(snapshot->recorded_types),
                           g_string_chunk_new(4096), (guint32)snapshot->n_objects + 1};
    gboolean is_whole = read_graph(&(Builder){trace, snapshot, task, graph, (guint32)snapshot->n_objects});
    if (!tl_task_check(task, error))
        return NULL;
    if (!is_whole) {
        tl_fail(error, TL_ERROR_DAMAGED, _("The events of heap snapshot %u can no longer be read"), snapshot->number);
        return NULL;
    }
    drop_storage_of_statics(graph);
    graph->dominators = tl_dominators_find(graph->n_nodes, graph->first_edge, graph->edges, task, error);
    if (graph->dominators == NULL)
        return NULL;
    for (guint32 node = 0; node < graph->n_nodes; node++)
        if (graph->dominators[node] == TL_NO_DOMINATOR)
            graph->dominators[node] = graph->n_nodes - 1;
    tl_heap_graph_visit_retained(graph, add_to_type, graph);
    return g_steal_pointer(&graph);
}

static void clear_graph(gpointer data)
{
    TlHeapGraph *graph = data;
    g_array_unref(graph->types);
    g_array_unref(graph->recorded_types);
    g_string_chunk_free(graph->labels);
    g_free(graph->nodes);
    g_free(graph->first_edge);
    g_free(graph->edges);
    g_free(graph->dominators);
}

TlHeapGraph *tl_heap_graph_ref(TlHeapGraph *graph)
{
    return g_atomic_rc_box_acquire(graph);
}

void tl_heap_graph_unref(TlHeapGraph *graph)
{
    g_atomic_rc_box_release_full(graph, clear_graph);
}

typedef struct {
    GMutex mutex;
    TlHeapGraph *newer; /* both may be NULL */
    TlHeapGraph *older;
} Cache;

static gpointer new_cache(TlTrace *trace, const TlTask *task, GError **error)
{
    Cache *cache = g_new0(Cache, 1);
    g_mutex_init(&cache->mutex);
    return cache;
}

static void free_cache(gpointer data)
{
    Cache *cache = data;
    g_clear_pointer(&cache->newer, tl_heap_graph_unref);
    g_clear_pointer(&cache->older, tl_heap_graph_unref);
    g_mutex_clear(&cache->mutex);
    g_free(cache);
}

static const TlMemo memo = {new_cache, free_cache};

TlHeapGraph *tl_heap_graph_peek(TlTrace *trace, const TlHeapSnapshot *snapshot)
{
    Cache *cache = tl_trace_peek_memo(trace, &memo);
    if (cache == NULL)
        return NULL;
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&cache->mutex);
    TlHeapGraph *graph = cache->newer != NULL && cache->newer->snapshot == snapshot ? cache->newer : cache->older;
    return graph != NULL && graph->snapshot == snapshot ? tl_heap_graph_ref(graph) : NULL;
}

TlHeapGraph *tl_heap_graph_obtain(TlTrace *trace, const TlHeapSnapshot *snapshot, const TlTask *task, GError **error)
{
    g_assert(snapshot->problem == NULL);
    Cache *cache = tl_trace_get_memo(trace, &memo, task, error);
    if (cache == NULL)
        return NULL;
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&cache->mutex);
    if (cache->newer == NULL || cache->newer->snapshot != snapshot) {
        TlHeapGraph *graph = g_steal_pointer(&cache->older);
        if (graph != NULL && graph->snapshot != snapshot)
            g_clear_pointer(&graph, tl_heap_graph_unref);
        if (graph == NULL && (graph = build_graph(trace, snapshot, task, error)) == NULL)
            return NULL;
        cache->older = cache->newer;
        cache->newer = graph;
    }
    return tl_heap_graph_ref(cache->newer);
}
