#include "analysis/requests/rules.h"

#include "analysis/requests/waterfall.h"
#include "base/hash.h"
#include "facts/coverage.h"

#define HTTP "Microsoft-Windows-HttpService"
#define HTTP_TASK "HTTP Request Trace Task/"
#define IIS "IIS_Trace"
#define ASP_NET "AspNetTrace"
#define SYSTEM_WEB "Microsoft-Windows-ASPNET"
#define ASP "ASP_Trace"
#define HOSTING "Microsoft.AspNetCore.Hosting"
#define KESTREL "Microsoft-AspNetCore-Server-Kestrel"
#define DIAGNOSTICS "Microsoft-Diagnostics-DiagnosticSource"
#define CLR "Microsoft-Windows-DotNETRuntime"
#define TASKS "System.Threading.Tasks.TplEventSource"
#define FRAMEWORK "System.Diagnostics.Eventing.FrameworkEventSource"
#define ADO_NET "Microsoft-AdoNet-SystemData"
#define SQL_CLIENT "Microsoft.Data.SqlClient.EventSource"

/* The first that fits counts. An event is given by name or, where names vary with the recorder, as #id; NULL is any. */
static const struct Known {
    const char *provider;
    const char *event;
    TlAct act;
    guint detail;
    const char *fields[TL_RULE_FIELDS];
    const char *name;
} known[] = {
    {HTTP, HTTP_TASK "Parse", TL_ACT_BEGIN, TL_LAYER_HTTP_SYS, {"HttpVerb", "Url"}},
    {HTTP, HTTP_TASK "Deliver", TL_ACT_DEQUEUE},
    {HTTP, HTTP_TASK "RecvResp", TL_ACT_RESPONSE, 0, {"StatusCode"}},
    {HTTP, HTTP_TASK "FastResp", TL_ACT_RESPONSE, 0, {"StatusCode"}},
    {HTTP, HTTP_TASK "SendComplete", TL_ACT_END, TL_LAYER_HTTP_SYS, {"HttpStatus"}},
    {HTTP, HTTP_TASK "CachedAndSend", TL_ACT_END, TL_LAYER_HTTP_SYS, {"HttpStatus"}},
    {HTTP, HTTP_TASK "FastSend", TL_ACT_END, TL_LAYER_HTTP_SYS, {"HttpStatus"}},
    {HTTP, HTTP_TASK "ZeroSend", TL_ACT_END, TL_LAYER_HTTP_SYS, {"HttpStatus"}},
    {HTTP, HTTP_TASK "LastSndError", TL_ACT_REFUSED, TL_LAYER_HTTP_SYS, {NULL, "HttpStatus"}, "SendError"},
    {HTTP, HTTP_TASK "SrvdFrmCache", TL_ACT_END, TL_LAYER_HTTP_SYS, {NULL, NULL, "BytesSent"}},
    {HTTP, HTTP_TASK "CachedNotModified", TL_ACT_NOT_MODIFIED, TL_LAYER_HTTP_SYS, {NULL, NULL, "BytesSent"}},
    {HTTP, HTTP_TASK "RequestRejected", TL_ACT_REFUSED, TL_LAYER_HTTP_SYS, {"Reason"}},
    {HTTP, HTTP_TASK "RequestCancelled", TL_ACT_REFUSED, TL_LAYER_HTTP_SYS, {"Reason"}},
    {HTTP, NULL, TL_ACT_IGNORE},

    {IIS, "IISGeneral/GENERAL_REQUEST_START", TL_ACT_BEGIN, TL_LAYER_IIS, {"RequestVerb", "RequestURL"}},
    {IIS,
     "IISGeneral/GENERAL_REQUEST_END",
     TL_ACT_END,
     TL_LAYER_IIS,
     {"HttpStatus", "HttpSubStatus", "BytesSent", "BytesReceived"}},
    {IIS, "IISGeneral/GENERAL_CHILD_REQUEST_START", TL_ACT_CHILD_START, 0, {"RequestURL"}},
    {IIS, "IISGeneral/GENERAL_CHILD_REQUEST_END", TL_ACT_CHILD_END},
    {IIS, "RequestNotifications/MODULE_SET_RESPONSE_ERROR_STATUS", TL_ACT_SET_STATUS, 0, {"ModuleName"}},
    {IIS, "IISFastCGI/FASTCGI_QUEUE_REQUEST", TL_ACT_ENQUEUE, .name = "FastCGI queue"},
    {IIS, "IISFastCGI/FASTCGI_ASSIGN_PROCESS", TL_ACT_DEQUEUE},
    {"Microsoft-Windows-IIS-Logging", "#6200", TL_ACT_LOGGED, TL_LAYER_IIS_LOG},

    {ASP_NET, "AspNetReq/Start", TL_ACT_BEGIN, TL_LAYER_ASP_NET, {"Method", "Path", "QueryString"}},
    {ASP_NET, "AspNetReq/Stop", TL_ACT_END, TL_LAYER_ASP_NET},
    {ASP_NET, "AspNetReq/AppDomainEnter", TL_ACT_DEQUEUE},
    {ASP_NET, "AspNetReq/RequestQueued", TL_ACT_ENQUEUE, .name = "ASP.NET queue"},
    {ASP_NET, "AspNetReq/RequestDequeued", TL_ACT_DEQUEUE},
    /* These two bracket the whole managed pipeline, and so would explain nothing. */
    {ASP_NET, "AspNetReq/StartHandler", TL_ACT_PLAIN},
    {ASP_NET, "AspNetReq/EndHandler", TL_ACT_PLAIN},
    /* Managed code runs under an id of ASP.NET's making. This source's own Start and Stop explain nothing either. */
    {SYSTEM_WEB, "#1", TL_ACT_TRANSFER},
    {SYSTEM_WEB, NULL, TL_ACT_PLAIN},

    {ASP, "AspReq/ASP_START_REQUEST", TL_ACT_BEGIN, TL_LAYER_ASP, {NULL, "PhysicalPath"}},
    {ASP, "AspReq/ASP_END_REQUEST", TL_ACT_END, TL_LAYER_ASP},
    {ASP, "AspReq/ASP_QUEUE_REQUEST", TL_ACT_ENQUEUE, .name = "ASP queue"},
    {ASP, "AspReq/ASP_DEQUEUE_REQUEST", TL_ACT_DEQUEUE},
    {ASP, "AspReq/ASP_LOG_ERROR", TL_ACT_EXCEPTION, 0, {"ErrorCode", "Description"}},

    {HOSTING, "RequestStart", TL_ACT_BEGIN, TL_LAYER_HOSTING, {"method", "path"}},
    {HOSTING, "RequestStop", TL_ACT_END, TL_LAYER_HOSTING},
    {HOSTING, "UnhandledException", TL_ACT_UNHANDLED},
    {HOSTING, NULL, TL_ACT_IGNORE},
    {KESTREL, "RequestStart", TL_ACT_BEGIN, TL_LAYER_KESTREL, {"method", "path", NULL, "requestId"}},
    {KESTREL, "RequestStop", TL_ACT_KESTREL_END, TL_LAYER_KESTREL, {"requestId"}},
    {KESTREL, NULL, TL_ACT_PLAIN},
    {DIAGNOSTICS, NULL, TL_ACT_DIAGNOSTIC, 0, {"EventName", "Arguments"}},

    {ADO_NET, "BeginExecute", TL_ACT_CALL_START, TL_STEP_SQL, {"objectId", "commandText"}},
    {ADO_NET, "EndExecute", TL_ACT_CALL_STOP, TL_STEP_SQL, {"objectId", "sqlExceptionNumber"}},
    {ADO_NET, "#1", TL_ACT_CALL_START, TL_STEP_SQL, {"objectId", "commandText"}},
    {ADO_NET, "#2", TL_ACT_CALL_STOP, TL_STEP_SQL, {"objectId", "sqlExceptionNumber"}},
    {SQL_CLIENT, "#1", TL_ACT_CALL_START, TL_STEP_SQL, {"objectId", "commandText"}},
    {SQL_CLIENT, "#2", TL_ACT_CALL_STOP, TL_STEP_SQL, {"objectId", "sqlExceptionNumber"}},
    {SQL_CLIENT, NULL, TL_ACT_PLAIN},
    {"Npgsql.Sql", "CommandStart", TL_ACT_CALL_START, TL_STEP_SQL, {NULL, "sql"}},
    {"Npgsql.Sql", "CommandStop", TL_ACT_CALL_STOP, TL_STEP_SQL},
    {"System.Net.Http",
     "RequestStart",
     TL_ACT_CALL_START,
     TL_STEP_OUTGOING_CALL,
     {NULL, "pathAndQuery", "scheme", "host"}},
    {"System.Net.Http", "RequestStop", TL_ACT_CALL_STOP, TL_STEP_OUTGOING_CALL},
    {"System.Net.Http", "RequestFailed", TL_ACT_CALL_FAILED, TL_STEP_OUTGOING_CALL},
    {FRAMEWORK, "#140", TL_ACT_CALL_START, TL_STEP_OUTGOING_CALL, {"id", "uri"}},
    {FRAMEWORK, "#141", TL_ACT_CALL_STOP, TL_STEP_OUTGOING_CALL, {"id"}},
    {FRAMEWORK, NULL, TL_ACT_PLAIN},

    {TASKS, "#7", TL_ACT_SCHEDULE, 0, {"TaskID"}},
    {TASKS, "#8", TL_ACT_RUN_TASK, 0, {"TaskID"}},
    {TASKS, "#9", TL_ACT_TASK_DONE},
    {TASKS, "#10", TL_ACT_AWAIT, 0, {"TaskID", "Behavior"}},
    {TASKS, "#11", TL_ACT_RESUME, 0, {"TaskID"}},
    {TASKS, "#13", TL_ACT_TASK_DONE},
    {TASKS, NULL, TL_ACT_IGNORE},

    {CLR, "Exception/Start", TL_ACT_EXCEPTION, 0, {"ExceptionType", "ExceptionMessage"}},
    {CLR, "Contention/Start", TL_ACT_STEP_START, TL_STEP_WAIT, .name = "Lock"},
    {CLR, "Contention/Stop", TL_ACT_STEP_STOP, TL_STEP_WAIT, .name = "Lock"},
    {CLR, "WaitHandleWait/Start", TL_ACT_STEP_START, TL_STEP_WAIT, .name = "Wait handle"},
    {CLR, "WaitHandleWait/Stop", TL_ACT_STEP_STOP, TL_STEP_WAIT, .name = "Wait handle"},
    {CLR, "#57", TL_ACT_IDLE},
    {CLR, NULL, TL_ACT_PLAIN},
    {CLR "Private", NULL, TL_ACT_IGNORE},
    {CLR "Rundown", NULL, TL_ACT_IGNORE},
    {"Windows Kernel", NULL, TL_ACT_IGNORE},

    /* The collector writes these in the name of a thread and an activity, which did nothing at that moment. */
    {"Tracelark", "Stop", TL_ACT_RULE_FIRED, 0, {"rule", "start_ms"}},
    {"Tracelark", NULL, TL_ACT_IGNORE},
};

/* Recorders differ in where they put a slash, and .NET has changed dashes into dots. */
static gboolean is_same_name(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += *a == '/';
        b += *b == '/';
        if ((*a == '-' ? '.' : *a) != (*b == '-' ? '.' : *b))
            return FALSE;
        if (*a == '\0')
            return TRUE;
    }
}

static const struct Known *find_known(const TlType *type)
{
    for (const struct Known *one = known; one < known + G_N_ELEMENTS(known); one++) {
        if (is_same_name(one->provider, type->provider) &&
            (one->event == NULL || (one->event[0] == '#' ? g_ascii_strtoll(one->event + 1, NULL, 10) == type->stored->id
                                                         : is_same_name(one->event, type->event_name))))
            return one;
    }
    return NULL;
}

static gboolean is_layer(const struct Known *one)
{
    return one != NULL && (one->act == TL_ACT_BEGIN || one->act == TL_ACT_END || one->act == TL_ACT_KESTREL_END ||
                           one->act == TL_ACT_LOGGED);
}

gboolean tl_requests_has_data(const TlTrace *trace)
{
    for (guint32 i = 0; i < tl_trace_get_n_types(trace); i++)
        if (tl_trace_get_type(trace, i)->count > 0 && is_layer(find_known(tl_trace_get_type(trace, i))))
            return TRUE;
    return FALSE;
}

const char *tl_requests_explain_none(const TlTrace *trace)
{
    gboolean was_recorded = FALSE, was_left_out = FALSE;
    for (guint32 i = 0; i < tl_trace_get_n_types(trace); i++) {
        const TlType *type = tl_trace_get_type(trace, i);
        if (tl_type_was_recorded(type) && is_layer(find_known(type))) {
            was_recorded = TRUE;
            was_left_out |= tl_coverage_lacks_type(type);
        }
    }
    if (was_left_out)
        return _("This saved selection lacks the events of the web requests. Open the original trace.");
    return was_recorded ? _("The web server served no requests in the time that this trace covers.")
                        : _("This trace has no web requests. They come from IIS, HTTP.sys or "
                            "Microsoft.AspNetCore.Hosting, as in --profile=web.");
}

static void describe_pair(TlRequestRule *rule, const TlType *type, const TlPairKind *kind)
{
    static const char *const namers[] = {"ModuleName", "FilterName", "DllName"};
    const char *slash = strrchr(kind->name, '/');
    rule->act = rule->pair->role == TL_ROLE_START ? TL_ACT_STEP_START : TL_ACT_STEP_STOP;
    rule->detail = rule->native ? TL_STEP_STAGE : TL_STEP_ACTIVITY;
    rule->name = rule->native && slash != NULL ? slash + 1 : kind->name;
    rule->family = rule->pair->kind;
    for (guint i = 0; rule->native && rule->fields[0] == NULL && i < G_N_ELEMENTS(namers); i++)
        rule->fields[0] = tl_layout_find_field(type->layout, namers[i]);
    if (rule->fields[0] != NULL) {
        rule->detail = TL_STEP_MODULE;
        rule->fields[1] = tl_layout_find_field(type->layout, "Notification");
    }
}

static void describe_known(TlRequestRule *rule, const TlType *type, const struct Known *one)
{
    const char *family = one->name != NULL ? one->name : one->provider;
    rule->act = one->act;
    rule->detail = one->detail;
    rule->name = one->name;
    rule->family = tl_hash_bytes(family, strlen(family));
    rule->is_http_sys = g_str_equal(one->provider, HTTP);
    rule->native |= rule->is_http_sys;
    for (guint i = 0; i < TL_RULE_FIELDS; i++)
        rule->fields[i] = one->fields[i] != NULL ? tl_layout_find_field(type->layout, one->fields[i]) : NULL;
    if (rule->act == TL_ACT_DIAGNOSTIC && (rule->fields[0] == NULL || rule->fields[1] == NULL))
        rule->act = TL_ACT_IGNORE;
}

TlRequestRule *tl_request_rules_new(TlTrace *trace, guint *layers, gboolean *has_work)
{
    const TlPairRules *pairs = tl_pair_rules_get(trace);
    TlRequestRule *rules = g_new0(TlRequestRule, tl_trace_get_n_types(trace) + 1);
    *layers = 0;
    *has_work = FALSE;
    for (guint32 i = 0; i < tl_trace_get_n_types(trace); i++) {
        const TlType *type = tl_trace_get_type(trace, i);
        const struct Known *one = tl_type_was_recorded(type) ? find_known(type) : NULL;
        TlRequestRule *rule = &rules[i];
        rule->pair = &pairs->rules[i];
        rule->native =
            rule->pair->context != NULL && (g_str_has_prefix(type->provider, "IIS_") ||
                                            g_str_equal(type->provider, ASP_NET) || g_str_equal(type->provider, ASP));
        const TlPairKind *kind =
            rule->pair->role != TL_ROLE_NONE ? &g_array_index(pairs->kinds, TlPairKind, rule->pair->kind) : NULL;
        if (type->stored->flags & TL_TYPE_CPU_SAMPLE)
            rule->act = TL_ACT_CPU_SAMPLE;
        else if (type->stored->flags & TL_TYPE_WALL_SAMPLE)
            rule->act = TL_ACT_WALL_SAMPLE;
        else if (!tl_type_was_recorded(type) || type->stored->flags & (TL_TYPE_SAMPLE | TL_TYPE_STACK_RECORD))
            rule->act = TL_ACT_IGNORE;
        else if (one != NULL)
            describe_known(rule, type, one);
        else if (kind != NULL && kind->flags == 0)
            describe_pair(rule, type, kind);
        else
            rule->act = TL_ACT_PLAIN;
        if (type->count == 0 && tl_coverage_lacks_type(type))
            continue;
        *layers |= is_layer(one) ? 1U << one->detail : 0;
        *has_work |= is_layer(one) || rule->act == TL_ACT_DIAGNOSTIC || rule->act == TL_ACT_CALL_START;
    }
    return rules;
}
