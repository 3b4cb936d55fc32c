#include "app/sidebar/node.h"

#include "app/paths.h"
#include "base/text.h"
#include "import/open.h"

#include <dirent.h>
#include <sys/stat.h>

G_DEFINE_FINAL_TYPE(TlNode, tl_node, G_TYPE_OBJECT)

static guint changed_signal;

static char *dup_title(const char *const *paths, const char *member)
{
    g_autofree char *name = member ? g_utf8_make_valid(member, -1) : g_filename_display_basename(paths[0]);
    GString *title = g_string_new(NULL);
    tl_text_append_visible(title, g_str_equal(paths[0], "-") && !member ? _("Standard Input") : name, -1);
    guint more = g_strv_length((GStrv)paths) - 1;
    if (more > 0)
        g_string_append_printf(title, ngettext(" and %u more", " and %u more", more), more);
    return g_string_free(title, FALSE);
}

TlNode *tl_node_new_trace(const char *const *paths, const char *member)
{
    TlNode *self = g_object_new(TL_TYPE_NODE, NULL);
    self->kind = TL_NODE_TRACE;
    self->paths = g_strdupv((GStrv)paths);
    self->member = g_strdup(member);
    self->title = dup_title(paths, member);
    return self;
}

TlNode *tl_node_new_folder(const char *path)
{
    TlNode *self = tl_node_new_trace((const char *[]){path, NULL}, NULL);
    self->kind = TL_NODE_FOLDER;
    return self;
}

gboolean tl_node_is(const TlNode *self, const char *const *paths, const char *member)
{
    return self->paths && g_strv_equal((const char *const *)self->paths, paths) && g_strcmp0(self->member, member) == 0;
}

static TlNode *take_view(GPtrArray *old, const TlViewInfo *info, TlDocument *document)
{
    for (guint i = 0; i < old->len; i++) {
        if (TL_NODE(old->pdata[i])->view == info)
            return g_ptr_array_steal_index(old, i);
    }
    TlNode *node = g_object_new(TL_TYPE_NODE, NULL);
    node->kind = TL_NODE_VIEW;
    node->title = g_strdup(_(info->title));
    node->view = info;
    node->document = g_object_ref(document);
    return node;
}

void tl_node_update_views(TlNode *self)
{
    g_autoptr(GPtrArray) old = self->views;
    self->views = g_ptr_array_new_with_free_func(g_object_unref);
    for (const TlViewInfo *const *info = tl_view_info_get_all(); self->document && *info; info++) {
        if (!tl_view_is_offered((*info)->id, tl_document_get_trace(self->document)))
            continue;
        TlNode *last = self->views->len > 0 ? self->views->pdata[self->views->len - 1] : NULL;
        if (last && (*info)->table && (*info)->table == last->view->table) {
            last->stacks = *info;
            tl_node_changed(last);
        } else {
            g_ptr_array_add(self->views, take_view(old, *info, self->document));
        }
    }
}

void tl_node_changed(TlNode *self)
{
    g_signal_emit(self, changed_signal, 0);
}

static int compare_entries(gconstpointer a, gconstpointer b, gpointer keys)
{
    const TlNode *first = *(TlNode *const *)a, *second = *(TlNode *const *)b;
    if (first->kind != second->kind)
        return first->kind == TL_NODE_FOLDER ? -1 : 1;
    return strcmp(g_hash_table_lookup(keys, first), g_hash_table_lookup(keys, second));
}

static TlNode *new_entry(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    if (S_ISDIR(status.st_mode))
        return tl_node_new_folder(path);
    if (!S_ISREG(status.st_mode) || !tl_open_looks_like_trace(path))
        return NULL;
    TlNode *node = tl_node_new_trace((const char *[]){path, NULL}, NULL);
    node->size = status.st_size;
    return node;
}

GPtrArray *tl_node_list_folder(const char *path, const TlTask *task, GError **error)
{
    g_autofree char *name = tl_path_dup_display(path);
    g_autoptr(GHashTable) keys = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(g_object_unref);
    DIR *folder = opendir(path);
    if (!folder) {
        tl_fail_errno(error, _("Cannot read %s"), name);
        return NULL;
    }
    for (struct dirent *entry; tl_task_check(task, NULL) && (entry = readdir(folder));) {
        g_autofree char *child = g_build_filename(path, entry->d_name, NULL);
        TlNode *node = entry->d_name[0] != '.' ? new_entry(child) : NULL;
        if (node) {
            g_autofree char *folded = g_utf8_casefold(node->title, -1);
            g_hash_table_insert(keys, node, g_utf8_collate_key_for_filename(folded, -1));
            g_ptr_array_add(nodes, node);
        }
    }
    closedir(folder);
    g_ptr_array_sort_with_data(nodes, compare_entries, keys);
    return tl_task_check(task, error) ? g_steal_pointer(&nodes) : NULL;
}

static void tl_node_finalize(GObject *object)
{
    TlNode *self = TL_NODE(object);
    g_free(self->title);
    g_strfreev(self->paths);
    g_free(self->member);
    g_clear_object(&self->document);
    g_ptr_array_unref(self->views);
    g_ptr_array_unref(self->children);
    G_OBJECT_CLASS(tl_node_parent_class)->finalize(object);
}

static void tl_node_class_init(TlNodeClass *class)
{
    G_OBJECT_CLASS(class)->finalize = tl_node_finalize;
    changed_signal =
        g_signal_new("changed", G_TYPE_FROM_CLASS(class), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void tl_node_init(TlNode *self)
{
    self->size = -1;
    self->views = g_ptr_array_new_with_free_func(g_object_unref);
    self->children = g_ptr_array_new_with_free_func(g_object_unref);
}
