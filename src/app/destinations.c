#include "app/destinations.h"

void tl_destinations_add(GMenu *menu, TlTrace *trace, const char *action, const char *id)
{
    if (!tl_view_is_offered(id, trace))
        return;
    /* Translators: %s is a view, such as Events. */
    g_autofree char *label = g_strdup_printf(_("Open %s"), _(tl_view_info_find(id)->title));
    g_autofree char *detailed = g_strconcat(action, "::", id, NULL);
    g_menu_append(menu, label, detailed);
}

void tl_destinations_fill_menu(GMenu *menu, TlTrace *trace, const char *action)
{
    static const char *const ids[] = {"events", "timeline", "cpu-stacks", "thread-time-stacks", "any-stacks"};
    g_menu_remove_all(menu);
    for (guint i = 0; i < G_N_ELEMENTS(ids); i++)
        tl_destinations_add(menu, trace, action, ids[i]);
}
