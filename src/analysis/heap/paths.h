/* The objects of a snapshot, merged by the types on their way from a root. Each object counts on one path.
 *
 * Recursion is folded: a list of a million nodes is one step, and a path that would repeat a step from one type to
 * another returns to where it first took that step. */
#pragma once

#include "analysis/heap/graph.h"

typedef enum {
    /* A shortest chain of references: from a static field if there is one, else from a local variable, else from a
     * handle. These paths have `retained`. */
    TL_HEAP_BY_REFERENCES,
    TL_HEAP_BY_DOMINATORS,
} TlHeapPathKind;

typedef struct {
    guint32 parent; /* its index, which is lower; path 0 is the empty one */
    guint32 type;   /* of the graph. The first of a path is a label */
    guint32 depth;
    gboolean has_weak_values; /* some of its objects are the values of a weak table */
    double count;
    double bytes;
    double retained;
} TlHeapPath;

/* TlHeapPath. */
GArray *tl_heap_paths_find(const TlHeapGraph *graph, TlHeapPathKind kind, const TlTask *task, GError **error);

/* The names of a path's types from the root on, ending in NULL. Only the array is new. */
const char **tl_heap_path_list_names(const TlHeapGraph *graph, const GArray *paths, guint32 path);

/* Stands for the steps of a path that is too long. */
#define TL_HEAP_OMITTED_TYPE G_MAXUINT32

static inline const char *tl_heap_path_get_name(const TlHeapGraph *graph, const TlHeapPath *path)
{
    return path->type != TL_HEAP_OMITTED_TYPE ? tl_heap_graph_get_type(graph, path->type)->name : "[more steps]";
}
