#include "app/shell/shortcuts.h"

static void add_shortcut(GtkShortcutController *controller, const TlShortcut *entry)
{
    g_autofree char *name = NULL;
    g_autoptr(GVariant) argument = NULL;
    g_return_if_fail(g_action_parse_detailed_name(entry->action, &name, &argument, NULL));
    g_auto(GStrv) keys = g_strsplit(entry->keys, " ", -1);
    /* Backwards, because a menu shows the last key that was bound to its action. */
    for (guint i = g_strv_length(keys); i > 0; i--) {
        GtkShortcut *shortcut =
            gtk_shortcut_new(gtk_shortcut_trigger_parse_string(keys[i - 1]), gtk_named_action_new(name));
        gtk_shortcut_set_arguments(shortcut, argument);
        gtk_shortcut_controller_add_shortcut(controller, shortcut);
    }
}

void tl_shortcuts_install(GtkWidget *widget, const TlShortcut *shortcuts)
{
    GtkEventController *controller = gtk_shortcut_controller_new();
    gtk_widget_add_controller(widget, controller);
    for (const TlShortcut *entry = shortcuts; entry && entry->keys; entry++) {
        if (entry->action)
            add_shortcut(GTK_SHORTCUT_CONTROLLER(controller), entry);
    }
}

void tl_shortcuts_add(GtkWidget *widget, const char *keys, GtkPropagationPhase phase, GtkShortcutAction *action)
{
    GtkEventController *controller = gtk_shortcut_controller_new();
    gtk_event_controller_set_propagation_phase(controller, phase);
    gtk_shortcut_controller_add_shortcut(GTK_SHORTCUT_CONTROLLER(controller),
                                         gtk_shortcut_new(gtk_shortcut_trigger_parse_string(keys), action));
    gtk_widget_add_controller(widget, controller);
}
