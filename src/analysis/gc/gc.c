#include "analysis/gc/gc.h"

#include "analysis/activities/slice-context.h"
#include "analysis/sort.h"
#include "base/search.h"
#include "facts/coverage.h"
#include "facts/pairer.h"
#include "facts/walk.h"
#include "store/memo-file.h"
#include "store/walk.h"

struct TlGc {
    GArray *collections; /* TlGcCollection */
    GArray *pauses;      /* TlGcPause, by process and then time */
    GStringChunk *reasons;
    const TlTrace *trace;
    gboolean has_losses;
    gboolean lacks_events;

    /* Only while it is built. A collection's data is its index + 1, and a suspension's is a Suspension. */
    TlPairer *pairer;
};

typedef struct {
    gboolean for_gc;
    gint64 suspended; /* when all threads had stopped, or TL_NO_TIME */
} Suspension;

enum {
    START = TL_GC_FACT_START,
    STOP = TL_GC_FACT_STOP,
    TRIGGER,
    SUSPEND,
    SUSPENDED,
    RESTART,
    SIZES,
    HISTORY,
    N_KINDS
};

static const char *const kinds[N_KINDS] = {
    [START] = "gc.start", [STOP] = "gc.stop",       [SUSPEND] = "gc.suspend", [RESTART] = "gc.restart",
    [SIZES] = "gc.sizes", [HISTORY] = "gc.history", [TRIGGER] = "gc.trigger", [SUSPENDED] = "gc.suspended",
};

enum {
    NUMBER,
    GENERATION,
    MODE,
    REASON,
    INDUCED,
    FOR_GC,
    GENERATIONS,
    FALLBACK,
    HISTORY_FIELD,                                 /* one for each TlGcHistoryField */
    SIZE = HISTORY_FIELD + TL_GC_N_HISTORY_FIELDS, /* one for each heap, like the next */
    PROMOTED = SIZE + TL_GC_N_HEAPS,
    N_MEMBERS = PROMOTED + TL_GC_N_HEAPS
};

static const char *const modes[] = {
    [TL_GC_BLOCKING] = "blocking", [TL_GC_BACKGROUND] = "background", [TL_GC_FOREGROUND] = "foreground", NULL};

// clang-format off
static const TlFactMember members[N_MEMBERS] = {
    [NUMBER] = {"number"}, [GENERATION] = {"generation"}, [MODE] = {"mode", modes}, [REASON] = {"reason"},
    [INDUCED] = {"induced"}, [FOR_GC] = {"for_gc"},
    [GENERATIONS] = {"generations"}, [FALLBACK] = {"fallback"},
    [HISTORY_FIELD] = {"size_before"}, {"free_list_before"}, {"free_other_before"},
                      {"size_after"}, {"free_list_after"}, {"free_other_after"},
    [SIZE] = {"size0"}, {"size1"}, {"size2"}, {"size3"}, {"size4"},
    [PROMOTED] = {"promoted0"}, {"promoted1"}, {"promoted2"}, {"promoted3"}, {"promoted4"},
};
// clang-format on

const TlFactSet tl_gc_facts = TL_FACT_SET(kinds, members);

/* The state of one process. Collections are given by index + 1, and 0 is none. */
typedef struct {
    guint32 process;
    gint64 resumed;         /* when the last pause ended */
    gint64 last_event;      /* the time of its previous event */
    gboolean has_restarted; /* after a suspension for any reason */
    gboolean has_history;   /* other than the fallback, which then only repeats it */
    guint32 blocking;       /* open */
    guint32 background;
    guint32 stopped;
    guint32 pausing;  /* the last to start since the last pause ended */
    gint64 triggered; /* when a collection was asked for since then, or TL_NO_TIME */
    guint32 triggering_thread;
} Runtime;

static TlGcCollection *collection_of(const TlGc *gc, guint32 number)
{
    return &g_array_index(gc->collections, TlGcCollection, number - 1);
}

/* Sizes are held low enough for sums not to overflow. */
static gint64 get_number(const TlFact *fact, guint member)
{
    guint64 number = tl_fact_get_uint(fact, member, G_MAXUINT64);
    return number < (guint64)1 << 56 ? (gint64)number : -1;
}

static void add_size(gint64 *sum, gint64 size)
{
    if (size >= 0 && *sum < (gint64)1 << 60)
        *sum = MAX(*sum, 0) + size;
}

/* `suspended` is when the threads had stopped, or TL_NO_TIME. */
static void add_pause(TlGc *gc, Runtime *runtime, TlGcPause pause, gint64 suspended)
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
        gboolean is_known = suspended != TL_NO_TIME && (collection->pause < 0 || collection->suspension >= 0);
        collection->suspension =
            is_known ? MAX(collection->suspension, 0) + MAX(suspended, pause.start) - pause.start : TL_NO_TIME;
        collection->pause = MAX(collection->pause, 0) + pause.end - pause.start;
        collection->lacks_start |= pause.lacks_start;
        collection->lacks_end |= pause.lacks_end;
        tl_stretch_widen(&collection->extent, pause.start, pause.end);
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

/* A thread announces a suspension before it is its turn, so several may be open in a process. Each is keyed by its
 * thread, and those for a collection share an id. */
static TlPairKey get_suspension_key(const Runtime *runtime, guint32 thread, gboolean for_gc)
{
    return (TlPairKey){.key = tl_pair_key_add(SUSPEND, thread),
                       .id = for_gc ? tl_pair_key_add(SUSPEND, runtime->process) : 0,
                       .is_exclusive = TRUE};
}

/* The oldest open suspension for a collection that was announced at or after `time`, or NULL. */
static TlPair *find_gc_suspension(const TlGc *gc, const Runtime *runtime, gint64 time)
{
    TlPair *pair = tl_pairer_find_by_id(gc->pairer, get_suspension_key(runtime, 0, TRUE).id), *oldest = NULL;
    for (guint i = 0; pair != NULL && pair->start.time >= time && i < TL_PAIR_MAX_CANDIDATES; i++) {
        oldest = pair;
        pair = tl_pairer_get(gc->pairer, pair->links[TL_PAIRS_BY_ID].older);
    }
    return oldest;
}

/* The trace lacks the restart of the pause that is under way, if one is. It was seen until `end`. */
static void cut_pause(TlGc *gc, Runtime *runtime, gint64 end)
{
    const TlPair *open = find_gc_suspension(gc, runtime, runtime->resumed);
    if (open == NULL)
        return;
    add_pause(gc, runtime,
              (TlGcPause){.announced = open->start.time, .end = end, .thread = open->start.thread, .lacks_end = TRUE},
              TL_NO_TIME);
    for (TlPair *stale; (stale = find_gc_suspension(gc, runtime, G_MININT64)) != NULL;)
        tl_pairer_abandon(gc->pairer, stale);
}

/* Adds the collection that a start or stop tells of, and returns its index + 1. */
static guint32 add_collection(TlGc *gc, Runtime *runtime, const TlFact *fact, guint64 position)
{
    /* Only a background collection shares its pause with the next. So events were lost, among them the restart. */
    if (gc->has_losses && runtime->pausing != 0 && runtime->pausing != runtime->background &&
        runtime->last_event <= collection_of(gc, runtime->pausing)->extent.end)
        cut_pause(gc, runtime, runtime->last_event);
    const TlEvent *event = fact->event;
    gint64 depth = get_number(fact, GENERATION);
    TlGcCollection collection = {
        .start = event->time,
        .end = TL_NO_TIME,
        .pause = TL_NO_TIME,
        .extent = {event->time, event->time},
        .start_event = position,
        .process = runtime->process,
        .thread = event->thread,
        .number = (guint32)get_number(fact, NUMBER),
        .generation = depth <= 2 ? (gint32)depth : -1,
        .kind = TL_GC_KIND_UNKNOWN,
        .size_before = -1,
        .size_after = -1,
        .promoted = -1,
        .survived_gen0 = -1,
        .heap_sizes = {-1, -1, -1, -1, -1},
        .survived = -1,
        .suspension = TL_NO_TIME,
        .triggered = TL_NO_TIME,
        .allocated = -1,
        .allocation_time = TL_NO_TIME,
    };
    return runtime->pausing = g_array_append_val(gc->collections, collection)->len;
}

static gboolean has_number(const TlGc *gc, guint32 collection, const TlFact *fact)
{
    return collection != 0 && collection_of(gc, collection)->number == (guint32)get_number(fact, NUMBER);
}

static TlPairKey get_collection_key(const Runtime *runtime, const TlFact *fact)
{
    guint64 process_and_number = (guint64)runtime->process << 32 | (guint32)get_number(fact, NUMBER);
    return (TlPairKey){.key = tl_pair_key_add(START, process_and_number), .is_exclusive = TRUE};
}

static void start_collection(TlGc *gc, Runtime *runtime, const TlFact *fact, guint64 position)
{
    TlGcKind kind = (TlGcKind)tl_fact_get_uint(fact, MODE, TL_GC_BLOCKING);
    guint32 *open = kind == TL_GC_BACKGROUND ? &runtime->background : &runtime->blocking;
    /* The 64-bit .NET Framework 4.5 announces each collection twice. */
    if (has_number(gc, *open, fact))
        return;
    guint32 number = add_collection(gc, runtime, fact, position);
    TlPairKey key = get_collection_key(runtime, fact);
    tl_pairer_start(gc->pairer, &key, tl_pair_event(fact->event, position), 0)->data[0] = *open = number;

    g_autofree char *reason = tl_fact_dup_text(fact, REASON);
    TlGcCollection *collection = collection_of(gc, number);
    collection->kind = kind;
    collection->is_induced = tl_fact_get_uint(fact, INDUCED, 0) != 0;
    collection->reason = reason != NULL ? g_string_chunk_insert_const(gc->reasons, reason) : NULL;

    /* A server collects on threads of its own, even if it has only one heap. */
    collection->triggered = runtime->triggered;
    if (runtime->triggered != TL_NO_TIME && !gc->has_losses)
        collection->mode = runtime->triggering_thread == fact->event->thread ? TL_GC_WORKSTATION : TL_GC_SERVER;
    if (kind != TL_GC_BACKGROUND)
        runtime->triggered = TL_NO_TIME;
}

static void stop_collection(TlGc *gc, Runtime *runtime, const TlFact *fact, guint64 position)
{
    TlPairKey key = get_collection_key(runtime, fact);
    const TlPair *pair = tl_pairer_stop(gc->pairer, &key, tl_pair_event(fact->event, position));
    if (pair->start.time != TL_NO_TIME) {
        runtime->stopped = (guint32)pair->data[0];
        runtime->blocking = runtime->blocking != runtime->stopped ? runtime->blocking : 0;
        runtime->background = runtime->background != runtime->stopped ? runtime->background : 0;
    } else if (!has_number(gc, runtime->stopped, fact)) {
        runtime->stopped = add_collection(gc, runtime, fact, position);
        collection_of(gc, runtime->stopped)->lacks_start = TRUE;
    }
    TlGcCollection *collection = collection_of(gc, runtime->stopped);
    collection->end = fact->event->time;
    tl_stretch_widen(&collection->extent, collection->end, collection->end);
    if (collection->generation < 0 && get_number(fact, GENERATION) <= 2)
        collection->generation = (gint32)get_number(fact, GENERATION);
}

static void read_sizes(TlGcCollection *collection, const TlFact *fact)
{
    if (collection->size_after >= 0)
        return;
    tl_stretch_widen(&collection->extent, fact->event->time, fact->event->time);
    collection->survived_gen0 = get_number(fact, PROMOTED);
    for (guint i = 0; i < TL_GC_N_HEAPS; i++) {
        collection->heap_sizes[i] = get_number(fact, SIZE + i);
        add_size(&collection->size_after, collection->heap_sizes[i]);
        add_size(&collection->promoted, get_number(fact, PROMOTED + i));
        if (tl_gc_collects(collection->generation, collection->kind == TL_GC_BACKGROUND, i))
            add_size(&collection->survived, get_number(fact, PROMOTED + i));
    }
}

/* There is one of these for each heap: before the GC/Stop on .NET, and after it on the .NET Framework. */
static void read_history(TlGc *gc, Runtime *runtime, const TlFact *fact)
{
    gboolean is_fallback = tl_fact_get_uint(fact, FALLBACK, 0) != 0;
    if (is_fallback && runtime->has_history)
        return;
    runtime->has_history = !is_fallback;
    gboolean just_stopped = runtime->stopped != 0 && runtime->stopped == runtime->pausing;
    guint32 number = runtime->blocking != 0                      ? runtime->blocking
                     : runtime->background != 0 && !just_stopped ? runtime->background
                                                                 : runtime->stopped;
    /* Where the trace began during the collection, it may have only some of the heaps. */
    if (number == 0 || collection_of(gc, number)->kind == TL_GC_KIND_UNKNOWN)
        return;
    TlGcCollection *collection = collection_of(gc, number);
    tl_stretch_widen(&collection->extent, fact->event->time, fact->event->time);
    const TlField *fields[TL_GC_N_HISTORY_FIELDS];
    for (guint i = 0; i < TL_GC_N_HISTORY_FIELDS; i++)
        fields[i] = tl_fact_get_field(fact, HISTORY_FIELD + i);
    if (fact->record != NULL)
        tl_gc_history_add(&collection->history, fact->record, fields,
                          (guint)tl_fact_get_uint(fact, GENERATIONS, TL_GC_N_HEAPS), collection->generation,
                          collection->kind == TL_GC_BACKGROUND);
    collection->size_before = collection->history.n_heaps > 0 ? collection->history.size_before : -1;
    if (collection->history.n_heaps > 1)
        collection->mode = TL_GC_SERVER;
}

static void suspend(TlGc *gc, const Runtime *runtime, const TlFact *fact, guint64 position)
{
    TlPairKey key = get_suspension_key(runtime, fact->event->thread, tl_fact_get_uint(fact, FOR_GC, 0) != 0);
    TlPair *pair = tl_pairer_start(gc->pairer, &key, tl_pair_event(fact->event, position), 0);
    *(Suspension *)tl_pair_get_data(pair) = (Suspension){key.id != 0, TL_NO_TIME};
}

static void note_suspended(TlGc *gc, const Runtime *runtime, const TlEvent *event)
{
    TlPairKey key = get_suspension_key(runtime, event->thread, FALSE);
    const TlPair *pair = tl_pairer_match(gc->pairer, &key);
    Suspension *suspension = pair != NULL ? tl_pair_get_data(pair) : NULL;
    if (suspension != NULL && suspension->suspended == TL_NO_TIME)
        suspension->suspended = event->time;
}

static void restart(TlGc *gc, Runtime *runtime, const TlEvent *event, guint64 position)
{
    TlPairKey key = get_suspension_key(runtime, event->thread, FALSE);
    TlPair *suspension = tl_pairer_match(gc->pairer, &key);
    /* A background collection's own thread ends the pause in which another thread started it. */
    if (suspension == NULL && runtime->background != 0 && runtime->pausing != 0)
        suspension = find_gc_suspension(gc, runtime, G_MININT64);
    TlGcPause pause = {.end = event->time, .thread = event->thread};
    if (suspension != NULL) {
        pause.announced = suspension->start.time;
        pause.thread = suspension->start.thread;
        const Suspension *data = tl_pair_get_data(suspension);
        if (data->for_gc)
            add_pause(gc, runtime, pause, data->suspended);
        tl_pairer_end(gc->pairer, suspension, tl_pair_event(event, position));
    } else if (runtime->pausing != 0) {
        /* The trace lacks the suspension. If a collection is all that it has seen, it began during the pause. */
        const TlGcCollection *collection = collection_of(gc, runtime->pausing);
        gboolean is_first = collection->kind == TL_GC_KIND_UNKNOWN && !runtime->has_restarted;
        pause.announced = is_first ? find_complete_stretch(gc, runtime, collection->start).start : collection->start;
        pause.lacks_start = TRUE;
        add_pause(gc, runtime, pause, TL_NO_TIME);
    }
    runtime->has_restarted = TRUE;
}

static void take_fact(TlGc *gc, Runtime *runtime, const TlFact *fact, guint64 position)
{
    if (fact->kind == TRIGGER) {
        runtime->triggered = fact->event->time;
        runtime->triggering_thread = fact->event->thread;
        return;
    }
    if (fact->kind == START)
        start_collection(gc, runtime, fact, position);
    else if (fact->kind == STOP)
        stop_collection(gc, runtime, fact, position);
    else if (fact->kind == SUSPEND)
        suspend(gc, runtime, fact, position);
    else if (fact->kind == SUSPENDED)
        note_suspended(gc, runtime, fact->event);
    else if (fact->kind == RESTART)
        restart(gc, runtime, fact->event, position);
    else if (fact->kind == HISTORY)
        read_history(gc, runtime, fact);
    else if (runtime->stopped != 0)
        read_sizes(collection_of(gc, runtime->stopped), fact);
    runtime->last_event = fact->event->time;
}

/* What is under way when the events end lasts as long as the coverage. */
static void finish_runtime(TlGc *gc, Runtime *runtime)
{
    gint64 end = find_complete_stretch(gc, runtime, runtime->last_event).end;
    gboolean is_about_to_restart = runtime->pausing != 0 && collection_of(gc, runtime->pausing)->end != TL_NO_TIME;
    cut_pause(gc, runtime, is_about_to_restart ? runtime->last_event : end);
    if (runtime->background != 0)
        tl_stretch_widen(&collection_of(gc, runtime->background)->extent, end, end);
}

/* What is known of a process's heap when its next collection starts. Collections are given by index + 1. */
typedef struct {
    guint32 last;       /* to start */
    guint32 background; /* that had not ended then */
} Earlier;

static void measure_allocation(const TlGc *gc, Earlier *earlier, TlGcCollection *one)
{
    static const TlGcAllocationAreas empty = {0};
    const TlGcCollection *last = earlier->last != 0 ? collection_of(gc, earlier->last) : NULL;
    const TlGcCollection *background = earlier->background != 0 ? collection_of(gc, earlier->background) : NULL;
    gboolean has_background_ended =
        background != NULL && background->end != TL_NO_TIME && background->end <= one->start;
    if (has_background_ended)
        earlier->background = 0;
    if (one->history.n_heaps == 0)
        return;
    if (one->number == 1) {
        one->allocated = tl_gc_count_allocated(empty, one->history.before);
        return;
    }
    const TlGcCollection *from = has_background_ended ? background : last;
    if (last == NULL || last->number + 1 != one->number || from->history.n_heaps == 0)
        return;
    gboolean is_under_way = from->kind == TL_GC_BACKGROUND && !has_background_ended;
    one->allocated =
        tl_gc_count_allocated(is_under_way ? from->history.before : from->history.after, one->history.before);
    one->allocation_time = one->start - (has_background_ended ? from->end : from->start);
}

/* Compares each collection's sizes with the last ones before them. What is allocated during the last part of a
 * background collection is in neither, so that time is left out too. */
static void measure_allocations(TlGc *gc)
{
    g_autofree Earlier *by_process = g_new0(Earlier, tl_trace_get_catalog(gc->trace)->processes->len);
    for (guint32 number = 1; number <= gc->collections->len; number++) {
        TlGcCollection *one = collection_of(gc, number);
        Earlier *earlier = &by_process[one->process];
        measure_allocation(gc, earlier, one);
        earlier->last = number;
        if (one->kind == TL_GC_BACKGROUND)
            earlier->background = number;
    }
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
            one.pause = one.suspension = TL_NO_TIME;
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

static TlGc *gc_new(TlTrace *trace)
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
        .lacks_events = tl_binder_lacks_events(tl_binder_get(trace, &tl_gc_facts), TL_KIND(SUSPEND) | TL_KIND(RESTART)),
    };
    return gc;
}

static gpointer transfer(TlMemoFile *file, TlTrace *trace, gpointer result)
{
    TlGc *gc = result != NULL ? result : gc_new(trace);
    tl_memo_file_array(file, gc->collections, TL_TEXT_MEMBERS(offsetof(TlGcCollection, reason)));
    tl_memo_file_array(file, gc->pauses, NULL);
    return gc;
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    TlGc *gc = gc_new(trace);
    gc->pairer = tl_pairer_new(&(TlPairerOptions){.data_size = sizeof(Suspension)});

    g_autoptr(GArray) runtimes = g_array_new(FALSE, FALSE, sizeof(Runtime));
    g_auto(TlIdMap) numbers = {0};
    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(trace, &tl_gc_facts, TL_ALL_KINDS, TL_BLOCK_THREAD, task);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;) {
        guint32 process = tl_catalog_get_thread(catalog, fact->event->thread)->process;
        if (tl_id_map_get(&numbers, process) == 0) {
            g_array_append_vals(runtimes,
                                &(Runtime){.process = process, .resumed = G_MININT64, .triggered = TL_NO_TIME}, 1);
            tl_id_map_set(&numbers, process, runtimes->len);
        }
        take_fact(gc, &g_array_index(runtimes, Runtime, tl_id_map_get(&numbers, process) - 1), fact,
                  tl_fact_walk_get_position(walk));
    }
    for (guint i = 0; i < runtimes->len; i++)
        finish_runtime(gc, &g_array_index(runtimes, Runtime, i));
    g_clear_pointer(&gc->pairer, tl_pairer_free);
    measure_allocations(gc);
    finish_collections(gc);
    if (!tl_sort_array(gc->pauses, compare_pauses, task, error))
        g_clear_pointer(&gc, free_gc);
    return gc;
}

static const TlMemo memo = {build, free_gc, "collections", transfer};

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
    const TlGcPause *all = &g_array_index(gc->pauses, TlGcPause, 0);
    return (guint)TL_PARTITION_POINT(gc->pauses->len, i,
                                     all[i].process != process ? all[i].process < process
                                                               : (by_start ? all[i].start : all[i].end) <= time);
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

/* Widens each process's stretch to its collections in the range, with their triggers. A collection's allocation is
 * measured from the one before it, or from a background one that ended in between, so those are needed too. */
static void include_collections(const TlGc *gc, TlStretch range, TlStretch *needed)
{
    g_autofree guint8 *wants_previous = g_new0(guint8, tl_trace_get_catalog(gc->trace)->processes->len);
    for (guint32 number = gc->collections->len; number > 0; number--) {
        const TlGcCollection *one = collection_of(gc, number);
        TlStretch *stretch = &needed[one->process];
        gboolean is_seen = one->extent.start <= range.end && one->extent.end >= range.start;
        if (is_seen || wants_previous[one->process] ||
            (one->extent.start <= range.end && one->extent.end >= stretch->start))
            tl_stretch_widen(stretch,
                             one->triggered != TL_NO_TIME ? MIN(one->triggered, one->extent.start) : one->extent.start,
                             one->extent.end);
        wants_previous[one->process] = (guint8)is_seen;
    }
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
    include_collections(gc, range, needed);
    for (guint i = 0; i < gc->pauses->len; i++) {
        const TlGcPause *pause = &g_array_index(gc->pauses, TlGcPause, i);
        if (pause->start <= needed[pause->process].end && pause->end >= needed[pause->process].start)
            tl_stretch_widen(&needed[pause->process], pause->announced, pause->end);
    }

    g_autofree guint8 *types = tl_binder_dup_types(tl_binder_get(trace, &tl_gc_facts), TL_ALL_KINDS);
    g_autoptr(TlWalk) walk = tl_walk_new(trace, types, TL_BLOCK_THREAD, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        const TlStretch *stretch = &needed[tl_catalog_get_thread(catalog, event->thread)->process];
        if (event->time >= stretch->start && event->time <= stretch->end &&
            (event->time < range.start || event->time > range.end))
            g_array_append_vals(positions, &(guint64){tl_walk_get_position(walk)}, 1);
    }
    return tl_task_check(task, error);
}
