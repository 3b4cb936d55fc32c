/* Reads switches and wake-ups. data/bindings/schedule.bindings says what each kind of fact means. */
#include "analysis/schedule/batches.h"
#include "analysis/schedule/states.h"
#include "base/bounds.h"
#include "facts/thread-ids.h"
#include "facts/walk.h"
#include "store/walk.h"

#define SWITCHES_PER_CHECK 16384

enum {
    SWITCH,
    BATCH,
    TRACED_SWITCH,
    SWITCH_OUT,
    SWITCH_IN,
    RESUMPTION,
    WAKE,
    LATE_WAKE,
    NEW_WAKE,
    SWITCH_STACK,
    EXIT,
    CPU_SAMPLE,
    N_KINDS
};

#define ALL_SWITCHES                                                                                                   \
    (TL_KIND(SWITCH) | TL_KIND(BATCH) | TL_KIND(TRACED_SWITCH) | TL_KIND(SWITCH_OUT) | TL_KIND(SWITCH_IN) |            \
     TL_KIND(RESUMPTION))
#define ALL_WAKES (TL_KIND(WAKE) | TL_KIND(LATE_WAKE) | TL_KIND(NEW_WAKE))

static const char *const kinds[N_KINDS] = {
    [SWITCH] = "switch",
    [BATCH] = "switch.batch",
    [TRACED_SWITCH] = "switch.traced",
    [SWITCH_OUT] = "switch.out",
    [SWITCH_IN] = "switch.in",
    [RESUMPTION] = "switch.resume",
    [WAKE] = "wake",
    [LATE_WAKE] = "wake.late",
    [NEW_WAKE] = "wake.new",
    [SWITCH_STACK] = "switch.stack",
    [EXIT] = "thread.exit",
    [CPU_SAMPLE] = "sample.cpu",
};

const char *const tl_leave_words[] = {
    [TL_LEAVE_BLOCKED] = "blocked", [TL_LEAVE_PREEMPTED] = "preempted", [TL_LEAVE_EXITED] = "exited", NULL};

enum {
    OLD,
    NEW,
    STATE,
    REASON,
    TICKS,
    THREAD,
    IN_INTERRUPT,
    N_MEMBERS
};

static const TlFactMember members[N_MEMBERS] = {
    [OLD] = {"old"},     [NEW] = {"new"},       [STATE] = {"state", tl_leave_words}, [REASON] = {"reason"},
    [TICKS] = {"ticks"}, [THREAD] = {"thread"}, [IN_INTERRUPT] = {"in_interrupt"},
};

static const TlFactSet facts = TL_FACT_SET(kinds, members);

typedef struct {
    gboolean has_early_wakes;
    TlFactKinds switches; /* the kinds that it has */
    gint64 kept_end;      /* of a saved slice, or G_MAXINT64 */

    /* A recorder in a container has ids of its own for threads, while tracepoints use the kernel's. */
    gboolean has_own_ids;
} Host;

typedef struct {
    TlSchedule *schedule;
    const TlCatalog *catalog;
    Host *hosts;
    guint8 *sources; /* flags those that have switches */
    TlStates *states;
    const TlThreadIds *ids;
    TlIdMap own_ids; /* from a host and the kernel's id */
    guint n_batched; /* switches taken from batches so far */
} Reader;

static void reader_clear(Reader *reader)
{
    g_free(reader->hosts);
    g_free(reader->sources);
    g_clear_pointer(&reader->states, tl_states_free);
    tl_id_map_clear(&reader->own_ids);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

gboolean tl_schedule_has_switch_events(const TlTrace *trace)
{
    return tl_binder_was_recorded(tl_binder_get(trace, &facts), ALL_SWITCHES);
}

/* What a saved selection lacks of this type. Linux logs a switch in the thread that leaves and in the one that enters,
 * so a selection of processes has all of theirs. Windows logs it once. A selection then keeps it for either thread and
 * lists the other's process as left out, unless it is in a batch or the selection excluded processes. */
static TlCaveats find_unselected(const TlCatalog *catalog, const TlType *type, TlFactKinds kind)
{
    gboolean lacks_own = tl_coverage_lacks_type(type);
    gboolean lacks_any = lacks_own || type->stored->flags & TL_TYPE_OTHER_PROCESSES;
    if (kind & TL_KIND(BATCH) || (kind & TL_KIND(SWITCH) && !tl_schedule_has_left_out_gaps(catalog)))
        return lacks_any ? TL_CAVEAT_UNSELECTED_SWITCHES : 0;
    if (kind & ALL_SWITCHES)
        return lacks_own ? TL_CAVEAT_UNSELECTED_SWITCHES : 0;
    return kind & ALL_WAKES && lacks_any ? TL_CAVEAT_UNSELECTED_WAKES : 0;
}

static guint32 find_thread(Reader *reader, guint32 host, guint32 tid, gint64 time)
{
    if (tid == 0)
        return TL_IDLE_THREAD;
    if (reader->hosts[host].has_own_ids)
        tid = tl_id_map_get(&reader->own_ids, (guint64)host << 32 | tid);
    return tl_thread_ids_find(reader->ids, host, tid, time);
}

static guint32 get_own_thread(const Reader *reader, const TlEvent *event)
{
    gint64 tid = tl_catalog_get_thread(reader->catalog, event->thread)->tid;
    return event->thread == 0 || tid < 0 ? 0 : tid == 0 ? TL_IDLE_THREAD : event->thread;
}

static TlLeave get_how(const TlFact *fact)
{
    return (TlLeave)tl_fact_get_uint(fact, STATE, TL_LEAVE_PREEMPTED);
}

static guint32 find_named_thread(Reader *reader, const TlFact *fact, guint member, guint32 host)
{
    return find_thread(reader, host, (guint32)tl_fact_get_uint(fact, member, 0), fact->event->time);
}

static void leave(Reader *reader, const TlSwitchPlace *place, guint32 thread, const TlFact *fact)
{
    TlLeave how = get_how(fact);
    tl_states_leave(reader->states, place, thread, how,
                    how == TL_LEAVE_BLOCKED ? tl_fact_get_label(fact, REASON) : NULL);
}

/* The stack is taken as the new thread resumes, so it is the one which that thread waited with. */
static void follow_switch(Reader *reader, const TlFact *fact, guint32 host)
{
    TlSwitchPlace place = {fact->event->time, host, fact->event->cpu, TL_REPORT_ONLY};
    reader->schedule->hosts[host].sees_all = TRUE;
    leave(reader, &place, find_named_thread(reader, fact, OLD, host), fact);
    guint32 thread = find_named_thread(reader, fact, NEW, host);
    tl_states_set_stack(reader->states, thread, fact->event->stack);
    tl_states_enter(reader->states, &place, thread);
}

/* A batched switch rests on the batch that holds it and on the one that names the new thread. */
static void follow_batched_switch(Reader *reader, const TlBatchedSwitch *change)
{
    enum {
        HOLDING_BATCH = TL_MAX_TYPES,
        NAMING_BATCH
    };
    TlScheduleContext *context = reader->schedule->context;
    TlSwitchPlace place = {change->time, change->host, change->cpu, TL_REPORT_ONLY};
    gboolean ends_batch = change->next_position != change->position;
    tl_states_advance(reader->states, change->host, change->time);
    tl_schedule_context_set_event(context, change->position, HOLDING_BATCH, change->time);
    tl_schedule_context_keep_within(context);
    reader->schedule->hosts[change->host].sees_all = TRUE;
    tl_states_leave(reader->states, &place, find_thread(reader, change->host, change->old_tid, change->time),
                    change->how, change->reason);
    if (!change->has_new_tid)
        return;

    /* After the end of a slice only some batches are kept, so the next one there may not be the true next. */
    guint32 thread = find_thread(reader, change->host, change->new_tid, change->time);
    if (ends_batch && change->time > reader->hosts[change->host].kept_end &&
        tl_states_is_running(reader->states, thread))
        return;
    tl_states_enter(reader->states, &place, thread);
    tl_schedule_context_set_event(context, change->next_position, NAMING_BATCH, change->time);
    tl_schedule_context_keep_within(context);
    tl_schedule_context_keep_nearest(context, TL_CONTEXT_THREAD_ENTERS, thread);
    tl_schedule_context_keep_nearest(context, TL_CONTEXT_PROCESSOR, change->host << 16 | change->cpu);
}

static void follow_traced_switch(Reader *reader, const TlFact *fact, guint32 host)
{
    const TlEvent *event = fact->event;
    guint32 previous_tid = (guint32)tl_fact_get_uint(fact, OLD, 0);
    gint64 own_tid = tl_catalog_get_thread(reader->catalog, event->thread)->tid;
    if (event->thread != 0 && own_tid > 0 && (own_tid != previous_tid || reader->hosts[host].has_own_ids)) {
        reader->hosts[host].has_own_ids = TRUE;
        tl_id_map_set(&reader->own_ids, (guint64)host << 32 | previous_tid, (guint32)own_tid);
    }

    TlSwitchPlace place = {event->time, host, event->cpu, TL_REPORT_TRACEPOINT};
    guint32 previous = find_thread(reader, host, previous_tid, event->time);
    leave(reader, &place, previous, fact);
    tl_states_set_stack(reader->states, previous, event->stack);
    tl_states_enter(reader->states, &place, find_named_thread(reader, fact, NEW, host));
}

static void follow_wake(Reader *reader, const TlFact *fact, guint32 host)
{
    reader->hosts[host].has_early_wakes |= fact->kind == WAKE;
    if (fact->kind == LATE_WAKE && reader->hosts[host].has_early_wakes)
        return;
    /* In an interrupt, the thread that happens to be running is not the waker. */
    guint32 waker = tl_fact_get_uint(fact, IN_INTERRUPT, 0) ? 0 : get_own_thread(reader, fact->event);
    tl_states_wake(reader->states, fact->event->time, find_named_thread(reader, fact, THREAD, host), waker);
}

/* The event's thread gets a processor, after `ticks` without one. */
static void follow_resumption(Reader *reader, const TlEvent *event, guint32 host, guint64 ticks)
{
    guint64 frequency = tl_catalog_get_source(reader->catalog, event->source)->clock_frequency;
    gint64 away = (gint64)MIN(ticks, TL_MAX_TIME);
    away = frequency != 0 ? CLAMP(tl_time_from_ticks(away, frequency), 0, TL_MAX_TIME) : away;
    guint32 thread = get_own_thread(reader, event);
    if (thread == TL_IDLE_THREAD || reader->hosts[host].switches != TL_KIND(RESUMPTION))
        return;
    TlSwitchPlace place = {event->time - away, host, TL_NO_CPU, TL_REPORT_ONLY};
    tl_states_leave(reader->states, &place, thread, TL_LEAVE_BLOCKED, NULL);
    tl_states_set_stack(reader->states, thread, event->stack);
    place.time = event->time;
    tl_states_enter(reader->states, &place, thread);
}

static void follow(Reader *reader, const TlFact *fact, guint32 host)
{
    const TlEvent *event = fact->event;
    TlSwitchPlace place = {event->time, host, event->cpu, TL_REPORT_RECORD};
    switch (fact->kind) {
    case SWITCH:
        follow_switch(reader, fact, host);
        break;
    case TRACED_SWITCH:
        follow_traced_switch(reader, fact, host);
        break;
    case SWITCH_OUT:
        tl_states_leave(reader->states, &place, get_own_thread(reader, event), get_how(fact), NULL);
        break;
    case SWITCH_IN:
        tl_states_enter(reader->states, &place, get_own_thread(reader, event));
        break;
    case RESUMPTION:
        follow_resumption(reader, event, host, tl_fact_get_uint(fact, TICKS, 0));
        break;
    case WAKE:
    case LATE_WAKE:
    case NEW_WAKE:
        follow_wake(reader, fact, host);
        break;
    case SWITCH_STACK:
        tl_states_set_stack(reader->states, get_own_thread(reader, event), event->stack);
        break;
    case EXIT:
        /* Events that were opened on a thread end with it, before its last switch. */
        place.report = TL_REPORT_ONLY;
        if (!reader->schedule->hosts[host].sees_all)
            tl_states_leave(reader->states, &place, get_own_thread(reader, event), TL_LEAVE_EXITED, NULL);
        break;
    case CPU_SAMPLE:
        tl_states_sample(reader->states, event->time, host, get_own_thread(reader, event),
                         tl_catalog_get_source(reader->catalog, event->source)->sample_interval);
        break;
    default:
        break;
    }
}

/* Finds which hosts have switches, and of what kind. */
static void find_switch_sources(Reader *reader, TlTrace *trace, const TlTask *task)
{
    const TlBinder *binder = tl_binder_get(trace, &facts);
    g_autofree guint8 *wanted = tl_binder_dup_types(binder, ALL_SWITCHES);

    /* With one source, the first event of each type says it all. */
    gboolean is_alone = reader->catalog->sources->len == 1;
    g_autoptr(TlWalk) walk = tl_walk_new(trace, wanted, TL_BLOCK_SOURCE, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        guint32 host = tl_catalog_get_source(reader->catalog, event->source)->host;
        reader->schedule->hosts[host].has_switches = TRUE;
        reader->sources[event->source] = TRUE;
        reader->hosts[host].switches |= tl_binder_get_kinds(binder, event->type);
        wanted[event->type] = !is_alone;
    }
}

static gboolean follow_batches(Reader *reader, TlBatches *batches, gint64 until, const TlTask *task, GError **error)
{
    TlBatchedSwitch batched;
    while (tl_batches_take(batches, until, &batched)) {
        if (++reader->n_batched % SWITCHES_PER_CHECK == 0 && !tl_task_check(task, error))
            return FALSE;
        follow_batched_switch(reader, &batched);
    }
    return TRUE;
}

static gboolean read_facts(Reader *reader, TlTrace *trace, TlBatches *batches, const TlTask *task, GError **error)
{
    TlFactKinds wanted = TL_ALL_KINDS & ~TL_KIND(BATCH);
    if (tl_binder_lacks_events(tl_binder_get(trace, &facts), TL_KIND(CPU_SAMPLE)))
        wanted &= ~TL_KIND(CPU_SAMPLE);
    TlBlockColumns columns = TL_BLOCK_THREAD | TL_BLOCK_CPU | TL_BLOCK_SOURCE | TL_BLOCK_STACK;
    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(trace, &facts, wanted, columns, task);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;) {
        const TlEvent *event = fact->event;
        guint32 host = tl_catalog_get_source(reader->catalog, event->source)->host;
        if (!reader->schedule->hosts[host].has_switches)
            continue;
        if (!follow_batches(reader, batches, event->time, task, error))
            return FALSE;
        tl_states_advance(reader->states, host, event->time);
        if (reader->schedule->context != NULL)
            tl_schedule_context_set_event(reader->schedule->context, tl_fact_walk_get_position(walk), event->type,
                                          event->time);
        follow(reader, fact, host);
    }
    return tl_task_check(task, error) && follow_batches(reader, batches, G_MAXINT64, task, error);
}

gboolean tl_schedule_read_switches(TlSchedule *schedule, TlTrace *trace, const TlTask *task, GError **error)
{
    const TlBinder *binder = tl_binder_get(trace, &facts);
    g_auto(Reader) reader = {schedule, tl_trace_get_catalog(trace)};
    for (guint32 i = 0; i < tl_trace_get_n_types(trace); i++)
        schedule->caveats |=
            find_unselected(reader.catalog, tl_trace_get_type(trace, i), tl_binder_get_kinds(binder, i));
    gboolean has_switches = tl_binder_was_recorded(binder, ALL_SWITCHES);
    if (!has_switches)
        schedule->caveats &= ~TL_CAVEAT_UNSELECTED_WAKES;
    if (!has_switches || schedule->caveats & TL_CAVEAT_UNSELECTED_SWITCHES)
        return TRUE;

    reader.hosts = g_new0(Host, reader.catalog->sources->len);
    reader.sources = g_new0(guint8, reader.catalog->sources->len);
    reader.ids = tl_thread_ids_get(trace);
    find_switch_sources(&reader, trace, task);
    reader.states = tl_states_new(schedule, reader.sources);
    for (guint32 i = 0; i < reader.catalog->sources->len; i++) {
        gint64 kept_end = tl_catalog_get_source(reader.catalog, i)->kept_end;
        reader.hosts[i].kept_end = kept_end != TL_NO_TIME ? kept_end : G_MAXINT64;
        if (reader.hosts[i].switches & (TL_KIND(SWITCH_IN) | TL_KIND(SWITCH_OUT)))
            tl_states_trust_entries(reader.states, i);
        if (reader.hosts[i].switches == TL_KIND(RESUMPTION))
            tl_states_expect_resumptions(reader.states, i);
        /* A selection keeps all batches, so it has the switches of the whole machine. */
        if (reader.hosts[i].switches == TL_KIND(BATCH))
            schedule->hosts[i].is_selection = FALSE;
    }
    g_autoptr(TlBatches) batches = tl_batches_read(trace, task, error);
    if (batches == NULL || !read_facts(&reader, trace, batches, task, error))
        return FALSE;
    tl_states_finish(reader.states);
    return TRUE;
}
