#include "collect/rules/stop-reason.h"

#include "facts/walk.h"

enum {
    TEXT,
    RULE
};

static const char *const fact_kinds[] = {"collection.stop"};
static const TlFactMember fact_members[] = {[TEXT] = {"text"}, [RULE] = {"rule"}};
static const TlFactSet facts = TL_FACT_SET(fact_kinds, fact_members);

gboolean tl_stop_reason_may_exist(TlTrace *trace)
{
    return tl_binder_has_events(tl_binder_get(trace, &facts), TL_ALL_KINDS);
}

TlStopReason *tl_stop_reason_find(TlTrace *trace, const TlTask *task, GError **error)
{
    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(trace, &facts, TL_ALL_KINDS, 0, task);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;) {
        g_autofree char *rule = tl_fact_dup_text(fact, RULE), *text = tl_fact_dup_text(fact, TEXT);
        if (rule == NULL || *rule == '\0' ||
            tl_trace_get_type(trace, fact->event->type)->stored->flags & TL_TYPE_CONTEXT)
            continue;
        TlStopReason found = {tl_fact_walk_get_position(walk), fact->event->time,
                              g_strdup(text != NULL && *text != '\0' ? text : rule)};
        return g_memdup2(&found, sizeof found);
    }
    tl_task_check(task, error);
    return NULL;
}

void tl_stop_reason_free(TlStopReason *reason)
{
    g_free(reason->reason);
    g_free(reason);
}
