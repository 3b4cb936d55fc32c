#include "app/widgets/stock-widgets.h"

#include "app/shell/shortcuts.h"
#include "app/widgets/widgets.h"
#include "base/errors.h"

static gboolean escape_search(GtkWidget *entry, GVariant *arguments, gpointer unused)
{
    guint stop = g_signal_lookup("stop-search", GTK_TYPE_SEARCH_ENTRY);
    if (g_signal_has_handler_pending(entry, stop, 0, FALSE))
        g_signal_emit(entry, stop, 0);
    else if (*gtk_editable_get_text(GTK_EDITABLE(entry)))
        gtk_editable_set_text(GTK_EDITABLE(entry), "");
    else
        return FALSE;
    return TRUE;
}

static void adapt_search(GtkWidget *entry)
{
    g_autoptr(GListModel) controllers = gtk_widget_observe_controllers(entry);
    for (guint i = 0; i < g_list_model_get_n_items(controllers); i++) {
        g_autoptr(GObject) controller = g_list_model_get_item(controllers, i);
        if (GTK_IS_SHORTCUT_CONTROLLER(controller))
            gtk_event_controller_set_propagation_phase(GTK_EVENT_CONTROLLER(controller), GTK_PHASE_NONE);
    }
    tl_shortcuts_add(entry, "Escape", GTK_PHASE_BUBBLE, gtk_callback_action_new(escape_search, NULL, NULL));
}

/* Tab views, stacks and panes give their children a new size without their own ancestors being laid out. A table that
 * then gains a row or a scrollbar asks those ancestors for a layout that GTK never runs, and they are drawn blank. */
static void lay_out_ancestors_on(GtkWidget *container, const char *signal)
{
    g_signal_connect(container, signal, G_CALLBACK(gtk_widget_queue_resize), NULL);
}

void tl_stock_widgets_adapt_container(GtkWidget *widget)
{
    if (ADW_IS_TAB_VIEW(widget)) {
        lay_out_ancestors_on(widget, "notify::selected-page");
    } else if (GTK_IS_STACK(widget)) {
        lay_out_ancestors_on(widget, "notify::visible-child");
    } else if (GTK_IS_PANED(widget)) {
        lay_out_ancestors_on(widget, "notify::position");
        /* A narrow handle also takes the clicks on whatever lies within a few pixels of it. */
        gtk_paned_set_wide_handle(GTK_PANED(widget), TRUE);
    }
}

static gboolean cancel_drop_outside(GSignalInvocationHint *hint, guint n_values, const GValue *values, gpointer unused)
{
    GdkDrag *drag = g_value_get_object(&values[0]);
    if (g_str_equal(G_OBJECT_TYPE_NAME(drag), "GdkX11Drag") &&
        gdk_content_formats_contain_mime_type(gdk_drag_get_formats(drag), "application/x-rootwindow-drop") &&
        !GDK_IS_TOPLEVEL(gdk_device_get_surface_at_position(gdk_drag_get_device(drag), NULL, NULL)))
        g_signal_emit_by_name(drag, "cancel", GDK_DRAG_CANCEL_NO_TARGET);
    return TRUE;
}

void tl_stock_widgets_adapt_tab_drops(void)
{
    g_type_class_ref(GDK_TYPE_DRAG);
    g_signal_add_emission_hook(g_signal_lookup("drop-performed", GDK_TYPE_DRAG), 0, cancel_drop_outside, NULL, NULL);
}

void tl_stock_widgets_release(GtkWidget *root)
{
    /* A gesture holds the widget that was pressed until the release, which never comes if the press opened a menu. */
    g_autoptr(GListModel) controllers = gtk_widget_observe_controllers(root);
    for (guint i = 0; i < g_list_model_get_n_items(controllers); i++) {
        g_autoptr(GObject) controller = g_list_model_get_item(controllers, i);
        gtk_event_controller_reset(GTK_EVENT_CONTROLLER(controller));
    }
    /* A switcher holds its stack, and may lie inside it. */
    if (GTK_IS_STACK_SWITCHER(root))
        gtk_stack_switcher_set_stack(GTK_STACK_SWITCHER(root), NULL);
    for (GtkWidget *child = gtk_widget_get_first_child(root); child; child = gtk_widget_get_next_sibling(child))
        tl_stock_widgets_release(child);
}

/* A text view of GTK 4.8 measures new text when it is next idle, allocated or drawn. If drawing comes first, it is too
 * late to lay out the scrollbar. */
static void adapt_text_view(GtkTextView *view)
{
    g_signal_connect_object(gtk_text_view_get_buffer(view), "changed", G_CALLBACK(gtk_widget_queue_resize), view,
                            G_CONNECT_SWAPPED);
}

void tl_stock_widgets_adapt(GtkWidget *root)
{
    tl_stock_widgets_adapt_container(root);
    if (GTK_IS_SEARCH_ENTRY(root))
        adapt_search(root);
    else if (GTK_IS_TEXT_VIEW(root))
        adapt_text_view(GTK_TEXT_VIEW(root));
    else if (GTK_IS_DROP_DOWN(root))
        gtk_accessible_update_relation(GTK_ACCESSIBLE(gtk_widget_get_first_child(root)),
                                       GTK_ACCESSIBLE_RELATION_LABELLED_BY, root, NULL, -1);
    for (GtkWidget *child = gtk_widget_get_first_child(root); child; child = gtk_widget_get_next_sibling(child))
        tl_stock_widgets_adapt(child);
}

static void hide_while_unmapped(GtkWidget *page)
{
    gtk_accessible_update_state(GTK_ACCESSIBLE(page), GTK_ACCESSIBLE_STATE_HIDDEN, !gtk_widget_get_mapped(page), -1);
}

static const char *find_name(GtkWidget *widget, const char *title)
{
    if (GTK_IS_SEARCH_ENTRY(widget))
        return _("Search");
    if (GTK_IS_LIST_BOX(widget)) {
        GtkWidget *group = gtk_widget_get_ancestor(widget, ADW_TYPE_PREFERENCES_GROUP);
        return group && *adw_preferences_group_get_title(ADW_PREFERENCES_GROUP(group)) ? NULL : title;
    }
    if (!GTK_IS_BUTTON(widget))
        return NULL;

    const char *icon = gtk_button_get_icon_name(GTK_BUTTON(widget));
    if (g_strcmp0(icon, "edit-find-symbolic") == 0)
        return _("Search");
    if (g_strcmp0(icon, "go-previous-symbolic") == 0)
        return _("Back");
    return gtk_widget_has_css_class(widget, "app-version") ? TL_VERSION : NULL;
}

static void name_within(GtkWidget *parent, const char *title)
{
    for (GtkWidget *child = gtk_widget_get_first_child(parent); child; child = gtk_widget_get_next_sibling(child)) {
        const char *name = find_name(child, title);
        if (name)
            tl_widget_set_label(child, name);
        if (ADW_IS_LEAFLET(parent) || GTK_IS_STACK(parent)) {
            g_signal_connect_after(child, "map", G_CALLBACK(hide_while_unmapped), NULL);
            g_signal_connect_after(child, "unmap", G_CALLBACK(hide_while_unmapped), NULL);
            hide_while_unmapped(child);
        }
        name_within(child, title);
    }
}

void tl_stock_widgets_name(GtkWindow *window)
{
    name_within(GTK_WIDGET(window), gtk_window_get_title(window));
}
