#include "app/widgets/menus.h"

#include "base/text.h"

#define MAX_LABEL 40

GMenu *tl_menu_add_section(GMenu *menu)
{
    g_autoptr(GMenu) section = g_menu_new();
    g_menu_append_section(menu, NULL, G_MENU_MODEL(section));
    return section;
}

char *tl_menu_dup_label(const char *text)
{
    g_autofree char *line = tl_text_dup_line(text, MAX_LABEL);
    GString *label = g_string_new(line);
    g_string_replace(label, "_", "__", 0);
    return g_string_free(label, FALSE);
}

void tl_menu_add_text(GMenu *menu, const char *text, const char *action, GVariant *target)
{
    g_autofree char *label = tl_menu_dup_label(text);
    g_autoptr(GMenuItem) item = g_menu_item_new(label, NULL);
    g_menu_item_set_action_and_target_value(item, action, target);
    g_menu_append_item(menu, item);
}

void tl_action_enable(gpointer actions, const char *name, gboolean enabled)
{
    g_simple_action_set_enabled(G_SIMPLE_ACTION(g_action_map_lookup_action(actions, name)), enabled);
}

void tl_action_set_state(gpointer actions, const char *name, GVariant *state)
{
    g_simple_action_set_state(G_SIMPLE_ACTION(g_action_map_lookup_action(actions, name)), state);
}
