#include "analysis/stacks/flame.h"

#include "analysis/stacks/rows.h"
#include "analysis/stacks/tree-private.h"

#include <math.h>

struct TlFlame {
    TlStackTree *tree;
    double *widths; /* of each node, inclusive like the next */
    double *metrics;
};

TlFlame *tl_flame_new(TlStackTree *tree)
{
    TlFlame *flame = g_new(TlFlame, 1);
    *flame = (TlFlame){tl_stack_tree_ref(tree), g_new0(double, tree->n_nodes), g_new0(double, tree->n_nodes)};
    for (guint32 i = tree->n_nodes; i-- > 0;) {
        TlStackAmount own[2];
        tl_stack_tree_get_own(tree, i, own);
        flame->widths[i] += MAX(fabs(own[0].metric), fabs(own[1].metric));
        flame->metrics[i] += own[0].metric - own[1].metric;
        if (i > 0) {
            flame->widths[tree->nodes[i].parent] += flame->widths[i];
            flame->metrics[tree->nodes[i].parent] += flame->metrics[i];
        }
    }
    return flame;
}

void tl_flame_free(TlFlame *flame)
{
    if (flame == NULL)
        return;
    tl_stack_tree_unref(flame->tree);
    g_free(flame->widths);
    g_free(flame->metrics);
    g_free(flame);
}

TlStackTree *tl_flame_get_tree(const TlFlame *flame)
{
    return flame->tree;
}

static guint get_depth(const TlFlame *flame, guint32 node)
{
    guint depth = 0;
    for (; node != 0; node = flame->tree->nodes[node].parent)
        depth++;
    return depth;
}

static void lay_out_children(const TlFlame *flame, TlFlameBox parent, double scale, double narrowest, GArray *boxes)
{
    const TlTreeNode *nodes = flame->tree->nodes;
    double left = parent.left;
    for (guint32 child = parent.node + 1; child < nodes[parent.node].end; child = nodes[child].end) {
        TlFlameBox box = {child, parent.depth + 1, left, flame->widths[child] * scale};
        left += box.width;
        if (box.width < narrowest)
            continue;
        g_array_append_val(boxes, box);
        lay_out_children(flame, box, scale, narrowest, boxes);
    }
}

GArray *tl_flame_lay_out(const TlFlame *flame, guint32 zoom, double narrowest)
{
    GArray *boxes = g_array_new(FALSE, FALSE, sizeof(TlFlameBox));
    if (tl_stack_tree_is_empty(flame->tree))
        return boxes;
    guint depth = get_depth(flame, zoom);
    g_array_set_size(boxes, depth + 1);
    for (guint32 node = zoom, at = depth + 1; at-- > 0; node = flame->tree->nodes[node].parent)
        g_array_index(boxes, TlFlameBox, at) = (TlFlameBox){node, at, 0, 1};
    if (flame->widths[zoom] > 0)
        lay_out_children(flame, (TlFlameBox){zoom, depth, 0, 1}, 1 / flame->widths[zoom], narrowest, boxes);
    return boxes;
}

guint32 tl_flame_get_name(const TlFlame *flame, guint32 node)
{
    return flame->tree->nodes[node].name;
}

guint32 tl_flame_get_parent(const TlFlame *flame, guint32 node)
{
    return flame->tree->nodes[node].parent;
}

static const TlStackName *get_name(const TlFlame *flame, guint32 node)
{
    return tl_stack_tree_get_name(flame->tree, tl_flame_get_name(flame, node));
}

char *tl_flame_dup_description(const TlFlame *flame, guint32 node)
{
    GString *out = g_string_append(g_string_new(get_name(flame, node)->text), ": ");
    tl_stack_tree_append_amount(flame->tree, flame->metrics[node], out);
    double percent = tl_stack_tree_get_percent(flame->tree, flame->metrics[node]);
    if (!isnan(percent))
        g_string_append_printf(out, tl_stack_tree_get_facts(flame->tree)->is_diff ? ", %+.1f%%" : ", %.1f%%", percent);
    return g_string_free(out, FALSE);
}

static void blend(guint32 from, guint32 to, double share, float rgb[3])
{
    for (guint i = 0, shift = 16; i < 3; i++, shift -= 8)
        rgb[i] = (float)(((from >> shift & 255) * (1 - share) + (to >> shift & 255) * share) / 255);
}

static void get_shade(const TlStackName *name, gboolean dark, double shade, float rgb[3])
{
    /* The ends of a range for the light style, then for the dark one. */
    static const guint32 own_code[4] = {0xffc66b, 0xfb9d52, 0xb0701a, 0xb85420};
    static const guint32 ranges[][4] = {
        [TL_STACK_FRAME_LABEL] = {0xd5dae3, 0xc6cdd9, 0x4a5160, 0x555d6e},
        [TL_STACK_FRAME_PROCESS] = {0xbcc5d6, 0xbcc5d6, 0x5a6378, 0x5a6378},
        [TL_STACK_FRAME_NATIVE] = {0xb9e3de, 0x9fd3d2, 0x2f6663, 0x2a5c64},
        [TL_STACK_FRAME_MANAGED] = {0xcde8b8, 0xb0dba5, 0x466b39, 0x366344},
        [TL_STACK_FRAME_KERNEL] = {0xe6bdf0, 0xc9b0f2, 0x7d4a8f, 0x614da1},
        [TL_STACK_FRAME_UNRESOLVED] = {0xe6dfd6, 0xd9cfc2, 0x57514a, 0x655c51},
        [TL_STACK_FRAME_WAIT] = {0xb3d6f7, 0x94c2f2, 0x2f6196, 0x28558c},
    };
    gboolean is_named_code = name->kind == TL_STACK_FRAME_NATIVE || name->kind == TL_STACK_FRAME_MANAGED;
    const guint32 *range = is_named_code && !name->is_framework ? own_code : ranges[name->kind];
    blend(range[dark ? 2 : 0], range[dark ? 3 : 1], shade, rgb);
}

void tl_flame_get_name_colour(const TlStackName *name, gboolean dark, float rgb[3])
{
    get_shade(name, dark, 0.5, rgb);
}

void tl_flame_get_change_colour(double change, gboolean dark, float rgb[3])
{
    guint32 more = dark ? 0xb5322d : 0xf77b72, less = dark ? 0x2262b5 : 0x6eaaf2;
    blend(dark ? 0x4c4c52 : 0xe4e4e7, change > 0 ? more : less, MIN(fabs(change), 1), rgb);
}

void tl_flame_get_colour(const TlFlame *flame, guint32 node, gboolean dark, float rgb[3])
{
    const TlStackName *name = get_name(flame, node);
    if (tl_stack_tree_get_facts(flame->tree)->is_diff) {
        tl_flame_get_change_colour(flame->widths[node] > 0 ? flame->metrics[node] / flame->widths[node] : 0, dark, rgb);
        return;
    }
    /* Mostly by module, so that a library reads as one patch. */
    const char *module = name->module != NULL ? name->module : "";
    double shade = (double)(tl_hash_bytes(module, strlen(module)) % 75 + g_str_hash(name->text) % 26) / 100;
    get_shade(name, dark, shade, rgb);
}

GStrv tl_flame_dup_chain(const TlFlame *flame, guint32 node)
{
    guint length = get_depth(flame, node) + 1;
    GStrv chain = g_new0(char *, length + 1);
    for (; length-- > 0; node = flame->tree->nodes[node].parent)
        chain[length] = g_strdup(get_name(flame, node)->text);
    return chain;
}

guint32 tl_flame_follow_chain(const TlFlame *flame, const char *const *chain)
{
    const TlTreeNode *nodes = flame->tree->nodes;
    guint32 node = 0;
    for (guint i = 1; chain[0] != NULL && chain[i] != NULL; i++) {
        guint32 name = tl_stack_tree_find_name(flame->tree, chain[i]), child = node + 1;
        while (child < nodes[node].end && nodes[child].name != name)
            child = nodes[child].end;
        if (child == nodes[node].end)
            break;
        node = child;
    }
    return node;
}

double tl_flame_get_matched_share(const TlFlame *flame, const guint8 *matches)
{
    double sum = 0;
    for (guint32 i = 0; i < flame->tree->n_nodes;) {
        gboolean is_match = matches[flame->tree->nodes[i].name];
        sum += is_match ? flame->widths[i] : 0;
        i = is_match ? flame->tree->nodes[i].end : i + 1;
    }
    return flame->widths[0] > 0 ? sum / flame->widths[0] : 0;
}

static gboolean comes_before(const TlFlame *flame, guint32 a, guint32 b)
{
    return flame->widths[a] != flame->widths[b] ? flame->widths[a] > flame->widths[b] : a < b;
}

gboolean tl_flame_find(const TlFlame *flame, const guint8 *matches, guint32 *node)
{
    const TlTreeNode *nodes = flame->tree->nodes;
    guint32 none = flame->tree->n_nodes, widest = none, next = none;
    for (guint32 i = 0; i < none; i++) {
        if (!matches[nodes[i].name])
            continue;
        if (widest == none || comes_before(flame, i, widest))
            widest = i;
        if (matches[nodes[*node].name] && comes_before(flame, *node, i) &&
            (next == none || comes_before(flame, i, next)))
            next = i;
    }
    *node = next != none ? next : widest != none ? widest : *node;
    return widest != none;
}
