#include "analysis/stacks/scan/start-stacks.h"

#include "query/events/event-reader.h"

struct TlStartStacks {
    const TlActivities *activities;
    TlLongArray stacks; /* guint32: of each activity's Start */
};

guint8 *tl_start_stacks_dup_borrowers(TlTrace *trace, const guint8 *types)
{
    const TlPairRules *rules = tl_pair_rules_get(trace);
    guint n_types = tl_trace_get_n_types(trace);
    g_autofree guint8 *start_has_stacks = g_new0(guint8, rules->kinds->len + 1);
    for (guint i = 0; i < n_types; i++)
        if (rules->rules[i].role == TL_PAIR_START && tl_trace_get_type(trace, i)->stored->n_with_stack > 0)
            start_has_stacks[rules->rules[i].kind] = TRUE;
    g_autofree guint8 *borrowers = g_new0(guint8, n_types + 1);
    for (guint i = 0; i < n_types; i++) {
        const TlPairRule *rule = &rules->rules[i];
        const TlType *type = tl_trace_get_type(trace, i);
        /* The Start of a process or thread has the stack of its creator. */
        borrowers[i] = types[i] && rule->role == TL_PAIR_STOP && start_has_stacks[rule->kind] &&
                       type->stored->n_with_stack < type->count &&
                       !(tl_pair_rules_get_kind(rules, rule->kind)->flags & TL_PAIR_LIFETIME);
    }
    return memchr(borrowers, TRUE, n_types) != NULL ? g_steal_pointer(&borrowers) : NULL;
}

static void free_stacks(gpointer self)
{
    tl_long_array_clear(&((TlStartStacks *)self)->stacks);
    g_free(self);
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlActivities *activities = tl_activities_get(trace, task, error);
    if (activities == NULL)
        return NULL;
    g_autoptr(TlEventReader) reader = tl_event_reader_new(trace);
    TlStartStacks *self = g_new(TlStartStacks, 1);
    *self = (TlStartStacks){activities, {sizeof(guint32)}};
    for (guint32 i = 1; i <= tl_activities_get_count(activities); i++) {
        if (!tl_activities_step(activities, i, task, error)) {
            free_stacks(self);
            return NULL;
        }
        guint64 start = tl_activities_get_one(activities, i)->start_event;
        gboolean is_readable = start != TL_NO_EVENT && tl_event_reader_seek(reader, start, TL_BLOCK_STACK);
        tl_long_array_append(&self->stacks, &(guint32){is_readable ? reader->block->stack[reader->row] : 0});
    }
    return self;
}

const TlStartStacks *tl_start_stacks_get(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build, free_stacks};
    return tl_trace_get_memo(trace, &memo, task, error);
}

TlPairEvent tl_start_stacks_find(const TlStartStacks *stacks, guint64 position)
{
    guint32 number = tl_activities_find(stacks->activities, position);
    const TlActivity *activity = number != 0 ? tl_activities_get_one(stacks->activities, number) : NULL;
    if (activity == NULL || activity->stop_event != position)
        return (TlPairEvent){0};
    return (TlPairEvent){activity->start, activity->start_event, activity->start_thread,
                         tl_long_array_index(&stacks->stacks, guint32, number - 1)};
}
