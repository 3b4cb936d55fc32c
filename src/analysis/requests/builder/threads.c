/* Finds the request that an event or a thread belongs to.
 *
 * A thread works for a request between two of its events that both belong to that request, unless an event in between
 * says that it awaited or was idle. Time that ends in another request's event goes to no request, since the change may
 * have come at any moment. The task library's events close that gap: they mark where a thread resumes and leaves a
 * request.
 */
#include "analysis/requests/builder/builder.h"

#include "analysis/requests/path/blame.h"

#define MAX_SAMPLES 65536
#define MAX_ALLOCATION_STACKS 256
#define MAX_AWAIT_GAP TL_NS_PER_MS /* between the awaits of a method and of its caller */

void tl_open_request_set(TlPendingRequest **place, TlPendingRequest *open)
{
    if (*place == open)
        return;
    if (*place != NULL)
        g_rc_box_release(*place);
    *place = open != NULL ? g_rc_box_acquire(open) : NULL;
}

TlPair *tl_builder_start_pair(TlBuilder *builder, const TlPairKey *key, TlPendingRequest *open, guint32 step)
{
    TlPairEvent start = tl_pair_event(builder->event, tl_walk_get_position(builder->walk));
    TlPair *pair = tl_pairer_start(builder->pairer, key, start, open->pair);
    *tl_pair_get_link(pair) = (TlRequestLink){open, step};
    return pair;
}

void tl_builder_link(TlBuilder *builder, guint64 key, TlPendingRequest *open, guint32 step)
{
    if (key != 0)
        tl_builder_start_pair(builder, &(TlPairKey){key}, open, step);
}

void tl_builder_link_new_id(TlBuilder *builder, TlPendingRequest *open, guint32 step)
{
    if (builder->origin.related != 0 || tl_pairer_get_youngest(builder->pairer, builder->origin.id) == NULL)
        tl_builder_link(builder, builder->origin.id, open, step);
}

TlPendingRequest *tl_builder_get_thread_request(const TlBuilder *builder)
{
    TlPendingRequest *open = builder->threads[builder->event->thread].request;
    return open != NULL && !open->is_finished ? open : NULL;
}

TlPair *tl_builder_choose_pair(const TlBuilder *builder, guint64 key)
{
    const TlPendingRequest *current = tl_builder_get_thread_request(builder);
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

TlPendingRequest *tl_builder_find_request(TlBuilder *builder, gboolean is_start, guint32 *step)
{
    const TlPair *pair = is_start ? tl_builder_choose_pair(builder, builder->origin.related) : NULL;
    if (pair == NULL)
        pair = tl_builder_choose_pair(builder, builder->origin.id);
    if (step != NULL)
        *step = pair != NULL ? tl_pair_get_link(pair)->step : 0;
    if (pair != NULL || builder->rule->native)
        return tl_pair_get_request(pair);

    /* IIS does not pass its id to all the code that it calls, so there the thread decides. */
    TlPendingRequest *current = tl_builder_get_thread_request(builder);
    if (current == NULL || current->last_thread != builder->event->thread)
        return NULL;
    if (!current->has_id)
        return builder->origin.id == 0 && builder->processes[builder->origin.process].n_without_id == 1 ? current
                                                                                                        : NULL;
    return current->native_id != 0 && !(current->begun & TL_CORE_LAYERS) ? current : NULL;
}

/* Makes the thread's run last until `end`, and gives it the samples since the thread's last event. */
static void extend_run(TlThreadState *state, gint64 end)
{
    TlPendingRequest *open = state->request;
    if (state->run == 0)
        return;
    tl_open_request_get_run(open, state->run)->end = MAX(end, tl_open_request_get_run(open, state->run)->end);
    if (state->samples == NULL || state->samples->len == 0)
        return;
    if (open->samples == NULL)
        open->samples = g_array_new(FALSE, FALSE, sizeof(TlOpenSample));
    for (guint i = 0; i < state->samples->len && open->samples->len < MAX_SAMPLES; i++) {
        TlOpenSample sample = g_array_index(state->samples, TlOpenSample, i);
        sample.run = state->run;
        g_array_append_val(open->samples, sample);
    }
}

/* Whether the thread can have stayed with its request since its last event. */
static gboolean may_have_stayed(const TlBuilder *builder, guint32 thread)
{
    const TlThreadState *state = &builder->threads[thread];
    const TlPendingRequest *current = state->request;
    if (current == NULL || current->is_finished)
        return FALSE;
    /* After a request has moved to another thread, this one still counts only if its going idle would be recorded. */
    const TlProcessState *process = &builder->processes[current->request.process];
    if (tl_thread_get_depth(state) > 0 ||
        (current->begun & TL_CORE_LAYERS && (process->has_idle_events || process->has_queue_events)))
        return TRUE;
    return current->last_thread == thread &&
           (!state->has_awaited || (builder->event != NULL && builder->event->time - state->since < MAX_AWAIT_GAP));
}

gboolean tl_builder_is_thread_certain(const TlBuilder *builder)
{
    const TlThreadState *state = tl_builder_get_thread(builder);
    return tl_thread_get_depth(state) > 0 ||
           (may_have_stayed(builder, builder->event->thread) &&
            (!state->has_awaited || builder->processes[builder->origin.process].has_queue_events));
}

/* Accounts for the thread's time since its last event. */
static void account_for_time(TlBuilder *builder, guint32 thread, gint64 time, gboolean was_working)
{
    TlThreadState *state = &builder->threads[thread];
    if (was_working && may_have_stayed(builder, thread))
        extend_run(state, time);
    if (state->samples != NULL)
        state->samples->len = 0;
    state->since = time;
}

void tl_builder_release(TlBuilder *builder, guint32 thread, gint64 time, gboolean was_working)
{
    TlThreadState *state = &builder->threads[thread];
    if (state->request != NULL && !state->request->is_finished)
        tl_builder_note_context(builder, state->request);
    account_for_time(builder, thread, time, was_working);
    tl_open_request_set(&state->request, NULL);
    state->run = 0;
    state->has_awaited = FALSE;
}

void tl_builder_note_pool_thread(TlBuilder *builder)
{
    TlThreadState *state = tl_builder_get_thread(builder);
    TlPoolThread entry = {builder->event->time, builder->origin.process, builder->event->thread};
    if (!state->is_listed)
        g_array_append_val(builder->requests->pool_threads, entry);
    state->is_listed = TRUE;
}

void tl_builder_begin_run(TlBuilder *builder, TlPendingRequest *open, const TlWakeup *wakeup, gboolean was_working)
{
    const TlEvent *event = builder->event;
    TlThreadState *state = tl_builder_get_thread(builder);
    TlRequestRun run = {event->time, event->time, event->thread, .wakeup = *wakeup, .critical_end = TL_NO_TIME};
    gboolean is_own_work = wakeup->request.event == tl_request_get_key(&open->request).event;
    if (is_own_work)
        run.previous = wakeup->point;
    /* A work item that the request queued is its own from the start, such as the read of a file. */
    if (is_own_work && wakeup->dequeued != TL_NO_TIME && state->request == NULL && !state->has_served)
        run.start = wakeup->dequeued;
    else
        tl_builder_release(builder, event->thread, event->time, was_working);
    if (open->runs == NULL && state->has_served)
        run.wakeup.enqueued = TL_NO_TIME;
    if (open->runs == NULL)
        open->connection_reader = state->wakeup.relay;
    tl_open_request_set(&state->request, open);
    state->run = tl_open_request_make_room(open, &open->runs, sizeof(TlRequestRun))
                     ? g_array_append_val(open->runs, run)->len
                     : 0;
    state->has_served = TRUE;
    open->last_seen = event->time;
    open->last_thread = event->thread;
    tl_builder_note_context(builder, open);
    account_for_time(builder, event->thread, event->time, TRUE);
    if (open->native_id != 0)
        tl_builder_note_pool_thread(builder);
}

void tl_builder_note_event(TlBuilder *builder, TlPendingRequest *open)
{
    const TlEvent *event = builder->event;
    const TlThreadState *state = tl_builder_get_thread(builder);
    gboolean is_in_task = tl_thread_get_depth(state) > 0;
    if (open != NULL) {
        open->last_seen = event->time;
        tl_builder_note_context(builder, open);
    }
    /* HTTP.sys runs on borrowed threads, and an event with no id does not show which request its thread works for. */
    if (builder->rule->is_http_sys || (open == NULL && (builder->origin.id == 0 || is_in_task)) ||
        tl_catalog_get_thread(builder->catalog, event->thread)->tid == -1)
        return;
    if (open == NULL) {
        tl_builder_release(builder, event->thread, event->time, FALSE);
    } else if (state->request == open && may_have_stayed(builder, event->thread)) {
        account_for_time(builder, event->thread, event->time, TRUE);
        open->last_thread = event->thread;
    } else {
        TlWakeup wakeup = tl_builder_get_wakeup(builder);
        tl_builder_begin_run(builder, open, &wakeup, is_in_task);
    }
}

void tl_builder_on_other(TlBuilder *builder)
{
    guint32 step;
    gboolean may_begin_activity = tl_builder_get_uint(builder, TL_MEMBER_NEW_ID, 0) != 0;
    TlPendingRequest *open = tl_builder_find_request(builder, may_begin_activity, &step);
    tl_builder_note_event(builder, open);
    if (may_begin_activity && open != NULL && builder->origin.related != 0 &&
        tl_pairer_get_youngest(builder->pairer, builder->origin.id) == NULL)
        tl_builder_link(builder, builder->origin.id, open, step);
}

void tl_builder_on_sample(TlBuilder *builder)
{
    const TlEvent *event = builder->event;
    TlThreadState *state = tl_builder_get_thread(builder);
    if (event->stack == 0 || (tl_builder_get_thread_request(builder) == NULL && state->wakeup.request.event == 0))
        return;
    if (state->samples == NULL)
        state->samples = g_array_new(FALSE, FALSE, sizeof(TlOpenSample));
    TlOpenSample sample = {event->time, event->stack, .is_wall_clock = builder->fact.kind == TL_FACT_WALL_SAMPLE};
    if (state->samples->len < MAX_SAMPLES)
        g_array_append_val(state->samples, sample);
}

/* Only the first stacks are told apart, and the rest count as having none. */
void tl_builder_on_allocation(TlBuilder *builder)
{
    TlPendingRequest *open = tl_builder_find_request(builder, FALSE, NULL);
    tl_builder_note_event(builder, open);
    if (open == NULL || !tl_open_request_make_room(open, &open->allocations, sizeof(TlStackCount)))
        return;
    guint64 bytes = builder->fact.kind == TL_FACT_ALLOCATION_TICK
                        ? tl_builder_get_uint(builder, TL_MEMBER_BYTES, 0)
                        : MAX(tl_builder_get_uint(builder, TL_MEMBER_OBJECT_BYTES, 0),
                              tl_builder_get_uint(builder, TL_MEMBER_INTERVAL, 0));
    GArray *counts = open->allocations;
    guint at = 0;
    while (at < MIN(counts->len, MAX_ALLOCATION_STACKS) &&
           g_array_index(counts, TlStackCount, at).stack != builder->event->stack)
        at++;
    if (at == counts->len)
        g_array_append_vals(counts, &(TlStackCount){at < MAX_ALLOCATION_STACKS ? builder->event->stack : 0}, 1);
    guint32 *count = &g_array_index(counts, TlStackCount, at).count;
    *count = (guint32)MIN(*count + (bytes >> 10), G_MAXUINT32);
}
