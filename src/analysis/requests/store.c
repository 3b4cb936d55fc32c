#include "analysis/requests/store.h"

#include "analysis/activities/slice-context.h"
#include "analysis/requests/builder/resolved-stacks.h"
#include "analysis/requests/logs/lines.h"
#include "analysis/requests/outline.h"
#include "analysis/requests/path/blame.h"
#include "analysis/requests/routes/routes.h"
#include "analysis/sources.h"
#include "base/search.h"

#define DETAIL_MEMORY (16 << 20)

static const char *const causes[TL_N_CAUSES][2] = {
    {"module", N_("Module")},
    {"activity", N_("Activity")},
    {"sql", N_("SQL")},
    {"outgoing_call", N_("Outgoing call")},
    {"cpu", N_("CPU")},
    {"blocked", N_("Blocked")},
    {"cpu_wait", N_("Waiting for a CPU")},
    {"gc", N_("Garbage collection")},
    {"timer", N_("Timer")},
    {"queue", N_("Other code")},
    {"connection_wait", N_("Waiting for a connection")},
    {"network", N_("Network")},
    {"client", N_("Client")},
    {"thread_pool", N_("Thread pool")},
    {"jit", N_("JIT compilation")},
    {"throttled", N_("CPU quota")},
    {"await", N_("Await")},
    {"unexplained", N_("Unexplained")},
};

const char *tl_cause_get_word(TlCause cause)
{
    return causes[cause][0];
}

const char *tl_cause_get_label(TlCause cause)
{
    return _(causes[cause][1]);
}

const char *tl_outcome_get_word(TlOutcome outcome)
{
    static const char *const words[TL_N_OUTCOMES] = {"success", "failure", "incomplete", "unknown"};
    return words[outcome];
}

const char *tl_layer_get_name(TlLayer layer)
{
    static const char *const names[TL_N_LAYERS] = {
        "HTTP.sys",         "IIS",     "ASP.NET",     "ASP",     "ASP.NET Core",
        "DiagnosticSource", "Kestrel", "IIS-Logging", "IIS log", "HTTPERR"};
    return names[layer];
}

/* Files with one host name are one machine. Files with none are told apart even if they are called alike. */
static void name_machines(TlRequests *requests)
{
    const TlCatalog *catalog = requests->catalog;
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree guint8 *has_host_name = g_new0(guint8, catalog->sources->len + 1);
    for (guint32 i = 0; i < catalog->sources->len; i++)
        has_host_name[tl_catalog_get_source(catalog, i)->host] |= tl_catalog_get_source(catalog, i)->machine != NULL;
    for (guint32 i = 0; i < catalog->sources->len; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        gboolean is_named = has_host_name[source->host];
        const char *label = tl_source_get_machine_label(catalog, i);
        label = label != NULL ? label : "";
        gpointer number;
        gboolean is_taken = g_hash_table_lookup_extended(numbers, label, NULL, &number);
        if (source->host < i) {
            requests->source_machines[i] = requests->source_machines[source->host];
        } else if (is_taken && is_named) {
            requests->source_machines[i] = (guint16)GPOINTER_TO_UINT(number);
        } else {
            g_autofree char *name = is_taken ? g_strdup_printf("%s (%u)", label, i + 1) : g_strdup(label);
            char *kept = g_string_chunk_insert(requests->strings, name);
            requests->source_machines[i] = (guint16)requests->machines->len;
            requests->is_machine_named[requests->machines->len] = (guint8)is_named;
            g_hash_table_insert(numbers, kept, GUINT_TO_POINTER(requests->machines->len));
            g_ptr_array_add(requests->machines, kept);
        }
    }
}

TlRequests *tl_requests_new(const TlTrace *trace)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    TlRequests *requests = g_new(TlRequests, 1);
    *requests = (TlRequests){
        .trace = trace,
        .catalog = catalog,
        .list = g_array_new(FALSE, FALSE, sizeof(TlRequest)),
        .reach = g_array_new(FALSE, FALSE, sizeof(gint64)),
        .slowest = g_array_new(FALSE, FALSE, sizeof(TlSlowRequest)),
        .loose_calls = g_array_new(FALSE, FALSE, sizeof(TlLooseCall)),
        .paths = g_array_new(FALSE, FALSE, sizeof(TlRequestPath)),
        .path_numbers = g_hash_table_new(g_str_hash, g_str_equal),
        .routes = g_array_new(FALSE, FALSE, sizeof(TlRequestRoute)),
        .names = g_ptr_array_new(),
        .name_numbers = g_hash_table_new(g_str_hash, g_str_equal),
        .machines = g_ptr_array_new(),
        .source_machines = g_new0(guint16, catalog->sources->len + 1),
        .is_machine_named = g_new0(guint8, catalog->sources->len + 1),
        .servers = g_array_new(FALSE, FALSE, sizeof(TlRequestServer)),
        .thread_uses = g_array_new(FALSE, FALSE, sizeof(TlThreadUse)),
        .pool_threads = g_array_new(FALSE, FALSE, sizeof(TlPoolThread)),
        .connection_waits = g_array_new(FALSE, FALSE, sizeof(TlConnectionWait)),
        .resolved_stacks = g_array_new(FALSE, FALSE, sizeof(TlResolvedStack)),
        .strings = g_string_chunk_new(1 << 16),
        .details = tl_spill_new(MIN(DETAIL_MEMORY, tl_spill_get_budget())),
    };
    g_array_append_vals(requests->paths, &(TlRequestPath){NULL}, 1);
    g_array_append_vals(requests->routes, &(TlRequestRoute){.median = TL_NO_TIME}, 1);
    g_ptr_array_add(requests->names, NULL);
    name_machines(requests);
    for (guint32 type = 0; type < catalog->types->len; type++)
        requests->lacks_events |= tl_coverage_lacks_type(tl_trace_get_type(trace, type));
    for (guint32 source = 0; source < catalog->sources->len; source++)
        requests->may_lack_events |= (tl_catalog_get_source(catalog, source)->selected_by & ~TL_SELECTED_BY_TIME) != 0;
    return requests;
}

void tl_requests_free(TlRequests *requests)
{
    g_array_unref(requests->list);
    g_array_unref(requests->reach);
    g_array_unref(requests->slowest);
    g_array_unref(requests->loose_calls);
    g_array_unref(requests->paths);
    g_hash_table_unref(requests->path_numbers);
    g_array_unref(requests->routes);
    tl_id_map_clear(&requests->route_numbers);
    tl_id_map_clear(&requests->callees);
    g_ptr_array_unref(requests->names);
    g_hash_table_unref(requests->name_numbers);
    g_ptr_array_unref(requests->machines);
    g_free(requests->source_machines);
    g_free(requests->is_machine_named);
    g_clear_pointer(&requests->lines, tl_log_lines_free);
    g_array_unref(requests->servers);
    tl_id_map_clear(&requests->interned_numbers);
    tl_id_map_clear(&requests->server_numbers);
    g_array_unref(requests->thread_uses);
    g_array_unref(requests->pool_threads);
    g_array_unref(requests->connection_waits);
    g_clear_pointer(&requests->throttling, g_array_unref);
    g_string_chunk_free(requests->strings);
    tl_spill_free(requests->details);
    g_array_unref(requests->resolved_stacks);
    g_free(requests);
}

guint32 tl_requests_find_name(const TlRequests *requests, const char *name)
{
    return name != NULL ? GPOINTER_TO_UINT(g_hash_table_lookup(requests->name_numbers, name)) : 0;
}

guint32 tl_requests_find_interned(const TlRequests *requests, const char *text)
{
    return tl_id_map_get(&requests->interned_numbers, (guintptr)text);
}

const char *tl_requests_intern(TlRequests *requests, const char *text)
{
    guint32 number = tl_requests_find_name(requests, text);
    if (number != 0 || text == NULL)
        return g_ptr_array_index(requests->names, number);
    char *kept = g_string_chunk_insert(requests->strings, text);
    g_hash_table_insert(requests->name_numbers, kept, GUINT_TO_POINTER(requests->names->len));
    tl_id_map_set(&requests->interned_numbers, (guintptr)kept, requests->names->len);
    g_ptr_array_add(requests->names, kept);
    return kept;
}

TlCoverageScope tl_request_get_scope(const TlRequest *request, guint32 source)
{
    return (TlCoverageScope){
        .source = source, .only_source = TRUE, .events = TL_EVENTS_DOTNET, .cpu = -1, .process = request->process};
}

gboolean tl_requests_admit(TlRequests *requests, TlRequest *request, guint32 source)
{
    request->source = source;
    request->seen = (TlStretch){request->start, request->end};
    if (!tl_slice_clip(requests->trace, source, &request->seen))
        return FALSE;
    guint64 key = (guint64)source << 32 | request->process;
    /* A file of one request does not tell how many others there were, so its time gives no rate. */
    if (request->layers != 0 && tl_id_map_get(&requests->server_numbers, key) == 0 &&
        !(tl_catalog_get_source(requests->catalog, source)->flags & TL_SOURCE_ONE_REQUEST)) {
        TlRequestServer server = {tl_request_get_scope(request, source),
                                  request->layers == TL_LAYER_BIT(TL_LAYER_HTTP_ERROR_LOG)};
        tl_id_map_set(&requests->server_numbers, key, g_array_append_val(requests->servers, server)->len);
    }
    return TRUE;
}

guint32 tl_requests_add_path(TlRequests *requests, const char *text)
{
    guint32 number = GPOINTER_TO_UINT(g_hash_table_lookup(requests->path_numbers, text));
    if (number != 0)
        return number;
    char *kept = g_string_chunk_insert(requests->strings, text);
    g_hash_table_insert(requests->path_numbers, kept, GUINT_TO_POINTER(requests->paths->len));
    return g_array_append_vals(requests->paths, &(TlRequestPath){kept}, 1)->len - 1;
}

void tl_requests_set_url(TlRequests *requests, TlRequest *request, const char *url)
{
    if (url == NULL)
        return;
    gsize length = strcspn(url, "?");
    g_autofree char *cut = url[length] != '\0' ? g_strndup(url, length) : NULL;
    request->path_number = tl_requests_add_path(requests, cut != NULL ? cut : url);
    request->path = g_array_index(requests->paths, TlRequestPath, request->path_number).text;
    request->url = cut != NULL ? g_string_chunk_insert(requests->strings, url) : request->path;
}

const char *tl_site_find_id(const char *site)
{
    site = site != NULL && g_ascii_strncasecmp(site, "W3SVC", strlen("W3SVC")) == 0 ? site + strlen("W3SVC") : site;
    return site != NULL && g_ascii_isdigit(site[0]) ? site : NULL;
}

gboolean tl_requests_may_share_machine(const TlRequests *requests, const TlRequest *a, const TlRequest *b)
{
    return a->machine == b->machine || !requests->is_machine_named[a->machine] ||
           !requests->is_machine_named[b->machine];
}

void tl_requests_add_details(TlRequests *requests, TlRequest *request, const TlRequest *other)
{
    request->layers |= other->layers;
    request->method = request->method != NULL ? request->method : other->method;
    request->client = request->client != NULL ? request->client : tl_requests_intern(requests, other->client);
    request->site = request->site != NULL ? request->site : other->site;
    request->status = request->status != 0 ? request->status : other->status;
    request->substatus = request->substatus != 0 ? request->substatus : other->substatus;
    if (other->has_win32_status) {
        request->win32_status = other->win32_status;
        request->has_win32_status = true;
    }
    request->bytes_sent = request->bytes_sent >= 0 ? request->bytes_sent : other->bytes_sent;
    request->bytes_received = request->bytes_received >= 0 ? request->bytes_received : other->bytes_received;
}

const char *tl_url_find_path(const char *url, gsize *length)
{
    const char *slash = url + strcspn(url, "/?");
    if (slash > url && g_str_has_prefix(slash - 1, "://"))
        url = slash + 2 + strcspn(slash + 2, "/?");
    *length = strcspn(url, "?");
    return url;
}

int tl_request_compare_starts(const void *first, const void *second)
{
    const TlRequest *a = first, *b = second;
    return a->start != b->start ? tl_compare_times(&a->start, &b->start)
                                : (a->first_event > b->first_event) - (a->first_event < b->first_event);
}

static guint64 get_callee_key(const TlRequest *request, guint64 span_id)
{
    return tl_hash_mix(tl_hash_bytes(request->trace_id, strlen(request->trace_id)), span_id);
}

guint32 tl_requests_find_callee(const TlRequests *requests, const TlRequest *caller, const TlStep *call)
{
    guint32 number = call->span_id != 0 && caller->trace_id != NULL
                         ? tl_id_map_get(&requests->callees, get_callee_key(caller, call->span_id))
                         : 0;
    return number != 0 && tl_requests_get_one(requests, number) != caller ? number : 0;
}

void tl_requests_set_outcome(TlRequests *requests, TlRequest *request)
{
    /* A log that lacks the duration has seen the whole request all the same. */
    gboolean is_whole =
        tl_request_get_duration(request) != TL_NO_TIME || request->layers == TL_LAYER_BIT(TL_LAYER_LOG_FILE);
    /* IIS logs the status 0 if the connection broke before there was a response. */
    gboolean broke_off = request->flags & TL_REQUEST_ABORTED || (request->status == 0 && request->win32_status != 0);
    request->outcome = request->status >= 400 || broke_off ? TL_OUTCOME_FAILURE
                       : !is_whole                         ? TL_OUTCOME_INCOMPLETE
                       : request->status == 0              ? TL_OUTCOME_UNKNOWN
                                                           : TL_OUTCOME_SUCCESS;
    if (request->outcome == TL_OUTCOME_FAILURE && request->failure == NULL) {
        g_autofree char *status = request->status >= 400 ? tl_request_dup_status(request) : g_strdup("aborted");
        request->failure = tl_requests_intern(requests, status);
    }
}

static void add_if_slowest(GArray *slowest, TlSlowRequest request)
{
    guint at = slowest->len;
    while (at > 0 && g_array_index(slowest, TlSlowRequest, at - 1).lasted < request.lasted)
        at--;
    if (at < TL_N_SLOWEST) {
        g_array_insert_val(slowest, at, request);
        g_array_set_size(slowest, MIN(slowest->len, TL_N_SLOWEST));
    }
}

void tl_requests_give_number(TlRequests *requests, const TlRequest *request)
{
    GArray *reach = requests->reach;
    if (requests->count++ % TL_REQUESTS_RUN == 0)
        g_array_append_vals(reach,
                            &(gint64){reach->len > 0 ? g_array_index(reach, gint64, reach->len - 1) : G_MININT64}, 1);
    gint64 *latest = &g_array_index(reach, gint64, reach->len - 1);
    *latest = MAX(*latest, request->end);
    if (request->parent_span != 0)
        tl_id_map_set(&requests->callees, get_callee_key(request, request->parent_span), requests->count);
    if (request->route != 0 && tl_request_get_duration(request) != TL_NO_TIME)
        tl_percentiles_add(requests->durations, request->route, tl_request_get_duration(request));
    add_if_slowest(requests->slowest, (TlSlowRequest){request->end - request->start, requests->count});
}

gboolean tl_requests_finish(TlRequests *requests, const TlTask *task, GError **error)
{
    GArray *list = requests->list;
    if (!tl_sort_array(list, tl_request_compare_starts, task, error) ||
        !tl_sort_array(requests->loose_calls, tl_compare_times, task, error) || !tl_blame_finish(requests, task, error))
        return FALSE;
    for (guint i = 0; i < list->len; i++)
        tl_requests_set_outcome(requests, &g_array_index(list, TlRequest, i));
    g_autoptr(TlRouteInference) routes = tl_route_inference_new(requests, task, error);
    if (routes == NULL)
        return FALSE;
    for (guint i = 0; i < list->len; i++)
        tl_route_inference_apply(routes, &g_array_index(list, TlRequest, i));
    if (!tl_requests_find_usual_times(requests, task, error))
        return FALSE;
    requests->durations = tl_percentiles_new(task);
    for (guint i = 0; requests->lines == NULL && i < list->len; i++)
        tl_requests_give_number(requests, &g_array_index(list, TlRequest, i));
    gboolean ok = (requests->lines == NULL || tl_log_lines_merge(requests->lines, requests, routes, error)) &&
                  tl_requests_find_medians(requests, error);
    g_clear_pointer(&requests->durations, tl_percentiles_free);
    return ok;
}

gboolean tl_requests_lacks_events(const TlRequests *requests)
{
    return requests->lacks_events;
}

guint32 tl_requests_get_count(const TlRequests *requests)
{
    return requests->count;
}

const TlRequest *tl_requests_get_one(const TlRequests *requests, guint32 number)
{
    return requests->lines != NULL ? tl_log_lines_get(requests, number - 1)
                                   : &g_array_index(requests->list, TlRequest, number - 1);
}

const TlRequest *tl_requests_read_one(const TlRequests *requests, guint32 number, TlRequest *room)
{
    if (requests->lines == NULL)
        return tl_requests_get_one(requests, number);
    tl_log_lines_copy(requests, number - 1, room);
    return room;
}

guint32 tl_requests_find_first(const TlRequests *requests, gint64 time)
{
    guint run = (guint)TL_PARTITION_POINT(requests->reach->len, i, g_array_index(requests->reach, gint64, i) < time);
    guint32 number = MIN(run * TL_REQUESTS_RUN, requests->count) + 1;
    while (number <= requests->count && tl_requests_get_one(requests, number)->end < time)
        number++;
    return number;
}

guint32 tl_requests_find_again(const TlRequests *requests, const TlRequest *old)
{
    for (guint32 number = tl_requests_find_first(requests, old->start); number <= requests->count; number++) {
        const TlRequest *request = tl_requests_get_one(requests, number);
        if (request->start > old->start)
            break;
        if (request->start == old->start && request->thread == old->thread)
            return number;
    }
    return 0;
}

const TlRequestRoute *tl_requests_get_route(const TlRequests *requests, guint32 route)
{
    return &g_array_index(requests->routes, TlRequestRoute, route);
}

guint tl_requests_get_n_machines(const TlRequests *requests)
{
    return requests->machines->len;
}

const char *tl_requests_get_machine(const TlRequests *requests, guint machine)
{
    return g_ptr_array_index(requests->machines, machine);
}
