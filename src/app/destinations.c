#include "app/destinations.h"

void tl_destinations_fill_menu(GMenu *menu, TlTrace *trace, const char *action)
{
    static const char *const ids[] = {"events", "timeline", "cpu-stacks", "thread-time-stacks", "any-stacks"};

    g_menu_remove_all(menu);
    for (guint i = 0; i < G_N_ELEMENTS(ids); i++) {
        if (tl_view_is_offered(ids[i], trace)) {
            /* Translators: %s is a view, such as Events. */
            g_autofree char *label = g_strdup_printf(_("Open %s"), _(tl_view_info_find(ids[i])->title));
            g_autofree char *detailed = g_strconcat(action, "::", ids[i], NULL);

            g_menu_append(menu, label, detailed);
        }
    }
}
