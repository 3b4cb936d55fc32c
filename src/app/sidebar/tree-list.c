#include "app/sidebar/tree-list.h"

#include "app/sidebar/tree-row.h"
#include "app/widgets/context-menu.h"
#include "app/widgets/widgets.h"

struct _TlTreeList {
    AdwBin parent;
    TlLibrary *library;
    TlTree *tree; /* the library's */
    GtkSelectionModel *selection;
    GtkWidget *list;
};

G_DEFINE_FINAL_TYPE(TlTreeList, tl_tree_list, ADW_TYPE_BIN)

const TlShortcut tl_tree_list_shortcuts[] = {
    {N_("Open, or open the selected files as one"), "Return", NULL},
    {N_("Expand"), "Right", "tree.expand"},
    {N_("Collapse"), "Left", "tree.collapse"},
    {N_("Go to the parent folder"), "<Alt>Up", "sidebar.up"},
    {N_("Copy the path"), "<Control>c", "tree.copy-path"},
    {N_("Show the context menu"), "<Shift>F10", NULL},
    {0},
};

static TlNode *node_at(TlTreeList *self, guint position)
{
    g_autoptr(TlNode) node = g_list_model_get_item(G_LIST_MODEL(self->selection), position);
    return node; /* the model keeps it */
}

static guint position_of(TlTreeList *self, TlNode *node)
{
    guint position = 0;
    while (node_at(self, position) && node_at(self, position) != node)
        position++;
    return position;
}

static GPtrArray *dup_selected(TlTreeList *self)
{
    GPtrArray *nodes = g_ptr_array_new_with_free_func(g_object_unref);
    g_autoptr(GtkBitset) selected = gtk_selection_model_get_selection(self->selection);
    for (guint i = 0; i < gtk_bitset_get_size(selected); i++)
        g_ptr_array_add(nodes, g_object_ref(node_at(self, gtk_bitset_get_nth(selected, i))));
    return nodes;
}

/* Of the selected rows that are whole files or folders. */
static GStrv dup_selected_paths(TlTreeList *self)
{
    g_autoptr(GPtrArray) nodes = dup_selected(self);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (guint i = 0; i < nodes->len; i++) {
        TlNode *node = nodes->pdata[i];
        if ((node->kind == TL_NODE_TRACE && !node->member) || node->kind == TL_NODE_FOLDER)
            g_strv_builder_addv(paths, (const char **)node->paths);
    }
    return g_strv_builder_end(paths);
}

static void open_node(TlTreeList *self, TlNode *node)
{
    if (node->kind == TL_NODE_FOLDER)
        tl_tree_set_folder(self->tree, node->paths[0]);
    else if (node->kind == TL_NODE_TRACE)
        tl_library_open(self->library, node, NULL, FALSE);
    else
        tl_document_show_view(node->document, node->view->id, NULL);
}

static void open_each(GtkWidget *widget, const char *action, GVariant *unused)
{
    g_autoptr(GPtrArray) nodes = dup_selected(TL_TREE_LIST(widget));
    for (guint i = 0; i < nodes->len; i++) {
        if (nodes->len == 1 || TL_NODE(nodes->pdata[i])->kind != TL_NODE_FOLDER)
            open_node(TL_TREE_LIST(widget), nodes->pdata[i]);
    }
}

static void open_as_one(GtkWidget *widget, const char *action, GVariant *unused)
{
    TlTreeList *self = TL_TREE_LIST(widget);
    g_auto(GStrv) paths = dup_selected_paths(self);
    if (paths[0])
        open_node(self, tl_tree_pin(self->tree, (const char *const *)paths, NULL));
}

static void activated(TlTreeList *self, guint position)
{
    g_autoptr(GPtrArray) nodes = dup_selected(self);
    g_auto(GStrv) paths = dup_selected_paths(self);
    g_autoptr(TlNode) node = g_object_ref(node_at(self, position));
    if (nodes->len > 1 && g_strv_length(paths) > 1 && g_ptr_array_find(nodes, node, NULL))
        open_as_one(GTK_WIDGET(self), NULL, NULL);
    else
        open_node(self, node);
}

static void close_selected(GtkWidget *widget, const char *action, GVariant *unused)
{
    g_autoptr(GPtrArray) nodes = dup_selected(TL_TREE_LIST(widget));
    for (guint i = 0; i < nodes->len; i++) {
        if (TL_NODE(nodes->pdata[i])->kind == TL_NODE_TRACE)
            tl_library_close(TL_TREE_LIST(widget)->library, nodes->pdata[i]);
    }
}

static void copy_path(GtkWidget *widget, const char *action, GVariant *unused)
{
    g_auto(GStrv) paths = dup_selected_paths(TL_TREE_LIST(widget));
    g_autofree char *lines = g_strjoinv("\n", paths);
    g_autofree char *text = g_utf8_make_valid(lines, -1);
    if (paths[0])
        tl_widget_copy_text(widget, text);
}

static void show_in_files(GtkWidget *widget, const char *action, GVariant *unused)
{
    g_auto(GStrv) paths = dup_selected_paths(TL_TREE_LIST(widget));
    g_autofree char *folder = paths[0] ? g_path_get_dirname(paths[0]) : NULL;
    g_autofree char *uri = folder ? g_filename_to_uri(folder, NULL, NULL) : NULL;
    if (uri)
        gtk_show_uri(GTK_WINDOW(gtk_widget_get_root(widget)), uri, GDK_CURRENT_TIME);
}

static void set_expanded(TlTreeList *self, TlNode *node, gboolean expanded)
{
    if (expanded && node->kind == TL_NODE_TRACE && !node->document && node->children->len == 0)
        tl_library_look_inside(self->library, node);
    else if (node->kind != TL_NODE_VIEW)
        tl_tree_set_expanded(self->tree, node, expanded);
}

static void toggled(TlTreeRow *row, TlTreeList *self)
{
    set_expanded(self, tl_tree_row_get_node(row), !tl_tree_row_get_node(row)->expanded);
}

/* The row of the list's item that holds `widget`, or NULL. */
static TlTreeRow *row_around(TlTreeList *self, GtkWidget *widget)
{
    while (widget && gtk_widget_get_parent(widget) != self->list)
        widget = gtk_widget_get_parent(widget);
    GtkWidget *row = widget ? gtk_widget_get_first_child(widget) : NULL;
    return TL_IS_TREE_ROW(row) && tl_tree_row_get_node(TL_TREE_ROW(row)) ? TL_TREE_ROW(row) : NULL;
}

static void expand_focused(GtkWidget *widget, const char *action, GVariant *unused)
{
    TlTreeList *self = TL_TREE_LIST(widget);
    TlTreeRow *row = row_around(self, gtk_widget_get_focus_child(self->list));
    if (row)
        set_expanded(self, tl_tree_row_get_node(row), g_str_equal(action, "tree.expand"));
}

static GMenuModel *new_menu(TlTreeList *self)
{
    g_autoptr(GPtrArray) nodes = dup_selected(self);
    g_auto(GStrv) paths = dup_selected_paths(self);
    gboolean closable = FALSE, has_folder = FALSE;
    for (guint i = 0; i < nodes->len; i++) {
        TlNode *node = nodes->pdata[i];
        closable |= node->kind == TL_NODE_TRACE && (node->document || node->opening);
        has_folder |= node->kind == TL_NODE_FOLDER;
    }
    GMenu *menu = g_menu_new();
    if (has_folder || (nodes->len > 1 && g_strv_length(paths) > 1))
        g_menu_append(menu, _("Open as One _Trace"), "tree.open-as-one");
    g_menu_append(menu, nodes->len > 1 ? _("_Open Each") : _("_Open"), "tree.open");
    if (closable)
        g_menu_append(menu, _("_Close"), "tree.close");
    if (paths[0]) {
        g_autoptr(GMenu) section = g_menu_new();
        g_menu_append(section, _("Copy _Path"), "tree.copy-path");
        g_menu_append(section, _("Open Containing _Folder"), "tree.show-in-files");
        g_menu_append_section(menu, NULL, G_MENU_MODEL(section));
    }
    return G_MENU_MODEL(menu);
}

static GMenuModel *menu_at(GtkWidget *widget, double *x, double *y, gpointer unused)
{
    TlTreeList *self = TL_TREE_LIST(widget);
    TlTreeRow *row = row_around(self, *x < 0 ? gtk_widget_get_focus_child(self->list)
                                             : gtk_widget_pick(widget, *x, *y, GTK_PICK_DEFAULT));
    if (!row)
        return NULL;
    if (*x < 0)
        gtk_widget_translate_coordinates(GTK_WIDGET(row), widget, 40, gtk_widget_get_height(GTK_WIDGET(row)), x, y);
    guint position = position_of(self, tl_tree_row_get_node(row));
    if (!gtk_selection_model_is_selected(self->selection, position))
        gtk_selection_model_select_item(self->selection, position, TRUE);
    return new_menu(self);
}

void tl_tree_list_select_view(TlTreeList *self, TlView *view)
{
    for (guint i = 0; node_at(self, i); i++) {
        if ((node_at(self, i)->view == tl_view_get_info(view) || node_at(self, i)->stacks == tl_view_get_info(view)) &&
            node_at(self, i)->document == tl_view_get_document(view))
            gtk_selection_model_select_item(self->selection, i, TRUE);
    }
}

static void scroll_to(TlTreeList *self, guint position)
{
    if (node_at(self, position))
        gtk_widget_activate_action(self->list, "list.scroll-to-item", "u", position);
}

static void reveal_views(TlTreeList *self, TlNode *node)
{
    guint position = position_of(self, node);
    scroll_to(self, position == 0 ? 0 : position + node->views->len);
}

static void set_up_row(TlTreeList *self, GtkListItem *item)
{
    GtkWidget *row = g_object_new(TL_TYPE_TREE_ROW, NULL);
    g_signal_connect_object(row, "toggled", G_CALLBACK(toggled), self, G_CONNECT_DEFAULT);
    gtk_list_item_set_child(item, row);
}

static void bind_row(GtkListItemFactory *factory, GtkListItem *item)
{
    tl_tree_row_set_node(TL_TREE_ROW(gtk_list_item_get_child(item)), gtk_list_item_get_item(item));
}

static void unbind_row(GtkListItemFactory *factory, GtkListItem *item)
{
    tl_tree_row_set_node(TL_TREE_ROW(gtk_list_item_get_child(item)), NULL);
}

GtkWidget *tl_tree_list_new(TlLibrary *library)
{
    TlTreeList *self = g_object_new(TL_TYPE_TREE_LIST, "vexpand", TRUE, NULL);
    self->library = g_object_ref(library);
    self->tree = tl_library_get_tree(library);
    self->selection = GTK_SELECTION_MODEL(gtk_multi_selection_new(g_object_ref(tl_tree_get_rows(self->tree))));

    GtkListItemFactory *factory = gtk_signal_list_item_factory_new();
    g_signal_connect_swapped(factory, "setup", G_CALLBACK(set_up_row), self);
    g_signal_connect(factory, "bind", G_CALLBACK(bind_row), NULL);
    g_signal_connect(factory, "unbind", G_CALLBACK(unbind_row), NULL);
    self->list = gtk_list_view_new(self->selection, factory);
    gtk_widget_add_css_class(self->list, "navigation-sidebar");
    tl_widget_set_label(self->list, _("Traces"));
    tl_shortcuts_install(self->list, tl_tree_list_shortcuts);
    g_signal_connect_swapped(self->list, "activate", G_CALLBACK(activated), self);
    adw_bin_set_child(ADW_BIN(self), g_object_new(GTK_TYPE_SCROLLED_WINDOW, "hscrollbar-policy", GTK_POLICY_NEVER,
                                                  "child", self->list, NULL));
    g_signal_connect_object(library, "opened", G_CALLBACK(reveal_views), self, G_CONNECT_SWAPPED);
    tl_context_menu_attach(GTK_WIDGET(self), menu_at, NULL);
    return GTK_WIDGET(self);
}

void tl_tree_list_take_focus(TlTreeList *self)
{
    if (!gtk_widget_get_focus_child(GTK_WIDGET(self)))
        gtk_widget_child_focus(self->list, GTK_DIR_TAB_FORWARD);
}

static void tl_tree_list_finalize(GObject *object)
{
    g_object_unref(TL_TREE_LIST(object)->library);
    G_OBJECT_CLASS(tl_tree_list_parent_class)->finalize(object);
}

static void tl_tree_list_class_init(TlTreeListClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = tl_tree_list_finalize;
    gtk_widget_class_install_action(widget_class, "tree.open", NULL, open_each);
    gtk_widget_class_install_action(widget_class, "tree.open-as-one", NULL, open_as_one);
    gtk_widget_class_install_action(widget_class, "tree.close", NULL, close_selected);
    gtk_widget_class_install_action(widget_class, "tree.copy-path", NULL, copy_path);
    gtk_widget_class_install_action(widget_class, "tree.show-in-files", NULL, show_in_files);
    gtk_widget_class_install_action(widget_class, "tree.expand", NULL, expand_focused);
    gtk_widget_class_install_action(widget_class, "tree.collapse", NULL, expand_focused);
}

static void tl_tree_list_init(TlTreeList *self)
{
}
