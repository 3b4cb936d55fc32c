/* Finds the request that an event or a thread belongs to.
 *
 * A thread works for a request between two of its events that both belong to that request, unless an event in between
 * says that it awaited or was idle. Time that ends in another request's event goes to no request, since the change may
 * have come at any moment. The task library's events close that gap: they mark where a thread resumes and leaves a
 * request.
 */
#include "analysis/requests/builder/builder.h"

#define MAX_SAMPLES 65536
#define LONG_QUEUE TL_NS_PER_MS

void tl_open_request_set(TlOpenRequest **place, TlOpenRequest *open)
{
    if (*place == open)
        return;
    if (*place != NULL)
        g_rc_box_release(*place);
    *place = open != NULL ? g_rc_box_acquire(open) : NULL;
}

TlPair *tl_builder_start_pair(TlBuilder *builder, const TlPairKey *key, TlOpenRequest *open, guint32 step)
{
    TlPairEvent start = tl_pair_event(builder->event, tl_walk_get_position(builder->walk));
    TlPair *pair = tl_pairer_start(builder->pairer, key, start, open->pair);
    *tl_pair_get_link(pair) = (TlRequestLink){open, step};
    return pair;
}

void tl_builder_link(TlBuilder *builder, guint64 key, TlOpenRequest *open, guint32 step)
{
    if (key != 0)
        tl_builder_start_pair(builder, &(TlPairKey){key}, open, step);
}

void tl_builder_link_new_id(TlBuilder *builder, TlOpenRequest *open, guint32 step)
{
    if (builder->origin.related != 0 || tl_pairer_get_youngest(builder->pairer, builder->origin.id) == NULL)
        tl_builder_link(builder, builder->origin.id, open, step);
}

TlOpenRequest *tl_builder_get_thread_request(const TlBuilder *builder)
{
    TlOpenRequest *open = builder->threads[builder->event->thread].request;
    return open != NULL && !open->is_finished ? open : NULL;
}

TlPair *tl_builder_choose_pair(const TlBuilder *builder, guint64 key)
{
    const TlOpenRequest *current = tl_builder_get_thread_request(builder);
    TlPair *best = tl_pairer_get_youngest(builder->pairer, key), *pair = best;
    for (guint i = 0; pair != NULL && i < TL_PAIR_MAX_CANDIDATES; i++) {
        if (tl_pair_get_request(pair) == current)
            return pair;
        if (tl_pair_get_request(pair)->last_seen > tl_pair_get_request(best)->last_seen)
            best = pair;
        pair = tl_pairer_get_older(builder->pairer, pair);
    }
    return best;
}

TlOpenRequest *tl_builder_find_request(TlBuilder *builder, gboolean is_start, guint32 *step)
{
    const TlPair *pair = is_start ? tl_builder_choose_pair(builder, builder->origin.related) : NULL;
    if (pair == NULL)
        pair = tl_builder_choose_pair(builder, builder->origin.id);
    if (step != NULL)
        *step = pair != NULL ? tl_pair_get_link(pair)->step : 0;
    if (pair != NULL || builder->rule->native)
        return tl_pair_get_request(pair);

    /* IIS does not pass its id to all the code that it calls, so there the thread decides. */
    TlOpenRequest *current = tl_builder_get_thread_request(builder);
    if (current == NULL || current->last_thread != builder->event->thread)
        return NULL;
    if (!current->has_id)
        return builder->origin.id == 0 && builder->processes[builder->origin.process].n_without_id == 1 ? current
                                                                                                        : NULL;
    return current->native_id != 0 && !(current->begun & TL_CORE_LAYERS) ? current : NULL;
}

static void add_interval(TlOpenRequest *open, guint32 thread, TlThreadState *state, gint64 end)
{
    if (open->intervals == NULL)
        open->intervals = g_array_new(FALSE, FALSE, sizeof(TlThreadInterval));
    TlThreadInterval *last =
        open->intervals->len > 0 ? &g_array_index(open->intervals, TlThreadInterval, open->intervals->len - 1) : NULL;
    if (last != NULL && last->thread == thread && last->end == state->since)
        last->end = end;
    else if (open->intervals->len < TL_MAX_STEPS)
        g_array_append_vals(open->intervals, &(TlThreadInterval){state->since, end, thread}, 1);
    else
        open->request.flags |= TL_REQUEST_TRUNCATED;

    if (state->samples == NULL || state->samples->len == 0)
        return;
    if (open->samples == NULL)
        open->samples = g_array_new(FALSE, FALSE, sizeof(guint64));
    if (open->samples->len < MAX_SAMPLES)
        g_array_append_vals(open->samples, state->samples->data, state->samples->len);
}

/* Accounts for the thread's time since its last event. */
static void account_for_time(TlBuilder *builder, guint32 thread, gint64 time, gboolean was_working)
{
    TlThreadState *state = &builder->threads[thread];
    TlOpenRequest *current = state->request;
    /* After a request has moved to another thread, this one still counts only if its going idle would be recorded. */
    if (was_working && current != NULL && !current->is_finished &&
        (current->last_thread == thread ||
         (current->begun & TL_CORE_LAYERS && builder->processes[current->request.process].has_idle_events)))
        add_interval(current, thread, state, time);
    if (state->samples != NULL)
        g_array_set_size(state->samples, 0);
    state->since = time;
}

void tl_builder_release(TlBuilder *builder, guint32 thread, gint64 time, gboolean was_working)
{
    TlOpenRequest *current = builder->threads[thread].request;
    if (current != NULL && !current->is_finished)
        tl_builder_note_context(builder, current);
    account_for_time(builder, thread, time, was_working);
    tl_open_request_set(&builder->threads[thread].request, NULL);
}

static void end_await(TlBuilder *builder, TlOpenRequest *open)
{
    gint64 time = builder->event->time;
    if (open->awaiting.stack != 0 && time - open->awaiting.time > open->longest_await_time) {
        open->longest_await = open->awaiting;
        open->longest_await_time = time - open->awaiting.time;
    }
    open->awaiting.stack = 0;
}

void tl_builder_note_event(TlBuilder *builder, TlOpenRequest *open)
{
    const TlEvent *event = builder->event;
    TlThreadState *state = &builder->threads[event->thread];
    if (open != NULL) {
        open->last_seen = event->time;
        tl_builder_note_context(builder, open);
    }
    /* HTTP.sys runs on borrowed threads, and an event with no id does not show which request its thread works for. */
    if (builder->rule->is_http_sys || (open == NULL && builder->origin.id == 0) ||
        tl_catalog_get_thread(builder->catalog, event->thread)->tid == -1)
        return;
    account_for_time(builder, event->thread, event->time, state->request == open);
    tl_open_request_set(&state->request, open);
    if (open == NULL)
        return;
    open->last_thread = event->thread;
    if (builder->fact.kind != TL_FACT_TASK_WAIT && builder->rule->fact.kind != TL_FACT_REQUEST_OTHER)
        end_await(builder, open);
}

void tl_builder_on_other(TlBuilder *builder)
{
    guint32 step;
    gboolean may_begin_activity = tl_builder_get_uint(builder, TL_MEMBER_NEW_ID, 0) != 0;
    TlOpenRequest *open = tl_builder_find_request(builder, may_begin_activity, &step);
    tl_builder_note_event(builder, open);
    if (may_begin_activity && open != NULL && builder->origin.related != 0 &&
        tl_pairer_get_youngest(builder->pairer, builder->origin.id) == NULL)
        tl_builder_link(builder, builder->origin.id, open, step);
}

void tl_builder_on_sample(TlBuilder *builder)
{
    const TlEvent *event = builder->event;
    TlThreadState *state = &builder->threads[event->thread];
    if (event->stack == 0 || tl_builder_get_thread_request(builder) == NULL)
        return;
    if (state->samples == NULL)
        state->samples = g_array_new(FALSE, FALSE, sizeof(guint64));
    guint64 sample = (guint64)(builder->fact.kind == TL_FACT_WALL_SAMPLE) << 32 | event->stack;
    if (state->samples->len < MAX_SAMPLES)
        g_array_append_val(state->samples, sample);
}

static void on_await(TlBuilder *builder)
{
    const TlEvent *event = builder->event;
    TlOpenRequest *open = tl_builder_find_request(builder, FALSE, NULL);
    tl_builder_note_event(builder, open);
    if (open == NULL)
        return;
    guint64 key = tl_builder_get_key(builder, TL_MEMBER_TASK);
    if (tl_builder_get_uint(builder, TL_MEMBER_BLOCKS, 0) != 0) {
        tl_builder_link(builder, key, open, tl_builder_add_step(builder, open, TL_STEP_WAIT, "Task", NULL));
        return;
    }
    tl_builder_link(builder, key, open, 0);
    /* Each caller awaits in turn, and the first to do so is the innermost. */
    if (open->awaiting.stack == 0) {
        open->awaiting = (TlStackAt){event->stack, event->thread, event->time};
        open->await_depth = 0;
    }
    open->await_depth++;
    tl_builder_release(builder, event->thread, event->time, FALSE);
}

/* A task can be queued and awaited at once, so the two have different keys. */
static guint64 get_queued_task_key(TlBuilder *builder)
{
    guint64 key = tl_builder_get_key(builder, TL_MEMBER_TASK);
    return key != 0 ? tl_pair_key_add(key, TL_FACT_TASK_SCHEDULE) : 0;
}

/* These events may still have the activity id of the code that completed the task, so the task's number decides. */
static void on_resume(TlBuilder *builder, guint64 key)
{
    const TlEvent *event = builder->event;
    TlPair *pair = tl_pairer_get_youngest(builder->pairer, key);
    /* A task's waiters go on in the order in which they came; but one that blocks goes on in its own thread. */
    for (guint i = 0; pair != NULL && i < TL_PAIR_MAX_CANDIDATES; i++) {
        TlPair *older = tl_pairer_get_older(builder->pairer, pair);
        const TlRequestLink *link = tl_pair_get_link(pair);
        if (older == NULL || (link->step != 0 && link->open == tl_builder_get_thread_request(builder)))
            break;
        pair = older;
    }
    tl_builder_release(builder, event->thread, event->time, TRUE);
    if (pair == NULL)
        return;
    TlOpenRequest *open = tl_pair_get_request(pair);
    gint64 since = pair->start.time;
    tl_builder_end_step(builder, open, tl_pair_get_link(pair)->step);
    tl_pairer_abandon(builder->pairer, pair);
    if (builder->fact.kind == TL_FACT_TASK_RESUME)
        tl_builder_extend_streamed_call(builder, open, since);
    tl_builder_note_event(builder, open);
    if (builder->fact.kind != TL_FACT_TASK_RUN || event->time - since < LONG_QUEUE)
        return;
    guint32 number = tl_builder_add_step(builder, open, TL_STEP_QUEUE, "Task queue", NULL);
    tl_builder_end_step(builder, open, number);
    if (number != 0)
        tl_open_request_get_step(open, number)->step.start = since;
}

void tl_builder_on_task(TlBuilder *builder)
{
    const TlEvent *event = builder->event;
    TlProcessState *process = &builder->processes[builder->origin.process];
    TlRequestFact kind = builder->fact.kind;
    if ((kind == TL_FACT_POOL_IDLE && !process->has_idle_events) ||
        (kind == TL_FACT_TASK_WAIT && !process->has_await_events))
        tl_builder_note_context(builder, NULL);
    if (kind == TL_FACT_POOL_IDLE) {
        process->has_idle_events = TRUE;
        tl_builder_release(builder, event->thread, event->time, process->has_await_events);
    } else if (kind == TL_FACT_TASK_WAIT) {
        process->has_await_events = TRUE;
        on_await(builder);
    } else if (kind == TL_FACT_TASK_SCHEDULE) {
        TlOpenRequest *open = tl_builder_find_request(builder, FALSE, NULL);
        tl_builder_note_event(builder, open);
        if (open != NULL)
            tl_builder_link(builder, get_queued_task_key(builder), open, 0);
    } else if (kind == TL_FACT_TASK_DONE) {
        tl_builder_release(builder, event->thread, event->time, TRUE);
    } else {
        on_resume(builder, kind == TL_FACT_TASK_RUN ? get_queued_task_key(builder)
                                                    : tl_builder_get_key(builder, TL_MEMBER_TASK));
    }
}
