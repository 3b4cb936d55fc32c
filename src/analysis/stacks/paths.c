#include "analysis/stacks/paths.h"

static inline gsize find_slot(const TlPaths *paths, TlPathNode node)
{
    gsize at = tl_hash_mix(0, (guint64)node.parent << 32 | node.label) & paths->mask;
    for (guint32 other; (other = paths->slots[at]) != 0; at = (at + 1) & paths->mask)
        if (paths->nodes[other].parent == node.parent && paths->nodes[other].label == node.label)
            break;
    return at;
}

/* There is room for half as many nodes as slots. */
static void resize(TlPaths *paths, gsize n_slots)
{
    g_free(paths->slots);
    paths->slots = g_new0(guint32, n_slots);
    paths->mask = n_slots - 1;
    paths->nodes = g_renew(TlPathNode, paths->nodes, n_slots / 2);
    for (guint32 i = 1; i < paths->count; i++) {
        gsize at = tl_hash_mix(0, (guint64)paths->nodes[i].parent << 32 | paths->nodes[i].label) & paths->mask;
        while (paths->slots[at] != 0)
            at = (at + 1) & paths->mask;
        paths->slots[at] = i;
    }
}

void tl_paths_init(TlPaths *paths)
{
    *paths = (TlPaths){.count = 1};
    resize(paths, 256);
    paths->nodes[0] = (TlPathNode){0, 0};
}

void tl_paths_clear(TlPaths *paths)
{
    g_free(paths->nodes);
    g_free(paths->slots);
    *paths = (TlPaths){0};
}

guint32 tl_paths_extend(TlPaths *paths, guint32 parent, guint32 label)
{
    if (G_UNLIKELY(paths->count > paths->mask / 2))
        resize(paths, (paths->mask + 1) * 2);
    TlPathNode node = {parent, label};
    gsize at = find_slot(paths, node);
    if (paths->slots[at] == 0) {
        paths->nodes[paths->count] = node;
        paths->slots[at] = paths->count++;
    }
    return paths->slots[at];
}

void tl_paths_seal(TlPaths *paths)
{
    g_clear_pointer(&paths->slots, g_free);
}
