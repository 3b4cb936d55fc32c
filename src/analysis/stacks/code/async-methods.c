#include "analysis/stacks/code/async-methods.h"

#include <string.h>

struct TlAsyncMethods {
    GHashTable *by_name; /* to a TlMethod, or to NULL if several classes have that name */
};

/* The length of a method's class, without its type arguments. */
static gsize measure_class(const char *method)
{
    return MIN(strcspn(method, "["), (gsize)(strstr(method, ".MoveNext") - method));
}

const char *tl_method_find_state_machine(const char *method)
{
    const char *plus =
        strstr(method, ".MoveNext") != NULL ? g_strrstr_len(method, (gssize)measure_class(method), "+<") : NULL;
    return plus != NULL ? plus + 1 : NULL;
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlCodeMap *map = tl_code_map_get(trace, task, error);
    if (map == NULL)
        return NULL;
    TlAsyncMethods *methods = g_new(TlAsyncMethods, 1);
    methods->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < map->methods->len; i++) {
        TlMethod *method = &g_array_index(map->methods, TlMethod, i);
        const char *start = method->managed ? tl_method_find_state_machine(method->name) : NULL;
        if (start == NULL)
            continue;
        gsize length = measure_class(method->name);
        char *name = g_strndup(start, (gsize)(method->name + length - start));
        gpointer found;
        if (g_hash_table_lookup_extended(methods->by_name, name, NULL, &found))
            method = found != NULL && strncmp(((TlMethod *)found)->name, method->name, length) == 0 ? found : NULL;
        g_hash_table_insert(methods->by_name, name, method);
    }
    return methods;
}

static void free_methods(gpointer methods)
{
    g_hash_table_unref(((TlAsyncMethods *)methods)->by_name);
    g_free(methods);
}

const TlAsyncMethods *tl_async_methods_get(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build, free_methods};
    return tl_trace_get_memo(trace, &memo, task, error);
}

const TlMethod *tl_async_methods_find(const TlAsyncMethods *methods, const char *name)
{
    return g_hash_table_lookup(methods->by_name, name);
}
