/* Divides a request's time among causes. Each step, thread state and GC pause is a candidate cause for a stretch of
 * time. At every moment the candidate of the highest rank counts, and within a rank the one that began last. So the
 * parts add up exactly.
 *
 * A GC pause delays only a request that wants to run. It is not counted if the request was waiting for something else
 * the whole time, unless that wait ends as soon as the pause does.
 */
#include "analysis/requests/builder/builder.h"

#include "analysis/requests/stack-names.h"
#include "symbols/symbolizer.h"

#define RESUME_SLACK TL_NS_PER_MS /* and a fiftieth of the pause */
#define MAX_SLACK (20 * TL_NS_PER_MS)

typedef enum {
    RANK_STEP,
    RANK_PAUSED, /* the process was paused, and nothing is known of the request's threads */
    RANK_WAIT,
    RANK_BLOCKED,
    RANK_READY,
    RANK_RUNNING,
    RANK_SUSPENDED,
    RANK_CALL,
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
    GArray *intervals;
    GArray *totals;
    TlIdMap total_numbers;

    const TlRequest *request;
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
        .intervals = g_array_new(FALSE, FALSE, sizeof(TlThreadInterval)),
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
    g_array_unref(splitter->intervals);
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
    gboolean is_bare = !tl_symbolizer_resolve_stack(splitter->symbolizer, context, span->stack, splitter->frames);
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
    if (is_core && splitter->process->has_idle_events)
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
    add_candidate(splitter, (Candidate){start, end, RANK_BLOCKED, TL_CAUSE_BLOCKED, 0, span->stack, span->thread});
    if (is_suspended(splitter, span))
        add_pauses(splitter, start, end, RANK_SUSPENDED);
}

static void add_interval(TlSplitter *splitter, TlThreadInterval interval)
{
    if (interval.start >= interval.end)
        return;
    g_array_append_val(splitter->intervals, interval);
    add_pauses(splitter, interval.start, interval.end, RANK_PAUSED);
    TlSpanIter iter =
        tl_track_seek(tl_schedule_get_thread_track(splitter->requests->schedule, interval.thread), interval.start);
    for (TlSpan span; tl_span_iter_next(&iter, &span) && span.start < interval.end;) {
        gint64 start = MAX(span.start, interval.start), end = MIN(span.end, interval.end);
        if (span.state == TL_SPAN_RUNNING || span.state == TL_SPAN_READY) {
            gboolean runs = span.state == TL_SPAN_RUNNING;
            add_candidate(splitter, (Candidate){start, end, runs ? RANK_RUNNING : RANK_READY,
                                                runs ? TL_CAUSE_CPU : TL_CAUSE_CPU_WAIT});
            add_pauses(splitter, start, end, RANK_SUSPENDED);
        } else if (span.state == TL_SPAN_BLOCKED) {
            add_blocked(splitter, &span, start, end);
        }
    }
}

/* What a thread did between its first and last waits for work was for others. */
static void add_busy_parts(TlSplitter *splitter, TlWaterfall *waterfall, TlThreadInterval interval)
{
    const TlTrack *track = tl_schedule_get_thread_track(splitter->requests->schedule, interval.thread);
    gint64 left = interval.end, returned = interval.end;
    waterfall->basis = MAX(waterfall->basis, tl_track_get_basis(track));
    TlSpanIter iter = tl_track_seek(track, interval.start);
    for (TlSpan span; tl_span_iter_next(&iter, &span) && span.start < interval.end;) {
        if (span.state == TL_SPAN_BLOCKED && !is_blocked_in_request(splitter, &span)) {
            left = MIN(left, span.start);
            returned = span.end;
        }
    }
    add_gc_delay(splitter, interval.start);
    add_interval(splitter, (TlThreadInterval){interval.start, left, interval.thread});
    /* No event shows that it came back to a request that has no end. */
    if (!(splitter->request->flags & TL_REQUEST_NO_END) || interval.end < splitter->request->seen.end)
        add_interval(splitter, (TlThreadInterval){returned, interval.end, interval.thread});
}

static void add_steps(TlSplitter *splitter, const TlWaterfall *waterfall)
{
    for (guint32 number = 1; number <= waterfall->steps->len; number++) {
        const TlStep *step = tl_waterfall_get_step(waterfall, number);
        Candidate candidate = {step->start, step->end, RANK_STEP, TL_CAUSE_MODULE, number};
        if (step->kind == TL_STEP_SQL || step->kind == TL_STEP_OUTGOING_CALL) {
            candidate.rank = RANK_CALL;
            candidate.cause = step->kind == TL_STEP_SQL ? TL_CAUSE_SQL : TL_CAUSE_OUTGOING_CALL;
            if (!(step->flags & TL_STEP_NO_END))
                add_gc_delay(splitter, step->end);
        } else if (step->kind == TL_STEP_WAIT) {
            candidate = (Candidate){step->start, step->end,   RANK_WAIT,         TL_CAUSE_BLOCKED,
                                    number,      step->stack, step->start_thread};
        } else if (step->kind == TL_STEP_ACTIVITY || !(splitter->request->layers & TL_NATIVE_LAYERS)) {
            candidate.cause = TL_CAUSE_ACTIVITY;
        }
        if (step->kind != TL_STEP_LAYER)
            add_candidate(splitter, candidate);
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

static void add_slice(TlSplitter *splitter, TlWaterfall *waterfall, Candidate *const *tops, gint64 start, gint64 end)
{
    const Candidate *winner = NULL;
    for (Rank rank = 0; rank < N_RANKS; rank++)
        winner = tops[rank] != NULL ? tops[rank] : winner;
    const Candidate *inner = tops[RANK_CALL] != NULL ? tops[RANK_CALL] : tops[RANK_STEP];
    Slice slice = {end - start, winner != NULL ? winner->cause : TL_CAUSE_UNEXPLAINED, inner != NULL ? inner->step : 0};
    if (slice.step != 0)
        g_array_index(waterfall->steps, TlStep, slice.step - 1).own += slice.length;
    if (winner != NULL && slice.cause == TL_CAUSE_BLOCKED) {
        /* The runtime's own stack of a wait is whole, where the kernel's may not be. */
        const Candidate *wait =
            tops[RANK_WAIT] != NULL && tops[RANK_WAIT]->thread == winner->thread ? tops[RANK_WAIT] : NULL;
        slice.step = wait != NULL ? wait->step : slice.step;
        slice.at = (TlStackAt){wait != NULL && wait->stack != 0 ? wait->stack : winner->stack, winner->thread, start};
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
    BY_STACK
} Grouping;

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
        guint64 key = grouping == BY_STACK ? slice->at.stack
                      : grouping == BY_STEP || slice->step == 0
                          ? slice->step
                          : (guintptr)tl_waterfall_get_step(waterfall, slice->step)->name;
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

void tl_splitter_run(TlSplitter *splitter, TlWaterfall *waterfall, TlRequest *request, const TlProcessState *process)
{
    splitter->request = request;
    splitter->process = process;
    g_array_set_size(splitter->candidates, 0);
    g_array_set_size(splitter->slices, 0);
    g_array_set_size(splitter->intervals, 0);
    waterfall->follows_awaits = process->has_await_events;
    waterfall->basis = tl_track_get_basis(tl_schedule_get_thread_track(splitter->requests->schedule, request->thread));

    add_steps(splitter, waterfall);
    add_uncovered(splitter);
    for (guint i = 0; i < waterfall->intervals->len; i++)
        add_busy_parts(splitter, waterfall, g_array_index(waterfall->intervals, TlThreadInterval, i));
    g_array_append_vals(g_array_set_size(waterfall->intervals, 0), splitter->intervals->data, splitter->intervals->len);
    if (!process->has_await_events)
        add_pauses(splitter, request->start, request->end, RANK_PAUSED);
    sweep(splitter, waterfall);

    TlCause cause = TL_CAUSE_UNEXPLAINED;
    for (TlCause other = 0; other < TL_N_CAUSES; other++)
        cause = waterfall->split[other] > waterfall->split[cause] ? other : cause;
    gboolean is_call = cause == TL_CAUSE_SQL || cause == TL_CAUSE_OUTGOING_CALL;
    Total culprit = find_largest(splitter, waterfall, cause, is_call ? BY_STEP : BY_NAME);
    waterfall->culprit = culprit.slice != NULL ? culprit.slice->step : 0;
    waterfall->culprit_time = culprit.total;
    if (cause == TL_CAUSE_BLOCKED)
        waterfall->waiting = find_largest(splitter, waterfall, cause, BY_STACK).slice->at;
    else if (cause != TL_CAUSE_UNEXPLAINED || waterfall->waiting.time > request->end)
        waterfall->waiting = (TlStackAt){0};
    request->cause = (guint8)cause;
    if (waterfall->culprit != 0)
        request->culprit =
            tl_requests_find_interned(splitter->requests, tl_waterfall_get_step(waterfall, waterfall->culprit)->name);
}
