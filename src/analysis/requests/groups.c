#include "analysis/requests/groups.h"

#include "analysis/excerpt.h"
#include "analysis/requests/failures/failures.h"
#include "analysis/requests/store.h"
#include "base/bounds.h"
#include "query/engine/query.h"
#include "query/engine/table-source.h"

typedef struct {
    TlRequestTotals totals;
    gboolean has_outcome; /* some request has a status, or failed */
    guint32 member;       /* the number of one of its requests */
    guint64 key;
    gint64 key_time; /* the total of all the groups with its key, which differ in their machines */
} Group;

/* Requests as the few integer columns that the engine groups them by. */
typedef struct {
    const TlRequests *requests;
    const GArray *numbers;
    TlRequestGrouping grouping; /* or TL_N_REQUEST_GROUPINGS for one group of all */
} Members;

enum {
    GROUP_COLUMN,
    CLASS_COLUMN,
    DURATION_COLUMN,
    LASTED_COLUMN
};

static const TlTableColumn member_columns[] = {
    [GROUP_COLUMN] = {"group", NULL, TL_CELL_INTEGER},
    [CLASS_COLUMN] = {"class", NULL, TL_CELL_INTEGER},
    [DURATION_COLUMN] = {"duration", NULL, TL_CELL_MS},
    [LASTED_COLUMN] = {"lasted", NULL, TL_CELL_MS},
};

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

static guint64 get_group(const Members *members, const TlRequest *request)
{
    guint machine_bits = g_bit_storage(tl_requests_get_n_machines(members->requests));
    return get_key(members, request) << machine_bits | (is_split_by_machine(members->grouping) ? request->machine : 0);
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

static guint64 get_member_number(gconstpointer data, guint64 row)
{
    return g_array_index(((const Members *)data)->numbers, guint32, row);
}

static TlCell get_member_cell(gconstpointer data, guint64 row, guint column)
{
    const Members *members = data;
    const TlRequest *request = tl_requests_get_one(members->requests, (guint32)get_member_number(data, row));
    return column == GROUP_COLUMN ? tl_cell_integer((gint64)get_group(members, request))
           : column == CLASS_COLUMN
               ? tl_cell_integer(get_status_class(request) * TL_N_OUTCOMES + request->outcome)
               : tl_cell_ms(column == DURATION_COLUMN ? tl_request_get_duration(request) : get_lasted(request));
}

static TlTable *query_groups(TlRowSet *rows, const TlQuery *query, const TlTask *task, GError **error)
{
    g_autoptr(TlResult) result = tl_query_run(rows, query, NULL, task, error);
    return result != NULL ? tl_result_read(result, 0, (guint)tl_result_get_count(result), task, error) : NULL;
}

/* `row` of `classes` counts the requests of the group that have the outcome and class of status of `request`. */
static void add_class(Group *group, const TlRequest *request, const TlTable *classes, int row)
{
    TlRequestTotals *totals = &group->totals;
    guint count = (guint)tl_table_look_up(classes, row, "count").count;
    totals->count += count;
    totals->outcomes[request->outcome] += count;
    totals->classes[get_status_class(request)] += count;
    group->has_outcome |= request->status != 0 || request->outcome == TL_OUTCOME_FAILURE;
    totals->lacks_statuses = totals->outcomes[TL_OUTCOME_UNKNOWN] > 0 || !group->has_outcome;
    totals->max = MAX(totals->max, tl_table_look_up_time(classes, row, "max"));
    gint64 sum = tl_table_look_up_time(classes, row, "sum");
    if (sum != TL_NO_TIME)
        totals->total = CLAMP(totals->total, 0, TL_MAX_TIME) + MIN(sum, TL_MAX_TIME);
}

/* Groups, in the order of their keys and machines. */
static GArray *find_groups(TlTrace *trace, const Members *members, const TlTask *task, GError **error)
{
    static const TlRowFuncs funcs = {.get_cell = get_member_cell, .get_id = get_member_number};
    static const TlQuery by_group = {"p50 p95 p99", "group", .group_by = "group", .measure = "duration"};
    static const TlQuery by_class = {"count sum max", "group", .group_by = "group class", .measure = "lasted"};
    g_autoptr(TlRowSource) source = tl_table_source_new_lazy(trace, member_columns, G_N_ELEMENTS(member_columns),
                                                             members->numbers->len, &funcs, (gpointer)members);
    g_autoptr(TlRowSet) rows = tl_row_set_select(source, NULL, NULL, task, error);
    g_autoptr(TlTable) percentiles = rows != NULL ? query_groups(rows, &by_group, task, error) : NULL;
    g_autoptr(TlTable) classes = percentiles != NULL ? query_groups(rows, &by_class, task, error) : NULL;
    if (classes == NULL)
        return NULL;

    GArray *groups = g_array_new(FALSE, FALSE, sizeof(Group));
    g_auto(TlIdMap) places = {0};
    for (int row = 0; row < (int)tl_table_get_n_rows(percentiles); row++) {
        Group group = {
            .totals = {.total = TL_NO_TIME,
                       .max = TL_NO_TIME,
                       .p50 = tl_table_look_up_time(percentiles, row, "p50"),
                       .p95 = tl_table_look_up_time(percentiles, row, "p95"),
                       .p99 = tl_table_look_up_time(percentiles, row, "p99")},
            .member = (guint32)tl_table_get_id(percentiles, (guint)row),
        };
        const TlRequest *request = tl_requests_get_one(members->requests, group.member);
        group.key = get_key(members, request);
        tl_id_map_set(&places, get_group(members, request), g_array_append_val(groups, group)->len);
    }
    for (int row = 0; row < (int)tl_table_get_n_rows(classes); row++) {
        const TlRequest *request =
            tl_requests_get_one(members->requests, (guint32)tl_table_get_id(classes, (guint)row));
        add_class(&g_array_index(groups, Group, tl_id_map_get(&places, get_group(members, request)) - 1), request,
                  classes, row);
    }
    for (guint i = members->numbers->len; i-- > 0;) {
        guint32 number = (guint32)get_member_number(members, i);
        const TlRequest *request = tl_requests_get_one(members->requests, number);
        Group *group = &g_array_index(groups, Group, tl_id_map_get(&places, get_group(members, request)) - 1);
        if (group->totals.max != TL_NO_TIME && get_lasted(request) == group->totals.max)
            group->totals.slowest = group->member = number;
    }
    return groups;
}

gboolean tl_requests_sum(TlTrace *trace, const GArray *list, TlRequestTotals *result, const TlTask *task,
                         GError **error)
{
    static const TlRequestTotals none = {
        .total = TL_NO_TIME, .p50 = TL_NO_TIME, .p95 = TL_NO_TIME, .p99 = TL_NO_TIME, .max = TL_NO_TIME};
    g_autoptr(GArray) groups =
        find_groups(trace, &(Members){tl_requests_peek(trace), list, TL_N_REQUEST_GROUPINGS}, task, error);
    if (groups != NULL)
        *result = groups->len > 0 ? g_array_index(groups, Group, 0).totals : none;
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

gint64 tl_requests_get_covered_time(const TlRequests *requests, const TlRequestQuery *query, guint machine)
{
    TlStretch range = {G_MININT64, G_MAXINT64};
    if (query->filter != NULL)
        range = (TlStretch){query->filter->start, query->filter->end != TL_NO_TIME ? query->filter->end : G_MAXINT64};
    if (query->has_box)
        range = (TlStretch){MAX(range.start, query->first_start), MIN(range.end, query->last_start)};
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(TlCoverage));
    for (guint i = 0; i < requests->servers->len; i++) {
        const TlCoverageScope *server = &g_array_index(requests->servers, TlCoverageScope, i);
        if (machine != TL_ALL_MACHINES && requests->source_machines[server->source] != machine)
            continue;
        TlCoverage part = tl_coverage_of_scope(requests->trace, server);
        g_array_append_val(parts, part);
    }
    TlCoverage coverage = tl_coverage_new_union((const TlCoverage *)parts->data, parts->len);
    gint64 time = tl_coverage_get_time(&coverage, range.start, range.end);
    tl_coverage_clear_union(&coverage);
    return time;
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

/* `period` is the covered time. */
static void add_row(TlTable *table, const TlRequests *requests, const Group *group, TlRequestGrouping grouping,
                    gint64 period)
{
    static const TlRequestColumn keys[TL_N_REQUEST_GROUPINGS] = {
        [TL_REQUESTS_BY_ROUTE] = TL_REQUEST_COLUMN_ROUTE,     [TL_REQUESTS_BY_URL] = TL_REQUEST_COLUMN_PATH,
        [TL_REQUESTS_BY_MACHINE] = TL_REQUEST_COLUMN_MACHINE, [TL_REQUESTS_BY_CAUSE] = TL_REQUEST_COLUMN_CAUSE,
        [TL_REQUESTS_BY_FAILURE] = TL_REQUEST_COLUMN_FAILURE,
    };
    TlRequestTotals totals = group->totals;
    guint count = totals.count;
    const TlRequest *request = tl_requests_get_one(requests, group->member);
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
        period > 0 ? tl_cell_real(count * (double)TL_NS_PER_SECOND / (double)period) : tl_cell_null(),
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
    g_autofree gint64 *periods = g_new(gint64, n_machines + 1);
    for (guint machine = 0; machine <= n_machines; machine++)
        periods[machine] =
            tl_requests_get_covered_time(requests, query, machine < n_machines ? machine : TL_ALL_MACHINES);
    g_autoptr(GArray) groups = find_groups(trace, &(Members){requests, list, grouping}, task, error);
    if (groups == NULL || !sort_groups(groups, task, error))
        return NULL;
    TlTable *table = new_table(requests, grouping);
    gboolean is_of_one_machine = is_split_by_machine(grouping) || grouping == TL_REQUESTS_BY_MACHINE;
    for (guint i = 0; i < groups->len; i++) {
        const Group *group = &g_array_index(groups, Group, i);
        const TlRequest *request = tl_requests_get_one(requests, group->member);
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
        is_unknown |= tl_requests_get_one(requests, number)->outcome == TL_OUTCOME_UNKNOWN;
        has_any_status |= tl_requests_get_one(requests, number)->status != 0;
    }
    return is_unknown ? explain_unknown_failures(requests, has_any_status) : NULL;
}

const TlNamedGrouping tl_request_groupings[] = {
    {"route", list_by_route, explain_groups},       {"url", list_by_url, explain_groups},
    {"machine", list_by_machine, explain_groups},   {"cause", list_by_cause, explain_groups},
    {"failure", list_by_failure, explain_failures}, {NULL},
};
