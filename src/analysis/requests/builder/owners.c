/* Whose an event is, and whose a thread.
 *
 * A thread works for a request between two of its events that are both that request's, unless it said in between that
 * it was awaiting or idle. Time that ends in another request's event is nobody's, since the change may have come at
 * any moment. The task library's events close that gap: they mark where a thread takes a request up and puts it down.
 */
#include "analysis/requests/builder/builder.h"

#define TASK_SORT 2
#define SCHEDULED_SORT 3
#define WAIT_IS_SYNCHRONOUS 1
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

TlHolder *tl_builder_get_holder(const TlBuilder *builder, guint64 key)
{
    return key != 0 ? g_hash_table_lookup(builder->holders, &key) : NULL;
}

/* A request that lasts, such as a web socket, would otherwise keep a holder for every await. */
static void drop_unlinked(TlOpenRequest *open)
{
    for (TlHolder **link = &open->holders, *holder; (holder = *link) != NULL;) {
        if (holder->is_linked) {
            link = &holder->sibling;
        } else {
            *link = holder->sibling;
            g_free(holder);
        }
    }
}

void tl_builder_hold(TlBuilder *builder, guint64 key, TlOpenRequest *open, guint32 step)
{
    if (key == 0)
        return;
    if (++open->n_holders % TL_MAX_STEPS == 0)
        drop_unlinked(open);
    TlHolder *holder = g_new(TlHolder, 1);
    *holder = (TlHolder){
        key, open, step, builder->event->time, TRUE, NULL, tl_builder_get_holder(builder, key), open->holders};
    if (holder->older != NULL)
        holder->older->newer = holder;
    open->holders = holder;
    g_hash_table_add(builder->holders, holder);
}

void tl_builder_unlink(TlBuilder *builder, TlHolder *holder)
{
    if (!holder->is_linked)
        return;
    holder->is_linked = FALSE;
    if (holder->older != NULL)
        holder->older->newer = holder->newer;
    if (holder->newer != NULL)
        holder->newer->older = holder->older;
    else if (holder->older != NULL)
        g_hash_table_add(builder->holders, holder->older);
    else
        g_hash_table_remove(builder->holders, holder);
}

TlOpenRequest *tl_builder_get_owner(const TlBuilder *builder)
{
    TlOpenRequest *owner = builder->threads[builder->event->thread].owner;
    return owner != NULL && !owner->is_finished ? owner : NULL;
}

TlHolder *tl_builder_choose_holder(const TlBuilder *builder, guint64 key)
{
    const TlOpenRequest *owner = tl_builder_get_owner(builder);
    TlHolder *best = tl_builder_get_holder(builder, key), *holder = best;
    for (guint i = 0; holder != NULL && i < TL_MAX_CANDIDATES; i++, holder = holder->older) {
        if (holder->open == owner)
            return holder;
        if (holder->open->last_heard > best->open->last_heard)
            best = holder;
    }
    return best;
}

TlOpenRequest *tl_builder_find_request(TlBuilder *builder, gboolean is_start, guint32 *step)
{
    const TlHolder *holder = is_start ? tl_builder_choose_holder(builder, builder->related) : NULL;
    if (holder == NULL)
        holder = tl_builder_choose_holder(builder, builder->id);
    if (step != NULL)
        *step = holder != NULL ? holder->step : 0;
    if (holder != NULL || builder->rule->native)
        return holder != NULL ? holder->open : NULL;

    /* IIS does not hand its id on to all that it calls, so there the thread must tell. */
    TlOpenRequest *owner = tl_builder_get_owner(builder);
    if (owner == NULL || owner->last_thread != builder->event->thread)
        return NULL;
    if (!owner->has_id)
        return builder->id == 0 && builder->processes[builder->process].n_idless == 1 ? owner : NULL;
    return owner->context != 0 && !(owner->begun & TL_CORE_LAYERS) ? owner : NULL;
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
static void settle(TlBuilder *builder, guint32 thread, gint64 time, gboolean was_working)
{
    TlThreadState *state = &builder->threads[thread];
    TlOpenRequest *owner = state->owner;
    /* Once a request has moved to another thread, this one is still on it only if it would have said otherwise. */
    if (was_working && owner != NULL && !owner->is_finished &&
        (owner->last_thread == thread ||
         (owner->begun & TL_CORE_LAYERS && builder->processes[owner->request.process].tells_idling)))
        add_interval(owner, thread, state, time);
    if (state->samples != NULL)
        g_array_set_size(state->samples, 0);
    state->since = time;
}

void tl_builder_release(TlBuilder *builder, guint32 thread, gint64 time, gboolean was_working)
{
    TlOpenRequest *owner = builder->threads[thread].owner;
    if (owner != NULL && !owner->is_finished)
        tl_builder_note_context(builder, owner);
    settle(builder, thread, time, was_working);
    tl_open_request_set(&builder->threads[thread].owner, NULL);
}

static void end_await(TlOpenRequest *open, gint64 time)
{
    if (open->awaiting.stack != 0 && time - open->awaiting.time > open->longest_await_time) {
        open->longest_await = open->awaiting;
        open->longest_await_time = time - open->awaiting.time;
    }
    open->awaiting.stack = 0;
}

void tl_builder_touch(TlBuilder *builder, TlOpenRequest *open)
{
    const TlEvent *event = builder->event;
    TlThreadState *state = &builder->threads[event->thread];
    if (open != NULL) {
        open->last_heard = event->time;
        tl_builder_note_context(builder, open);
    }
    /* HTTP.sys runs on borrowed threads, and an event with no id says nothing of whose thread it is. */
    if (builder->rule->is_http_sys || (open == NULL && builder->id == 0) ||
        tl_catalog_get_thread(builder->catalog, event->thread)->tid == -1)
        return;
    settle(builder, event->thread, event->time, state->owner == open);
    tl_open_request_set(&state->owner, open);
    if (open == NULL)
        return;
    open->last_thread = event->thread;
    if (builder->rule->act != TL_ACT_AWAIT && builder->rule->act != TL_ACT_PLAIN)
        end_await(open, event->time);
}

void tl_builder_on_sample(TlBuilder *builder)
{
    const TlEvent *event = builder->event;
    TlThreadState *state = &builder->threads[event->thread];
    if (event->stack == 0 || tl_builder_get_owner(builder) == NULL)
        return;
    if (state->samples == NULL)
        state->samples = g_array_new(FALSE, FALSE, sizeof(guint64));
    guint64 sample = (guint64)(builder->rule->act == TL_ACT_WALL_SAMPLE) << 32 | event->stack;
    if (state->samples->len < MAX_SAMPLES)
        g_array_append_val(state->samples, sample);
}

static void on_await(TlBuilder *builder)
{
    const TlEvent *event = builder->event;
    TlOpenRequest *open = tl_builder_find_request(builder, FALSE, NULL);
    tl_builder_touch(builder, open);
    if (open == NULL)
        return;
    guint64 key = tl_builder_get_key(builder, TASK_SORT, tl_builder_get_value(builder, 0));
    if (tl_value_get_uint(tl_builder_get_value(builder, 1), 0) == WAIT_IS_SYNCHRONOUS) {
        tl_builder_hold(builder, key, open, tl_builder_add_step(builder, open, TL_STEP_WAIT, "Task", NULL));
        return;
    }
    tl_builder_hold(builder, key, open, 0);
    /* Each caller awaits in turn, and the first to do so is the innermost. */
    if (open->awaiting.stack == 0)
        open->awaiting = (TlStackAt){event->stack, event->thread, event->time};
    tl_builder_release(builder, event->thread, event->time, FALSE);
}

/* These events still carry the id of whoever completed the task, so the task's number must tell. */
static void on_resume(TlBuilder *builder, guint64 sort)
{
    const TlEvent *event = builder->event;
    TlHolder *holder =
        tl_builder_get_holder(builder, tl_builder_get_key(builder, sort, tl_builder_get_value(builder, 0)));
    /* A task's waiters go on in the order in which they came; but a synchronous one on its own thread. */
    for (guint i = 0; holder != NULL && holder->older != NULL && i < TL_MAX_CANDIDATES; i++) {
        if (holder->step != 0 && holder->open == tl_builder_get_owner(builder))
            break;
        holder = holder->older;
    }
    tl_builder_release(builder, event->thread, event->time, TRUE);
    if (holder == NULL)
        return;
    TlOpenRequest *open = holder->open;
    tl_builder_unlink(builder, holder);
    tl_builder_end_step(builder, open, holder->step);
    tl_builder_touch(builder, open);
    if (sort != SCHEDULED_SORT || event->time - holder->time < LONG_QUEUE)
        return;
    guint32 number = tl_builder_add_step(builder, open, TL_STEP_QUEUE, "Task queue", NULL);
    tl_builder_end_step(builder, open, number);
    if (number != 0)
        tl_open_request_get_step(open, number)->step.start = holder->time;
}

void tl_builder_on_task(TlBuilder *builder)
{
    const TlEvent *event = builder->event;
    TlProcessState *process = &builder->processes[builder->process];
    TlAct act = builder->rule->act;
    if ((act == TL_ACT_IDLE && !process->tells_idling) || (act == TL_ACT_AWAIT && !process->tells_awaits))
        tl_builder_note_context(builder, NULL);
    if (act == TL_ACT_IDLE) {
        process->tells_idling = TRUE;
        tl_builder_release(builder, event->thread, event->time, process->tells_awaits);
    } else if (act == TL_ACT_AWAIT) {
        process->tells_awaits = TRUE;
        on_await(builder);
    } else if (act == TL_ACT_SCHEDULE) {
        TlOpenRequest *open = tl_builder_find_request(builder, FALSE, NULL);
        tl_builder_touch(builder, open);
        if (open != NULL)
            tl_builder_hold(builder, tl_builder_get_key(builder, SCHEDULED_SORT, tl_builder_get_value(builder, 0)),
                            open, 0);
    } else if (act == TL_ACT_TASK_DONE) {
        tl_builder_release(builder, event->thread, event->time, TRUE);
    } else {
        on_resume(builder, act == TL_ACT_RESUME ? TASK_SORT : SCHEDULED_SORT);
    }
}
