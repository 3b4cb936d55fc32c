#include "analysis/gc/gc.h"

#include "analysis/activities/slice-context.h"
#include "analysis/coverage.h"
#include "analysis/sort.h"
#include "base/hash.h"
#include "model/value-text.h"
#include "store/walk.h"

#define CLR "Microsoft-Windows-DotNETRuntime"
#define SUSPEND_FOR_GC 1
#define SUSPEND_FOR_GC_PREPARATION 6
#define MAX_SUSPENDERS 16
#define N_PRIVATE_GENERATIONS 4 /* the private provider's fifth entry is no generation */

/* Induced, InducedNotForced, InducedLowMemory, InducedCompacting and InducedAggressive. */
#define INDUCED_REASONS (1U << 1 | 1U << 7 | 1U << 9 | 1U << 10 | 1U << 17)

struct TlGc {
    GArray *collections; /* TlGcCollection */
    GArray *pauses;      /* TlGcPause, by process and then time */
    GStringChunk *reasons;
    const TlTrace *trace;
    gboolean has_losses;
    gboolean lacks_events;
};

typedef enum {
    NONE,
    START,
    STOP,
    SUSPEND,
    RESTART,
    HEAP_STATS,
    HEAP_HISTORY,
    PRIVATE_HEAP_HISTORY, /* before version 4.6, the .NET Framework has only this */
    N_ROLES
} Role;

static const char *const type_names[N_ROLES] = {
    [START] = CLR "/GC/Start",
    [STOP] = CLR "/GC/Stop",
    [SUSPEND] = CLR "/GC/SuspendEEStart",
    [RESTART] = CLR "/GC/RestartEEStop",
    [HEAP_STATS] = CLR "/GC/HeapStats",
    [HEAP_HISTORY] = CLR "/GC/PerHeapHistory",
    [PRIVATE_HEAP_HISTORY] = CLR "Private/GC/PerHeapHistory",
};

/* A thread announces a suspension before it has the right to it, so several may be under way. */
typedef struct {
    gint64 start;
    guint32 thread;
    gboolean for_gc;
} Suspension;

/* Collections are given by index + 1, and 0 is none. */
typedef struct {
    Suspension suspensions[MAX_SUSPENDERS];
    guint n_suspensions;
    guint32 process;
    gint64 resumed;         /* when the last pause ended */
    gint64 last_heard;      /* the time of its previous event */
    gboolean has_restarted; /* after a suspension for any reason */
    gboolean has_history;   /* from the public provider, which the private one then only repeats */
    guint32 blocking;       /* open */
    guint32 background;
    guint32 stopped;
    guint32 pausing; /* the last to start since the last pause ended */
} Runtime;

static Role get_role(const TlType *type)
{
    for (Role role = START; role < N_ROLES && tl_type_was_recorded(type); role++)
        if (g_str_equal(type->name, type_names[role]))
            return role;
    return NONE;
}

static guint8 *dup_roles(const TlTrace *trace)
{
    guint8 *roles = g_new0(guint8, tl_trace_get_n_types(trace) + 1);
    for (guint32 type = 0; type < tl_trace_get_n_types(trace); type++)
        roles[type] = (guint8)get_role(tl_trace_get_type(trace, type));
    return roles;
}

static gboolean has_collections(const TlTrace *trace, gboolean needs_events)
{
    for (guint32 i = 0; i < tl_trace_get_n_types(trace); i++) {
        const TlType *type = tl_trace_get_type(trace, i);
        Role role = get_role(type);
        if ((role == START || role == STOP) && (type->count > 0 || !needs_events))
            return TRUE;
    }
    return FALSE;
}

gboolean tl_gc_has_data(const TlTrace *trace)
{
    return has_collections(trace, TRUE);
}

gboolean tl_gc_was_recorded(const TlTrace *trace)
{
    return has_collections(trace, FALSE);
}

static TlGcCollection *collection_of(const TlGc *gc, guint32 number)
{
    return &g_array_index(gc->collections, TlGcCollection, number - 1);
}

/* Sizes are held low enough for sums not to overflow. */
static gint64 get_number(const TlRecord *record, const char *name)
{
    guint64 number = tl_value_get_uint(tl_record_find(record, name), G_MAXUINT64);
    return number < (guint64)1 << 56 ? (gint64)number : -1;
}

static void add_size(gint64 *sum, gint64 size)
{
    if (size >= 0 && *sum < (gint64)1 << 60)
        *sum = MAX(*sum, 0) + size;
}

static void widen(TlStretch *stretch, gint64 start, gint64 end)
{
    *stretch = (TlStretch){MIN(stretch->start, start), MAX(stretch->end, end)};
}

static void add_pause(TlGc *gc, Runtime *runtime, TlGcPause pause)
{
    guint32 number = runtime->pausing != 0 ? runtime->pausing : runtime->background;
    if (runtime->pausing != 0 && collection_of(gc, number)->start < pause.announced)
        number = runtime->background;
    pause.start = MAX(pause.announced, runtime->resumed);
    pause.process = runtime->process;
    pause.collection = number - 1;
    g_array_append_val(gc->pauses, pause);
    if (number != 0) {
        TlGcCollection *collection = collection_of(gc, number);
        collection->pause = MAX(collection->pause, 0) + pause.end - pause.start;
        collection->lacks_start |= pause.lacks_start;
        collection->lacks_end |= pause.lacks_end;
        widen(&collection->extent, pause.start, pause.end);
    }
    runtime->resumed = pause.end;
    runtime->pausing = runtime->blocking = 0;
}

/* The covered stretch around `time`, if the lack of an event in it shows that the event did not happen. Else the
 * moment alone. */
static TlStretch find_complete_stretch(const TlGc *gc, const Runtime *runtime, gint64 time)
{
    TlCoverage coverage = tl_coverage_of_process_events(gc->trace, runtime->process, TL_EVENTS_DOTNET);
    TlStretch stretch = {time, time};
    if (!gc->has_losses && !gc->lacks_events)
        tl_coverage_find_around(&coverage, time, &stretch);
    return stretch;
}

/* The trace lacks the RestartEEStop of the pause that is under way, if one is. It was seen until `end`. */
static void cut_pause(TlGc *gc, Runtime *runtime, gint64 end)
{
    for (guint i = 0; i < runtime->n_suspensions; i++) {
        const Suspension *one = &runtime->suspensions[i];
        if (one->for_gc && one->start >= runtime->resumed) {
            add_pause(gc, runtime,
                      (TlGcPause){.announced = one->start, .end = end, .thread = one->thread, .lacks_end = TRUE});
            runtime->n_suspensions = 0;
        }
    }
}

/* Adds the collection that a GC/Start or GC/Stop tells of, and returns its index + 1. */
static guint32 add_collection(TlGc *gc, Runtime *runtime, TlWalk *walk, const TlEvent *event)
{
    /* Only a background collection shares its pause with the next. So events were lost, among them the restart. */
    if (gc->has_losses && runtime->pausing != 0 && runtime->pausing != runtime->background &&
        runtime->last_heard <= collection_of(gc, runtime->pausing)->extent.end)
        cut_pause(gc, runtime, runtime->last_heard);
    const TlRecord *record = tl_walk_decode(walk);
    gint64 depth = get_number(record, "Depth");
    TlGcCollection collection = {
        .start = event->time,
        .end = TL_NO_TIME,
        .pause = TL_NO_TIME,
        .extent = {event->time, event->time},
        .start_event = tl_walk_get_position(walk),
        .process = runtime->process,
        .thread = event->thread,
        .number = (guint32)get_number(record, "Count"),
        .generation = depth <= 2 ? (gint32)depth : -1,
        .kind = TL_GC_KIND_UNKNOWN,
        .size_before = -1,
        .size_after = -1,
        .promoted = -1,
        .heap_sizes = {-1, -1, -1, -1, -1},
    };
    return runtime->pausing = g_array_append_val(gc->collections, collection)->len;
}

static gboolean has_number(const TlGc *gc, guint32 collection, const TlRecord *record)
{
    return collection != 0 && collection_of(gc, collection)->number == (guint32)get_number(record, "Count");
}

static void start_collection(TlGc *gc, Runtime *runtime, TlWalk *walk, const TlEvent *event)
{
    const TlRecord *record = tl_walk_decode(walk);
    gint64 kind = get_number(record, "Type");
    guint32 *open = kind == TL_GC_BACKGROUND ? &runtime->background : &runtime->blocking;
    /* The 64-bit .NET Framework 4.5 announces each collection twice. */
    if (has_number(gc, *open, record))
        return;
    g_autofree char *reason = tl_value_dup_text(tl_record_find(record, "Reason"));
    guint32 number = add_collection(gc, runtime, walk, event);
    TlGcCollection *collection = collection_of(gc, *open = number);
    collection->kind = kind == TL_GC_BACKGROUND || kind == TL_GC_FOREGROUND ? (TlGcKind)kind : TL_GC_BLOCKING;
    gint64 reason_number = get_number(record, "Reason");
    collection->is_induced = reason_number >= 0 && reason_number < 32 && INDUCED_REASONS >> reason_number & 1;
    collection->reason = reason != NULL ? g_string_chunk_insert_const(gc->reasons, reason) : NULL;
}

static void stop_collection(TlGc *gc, Runtime *runtime, TlWalk *walk, const TlEvent *event)
{
    const TlRecord *record = tl_walk_decode(walk);
    if (has_number(gc, runtime->blocking, record)) {
        runtime->stopped = runtime->blocking;
        runtime->blocking = 0;
    } else if (has_number(gc, runtime->background, record)) {
        runtime->stopped = runtime->background;
        runtime->background = 0;
    } else if (!has_number(gc, runtime->stopped, record)) {
        runtime->stopped = add_collection(gc, runtime, walk, event);
        collection_of(gc, runtime->stopped)->lacks_start = TRUE;
    }
    TlGcCollection *collection = collection_of(gc, runtime->stopped);
    collection->end = event->time;
    widen(&collection->extent, event->time, event->time);
    if (collection->generation < 0 && get_number(record, "Depth") <= 2)
        collection->generation = (gint32)get_number(record, "Depth");
}

static void read_heap_stats(TlGcCollection *collection, const TlRecord *record, gint64 time)
{
    if (collection->size_after >= 0)
        return;
    widen(&collection->extent, time, time);
    for (guint i = 0; i < TL_GC_N_HEAPS; i++) {
        char name[32];
        g_snprintf(name, sizeof name, "GenerationSize%u", i);
        collection->heap_sizes[i] = get_number(record, name);
        add_size(&collection->size_after, collection->heap_sizes[i]);
        g_snprintf(name, sizeof name, "TotalPromotedSize%u", i);
        add_size(&collection->promoted, get_number(record, name));
    }
}

/* There is one of these for each heap: before the GC/Stop on .NET, and after it on the .NET Framework. */
static void read_heap_history(TlGc *gc, const Runtime *runtime, const TlRecord *record, gint64 time)
{
    gboolean just_stopped = runtime->stopped != 0 && runtime->stopped == runtime->pausing;
    guint32 number = runtime->blocking != 0                      ? runtime->blocking
                     : runtime->background != 0 && !just_stopped ? runtime->background
                                                                 : runtime->stopped;
    /* Where the trace began during the collection, it may have only some of the heaps. */
    if (number == 0 || collection_of(gc, number)->kind == TL_GC_KIND_UNKNOWN)
        return;
    widen(&collection_of(gc, number)->extent, time, time);
    const TlField *field = tl_layout_find_field(record->layout, "Values.SizeBefore");
    guint n_left = runtime->has_history ? G_MAXUINT : N_PRIVATE_GENERATIONS;
    for (guint i = 0; i < record->n_values && n_left > 0; i++) {
        if (record->values[i].field == field) {
            n_left--;
            add_size(&collection_of(gc, number)->size_before, (gint64)(record->values[i].number & G_MAXINT64 >> 7));
        }
    }
}

static Suspension take_suspension(Runtime *runtime, guint index)
{
    Suspension taken = runtime->suspensions[index];
    memmove(&runtime->suspensions[index], &runtime->suspensions[index + 1],
            (--runtime->n_suspensions - index) * sizeof taken);
    return taken;
}

static guint find_suspension(const Runtime *runtime, guint32 thread)
{
    guint index = 0;
    while (index < runtime->n_suspensions && runtime->suspensions[index].thread != thread)
        index++;
    return index;
}

static void suspend(Runtime *runtime, const TlRecord *record, const TlEvent *event)
{
    guint stale = find_suspension(runtime, event->thread);
    if (stale < runtime->n_suspensions || stale == MAX_SUSPENDERS)
        take_suspension(runtime, stale % MAX_SUSPENDERS);
    gint64 reason = get_number(record, "Reason");
    runtime->suspensions[runtime->n_suspensions++] =
        (Suspension){event->time, event->thread, reason == SUSPEND_FOR_GC || reason == SUSPEND_FOR_GC_PREPARATION};
}

static void restart(TlGc *gc, Runtime *runtime, const TlEvent *event)
{
    guint index = find_suspension(runtime, event->thread);
    /* A background collection's own thread ends the pause in which another thread started it. */
    if (index == runtime->n_suspensions && runtime->background != 0 && runtime->pausing != 0)
        for (index = 0; index < runtime->n_suspensions && !runtime->suspensions[index].for_gc;)
            index++;
    TlGcPause pause = {.end = event->time, .thread = event->thread};
    if (index < runtime->n_suspensions) {
        Suspension suspension = take_suspension(runtime, index);
        pause.announced = suspension.start;
        pause.thread = suspension.thread;
        if (suspension.for_gc)
            add_pause(gc, runtime, pause);
    } else if (runtime->pausing != 0) {
        /* The trace lacks the suspension. If a collection is all that it has seen, it began during the pause. */
        const TlGcCollection *collection = collection_of(gc, runtime->pausing);
        gboolean is_first = collection->kind == TL_GC_KIND_UNKNOWN && !runtime->has_restarted;
        pause.announced = is_first ? find_complete_stretch(gc, runtime, collection->start).start : collection->start;
        pause.lacks_start = TRUE;
        add_pause(gc, runtime, pause);
    }
    runtime->has_restarted = TRUE;
}

static void take_event(TlGc *gc, Runtime *runtime, Role role, TlWalk *walk, const TlEvent *event)
{
    runtime->has_history |= role == HEAP_HISTORY;
    if (role == START)
        start_collection(gc, runtime, walk, event);
    else if (role == STOP)
        stop_collection(gc, runtime, walk, event);
    else if (role == SUSPEND)
        suspend(runtime, tl_walk_decode(walk), event);
    else if (role == RESTART)
        restart(gc, runtime, event);
    else if (role == HEAP_HISTORY || (role == PRIVATE_HEAP_HISTORY && !runtime->has_history))
        read_heap_history(gc, runtime, tl_walk_decode(walk), event->time);
    else if (role == HEAP_STATS && runtime->stopped != 0)
        read_heap_stats(collection_of(gc, runtime->stopped), tl_walk_decode(walk), event->time);
    runtime->last_heard = event->time;
}

/* What is under way when the events end lasts as long as the coverage. */
static void finish_runtime(TlGc *gc, Runtime *runtime)
{
    gint64 end = find_complete_stretch(gc, runtime, runtime->last_heard).end;
    gboolean is_about_to_restart = runtime->pausing != 0 && collection_of(gc, runtime->pausing)->end != TL_NO_TIME;
    cut_pause(gc, runtime, is_about_to_restart ? runtime->last_heard : end);
    if (runtime->background != 0)
        widen(&collection_of(gc, runtime->background)->extent, end, end);
}

static gboolean is_in_slice(const TlGc *gc, guint32 process, TlStretch span)
{
    return tl_slice_clip(gc->trace, tl_catalog_get_process(tl_trace_get_catalog(gc->trace), process)->source, &span);
}

/* Drops those that only the context of a slice tells of, and the pause times that are not whole. */
static void finish_collections(TlGc *gc)
{
    g_autofree guint32 *new_indexes = g_new(guint32, gc->collections->len + 1);
    guint count = 0;
    for (guint i = 0; i < gc->collections->len; i++) {
        TlGcCollection one = g_array_index(gc->collections, TlGcCollection, i);
        one.lacks_end |= one.end == TL_NO_TIME;
        if (one.lacks_start || one.lacks_end)
            one.pause = TL_NO_TIME;
        new_indexes[i] = is_in_slice(gc, one.process, one.extent) ? count : TL_NO_COLLECTION;
        if (new_indexes[i] != TL_NO_COLLECTION)
            g_array_index(gc->collections, TlGcCollection, count++) = one;
    }
    g_array_set_size(gc->collections, count);
    count = 0;
    for (guint i = 0; i < gc->pauses->len; i++) {
        TlGcPause pause = g_array_index(gc->pauses, TlGcPause, i);
        if (pause.collection != TL_NO_COLLECTION)
            pause.collection = new_indexes[pause.collection];
        if (is_in_slice(gc, pause.process, (TlStretch){pause.start, pause.end}))
            g_array_index(gc->pauses, TlGcPause, count++) = pause;
    }
    g_array_set_size(gc->pauses, count);
}

static int compare_pauses(gconstpointer first, gconstpointer second)
{
    const TlGcPause *a = first, *b = second;
    return a->process != b->process ? (a->process > b->process ? 1 : -1)
                                    : (a->start > b->start) - (a->start < b->start);
}

static void free_gc(gpointer data)
{
    TlGc *gc = data;
    g_array_unref(gc->collections);
    g_array_unref(gc->pauses);
    g_string_chunk_free(gc->reasons);
    g_free(gc);
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    TlGc *gc = g_new(TlGc, 1);
    *gc = (TlGc){
        .collections = g_array_new(FALSE, FALSE, sizeof(TlGcCollection)),
        .pauses = g_array_sized_new(FALSE, FALSE, sizeof(TlGcPause), 1),
        .reasons = g_string_chunk_new(256),
        .trace = trace,
        .has_losses = catalog->n_faults[TL_FAULT_LOST_EVENTS] > 0 || catalog->n_faults[TL_FAULT_LOST_BUFFERS] > 0 ||
                      catalog->n_faults[TL_FAULT_DAMAGED] > 0,
    };
    g_autofree guint8 *roles = dup_roles(trace);
    for (guint32 type = 0; type < tl_trace_get_n_types(trace); type++)
        gc->lacks_events |= (roles[type] == SUSPEND || roles[type] == RESTART) &&
                            tl_coverage_lacks_type(tl_trace_get_type(trace, type));

    g_autoptr(GArray) runtimes = g_array_new(FALSE, FALSE, sizeof(Runtime));
    g_auto(TlIdMap) numbers = {0};
    g_autoptr(TlWalk) walk = tl_walk_new(trace, roles, TL_BLOCK_THREAD | TL_BLOCK_PAYLOAD, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        guint32 process = tl_catalog_get_thread(catalog, event->thread)->process;
        if (tl_id_map_get(&numbers, process) == 0) {
            g_array_append_vals(runtimes, &(Runtime){.process = process, .resumed = G_MININT64}, 1);
            tl_id_map_set(&numbers, process, runtimes->len);
        }
        take_event(gc, &g_array_index(runtimes, Runtime, tl_id_map_get(&numbers, process) - 1), roles[event->type],
                   walk, event);
    }
    for (guint i = 0; i < runtimes->len; i++)
        finish_runtime(gc, &g_array_index(runtimes, Runtime, i));
    finish_collections(gc);
    if (!tl_sort_array(gc->pauses, compare_pauses, task, error))
        g_clear_pointer(&gc, free_gc);
    return gc;
}

static const TlMemo memo = {build, free_gc};

const TlGc *tl_gc_get(TlTrace *trace, const TlTask *task, GError **error)
{
    return tl_trace_get_memo(trace, &memo, task, error);
}

const TlGc *tl_gc_peek(TlTrace *trace)
{
    return tl_trace_peek_memo(trace, &memo);
}

const TlGcCollection *tl_gc_get_collections(const TlGc *gc, guint *count)
{
    *count = gc->collections->len;
    return (const TlGcCollection *)gc->collections->data;
}

/* The first pause of the process that starts, or else ends, after `time`; failing that, the next process's first. */
static guint find_pause(const TlGc *gc, guint32 process, gint64 time, gboolean by_start)
{
    guint low = 0, high = gc->pauses->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        const TlGcPause *pause = &g_array_index(gc->pauses, TlGcPause, middle);
        if (pause->process != process ? pause->process < process : (by_start ? pause->start : pause->end) <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const TlGcPause *tl_gc_get_pauses(const TlGc *gc, guint32 process, gint64 start, gint64 end, guint *count)
{
    guint first = find_pause(gc, process, start, FALSE), last = find_pause(gc, process, end, TRUE);
    *count = last > first ? last - first : 0;
    return &g_array_index(gc->pauses, TlGcPause, first);
}

gboolean tl_gc_lacks_events(const TlGc *gc)
{
    return gc->lacks_events;
}

gboolean tl_gc_find_context(TlTrace *trace, TlStretch range, GArray *positions, const TlTask *task, GError **error)
{
    const TlGc *gc = tl_gc_get(trace, task, error);
    if (gc == NULL)
        return FALSE;
    /* For each process, the range widened to the collections and pauses that overlap it. */
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_autofree TlStretch *needed = g_new(TlStretch, catalog->processes->len);
    for (guint32 process = 0; process < catalog->processes->len; process++)
        needed[process] = range;
    for (guint32 number = 1; number <= gc->collections->len; number++) {
        const TlGcCollection *one = collection_of(gc, number);
        if (tl_slice_is_crossed(range, one->extent))
            widen(&needed[one->process], one->extent.start, one->extent.end);
    }
    for (guint i = 0; i < gc->pauses->len; i++) {
        const TlGcPause *pause = &g_array_index(gc->pauses, TlGcPause, i);
        if (pause->start <= needed[pause->process].end && pause->end >= needed[pause->process].start)
            widen(&needed[pause->process], pause->announced, pause->end);
    }

    g_autofree guint8 *roles = dup_roles(trace);
    g_autoptr(TlWalk) walk = tl_walk_new(trace, roles, TL_BLOCK_THREAD, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        const TlStretch *stretch = &needed[tl_catalog_get_thread(catalog, event->thread)->process];
        if (event->time >= stretch->start && event->time <= stretch->end &&
            (event->time < range.start || event->time > range.end))
            g_array_append_vals(positions, &(guint64){tl_walk_get_position(walk)}, 1);
    }
    return tl_task_check(task, error);
}
