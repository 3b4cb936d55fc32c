#include "app/sidebar/sidebar.h"

#include "app/paths.h"
#include "app/widgets/dialogs.h"

struct _TlSidebar {
    GtkBox parent;
    TlTree *tree;
    char *shown_folder;
    GtkWidget *list;
    GtkEditable *folder;
    GtkEditable *filter;
    GtkOverlay *overlay;
    GtkLabel *empty;
};

G_DEFINE_FINAL_TYPE(TlSidebar, tl_sidebar, GTK_TYPE_BOX)

static guint path_entered_signal;

static void update_empty_note(TlSidebar *self)
{
    const char *text = tl_tree_get_problem(self->tree);
    if (!text && g_list_model_get_n_items(tl_tree_get_rows(self->tree)) == 0 && !tl_tree_is_reading(self->tree))
        text = *gtk_editable_get_text(self->filter) ? _("No file matches the filter") : _("No traces in this folder");
    gtk_label_set_text(self->empty, text ? text : "");
    gtk_widget_set_visible(GTK_WIDGET(self->empty), text != NULL);
}

static void show_folder(TlSidebar *self)
{
    g_autofree char *text = tl_path_dup_display(self->shown_folder);
    gtk_editable_set_text(self->folder, text);
    gtk_editable_set_position(self->folder, -1);
    gtk_widget_set_tooltip_text(GTK_WIDGET(self->folder), text);
}

static void listed(TlSidebar *self)
{
    const char *folder = tl_tree_get_folder(self->tree);
    if (g_strcmp0(folder, self->shown_folder) != 0) {
        g_free(self->shown_folder);
        self->shown_folder = g_strdup(folder);
        show_folder(self);
        gtk_widget_action_set_enabled(GTK_WIDGET(self), "sidebar.up", !g_str_equal(folder, "/"));
    }
    update_empty_note(self);
}

static void folder_entered(TlSidebar *self)
{
    g_autofree char *path = tl_path_dup_typed(gtk_editable_get_text(self->folder), self->shown_folder);
    show_folder(self);
    g_signal_emit(self, path_entered_signal, 0, path);
}

static void filter_changed(TlSidebar *self)
{
    tl_tree_set_filter(self->tree, gtk_editable_get_text(self->filter));
    update_empty_note(self);
}

static void filter_entered(TlSidebar *self)
{
    tl_tree_list_take_focus(TL_TREE_LIST(self->list));
}

static void filter_stopped(TlSidebar *self)
{
    gtk_editable_set_text(self->filter, "");
    gtk_widget_activate_action(GTK_WIDGET(self), "win.cancel", NULL);
}

static void go_up(GtkWidget *widget, const char *action, GVariant *unused)
{
    TlSidebar *self = TL_SIDEBAR(widget);
    g_autofree char *parent = g_path_get_dirname(self->shown_folder);
    tl_tree_set_folder(self->tree, parent);
}

static void folder_chosen(GtkWidget *widget, const char *const *paths)
{
    tl_tree_set_folder(TL_SIDEBAR(widget)->tree, paths[0]);
}

static void choose_folder(GtkWidget *widget, const char *action, GVariant *unused)
{
    tl_choose_folder(widget, _("Choose a Folder of Traces"), folder_chosen);
}

TlSidebar *tl_sidebar_new(TlLibrary *library)
{
    TlSidebar *self = g_object_new(TL_TYPE_SIDEBAR, NULL);
    self->tree = g_object_ref(tl_library_get_tree(library));
    self->list = tl_tree_list_new(library);
    gtk_overlay_set_child(self->overlay, self->list);
    g_signal_connect_object(self->tree, "listed", G_CALLBACK(listed), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(tl_tree_get_rows(self->tree), "items-changed", G_CALLBACK(update_empty_note), self,
                            G_CONNECT_SWAPPED);
    listed(self);
    return self;
}

TlTreeList *tl_sidebar_get_list(TlSidebar *self)
{
    return TL_TREE_LIST(self->list);
}

void tl_sidebar_edit_folder(TlSidebar *self)
{
    gtk_widget_grab_focus(GTK_WIDGET(self->folder));
    gtk_editable_select_region(self->folder, 0, -1);
}

void tl_sidebar_edit_filter(TlSidebar *self)
{
    gtk_widget_grab_focus(GTK_WIDGET(self->filter));
    gtk_editable_select_region(self->filter, 0, -1);
}

static void tl_sidebar_finalize(GObject *object)
{
    TlSidebar *self = TL_SIDEBAR(object);
    g_object_unref(self->tree);
    g_free(self->shown_folder);
    G_OBJECT_CLASS(tl_sidebar_parent_class)->finalize(object);
}

static void tl_sidebar_class_init(TlSidebarClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = tl_sidebar_finalize;
    gtk_widget_class_set_template_from_resource(widget_class, TL_UI("sidebar.ui"));
    gtk_widget_class_bind_template_child(widget_class, TlSidebar, folder);
    gtk_widget_class_bind_template_child(widget_class, TlSidebar, filter);
    gtk_widget_class_bind_template_child(widget_class, TlSidebar, overlay);
    gtk_widget_class_bind_template_child(widget_class, TlSidebar, empty);
    gtk_widget_class_bind_template_callback(widget_class, folder_entered);
    gtk_widget_class_bind_template_callback(widget_class, filter_changed);
    gtk_widget_class_bind_template_callback(widget_class, filter_entered);
    gtk_widget_class_bind_template_callback(widget_class, filter_stopped);
    gtk_widget_class_install_action(widget_class, "sidebar.up", NULL, go_up);
    gtk_widget_class_install_action(widget_class, "sidebar.choose-folder", NULL, choose_folder);
    path_entered_signal = g_signal_new("path-entered", G_TYPE_FROM_CLASS(class), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                       G_TYPE_NONE, 1, G_TYPE_STRING);
}

static void tl_sidebar_init(TlSidebar *self)
{
    gtk_widget_init_template(GTK_WIDGET(self));
}
