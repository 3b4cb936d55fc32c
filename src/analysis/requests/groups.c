#include "analysis/requests/groups.h"

#include "analysis/excerpt.h"
#include "analysis/requests/store.h"
#include "base/bounds.h"

gboolean tl_requests_sum(const TlRequests *requests, const guint32 *numbers, guint count, TlRequestTotals *result,
                         const TlTask *task, GError **error)
{
    TlRequestTotals totals = {count, .total = TL_NO_TIME, .max = TL_NO_TIME};
    g_autofree gint64 *durations = g_new(gint64, count + 1);
    guint n_timed = 0;
    gboolean has_outcome = FALSE;
    for (guint i = 0; i < count; i++) {
        const TlRequest *request = tl_requests_get_one(requests, numbers[i]);
        gint64 duration = tl_request_get_duration(request);
        totals.outcomes[request->outcome]++;
        totals.classes[request->status < 600 ? request->status / 100 : 0]++;
        totals.causes[request->cause]++;
        totals.lacks_statuses |= request->outcome == TL_OUTCOME_UNKNOWN;
        has_outcome |= request->status != 0 || request->outcome == TL_OUTCOME_FAILURE;
        if (duration != TL_NO_TIME)
            durations[n_timed++] = duration;
        gint64 lasted = request->end - request->start;
        if (duration == TL_NO_TIME && lasted == 0)
            continue;
        totals.total = CLAMP(totals.total, 0, TL_MAX_TIME) + lasted;
        totals.slowest = lasted > totals.max ? numbers[i] : totals.slowest;
        totals.max = MAX(totals.max, lasted);
    }
    if (!tl_sort_plain(durations, n_timed, sizeof *durations, tl_compare_times, task, error))
        return FALSE;
    totals.p50 = tl_percentile(durations, n_timed, 50);
    totals.p95 = tl_percentile(durations, n_timed, 95);
    totals.p99 = tl_percentile(durations, n_timed, 99);
    totals.lacks_statuses |= count > 0 && !has_outcome;
    *result = totals;
    return TRUE;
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

static const TlTableColumn all_columns[] = {
    {"url", N_("URL"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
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

typedef struct {
    gint64 key;
    guint32 number;
} Member;

typedef struct {
    gint64 weight; /* minus the time of its URL on all machines, so that those rows stay together */
    guint first;
    guint count;
} Group;

/* A request that failed by an exception may have no status, which leaves only the classes unknown. */
static TlCell class_cell(const TlRequestTotals *totals, guint digit)
{
    return totals->lacks_statuses || totals->classes[0] == totals->count ? tl_cell_null()
                                                                         : tl_cell_count(totals->classes[digit]);
}

/* `period` is the covered time. */
static gboolean add_row(TlTable *table, const TlRequests *requests, const guint32 *numbers, guint count,
                        TlRequestGrouping grouping, gint64 period, const TlTask *task, GError **error)
{
    TlRequestTotals totals;
    if (!tl_requests_sum(requests, numbers, count, &totals, task, error))
        return FALSE;
    guint32 id = totals.slowest != 0 ? totals.slowest : numbers[0];
    const TlRequest *request = tl_requests_get_one(requests, id);
    TlCell cells[] = {
        tl_cell_text(tl_requests_get_path(requests, request->path)->text),
        tl_cell_text(grouping == TL_REQUESTS_BY_CAUSE ? tl_cause_get_word(request->cause)
                                                      : tl_requests_get_machine(requests, request->machine)),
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
    tl_table_add_row(table, id, cells + (grouping != TL_REQUESTS_BY_URL));
    return TRUE;
}

static TlTable *new_table(const TlRequests *requests, TlRequestGrouping grouping)
{
    TlTableColumn columns[G_N_ELEMENTS(all_columns)];
    memcpy(columns, all_columns, sizeof columns);
    columns[1].hidden = grouping == TL_REQUESTS_BY_URL && tl_requests_get_n_machines(requests) < 2;
    if (columns[1].hidden)
        columns[1].role = TL_COLUMN_OTHER; /* so that the URLs of one machine match those of a baseline from another */
    if (grouping == TL_REQUESTS_BY_CAUSE)
        columns[1] = (TlTableColumn){"cause", N_("Cause"), TL_CELL_TEXT, .role = TL_COLUMN_KEY};
    guint skipped = grouping != TL_REQUESTS_BY_URL;
    return tl_table_new(columns + skipped, G_N_ELEMENTS(columns) - skipped);
}

TlTable *tl_requests_group(const TlRequests *requests, const TlRequestQuery *query, const GArray *list,
                           TlRequestGrouping grouping, const TlTask *task, GError **error)
{
    const guint32 *numbers = (const guint32 *)list->data;
    guint count = list->len, n_machines = tl_requests_get_n_machines(requests);
    g_autofree gint64 *periods = g_new(gint64, n_machines + 1);
    for (guint machine = 0; machine <= n_machines; machine++)
        periods[machine] =
            tl_requests_get_covered_time(requests, query, machine < n_machines ? machine : TL_ALL_MACHINES);

    /* A key is a path, a machine or a cause, above 16 bits that hold the machine where paths are split by it. */
    g_autoptr(GArray) members = g_array_sized_new(FALSE, FALSE, sizeof(Member), count);
    for (guint i = 0; i < count; i++) {
        const TlRequest *request = tl_requests_get_one(requests, numbers[i]);
        gint64 key = grouping == TL_REQUESTS_BY_URL       ? (gint64)request->path << 16 | request->machine
                     : grouping == TL_REQUESTS_BY_MACHINE ? (gint64)request->machine << 16
                                                          : (gint64)request->cause << 16;
        g_array_append_vals(members, &(Member){key, numbers[i]}, 1);
    }
    if (!tl_sort_array(members, tl_compare_times, task, error))
        return NULL;

    const Member *sorted = (const Member *)members->data;
    g_autofree guint32 *ordered = g_new(guint32, count + 1);
    g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(Group));
    for (guint i = 0; i < count; i++) {
        if (i == 0 || sorted[i].key >> 16 != sorted[i - 1].key >> 16)
            g_array_append_vals(groups, &(Group){.first = i}, 1);
        Group *group = &g_array_index(groups, Group, groups->len - 1);
        ordered[i] = sorted[i].number;
        const TlRequest *request = tl_requests_get_one(requests, ordered[i]);
        group->weight = MAX(group->weight, -TL_MAX_TIME) - (request->end - request->start);
        group->count++;
    }
    if (!tl_sort_array(groups, tl_compare_times, task, error))
        return NULL;

    g_autoptr(TlTable) table = new_table(requests, grouping);
    for (guint i = 0; i < groups->len; i++) {
        const Group *group = &g_array_index(groups, Group, i);
        for (guint first = group->first, end = first; first < group->first + group->count; first = end) {
            while (end < group->first + group->count && sorted[end].key == sorted[first].key)
                end++;
            guint machine =
                grouping == TL_REQUESTS_BY_CAUSE ? n_machines : tl_requests_get_one(requests, ordered[first])->machine;
            if (!add_row(table, requests, ordered + first, end - first, grouping, periods[machine], task, error))
                return NULL;
        }
    }
    return g_steal_pointer(&table);
}

static TlTable *list_groups(TlRowSet *rows, const TlFilter *filter, guint grouping, const TlTask *task, GError **error)
{
    g_autoptr(GArray) numbers = tl_requests_dup_numbers(rows, NULL, task, error);
    return numbers != NULL ? tl_requests_group(tl_requests_peek(tl_row_set_get_trace(rows)), &(TlRequestQuery){filter},
                                               numbers, grouping, task, error)
                           : NULL;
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

const TlNamedGrouping tl_request_groupings[] = {
    {"url", list_by_url, explain_groups},
    {"machine", list_by_machine, explain_groups},
    {"cause", list_by_cause, explain_groups},
    {NULL},
};
