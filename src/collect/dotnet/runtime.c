#include "collect/dotnet/runtime.h"

#include "collect/dotnet/app.h"
#include "collect/dotnet/namespaces.h"
#include "collect/dotnet/task-budget.h"
#include "collect/proc/cgroups.h"
#include "collect/proc/procfs.h"
#include "import/nettrace/decoder.h"

#include <sys/ioctl.h>
#include <unistd.h>

/* A runtime fills a session's buffer only as far as we fall behind. All its buffers together get one part in so many
 * of the memory that it has left. */
#define MAX_EVENTS_BUFFER_MB 256
#define MAX_CODE_BUFFER_MB 64
#define FREE_MEMORY_PARTS 4

/* An event takes up to so many times more room in a buffer than in the stream. */
#define BUFFER_OVERHEAD 16

#define MAX_LATE_NOTES 20

/* How many events one counts for in the budget, in a runtime that takes a stack for each. The true cost is higher, but
 * that would leave too few awaits to explain anything. */
#define WEIGHT_WITH_STACK 3

#define LOADER_AND_JIT 0x18
#define READ_SIZE (128 << 10)
#define READS_PER_DISPATCH 8
#define CATCHING_UP (150 * TL_NS_PER_MS)   /* a runtime sends what it has every 100 ms */
#define SURELY_IDLE (500 * TL_NS_PER_MS)   /* so after this much silence it has nothing, even on a busy machine */
#define STARTING_UP (3 * TL_NS_PER_SECOND) /* a process that is held has no code to list yet */

/* A process that has just started gets its first heap snapshot after this long. */
#define FIRST_SNAPSHOT_DELAY TL_NS_PER_SECOND

/* Reading a snapshot faster would make commits so long that the other sources lose events. */
#define SNAPSHOT_BYTES_PER_TICK (12 << 20)

typedef enum {
    DO_NOTHING,
    DO_START_EVENTS,
    DO_START_CODE,
    DO_START_RUNDOWN,
    DO_START_HEAP,
    DO_STOP,
} Command;

typedef struct {
    Command purpose; /* which start made it */
    guint group;
    guint64 id;
    int fd;
    TlNettraceDecoder *decoder;
    gint64 from, until;
    gint64 last_read;
    guint64 n_events;
    guint64 n_lost;
    guint buffer_mb;
    gsize backlog_size; /* the bytes read since its events were last recent */
    gboolean stop_sent;
} Session;

typedef struct {
    Command command;
    guint group;
    guint generation;
    gboolean is_paused; /* the session only keeps activity ids on */
    guint buffer_mb;
    Session *session; /* to stop */
} Step;

typedef struct {
    guint asked;        /* the generation that was last asked for */
    gboolean is_paused; /* whether that was in its paused form */
    gint64 last_loss;   /* when events were last found or suspected to be lost, or 0 */
} GroupState;

struct TlRuntime {
    TlRuntimeShared *shared; /* lent */
    pid_t pid;
    guint32 process;
    char *app_name;
    char *label;
    TlNettraceTarget target; /* owns `code`, and the TlInnerIds in `data` */
    TlRuntimeRole role;

    int spare; /* a connection for the next command, or -1 */
    TlIpcCall call;
    Step step; /* of `call` */
    TlIpcCollectForm form;
    gboolean uses_port;
    gboolean unreachable;
    gboolean has_answered;

    GPtrArray *sessions;
    GArray *groups; /* GroupState, for those that have been asked for */
    TlTaskBudget budget;
    gboolean asked_code;
    gboolean has_code_session; /* or has had one */
    gint64 rundown_due;        /* G_MAXINT64 once it has been asked for */

    gboolean wants_first_snapshot;
    guint n_snapshots_served; /* of the shared requests */
    gint64 snapshot_asked;    /* when the command for the last one was sent */
    gsize snapshot_bytes;     /* read since the last tick */

    gint64 found_at;
    gint64 recorded_from;    /* when its first sessions had all begun, or TL_NO_TIME */
    gboolean start_is_noted; /* the trace says so, or need not, since nothing came before */
};

static gint64 get_now(const TlRuntime *runtime)
{
    return tl_source_context_get_now(runtime->shared->context);
}

static gboolean is_stopping(const TlRuntime *runtime)
{
    return runtime->shared->stop_time != G_MAXINT64;
}

static void close_spare(TlRuntime *runtime)
{
    if (runtime->spare >= 0)
        close(runtime->spare);
    runtime->spare = -1;
}

static void free_session(Session *session)
{
    close(session->fd);
    tl_nettrace_decoder_free(session->decoder);
    g_free(session);
}

static char *dup_process_name(pid_t pid)
{
    char *name = tl_dotnet_app_dup_name(pid);
    TlProcStat stat;
    return name == NULL && tl_procfs_read_stat(pid, -1, &stat) ? g_utf8_make_valid(stat.name, -1) : name;
}

/* The other sources call it "dotnet", and may do so again when they come to its exec. */
static void name_process(const TlRuntime *runtime)
{
    TlCatalog *catalog = runtime->shared->context->sink->catalog;
    TlProcess *process = tl_catalog_get_process(catalog, runtime->process);
    if (runtime->process != 0 && runtime->app_name != NULL &&
        (process->name == NULL || (g_str_equal(process->name, "dotnet") && !g_str_equal(runtime->app_name, "dotnet"))))
        process->name = tl_catalog_intern_label(catalog, runtime->app_name);
}

TlRuntime *tl_runtime_new(TlRuntimeShared *shared, pid_t pid, int connection, TlRuntimeRole role)
{
    const TlSourceContext *context = shared->context;
    TlInnerIds *ids = tl_inner_ids_new(pid);
    TlRuntime *runtime = g_new(TlRuntime, 1);
    *runtime = (TlRuntime){
        .shared = shared,
        .pid = pid,
        .process = tl_tracker_get_process(context->tracker, pid),
        .app_name = dup_process_name(pid),
        .target = {context->source, context->tracker, pid,
                   (gint64)context->origin + tl_namespaces_read_clock_offset(pid),
                   .map_tid = ids != NULL ? tl_inner_ids_map : NULL, .data = ids,
                   .code = tl_clr_code_new(context->sink)},
        .role = role,
        .spare = connection,
        .form = TL_IPC_COLLECT_NEWEST,
        .sessions = g_ptr_array_new_with_free_func((GDestroyNotify)free_session),
        .groups = g_array_new(FALSE, TRUE, sizeof(GroupState)),
        .budget = {.rate = shared->task_event_rate},
        .rundown_due = shared->holds_startup ? tl_source_context_get_now(context) + STARTING_UP : 0,
        .wants_first_snapshot = shared->heap.takes_first && role != TL_RUNTIME_AGAIN,
        .n_snapshots_served = shared->heap.n_served,
        .found_at = tl_source_context_get_now(context),
        .recorded_from = TL_NO_TIME,
    };
    name_process(runtime);
    const char *name = tl_catalog_get_process(context->sink->catalog, runtime->process)->name;
    runtime->label = g_strdup_printf("%s (%d)", name != NULL ? name : ".NET", pid);
    return runtime;
}

static void end_snapshot_turn(const TlRuntime *runtime)
{
    if (runtime->shared->heap.taker == runtime)
        runtime->shared->heap.taker = NULL;
}

void tl_runtime_free(TlRuntime *runtime)
{
    end_snapshot_turn(runtime);
    g_ptr_array_unref(runtime->sessions);
    g_array_unref(runtime->groups);
    tl_task_budget_clear(&runtime->budget);
    tl_ipc_call_clear(&runtime->call);
    close_spare(runtime);
    tl_clr_code_free(runtime->target.code);
    g_clear_pointer(&runtime->target.data, tl_inner_ids_free);
    g_free(runtime->app_name);
    g_free(runtime->label);
    g_free(runtime);
}

pid_t tl_runtime_get_pid(const TlRuntime *runtime)
{
    return runtime->pid;
}

void tl_runtime_use_port(TlRuntime *runtime, int connection)
{
    close_spare(runtime);
    runtime->spare = connection;
    runtime->uses_port = TRUE;
}

void tl_runtime_note_released(TlRuntime *runtime)
{
    runtime->start_is_noted |= runtime->recorded_from != TL_NO_TIME;
}

void tl_runtime_note_ended(TlRuntime *runtime)
{
    runtime->unreachable = TRUE;
    close_spare(runtime);
}

static Session *find_session(const TlRuntime *runtime, Command purpose, guint group)
{
    for (guint i = 0; i < runtime->sessions->len; i++) {
        Session *session = runtime->sessions->pdata[i];
        if (session->purpose == purpose && session->group == group && !session->stop_sent)
            return session;
    }
    return NULL;
}

static GroupState get_group_state(const TlRuntime *runtime, guint group)
{
    return group < runtime->groups->len ? g_array_index(runtime->groups, GroupState, group) : (GroupState){0};
}

static Step choose_names(const TlRuntime *runtime)
{
    if (!runtime->shared->names)
        return (Step){DO_NOTHING};
    if (!runtime->asked_code)
        return (Step){DO_START_CODE};
    Session *rundown = find_session(runtime, DO_START_RUNDOWN, 0);
    if (rundown != NULL)
        return (Step){DO_STOP, .session = rundown};
    return (Step){get_now(runtime) >= runtime->rundown_due ? DO_START_RUNDOWN : DO_NOTHING};
}

static Step choose_events(const TlRuntime *runtime)
{
    const GPtrArray *groups = runtime->shared->groups;
    for (guint i = 0; i < groups->len; i++) {
        const TlProviderGroup *group = groups->pdata[i];
        Session *old = find_session(runtime, DO_START_EVENTS, i);
        GroupState state = get_group_state(runtime, i);
        gboolean is_paused = group->has_budget && runtime->budget.is_paused;
        if (state.asked == group->generation && state.is_paused == is_paused)
            continue;
        /* Were the old one stopped later, the provider would forget its new arguments. */
        if (old != NULL && (group->has_arguments || group->providers->len == 0))
            return (Step){DO_STOP, .session = old};
        if (group->providers->len > 0)
            return (Step){DO_START_EVENTS, i, group->generation, is_paused};
    }
    return (Step){DO_NOTHING};
}

static Step choose_start(const TlRuntime *runtime)
{
    Step names = choose_names(runtime), events = choose_events(runtime);
    gboolean names_first = runtime->role == TL_RUNTIME_PRESENT && names.command != DO_NOTHING;
    return names_first || events.command == DO_NOTHING ? names : events;
}

static gboolean is_snapshot_due(const TlRuntime *runtime)
{
    gboolean is_first_due = runtime->wants_first_snapshot &&
                            (runtime->role == TL_RUNTIME_PRESENT ||
                             get_now(runtime) >= MAX(runtime->found_at, runtime->recorded_from) + FIRST_SNAPSHOT_DELAY);
    return !runtime->unreachable && !is_stopping(runtime) &&
           (is_first_due || runtime->n_snapshots_served != runtime->shared->heap.n_requests);
}

static Step choose_step(const TlRuntime *runtime)
{
    /* While the session of a snapshot is on, a change to any other would force one more collection. */
    Session *snapshot = find_session(runtime, DO_START_HEAP, 0);
    if (snapshot != NULL)
        return (Step){DO_STOP, .session = snapshot};
    gboolean running = !is_stopping(runtime);
    Step start = running ? choose_start(runtime) : (Step){DO_NOTHING};
    if (start.command != DO_NOTHING)
        return start;
    for (guint i = 0; i < runtime->sessions->len; i++) {
        Session *session = runtime->sessions->pdata[i];
        if (!session->stop_sent && (session->purpose == DO_START_RUNDOWN || session->until != G_MAXINT64))
            return (Step){DO_STOP, .session = session};
    }
    if (is_snapshot_due(runtime) && runtime->shared->heap.taker == NULL)
        return (Step){DO_START_HEAP};
    Session *code = find_session(runtime, DO_START_CODE, 0);
    return code != NULL && !running ? (Step){DO_STOP, .session = code} : (Step){DO_NOTHING};
}

static guint choose_buffer_mb(const TlRuntime *runtime, Command command)
{
    guint n_sessions = runtime->shared->groups->len + (runtime->shared->names ? 1 : 0);
    guint64 share = (tl_cgroups_read_free_memory(runtime->pid) >> 20) / FREE_MEMORY_PARTS / n_sessions;
    return (guint)CLAMP(share, 1, command == DO_START_EVENTS ? MAX_EVENTS_BUFFER_MB : MAX_CODE_BUFFER_MB);
}

static GBytes *build_request(const TlRuntime *runtime, const Step *step)
{
    if (step->command == DO_STOP)
        return tl_ipc_build_stop(step->session->id);
    g_autoptr(GPtrArray) providers = g_ptr_array_new();
    if (step->command == DO_START_EVENTS) {
        TlProviderGroup *group = runtime->shared->groups->pdata[step->group];
        group->in_use = TRUE;
        if (!step->is_paused)
            return tl_ipc_build_collect(&(TlIpcSession){group->providers, step->buffer_mb, group->stacks},
                                        runtime->form);
        g_ptr_array_add(providers, (gpointer)&tl_activity_ids_provider);
        return tl_ipc_build_collect(&(TlIpcSession){providers, step->buffer_mb}, runtime->form);
    }
    if (step->command == DO_START_HEAP) {
        g_ptr_array_add(providers, (gpointer)&tl_heap_snapshot_provider);
        return tl_ipc_build_collect(&(TlIpcSession){providers, step->buffer_mb}, runtime->form);
    }
    /* A session must name a provider, but that need not exist. */
    TlProviderSpec spec = {
        .name = step->command == DO_START_CODE ? "Microsoft-Windows-DotNETRuntime" : "Tracelark-Rundown",
        .keywords = LOADER_AND_JIT,
        .level = 5,
    };
    g_ptr_array_add(providers, &spec);
    return tl_ipc_build_collect(&(TlIpcSession){providers, step->buffer_mb, .rundown = TRUE}, runtime->form);
}

static void note_snapshot_served(TlRuntime *runtime)
{
    runtime->wants_first_snapshot = FALSE;
    runtime->n_snapshots_served = runtime->shared->heap.n_requests;
}

/* Returns the size of its buffer, or 0 if it is refused. */
static guint begin_snapshot(TlRuntime *runtime)
{
    TlHeapSnapshots *heap = &runtime->shared->heap;
    guint buffer_mb = tl_heap_snapshots_plan(heap, runtime->shared->context, runtime->pid, runtime->label);
    if (buffer_mb == 0)
        note_snapshot_served(runtime);
    else
        heap->taker = runtime;
    heap->last_progress = runtime->snapshot_asked = get_now(runtime);
    return buffer_mb;
}

static void fail_snapshot(const TlRuntime *runtime, const char *reason)
{
    g_autofree char *phrase = tl_phrase_new("%s", reason);
    tl_heap_snapshots_fail(&runtime->shared->heap, runtime->shared->context, runtime->label, phrase);
    end_snapshot_turn(runtime);
}

static void end_snapshot(TlRuntime *runtime, const Session *session)
{
    TlHeapSnapshots *heap = &runtime->shared->heap;
    guint64 n_lost = tl_nettrace_decoder_get_n_lost(session->decoder);
    runtime->shared->n_lost += n_lost;
    if (!tl_nettrace_decoder_has_ended(session->decoder)) {
        fail_snapshot(runtime, N_("is incomplete: the process did not send all of it"));
        return;
    }
    tl_heap_snapshots_add_end(heap, runtime->shared->context, runtime->pid, session->until, n_lost);
    if (n_lost > 0)
        fail_snapshot(runtime, N_("is incomplete: it did not fit in the memory that the process has left"));
    else
        heap->n_taken++;
    end_snapshot_turn(runtime);
}

static gboolean begin_call(TlRuntime *runtime)
{
    Step step = runtime->unreachable ? (Step){DO_NOTHING} : choose_step(runtime);
    if (step.command == DO_NOTHING)
        return FALSE;
    if (runtime->spare < 0 && !runtime->uses_port) {
        g_autoptr(GError) error = NULL;
        runtime->spare = tl_access_connect_diagnostics(runtime->shared->context->access, runtime->pid, &error);
        runtime->unreachable = error != NULL && !g_error_matches(error, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK);
    }
    if (runtime->spare < 0)
        return FALSE;
    if (step.command != DO_STOP)
        step.buffer_mb =
            step.command == DO_START_HEAP ? begin_snapshot(runtime) : choose_buffer_mb(runtime, step.command);
    if (step.command == DO_START_HEAP && step.buffer_mb == 0)
        return FALSE;
    runtime->call = (TlIpcCall){runtime->spare, build_request(runtime, &step)};
    runtime->spare = -1;
    if (step.command == DO_STOP)
        g_steal_pointer(&step.session)->stop_sent = TRUE;
    runtime->step = step;
    return TRUE;
}

static void end_span(Session *session, gint64 time)
{
    session->until = MIN(session->until, time);
    tl_nettrace_decoder_set_span(session->decoder, session->from, session->until);
}

static gboolean has_budget(const TlRuntime *runtime, const Session *session)
{
    return session->purpose == DO_START_EVENTS &&
           ((TlProviderGroup *)runtime->shared->groups->pdata[session->group])->has_budget;
}

static void note_pause(TlRuntime *runtime, gboolean is_paused, gint64 time)
{
    const TlSourceContext *context = runtime->shared->context;
    g_debug("The task events of %s are %s", runtime->label, is_paused ? "paused" : "recorded");
    tl_task_budget_note_state(&runtime->budget, context, runtime->process, is_paused, time);
    if (is_paused)
        tl_source_context_warn(
            context, TL_FAULT_NOTE,
            N_("%s was so busy that its awaits were recorded only part of the time, to limit the cost. "
               "The profile full records all of them."),
            runtime->label);
}

static void add_session(TlRuntime *runtime)
{
    const Step *step = &runtime->step;
    TlNettraceTarget target = runtime->target;
    target.code_only = step->command == DO_START_CODE || step->command == DO_START_RUNDOWN;
    Session *session = g_new(Session, 1);
    *session = (Session){
        .purpose = step->command,
        .group = step->group,
        .id = runtime->call.value,
        .fd = g_steal_fd(&runtime->call.fd),
        .decoder = tl_nettrace_decoder_new(runtime->shared->types, runtime->label, &target),
        .buffer_mb = step->buffer_mb,
        .from = G_MININT64,
        .until = G_MAXINT64,
    };
    for (guint i = 0; step->command == DO_START_EVENTS && i < runtime->sessions->len; i++) {
        Session *old = runtime->sessions->pdata[i];
        if (old->purpose == DO_START_EVENTS && old->group == step->group && old->until == G_MAXINT64 && !old->stop_sent)
            end_span(old, session->from = get_now(runtime));
    }
    /* A runtime answers the command for a snapshot once it has walked its heap. */
    end_span(session, step->command == DO_START_HEAP ? get_now(runtime) : G_MAXINT64);
    if (step->command == DO_START_HEAP && runtime->form < TL_IPC_COLLECT_STACKS)
        tl_source_context_warn(runtime->shared->context, TL_FAULT_NOTE,
                               N_("%s runs on .NET 8 or earlier, which pauses once more when a heap snapshot ends."),
                               runtime->label);
    if (step->command == DO_START_HEAP)
        tl_heap_snapshots_add_begin(&runtime->shared->heap, runtime->shared->context, runtime->pid,
                                    runtime->snapshot_asked);
    if (has_budget(runtime, session))
        note_pause(runtime, step->is_paused, session->from != G_MININT64 ? session->from : get_now(runtime));
    g_ptr_array_add(runtime->sessions, session);
}

static void note_asked(TlRuntime *runtime)
{
    const Step *step = &runtime->step;
    if (step->command == DO_START_EVENTS) {
        g_array_set_size(runtime->groups, runtime->shared->groups->len);
        g_array_index(runtime->groups, GroupState, step->group).asked = step->generation;
        g_array_index(runtime->groups, GroupState, step->group).is_paused = step->is_paused;
    } else if (step->command == DO_START_CODE) {
        runtime->asked_code = TRUE;
    } else if (step->command == DO_START_HEAP) {
        note_snapshot_served(runtime);
    } else {
        runtime->rundown_due = G_MAXINT64;
    }
}

static void end_call(TlRuntime *runtime, TlIpcOutcome outcome)
{
    Command command = runtime->step.command;
    runtime->has_answered |= outcome != TL_IPC_BROKEN;
    if (outcome == TL_IPC_BROKEN) {
        runtime->unreachable = TRUE;
        if (command == DO_START_HEAP)
            fail_snapshot(runtime, N_("is missing: the process ended or closed its diagnostics socket"));
    } else if (command == DO_STOP) {
        /* Its session ends when the stream does. */
    } else if (outcome == TL_IPC_ACCEPTED) {
        note_asked(runtime);
        add_session(runtime);
        runtime->has_code_session |= command == DO_START_CODE;
        if (runtime->recorded_from == TL_NO_TIME && command == DO_START_EVENTS &&
            choose_events(runtime).command == DO_NOTHING)
            runtime->recorded_from = get_now(runtime);
    } else if ((guint32)runtime->call.value == TL_IPC_UNKNOWN_COMMAND && runtime->form > TL_IPC_COLLECT_OLDEST) {
        runtime->form--;
        if (command == DO_START_HEAP)
            end_snapshot_turn(runtime);
    } else if (command == DO_START_HEAP) {
        note_asked(runtime);
        fail_snapshot(runtime, N_("was refused by its runtime"));
    } else if (runtime->role == TL_RUNTIME_AGAIN || (command == DO_START_RUNDOWN && runtime->has_code_session)) {
        /* A runtime refuses while it shuts down. It then lists its methods in the session for code. */
        note_asked(runtime);
    } else {
        note_asked(runtime);
        tl_source_context_warn(runtime->shared->context, TL_FAULT_WARNING,
                               command == DO_START_EVENTS
                                   ? N_("%s refused a session with the error 0x%08x, so events of it are missing.")
                                   : N_("%s refused a session with the error 0x%08x, so its methods may lack names."),
                               runtime->label, (guint32)runtime->call.value);
    }
    tl_ipc_call_clear(&runtime->call);
}

static void close_session(TlRuntime *runtime, guint index)
{
    Session *session = runtime->sessions->pdata[index];
    tl_runtime_note_heard(runtime);
    if (session->purpose == DO_START_HEAP)
        end_snapshot(runtime, session);
    tl_nettrace_decoder_abandon(session->decoder);
    if (session->purpose != DO_START_EVENTS)
        tl_clr_code_flush(runtime->target.code);
    g_ptr_array_remove_index(runtime->sessions, index);
}

static void note_end(TlRuntime *runtime, const Session *session)
{
    if (!tl_nettrace_decoder_has_ended(session->decoder) && session->purpose == DO_START_EVENTS)
        tl_source_context_warn(runtime->shared->context, TL_FAULT_WARNING,
                               N_("%s ended abruptly. The .NET events of its last 100 ms or so may be missing."),
                               runtime->label);
    if (!session->stop_sent && runtime->sessions->len == 1)
        runtime->unreachable = TRUE;
}

/* A loss shows only when its thread next writes, which may be never. So a backlog that could have filled the buffer
 * counts as a possible one. */
static void note_losses(TlRuntime *runtime, Session *session, gsize n_bytes_read)
{
    gint64 now = get_now(runtime);
    gboolean is_behind = tl_nettrace_decoder_get_latest_time(session->decoder) < now - SURELY_IDLE;
    session->backlog_size = is_behind ? session->backlog_size + n_bytes_read : 0;
    guint64 n_lost = tl_nettrace_decoder_get_n_lost(session->decoder);
    if (n_lost > session->n_lost || session->backlog_size > ((gsize)session->buffer_mb << 20) / BUFFER_OVERHEAD)
        g_array_index(runtime->groups, GroupState, session->group).last_loss = now;
    runtime->shared->n_lost += n_lost - session->n_lost;
    session->n_lost = n_lost;
}

static void spend_budget(TlRuntime *runtime, Session *session)
{
    guint64 n_events = tl_nettrace_decoder_get_n_events(session->decoder);
    guint weight = runtime->form < TL_IPC_COLLECT_STACKS ? WEIGHT_WITH_STACK : 1;
    tl_task_budget_spend(&runtime->budget, (n_events - session->n_events) * weight,
                         tl_nettrace_decoder_get_latest_time(session->decoder));
    session->n_events = n_events;
}

/* Returns whether more may come. */
static gboolean read_session(TlRuntime *runtime, Session *session)
{
    g_autofree guint8 *buffer = g_malloc(READ_SIZE);
    for (guint i = 0; i < READS_PER_DISPATCH; i++) {
        ssize_t size = read(session->fd, buffer, READ_SIZE);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        if (size <= 0) {
            note_end(runtime, session);
            return FALSE;
        }
        g_autoptr(GError) error = NULL;
        if (!tl_nettrace_decoder_feed(session->decoder, buffer, (gsize)size, &error)) {
            g_autofree char *cause = tl_error_dup_phrase(error);
            tl_source_context_warn(runtime->shared->context, TL_FAULT_WARNING, N_("What %s sends cannot be read: %s."),
                                   runtime->label, cause);
            return FALSE;
        }
        if (session->purpose == DO_START_EVENTS)
            note_losses(runtime, session, (gsize)size);
        session->last_read = get_now(runtime);
        if (session->purpose == DO_START_HEAP) {
            runtime->snapshot_bytes += (gsize)size;
            runtime->shared->heap.last_progress = session->last_read;
        }
        if (has_budget(runtime, session))
            spend_budget(runtime, session);
    }
    return TRUE;
}

static gboolean is_in_rundown(const TlRuntime *runtime)
{
    for (guint i = 0; i < runtime->sessions->len; i++) {
        const Session *session = runtime->sessions->pdata[i];
        if (session->purpose == DO_START_RUNDOWN || (session->purpose == DO_START_CODE && session->stop_sent))
            return TRUE;
    }
    return runtime->rundown_due == 0;
}

/* Says in the trace from when the events of a process that was not held are recorded. */
static void note_start(TlRuntime *runtime)
{
    if (runtime->start_is_noted || runtime->recorded_from == TL_NO_TIME)
        return;
    runtime->start_is_noted = TRUE;
    const TlSourceContext *context = runtime->shared->context;
    TlGap gap = {
        .source = context->source,
        .cpu = -1,
        .process = runtime->process,
        .start = TL_NO_TIME,
        .end = runtime->recorded_from,
        .events = TL_EVENTS_DOTNET,
        .reason = TL_GAP_NOT_STARTED,
    };
    if (runtime->role != TL_RUNTIME_AGAIN)
        tl_catalog_add_gap(context->sink->catalog, &gap);
    if (runtime->role != TL_RUNTIME_PRESENT && runtime->shared->n_late++ < MAX_LATE_NOTES)
        tl_source_context_warn(
            context, TL_FAULT_NOTE,
            N_("The .NET events of %s are recorded from %.1f ms on. Any that it wrote before are missing."),
            runtime->label, (double)runtime->recorded_from / TL_NS_PER_MS);
}

/* A runtime may be found before it reaches the hold. */
static gboolean may_yet_be_held(const TlRuntime *runtime)
{
    return runtime->shared->holds_startup && get_now(runtime) - STARTING_UP < runtime->recorded_from;
}

void tl_runtime_add_fds(const TlRuntime *runtime, GArray *fds)
{
    for (guint i = 0; i < runtime->sessions->len; i++) {
        const Session *session = runtime->sessions->pdata[i];
        if (session->purpose != DO_START_HEAP || runtime->snapshot_bytes < SNAPSHOT_BYTES_PER_TICK)
            g_array_append_vals(fds, &(struct pollfd){session->fd, POLLIN}, 1);
    }
    if (runtime->call.request != NULL)
        g_array_append_vals(fds, &(struct pollfd){runtime->call.fd, tl_ipc_call_get_poll_events(&runtime->call)}, 1);
}

void tl_runtime_dispatch(TlRuntime *runtime, GHashTable *ready, gboolean tick)
{
    if (tick)
        runtime->snapshot_bytes = 0;
    if (tick && runtime->target.data != NULL)
        tl_inner_ids_refresh(runtime->target.data);
    for (guint i = runtime->sessions->len; i-- > 0;) {
        Session *session = runtime->sessions->pdata[i];
        if (session->purpose == DO_START_EVENTS)
            end_span(session, runtime->shared->stop_time);
        if (g_hash_table_contains(ready, GINT_TO_POINTER(session->fd)) && !read_session(runtime, session))
            close_session(runtime, i);
    }
    if (tick && runtime->budget.is_paused)
        tl_task_budget_spend(&runtime->budget, 0, get_now(runtime));
    if (runtime->call.request != NULL || begin_call(runtime)) {
        TlIpcOutcome outcome = tl_ipc_call_step(&runtime->call);
        if (outcome != TL_IPC_PENDING) {
            end_call(runtime, outcome);
            begin_call(runtime);
        }
    }
    if (tick)
        name_process(runtime);
    if (!may_yet_be_held(runtime))
        note_start(runtime);
    /* A rundown names the modules after their methods. */
    if (tick && !is_in_rundown(runtime))
        tl_clr_code_flush(runtime->target.code);
}

void tl_runtime_note_heard(const TlRuntime *runtime)
{
    for (guint i = 0; i < runtime->sessions->len; i++) {
        const Session *session = runtime->sessions->pdata[i];
        if (session->purpose == DO_START_EVENTS)
            tl_nettrace_decoder_list_providers(session->decoder, runtime->shared->seen_providers);
    }
}

gint64 tl_runtime_get_backlog_time(const TlRuntime *runtime)
{
    gint64 time = G_MAXINT64, now = get_now(runtime);
    for (guint i = 0; i < runtime->sessions->len; i++) {
        const Session *session = runtime->sessions->pdata[i];
        gint64 latest = tl_nettrace_decoder_get_latest_time(session->decoder);
        if (session->purpose == DO_START_EVENTS && latest != TL_NO_TIME && now - session->last_read < CATCHING_UP)
            time = MIN(time, latest);
    }
    return time;
}

TlDelivery tl_runtime_get_delivery(const TlRuntime *runtime, guint group)
{
    /* What an earlier runtime with this pid left open will not stop. */
    TlDelivery delivery = {G_MAXINT64, MAX(get_group_state(runtime, group).last_loss, runtime->found_at)};
    gboolean has_session = FALSE;
    for (guint i = 0; i < runtime->sessions->len; i++) {
        const Session *session = runtime->sessions->pdata[i];
        if (session->purpose != DO_START_EVENTS || session->group != group)
            continue;
        has_session = TRUE;
        int n_unread = 0;
        ioctl(session->fd, FIONREAD, &n_unread);
        if (n_unread > 0 || get_now(runtime) - session->last_read < SURELY_IDLE)
            delivery.complete = MIN(delivery.complete, tl_nettrace_decoder_get_latest_time(session->decoder));
    }
    if (!has_session)
        delivery.complete = G_MININT64;
    return delivery;
}

gboolean tl_runtime_is_settled(const TlRuntime *runtime)
{
    return runtime->unreachable || choose_start(runtime).command == DO_NOTHING;
}

gboolean tl_runtime_owes_heap_snapshot(const TlRuntime *runtime)
{
    return runtime->shared->heap.taker == runtime || is_snapshot_due(runtime);
}

gboolean tl_runtime_has_answered(const TlRuntime *runtime)
{
    return runtime->has_answered;
}

gboolean tl_runtime_is_over(const TlRuntime *runtime)
{
    return runtime->sessions->len == 0 &&
           (runtime->unreachable || (is_stopping(runtime) && runtime->call.request == NULL));
}

void tl_runtime_finish(TlRuntime *runtime)
{
    const TlSourceContext *context = runtime->shared->context;
    gboolean lacks_events = runtime->call.request != NULL && choose_events(runtime).command != DO_NOTHING;
    gboolean lacks_names = runtime->sessions->len > 0;
    if (runtime->call.request != NULL && runtime->step.command == DO_START_HEAP)
        fail_snapshot(runtime, N_("is missing: the process did not answer in time"));
    while (runtime->sessions->len > 0) {
        lacks_events |= ((Session *)runtime->sessions->pdata[0])->purpose == DO_START_EVENTS;
        close_session(runtime, 0);
    }
    if (lacks_events)
        tl_source_context_warn(context, TL_FAULT_WARNING,
                               N_("%s did not answer in time, so .NET events of it may be missing."), runtime->label);
    else if (lacks_names)
        tl_source_context_warn(context, TL_FAULT_NOTE,
                               N_("%s did not list its methods in time, so some may lack names."), runtime->label);
    if (runtime->target.data != NULL && tl_inner_ids_has_missed(runtime->target.data))
        tl_source_context_warn(
            context, TL_FAULT_NOTE,
            N_("%s is in a container, and some of its threads ended before their ids on this machine "
               "could be read. Their .NET events have no thread."),
            runtime->label);
    note_start(runtime);
    name_process(runtime);
}
