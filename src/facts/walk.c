#include "facts/walk.h"

#include "store/walk.h"

struct TlFactWalk {
    const TlBinder *binder;
    TlFactKinds kinds;
    guint8 *types;
    TlWalk *events;
    TlRecord record;
    TlFact fact;
};

TlFactWalk *tl_fact_walk_new(TlTrace *trace, const TlFactSet *set, TlFactKinds kinds, TlBlockColumns columns,
                             const TlTask *task)
{
    TlFactWalk *walk = g_new0(TlFactWalk, 1);
    walk->binder = tl_binder_get(trace, set);
    walk->kinds = kinds;
    walk->types = tl_binder_dup_types(walk->binder, kinds);
    for (guint32 type = 0; type < tl_trace_get_n_types(trace); type++)
        if (walk->types[type] && tl_binder_needs_record(walk->binder, type))
            columns |= TL_BLOCK_PAYLOAD;
    walk->events = tl_walk_new(trace, walk->types, columns, task);
    return walk;
}

void tl_fact_walk_free(TlFactWalk *walk)
{
    tl_walk_free(walk->events);
    tl_record_clear(&walk->record);
    g_free(walk->types);
    g_free(walk);
}

void tl_fact_walk_set_range(TlFactWalk *walk, gint64 start, gint64 end)
{
    tl_walk_set_range(walk->events, start, end);
}

const TlFact *tl_fact_walk_next(TlFactWalk *walk)
{
    for (const TlEvent *event; (event = tl_walk_next(walk->events)) != NULL;) {
        const TlRecord *record = tl_binder_decode(walk->binder, event, &walk->record);
        if (tl_binder_match(walk->binder, event, record, &walk->fact) && TL_KIND(walk->fact.kind) & walk->kinds)
            return &walk->fact;
    }
    return NULL;
}

guint64 tl_fact_walk_get_position(const TlFactWalk *walk)
{
    return tl_walk_get_position(walk->events);
}
