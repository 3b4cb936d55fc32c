#include "app/investigation/last-investigation.h"

#include "app/settings.h"
#include "app/shell/sample.h"
#include "app/shell/window-private.h"
#include "app/widgets/widgets.h"

#define KEY "last-investigation"
#define TYPE "a(saayay)" /* of each trace: its title, its paths, and its member or nothing */

/* `closing` is left out, and may be NULL. Closing the only trace forgets nothing. */
static void remember_open_traces(TlWindow *window, TlDocument *closing)
{
    g_autoptr(GPtrArray) nodes = tl_tree_dup_busy(window->tree);
    g_auto(GVariantBuilder) traces = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(TYPE));
    gboolean has_any = FALSE;
    for (guint i = 0; i < nodes->len; i++) {
        const TlNode *node = nodes->pdata[i];
        if (!node->document || node->document == closing || !g_path_is_absolute(node->paths[0]) ||
            tl_sample_is_at(node->paths[0]))
            continue;
        g_autofree char *title = g_utf8_make_valid(node->title, -1);
        g_variant_builder_add(&traces, "(s^aay^ay)", title, node->paths, node->member ? node->member : "");
        has_any = TRUE;
    }
    if (has_any)
        g_settings_set_value(tl_settings_get(), KEY, g_variant_builder_end(&traces));
}

static void document_opened(TlWindow *window)
{
    remember_open_traces(window, NULL);
}

static void reopen(GSimpleAction *action, GVariant *unused, gpointer data)
{
    TlWindow *window = data;
    g_autoptr(GVariant) traces = g_settings_get_value(tl_settings_get(), KEY);
    for (gsize i = 0; i < g_variant_n_children(traces); i++) {
        g_auto(GStrv) paths = NULL;
        g_autofree char *member = NULL;
        g_variant_get_child(traces, i, "(&s^aay^ay)", NULL, &paths, &member);
        if (paths[0])
            tl_library_open(window->library,
                            tl_tree_pin(window->tree, (const char *const *)paths, *member ? member : NULL), NULL,
                            FALSE);
    }
}

static void fill_offer(GtkListBox *list)
{
    g_autoptr(GVariant) traces = g_settings_get_value(tl_settings_get(), KEY);
    g_autoptr(GString) titles = g_string_new(NULL);
    for (gsize i = 0; i < g_variant_n_children(traces); i++) {
        const char *title;
        g_variant_get_child(traces, i, "(&saayay)", &title, NULL, NULL);
        g_string_append(g_string_append(titles, i > 0 ? ", " : ""), title);
    }
    GtkWidget *row = tl_text_row_new(_("Continue the Last Investigation"), titles->str);
    adw_action_row_add_suffix(ADW_ACTION_ROW(row), gtk_image_new_from_icon_name("go-next-symbolic"));
    gtk_list_box_row_set_activatable(GTK_LIST_BOX_ROW(row), TRUE);
    gtk_actionable_set_action_name(GTK_ACTIONABLE(row), "win.continue");
    tl_widget_remove_children(list);
    gtk_list_box_append(list, row);
    gtk_widget_set_visible(GTK_WIDGET(list), g_variant_n_children(traces) > 0);
}

/* Whoever clears the recent traces does not want their names shown here either. */
static void recent_files_changed(GtkListBox *list)
{
    g_auto(GStrv) recent = tl_settings_dup_paths("recent-files");
    if (!recent[0])
        g_settings_reset(tl_settings_get(), KEY);
}

void tl_last_investigation_add_to_window(TlWindow *window)
{
    GtkWidget *list = g_object_new(GTK_TYPE_LIST_BOX, "selection-mode", GTK_SELECTION_NONE, NULL);
    GtkWidget *buttons = GTK_WIDGET(window->welcome_buttons);
    gtk_widget_add_css_class(list, "boxed-list");
    tl_widget_set_label(list, _("Last Investigation"));
    gtk_box_insert_child_after(GTK_BOX(gtk_widget_get_parent(buttons)), list, buttons);
    g_action_map_add_action_entries(G_ACTION_MAP(window), &(GActionEntry){"continue", reopen}, 1, window);
    g_signal_connect_object(tl_settings_get(), "changed::" KEY, G_CALLBACK(fill_offer), list, G_CONNECT_SWAPPED);
    g_signal_connect_object(tl_settings_get(), "changed::recent-files", G_CALLBACK(recent_files_changed), list,
                            G_CONNECT_SWAPPED);
    g_signal_connect(window, "document-opened", G_CALLBACK(document_opened), NULL);
    g_signal_connect(window, "document-closing", G_CALLBACK(remember_open_traces), NULL);
    fill_offer(GTK_LIST_BOX(list));
}
