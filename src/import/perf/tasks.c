#include "import/perf/tasks.h"

#include "base/text.h"

#define KERNEL_PATH "[kernel.kallsyms]"
#define MAX_INHERITED 4096 /* the newest mappings of a parent */
#define N_LINGERING 1024   /* ended processes that keep their mappings, for threads that outlive the main one */
#define MAX_LAUNCH_TIME (50 * TL_NS_PER_MS) /* from fork to exec, for a child that only starts another program */

typedef struct {
    guint64 address;
    guint64 size;
    guint64 file_offset;
    const char *path;
    const char *build_id;
} Mapping;

typedef enum {
    BEGAN_BEFORE_RECORDING,
    BEGAN_BY_FORK,
    BEGAN_BY_EXEC,
} Beginning;

/* The program that a process is running. */
typedef struct {
    GArray *mappings;   /* Mapping, oldest first */
    gboolean is_shared; /* with a parent or child, and so copied before a change */
    gboolean unwritten; /* its mappings are all inherited, and the sink has not had them */
    Beginning beginning;
    char *name;          /* as the kernel has it, or NULL. Other sources may change the name in the catalog */
    GHashTable *threads; /* the set of its threads other than the main one, or NULL */
    gboolean has_run;    /* it has a sample or a switch */
    gboolean has_cpu_samples;
} Program;

struct TlPerfTasks {
    const TlPerfSetup *setup;
    TlSink *sink;
    TlCatalog *catalog;
    guint32 source;
    TlTracker *tracker;
    GHashTable *programs; /* a process -> its Program */
    GQueue ended;         /* processes, the latest last */
    GStringChunk *strings;
};

static void program_free(gpointer data)
{
    Program *program = data;
    g_array_unref(program->mappings);
    g_clear_pointer(&program->threads, g_hash_table_unref);
    g_free(program->name);
    g_free(program);
}

TlPerfTasks *tl_perf_tasks_new(const TlPerfSetup *setup, TlSink *sink, guint32 source, TlTracker *tracker)
{
    TlPerfTasks *tasks = g_new(TlPerfTasks, 1);
    *tasks = (TlPerfTasks){
        .setup = setup,
        .sink = sink,
        .catalog = sink->catalog,
        .source = source,
        .tracker = tracker,
        .programs = g_hash_table_new_full(NULL, NULL, NULL, program_free),
        .strings = g_string_chunk_new(4096),
    };
    return tasks;
}

void tl_perf_tasks_free(TlPerfTasks *tasks)
{
    g_hash_table_unref(tasks->programs);
    g_queue_clear(&tasks->ended);
    g_string_chunk_free(tasks->strings);
    g_free(tasks);
}

static Program *find_program(TlPerfTasks *tasks, guint32 process)
{
    return g_hash_table_lookup(tasks->programs, GUINT_TO_POINTER(process));
}

static Program *get_program(TlPerfTasks *tasks, guint32 process)
{
    Program *program = find_program(tasks, process);
    if (program == NULL) {
        program = g_new0(Program, 1);
        program->mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
        g_hash_table_insert(tasks->programs, GUINT_TO_POINTER(process), program);
    }
    return program;
}

static guint get_first_inherited(const Program *program)
{
    return program->mappings->len - MIN(program->mappings->len, MAX_INHERITED);
}

static void add_mapping(Program *program, const Mapping *mapping)
{
    if (program->is_shared || program->mappings->len >= 2 * MAX_INHERITED) {
        guint first = get_first_inherited(program);
        g_autoptr(GArray) old = program->mappings;
        program->mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
        if (old->len > 0)
            g_array_append_vals(program->mappings, &g_array_index(old, Mapping, first), old->len - first);
        program->is_shared = FALSE;
    }
    g_array_append_vals(program->mappings, mapping, 1);
}

static void retire_program(TlPerfTasks *tasks, guint32 process)
{
    g_queue_push_tail(&tasks->ended, GUINT_TO_POINTER(process));
    if (tasks->ended.length <= N_LINGERING)
        return;
    gpointer oldest = g_queue_pop_head(&tasks->ended);
    if (tl_catalog_get_process(tasks->catalog, GPOINTER_TO_UINT(oldest))->end != TL_NO_TIME)
        g_hash_table_remove(tasks->programs, oldest);
}

static gint32 read_id(TlCursor *body)
{
    gint32 id = (gint32)tl_cursor_u32(body);
    return MAX(id, -1);
}

static guint32 get_thread(TlPerfTasks *tasks, gint32 pid, gint32 tid)
{
    guint32 index = tl_tracker_get_thread(tasks->tracker, MAX(pid, -1), MAX(tid, -1));
    if (pid == 0 && tid == 0 && index != 0) {
        /* No record names the idle task. */
        TlThread *thread = tl_catalog_get_thread(tasks->catalog, index);
        if (thread->name == NULL && thread->process != 0) {
            thread->name = tl_catalog_intern_label(tasks->catalog, "swapper");
            tl_catalog_get_process(tasks->catalog, thread->process)->name = thread->name;
        }
    }
    return index;
}

static void write_module(TlPerfTasks *tasks, guint32 process, gint64 start, const Mapping *mapping)
{
    TlModule module = {tasks->source, process,          start, mapping->address, mapping->size, mapping->file_offset,
                       mapping->path, mapping->build_id};
    tl_sink_add_module(tasks->sink, &module);
}

/* Gives the process the mappings that the program has now, from the start of the process on. */
static void write_mappings(TlPerfTasks *tasks, Program *program, guint32 process)
{
    program->unwritten = FALSE;
    for (guint i = get_first_inherited(program); i < program->mappings->len; i++)
        write_module(tasks, process, tl_catalog_get_process(tasks->catalog, process)->start,
                     &g_array_index(program->mappings, Mapping, i));
}

static const char *keep(TlPerfTasks *tasks, const char *text)
{
    return text != NULL ? g_string_chunk_insert_const(tasks->strings, text) : NULL;
}

static Mapping read_mapping(TlPerfTasks *tasks, const TlPerfRecord *record, TlCursor body)
{
    Mapping mapping = {0};
    mapping.address = tl_cursor_u64(&body);
    mapping.size = tl_cursor_u64(&body);
    mapping.size = MIN(mapping.size, G_MAXUINT64 - mapping.address);
    mapping.file_offset = tl_cursor_u64(&body);
    TlCursor identity = tl_cursor_sub(&body, record->type == PERF_RECORD_MMAP2 ? 32 : 0);
    g_autofree char *path = tl_cursor_dup_astr(&body);
    mapping.path = keep(tasks, path);

    /* The kernel's name ends in that of a symbol, whose address is the offset. Old recorders began it far too low. */
    if (g_str_has_prefix(path, KERNEL_PATH)) {
        mapping.path = KERNEL_PATH;
        if (mapping.file_offset - mapping.address < mapping.size) {
            mapping.size -= mapping.file_offset - mapping.address;
            mapping.address = mapping.file_offset;
        }
    }
    if (record->type == PERF_RECORD_MMAP2 && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        g_autoptr(GString) hex = g_string_new(NULL);
        guint8 size = (guint8)tl_cursor_u32(&identity);
        tl_text_append_hex(hex, identity.at, MIN(MIN(size, 20), tl_cursor_left(&identity)));
        mapping.build_id = hex->len > 0 ? keep(tasks, hex->str) : NULL;
    } else {
        mapping.build_id = keep(tasks, tl_perf_setup_find_build_id(tasks->setup, mapping.path));
    }
    return mapping;
}

static guint32 follow_mmap(TlPerfTasks *tasks, const TlPerfRecord *record, gint64 time)
{
    TlCursor body = record->body;
    gint32 pid = read_id(&body);
    gint32 tid = read_id(&body);
    guint mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return 0;
    gboolean in_kernel = mode == PERF_RECORD_MISC_KERNEL || pid == -1;
    guint32 thread = in_kernel ? 0 : get_thread(tasks, pid, tid);
    guint32 process = tl_catalog_get_thread(tasks->catalog, thread)->process;
    if (record->misc & PERF_RECORD_MISC_MMAP_DATA || (process == 0 && !in_kernel))
        return thread;

    Mapping mapping = read_mapping(tasks, record, body);
    if (!in_kernel) {
        Program *program = get_program(tasks, process);
        if (program->unwritten)
            write_mappings(tasks, program, process);
        add_mapping(program, &mapping);
    }
    write_module(tasks, process, time, &mapping);
    return thread;
}

static void note_other_thread(TlPerfTasks *tasks, guint32 thread)
{
    Program *program = get_program(tasks, tl_catalog_get_thread(tasks->catalog, thread)->process);
    if (program->threads == NULL)
        program->threads = g_hash_table_new(NULL, NULL);
    g_hash_table_add(program->threads, GUINT_TO_POINTER(thread));
}

/* Whether the program that an exec replaces is to be listed under its own name. */
static gboolean is_own_program(const Program *program, const TlProcess *process, const char *next_name, gint64 time)
{
    if (time == TL_NO_TIME || program->name == NULL)
        return FALSE;
    if (program->beginning == BEGAN_BY_FORK)
        return program->has_cpu_samples || (process->start != TL_NO_TIME && time - process->start > MAX_LAUNCH_TIME);
    /* A name that was read from /proc may be that of the next program already. */
    if (g_str_equal(program->name, next_name))
        return program->beginning == BEGAN_BY_EXEC && program->has_run;
    return program->beginning == BEGAN_BY_EXEC || program->has_run;
}

static void move_thread(TlThread *thread, guint32 process, gint64 end)
{
    thread->process = process;
    if (thread->end == TL_NO_TIME || thread->end > end)
        thread->end = end;
}

/* Moves what the process did before `time` to an entry of its own, and returns the main thread of the next program. */
static guint32 end_program(TlPerfTasks *tasks, guint32 main_thread, const char *next_name, gint64 time)
{
    TlCatalog *catalog = tasks->catalog;
    TlThread *thread = tl_catalog_get_thread(catalog, main_thread);
    guint32 later = thread->process, earlier = tl_tracker_split_process(tasks->tracker, later, time);
    if (earlier == 0)
        return main_thread;
    Program *program = get_program(tasks, later);
    TlProcess *process = tl_catalog_get_process(catalog, earlier);
    /* In a collection, other sources may have described the next program already. */
    if (g_strcmp0(process->name, next_name) == 0)
        process->command_line = NULL;
    process->name = thread->name = tl_catalog_intern_label(catalog, program->name);
    if (program->has_run)
        write_mappings(tasks, program, earlier);

    move_thread(thread, earlier, time);
    g_autoptr(GList) others = program->threads != NULL ? g_hash_table_get_keys(program->threads) : NULL;
    for (const GList *item = others; item != NULL; item = item->next) {
        /* A circular collection may have given the entry to another thread since. */
        TlThread *other = tl_catalog_get_thread(catalog, GPOINTER_TO_UINT(item->data));
        if (other->process == later && (other->start == TL_NO_TIME || other->start <= time))
            move_thread(other, earlier, time);
    }
    return tl_tracker_start_thread(tasks->tracker, process->pid, process->pid, time);
}

static guint32 follow_exec(TlPerfTasks *tasks, guint32 main_thread, const char *name, gint64 time)
{
    guint32 index = tl_catalog_get_thread(tasks->catalog, main_thread)->process;
    TlProcess *process = tl_catalog_get_process(tasks->catalog, index);
    if (is_own_program(get_program(tasks, index), process, name, time))
        main_thread = end_program(tasks, main_thread, name, time);
    g_hash_table_remove(tasks->programs, GUINT_TO_POINTER(index));
    get_program(tasks, index)->beginning = BEGAN_BY_EXEC;
    /* When another thread calls exec, the main one exits and that thread takes over its id. */
    tl_catalog_get_thread(tasks->catalog, main_thread)->end = process->end = TL_NO_TIME;
    return main_thread;
}

static guint32 follow_comm(TlPerfTasks *tasks, const TlPerfRecord *record, gint64 time)
{
    TlCursor body = record->body;
    gint32 pid = read_id(&body);
    gint32 tid = read_id(&body);
    guint32 index = get_thread(tasks, pid, tid);
    guint32 process = tl_catalog_get_thread(tasks->catalog, index)->process;
    if (process == 0)
        return index;

    g_autofree char *name = tl_cursor_dup_astr(&body);
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC && pid == tid && pid > 0)
        index = follow_exec(tasks, index, name, time);
    const char *label = tl_catalog_intern_label(tasks->catalog, name);
    if (index != 0)
        tl_catalog_get_thread(tasks->catalog, index)->name = label;
    if (pid == tid) {
        Program *program = get_program(tasks, process);
        tl_catalog_get_process(tasks->catalog, process)->name = label;
        g_free(program->name);
        program->name = g_steal_pointer(&name);
    } else {
        note_other_thread(tasks, index);
    }
    return index;
}

static void start_process(TlPerfTasks *tasks, gint32 pid, const TlThread *parent, gint64 time)
{
    guint32 index = tl_tracker_start_process(tasks->tracker, pid, time);
    if (index == 0 || parent->process == 0)
        return;
    const TlProcess *parent_process = tl_catalog_get_process(tasks->catalog, parent->process);
    tl_catalog_get_process(tasks->catalog, index)->name = parent_process->name;
    Program *program = get_program(tasks, parent->process), *inherited = g_new(Program, 1);
    program->is_shared = TRUE;
    *inherited = (Program){
        .mappings = g_array_ref(program->mappings),
        .is_shared = TRUE,
        .unwritten = TRUE,
        .beginning = BEGAN_BY_FORK,
        .name = g_strdup(parent->name != NULL ? parent->name : parent_process->name),
    };
    g_hash_table_insert(tasks->programs, GUINT_TO_POINTER(index), inherited);
}

static guint32 follow_fork(TlPerfTasks *tasks, const TlPerfRecord *record, gint64 time)
{
    TlCursor body = record->body;
    gint32 pid = read_id(&body);
    gint32 parent_pid = read_id(&body);
    gint32 tid = read_id(&body);
    gint32 parent_tid = read_id(&body);
    gboolean is_new = time != TL_NO_TIME && !(record->misc & PERF_RECORD_MISC_FORK_EXEC) && pid > 0 && tid > 0;
    guint32 owner = is_new ? get_thread(tasks, parent_pid, parent_tid) : get_thread(tasks, pid, tid);

    if (is_new) {
        const TlThread *parent = tl_catalog_get_thread(tasks->catalog, owner);
        if (pid == tid)
            start_process(tasks, pid, parent, time);
        guint32 child = tl_tracker_start_thread(tasks->tracker, pid, tid, time);
        if (child != 0)
            tl_catalog_get_thread(tasks->catalog, child)->name = parent->name;
        if (pid != tid)
            note_other_thread(tasks, child);
    }
    guint32 process = tl_tracker_get_process(tasks->tracker, pid);
    if (process != 0 && pid == tid && parent_pid != pid)
        tl_catalog_get_process(tasks->catalog, process)->parent_pid = parent_pid;
    return owner;
}

static guint32 follow_exit(TlPerfTasks *tasks, const TlPerfRecord *record, gint64 time)
{
    TlCursor body = record->body;
    gint32 pid = read_id(&body);
    tl_cursor_take(&body, 4);
    gint32 tid = read_id(&body);
    guint32 index = get_thread(tasks, pid, tid);
    TlThread *thread = tl_catalog_get_thread(tasks->catalog, index);
    if (thread->process == 0 || time == TL_NO_TIME)
        return index;

    /* A process lasts until the last of the threads that outlive its main one. */
    TlProcess *process = tl_catalog_get_process(tasks->catalog, thread->process);
    thread->end = time;
    if (pid == tid || process->end != TL_NO_TIME)
        process->end = time;
    if (pid == tid)
        retire_program(tasks, thread->process);
    return index;
}

static void follow_kernel_symbol(TlPerfTasks *tasks, TlCursor body, gint64 time)
{
    TlSymbol symbol = {.source = tasks->source, .start = time};
    symbol.address = tl_cursor_u64(&body);
    symbol.size = tl_cursor_u32(&body);
    symbol.module = tl_cursor_u16(&body) == PERF_RECORD_KSYMBOL_TYPE_BPF ? "bpf" : "kernel";
    if (tl_cursor_u16(&body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
        return;
    g_autofree char *name = tl_cursor_dup_astr(&body);
    symbol.name = name;
    tl_sink_add_symbol(tasks->sink, &symbol);
}

guint32 tl_perf_tasks_follow(TlPerfTasks *tasks, const TlPerfRecord *record, const TlPerfOrigin *origin, gint64 time)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return follow_mmap(tasks, record, time);
    case PERF_RECORD_COMM:
        return follow_comm(tasks, record, time);
    case PERF_RECORD_FORK:
        return follow_fork(tasks, record, time);
    case PERF_RECORD_EXIT:
        return follow_exit(tasks, record, time);
    case PERF_RECORD_KSYMBOL:
        follow_kernel_symbol(tasks, record->body, time);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return tl_perf_tasks_note_sample(tasks, origin, FALSE, FALSE);
    default:
        break;
    }
    return get_thread(tasks, origin->pid, origin->tid);
}

guint32 tl_perf_tasks_note_sample(TlPerfTasks *tasks, const TlPerfOrigin *origin, gboolean has_stack,
                                  gboolean is_cpu_sample)
{
    guint32 thread = get_thread(tasks, origin->pid, origin->tid);
    guint32 process = tl_catalog_get_thread(tasks->catalog, thread)->process;
    Program *program = find_program(tasks, process);
    if (program == NULL)
        return thread;
    program->has_run = TRUE;
    program->has_cpu_samples |= is_cpu_sample;
    if (has_stack && program->unwritten)
        write_mappings(tasks, program, process);
    return thread;
}
