/* Records travel from the rings through a TlPerfOrder, and the filter of members.h, into the perf decoder. */
#include "collect/kernel/kernel-source.h"

#include "base/bounds.h"
#include "collect/kernel/attach.h"
#include "collect/kernel/existing.h"
#include "collect/kernel/files.h"
#include "collect/kernel/live-unwinder.h"
#include "collect/kernel/owners.h"
#include "collect/kernel/sockets.h"
#include "collect/proc/procfs.h"
#include "import/perf/order.h"

#include <unistd.h>

/* A record is stamped just before it shows in its ring, so older records may still arrive for this long. */
#define SETTLE_NS (5 * 1000 * 1000)
#define FOLLOW_INTERVAL_NS (200 * TL_NS_PER_MS) /* for new processors, and new processes of a cgroup */
#define MAX_GAPS 1000                           /* after which a processor's last loss is extended instead */
#define PRUNE_INTERVAL_NS (10 * TL_NS_PER_SECOND)

/* The session's loop also turns for other sources, far more often than it pays to look at every ring. */
#define MIN_READ_INTERVAL_NS (20 * 1000 * 1000)

typedef struct {
    gint64 last_record;
    TlGap *last_loss; /* the catalog's, or NULL */
} Processor;

typedef struct {
    TlLiveSource base;
    TlKernelOptions options;
    TlKernelEvents events;
    TlAttachment attachment;
    TlKernelEvent *first; /* the one that follows tasks */
    TlPerfOrder *order;
    TlPerfDecoder *decoder;
    TlExisting *existing;
    TlLiveUnwinder *unwinder; /* or NULL */
    TlSockets *sockets;       /* or NULL */
    TlFileCalls *files;       /* or NULL */
    GArray *described;        /* by process of the catalog, whose rows may be reused: the pid whose maps are known */
    GHashTable *writers;      /* with providers_only: the pids that have fired a tracepoint */
    guint64 time_zero;        /* what the records' clock read at time 0 */
    Processor processors[TL_MAX_CPUS];

    gboolean is_started;
    gint64 read_at;
    gint64 complete_time;
    gint64 followed_at;
    gint64 pruned_at;
    gint64 stopped_at;
    guint64 n_lost;
} Kernel;

/* Returns whether it had been so already. */
static gboolean mark_described(Kernel *kernel, pid_t pid)
{
    guint32 process = tl_tracker_get_process(kernel->base.context->tracker, pid);
    if (kernel->described->len <= process)
        g_array_set_size(kernel->described, process + 1);
    gboolean was_described = g_array_index(kernel->described, pid_t, process) == pid;
    g_array_index(kernel->described, pid_t, process) = pid;
    return was_described;
}

static void describe(Kernel *kernel, pid_t pid)
{
    g_autoptr(GError) error = NULL;
    if (pid > 0 && !mark_described(kernel, pid) && !tl_existing_describe(kernel->existing, pid, &error) &&
        g_error_matches(error, G_IO_ERROR, G_IO_ERROR_PERMISSION_DENIED))
        tl_attachment_warn(&kernel->attachment, N_("Some processes' maps cannot be read, so their code has no names."),
                           error);
}

static void name_waker(Kernel *kernel, const TlPerfOrigin *origin)
{
    TlCatalog *catalog = kernel->base.context->sink->catalog;
    guint32 index = tl_tracker_get_thread(kernel->base.context->tracker, origin->pid, origin->tid);
    TlThread *thread = tl_catalog_get_thread(catalog, index);
    TlProcStat stat;
    if (index == 0 || thread->name != NULL || !tl_procfs_read_stat(origin->pid, origin->tid, &stat))
        return;
    thread->name = tl_catalog_intern_label(catalog, stat.name);
    if (thread->process != 0 && tl_procfs_read_stat(origin->pid, origin->pid, &stat))
        tl_catalog_get_process(catalog, thread->process)->name = tl_catalog_intern_label(catalog, stat.name);
}

static void follow_exec(Kernel *kernel, const TlPerfOrigin *origin, gboolean is_first)
{
    const TlSourceContext *context = kernel->base.context;
    TlCatalog *catalog = context->sink->catalog;
    TlThread *thread =
        tl_catalog_get_thread(catalog, tl_tracker_get_thread(context->tracker, origin->pid, origin->tid));
    if (thread->process == 0 || context->providers_only)
        return;
    TlProcess *process = tl_catalog_get_process(catalog, thread->process);
    if (is_first && origin->pid == tl_target_get_command_pid(context->target)) {
        /* Until now it was only being held. */
        process->start = thread->start = (gint64)(origin->time - kernel->time_zero);
        return;
    }
    g_autofree char *command_line = tl_procfs_dup_command_line(origin->pid);
    process->command_line = tl_catalog_intern_label(catalog, command_line);
}

static void follow_fork(Kernel *kernel, TlCursor body)
{
    pid_t pid = (pid_t)tl_cursor_u32(&body), parent = (pid_t)tl_cursor_u32(&body);
    if (pid <= 0 || pid == parent)
        return;
    mark_described(kernel, pid);
    tl_target_add_descendant(kernel->base.context->target, pid);
}

/* The ring of a processor was full from its last record until `end`. */
static void add_loss(Kernel *kernel, int cpu, gint64 end)
{
    TlCatalog *catalog = kernel->base.context->sink->catalog;
    Processor *processor = &kernel->processors[cpu];
    if (processor->last_loss == NULL || catalog->gaps->len < MAX_GAPS)
        processor->last_loss = tl_catalog_add_gap(catalog, &(TlGap){.source = kernel->base.context->source,
                                                                    .cpu = cpu,
                                                                    .start = MIN(processor->last_record, end),
                                                                    .events = TL_EVENTS_KERNEL,
                                                                    .reason = TL_GAP_LOST});
    processor->last_loss->end = end;
}

static void follow_processor(Kernel *kernel, const TlPerfRecord *record, const TlPerfOrigin *origin)
{
    gint64 time = (gint64)(origin->time - kernel->time_zero);
    if (origin->cpu < 0 || origin->cpu >= TL_MAX_CPUS)
        return;
    if (record->type == PERF_RECORD_LOST)
        add_loss(kernel, origin->cpu, time);
    kernel->processors[origin->cpu].last_record = time;
}

/* With providers_only, a process is followed from its first tracepoint on, and its children are not. */
static gboolean is_asked_for(Kernel *kernel, const TlPerfRecord *record, const TlPerfOrigin *origin)
{
    gpointer pid = GINT_TO_POINTER(origin->pid);
    if (!kernel->base.context->providers_only || record->type == PERF_RECORD_LOST)
        return TRUE;
    if (record->type == PERF_RECORD_SAMPLE) {
        g_hash_table_add(kernel->writers, pid);
        return TRUE;
    }
    if (record->type == PERF_RECORD_EXIT && origin->tid == origin->pid)
        return g_hash_table_remove(kernel->writers, pid);
    TlCursor body = record->body;
    return g_hash_table_contains(kernel->writers, pid) &&
           (record->type != PERF_RECORD_FORK || (gint32)tl_cursor_u32(&body) == origin->pid);
}

static void follow_sockets(Kernel *kernel, const TlKernelEvent *event, const TlPerfOrigin *origin,
                           const TlPerfRecord *record, gboolean is_member)
{
    if (record->type == PERF_RECORD_LOST)
        tl_sockets_forget(kernel->sockets);
    if (record->type != PERF_RECORD_SAMPLE || !event->is_for_sockets)
        return;
    guint32 thread = is_member && !tl_perf_tracepoint_is_in_interrupt(tl_kernel_event_get_data(event, record))
                         ? tl_tracker_get_thread(kernel->base.context->tracker, origin->pid, origin->tid)
                         : 0;
    tl_sockets_add_sample(kernel->sockets, event, (gint64)(origin->time - kernel->time_zero), thread, record);
}

static void deliver(TlPerfRecord record, gpointer data)
{
    Kernel *kernel = data;
    TlPerfRecord trimmed = record;
    TlPerfOrigin origin;
    if (!tl_perf_setup_read_origin(kernel->events.setup, &trimmed, &origin)) {
        tl_perf_decoder_add(kernel->decoder, record);
        return;
    }
    TlKernelEvent *event = g_ptr_array_index(kernel->events.by_attr, origin.attr->index);
    follow_processor(kernel, &record, &origin);
    TlMembership verdict = tl_members_classify(kernel->attachment.members, event, &origin, &record);
    if (kernel->sockets != NULL)
        follow_sockets(kernel, event, &origin, &record, verdict != TL_VERDICT_DROP);
    if (kernel->files != NULL && verdict != TL_VERDICT_DROP)
        tl_file_calls_add_record(kernel->files, event, &origin, &record, (gint64)(origin.time - kernel->time_zero));
    if (verdict == TL_VERDICT_DROP || verdict == TL_VERDICT_KEEP_INTERNAL || !is_asked_for(kernel, &record, &origin))
        return;

    /* A process can be moved into a cgroup at any time. What an exec replaces is of no interest. */
    gboolean is_exec = record.type == PERF_RECORD_COMM && record.misc & PERF_RECORD_MISC_COMM_EXEC;
    gboolean is_first_exec = is_exec && !mark_described(kernel, origin.pid);
    if (verdict == TL_VERDICT_KEEP_NON_MEMBER)
        name_waker(kernel, &origin);
    else if (event->role != TL_ROLE_WAKEUP && record.type != PERF_RECORD_LOST &&
             origin.pid != tl_target_get_command_pid(kernel->base.context->target))
        describe(kernel, origin.pid);
    if (kernel->unwinder != NULL && record.type == PERF_RECORD_SAMPLE)
        tl_live_unwinder_complete(kernel->unwinder, event, &origin, &record);
    tl_perf_decoder_add(kernel->decoder, record);

    if (record.type == PERF_RECORD_SAMPLE) {
        event->has_spoken = TRUE;
    } else if (record.type == PERF_RECORD_LOST) {
        tl_cursor_take(&record.body, 8);
        kernel->n_lost += tl_cursor_u64(&record.body);
    } else if (record.type == PERF_RECORD_FORK) {
        follow_fork(kernel, record.body);
    } else if (is_exec) {
        follow_exec(kernel, &origin, is_first_exec);
    }
}

static void take(TlPerfRecord record, gpointer data)
{
    Kernel *kernel = data;
    TlPerfRecord trimmed = record;
    TlPerfOrigin origin;
    tl_perf_setup_read_origin(kernel->events.setup, &trimmed, &origin);
    tl_perf_order_push(kernel->order, &record, origin.time);
}

static gboolean create_rings(Kernel *kernel, GError **error)
{
    const TlSourceContext *context = kernel->base.context;
    gboolean has_samples = kernel->options.sample_hz != 0, has_waits = kernel->options.switch_stacks;
    kernel->events.rings = tl_rings_new(
        context->access, (has_waits ? TL_RINGS_SHARE_LIMIT : 0) | (has_samples ? TL_RINGS_LARGE_RECORDS : 0), error);
    if (kernel->events.rings == NULL)
        return FALSE;
    if (has_samples || has_waits)
        kernel->unwinder =
            tl_live_unwinder_new(context, &kernel->events, has_samples ? kernel->first : NULL, has_waits);
    return TRUE;
}

static gboolean begin_recording(Kernel *kernel, GError **error)
{
    const TlSourceContext *context = kernel->base.context;
    if ((kernel->events.rings == NULL && !create_rings(kernel, error)) ||
        !tl_attachment_open(&kernel->attachment, kernel->first, error))
        return FALSE;
    if (!kernel->is_started)
        tl_source_context_restart_clock(context);
    /* The events start before the processes are described, so that no change falls between the two. */
    if (!tl_kernel_events_start(&kernel->events, error))
        return FALSE;
    TlSink *sink = kernel->unwinder != NULL ? tl_live_unwinder_get_sink(kernel->unwinder) : context->sink;
    /* Records are stamped by the machine's clock, whatever our time namespace. */
    kernel->time_zero = context->origin - (guint64)tl_procfs_read_clock_offset(getpid());
    kernel->order = tl_perf_order_new(deliver, kernel);
    kernel->decoder =
        tl_perf_decoder_new(kernel->events.setup, sink, context->source, context->tracker, kernel->time_zero);
    kernel->existing = tl_existing_new(context, kernel->decoder);

    if (kernel->files != NULL && tl_target_is_held(context->target))
        tl_file_calls_add_command(kernel->files, tl_target_get_command_pid(context->target));

    if (kernel->attachment.reach != TL_REACH_THREADS)
        tl_attachment_list_members(&kernel->attachment);
    g_autoptr(GArray) pids = tl_target_list_members(context->target);
    for (guint i = 0; i < pids->len && !tl_target_is_held(context->target) && !context->providers_only; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        if (kernel->attachment.reach != TL_REACH_THREADS || tl_members_has(kernel->attachment.members, pid))
            describe(kernel, pid);
        tl_rings_drain(kernel->events.rings, take, kernel);
    }
    return TRUE;
}

/* Switch records give the times in any case. Tracepoints add why a thread left, and who woke it. */
static gboolean add_scheduling(Kernel *kernel, GError **error)
{
    guint32 stacks = kernel->options.switch_stacks ? TL_PERF_EVENT_STACKS : 0;
    TlKernelEvent *change = tl_kernel_events_add_tracepoint(&kernel->events, "sched:sched_switch", error);
    if (change != NULL)
        change->spec.flags |= stacks;
    else if (stacks != 0)
        tl_kernel_events_add(&kernel->events, TL_PERF_EVENT_BLOCKING, stacks, 0);
    return change != NULL && tl_kernel_events_add_tracepoint(&kernel->events, "sched:sched_waking", error) != NULL &&
           tl_kernel_events_add_tracepoint(&kernel->events, "sched:sched_wakeup_new", error) != NULL;
}

static void check_samples(Kernel *kernel)
{
    const TlSourceContext *context = kernel->base.context;
    g_autoptr(GError) error = NULL;
    if (kernel->first->spec.flags & TL_PERF_EVENT_USER_ONLY) {
        tl_attachment_warn(&kernel->attachment, N_("Time spent in the kernel has no CPU samples."), NULL);
        return;
    }
    int kallsyms = tl_access_open_kallsyms(context->access, &error);
    if (kallsyms >= 0) {
        close(kallsyms);
    } else {
        g_autofree char *cause = tl_error_dup_phrase(error);
        tl_source_context_warn(context, TL_FAULT_NOTE,
                               N_("The kernel's functions have no names (see the setting kernel.kptr_restrict). %s."),
                               cause);
    }
}

static gboolean start(TlLiveSource *source, GError **error)
{
    Kernel *kernel = (Kernel *)source;
    const TlKernelOptions *options = &kernel->options;
    TlAttachment *attachment = &kernel->attachment;

    if (options->sockets || options->io)
        kernel->sockets = tl_sockets_new(source->context, &kernel->events, options->io);
    g_autoptr(GError) no_files = NULL;
    if (options->io)
        kernel->files = tl_file_calls_new(source->context, &kernel->events, &no_files);

    /* Forks and maps alone are not worth a password, or a warning: /proc tells of most of them. */
    attachment->is_optional = options->sample_hz == 0 && !options->switches && kernel->events.list->len == 0;
    guint32 flags = TL_PERF_EVENT_TASKS | (options->switches ? TL_PERF_EVENT_SWITCHES : 0);
    if (options->sample_hz == 0)
        kernel->first = tl_kernel_events_add(&kernel->events, TL_PERF_EVENT_QUIET, flags | TL_PERF_EVENT_USER_ONLY, 0);
    else
        kernel->first = tl_kernel_events_add(&kernel->events, TL_PERF_EVENT_CPU, flags | TL_PERF_EVENT_STACKS,
                                             TL_NS_PER_SECOND / MIN(options->sample_hz, TL_KERNEL_MAX_SAMPLE_HZ));
    g_autoptr(GError) no_wakers = NULL;
    g_autoptr(GError) failure = NULL;
    if (options->switches)
        add_scheduling(kernel, &no_wakers);
    tl_access_hold_back(source->context->access, attachment->is_optional);
    gboolean is_needed = !attachment->is_optional || !source->context->providers_only;
    if (!is_needed || !begin_recording(kernel, &failure))
        tl_source_context_restart_clock(source->context);
    kernel->is_started = TRUE;
    tl_access_hold_back(source->context->access, FALSE);

    if (failure != NULL)
        tl_attachment_warn(attachment,
                           N_("The kernel's events are missing: there are no CPU samples, switches or tracepoints."),
                           failure);
    if (failure == NULL && no_files != NULL)
        tl_attachment_warn(attachment, N_("Reads and writes of files are missing."), no_files);
    if (failure == NULL && no_wakers != NULL)
        tl_attachment_warn(attachment, N_("Wakers are missing, and the wait for a processor counts as blocked."),
                           no_wakers);
    if (failure == NULL && options->sample_hz != 0)
        check_samples(kernel);
    attachment->is_optional = FALSE;
    return TRUE;
}

static gboolean is_usable(const TlKernelEvent *event)
{
    return event->fds->len > 0;
}

static gboolean fail_for_rights(const Kernel *kernel, const GError *cause, const char *name, GError **error)
{
    gboolean is_denied = g_error_matches(cause, G_IO_ERROR, G_IO_ERROR_PERMISSION_DENIED);
    g_autofree char *advice = tl_access_dup_advice(kernel->base.context->access);
    return tl_fail(error, TL_ERROR_IO, N_("Cannot record %s. %s"), name, is_denied ? advice : cause->message);
}

static gboolean fail_for_spelling(const Kernel *kernel, const GError *cause, const char *name, GError **error)
{
    g_auto(GStrv) known = tl_access_list_tracepoints(kernel->base.context->access, NULL);
    for (guint i = 0; known != NULL && known[i] != NULL; i++) {
        if (g_ascii_strcasecmp(known[i], name) == 0)
            return tl_fail(error, TL_ERROR_USAGE, _("%s, but it has %s"), cause->message, known[i]);
    }
    return tl_fail(error, TL_ERROR_USAGE, "%s", cause->message);
}

static gboolean add_provider(TlLiveSource *source, const TlProviderSpec *spec, GError **error)
{
    Kernel *kernel = (Kernel *)source;
    g_autoptr(GError) failure = NULL;
    TlKernelEvent *event = tl_kernel_events_add_tracepoint(&kernel->events, spec->name, &failure);
    if (g_error_matches(failure, G_IO_ERROR, G_IO_ERROR_NOT_FOUND))
        return fail_for_spelling(kernel, failure, spec->name, error);
    if (event == NULL && kernel->is_started)
        return fail_for_rights(kernel, failure, spec->name, error);
    if (event == NULL) {
        g_autofree char *lack = tl_phrase_new(N_("The tracepoint %s is missing."), spec->name);
        tl_attachment_warn(&kernel->attachment, lack, failure);
        return TRUE;
    }

    if (event->attr == NULL)
        tl_owners_add_event(&kernel->events, event);
    if (spec->stacks && event->attr == NULL)
        event->spec.flags |= TL_PERF_EVENT_STACKS;
    if (spec->stacks && !(event->spec.flags & TL_PERF_EVENT_STACKS))
        return tl_fail(error, TL_ERROR_USAGE, _("%s is being recorded already, and stacks cannot be added"),
                       spec->name);
    if (kernel->is_started && !kernel->events.are_started && !begin_recording(kernel, &failure))
        return fail_for_rights(kernel, failure, spec->name, error);
    if (kernel->is_started && !is_usable(event) && !tl_attachment_open_late(&kernel->attachment, event, &failure))
        return fail_for_rights(kernel, failure, spec->name, error);
    for (guint i = 0; kernel->is_started && i < kernel->events.list->len; i++) {
        TlKernelEvent *needed = tl_kernel_events_get(&kernel->events, i);
        if ((needed->role == TL_ROLE_CREATION || needed->role == TL_ROLE_STEP) && !is_usable(needed) &&
            !tl_attachment_open_late(&kernel->attachment, needed, &failure))
            return fail_for_rights(kernel, failure, spec->name, error);
    }
    event->is_provider = TRUE;
    return TRUE;
}

static void add_rings(const TlRings *rings, GArray *fds)
{
    for (guint i = 0; rings != NULL && i < rings->rings->len; i++)
        g_array_append_vals(fds, &(struct pollfd){tl_rings_get(rings, i)->fd, POLLIN}, 1);
}

static void add_fds(TlLiveSource *source, GArray *fds)
{
    Kernel *kernel = (Kernel *)source;
    if (kernel->events.are_started)
        add_rings(kernel->events.rings, fds);
    if (kernel->events.are_started && kernel->unwinder != NULL)
        add_rings(tl_live_unwinder_get_wait_rings(kernel->unwinder), fds);
}

static void dispatch(TlLiveSource *source, const struct pollfd *fds, guint n_fds)
{
    Kernel *kernel = (Kernel *)source;
    const TlSourceContext *context = source->context;
    gint64 now = tl_source_context_get_now(context);
    gboolean is_due = now - kernel->read_at >= MIN_READ_INTERVAL_NS;
    for (guint i = 0; i < n_fds; i++)
        is_due |= fds[i].revents != 0;
    if (!kernel->events.are_started || !is_due)
        return;
    kernel->read_at = now;
    tl_rings_drain(kernel->events.rings, take, kernel);
    tl_perf_order_flush(kernel->order, kernel->time_zero + (guint64)now - SETTLE_NS);
    gint64 complete = kernel->files != NULL ? tl_file_calls_flush(kernel->files, now - SETTLE_NS) : now - SETTLE_NS;
    kernel->complete_time = MAX(kernel->complete_time, complete);
    if (kernel->unwinder != NULL)
        tl_live_unwinder_skip(kernel->unwinder, kernel->time_zero + (guint64)now - SETTLE_NS);

    if (now - kernel->followed_at >= FOLLOW_INTERVAL_NS) {
        tl_attachment_follow_processors(&kernel->attachment, kernel->followed_at);
        tl_attachment_follow_cgroup(&kernel->attachment);
        kernel->followed_at = now;
    }
    if (now - kernel->pruned_at >= PRUNE_INTERVAL_NS) {
        kernel->pruned_at = now;
        g_autoptr(GArray) pids =
            tl_target_get_cgroup_fd(context->target) >= 0 && kernel->attachment.reach == TL_REACH_TARGET
                ? tl_target_list_members(context->target)
                : NULL;
        tl_members_prune(kernel->attachment.members, pids);
        if (kernel->unwinder != NULL)
            tl_live_unwinder_prune(kernel->unwinder);
    }
}

static gint64 get_complete_time(TlLiveSource *source)
{
    const Kernel *kernel = (Kernel *)source;
    return kernel->is_started && !kernel->events.are_started ? G_MAXINT64 : kernel->complete_time;
}

static guint64 get_n_lost(TlLiveSource *source)
{
    return ((Kernel *)source)->n_lost;
}

static void list_silent(TlLiveSource *source, GPtrArray *names)
{
    const Kernel *kernel = (Kernel *)source;
    for (guint i = 0; i < kernel->events.list->len; i++) {
        const TlKernelEvent *event = g_ptr_array_index(kernel->events.list, i);
        if (event->is_provider && is_usable(event) && !event->has_spoken && event->n_in_interrupts == 0)
            g_ptr_array_add(names, g_strdup(event->name));
    }
}

/* The kernel reports a loss with the next record that fits, and for the last loss there may be none. */
static void count_last_losses(Kernel *kernel)
{
    const TlSourceContext *context = kernel->base.context;
    const TlRings *rings = kernel->events.rings;
    TlFault fault = {.kind = TL_FAULT_LOST_EVENTS,
                     .source = context->source,
                     .start = kernel->stopped_at,
                     .end = kernel->stopped_at,
                     .detail = N_("a ring buffer was full")};
    guint64 total;
    if (tl_kernel_events_count_lost(&kernel->events, &total)) {
        fault.count = total - MIN(total, kernel->n_lost);
        kernel->n_lost += fault.count;
    } else {
        fault.kind = TL_FAULT_LOST_BUFFERS;
        for (guint i = 0; i < rings->rings->len; i++)
            fault.count += tl_rings_get(rings, i)->was_full;
    }
    if (fault.count == 0)
        return;
    for (guint i = 0; i < rings->rings->len; i++) {
        const TlRing *ring = tl_rings_get(rings, i);
        if (!ring->was_full)
            continue;
        fault.start = MIN(fault.start, kernel->processors[ring->cpu].last_record);
        add_loss(kernel, ring->cpu, kernel->stopped_at);
    }
    tl_catalog_add_fault(context->sink->catalog, &fault);
}

static void report_interrupts(const Kernel *kernel)
{
    for (guint i = 0; i < kernel->events.list->len; i++) {
        const TlKernelEvent *event = tl_kernel_events_get(&kernel->events, i);
        if (event->n_in_interrupts > 0)
            tl_source_context_warn(kernel->base.context, TL_FAULT_NOTE,
                                   N_("The tracepoint %s also fired in interrupts, which may be on behalf of any "
                                      "process. Those events are recorded only for the whole machine (--all)."),
                                   event->name);
    }
}

static void begin_stop(TlLiveSource *source)
{
    Kernel *kernel = (Kernel *)source;
    if (!kernel->events.are_started)
        return;
    gint64 last_recorded = tl_source_context_get_now(source->context);
    tl_kernel_events_stop(&kernel->events);
    kernel->stopped_at = tl_source_context_get_now(source->context);
    tl_rings_drain(kernel->events.rings, take, kernel);
    tl_perf_order_flush(kernel->order, G_MAXUINT64);
    if (kernel->files != NULL)
        tl_file_calls_finish(kernel->files, last_recorded);
    count_last_losses(kernel);
    report_interrupts(kernel);
}

static void finish(TlLiveSource *source)
{
    Kernel *kernel = (Kernel *)source;
    begin_stop(source);
    if (kernel->decoder != NULL)
        tl_perf_decoder_finish(kernel->decoder);
    if (kernel->unwinder != NULL)
        tl_live_unwinder_finish(kernel->unwinder);
}

static void kernel_free(TlLiveSource *source)
{
    Kernel *kernel = (Kernel *)source;
    g_clear_pointer(&kernel->existing, tl_existing_free);
    g_clear_pointer(&kernel->decoder, tl_perf_decoder_free);
    g_clear_pointer(&kernel->order, tl_perf_order_free);
    tl_attachment_clear(&kernel->attachment);
    tl_kernel_events_clear(&kernel->events);
    g_clear_pointer(&kernel->unwinder, tl_live_unwinder_free);
    g_clear_pointer(&kernel->sockets, tl_sockets_free);
    g_clear_pointer(&kernel->files, tl_file_calls_free);
    g_hash_table_unref(kernel->writers);
    g_array_unref(kernel->described);
    g_free(kernel);
}

TlLiveSource *tl_kernel_source_new(const TlSourceContext *context, const TlKernelOptions *options)
{
    static const TlLiveSourceClass class = {
        .add_provider = add_provider,
        .start = start,
        .add_fds = add_fds,
        .dispatch = dispatch,
        .get_complete_time = get_complete_time,
        .get_n_lost = get_n_lost,
        .list_silent = list_silent,
        .begin_stop = begin_stop,
        .finish = finish,
        .free = kernel_free,
    };
    Kernel *kernel = g_new0(Kernel, 1);
    kernel->base = (TlLiveSource){&class, context};
    kernel->options = *options;
    kernel->complete_time = -SETTLE_NS;
    kernel->described = g_array_new(FALSE, TRUE, sizeof(pid_t));
    kernel->writers = g_hash_table_new(NULL, NULL);
    tl_kernel_events_init(&kernel->events, context->access);
    TlMembers *members = tl_members_new(&kernel->events, tl_target_get_kind(context->target) == TL_TARGET_MACHINE);
    kernel->attachment =
        (TlAttachment){context, &kernel->events, members, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    tl_tracker_allow_late_starts(context->tracker);
    return &kernel->base;
}
