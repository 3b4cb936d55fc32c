#include "analysis/stacks/code/generated-methods.h"

#include "base/errors.h"

#include <string.h>

struct TlGeneratedMethods {
    TlTrace *trace;
    const TlTask *task;
    GHashTable *by_process; /* to the result of index_process() */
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

char *tl_generated_name_dup_source(const char *owner, const char *generated)
{
    const char *method = generated + strspn(generated, "<"), *local = strstr(method, ">g__");
    int length = (int)strcspn(method, ">");
    if (method == generated || length == 0 || method[length] == '\0')
        return NULL;
    if (local != NULL)
        return g_strdup_printf("%s%.*s", owner, (int)strcspn(local + 4, "|"), local + 4);
    g_autofree char *name = g_strdup_printf("%s%.*s", owner, length, method);
    return strstr(method, ">b__") != NULL ? g_strdup_printf(_("a lambda of %s"), name) : g_steal_pointer(&name);
}

/* Where the generated name of a state machine or lambda begins in a method without its arguments, or NULL. */
static const char *find_generated_name(const char *method)
{
    gboolean is_async = g_str_has_suffix(method, ".MoveNext");
    const char *mark = g_strrstr(method, is_async ? "+<" : ".<");
    return mark != NULL && mark[2] != '>' ? mark + 1 : NULL;
}

static char *dup_without_arguments(const char *function)
{
    GString *method = g_string_new(NULL);
    /* Type arguments are left out too. They are mostly System.__Canon, which stands for any class. */
    const char *end = function + strcspn(function, "(");
    for (guint depth = 0; function < end || (method->len == 0 && *function != '\0'); function++) {
        depth +=
            *function == '[' && method->len > 0 && g_ascii_isdigit(function[-1]) ? 1 : *function == '[' && depth > 0;
        if (depth == 0)
            g_string_append_c(method, *function);
        depth -= *function == ']' && depth > 0;
    }
    return g_string_free(method, FALSE);
}

/* Lambdas lie in nested classes such as Shop.Cart+<>c. */
static char *dup_generated_method_name(const char *method, const char *generated)
{
    const char *nested = strstr(method, "+<");
    g_autofree char *owner =
        g_strdup_printf("%.*s.", (int)((nested != NULL ? MIN(nested, generated - 1) : generated - 1) - method), method);
    return tl_generated_name_dup_source(owner, generated);
}

char *tl_method_dup_name(const char *function)
{
    g_autofree char *method = dup_without_arguments(function);
    const char *generated = find_generated_name(method);
    char *name = generated != NULL ? dup_generated_method_name(method, generated) : NULL;
    return name != NULL ? name : g_steal_pointer(&method);
}

TlGeneratedMethods *tl_generated_methods_new(TlTrace *trace, const TlTask *task)
{
    TlGeneratedMethods methods = {trace, task,
                                  g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref)};
    return g_memdup2(&methods, sizeof methods);
}

void tl_generated_methods_free(TlGeneratedMethods *methods)
{
    g_hash_table_unref(methods->by_process);
    g_free(methods);
}

/* From each generated name to a GPtrArray of the process's methods that have it. `map` may be NULL. */
static GHashTable *index_process(const TlCodeMap *map, guint32 process)
{
    GHashTable *by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    const GArray *ranges =
        map != NULL && map->of_process[process] != NULL ? map->of_process[process]->methods.all : NULL;
    for (guint i = 0; ranges != NULL && i < ranges->len; i++) {
        TlMethod *method = &g_array_index(map->methods, TlMethod, g_array_index(ranges, TlRange, i).item);
        if (method->name == NULL || strchr(method->name, '<') == NULL)
            continue;
        g_autofree char *plain = dup_without_arguments(method->name);
        const char *generated = find_generated_name(plain);
        if (generated == NULL)
            continue;
        if (g_str_has_suffix(plain, ".MoveNext"))
            plain[strlen(plain) - strlen(".MoveNext")] = '\0';
        g_autofree char *key = g_strndup(generated, strcspn(generated, "["));
        GPtrArray *same_name = g_hash_table_lookup(by_name, key);
        if (same_name == NULL)
            g_hash_table_insert(by_name, g_steal_pointer(&key), same_name = g_ptr_array_new());
        g_ptr_array_add(same_name, method);
    }
    return by_name;
}

const GPtrArray *tl_generated_methods_find(TlGeneratedMethods *methods, guint32 process, const char *generated)
{
    GHashTable *by_name = g_hash_table_lookup(methods->by_process, GUINT_TO_POINTER(process));
    if (by_name == NULL) {
        by_name = index_process(tl_code_map_get(methods->trace, methods->task, NULL), process);
        g_hash_table_insert(methods->by_process, GUINT_TO_POINTER(process), by_name);
    }
    return g_hash_table_lookup(by_name, generated);
}

const TlMethod *tl_generated_methods_find_only(TlGeneratedMethods *methods, guint32 process, const char *generated)
{
    const GPtrArray *found = tl_generated_methods_find(methods, process, generated);
    if (found == NULL)
        return NULL;
    const TlMethod *first = found->pdata[0];
    g_autofree char *name = tl_method_dup_name(first->name);
    for (guint i = 1; i < found->len; i++) {
        g_autofree char *other = tl_method_dup_name(((const TlMethod *)found->pdata[i])->name);
        if (!g_str_equal(name, other))
            return NULL;
    }
    return first;
}
