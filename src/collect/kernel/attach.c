#include "collect/kernel/attach.h"

#include "collect/proc/procfs.h"

#include <sys/resource.h>
#include <unistd.h>

#define MAX_DESCRIPTORS 8192 /* beyond which whole processors are cheaper, also for each new thread of the target */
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

static gboolean is_denied(const GError *error)
{
    return g_error_matches(error, G_IO_ERROR, G_IO_ERROR_PERMISSION_DENIED);
}

void tl_attachment_warn(TlAttachment *attachment, const char *lack, const GError *error)
{
    const TlSourceContext *context = attachment->context;
    if (attachment->is_optional || !g_hash_table_add(attachment->lacks, g_strdup(lack)))
        return;
    if (error != NULL && !is_denied(error)) {
        tl_source_context_warn(context, TL_FAULT_WARNING, "%s %s.", lack, error->message);
        return;
    }
    tl_source_context_warn(context, TL_FAULT_WARNING, "%s %s", lack,
                           attachment->has_advised ? _("That too needs more rights.")
                                                   : tl_access_get_advice(context->access));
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

static gboolean open_on_processors(TlAttachment *attachment, TlKernelEvent *event, TlReach reach, GError **error)
{
    int cgroup_fd = reach == TL_REACH_TARGET ? tl_target_get_cgroup_fd(attachment->context->target) : -1;
    event->sees_outsiders = reach == TL_REACH_FILTERED && !is_machine(attachment);
    return tl_kernel_events_open(attachment->events, event, -1, cgroup_fd, error);
}

static gboolean is_on_threads(const TlAttachment *attachment, const TlKernelEvent *event)
{
    return attachment->reach == TL_REACH_THREADS && event->role != TL_ROLE_WAKEUP;
}

static gboolean open_wide(TlAttachment *attachment, TlKernelEvent *event, GError **error)
{
    return open_on_processors(attachment, event, event->role == TL_ROLE_WAKEUP ? TL_REACH_FILTERED : attachment->reach,
                              error);
}

static void warn_of_event(TlAttachment *attachment, const TlKernelEvent *event, const GError *error)
{
    g_autofree char *lack = event->is_provider ? g_strdup_printf(_("The tracepoint %s is missing."), event->name)
                            : event->role == TL_ROLE_WAKEUP
                                ? g_strdup(_("Wakers are missing, and the wait for a processor counts as blocked."))
                                : g_strdup(_("The reasons and stacks with which threads blocked are missing."));
    tl_attachment_warn(attachment, lack, error);
}

static gboolean open_on_thread(TlAttachment *attachment, TlKernelEvent *event, pid_t tid, GError **error)
{
    guint64 n_descriptors = attachment->events->rings->rings->len;
    for (guint i = 0; i < attachment->events->list->len; i++)
        n_descriptors += ((TlKernelEvent *)g_ptr_array_index(attachment->events->list, i))->fds->len;
    if (n_descriptors > attachment->max_descriptors)
        return tl_fail(error, TL_ERROR_LIMIT, _("There are more threads than ulimit -n leaves descriptors for"));
    if (tl_target_is_held(attachment->context->target))
        event->spec.flags |= TL_PERF_EVENT_ON_EXEC;
    return tl_kernel_events_open(attachment->events, event, tid, -1, error);
}

static gboolean has_ended(const GError *error)
{
    return g_error_matches(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND);
}

static gboolean attach_thread(TlAttachment *attachment, TlKernelEvent *first, const Thread *thread, GError **error)
{
    if (!open_on_thread(attachment, first, thread->tid, error))
        return FALSE;
    /* A held command joins with its first record, so that its release is not taken for a wakeup. */
    if (!tl_target_is_held(attachment->context->target))
        tl_members_add(attachment->members, thread->pid, thread->tid, TRUE);
    for (guint i = 0; i < attachment->events->list->len; i++) {
        TlKernelEvent *event = g_ptr_array_index(attachment->events->list, i);
        g_autoptr(GError) failure = NULL;
        if (event != first && is_on_threads(attachment, event) &&
            !open_on_thread(attachment, event, thread->tid, &failure) && !has_ended(failure))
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
        g_strdup_printf(ngettext("The kernel's events are missing for threads of %u process.",
                                 "The kernel's events are missing for threads of %u processes.", count),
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

static gboolean do_threads_fit(const TlAttachment *attachment)
{
    guint64 n_events = 0;
    for (guint i = 0; i < attachment->events->list->len; i++)
        n_events += ((TlKernelEvent *)g_ptr_array_index(attachment->events->list, i))->role != TL_ROLE_WAKEUP;
    g_autoptr(GArray) threads = list_threads(attachment);
    guint64 needed = n_events * threads->len * attachment->events->rings->rings->len;
    return needed <= MIN(MAX_DESCRIPTORS, attachment->max_descriptors);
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

/* Opens `first` too, if it settles on whole processors. */
static TlReach choose_reach(TlAttachment *attachment, TlKernelEvent *first)
{
    TlTargetKind kind = tl_target_get_kind(attachment->context->target);
    if (kind == TL_TARGET_PIDS || kind == TL_TARGET_COMMAND) {
        return !do_threads_fit(attachment) && open_on_processors(attachment, first, TL_REACH_FILTERED, NULL)
                   ? TL_REACH_FILTERED
                   : TL_REACH_THREADS;
    }
    g_autoptr(GError) error = NULL;
    if (open_on_processors(attachment, first, TL_REACH_TARGET, &error))
        return TL_REACH_TARGET;
    tl_attachment_warn(attachment,
                       _("The kernel's events cover only processes that were there at the start, and their children."),
                       error);
    return TL_REACH_THREADS;
}

gboolean tl_attachment_open(TlAttachment *attachment, TlKernelEvent *first, GError **error)
{
    if (!(first->spec.flags & TL_PERF_EVENT_USER_ONLY) && !may_see_kernel(attachment))
        first->spec.flags |= TL_PERF_EVENT_USER_ONLY;
    guint64 limit = raise_descriptor_limit();
    attachment->max_descriptors = limit - MIN(SPARE_DESCRIPTORS, limit / 2);
    attachment->reach = choose_reach(attachment, first);
    if (attachment->reach == TL_REACH_THREADS && !attach_threads(attachment, first, error))
        return FALSE;

    for (guint i = 0; i < attachment->events->list->len; i++) {
        TlKernelEvent *event = g_ptr_array_index(attachment->events->list, i);
        g_autoptr(GError) failure = NULL;
        if (event != first && !is_on_threads(attachment, event) && !open_wide(attachment, event, &failure))
            warn_of_event(attachment, event, failure);
    }
    return TRUE;
}

gboolean tl_attachment_open_late(TlAttachment *attachment, TlKernelEvent *event, GError **error)
{
    event->is_late = TRUE;
    if (!is_on_threads(attachment, event))
        return open_wide(attachment, event, error);

    g_autoptr(GArray) threads = list_threads(attachment);
    g_autoptr(GError) refusal = NULL;
    for (guint i = 0; i < threads->len; i++) {
        g_autoptr(GError) failure = NULL;
        if (!open_on_thread(attachment, event, g_array_index(threads, Thread, i).tid, &failure) &&
            !has_ended(failure) && refusal == NULL)
            refusal = g_steal_pointer(&failure);
    }
    if (refusal != NULL && event->fds->len == 0) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return FALSE;
    }
    if (refusal != NULL) {
        g_autofree char *lack = g_strdup_printf(_("The tracepoint %s is missing for some threads."), event->name);
        tl_attachment_warn(attachment, lack, refusal);
    }
    return TRUE;
}
