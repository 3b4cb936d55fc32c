#include "app/view-list.h"

#include "analysis/registry.h"
#include "app/stacks/stacks-view.h"
#include "app/table/default-view.h"
#include "part-list.h"

#define TL_VIEWS(name) extern const TlViewInfo tl_views_##name[];
TL_ALL_VIEWS
#undef TL_VIEWS

static int compare_order(gconstpointer a, gconstpointer b)
{
    return (*(const TlViewInfo *const *)a)->order - (*(const TlViewInfo *const *)b)->order;
}

static gboolean has_id(gconstpointer info, gconstpointer id)
{
    return g_str_equal(((const TlViewInfo *)info)->id, id);
}

const TlViewInfo *const *tl_view_info_get_all(void)
{
#define TL_VIEWS(name) tl_views_##name,
    static const TlViewInfo *const lists[] = {TL_ALL_VIEWS NULL};
    static GPtrArray *all;
    if (!all) {
        all = g_ptr_array_new();
        for (const TlViewInfo *const *list = lists; *list; list++) {
            for (const TlViewInfo *info = *list; info->id; info++)
                g_ptr_array_add(all, (gpointer)info);
        }
        for (const TlTableDefinition *const *table = tl_tables; *table; table++) {
            if ((*table)->has_no_view || g_ptr_array_find_with_equal_func(all, (*table)->name, has_id, NULL))
                continue;
            const TlViewInfo *info = tl_default_view_new_info(*table);
            g_ptr_array_add(all, (gpointer)info);
            if ((*table)->stacks.title)
                g_ptr_array_add(all, (gpointer)tl_stacks_view_new_info(info));
        }
        g_ptr_array_sort(all, compare_order);
        g_ptr_array_add(all, NULL);
    }
    return (const TlViewInfo *const *)all->pdata;
}

const TlViewInfo *tl_view_info_find(const char *id)
{
    const TlViewInfo *const *info = tl_view_info_get_all();
    while (*info && !g_str_equal((*info)->id, id))
        info++;
    return *info;
}

const TlViewInfo *tl_view_info_find_saved(GVariant *state)
{
    const char *id;
    return g_variant_lookup(state, "view", "&s", &id) ? tl_view_info_find(id) : NULL;
}

gboolean tl_view_is_offered(const char *id, TlTrace *trace)
{
    const TlViewInfo *info = tl_view_info_find(id);
    return info && (info->has_data ? info->has_data(trace) : !info->table || tl_table_is_available(info->table, trace));
}

void tl_view_list_fill_menu(GMenu *menu, const char *action, TlTrace *trace, TlTargetKinds kind, const char *except)
{
    g_menu_remove_all(menu);
    for (const TlViewInfo *const *each = tl_view_info_get_all(); *each; each++) {
        const TlViewInfo *info = *each;
        if (!(info->accepts & kind) || g_strcmp0(info->id, except) == 0 || !tl_view_is_offered(info->id, trace))
            continue;
        /* Translators: %s is a view, such as Events. */
        g_autofree char *label = g_strdup_printf(_("Open %s"), _(info->title));
        g_autofree char *detailed = g_strconcat(action, "::", info->id, NULL);
        g_menu_append(menu, label, detailed);
    }
}
