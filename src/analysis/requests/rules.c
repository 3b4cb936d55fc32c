#include "analysis/requests/rules.h"

#include "facts/coverage.h"

const char *const tl_layer_words[TL_N_LAYERS + 1] = {
    "http.sys",          "iis",     "asp.net", "asp",      "hosting",
    "diagnostic-source", "kestrel", "iis-log", "log-file", "http-error-log"};
static const char *const kind_words[TL_N_WORDS + 1] = {"sql",   "outgoing_call", "lock",         "handle",
                                                       "futex", "client-sends",  "client-reads", "thread-pool"};

static const char *const kinds[TL_N_REQUEST_FACTS] = {
    [TL_FACT_REQUEST_UNRELATED] = "request.unrelated",
    [TL_FACT_REQUEST_OTHER] = "request.other",
    [TL_FACT_REQUEST_START] = "request.start",
    [TL_FACT_REQUEST_STOP] = "request.stop",
    [TL_FACT_REQUEST_RESPONSE] = "request.response",
    [TL_FACT_REQUEST_REFUSED] = "request.refused",
    [TL_FACT_REQUEST_LOGGED] = "request.logged",
    [TL_FACT_REQUEST_DETAILS] = "request.details",
    [TL_FACT_SPAN] = "request.span",
    [TL_FACT_LOG] = "request.log",
    [TL_FACT_CHILD_START] = "request.child_start",
    [TL_FACT_CHILD_STOP] = "request.child_stop",
    [TL_FACT_TRANSFER] = "request.transfer",
    [TL_FACT_COLLECTION_STOP] = "collection.stop",
    [TL_FACT_ERROR_STATUS] = "request.error_status",
    [TL_FACT_UNHANDLED] = "request.unhandled",
    [TL_FACT_SCRIPT_ERROR] = "request.script_error",
    [TL_FACT_EXCEPTION] = "exception",
    [TL_FACT_STAGE] = "request.stage",
    [TL_FACT_QUEUE_ENTER] = "queue.enter",
    [TL_FACT_QUEUE_LEAVE] = "queue.leave",
    [TL_FACT_STEP_START] = "lock.start",
    [TL_FACT_STEP_STOP] = "lock.stop",
    [TL_FACT_CALL_CREATE] = "call.create",
    [TL_FACT_CALL_START] = "call.start",
    [TL_FACT_CALL_RETURNED] = "call.returned",
    [TL_FACT_CALL_FAILED] = "call.failed",
    [TL_FACT_CALL_STOP] = "call.stop",
    [TL_FACT_CALL_HEADERS] = "call.headers",
    [TL_FACT_CALL_BODY] = "call.body",
    [TL_FACT_CALL_DEQUEUED] = "call.dequeued",
    [TL_FACT_CALL_CONNECTED] = "call.connected",
    [TL_FACT_TASK_BEGIN] = "task.begin",
    [TL_FACT_TASK_END] = "task.end",
    [TL_FACT_TASK_WAIT] = "task.wait",
    [TL_FACT_TASK_RESUME] = "task.resume",
    [TL_FACT_TASK_RUN] = "task.run",
    [TL_FACT_TASK_DONE] = "task.done",
    [TL_FACT_TASK_ENTER] = "task.enter",
    [TL_FACT_TASK_LEAVE] = "task.leave",
    [TL_FACT_POOL_ENQUEUE] = "pool.enqueue",
    [TL_FACT_POOL_DEQUEUE] = "pool.dequeue",
    [TL_FACT_POOL_IDLE] = "pool.idle",
    [TL_FACT_TIMER_SET] = "timer.set",
    [TL_FACT_TIMER_FIRE] = "timer.fire",
    [TL_FACT_SOCKET_READ] = "socket.read",
    [TL_FACT_JIT_START] = "jit.start",
    [TL_FACT_JIT_STOP] = "jit.stop",
    [TL_FACT_ALLOCATION_TICK] = "allocation.tick",
    [TL_FACT_ALLOCATION_RANDOM] = "allocation.random",
};

static const TlFactMember members[TL_N_REQUEST_MEMBERS] = {
    [TL_MEMBER_LAYER] = {"layer", tl_layer_words},
    [TL_MEMBER_METHOD] = {"method"},
    [TL_MEMBER_URL] = {"url"},
    [TL_MEMBER_QUERY] = {"query"},
    [TL_MEMBER_QUERY_SUFFIX] = {"query_suffix"},
    [TL_MEMBER_REQUEST_ID] = {"request_id"},
    [TL_MEMBER_QUEUE] = {"queue"},
    [TL_MEMBER_REPEATS] = {"repeats"},
    [TL_MEMBER_STATUS] = {"status"},
    [TL_MEMBER_SUBSTATUS] = {"substatus"},
    [TL_MEMBER_BYTES_SENT] = {"bytes_sent"},
    [TL_MEMBER_BYTES_RECEIVED] = {"bytes_received"},
    [TL_MEMBER_DURATION_MS] = {"duration_ms"},
    [TL_MEMBER_CLIENT_ADDRESS] = {"client_address"},
    [TL_MEMBER_CLIENT_PORT] = {"client_port"},
    [TL_MEMBER_SITE] = {"site"},
    [TL_MEMBER_WIN32_STATUS] = {"win32_status"},
    [TL_MEMBER_TRACE_ID] = {"trace_id"},
    [TL_MEMBER_PARENT_ID] = {"parent_id"},
    [TL_MEMBER_ROUTE] = {"route"},
    [TL_MEMBER_ROUTE_VALUES] = {"route_values"},
    [TL_MEMBER_REASON] = {"reason"},
    [TL_MEMBER_RULE] = {"rule"},
    [TL_MEMBER_START_MS] = {"start_ms"},
    [TL_MEMBER_NEW_ID] = {"new_id"},
    [TL_MEMBER_NAME] = {"name"},
    [TL_MEMBER_TEXT] = {"text"},
    [TL_MEMBER_TYPE] = {"type"},
    [TL_MEMBER_MESSAGE] = {"message"},
    [TL_MEMBER_KIND] = {"kind", kind_words},
    [TL_MEMBER_LIBRARY] = {"library"},
    [TL_MEMBER_KEY] = {"key"},
    [TL_MEMBER_SCHEME] = {"scheme"},
    [TL_MEMBER_HOST] = {"host"},
    [TL_MEMBER_PORT] = {"port"},
    [TL_MEMBER_SUCCEEDED] = {"succeeded"},
    [TL_MEMBER_ERROR] = {"error"},
    [TL_MEMBER_TASK] = {"task"},
    [TL_MEMBER_AWAITER] = {"awaiter"},
    [TL_MEMBER_BLOCKS] = {"blocks"},
    [TL_MEMBER_FOR_POOL] = {"for_pool"},
    [TL_MEMBER_OWNER] = {"owner"},
    [TL_MEMBER_PEER] = {"peer"},
    [TL_MEMBER_WAITED] = {"waited"},
    [TL_MEMBER_BYTES] = {"bytes"},
    [TL_MEMBER_OBJECT_BYTES] = {"object_bytes"},
    [TL_MEMBER_INTERVAL] = {"interval"},
};

const TlFactSet tl_request_facts = TL_FACT_SET(kinds, members);

/* A second set, since an event is only one fact of a set. */
enum {
    IN_ACTIVITY,
    IN_CONTEXT
};
static const char *const id_places[] = {[IN_ACTIVITY] = "activity", [IN_CONTEXT] = "context", NULL};
static const char *const id_kinds[] = {"request.native_id"};
static const TlFactMember id_members[] = {{"in", id_places}};
static const TlFactSet id_facts = TL_FACT_SET(id_kinds, id_members);

#define LAYER_FACTS (TL_KIND(TL_FACT_REQUEST_START) | TL_KIND(TL_FACT_REQUEST_STOP) | TL_KIND(TL_FACT_REQUEST_LOGGED))

static gboolean is_single_kind(TlFactKinds set)
{
    return (set & (set - 1)) == 0;
}

gboolean tl_requests_has_data(const TlTrace *trace)
{
    return tl_binder_has_events(tl_binder_get(trace, &tl_request_facts), LAYER_FACTS);
}

const char *tl_requests_explain_none(const TlTrace *trace)
{
    const TlBinder *binder = tl_binder_get(trace, &tl_request_facts);
    gboolean was_recorded = FALSE, was_left_out = FALSE;
    for (guint32 i = 0; i < tl_trace_get_n_types(trace); i++) {
        TlFactKinds possible = tl_binder_get_kinds(binder, i);
        if (possible & LAYER_FACTS && is_single_kind(possible)) {
            was_recorded = TRUE;
            was_left_out |= tl_coverage_lacks_type(tl_trace_get_type(trace, i));
        }
    }
    if (was_left_out)
        return _("This saved selection lacks the events of the web requests. Open the original trace.");
    return was_recorded ? _("The web server served no requests in the time that this trace covers.")
                        : _("This trace has no web requests. They come from IIS, HTTP.sys or "
                            "ASP.NET Core, as in --profile=web.");
}

static guint64 hash_text(const char *text)
{
    return tl_hash_bytes(text, strlen(text));
}

/* For a type that may be the Start or Stop of an activity, or of a stage or module of IIS. */
static void describe_pair(TlRequestRule *rule, const TlPairRules *pairs)
{
    const TlPairKind *kind = rule->pair->role != TL_PAIR_NONE ? tl_pair_rules_get_kind(pairs, rule->pair->kind) : NULL;
    if (kind == NULL || kind->flags != 0) {
        rule->fact.kind = TL_FACT_REQUEST_OTHER;
        return;
    }
    const char *slash = strrchr(kind->name, '/');
    if (rule->fact.kind != TL_FACT_CALL_HEADERS && rule->fact.kind != TL_FACT_CALL_BODY)
        rule->fact.kind = rule->pair->role == TL_PAIR_START ? TL_FACT_STEP_START : TL_FACT_STEP_STOP;
    rule->step_kind = !rule->native                                            ? TL_STEP_ACTIVITY
                      : tl_fact_get_field(&rule->fact, TL_MEMBER_NAME) != NULL ? TL_STEP_MODULE
                                                                               : TL_STEP_STAGE;
    rule->name = rule->native && slash != NULL ? slash + 1 : kind->name;
}

static TlRequestRule describe_type(TlTrace *trace, const TlBinder *binder, const TlBinder *ids, guint32 index)
{
    const TlPairRules *pairs = tl_pair_rules_get(trace);
    const TlType *type = tl_trace_get_type(trace, index);
    TlRequestRule rule = {
        .fact.kind = TL_FACT_STAGE, .family = hash_text(type->provider), .pair = &pairs->rules[index]};
    if (!tl_type_was_recorded(type) ||
        type->stored->flags & (TL_TYPE_SAMPLE | TL_TYPE_STACK_RECORD | TL_TYPE_CPU_SAMPLE | TL_TYPE_WALL_SAMPLE)) {
        rule.fact.kind = type->stored->flags & TL_TYPE_CPU_SAMPLE    ? TL_FACT_CPU_SAMPLE
                         : type->stored->flags & TL_TYPE_WALL_SAMPLE ? TL_FACT_WALL_SAMPLE
                                                                     : TL_FACT_REQUEST_UNRELATED;
        return rule;
    }
    TlFact id;
    if (tl_binder_match_type(ids, index, &id)) {
        rule.is_http_sys = tl_fact_get_uint(&id, 0, IN_CONTEXT) == IN_ACTIVITY;
        rule.native = rule.is_http_sys || rule.pair->context != NULL;
    }
    tl_binder_match_type(binder, index, &rule.fact);
    rule.varies = !is_single_kind(tl_binder_get_kinds(binder, index));
    TlRequestFact kind = rule.fact.kind;
    if (kind == TL_FACT_STAGE || kind == TL_FACT_CALL_HEADERS || kind == TL_FACT_CALL_BODY) {
        describe_pair(&rule, pairs);
    } else if (kind == TL_FACT_STEP_START || kind == TL_FACT_STEP_STOP) {
        TlKindWord word = tl_fact_get_uint(&rule.fact, TL_MEMBER_KIND, TL_WORD_FUTEX);
        /* A futex is also what idle threads wait on. */
        if (word == TL_WORD_FUTEX)
            return (TlRequestRule){.fact.kind = TL_FACT_REQUEST_UNRELATED};
        rule.step_kind = TL_STEP_WAIT;
        rule.name = word == TL_WORD_LOCK ? TL_WAIT_FOR_LOCK : TL_WAIT_FOR_HANDLE;
        rule.family = hash_text(rule.name);
    }
    return rule;
}

TlRequestRules *tl_request_rules_new(TlTrace *trace)
{
    const TlBinder *binder = tl_binder_get(trace, &tl_request_facts), *ids = tl_binder_get(trace, &id_facts);
    TlRequestRules *rules = g_malloc0(sizeof *rules + tl_trace_get_n_types(trace) * sizeof(TlRequestRule));
    for (guint32 i = 0; i < tl_trace_get_n_types(trace); i++) {
        const TlType *type = tl_trace_get_type(trace, i);
        const TlRequestRule *rule = &rules->rules[i];
        rules->rules[i] = describe_type(trace, binder, ids, i);
        rules->lacks_stops |= rule->fact.kind == TL_FACT_REQUEST_STOP && tl_coverage_lacks_type(type);
        if (type->count == 0 && tl_coverage_lacks_type(type))
            continue;
        if (TL_KIND(rule->fact.kind) & LAYER_FACTS && !rule->varies)
            rules->layers |= TL_LAYER_BIT(tl_fact_get_uint(&rule->fact, TL_MEMBER_LAYER, 0));
        rules->has_work |=
            (tl_binder_get_kinds(binder, i) & (LAYER_FACTS | TL_KIND(TL_FACT_CALL_START) | TL_KIND(TL_FACT_SPAN))) != 0;
    }
    rules->has_task_ends = tl_binder_has_events(binder, TL_KIND(TL_FACT_TASK_DONE));
    rules->has_task_runs = tl_binder_has_events(binder, TL_KIND(TL_FACT_TASK_ENTER));
    rules->has_socket_reads = tl_binder_has_events(binder, TL_KIND(TL_FACT_SOCKET_READ));
    return rules;
}
