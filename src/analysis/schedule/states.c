#include "analysis/schedule/states.h"

#include "analysis/stretch.h"

/* Linux reports a wake-up that comes while the thread is still on its way off the processor before the switch. */
#define EARLY_WAKE_NS 50000

typedef struct {
    gint64 start;
    gint64 end;
    gint64 last_switch;
    gboolean trusts_entries;
    GArray *losses; /* TlStretch, in order and apart; or NULL */
} Host;

typedef struct {
    guint32 host;
    TlTrack *track;
    gboolean is_known;
    gboolean awaits_leave_record;
    guint32 thread;
    gint64 since; /* its last switch, or TL_NO_TIME */
} Cpu;

typedef struct {
    TlMarkKind state;
    guint16 cpu_number;
    guint8 is_seen;
    guint8 awaits_leave_record;
    guint8 awaits_enter_record;
    guint32 waker;
    guint32 stack;
    guint32 n_left;
    guint32 n_left_unseen; /* without having been seen to enter */
    const char *reason;
    Cpu *cpu; /* while it runs, if known */
    gint64 since;
    gint64 blocked_since; /* while WOKEN: the start of the wait before, or TL_NO_TIME */
    gint64 early_wake;    /* the last while it ran, or TL_NO_TIME */
} Thread;

struct TlStates {
    TlSchedule *schedule;
    const TlCatalog *catalog;
    Host *hosts;
    Thread *threads;
    GPtrArray *cpus;
    TlIdMap cpu_ids;  /* to an index + 1 */
    TlIdMap wait_ids; /* to an index, from its stack and the low half of its reason's address */
};

static void read_fault(TlStates *states, const TlFault *fault)
{
    if (fault->source >= states->catalog->sources->len || fault->end == TL_NO_TIME)
        return;
    Host *host = &states->hosts[tl_catalog_get_source(states->catalog, fault->source)->host];
    if (fault->kind == TL_FAULT_WRAPPED)
        host->start = MAX(host->start, fault->end);
    if ((fault->kind != TL_FAULT_LOST_EVENTS && fault->kind != TL_FAULT_LOST_BUFFERS &&
         fault->kind != TL_FAULT_DAMAGED) ||
        fault->start == TL_NO_TIME || fault->start >= fault->end)
        return;
    if (host->losses == NULL)
        host->losses = g_array_new(FALSE, FALSE, sizeof(TlStretch));
    g_array_append_vals(host->losses, &(TlStretch){fault->start, fault->end}, 1);
}

TlStates *tl_states_new(TlSchedule *schedule, TlTrace *trace)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    TlStates *states = g_new0(TlStates, 1);
    states->schedule = schedule;
    states->catalog = catalog;
    states->hosts = g_new0(Host, catalog->sources->len);
    states->threads = g_new0(Thread, catalog->threads->len);
    states->cpus = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < catalog->sources->len; i++) {
        states->hosts[i].start = tl_catalog_get_source(catalog, i)->start;
        states->hosts[i].end = states->hosts[i].last_switch = TL_NO_TIME;
    }
    for (guint i = 0; i < catalog->sources->len; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        Host *host = &states->hosts[source->host];
        host->end = MAX(host->end, source->end != TL_NO_TIME ? source->end : tl_trace_get_end(trace));
    }
    for (guint i = 0; i < catalog->faults->len; i++)
        read_fault(states, g_ptr_array_index(catalog->faults, i));
    for (guint i = 0; i < catalog->sources->len; i++) {
        if (states->hosts[i].losses != NULL)
            tl_stretches_join(states->hosts[i].losses);
    }
    return states;
}

void tl_states_free(TlStates *states)
{
    for (guint i = 0; i < states->catalog->sources->len; i++)
        g_clear_pointer(&states->hosts[i].losses, g_array_unref);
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

static Cpu *get_cpu(TlStates *states, const TlSwitchPlace *place)
{
    if (place->cpu == TL_NO_CPU)
        return NULL;
    guint64 key = (guint64)place->host << 16 | place->cpu;
    guint32 id = tl_id_map_get(&states->cpu_ids, key);
    if (id != 0)
        return g_ptr_array_index(states->cpus, id - 1);
    Cpu *cpu = g_new(Cpu, 1);
    TlTrack *track = tl_schedule_add_processor(states->schedule, place->host, place->cpu, TL_BASIS_SWITCHES);
    *cpu = (Cpu){.host = place->host, .track = track, .since = TL_NO_TIME};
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

/* A loss that lies within the span may hide any number of switches. One that only overlaps it was on another processor,
 * since this one's records came through. */
static void write_span(const Host *host, TlTrack *track, gint64 start, gint64 end, TlMarkKind kind, guint32 detail)
{
    /* Before a wrapped recording is complete, a thread may have run on a processor whose records are gone. */
    if (kind != TL_MARK_RUNNING && kind != TL_MARK_IDLE)
        start = MAX(start, host->start);
    const GArray *losses = host->losses;
    guint low = 0, high = losses != NULL ? losses->len : 0;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(losses, TlStretch, middle).start < start)
            low = middle + 1;
        else
            high = middle;
    }
    for (; losses != NULL && low < losses->len && g_array_index(losses, TlStretch, low).end <= end; low++) {
        tl_track_add(track, start, g_array_index(losses, TlStretch, low).start, kind, detail);
        start = g_array_index(losses, TlStretch, low).end;
    }
    tl_track_add(track, start, end, kind, detail);
}

static void close_thread(TlStates *states, guint32 index, gint64 time)
{
    Thread *thread = &states->threads[index];
    TlScheduleThread *result = &states->schedule->threads[index];
    const Host *host = &states->hosts[result->host];
    TlMarkKind kind = thread->state;
    if (kind == TL_MARK_UNKNOWN)
        return;
    if (result->track == NULL)
        result->track = tl_track_new(TL_BASIS_SWITCHES, index, TL_NO_CPU, states->schedule->waits);
    if (kind == TL_MARK_WOKEN && thread->blocked_since != TL_NO_TIME)
        write_span(host, result->track, thread->blocked_since, thread->since, TL_MARK_BLOCKED,
                   intern_wait(states, thread));
    guint32 detail = kind == TL_MARK_RUNNING ? thread->cpu_number
                     : kind == TL_MARK_WOKEN ? thread->waker
                                             : intern_wait(states, thread);
    write_span(host, result->track, thread->since, time, kind, detail);
}

static void close_cpu(TlStates *states, Cpu *cpu, gint64 time)
{
    gboolean is_idle = cpu->thread == TL_IDLE_THREAD;
    write_span(&states->hosts[cpu->host], cpu->track, cpu->since, time, is_idle ? TL_MARK_IDLE : TL_MARK_RUNNING,
               is_idle ? 0 : cpu->thread);
    cpu->is_known = FALSE;
}

/* What was thought to be running there has left unseen. */
static void doubt_cpu(TlStates *states, Cpu *cpu)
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
        thread->state = TL_MARK_RUNNING;
        thread->is_seen = TRUE;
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

static void assume_entry(TlStates *states, const TlSwitchPlace *place, guint32 index, Cpu *cpu)
{
    const Host *host = &states->hosts[place->host];
    if (!host->trusts_entries || (cpu != NULL && cpu->is_known && cpu->thread != 0 && cpu->thread != TL_IDLE_THREAD))
        return;
    gint64 since = MAX(host->start, tl_catalog_get_thread(states->catalog, index)->start);
    for (guint i = 0; host->losses != NULL && i < host->losses->len; i++) {
        if (g_array_index(host->losses, TlStretch, i).start < place->time)
            since = MAX(since, g_array_index(host->losses, TlStretch, i).end);
    }
    if (cpu != NULL)
        since = MAX(since, cpu->since);
    start_running(&states->threads[index], index, cpu, place->cpu, MIN(since, place->time));
}

static gboolean is_echo(const TlSwitchPlace *place, Thread *thread, Cpu *cpu)
{
    gboolean awaited = thread != NULL ? thread->awaits_leave_record : cpu != NULL && cpu->awaits_leave_record;
    if (thread != NULL)
        thread->awaits_leave_record = place->told == TL_TOLD_BY_TRACEPOINT;
    if (cpu != NULL)
        cpu->awaits_leave_record = place->told == TL_TOLD_BY_TRACEPOINT;
    return awaited && place->told == TL_TOLD_BY_RECORD;
}

void tl_states_leave(TlStates *states, const TlSwitchPlace *place, guint32 index, TlLeave how, const char *reason)
{
    Cpu *cpu = get_cpu(states, place);
    Thread *thread = get_thread(states, index);
    if (is_echo(place, thread, cpu))
        return;
    states->hosts[place->host].last_switch = place->time;
    states->schedule->hosts[place->host].sees_all |= index == TL_IDLE_THREAD;
    /* A Linux thread has lost its id by its last switch. */
    if (index == 0 && place->told == TL_TOLD_BY_RECORD && cpu != NULL && cpu->is_known &&
        get_thread(states, cpu->thread) != NULL)
        thread = get_thread(states, index = cpu->thread);
    if (thread != NULL && !thread->is_seen)
        assume_entry(states, place, index, cpu);

    if (thread != NULL && thread->cpu != cpu)
        doubt_cpu(states, cpu != NULL ? thread->cpu : NULL);
    if (cpu != NULL && cpu->is_known && cpu->thread == index)
        close_cpu(states, cpu, place->time);
    doubt_cpu(states, cpu);
    if (cpu != NULL)
        cpu->since = place->time;
    if (thread == NULL)
        return;

    states->schedule->threads[index].host = place->host;
    if (thread->cpu != NULL && thread->cpu != cpu)
        close_cpu(states, thread->cpu, place->time);
    if (thread->state == TL_MARK_RUNNING) {
        close_thread(states, index, place->time);
    } else {
        thread->n_left_unseen++;
        thread->early_wake = TL_NO_TIME;
    }
    thread->n_left++;
    thread->is_seen = TRUE;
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
    gboolean is_record = place->told == TL_TOLD_BY_RECORD;
    if (thread == NULL && is_record && cpu != NULL && cpu->is_known && (index == 0 || cpu->thread == index))
        return;
    if (thread != NULL) {
        gboolean awaited = thread->awaits_enter_record && thread->state == TL_MARK_RUNNING;
        thread->awaits_enter_record = place->told == TL_TOLD_BY_TRACEPOINT;
        thread->awaits_leave_record = FALSE;
        if (awaited && is_record)
            return;
    }
    states->hosts[place->host].last_switch = place->time;
    doubt_cpu(states, cpu);

    if (thread != NULL) {
        states->schedule->threads[index].host = place->host;
        if (thread->state == TL_MARK_BLOCKED && thread->early_wake != TL_NO_TIME &&
            thread->since - thread->early_wake <= EARLY_WAKE_NS) {
            thread->state = TL_MARK_WOKEN;
            thread->blocked_since = TL_NO_TIME;
        }
        if (thread->state == TL_MARK_RUNNING)
            doubt_cpu(states, thread->cpu);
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
    thread->waker = waker != TL_IDLE_THREAD && waker != index ? waker : 0;
    if (thread->state == TL_MARK_RUNNING) {
        thread->early_wake = time;
        return;
    }
    thread->blocked_since = thread->state == TL_MARK_BLOCKED ? thread->since : TL_NO_TIME;
    thread->state = TL_MARK_WOKEN;
    thread->is_seen = TRUE;
    thread->since = time;
}

void tl_states_set_stack(TlStates *states, guint32 index, guint32 stack)
{
    Thread *thread = get_thread(states, index);
    if (thread != NULL && stack != 0)
        thread->stack = stack;
}

/* A whole machine switches all the time, so its last switch shows when the recording of them stopped. */
static gint64 get_end(const TlStates *states, guint32 host_index, guint32 thread)
{
    const Host *host = &states->hosts[host_index];
    gint64 end = states->schedule->hosts[host_index].sees_all ? host->last_switch : MAX(host->end, host->last_switch);
    gint64 exit = thread != TL_IDLE_THREAD ? tl_catalog_get_thread(states->catalog, thread)->end : TL_NO_TIME;
    return exit != TL_NO_TIME ? MIN(end, exit) : end;
}

void tl_states_finish(TlStates *states)
{
    TlSchedule *schedule = states->schedule;
    for (guint i = 0; i < states->cpus->len; i++) {
        Cpu *cpu = g_ptr_array_index(states->cpus, i);
        if (cpu->is_known && (schedule->hosts[cpu->host].sees_all || get_thread(states, cpu->thread) != NULL))
            close_cpu(states, cpu, get_end(states, cpu->host, cpu->thread));
    }
    for (guint32 i = 1; i < schedule->n_threads; i++) {
        const Thread *thread = &states->threads[i];
        TlScheduleThread *result = &schedule->threads[i];
        close_thread(states, i, get_end(states, result->host, i));
        /* sched_switch on one process shows its threads leaving, but seldom entering. Such spans would mislead. */
        gboolean sees_entries = schedule->hosts[result->host].sees_all || states->hosts[result->host].trusts_entries;
        if (!sees_entries && thread->n_left_unseen > thread->n_left / 10)
            g_clear_pointer(&result->track, tl_track_free);
        if (result->track != NULL && tl_track_get_basis(result->track) != TL_BASIS_NONE)
            result->basis = TL_BASIS_SWITCHES;
    }
}
