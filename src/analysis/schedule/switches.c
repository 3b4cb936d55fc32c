/* Reads the events that tell of switches and wake-ups, in each system's terms. */
#include "analysis/schedule/batches.h"
#include "analysis/schedule/ids.h"
#include "analysis/schedule/states.h"
#include "base/bounds.h"
#include "store/walk.h"

#define MAX_READ_FIELDS 4
#define SWITCHES_PER_CHECK 16384
#define WINDOWS_READY_IN_DPC 0x01
#define LINUX_IN_INTERRUPT 0x58 /* common_flags: hard, soft or non-maskable */
#define LINUX_STATES 0xff       /* the bit above them marks a preemption */
#define LINUX_EXITED 0x30

typedef enum {
    ROLE_NONE,
    ROLE_CSWITCH,
    ROLE_BATCH,
    ROLE_SCHED_SWITCH,
    ROLE_SWITCH_OUT,
    ROLE_SWITCH_IN,
    ROLE_RESUMPTION,
    ROLE_READY_THREAD, /* the first that is no switch */
    ROLE_WAKING,
    ROLE_WAKEUP,
    ROLE_WAKEUP_NEW,
    ROLE_SWITCH_SAMPLE,
    ROLE_EXIT,
    ROLE_CPU_SAMPLE,
} Role;

static const struct {
    const char *name;
    Role role;
    const char *fields[MAX_READ_FIELDS]; /* the first is required */
} known_types[] = {
    {"Windows Kernel/Thread/CSwitch",
     ROLE_CSWITCH,
     {"OldThreadState", "OldThreadID", "NewThreadID", "OldThreadWaitReason"}},
    {"Windows Kernel/Thread/CompCS", ROLE_BATCH},
    {"Windows Kernel/Dispatcher/ReadyThread", ROLE_READY_THREAD, {"AwakenedThreadID", "Flags"}},
    {"sched/sched_switch", ROLE_SCHED_SWITCH, {"next_pid", "prev_pid", "prev_state"}},
    {"sched/sched_waking", ROLE_WAKING, {"pid", "common_flags"}},
    {"sched/sched_wakeup", ROLE_WAKEUP, {"pid", "common_flags"}},
    {"sched/sched_wakeup_new", ROLE_WAKEUP_NEW, {"pid", "common_flags"}},
    {"perf/Switch/Out", ROLE_SWITCH_OUT, {"preempted"}},
    {"perf/Switch/In", ROLE_SWITCH_IN},
    {"Universal.Events/cswitch", ROLE_RESUMPTION, {"Value"}},
    {"perf/context-switches", ROLE_SWITCH_SAMPLE},
    {"perf/cs", ROLE_SWITCH_SAMPLE},
    {"perf/Exit", ROLE_EXIT},
};

typedef struct {
    Role role;
    const TlField *fields[MAX_READ_FIELDS];
} Type;

typedef struct {
    gboolean has_waking;
    guint roles;     /* a bit for each kind of switch that it has */
    gint64 kept_end; /* of a saved slice, or G_MAXINT64 */

    /* A recorder in a container has ids of its own for threads, while tracepoints use the kernel's. */
    gboolean has_own_ids;
} Host;

typedef struct {
    TlSchedule *schedule;
    const TlCatalog *catalog;
    Type *types;
    Host *hosts;
    guint8 *sources; /* flags those that have switches */
    TlStates *states;
    TlThreadIds *ids;
    TlIdMap own_ids; /* from a host and the kernel's id */
    const char *wait_reasons[256];
    guint n_batched; /* switches taken from batches so far */
} Reader;

static void reader_clear(Reader *reader)
{
    g_free(reader->types);
    g_free(reader->hosts);
    g_free(reader->sources);
    g_clear_pointer(&reader->states, tl_states_free);
    g_clear_pointer(&reader->ids, tl_thread_ids_free);
    tl_id_map_clear(&reader->own_ids);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

static Type classify(const TlType *type)
{
    if (type->stored->flags & TL_TYPE_CPU_SAMPLE)
        return (Type){ROLE_CPU_SAMPLE};
    for (gsize i = 0; i < G_N_ELEMENTS(known_types) && tl_type_was_recorded(type); i++) {
        if (!g_str_equal(type->name, known_types[i].name))
            continue;
        Type known = {known_types[i].role};
        for (guint f = 0; f < MAX_READ_FIELDS && known_types[i].fields[f] != NULL; f++)
            known.fields[f] = tl_layout_find_field(type->layout, known_types[i].fields[f]);
        return known.fields[0] != NULL || known_types[i].fields[0] == NULL ? known : (Type){ROLE_NONE};
    }
    return (Type){ROLE_NONE};
}

static gboolean is_switch(Role role)
{
    return role != ROLE_NONE && role < ROLE_READY_THREAD;
}

gboolean tl_schedule_has_switch_events(const TlTrace *trace)
{
    for (guint i = 0; i < tl_trace_get_n_types(trace); i++) {
        if (is_switch(classify(tl_trace_get_type(trace, i)).role))
            return TRUE;
    }
    return FALSE;
}

/* What a saved selection lacks of this type. Linux logs a switch in the thread that leaves and in the one that enters,
 * so a selection of processes has all of theirs. Windows logs it once. A selection then keeps it for either thread and
 * lists the other's process as left out, unless it is in a batch or the selection excluded processes. */
static TlCaveats find_unselected(const TlCatalog *catalog, const TlType *type, Role role)
{
    gboolean lacks_own = tl_coverage_lacks_type(type);
    gboolean lacks_any = lacks_own || type->stored->flags & TL_TYPE_OTHER_PROCESSES;
    if (role == ROLE_BATCH || (role == ROLE_CSWITCH && !tl_schedule_has_left_out_gaps(catalog)))
        return lacks_any ? TL_CAVEAT_UNSELECTED_SWITCHES : 0;
    if (is_switch(role))
        return lacks_own ? TL_CAVEAT_UNSELECTED_SWITCHES : 0;
    return role >= ROLE_READY_THREAD && role <= ROLE_WAKEUP_NEW && lacks_any ? TL_CAVEAT_UNSELECTED_WAKES : 0;
}

static void name_wait_reasons(Reader *reader)
{
    const TlSchemas *builtin = tl_schemas_get_builtin();
    for (guint i = 0; i < tl_schemas_get_n_layouts(builtin); i++) {
        const TlLayout *layout = tl_schemas_get_layout(builtin, i);
        const TlField *field =
            g_str_equal(layout->name, "Thread/CSwitch") ? tl_layout_find_field(layout, "OldThreadWaitReason") : NULL;
        for (guint e = 0; field != NULL && field->map != NULL && e < field->map->n_entries; e++)
            reader->wait_reasons[(guint8)field->map->entries[e].value] = field->map->entries[e].label;
    }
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

static void follow_windows_leave(Reader *reader, const TlWindowsSwitch *change)
{
    TlSwitchPlace place = {change->time, change->host, change->cpu, TL_TOLD_ONCE};
    gboolean waits = change->old_state == TL_WINDOWS_WAITING || change->old_state == TL_WINDOWS_GATE_WAIT ||
                     change->old_state == TL_WINDOWS_WAITING_FOR_SWAP_IN;
    TlLeave how = waits                                        ? TL_LEAVE_BLOCKED
                  : change->old_state == TL_WINDOWS_TERMINATED ? TL_LEAVE_EXITED
                                                               : TL_LEAVE_PREEMPTED;
    reader->schedule->hosts[change->host].sees_all = TRUE;
    tl_states_leave(reader->states, &place, find_thread(reader, change->host, change->old_tid, change->time), how,
                    reader->wait_reasons[change->wait_reason]);
}

/* Windows takes the stack of a switch as the new thread resumes, so it is the one which that thread waited with. */
static void follow_windows_switch(Reader *reader, const TlWindowsSwitch *change, guint32 stack)
{
    follow_windows_leave(reader, change);
    guint32 thread = find_thread(reader, change->host, change->new_tid, change->time);
    tl_states_set_stack(reader->states, thread, stack);
    tl_states_enter(reader->states, &(TlSwitchPlace){change->time, change->host, change->cpu, TL_TOLD_ONCE}, thread);
}

/* A batched switch rests on the batch that holds it and on the one that names the new thread. */
static void follow_batched_switch(Reader *reader, const TlWindowsSwitch *change)
{
    enum {
        HOLDING_BATCH = TL_MAX_TYPES,
        NAMING_BATCH
    };
    TlScheduleContext *context = reader->schedule->context;
    TlSwitchPlace place = {change->time, change->host, change->cpu, TL_TOLD_ONCE};
    gboolean ends_batch = change->next_position != change->position;
    tl_states_advance(reader->states, change->host, change->time);
    tl_schedule_context_set_event(context, change->position, HOLDING_BATCH, change->time);
    tl_schedule_context_keep_within(context);
    follow_windows_leave(reader, change);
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

static void follow_sched_switch(Reader *reader, const TlEvent *event, guint32 host, const guint64 *values)
{
    static const char *const reasons[] = {"Sleeping", "Uninterruptible", "Stopped", "Traced", NULL,
                                          NULL,       "Parked",          "Idle"};
    guint32 next_tid = (guint32)values[0], previous_tid = (guint32)values[1], state = values[2] & LINUX_STATES;
    gint64 own_tid = tl_catalog_get_thread(reader->catalog, event->thread)->tid;
    if (event->thread != 0 && own_tid > 0 && (own_tid != previous_tid || reader->hosts[host].has_own_ids)) {
        reader->hosts[host].has_own_ids = TRUE;
        tl_id_map_set(&reader->own_ids, (guint64)host << 32 | previous_tid, (guint32)own_tid);
    }

    TlSwitchPlace place = {event->time, host, event->cpu, TL_TOLD_BY_TRACEPOINT};
    guint32 previous = find_thread(reader, host, previous_tid, event->time);
    TlLeave how = state == 0 ? TL_LEAVE_PREEMPTED : state & LINUX_EXITED ? TL_LEAVE_EXITED : TL_LEAVE_BLOCKED;
    tl_states_leave(reader->states, &place, previous, how, state != 0 ? reasons[__builtin_ctz(state)] : NULL);
    tl_states_set_stack(reader->states, previous, event->stack);
    tl_states_enter(reader->states, &place, find_thread(reader, host, next_tid, event->time));
}

/* In an interrupt, the thread that happens to be running is not the waker. */
static void follow_wake(Reader *reader, const TlEvent *event, guint32 host, guint32 tid, gboolean in_interrupt)
{
    tl_states_wake(reader->states, event->time, find_thread(reader, host, tid, event->time),
                   in_interrupt ? 0 : get_own_thread(reader, event));
}

/* The event's thread gets a processor, after `ticks` without one. */
static void follow_resumption(Reader *reader, const TlEvent *event, guint32 host, guint64 ticks)
{
    guint64 frequency = tl_catalog_get_source(reader->catalog, event->source)->clock_frequency;
    gint64 away = (gint64)MIN(ticks, TL_MAX_TIME);
    away = frequency != 0 ? CLAMP(tl_time_from_ticks(away, frequency), 0, TL_MAX_TIME) : away;
    guint32 thread = get_own_thread(reader, event);
    if (thread == TL_IDLE_THREAD || reader->hosts[host].roles != 1u << ROLE_RESUMPTION)
        return;
    TlSwitchPlace place = {event->time - away, host, TL_NO_CPU, TL_TOLD_ONCE};
    tl_states_leave(reader->states, &place, thread, TL_LEAVE_BLOCKED, NULL);
    tl_states_set_stack(reader->states, thread, event->stack);
    place.time = event->time;
    tl_states_enter(reader->states, &place, thread);
}

static void follow(Reader *reader, const TlEvent *event, guint32 host, Role role, const guint64 *values)
{
    TlSwitchPlace place = {event->time, host, event->cpu, TL_TOLD_BY_RECORD};
    switch (role) {
    case ROLE_CSWITCH:
        follow_windows_switch(reader,
                              &(TlWindowsSwitch){event->time, host, event->cpu, (guint8)values[0], (guint8)values[3],
                                                 (guint32)values[1], TRUE, (guint32)values[2]},
                              event->stack);
        break;
    case ROLE_SCHED_SWITCH:
        follow_sched_switch(reader, event, host, values);
        break;
    case ROLE_SWITCH_OUT:
        tl_states_leave(reader->states, &place, get_own_thread(reader, event),
                        values[0] ? TL_LEAVE_PREEMPTED : TL_LEAVE_BLOCKED, NULL);
        break;
    case ROLE_SWITCH_IN:
        tl_states_enter(reader->states, &place, get_own_thread(reader, event));
        break;
    case ROLE_RESUMPTION:
        follow_resumption(reader, event, host, values[0]);
        break;
    case ROLE_READY_THREAD:
        follow_wake(reader, event, host, (guint32)values[0], (values[1] & WINDOWS_READY_IN_DPC) != 0);
        break;
    case ROLE_WAKING:
    case ROLE_WAKEUP:
    case ROLE_WAKEUP_NEW:
        /* sched_wakeup repeats sched_waking, later and often from another thread. */
        reader->hosts[host].has_waking |= role == ROLE_WAKING;
        if (role != ROLE_WAKEUP || !reader->hosts[host].has_waking)
            follow_wake(reader, event, host, (guint32)values[0], (values[1] & LINUX_IN_INTERRUPT) != 0);
        break;
    case ROLE_SWITCH_SAMPLE:
        tl_states_set_stack(reader->states, get_own_thread(reader, event), event->stack);
        break;
    case ROLE_EXIT:
        /* Events that were opened on a thread end with it, before its last switch. */
        place.told = TL_TOLD_ONCE;
        if (!reader->schedule->hosts[host].sees_all)
            tl_states_leave(reader->states, &place, get_own_thread(reader, event), TL_LEAVE_EXITED, NULL);
        break;
    case ROLE_CPU_SAMPLE:
        tl_states_sample(reader->states, event->time, host, get_own_thread(reader, event),
                         tl_catalog_get_source(reader->catalog, event->source)->sample_interval);
        break;
    default:
        break;
    }
}

/* Finds which hosts have switches, and of what kind. */
static void survey(Reader *reader, TlTrace *trace, const TlTask *task)
{
    g_autofree guint8 *wanted = g_new0(guint8, tl_trace_get_n_types(trace));
    for (guint i = 0; i < tl_trace_get_n_types(trace); i++)
        wanted[i] = is_switch(reader->types[i].role);

    /* With one source, the first event of each type says it all. */
    gboolean is_alone = reader->catalog->sources->len == 1;
    g_autoptr(TlWalk) walk = tl_walk_new(trace, wanted, TL_BLOCK_SOURCE, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        guint32 host = tl_catalog_get_source(reader->catalog, event->source)->host;
        reader->schedule->hosts[host].has_switches = TRUE;
        reader->sources[event->source] = TRUE;
        reader->hosts[host].roles |= 1u << reader->types[event->type].role;
        wanted[event->type] = !is_alone;
    }
}

static gboolean follow_batches(Reader *reader, TlBatches *batches, gint64 until, const TlTask *task, GError **error)
{
    TlWindowsSwitch batched;
    while (tl_batches_take(batches, until, &batched)) {
        if (++reader->n_batched % SWITCHES_PER_CHECK == 0 && !tl_task_check(task, error))
            return FALSE;
        follow_batched_switch(reader, &batched);
    }
    return TRUE;
}

static gboolean read_events(Reader *reader, TlTrace *trace, const guint8 *wanted, TlBatches *batches,
                            const TlTask *task, GError **error)
{
    g_autoptr(TlWalk) walk = tl_walk_new(trace, wanted, TL_BLOCK_ALL & ~TL_BLOCK_ACTIVITY, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        const Type *type = &reader->types[event->type];
        guint32 host = tl_catalog_get_source(reader->catalog, event->source)->host;
        const TlRecord *record = type->fields[0] != NULL ? tl_walk_decode(walk) : NULL;
        if (!reader->schedule->hosts[host].has_switches ||
            (record != NULL && tl_record_get(record, type->fields[0]) == NULL))
            continue;
        if (!follow_batches(reader, batches, event->time, task, error))
            return FALSE;

        guint64 values[MAX_READ_FIELDS] = {0};
        for (guint i = 0; i < MAX_READ_FIELDS && type->fields[i] != NULL; i++)
            values[i] = tl_value_get_uint(tl_record_get(record, type->fields[i]), 0);
        tl_states_advance(reader->states, host, event->time);
        if (reader->schedule->context != NULL)
            tl_schedule_context_set_event(reader->schedule->context, tl_walk_get_position(walk), event->type,
                                          event->time);
        follow(reader, event, host, type->role, values);
    }
    return tl_task_check(task, error) && follow_batches(reader, batches, G_MAXINT64, task, error);
}

gboolean tl_schedule_read_switches(TlSchedule *schedule, TlTrace *trace, const TlTask *task, GError **error)
{
    guint n_types = tl_trace_get_n_types(trace);
    g_auto(Reader) reader = {schedule, tl_trace_get_catalog(trace), g_new(Type, n_types)};
    g_autofree guint8 *is_batch = g_new(guint8, n_types);
    g_autofree guint8 *is_other = g_new(guint8, n_types);
    gboolean has_switches = FALSE, has_windows = FALSE;
    for (guint i = 0; i < n_types; i++) {
        const TlType *type = tl_trace_get_type(trace, i);
        reader.types[i] = classify(type);
        Role role = reader.types[i].role;
        schedule->caveats |= find_unselected(reader.catalog, type, role);
        if (role == ROLE_CPU_SAMPLE && tl_coverage_lacks_type(type))
            role = ROLE_NONE;
        is_batch[i] = role == ROLE_BATCH;
        is_other[i] = role != ROLE_BATCH && role != ROLE_NONE;
        has_switches |= is_switch(role);
        has_windows |= role == ROLE_CSWITCH || role == ROLE_BATCH;
    }
    if (!has_switches)
        schedule->caveats &= ~TL_CAVEAT_UNSELECTED_WAKES;
    if (!has_switches || schedule->caveats & TL_CAVEAT_UNSELECTED_SWITCHES)
        return TRUE;

    reader.hosts = g_new0(Host, reader.catalog->sources->len);
    reader.sources = g_new0(guint8, reader.catalog->sources->len);
    reader.ids = tl_thread_ids_new(reader.catalog);
    if (has_windows)
        name_wait_reasons(&reader);
    survey(&reader, trace, task);
    reader.states = tl_states_new(schedule, reader.sources);
    for (guint32 i = 0; i < reader.catalog->sources->len; i++) {
        gint64 kept_end = tl_catalog_get_source(reader.catalog, i)->kept_end;
        reader.hosts[i].kept_end = kept_end != TL_NO_TIME ? kept_end : G_MAXINT64;
        if (reader.hosts[i].roles & (1u << ROLE_SWITCH_IN | 1u << ROLE_SWITCH_OUT))
            tl_states_trust_entries(reader.states, i);
        if (reader.hosts[i].roles == 1u << ROLE_RESUMPTION)
            tl_states_expect_resumptions(reader.states, i);
    }
    g_autoptr(TlBatches) batches = tl_batches_read(trace, is_batch, task, error);
    if (batches == NULL || !read_events(&reader, trace, is_other, batches, task, error))
        return FALSE;
    tl_states_finish(reader.states);
    return TRUE;
}
