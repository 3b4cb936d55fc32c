#include "analysis/requests/path/methods.h"

#include "analysis/stacks/code/own-code.h"
#include "model/value-text.h"
#include "symbols/code-map.h"

#define MAX_NAMES (1 << 20)

/* The first entry counts whose `prefix` begins a method and whose `part`, if it has one, is anywhere in its name. */
static const struct {
    const char *prefix;
    const char *part;
    TlMethodRole role;
} known_methods[] = {
    {"Microsoft.AspNetCore.Server.", "ProcessRequest", TL_METHOD_DISPATCHER},
    {"Microsoft.AspNetCore.Server.", "Flush", TL_METHOD_SERVER_WRITE},
    {"Microsoft.AspNetCore.Server.", "Write", TL_METHOD_SERVER_WRITE},
    {"Microsoft.AspNetCore.Server.", "DoSend", TL_METHOD_SERVER_WRITE},
    {"Microsoft.AspNetCore.Server.", "Read", TL_METHOD_SERVER_READ},
    {"Microsoft.AspNetCore.Server.", "MessageBody", TL_METHOD_SERVER_READ},
    {"Microsoft.AspNetCore.Server.", "DoReceive", TL_METHOD_SERVER_READ},
    {"Microsoft.AspNetCore.Mvc.Infrastructure.", NULL, TL_METHOD_DISPATCHER},
    {"Microsoft.AspNetCore.Http.RequestDelegateFactory", NULL, TL_METHOD_DISPATCHER},
    {"Microsoft.AspNetCore.", "Middleware", TL_METHOD_DISPATCHER},
    {"Grpc.AspNetCore.", "CallHandler", TL_METHOD_DISPATCHER},
    {"System.Runtime.CompilerServices.", "StateMachineBox", TL_METHOD_DISPATCHER},
    {"System.Net.Http.", NULL, TL_METHOD_HTTP_CLIENT},
    {"System.Net.Sockets.", NULL, TL_METHOD_SOCKET},
    {"System.Linq.Expressions.", "Compile", TL_METHOD_CODE_GENERATOR},
    {"System.Reflection.Emit.", NULL, TL_METHOD_CODE_GENERATOR},
    {"System.Text.RegularExpressions.RegexCompiler", NULL, TL_METHOD_CODE_GENERATOR},
    {"Npgsql.PoolingDataSource", NULL, TL_METHOD_CONNECTION_POOL},
    {"MySqlConnector.Core.ConnectionPool", NULL, TL_METHOD_CONNECTION_POOL},
    {"MongoDB.Driver.Core.ConnectionPools.", NULL, TL_METHOD_CONNECTION_POOL},
};

/* ASP.NET Core finds a middleware class by the name of this method. */
static gboolean is_middleware_name(const char *name)
{
    const char *last = strrchr(name, '.') != NULL ? strrchr(name, '.') + 1 : name;
    return g_str_equal(last, "Invoke") || g_str_equal(last, "InvokeAsync");
}

static gboolean takes_next_middleware(const char *function)
{
    const char *arguments = function + strcspn(function, "(");
    return strstr(arguments, "Http.HttpContext") != NULL &&
           (strstr(arguments, "Http.RequestDelegate") != NULL || strstr(arguments, "System.Func`1") != NULL);
}

TlMethodRole tl_method_find_role(const char *function)
{
    gssize length = (gssize)strcspn(function, "([");
    for (guint i = 0; i < G_N_ELEMENTS(known_methods); i++)
        if (g_str_has_prefix(function, known_methods[i].prefix) &&
            (known_methods[i].part == NULL || g_strstr_len(function, length, known_methods[i].part) != NULL))
            return known_methods[i].role;
    if (tl_method_is_framework(NULL, function))
        return TL_METHOD_LIBRARY;
    g_autofree char *name = tl_method_dup_name(function);
    return is_middleware_name(name) || takes_next_middleware(function) ? TL_METHOD_MIDDLEWARE : TL_METHOD_APP;
}

/* The compiler names what it generates after the method that holds it: <Add>d__3 is the state machine of the async
 * method Add, <Add>b__3_0 a lambda in it, <Add>g__Sum|3_0 its local function Sum, and <<Add>b__3_0>d the state machine
 * of an async lambda. `owner` is the class with a final dot, or empty. NULL if `generated` is none of these. */
static char *dup_source_name(const char *owner, const char *generated)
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
    return dup_source_name(owner, generated);
}

char *tl_method_dup_name(const char *function)
{
    g_autofree char *method = dup_without_arguments(function);
    const char *generated = find_generated_name(method);
    char *name = generated != NULL ? dup_generated_method_name(method, generated) : NULL;
    return name != NULL ? name : g_steal_pointer(&method);
}

struct TlTaskNames {
    TlTrace *trace;
    TlRequests *requests;
    const TlTask *task;
    GArray *names;         /* TlTaskName */
    TlIdMap numbers;       /* by process and operation */
    GHashTable *generated; /* by process: the result of get_generated_methods() */
};

TlTaskNames *tl_task_names_new(TlTrace *trace, TlRequests *requests, const TlTask *task)
{
    TlTaskNames names = {trace, requests, task, g_array_new(FALSE, TRUE, sizeof(TlTaskName)),
                         .generated = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref)};
    g_array_set_size(names.names, 1);
    return g_memdup2(&names, sizeof names);
}

void tl_task_names_free(TlTaskNames *names)
{
    g_array_unref(names->names);
    tl_id_map_clear(&names->numbers);
    g_hash_table_unref(names->generated);
    g_free(names);
}

/* The methods of a process that have a generated name, as a GPtrArray of functions for each such name. */
static GHashTable *get_generated_methods(TlTaskNames *names, guint32 process)
{
    GHashTable *methods = g_hash_table_lookup(names->generated, GUINT_TO_POINTER(process));
    if (methods != NULL)
        return methods;
    methods = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_hash_table_insert(names->generated, GUINT_TO_POINTER(process), methods);
    const TlCodeMap *map = tl_code_map_get(names->trace, names->task, NULL);
    const GArray *ranges =
        map != NULL && map->of_process[process] != NULL ? map->of_process[process]->methods.all : NULL;
    for (guint i = 0; ranges != NULL && i < ranges->len; i++) {
        const char *function = g_array_index(map->methods, TlMethod, g_array_index(ranges, TlRange, i).item).name;
        if (function == NULL || strchr(function, '<') == NULL)
            continue;
        g_autofree char *method = dup_without_arguments(function);
        const char *generated = find_generated_name(method);
        if (generated == NULL)
            continue;
        if (g_str_has_suffix(method, ".MoveNext"))
            method[strlen(method) - strlen(".MoveNext")] = '\0';
        g_autofree char *key = g_strndup(generated, strcspn(generated, "["));
        GPtrArray *functions = g_hash_table_lookup(methods, key);
        if (functions == NULL)
            g_hash_table_insert(methods, g_steal_pointer(&key), functions = g_ptr_array_new());
        g_ptr_array_add(functions, (gpointer)function);
    }
    return methods;
}

/* Only the lambda itself has arguments, and not its state machine. */
static gboolean is_middleware_lambda(GHashTable *methods, const char *generated)
{
    if (!g_str_has_prefix(generated, "<<") || !g_str_has_suffix(generated, ">d"))
        return FALSE;
    g_autofree char *lambda = g_strndup(generated + 1, strlen(generated) - strlen("<>d"));
    const GPtrArray *functions = g_hash_table_lookup(methods, lambda);
    return functions != NULL && takes_next_middleware(g_ptr_array_index(functions, 0));
}

static TlMethodRole join_roles(TlMethodRole a, TlMethodRole b)
{
    return a == b ? a : a >= TL_METHOD_LIBRARY && b >= TL_METHOD_LIBRARY ? TL_METHOD_LIBRARY : TL_METHOD_UNKNOWN;
}

/* If several classes have a method of this name, the result has no class. */
static TlMethodName find_method(TlTaskNames *names, guint32 process, const char *generated)
{
    GHashTable *methods = get_generated_methods(names, process);
    const GPtrArray *functions = g_hash_table_lookup(methods, generated);
    g_autofree char *name = NULL;
    TlMethodRole role = TL_METHOD_UNKNOWN;
    for (guint i = 0; functions != NULL && i < functions->len; i++) {
        const char *function = g_ptr_array_index(functions, i);
        g_autofree char *other = tl_method_dup_name(function);
        role = i == 0 ? tl_method_find_role(function) : join_roles(role, tl_method_find_role(function));
        if (i == 0)
            name = g_steal_pointer(&other);
        else if (g_strcmp0(name, other) != 0)
            g_clear_pointer(&name, g_free);
    }
    if (name == NULL && (name = dup_source_name("", generated)) == NULL)
        name = g_strdup(generated);
    if (role < TL_METHOD_LIBRARY && (is_middleware_name(name) || is_middleware_lambda(methods, generated)))
        role = TL_METHOD_MIDDLEWARE;
    return (TlMethodName){tl_requests_intern(names->requests, name), role};
}

static TlTaskName parse_operation(TlTaskNames *names, guint32 process, const char *operation)
{
    if (g_str_has_prefix(operation, "Async: ") || g_str_has_prefix(operation, "Task: "))
        return (TlTaskName){TL_TASK_METHOD, find_method(names, process, strchr(operation, ' ') + 1)};
    TlTaskKind kind =
        g_str_equal(operation, "Task.Delay") ? TL_TASK_DELAY
        : g_str_has_prefix(operation, "Task.When") || g_str_has_prefix(operation, "TaskFactory.ContinueWhen")
            ? TL_TASK_COMBINED
            : TL_TASK_OTHER;
    return (TlTaskName){kind, {tl_requests_intern(names->requests, operation), TL_METHOD_LIBRARY}};
}

guint32 tl_task_names_add(TlTaskNames *names, guint32 process, const TlValue *operation)
{
    guint64 key = tl_pair_key_add_value(process, operation);
    guint32 number = tl_id_map_get(&names->numbers, key);
    if (number != 0 || key == 0 || names->names->len >= MAX_NAMES)
        return number;
    g_autoptr(GString) text = g_string_new(NULL);
    tl_value_append_text(text, operation);
    TlTaskName name = parse_operation(names, process, text->str);
    tl_id_map_set(&names->numbers, key, names->names->len);
    return g_array_append_val(names->names, name)->len - 1;
}

const TlTaskName *tl_task_names_get(const TlTaskNames *names, guint32 number)
{
    return &g_array_index(names->names, TlTaskName, number);
}
