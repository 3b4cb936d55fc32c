/* Follows the tasks of requests from thread to thread.
 *
 * A task belongs to the request whose activity id it began under. When a thread resumes it, the event may still have
 * the id of other code, so from then on the task's own id decides. With all the task library's events, each stretch in
 * which a task runs has a start and an end. With only those for awaits, a resumption from a ValueTask's source is not
 * reported, and is noticed at the next event that has the request's activity id.
 */
#include "analysis/requests/builder/builder.h"

#define MAX_FRAMES 4096
#define MAX_OTHER_TASKS (1 << 18)

/* 0 for an awaiter that has no task. */
static guint64 get_task_key(TlBuilder *builder, TlRequestMember member)
{
    guint64 id = tl_builder_get_uint(builder, member, 0);
    if (id == 0 && member == TL_MEMBER_AWAITER)
        return 0;
    return tl_pair_key_add((guint64)TL_MEMBER_TASK << 32 | builder->origin.process, id);
}

/* The key of those who wait for a task. They may belong to other requests than it does. */
static guint64 get_waiters_key(guint64 task_key)
{
    return tl_pair_key_add(task_key, TL_FACT_TASK_WAIT);
}

/* The number of the request's task with this key, or 0. */
static guint32 find_task(const TlBuilder *builder, const TlPendingRequest *open, guint64 key)
{
    const TlPair *pair = tl_pairer_get_youngest(builder->pairer, key);
    return pair != NULL && tl_pair_get_request(pair) == open ? tl_pair_get_link(pair)->task : 0;
}

static TlTaskFrame *get_innermost_frame(const TlThreadState *thread)
{
    guint depth = tl_thread_get_depth(thread);
    return depth > 0 ? &g_array_index(thread->frames, TlTaskFrame, depth - 1) : NULL;
}

guint32 tl_thread_get_task(const TlThreadState *thread)
{
    const TlTaskFrame *frame = get_innermost_frame(thread);
    return frame != NULL && frame->request == thread->request ? frame->task : 0;
}

/* The event's thread must be working for the request. Returns the task's number, or 0 if there are too many. */
static guint32 add_task(TlBuilder *builder, TlPendingRequest *open, guint64 key, guint32 step)
{
    const TlThreadState *thread = tl_builder_get_thread(builder);
    if (thread->request != open || thread->run == 0 ||
        !tl_open_request_make_room(open, &open->tasks, sizeof(TlRequestTask)))
        return 0;
    TlRequestTask task = {
        .start = builder->event->time,
        .end = TL_NO_TIME,
        .due = TL_NO_TIME,
        .paused = {thread->run, builder->event->time},
        .creator = tl_thread_get_task(thread),
        .first_run = thread->run,
        .step = step,
        .has_no_id = key == 0,
    };
    if (key != 0) {
        TlPair *pair = tl_builder_start_pair(builder, &(TlPairKey){key}, open, 0);
        tl_pair_get_link(pair)->task = open->tasks->len + 1;
        task.pair = pair->number;
    }
    return g_array_append_val(open->tasks, task)->len;
}

static void remember_other_task(TlBuilder *builder, guint64 key, guint32 name)
{
    if (builder->other_tasks.count >= MAX_OTHER_TASKS)
        tl_id_map_empty(&builder->other_tasks);
    tl_id_map_set(&builder->other_tasks, key, name);
}

void tl_builder_detach_tasks(TlBuilder *builder, TlPendingRequest *open)
{
    for (guint32 number = 1; open->tasks != NULL && number <= open->tasks->len; number++) {
        const TlRequestTask *task = tl_open_request_get_task(open, number);
        if (task->pair != 0 && task->name != 0)
            remember_other_task(builder, tl_pairer_get(builder->pairer, task->pair)->links[TL_PAIRS_BY_KEY].key,
                                task->name);
    }
}

void tl_builder_on_task_begin(TlBuilder *builder)
{
    guint32 step;
    TlPendingRequest *open = tl_builder_find_request(builder, FALSE, &step);
    tl_builder_note_event(builder, open);
    guint64 key = get_task_key(builder, TL_MEMBER_TASK);
    guint32 name =
        tl_task_names_add(builder->task_names, builder->origin.process, tl_builder_get_value(builder, TL_MEMBER_NAME));
    guint32 number = open != NULL ? find_task(builder, open, key) : 0;
    if (open != NULL && number == 0)
        number = add_task(builder, open, key, step);
    if (number == 0) {
        if (name != 0)
            remember_other_task(builder, key, name);
        return;
    }
    TlRequestTask *task = tl_open_request_get_task(open, number);
    task->name = name != 0 ? name : task->name;
    task->is_for_pool |= tl_builder_get_uint(builder, TL_MEMBER_FOR_POOL, 0) != 0;
}

void tl_builder_on_task_end(TlBuilder *builder)
{
    guint64 key = get_task_key(builder, TL_MEMBER_TASK);
    TlPair *pair = tl_pairer_get_youngest(builder->pairer, key);
    if (pair == NULL) {
        tl_id_map_set(&builder->other_tasks, key, 0);
        return;
    }
    TlPendingRequest *open = tl_pair_get_request(pair);
    const TlThreadState *thread = tl_builder_get_thread(builder);
    TlRequestTask *task = tl_open_request_get_task(open, tl_pair_get_link(pair)->task);
    task->end = builder->event->time;
    task->last_run = thread->request == open ? thread->run : 0;
    task->pair = 0;
    tl_pairer_abandon(builder->pairer, pair);
    tl_builder_note_context(builder, open);
}

static TlRunPoint get_pause(const TlPendingRequest *open, const TlRequestTask *task)
{
    /* Another thread can resume a task before the first has reported that it left it. */
    if (task->paused.time == TL_NO_TIME)
        return (TlRunPoint){task->paused.run, tl_open_request_get_run(open, task->paused.run)->end};
    return task->paused;
}

void tl_open_request_link_run(TlPendingRequest *open, guint32 run_number, guint32 task_number, const TlTaskNames *names)
{
    TlRequestRun *run = tl_open_request_get_run(open, run_number);
    const TlRequestTask *task = tl_open_request_get_task(open, task_number);
    const TlRequestTask *awaited = task->awaited != 0 ? tl_open_request_get_task(open, task->awaited) : NULL;
    run->awaited_delay = awaited != NULL && tl_task_names_get(names, awaited->name)->kind == TL_TASK_DELAY;
    /* If the awaited task has run since, then the request has only been waiting since that task stopped. */
    if (awaited != NULL && awaited->paused.run < run_number &&
        get_pause(open, awaited).time > get_pause(open, task).time) {
        task_number = task->awaited;
        task = awaited;
    }
    if (run->task != 0 || task->paused.run >= run_number)
        return;
    run->task = task_number;
    run->stack = task->stack;
    run->step = task->step;
    if (run->previous.run == 0)
        run->previous = get_pause(open, task);
}

static void block_on_task(TlBuilder *builder, TlPendingRequest *open, guint64 key)
{
    guint32 awaited = find_task(builder, open, key);
    const TlTaskName *name =
        tl_task_names_get(builder->task_names, awaited != 0 ? tl_open_request_get_task(open, awaited)->name : 0);
    guint32 step = tl_builder_add_step(builder, open, TL_STEP_WAIT, TL_WAIT_FOR_TASK, name->method.name);
    tl_builder_link(builder, get_waiters_key(key), open, step);
}

void tl_builder_on_task_wait(TlBuilder *builder)
{
    guint32 step;
    TlPendingRequest *open = tl_builder_find_request(builder, FALSE, &step);
    tl_builder_note_ability(builder, &builder->processes[builder->origin.process].has_await_events);
    tl_builder_note_event(builder, open);
    guint64 key = get_task_key(builder, TL_MEMBER_TASK), awaiter_key = get_task_key(builder, TL_MEMBER_AWAITER);
    TlThreadState *thread = tl_builder_get_thread(builder);
    if (open == NULL)
        return;
    if (tl_builder_get_uint(builder, TL_MEMBER_BLOCKS, 0) != 0) {
        block_on_task(builder, open, key);
        return;
    }
    thread->has_awaited = TRUE;
    if (thread->request != open || thread->run == 0)
        return;
    guint32 awaited = find_task(builder, open, key), number = find_task(builder, open, awaiter_key);
    if (number != 0)
        tl_open_request_link_run(open, thread->run, number, builder->task_names);
    else if ((number = add_task(builder, open, awaiter_key, step)) == 0)
        return;
    TlRequestTask *task = tl_open_request_get_task(open, number);
    task->awaited = awaited;
    task->stack = builder->event->stack;
    task->step = step;
    task->paused = (TlRunPoint){thread->run, builder->event->time};
    if (awaited != 0 && awaited != number)
        tl_open_request_get_task(open, awaited)->parent = number;
    tl_open_request_get_run(open, thread->run)->n_awaits++;
    tl_pair_get_link(tl_builder_start_pair(builder, &(TlPairKey){get_waiters_key(key)}, open, 0))->task = number;
}

static void push_frame(TlThreadState *thread, TlTaskFrame frame, gboolean is_certain)
{
    if (thread->frames == NULL)
        thread->frames = g_array_new(FALSE, FALSE, sizeof(TlTaskFrame));
    if (thread->frames->len == MAX_FRAMES)
        tl_thread_forget_frames(thread);
    if (frame.request != NULL)
        g_rc_box_acquire(frame.request);
    if (is_certain) {
        tl_open_request_set(&frame.outer, thread->request);
        frame.outer_run = thread->run;
    }
    g_array_append_val(thread->frames, frame);
}

static void drop_frames(TlThreadState *thread, guint depth)
{
    for (TlTaskFrame *frame; tl_thread_get_depth(thread) > depth; thread->frames->len--) {
        frame = get_innermost_frame(thread);
        tl_open_request_set(&frame->request, NULL);
        tl_open_request_set(&frame->outer, NULL);
    }
}

void tl_thread_forget_frames(TlThreadState *thread)
{
    drop_frames(thread, 0);
}

/* The task whose end resumes another is one that the other waited for, if only through WhenAll or a ValueTask. */
static void adopt_finished_task(TlPendingRequest *open, guint32 finished, guint32 resumed)
{
    if (finished == 0 || finished == resumed)
        return;
    TlRequestTask *task = tl_open_request_get_task(open, finished);
    if (task->parent == 0 && task->end != TL_NO_TIME)
        task->parent = resumed;
}

/* Without the pool's events, a task that was started for the pool shows its wait in the queue itself. */
static void use_task_as_work_item(TlPendingRequest *open, TlRequestRun *run, const TlRequestTask *task)
{
    run->wakeup = (TlWakeup){
        .kind = TL_WAKEUP_CODE,
        .request = tl_request_get_key(&open->request),
        .ready = task->start,
        .enqueued = task->start,
        .dequeued = run->start,
        .free_since = run->start,
        .dequeuer = run->thread,
    };
}

/* The event's thread goes on with a task of a request. */
static void resume(TlBuilder *builder, TlPendingRequest *open, guint32 number, TlTaskFrame frame, gboolean has_end)
{
    TlThreadState *thread = tl_builder_get_thread(builder);
    gboolean is_certain = tl_builder_is_thread_certain(builder), goes_on = is_certain && thread->request == open;
    if (goes_on) {
        adopt_finished_task(open, tl_thread_get_task(thread), number);
        tl_builder_note_event(builder, open);
    }
    TlWakeup wakeup = goes_on ? TL_NO_WAKEUP : tl_builder_get_wakeup(builder);
    frame.request = open;
    frame.task = number;
    if (has_end)
        push_frame(thread, frame, is_certain);
    if (!goes_on)
        tl_builder_begin_run(builder, open, &wakeup, is_certain);
    if (thread->run == 0)
        return;
    TlRequestTask *task = tl_open_request_get_task(open, number);
    TlRequestRun *run = tl_open_request_get_run(open, thread->run);
    tl_open_request_link_run(open, thread->run, number, builder->task_names);
    if (!goes_on && task->is_for_pool && wakeup.dequeued == TL_NO_TIME)
        use_task_as_work_item(open, run, task);
    task->is_for_pool = FALSE;
    task->awaited = 0;
    task->paused = (TlRunPoint){thread->run, TL_NO_TIME};
    if (!goes_on && run->previous.run != 0)
        tl_builder_extend_streamed_call(builder, open, run);
}

/* A task's waiters go on in the order in which they came; but one that blocks goes on in its own thread. */
static TlPair *find_waiter(const TlBuilder *builder, guint64 key)
{
    TlPair *pair = tl_pairer_get_youngest(builder->pairer, get_waiters_key(key)), *oldest = NULL;
    for (guint i = 0; pair != NULL && i < TL_MAX_WAITERS; i++, pair = tl_pairer_get_older(builder->pairer, pair)) {
        if (tl_pair_get_link(pair)->task != 0)
            oldest = pair;
        else if (pair->start.thread == builder->event->thread)
            return pair;
    }
    return oldest;
}

void tl_builder_on_task_resume(TlBuilder *builder)
{
    guint64 key = get_task_key(builder, TL_MEMBER_TASK);
    TlPair *pair = find_waiter(builder, key);
    if (pair == NULL) {
        /* Code that belongs to no request goes on. Unless its end is reported, the thread has left its request. */
        if (!builder->rules->has_task_runs && tl_thread_get_depth(tl_builder_get_thread(builder)) == 0)
            tl_builder_release(builder, builder->event->thread, builder->event->time,
                               tl_builder_is_thread_certain(builder));
        return;
    }
    TlRequestLink link = *tl_pair_get_link(pair);
    tl_pairer_abandon(builder->pairer, pair);
    if (link.task != 0) {
        resume(builder, link.open, link.task, (TlTaskFrame){key, TRUE}, builder->rules->has_task_ends);
        return;
    }
    tl_builder_note_event(builder, link.open);
    tl_builder_end_step(builder, link.open, link.step);
}

void tl_builder_on_task_run(TlBuilder *builder)
{
    guint64 key = get_task_key(builder, TL_MEMBER_TASK);
    const TlPair *pair = tl_pairer_get_youngest(builder->pairer, key);
    /* The start of a delegate is reported twice, and only the outer pair includes the start of its continuations. */
    gboolean is_outer = builder->fact.kind == TL_FACT_TASK_RUN, has_end = !is_outer || builder->rules->has_task_ends;
    TlTaskFrame frame = {key, is_outer};
    if (pair != NULL) {
        resume(builder, tl_pair_get_request(pair), tl_pair_get_link(pair)->task, frame, has_end);
    } else if (has_end) {
        frame.name = tl_id_map_get(&builder->other_tasks, key);
        gboolean is_certain = tl_builder_is_thread_certain(builder);
        if (!is_certain)
            tl_builder_release(builder, builder->event->thread, builder->event->time, FALSE);
        push_frame(tl_builder_get_thread(builder), frame, is_certain);
    }
}

/* The depth of the frame that the event ends, or 0. */
static guint find_ended_frame(TlBuilder *builder, const TlThreadState *thread)
{
    gboolean is_continuation = builder->fact.kind == TL_FACT_TASK_DONE;
    guint64 key = is_continuation ? get_task_key(builder, TL_MEMBER_TASK) : 0;
    for (guint depth = tl_thread_get_depth(thread); depth > 0; depth--) {
        const TlTaskFrame *frame = &g_array_index(thread->frames, TlTaskFrame, depth - 1);
        if (frame->is_continuation == is_continuation && (!is_continuation || frame->key == key))
            return depth;
        if (is_continuation)
            break;
    }
    return 0;
}

/* The thread had left a request for the continuation of another, which has now returned. */
static void return_to_request(TlBuilder *builder, TlPendingRequest *open, guint32 run)
{
    TlThreadState *thread = tl_builder_get_thread(builder);
    TlWakeup wakeup = tl_builder_get_wakeup(builder);
    tl_builder_begin_run(builder, open, &wakeup, TRUE);
    if (thread->run != 0 && run != 0)
        tl_open_request_get_run(open, thread->run)->previous =
            (TlRunPoint){run, tl_open_request_get_run(open, run)->end};
}

void tl_builder_on_task_leave(TlBuilder *builder)
{
    const TlEvent *event = builder->event;
    TlThreadState *thread = tl_builder_get_thread(builder);
    guint depth = find_ended_frame(builder, thread);
    if (depth == 0) {
        if (tl_thread_get_depth(thread) == 0 &&
            (!builder->rules->has_task_runs || builder->fact.kind == TL_FACT_TASK_LEAVE))
            tl_builder_release(builder, event->thread, event->time, TRUE);
        return;
    }
    const TlTaskFrame *frame = &g_array_index(thread->frames, TlTaskFrame, depth - 1);
    if (frame->request != NULL && !frame->request->is_finished) {
        TlRequestTask *task = tl_open_request_get_task(frame->request, frame->task);
        if (task->paused.time == TL_NO_TIME && thread->request == frame->request && thread->run != 0 &&
            tl_open_request_get_run(frame->request, task->paused.run)->thread == event->thread)
            task->paused = (TlRunPoint){thread->run, event->time};
        tl_builder_note_context(builder, frame->request);
    }
    if (frame->outer == NULL || frame->outer->is_finished) {
        tl_builder_release(builder, event->thread, event->time, TRUE);
        tl_open_request_set(&thread->request, frame->outer);
    } else if (frame->outer != thread->request) {
        return_to_request(builder, frame->outer, frame->outer_run);
    }
    drop_frames(thread, depth - 1);
    if (depth == 1)
        tl_thread_forget_socket(thread);
}
