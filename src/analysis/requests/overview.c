#include "analysis/requests/overview.h"

#include "analysis/excerpt.h"
#include "analysis/requests/routes/contrast.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "facts/coverage.h"
#include "query/engine/query.h"

/* What says how slow a group is comes first, and so stays in sight in a narrow window. */
#define GROUP_KEYS                                                                                                     \
    "count failed p50_ms p95_ms p99_ms max_ms slowest_cause total_ms per_second status_1xx status_2xx status_3xx "     \
    "status_4xx status_5xx incomplete"

static TlChartShape get_shape(const TlRequest *request)
{
    if (request->outcome == TL_OUTCOME_FAILURE)
        return request->status / 100 == 4 ? TL_SHAPE_TRIANGLE : TL_SHAPE_CROSS;
    return request->outcome == TL_OUTCOME_INCOMPLETE ? TL_SHAPE_RING : TL_SHAPE_DOT;
}

static TlChart *new_chart(TlTrace *trace, const TlRequestQuery *query, const TlTask *task, GError **error)
{
    g_autoptr(TlFilter) filter = query->filter != NULL ? tl_filter_copy(query->filter) : tl_filter_new();
    TlRequestQuery wider = *query;
    wider.filter = filter;
    wider.has_box = FALSE;
    filter->start = filter->end = TL_NO_TIME;
    g_autoptr(GArray) numbers = tl_requests_select(trace, &wider, NULL, task, error);
    if (numbers == NULL)
        return NULL;
    const TlRequests *requests = tl_requests_peek(trace);
    TlStretch range = tl_coverage_get_range_without(trace, TL_SOURCE_EVENT_LOG | TL_SOURCE_COUNTER_LOG);
    TlChart *chart = tl_chart_new(TL_CHART_DURATIONS, range.start, range.end);
    chart->series[TL_SHAPE_DOT] = _("Completed");
    chart->series[TL_SHAPE_RING] = _("Incomplete");
    chart->series[TL_SHAPE_TRIANGLE] = _("Status 4xx");
    chart->series[TL_SHAPE_CROSS] = _("Server failure");
    for (guint i = 0; i < numbers->len; i++) {
        guint32 number = g_array_index(numbers, guint32, i);
        TlRequest room;
        const TlRequest *request = tl_requests_read_one(requests, number, &room);
        tl_chart_add(chart, request->start, request->end - request->start, get_shape(request), number);
    }
    tl_chart_finish(chart);
    return chart;
}

/* Puts labels in place of the words that programs read. A row has the cause of the request that is its id. */
static void label_causes(TlTable *table, const TlRequests *requests, const char *key)
{
    int column = tl_table_find_column(table, key);
    for (guint row = 0; column >= 0 && row < tl_table_get_n_rows(table); row++) {
        TlCause cause = tl_requests_get_one(requests, (guint32)tl_table_get_id(table, row))->cause;
        if (tl_table_get_cell(table, row, column).kind != TL_CELL_NULL)
            tl_table_set_cell(table, row, column, tl_cell_text(tl_cause_get_label(cause)));
    }
}

static gboolean add_contrast(TlRequestOverview *overview, const TlTask *task, GError **error)
{
    overview->contrast_rows =
        tl_requests_contrast(overview->trace, overview->numbers, &overview->contrast_note, task, error);
    if (overview->contrast_rows == NULL)
        return FALSE;
    TlTable *table = overview->contrast = tl_table_dup_excerpt(
        overview->contrast_rows,
        "route kind name difference_ms slow_ms typical_ms slow_percent typical_percent slow_count", NULL, NULL);
    for (guint row = 0; row < tl_table_get_n_rows(table); row++) {
        const char *kind = tl_table_look_up(overview->contrast_rows, (int)row, "kind").text;
        const char *name = tl_table_look_up(overview->contrast_rows, (int)row, "name").text;
        tl_table_set_cell(table, row, (guint)tl_table_find_column(table, "kind"),
                          tl_cell_text(tl_contrast_get_kind_label(kind)));
        for (TlCause cause = 0; cause < TL_N_CAUSES && g_str_equal(kind, "cause"); cause++)
            if (g_str_equal(name, tl_cause_get_word(cause)))
                tl_table_set_cell(table, row, (guint)tl_table_find_column(table, "name"),
                                  tl_cell_text(tl_cause_get_label(cause)));
    }
    return TRUE;
}

TlRequestOverview *tl_request_overview_new(TlTrace *trace, const TlRequestQuery *query, const TlTask *task,
                                           GError **error)
{
    static const char *const keys[TL_N_REQUEST_GROUPINGS] = {
        [TL_REQUESTS_BY_ROUTE] = "route machine " GROUP_KEYS,
        [TL_REQUESTS_BY_FAILURE] = "failure count status_meaning per_second p50_ms max_ms",
        [TL_REQUESTS_BY_URL] = "url machine " GROUP_KEYS,
        [TL_REQUESTS_BY_MACHINE] = "machine " GROUP_KEYS,
        [TL_REQUESTS_BY_CAUSE] = "cause count failed p50_ms p95_ms p99_ms max_ms total_ms incomplete",
    };
    g_autoptr(TlRequestOverview) overview = g_new0(TlRequestOverview, 1);
    overview->trace = tl_trace_ref(trace);
    if ((overview->requests = tl_requests_get(trace, task, error)) == NULL ||
        (overview->numbers = tl_requests_select(trace, query, NULL, task, error)) == NULL ||
        (overview->chart = new_chart(trace, query, task, error)) == NULL)
        return NULL;
    if (!tl_requests_sum(trace, overview->numbers, &overview->totals, task, error) ||
        !add_contrast(overview, task, error))
        return NULL;
    overview->per_second = tl_request_totals_get_rate(
        &overview->totals,
        tl_requests_get_periods(overview->requests, query, query->has_machine ? query->machine : TL_ALL_MACHINES));
    for (TlRequestGrouping grouping = 0; grouping < TL_N_REQUEST_GROUPINGS; grouping++) {
        TlTable *groups = overview->group_rows[grouping] =
            tl_requests_group(trace, query, overview->numbers, grouping, task, error);
        if (groups == NULL)
            return NULL;
        overview->groups[grouping] = tl_table_dup_excerpt(groups, keys[grouping], NULL, NULL);
        label_causes(overview->groups[grouping], overview->requests,
                     grouping == TL_REQUESTS_BY_CAUSE ? "cause" : "slowest_cause");
    }
    return g_steal_pointer(&overview);
}

/* Machines have numbers of their own in each trace. One that the baseline lacks is compared with all that it has. */
static void choose_same_machine(TlRequestQuery *query, const TlRequests *own, const TlRequests *other)
{
    gboolean is_chosen = query->has_machine && query->machine < tl_requests_get_n_machines(own);
    const char *name = is_chosen ? tl_requests_get_machine(own, query->machine) : NULL;
    query->has_machine = FALSE;
    for (guint i = 0; name != NULL && i < tl_requests_get_n_machines(other); i++) {
        if (g_str_equal(tl_requests_get_machine(other, i), name)) {
            query->has_machine = TRUE;
            query->machine = i;
        }
    }
}

TlRequestOverview *tl_request_overview_compare(TlRequestOverview *overview, const TlRequestQuery *query,
                                               const TlBaseline *baseline, GPtrArray *notes, const TlTask *task,
                                               GError **error)
{
    const TlRequests *requests = tl_requests_get(baseline->trace, task, error);
    if (requests == NULL)
        return NULL;
    g_autoptr(TlFilter) filter = tl_baseline_dup_filter(baseline, overview->trace, query->filter, notes);
    TlRequestQuery other = *query;
    other.filter = filter;
    other.first_start = baseline->start;
    other.last_start = baseline->end != TL_NO_TIME ? baseline->end : G_MAXINT64;
    choose_same_machine(&other, overview->requests, requests);
    g_autoptr(TlRequestOverview) before = tl_request_overview_new(baseline->trace, &other, task, error);
    TlQuery scaling = {0};
    if (before == NULL || !tl_baseline_scale_query(baseline, &tl_requests_table, overview->trace, query->filter,
                                                   &scaling, notes, task, error))
        return NULL;
    for (TlRequestGrouping grouping = 0; grouping < TL_N_REQUEST_GROUPINGS; grouping++) {
        gboolean repeats_count =
            scaling.per_second && tl_table_find_column(overview->groups[grouping], "per_second") >= 0;
        scaling.columns = repeats_count ? "* -per_second -per_second_baseline -per_second_change" : NULL;
        if (!tl_baseline_compare_tables(overview->trace, &overview->groups[grouping], before->groups[grouping],
                                        &scaling, task, error))
            return NULL;
        tl_table_unref(overview->group_rows[grouping]);
        overview->group_rows[grouping] = tl_table_ref(overview->groups[grouping]);
    }
    tl_chart_set_baseline(overview->chart, before->chart, baseline->start, baseline->end);
    return g_steal_pointer(&before);
}

void tl_request_overview_free(TlRequestOverview *overview)
{
    for (guint i = 0; i < TL_N_REQUEST_GROUPINGS; i++) {
        g_clear_pointer(&overview->groups[i], tl_table_unref);
        g_clear_pointer(&overview->group_rows[i], tl_table_unref);
    }
    g_clear_pointer(&overview->contrast, tl_table_unref);
    g_clear_pointer(&overview->contrast_rows, tl_table_unref);
    g_free(overview->contrast_note);
    g_clear_pointer(&overview->chart, tl_chart_free);
    g_clear_pointer(&overview->numbers, g_array_unref);
    tl_trace_unref(overview->trace);
    g_free(overview);
}

/* Takes `value`. */
static char *mark_as_least(char *value)
{
    g_autofree char *owned = value;
    return g_strconcat("≥ ", owned, NULL);
}

void tl_request_overview_tell_figures(const TlRequestOverview *overview, TlFigureFunc func, gpointer data)
{
    const TlRequestTotals *totals = &overview->totals;
    guint failed = totals->outcomes[TL_OUTCOME_FAILURE], incomplete = totals->outcomes[TL_OUTCOME_INCOMPLETE];
    func(data, _("Requests"), tl_text_dup_count(totals->count), FALSE);
    func(data, _("Per second"),
         overview->per_second.kind != TL_CELL_NULL ? tl_number_dup_text(overview->per_second.real) : g_strdup("–"),
         FALSE);
    if (totals->lacks_statuses)
        func(data, _("Failed (status not recorded)"),
             failed > 0 ? mark_as_least(tl_text_dup_count(failed)) : g_strdup("–"), failed > 0);
    else
        func(data, _("Failed"), tl_text_dup_count(failed), failed > 0);
    if (incomplete > 0)
        func(data, _("Incomplete"), tl_text_dup_count(incomplete), FALSE);
    func(data, _("Median"), tl_duration_dup_text(totals->p50), FALSE);
    func(data, _("p95"), tl_duration_dup_text(totals->p95), FALSE);
    func(data, _("p99"), tl_duration_dup_text(totals->p99), FALSE);
    char *max = tl_duration_dup_text(totals->max);
    gboolean is_incomplete =
        totals->slowest != 0 &&
        tl_request_get_duration(tl_requests_get_one(overview->requests, totals->slowest)) == TL_NO_TIME;
    func(data, _("Slowest"), is_incomplete ? mark_as_least(max) : max, FALSE);
}

gboolean tl_requests_save_csv(TlTrace *trace, const GArray *numbers, const char *path, const TlTask *task,
                              GError **error)
{
    g_autoptr(TlRowSource) source = tl_requests_new_source(trace, numbers);
    g_autoptr(TlRowSet) rows = tl_row_set_select(source, NULL, NULL, task, error);
    g_autoptr(TlResult) result = rows != NULL ? tl_query_run(rows, &(TlQuery){0}, NULL, task, error) : NULL;
    g_autoptr(TlNewFile) file = result != NULL ? tl_new_file_create(path, 0666, TRUE, error) : NULL;
    return file != NULL && tl_result_write(result, TL_FORMAT_CSV, file->fd, path, task, error) &&
           tl_new_file_commit(file, TRUE, error);
}
