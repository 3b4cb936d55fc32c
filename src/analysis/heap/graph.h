/* A complete snapshot as a graph of objects, with its dominator tree. Any thread may read one.
 *
 * Node 0 is the root of all. The objects follow it, and then the labels that stand for roots, such as [local vars].
 * The value of a weak table is a reference of its key. An object retains itself and all that it dominates: what would
 * be freed with it. A type retains what its objects do, counted once where one of them dominates another. */
#pragma once

#include "analysis/heap/snapshots.h"

typedef struct {
    guint64 size : 40;
    guint64 recorded_type : 23;
    guint64 is_weak_value : 1;
} TlHeapNode;

typedef struct {
    const TlHeapSnapshot *snapshot;
    GArray *types;          /* those of the snapshot, and then the labels, whose count is 0 */
    GArray *recorded_types; /* likewise */
    GStringChunk *labels;
    guint32 n_nodes;
    TlHeapNode *nodes;
    guint32 *first_edge; /* of each node in `edges`, and last the number of edges */
    guint32 *edges;      /* an edge to node 0 means nothing */
    guint32 *dominators; /* the last node is the label that dominates all that no root reaches */
} TlHeapGraph;

/* A reference, which must not outlive the trace. The trace keeps the two graphs that were last asked for. */
TlHeapGraph *tl_heap_graph_obtain(TlTrace *trace, const TlHeapSnapshot *snapshot, const TlTask *task, GError **error);
TlHeapGraph *tl_heap_graph_peek(TlTrace *trace, const TlHeapSnapshot *snapshot); /* NULL unless it is one of those */
TlHeapGraph *tl_heap_graph_ref(TlHeapGraph *graph);
void tl_heap_graph_unref(TlHeapGraph *graph);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlHeapGraph, tl_heap_graph_unref)

static inline const TlHeapRecordedType *tl_heap_graph_get_recorded_type(const TlHeapGraph *graph, guint32 node)
{
    return &g_array_index(graph->recorded_types, TlHeapRecordedType, graph->nodes[node].recorded_type);
}

static inline guint32 tl_heap_graph_get_type_of(const TlHeapGraph *graph, guint32 node)
{
    return tl_heap_graph_get_recorded_type(graph, node)->type;
}

static inline TlHeapType *tl_heap_graph_get_type(const TlHeapGraph *graph, guint32 type)
{
    return &g_array_index(graph->types, TlHeapType, type);
}

/* How many objects and bytes a node stands for. */
static inline double tl_heap_graph_get_count(const TlHeapGraph *graph, guint32 node)
{
    return tl_heap_graph_get_recorded_type(graph, node)->multiplier;
}

static inline double tl_heap_graph_get_bytes(const TlHeapGraph *graph, guint32 node)
{
    return tl_heap_graph_get_count(graph, node) * (double)graph->nodes[node].size;
}

/* Calls `func` for each node that no other of its type dominates, with the bytes that it retains. */
void tl_heap_graph_visit_retained(const TlHeapGraph *graph, void (*func)(guint32 node, double bytes, gpointer data),
                                  gpointer data);

/* The label nodes (guint32) that the root reaches through labels alone, each after its parent. The root comes first. */
GArray *tl_heap_graph_list_labels(const TlHeapGraph *graph);
