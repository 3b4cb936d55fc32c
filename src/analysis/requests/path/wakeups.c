/* Keeps track of why each thread is running, so that a resumed request can tell what ended its wait.
 *
 * Work reaches a thread of the pool as a work item. The item carries the reason that its enqueuer was running: the code
 * of a request, the thread that watches sockets, or the same reason as the item before. The event of a timer, or the
 * read of a socket, then makes it exact.
 */
#include "analysis/requests/builder/builder.h"

#include "base/bounds.h"

#define MAX_WORK_ITEMS (1 << 17)
#define MAX_ARRIVALS 65536
#define MAX_CALLERS 32
#define MIN_SOCKET_WAIT TL_NS_PER_MS

/* The innermost method of the app among a task and those that await it, or NULL. */
static const char *find_app_method(const TlBuilder *builder, const TlPendingRequest *open, guint32 number)
{
    for (guint i = 0; number != 0 && i < MAX_CALLERS; i++) {
        const TlRequestTask *task = tl_open_request_get_task(open, number);
        const TlMethodName *method = &tl_task_names_get(builder->task_names, task->name)->method;
        if (method->role == TL_METHOD_APP || method->role == TL_METHOD_DISPATCHER)
            return method->role == TL_METHOD_APP ? method->name : NULL;
        number = task->parent;
    }
    return NULL;
}

static gboolean has_blocked_since(const TlBuilder *builder, gint64 time)
{
    gint64 totals[TL_N_SPAN_STATES];
    tl_span_list_get_totals(tl_schedule_get_thread_track(builder->requests->schedule, builder->event->thread), time,
                            builder->event->time, totals);
    return totals[TL_SPAN_BLOCKED] >= MIN_SOCKET_WAIT;
}

/* For a thread outside the pool. Unless reads of sockets are recorded, any such thread may be passing on a reply. */
static TlWakeup get_own_thread_wakeup(const TlBuilder *builder, const TlThreadState *thread)
{
    static const char *const runtime_threads[] = {".NET Timer", ".NET SigHandler", ".NET TP Wait", ".NET File"};
    const char *name = tl_catalog_get_thread(builder->catalog, builder->event->thread)->name;
    TlWakeup wakeup = TL_NO_WAKEUP;
    if (thread->wakeup.socket != 0 && builder->context == NULL && !has_blocked_since(builder, thread->last_read)) {
        wakeup.kind = TL_WAKEUP_SOCKET;
        wakeup.socket = thread->wakeup.socket;
        memcpy(wakeup.peer, thread->wakeup.peer, sizeof wakeup.peer);
    } else if (g_strcmp0(name, ".NET Sockets") == 0) {
        wakeup.kind = TL_WAKEUP_SOCKET;
    } else if (name != NULL && builder->rules->has_socket_reads && tl_thread_get_depth(thread) == 0) {
        for (guint i = 0; i < G_N_ELEMENTS(runtime_threads); i++)
            if (g_str_has_prefix(name, runtime_threads[i]))
                return wakeup;
        wakeup.kind = TL_WAKEUP_CODE;
    }
    return wakeup;
}

/* Tasks outside any request stand between the work item and what the thread does now. */
static void add_relays(const TlBuilder *builder, const TlThreadState *thread, TlWakeup *wakeup)
{
    for (guint i = 0; i < tl_thread_get_depth(thread); i++) {
        const TlTaskFrame *frame = &g_array_index(thread->frames, TlTaskFrame, i);
        const TlMethodName *method = &tl_task_names_get(builder->task_names, frame->name)->method;
        if (frame->request != NULL)
            continue;
        if (wakeup->request.event != 0)
            wakeup->method = NULL;
        wakeup->request = (TlRequestKey){0};
        wakeup->relay = frame->key;
        wakeup->relay_role = method->role;
        if (method->role == TL_METHOD_APP) {
            wakeup->kind = TL_WAKEUP_CODE;
            wakeup->method = method->name;
        }
    }
}

TlWakeup tl_builder_get_wakeup(const TlBuilder *builder)
{
    const TlThreadState *thread = tl_builder_get_thread(builder);
    const TlPendingRequest *open = thread->request;
    TlWakeup wakeup = TL_NO_WAKEUP;
    if (!builder->processes[builder->origin.process].has_queue_events)
        return wakeup;
    /* One work item serves many sockets, and does not report when it leaves code that has no task. */
    if (open != NULL && (tl_thread_get_depth(thread) > 0 || thread->wakeup.kind != TL_WAKEUP_SOCKET)) {
        if (open->is_finished)
            return wakeup;
        wakeup.kind = TL_WAKEUP_CODE;
        wakeup.request = tl_request_get_key(&open->request);
        wakeup.point = (TlRunPoint){thread->run, builder->event->time};
        wakeup.method = find_app_method(builder, open, tl_thread_get_task(thread));
        return wakeup;
    }
    wakeup = thread->is_in_pool ? thread->wakeup : get_own_thread_wakeup(builder, thread);
    add_relays(builder, thread, &wakeup);
    return wakeup;
}

static guint64 get_key(TlBuilder *builder, TlRequestFact kind)
{
    return tl_pair_key_add(tl_builder_get_key(builder, TL_MEMBER_KEY), kind);
}

/* Whether the time since a wait is short, compared with that wait. */
static gboolean is_just_after(TlStretch wait, gint64 time)
{
    return wait.end > wait.start && time - wait.end < (wait.end - wait.start) / 10;
}

void tl_builder_on_enqueue(TlBuilder *builder)
{
    const TlEvent *event = builder->event;
    const TlThreadState *thread = tl_builder_get_thread(builder);
    tl_builder_note_ability(builder, &builder->processes[builder->origin.process].has_queue_events);
    TlWakeup wakeup = tl_builder_get_wakeup(builder);
    guint64 key = get_key(builder, TL_FACT_POOL_ENQUEUE);
    /* One work item serves many sockets. Just after a long wait, those are the ones that became ready during it. */
    TlStretch wait = wakeup.long_wait;
    gboolean ends_long_wait = wakeup.kind == TL_WAKEUP_SOCKET && is_just_after(wait, event->time);
    /* If a work item only passes its reason on, the wait for the next one is a part of the same delay. */
    if (wakeup.enqueued == TL_NO_TIME || wakeup.kind == TL_WAKEUP_CODE || (thread->has_served && !ends_long_wait)) {
        wakeup.ready = wakeup.enqueued = event->time;
        wakeup.enqueuer = event->thread;
    }
    /* The item that serves sockets enqueues itself again, for the sockets that it has not come to yet. */
    if (key == thread->work_item && wakeup.kind == TL_WAKEUP_SOCKET) {
        wakeup.ready = ends_long_wait ? wait.start : event->time;
        wakeup.socket = wakeup.relay = 0;
        wakeup.peer[0] = '\0';
    }
    if (tl_pairer_count_open(builder->work_items) >= MAX_WORK_ITEMS)
        tl_pairer_finish(builder->work_items);
    TlPair *pair = tl_pairer_start(builder->work_items, &(TlPairKey){key, .is_exclusive = TRUE},
                                   tl_pair_event(event, tl_walk_get_position(builder->walk)), 0);
    *(TlWakeup *)tl_pair_get_data(pair) = wakeup;
}

static void leave_work_item(TlBuilder *builder, TlThreadState *thread, gboolean was_working)
{
    tl_builder_release(builder, builder->event->thread, builder->event->time, was_working);
    tl_thread_forget_frames(thread);
    tl_builder_note_pool_thread(builder);
    thread->is_in_pool = TRUE;
    thread->has_served = FALSE;
    thread->wakeup = TL_NO_WAKEUP;
}

void tl_builder_on_dequeue(TlBuilder *builder)
{
    TlThreadState *thread = tl_builder_get_thread(builder);
    tl_builder_note_ability(builder, &builder->processes[builder->origin.process].has_queue_events);
    builder->requests->has_pool_events = TRUE;
    gint64 free_since = thread->since;
    leave_work_item(builder, thread, FALSE);
    thread->work_item = get_key(builder, TL_FACT_POOL_ENQUEUE);
    TlPair *pair = tl_pairer_get_youngest(builder->work_items, thread->work_item);
    if (pair != NULL) {
        thread->wakeup = *(TlWakeup *)tl_pair_get_data(pair);
        if (!is_just_after(thread->wakeup.long_wait, builder->event->time))
            thread->wakeup.long_wait = (TlStretch){pair->start.time, builder->event->time};
        tl_pairer_abandon(builder->work_items, pair);
    }
    thread->wakeup.dequeued = builder->event->time;
    thread->wakeup.dequeuer = builder->event->thread;
    thread->wakeup.free_since = free_since;
}

void tl_builder_on_pool_idle(TlBuilder *builder)
{
    TlProcessState *process = &builder->processes[builder->origin.process];
    TlThreadState *thread = tl_builder_get_thread(builder);
    tl_builder_note_ability(builder, &process->has_idle_events);
    leave_work_item(builder, thread, process->has_await_events && !thread->has_awaited);
}

void tl_builder_on_timer_set(TlBuilder *builder)
{
    TlPendingRequest *open = tl_builder_find_request(builder, FALSE, NULL);
    tl_builder_note_event(builder, open);
    guint64 delay_ms = tl_builder_get_uint(builder, TL_MEMBER_DURATION_MS, G_MAXUINT64);
    if (open == NULL || delay_ms > G_MAXINT32 || open->n_timers++ >= TL_MAX_STEPS)
        return;
    gint64 due = builder->event->time + (gint64)delay_ms * TL_NS_PER_MS;
    TlPairKey key = {get_key(builder, TL_FACT_TIMER_SET), .tag = (guint64)due, .is_exclusive = TRUE};
    tl_builder_start_pair(builder, &key, open, 0);
    TlRequestTask *last =
        open->tasks != NULL && open->tasks->len > 0 ? tl_open_request_get_task(open, open->tasks->len) : NULL;
    if (last != NULL && last->due == TL_NO_TIME &&
        tl_task_names_get(builder->task_names, last->name)->kind == TL_TASK_DELAY)
        last->due = due;
}

void tl_builder_on_timer_fire(TlBuilder *builder)
{
    TlWakeup *wakeup = &tl_builder_get_thread(builder)->wakeup;
    TlPair *timer = tl_pairer_get_youngest(builder->pairer, get_key(builder, TL_FACT_TIMER_SET));
    if (wakeup->enqueued != TL_NO_TIME) {
        wakeup->kind = TL_WAKEUP_TIMER;
        wakeup->request = (TlRequestKey){0};
        wakeup->method = NULL;
        wakeup->relay = 0;
        wakeup->ready = timer != NULL ? MIN((gint64)timer->tag, wakeup->dequeued) : wakeup->ready;
    }
    if (timer != NULL)
        tl_pairer_abandon(builder->pairer, timer);
}

void tl_thread_forget_socket(TlThreadState *thread)
{
    thread->wakeup.socket = 0;
    thread->wakeup.peer[0] = '\0';
}

/* A key for an address and port, which is the same for 1.2.3.4 and [::ffff:1.2.3.4]. */
static guint64 get_socket_key(const TlBuilder *builder, const char *address, gsize length, guint64 port)
{
    static const char mapped[] = "::ffff:";
    gsize brackets = length >= 2 && address[0] == '[' ? 1 : 0;
    gsize skipped = brackets + (g_str_has_prefix(address + brackets, mapped) ? strlen(mapped) : 0);
    guint64 hash = tl_hash_bytes(address + skipped, length - MIN(length, skipped + brackets));
    return tl_pair_key_add(tl_pair_key_add(hash, port), builder->origin.process);
}

/* The thread had been blocked in the read, unless it was blocked somewhere else and then read at once. */
static void add_socket_wait(TlBuilder *builder, TlPendingRequest *open, gint64 since, const char *peer)
{
    const TlEvent *event = builder->event;
    TlSpan blocked = {0};
    TlSpanIter iter =
        tl_span_list_seek(tl_schedule_get_thread_track(builder->requests->schedule, event->thread), since);
    for (TlSpan span; tl_span_iter_next(&iter, &span) && span.start < event->time;)
        blocked = span.state == TL_SPAN_BLOCKED ? span : blocked;
    const TlNamedStack *stack =
        blocked.start >= since && blocked.end - blocked.start >= MIN_SOCKET_WAIT
            ? tl_builder_name_stack(builder, (TlStackAt){blocked.stack, event->thread, blocked.start})
            : NULL;
    guint32 number = stack != NULL && stack->roles & 1U << TL_METHOD_SOCKET
                         ? tl_builder_add_step(builder, open, TL_STEP_WAIT, TL_WAIT_FOR_SOCKET, peer)
                         : 0;
    tl_builder_end_step(builder, open, number);
    if (number != 0)
        tl_open_request_get_step(open, number)->step.start = blocked.start;
}

void tl_builder_on_socket_read(TlBuilder *builder)
{
    const TlEvent *event = builder->event;
    TlThreadState *thread = tl_builder_get_thread(builder);
    guint64 waited = tl_builder_get_uint(builder, TL_MEMBER_WAITED, G_MAXUINT64);
    const char *peer = tl_builder_get_text(builder, TL_MEMBER_PEER), *colon = peer != NULL ? strrchr(peer, ':') : NULL;
    TlWakeup *wakeup = &thread->wakeup;
    gint64 last_read = thread->last_read;
    thread->last_read = event->time;
    g_strlcpy(wakeup->peer, colon != NULL ? peer : "", sizeof wakeup->peer);
    wakeup->socket =
        colon != NULL ? get_socket_key(builder, peer, (gsize)(colon - peer), g_ascii_strtoull(colon + 1, NULL, 10)) : 1;

    TlPendingRequest *open = tl_builder_get_thread_request(builder);
    gint64 since = MAX(thread->since, last_read);
    if (open != NULL && colon != NULL && builder->context == NULL && event->time - since >= MIN_SOCKET_WAIT)
        add_socket_wait(builder, open, since, wakeup->peer);
    if (waited > (guint64)TL_MAX_TIME)
        return;
    gint64 arrival = event->time - (gint64)waited;
    if (wakeup->kind == TL_WAKEUP_SOCKET && wakeup->enqueued != TL_NO_TIME &&
        (open == NULL || tl_thread_get_depth(thread) == 0)) {
        wakeup->ready = arrival;
        wakeup->dequeued = event->time;
        thread->has_served = FALSE;
    }
    if (tl_pairer_count_open(builder->arrivals) >= MAX_ARRIVALS)
        tl_pairer_finish(builder->arrivals);
    tl_pairer_start(builder->arrivals, &(TlPairKey){wakeup->socket, .is_exclusive = TRUE},
                    (TlPairEvent){arrival, tl_walk_get_position(builder->walk)}, 0);
}

void tl_builder_find_arrival(TlBuilder *builder, TlPendingRequest *open)
{
    guint64 port = tl_builder_get_uint(builder, TL_MEMBER_CLIENT_PORT, 0);
    const char *address = port != 0 ? tl_builder_get_text(builder, TL_MEMBER_CLIENT_ADDRESS) : NULL;
    if (address == NULL || open->client_socket != 0)
        return;
    open->client_socket = get_socket_key(builder, address, strlen(address), port);
    TlPair *arrival = tl_pairer_get_youngest(builder->arrivals, open->client_socket);
    if (arrival != NULL) {
        open->arrival = arrival->start.time;
        tl_pairer_abandon(builder->arrivals, arrival);
    }
}
