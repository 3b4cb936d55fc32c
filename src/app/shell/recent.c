#include "app/shell/recent.h"

#include "app/paths.h"
#include "app/settings.h"
#include "app/widgets/menus.h"
#include "app/widgets/widgets.h"

#define MAX_RECENT 10
#define MAX_LISTED 5

void tl_recent_add(const char *path)
{
    g_auto(GStrv) old = tl_settings_dup_paths("recent-files");
    const char *paths[MAX_RECENT + 1] = {path};
    for (guint i = 0, count = 1; old[i] && count < MAX_RECENT; i++) {
        if (!g_str_equal(old[i], path))
            paths[count++] = old[i];
    }
    tl_settings_set_paths("recent-files", paths);
}

void tl_recent_clear(void)
{
    tl_settings_set_paths("recent-files", (const char *[]){NULL});
}

void tl_recent_fill_menu(GMenu *menu)
{
    g_auto(GStrv) paths = tl_settings_dup_paths("recent-files");
    g_menu_remove_all(menu);
    for (GStrv path = paths; *path; path++) {
        g_autofree char *name = g_filename_display_basename(*path);
        tl_menu_add_text(menu, name, "win.open-path", g_variant_new_bytestring(*path));
    }
}

void tl_recent_fill_list(GtkListBox *list)
{
    g_auto(GStrv) paths = tl_settings_dup_paths("recent-files");
    tl_widget_remove_children(list);
    for (guint i = 0; paths[i] && i < MAX_LISTED; i++) {
        g_autofree char *name = g_filename_display_basename(paths[i]);
        g_autofree char *parent = g_path_get_dirname(paths[i]);
        g_autofree char *folder = tl_path_dup_display(parent);
        GtkWidget *row = tl_text_row_new(name, folder);
        adw_action_row_add_prefix(ADW_ACTION_ROW(row), gtk_image_new_from_icon_name("document-open-recent-symbolic"));
        gtk_list_box_row_set_activatable(GTK_LIST_BOX_ROW(row), TRUE);
        gtk_actionable_set_action_target(GTK_ACTIONABLE(row), "^ay", paths[i]);
        gtk_actionable_set_action_name(GTK_ACTIONABLE(row), "win.open-path");
        gtk_list_box_append(list, row);
    }
    gtk_widget_set_visible(GTK_WIDGET(list), paths[0] != NULL);
}
