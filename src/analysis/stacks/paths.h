/* A prefix tree of numbers. A path is the index of its last node; node 0 is the empty one, and a parent comes before
 * its children. A node takes 8 bytes, and about as many again until the tree is sealed. */
#pragma once

#include "base/hash.h"

typedef struct {
    guint32 parent;
    guint32 label;
} TlPathNode;

typedef struct {
    TlPathNode *nodes;
    guint32 count;
    guint32 *slots; /* of nodes, by hash; 0 is free */
    gsize mask;
} TlPaths;

void tl_paths_init(TlPaths *paths);
void tl_paths_clear(TlPaths *paths);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlPaths, tl_paths_clear)

/* The path that is `parent` and then `label`, added if it is new. */
guint32 tl_paths_extend(TlPaths *paths, guint32 parent, guint32 label);

/* Frees what only extending needs. */
void tl_paths_seal(TlPaths *paths);
