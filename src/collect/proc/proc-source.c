/* Each pass reads all members, spread over as many dispatches as it takes. A process's CPU clock is asked first: where
 * that has not moved, no thread has run, and their files are left alone. */
#include "collect/proc/proc-source.h"

#include "collect/proc/procfs.h"
#include "collect/proc/throttling.h"

#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define INTERVAL_NS (500 * TL_NS_PER_MS)
#define SHORT_INTERVAL_NS (50 * TL_NS_PER_MS) /* for execs and CPU quotas */
#define DISPATCH_BUDGET_NS (20 * TL_NS_PER_MS)
#define STOP_BUDGET_NS (200 * TL_NS_PER_MS)
#define NAME_PASSES 8 /* a running thread's name is read again after this many */

/* Among more threads than this, one that has not run is only written every so many passes. */
#define MANY_THREADS 512
#define IDLE_PASSES 10

typedef enum {
    TYPE_PROCESS,
    TYPE_THREAD,
    TYPE_THREAD_WITHOUT_WAITS,
    N_TYPES,
} Type;

static const char *const layouts[N_TYPES] = {
    "provider proc\nevent 1 v0 Process cpu_ns:u64 rss_bytes:u64 threads:u32\n",
    "provider proc\nevent 2 v1 Thread cpu_ns:u64 ready_ns:u64\n",
    "provider proc\nevent 2 v0 Thread cpu_ns:u64\n",
};

typedef struct {
    guint32 index; /* in the catalog */
    guint64 counters[2];
    guint n_idle_passes;
    guint age; /* in passes */
} Thread;

typedef struct {
    guint32 index;
    guint64 start_ns;
    gint64 program_start; /* its entry's start at the last reading, which an exec moves */
    guint64 cpu_ns;
    char name[sizeof((TlProcStat){0}).name];
    gboolean is_renamed; /* it had another name than that at the last pass */
    GHashTable *threads; /* tid -> Thread */
} Process;

typedef struct {
    TlLiveSource base;
    gint64 next_pass;
    gint64 next_short_pass;
    gboolean is_stopped;
    gboolean has_schedstat;
    guint32 types[N_TYPES]; /* index + 1, or 0 */

    GHashTable *processes; /* pid -> Process */
    TlThrottling *throttling;
    guint n_threads;
    GArray *members; /* pid_t: those of this pass, or NULL between passes */
    guint position;
    gint64 boot_time; /* on the trace's axis */
    gint64 started_at;
} Proc;

static void process_free(gpointer data)
{
    g_hash_table_unref(((Process *)data)->threads);
    g_free(data);
}

static void add_event(Proc *proc, Type type, guint32 thread, const guint64 *values, guint32 size)
{
    const TlSourceContext *context = proc->base.context;
    if (proc->types[type] == 0)
        proc->types[type] = 1 + tl_source_context_add_type(context, "proc", type == TYPE_PROCESS ? 1 : 2,
                                                           type == TYPE_THREAD, layouts[type]);
    guint64 payload[3];
    for (guint i = 0; i * 8 < size; i++)
        payload[i] = GUINT64_TO_LE(values[i]);
    TlEvent event = {.time = tl_source_context_get_now(context), .type = proc->types[type] - 1, .thread = thread};
    tl_source_context_add_event(context, event, payload, size);
}

static gint64 read_clock(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? time.tv_sec * TL_NS_PER_SECOND + time.tv_nsec : -1;
}

/* When it was born, if that was during the collection. The kernel source knows better, and has the last word. */
static gint64 get_birth(const Proc *proc, const TlProcStat *stat)
{
    gint64 birth = proc->boot_time + (gint64)stat->start_ns;
    return birth >= proc->started_at ? birth : TL_NO_TIME;
}

/* Whether the catalog's entry for an id lacks this birth, or is of an earlier life. */
static gboolean is_new_life(gint64 birth, gint64 start, gint64 end)
{
    return birth != TL_NO_TIME && (end != TL_NO_TIME ? end < birth : start == TL_NO_TIME);
}

static void set_end(const Proc *proc, gint64 *end, gint64 time)
{
    if (*end == TL_NO_TIME)
        *end = time != TL_NO_TIME ? time : tl_source_context_get_now(proc->base.context);
}

static void end_thread(Proc *proc, const Thread *thread, gint64 time)
{
    if (thread->index != 0)
        set_end(proc, &tl_catalog_get_thread(proc->base.context->sink->catalog, thread->index)->end, time);
    proc->n_threads--;
}

static void end_process(Proc *proc, const Process *process, pid_t pid, gint64 time)
{
    tl_throttling_forget(proc->throttling, pid);
    GHashTableIter iter;
    gpointer thread;
    g_hash_table_iter_init(&iter, process->threads);
    while (g_hash_table_iter_next(&iter, NULL, &thread))
        end_thread(proc, thread, time);
    if (process->index != 0)
        set_end(proc, &tl_catalog_get_process(proc->base.context->sink->catalog, process->index)->end, time);
}

static Thread *add_thread(Proc *proc, Process *process, pid_t pid, pid_t tid, const TlProcStat *stat)
{
    const TlSourceContext *context = proc->base.context;
    Thread *thread = g_new0(Thread, 1);
    thread->index = tl_tracker_get_thread(context->tracker, pid, tid);
    const TlThread *entry = tl_catalog_get_thread(context->sink->catalog, thread->index);
    if (is_new_life(get_birth(proc, stat), entry->start, entry->end))
        thread->index = tl_tracker_start_thread(context->tracker, pid, tid, get_birth(proc, stat));
    g_hash_table_insert(process->threads, GINT_TO_POINTER(tid), thread);
    proc->n_threads++;
    return thread;
}

static void write_thread(Proc *proc, const Thread *thread)
{
    if (thread->n_idle_passes % IDLE_PASSES <= 1 || proc->n_threads <= MANY_THREADS || proc->is_stopped)
        add_event(proc, proc->has_schedstat ? TYPE_THREAD : TYPE_THREAD_WITHOUT_WAITS, thread->index, thread->counters,
                  proc->has_schedstat ? 16 : 8);
}

static void read_thread(Proc *proc, Process *process, pid_t pid, pid_t tid)
{
    TlCatalog *catalog = proc->base.context->sink->catalog;
    Thread *thread = g_hash_table_lookup(process->threads, GINT_TO_POINTER(tid));
    guint64 counters[2] = {0};
    if (proc->has_schedstat && !tl_procfs_read_schedstat(pid, tid, &counters[0], &counters[1]))
        return;
    if (thread == NULL || !proc->has_schedstat ||
        (counters[0] != thread->counters[0] && (thread->age++ % NAME_PASSES == 0 || proc->is_stopped))) {
        TlProcStat stat;
        if (!tl_procfs_read_stat(pid, tid, &stat))
            return;
        if (thread == NULL)
            thread = add_thread(proc, process, pid, tid, &stat);
        if (thread->index != 0)
            tl_catalog_get_thread(catalog, thread->index)->name = tl_catalog_intern_label(catalog, stat.name);
        if (!proc->has_schedstat)
            counters[0] = stat.cpu_ns;
    }
    thread->n_idle_passes = counters[0] == thread->counters[0] ? thread->n_idle_passes + 1 : 0;
    memcpy(thread->counters, counters, sizeof counters);
    write_thread(proc, thread);
}

static void read_threads(Proc *proc, Process *process, pid_t pid, gboolean has_run)
{
    g_autoptr(GArray) tids = has_run ? tl_procfs_list_threads(pid) : NULL;
    for (guint i = 0; has_run && i < tids->len; i++)
        read_thread(proc, process, pid, g_array_index(tids, pid_t, i));

    GHashTableIter iter;
    gpointer tid, thread;
    g_hash_table_iter_init(&iter, process->threads);
    while (g_hash_table_iter_next(&iter, &tid, &thread)) {
        if (!has_run) {
            ((Thread *)thread)->n_idle_passes++;
            write_thread(proc, thread);
        } else if (!g_array_binary_search(tids, &(pid_t){GPOINTER_TO_INT(tid)}, tl_pid_compare, NULL)) {
            end_thread(proc, thread, TL_NO_TIME);
            g_hash_table_iter_remove(&iter);
        }
    }
}

static Process *add_process(Proc *proc, pid_t pid, const TlProcStat *stat, gint64 birth)
{
    const TlSourceContext *context = proc->base.context;
    Process *process = g_new0(Process, 1);
    process->start_ns = stat->start_ns;
    process->cpu_ns = G_MAXUINT64;
    process->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    process->index = tl_tracker_get_process(context->tracker, pid);
    TlProcess *entry = tl_catalog_get_process(context->sink->catalog, process->index);
    if (is_new_life(birth, entry->start, entry->end))
        process->index = tl_tracker_start_process(context->tracker, pid, birth);
    entry = tl_catalog_get_process(context->sink->catalog, process->index);
    if (process->index != 0 && entry->parent_pid < 0)
        entry->parent_pid = stat->parent;
    g_hash_table_insert(proc->processes, GINT_TO_POINTER(pid), process);
    return process;
}

/* A changed name is the only sign of an exec. One that another source gave stays until then. */
static void name_process(Proc *proc, Process *process, pid_t pid, const TlProcStat *stat)
{
    TlCatalog *catalog = proc->base.context->sink->catalog;
    TlProcess *entry = tl_catalog_get_process(catalog, process->index);
    if (process->index == 0 || g_str_equal(process->name, stat->name))
        return;
    gboolean has_changed = process->name[0] != '\0';
    /* The kernel source hears of an exec a little later, and must still find the old program's command line then. */
    process->is_renamed = has_changed && !process->is_renamed && !proc->is_stopped;
    if (process->is_renamed)
        return;
    if (entry->name == NULL || g_str_equal(entry->name, process->name))
        entry->name = tl_catalog_intern_label(catalog, stat->name);
    g_autofree char *command_line = has_changed || entry->command_line == NULL ? tl_procfs_dup_command_line(pid) : NULL;
    if (command_line != NULL)
        entry->command_line = tl_catalog_intern_label(catalog, command_line);
    g_strlcpy(process->name, stat->name, sizeof process->name);
}

static void read_process(Proc *proc, pid_t pid)
{
    Process *process = g_hash_table_lookup(proc->processes, GINT_TO_POINTER(pid));
    TlProcStat stat;
    gboolean exists = tl_procfs_read_stat(pid, -1, &stat);
    if (process != NULL && (!exists || stat.start_ns != process->start_ns)) {
        gint64 next_birth = exists ? get_birth(proc, &stat) : TL_NO_TIME;
        end_process(proc, process, pid, next_birth != TL_NO_TIME ? next_birth - 1 : TL_NO_TIME);
        g_hash_table_remove(proc->processes, GINT_TO_POINTER(pid));
        return;
    }
    if (!exists || (process == NULL && stat.has_ended))
        return;
    if (process == NULL)
        process = add_process(proc, pid, &stat, get_birth(proc, &stat));
    name_process(proc, process, pid, &stat);
    process->program_start = tl_catalog_get_process(proc->base.context->sink->catalog, process->index)->start;
    /* An exec gives the main thread a new entry. */
    Thread *main_thread = g_hash_table_lookup(process->threads, GINT_TO_POINTER(pid));
    if (main_thread != NULL)
        main_thread->index = tl_tracker_get_thread(proc->base.context->tracker, pid, pid);

    clockid_t clock;
    gint64 exact = clock_getcpuclockid(pid, &clock) == 0 ? read_clock(clock) : -1;
    guint64 values[] = {exact >= 0 ? (guint64)exact : stat.cpu_ns, stat.rss_bytes, stat.has_ended ? 0 : stat.n_threads};
    add_event(proc, TYPE_PROCESS, tl_tracker_get_thread(proc->base.context->tracker, pid, -1), values, 20);
    read_threads(proc, process, pid, values[0] != process->cpu_ns);
    if (values[0] != process->cpu_ns)
        tl_throttling_follow(proc->throttling, pid);
    process->cpu_ns = values[0];
    if (stat.has_ended) {
        end_process(proc, process, pid, TL_NO_TIME);
        g_hash_table_remove(proc->processes, GINT_TO_POINTER(pid));
    }
}

static void begin_pass(Proc *proc)
{
    const TlSourceContext *context = proc->base.context;
    proc->boot_time = tl_source_context_get_now(context) - read_clock(CLOCK_BOOTTIME);
    proc->members = tl_target_list_members(context->target);
    proc->position = 0;

    /* Processes that are no longer listed get a last reading. One that is still alive has left its cgroup. */
    g_autoptr(GList) known = g_hash_table_get_keys(proc->processes);
    for (const GList *item = known; item != NULL; item = item->next) {
        pid_t pid = GPOINTER_TO_INT(item->data);
        if (g_array_binary_search(proc->members, &pid, tl_pid_compare, NULL))
            continue;
        read_process(proc, pid);
        const Process *left = g_hash_table_lookup(proc->processes, item->data);
        if (left != NULL) {
            tl_throttling_forget(proc->throttling, pid);
            proc->n_threads -= g_hash_table_size(left->threads);
            g_hash_table_remove(proc->processes, item->data);
        }
    }
}

static void continue_pass(Proc *proc, gint64 deadline)
{
    while (proc->position < proc->members->len) {
        read_process(proc, g_array_index(proc->members, pid_t, proc->position++));
        if (tl_source_context_get_now(proc->base.context) >= deadline)
            break;
    }
    if (proc->position == proc->members->len)
        g_clear_pointer(&proc->members, g_array_unref);
}

/* A reading just after an exec tells how much of the CPU time belongs to each of the two programs. */
static void read_after_execs(Proc *proc)
{
    const TlCatalog *catalog = proc->base.context->sink->catalog;
    g_autoptr(GPtrArray) pids = g_ptr_array_new();
    GHashTableIter iter;
    gpointer pid, value;
    g_hash_table_iter_init(&iter, proc->processes);
    while (g_hash_table_iter_next(&iter, &pid, &value)) {
        const Process *process = value;
        if (tl_catalog_get_process(catalog, process->index)->start != process->program_start)
            g_ptr_array_add(pids, pid);
    }
    for (guint i = 0; i < pids->len; i++)
        read_process(proc, GPOINTER_TO_INT(pids->pdata[i]));
}

static void dispatch(TlLiveSource *source, const struct pollfd *fds, guint n_fds)
{
    Proc *proc = (Proc *)source;
    gint64 now = tl_source_context_get_now(source->context);
    if (proc->is_stopped || tl_target_is_held(source->context->target))
        return;
    if (now >= proc->next_short_pass) {
        proc->next_short_pass = now + SHORT_INTERVAL_NS;
        tl_throttling_read(proc->throttling);
        read_after_execs(proc);
    }
    if (proc->members == NULL && now >= proc->next_pass) {
        proc->next_pass = MAX(proc->next_pass + INTERVAL_NS, now + INTERVAL_NS / 2);
        begin_pass(proc);
    }
    if (proc->members != NULL)
        continue_pass(proc, now + DISPATCH_BUDGET_NS);
}

/* A held command is still a copy of the collector, so it is entered without being read. */
static void add_command(Proc *proc, pid_t pid)
{
    const TlSourceContext *context = proc->base.context;
    TlCatalog *catalog = context->sink->catalog;
    TlProcStat stat;
    if (!tl_procfs_read_stat(pid, -1, &stat))
        return;
    Process *process = add_process(proc, pid, &stat, proc->started_at);
    tl_catalog_get_process(catalog, process->index)->command_line =
        tl_catalog_intern_label(catalog, tl_target_get_description(context->target));
    tl_tracker_start_thread(context->tracker, pid, pid, proc->started_at);
}

static gboolean start(TlLiveSource *source, GError **error)
{
    Proc *proc = (Proc *)source;
    guint64 cpu_ns, ready_ns;
    proc->is_stopped = source->context->providers_only;
    proc->has_schedstat = tl_procfs_read_schedstat(getpid(), getpid(), &cpu_ns, &ready_ns) && cpu_ns + ready_ns > 0;
    proc->started_at = proc->next_pass = tl_source_context_get_now(source->context);
    if (tl_target_is_held(source->context->target))
        add_command(proc, tl_target_get_command_pid(source->context->target));
    dispatch(source, NULL, 0);
    return TRUE;
}

static void begin_stop(TlLiveSource *source)
{
    Proc *proc = (Proc *)source;
    const TlSourceContext *context = source->context;
    if (proc->is_stopped || tl_target_is_held(context->target))
        return;
    proc->is_stopped = TRUE;
    tl_throttling_read(proc->throttling);
    g_clear_pointer(&proc->members, g_array_unref);
    begin_pass(proc);
    continue_pass(proc, tl_source_context_get_now(context) + STOP_BUDGET_NS);

    int status = tl_target_get_wait_status(context->target);
    if (status != -1) {
        guint32 index = tl_tracker_get_process(context->tracker, tl_target_get_command_pid(context->target));
        TlProcess *entry = tl_catalog_get_process(context->sink->catalog, index);
        entry->has_exit_code = TRUE;
        entry->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
}

static void proc_free(TlLiveSource *source)
{
    Proc *proc = (Proc *)source;
    g_clear_pointer(&proc->members, g_array_unref);
    g_hash_table_unref(proc->processes);
    tl_throttling_free(proc->throttling);
    g_free(proc);
}

TlLiveSource *tl_proc_source_new(const TlSourceContext *context)
{
    static const TlLiveSourceClass class = {
        .start = start,
        .dispatch = dispatch,
        .begin_stop = begin_stop,
        .free = proc_free,
    };
    Proc *proc = g_new0(Proc, 1);
    proc->base = (TlLiveSource){&class, context};
    proc->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    proc->throttling = tl_throttling_new(context);
    tl_tracker_allow_late_starts(context->tracker);
    return &proc->base;
}
