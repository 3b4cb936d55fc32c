#include "analysis/schedule/states.h"

#include "base/bounds.h"

/* Linux reports a wake-up that comes while the thread is still on its way off the processor before the switch. */
#define EARLY_WAKE_NS 50000

/* A thread that no switch takes off its processor is believed to run on for this many sample intervals after its last
 * sample. Without samples, and for a thread that waits for a processor, the limit is a fixed time. */
#define MAX_MISSED_SAMPLES 10
#define MAX_OPEN_SPAN_NS TL_NS_PER_SECOND

typedef struct {
    TlStretch stretch; /* the covered stretch that is being read; all time for a host with only one */
    gint64 next_start; /* of the stretch after it, or G_MAXINT64 */
    gint64 last_switch;
    gint64 noted_end;       /* when its recorders say that they stopped */
    gint64 sample_interval; /* 0 if it has no CPU samples */
    gboolean trusts_entries;
    gboolean has_only_resumptions;
} Host;

/* Where the spans of a thread or processor go. */
typedef struct {
    TlSpanList *track;
    TlCoverage coverage; /* its own; its host's applies too */
    gint64 until;        /* the end of its last span, covered or not; or TL_NO_TIME */
    TlStretch intact;    /* a stretch that is covered and has no loss: most spans lie in it and need no cutting */
} Output;

typedef struct {
    guint32 host;
    Output output;
    gboolean is_known;
    gboolean awaits_leave_record;
    guint32 thread;
    guint32 last_left; /* the thread that left at its last switch */
    gint64 since;      /* its last switch, or TL_NO_TIME */
} Cpu;

typedef struct {
    TlMarkKind state;
    guint16 cpu_number;
    guint8 is_seen;
    guint8 is_recorded; /* it has an event of its own, and is not only named by those of others */
    guint8 began_waiting;
    guint8 has_exited;
    guint8 awaits_leave_record;
    guint8 awaits_enter_record;
    guint32 caller; /* the thread that it was before exec, or 0 */
    guint32 waker;
    guint32 stack;
    guint32 n_left;
    guint32 n_left_unseen; /* without having been seen to enter */
    const char *reason;
    Cpu *cpu; /* while it runs, if known */
    gint64 since;
    gint64 blocked_since; /* while WOKEN: the start of the wait before, or TL_NO_TIME */
    gint64 early_wake;    /* the last while it ran, or TL_NO_TIME */
    gint64 last_sample;   /* or TL_NO_TIME */
    Output output;        /* its track is NULL until it has a span */
} Thread;

struct TlStates {
    TlSchedule *schedule;
    const TlCatalog *catalog;
    const guint8 *sources;
    guint n_execs_done;
    gboolean is_ending; /* the spans that are being written have no record that ends them */
    Host *hosts;
    Thread *threads;
    GPtrArray *cpus;
    TlIdMap cpu_ids;  /* to an index + 1 */
    TlIdMap wait_ids; /* to an index, from its stack and the low half of its reason's address */
};

static void free_cpu(gpointer cpu)
{
    tl_coverage_clear_union(&((Cpu *)cpu)->output.coverage);
    g_free(cpu);
}

/* Goes on to the first covered stretch that ends after `time`. The context of a saved slice lies outside what it covers
 * and must be followed through, so a host with slices is read as one stretch. */
static void begin_stretch(TlStates *states, guint32 index, gint64 time)
{
    Host *host = &states->hosts[index];
    const TlScheduleHost *result = &states->schedule->hosts[index];
    TlStretch stretch, next;
    host->stretch = (TlStretch){time, TL_MAX_TIME};
    host->next_start = G_MAXINT64;
    host->last_switch = TL_NO_TIME;
    if (!result->is_slice && tl_coverage_find(&result->switches, time, G_MAXINT64, &stretch) &&
        tl_coverage_find(&result->switches, stretch.end, G_MAXINT64, &next)) {
        host->stretch.end = stretch.end;
        host->next_start = next.start;
    }
}

TlStates *tl_states_new(TlSchedule *schedule, const guint8 *sources)
{
    const TlCatalog *catalog = tl_trace_get_catalog(schedule->trace);
    TlStates *states = g_new0(TlStates, 1);
    states->schedule = schedule;
    states->catalog = catalog;
    states->sources = sources;
    states->hosts = g_new0(Host, catalog->sources->len);
    states->threads = g_new0(Thread, catalog->threads->len);
    states->cpus = g_ptr_array_new_with_free_func(free_cpu);
    for (guint32 i = 0; i < catalog->threads->len; i++)
        states->threads[i].output.until = states->threads[i].last_sample = TL_NO_TIME;
    for (guint32 i = 0; i < catalog->sources->len; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        Host *host = &states->hosts[source->host];
        if (sources[i])
            host->noted_end = MAX(host->noted_end, source->end != TL_NO_TIME ? source->end : TL_MAX_TIME);
        if (!schedule->hosts[i].has_switches)
            continue;
        tl_coverage_clear_union(&schedule->hosts[i].switches);
        schedule->hosts[i].switches = tl_schedule_cover_sources(schedule, i, sources, TL_EVENTS_SCHEDULING, -1);
        begin_stretch(states, i, -TL_MAX_TIME);
    }
    return states;
}

void tl_states_free(TlStates *states)
{
    g_free(states->hosts);
    g_free(states->threads);
    g_ptr_array_unref(states->cpus);
    tl_id_map_clear(&states->cpu_ids);
    tl_id_map_clear(&states->wait_ids);
    g_free(states);
}

void tl_states_trust_entries(TlStates *states, guint32 host)
{
    states->hosts[host].trusts_entries = TRUE;
}

void tl_states_expect_resumptions(TlStates *states, guint32 host)
{
    states->hosts[host].has_only_resumptions = TRUE;
}

static Cpu *get_cpu(TlStates *states, const TlSwitchPlace *place)
{
    if (place->cpu == TL_NO_CPU)
        return NULL;
    guint64 key = (guint64)place->host << 16 | place->cpu;
    guint32 id = tl_id_map_get(&states->cpu_ids, key);
    if (id != 0)
        return g_ptr_array_index(states->cpus, id - 1);
    Cpu *cpu = g_new(Cpu, 1);
    TlSpanList *track = tl_schedule_add_processor(states->schedule, place->host, place->cpu, TL_BASIS_SWITCHES);
    TlCoverage coverage =
        tl_schedule_cover_sources(states->schedule, place->host, states->sources, TL_EVENTS_SCHEDULING, place->cpu);
    *cpu = (Cpu){.host = place->host, .output = {track, coverage, TL_NO_TIME}, .since = TL_NO_TIME};
    g_ptr_array_add(states->cpus, cpu);
    tl_id_map_set(&states->cpu_ids, key, states->cpus->len);
    return cpu;
}

static Thread *get_thread(TlStates *states, guint32 index)
{
    return index != 0 && index != TL_IDLE_THREAD ? &states->threads[index] : NULL;
}

static guint32 intern_wait(TlStates *states, const Thread *thread)
{
    GArray *waits = states->schedule->waits;
    TlWait wait = {thread->stack, thread->reason};
    guint64 key = (guint64)wait.stack << 32 | (guint32)(guintptr)wait.reason;
    guint32 id = tl_id_map_get(&states->wait_ids, key);
    if (key == 0 || (id != 0 && g_array_index(waits, TlWait, id).reason == wait.reason))
        return id;
    if (waits->len > TL_MAX_MARK_DETAIL)
        return 0;
    tl_id_map_set(&states->wait_ids, key, waits->len);
    g_array_append_val(waits, wait);
    return waits->len - 1;
}

/* Adds the parts of a span that both coverages have. */
static void add_covered(Output *output, const TlCoverage *host, gint64 start, gint64 end, TlMarkKind kind,
                        guint32 detail)
{
    /* A wake-up that takes no time still names the waker. */
    if (start == end)
        tl_span_list_add(output->track, start, end, kind, detail);
    for (TlStretch part = {.end = start};
         part.end < end && tl_coverage_find_common(host, &output->coverage, part.end, end, &part);) {
        if (kind == TL_MARK_UNKNOWN)
            tl_span_list_add_joined(output->track, part.start, part.end, kind, 0, 0);
        else
            tl_span_list_add(output->track, part.start, part.end, kind, detail);
    }
}

/* The time since the span before it is unknown. */
static void add_span(Output *output, const TlCoverage *host, gint64 start, gint64 end, TlMarkKind kind, guint32 detail)
{
    if (end < start)
        return;
    if (output->until != TL_NO_TIME && output->until < start)
        add_covered(output, host, output->until, start, TL_MARK_UNKNOWN, 0);
    add_covered(output, host, start, end, kind, detail);
    output->until = MAX(output->until, end);
}

/* A loss may hide any number of switches. A span on `cpu`, which may be NULL, can only miss those of that processor.
 * And if a loss only overlaps it, that was on another processor, since the records at both ends came through. */
static void write_span(const TlStates *states, Output *output, const TlCoverage *host, const Cpu *cpu, TlStretch span,
                       TlMarkKind kind, guint32 detail)
{
    if (kind != TL_MARK_UNKNOWN && span.start == output->until && span.start >= output->intact.start &&
        span.start < span.end && span.end <= output->intact.end) {
        tl_span_list_add(output->track, span.start, span.end, kind, detail);
        output->until = span.end;
        return;
    }
    if (span.end >= output->intact.end) {
        TlCoverage lossless = tl_coverage_without_losses(host);
        tl_coverage_find_common(&lossless, &output->coverage, span.end, G_MAXINT64, &output->intact);
    }

    const GArray *losses = tl_coverage_get_losses(cpu != NULL ? &cpu->output.coverage : host);
    gboolean is_on_one_processor = kind == TL_MARK_RUNNING || kind == TL_MARK_IDLE;
    gint64 start = span.start, end = span.end;
    for (guint i = tl_stretches_find(losses, start); i < losses->len; i++) {
        TlStretch loss = g_array_index(losses, TlStretch, i);
        if (loss.start >= end)
            break;
        if (is_on_one_processor && (loss.start < start || loss.end > end) && !states->is_ending)
            continue;
        add_span(output, host, start, loss.start, kind, detail);
        add_span(output, host, MAX(start, loss.start), MIN(loss.end, end), TL_MARK_UNKNOWN, 0);
        start = MIN(loss.end, end);
    }
    add_span(output, host, start, end, kind, detail);
}

static void write_thread_span(TlStates *states, guint32 index, gint64 start, gint64 end, TlMarkKind kind,
                              guint32 detail)
{
    TlSchedule *schedule = states->schedule;
    TlScheduleThread *result = &schedule->threads[index];
    Output *output = &states->threads[index].output;
    if (output->track == NULL && end <= start)
        return;
    if (output->track == NULL) {
        TlCoverageScope scope = {.source = result->host,
                                 .events = TL_EVENTS_SCHEDULING,
                                 .cpu = -1,
                                 .process = tl_catalog_get_thread(states->catalog, index)->process,
                                 .thread = index};
        output->coverage = tl_coverage_of_scope(schedule->trace, &scope);
        output->track = result->track =
            tl_span_list_new(TL_BASIS_SWITCHES, index, TL_NO_CPU, schedule->waits, schedule->store);
    }
    write_span(states, output, &schedule->hosts[result->host].switches,
               kind == TL_MARK_RUNNING ? states->threads[index].cpu : NULL, (TlStretch){start, end}, kind, detail);
}

static void close_thread(TlStates *states, guint32 index, gint64 time)
{
    Thread *thread = &states->threads[index];
    TlMarkKind kind = thread->state;
    if (kind == TL_MARK_UNKNOWN)
        return;
    if (kind == TL_MARK_WOKEN && thread->blocked_since != TL_NO_TIME)
        write_thread_span(states, index, thread->blocked_since, thread->since, TL_MARK_BLOCKED,
                          intern_wait(states, thread));
    guint32 detail = kind == TL_MARK_RUNNING ? thread->cpu_number
                     : kind == TL_MARK_WOKEN ? thread->waker
                                             : intern_wait(states, thread);
    write_thread_span(states, index, thread->since, time, kind, detail);
}

static void close_cpu(TlStates *states, Cpu *cpu, gint64 time)
{
    gboolean is_idle = cpu->thread == TL_IDLE_THREAD;
    write_span(states, &cpu->output, &cpu->output.coverage, cpu, (TlStretch){cpu->since, time},
               is_idle ? TL_MARK_IDLE : TL_MARK_RUNNING, is_idle ? 0 : cpu->thread);
    cpu->is_known = FALSE;
}

/* From a thread's first record on, any time without a span is unknown. */
static void mark_seen(Thread *thread, gint64 time)
{
    if (!thread->is_seen)
        thread->output.until = time;
    thread->is_seen = TRUE;
}

/* The trace lacks the switch at which the processor's thread left, so neither state is known any more. */
static void invalidate_cpu(TlStates *states, Cpu *cpu)
{
    Thread *thread = cpu != NULL && cpu->is_known ? get_thread(states, cpu->thread) : NULL;
    if (thread != NULL) {
        thread->state = TL_MARK_UNKNOWN;
        thread->cpu = NULL;
    }
    if (cpu != NULL)
        cpu->is_known = FALSE;
}

static void start_running(Thread *thread, guint32 index, Cpu *cpu, guint16 cpu_number, gint64 time)
{
    if (thread != NULL) {
        mark_seen(thread, time);
        thread->state = TL_MARK_RUNNING;
        thread->has_exited = FALSE;
        thread->since = time;
        thread->early_wake = TL_NO_TIME;
        thread->cpu = cpu;
        thread->cpu_number = cpu_number;
    }
    if (cpu != NULL) {
        cpu->is_known = TRUE;
        cpu->thread = index;
        cpu->since = time;
    }
}

/* For a thread that is running when it is first seen. */
static void assume_entry(TlStates *states, const TlSwitchPlace *place, guint32 index, Cpu *cpu)
{
    const Host *host = &states->hosts[place->host];
    gint64 since = MAX(host->stretch.start, tl_catalog_get_thread(states->catalog, index)->start);
    mark_seen(&states->threads[index], host->has_only_resumptions ? place->time : MIN(since, place->time));
    if (!host->trusts_entries || (cpu != NULL && cpu->is_known && cpu->thread != 0 && cpu->thread != TL_IDLE_THREAD))
        return;
    const GArray *losses = tl_coverage_get_losses(&states->schedule->hosts[place->host].switches);
    for (guint i = 0; i < losses->len && g_array_index(losses, TlStretch, i).start < place->time; i++)
        since = MAX(since, g_array_index(losses, TlStretch, i).end);
    if (cpu != NULL)
        since = MAX(since, cpu->since);
    start_running(&states->threads[index], index, cpu, place->cpu, MIN(since, place->time));
}

/* Each switch of a processor should take off the thread that the one before put on. */
static void check_sequence(TlStates *states, const TlSwitchPlace *place, guint32 index, const Cpu *cpu)
{
    TlScheduleHost *host = &states->schedule->hosts[place->host];
    host->n_switches++;
    if (cpu != NULL && cpu->is_known && cpu->thread != index && !states->hosts[place->host].trusts_entries &&
        !tl_coverage_has_gap(&cpu->output.coverage, cpu->since, place->time))
        host->n_breaks++;
}

static void keep_context(const TlStates *states, const TlSwitchPlace *place, TlContextRole role, guint32 index)
{
    TlScheduleContext *context = states->schedule->context;
    if (context == NULL)
        return;
    tl_schedule_context_keep_nearest(context, role, index);
    tl_schedule_context_keep_nearest(context, TL_CONTEXT_PROCESSOR, place->host << 16 | place->cpu);
    tl_schedule_context_keep_last(context, TL_CONTEXT_HOST, place->host);
}

static gboolean is_repeated_report(const TlSwitchPlace *place, Thread *thread, Cpu *cpu)
{
    gboolean awaited = thread != NULL ? thread->awaits_leave_record : cpu != NULL && cpu->awaits_leave_record;
    if (thread != NULL)
        thread->awaits_leave_record = place->report == TL_REPORT_TRACEPOINT;
    if (cpu != NULL)
        cpu->awaits_leave_record = place->report == TL_REPORT_TRACEPOINT;
    return awaited && place->report == TL_REPORT_RECORD;
}

void tl_states_leave(TlStates *states, const TlSwitchPlace *place, guint32 index, TlLeave how, const char *reason)
{
    Cpu *cpu = get_cpu(states, place);
    Thread *thread = get_thread(states, index);
    keep_context(states, place, TL_CONTEXT_THREAD_LEAVES, index);
    if (is_repeated_report(place, thread, cpu))
        return;
    states->hosts[place->host].last_switch = place->time;
    states->schedule->hosts[place->host].sees_all |= index == TL_IDLE_THREAD;
    /* A Linux thread has lost its id by its last switch. */
    if (index == 0 && place->report == TL_REPORT_RECORD && cpu != NULL && cpu->is_known &&
        get_thread(states, cpu->thread) != NULL)
        thread = get_thread(states, index = cpu->thread);
    check_sequence(states, place, index, cpu);
    if (thread != NULL && !thread->is_seen)
        assume_entry(states, place, index, cpu);

    if (thread != NULL && thread->cpu != cpu)
        invalidate_cpu(states, cpu != NULL ? thread->cpu : NULL);
    if (cpu != NULL && cpu->is_known && cpu->thread == index)
        close_cpu(states, cpu, place->time);
    invalidate_cpu(states, cpu);
    if (cpu != NULL) {
        cpu->since = place->time;
        cpu->last_left = index;
    }
    if (thread == NULL)
        return;

    states->schedule->threads[index].host = place->host;
    if (thread->cpu != NULL && thread->cpu != cpu)
        close_cpu(states, thread->cpu, place->time);
    if (thread->state == TL_MARK_RUNNING) {
        close_thread(states, index, place->time);
    } else {
        write_thread_span(states, index, thread->output.until, place->time, TL_MARK_UNKNOWN, 0);
        thread->n_left_unseen++;
        thread->early_wake = TL_NO_TIME;
    }
    thread->n_left++;
    thread->is_recorded = TRUE;
    thread->has_exited = how == TL_LEAVE_EXITED;
    thread->awaits_enter_record = FALSE;
    thread->state = how == TL_LEAVE_BLOCKED     ? TL_MARK_BLOCKED
                    : how == TL_LEAVE_PREEMPTED ? TL_MARK_PREEMPTED
                                                : TL_MARK_UNKNOWN;
    thread->since = place->time;
    thread->reason = how == TL_LEAVE_BLOCKED ? reason : NULL;
    thread->cpu = NULL;
}

void tl_states_enter(TlStates *states, const TlSwitchPlace *place, guint32 index)
{
    Cpu *cpu = get_cpu(states, place);
    Thread *thread = get_thread(states, index);
    gboolean is_record = place->report == TL_REPORT_RECORD;
    keep_context(states, place, TL_CONTEXT_THREAD_ENTERS, index);
    if (thread == NULL && is_record && cpu != NULL && cpu->is_known && (index == 0 || cpu->thread == index))
        return;
    if (thread != NULL) {
        gboolean awaited = thread->awaits_enter_record && thread->state == TL_MARK_RUNNING;
        thread->awaits_enter_record = place->report == TL_REPORT_TRACEPOINT;
        thread->awaits_leave_record = FALSE;
        thread->is_recorded |= is_record;
        thread->began_waiting |= thread->n_left == 0 && thread->state != TL_MARK_RUNNING;
        if (awaited && is_record)
            return;
    }
    states->hosts[place->host].last_switch = place->time;
    invalidate_cpu(states, cpu);
    if (cpu != NULL && cpu->since == place->time && (index == TL_IDLE_THREAD) != (cpu->last_left == TL_IDLE_THREAD))
        states->schedule->threads[index == TL_IDLE_THREAD ? cpu->last_left : index].has_own_records = TRUE;

    if (thread != NULL) {
        states->schedule->threads[index].host = place->host;
        if (thread->state == TL_MARK_BLOCKED && thread->early_wake != TL_NO_TIME &&
            thread->since - thread->early_wake <= EARLY_WAKE_NS) {
            thread->state = TL_MARK_WOKEN;
            thread->blocked_since = TL_NO_TIME;
        }
        if (thread->state == TL_MARK_RUNNING)
            invalidate_cpu(states, thread->cpu);
        else
            close_thread(states, index, place->time);
        thread->stack = 0;
    }
    start_running(thread, index, cpu, place->cpu, place->time);
}

void tl_states_wake(TlStates *states, gint64 time, guint32 index, guint32 waker)
{
    Thread *thread = get_thread(states, index);
    if (thread == NULL || thread->state == TL_MARK_WOKEN || thread->state == TL_MARK_PREEMPTED)
        return;
    tl_schedule_context_keep_nearest(states->schedule->context, TL_CONTEXT_THREAD_WOKEN, index);
    thread->waker = waker != TL_IDLE_THREAD && waker != index ? waker : 0;
    if (thread->state == TL_MARK_RUNNING) {
        thread->early_wake = time;
        return;
    }
    thread->blocked_since = thread->state == TL_MARK_BLOCKED ? thread->since : TL_NO_TIME;
    thread->state = TL_MARK_WOKEN;
    mark_seen(thread, time);
    thread->since = time;
}

void tl_states_sample(TlStates *states, gint64 time, guint32 host, guint32 index, gint64 interval)
{
    Thread *thread = get_thread(states, index);
    states->hosts[host].sample_interval = CLAMP(interval, 0, TL_MAX_TIME / MAX_MISSED_SAMPLES);
    if (thread == NULL)
        return;
    thread->last_sample = time;
    states->schedule->threads[index].has_own_records = TRUE;
    if (states->hosts[host].has_only_resumptions && !thread->is_seen) {
        tl_schedule_context_keep_last(states->schedule->context, TL_CONTEXT_THREAD_ENTERS, index);
        start_running(thread, index, NULL, TL_NO_CPU, time - states->hosts[host].sample_interval);
    }
}

gboolean tl_states_is_running(TlStates *states, guint32 index)
{
    return get_thread(states, index) != NULL && states->threads[index].state == TL_MARK_RUNNING;
}

void tl_states_set_stack(TlStates *states, guint32 index, guint32 stack)
{
    Thread *thread = get_thread(states, index);
    if (thread != NULL && stack != 0) {
        thread->stack = stack;
        tl_schedule_context_keep_nearest(states->schedule->context, TL_CONTEXT_THREAD_DETAIL, index);
    }
}

/* Any thread may call exec. The others have exited by then, so it is the one that still runs. */
static guint32 find_exec_caller(TlStates *states, guint32 process)
{
    guint32 caller = tl_schedule_find_main_thread(states->schedule, process);
    guint n_threads;
    const guint32 *threads = tl_schedule_get_threads(states->schedule, process, &n_threads);
    for (guint i = 0; i < n_threads && !tl_states_is_running(states, caller); i++)
        caller = tl_states_is_running(states, threads[i]) ? threads[i] : caller;
    return caller;
}

/* The caller of exec runs on, without a switch, as the main thread of the new process. */
static void follow_exec(TlStates *states, const TlExec *exec)
{
    guint32 old = find_exec_caller(states, exec->old_process),
            new = tl_schedule_find_main_thread(states->schedule, exec->new_process);
    Thread *caller = get_thread(states, old), *successor = get_thread(states, new);
    if (caller == NULL || successor == NULL ||
        !states->schedule->hosts[states->schedule->threads[old].host].has_switches)
        return;
    if (!caller->is_seen) {
        TlSwitchPlace place = {exec->time, states->schedule->threads[old].host, TL_NO_CPU, TL_REPORT_ONLY};
        assume_entry(states, &place, old, NULL);
    }
    if (caller->state != TL_MARK_RUNNING)
        return;
    close_thread(states, old, exec->time);
    if (caller->cpu != NULL)
        close_cpu(states, caller->cpu, exec->time);
    start_running(successor, new, caller->cpu, caller->cpu_number, exec->time);
    successor->caller = old;
    successor->is_recorded = caller->is_recorded;
    caller->state = TL_MARK_UNKNOWN;
    caller->cpu = NULL;
    caller->has_exited = TRUE;
}

static void follow_execs(TlStates *states, gint64 time)
{
    const GArray *execs = states->schedule->execs;
    while (states->n_execs_done < execs->len && g_array_index(execs, TlExec, states->n_execs_done).time <= time)
        follow_exec(states, &g_array_index(execs, TlExec, states->n_execs_done++));
}

/* A whole machine switches all the time, so its last switch shows when the recording of them stopped. That does not
 * hold for a selection of its processes. */
static gint64 get_recording_end(const TlStates *states, guint32 index)
{
    const Host *host = &states->hosts[index];
    const TlScheduleHost *result = &states->schedule->hosts[index];
    return result->sees_all && !result->is_selection ? host->last_switch
                                                     : MIN(host->stretch.end, MAX(host->noted_end, host->last_switch));
}

/* Until when a thread that no switch ends is believed to be in its state. */
static gint64 find_open_end(const Host *host, const Thread *thread, gint64 end)
{
    if (host->trusts_entries || thread->state == TL_MARK_UNKNOWN || thread->state == TL_MARK_BLOCKED)
        return end;
    if (host->has_only_resumptions)
        return MAX(thread->since, thread->last_sample);
    gboolean is_sampled = thread->state == TL_MARK_RUNNING && host->sample_interval > 0;
    gint64 last_seen = is_sampled ? MAX(thread->since, thread->last_sample) : thread->since;
    if (end <= last_seen + (is_sampled ? MAX_MISSED_SAMPLES * host->sample_interval : MAX_OPEN_SPAN_NS))
        return end;
    return last_seen;
}

/* Ends the host's open spans, and forgets all states. */
static void end_stretch(TlStates *states, guint32 host)
{
    TlSchedule *schedule = states->schedule;
    gint64 recording_end = get_recording_end(states, host);
    states->is_ending = TRUE;
    for (guint32 i = 1; i < schedule->n_threads; i++) {
        Thread *thread = &states->threads[i];
        if (schedule->threads[i].host != host || !thread->is_seen)
            continue;
        gint64 exit = tl_catalog_get_thread(states->catalog, i)->end;
        gint64 end = exit != TL_NO_TIME ? MIN(recording_end, exit) : recording_end;
        gint64 believed_end = find_open_end(&states->hosts[host], thread, end);
        gboolean is_recorded = thread->is_recorded || schedule->hosts[host].sees_all;
        if (thread->cpu != NULL && is_recorded)
            close_cpu(states, thread->cpu, believed_end);
        close_thread(states, i, believed_end);
        if (!thread->has_exited)
            write_thread_span(states, i, thread->output.until, end, TL_MARK_UNKNOWN, 0);
        if (believed_end < end && schedule->hosts[host].sees_all)
            schedule->caveats |= TL_CAVEAT_MISSING_SWITCHES;
        thread->state = TL_MARK_UNKNOWN;
        thread->is_seen = FALSE;
        thread->cpu = NULL;
    }
    for (guint i = 0; i < states->cpus->len; i++) {
        Cpu *cpu = g_ptr_array_index(states->cpus, i);
        if (cpu->host != host)
            continue;
        if (cpu->is_known && schedule->hosts[host].sees_all)
            close_cpu(states, cpu, recording_end);
        cpu->is_known = FALSE;
    }
    states->is_ending = FALSE;
}

void tl_states_advance(TlStates *states, guint32 host, gint64 time)
{
    follow_execs(states, time);
    while (time >= states->hosts[host].next_start) {
        end_stretch(states, host);
        begin_stretch(states, host, states->hosts[host].next_start);
    }
}

/* Whether the switches tell enough of a thread. If only some threads were recorded, those that they woke or gave way
 * to are seen now and then. And sched_switch alone shows the recorded ones leaving, but seldom entering. */
static gboolean is_measured(const TlStates *states, guint32 index)
{
    const Thread *thread = &states->threads[index];
    guint32 host = states->schedule->threads[index].host;
    gboolean sees_entries = states->hosts[host].trusts_entries || states->hosts[host].has_only_resumptions ||
                            thread->n_left_unseen <= thread->n_left / 10;
    return states->schedule->hosts[host].sees_all || (thread->is_recorded && sees_entries);
}

void tl_states_finish(TlStates *states)
{
    TlSchedule *schedule = states->schedule;
    follow_execs(states, G_MAXINT64);
    for (guint i = schedule->execs->len; i-- > 0;) {
        guint32 index =
            tl_schedule_find_main_thread(states->schedule, g_array_index(schedule->execs, TlExec, i).new_process);
        states->threads[states->threads[index].caller].is_recorded |= states->threads[index].is_recorded;
    }
    for (guint32 i = 0; i < states->catalog->sources->len; i++) {
        TlScheduleHost *host = &schedule->hosts[i];
        if (!host->has_switches)
            continue;
        end_stretch(states, i);
        if (host->sees_all)
            host->switches = tl_coverage_within(&host->switches, G_MININT64, get_recording_end(states, i));
        if (host->sees_all && host->n_breaks > 0)
            schedule->caveats |= TL_CAVEAT_MISSING_SWITCHES;
    }
    for (guint32 i = 1; i < schedule->n_threads; i++) {
        TlScheduleThread *result = &schedule->threads[i];
        if (!is_measured(states, i))
            g_clear_pointer(&result->track, tl_span_list_free);
        if (result->track == NULL)
            continue;
        result->basis = TL_BASIS_SWITCHES;
        if (states->threads[i].began_waiting && !schedule->hosts[result->host].sees_all &&
            tl_catalog_get_thread(states->catalog, i)->start == TL_NO_TIME)
            schedule->caveats |= TL_CAVEAT_BEGAN_WAITING;
    }
}
