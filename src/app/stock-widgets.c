#include "app/stock-widgets.h"

#include "app/shortcuts.h"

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

void tl_stock_widgets_adapt(GtkWidget *root)
{
    if (GTK_IS_SEARCH_ENTRY(root))
        adapt_search(root);
    else if (GTK_IS_DROP_DOWN(root))
        gtk_accessible_update_relation(GTK_ACCESSIBLE(gtk_widget_get_first_child(root)),
                                       GTK_ACCESSIBLE_RELATION_LABELLED_BY, root, NULL, -1);
    for (GtkWidget *child = gtk_widget_get_first_child(root); child; child = gtk_widget_get_next_sibling(child))
        tl_stock_widgets_adapt(child);
}
