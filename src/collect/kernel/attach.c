#include "collect/kernel/attach.h"

#include "collect/proc/procfs.h"

#include <sys/resource.h>
#include <unistd.h>

/* Each descriptor of a thread takes about a kilobyte of the kernel's memory, and is copied for each new thread. */
#define MANY_DESCRIPTORS 8192 /* beyond which the cheap events go on whole processors */
#define MAX_DESCRIPTORS 262144
#define SPARE_DESCRIPTORS 256
#define MAX_ROUNDS 4

typedef struct {
    pid_t pid;
    pid_t tid;
} Thread;

static GArray *list_threads(const TlAttachment *attachment)
{
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(Thread));
    g_autoptr(GArray) pids = tl_target_list_members(attachment->context->target);
    for (guint p = 0; p < pids->len; p++) {
        pid_t pid = g_array_index(pids, pid_t, p);
        g_autoptr(GArray) tids = tl_procfs_list_threads(pid);
        for (guint t = 0; t < tids->len; t++)
            g_array_append_vals(threads, &(Thread){pid, g_array_index(tids, pid_t, t)}, 1);
    }
    return threads;
}

void tl_attachment_clear(TlAttachment *attachment)
{
    tl_members_free(attachment->members);
    g_hash_table_unref(attachment->lacks);
    for (guint i = 0; i < G_N_ELEMENTS(attachment->listings); i++)
        g_clear_pointer(&attachment->listings[i], g_array_unref);
    tl_id_map_clear(&attachment->departed);
}

static gboolean is_denied(const GError *error)
{
    return g_error_matches(error, G_IO_ERROR, G_IO_ERROR_PERMISSION_DENIED);
}

void tl_attachment_warn(TlAttachment *attachment, const char *lack, const GError *error)
{
    const TlSourceContext *context = attachment->context;
    if (attachment->is_optional || !g_hash_table_add(attachment->lacks, g_strdup(lack)))
        return;
    g_autofree char *sentence = tl_phrase_new("%s", lack);
    if (error != NULL && !is_denied(error)) {
        g_autofree char *cause = tl_error_dup_phrase(error);
        tl_source_context_warn(context, TL_FAULT_WARNING, "%s %s.", sentence, cause);
        return;
    }
    g_autofree char *advice = attachment->has_advised ? tl_phrase_new(N_("That too needs more rights."))
                                                      : tl_access_dup_advice(context->access);
    tl_source_context_warn(context, TL_FAULT_WARNING, "%s %s", sentence, advice);
    attachment->has_advised = TRUE;
}

void tl_attachment_list_members(TlAttachment *attachment)
{
    g_autoptr(GArray) threads = list_threads(attachment);
    for (guint i = 0; i < threads->len; i++) {
        const Thread *thread = &g_array_index(threads, Thread, i);
        if (!tl_members_has(attachment->members, thread->tid))
            tl_members_add(attachment->members, thread->pid, thread->tid, FALSE);
    }
}

static gboolean is_machine(const TlAttachment *attachment)
{
    return tl_target_get_kind(attachment->context->target) == TL_TARGET_MACHINE;
}

static gboolean fires_outside(const TlKernelEvent *event)
{
    return event->role == TL_ROLE_WAKEUP || event->role == TL_ROLE_STEP || event->is_about_all_threads;
}

/* On whole processors, it would copy the stacks of other processes, or make them pay for a walk at each switch or
 * system call. The walks of CPU samples do not count, since their rate is bounded. */
static gboolean is_costly(const TlKernelEvent *event)
{
    return event->spec.kind == TL_PERF_EVENT_STACK_COPY || event->spec.flags & TL_PERF_EVENT_COPY_SIZE ||
           (event->spec.flags & TL_PERF_EVENT_STACKS && event->spec.kind != TL_PERF_EVENT_CPU && !fires_outside(event));
}

static gboolean open_on_processors(TlAttachment *attachment, TlKernelEvent *event, int cpu, GError **error)
{
    gboolean is_narrowed = attachment->reach == TL_REACH_TARGET && !fires_outside(event);
    event->sees_other_threads = !is_narrowed && !is_machine(attachment);
    return tl_kernel_events_open(attachment->events, event, -1,
                                 is_narrowed ? tl_target_get_cgroup_fd(attachment->context->target) : -1, cpu, error);
}

static void warn_of_event(TlAttachment *attachment, const TlKernelEvent *event, const GError *error)
{
    if (event->is_for_sockets && !event->is_provider) {
        tl_attachment_warn(attachment, N_("Waits for sockets are missing or less exact."), error);
        return;
    }
    if (event->file_call != 0 && !event->is_provider) {
        tl_attachment_warn(attachment, N_("Reads and writes of files are missing, or have no paths."), error);
        return;
    }
    gboolean is_tracepoint = event->is_provider || event->role == TL_ROLE_CREATION || event->role == TL_ROLE_STEP;
    g_autofree char *lack = is_tracepoint ? tl_phrase_new(N_("The tracepoint %s is missing."), event->name)
                            : event->spec.kind == TL_PERF_EVENT_CPU ? g_strdup(N_("Some CPU samples are missing."))
                            : event->role == TL_ROLE_WAKEUP
                                ? g_strdup(N_("Wakers are missing, and the wait for a processor counts as blocked."))
                                : g_strdup(N_("The reasons and stacks with which threads blocked are missing."));
    tl_attachment_warn(attachment, lack, error);
}

static guint64 count_free_descriptors(const TlAttachment *attachment)
{
    guint64 n_used = attachment->events->rings->rings->len;
    for (guint i = 0; i < attachment->events->list->len; i++)
        n_used += tl_kernel_events_get(attachment->events, i)->fds->len;
    return attachment->max_descriptors - MIN(n_used, attachment->max_descriptors);
}

static gboolean open_on_thread(TlAttachment *attachment, TlKernelEvent *event, pid_t tid, int cpu, GError **error)
{
    if (count_free_descriptors(attachment) == 0)
        return tl_fail(error, TL_ERROR_LIMIT, N_("There are more threads than ulimit -n leaves descriptors for"));
    event->sees_other_threads =
        tl_target_get_kind(attachment->context->target) == TL_TARGET_CGROUP; /* they may leave */
    event->spec.flags &= ~(guint32)TL_PERF_EVENT_ON_EXEC;
    if (tl_target_is_held(attachment->context->target))
        event->spec.flags |= TL_PERF_EVENT_ON_EXEC;
    return tl_kernel_events_open(attachment->events, event, tid, -1, cpu, error);
}

static gboolean has_ended(const GError *error)
{
    return g_error_matches(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND);
}

static gboolean attach_thread(TlAttachment *attachment, TlKernelEvent *first, const Thread *thread, GError **error)
{
    if (!open_on_thread(attachment, first, thread->tid, -1, error))
        return FALSE;
    /* A held command joins with its first record, so that its release is not taken for a wakeup. */
    if (!tl_target_is_held(attachment->context->target))
        tl_members_add(attachment->members, thread->pid, thread->tid, TRUE);
    for (guint i = 0; i < attachment->events->list->len; i++) {
        TlKernelEvent *event = g_ptr_array_index(attachment->events->list, i);
        g_autoptr(GError) failure = NULL;
        if (event != first && event->is_on_threads && !open_on_thread(attachment, event, thread->tid, -1, &failure) &&
            !has_ended(failure))
            warn_of_event(attachment, event, failure);
    }
    return TRUE;
}

/* A thread may start another just before it gets its events, so the listing is repeated until it shows nothing new. */
static gboolean attach_threads(TlAttachment *attachment, TlKernelEvent *first, GError **error)
{
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) refused = g_hash_table_new(NULL, NULL);
    g_autoptr(GError) refusal = NULL;
    for (guint round = 0, n_tried = G_MAXUINT; round < MAX_ROUNDS && n_tried != g_hash_table_size(tried); round++) {
        n_tried = g_hash_table_size(tried);
        g_autoptr(GArray) threads = list_threads(attachment);
        for (guint i = 0; i < threads->len; i++) {
            const Thread *thread = &g_array_index(threads, Thread, i);
            g_autoptr(GError) failure = NULL;
            if (!g_hash_table_add(tried, GINT_TO_POINTER(thread->tid)) ||
                attach_thread(attachment, first, thread, &failure) || has_ended(failure))
                continue;
            g_hash_table_add(refused, GINT_TO_POINTER(thread->pid));
            if (refusal == NULL)
                refusal = g_steal_pointer(&failure);
        }
    }
    if (refusal == NULL)
        return TRUE;
    if (first->fds->len == 0) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return FALSE;
    }
    guint count = g_hash_table_size(refused);
    g_autofree char *lack =
        tl_phrase_new(count == 1 ? N_("The kernel's events are missing for threads of %u process.")
                                 : N_("The kernel's events are missing for threads of %u processes."),
                      count);
    tl_attachment_warn(attachment, lack, refusal);
    return TRUE;
}

/* Returns the new limit. */
static guint64 raise_descriptor_limit(void)
{
    struct rlimit limit = {0};
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    return limit.rlim_cur;
}

/* The descriptors that one event takes if it is on threads. */
static guint64 count_thread_descriptors(const TlAttachment *attachment)
{
    g_autoptr(GArray) threads = list_threads(attachment);
    return (guint64)threads->len * attachment->events->rings->rings->len;
}

static gboolean do_threads_fit(const TlAttachment *attachment)
{
    guint64 n_events = 0;
    for (guint i = 0; i < attachment->events->list->len; i++)
        n_events += !fires_outside(tl_kernel_events_get(attachment->events, i));
    return n_events * count_thread_descriptors(attachment) <= MIN(MANY_DESCRIPTORS, attachment->max_descriptors);
}

/* Puts a costly event on the threads if `n_free` descriptors suffice, and takes them from that number. Otherwise it
 * goes without its stacks: FALSE if it is then of no use. */
static gboolean place_costly_event(TlAttachment *attachment, TlKernelEvent *event, guint64 *n_free)
{
    guint64 needed = count_thread_descriptors(attachment);
    event->is_on_threads = needed <= *n_free;
    if (event->is_on_threads) {
        *n_free -= needed;
        return TRUE;
    }
    if (event->spec.kind == TL_PERF_EVENT_CPU) {
        event->spec.flags &= ~(guint32)TL_PERF_EVENT_COPY_SIZE;
        tl_source_context_warn(attachment->context, TL_FAULT_NOTE, "%s",
                               N_("There are more threads than ulimit -n leaves descriptors for, so CPU stacks end "
                                  "early in code without frame pointers."));
        return TRUE;
    }
    event->spec.flags &= ~(guint32)TL_PERF_EVENT_STACKS;
    g_autoptr(GError) cause = NULL;
    tl_fail(&cause, TL_ERROR_LIMIT, N_("There are more threads than ulimit -n leaves descriptors for"));
    g_autofree char *lack = event->is_provider ? tl_phrase_new(N_("The stacks of %s are missing."), event->name)
                            : event->spec.kind == TL_PERF_EVENT_STACK_COPY
                                ? g_strdup(N_("The stacks with which threads blocked may end in the C library."))
                                : g_strdup(N_("The stacks with which threads blocked are missing."));
    tl_attachment_warn(attachment, lack, cause);
    return event->tracepoint != NULL;
}

/* Decides whether the event goes on threads or on whole processors. FALSE if it is to be left out. */
static gboolean place_event(TlAttachment *attachment, TlKernelEvent *event, guint64 *n_free)
{
    if (attachment->reach == TL_REACH_FILTERED && is_costly(event))
        return place_costly_event(attachment, event, n_free);
    event->is_on_threads = attachment->reach == TL_REACH_THREADS && !fires_outside(event);
    return TRUE;
}

/* Asks about our own process, so that the answer does not depend on whose the target is. */
static gboolean may_see_kernel(const TlAttachment *attachment)
{
    TlPerfEventSpec spec = {TL_PERF_EVENT_QUIET, 0, 0, getpid(), tl_rings_get(attachment->events->rings, 0)->cpu};
    int fd = tl_access_open_perf_event(attachment->context->access, &spec, -1, NULL);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

static gboolean try_processors(TlAttachment *attachment, TlKernelEvent *first, TlReach reach, GError **error)
{
    attachment->reach = reach;
    return open_on_processors(attachment, first, -1, error);
}

/* Stacks are copied only from the target's threads. So if `first` copies them, it hands its samples to a new event. */
static gboolean try_filtered_processors(TlAttachment *attachment, TlKernelEvent *first)
{
    const TlPerfEventSpec whole = first->spec;
    const guint32 following = TL_PERF_EVENT_TASKS | TL_PERF_EVENT_SWITCHES;
    if (is_costly(first))
        first->spec = (TlPerfEventSpec){TL_PERF_EVENT_QUIET, whole.flags & (following | TL_PERF_EVENT_USER_ONLY)};
    if (!try_processors(attachment, first, TL_REACH_FILTERED, NULL)) {
        first->spec = whole;
        return FALSE;
    }
    if (first->spec.kind != whole.kind)
        tl_kernel_events_add(attachment->events, whole.kind, whole.flags & ~following, whole.config);
    return TRUE;
}

/* If it chooses whole processors, `first` has been opened on them. */
static void choose_reach(TlAttachment *attachment, TlKernelEvent *first)
{
    TlTargetKind kind = tl_target_get_kind(attachment->context->target);
    g_autoptr(GError) error = NULL;
    if ((kind == TL_TARGET_MACHINE || kind == TL_TARGET_CGROUP) &&
        try_processors(attachment, first, TL_REACH_TARGET, &error))
        return;
    if (kind == TL_TARGET_MACHINE)
        tl_attachment_warn(
            attachment,
            N_("The kernel's events cover only processes that were there at the start, and their children."), error);
    if (kind == TL_TARGET_MACHINE || do_threads_fit(attachment) || !try_filtered_processors(attachment, first))
        attachment->reach = TL_REACH_THREADS;
}

static TlKernelEvent *find_event_on_threads(const TlAttachment *attachment)
{
    for (guint i = 0; i < attachment->events->list->len; i++)
        if (tl_kernel_events_get(attachment->events, i)->is_on_threads)
            return tl_kernel_events_get(attachment->events, i);
    return NULL;
}

gboolean tl_attachment_open(TlAttachment *attachment, TlKernelEvent *first, GError **error)
{
    TlKernelEvents *events = attachment->events;
    if (!(first->spec.flags & TL_PERF_EVENT_USER_ONLY) && !may_see_kernel(attachment))
        first->spec.flags |= TL_PERF_EVENT_USER_ONLY;
    guint64 limit = raise_descriptor_limit();
    attachment->max_descriptors = MIN(limit - MIN(SPARE_DESCRIPTORS, limit / 2), MAX_DESCRIPTORS);
    choose_reach(attachment, first);
    g_debug("Kernel events are opened %s, with at most %" G_GUINT64_FORMAT " descriptors",
            attachment->reach == TL_REACH_THREADS    ? "on each thread"
            : attachment->reach == TL_REACH_FILTERED ? "on whole processors and filtered"
                                                     : "on whole processors",
            (guint64)attachment->max_descriptors);

    guint64 n_free = count_free_descriptors(attachment);
    n_free -= MIN(n_free, (guint64)events->list->len * events->rings->rings->len); /* for those on whole processors */
    g_autoptr(GPtrArray) on_processors = g_ptr_array_new();
    for (guint i = 0; i < events->list->len; i++) {
        TlKernelEvent *event = tl_kernel_events_get(events, i);
        if (place_event(attachment, event, &n_free) && !event->is_on_threads && event != first)
            g_ptr_array_add(on_processors, event);
    }
    if (first->is_on_threads && !attach_threads(attachment, first, error))
        return FALSE;
    TlKernelEvent *costly = first->is_on_threads ? NULL : find_event_on_threads(attachment);
    g_autoptr(GError) refusal = NULL;
    if (costly != NULL && !attach_threads(attachment, costly, &refusal))
        warn_of_event(attachment, costly, refusal);

    for (guint i = 0; i < on_processors->len; i++) {
        g_autoptr(GError) failure = NULL;
        if (!open_on_processors(attachment, on_processors->pdata[i], -1, &failure))
            warn_of_event(attachment, on_processors->pdata[i], failure);
    }
    return TRUE;
}

/* Tries every thread, and reports the first failure. */
static gboolean open_on_all_threads(TlAttachment *attachment, TlKernelEvent *event, int cpu, GError **error)
{
    g_autoptr(GArray) threads = list_threads(attachment);
    gboolean is_complete = TRUE;
    for (guint i = 0; i < threads->len; i++) {
        g_autoptr(GError) failure = NULL;
        if (open_on_thread(attachment, event, g_array_index(threads, Thread, i).tid, cpu, &failure) ||
            has_ended(failure) || !is_complete)
            continue;
        is_complete = FALSE;
        g_propagate_error(error, g_steal_pointer(&failure));
    }
    return is_complete;
}

gboolean tl_attachment_open_late(TlAttachment *attachment, TlKernelEvent *event, GError **error)
{
    event->is_late = TRUE;
    place_event(attachment, event, &(guint64){count_free_descriptors(attachment)});
    if (!event->is_on_threads)
        return open_on_processors(attachment, event, -1, error);

    g_autoptr(GError) refusal = NULL;
    if (open_on_all_threads(attachment, event, -1, &refusal))
        return TRUE;
    if (event->fds->len == 0) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return FALSE;
    }
    g_autofree char *lack = tl_phrase_new(N_("The tracepoint %s is missing for some threads."), event->name);
    tl_attachment_warn(attachment, lack, refusal);
    return TRUE;
}

/* A processor that comes back has lost its own events, but not those of threads. */
static gboolean open_processor(TlAttachment *attachment, int cpu, GError **error)
{
    TlKernelEvents *events = attachment->events;
    TlAccess *access = attachment->context->access;
    gboolean is_new = tl_rings_find(events->rings, cpu) == NULL;
    if (is_new && !tl_rings_add(events->rings, access, cpu, error))
        return FALSE;
    tl_rings_find(events->rings, cpu)->is_offline = FALSE;
    for (guint i = 0; i < events->list->len; i++) {
        TlKernelEvent *event = tl_kernel_events_get(events, i);
        if (event->fds->len == 0 || (event->is_on_threads && !is_new))
            continue;
        if (is_new && event->own_rings != NULL && !tl_rings_add(event->own_rings, access, cpu, NULL))
            continue;
        if (!(event->is_on_threads ? open_on_all_threads : open_on_processors)(attachment, event, cpu, error))
            return FALSE;
    }
    return TRUE;
}

static void add_gap(const TlAttachment *attachment, TlGap gap)
{
    gap.source = attachment->context->source;
    gap.events = TL_EVENTS_KERNEL;
    tl_catalog_add_gap(attachment->context->sink->catalog, &gap);
}

void tl_attachment_follow_processors(TlAttachment *attachment, gint64 since)
{
    const TlSourceContext *context = attachment->context;
    const TlRings *rings = attachment->events->rings;
    g_autoptr(GArray) online = tl_rings_list_processors();
    for (guint i = 0; i < rings->rings->len; i++)
        tl_rings_get(rings, i)->is_offline |=
            !g_array_binary_search(online, &tl_rings_get(rings, i)->cpu, tl_pid_compare, NULL);
    for (guint i = 0; i < online->len; i++) {
        int cpu = g_array_index(online, int, i);
        const TlRing *ring = tl_rings_find(rings, cpu);
        g_autofree char *lack = ring == NULL || ring->is_offline
                                    ? tl_phrase_new(N_("The kernel's events are missing for processor %d."), cpu)
                                    : NULL;
        if (lack == NULL || g_hash_table_contains(attachment->lacks, lack))
            continue;
        g_autoptr(GError) error = NULL;
        gboolean is_open = open_processor(attachment, cpu, &error);
        gint64 end = is_open ? tl_source_context_get_now(context) : TL_NO_TIME;
        add_gap(attachment, (TlGap){.cpu = cpu, .start = since, .end = end, .reason = TL_GAP_NOT_STARTED});
        if (!is_open)
            tl_attachment_warn(attachment, lack, error);
        TlSource *source = tl_catalog_get_source(context->sink->catalog, context->source);
        source->n_cpus = MAX(source->n_cpus, online->len);
    }
}

/* Tells a running process from any other that has had its pid. 0 if it has ended. */
static guint64 identify_process(pid_t pid)
{
    TlProcStat stat;
    return tl_procfs_read_stat(pid, -1, &stat) && !stat.has_ended ? tl_hash_mix(stat.start_ns, (guint64)pid) : 0;
}

static void follow_departure(TlAttachment *attachment, pid_t pid)
{
    guint64 identity = identify_process(pid);
    if (identity == 0)
        return;
    tl_id_map_set(&attachment->departed, identity, TRUE);
    tl_members_remove_process(attachment->members, pid);
    const TlSourceContext *context = attachment->context;
    add_gap(attachment, (TlGap){.cpu = -1,
                                .process = tl_tracker_get_process(context->tracker, pid),
                                .start = tl_source_context_get_now(context),
                                .end = TL_NO_TIME,
                                .reason = TL_GAP_STOPPED});
}

static void follow_arrival(TlAttachment *attachment, pid_t pid)
{
    gboolean is_back = tl_id_map_get(&attachment->departed, identify_process(pid)) != 0;
    TlKernelEvent *first = is_back ? NULL : find_event_on_threads(attachment);
    g_autoptr(GArray) tids = tl_procfs_list_threads(pid);
    for (guint i = 0; i < tids->len; i++)
        if (tl_members_has(attachment->members, g_array_index(tids, pid_t, i)))
            return;
    gboolean is_attached = FALSE;
    for (guint i = 0; i < tids->len; i++) {
        Thread thread = {pid, g_array_index(tids, pid_t, i)};
        g_autoptr(GError) failure = NULL;
        if (first == NULL)
            tl_members_add(attachment->members, pid, thread.tid, FALSE);
        else if (!attach_thread(attachment, first, &thread, &failure) && !has_ended(failure))
            tl_attachment_warn(attachment, N_("The kernel's events are missing for some processes of the cgroup."),
                               failure);
        is_attached |= failure == NULL;
    }
    if (!is_attached)
        return;
    const TlSourceContext *context = attachment->context;
    guint32 process = tl_tracker_get_process(context->tracker, pid);
    gint64 now = tl_source_context_get_now(context);
    if (!is_back)
        add_gap(attachment,
                (TlGap){.cpu = -1, .process = process, .start = TL_NO_TIME, .end = now, .reason = TL_GAP_NOT_STARTED});
    for (guint i = 0; is_back && i < context->sink->catalog->gaps->len; i++) {
        TlGap *gap = context->sink->catalog->gaps->pdata[i];
        if (gap->process == process && gap->events == TL_EVENTS_KERNEL && gap->end == TL_NO_TIME)
            gap->end = now;
    }
}

static gboolean is_listed(GArray *listing, pid_t pid)
{
    return g_array_binary_search(listing, &pid, tl_pid_compare, NULL);
}

/* A change counts once two listings show it. By then the record has come of a member's fork, whose child inherits the
 * events, or of its exit. */
void tl_attachment_follow_cgroup(TlAttachment *attachment)
{
    if (attachment->reach == TL_REACH_TARGET || tl_target_get_kind(attachment->context->target) != TL_TARGET_CGROUP)
        return;
    g_autoptr(GArray) oldest = attachment->listings[1];
    GArray *before = attachment->listings[1] = attachment->listings[0];
    GArray *newest = attachment->listings[0] = tl_target_list_members(attachment->context->target);
    for (guint i = 0; before != NULL && i < before->len; i++) {
        pid_t pid = g_array_index(before, pid_t, i);
        if (is_listed(newest, pid) && !tl_members_has(attachment->members, pid))
            follow_arrival(attachment, pid);
    }
    for (guint i = 0; oldest != NULL && i < oldest->len; i++) {
        pid_t pid = g_array_index(oldest, pid_t, i);
        if (!is_listed(before, pid) && !is_listed(newest, pid))
            follow_departure(attachment, pid);
    }
}
