#include "analysis/baseline.h"

#include "analysis/requests/list.h"
#include "analysis/stacks/processes.h"
#include "analysis/table-query.h"
#include "query/engine/table-source.h"
#include "query/filter/matcher.h"

TlBaseline tl_baseline_copy(const TlBaseline *baseline)
{
    if (baseline->trace != NULL)
        tl_trace_ref(baseline->trace);
    return *baseline;
}

void tl_baseline_clear(TlBaseline *baseline)
{
    g_clear_pointer(&baseline->trace, tl_trace_unref);
}

gboolean tl_baseline_equal(const TlBaseline *a, const TlBaseline *b)
{
    return a->trace == b->trace &&
           (a->trace == NULL || (a->start == b->start && a->end == b->end && a->scale == b->scale));
}

static gboolean takes_any_process(TlTrace *trace, char *process)
{
    TlFilter filter = tl_filter_of_process_and_times(process, TL_NO_TIME, TL_NO_TIME);
    g_autoptr(TlMatcher) matcher = tl_matcher_new(trace, &filter, NULL, NULL);
    return matcher == NULL ||
           memchr(tl_matcher_get_processes(matcher), TRUE, tl_trace_get_catalog(trace)->processes->len) != NULL;
}

TlFilter *tl_baseline_dup_filter(const TlBaseline *baseline, TlTrace *trace, const TlFilter *filter, GPtrArray *notes)
{
    TlFilter *copy = tl_filter_copy(filter);
    copy->start = baseline->start;
    copy->end = baseline->end;
    if (baseline->trace == trace)
        return copy;
    /* A thread's index means something in its own trace alone. */
    if (copy->thread != 0)
        copy->tid = tl_catalog_get_thread(tl_trace_get_catalog(trace), copy->thread)->tid;
    copy->thread = 0;
    if (tl_input_is_blank(filter->process))
        return copy;
    g_autofree char *counterpart = tl_process_filter_dup_counterpart(filter->process, trace, baseline->trace);
    if (counterpart != NULL) {
        g_free(copy->process);
        copy->process = tl_stacks_dup_process_filter(counterpart);
    }
    if (notes != NULL && counterpart != NULL)
        g_ptr_array_add(notes, g_strdup_printf(_("The baseline's process %s is compared."), counterpart));
    else if (notes != NULL && !takes_any_process(baseline->trace, copy->process))
        g_ptr_array_add(notes, g_strdup(_("The baseline has no such process.")));
    return copy;
}

gboolean tl_baseline_compare_load(const TlBaseline *baseline, TlTrace *trace, const TlFilter *filter, double *ratio,
                                  const TlTask *task, GError **error)
{
    g_autoptr(TlFilter) other = tl_baseline_dup_filter(baseline, trace, filter, NULL);
    guint64 count, baseline_count;
    if (!tl_table_count_requests(trace, filter, &count, task, error) ||
        !tl_table_count_requests(baseline->trace, other, &baseline_count, task, error))
        return FALSE;
    *ratio = baseline_count > 0 ? (double)count / (double)baseline_count : 0;
    return TRUE;
}

gboolean tl_baseline_applies(const TlBaseline *baseline, const TlFilter *filter, GPtrArray *notes)
{
    static const TlTableColumn ids[] = {{"request"}, {"id"}, {"trace_id"}};
    g_autofree char *on_ids = NULL, *others = NULL;
    if (baseline->trace == NULL)
        return FALSE;
    tl_query_split(ids, G_N_ELEMENTS(ids), &(TlInput){TL_INPUT_WHERE, filter->where}, &on_ids, &others, NULL);
    if (on_ids == NULL && tl_input_is_blank(filter->activity))
        return TRUE;
    g_ptr_array_add(notes, g_strdup(_("A single request or activity is not compared with the baseline.")));
    return FALSE;
}

static gboolean has_divisors(const TlQuery *query)
{
    return (query->covered > 0 || query->is_unrecorded[0]) && (query->baseline_covered > 0 || query->is_unrecorded[1]);
}

gboolean tl_baseline_scale_query(const TlBaseline *baseline, const TlTableDefinition *table, TlTrace *trace,
                                 const TlFilter *filter, TlQuery *query, GPtrArray *notes, const TlTask *task,
                                 GError **error)
{
    g_autoptr(TlFilter) other = tl_baseline_dup_filter(baseline, trace, filter, NULL);
    TlTableQuery sides = {table, trace, filter, .baseline = baseline->trace, .baseline_filter = other};
    /* Requests per request would tell nothing. */
    TlScale wanted = baseline->scale == TL_SCALE_PER_REQUEST && g_str_equal(table->name, tl_requests_table.name)
                         ? TL_SCALE_PER_SECOND
                         : baseline->scale;
    TlScale scale = wanted;
    for (;; scale = scale == TL_SCALE_PER_REQUEST ? TL_SCALE_PER_SECOND : TL_SCALE_TOTALS) {
        query->per_second = scale == TL_SCALE_PER_SECOND;
        query->per_request = scale == TL_SCALE_PER_REQUEST;
        if (!tl_table_query_set_divisors(&sides, query, task, error))
            return FALSE;
        if (scale == TL_SCALE_TOTALS || has_divisors(query))
            break;
    }
    query->hides_baseline = TRUE;
    if (query->is_unrecorded[1])
        g_ptr_array_add(notes, g_strdup(_("The baseline did not record these events, so the change is unknown.")));
    else if (scale != wanted)
        g_ptr_array_add(notes, g_strdup(scale == TL_SCALE_TOTALS
                                            ? _("These are totals, because one side covers no time.")
                                            : _("These figures are per second, because one side has no requests.")));
    return TRUE;
}

gboolean tl_baseline_compare_tables(TlTrace *trace, TlTable **table, TlTable *before, const TlQuery *scaling,
                                    const TlTask *task, GError **error)
{
    g_autoptr(TlRowSource) source = tl_table_source_new(trace, *table), other = tl_table_source_new(trace, before);
    g_autoptr(TlRowSet) rows = tl_row_set_select(source, NULL, NULL, task, error);
    g_autoptr(TlRowSet) other_rows = rows != NULL ? tl_row_set_select(other, NULL, NULL, task, error) : NULL;
    TlQuery query = *scaling;
    query.baseline = other_rows;
    g_autoptr(TlResult) result = other_rows != NULL ? tl_query_run(rows, &query, NULL, task, error) : NULL;
    TlTable *compared =
        result != NULL ? tl_result_read(result, 0, (guint)tl_result_get_count(result), task, error) : NULL;
    if (compared == NULL)
        return FALSE;
    tl_table_unref(*table);
    *table = compared;
    return TRUE;
}
