#include "collect/kernel/files.h"

#include "collect/kernel/descriptors.h"

#include <fcntl.h>

typedef enum {
    ACTION_READ,
    ACTION_WRITE,
    ACTION_FLUSH,
    N_TYPES,
    ACTION_COPY = N_TYPES, /* reads `fd` and writes `other` */
    ACTION_OPEN,           /* the name is `other`, relative to `fd` */
    ACTION_DUPLICATE,      /* `other`, if given, is closed first */
    ACTION_CONTROL,
    ACTION_ENTER_BY_NAME, /* changes the working directory, like the next */
    ACTION_ENTER,
    ACTION_CLOSE, /* up to `other`, if given */
} Action;

static const char *const layouts[N_TYPES] = {
    [ACTION_READ] = "provider file\nevent 1 v0 Read path:astr result:i64 duration_ns:u64\n",
    [ACTION_WRITE] = "provider file\nevent 2 v0 Write path:astr result:i64 duration_ns:u64\n",
    [ACTION_FLUSH] = "provider file\nevent 3 v0 Flush path:astr result:i64 duration_ns:u64\n",
};

typedef struct {
    const char *name;
    Action action;
    const char *fd; /* this and the next are fields of the tracepoint at its entry, or NULL */
    const char *other;
} SystemCall;

static const SystemCall system_calls[] = {
    {"close", ACTION_CLOSE, "fd"},
    {"close_range", ACTION_CLOSE, "fd", "max_fd"},
    {"dup", ACTION_DUPLICATE, "fildes"},
    {"dup2", ACTION_DUPLICATE, "oldfd", "newfd"},
    {"dup3", ACTION_DUPLICATE, "oldfd", "newfd"},
    {"fcntl", ACTION_CONTROL, "fd", "cmd"},
    {"chdir", ACTION_ENTER_BY_NAME, NULL, "__filename_val"},
    {"fchdir", ACTION_ENTER, "fd"},
    {"open", ACTION_OPEN, NULL, "__filename_val"},
    {"creat", ACTION_OPEN, NULL, "__pathname_val"},
    {"openat", ACTION_OPEN, "dfd", "__filename_val"},
    {"openat2", ACTION_OPEN, "dfd", "__filename_val"},
    {"read", ACTION_READ, "fd"},
    {"readv", ACTION_READ, "fd"},
    {"pread64", ACTION_READ, "fd"},
    {"preadv", ACTION_READ, "fd"},
    {"preadv2", ACTION_READ, "fd"},
    {"write", ACTION_WRITE, "fd"},
    {"writev", ACTION_WRITE, "fd"},
    {"pwrite64", ACTION_WRITE, "fd"},
    {"pwritev", ACTION_WRITE, "fd"},
    {"pwritev2", ACTION_WRITE, "fd"},
    {"fsync", ACTION_FLUSH, "fd"},
    {"fdatasync", ACTION_FLUSH, "fd"},
    {"sendfile64", ACTION_COPY, "in_fd", "out_fd"},
    {"copy_file_range", ACTION_COPY, "fd_in", "fd_out"},
};

/* The call that a thread is in. */
typedef struct {
    const SystemCall *call;
    gint64 start;
    TlOpenFile *file;
    TlOpenFile *destination; /* of a copy, or NULL */
} OpenCall;

/* A call that has returned, and waits until its path is certain. */
typedef struct {
    TlOpenFile *file;
    Action action;
    guint32 thread;
    gint64 time;
    gint64 duration;
    gint64 result;
    gboolean may_follow_loss;
    guint n_frames;
    guint64 frames[];
} Transfer;

struct TlFileCalls {
    const TlSourceContext *context;
    const TlKernelEvent *entries[G_N_ELEMENTS(system_calls)]; /* NULL where the kernel lacks it, like `exits` */
    const TlKernelEvent *exits[G_N_ELEMENTS(system_calls)];
    TlDescriptors *descriptors;
    GHashTable *open_calls; /* tid -> OpenCall */
    GQueue transfers;
    guint32 types[N_TYPES]; /* index + 1, or 0 */
    GByteArray *payload;
};

static void free_open_call(gpointer data)
{
    OpenCall *open = data;
    tl_open_file_unref(open->file);
    g_clear_pointer(&open->destination, tl_open_file_unref);
    g_free(open);
}

static void free_transfer(gpointer data)
{
    tl_open_file_unref(((Transfer *)data)->file);
    g_free(data);
}

static TlKernelEvent *add_tracepoint(TlKernelEvents *events, const char *side, guint index, GError **error)
{
    g_autofree char *name = g_strconcat("syscalls:sys_", side, "_", system_calls[index].name, NULL);
    TlKernelEvent *event = tl_kernel_events_add_tracepoint(events, name, error);
    if (event != NULL)
        event->file_call = index + 1;
    else
        g_debug("Files are recorded without the tracepoint %s", name);
    return event;
}

TlFileCalls *tl_file_calls_new(const TlSourceContext *context, TlKernelEvents *events, GError **error)
{
    if (add_tracepoint(events, "enter", 0, error) == NULL)
        return NULL;
    TlFileCalls *calls = g_new(TlFileCalls, 1);
    *calls = (TlFileCalls){
        .context = context,
        .descriptors = tl_descriptors_new(context),
        .open_calls = g_hash_table_new_full(NULL, NULL, NULL, free_open_call),
        .payload = g_byte_array_new(),
    };
    for (guint i = 0; i < G_N_ELEMENTS(system_calls); i++) {
        Action action = system_calls[i].action;
        calls->entries[i] = add_tracepoint(events, "enter", i, NULL);
        TlKernelEvent *exit = action != ACTION_CLOSE ? add_tracepoint(events, "exit", i, NULL) : NULL;
        if (exit != NULL && action <= ACTION_COPY)
            exit->spec.flags |= TL_PERF_EVENT_STACKS;
        calls->exits[i] = exit;
    }
    return calls;
}

void tl_file_calls_add_command(TlFileCalls *calls, pid_t pid)
{
    tl_open_file_unref(tl_descriptors_ref_file(calls->descriptors, pid, AT_FDCWD));
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        tl_open_file_unref(tl_descriptors_ref_file(calls->descriptors, pid, fd));
}

void tl_file_calls_free(TlFileCalls *calls)
{
    g_queue_clear_full(&calls->transfers, free_transfer);
    g_hash_table_unref(calls->open_calls);
    tl_descriptors_free(calls->descriptors);
    g_byte_array_unref(calls->payload);
    g_free(calls);
}

static int read_int(const TlKernelEvent *event, TlCursor data, const char *field)
{
    return (int)tl_kernel_event_read_number(event, data, field);
}

/* NULL if the kernel does not give the name, could not read it, or cut it short. */
static char *read_name(const TlKernelEvent *event, TlCursor data, const char *field)
{
    TlCursor text = tl_perf_tracepoint_find_field(event->tracepoint, field, data);
    g_autofree char *name = tl_cursor_left(&text) > 0 ? g_strndup((const char *)text.at, tl_cursor_left(&text)) : NULL;
    return name != NULL && *name != '\0' && !g_str_has_suffix(name, "...") ? g_steal_pointer(&name) : NULL;
}

static void enter_call(TlFileCalls *calls, const TlKernelEvent *event, const TlPerfOrigin *origin, TlCursor data,
                       gint64 time)
{
    const SystemCall *call = &system_calls[event->file_call - 1];
    TlDescriptors *descriptors = calls->descriptors;
    int fd = call->fd != NULL ? read_int(event, data, call->fd) : AT_FDCWD;
    gboolean has_name = call->action == ACTION_OPEN || call->action == ACTION_ENTER_BY_NAME;
    int other = call->other != NULL && !has_name ? read_int(event, data, call->other) : -1;
    g_hash_table_remove(calls->open_calls, GINT_TO_POINTER(origin->tid));
    if ((fd < 0 && !has_name) || (call->action == ACTION_CONTROL && other != F_DUPFD && other != F_DUPFD_CLOEXEC))
        return;
    if (call->action == ACTION_CLOSE) {
        if (call->other != NULL)
            tl_descriptors_close_range(descriptors, origin->pid, fd, (guint32)other);
        else
            tl_descriptors_set(descriptors, origin->pid, fd, NULL);
        return;
    }

    g_autofree char *name = has_name ? read_name(event, data, call->other) : NULL;
    OpenCall *open = g_new(OpenCall, 1);
    *open = (OpenCall){call, time,
                       has_name ? tl_descriptors_new_file(descriptors, origin->pid, fd, name)
                                : tl_descriptors_ref_file(descriptors, origin->pid, fd)};
    g_hash_table_insert(calls->open_calls, GINT_TO_POINTER(origin->tid), open);
    if (call->action == ACTION_COPY && other >= 0)
        open->destination = tl_descriptors_ref_file(descriptors, origin->pid, other);
    else if (call->action == ACTION_DUPLICATE && other >= 0)
        tl_descriptors_set(descriptors, origin->pid, other, NULL);
}

static void exit_call(TlFileCalls *calls, const TlKernelEvent *event, const TlPerfOrigin *origin,
                      const TlPerfRecord *record, gint64 time)
{
    const OpenCall *open = g_hash_table_lookup(calls->open_calls, GINT_TO_POINTER(origin->tid));
    if (open == NULL || open->call != &system_calls[event->file_call - 1])
        return;
    Action action = open->call->action;
    gint64 result = (gint64)tl_kernel_event_read_number(event, tl_kernel_event_get_data(event, record), "ret");
    if (action > ACTION_COPY && result >= 0)
        tl_descriptors_set(calls->descriptors, origin->pid, action >= ACTION_ENTER_BY_NAME ? AT_FDCWD : (int)result,
                           open->file);

    TlOpenFile *files[] = {open->file, open->destination};
    for (guint i = 0; action <= ACTION_COPY && i < G_N_ELEMENTS(files) && files[i] != NULL; i++) {
        guint64 frames[TL_KERNEL_MAX_USER_FRAMES];
        guint n_frames = tl_kernel_event_read_user_stack(event, record, frames);
        Transfer *transfer = g_malloc(sizeof(Transfer) + n_frames * sizeof *frames);
        *transfer = (Transfer){
            .file = tl_open_file_ref(files[i]),
            .action = action != ACTION_COPY ? action
                      : i == 0              ? ACTION_READ
                                            : ACTION_WRITE,
            .thread = tl_tracker_get_thread(calls->context->tracker, origin->pid, origin->tid),
            .time = time,
            .duration = time - open->start,
            .result = result,
            .n_frames = n_frames,
        };
        memcpy(transfer->frames, frames, n_frames * sizeof *frames);
        g_queue_push_tail(&calls->transfers, transfer);
    }
    g_hash_table_remove(calls->open_calls, GINT_TO_POINTER(origin->tid));
}

/* A loss is reported only when it is over, so the calls just before the report are in doubt too. */
static void follow_loss(TlFileCalls *calls)
{
    for (const GList *link = calls->transfers.head; link != NULL; link = link->next)
        ((Transfer *)link->data)->may_follow_loss = TRUE;
    g_hash_table_remove_all(calls->open_calls);
    tl_descriptors_forget(calls->descriptors);
}

void tl_file_calls_add_record(TlFileCalls *calls, const TlKernelEvent *event, const TlPerfOrigin *origin,
                              const TlPerfRecord *record, gint64 time)
{
    tl_descriptors_set_time(calls->descriptors, time);
    TlCursor body = record->body;
    if (record->type == PERF_RECORD_SAMPLE && event->file_call != 0 && origin->tid > 0) {
        if (event == calls->entries[event->file_call - 1])
            enter_call(calls, event, origin, tl_kernel_event_get_data(event, record), time);
        else
            exit_call(calls, event, origin, record, time);
    } else if (record->type == PERF_RECORD_FORK) {
        pid_t child = (pid_t)tl_cursor_u32(&body), parent = (pid_t)tl_cursor_u32(&body);
        if (child != parent)
            tl_descriptors_fork(calls->descriptors, parent, child);
    } else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        tl_descriptors_exec(calls->descriptors, origin->pid);
    } else if (record->type == PERF_RECORD_EXIT) {
        g_hash_table_remove(calls->open_calls, GINT_TO_POINTER(origin->tid));
        if (origin->tid == origin->pid)
            tl_descriptors_exit(calls->descriptors, origin->pid);
    } else if (record->type == PERF_RECORD_LOST) {
        follow_loss(calls);
    }
}

/* Without one of these tracepoints, a descriptor could change its file unseen. */
static gboolean sees_all_changes(const TlFileCalls *calls)
{
    for (guint i = 0; i < G_N_ELEMENTS(system_calls) && system_calls[i].action > ACTION_COPY; i++)
        if ((calls->entries[i] != NULL && calls->entries[i]->fds->len == 0) ||
            (calls->exits[i] != NULL && calls->exits[i]->fds->len == 0))
            return FALSE;
    return TRUE;
}

static void write_event(TlFileCalls *calls, const Transfer *transfer, gboolean has_path)
{
    const TlSourceContext *context = calls->context;
    guint32 *type = &calls->types[transfer->action];
    if (*type == 0)
        *type =
            1 + tl_source_context_add_type(context, "file", (gint32)transfer->action + 1, 0, layouts[transfer->action]);
    g_autofree char *path = has_path ? tl_open_file_dup_path(transfer->file) : NULL;
    GByteArray *payload = g_byte_array_set_size(calls->payload, 0);
    tl_bytes_put_astr(payload, path != NULL ? path : "");
    tl_bytes_put_uint(payload, (guint64)transfer->result, 8);
    tl_bytes_put_uint(payload, (guint64)transfer->duration, 8);
    TlEvent event = {.time = transfer->time,
                     .type = *type - 1,
                     .thread = transfer->thread,
                     .stack = tl_sink_add_stack(context->sink, transfer->frames, transfer->n_frames)};
    tl_source_context_add_event(context, event, payload->data, payload->len);
}

gint64 tl_file_calls_flush(TlFileCalls *calls, gint64 time)
{
    gboolean has_paths = sees_all_changes(calls);
    for (const Transfer *transfer; (transfer = g_queue_peek_head(&calls->transfers)) != NULL;) {
        if (tl_open_file_get_valid_time(transfer->file) > time)
            return MIN(transfer->time - 1, time);
        if (tl_open_file_is_storage(transfer->file))
            write_event(calls, transfer, has_paths && !transfer->may_follow_loss);
        free_transfer(g_queue_pop_head(&calls->transfers));
    }
    return time;
}

void tl_file_calls_finish(TlFileCalls *calls, gint64 time)
{
    tl_descriptors_set_time(calls->descriptors, time);
    tl_descriptors_forget(calls->descriptors);
    tl_file_calls_flush(calls, G_MAXINT64);
}
