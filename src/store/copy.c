#include "store/copy.h"

#include "base/bounds.h"
#include "base/search.h"
#include "base/stage.h"
#include "base/text.h"
#include "store/archive.h"
#include "store/overlap/join.h"

#define SURVEYED_AT 0.1
#define STACKS_COPIED_AT 0.2
#define WANTED 1
#define LEFT_OUT_FLAGS (TL_TYPE_THINNED | TL_TYPE_OTHER_PROCESSES | TL_TYPE_OTHER_TIMES)

typedef struct {
    TlTrace *trace;
    const TlCatalog *from;
    const TlSelection *selection; /* NULL for all events */
    const TlSubset *subset;       /* NULL unless a selection is being saved */
    TlSourceMatch *matches;       /* NULL unless the trace may overlap the sink */
    TlSink *sink;
    TlWriter *writer; /* of the sink, if it is to get the blocks as they are stored; else NULL */
    TlCatalog *to;
    TlBlock *block;
    guint16 *rows;
    gint64 clock_shift; /* asked for by the user */
    gint64 shift;       /* from the trace's times to the sink's, with that included */
    guint32 first_new_source;
    TlLifeIndex lives;

    /* Each map leads from an index of the trace to one of the sink. Before that, the survey of a subset marks with
     * WANTED what the chosen events use. */
    guint32 *sources;
    guint32 *types;
    guint32 *context_types; /* for the events that become context in this copy */
    guint32 *processes;
    guint32 *threads;
    guint32 *stacks;

    guint8 *has_events;    /* by process */
    TlTypeFlags *left_out; /* by type */
    guint64 n_listed;
    gboolean partial; /* it is a subset that leaves events out */
} Copy;

static void clear_copy(Copy *copy)
{
    tl_block_free(copy->block);
    tl_life_index_clear(&copy->lives);
    gpointer arrays[] = {copy->rows,    copy->sources, copy->types,      copy->context_types, copy->processes,
                         copy->threads, copy->stacks,  copy->has_events, copy->left_out};
    for (guint i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_free(arrays[i]);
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

/* Fills `rows`, and returns their number. */
static guint choose_rows(Copy *copy, guint index)
{
    if (copy->selection != NULL)
        return copy->selection->choose(index, copy->rows, copy->selection->data);
    guint count = tl_trace_get_block(copy->trace, index)->n_events;
    for (guint i = 0; i < count; i++)
        copy->rows[i] = (guint16)i;
    return count;
}

static gboolean is_outside(const Copy *copy, gint64 time)
{
    return copy->subset != NULL && (time < copy->subset->start || time > copy->subset->end);
}

/* Whether a chosen event of the loaded block is kept only for the sake of analyses. */
static gboolean becomes_context(const Copy *copy, guint index, guint row)
{
    if (copy->subset == NULL)
        return FALSE;
    const GArray *context = copy->subset->context;
    guint64 position = tl_trace_get_block(copy->trace, index)->first_event + row;
    gsize at = TL_PARTITION_POINT(context->len, i, g_array_index(context, guint64, i) < position);
    return at < context->len && g_array_index(context, guint64, at) == position;
}

static gboolean is_context_type(const Copy *copy, guint32 type)
{
    return (tl_catalog_get_type(copy->from, type)->flags & TL_TYPE_CONTEXT) != 0;
}

static gboolean passes_process_filter(const Copy *copy, guint32 process)
{
    return !(copy->subset->by & TL_SELECTED_BY_PROCESS) || copy->subset->processes[process];
}

static void survey_block(Copy *copy, guint index, guint n_chosen)
{
    const TlBlock *block = copy->block;
    for (guint row = 0, next = 0; row < block->n_events; row++) {
        guint32 type = block->type[row], process = tl_catalog_get_thread(copy->from, block->thread[row])->process;
        gboolean chosen = next < n_chosen && copy->rows[next] == row;
        gboolean outside = is_outside(copy, block->time[row]);
        if (outside)
            copy->left_out[type] |= TL_TYPE_OTHER_TIMES;
        else if (!chosen)
            copy->left_out[type] |= passes_process_filter(copy, process) ? TL_TYPE_THINNED : TL_TYPE_OTHER_PROCESSES;
        if (!chosen)
            continue;
        next++;
        gboolean is_context = becomes_context(copy, index, row);
        (is_context ? copy->context_types : copy->types)[type] = WANTED;
        copy->threads[block->thread[row]] = copy->stacks[block->stack[row]] = WANTED;
        copy->has_events[process] = TRUE;
        copy->n_listed += !is_context && !is_context_type(copy, type);
    }
}

/* A thread that is blocked all through a slice has no events in it, and its process may have none either. */
static void want_processes(Copy *copy)
{
    const TlSubset *subset = copy->subset;
    gboolean wants_silent = !(subset->by & ~(TL_SELECTED_BY_TIME | TL_SELECTED_BY_PROCESS));
    g_autofree guint8 *lives = tl_catalog_find_living(copy->from, subset->start);
    for (guint32 i = 1; i < copy->from->processes->len; i++) {
        gboolean is_in_range = lives[i] && tl_catalog_get_process(copy->from, i)->start <= subset->end;
        if (copy->has_events[i] || (wants_silent && is_in_range && passes_process_filter(copy, i)))
            copy->processes[i] = WANTED;
    }
}

static gboolean survey(Copy *copy, const TlTask *task, GError **error)
{
    for (guint index = 0, n_blocks = tl_trace_get_n_blocks(copy->trace); index < n_blocks; index++) {
        if (!tl_task_step(task, index, n_blocks, error))
            return FALSE;
        const TlBlockSummary *summary = tl_trace_get_block(copy->trace, index);
        guint count = choose_rows(copy, index);
        if (count == 0 && (summary->end < copy->subset->start || summary->start > copy->subset->end)) {
            for (guint i = 0; i < summary->n_counts; i++)
                copy->left_out[summary->counts[i].type] |= TL_TYPE_OTHER_TIMES;
        } else if (tl_block_load(copy->block, copy->trace, index,
                                 TL_BLOCK_TIME | TL_BLOCK_TYPE | TL_BLOCK_THREAD | TL_BLOCK_STACK)) {
            survey_block(copy, index, count);
        }
    }
    want_processes(copy);
    copy->threads[0] = copy->stacks[0] = 0;
    copy->partial = copy->n_listed < tl_trace_get_n_listed(copy->trace);
    return TRUE;
}

static gboolean is_new_source(const Copy *copy, guint32 source)
{
    return copy->matches == NULL || copy->matches[source].into == TL_NEW_SOURCE;
}

/* All sources move by one amount. One that the sink has already decides it, or else the first with a date. */
static void place_sources(Copy *copy)
{
    int best = 0;
    for (guint32 i = 0; i < copy->from->sources->len; i++) {
        const TlSource *old = tl_catalog_get_source(copy->from, i);
        copy->sources[i] = is_new_source(copy, i)
                               ? tl_catalog_add_source(copy->to, old->name, old->format, old->start_utc)
                               : copy->matches[i].into;
        int trust = !is_new_source(copy, i) ? 3 : old->start_utc != TL_NO_TIME ? 2 : 1;
        if (copy->first_new_source > 0 && trust > best)
            copy->shift = clamp_time(tl_catalog_get_source(copy->to, copy->sources[i])->start) - clamp_time(old->start);
        best = MAX(best, trust);
    }
    copy->shift = clamp_time(copy->shift) + copy->clock_shift;
}

static void limit_to_subset(const Copy *copy, TlSource *source)
{
    const TlSubset *subset = copy->subset;
    source->selected_by |= copy->partial ? subset->by : 0;
    if (subset->start > tl_trace_get_start(copy->trace))
        source->kept_start = MAX(source->kept_start, subset->start);
    if (subset->end < tl_trace_get_end(copy->trace))
        source->kept_end = source->kept_end != TL_NO_TIME ? MIN(source->kept_end, subset->end) : subset->end;
    if (subset->start > tl_trace_get_start(copy->trace) || subset->end < tl_trace_get_end(copy->trace))
        source->selected_by |= TL_SELECTED_BY_TIME;
}

/* The source with the sink's times and indexes, but the trace's strings. */
static TlSource move_source(const Copy *copy, guint32 index)
{
    TlSource source = *tl_catalog_get_source(copy->from, index);
    if (copy->subset != NULL)
        limit_to_subset(copy, &source);
    /* The last event stands for an unknown end, and the copy may have another last event. */
    if (source.end == TL_NO_TIME && (copy->partial || copy->matches != NULL))
        source.end = tl_trace_get_end(copy->trace);
    source.host = copy->sources[source.host];
    if (source.start_utc != TL_NO_TIME)
        source.start_utc = CLAMP(source.start_utc, -2 * TL_MAX_TIME, 2 * TL_MAX_TIME) + copy->clock_shift;
    gint64 *times[] = {&source.start, &source.end, &source.kept_start, &source.kept_end};
    for (guint i = 0; i < G_N_ELEMENTS(times); i++)
        *times[i] = move(copy, *times[i]);
    return source;
}

static void copy_sources(Copy *copy)
{
    place_sources(copy);
    for (guint32 i = 0; i < copy->from->sources->len; i++) {
        if (!is_new_source(copy, i))
            continue;
        TlSource *new = tl_catalog_get_source(copy->to, copy->sources[i]);
        TlSource source = move_source(copy, i);
        source.name = new->name;
        source.format = new->format;
        source.machine = tl_catalog_intern(copy->to, source.machine);
        source.host = source.host < copy->sources[i] ? tl_catalog_get_source(copy->to, source.host)->host : source.host;
        *new = source;
    }
    for (guint i = 0; i < copy->from->properties->len; i++) {
        const TlSourceProperty *property = copy->from->properties->pdata[i];
        guint32 source = copy->sources[property->source];
        if (is_new_source(copy, property->source) || tl_catalog_get_property(copy->to, source, property->key) == NULL)
            tl_catalog_set_property(copy->to, source, property->key, "%s", property->value);
    }
}

static void copy_processes(Copy *copy)
{
    for (guint32 i = 1; i < copy->from->processes->len; i++) {
        TlProcess process = *tl_catalog_get_process(copy->from, i);
        if (!is_wanted(copy, copy->processes[i]))
            continue;
        process.source = copy->sources[process.source];
        process.start = move(copy, process.start);
        process.end = move(copy, process.end);
        copy->processes[i] = tl_join_process(&copy->lives, copy->to, &process);
        if (copy->processes[i] != 0)
            continue;
        process.name = tl_catalog_intern(copy->to, process.name);
        process.command_line = tl_catalog_intern(copy->to, process.command_line);
        process.container = tl_catalog_intern(copy->to, process.container);
        copy->processes[i] = tl_catalog_add_process(copy->to, process.source, process.pid);
        if (copy->processes[i] != 0)
            *tl_catalog_get_process(copy->to, copy->processes[i]) = process;
    }
}

static gboolean is_thread_wanted(const Copy *copy, guint32 index)
{
    guint32 process = tl_catalog_get_thread(copy->from, index)->process;
    return !copy->partial || copy->threads[index] != 0 ||
           (copy->processes[process] != 0 && passes_process_filter(copy, process));
}

static void copy_threads(Copy *copy)
{
    for (guint32 i = 1; i < copy->from->threads->len; i++) {
        if (!is_thread_wanted(copy, i))
            continue;
        TlThread thread = *tl_catalog_get_thread(copy->from, i);
        gboolean is_shared = thread.process != 0
                                 ? !is_new_source(copy, tl_catalog_get_process(copy->from, thread.process)->source)
                                 : !is_new_source(copy, 0);
        thread.process = copy->processes[thread.process];
        thread.start = move(copy, thread.start);
        thread.end = move(copy, thread.end);
        copy->threads[i] = is_shared ? tl_join_thread(&copy->lives, copy->to, &thread) : 0;
        if (copy->threads[i] != 0)
            continue;
        thread.name = tl_catalog_intern(copy->to, thread.name);
        copy->threads[i] = tl_catalog_add_thread(copy->to, thread.process, thread.tid);
        if (copy->threads[i] != 0)
            *tl_catalog_get_thread(copy->to, copy->threads[i]) = thread;
    }
}

/* A selection lists the types of which it has no events, so that analyses can tell "none happened" from "left out".
 * But those of which only excluded processes may have events are not given away. */
static gboolean is_type_wanted(const Copy *copy, guint32 index)
{
    if (is_wanted(copy, copy->types[index]))
        return TRUE;
    TlTypeFlags flags = tl_catalog_get_type(copy->from, index)->flags | copy->left_out[index];
    return !(flags & TL_TYPE_CONTEXT) &&
           (copy->context_types[index] == WANTED ||
            flags & (copy->subset->by & TL_SELECTED_BY_PROCESS ? TL_TYPE_THINNED : LEFT_OUT_FLAGS));
}

static void copy_types(Copy *copy)
{
    for (guint32 i = 0; i < copy->from->types->len; i++) {
        const TlType *bound = tl_trace_get_type(copy->trace, i);
        TlEventType type = *bound->stored;
        /* The user's layouts may have named the provider of an event that they do not describe. */
        if (copy->subset != NULL && bound->layout == NULL && !g_str_has_prefix(bound->provider, "Provider("))
            type.provider = bound->provider;
        type.flags |= copy->left_out[i];
        if (is_type_wanted(copy, i))
            copy->types[i] = tl_catalog_add_type(copy->to, &type);
        type.flags = (type.flags & ~LEFT_OUT_FLAGS) | TL_TYPE_CONTEXT;
        if (copy->context_types[i] == WANTED)
            copy->context_types[i] = tl_catalog_add_type(copy->to, &type);
    }
}

/* Before the types are copied. */
static void copy_layouts(Copy *copy)
{
    for (guint i = 0; i < copy->from->layouts->len; i++) {
        const TlLayoutText *layouts = copy->from->layouts->pdata[i];
        tl_catalog_add_layouts(copy->to, layouts->origin, layouts->text);
    }
    g_autoptr(GString) users = g_string_new(NULL), others = g_string_new(NULL);
    g_autoptr(GHashTable) printed = g_hash_table_new(NULL, NULL);
    for (guint32 i = 0; copy->subset != NULL && i < copy->from->types->len; i++) {
        const TlType *type = tl_trace_get_type(copy->trace, i);
        if (is_wanted(copy, copy->types[i] | copy->context_types[i]) && type->stored->layout == NULL &&
            type->layout != NULL && g_hash_table_add(printed, (gpointer)type->layout))
            tl_layout_print(type->layout, type->user_layout ? users : others);
    }
    if (users->len > 0)
        tl_catalog_add_layouts(copy->to, TL_ORIGIN_USER, users->str);
    if (others->len > 0)
        tl_catalog_add_layouts(copy->to, TL_ORIGIN_PROVIDER, others->str);
}

/* FALSE for code of a process of which no event is copied. */
static gboolean move_code(const Copy *copy, guint32 *source, guint32 *process, gint64 *start)
{
    if (*process != 0 && (copy->processes[*process] == 0 || !is_wanted(copy, copy->has_events[*process])))
        return FALSE;
    *source = copy->sources[*source];
    *process = copy->processes[*process];
    *start = move(copy, *start);
    return TRUE;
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

static gboolean is_identity(const guint32 *map, guint64 count)
{
    for (guint64 i = 0; i < count; i++)
        if (map[i] != i)
            return FALSE;
    return TRUE;
}

/* The stacks get other ids if the trace has one of them twice. */
static gboolean keeps_indexes(const Copy *copy)
{
    return is_identity(copy->sources, copy->from->sources->len) && is_identity(copy->types, copy->from->types->len) &&
           is_identity(copy->threads, copy->from->threads->len) &&
           is_identity(copy->stacks, (guint64)tl_trace_get_n_stacks(copy->trace) + 1);
}

static gboolean copy_events(Copy *copy, const TlTask *task, GError **error)
{
    if (copy->writer != NULL && keeps_indexes(copy))
        return tl_writer_copy_blocks(copy->writer, copy->trace, task, error);
    for (guint index = 0, n_blocks = tl_trace_get_n_blocks(copy->trace); index < n_blocks; index++) {
        if (!tl_task_step(task, index, n_blocks, error) || !tl_sink_check(copy->sink, error))
            return FALSE;
        guint count = choose_rows(copy, index);
        if (count == 0 || !tl_block_load(copy->block, copy->trace, index, TL_BLOCK_ALL))
            continue;
        for (guint i = 0; i < count; i++) {
            TlEvent event;
            tl_block_get_event(copy->block, copy->rows[i], &event);
            event.type = (becomes_context(copy, index, copy->rows[i]) ? copy->context_types : copy->types)[event.type];
            event.time = move(copy, event.time);
            event.thread = copy->threads[event.thread];
            event.stack = copy->stacks[event.stack];
            event.source = (guint16)copy->sources[event.source];
            tl_sink_add_event(copy->sink, &event);
        }
    }
    return tl_sink_check(copy->sink, error);
}

static GArray *list_gaps(const Copy *copy)
{
    GArray *gaps = g_array_new(FALSE, FALSE, sizeof(TlGap));
    for (guint i = 0; i < copy->from->gaps->len; i++)
        g_array_append_vals(gaps, copy->from->gaps->pdata[i], 1);
    if (copy->subset == NULL)
        return gaps;
    g_array_append_vals(gaps, copy->subset->gaps->data, copy->subset->gaps->len);
    /* A context switch passes a process filter by either of its threads, which brings in the other's process. */
    for (guint32 i = 1; i < copy->from->processes->len; i++) {
        TlGap gap = {.source = tl_catalog_get_process(copy->from, i)->source,
                     .cpu = -1,
                     .process = i,
                     .start = TL_NO_TIME,
                     .end = TL_NO_TIME,
                     .events = TL_EVENTS_ALL,
                     .reason = TL_GAP_NOT_SELECTED};
        if (copy->partial && !passes_process_filter(copy, i))
            g_array_append_val(gaps, gap);
    }
    return gaps;
}

/* FALSE for a gap of a process or thread that is left out. */
static gboolean move_gap(const Copy *copy, TlGap *gap)
{
    TlGap old = *gap;
    gap->source = copy->sources[old.source];
    gap->process = copy->processes[old.process];
    gap->thread = copy->threads[old.thread];
    gap->start = move(copy, old.start);
    gap->end = move(copy, old.end);
    return (old.process == 0 || gap->process != 0) && (old.thread == 0 || gap->thread != 0);
}

static void copy_coverage(Copy *copy, guint32 n_known_processes)
{
    g_autoptr(GArray) all = list_gaps(copy);
    g_autofree guint8 *listed = g_new0(guint8, copy->to->processes->len);
    for (guint32 i = 1; i < copy->from->processes->len; i++)
        listed[copy->processes[i]] = TRUE;
    for (guint32 source = 0; source < copy->from->sources->len; source++) {
        g_autoptr(GArray) gaps = g_array_new(FALSE, FALSE, sizeof(TlGap));
        for (guint i = 0; i < all->len; i++) {
            TlGap gap = g_array_index(all, TlGap, i);
            if (gap.source == source && move_gap(copy, &gap))
                g_array_append_val(gaps, gap);
        }
        if (is_new_source(copy, source)) {
            for (guint i = 0; i < gaps->len; i++)
                tl_catalog_add_gap(copy->to, &g_array_index(gaps, TlGap, i));
        } else if (copy->matches[source].adds_something) {
            TlJoinedSource joined = {move_source(copy, source), gaps, listed, n_known_processes};
            tl_join_source(copy->to, copy->sources[source], &joined);
        }
    }
}

static void copy_faults(Copy *copy)
{
    for (guint i = 0; i < copy->from->faults->len; i++) {
        const TlFault *old = copy->from->faults->pdata[i];
        TlFault fault = *old;
        fault.source = copy->sources[old->source];
        fault.start = move(copy, old->start);
        fault.end = move(copy, old->end);
        if (is_new_source(copy, old->source))
            tl_catalog_add_fault(copy->to, &fault);
        else if (copy->matches[old->source].adds_something)
            tl_join_fault(copy->to, &fault);
    }
    guint32 source = copy->sources[0];
    if (!tl_trace_is_finished(copy->trace) && copy->from->n_faults[TL_FAULT_UNCLOSED] == 0)
        tl_catalog_note_fault(copy->to, TL_FAULT_UNCLOSED, source, 0, NULL);
    if (tl_trace_get_n_damaged(copy->trace) > 0)
        tl_catalog_note_fault(copy->to, TL_FAULT_DAMAGED, source, tl_trace_get_n_damaged(copy->trace),
                              N_("in the archive that this one was copied from"));
    if (copy->partial) {
        g_autofree char *chosen = tl_text_dup_count(copy->n_listed);
        g_autofree char *all = tl_text_dup_count(tl_trace_get_n_listed(copy->trace));
        tl_catalog_note_fault(copy->to, TL_FAULT_NOTE, source, 0,
                              N_("This is a saved selection: %s of the %s events of the trace"), chosen, all);
    }
}

/* `request` has the trace, the sink, and what to copy. */
static gboolean run_copy(const Copy *request, const TlTask *task, GError **error)
{
    const TlCatalog *from = tl_trace_get_catalog(request->trace);
    TlCatalog *to = request->sink->catalog;
    if (to->sources->len + from->sources->len > TL_MAX_SOURCES || to->types->len + from->types->len > TL_MAX_TYPES)
        return tl_fail(error, TL_ERROR_LIMIT, _("Together these traces have too many files or event types"));
    g_auto(Copy) copy = {
        .trace = request->trace,
        .from = from,
        .selection = request->selection,
        .subset = request->subset,
        .matches = request->matches,
        .clock_shift = request->clock_shift,
        .shift = request->shift,
        .sink = request->sink,
        .writer = request->writer,
        .to = to,
        .block = tl_block_new(),
        .rows = g_new(guint16, TL_BLOCK_EVENTS),
        .first_new_source = to->sources->len,
        .sources = g_new0(guint32, from->sources->len),
        .types = g_new0(guint32, from->types->len),
        .context_types = g_new0(guint32, from->types->len),
        .processes = g_new0(guint32, from->processes->len),
        .threads = g_new0(guint32, from->threads->len),
        .stacks = g_try_new0(guint32, (gsize)tl_trace_get_n_stacks(request->trace) + 1),
        .has_events = g_new0(guint8, from->processes->len),
        .left_out = g_new0(TlTypeFlags, from->types->len),
    };
    if (copy.stacks == NULL)
        return tl_fail(error, TL_ERROR_LIMIT, _("The trace has too many stacks to copy"));
    TlStage stage;
    if (copy.subset != NULL && !survey(&copy, tl_stage_begin(&stage, task, 0, SURVEYED_AT), error))
        return FALSE;
    if (copy.matches != NULL)
        tl_life_index_init(&copy.lives, to);
    guint32 n_known_processes = to->processes->len;
    copy_sources(&copy);
    copy_processes(&copy);
    copy_threads(&copy);
    copy_layouts(&copy);
    copy_types(&copy);
    tl_trace_read_modules(copy.trace, copy_module, &copy);
    tl_trace_read_symbols(copy.trace, copy_symbol, &copy);
    if (!copy_stacks(&copy, tl_stage_begin(&stage, task, SURVEYED_AT, STACKS_COPIED_AT), error) ||
        !copy_events(&copy, tl_stage_begin(&stage, task, STACKS_COPIED_AT, 1), error))
        return FALSE;
    copy_coverage(&copy, n_known_processes);
    copy_faults(&copy);
    for (guint32 i = 0; copy.matches != NULL && i < from->sources->len; i++)
        copy.matches[i].into = copy.sources[i];
    return TRUE;
}

gboolean tl_copy_trace(TlTrace *trace, TlSink *sink, const TlTask *task, GError **error)
{
    return run_copy(&(Copy){.trace = trace, .sink = sink}, task, error);
}

gboolean tl_copy_index(TlTrace *index, TlWriter *writer, const TlTask *task, GError **error)
{
    Copy request = {.trace = index,
                    .sink = tl_writer_get_sink(writer),
                    .writer = writer,
                    .shift = tl_archive_of_trace(index)->origin};
    return run_copy(&request, task, error) &&
           (tl_trace_get_n_damaged(index) == 0 ||
            tl_fail(error, TL_ERROR_DAMAGED, _("Cannot read back what was written to %s"), tl_trace_get_path(index)));
}

gboolean tl_copy_subset(TlTrace *trace, const TlSubset *subset, TlSink *sink, const TlTask *task, GError **error)
{
    return run_copy(&(Copy){.trace = trace, .selection = &subset->selection, .subset = subset, .sink = sink}, task,
                    error);
}

gboolean tl_copy_remainder(TlTrace *trace, const TlSelection *selection, TlSourceMatch *matches, gint64 clock_shift,
                           TlSink *sink, const TlTask *task, GError **error)
{
    return run_copy(
        &(Copy){.trace = trace, .selection = selection, .matches = matches, .clock_shift = clock_shift, .sink = sink},
        task, error);
}
