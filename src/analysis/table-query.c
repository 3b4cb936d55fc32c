#include "analysis/table-query.h"

#include "analysis/requests/list.h"
#include "base/units.h"
#include "facts/coverage.h"
#include "query/engine/table-source.h"
#include "query/filter/matcher.h"

#include <math.h>

#define NOTABLE_LENGTH_DIFFERENCE 0.02

/* The time within the filter's range for which these events were recorded, of any process that the filter chooses. */
static gint64 get_recorded_time(TlTrace *trace, const TlFilter *filter, TlEventKinds events, TlSourceFlags left_out)
{
    TlFilter narrowing = tl_filter_of_process_and_times(filter->process, filter->start, filter->end);
    g_autoptr(TlMatcher) matcher = tl_matcher_new(trace, &narrowing, NULL, NULL);
    if (matcher == NULL)
        return 0;
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(TlCoverage));
    for (guint32 i = 1; i < tl_trace_get_catalog(trace)->processes->len; i++) {
        if (!tl_matcher_get_processes(matcher)[i])
            continue;
        TlCoverage part = tl_coverage_of_process_events(trace, i, events);
        g_array_append_val(parts, part);
    }
    /* Without a choice of processes, the time before the first one began counts too. */
    for (guint32 i = 0; i < tl_trace_get_catalog(trace)->sources->len && tl_input_is_blank(filter->process); i++) {
        TlCoverage part = tl_coverage_of_scope(trace, &(TlCoverageScope){.source = i, .events = events, .cpu = -1});
        g_array_append_val(parts, part);
    }
    TlCoverage coverage = tl_coverage_new_union((const TlCoverage *)parts->data, parts->len);
    TlCoverage wanted = tl_coverage_without_sources(trace, left_out);
    gint64 time = 0;
    for (TlStretch part = {.end = tl_matcher_get_start(matcher)};
         tl_coverage_find_common(&coverage, &wanted, part.end, tl_matcher_get_end(matcher), &part);)
        time += part.end - part.start;
    tl_coverage_clear_union(&coverage);
    return time;
}

gint64 tl_table_get_dotnet_time(TlTrace *trace, const TlFilter *filter)
{
    return get_recorded_time(trace, filter, TL_EVENTS_DOTNET, TL_SOURCE_LOGS);
}

gint64 tl_table_get_logging_time(TlTrace *trace, const TlFilter *filter)
{
    return get_recorded_time(trace, filter, TL_EVENTS_DOTNET, TL_SOURCE_LOGS & ~TL_SOURCE_EVENT_LOG);
}

gint64 tl_table_get_covered_time(const TlTableDefinition *table, TlTrace *trace, const TlFilter *filter)
{
    return table->get_covered_time != NULL ? table->get_covered_time(trace, filter)
                                           : get_recorded_time(trace, filter, TL_EVENTS_ALL, TL_SOURCE_LOGS);
}

static const TlNamedGrouping *find_grouping(const TlTableQuery *query)
{
    if (!tl_input_is_blank(query->query.measure))
        return NULL;
    for (const TlNamedGrouping *each = query->table->groupings; each != NULL && each->word != NULL; each++)
        if (g_strcmp0(each->word, query->query.group_by) == 0)
            return each;
    return NULL;
}

/* The rows of one side of a comparison or, with a named grouping, their totals. */
static TlRowSet *select_side(const TlTableQuery *query, gboolean is_baseline, TlInputPlace *place, const TlTask *task,
                             GError **error)
{
    TlTrace *trace = is_baseline ? query->baseline : query->trace;
    const TlFilter *filter = is_baseline ? query->baseline_filter : query->filter;
    g_autoptr(TlRowSet) rows = tl_table_select(query->table, trace, filter, place, task, error);
    if (rows == NULL)
        return NULL;
    guint n_earlier = query->warnings != NULL ? query->warnings->len : 0;
    if (query->warnings != NULL && !(is_baseline && trace == query->trace))
        tl_table_explain(query->table, trace, query->warnings, is_baseline ? query->warnings : query->notes);
    for (guint i = n_earlier; is_baseline && query->warnings != NULL && i < query->warnings->len; i++) {
        g_autofree char *warning = query->warnings->pdata[i];
        query->warnings->pdata[i] = g_strconcat(_("In the baseline: "), warning, NULL);
    }

    const TlNamedGrouping *grouping = find_grouping(query);
    if (grouping == NULL)
        return g_steal_pointer(&rows);
    g_autoptr(TlTable) totals = grouping->list(rows, filter, task, error);
    if (totals == NULL)
        return NULL;
    const char *unknown =
        query->notes != NULL && !is_baseline && grouping->explain != NULL ? grouping->explain(trace, totals) : NULL;
    if (unknown != NULL)
        g_ptr_array_add(query->notes, g_strdup(unknown));
    g_autoptr(TlRowSource) source = tl_table_source_new(trace, totals);
    return tl_row_set_select(source, NULL, place, task, error);
}

static void warn_of_lengths(GPtrArray *warnings, gint64 covered, gint64 baseline_covered)
{
    if (fabs((double)covered - (double)baseline_covered) <= NOTABLE_LENGTH_DIFFERENCE * (double)covered)
        return;
    g_autofree char *own = tl_duration_dup_text(covered), *other = tl_duration_dup_text(baseline_covered);
    g_ptr_array_add(warnings, g_strdup_printf(_("The trace covers %s and the baseline %s. Counts and sums are totals; "
                                                "give them per second to compare the two."),
                                              own, other));
}

gboolean tl_table_is_unrecorded(const TlTableDefinition *table, TlTrace *trace, TlTrace *other)
{
    static const char *const settings[] = {"Profile", "Providers"};
    if (tl_table_is_available(table, trace) || !tl_table_is_available(table, other))
        return FALSE;
    const TlCatalog *own = tl_trace_get_catalog(trace), *others = tl_trace_get_catalog(other);
    gboolean is_alike = tl_catalog_get_property(own, 0, settings[0]) != NULL &&
                        !(tl_catalog_get_source(own, 0)->selected_by & ~(TL_SELECTED_BY_TIME | TL_SELECTED_BY_PROCESS));
    for (guint i = 0; i < G_N_ELEMENTS(settings); i++)
        is_alike &= g_strcmp0(tl_catalog_get_property(own, 0, settings[i]),
                              tl_catalog_get_property(others, 0, settings[i])) == 0;
    return !is_alike;
}

gboolean tl_table_count_requests(TlTrace *trace, const TlFilter *filter, guint64 *count, const TlTask *task,
                                 GError **error)
{
    char *const processes[] = {filter->process, NULL};
    *count = 0;
    for (guint i = 0; i < G_N_ELEMENTS(processes) && *count == 0 && tl_requests_has_data(trace); i++) {
        TlFilter narrowing = tl_filter_of_process_and_times(processes[i], filter->start, filter->end);
        g_autoptr(TlRowSet) rows = tl_table_select(&tl_requests_table, trace, &narrowing, NULL, task, error);
        if (rows == NULL)
            return FALSE;
        *count = tl_row_set_get_count(rows);
    }
    return TRUE;
}

gboolean tl_table_query_set_divisors(const TlTableQuery *asked, TlQuery *query, const TlTask *task, GError **error)
{
    TlTrace *const traces[] = {asked->trace, asked->baseline};
    const TlFilter *const filters[] = {asked->filter, asked->baseline_filter};
    gint64 *const divisors[] = {&query->covered, &query->baseline_covered};
    for (guint i = 0; i < G_N_ELEMENTS(traces) && traces[i] != NULL; i++) {
        guint64 n_requests = 0;
        if (query->per_request && !tl_table_count_requests(traces[i], filters[i], &n_requests, task, error))
            return FALSE;
        *divisors[i] =
            query->per_request ? (gint64)n_requests : tl_table_get_covered_time(asked->table, traces[i], filters[i]);
        query->is_unrecorded[i] =
            asked->baseline != NULL && tl_table_is_unrecorded(asked->table, traces[i], traces[!i]);
    }
    return TRUE;
}

TlResult *tl_table_query_run(const TlTableQuery *asked, TlInputPlace *place, const TlTask *task, GError **error)
{
    g_autoptr(TlFilter) everything = tl_filter_new();
    TlTableQuery with_filters = *asked;
    with_filters.filter = asked->filter != NULL ? asked->filter : everything;
    with_filters.baseline_filter = asked->baseline_filter != NULL ? asked->baseline_filter : everything;
    const TlTableQuery *query = &with_filters;
    g_autoptr(TlRowSet) rows = select_side(query, FALSE, place, task, error);
    if (rows == NULL)
        return NULL;
    g_autoptr(TlRowSet) baseline = NULL;
    if (query->baseline != NULL && (baseline = select_side(query, TRUE, place, task, error)) == NULL) {
        g_prefix_error(error, "%s", _("In the baseline: "));
        return NULL;
    }
    TlQuery whole = query->query;
    if (tl_input_is_blank(whole.sort) && tl_input_is_blank(whole.group_by) && tl_input_is_blank(whole.measure))
        whole.sort = query->table->sort;
    if (find_grouping(query) != NULL)
        whole.group_by = NULL;
    whole.baseline = baseline;
    gboolean is_scaled = whole.per_second || whole.per_request;
    if ((is_scaled || baseline != NULL) && !tl_table_query_set_divisors(query, &whole, task, error))
        return NULL;
    if (baseline != NULL && !is_scaled && query->warnings != NULL)
        warn_of_lengths(query->warnings, whole.covered, whole.baseline_covered);
    return tl_query_run(rows, &whole, place, task, error);
}

GArray *tl_row_set_dup_ids(TlRowSet *rows, const char *sort, const TlTask *task, GError **error)
{
    g_autoptr(TlResult) result = tl_query_run(rows, &(TlQuery){.sort = sort}, NULL, task, error);
    return result != NULL ? tl_result_dup_ids(result, task, error) : NULL;
}
