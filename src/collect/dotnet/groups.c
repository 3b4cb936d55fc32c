#include "collect/dotnet/groups.h"

#include "collect/dotnet/ipc.h"

static void free_group(TlProviderGroup *group)
{
    g_ptr_array_unref(group->providers);
    g_free(group);
}

GPtrArray *tl_provider_groups_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)free_group);
}

static TlProviderGroup *locate(const GPtrArray *groups, const char *name, guint *index)
{
    for (guint i = 0; i < groups->len; i++) {
        TlProviderGroup *group = groups->pdata[i];
        for (*index = 0; *index < group->providers->len; ++*index)
            if (g_str_equal(((TlProviderSpec *)group->providers->pdata[*index])->name, name))
                return group;
    }
    return NULL;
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
    return !group->stacks == !spec->stacks && group->has_arguments == (spec->arguments != NULL) &&
           (!group->has_arguments || group->providers->len == 0) && fits(group, spec);
}

static gboolean is_same(const TlProviderSpec *a, const TlProviderSpec *b)
{
    return a->keywords == b->keywords && a->level == b->level && !a->stacks == !b->stacks &&
           g_strcmp0(a->arguments, b->arguments) == 0;
}

gboolean tl_provider_groups_add(GPtrArray *groups, const TlProviderSpec *spec, GError **error)
{
    if (!fits(NULL, spec))
        return tl_fail(error, TL_ERROR_USAGE, _("The name and arguments of %.80s are too long for .NET"), spec->name);
    guint index;
    TlProviderGroup *group = locate(groups, spec->name, &index);
    if (group != NULL && is_same(group->providers->pdata[index], spec))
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
        *group = (TlProviderGroup){tl_provider_list_new(), spec->stacks, spec->arguments != NULL, FALSE, 1};
        g_ptr_array_add(groups, group);
    }
    g_ptr_array_add(group->providers, tl_provider_spec_copy(spec));
    return TRUE;
}
