/* Dominators of a directed graph: a node dominates another if every path from the root to that one goes through it.
 *
 * This is the algorithm of Lengauer and Tarjan with path compression. It takes O(m log n) time whatever the shape of
 * the graph, and uses no recursion. Besides its result it needs 20 bytes a node, and 4 for each edge that points back.
 */
#pragma once

#include "base/task.h"

#define TL_NO_DOMINATOR G_MAXUINT32

/* Node 0 is the root. The edges of node N lead to edges[first_edge[N]] and so on, up to first_edge[N + 1].
 * Returns the immediate dominator of each node: 0 for the root, and TL_NO_DOMINATOR for one that it does not reach. */
guint32 *tl_dominators_find(guint32 n_nodes, const guint32 *first_edge, const guint32 *edges, const TlTask *task,
                            GError **error);
