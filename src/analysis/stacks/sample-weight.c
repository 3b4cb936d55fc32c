#include "analysis/stacks/sample-weight.h"

#define MAX_SAMPLE_TIME (3600.0 * TL_NS_PER_SECOND)

enum {
    PERIOD,
    ADDRESS
};
static const char *const kinds[] = {"sample"};
static const TlFactMember members[] = {[PERIOD] = {"period"}, [ADDRESS] = {"address"}};
static const TlFactSet facts = TL_FACT_SET(kinds, members);

const TlBinder *tl_samples_get_binder(const TlTrace *trace)
{
    return tl_binder_get(trace, &facts);
}

static guint64 read_member(const TlBinder *binder, guint32 type, const TlRecord *record, guint member, guint64 fallback)
{
    TlEvent event = {.type = type};
    TlFact fact;
    return tl_binder_match(binder, &event, record, &fact) ? tl_fact_get_uint(&fact, member, fallback) : fallback;
}

const TlField *tl_sample_find_period(const TlBinder *binder, guint32 type)
{
    TlFact fact;
    return tl_binder_match_type(binder, type, &fact) ? tl_fact_get_field(&fact, PERIOD) : NULL;
}

guint64 tl_sample_get_address(const TlBinder *binder, guint32 type, const TlRecord *record)
{
    return read_member(binder, type, record, ADDRESS, 0);
}

gint64 tl_sample_get_time(const TlBinder *binder, const TlSource *source, guint32 type, const TlRecord *record)
{
    if (source->sample_period == 0)
        return source->sample_interval;
    guint64 period = read_member(binder, type, record, PERIOD, source->sample_period);
    double time = (double)period * (double)source->sample_interval / (double)source->sample_period;
    return (gint64)(MIN(time, MAX_SAMPLE_TIME) + 0.5);
}
