/* What a tree is made of. Private to this folder.
 *
 * Nodes are numbered depth first, children by name, and entries are listed by node. So the nodes below one are a range
 * of numbers, and so are their entries. */
#pragma once

#include "analysis/stacks/samples-private.h"
#include "analysis/stacks/tree.h"

#define TL_ENTRY_FOLDED (1U << 31)

typedef struct {
    TlStackName name;
    guint32 group; /* frames of a group merge with a caller of the same one; 0 for none */
} TlTreeName;

typedef struct {
    guint32 parent;
    guint32 name;
    guint32 end; /* the first node after those below it */
    guint32 first_entry;
} TlTreeNode;

struct TlStackTree {
    TlStackSamples *samples;
    GArray *names;        /* TlTreeName */
    GHashTable *name_ids; /* to an index + 1 */
    GStringChunk *strings;
    TlTreeNode *nodes; /* and one more, for its `first_entry` */
    guint32 n_nodes;
    guint32 *entries; /* indexes of the samples', with TL_ENTRY_FOLDED if the innermost frame was */
    TlStackSummary summary;
};

static inline const TlStackEntry *tl_stack_tree_get_entry(const TlStackTree *tree, guint32 at)
{
    return &g_array_index(tree->samples->entries, TlStackEntry, tree->entries[at] & ~TL_ENTRY_FOLDED);
}

/* Where the node's own entries end, and where those of the nodes below it do. */
static inline guint32 tl_stack_tree_get_own_end(const TlStackTree *tree, guint32 node)
{
    return tree->nodes[node + 1].first_entry;
}

static inline guint32 tl_stack_tree_get_entries_end(const TlStackTree *tree, guint32 node)
{
    return tree->nodes[tree->nodes[node].end].first_entry;
}

/* What the trace, in [0], and the baseline, in [1], measured at the node itself. */
static inline void tl_stack_tree_get_own(const TlStackTree *tree, guint32 node, TlStackAmount sides[2])
{
    sides[0] = sides[1] = (TlStackAmount){0};
    for (guint32 at = tree->nodes[node].first_entry; at < tl_stack_tree_get_own_end(tree, node); at++) {
        const TlStackEntry *entry = tl_stack_tree_get_entry(tree, at);
        sides[entry->is_baseline].metric += entry->metric;
        sides[entry->is_baseline].count += entry->count;
    }
}

void tl_stack_tree_summarize(TlStackTree *tree);
