/* Thread time from context switches. A wait has the stack that it began with. Running time has no stack of its own, so
 * each CPU sample takes what its thread has run since the sample before; the totals then equal the schedule's.
 * If the event that ended a wait has a stack, its frames follow those of the wait, innermost first. */
#include "analysis/schedule/schedule.h"
#include "analysis/stacks/sample-weight.h"
#include "analysis/stacks/scan/scan.h"
#include "base/search.h"
#include "store/walk.h"

/* A sample says nothing of what ran more than this many intervals before it. That time stays without a stack. */
#define SAMPLE_REACH 4
#define MAX_SIMULTANEOUS_WAKE_UPS 256

static const char *const wake_kinds[] = {"wake", "wake.late"};
static const TlFactSet wake_facts = {wake_kinds, G_N_ELEMENTS(wake_kinds)};

typedef struct {
    gint64 time;
    guint32 thread; /* the waker */
    guint32 stack;
} WakeUp;

typedef struct {
    gboolean is_wanted;
    TlSpanIter iter;
    TlSpan span; /* what is left of the current one */
    gboolean is_begun;
    GArray *runs; /* TlStretch: since the last sample, the newest last; or NULL */
    gint64 run_time;
} Thread;

typedef struct {
    TlStackScan *scan;
    const TlCatalog *catalog;
    const TlSchedule *schedule;
    Thread *threads;
    TlLongArray wake_ups; /* WakeUp: those that have stacks, in time order */
    TlIdMap leaves;       /* from a hash of what makes one */
    gint64 reach;
    TlTally tally;
} Pass;

static gboolean read_wake_ups(Pass *pass, GError **error)
{
    TlStackScan *scan = pass->scan;
    g_autofree guint8 *types = tl_binder_dup_types(tl_binder_get(scan->trace, &wake_facts), TL_ALL_KINDS);
    for (guint i = 0; i < tl_trace_get_n_types(scan->trace); i++)
        types[i] = types[i] && tl_trace_get_type(scan->trace, i)->stored->n_with_stack > 0;
    g_autoptr(TlWalk) walk = tl_walk_new(scan->trace, types, TL_BLOCK_THREAD | TL_BLOCK_STACK, scan->task);
    tl_walk_set_range(walk, scan->facts.start, scan->facts.end);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;)
        if (event->stack != 0)
            tl_long_array_append(&pass->wake_ups, &(WakeUp){event->time, event->thread, event->stack});
    return tl_task_check(scan->task, error);
}

static guint32 find_waker_stack(const Pass *pass, guint32 waker, gint64 time)
{
    const WakeUp *all = (const WakeUp *)(gpointer)pass->wake_ups.data;
    gsize first = TL_PARTITION_POINT(pass->wake_ups.len, i, all[i].time < time);
    for (gsize i = first; i < MIN(pass->wake_ups.len, first + MAX_SIMULTANEOUS_WAKE_UPS) && all[i].time == time; i++)
        if (all[i].thread == waker)
            return all[i].stack;
    return 0;
}

static guint32 get_context(const Pass *pass, guint32 thread, gint64 time)
{
    return tl_symbolizer_get_context(pass->scan->symbolizer, tl_catalog_get_process_of(pass->catalog, thread)->source,
                                     thread, time);
}

static char *dup_waker_label(const Pass *pass, guint32 waker)
{
    guint32 index = tl_catalog_get_thread(pass->catalog, waker)->process;
    const char *name = tl_catalog_get_process(pass->catalog, index)->name;
    if (pass->scan->request->baseline != NULL)
        return g_strconcat("READIED BY ", name != NULL ? name : "?", NULL);
    /* Not spelled like the frames of threads and processes, or a pattern for those would take what they wake too. */
    const TlThread *thread = tl_catalog_get_thread(pass->catalog, waker);
    return g_strdup_printf("READIED BY TID(%" G_GINT64_FORMAT ") %s%s%s", thread->tid,
                           thread->name != NULL ? thread->name : "", thread->name != NULL ? " in " : "in ",
                           name != NULL ? name : "?");
}

/* These are labels, so that the time of a wait does not count for the code that ended it. */
static guint32 extend_by_waker_stack(TlStackScan *scan, guint32 leaf, guint32 context, guint32 stack)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint32));
    tl_stack_scan_resolve(scan, context, stack, frames);
    for (guint i = 0; i < frames->len; i++) {
        const TlStackFrame *frame =
            tl_stack_samples_get_frame(scan->builder->samples, g_array_index(frames, guint32, i));
        gboolean repeats = i > 0 && frame->kind == TL_STACK_FRAME_UNRESOLVED &&
                           g_array_index(frames, guint32, i - 1) == g_array_index(frames, guint32, i);
        if (frame->module == NULL || repeats)
            continue;
        g_autofree char *text = g_strconcat(frame->name, TL_STACK_WAKER_SUFFIX, NULL);
        leaf = tl_stack_scan_extend_leaf(scan, leaf, TL_STACK_FRAME_WAIT, text);
    }
    return leaf;
}

/* `waker` may be 0, and `reason` NULL. */
static guint32 get_leaf(Pass *pass, TlSpanState state, const char *reason, guint32 waker, gint64 woken)
{
    static const char *const states[TL_N_SPAN_STATES] = {
        [TL_SPAN_UNKNOWN] = "UNKNOWN_TIME", [TL_SPAN_RUNNING] = "CPU_TIME", [TL_SPAN_READY] = "READY_TIME",
        [TL_SPAN_BLOCKED] = "BLOCKED_TIME", [TL_SPAN_IDLE] = "IDLE_TIME",
    };
    guint32 stack = waker != 0 ? find_waker_stack(pass, waker, woken) : 0;
    guint32 context = stack != 0 ? get_context(pass, waker, woken) : 0;
    guint64 key = tl_hash_mix(tl_hash_mix(0, (guint64)waker << 8 | state), (guintptr)reason);
    key = tl_hash_mix(key, (guint64)context << 32 | stack);
    guint32 leaf = tl_id_map_get(&pass->leaves, key);
    if (leaf != 0)
        return leaf;

    TlStackFrameKind kind = state == TL_SPAN_RUNNING ? TL_STACK_FRAME_LABEL : TL_STACK_FRAME_WAIT;
    if (reason != NULL) {
        g_autofree char *text = g_strconcat("WAIT ", reason, NULL);
        leaf = tl_stack_scan_extend_leaf(pass->scan, leaf, kind, text);
    }
    if (waker != 0) {
        g_autofree char *text = dup_waker_label(pass, waker);
        leaf =
            extend_by_waker_stack(pass->scan, tl_stack_scan_extend_leaf(pass->scan, leaf, kind, text), context, stack);
    }
    leaf = tl_stack_scan_extend_leaf(pass->scan, leaf, kind, states[state]);
    tl_id_map_set(&pass->leaves, key, leaf);
    return leaf;
}

void tl_stack_scan_add_time(const TlStackScan *scan, TlTally *tally, TlTallyKey key, TlStretch time, guint32 *count)
{
    for (guint bucket = tl_stack_scan_get_bucket(scan, time.start); time.start < time.end; bucket++) {
        gint64 until = bucket < TL_WHEN_BUCKETS - 1
                           ? MIN(time.end, tl_stack_facts_get_bucket_start(&scan->facts, bucket + 1))
                           : time.end;
        if (until <= time.start)
            continue;
        key.bucket = bucket;
        tl_tally_add(tally, &key, *count, (double)(until - time.start), time.start, until);
        *count = 0;
        time.start = until;
    }
}

/* Cuts the stretch where an activity ends. Only the first piece that is kept gets the count. */
static void add_time(Pass *pass, TlTallyKey key, gint64 start, gint64 end, guint32 *count)
{
    TlStackScan *scan = pass->scan;
    for (gint64 until; start < end; start = until) {
        until = G_MAXINT64;
        if (scan->activities == NULL ||
            tl_stack_scan_takes_activity(scan, tl_thread_activities_find(scan->activities, key.thread, start, &until),
                                         &key))
            tl_stack_scan_add_time(scan, &pass->tally, key, (TlStretch){start, MIN(until, end)}, count);
    }
}

/* Gives all but the newest `keep` ns of the thread's runs to the key. */
static void spend_runs(Pass *pass, TlTallyKey key, gint64 keep, guint32 count)
{
    Thread *thread = &pass->threads[key.thread];
    key.leaf = get_leaf(pass, TL_SPAN_RUNNING, NULL, 0, 0);
    guint spent = 0;
    while (thread->run_time > keep) {
        TlStretch *run = &g_array_index(thread->runs, TlStretch, spent);
        gint64 length = MIN(run->end - run->start, thread->run_time - keep);
        add_time(pass, key, run->start, run->start + length, &count);
        run->start += length;
        thread->run_time -= length;
        spent += run->start == run->end;
    }
    if (spent > 0)
        g_array_remove_range(thread->runs, 0, spent);
}

static void add_wait(Pass *pass, guint32 index, const TlSpan *span, gint64 end, guint32 count)
{
    gboolean is_blocked = span->state == TL_SPAN_BLOCKED;
    /* A wake-up after the range is no part of it, as in the table of threads and in a saved slice. */
    guint32 waker = is_blocked && span->end <= pass->scan->facts.end ? span->waker : 0;
    TlTallyKey key = {
        .stack = span->stack,
        .thread = index,
        .leaf = get_leaf(pass, span->state, is_blocked ? span->reason : NULL, waker, span->end),
    };
    if (key.stack != 0)
        key.context = get_context(pass, index, span->start);
    if (span->state != TL_SPAN_UNKNOWN) {
        add_time(pass, key, span->start, end, &count);
        return;
    }
    /* An unknown span also bridges the time between two recordings, which does not count. */
    for (TlStretch part = {.end = span->start}; tl_schedule_find_recorded(pass->schedule, index, part.end, end, &part);)
        add_time(pass, key, part.start, part.end, &count);
}

/* A thread that was woken, and has not run yet, is still in the stack that it blocked with. */
static gboolean take_span(Thread *thread, gint64 start)
{
    TlSpan *span = &thread->span, before = *span;
    if (!tl_span_iter_next(&thread->iter, span)) {
        *span = (TlSpan){0};
        return FALSE;
    }
    if (span->state == TL_SPAN_READY && span->stack == 0 &&
        (before.state != TL_SPAN_UNKNOWN || tl_span_list_find(thread->iter.track, span->start - 1, &before)) &&
        before.state == TL_SPAN_BLOCKED)
        span->stack = before.stack;
    span->start = MAX(span->start, start);
    thread->is_begun = FALSE;
    return TRUE;
}

/* Deals with the thread's spans up to `time`. */
static gboolean advance(Pass *pass, guint32 index, gint64 time, GError **error)
{
    Thread *thread = &pass->threads[index];
    TlSpan *span = &thread->span;
    for (guint step = 1;; step++) {
        if ((span->start >= span->end && !take_span(thread, pass->scan->facts.start)) || span->start >= time)
            return TRUE;
        gint64 end = MIN(span->end, time);
        if (span->state != TL_SPAN_RUNNING) {
            add_wait(pass, index, span, end, !thread->is_begun);
        } else {
            if (thread->runs == NULL)
                thread->runs = g_array_new(FALSE, FALSE, sizeof(TlStretch));
            g_array_append_vals(thread->runs, &(TlStretch){span->start, end}, 1);
            thread->run_time += end - span->start;
            if (thread->run_time > 2 * pass->reach)
                spend_runs(pass, (TlTallyKey){.thread = index}, pass->reach, 0);
        }
        span->start = end;
        thread->is_begun = TRUE;
        if ((step % 4096 == 0 && !tl_task_check(pass->scan->task, error)) ||
            (tl_tally_is_full(&pass->tally) && !tl_stack_scan_flush(pass->scan, &pass->tally, error)))
            return FALSE;
    }
}

static gboolean add_sample(Pass *pass, TlEventReader *reader, GError **error)
{
    const TlBlock *block = reader->block;
    guint32 index = block->thread[reader->row];
    gint64 time = block->time[reader->row];
    if (!advance(pass, index, time, error))
        return FALSE;
    TlTallyKey key = {.thread = index};
    spend_runs(pass, key, pass->reach, 0);
    key.stack = tl_stack_scan_get_sample_stack(pass->scan, reader, &pass->tally);
    key.context = tl_symbolizer_get_context(pass->scan->symbolizer, block->source[reader->row], index, time);
    spend_runs(pass, key, 0, 1);
    return TRUE;
}

static gboolean is_cpu_sample(const Pass *pass, guint32 type)
{
    return (tl_catalog_get_type(pass->catalog, type)->flags & (TL_TYPE_CPU_SAMPLE | TL_TYPE_CONTEXT)) ==
           TL_TYPE_CPU_SAMPLE;
}

static gboolean add_samples(Pass *pass, GError **error)
{
    TlStackScan *scan = pass->scan;
    g_autoptr(TlEventReader) reader = tl_event_reader_new(scan->trace);
    guint first = tl_trace_find_block_at(scan->trace, scan->facts.start), count = tl_trace_get_n_blocks(scan->trace);
    for (guint i = first; i < count && tl_trace_get_block(scan->trace, i)->start <= scan->facts.end; i++) {
        const TlBlockSummary *summary = tl_trace_get_block(scan->trace, i);
        gboolean has_samples = FALSE;
        for (guint j = 0; j < summary->n_counts; j++)
            has_samples |= is_cpu_sample(pass, summary->counts[j].type);
        if (!tl_task_step(scan->task, i - first, count - first, error))
            return FALSE;
        if (!has_samples ||
            !tl_event_reader_load(reader, i, TL_BLOCK_TIME | TL_BLOCK_THREAD | TL_BLOCK_SOURCE | TL_BLOCK_STACK))
            continue;
        const TlBlock *block = reader->block;
        for (guint row = tl_block_find_time(block, scan->facts.start);
             row < block->n_events && block->time[row] <= scan->facts.end; row++) {
            tl_event_reader_set_row(reader, row);
            if (is_cpu_sample(pass, block->type[row]) && pass->threads[block->thread[row]].is_wanted &&
                !add_sample(pass, reader, error))
                return FALSE;
        }
    }
    return TRUE;
}

TlMatcher *tl_stack_scan_new_thread_matcher(const TlStackScan *scan, GError **error)
{
    const TlFilter *filter = scan->filter;
    if (filter->type_names == NULL && filter->type_patterns == NULL && tl_input_is_blank(filter->text) &&
        tl_input_is_blank(filter->where))
        return tl_matcher_new(scan->trace, filter, scan->place, error);
    tl_fail(
        error, TL_ERROR_USAGE, "%s",
        scan->request->kind == TL_STACKS_HEAP ? _("Heap stacks are not made of events, so no type, text or query can "
                                                  "filter them. Choose by process or time")
        : scan->request->kind == TL_STACKS_ASYNC
            ? _("Async stacks are not made of events, so no type, text or query can filter them. Choose by process, "
                "thread, activity or time")
            : _("Thread time is not made of events, so no type, text or query can filter it. Choose by "
                "process, thread, activity or time"));
    return NULL;
}

gboolean tl_stack_scan_schedule(TlStackScan *scan, GError **error)
{
    g_autoptr(TlMatcher) matcher = tl_stack_scan_new_thread_matcher(scan, error);
    const TlSchedule *schedule = matcher != NULL ? tl_schedule_get(scan->trace, scan->task, error) : NULL;
    if (schedule == NULL)
        return FALSE;

    const TlCatalog *catalog = tl_trace_get_catalog(scan->trace);
    g_autofree Thread *threads = g_new0(Thread, catalog->threads->len);
    Pass pass = {scan, catalog, schedule, threads, {sizeof(WakeUp)}, .reach = SAMPLE_REACH * TL_USUAL_SAMPLE_INTERVAL};
    for (guint32 i = 0; i < catalog->sources->len; i++)
        pass.reach = MAX(pass.reach, SAMPLE_REACH * tl_catalog_get_source(catalog, i)->sample_interval);
    for (guint32 i = 1; i < catalog->threads->len; i++) {
        const TlSpanList *track = tl_schedule_get_thread_track(schedule, i);
        threads[i].is_wanted = tl_matcher_get_threads(matcher)[i] && tl_span_list_get_basis(track) == TL_BASIS_SWITCHES;
        threads[i].iter = tl_span_list_seek(track, scan->facts.start);
    }
    scan->facts.basis = TL_STACK_BASIS_SWITCHES;
    scan->facts.metric = TL_METRIC_TIME;

    gboolean ok = read_wake_ups(&pass, error) && add_samples(&pass, error);
    for (guint32 i = 1; i < catalog->threads->len; i++) {
        if (ok && threads[i].is_wanted) {
            ok = tl_task_check(scan->task, error) && advance(&pass, i, scan->facts.end, error);
            spend_runs(&pass, (TlTallyKey){.thread = i}, 0, 0);
        }
        g_clear_pointer(&threads[i].runs, g_array_unref);
    }
    ok = ok && tl_stack_scan_flush(scan, &pass.tally, error);
    tl_tally_clear(&pass.tally);
    tl_id_map_clear(&pass.leaves);
    tl_long_array_clear(&pass.wake_ups);
    return ok;
}
