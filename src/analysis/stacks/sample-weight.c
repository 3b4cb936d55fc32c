#include "analysis/stacks/sample-weight.h"

#define MAX_SAMPLE_TIME (3600.0 * TL_NS_PER_SECOND)

const TlField *tl_sample_find_period(const TlEventType *type, const TlLayout *layout)
{
    /* A tracepoint's fields are the kernel's, and `period` among them means something else. */
    return tl_layout_find_field(layout, g_strcmp0(type->provider, "perf") == 0 ? "period" : "sample_period");
}

gint64 tl_sample_get_time(const TlSource *source, const TlRecord *record)
{
    if (source->sample_period == 0)
        return source->sample_interval;
    guint64 period = tl_value_get_uint(tl_record_find(record, "period"), source->sample_period);
    double time = (double)period * (double)source->sample_interval / (double)source->sample_period;
    return (gint64)(MIN(time, MAX_SAMPLE_TIME) + 0.5);
}
