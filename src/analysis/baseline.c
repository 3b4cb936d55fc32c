#include "analysis/baseline.h"

#include "analysis/stacks/processes.h"
#include "analysis/table-query.h"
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
    TlFilter filter = {.process = process, .start = TL_NO_TIME, .end = TL_NO_TIME, .tid = -1};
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
