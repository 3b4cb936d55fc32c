#include "analysis/baseline.h"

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
