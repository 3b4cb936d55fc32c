/* Async stacks: the time that awaits took, under the chain of async methods that wait for them.
 *
 * An async method is a task, and a wait links it to the task that it awaits. If that is another async method, the waits
 * of that one account for the time; otherwise the wait is a leaf, and is counted. So a chain counts each moment once.
 * A method suspends before its caller awaits it, so the chain is read when the leaf ends, while all its links are open.
 *
 * Some awaits, such as those of sockets, write no wait. They are the time from when a method leaves its thread until it
 * runs again.
 */
#include "analysis/stacks/code/generated-methods.h"
#include "analysis/stacks/code/own-code.h"
#include "analysis/stacks/scan/scan.h"
#include "base/text.h"
#include "facts/coverage.h"
#include "facts/walk.h"

#define MAX_CHAIN 256
#define MAX_NAME_CHARS 200

enum {
    BEGIN,
    END,
    WAIT,
    WAIT_END,
    ENTER,
    LEAVE,
    N_KINDS
};

enum {
    TASK,
    NAME,
    AWAITER,
    BLOCKS,
    N_MEMBERS
};

static const char *const kinds[N_KINDS] = {
    [BEGIN] = "task.begin",     [END] = "task.end",     [WAIT] = "task.wait",
    [WAIT_END] = "task.resume", [ENTER] = "task.enter", [LEAVE] = "task.leave",
};
static const TlFactMember members[N_MEMBERS] = {
    [TASK] = {"task"}, [NAME] = {"name"}, [AWAITER] = {"awaiter"}, [BLOCKS] = {"blocks"}};
static const TlFactSet facts = TL_FACT_SET(kinds, members);

/* These two are the data of pairs, and refer to each other by the pairs' numbers, or 0. */
typedef struct {
    guint32 frame; /* its method, or the label of an await of it; 0 if not known */
    gboolean is_method;
    guint32 wait;    /* in which it is suspended */
    guint32 caller;  /* the wait for it, which its own waits account for */
    guint32 thread;  /* on which it runs */
    guint32 callers; /* the leaf made of the frames that called it, where its first wait has a stack */
} Task;

typedef struct {
    guint32 awaiter;
    guint32 callee; /* the async method that accounts for it; 0 for a leaf */
    guint32 label;  /* its frame, if it is a leaf */
} Wait;

typedef struct {
    TlStackScan *scan;
    const TlCatalog *catalog;
    const guint8 *wanted_threads;
    TlGeneratedMethods *methods;
    gboolean has_runs;
    TlPairer *tasks;
    TlPairer *waits;     /* by the awaited task */
    TlPairer *runs;      /* by thread; a pair's data is the key of its task */
    TlIdMap names;       /* from a hash of a process and an operation's name to its frame */
    TlIdMap stacks;      /* from a context and a stack to its leaf */
    guint32 task_label;  /* for an await of a task without a name */
    guint32 other_label; /* for one that writes no wait */
    guint32 ready_label; /* for the time from the end of an async method until its caller goes on */
    TlTally tally;
} Pass;

gboolean tl_stack_scan_has_awaits(TlTrace *trace)
{
    const TlBinder *binder = tl_binder_get(trace, &facts);
    return tl_binder_has_events(binder, TL_KIND(WAIT) | TL_KIND(BEGIN)) &&
           tl_binder_has_events(binder, TL_KIND(WAIT_END) | TL_KIND(ENTER));
}

static Task *get_task(const Pass *pass, guint32 number)
{
    return number != 0 ? tl_pair_get_data(tl_pairer_get(pass->tasks, number)) : NULL;
}

static Wait *get_wait(const Pass *pass, guint32 number)
{
    return number != 0 ? tl_pair_get_data(tl_pairer_get(pass->waits, number)) : NULL;
}

/* 0 if the fact names no task. */
static guint64 get_key(const Pass *pass, const TlFact *fact, guint member)
{
    guint64 id = tl_fact_get_uint(fact, member, 0);
    return id != 0 ? tl_pair_key_add(tl_catalog_get_thread(pass->catalog, fact->event->thread)->process, id) : 0;
}

static guint32 find_task(const Pass *pass, guint64 key)
{
    const TlPair *pair = tl_pairer_get_youngest(pass->tasks, key);
    return pair != NULL ? pair->number : 0;
}

static const TlStackFrame *get_frame(const Pass *pass, guint32 frame)
{
    return tl_stack_samples_get_frame(pass->scan->builder->samples, frame);
}

static guint32 add_method_frame(Pass *pass, guint32 process, const char *name)
{
    const TlMethod *method = tl_generated_methods_find_only(pass->methods, process, name);
    g_autofree char *text = method != NULL && method->module != NULL
                                ? g_strconcat(method->module, "!", method->name, NULL)
                                : g_strconcat("async ", name, NULL);
    if (method == NULL || method->module == NULL)
        return tl_stack_scan_add_label(pass->scan, TL_STACK_FRAME_LABEL, text);
    return tl_stack_scan_add_frame(
        pass->scan, &(TlStackFrame){text, text, method->module, .kind = TL_STACK_FRAME_MANAGED,
                                    .is_framework = tl_method_is_framework(method->module, method->name)});
}

static guint32 add_await_label(Pass *pass, const char *awaited)
{
    g_autofree char *text = g_strconcat("await ", awaited, NULL);
    return tl_stack_scan_add_label(pass->scan, TL_STACK_FRAME_WAIT, text);
}

static guint32 get_operation_frame(Pass *pass, const TlFact *fact)
{
    const TlValue *value = tl_fact_get(fact, NAME);
    if (value == NULL || value->kind <= TL_VALUE_REAL || value->kind >= TL_VALUE_ARRAY)
        return 0;
    guint32 process = tl_catalog_get_thread(pass->catalog, fact->event->thread)->process;
    guint64 hash = tl_pair_key_add(process, tl_hash_bytes(value->data, value->size));
    if (tl_id_map_get(&pass->names, hash) == 0) {
        g_autofree char *whole = tl_fact_dup_text(fact, NAME);
        g_autofree char *name = tl_text_dup_line(whole != NULL ? whole : "", MAX_NAME_CHARS);
        tl_id_map_set(&pass->names, hash,
                      g_str_has_prefix(name, TL_ASYNC_TASK_PREFIX)
                          ? add_method_frame(pass, process, name + strlen(TL_ASYNC_TASK_PREFIX))
                          : add_await_label(pass, name));
    }
    return tl_id_map_get(&pass->names, hash);
}

/* The event's stack as a leaf, or 0. */
static guint32 get_stack_leaf(Pass *pass, const TlEvent *event)
{
    TlStackScan *scan = pass->scan;
    if (event->stack == 0)
        return 0;
    guint32 context = tl_symbolizer_get_context(scan->symbolizer, event->source, event->thread, event->time);
    guint64 key = (guint64)context << 32 | event->stack;
    guint32 leaf = tl_id_map_get(&pass->stacks, key);
    if (leaf != 0)
        return leaf;
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint32));
    tl_stack_scan_resolve(scan, context, event->stack, frames);
    for (guint i = frames->len; i-- > 0;)
        leaf = tl_paths_extend(&scan->leaves, leaf, g_array_index(frames, guint32, i));
    tl_id_map_set(&pass->stacks, key, leaf);
    return leaf;
}

/* The innermost async method on the stack of a wait is the one that waits. The frames within it only set up the wait.
 * Without such a method, the whole stack is kept. */
static void name_from_stack(Pass *pass, Task *task, const TlEvent *event)
{
    task->callers = get_stack_leaf(pass, event);
    const TlPathNode *nodes = pass->scan->leaves.nodes;
    for (guint32 leaf = task->callers; leaf != 0 && task->is_method; leaf = nodes[leaf].parent) {
        if (tl_method_is_async(get_frame(pass, nodes[leaf].label)->name)) {
            task->frame = nodes[leaf].label;
            task->callers = nodes[leaf].parent;
            return;
        }
    }
}

static guint32 get_chain_leaf(Pass *pass, const Wait *innermost)
{
    const Task *chain[MAX_CHAIN];
    guint length = 0;
    for (const Wait *wait = innermost; wait != NULL && length < MAX_CHAIN;
         wait = get_wait(pass, chain[length++]->caller))
        chain[length] = get_task(pass, wait->awaiter);
    TlPaths *leaves = &pass->scan->leaves;
    guint32 leaf = chain[length - 1]->callers;
    for (guint i = length; i-- > 0;) {
        if (chain[i]->frame != 0)
            leaf = tl_paths_extend(leaves, leaf, chain[i]->frame);
        else if (i < length - 1 && chain[i]->callers != 0)
            leaf = tl_paths_extend(leaves, leaf, leaves->nodes[chain[i]->callers].label);
    }
    return tl_paths_extend(leaves, leaf, innermost->label);
}

/* A wait whose end is not in the trace counts until events were next lost, since its end may be among them. */
static void count_wait(Pass *pass, const TlPair *pair)
{
    TlStackScan *scan = pass->scan;
    const Wait *wait = tl_pair_get_data(pair);
    TlTallyKey key = {.thread = pair->start.thread};
    TlCoverage coverage =
        tl_coverage_of_process(scan->trace, tl_catalog_get_thread(pass->catalog, key.thread)->process);
    gint64 end = pair->stop.time;
    if (end == TL_NO_TIME) {
        TlCoverage lossless = tl_coverage_without_losses(&coverage);
        TlStretch seen;
        end = tl_coverage_find_around(&lossless, pair->start.time, &seen) ? seen.end : pair->start.time;
    }
    if (wait->callee != 0 || !pass->wanted_threads[key.thread] || end <= scan->facts.start ||
        pair->start.time >= scan->facts.end)
        return;
    if (scan->activities != NULL &&
        !tl_stack_scan_takes_activity(
            scan, tl_activities_find(tl_thread_activities_get_all(scan->activities), pair->start.position), &key))
        return;
    key.leaf = get_chain_leaf(pass, wait);
    guint32 count = wait->label != pass->ready_label;
    for (TlStretch part = {.end = MAX(pair->start.time, scan->facts.start)};
         tl_coverage_find(&coverage, part.end, MIN(end, scan->facts.end), &part);)
        tl_stack_scan_add_time(scan, &pass->tally, key, part, &count);
}

static void end_task(Pass *pass, guint32 number, TlPairEvent now);

static void end_wait(Pass *pass, guint32 number, TlPairEvent now)
{
    if (number == 0)
        return;
    TlPair *pair = tl_pairer_get(pass->waits, number);
    Wait wait = *get_wait(pass, number);
    pair->stop = now;
    count_wait(pass, pair);
    tl_pairer_end(pass->waits, pair, now);
    if (wait.callee != 0)
        get_task(pass, wait.callee)->caller = 0;
    Task *awaiter = get_task(pass, wait.awaiter);
    awaiter->wait = 0;
    if (!awaiter->is_method)
        end_task(pass, wait.awaiter, now);
}

static void end_task(Pass *pass, guint32 number, TlPairEvent now)
{
    if (number == 0)
        return;
    end_wait(pass, get_task(pass, number)->wait, now);
    Task *task = get_task(pass, number);
    /* Its caller goes on waiting until it is resumed, which may take a while on a busy thread pool. */
    if (task->caller != 0) {
        tl_pairer_get(pass->waits, task->caller)->start.time = now.time;
        get_wait(pass, task->caller)->callee = 0;
        get_wait(pass, task->caller)->label = pass->ready_label;
    }
    tl_pairer_end(pass->tasks, tl_pairer_get(pass->tasks, number), now);
}

/* `awaited` is the key of a task, or 0. */
static void start_wait(Pass *pass, guint32 awaiter, guint64 awaited, TlPairEvent now)
{
    end_wait(pass, get_task(pass, awaiter)->wait, now);
    guint32 callee_number = find_task(pass, awaited);
    Task *callee = get_task(pass, callee_number);
    TlPair *pair = tl_pairer_start(pass->waits, &(TlPairKey){awaited}, now, 0);
    Wait *wait = tl_pair_get_data(pair);
    *wait = (Wait){awaiter, .label = awaited != 0 ? pass->task_label : pass->other_label};
    if (callee != NULL && !callee->is_method && callee->frame != 0) {
        wait->label = callee->frame;
    } else if (callee != NULL && callee->is_method && callee->caller == 0 && callee_number != awaiter) {
        wait->callee = callee_number;
        callee->caller = pair->number;
    }
    get_task(pass, awaiter)->wait = pair->number;
    get_task(pass, awaiter)->thread = 0;
}

static guint32 start_task(Pass *pass, guint64 key, Task task, TlPairEvent now)
{
    TlPair *pair = tl_pairer_start(pass->tasks, &(TlPairKey){key}, now, 0);
    *(Task *)tl_pair_get_data(pair) = task;
    return pair->number;
}

/* An async method becomes a task when it first suspends. */
static void read_begin(Pass *pass, const TlFact *fact, TlPairEvent now)
{
    guint64 key = get_key(pass, fact, TASK);
    guint32 frame = get_operation_frame(pass, fact);
    if (key == 0 || frame == 0)
        return;
    end_task(pass, find_task(pass, key), now);
    gboolean is_method = get_frame(pass, frame)->kind != TL_STACK_FRAME_WAIT;
    guint32 number = start_task(pass, key, (Task){frame, is_method}, now);
    if (is_method && pass->has_runs)
        start_wait(pass, number, 0, now);
}

/* A thread that blocks, or an awaiter without an id, gets a task that lasts only for the wait. */
static void read_wait(Pass *pass, const TlFact *fact, TlPairEvent now)
{
    guint64 key = tl_fact_get_uint(fact, BLOCKS, 0) ? 0 : get_key(pass, fact, AWAITER);
    guint64 awaited = get_key(pass, fact, TASK);
    if (awaited == 0)
        return;
    guint32 awaiter = find_task(pass, key);
    if (awaiter == 0 || !get_task(pass, awaiter)->is_method)
        awaiter = start_task(pass, awaiter == 0 ? key : 0, (Task){.is_method = awaiter == 0 && key != 0}, now);
    Task *task = get_task(pass, awaiter);
    if (task->callers == 0)
        name_from_stack(pass, task, fact->event);
    /* The wait that its suspension began turns out to be this one. */
    if (task->wait != 0 && get_wait(pass, task->wait)->label == pass->other_label)
        end_wait(pass, task->wait, tl_pairer_get(pass->waits, task->wait)->start);
    start_wait(pass, awaiter, awaited, now);
}

static void read_wait_end(Pass *pass, const TlFact *fact, TlPairEvent now)
{
    guint64 key = get_key(pass, fact, TASK);
    end_task(pass, find_task(pass, key), now);
    const TlPair *pair = tl_pairer_match(pass->waits, &(TlPairKey){key});
    if (pair != NULL)
        end_wait(pass, pair->number, now);
}

static void read_enter(Pass *pass, const TlFact *fact, TlPairEvent now)
{
    guint64 key = get_key(pass, fact, TASK);
    guint32 number = find_task(pass, key);
    tl_pairer_start(pass->runs, &(TlPairKey){tl_pair_key_add(0, now.thread)}, now, 0)->data[0] = key;
    if (number != 0 && get_task(pass, number)->is_method) {
        end_wait(pass, get_task(pass, number)->wait, now);
        get_task(pass, number)->thread = now.thread;
    }
}

/* The method may have ended, begun a wait, or already be running again on another thread. */
static void read_leave(Pass *pass, TlPairEvent now)
{
    TlPair *run = tl_pairer_get_youngest(pass->runs, tl_pair_key_add(0, now.thread));
    if (run == NULL)
        return;
    guint32 number = find_task(pass, run->data[0]);
    tl_pairer_end(pass->runs, run, now);
    if (number != 0 && get_task(pass, number)->thread == now.thread)
        start_wait(pass, number, 0, now);
}

static gboolean read_facts(Pass *pass, GError **error)
{
    TlStackScan *scan = pass->scan;
    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(scan->trace, &facts, TL_ALL_KINDS,
                                                  TL_BLOCK_THREAD | TL_BLOCK_SOURCE | TL_BLOCK_STACK, scan->task);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;) {
        TlPairEvent now = tl_pair_event(fact->event, tl_fact_walk_get_position(walk));
        if (now.thread == 0)
            continue;
        if (fact->kind == BEGIN)
            read_begin(pass, fact, now);
        else if (fact->kind == END)
            end_task(pass, find_task(pass, get_key(pass, fact, TASK)), now);
        else if (fact->kind == WAIT)
            read_wait(pass, fact, now);
        else if (fact->kind == WAIT_END)
            read_wait_end(pass, fact, now);
        else if (fact->kind == ENTER)
            read_enter(pass, fact, now);
        else
            read_leave(pass, now);
        if (tl_tally_is_full(&pass->tally) && !tl_stack_scan_flush(scan, &pass->tally, error))
            return FALSE;
    }
    for (const TlPair *open = NULL; (open = tl_pairer_get_next(pass->waits, open)) != NULL;)
        count_wait(pass, open);
    return tl_task_check(scan->task, error) && tl_stack_scan_flush(scan, &pass->tally, error);
}

gboolean tl_stack_scan_awaits(TlStackScan *scan, GError **error)
{
    if (!tl_stack_scan_has_awaits(scan->trace)) {
        g_autofree char *advice = tl_fact_set_dup_advice(
            &facts, TL_KIND(WAIT), _("Async stacks need the task events of .NET, and the trace lacks them"));
        return tl_fail(error, TL_ERROR_UNSUPPORTED, "%s", advice);
    }
    g_autoptr(TlMatcher) matcher = tl_stack_scan_new_thread_matcher(scan, error);
    if (matcher == NULL)
        return FALSE;
    g_autoptr(TlGeneratedMethods) methods = tl_generated_methods_new(scan->trace, scan->task);
    g_autoptr(TlPairer) tasks = tl_pairer_new(&(TlPairerOptions){.data_size = sizeof(Task)});
    g_autoptr(TlPairer) waits = tl_pairer_new(&(TlPairerOptions){.data_size = sizeof(Wait), .prefer_oldest = TRUE});
    g_autoptr(TlPairer) runs = tl_pairer_new(&(TlPairerOptions){.data_size = sizeof(guint64)});
    gboolean has_runs = tl_binder_has_events(tl_binder_get(scan->trace, &facts), TL_KIND(ENTER));
    Pass pass = {
        scan, tl_trace_get_catalog(scan->trace), tl_matcher_get_threads(matcher), methods, has_runs, tasks, waits,
        runs};
    pass.task_label = add_await_label(&pass, "Task");
    pass.other_label = add_await_label(&pass, "ValueTask or other awaitable");
    pass.ready_label = tl_stack_scan_add_label(scan, TL_STACK_FRAME_WAIT, "READY_TIME");
    scan->facts.basis = TL_STACK_BASIS_AWAITS;
    scan->facts.metric = TL_METRIC_TIME;
    if (!has_runs && !scan->is_baseline) {
        g_autofree char *advice = tl_fact_set_dup_advice(
            &facts, TL_KIND(WAIT), _("Awaits that are not of a Task, such as those of sockets, are missing"));
        tl_stack_samples_warn(scan->builder->samples, "%s", advice);
    }
    gboolean ok = read_facts(&pass, error);
    tl_tally_clear(&pass.tally);
    tl_id_map_clear(&pass.names);
    tl_id_map_clear(&pass.stacks);
    return ok;
}
