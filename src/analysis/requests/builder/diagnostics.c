/* DiagnosticSource carries the events of many libraries in a few types: a name, and a list of keys and values, which
 * the recorder chose. */
#include "analysis/requests/builder/builder.h"

#define HOSTING "Microsoft.AspNetCore.Hosting."
#define INCOMING HOSTING "HttpRequestIn."
#define ENTITY_FRAMEWORK "Microsoft.EntityFrameworkCore.Database.Command."
#define SQL_CLIENT "SqlClient.WriteCommand"

enum {
    ENTITY_FRAMEWORK_FAMILY = 1,
    SQL_CLIENT_FAMILY
};

static gboolean is_key(const TlValue *value, const char *key)
{
    guint unit = value->kind == TL_VALUE_TEXT16 ? 2 : 1;
    if ((value->kind != TL_VALUE_TEXT16 && value->kind != TL_VALUE_TEXT8) || value->size != unit * strlen(key))
        return FALSE;
    for (gsize i = 0; key[i] != '\0'; i++)
        if (value->data[unit * i] != (guint8)key[i])
            return FALSE;
    return TRUE;
}

static const TlValue *find_argument(TlBuilder *builder, const char *key)
{
    const TlValue *list = tl_builder_get_value(builder, 1);
    if (list == NULL || list->kind != TL_VALUE_ARRAY)
        return NULL;
    for (const TlValue *pair = list + 1; pair < tl_value_next(list); pair = tl_value_next(pair))
        if (pair->kind == TL_VALUE_STRUCT && pair->size == 2 && is_key(pair + 1, key))
            return pair + 2;
    return NULL;
}

static const char *get_argument(TlBuilder *builder, const char *key)
{
    return tl_builder_get_text(builder, find_argument(builder, key));
}

static void on_incoming(TlBuilder *builder, gboolean is_start)
{
    TlLayerNews news = {TL_LAYER_DIAGNOSTIC_SOURCE, .bytes_sent = -1, .bytes_received = -1};
    news.method = tl_requests_intern(builder->requests, get_argument(builder, "Method"));
    news.alias = tl_builder_get_key(builder, TL_ALIAS_SORT, find_argument(builder, "TraceIdentifier"));
    g_autofree char *path = g_strdup(get_argument(builder, "Path"));
    g_autofree char *url = path != NULL ? g_strconcat(path, get_argument(builder, "QueryString"), NULL) : NULL;
    news.url = url;
    if (is_start) {
        tl_builder_begin(builder, &news);
        return;
    }
    const char *status = get_argument(builder, "StatusCode");
    news.status = status != NULL ? (guint)g_ascii_strtoull(status, NULL, 10) : 0;
    tl_builder_end(builder, &news);
}

static void on_entity_framework(TlBuilder *builder, const char *event)
{
    static const char *const endings[] = {"CommandExecuted", "DataReaderDisposing", "CommandError", "CommandCanceled",
                                          NULL};
    TlThreadState *thread = &builder->threads[builder->event->thread];
    guint64 key = tl_builder_get_key(builder, 0, find_argument(builder, "CommandId"));
    if (g_str_equal(event, "CommandExecuting")) {
        /* Visual Studio records the id with the event before. */
        key = key != 0 ? key : thread->command;
        thread->command = 0;
        g_autofree char *text = g_strdup(get_argument(builder, "CommandText"));
        tl_builder_start_call(builder, TL_STEP_SQL, ENTITY_FRAMEWORK_FAMILY, key, text);
    } else if (g_strv_contains(endings, event)) {
        tl_builder_stop_call(builder, ENTITY_FRAMEWORK_FAMILY, key, g_str_equal(event, "CommandError"));
    } else {
        thread->command = g_str_has_prefix(event, "CommandCreat") ? key : thread->command;
        tl_builder_touch(builder, tl_builder_find_request(builder, TRUE, NULL));
    }
}

static void on_sql_client(TlBuilder *builder, const char *event)
{
    guint64 key = tl_builder_get_key(builder, 0, find_argument(builder, "OperationId"));
    g_autofree char *text = g_strdup(get_argument(builder, "CommandText"));
    if (g_str_equal(event, "Before"))
        tl_builder_start_call(builder, TL_STEP_SQL, SQL_CLIENT_FAMILY, key, text);
    else
        tl_builder_stop_call(builder, SQL_CLIENT_FAMILY, key, g_str_equal(event, "Error"));
}

void tl_builder_on_diagnostic(TlBuilder *builder)
{
    char name[128];
    const char *text = tl_builder_get_text(builder, tl_builder_get_value(builder, 0));
    g_strlcpy(name, text != NULL ? text : "", sizeof name);
    /* One of the last two comes at the end of every request, also of one that began before the collection. */
    static const char *const endings[] = {INCOMING "Stop", HOSTING "EndRequest", HOSTING "UnhandledException", NULL};
    if (g_str_equal(name, INCOMING "Start") || g_strv_contains(endings, name)) {
        on_incoming(builder, g_str_equal(name, INCOMING "Start"));
    } else if (g_str_has_prefix(name, ENTITY_FRAMEWORK)) {
        on_entity_framework(builder, name + strlen(ENTITY_FRAMEWORK));
    } else if (strstr(name, SQL_CLIENT) != NULL) {
        on_sql_client(builder, strstr(name, SQL_CLIENT) + strlen(SQL_CLIENT));
    } else {
        /* It may bring an id of its own, such as a transaction's, which later commands name as their parent. */
        guint32 step;
        TlOpenRequest *open = tl_builder_find_request(builder, TRUE, &step);
        tl_builder_touch(builder, open);
        if (open != NULL && builder->related != 0 && tl_builder_get_holder(builder, builder->id) == NULL)
            tl_builder_hold(builder, builder->id, open, step);
    }
}
