#include "collect/dotnet/dotnet-source.h"

#include "collect/dotnet/app.h"
#include "collect/dotnet/auto-continue.h"
#include "collect/dotnet/port.h"
#include "collect/dotnet/runtime.h"
#include "collect/dotnet/startup-hold.h"
#include "collect/dotnet/task-budget.h"
#include "collect/proc/procfs.h"
#include "collect/profile/known-providers.h"

#include <time.h>
#include <unistd.h>

#define TICK (TL_SOURCE_TICK_MS * TL_NS_PER_MS)
#define USUAL_DELAY (250 * TL_NS_PER_MS)
#define LONGEST_DELAY (400 * TL_NS_PER_MS)
#define LONGEST_RETRY (2 * TL_NS_PER_SECOND)
#define LONGEST_HOLD (2 * TL_NS_PER_SECOND)
#define MAX_FAILURES 3
#define MAX_FOLDERS 16

/* A process of the target. Any may turn out to be .NET, or become so by an exec, and a young one is likelier to. */
typedef struct {
    gint64 birth;
    gint64 next_try; /* G_MAXINT64 once it is given up */
    guint n_failures;
    gboolean was_counted;
    gboolean is_listed;
} Member;

typedef struct {
    TlLiveSource base;
    TlRuntimeShared shared;
    gboolean wants_activity_events; /* the user asked for TL_TASKS_PROVIDER */
    gboolean started;
    gboolean must_look;  /* the members have not been tried since the last provider was added */
    GHashTable *members; /* pid -> Member */
    GPtrArray *runtimes;
    GArray *folders;     /* int */
    TlStartupHold *hold; /* or NULL */
    GArray *held;        /* pid_t: the processes that wait for their sessions, or NULL */
    gint64 held_since;
    TlPort *port; /* or NULL */
    guint n_processes;
    gint64 next_tick;
    gint64 complete_time;
} Source;

static gboolean has_work(const Source *source)
{
    const TlRuntimeShared *shared = &source->shared;
    return shared->names || shared->groups->len > 0 || shared->heap.takes_first || shared->heap.n_requests > 0;
}

static gboolean add_provider(TlLiveSource *base, const TlProviderSpec *spec, GError **error)
{
    Source *source = (Source *)base;
    GPtrArray *groups = source->shared.groups;
    TlProviderSpec wanted = *spec;
    gboolean has_budget = source->shared.task_event_rate > 0;
    wanted.has_budget = has_budget && tl_task_budget_covers(spec->name);
    if (g_str_equal(spec->name, TL_TASKS_PROVIDER)) {
        source->wants_activity_events = TRUE;
        wanted.keywords |= tl_activity_ids_provider.keywords;
        wanted.level = MAX(wanted.level, tl_activity_ids_provider.level);
    }
    /* It goes first, so that it is on before any event is written. */
    TlProviderSpec activities = tl_activity_ids_provider;
    activities.stacks = spec->stacks;
    activities.has_budget = has_budget;
    if ((groups->len == 0 && !tl_provider_groups_add(groups, &activities, error)) ||
        !tl_provider_groups_add(groups, &wanted, error))
        return FALSE;
    source->shared.names |= spec->stacks;
    source->must_look = TRUE;
    return TRUE;
}

static Member *get_member(Source *source, pid_t pid)
{
    Member *member = g_hash_table_lookup(source->members, GINT_TO_POINTER(pid));
    if (member != NULL)
        return member;
    member = g_new0(Member, 1);
    member->birth = tl_source_context_get_now(source->base.context);
    TlProcStat stat;
    struct timespec now;
    if (tl_procfs_read_stat(pid, -1, &stat) && clock_gettime(CLOCK_BOOTTIME, &now) == 0)
        member->birth -= MAX(0, now.tv_sec * TL_NS_PER_SECOND + now.tv_nsec - (gint64)stat.start_ns);
    g_hash_table_insert(source->members, GINT_TO_POINTER(pid), member);
    return member;
}

static TlRuntime *find_runtime(const Source *source, pid_t pid)
{
    for (guint i = source->runtimes->len; i-- > 0;)
        if (tl_runtime_get_pid(source->runtimes->pdata[i]) == pid)
            return source->runtimes->pdata[i];
    return NULL;
}

static TlRuntime *add_runtime(Source *source, pid_t pid, Member *member, int connection)
{
    TlRuntimeRole role = member->was_counted && member->n_failures == 0 ? TL_RUNTIME_AGAIN
                         : source->started                              ? TL_RUNTIME_LATER
                                                                        : TL_RUNTIME_PRESENT;
    int folder = !member->was_counted && source->folders->len < MAX_FOLDERS ? tl_dotnet_app_open_folder(pid) : -1;
    if (folder >= 0)
        g_array_append_val(source->folders, folder);
    source->n_processes += !member->was_counted;
    member->was_counted = TRUE;
    g_debug("Recording the .NET runtime of process %d", pid);
    tl_auto_continue_restart();
    TlRuntime *runtime = tl_runtime_new(&source->shared, pid, connection, role);
    g_ptr_array_add(source->runtimes, runtime);
    return runtime;
}

static void try_member(Source *source, pid_t pid, Member *member, gint64 now)
{
    const TlSourceContext *context = source->base.context;
    g_autoptr(GError) error = NULL;
    member->next_try = now + MIN((now - member->birth) / 16, LONGEST_RETRY);
    int connection = tl_access_connect_diagnostics(context->access, pid, &error);
    if (connection >= 0 || g_error_matches(error, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK)) {
        add_runtime(source, pid, member, connection);
    } else if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_PERMISSION_DENIED)) {
        member->next_try = G_MAXINT64;
        g_autofree char *advice = tl_access_dup_advice(context->access);
        tl_source_context_warn(context, TL_FAULT_WARNING,
                               N_("The .NET events and method names of process %d are missing, since its diagnostics "
                                  "socket belongs to another user. %s"),
                               pid, advice);
    }
}

static gboolean has_left(gpointer pid, gpointer value, gpointer data)
{
    Member *member = value;
    TlRuntime *runtime = member->is_listed ? NULL : find_runtime(data, GPOINTER_TO_INT(pid));
    TlProcStat stat;
    /* A process that has only moved to another cgroup, or is newer than the listing, still has sessions to stop. */
    if (runtime != NULL && tl_procfs_read_stat(GPOINTER_TO_INT(pid), -1, &stat) && !stat.has_ended)
        return FALSE;
    if (runtime != NULL)
        tl_runtime_note_ended(runtime);
    gboolean left = !member->is_listed;
    member->is_listed = FALSE;
    return left;
}

static void look_for_runtimes(Source *source)
{
    const TlSourceContext *context = source->base.context;
    g_autoptr(GArray) pids = tl_target_list_members(context->target);
    gint64 now = tl_source_context_get_now(context);
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        Member *member = get_member(source, pid);
        member->is_listed = TRUE;
        if (now >= member->next_try && source->shared.stop_time == G_MAXINT64 && find_runtime(source, pid) == NULL)
            try_member(source, pid, member, now);
    }
    g_hash_table_foreach_remove(source->members, has_left, source);
    source->must_look = FALSE;
}

/* A process that is held or comes to the port descends from the command, even if its parent ended unseen. */
static Member *get_descendant(Source *source, pid_t pid)
{
    tl_target_add_descendant(source->base.context->target, pid);
    return get_member(source, pid);
}

static void accept_connections(Source *source)
{
    pid_t pid;
    for (int connection; (connection = tl_port_accept(source->port, &pid)) >= 0;) {
        TlRuntime *runtime = find_runtime(source, pid);
        if (runtime == NULL && source->shared.stop_time == G_MAXINT64)
            runtime = add_runtime(source, pid, get_descendant(source, pid), -1);
        if (runtime != NULL)
            tl_runtime_use_port(runtime, connection);
        else
            close(connection);
    }
}

static void connect_to_held(Source *source, gint64 now)
{
    for (guint i = 0; i < source->held->len && source->shared.stop_time == G_MAXINT64; i++) {
        pid_t pid = g_array_index(source->held, pid_t, i);
        Member *member = get_descendant(source, pid);
        if (find_runtime(source, pid) == NULL)
            try_member(source, pid, member, now);
        if (find_runtime(source, pid) == NULL && source->port != NULL)
            tl_runtime_use_port(add_runtime(source, pid, member, -1), -1);
    }
}

static gboolean are_held_settled(const Source *source)
{
    for (guint i = 0; i < source->held->len; i++) {
        const TlRuntime *runtime = find_runtime(source, g_array_index(source->held, pid_t, i));
        if (runtime != NULL && !tl_runtime_is_settled(runtime))
            return FALSE;
    }
    return TRUE;
}

static void release_held(Source *source)
{
    g_debug("Letting %u paused .NET processes continue; their sessions have %s", source->held->len,
            are_held_settled(source) ? "begun" : "not all begun");
    for (guint i = 0; i < source->held->len; i++) {
        TlRuntime *runtime = find_runtime(source, g_array_index(source->held, pid_t, i));
        if (runtime != NULL)
            tl_runtime_note_released(runtime);
    }
    g_clear_pointer(&source->held, g_array_unref);
    tl_startup_hold_release(source->hold);
}

/* Returns whether more processes have begun to wait. */
static gboolean follow_hold(Source *source)
{
    gint64 now = tl_source_context_get_now(source->base.context);
    if (source->held != NULL && (are_held_settled(source) || now - source->held_since >= LONGEST_HOLD ||
                                 source->shared.stop_time != G_MAXINT64))
        release_held(source);
    if (source->held != NULL || (source->held = tl_startup_hold_take_waiting(source->hold)) == NULL)
        return FALSE;
    source->held_since = now;
    connect_to_held(source, now);
    return TRUE;
}

static void remove_runtime(Source *source, guint index)
{
    TlRuntime *runtime = source->runtimes->pdata[index];
    pid_t pid = tl_runtime_get_pid(runtime);
    Member *member = g_hash_table_lookup(source->members, GINT_TO_POINTER(pid));
    if (member != NULL && member->next_try != G_MAXINT64) {
        member->next_try = tl_source_context_get_now(source->base.context) + LONGEST_RETRY / 4;
        if (!tl_runtime_has_answered(runtime) && ++member->n_failures == MAX_FAILURES) {
            member->next_try = G_MAXINT64;
            tl_source_context_warn(source->base.context, TL_FAULT_WARNING,
                                   N_("The diagnostics socket of process %d does not answer as .NET does, so its .NET "
                                      "events are missing."),
                                   pid);
        }
    }
    g_debug("The sessions of process %d are over", pid);
    tl_runtime_finish(runtime);
    g_ptr_array_remove_index(source->runtimes, index);
}

static void dispatch_runtimes(Source *source, GHashTable *ready, gboolean tick)
{
    for (guint i = source->runtimes->len; i-- > 0;) {
        tl_runtime_dispatch(source->runtimes->pdata[i], ready, tick);
        if (tl_runtime_is_over(source->runtimes->pdata[i]))
            remove_runtime(source, i);
    }
}

static void dispatch(TlLiveSource *base, const struct pollfd *fds, guint n_fds)
{
    Source *source = (Source *)base;
    if (!source->started || !has_work(source))
        return;
    gint64 now = tl_source_context_get_now(base->context);
    gboolean tick = now >= source->next_tick;
    if (tick)
        source->next_tick = now + TICK * 9 / 10;
    g_autoptr(GHashTable) ready = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < n_fds; i++)
        if (fds[i].revents != 0)
            g_hash_table_add(ready, GINT_TO_POINTER(fds[i].fd));
    if (source->port != NULL && g_hash_table_size(ready) > 0)
        accept_connections(source);
    if (tick || source->must_look)
        look_for_runtimes(source);
    dispatch_runtimes(source, ready, tick);
    if (source->hold != NULL && follow_hold(source)) {
        g_hash_table_remove_all(ready);
        dispatch_runtimes(source, ready, FALSE);
    }
    if (!tl_dotnet_source_owes_snapshots(base))
        source->shared.heap.n_served = source->shared.heap.n_requests;
    /* Only after the hold has been looked at, or this would cancel the timer that a new waiting process has started. */
    if (source->runtimes->len == 0 && source->held == NULL)
        tl_auto_continue_cancel();
    else if (tick)
        tl_auto_continue_restart();
}

static void prepare_command(Source *source)
{
    const TlSourceContext *context = source->base.context;
    g_autoptr(GError) error = NULL;
    source->hold = tl_startup_hold_new(context->target, &error);
    source->shared.holds_startup = source->hold != NULL;
    if (source->hold != NULL && tl_port_is_needed()) {
        g_autofree char *path = tl_startup_hold_dup_socket_path(source->hold);
        source->port = tl_port_new(context->target, path, &error);
    }
    if (error != NULL) {
        g_autofree char *cause = tl_error_dup_phrase(error);
        tl_source_context_warn(
            context, TL_FAULT_WARNING,
            N_("The first .NET events of the command may be missing, since Tracelark cannot use %s."), cause);
    }
}

static gboolean start(TlLiveSource *base, GError **error)
{
    Source *source = (Source *)base;
    TlCollectTarget *target = base->context->target;
    tl_auto_continue_init(tl_target_get_kind(target) == TL_TARGET_COMMAND);
    if (has_work(source) && tl_target_is_held(target))
        prepare_command(source);
    if (has_work(source))
        look_for_runtimes(source);
    source->started = TRUE;
    dispatch(base, NULL, 0);
    return TRUE;
}

static void add_fds(TlLiveSource *base, GArray *fds)
{
    const Source *source = (Source *)base;
    if (source->port != NULL)
        tl_port_add_fds(source->port, fds);
    for (guint i = 0; i < source->runtimes->len; i++)
        tl_runtime_add_fds(source->runtimes->pdata[i], fds);
}

static gint64 get_complete_time(TlLiveSource *base)
{
    Source *source = (Source *)base;
    gint64 now = tl_source_context_get_now(base->context), time = now - USUAL_DELAY;
    for (guint i = 0; i < source->runtimes->len; i++)
        time = MIN(time, tl_runtime_get_backlog_time(source->runtimes->pdata[i]));
    time = MAX(time, now - LONGEST_DELAY);
    return source->complete_time = MAX(source->complete_time, time);
}

static guint64 get_n_lost(TlLiveSource *base)
{
    return ((Source *)base)->shared.n_lost;
}

static void list_silent(TlLiveSource *base, GPtrArray *names)
{
    const Source *source = (Source *)base;
    for (guint i = 0; i < source->runtimes->len; i++)
        tl_runtime_note_heard(source->runtimes->pdata[i]);
    for (guint i = 0; i < source->shared.groups->len; i++) {
        const TlProviderGroup *group = source->shared.groups->pdata[i];
        for (guint j = 0; j < group->providers->len; j++) {
            const char *name = ((TlProviderSpec *)group->providers->pdata[j])->name;
            if (!g_hash_table_contains(source->shared.seen_providers, name) && !g_str_equal(name, "*") &&
                (source->wants_activity_events || !g_str_equal(name, TL_TASKS_PROVIDER)))
                g_ptr_array_add(names, g_strdup(name));
        }
    }
}

static void begin_stop(TlLiveSource *base)
{
    Source *source = (Source *)base;
    source->shared.stop_time = MIN(source->shared.stop_time, tl_source_context_get_now(base->context));
    dispatch(base, NULL, 0);
}

static gboolean is_drained(TlLiveSource *base)
{
    const Source *source = (Source *)base;
    for (guint i = 0; i < source->runtimes->len; i++)
        if (!tl_runtime_is_over(source->runtimes->pdata[i]))
            return FALSE;
    return TRUE;
}

static void disconnect(Source *source)
{
    g_ptr_array_set_size(source->runtimes, 0);
    g_clear_pointer(&source->held, g_array_unref);
    g_clear_pointer(&source->port, tl_port_free);
    g_clear_pointer(&source->hold, tl_startup_hold_free);
    tl_auto_continue_cancel();
}

static void finish(TlLiveSource *base)
{
    Source *source = (Source *)base;
    for (guint i = 0; i < source->runtimes->len; i++)
        tl_runtime_finish(source->runtimes->pdata[i]);
    disconnect(source);
}

static void free_source(TlLiveSource *base)
{
    Source *source = (Source *)base;
    disconnect(source);
    g_ptr_array_unref(source->runtimes);
    for (guint i = 0; i < source->folders->len; i++)
        close(g_array_index(source->folders, int, i));
    g_array_unref(source->folders);
    g_hash_table_unref(source->members);
    g_hash_table_unref(source->shared.seen_providers);
    g_free(source->shared.heap.failure);
    g_ptr_array_unref(source->shared.groups);
    tl_nettrace_types_free(source->shared.types);
    g_free(source);
}

static const TlLiveSourceClass source_class = {
    add_provider, start,      add_fds,    dispatch, get_complete_time, get_n_lost,
    list_silent,  begin_stop, is_drained, finish,   free_source,
};

TlLiveSource *tl_dotnet_source_new(const TlSourceContext *context, gboolean names, double task_event_rate)
{
    Source *source = g_new(Source, 1);
    *source = (Source){
        .base = {&source_class, context},
        .shared = {context, tl_nettrace_types_new(context->sink), tl_provider_groups_new(), names, G_MAXINT64,
                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), task_event_rate},
        .members = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .runtimes = g_ptr_array_new_with_free_func((GDestroyNotify)tl_runtime_free),
        .folders = g_array_new(FALSE, FALSE, sizeof(int)),
        .complete_time = G_MININT64,
    };
    return &source->base;
}

gboolean tl_dotnet_source_is_settled(TlLiveSource *base)
{
    const Source *source = (Source *)base;
    for (guint i = 0; i < source->runtimes->len; i++)
        if (!tl_runtime_is_settled(source->runtimes->pdata[i]))
            return FALSE;
    return !source->must_look;
}

guint64 tl_dotnet_source_read_awaited_cpu(TlLiveSource *base)
{
    const Source *source = (Source *)base;
    guint64 sum = 0;
    for (guint i = 0; i < source->runtimes->len; i++) {
        const TlRuntime *runtime = source->runtimes->pdata[i];
        clockid_t clock;
        struct timespec time;
        if ((source->shared.stop_time != G_MAXINT64 || !tl_runtime_is_settled(runtime) ||
             tl_runtime_owes_heap_snapshot(runtime)) &&
            clock_getcpuclockid(tl_runtime_get_pid(runtime), &clock) == 0 && clock_gettime(clock, &time) == 0)
            sum += (guint64)(time.tv_sec * TL_NS_PER_SECOND + time.tv_nsec);
    }
    return sum;
}

void tl_dotnet_source_take_first_snapshots(TlLiveSource *base)
{
    ((Source *)base)->shared.heap.takes_first = TRUE;
}

void tl_dotnet_source_request_snapshots(TlLiveSource *base)
{
    Source *source = (Source *)base;
    source->shared.heap.n_requests++;
    source->shared.heap.last_progress = tl_source_context_get_now(base->context);
    source->must_look = TRUE;
    g_clear_pointer(&source->shared.heap.failure, g_free);
}

gboolean tl_dotnet_source_owes_snapshots(TlLiveSource *base)
{
    const Source *source = (Source *)base;
    for (guint i = 0; i < source->runtimes->len; i++)
        if (tl_runtime_owes_heap_snapshot(source->runtimes->pdata[i]))
            return TRUE;
    return source->must_look && source->shared.heap.n_served != source->shared.heap.n_requests;
}

const TlHeapSnapshots *tl_dotnet_source_get_snapshots(TlLiveSource *base)
{
    return &((Source *)base)->shared.heap;
}

guint64 tl_dotnet_source_estimate_snapshot(TlLiveSource *base)
{
    const Source *source = (Source *)base;
    guint64 most = 0;
    for (guint i = 0; i < source->runtimes->len; i++) {
        guint64 bytes = tl_heap_snapshot_estimate_bytes(tl_runtime_get_pid(source->runtimes->pdata[i]));
        most = MAX(most, bytes);
    }
    return most;
}

gboolean tl_dotnet_source_get_delivery(gint64 pid, const char *provider, TlDelivery *delivery, gpointer data)
{
    const Source *source = data;
    int group = tl_provider_groups_find(source->shared.groups, provider);
    if (group < 0)
        group = tl_provider_groups_find(source->shared.groups, "*");
    if (group < 0)
        return FALSE;
    const TlRuntime *runtime = find_runtime(source, (pid_t)pid);
    *delivery = runtime != NULL ? tl_runtime_get_delivery(runtime, (guint)group)
                                : (TlDelivery){.complete = G_MININT64, .last_loss = G_MININT64};
    return TRUE;
}

guint tl_dotnet_source_get_n_processes(TlLiveSource *base)
{
    return ((Source *)base)->n_processes;
}

char *tl_dotnet_source_dup_spelling(TlLiveSource *base, const char *name)
{
    const Source *source = (Source *)base;
    g_autoptr(TlTable) known = tl_known_providers_list(NULL, NULL);
    for (guint row = 0; row < tl_table_get_n_rows(known); row++) {
        const char *spelling = tl_table_get_cell(known, row, (guint)tl_table_find_column(known, "name")).text;
        if (g_ascii_strcasecmp(spelling, name) == 0)
            return g_str_equal(spelling, name) ? NULL : g_strdup(spelling);
    }
    char *found = NULL;
    for (guint i = 0; found == NULL && i < source->folders->len; i++)
        found = tl_dotnet_app_dup_spelling(g_array_index(source->folders, int, i), name);
    return found;
}
