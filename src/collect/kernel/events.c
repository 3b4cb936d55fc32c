#include "collect/kernel/events.h"

#include "collect/helper/operations.h"

#include <sys/ioctl.h>

#define SAMPLE_STACK 40 /* the offset in a sample, as tl_helper_describe_event() has the kernel write it */

static void close_descriptor(gpointer descriptor)
{
    close(((TlKernelDescriptor *)descriptor)->fd);
}

static void event_free(gpointer data)
{
    TlKernelEvent *event = data;
    g_array_unref(event->fds);
    g_free(event->name);
    g_free(event);
}

void tl_kernel_events_init(TlKernelEvents *events, TlAccess *access)
{
    *events = (TlKernelEvents){
        .access = access,
        .setup = tl_perf_setup_new(),
        .list = g_ptr_array_new_with_free_func(event_free),
        .by_attr = g_ptr_array_new(),
    };
}

void tl_kernel_events_clear(TlKernelEvents *events)
{
    g_ptr_array_unref(events->by_attr);
    g_ptr_array_unref(events->list);
    g_clear_pointer(&events->rings, tl_rings_free);
    tl_perf_setup_free(events->setup);
    tl_id_map_clear(&events->roots);
}

TlKernelEvent *tl_kernel_events_add(TlKernelEvents *events, TlPerfEventKind kind, guint32 flags, guint64 config)
{
    TlKernelEvent *event = g_new0(TlKernelEvent, 1);
    event->spec = (TlPerfEventSpec){kind, flags, config};
    event->fds = g_array_new(FALSE, FALSE, sizeof(TlKernelDescriptor));
    g_array_set_clear_func(event->fds, close_descriptor);
    g_ptr_array_add(events->list, event);
    return event;
}

static TlKernelRole get_role(const char *name)
{
    static const char *const wakeups[] = {"sched:sched_waking", "sched:sched_wakeup", "sched:sched_wakeup_new", NULL};
    return g_str_equal(name, "sched:sched_switch") ? TL_ROLE_SWITCH
           : g_strv_contains(wakeups, name)        ? TL_ROLE_WAKEUP
                                                   : TL_ROLE_OTHER;
}

TlKernelEvent *tl_kernel_events_add_tracepoint(TlKernelEvents *events, const char *name, GError **error)
{
    for (guint i = 0; i < events->list->len; i++) {
        TlKernelEvent *event = g_ptr_array_index(events->list, i);
        if (g_strcmp0(event->name, name) == 0)
            return event;
    }
    const char *colon = strchrnul(name, ':');
    g_autofree char *system = g_strndup(name, (gsize)(colon - name));
    g_autofree char *format = tl_access_read_tracepoint_format(events->access, system, colon + (*colon != '\0'), error);
    if (format == NULL)
        return NULL;
    const TlPerfTracepoint *tracepoint =
        tl_perf_setup_add_format(events->setup, system, format, strlen(format), sizeof(long));
    if (tracepoint == NULL) {
        tl_fail(error, TL_ERROR_UNSUPPORTED, N_("The format of the tracepoint %s is not understood"), name);
        return NULL;
    }
    TlKernelEvent *event =
        tl_kernel_events_add(events, TL_PERF_EVENT_TRACEPOINT, 0, tl_perf_tracepoint_get_id(tracepoint));
    event->role = get_role(name);
    event->name = g_strdup(name);
    event->tracepoint = tracepoint;
    return event;
}

TlCursor tl_kernel_event_take_stack(const TlKernelEvent *event, TlCursor *body)
{
    tl_cursor_take(body, SAMPLE_STACK);
    guint64 depth = event->spec.flags & TL_PERF_EVENT_STACKS ? tl_cursor_u64(body) : 0;
    return tl_cursor_sub(body, MIN(depth, TL_PERF_MAX_RECORD) * 8);
}

TlCursor tl_kernel_event_get_data(const TlKernelEvent *event, const TlPerfRecord *sample)
{
    TlCursor rest = sample->body;
    tl_kernel_event_take_stack(event, &rest);
    return tl_cursor_sub(&rest, tl_cursor_u32(&rest));
}

guint64 tl_kernel_event_read_number(const TlKernelEvent *event, TlCursor data, const char *name)
{
    TlCursor field = tl_perf_tracepoint_find_field(event->tracepoint, name, data);
    return tl_cursor_uint(&field, (guint)MIN(tl_cursor_left(&field), 8));
}

guint tl_kernel_event_read_user_stack(const TlKernelEvent *event, const TlPerfRecord *sample,
                                      guint64 frames[TL_KERNEL_MAX_USER_FRAMES])
{
    TlCursor body = sample->body, stack = tl_kernel_event_take_stack(event, &body);
    gboolean is_user = FALSE;
    guint count = 0;
    while (tl_cursor_left(&stack) >= 8 && count < TL_KERNEL_MAX_USER_FRAMES) {
        guint64 address = tl_cursor_u64(&stack);
        if (address >= (guint64)PERF_CONTEXT_MAX)
            is_user = address == (guint64)PERF_CONTEXT_USER;
        else if (is_user && address != 0)
            frames[count++] = address;
    }
    return count;
}

static gboolean register_attr(TlKernelEvents *events, TlKernelEvent *event, GError **error)
{
    struct perf_event_attr attr;
    if (event->attr != NULL)
        return TRUE;
    TlPerfEventSpec decoded = event->spec;
    decoded.flags &= ~(guint32)TL_PERF_EVENT_COPY_SIZE; /* the unwinder removes the copy before the decoder sees it */
    tl_helper_describe_event(&decoded, &attr);
    event->attr = tl_perf_setup_add_attr(events->setup, &attr, sizeof attr);
    if (event->attr == NULL)
        return tl_fail(error, TL_ERROR_LIMIT, N_("Too many kernel events were asked for"));
    g_ptr_array_add(events->by_attr, event);
    return TRUE;
}

static gboolean connect_to_ring(const TlKernelDescriptor *descriptor, GError **error)
{
    return ioctl(descriptor->fd, PERF_EVENT_IOC_SET_OUTPUT, descriptor->ring_fd) == 0 ||
           tl_fail_errno(error, N_("Cannot give a perf event its buffer"));
}

static gboolean open_on_ring(TlKernelEvents *events, TlKernelEvent *event, const TlRing *ring, pid_t tid, int cgroup_fd,
                             gboolean is_root, GError **error)
{
    TlPerfEventSpec spec = event->spec;
    spec.tid = tid;
    spec.cpu = ring->cpu;
    int fd = tl_access_open_perf_event(events->access, &spec, cgroup_fd, error);
    if (fd < 0)
        return FALSE;
    TlKernelDescriptor descriptor = {fd, ring->fd};
    g_array_append_val(event->fds, descriptor);
    guint64 id;
    if (ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
        return tl_fail_errno(error, N_("Cannot give a perf event its buffer"));
    if (!register_attr(events, event, error))
        return FALSE;
    tl_perf_setup_add_id(events->setup, event->attr, id);
    if (is_root)
        tl_id_map_set(&events->roots, id, (guint32)tid);
    return !events->are_started || connect_to_ring(&descriptor, error);
}

gboolean tl_kernel_events_open(TlKernelEvents *events, TlKernelEvent *event, pid_t tid, int cgroup_fd, int cpu,
                               GError **error)
{
    guint n_before = event->fds->len;
    const TlRings *rings = event->own_rings != NULL ? event->own_rings : events->rings;
    for (guint i = 0; i < rings->rings->len; i++) {
        const TlRing *ring = tl_rings_get(rings, i);
        /* Only a thread's events can be opened on a processor that has gone offline. */
        gboolean is_wanted = cpu >= 0 ? ring->cpu == cpu : tid > 0 || !ring->is_offline;
        if (!is_wanted || open_on_ring(events, event, ring, tid, cgroup_fd, tid > 0 && cpu < 0, error))
            continue;
        g_array_set_size(event->fds, n_before);
        return FALSE;
    }
    return TRUE;
}

gboolean tl_kernel_events_start(TlKernelEvents *events, GError **error)
{
    for (guint e = 0; e < events->list->len; e++) {
        const GArray *fds = tl_kernel_events_get(events, e)->fds;
        for (guint i = 0; i < fds->len; i++) {
            if (!connect_to_ring(&g_array_index(fds, TlKernelDescriptor, i), error)) {
                tl_kernel_events_stop(events);
                return FALSE;
            }
        }
    }
    events->are_started = TRUE;
    return TRUE;
}

void tl_kernel_events_stop(TlKernelEvents *events)
{
    events->are_started = FALSE;
    for (guint e = 0; e < events->list->len; e++) {
        const GArray *fds = tl_kernel_events_get(events, e)->fds;
        for (guint i = 0; i < fds->len; i++)
            ioctl(g_array_index(fds, TlKernelDescriptor, i).fd, PERF_EVENT_IOC_DISABLE, 0);
    }
}

gboolean tl_kernel_events_count_lost(const TlKernelEvents *events, guint64 *count)
{
    *count = 0;
    for (guint e = 0; e < events->list->len; e++) {
        const TlKernelEvent *event = g_ptr_array_index(events->list, e);
        for (guint i = 0; i < event->fds->len && event->own_rings == NULL; i++) {
            guint64 values[2];
            if (read(g_array_index(event->fds, TlKernelDescriptor, i).fd, values, sizeof values) != sizeof values)
                return FALSE;
            *count += values[1];
        }
    }
    return TRUE;
}
