#include "store/copy.h"

#include "base/bounds.h"
#include "base/stage.h"
#include "base/text.h"
#include "store/block.h"

#define SURVEYED_AT 0.1
#define STACKS_COPIED_AT 0.2
#define WANTED 1

/* Each map leads from an index of the trace to one of the sink. Before that it marks with WANTED what is to be copied.
 */
typedef struct {
    TlTrace *trace;
    const TlCatalog *from;
    const TlSelection *selection;
    TlSink *sink;
    TlCatalog *to;
    TlBlock *block;
    guint16 *rows;
    gint64 shift;
    guint32 first_source;
    guint32 *types;
    guint32 *processes;
    guint32 *threads;
    guint32 *stacks;
    guint64 n_chosen;
    gboolean partial; /* some events are left out */
} Copy;

static void clear_copy(Copy *copy)
{
    tl_block_free(copy->block);
    g_free(copy->rows);
    g_free(copy->types);
    g_free(copy->processes);
    g_free(copy->threads);
    g_free(copy->stacks);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Copy, clear_copy)

static gint64 clamp_time(gint64 time)
{
    return CLAMP(time, -TL_MAX_TIME, TL_MAX_TIME);
}

static gint64 move(const Copy *copy, gint64 time)
{
    return time == TL_NO_TIME ? time : clamp_time(clamp_time(time) + copy->shift);
}

static gboolean is_wanted(const Copy *copy, guint32 mark)
{
    return !copy->partial || mark != 0;
}

/* The number of chosen rows, with the block loaded. */
static guint load_block(Copy *copy, guint index, TlBlockColumns columns)
{
    guint count = tl_trace_get_block(copy->trace, index)->n_events;
    if (copy->selection != NULL)
        count = copy->selection->choose(index, copy->rows, copy->selection->data);
    else
        for (guint i = 0; i < count; i++)
            copy->rows[i] = (guint16)i;
    return count > 0 && tl_block_load(copy->block, copy->trace, index, columns) ? count : 0;
}

static gboolean survey(Copy *copy, const TlTask *task, GError **error)
{
    const TlBlock *block = copy->block;
    for (guint index = 0, n_blocks = tl_trace_get_n_blocks(copy->trace); index < n_blocks; index++) {
        if (!tl_task_step(task, index, n_blocks, error))
            return FALSE;
        guint count = load_block(copy, index, TL_BLOCK_TYPE | TL_BLOCK_THREAD | TL_BLOCK_STACK);
        for (guint i = 0; i < count; i++) {
            guint row = copy->rows[i];
            copy->types[block->type[row]] = WANTED;
            copy->threads[block->thread[row]] = WANTED;
            copy->stacks[block->stack[row]] = WANTED;
        }
        copy->n_chosen += count;
    }
    for (guint32 i = 1; i < copy->from->threads->len; i++)
        if (copy->threads[i] == WANTED)
            copy->processes[tl_catalog_get_thread(copy->from, i)->process] = WANTED;
    copy->processes[0] = copy->threads[0] = copy->stacks[0] = 0;
    copy->partial = copy->n_chosen < tl_trace_get_n_events(copy->trace);
    return TRUE;
}

/* All sources move by one amount, which the first with a date decides. */
static void copy_sources(Copy *copy)
{
    gboolean dated = FALSE;
    for (guint32 i = 0; i < copy->from->sources->len; i++) {
        const TlSource *old = tl_catalog_get_source(copy->from, i);
        guint32 index = tl_catalog_add_source(copy->to, old->name, old->format, old->start_utc);
        if (copy->first_source > 0 && (i == 0 || (!dated && old->start_utc != TL_NO_TIME)))
            copy->shift = clamp_time(tl_catalog_get_source(copy->to, index)->start) - clamp_time(old->start);
        dated |= old->start_utc != TL_NO_TIME;
    }
    for (guint32 i = 0; i < copy->from->sources->len; i++) {
        TlSource *new = tl_catalog_get_source(copy->to, copy->first_source + i);
        TlSource source = *tl_catalog_get_source(copy->from, i);
        source.name = new->name;
        source.format = new->format;
        source.machine = tl_catalog_intern(copy->to, source.machine);
        source.host += copy->first_source;
        source.start = move(copy, source.start);
        source.end = move(copy, source.end);
        source.kept_start = move(copy, source.kept_start);
        source.kept_end = move(copy, source.kept_end);
        *new = source;
    }
    for (guint i = 0; i < copy->from->facts->len; i++) {
        const TlFact *fact = copy->from->facts->pdata[i];
        tl_catalog_set_fact(copy->to, copy->first_source + fact->source, fact->key, "%s", fact->value);
    }
}

static void copy_processes(Copy *copy)
{
    for (guint32 i = 1; i < copy->from->processes->len; i++) {
        TlProcess process = *tl_catalog_get_process(copy->from, i);
        if (!is_wanted(copy, copy->processes[i]))
            continue;
        process.source += copy->first_source;
        process.name = tl_catalog_intern(copy->to, process.name);
        process.command_line = tl_catalog_intern(copy->to, process.command_line);
        process.container = tl_catalog_intern(copy->to, process.container);
        process.start = move(copy, process.start);
        process.end = move(copy, process.end);
        copy->processes[i] = tl_catalog_add_process(copy->to, process.source, process.pid);
        if (copy->processes[i] != 0)
            *tl_catalog_get_process(copy->to, copy->processes[i]) = process;
    }
}

static void copy_threads(Copy *copy)
{
    for (guint32 i = 1; i < copy->from->threads->len; i++) {
        TlThread thread = *tl_catalog_get_thread(copy->from, i);
        thread.process = copy->processes[thread.process];
        if (!is_wanted(copy, copy->threads[i] | thread.process))
            continue;
        thread.name = tl_catalog_intern(copy->to, thread.name);
        thread.start = move(copy, thread.start);
        thread.end = move(copy, thread.end);
        copy->threads[i] = tl_catalog_add_thread(copy->to, thread.process, thread.tid);
        if (copy->threads[i] != 0)
            *tl_catalog_get_thread(copy->to, copy->threads[i]) = thread;
    }
}

static void copy_types(Copy *copy)
{
    for (guint i = 0; i < copy->from->layouts->len; i++) {
        const TlLayoutText *layouts = copy->from->layouts->pdata[i];
        tl_catalog_add_layouts(copy->to, layouts->origin, layouts->text);
    }
    g_autoptr(GString) in_use = g_string_new(NULL);
    g_autoptr(GHashTable) printed = g_hash_table_new(NULL, NULL);
    for (guint32 i = 0; i < copy->from->types->len; i++) {
        const TlType *bound = tl_trace_get_type(copy->trace, i);
        TlEventType type = *bound->stored;
        if (!is_wanted(copy, copy->types[i]))
            continue;
        if (copy->selection != NULL && type.layout == NULL && bound->layout != NULL &&
            g_hash_table_add(printed, (gpointer)bound->layout))
            tl_layout_print(bound->layout, in_use);
        /* The user's layouts may have named the provider of an event that they do not describe. */
        if (copy->selection != NULL && bound->layout == NULL && !g_str_has_prefix(bound->provider, "Provider("))
            type.provider = bound->provider;
        type.n_with_stack = type.payload_bytes = 0;
        copy->types[i] = tl_catalog_add_type(copy->to, &type);
    }
    if (in_use->len > 0)
        tl_catalog_add_layouts(copy->to, TL_ORIGIN_PROVIDER, in_use->str);
}

/* FALSE for code of a process that is left out. */
static gboolean move_code(const Copy *copy, guint32 *source, guint32 *process, gint64 *start)
{
    gboolean kernel = *process == 0;
    *source += copy->first_source;
    *process = copy->processes[*process];
    *start = move(copy, *start);
    return kernel || *process != 0;
}

static void copy_module(const TlModule *old, gpointer data)
{
    const Copy *copy = data;
    TlModule module = *old;
    if (move_code(copy, &module.source, &module.process, &module.start))
        tl_sink_add_module(copy->sink, &module);
}

static void copy_symbol(const TlSymbol *old, gpointer data)
{
    const Copy *copy = data;
    TlSymbol symbol = *old;
    if (move_code(copy, &symbol.source, &symbol.process, &symbol.start))
        tl_sink_add_symbol(copy->sink, &symbol);
}

static gboolean copy_stacks(Copy *copy, const TlTask *task, GError **error)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint64));
    for (guint64 id = 1, n_stacks = tl_trace_get_n_stacks(copy->trace); id <= n_stacks; id++) {
        if (id % 4096 == 0 && !tl_task_step(task, id, n_stacks, error))
            return FALSE;
        if (is_wanted(copy, copy->stacks[id])) {
            tl_trace_read_stack(copy->trace, (guint32)id, frames);
            copy->stacks[id] = tl_sink_add_stack(copy->sink, (gpointer)frames->data, frames->len);
        }
    }
    return TRUE;
}

static gboolean copy_events(Copy *copy, const TlTask *task, GError **error)
{
    for (guint index = 0, n_blocks = tl_trace_get_n_blocks(copy->trace); index < n_blocks; index++) {
        if (!tl_task_step(task, index, n_blocks, error) || !tl_sink_check(copy->sink, error))
            return FALSE;
        for (guint i = 0, count = load_block(copy, index, TL_BLOCK_ALL); i < count; i++) {
            TlEvent event;
            tl_block_get_event(copy->block, copy->rows[i], &event);
            event.time = move(copy, event.time);
            event.type = copy->types[event.type];
            event.thread = copy->threads[event.thread];
            event.stack = copy->stacks[event.stack];
            event.source = (guint16)(event.source + copy->first_source);
            tl_sink_add_event(copy->sink, &event);
        }
    }
    return tl_sink_check(copy->sink, error);
}

static void copy_faults(Copy *copy)
{
    for (guint i = 0; i < copy->from->faults->len; i++) {
        TlFault fault = *(const TlFault *)copy->from->faults->pdata[i];
        fault.source += copy->first_source;
        fault.start = move(copy, fault.start);
        fault.end = move(copy, fault.end);
        tl_catalog_add_fault(copy->to, &fault);
    }
    for (guint i = 0; i < copy->from->gaps->len; i++) {
        const TlGap *old = copy->from->gaps->pdata[i];
        TlGap gap = {old->source + copy->first_source,
                     old->cpu,
                     copy->processes[old->process],
                     copy->threads[old->thread],
                     move(copy, old->start),
                     move(copy, old->end),
                     old->events,
                     old->reason};
        if ((old->process == 0 || gap.process != 0) && (old->thread == 0 || gap.thread != 0))
            tl_catalog_add_gap(copy->to, &gap);
    }
    guint32 source = copy->first_source;
    if (!tl_trace_is_finished(copy->trace) && copy->from->n_faults[TL_FAULT_UNCLOSED] == 0)
        tl_catalog_note_fault(copy->to, TL_FAULT_UNCLOSED, source, 0, NULL);
    if (tl_trace_get_n_damaged(copy->trace) > 0)
        tl_catalog_note_fault(copy->to, TL_FAULT_DAMAGED, source, tl_trace_get_n_damaged(copy->trace), "%s",
                              _("in the archive that this one was copied from"));
    if (copy->partial) {
        g_autofree char *chosen = tl_text_dup_count(copy->n_chosen);
        g_autofree char *all = tl_text_dup_count(tl_trace_get_n_events(copy->trace));
        tl_catalog_note_fault(copy->to, TL_FAULT_NOTE, source, 0,
                              _("This is a saved selection: %s of the %s events of the trace"), chosen, all);
    }
}

gboolean tl_copy_trace(TlTrace *trace, const TlSelection *selection, TlSink *sink, const TlTask *task, GError **error)
{
    const TlCatalog *from = tl_trace_get_catalog(trace);
    TlCatalog *to = sink->catalog;
    if (to->sources->len + from->sources->len > TL_MAX_SOURCES || to->types->len + from->types->len > TL_MAX_TYPES)
        return tl_fail(error, TL_ERROR_LIMIT, _("Together these traces have too many files or event types"));
    g_auto(Copy) copy = {
        .trace = trace,
        .from = from,
        .selection = selection,
        .sink = sink,
        .to = to,
        .block = tl_block_new(),
        .rows = g_new(guint16, TL_BLOCK_EVENTS),
        .first_source = to->sources->len,
        .types = g_new0(guint32, from->types->len),
        .processes = g_new0(guint32, from->processes->len),
        .threads = g_new0(guint32, from->threads->len),
        .stacks = g_try_new0(guint32, (gsize)tl_trace_get_n_stacks(trace) + 1),
    };
    if (copy.stacks == NULL)
        return tl_fail(error, TL_ERROR_LIMIT, _("The trace has too many stacks to copy"));
    TlStage stage;
    if (selection != NULL && !survey(&copy, tl_stage_begin(&stage, task, 0, SURVEYED_AT), error))
        return FALSE;
    copy_sources(&copy);
    copy_processes(&copy);
    copy_threads(&copy);
    copy_types(&copy);
    tl_trace_read_modules(trace, copy_module, &copy);
    tl_trace_read_symbols(trace, copy_symbol, &copy);
    if (!copy_stacks(&copy, tl_stage_begin(&stage, task, SURVEYED_AT, STACKS_COPIED_AT), error) ||
        !copy_events(&copy, tl_stage_begin(&stage, task, STACKS_COPIED_AT, 1), error))
        return FALSE;
    copy_faults(&copy);
    return TRUE;
}
