/* Divides a request's time among causes. Each step, thread state and GC pause on the critical path is a candidate cause
 * for a stretch of time. At every moment the candidate of the highest rank counts, and within a rank the one that began
 * last. So the parts add up exactly. Where the trace does not tell the critical path, all of them are candidates.
 *
 * A GC pause delays only a request that wants to run. It is not counted if the request was waiting for something else
 * the whole time, unless that wait ends as soon as the pause does.
 */
#include "analysis/requests/builder/builder.h"

#include "analysis/requests/builder/resolved-stacks.h"
#include "analysis/requests/path/throttling.h"
#include "analysis/requests/stack-names.h"
#include "symbols/symbolizer.h"

#define RESUME_SLACK TL_NS_PER_MS /* and a fiftieth of the pause */
#define MAX_SLACK (20 * TL_NS_PER_MS)
#define MIN_BLAMED_QUEUE (10 * TL_NS_PER_MS) /* any request waits a little before it begins */

typedef enum {
    RANK_PLAIN_AWAIT, /* a timer, or an await of unknown kind: an activity around it says more */
    RANK_STEP,
    RANK_PAUSED, /* the process was paused, and nothing is known of the request's threads */
    RANK_AWAIT,
    RANK_WAIT,
    RANK_BLOCKED,
    RANK_READY,
    RANK_RUNNING,
    RANK_SUSPENDED,
    RANK_CALL,
    RANK_DELAYED_CALL, /* within a call, but not waiting for its server */
    RANK_POOL,
    RANK_POOL_READY, /* the thread that was to resume it waited for a CPU */
    RANK_DELAYED_BY_GC,
    RANK_UNCOVERED, /* the trace says nothing of this time */
    N_RANKS,
} Rank;

typedef struct {
    gint64 start;
    gint64 end;
    Rank rank;
    TlCause cause;
    guint32 step;
    guint32 stack;
    guint32 thread;
    guint32 below; /* the index plus 1 of the one that began before it in its rank */
} Candidate;

typedef struct {
    gint64 length;
    TlCause cause;
    guint32 step; /* the call, wait or innermost step */
    guint32 wait; /* the step of the wait or await, or 0 */
    TlStackAt at;
} Slice;

typedef struct {
    gint64 total;
    gint64 longest;
    const Slice *slice; /* the longest */
} Total;

typedef enum {
    UNSEEN,
    IDLE,
    IN_MANAGED_CODE,
    UNCLEAR
} StackKind;

struct TlSplitter {
    TlTrace *trace;
    const TlRequests *requests;
    const TlTask *task;
    TlSymbolizer *symbolizer; /* NULL until it is needed */
    TlIdMap stack_kinds;
    GArray *frames;
    GArray *candidates;
    GArray *slices;
    GArray *totals;
    TlIdMap total_numbers;

    const TlBuilder *builder;
    const TlPendingRequest *open;
    const TlRequest *request;
    const TlThrottledTime
        *reading; /* the last that explained a wait for a CPU, and how much of it is left to explain */
    gint64 unexplained_throttling;
    const TlProcessState *process;
};

TlSplitter *tl_splitter_new(TlTrace *trace, const TlRequests *requests, const TlTask *task)
{
    TlSplitter splitter = {
        .trace = trace,
        .requests = requests,
        .task = task,
        .frames = g_array_new(FALSE, FALSE, sizeof(guint32)),
        .candidates = g_array_new(FALSE, FALSE, sizeof(Candidate)),
        .slices = g_array_new(FALSE, FALSE, sizeof(Slice)),
        .totals = g_array_new(FALSE, TRUE, sizeof(Total)),
    };
    return g_memdup2(&splitter, sizeof splitter);
}

void tl_splitter_free(TlSplitter *splitter)
{
    g_clear_pointer(&splitter->symbolizer, tl_symbolizer_unref);
    tl_id_map_clear(&splitter->stack_kinds);
    tl_id_map_clear(&splitter->total_numbers);
    g_array_unref(splitter->frames);
    g_array_unref(splitter->candidates);
    g_array_unref(splitter->slices);
    g_array_unref(splitter->totals);
    g_free(splitter);
}

/* All that a thread of the runtime's pool has in its stack on Windows while it runs nobody's code. */
static gboolean is_runtime_or_system(const TlFrame *frame, gboolean *has_runtime)
{
    static const char *const runtimes[] = {"clr", "coreclr", "mscorwks", NULL};
    static const char *const systems[] = {"ntdll", "kernel32", "kernelbase", "wow64", "wow64cpu", NULL};
    g_autofree char *module = g_ascii_strdown(frame->module, -1);
    *has_runtime |= g_strv_contains(runtimes, module);
    return frame->flags & TL_FRAME_KERNEL || g_strv_contains(runtimes, module) || g_strv_contains(systems, module);
}

static StackKind classify_stack(TlSplitter *splitter, const TlSpan *span)
{
    if (span->stack != 0 && splitter->symbolizer == NULL)
        splitter->symbolizer = tl_symbolizer_obtain(splitter->trace, splitter->task, NULL);
    if (span->stack == 0 || splitter->symbolizer == NULL)
        return UNCLEAR;
    guint32 source = tl_catalog_get_process_of(splitter->requests->catalog, span->thread)->source;
    guint32 context = tl_symbolizer_get_context(splitter->symbolizer, source, span->thread, span->start);
    guint64 key = (guint64)context << 32 | span->stack;
    StackKind kind = tl_id_map_get(&splitter->stack_kinds, key);
    if (kind != UNSEEN)
        return kind;
    kind = UNCLEAR;
    /* Function names show an idle thread. Windows has none without a symbol server, and then the modules decide. */
    gboolean is_bare = !tl_resolved_stacks_add(splitter->requests->resolved_stacks, splitter->symbolizer, context,
                                               span->stack, splitter->frames);
    gboolean has_runtime = FALSE;
    for (guint i = 0; i < splitter->frames->len && kind != IDLE; i++) {
        const TlFrame *frame =
            tl_symbolizer_get_frame(splitter->symbolizer, g_array_index(splitter->frames, guint32, i));
        is_bare = is_bare && is_runtime_or_system(frame, &has_runtime);
        if (tl_frame_is_idle(frame->function))
            kind = IDLE;
        else if (frame->flags == TL_FRAME_MANAGED && strstr(frame->function, "ThreadPool") == NULL)
            kind = IN_MANAGED_CODE;
    }
    kind = is_bare && has_runtime ? IDLE : kind;
    tl_id_map_set(&splitter->stack_kinds, key, kind);
    return kind;
}

/* A thread can leave a request at an await, wait for work, and be given the same request again. */
static gboolean is_blocked_in_request(TlSplitter *splitter, const TlSpan *span)
{
    gboolean is_core = (splitter->request->layers & TL_CORE_LAYERS) != 0;
    if (g_strcmp0(span->reason, "WrQueue") == 0)
        return FALSE;
    if (is_core && (splitter->process->has_idle_events || splitter->process->has_queue_events))
        return TRUE;
    StackKind kind = classify_stack(splitter, span);
    return kind == IN_MANAGED_CODE || (kind == UNCLEAR && (!is_core || splitter->process->has_await_events));
}

static void add_candidate(TlSplitter *splitter, Candidate candidate)
{
    candidate.start = MAX(candidate.start, splitter->request->seen.start);
    candidate.end = MIN(candidate.end, splitter->request->seen.end);
    if (candidate.start < candidate.end)
        g_array_append_val(splitter->candidates, candidate);
}

static const TlGcPause *get_pauses(const TlSplitter *splitter, gint64 start, gint64 end, guint *count)
{
    return tl_gc_get_pauses(splitter->requests->gc, splitter->request->process, start, end, count);
}

static void add_pauses(TlSplitter *splitter, gint64 start, gint64 end, Rank rank)
{
    guint count;
    const TlGcPause *pauses = get_pauses(splitter, start, end, &count);
    for (guint i = 0; i < count; i++)
        add_candidate(splitter, (Candidate){MAX(start, pauses[i].start), MIN(end, pauses[i].end), rank, TL_CAUSE_GC});
}

/* The pause that holds `time` or ended just before it, or NULL. */
static const TlGcPause *find_pause_before(const TlSplitter *splitter, gint64 time)
{
    guint count;
    const TlGcPause *pauses = get_pauses(splitter, time - MAX_SLACK, time, &count);
    const TlGcPause *last = count > 0 ? &pauses[count - 1] : NULL;
    return last != NULL && time - last->end <= RESUME_SLACK + (last->end - last->start) / 50 ? last : NULL;
}

/* A wait of the request ended at `time`. If a pause ended just then, the pause is the cause. */
static void add_gc_delay(TlSplitter *splitter, gint64 time)
{
    const TlGcPause *pause = find_pause_before(splitter, time);
    if (pause != NULL)
        add_candidate(splitter, (Candidate){pause->start, MIN(pause->end, time), RANK_DELAYED_BY_GC, TL_CAUSE_GC});
}

/* A thread that the runtime suspends blocks within a pause. It is woken when that ends, unless another follows at once.
 */
static gboolean is_suspended(const TlSplitter *splitter, const TlSpan *span)
{
    guint count;
    const TlGcPause *pauses = get_pauses(splitter, span->start, span->end, &count);
    if (count == 0 || pauses[0].start > span->start || find_pause_before(splitter, span->end) == NULL)
        return FALSE;
    for (guint i = 1; i < count; i++)
        if (pauses[i].start - pauses[i - 1].end > RESUME_SLACK)
            return FALSE;
    return TRUE;
}

static void add_blocked(TlSplitter *splitter, const TlSpan *span, gint64 start, gint64 end)
{
    /* A thread that needs memory may have to wait for a background collection, although that pauses nobody else. */
    gboolean waits_for_gc =
        g_strcmp0(tl_catalog_get_thread(splitter->requests->catalog, span->waker)->name, ".NET BGC") == 0;
    add_candidate(splitter, (Candidate){start, end, RANK_BLOCKED, waits_for_gc ? TL_CAUSE_GC : TL_CAUSE_BLOCKED, 0,
                                        span->stack, span->thread});
    if (is_suspended(splitter, span))
        add_pauses(splitter, start, end, RANK_SUSPENDED);
}

/* A wait for a CPU is throttling as far as the cgroup has counted any. */
static void add_ready(TlSplitter *splitter, const TlSpan *span, TlStretch part, Rank rank)
{
    const TlThrottledTime *reading =
        tl_throttled_times_find(splitter->requests->throttling, splitter->request->process, span->start, span->end);
    const TlThrottledTime *at_end = reading != NULL ? tl_throttled_times_find(splitter->requests->throttling,
                                                                              reading->process, span->end, span->end)
                                                    : NULL;
    reading = at_end != NULL ? at_end : reading;
    if (reading != NULL && reading != splitter->reading) {
        splitter->reading = reading;
        splitter->unexplained_throttling = reading->throttled;
    }
    gint64 throttled = reading != NULL ? MIN(part.end - part.start, splitter->unexplained_throttling) : 0;
    splitter->unexplained_throttling -= throttled;
    add_candidate(splitter, (Candidate){part.start, part.start + throttled, rank, TL_CAUSE_THROTTLED});
    add_candidate(splitter, (Candidate){part.start + throttled, part.end, rank, TL_CAUSE_CPU_WAIT});
}

static const TlSpanList *get_track(const TlSplitter *splitter, guint32 thread)
{
    return tl_schedule_get_thread_track(splitter->requests->schedule, thread);
}

static void add_thread_states(TlSplitter *splitter, guint32 thread, gint64 from, gint64 until)
{
    if (from >= until)
        return;
    add_pauses(splitter, from, until, RANK_PAUSED);
    TlSpanIter iter = tl_span_list_seek(get_track(splitter, thread), from);
    for (TlSpan span; tl_span_iter_next(&iter, &span) && span.start < until;) {
        gint64 start = MAX(span.start, from), end = MIN(span.end, until);
        if (span.state == TL_SPAN_RUNNING)
            add_candidate(splitter, (Candidate){start, end, RANK_RUNNING, TL_CAUSE_CPU});
        else if (span.state == TL_SPAN_READY)
            add_ready(splitter, &span, (TlStretch){start, end}, RANK_READY);
        else if (span.state == TL_SPAN_BLOCKED)
            add_blocked(splitter, &span, start, end);
        if (span.state == TL_SPAN_RUNNING || span.state == TL_SPAN_READY)
            add_pauses(splitter, start, end, RANK_SUSPENDED);
    }
}

/* Lost events may hide that the thread left the request and came back. */
static gboolean may_hide_awaits(const TlSplitter *splitter, TlThreadInterval interval)
{
    const GArray *losses = tl_coverage_get_losses(&splitter->process->coverage);
    guint next = losses != NULL ? tl_stretches_find(losses, interval.start) : 0;
    return splitter->process->has_await_events && losses != NULL && next < losses->len &&
           g_array_index(losses, TlStretch, next).start < interval.end;
}

static void add_interval(TlSplitter *splitter, TlWaterfall *waterfall, const TlRequestRun *run,
                         TlThreadInterval interval)
{
    if (interval.start >= interval.end)
        return;
    g_array_append_val(waterfall->intervals, interval);
    if (may_hide_awaits(splitter, interval))
        return;
    TlStretch path = splitter->open->path;
    add_thread_states(splitter, interval.thread, interval.start, MIN(interval.end, path.start));
    if (run->critical_end != TL_NO_TIME)
        add_thread_states(splitter, interval.thread, interval.start, MIN(interval.end, run->critical_end));
    add_thread_states(splitter, interval.thread, MAX(interval.start, path.end), interval.end);
}

/* What a thread did between its first and last waits for work was for others. */
static void add_run(TlSplitter *splitter, TlWaterfall *waterfall, const TlRequestRun *run)
{
    const TlRequest *request = splitter->request;
    TlThreadInterval interval = {MAX(run->start, request->seen.start), MIN(run->end, request->seen.end), run->thread};
    if (interval.start >= interval.end)
        return;
    const TlSpanList *track = get_track(splitter, interval.thread);
    gint64 left = interval.end, returned = interval.end;
    waterfall->basis = MAX(waterfall->basis, tl_span_list_get_basis(track));
    TlSpanIter iter = tl_span_list_seek(track, interval.start);
    for (TlSpan span; tl_span_iter_next(&iter, &span) && span.start < interval.end;) {
        if (span.state == TL_SPAN_BLOCKED && !is_blocked_in_request(splitter, &span)) {
            left = MIN(left, span.start);
            returned = span.end;
        }
    }
    if (run->critical_end != TL_NO_TIME || run->start <= splitter->open->path.start)
        add_gc_delay(splitter, interval.start);
    add_interval(splitter, waterfall, run, (TlThreadInterval){interval.start, left, interval.thread});
    /* No event shows that it came back to a request that has no end. */
    if (!(request->flags & TL_REQUEST_NO_END) || interval.end < request->seen.end)
        add_interval(splitter, waterfall, run, (TlThreadInterval){returned, interval.end, interval.thread});
}

static void add_cpu_waits(TlSplitter *splitter, guint32 thread, gint64 from, gint64 until)
{
    if (from >= until || thread == 0)
        return;
    TlSpanIter iter = tl_span_list_seek(get_track(splitter, thread), from);
    for (TlSpan span; tl_span_iter_next(&iter, &span) && span.start < until;)
        if (span.state == TL_SPAN_READY)
            add_ready(splitter, &span, (TlStretch){MAX(span.start, from), MIN(span.end, until)}, RANK_POOL_READY);
}

static void keep_longest(TlStretch *longest, TlStretch stretch)
{
    if (stretch.end - stretch.start > longest->end - longest->start)
        *longest = stretch;
}

/* The time from the end of what the request awaited to its run. The pool is not to blame while the threads that were
 * to pass it on were free, but had no CPU or were paused. */
static void add_resumption(TlSplitter *splitter, TlWaterfall *waterfall, const TlRequestRun *run)
{
    const TlWakeup *wakeup = &run->wakeup;
    if (run->critical_end == TL_NO_TIME || run->previous.run == 0 || wakeup->enqueued == TL_NO_TIME ||
        run->is_delay_harmless || !tl_builder_is_wakeup_known(splitter->builder, splitter->open, run))
        return;
    TlStretch wait = tl_wakeup_get_pool_wait(wakeup, run->previous.time);
    gint64 ready = MAX(wakeup->ready, run->previous.time);
    add_candidate(splitter, (Candidate){wait.start, wait.end, RANK_POOL, TL_CAUSE_THREAD_POOL});
    add_cpu_waits(splitter, wakeup->enqueuer, ready, wait.start);
    add_cpu_waits(splitter, wakeup->dequeuer, MAX(wait.start, wakeup->free_since), run->start);
    add_pauses(splitter, ready, run->start, RANK_DELAYED_BY_GC);
    keep_longest(&waterfall->pool_wait, wait);
}

static Rank get_await_rank(const TlSplitter *splitter, const TlStep *step, guint32 run_number)
{
    const TlRequestRun *run = run_number != 0 ? tl_open_request_get_run(splitter->open, run_number) : NULL;
    if (step->cause == TL_CAUSE_CONNECTION_WAIT || step->cause == TL_CAUSE_CLIENT)
        return RANK_DELAYED_CALL;
    /* Within a call, a semaphore of the app's own handler counts, and the client library's own do not. */
    if (step->cause == TL_CAUSE_QUEUE && run != NULL &&
        tl_builder_find_awaiter_roles(splitter->builder, splitter->open, run->task) == 1U << TL_METHOD_APP)
        return RANK_DELAYED_CALL;
    return step->cause == TL_CAUSE_TIMER || step->cause == TL_CAUSE_AWAIT ? RANK_PLAIN_AWAIT : RANK_AWAIT;
}

/* A step off the critical path still counts where that path is not known. */
static void add_step_candidate(TlSplitter *splitter, const TlStep *step, Candidate candidate)
{
    TlStretch path = splitter->open->path;
    Candidate after = candidate;
    if (step->flags & TL_STEP_OFF_PATH) {
        if (splitter->open->lacks_tasks)
            return;
        candidate.end = MIN(candidate.end, path.start);
        after.start = MAX(after.start, path.end);
        add_candidate(splitter, after);
    }
    add_candidate(splitter, candidate);
}

static void add_steps(TlSplitter *splitter, TlWaterfall *waterfall)
{
    const TlStep *wait = NULL;
    for (guint32 number = 1; number <= waterfall->steps->len; number++) {
        const TlStep *step = tl_waterfall_get_step(waterfall, number);
        Candidate candidate = {step->start, step->end, RANK_STEP, step->cause, number, step->stack, step->start_thread};
        if (tl_step_is_call(step)) {
            candidate.rank = RANK_CALL;
            if (!(step->flags & (TL_STEP_NO_END | TL_STEP_OFF_PATH)))
                add_gc_delay(splitter, step->end);
        } else if (step->kind == TL_STEP_WAIT) {
            /* A wait for a lock or a task is made of waits for a handle. */
            if (wait != NULL && wait->start_thread == step->start_thread && wait->start <= step->start &&
                wait->end >= step->end)
                continue;
            wait = step;
            candidate.rank = RANK_WAIT;
        } else if (step->kind == TL_STEP_AWAIT && step->cause != TL_CAUSE_THREAD_POOL) {
            candidate.rank = get_await_rank(splitter, step, tl_open_request_get_step(splitter->open, number)->stop_run);
        } else if (step->kind == TL_STEP_LAYER || step->kind > TL_STEP_ACTIVITY) {
            continue;
        } else if (step->cause == TL_CAUSE_THREAD_POOL) {
            keep_longest(&waterfall->pool_wait, (TlStretch){step->start, step->end});
        }
        add_step_candidate(splitter, step, candidate);
    }
}

static void add_compilations(TlSplitter *splitter, TlWaterfall *waterfall)
{
    const TlPendingRequest *open = splitter->open;
    for (guint i = 0; open->compilations != NULL && i < open->compilations->len; i++) {
        const TlCompilation *one = &g_array_index(open->compilations, TlCompilation, i);
        if (one->end > open->path.start && one->end <= open->path.end &&
            !tl_open_request_is_on_path(open, one->run, one->end))
            continue;
        add_candidate(splitter, (Candidate){one->start, one->end, RANK_DELAYED_CALL, TL_CAUSE_JIT});
        waterfall->count += !one->is_sampled;
    }
}

/* The time between two files, or two slices, that both have a part of the request. */
static void add_uncovered(TlSplitter *splitter)
{
    TlStretch seen = splitter->request->seen, part, next;
    const TlCoverage *coverage = &splitter->process->coverage;
    if (!tl_coverage_find(coverage, seen.start, seen.end, &part))
        return;
    for (; tl_coverage_find(coverage, part.end, seen.end, &next); part = next)
        add_candidate(splitter, (Candidate){part.end, next.start, RANK_UNCOVERED, TL_CAUSE_UNEXPLAINED});
}

/* Of candidates that begin together, the shorter is the inner one. */
static int compare_candidates(gconstpointer first, gconstpointer second)
{
    const Candidate *a = first, *b = second;
    return a->start != b->start ? tl_compare_times(&a->start, &b->start) : tl_compare_times(&b->end, &a->end);
}

static const Candidate *find_winner(const TlSplitter *splitter, Candidate *const *tops)
{
    const Candidate *winner = NULL, *await = tops[RANK_PLAIN_AWAIT];
    for (Rank rank = 0; rank < N_RANKS; rank++)
        winner = tops[rank] != NULL ? tops[rank] : winner;
    if (winner != NULL && winner->cause == TL_CAUSE_JIT && (tops[RANK_SUSPENDED] != NULL || tops[RANK_READY] != NULL))
        return tops[RANK_SUSPENDED] != NULL ? tops[RANK_SUSPENDED] : tops[RANK_READY];
    /* A delay within a call is one between retries. Any other timer there is the call's timeout. */
    if (winner != NULL && winner->rank == RANK_CALL && await != NULL && await->cause == TL_CAUSE_TIMER &&
        tl_open_request_get_run(splitter->open, tl_open_request_get_step(splitter->open, await->step)->stop_run)
            ->awaited_delay)
        return await;
    return winner;
}

static void add_slice(TlSplitter *splitter, TlWaterfall *waterfall, Candidate *const *tops, gint64 start, gint64 end)
{
    const Candidate *winner = find_winner(splitter, tops);
    const Candidate *inner = tops[RANK_CALL] != NULL ? tops[RANK_CALL] : tops[RANK_STEP];
    Slice slice = {end - start, winner != NULL ? winner->cause : TL_CAUSE_UNEXPLAINED, inner != NULL ? inner->step : 0};
    if (slice.step != 0)
        g_array_index(waterfall->steps, TlStep, slice.step - 1).own += slice.length;
    const Candidate *await = winner != NULL && winner->rank == RANK_STEP && winner->cause == TL_CAUSE_ACTIVITY
                                 ? tops[RANK_PLAIN_AWAIT]
                                 : winner;
    if (winner != NULL && slice.cause == TL_CAUSE_BLOCKED) {
        /* The runtime's own stack of a wait is whole, where the kernel's may not be. */
        const Candidate *wait =
            tops[RANK_WAIT] != NULL && tops[RANK_WAIT]->thread == winner->thread ? tops[RANK_WAIT] : NULL;
        slice.wait = wait != NULL ? wait->step : 0;
        slice.at = (TlStackAt){wait != NULL && wait->stack != 0 ? wait->stack : winner->stack, winner->thread, start};
    } else if (await != NULL && await->step != 0 && await->cause > TL_CAUSE_GC) {
        slice.wait = await->step;
        slice.at = (TlStackAt){await->stack, await->thread, start};
    }
    waterfall->split[slice.cause] += slice.length;
    g_array_append_val(splitter->slices, slice);
}

static void sweep(TlSplitter *splitter, TlWaterfall *waterfall)
{
    g_array_sort(splitter->candidates, compare_candidates);
    Candidate *candidates = (Candidate *)splitter->candidates->data, *tops[N_RANKS] = {NULL};
    guint next = 0;
    for (gint64 now = splitter->request->seen.start, until; now < splitter->request->seen.end; now = until) {
        for (; next < splitter->candidates->len && candidates[next].start <= now; next++) {
            Candidate **top = &tops[candidates[next].rank];
            candidates[next].below = *top != NULL ? (guint32)(*top - candidates) + 1 : 0;
            *top = &candidates[next];
        }
        until = next < splitter->candidates->len ? candidates[next].start : splitter->request->seen.end;
        for (Rank rank = 0; rank < N_RANKS; rank++) {
            while (tops[rank] != NULL && tops[rank]->end <= now)
                tops[rank] = tops[rank]->below != 0 ? &candidates[tops[rank]->below - 1] : NULL;
            until = tops[rank] != NULL ? MIN(until, tops[rank]->end) : until;
        }
        add_slice(splitter, waterfall, tops, now, until);
    }
}

typedef enum {
    BY_NAME,
    BY_STEP,
    BY_STACK,
    BY_AWAITER,
} Grouping;

static guint64 get_name_key(const TlWaterfall *waterfall, guint32 step)
{
    return step != 0 ? (guintptr)tl_waterfall_get_step(waterfall, step)->name : 0;
}

static guint64 get_group(const TlWaterfall *waterfall, const Slice *slice, Grouping grouping)
{
    if (grouping == BY_NAME || grouping == BY_STEP)
        return grouping == BY_STEP ? slice->step : get_name_key(waterfall, slice->step);
    if (slice->wait == 0)
        return slice->at.stack;
    const TlStep *wait = tl_waterfall_get_step(waterfall, slice->wait);
    guint64 kind = get_name_key(waterfall, slice->wait);
    if (wait->text != NULL && (wait->cause == TL_CAUSE_NETWORK || g_strcmp0(wait->name, TL_WAIT_FOR_SOCKET) == 0))
        kind += g_str_hash(wait->text);
    return tl_hash_mix(grouping == BY_STACK ? slice->at.stack : get_name_key(waterfall, wait->parent) + wait->stack,
                       kind);
}

/* Adds up the slices of a cause, and gives the largest sum. */
static Total find_largest(TlSplitter *splitter, const TlWaterfall *waterfall, TlCause cause, Grouping grouping)
{
    Total best = {0};
    g_array_set_size(splitter->totals, 0);
    tl_id_map_empty(&splitter->total_numbers);
    for (guint i = 0; i < splitter->slices->len; i++) {
        const Slice *slice = &g_array_index(splitter->slices, Slice, i);
        if (slice->cause != cause)
            continue;
        guint64 key = get_group(waterfall, slice, grouping);
        if (tl_id_map_get(&splitter->total_numbers, key) == 0)
            tl_id_map_set(&splitter->total_numbers, key,
                          g_array_set_size(splitter->totals, splitter->totals->len + 1)->len);
        Total *sum = &g_array_index(splitter->totals, Total, tl_id_map_get(&splitter->total_numbers, key) - 1);
        sum->total += slice->length;
        if (slice->length > sum->longest)
            *sum = (Total){sum->total, slice->length, slice};
        best = sum->total > best.total ? *sum : best;
    }
    return best;
}

static gint64 get_ready_time(const TlSplitter *splitter, guint32 thread, gint64 start, gint64 end)
{
    gint64 totals[TL_N_SPAN_STATES] = {0};
    if (start < end)
        tl_span_list_get_totals(get_track(splitter, thread), start, end, totals);
    return totals[TL_SPAN_READY];
}

/* The time from the arrival of a request to its start, and how much of that it waited for a thread of the pool. */
static void find_queue_time(const TlSplitter *splitter, TlPendingRequest *open, TlWaterfall *waterfall)
{
    TlRequest *request = &open->request;
    if (open->runs == NULL || open->native_id != 0 || tl_request_lacks_start(request))
        return;
    const TlWakeup *wakeup = &tl_open_request_get_run(open, 1)->wakeup;
    gint64 arrival = open->arrival != TL_NO_TIME      ? open->arrival
                     : wakeup->enqueued != TL_NO_TIME ? wakeup->ready
                                                      : TL_NO_TIME;
    if (arrival == TL_NO_TIME || arrival > request->start ||
        tl_builder_has_loss(splitter->builder, arrival, request->start))
        return;
    request->queued = request->start - arrival;
    waterfall->queued_is_bound = open->arrival == TL_NO_TIME;
    if (wakeup->dequeued == TL_NO_TIME || request->queued < MIN_BLAMED_QUEUE)
        return;
    TlStretch wait = {wakeup->enqueued != TL_NO_TIME ? MAX(arrival, wakeup->enqueued) : arrival, wakeup->dequeued};
    gint64 length = wait.end - wait.start -
                    get_ready_time(splitter, wakeup->dequeuer, MAX(wait.start, wakeup->free_since), wait.end);
    guint count;
    const TlGcPause *pauses = get_pauses(splitter, wait.start, wait.end, &count);
    for (guint i = 0; i < count; i++)
        length -= MIN(pauses[i].end, wait.end) - MAX(pauses[i].start, wait.start);
    if (length < MIN_BLAMED_QUEUE)
        return;
    waterfall->queued_for_pool = length;
    keep_longest(&waterfall->pool_wait, wait);
}

static TlCause find_cause(const TlWaterfall *waterfall)
{
    gint64 times[TL_N_CAUSES];
    memcpy(times, waterfall->split, sizeof times);
    times[TL_CAUSE_THREAD_POOL] += waterfall->queued_for_pool;
    TlCause cause = TL_CAUSE_UNEXPLAINED;
    for (TlCause other = 0; other < TL_N_CAUSES; other++)
        cause = times[other] > times[cause] ? other : cause;
    return cause;
}

/* Keeps the sums of the last find_largest(), but for the largest and the very small. */
static void keep_other_waits(const TlSplitter *splitter, TlWaterfall *waterfall, const Total *largest)
{
    gint64 least = waterfall->split[largest->slice->cause] / TL_MAX_OTHER_WAITS / 2;
    for (guint i = 0; i < splitter->totals->len && waterfall->n_other_waits < TL_MAX_OTHER_WAITS; i++) {
        const Total *sum = &g_array_index(splitter->totals, Total, i);
        if (sum->total > least && sum->slice != largest->slice && (sum->slice->wait != 0 || sum->slice->at.thread != 0))
            waterfall->other_waits[waterfall->n_other_waits++] =
                (TlWaitTotal){sum->total, sum->slice->wait, sum->slice->at};
    }
}

/* Finds the wait or await that the verdict tells of. */
static void find_wait(TlSplitter *splitter, TlWaterfall *waterfall, TlCause cause)
{
    Total largest = find_largest(splitter, waterfall, cause, cause == TL_CAUSE_BLOCKED ? BY_STACK : BY_AWAITER);
    if (largest.slice == NULL || (cause == TL_CAUSE_ACTIVITY && (largest.slice->step != waterfall->culprit ||
                                                                 largest.total <= waterfall->culprit_time / 2)))
        return;
    if (cause != TL_CAUSE_ACTIVITY) {
        waterfall->waiting = largest.slice->at;
        keep_other_waits(splitter, waterfall, &largest);
    }
    if ((waterfall->wait = largest.slice->wait) == 0)
        return;
    const TlOpenStep *wait = tl_open_request_get_step(splitter->open, waterfall->wait);
    waterfall->lock_owner = wait->owner;
    if (wait->step.kind != TL_STEP_AWAIT || wait->stop_run == 0)
        return;
    const TlRequestRun *run = tl_open_request_get_run(splitter->open, wait->stop_run);
    tl_builder_list_awaiters(splitter->builder, splitter->open, run->task, waterfall->awaiters);
    waterfall->waker = run->wakeup.request;
    waterfall->count = 0;
    for (guint32 number = 1; number <= waterfall->steps->len; number++) {
        const TlStep *step = tl_waterfall_get_step(waterfall, number);
        waterfall->count += step->name == wait->step.name && !(step->flags & TL_STEP_OFF_PATH) &&
                            (step->cause != TL_CAUSE_NETWORK || g_strcmp0(step->text, wait->step.text) == 0);
    }
}

static int compare_intervals(gconstpointer first, gconstpointer second)
{
    const TlThreadInterval *a = first, *b = second;
    return a->thread != b->thread ? (a->thread > b->thread ? 1 : -1) : tl_compare_times(&a->start, &b->start);
}

void tl_splitter_run(TlSplitter *splitter, const TlBuilder *builder, TlPendingRequest *open, TlWaterfall *waterfall)
{
    TlRequest *request = &open->request;
    splitter->builder = builder;
    splitter->open = open;
    splitter->request = request;
    splitter->process = &builder->processes[request->process];
    splitter->reading = NULL;
    g_array_set_size(splitter->candidates, 0);
    g_array_set_size(splitter->slices, 0);
    waterfall->follows_awaits = splitter->process->has_await_events;
    waterfall->lacks_tasks = open->lacks_tasks;
    waterfall->critical_path = open->path;
    waterfall->basis = tl_span_list_get_basis(get_track(splitter, request->thread));

    add_steps(splitter, waterfall);
    add_compilations(splitter, waterfall);
    add_uncovered(splitter);
    for (guint32 number = 1; open->runs != NULL && number <= open->runs->len; number++) {
        add_resumption(splitter, waterfall, tl_open_request_get_run(open, number));
        add_run(splitter, waterfall, tl_open_request_get_run(open, number));
    }
    g_array_sort(waterfall->intervals, compare_intervals);
    if (!waterfall->follows_awaits)
        add_pauses(splitter, request->start, request->end, RANK_PAUSED);
    sweep(splitter, waterfall);
    find_queue_time(splitter, open, waterfall);

    TlCause cause = find_cause(waterfall);
    gboolean is_call = cause == TL_CAUSE_SQL || cause == TL_CAUSE_OUTGOING_CALL;
    Total culprit = find_largest(splitter, waterfall, cause, is_call ? BY_STEP : BY_NAME);
    waterfall->culprit = culprit.slice != NULL ? culprit.slice->step : 0;
    waterfall->culprit_time = culprit.total;
    find_wait(splitter, waterfall, cause);
    request->cause = (guint8)cause;
    if (waterfall->culprit != 0)
        request->culprit =
            tl_requests_find_interned(splitter->requests, tl_waterfall_get_step(waterfall, waterfall->culprit)->name);
}
