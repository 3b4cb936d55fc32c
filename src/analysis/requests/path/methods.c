#include "analysis/requests/path/methods.h"

#include "analysis/stacks/code/own-code.h"
#include "model/value-text.h"

#define MAX_NAMES (1 << 20)

/* As in data/code/dotnet-libraries.txt. */
static const char *const role_words[] = {
    [TL_METHOD_LIBRARY] = "library",
    [TL_METHOD_DISPATCHER] = "dispatcher",
    [TL_METHOD_SERVER_WRITE] = "server_write",
    [TL_METHOD_SERVER_READ] = "server_read",
    [TL_METHOD_HTTP_CLIENT] = "http_client",
    [TL_METHOD_SOCKET] = "socket",
    [TL_METHOD_CODE_GENERATOR] = "code_generator",
    [TL_METHOD_CONNECTION_POOL] = "connection_pool",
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
    const char *word = tl_method_find_library_role(function);
    for (TlMethodRole role = TL_METHOD_LIBRARY; word != NULL && role < G_N_ELEMENTS(role_words); role++)
        if (g_strcmp0(role_words[role], word) == 0)
            return role;
    g_autofree char *name = tl_method_dup_name(function);
    return is_middleware_name(name) || takes_next_middleware(function) ? TL_METHOD_MIDDLEWARE : TL_METHOD_APP;
}

struct TlTaskNames {
    TlRequests *requests;
    GArray *names;   /* TlTaskName */
    TlIdMap numbers; /* by process and operation */
    TlGeneratedMethods *generated;
};

TlTaskNames *tl_task_names_new(TlTrace *trace, TlRequests *requests, const TlTask *task)
{
    TlTaskNames names = {requests, g_array_new(FALSE, TRUE, sizeof(TlTaskName)),
                         .generated = tl_generated_methods_new(trace, task)};
    g_array_set_size(names.names, 1);
    return g_memdup2(&names, sizeof names);
}

void tl_task_names_free(TlTaskNames *names)
{
    g_array_unref(names->names);
    tl_id_map_clear(&names->numbers);
    tl_generated_methods_free(names->generated);
    g_free(names);
}

/* Only the lambda itself has arguments, and not its state machine. */
static gboolean is_middleware_lambda(TlTaskNames *names, guint32 process, const char *generated)
{
    if (!g_str_has_prefix(generated, "<<") || !g_str_has_suffix(generated, ">d"))
        return FALSE;
    g_autofree char *lambda = g_strndup(generated + 1, strlen(generated) - strlen("<>d"));
    const GPtrArray *functions = tl_generated_methods_find(names->generated, process, lambda);
    return functions != NULL && takes_next_middleware(((const TlMethod *)functions->pdata[0])->name);
}

static TlMethodRole join_roles(TlMethodRole a, TlMethodRole b)
{
    return a == b ? a : a >= TL_METHOD_LIBRARY && b >= TL_METHOD_LIBRARY ? TL_METHOD_LIBRARY : TL_METHOD_UNKNOWN;
}

/* If several classes have a method of this name, the result has no class. */
static TlMethodName find_method(TlTaskNames *names, guint32 process, const char *generated)
{
    const GPtrArray *functions = tl_generated_methods_find(names->generated, process, generated);
    g_autofree char *name = NULL;
    TlMethodRole role = TL_METHOD_UNKNOWN;
    for (guint i = 0; functions != NULL && i < functions->len; i++) {
        const char *function = ((const TlMethod *)functions->pdata[i])->name;
        g_autofree char *other = tl_method_dup_name(function);
        role = i == 0 ? tl_method_find_role(function) : join_roles(role, tl_method_find_role(function));
        if (i == 0)
            name = g_steal_pointer(&other);
        else if (g_strcmp0(name, other) != 0)
            g_clear_pointer(&name, g_free);
    }
    if (name == NULL && (name = tl_generated_name_dup_source("", generated)) == NULL)
        name = g_strdup(generated);
    if (role < TL_METHOD_LIBRARY && (is_middleware_name(name) || is_middleware_lambda(names, process, generated)))
        role = TL_METHOD_MIDDLEWARE;
    return (TlMethodName){tl_requests_intern(names->requests, name), role};
}

static TlTaskName parse_operation(TlTaskNames *names, guint32 process, const char *operation)
{
    if (g_str_has_prefix(operation, TL_ASYNC_TASK_PREFIX) || g_str_has_prefix(operation, "Task: "))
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
