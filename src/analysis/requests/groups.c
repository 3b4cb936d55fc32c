#include "analysis/requests/groups.h"

#include "analysis/excerpt.h"
#include "analysis/requests/failures/failures.h"
#include "analysis/requests/store.h"
#include "base/bounds.h"

#define REQUESTS_PER_CHECK 65536 /* of whether the task is cancelled */

typedef struct {
    TlRequestTotals totals;
    gboolean has_outcome; /* some request has a status, or failed */
    guint32 member;       /* the number of one of its requests */
    guint64 key;
    guint machine;   /* 0 unless the groups are split by machine */
    gint64 key_time; /* the total of all the groups with its key, which differ in their machines */
} Group;

typedef struct {
    const TlRequests *requests;
    const GArray *numbers;
    TlRequestGrouping grouping; /* or TL_N_REQUEST_GROUPINGS for one group of all */
} Members;

static gboolean is_split_by_machine(TlRequestGrouping grouping)
{
    return grouping == TL_REQUESTS_BY_ROUTE || grouping == TL_REQUESTS_BY_URL;
}

static guint64 get_key(const Members *members, const TlRequest *request)
{
    const TlRequests *requests = members->requests;
    switch (members->grouping) {
    case TL_REQUESTS_BY_ROUTE:
        return tl_requests_find_interned(requests, tl_requests_get_route(requests, request->route)->text);
    case TL_REQUESTS_BY_URL:
        /* The paths of a log's lines are too many to be numbered. */
        return requests->lines != NULL && request->path != NULL ? tl_hash_bytes(request->path, strlen(request->path))
                                                                : request->path_number;
    case TL_REQUESTS_BY_MACHINE:
        return request->machine;
    case TL_REQUESTS_BY_CAUSE:
        return request->cause;
    case TL_REQUESTS_BY_FAILURE:
        return tl_requests_find_interned(requests, request->failure);
    default:
        return 0;
    }
}

static guint get_status_class(const TlRequest *request)
{
    return request->status < 600 ? request->status / 100 : 0;
}

/* The time that it is known to have lasted, or TL_NO_TIME. */
static gint64 get_lasted(const TlRequest *request)
{
    return request->end > request->start ? request->end - request->start : tl_request_get_duration(request);
}

static const TlRequestTotals no_totals = {
    .total = TL_NO_TIME, .p50 = TL_NO_TIME, .p95 = TL_NO_TIME, .p99 = TL_NO_TIME, .max = TL_NO_TIME};

static void add_member(Group *group, const TlRequest *request, guint32 number)
{
    TlRequestTotals *totals = &group->totals;
    totals->count++;
    totals->n_in_error_log += request->layers == TL_LAYER_BIT(TL_LAYER_HTTP_ERROR_LOG);
    totals->outcomes[request->outcome]++;
    totals->classes[get_status_class(request)]++;
    group->has_outcome |= request->status != 0 || request->outcome == TL_OUTCOME_FAILURE;
    totals->lacks_statuses = totals->outcomes[TL_OUTCOME_UNKNOWN] > 0 || !group->has_outcome;
    gint64 lasted = get_lasted(request);
    if (lasted != TL_NO_TIME)
        totals->total = CLAMP(totals->total, 0, TL_MAX_TIME) + MIN(lasted, TL_MAX_TIME);
    if (lasted > totals->max) {
        totals->max = lasted;
        totals->slowest = group->member = number;
    }
}

static int compare_keys(gconstpointer first, gconstpointer second)
{
    const Group *a = first, *b = second;
    return a->key != b->key ? (a->key > b->key ? 1 : -1) : (int)a->machine - (int)b->machine;
}

/* Groups, in the order of their keys and machines. */
static GArray *find_groups(const Members *members, const TlTask *task, GError **error)
{
    g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(Group));
    g_autoptr(TlPercentiles) percentiles = tl_percentiles_new(task);
    g_auto(TlIdMap) places = {0};
    for (guint i = 0; i < members->numbers->len; i++) {
        guint32 number = g_array_index(members->numbers, guint32, i);
        TlRequest room;
        const TlRequest *request = tl_requests_read_one(members->requests, number, &room);
        guint64 key = get_key(members, request);
        guint machine = is_split_by_machine(members->grouping) ? request->machine : 0;
        guint64 id = key ^ (guint64)machine << 32;
        guint32 place = tl_id_map_get(&places, id);
        if (place == 0) {
            place =
                g_array_append_vals(groups, &(Group){no_totals, .member = number, .key = key, .machine = machine}, 1)
                    ->len;
            tl_id_map_set(&places, id, place);
        }
        add_member(&g_array_index(groups, Group, place - 1), request, number);
        if (tl_request_get_duration(request) != TL_NO_TIME)
            tl_percentiles_add(percentiles, place - 1, tl_request_get_duration(request));
        if (i % REQUESTS_PER_CHECK == 0 && !tl_task_check(task, error))
            return NULL;
    }
    const TlGroupPercentiles *found = tl_percentiles_finish(percentiles, groups->len, error);
    for (guint i = 0; found != NULL && i < groups->len; i++) {
        TlRequestTotals *totals = &g_array_index(groups, Group, i).totals;
        totals->p50 = found[i].p50;
        totals->p95 = found[i].p95;
        totals->p99 = found[i].p99;
    }
    return found != NULL && tl_sort_array(groups, compare_keys, task, error) ? g_steal_pointer(&groups) : NULL;
}

gboolean tl_requests_sum(TlTrace *trace, const GArray *list, TlRequestTotals *result, const TlTask *task,
                         GError **error)
{
    g_autoptr(GArray) groups =
        find_groups(&(Members){tl_requests_peek(trace), list, TL_N_REQUEST_GROUPINGS}, task, error);
    if (groups != NULL)
        *result = groups->len > 0 ? g_array_index(groups, Group, 0).totals : no_totals;
    return groups != NULL;
}

static const char *explain_unknown_failures(const TlRequests *requests, gboolean has_any_status)
{
    if (requests->may_lack_events)
        return _("Status not recorded, or left out of this saved selection: it is unknown how many requests failed.");
    return has_any_status ? _("Status not recorded for some requests: it is unknown how many of them failed.")
                          : _("Status not recorded: it is unknown how many requests failed. For ASP.NET Core, "
                              "--profile=web records it.");
}

const char *tl_request_totals_explain_unknown(const TlRequests *requests, const TlRequestTotals *totals)
{
    return totals->lacks_statuses ? explain_unknown_failures(requests, totals->classes[0] < totals->count) : NULL;
}

static gint64 get_covered_time(const TlRequests *requests, const TlRequestQuery *query, guint machine,
                               gboolean with_error_log)
{
    TlStretch range = {G_MININT64, G_MAXINT64};
    if (query->filter != NULL)
        range = (TlStretch){query->filter->start, query->filter->end != TL_NO_TIME ? query->filter->end : G_MAXINT64};
    if (query->has_box)
        range = (TlStretch){MAX(range.start, query->first_start), MIN(range.end, query->last_start)};
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(TlCoverage));
    for (guint i = 0; i < requests->servers->len; i++) {
        const TlRequestServer *server = &g_array_index(requests->servers, TlRequestServer, i);
        if ((machine != TL_ALL_MACHINES && requests->source_machines[server->scope.source] != machine) ||
            (server->is_error_log && !with_error_log))
            continue;
        TlCoverage part = tl_coverage_of_scope(requests->trace, &server->scope);
        g_array_append_val(parts, part);
    }
    TlCoverage coverage = tl_coverage_new_union((const TlCoverage *)parts->data, parts->len);
    gint64 time = tl_coverage_get_time(&coverage, range.start, range.end);
    tl_coverage_clear_union(&coverage);
    return time;
}

TlRequestPeriods tl_requests_get_periods(const TlRequests *requests, const TlRequestQuery *query, guint machine)
{
    return (TlRequestPeriods){get_covered_time(requests, query, machine, FALSE),
                              get_covered_time(requests, query, machine, TRUE)};
}

TlCell tl_request_totals_get_rate(const TlRequestTotals *totals, TlRequestPeriods periods)
{
    guint n_served = totals->count - totals->n_in_error_log;
    if ((n_served > 0 ? periods.served : periods.with_error_log) <= 0)
        return tl_cell_null();
    return tl_cell_real(n_served * (double)TL_NS_PER_SECOND / (double)MAX(periods.served, 1) +
                        totals->n_in_error_log * (double)TL_NS_PER_SECOND / (double)periods.with_error_log);
}

static const TlTableColumn key_columns[TL_N_REQUEST_GROUPINGS] = {
    [TL_REQUESTS_BY_ROUTE] = {"route", N_("Route"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [TL_REQUESTS_BY_URL] = {"url", N_("URL"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [TL_REQUESTS_BY_MACHINE] = {"machine", N_("Machine"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [TL_REQUESTS_BY_CAUSE] = {"cause", N_("Cause"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    [TL_REQUESTS_BY_FAILURE] = {"failure", N_("Failure"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
};

static const TlTableColumn all_columns[] = {
    {NULL}, /* the key */
    {"machine", N_("Machine"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    {"count", N_("Count"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE},
    {"per_second", N_("Per Second"), TL_CELL_REAL, .role = TL_COLUMN_LEVEL},
    {"failed", N_("Failed"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE},
    {"incomplete", N_("Incomplete"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE},
    {"status_1xx", N_("1xx"), TL_CELL_COUNT, .hidden = TRUE, .role = TL_COLUMN_MEASURE},
    {"status_2xx", N_("2xx"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE},
    {"status_3xx", N_("3xx"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE},
    {"status_4xx", N_("4xx"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE},
    {"status_5xx", N_("5xx"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE},
    {"p50_ms", N_("p50 MSec"), TL_CELL_MS, .role = TL_COLUMN_LEVEL},
    {"p95_ms", N_("p95 MSec"), TL_CELL_MS, .role = TL_COLUMN_LEVEL},
    {"p99_ms", N_("p99 MSec"), TL_CELL_MS, .role = TL_COLUMN_LEVEL},
    {"max_ms", N_("Max MSec"), TL_CELL_MS, .role = TL_COLUMN_LEVEL},
    {"total_ms", N_("Total MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    {"slowest_id", N_("Slowest"), TL_CELL_INTEGER},
    {"slowest_cause", N_("Its Cause"), TL_CELL_TEXT},
    {"failed_at_least", N_("Failed at Least"), TL_CELL_COUNT, .hidden = TRUE, .role = TL_COLUMN_MEASURE},
    {"no_status", N_("No Status"), TL_CELL_COUNT, .hidden = TRUE, .role = TL_COLUMN_MEASURE},
};

/* A request that failed by an exception may have no status, which leaves only the classes unknown. */
static TlCell class_cell(const TlRequestTotals *totals, guint digit)
{
    return totals->lacks_statuses || totals->classes[0] == totals->count ? tl_cell_null()
                                                                         : tl_cell_count(totals->classes[digit]);
}

/* Routes and URLs have the machine as their second column, and failures their meaning. */
static gboolean has_second_column(TlRequestGrouping grouping)
{
    return is_split_by_machine(grouping) || grouping == TL_REQUESTS_BY_FAILURE;
}

static void add_row(TlTable *table, const TlRequests *requests, const Group *group, TlRequestGrouping grouping,
                    TlRequestPeriods periods)
{
    static const TlRequestColumn keys[TL_N_REQUEST_GROUPINGS] = {
        [TL_REQUESTS_BY_ROUTE] = TL_REQUEST_COLUMN_ROUTE,     [TL_REQUESTS_BY_URL] = TL_REQUEST_COLUMN_PATH,
        [TL_REQUESTS_BY_MACHINE] = TL_REQUEST_COLUMN_MACHINE, [TL_REQUESTS_BY_CAUSE] = TL_REQUEST_COLUMN_CAUSE,
        [TL_REQUESTS_BY_FAILURE] = TL_REQUEST_COLUMN_FAILURE,
    };
    TlRequestTotals totals = group->totals;
    guint count = totals.count;
    TlRequest room;
    const TlRequest *request = tl_requests_read_one(requests, group->member, &room);
    TlCell key = tl_requests_get_cell(requests, group->member, keys[grouping]), second = key;
    if (is_split_by_machine(grouping))
        second = tl_requests_get_cell(requests, group->member, TL_REQUEST_COLUMN_MACHINE);
    else if (grouping == TL_REQUESTS_BY_FAILURE)
        second = tl_cell_text(g_ascii_isdigit(key.text[0]) || request->layers & TL_LAYER_BIT(TL_LAYER_HTTP_ERROR_LOG)
                                  ? tl_request_explain_status(request)
                                  : NULL);
    TlCell cells[] = {
        key,
        second,
        tl_cell_count(count),
        tl_request_totals_get_rate(&totals, periods),
        totals.lacks_statuses ? tl_cell_null() : tl_cell_count(totals.outcomes[TL_OUTCOME_FAILURE]),
        tl_cell_count(totals.outcomes[TL_OUTCOME_INCOMPLETE]),
        class_cell(&totals, 1),
        class_cell(&totals, 2),
        class_cell(&totals, 3),
        class_cell(&totals, 4),
        class_cell(&totals, 5),
        tl_cell_ms(totals.p50),
        tl_cell_ms(totals.p95),
        tl_cell_ms(totals.p99),
        tl_cell_ms(totals.max),
        tl_cell_ms(totals.total),
        totals.slowest != 0 ? tl_cell_integer(totals.slowest) : tl_cell_null(),
        tl_cell_text(totals.slowest != 0 ? tl_cause_get_word(request->cause) : NULL),
        tl_cell_count(totals.outcomes[TL_OUTCOME_FAILURE]),
        tl_cell_count(totals.classes[0]),
    };
    tl_table_add_row(table, group->member, cells + !has_second_column(grouping));
}

static TlTable *new_table(const TlRequests *requests, TlRequestGrouping grouping)
{
    TlTableColumn columns[G_N_ELEMENTS(all_columns)];
    memcpy(columns, all_columns, sizeof columns);
    guint skipped = !has_second_column(grouping);
    columns[skipped] = key_columns[grouping];
    if (grouping == TL_REQUESTS_BY_FAILURE) {
        columns[1] = (TlTableColumn){"status_meaning", N_("Meaning"), TL_CELL_TEXT};
        for (guint i = 2; i < G_N_ELEMENTS(columns); i++)
            columns[i].hidden |= g_str_has_prefix(columns[i].key, "status_") || g_str_equal(columns[i].key, "failed");
    } else if (is_split_by_machine(grouping) && tl_requests_get_n_machines(requests) < 2) {
        /* It is no key, so that the rows of one machine match those of a baseline from another. */
        columns[1] = (TlTableColumn){"machine", N_("Machine"), TL_CELL_TEXT, .hidden = TRUE};
    }
    return tl_table_new(columns + skipped, G_N_ELEMENTS(columns) - skipped);
}

static int compare_key_times(gconstpointer first, gconstpointer second)
{
    return tl_compare_times(&((const Group *)second)->key_time, &((const Group *)first)->key_time);
}

/* Puts the keys with the most time first. The rows of one key stay together. */
static gboolean sort_groups(GArray *groups, const TlTask *task, GError **error)
{
    Group *all = (Group *)groups->data;
    for (guint first = 0, end = 0; first < groups->len; first = end) {
        gint64 time = 0;
        for (; end < groups->len && all[end].key == all[first].key; end++)
            time = MIN(time, TL_MAX_TIME) + CLAMP(all[end].totals.total, 0, TL_MAX_TIME);
        for (guint i = first; i < end; i++)
            all[i].key_time = time;
    }
    return tl_sort_array(groups, compare_key_times, task, error);
}

TlTable *tl_requests_group(TlTrace *trace, const TlRequestQuery *query, const GArray *list, TlRequestGrouping grouping,
                           const TlTask *task, GError **error)
{
    const TlRequests *requests = tl_requests_peek(trace);
    guint n_machines = tl_requests_get_n_machines(requests);
    g_autofree TlRequestPeriods *periods = g_new(TlRequestPeriods, n_machines + 1);
    for (guint machine = 0; machine <= n_machines; machine++)
        periods[machine] = tl_requests_get_periods(requests, query, machine < n_machines ? machine : TL_ALL_MACHINES);
    g_autoptr(GArray) groups = find_groups(&(Members){requests, list, grouping}, task, error);
    if (groups == NULL || !sort_groups(groups, task, error))
        return NULL;
    TlTable *table = new_table(requests, grouping);
    gboolean is_of_one_machine = is_split_by_machine(grouping) || grouping == TL_REQUESTS_BY_MACHINE;
    for (guint i = 0; i < groups->len; i++) {
        const Group *group = &g_array_index(groups, Group, i);
        TlRequest room;
        const TlRequest *request = tl_requests_read_one(requests, group->member, &room);
        if (grouping != TL_REQUESTS_BY_FAILURE || request->failure != NULL)
            add_row(table, requests, group, grouping, periods[is_of_one_machine ? request->machine : n_machines]);
    }
    return table;
}

static TlTable *list_groups(TlRowSet *rows, const TlFilter *filter, guint grouping, const TlTask *task, GError **error)
{
    g_autoptr(GArray) numbers = tl_requests_dup_numbers(rows, NULL, task, error);
    return numbers != NULL ? tl_requests_group(tl_row_set_get_trace(rows), &(TlRequestQuery){filter}, numbers, grouping,
                                               task, error)
                           : NULL;
}

static TlTable *list_by_route(TlRowSet *rows, const TlFilter *filter, const TlTask *task, GError **error)
{
    return list_groups(rows, filter, TL_REQUESTS_BY_ROUTE, task, error);
}

static TlTable *list_by_url(TlRowSet *rows, const TlFilter *filter, const TlTask *task, GError **error)
{
    return list_groups(rows, filter, TL_REQUESTS_BY_URL, task, error);
}

static TlTable *list_by_machine(TlRowSet *rows, const TlFilter *filter, const TlTask *task, GError **error)
{
    return list_groups(rows, filter, TL_REQUESTS_BY_MACHINE, task, error);
}

static TlTable *list_by_cause(TlRowSet *rows, const TlFilter *filter, const TlTask *task, GError **error)
{
    return list_groups(rows, filter, TL_REQUESTS_BY_CAUSE, task, error);
}

static TlTable *list_by_failure(TlRowSet *rows, const TlFilter *filter, const TlTask *task, GError **error)
{
    return list_groups(rows, filter, TL_REQUESTS_BY_FAILURE, task, error);
}

static const char *explain_groups(TlTrace *trace, const TlTable *groups)
{
    gboolean is_unknown = FALSE, has_any_status = FALSE;
    for (int row = 0; row < (int)tl_table_get_n_rows(groups); row++) {
        is_unknown |= tl_table_look_up(groups, row, "failed").kind == TL_CELL_NULL;
        has_any_status |=
            tl_table_look_up(groups, row, "no_status").count < tl_table_look_up(groups, row, "count").count;
    }
    return is_unknown ? explain_unknown_failures(tl_requests_peek(trace), has_any_status) : NULL;
}

static const char *explain_failures(TlTrace *trace, const TlTable *groups)
{
    const TlRequests *requests = tl_requests_peek(trace);
    gboolean is_unknown = FALSE, has_any_status = FALSE;
    for (guint32 number = 1; number <= tl_requests_get_count(requests); number++) {
        TlRequest room;
        const TlRequest *request = tl_requests_read_one(requests, number, &room);
        is_unknown |= request->outcome == TL_OUTCOME_UNKNOWN;
        has_any_status |= request->status != 0;
    }
    return is_unknown ? explain_unknown_failures(requests, has_any_status) : NULL;
}

const TlNamedGrouping tl_request_groupings[] = {
    {"route", list_by_route, explain_groups},       {"url", list_by_url, explain_groups},
    {"machine", list_by_machine, explain_groups},   {"cause", list_by_cause, explain_groups},
    {"failure", list_by_failure, explain_failures}, {NULL},
};
