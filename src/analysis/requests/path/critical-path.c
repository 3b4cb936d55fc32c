/* Finds the critical path of a finished request, and makes steps of its tasks and of what they awaited.
 *
 * The walk begins in the run that ended the request. If the request's own code caused that run, as the last branch of a
 * WhenAll does, it goes on in that code. Otherwise something outside ended a wait, and it goes on where the wait began.
 * A call or activity is on the path if its end is. So what nothing waited for is never on it.
 */
#include "analysis/requests/builder/builder.h"

#define MAX_DEPTH 256
#define MAX_AWAITERS 64
#define MIN_SHOWN_WAIT TL_NS_PER_MS
#define MAX_COMPILATION_GAP (20 * TL_NS_PER_MS)

static guint32 count_tasks(const TlPendingRequest *open)
{
    return open->tasks != NULL ? open->tasks->len : 0;
}

static const TlTaskName *get_name(const TlBuilder *builder, const TlPendingRequest *open, guint32 task)
{
    return tl_task_names_get(builder->task_names, task != 0 ? tl_open_request_get_task(open, task)->name : 0);
}

/* The task library does not say which tasks a WhenAll joins, nor who awaits a method that has no task. */
static void find_missing_parents(const TlBuilder *builder, TlPendingRequest *open)
{
    for (guint32 number = count_tasks(open); number > 0; number--) {
        TlRequestTask *task = tl_open_request_get_task(open, number);
        TlRequestRun *run = tl_open_request_get_run(open, task->first_run);
        gboolean has_next = number < count_tasks(open) && task[1].first_run == task->first_run;
        if (task->parent == 0 && task->has_no_id)
            task->parent = has_next ? number + 1 : task->creator;
        else if (task->parent == 0)
            task->parent = run->combinator;
        if (run->combinator == 0 && get_name(builder, open, number)->kind == TL_TASK_COMBINED)
            run->combinator = number;
    }
}

/* An unfinished task that this one waits for, or 0. */
static guint32 find_pending_child(const TlBuilder *builder, const TlPendingRequest *open, guint32 parent)
{
    guint32 awaited = tl_open_request_get_task(open, parent)->awaited;
    if (awaited != 0)
        return tl_open_request_get_task(open, awaited)->end == TL_NO_TIME &&
                       get_name(builder, open, awaited)->kind != TL_TASK_DELAY
                   ? awaited
                   : 0;
    for (guint32 number = count_tasks(open); number > 0 && get_name(builder, open, parent)->kind == TL_TASK_COMBINED;
         number--) {
        const TlRequestTask *task = tl_open_request_get_task(open, number);
        if (task->parent == parent && task->end == TL_NO_TIME &&
            get_name(builder, open, number)->kind == TL_TASK_METHOD)
            return number;
    }
    return 0;
}

/* For a request without an end: the run in which it still is, which may stand for the end of an unfinished wait. */
static guint32 find_unfinished_run(const TlBuilder *builder, TlPendingRequest *open)
{
    guint32 number = 0, last = open->runs->len;
    /* The server's own await comes last in the request's first run. */
    for (guint32 other = 1; other <= count_tasks(open); other++)
        number = tl_open_request_get_task(open, other)->first_run == 1 ? other : number;
    if (number == 0 || tl_open_request_get_run(open, 1)->end >= open->request.end)
        return tl_open_request_get_run(open, 1)->end >= open->request.end ? 1 : 0;
    for (guint32 depth = 0, child; depth < MAX_DEPTH && (child = find_pending_child(builder, open, number)) != 0;
         depth++)
        number = child;
    const TlRequestTask *task = tl_open_request_get_task(open, number);
    if (task->paused.time == TL_NO_TIME)
        return task->paused.run;
    if (!builder->rules->has_task_runs && tl_open_request_get_run(open, last)->end >= open->request.end)
        return 0;
    TlRequestRun run = {open->request.end, open->request.end, tl_open_request_get_run(open, task->paused.run)->thread,
                        .wakeup = TL_NO_WAKEUP, .critical_end = TL_NO_TIME};
    if (task->awaited != 0 && tl_open_request_get_task(open, task->awaited)->due >= open->request.end) {
        run.wakeup.kind = TL_WAKEUP_TIMER;
        run.wakeup.enqueued = run.wakeup.dequeued = run.wakeup.ready = open->request.end;
    }
    tl_open_request_link_run(open, g_array_append_val(open->runs, run)->len, number, builder->task_names);
    return open->runs->len;
}

/* Sets `critical_end` in the runs on the path. Returns the part of the request for which the path is known. */
static TlStretch walk_back(TlPendingRequest *open, guint32 last)
{
    TlStretch known = {.end = tl_open_request_get_run(open, last)->end};
    for (TlRunPoint point = {last, known.end};;) {
        TlRequestRun *run = tl_open_request_get_run(open, point.run);
        run->critical_end = point.time = MAX(point.time, run->start);
        run->end = MAX(run->end, point.time);
        known.start = run->start;
        if (run->previous.run == 0 || run->previous.run >= point.run)
            return known;
        point = (TlRunPoint){run->previous.run, MIN(run->previous.time, run->start)};
    }
}

gboolean tl_open_request_is_on_path(const TlPendingRequest *open, guint32 run, gint64 time)
{
    return run != 0 && time <= tl_open_request_get_run(open, run)->critical_end;
}

/* Whether the step ended while a thread on the path was blocked on a task, as in `GetAsync().Result`. */
static gboolean ends_in_blocking_wait(const TlPendingRequest *open, const GArray *waits, const TlOpenStep *step)
{
    const TlStretch *all = (const TlStretch *)waits->data;
    guint next = tl_stretches_find(waits, step->step.end - 1);
    return next < waits->len && all[next].start <= step->step.end &&
           (step->step.start >= all[next].start || tl_open_request_is_on_path(open, step->start_run, step->step.start));
}

static void mark_steps(TlPendingRequest *open)
{
    g_autoptr(GArray) waits = NULL;
    for (guint32 number = 1; open->steps != NULL && number <= open->steps->len; number++) {
        TlOpenStep *step = tl_open_request_get_step(open, number);
        /* The stages of IIS follow one another, whichever thread runs them. */
        gboolean is_critical =
            step->step.kind < TL_STEP_ACTIVITY || step->step.kind >= TL_STEP_JIT ||
            (step->step.flags & TL_STEP_NO_END ? open->request.flags & TL_REQUEST_NO_END &&
                                                     tl_open_request_is_on_path(open, step->start_run, step->step.start)
                                               : tl_open_request_is_on_path(open, step->stop_run, step->step.end));
        /* Without all the task library's events, a run may not be known to belong to any task. If they were paused, a
         * call counts only if the request went on to another. */
        const TlRequestRun *run = step->stop_run > 1 ? tl_open_request_get_run(open, step->stop_run) : NULL;
        if (!is_critical && run != NULL && run->previous.run == 0)
            is_critical = !open->lacks_tasks || run->last_call >= step->step.end;
        step->step.flags |= is_critical ? 0 : TL_STEP_OFF_PATH;
        if (is_critical && step->step.kind == TL_STEP_WAIT && g_str_equal(step->step.name, TL_WAIT_FOR_TASK)) {
            waits = waits != NULL ? waits : tl_stretches_new();
            TlStretch wait = {step->step.start, step->step.flags & TL_STEP_NO_END ? open->request.end : step->step.end};
            g_array_append_val(waits, wait);
        }
    }
    if (waits == NULL)
        return;
    tl_stretches_join(waits);
    for (guint32 number = 1; number <= open->steps->len; number++) {
        TlOpenStep *step = tl_open_request_get_step(open, number);
        if ((tl_step_is_call(&step->step) || step->step.kind == TL_STEP_ACTIVITY) &&
            ends_in_blocking_wait(open, waits, step))
            step->step.flags &= (guint8)~TL_STEP_OFF_PATH;
    }
}

static guint32 get_caller(const TlPendingRequest *open, guint32 number)
{
    const TlRequestTask *task = tl_open_request_get_task(open, number);
    return task->parent != 0 ? task->parent : task->creator;
}

/* The step of the innermost task that has one, among a task and its callers; or 0. */
static guint32 find_task_step(const TlPendingRequest *open, guint32 number)
{
    for (guint depth = 0; number != 0 && depth < MAX_DEPTH; depth++, number = get_caller(open, number))
        if (tl_open_request_get_task(open, number)->own_step != 0)
            return tl_open_request_get_task(open, number)->own_step;
    return 0;
}

static gint64 get_end(const TlPendingRequest *open, guint32 number)
{
    const TlStep *step = &tl_open_request_get_step(open, number)->step;
    return step->flags & TL_STEP_NO_END ? G_MAXINT64 : step->end;
}

/* Of a task's step and a call or activity, the one that is the closer around something that ends at `end`. */
static guint32 choose_parent(const TlPendingRequest *open, guint32 task_step, guint32 activity, gint64 end)
{
    if (activity == 0 || get_end(open, activity) < end)
        return task_step;
    return task_step != 0 && get_end(open, task_step) < get_end(open, activity) ? task_step : activity;
}

static void mark_tasks(TlPendingRequest *open)
{
    for (guint32 number = 1; number <= count_tasks(open); number++) {
        TlRequestTask *task = tl_open_request_get_task(open, number);
        task->is_critical = task->end != TL_NO_TIME && tl_open_request_is_on_path(open, task->last_run, task->end);
    }
    for (guint32 run = 1; run <= open->runs->len; run++) {
        guint32 number = tl_open_request_get_run(open, run)->critical_end != TL_NO_TIME
                             ? tl_open_request_get_run(open, run)->task
                             : 0;
        for (TlRequestTask *task; number != 0 && !(task = tl_open_request_get_task(open, number))->is_critical;
             number = task->parent)
            task->is_critical = TRUE;
    }
}

/* The methods of .NET and of libraries get no steps. */
static void add_task_steps(const TlBuilder *builder, TlPendingRequest *open)
{
    guint32 n_earlier = open->steps != NULL ? open->steps->len : 0;
    for (guint32 number = 1; number <= count_tasks(open); number++) {
        TlRequestTask *task = tl_open_request_get_task(open, number);
        const TlMethodName *method = &get_name(builder, open, number)->method;
        if (method->name == NULL || method->role >= TL_METHOD_LIBRARY)
            continue;
        TlStep step = tl_step_new(TL_STEP_TASK, method->name, task->start,
                                  task->end != TL_NO_TIME ? task->end : open->request.end,
                                  tl_open_request_get_run(open, task->first_run)->thread);
        step.flags = (task->end == TL_NO_TIME ? TL_STEP_NO_END : 0) | (task->is_critical ? 0 : TL_STEP_OFF_PATH);
        task->own_step = tl_open_request_append_step(open, step);
    }
    for (guint32 number = 1; number <= count_tasks(open); number++) {
        const TlRequestTask *task = tl_open_request_get_task(open, number);
        if (task->own_step != 0)
            tl_open_request_get_step(open, task->own_step)->step.parent = choose_parent(
                open, find_task_step(open, get_caller(open, number)), task->step, get_end(open, task->own_step));
    }
    for (guint32 number = 1; number <= n_earlier; number++) {
        TlOpenStep *step = tl_open_request_get_step(open, number);
        if (step->task != 0)
            step->step.parent =
                choose_parent(open, find_task_step(open, step->task), step->step.parent, step->step.start);
    }
}

/* A task begins at its first await, which may come after the start of the calls that it makes. */
static void widen_task_steps(TlPendingRequest *open)
{
    for (guint32 number = 1; open->steps != NULL && number <= open->steps->len; number++) {
        const TlStep *step = &tl_open_request_get_step(open, number)->step;
        for (TlStep *outer; step->parent != 0; step = outer) {
            outer = &tl_open_request_get_step(open, step->parent)->step;
            if (outer->kind != TL_STEP_TASK || outer->start <= step->start)
                break;
            outer->start = step->start;
        }
    }
}

void tl_builder_list_awaiters(const TlBuilder *builder, const TlPendingRequest *open, guint32 number, GArray *methods)
{
    for (guint depth = 0; number != 0 && depth < MAX_AWAITERS; depth++, number = get_caller(open, number)) {
        const TlTaskName *name = get_name(builder, open, number);
        if (name->method.name != NULL)
            g_array_append_val(methods, name->method);
    }
}

guint tl_builder_find_awaiter_roles(const TlBuilder *builder, const TlPendingRequest *open, guint32 number)
{
    guint roles = 0, last = 1U << TL_METHOD_APP | 1U << TL_METHOD_MIDDLEWARE | 1U << TL_METHOD_DISPATCHER;
    for (guint depth = 0; number != 0 && depth < MAX_AWAITERS && !(roles & last);
         depth++, number = get_caller(open, number))
        roles |= 1U << get_name(builder, open, number)->method.role;
    return roles;
}

/* What the request waited for its client to do, or NULL. */
static const char *find_client_wait(const TlPendingRequest *open, const TlWakeup *wakeup, guint roles)
{
    roles |= wakeup->relay != 0 ? 1U << wakeup->relay_role : 0;
    if (roles & 1U << TL_METHOD_SERVER_WRITE)
        return TL_CLIENT_READS;
    gboolean is_same_connection = wakeup->socket != 0 && open->client_socket != 0
                                      ? wakeup->socket == open->client_socket
                                      : wakeup->relay != 0 && wakeup->relay == open->connection_reader;
    return roles & 1U << TL_METHOD_SERVER_READ || is_same_connection ? TL_CLIENT_SENDS : NULL;
}

/* Sets the cause, name and text of an await. */
static void classify_await(const TlBuilder *builder, const TlPendingRequest *open, const TlRequestRun *run,
                           TlStep *step)
{
    const TlWakeup *wakeup = &run->wakeup;
    guint roles = tl_builder_find_awaiter_roles(builder, open, run->task);
    const char *client = wakeup->request.event == 0 ? find_client_wait(open, wakeup, roles) : NULL;
    gboolean is_by_code = wakeup->kind == TL_WAKEUP_CODE || (wakeup->kind == TL_WAKEUP_TIMER && wakeup->relay != 0);
    step->cause = TL_CAUSE_AWAIT;
    if (!tl_builder_is_wakeup_known(builder, open, run) ||
        wakeup->request.event == tl_request_get_key(&open->request).event)
        return;
    if (client != NULL && (wakeup->kind != TL_WAKEUP_UNKNOWN || wakeup->enqueued != TL_NO_TIME)) {
        step->cause = TL_CAUSE_CLIENT;
        step->name = client;
    } else if (is_by_code) {
        step->cause = roles & 1U << TL_METHOD_CONNECTION_POOL ? TL_CAUSE_CONNECTION_WAIT : TL_CAUSE_QUEUE;
        step->text = step->cause == TL_CAUSE_QUEUE ? wakeup->method : NULL;
    } else if (wakeup->kind == TL_WAKEUP_TIMER) {
        step->cause = TL_CAUSE_TIMER;
    } else if (wakeup->kind == TL_WAKEUP_SOCKET) {
        step->cause = TL_CAUSE_NETWORK;
        step->text = wakeup->peer[0] != '\0' ? wakeup->peer : NULL;
    }
}

gboolean tl_builder_is_wakeup_known(const TlBuilder *builder, const TlPendingRequest *open, const TlRequestRun *run)
{
    gint64 since = run->wakeup.enqueued != TL_NO_TIME ? MAX(run->wakeup.enqueued, run->previous.time) : run->start;
    return !tl_builder_has_loss(builder, run->previous.time, run->start) &&
           !tl_coverage_has_gap(&builder->processes[open->request.process].task_coverage, MIN(since, run->start - 1),
                                run->start);
}

TlStretch tl_wakeup_get_pool_wait(const TlWakeup *wakeup, gint64 since)
{
    if (wakeup->enqueued == TL_NO_TIME || wakeup->dequeued == TL_NO_TIME)
        return (TlStretch){since, since};
    gint64 start = MAX(since, MAX(wakeup->ready, wakeup->enqueued));
    return (TlStretch){start, MAX(start, wakeup->dequeued)};
}

static void add_await_step(TlBuilder *builder, TlPendingRequest *open, guint32 run_number, TlStep step)
{
    static const char *const names[TL_N_CAUSES] = {
        [TL_CAUSE_TIMER] = "Timer",
        [TL_CAUSE_QUEUE] = "Other code",
        [TL_CAUSE_CONNECTION_WAIT] = TL_WAIT_FOR_CONNECTION,
        [TL_CAUSE_NETWORK] = "Network",
        [TL_CAUSE_THREAD_POOL] = "Thread pool",
        [TL_CAUSE_AWAIT] = "Await",
    };
    const TlRequestRun *run = tl_open_request_get_run(open, run_number);
    step.name = tl_requests_intern(builder->requests, step.name != NULL ? step.name : names[step.cause]);
    step.text = g_strdup(step.text);
    step.stack = run->stack;
    step.flags = run->critical_end != TL_NO_TIME ? 0 : TL_STEP_OFF_PATH;
    step.parent = choose_parent(open, find_task_step(open, run->task), run->step, step.end);
    guint32 number = tl_open_request_append_step(open, step);
    if (number != 0)
        tl_open_request_get_step(open, number)->stop_run = run_number;
}

static gboolean is_in_call(const TlPendingRequest *open, const TlRequestRun *run)
{
    guint32 number = run->step;
    for (guint depth = 0; number != 0 && depth < MAX_DEPTH; depth++) {
        const TlStep *step = &tl_open_request_get_step(open, number)->step;
        if (tl_step_is_call(step) && get_end(open, number) >= run->start)
            return TRUE;
        number = step->parent;
    }
    return FALSE;
}

/* A client sends at its own pace. If the request had to wait for a later part, reading an earlier one late cost it
 * nothing. */
static void find_harmless_delays(const TlBuilder *builder, TlPendingRequest *open)
{
    gboolean waits_later = FALSE;
    for (guint32 number = open->runs->len; number > 1; number--) {
        TlRequestRun *run = tl_open_request_get_run(open, number);
        TlStep step = {0};
        if (run->critical_end == TL_NO_TIME || run->previous.run == 0)
            continue;
        classify_await(builder, open, run, &step);
        if (g_strcmp0(step.name, TL_CLIENT_SENDS) != 0)
            continue;
        run->is_delay_harmless = waits_later;
        waits_later |= run->wakeup.ready > run->previous.time;
    }
}

static void add_await_steps(TlBuilder *builder, TlPendingRequest *open, guint32 number)
{
    const TlRequestRun *run = tl_open_request_get_run(open, number);
    gint64 since = run->previous.time;
    if (run->previous.run == 0 || since >= run->start)
        return;
    TlStretch pool = !run->is_delay_harmless && tl_builder_is_wakeup_known(builder, open, run)
                         ? tl_wakeup_get_pool_wait(&run->wakeup, since)
                         : (TlStretch){since, since};
    guint32 thread = tl_open_request_get_run(open, run->previous.run)->thread;
    TlStep step = tl_step_new(TL_STEP_AWAIT, NULL, since, run->start, thread);
    if ((pool.start > since || pool.end < run->start) && !run->awaited_connection) {
        classify_await(builder, open, run, &step);
        /* It goes without saying that a call waits for its answer. */
        if ((step.cause != TL_CAUSE_NETWORK && step.cause != TL_CAUSE_AWAIT) || !is_in_call(open, run))
            add_await_step(builder, open, number, step);
    }
    step = tl_step_new(TL_STEP_AWAIT, NULL, pool.start, pool.end, run->thread);
    step.cause = TL_CAUSE_THREAD_POOL;
    if (pool.end - pool.start >= MIN_SHOWN_WAIT)
        add_await_step(builder, open, number, step);
}

/* One step stands for the methods that a run compiles in quick succession. */
static void add_compilation_steps(TlBuilder *builder, TlPendingRequest *open)
{
    const TlCompilation *all = (const TlCompilation *)open->compilations->data;
    for (guint first = 0, end; first < open->compilations->len; first = end) {
        gint64 start = all[first].start;
        for (end = first + 1; end < open->compilations->len && all[end].run == all[first].run &&
                              all[end].start - all[end - 1].end < MAX_COMPILATION_GAP;
             end++)
            start = MIN(start, all[end].start);
        TlStep step = tl_step_new(TL_STEP_JIT, tl_requests_intern(builder->requests, "JIT"), start, all[end - 1].end,
                                  tl_open_request_get_run(open, all[first].run)->thread);
        if (step.end - step.start < MIN_SHOWN_WAIT)
            continue;
        step.text = g_strdup_printf(ngettext("%u method", "%u methods", end - first), end - first);
        guint32 number = tl_open_request_append_step(open, step);
        if (number != 0)
            tl_open_request_get_step(open, number)->stop_run = all[first].run;
    }
}

/* Code that is made at run time is compiled twice: first to IL, which only CPU samples show, and then by the JIT. */
static void find_code_generation(TlBuilder *builder, TlPendingRequest *open)
{
    gint64 interval = tl_catalog_get_source(builder->catalog, open->source)->sample_interval;
    for (guint i = 0; interval > 0 && open->samples != NULL && i < open->samples->len; i++) {
        const TlOpenSample *sample = &g_array_index(open->samples, TlOpenSample, i);
        const TlRequestRun *run = tl_open_request_get_run(open, sample->run);
        const TlNamedStack *stack =
            sample->is_wall_clock
                ? NULL
                : tl_builder_name_stack(builder, (TlStackAt){sample->stack, run->thread, sample->time});
        TlCompilation generation = {MAX(sample->time - interval, run->start), sample->time, sample->run, TRUE};
        if (stack != NULL && stack->roles & 1U << TL_METHOD_CODE_GENERATOR)
            g_array_append_val(open->compilations, generation);
    }
}

void tl_builder_find_critical_path(TlBuilder *builder, TlPendingRequest *open)
{
    if (open->compilations != NULL) {
        add_compilation_steps(builder, open);
        find_code_generation(builder, open);
    }
    open->path = (TlStretch){open->request.end, open->request.end};
    if (open->runs == NULL || open->request.flags & TL_REQUEST_TRUNCATED ||
        !builder->processes[open->request.process].has_await_events)
        return;
    find_missing_parents(builder, open);
    guint32 last = open->request.flags & TL_REQUEST_NO_END ? find_unfinished_run(builder, open) : open->last_run;
    if (last == 0)
        return;
    open->path = walk_back(open, last);
    mark_steps(open);
    mark_tasks(open);
    add_task_steps(builder, open);
    find_harmless_delays(builder, open);
    for (guint32 number = 2; number <= open->runs->len; number++)
        add_await_steps(builder, open, number);
    widen_task_steps(open);
}
