#include "collect/dotnet/groups.h"

#include "collect/dotnet/ipc.h"

#define REQUESTS_PROVIDER "Microsoft.AspNetCore.Hosting"

static void free_group(TlProviderGroup *group)
{
    g_ptr_array_unref(group->providers);
    g_free(group);
}

GPtrArray *tl_provider_groups_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)free_group);
}

static gboolean has_name(gconstpointer spec, gconstpointer name)
{
    return g_str_equal(((const TlProviderSpec *)spec)->name, name);
}

static gboolean find_in_group(const TlProviderGroup *group, const char *name, guint *index)
{
    return g_ptr_array_find_with_equal_func(group->providers, name, has_name, index);
}

int tl_provider_groups_find(const GPtrArray *groups, const char *name)
{
    for (guint i = 0; i < groups->len; i++)
        if (find_in_group(groups->pdata[i], name, NULL))
            return (int)i;
    return -1;
}

static gboolean needs_own_group(const TlProviderSpec *spec)
{
    return spec->arguments != NULL || has_name(spec, REQUESTS_PROVIDER);
}

static gboolean fits(const TlProviderGroup *group, const TlProviderSpec *spec)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    if (group != NULL)
        g_ptr_array_extend(all, group->providers, NULL, NULL);
    g_ptr_array_add(all, (gpointer)spec);
    g_autoptr(GBytes) message = tl_ipc_build_collect(&(TlIpcSession){all}, TL_IPC_COLLECT_NEWEST);
    return message != NULL;
}

static gboolean suits(const TlProviderGroup *group, const TlProviderSpec *spec)
{
    return !group->stacks == !spec->stacks && group->has_budget == spec->has_budget &&
           group->has_arguments == (spec->arguments != NULL) && group->is_exclusive == needs_own_group(spec) &&
           (!group->is_exclusive || group->providers->len == 0) && fits(group, spec);
}

static gboolean has_same_filter(const TlProviderSpec *a, const TlProviderSpec *b, TlProviderFilter filter)
{
    const char *const *first = (const char *const *)a->filters[filter], *const *second =
                                                                            (const char *const *)b->filters[filter];
    return first == NULL || second == NULL ? first == second : g_strv_equal(first, second);
}

static gboolean is_same(const TlProviderSpec *a, const TlProviderSpec *b)
{
    return a->keywords == b->keywords && a->level == b->level && !a->stacks == !b->stacks &&
           g_strcmp0(a->arguments, b->arguments) == 0 && has_same_filter(a, b, TL_PROVIDER_IDS) &&
           has_same_filter(a, b, TL_PROVIDER_NOT_IDS);
}

gboolean tl_provider_groups_add(GPtrArray *groups, const TlProviderSpec *spec, GError **error)
{
    if (!fits(NULL, spec))
        return tl_fail(error, TL_ERROR_USAGE, _("The name and arguments of %.80s are too long for .NET"), spec->name);
    int found = tl_provider_groups_find(groups, spec->name);
    TlProviderGroup *group = found >= 0 ? groups->pdata[found] : NULL;
    guint index = 0;
    if (group != NULL && find_in_group(group, spec->name, &index) && is_same(group->providers->pdata[index], spec))
        return TRUE;
    if (group != NULL) {
        g_ptr_array_remove_index(group->providers, index);
        group->generation++;
        group = suits(group, spec) ? group : NULL;
    }
    for (guint i = 0; group == NULL && i < groups->len; i++)
        if (!((TlProviderGroup *)groups->pdata[i])->in_use && suits(groups->pdata[i], spec))
            group = groups->pdata[i];
    if (group == NULL) {
        group = g_new(TlProviderGroup, 1);
        *group = (TlProviderGroup){
            .providers = tl_provider_list_new(),
            .stacks = spec->stacks,
            .has_arguments = spec->arguments != NULL,
            .has_budget = spec->has_budget,
            .is_exclusive = needs_own_group(spec),
            .generation = 1,
        };
        g_ptr_array_add(groups, group);
    }
    g_ptr_array_add(group->providers, tl_provider_spec_copy(spec));
    return TRUE;
}
