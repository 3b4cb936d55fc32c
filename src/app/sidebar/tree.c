#include "app/sidebar/tree.h"

#include "app/job.h"
#include "app/widgets/dialogs.h"

struct _TlTree {
    GObject parent;
    TlNode *root;
    char *problem;
    GPtrArray *pinned; /* TlNode */
    GPatternSpec *filter;
    GListStore *rows;
};

G_DEFINE_FINAL_TYPE(TlTree, tl_tree, G_TYPE_OBJECT)

static guint listed_signal;

static gboolean is_busy(const TlNode *node)
{
    gboolean busy = node->document || node->opening;
    for (guint i = 0; !busy && node->kind == TL_NODE_TRACE && i < node->children->len; i++)
        busy = is_busy(node->children->pdata[i]);
    return busy;
}

static TlNode *find_among(GPtrArray *nodes, const char *const *paths, const char *member)
{
    TlNode *found = NULL;
    for (guint i = 0; !found && i < nodes->len; i++) {
        TlNode *node = nodes->pdata[i];
        found = node->kind == TL_NODE_TRACE && tl_node_is(node, paths, member)
                    ? node
                    : find_among(node->children, paths, member);
    }
    return found;
}

TlNode *tl_tree_find(TlTree *self, const char *const *paths, const char *member)
{
    TlNode *node = find_among(self->pinned, paths, member);
    return node ? node : find_among(self->root->children, paths, member);
}

static void collect_busy(GPtrArray *nodes, GPtrArray *busy)
{
    for (guint i = 0; i < nodes->len; i++) {
        TlNode *node = nodes->pdata[i];
        if (node->document || node->opening)
            g_ptr_array_add(busy, g_object_ref(node));
        collect_busy(node->children, busy);
    }
}

GPtrArray *tl_tree_dup_busy(TlTree *self)
{
    GPtrArray *busy = g_ptr_array_new_with_free_func(g_object_unref);
    collect_busy(self->pinned, busy);
    collect_busy(self->root->children, busy);
    return busy;
}

static gboolean is_shown(TlTree *self, TlNode *node)
{
    if (node->kind == TL_NODE_VIEW || is_busy(node))
        return TRUE;
    if (node->kind == TL_NODE_TRACE && !node->member &&
        find_among(self->pinned, (const char *const *)node->paths, NULL))
        return FALSE;
    if (!self->filter || node->expanded || node->member)
        return TRUE;
    g_autofree char *folded = g_utf8_casefold(node->title, -1);
    return g_pattern_spec_match_string(self->filter, folded);
}

static void flatten(TlTree *self, GPtrArray *nodes, guint depth, GPtrArray *rows)
{
    for (guint i = 0; i < nodes->len; i++) {
        TlNode *node = nodes->pdata[i];
        if (!is_shown(self, node))
            continue;
        g_ptr_array_add(rows, node);
        if (node->depth != depth) {
            node->depth = depth;
            tl_node_changed(node);
        }
        if (node->expanded) {
            flatten(self, node->views, depth + 1, rows);
            flatten(self, node->children, depth + 1, rows);
        }
    }
}

static gboolean row_is(TlTree *self, guint index, gpointer node)
{
    g_autoptr(TlNode) row = g_list_model_get_item(G_LIST_MODEL(self->rows), index);
    return row == node;
}

/* Replaces only the stretch that differs, so that the focus and the scroll position stay. */
static void rebuild(TlTree *self)
{
    for (guint i = self->pinned->len; i > 0; i--) {
        if (!is_busy(self->pinned->pdata[i - 1]))
            g_ptr_array_remove_index(self->pinned, i - 1);
    }
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    flatten(self, self->pinned, 0, rows);
    flatten(self, self->root->children, 0, rows);

    guint n_old = g_list_model_get_n_items(G_LIST_MODEL(self->rows));
    guint shared = MIN(n_old, rows->len), head = 0, tail = 0;
    while (head < shared && row_is(self, head, rows->pdata[head]))
        head++;
    while (head + tail < shared && row_is(self, n_old - 1 - tail, rows->pdata[rows->len - 1 - tail]))
        tail++;
    guint n_added = rows->len - head - tail;
    if (n_added > 0 || n_old > head + tail)
        g_list_store_splice(self->rows, head, n_old - head - tail, n_added > 0 ? rows->pdata + head : NULL, n_added);
}

void tl_tree_update(TlTree *self, TlNode *node)
{
    tl_node_changed(node);
    rebuild(self);
}

/* For a node that is leaving the tree. */
static void pin_what_is_busy(TlTree *self, TlNode *node)
{
    if (node->kind == TL_NODE_TRACE && is_busy(node))
        g_ptr_array_add(self->pinned, g_object_ref(node));
    for (guint i = 0; node->kind == TL_NODE_FOLDER && i < node->children->len; i++)
        pin_what_is_busy(self, node->children->pdata[i]);
}

TlNode *tl_tree_pin(TlTree *self, const char *const *paths, const char *member)
{
    TlNode *node = tl_tree_find(self, paths, member);
    if (!node || !is_busy(node)) {
        node = tl_node_new_trace(paths, member);
        g_ptr_array_insert(self->pinned, 0, node);
    }
    return node;
}

typedef struct {
    TlTree *tree;
    char *path;
} Listing;

static void free_listing(gpointer data)
{
    Listing *listing = data;
    g_object_unref(listing->tree);
    g_free(listing->path);
    g_free(listing);
}

static gpointer list(gpointer listing, const TlTask *task, GError **error)
{
    return tl_node_list_folder(((Listing *)listing)->path, task, error);
}

/* Takes `entries`. Those that were there before keep their nodes, and so stay open and expanded. */
static void set_entries(TlTree *self, TlNode *folder, GPtrArray *entries)
{
    g_autoptr(GPtrArray) old = folder->children;
    g_autoptr(GHashTable) left = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < old->len; i++)
        g_hash_table_insert(left, TL_NODE(old->pdata[i])->paths[0], old->pdata[i]);
    for (guint i = 0; i < entries->len; i++) {
        TlNode *entry = entries->pdata[i], *known = g_hash_table_lookup(left, entry->paths[0]);
        if (known && known->kind == entry->kind) {
            g_hash_table_remove(left, entry->paths[0]);
            known->size = entry->size;
            g_set_object(&entries->pdata[i], (gpointer)known);
            tl_node_changed(known);
        }
    }
    for (guint i = 0; i < old->len; i++) {
        if (g_hash_table_contains(left, TL_NODE(old->pdata[i])->paths[0]))
            pin_what_is_busy(self, old->pdata[i]);
    }
    folder->children = entries;
    rebuild(self);
    g_signal_emit(self, listed_signal, 0);
}

static void listed(gpointer folder, gpointer entries, gpointer input)
{
    TlTree *self = ((Listing *)input)->tree;
    if (folder == self->root)
        g_clear_pointer(&self->problem, g_free);
    set_entries(self, folder, entries);
}

static void listing_failed(gpointer folder, const GError *error, gpointer input)
{
    TlTree *self = ((Listing *)input)->tree;
    if (folder == self->root) {
        g_free(self->problem);
        self->problem = g_strdup(error->message);
    } else {
        tl_show_toast(NULL, "%s", error->message);
    }
    set_entries(self, folder, g_ptr_array_new_with_free_func(g_object_unref));
}

static const TlJobKind list_job = {list, listed, listing_failed, free_listing, (GDestroyNotify)g_ptr_array_unref};

static void read_folder(TlTree *self, TlNode *folder)
{
    Listing *listing = g_new(Listing, 1);
    *listing = (Listing){g_object_ref(self), g_strdup(folder->paths[0])};
    tl_job_start(folder, &list_job, NULL, listing);
    for (guint i = 0; i < folder->children->len; i++) {
        TlNode *child = folder->children->pdata[i];
        if (child->kind == TL_NODE_FOLDER && child->expanded)
            read_folder(self, child);
    }
}

void tl_tree_refresh(TlTree *self)
{
    read_folder(self, self->root);
}

void tl_tree_set_folder(TlTree *self, const char *path)
{
    if (!g_str_equal(path, tl_tree_get_folder(self))) {
        g_autoptr(TlNode) old = self->root;
        self->root = tl_node_new_folder(path);
        g_clear_pointer(&self->problem, g_free);
        pin_what_is_busy(self, old);
        rebuild(self);
    }
    tl_tree_refresh(self);
    g_signal_emit(self, listed_signal, 0);
}

const char *tl_tree_get_folder(TlTree *self)
{
    return self->root->paths[0];
}

gboolean tl_tree_is_reading(TlTree *self)
{
    return tl_job_is_running(self->root, &list_job);
}

const char *tl_tree_get_problem(TlTree *self)
{
    return self->problem;
}

void tl_tree_set_filter(TlTree *self, const char *text)
{
    g_autofree char *folded = g_utf8_casefold(text, -1);
    g_autofree char *pattern = g_strconcat("*", folded, "*", NULL);
    g_clear_pointer(&self->filter, g_pattern_spec_free);
    self->filter = *text ? g_pattern_spec_new(pattern) : NULL;
    rebuild(self);
}

void tl_tree_set_expanded(TlTree *self, TlNode *node, gboolean expanded)
{
    node->expanded = expanded;
    if (expanded && node->kind == TL_NODE_FOLDER)
        read_folder(self, node);
    tl_tree_update(self, node);
}

GListModel *tl_tree_get_rows(TlTree *self)
{
    return G_LIST_MODEL(self->rows);
}

TlTree *tl_tree_new(void)
{
    return g_object_new(TL_TYPE_TREE, NULL);
}

static void tl_tree_finalize(GObject *object)
{
    TlTree *self = TL_TREE(object);
    g_object_unref(self->rows);
    g_object_unref(self->root);
    g_ptr_array_unref(self->pinned);
    g_clear_pointer(&self->filter, g_pattern_spec_free);
    g_free(self->problem);
    G_OBJECT_CLASS(tl_tree_parent_class)->finalize(object);
}

static void tl_tree_class_init(TlTreeClass *class)
{
    G_OBJECT_CLASS(class)->finalize = tl_tree_finalize;
    listed_signal =
        g_signal_new("listed", G_TYPE_FROM_CLASS(class), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void tl_tree_init(TlTree *self)
{
    self->root = tl_node_new_folder(g_get_home_dir());
    self->pinned = g_ptr_array_new_with_free_func(g_object_unref);
    self->rows = g_list_store_new(TL_TYPE_NODE);
}
