#include "analysis/heap/snapshots.h"

#include "analysis/heap/type-names.h"
#include "analysis/heap/walk.h"
#include "analysis/stacks/code/own-code.h"
#include "base/bounds.h"
#include "base/units.h"
#include "model/value-text.h"
#include "query/filter/matcher.h"

#define MAX_ENTRIES (1U << 30) /* objects, references or roots, so that a graph's indexes have 32 bits */
#define MAX_MULTIPLIER 1e9
#define CONTENT_KINDS (TL_KIND(TL_HEAP_N_KINDS) - TL_KIND(TL_HEAP_OBJECTS))

#define LOST N_("some of its events were lost")
#define NO_START N_("the trace lacks its beginning")
#define NO_END N_("the trace lacks its end")

typedef struct {
    GPtrArray *list;
    GStringChunk *names;
} Snapshots;

typedef struct {
    const char *name;
    guint64 module;
    gboolean is_delegate;
    double multiplier;
    guint64 position;
    guint32 earlier; /* the index plus 1 of another description of the same id, or 0 */
} Description;

/* The objects of one recorded type. */
typedef struct {
    guint64 id;
    guint64 count;
    double bytes;
} Tally;

/* What has been read of one process. */
typedef struct {
    TlIdMap descriptions; /* from a type's id to the index of its latest Description, plus 1 */
    gboolean is_in_gc;
    gint64 gc_start;

    TlHeapSnapshot *open;  /* or NULL; the rest is about this one */
    gboolean is_bracketed; /* by heap.begin and heap.end, and not by a collection */
    guint64 n_claimed;     /* the references that its objects have */
    guint64 next_index[TL_HEAP_N_KINDS];
} Process;

typedef struct {
    TlTrace *trace;
    Snapshots *snapshots;
    TlHeapWalk *walk;
    gboolean has_collections;
    GHashTable *processes; /* an index of the catalog -> Process */
    GArray *descriptions;
    GPtrArray *tallies; /* a GArray of Tally for each snapshot, in the order of its recorded types */
} Reader;

static void free_snapshot(gpointer data)
{
    TlHeapSnapshot *snapshot = data;
    g_array_unref(snapshot->types);
    g_array_unref(snapshot->recorded_types);
    tl_id_map_clear(&snapshot->type_ids);
    g_free(snapshot);
}

static void free_snapshots(gpointer data)
{
    Snapshots *snapshots = data;
    g_ptr_array_unref(snapshots->list);
    g_string_chunk_free(snapshots->names);
    g_free(snapshots);
}

static void free_process(gpointer process)
{
    tl_id_map_clear(&((Process *)process)->descriptions);
    g_free(process);
}

static Process *get_process(Reader *reader, guint32 index)
{
    Process *process = g_hash_table_lookup(reader->processes, GUINT_TO_POINTER(index));
    if (process == NULL)
        g_hash_table_insert(reader->processes, GUINT_TO_POINTER(index), process = g_new0(Process, 1));
    return process;
}

static void note_problem(TlHeapSnapshot *snapshot, gboolean condition, const char *problem)
{
    if (condition && snapshot->problem == NULL)
        snapshot->problem = problem;
}

static void open_snapshot(Reader *reader, Process *process, const TlHeapEvent *event)
{
    TlHeapSnapshot *snapshot = g_new(TlHeapSnapshot, 1);
    *snapshot = (TlHeapSnapshot){
        .process = event->process,
        .range = {event->fact.event->time, event->fact.event->time},
        .first_event = event->position,
        .last_event = event->position,
        .root = -1,
        .types = g_array_new(FALSE, FALSE, sizeof(TlHeapType)),
        .recorded_types = g_array_new(FALSE, FALSE, sizeof(TlHeapRecordedType)),
    };
    g_ptr_array_add(reader->snapshots->list, snapshot);
    g_ptr_array_add(reader->tallies, g_array_new(FALSE, FALSE, sizeof(Tally)));
    snapshot->number = reader->snapshots->list->len;
    *process = (Process){process->descriptions, process->is_in_gc, process->gc_start, snapshot,
                         event->fact.kind == TL_HEAP_BEGIN};
    if (!process->is_bracketed && process->is_in_gc)
        snapshot->range.start = process->gc_start;
    if (process->is_bracketed && tl_fact_get(&event->fact, TL_HEAP_ROOT) != NULL)
        snapshot->root = (guint32)tl_fact_get_uint(&event->fact, TL_HEAP_ROOT, 0);
}

static gboolean lost_events_during(TlTrace *trace, const TlHeapSnapshot *snapshot)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    for (guint i = 0; i < catalog->faults->len; i++) {
        const TlFault *fault = catalog->faults->pdata[i];
        if ((fault->kind == TL_FAULT_LOST_EVENTS || fault->kind == TL_FAULT_LOST_BUFFERS ||
             fault->kind == TL_FAULT_DAMAGED) &&
            fault->source == tl_catalog_get_process(catalog, snapshot->process)->source && fault->start != TL_NO_TIME &&
            fault->start < snapshot->range.end && fault->end > snapshot->range.start)
            return TRUE;
    }
    return FALSE;
}

static gboolean has_damaged_blocks(TlTrace *trace, const TlHeapSnapshot *snapshot)
{
    guint last = tl_trace_find_block(trace, snapshot->last_event);
    for (guint block = tl_trace_find_block_at(trace, snapshot->range.start); block < last; block++)
        if (tl_trace_is_block_damaged(trace, block))
            return TRUE;
    return FALSE;
}

static void extend_snapshot(TlHeapSnapshot *snapshot, const TlHeapEvent *event)
{
    snapshot->range.end = event->fact.event->time;
    snapshot->last_event = event->position;
}

/* `end` is NULL if the event that should end it is missing. */
static void close_snapshot(Reader *reader, Process *process, const TlHeapEvent *end)
{
    TlHeapSnapshot *snapshot = g_steal_pointer(&process->open);
    if (snapshot == NULL)
        return;
    if (end != NULL)
        extend_snapshot(snapshot, end);
    note_problem(snapshot, has_damaged_blocks(reader->trace, snapshot), N_("a part of it is damaged"));
    /* A recorder that brackets a snapshot counts the losses of that alone. */
    note_problem(snapshot,
                 process->is_bracketed ? end != NULL && tl_fact_get_uint(&end->fact, TL_HEAP_LOST, 0) > 0
                                       : lost_events_during(reader->trace, snapshot),
                 LOST);
    note_problem(snapshot, end == NULL && (process->is_bracketed || reader->has_collections), NO_END);
    note_problem(snapshot,
                 snapshot->n_objects == 0 || process->n_claimed != snapshot->n_references ||
                     (snapshot->n_roots == 0 && snapshot->root < 0),
                 LOST);
    note_problem(snapshot, MAX(MAX(snapshot->n_objects, snapshot->n_references), snapshot->n_roots) > MAX_ENTRIES,
                 N_("it has more than a billion objects or references"));
    process->is_bracketed = FALSE;
}

static void read_types(Reader *reader, Process *process, guint64 position)
{
    for (const TlHeapEntry *entry; (entry = tl_heap_walk_next_entry(reader->walk)) != NULL;) {
        g_autofree char *recorded = tl_value_dup_text(entry->name);
        g_autofree char *name = tl_heap_type_dup_name(recorded != NULL ? recorded : "");
        Description description = {
            .name = name[0] != '\0' ? g_string_chunk_insert_const(reader->snapshots->names, name) : NULL,
            .module = entry->numbers[TL_HEAP_MODULE],
            .is_delegate = entry->numbers[TL_HEAP_FLAGS] == TL_HEAP_FLAG_DELEGATE,
            .multiplier = entry->multiplier > 0 && entry->multiplier < MAX_MULTIPLIER ? entry->multiplier : 1,
            .position = position,
            .earlier = tl_id_map_get(&process->descriptions, entry->numbers[TL_HEAP_TYPE]),
        };
        if (description.earlier != 0 &&
            g_array_index(reader->descriptions, Description, description.earlier - 1).name == description.name)
            continue;
        g_array_append_val(reader->descriptions, description);
        tl_id_map_set(&process->descriptions, entry->numbers[TL_HEAP_TYPE], reader->descriptions->len);
    }
}

static void read_objects(Reader *reader, Process *process)
{
    TlHeapSnapshot *snapshot = process->open;
    GArray *tallies = reader->tallies->pdata[snapshot->number - 1];
    for (const TlHeapEntry *entry; (entry = tl_heap_walk_next_entry(reader->walk)) != NULL;) {
        guint64 id = entry->numbers[TL_HEAP_TYPE];
        guint32 index = tl_id_map_get(&snapshot->type_ids, id);
        if (index == 0 && tallies->len == TL_MAX_TYPES) {
            note_problem(snapshot, TRUE, N_("it has more than a million types"));
            return;
        }
        if (index == 0) {
            g_array_append_vals(tallies, &(Tally){id}, 1);
            tl_id_map_set(&snapshot->type_ids, id, index = tallies->len);
        }
        Tally *tally = &g_array_index(tallies, Tally, index - 1);
        tally->count++;
        tally->bytes += (double)MIN(entry->numbers[TL_HEAP_SIZE], TL_HEAP_MAX_SIZE);
        process->n_claimed += MIN(entry->numbers[TL_HEAP_N_REFERENCES], G_MAXUINT32);
    }
}

static void read_content(Reader *reader, Process *process, const TlHeapEvent *event)
{
    TlHeapKind kind = event->fact.kind;
    const TlValue *index = tl_fact_get(&event->fact, TL_HEAP_INDEX);
    /* Without events around snapshots, one ends where the next begins to count. */
    if (!process->is_bracketed && !reader->has_collections && index != NULL && tl_value_get_uint(index, 0) == 0 &&
        process->next_index[kind] > 0)
        close_snapshot(reader, process, NULL);
    if (process->open == NULL) {
        open_snapshot(reader, process, event);
        note_problem(process->open, reader->has_collections && !process->is_in_gc, NO_START);
    }
    TlHeapSnapshot *snapshot = process->open;
    extend_snapshot(snapshot, event);
    note_problem(snapshot, index != NULL && tl_value_get_uint(index, 0) != process->next_index[kind], LOST);
    process->next_index[kind]++;
    *(kind == TL_HEAP_OBJECTS      ? &snapshot->n_objects
      : kind == TL_HEAP_REFERENCES ? &snapshot->n_references
                                   : &snapshot->n_roots) += event->n_entries;
    if (kind == TL_HEAP_OBJECTS)
        read_objects(reader, process);
}

static void read_event(Reader *reader, const TlHeapEvent *event)
{
    Process *process = get_process(reader, event->process);
    switch (event->fact.kind) {
    case TL_HEAP_BEGIN:
        close_snapshot(reader, process, NULL);
        open_snapshot(reader, process, event);
        break;
    case TL_HEAP_END:
        /* What lies before the first event that is left may have been cut off. */
        if (process->open != NULL)
            note_problem(process->open, !process->is_bracketed, NO_START);
        close_snapshot(reader, process, event);
        break;
    case TL_HEAP_GC_START:
    case TL_HEAP_GC_STOP:
        process->is_in_gc = event->fact.kind == TL_HEAP_GC_START;
        process->gc_start = event->fact.event->time;
        if (!process->is_bracketed)
            close_snapshot(reader, process, process->is_in_gc ? NULL : event);
        break;
    case TL_HEAP_TYPES:
        read_types(reader, process, event->position);
        break;
    default:
        read_content(reader, process, event);
    }
}

/* The runtime may give the id of an unloaded type to another, so the last description within the snapshot counts. */
static Description describe_type(Reader *reader, const TlHeapSnapshot *snapshot, guint64 id)
{
    Description found = {.multiplier = 1};
    guint32 index = tl_id_map_get(&get_process(reader, snapshot->process)->descriptions, id);
    for (; index != 0; index = found.position > snapshot->last_event ? found.earlier : 0)
        found = g_array_index(reader->descriptions, Description, index - 1);
    if (found.name == NULL) {
        g_autofree char *name = g_strdup_printf("Type(0x%" G_GINT64_MODIFIER "x)", id);
        found.name = g_string_chunk_insert_const(reader->snapshots->names, name);
    }
    return found;
}

static gboolean has_namespace(const char *name)
{
    return name[strcspn(name, ".<[")] == '.';
}

/* The runtime names a nested class without its namespace, so only the other types of its module tell whose it is. This
 * counts each module's types with a namespace: the app's own, and the framework's. */
static void count_types_of_modules(Reader *reader, const TlHeapSnapshot *snapshot, const GArray *tallies,
                                   TlIdMap *n_own, TlIdMap *n_framework)
{
    for (guint i = 0; i < tallies->len; i++) {
        Description type = describe_type(reader, snapshot, g_array_index(tallies, Tally, i).id);
        TlIdMap *counts = tl_method_is_framework(NULL, type.name) ? n_framework : n_own;
        /* Compilers put types with .NET's namespaces into an app's module. */
        gboolean may_be_generated =
            strstr(type.name, ".Generated.") != NULL || g_str_has_suffix(type.name, "Attribute");
        if (type.module != 0 && has_namespace(type.name) && !may_be_generated)
            tl_id_map_set(counts, type.module, tl_id_map_get(counts, type.module) + 1);
    }
}

static void name_types(Reader *reader, TlHeapSnapshot *snapshot, const GArray *tallies)
{
    g_auto(TlIdMap) by_name = {0}, n_own = {0}, n_framework = {0};
    count_types_of_modules(reader, snapshot, tallies, &n_own, &n_framework);
    for (guint i = 0; i < tallies->len; i++) {
        const Tally *tally = &g_array_index(tallies, Tally, i);
        Description description = describe_type(reader, snapshot, tally->id);
        guint32 index = tl_id_map_get(&by_name, GPOINTER_TO_SIZE(description.name));
        if (index == 0) {
            g_array_append_vals(snapshot->types, &(TlHeapType){description.name, description.is_delegate, TRUE}, 1);
            tl_id_map_set(&by_name, GPOINTER_TO_SIZE(description.name), index = snapshot->types->len);
        }
        g_array_append_vals(snapshot->recorded_types, &(TlHeapRecordedType){index - 1, description.multiplier}, 1);
        TlHeapType *type = &g_array_index(snapshot->types, TlHeapType, index - 1);
        type->is_framework &= has_namespace(type->name) ? tl_method_is_framework(NULL, type->name)
                                                        : tl_id_map_get(&n_framework, description.module) >
                                                              tl_id_map_get(&n_own, description.module);
        type->count += (double)tally->count * description.multiplier;
        type->bytes += tally->bytes * description.multiplier;
        snapshot->count += (double)tally->count * description.multiplier;
        snapshot->bytes += tally->bytes * description.multiplier;
        snapshot->is_sampled |= description.multiplier != 1;
    }
}

gboolean tl_heap_has_snapshots(TlTrace *trace)
{
    return tl_binder_has_events(tl_binder_get(trace, &tl_heap_facts), CONTENT_KINDS | TL_KIND(TL_HEAP_BEGIN));
}

static gpointer read_snapshots(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlBinder *binder = tl_binder_get(trace, &tl_heap_facts);
    Snapshots *snapshots = g_new(Snapshots, 1);
    *snapshots = (Snapshots){g_ptr_array_new_with_free_func(free_snapshot), g_string_chunk_new(1 << 16)};
    g_autoptr(TlHeapWalk) walk = tl_heap_walk_new(trace, tl_heap_has_snapshots(trace) ? TL_ALL_KINDS : 0,
                                                  (TlStretch){G_MININT64, G_MAXINT64}, task);
    g_autoptr(GHashTable) processes = g_hash_table_new_full(NULL, NULL, NULL, free_process);
    g_autoptr(GArray) descriptions = g_array_new(FALSE, FALSE, sizeof(Description));
    g_autoptr(GPtrArray) tallies = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    gboolean has_collections = tl_binder_was_recorded(binder, TL_KIND(TL_HEAP_GC_START) | TL_KIND(TL_HEAP_BEGIN));
    Reader reader = {trace, snapshots, walk, has_collections, processes, descriptions, tallies};
    for (const TlHeapEvent *event; (event = tl_heap_walk_next(walk)) != NULL;)
        read_event(&reader, event);
    if (!tl_task_check(task, error)) {
        free_snapshots(snapshots);
        return NULL;
    }
    gboolean is_thinned = tl_binder_lacks_events(binder, CONTENT_KINDS | TL_KIND(TL_HEAP_TYPES));
    for (guint i = 0; i < snapshots->list->len; i++) {
        TlHeapSnapshot *snapshot = snapshots->list->pdata[i];
        close_snapshot(&reader, get_process(&reader, snapshot->process), NULL);
        if (is_thinned)
            snapshot->problem = N_("this saved selection leaves out events of snapshots");
        name_types(&reader, snapshot, tallies->pdata[i]);
    }
    return snapshots;
}

static const TlMemo memo = {read_snapshots, free_snapshots};

const GPtrArray *tl_heap_get_snapshots(TlTrace *trace, const TlTask *task, GError **error)
{
    const Snapshots *snapshots = tl_trace_get_memo(trace, &memo, task, error);
    return snapshots != NULL ? snapshots->list : NULL;
}

const GPtrArray *tl_heap_peek_snapshots(TlTrace *trace)
{
    const Snapshots *snapshots = tl_trace_peek_memo(trace, &memo);
    return snapshots != NULL ? snapshots->list : NULL;
}

/* Each file has its own entry for a process. Files of dotnet-gcdump do not say which process they are of. */
static gboolean is_same_process(const TlCatalog *catalog, guint32 first, guint32 second)
{
    const TlProcess *a = tl_catalog_get_process(catalog, first), *b = tl_catalog_get_process(catalog, second);
    return first == second || (a->source != b->source && a->pid == b->pid && g_strcmp0(a->name, b->name) == 0 &&
                               g_strcmp0(tl_catalog_get_source(catalog, a->source)->machine,
                                         tl_catalog_get_source(catalog, b->source)->machine) == 0);
}

GArray *tl_heap_list_series(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    TlFilter narrowing = tl_filter_of_process_and_times(filter->process, filter->start, filter->end);
    g_autoptr(TlMatcher) matcher = tl_matcher_new(trace, &narrowing, NULL, error);
    const GPtrArray *snapshots = matcher != NULL ? tl_heap_get_snapshots(trace, task, error) : NULL;
    if (snapshots == NULL)
        return NULL;
    GArray *all = g_array_new(FALSE, FALSE, sizeof(TlHeapSeries));
    for (guint i = 0; i < snapshots->len; i++) {
        const TlHeapSnapshot *snapshot = snapshots->pdata[i];
        if (snapshot->problem != NULL || !tl_matcher_get_processes(matcher)[snapshot->process] ||
            snapshot->range.end < tl_matcher_get_start(matcher) || snapshot->range.start > tl_matcher_get_end(matcher))
            continue;
        guint at = 0;
        while (at < all->len && !is_same_process(tl_trace_get_catalog(trace), snapshot->process,
                                                 g_array_index(all, TlHeapSeries, at).last->process))
            at++;
        if (at == all->len)
            g_array_append_vals(all, &(TlHeapSeries){.first = snapshot}, 1);
        TlHeapSeries *series = &g_array_index(all, TlHeapSeries, at);
        series->previous = series->last;
        series->last = snapshot;
    }
    return all;
}

GArray *tl_heap_list_series_until(TlTrace *trace, const TlHeapSnapshot *last)
{
    TlHeapSeries series = {last, NULL, last};
    for (guint i = last->number - 1; i-- > 0;) {
        const TlHeapSnapshot *snapshot = tl_heap_peek_snapshots(trace)->pdata[i];
        if (snapshot->problem == NULL &&
            is_same_process(tl_trace_get_catalog(trace), snapshot->process, last->process)) {
            series.previous = series.previous != NULL ? series.previous : snapshot;
            series.first = snapshot;
        }
    }
    return g_array_append_val(g_array_new(FALSE, FALSE, sizeof series), series);
}

const TlHeapSnapshot *tl_heap_series_find_middle(TlTrace *trace, const TlHeapSeries *series)
{
    const TlHeapSnapshot *nearest = NULL;
    double middle = ((double)series->first->range.start + (double)series->last->range.start) / 2;
    double least_distance = 0.6 * ((double)series->last->range.start - middle);
    for (guint i = series->first->number; i + 1 < series->last->number; i++) {
        const TlHeapSnapshot *snapshot = tl_heap_peek_snapshots(trace)->pdata[i];
        double distance = ABS((double)snapshot->range.start - middle);
        if (snapshot->problem == NULL && distance <= least_distance &&
            is_same_process(tl_trace_get_catalog(trace), snapshot->process, series->last->process)) {
            nearest = snapshot;
            least_distance = distance;
        }
    }
    return nearest;
}

GHashTable *tl_heap_types_index(const GArray *types)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < types->len; i++)
        g_hash_table_insert(index, (gpointer)g_array_index(types, TlHeapType, i).name,
                            &g_array_index(types, TlHeapType, i));
    return index;
}

char *tl_heap_snapshot_dup_title(TlTrace *trace, const TlHeapSnapshot *snapshot)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    const TlProcess *process = tl_catalog_get_process(catalog, snapshot->process);
    if (snapshot->root >= 0)
        return g_strdup_printf(_("Snapshot %u, in %s"), snapshot->number,
                               tl_catalog_get_source(catalog, process->source)->name);
    g_autoptr(GString) label = g_string_new(NULL);
    g_autofree char *time = tl_duration_dup_text(snapshot->range.start);
    tl_process_append_label(label, process);
    return g_strdup_printf(_("Snapshot %u of %s, at %s"), snapshot->number, label->str, time);
}
