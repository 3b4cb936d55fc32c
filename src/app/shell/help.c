#include "app/shell/help.h"

#include "app/shell/extension.h"
#include "app/shell/window-private.h"
#include "app/widgets/stock-widgets.h"
#include "app/widgets/widgets.h"

void tl_help_show_about(GtkWindow *parent)
{
    GtkWindow *window =
        g_object_new(ADW_TYPE_ABOUT_WINDOW, "transient-for", parent, "destroy-with-parent", TRUE, "application-name",
                     g_get_application_name(), "application-icon", TL_APP_ID, "version", TL_VERSION, "license-type",
                     GTK_LICENSE_MIT_X11, "comments",
                     _("Reads Windows ETW traces, .NET traces and perf recordings, and records this machine."),
                     /* Translators: say who or what made the translation. */
                     "translator-credits", _("translator-credits"), NULL);
    tl_stock_widgets_name(window);
    gtk_window_present(window);
}

/* Without its own translations, GTK shows a key by its name in X: "Page_Down". */
static void tidy_keys(GtkWidget *keys)
{
    for (GtkWidget *key = gtk_widget_get_first_child(keys); key; key = gtk_widget_get_next_sibling(key)) {
        if (GTK_IS_LABEL(key) && strlen(gtk_label_get_label(GTK_LABEL(key))) > 1) {
            g_autofree char *name = g_strdup(gtk_label_get_label(GTK_LABEL(key)));
            gtk_label_set_label(GTK_LABEL(key), g_strdelimit(name, "_", ' '));
        }
    }
}

static void add_group(AdwPreferencesPage *page, const char *title, const TlShortcut *shortcuts)
{
    AdwPreferencesGroup *group = NULL;
    for (const TlShortcut *entry = shortcuts; entry && entry->keys; entry++) {
        if (!entry->title)
            continue;
        if (!group) {
            group = g_object_new(ADW_TYPE_PREFERENCES_GROUP, "title", title, NULL);
            adw_preferences_page_add(page, group);
        }
        GtkWidget *row = tl_text_row_new(_(entry->title), NULL);
        GtkWidget *keys = gtk_shortcut_label_new(entry->keys);
        tidy_keys(keys);
        gtk_widget_set_valign(keys, GTK_ALIGN_CENTER);
        adw_action_row_add_suffix(ADW_ACTION_ROW(row), keys);
        adw_preferences_group_add(group, row);
    }
}

/* Not a GtkShortcutsWindow, which cannot scroll and so would not fit a small screen. */
void tl_help_show_shortcuts(GtkWindow *parent, const TlViewInfo *current)
{
    AdwPreferencesPage *page = ADW_PREFERENCES_PAGE(adw_preferences_page_new());
    adw_preferences_page_set_title(page, _("Keyboard Shortcuts"));
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    if (current && g_hash_table_add(listed, (gpointer)current->shortcuts))
        add_group(page, _(current->title), current->shortcuts);
    add_group(page, _("Window"), tl_window_shortcuts);
    add_group(page, _("Tree"), tl_tree_list_shortcuts);
    for (const TlExtension *const *extension = tl_extensions; *extension; extension++) {
        if ((*extension)->title)
            add_group(page, _((*extension)->title), (*extension)->shortcuts);
    }
    for (const TlViewInfo *const *info = tl_view_info_get_all(); *info; info++) {
        if (g_hash_table_add(listed, (gpointer)(*info)->shortcuts))
            add_group(page, _((*info)->title), (*info)->shortcuts);
    }

    GtkWidget *window = g_object_new(ADW_TYPE_PREFERENCES_WINDOW, "title", _("Keyboard Shortcuts"), "transient-for",
                                     parent, "destroy-with-parent", TRUE, "default-height", 560, NULL);
    gtk_widget_add_css_class(window, "key-list");
    adw_preferences_window_add(ADW_PREFERENCES_WINDOW(window), page);
    tl_stock_widgets_name(GTK_WINDOW(window));
    gtk_window_present(GTK_WINDOW(window));
}
