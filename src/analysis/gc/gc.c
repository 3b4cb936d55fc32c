#include "analysis/gc/gc.h"

#include "analysis/sort.h"
#include "base/hash.h"
#include "model/value-text.h"
#include "store/walk.h"

#define CLR "Microsoft-Windows-DotNETRuntime"
#define SUSPEND_FOR_GC 1
#define SUSPEND_FOR_GC_PREPARATION 6
#define MAX_SUSPENDERS 16

struct TlGc {
    GArray *collections; /* TlGcCollection */
    GArray *pauses;      /* TlGcPause, by process and then time */
    GStringChunk *reasons;
};

typedef enum {
    NONE,
    START,
    STOP,
    SUSPEND,
    RESTART,
    HEAP_STATS,
    HEAP_HISTORY,
    N_ROLES
} Role;

static const char *const event_names[N_ROLES] = {
    NULL, "GC/Start", "GC/Stop", "GC/SuspendEEStart", "GC/RestartEEStop", "GC/HeapStats", "GC/PerHeapHistory"};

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
    gint64 resumed;
    guint32 blocking; /* open */
    guint32 background;
    guint32 stopped;
    guint32 pausing; /* the last to start since the last pause ended */
} Runtime;

static Role get_role(const TlType *type)
{
    if (type->count == 0 || !g_str_equal(type->provider, CLR))
        return NONE;
    for (Role role = START; role < N_ROLES; role++)
        if (g_str_equal(type->event_name, event_names[role]))
            return role;
    return NONE;
}

gboolean tl_gc_has_data(const TlTrace *trace)
{
    return tl_trace_find_name(trace, CLR "/GC/Start") != NULL;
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

static void start_collection(TlGc *gc, Runtime *runtime, TlWalk *walk, const TlEvent *event, guint32 process)
{
    const TlRecord *record = tl_walk_decode(walk);
    g_autofree char *reason = tl_value_dup_text(tl_record_find(record, "Reason"));
    gint64 kind = get_number(record, "Type"), depth = get_number(record, "Depth");
    TlGcCollection collection = {
        .start = event->time,
        .end = TL_NO_TIME,
        .pause = TL_NO_TIME,
        .start_event = tl_walk_get_position(walk),
        .process = process,
        .thread = event->thread,
        .number = (guint32)get_number(record, "Count"),
        .generation = depth <= 2 ? (gint32)depth : -1,
        .kind = kind == TL_GC_BACKGROUND || kind == TL_GC_FOREGROUND ? (TlGcKind)kind : TL_GC_BLOCKING,
        .reason = reason != NULL ? g_string_chunk_insert_const(gc->reasons, reason) : NULL,
        .size_before = -1,
        .size_after = -1,
        .promoted = -1,
        .heap_sizes = {-1, -1, -1, -1, -1},
    };
    /* The 64-bit .NET Framework 4.5 announces each collection twice. */
    guint32 *open = collection.kind == TL_GC_BACKGROUND ? &runtime->background : &runtime->blocking;
    if (*open == 0 || collection_of(gc, *open)->number != collection.number)
        *open = runtime->pausing = g_array_append_val(gc->collections, collection)->len;
}

static void stop_collection(TlGc *gc, Runtime *runtime, const TlRecord *record, gint64 time)
{
    guint32 *open[] = {&runtime->blocking, &runtime->background};
    runtime->stopped = 0;
    for (guint i = 0; i < G_N_ELEMENTS(open); i++) {
        if (*open[i] == 0 || collection_of(gc, *open[i])->number != get_number(record, "Count"))
            continue;
        TlGcCollection *collection = collection_of(gc, *open[i]);
        collection->end = time;
        if (collection->generation < 0 && get_number(record, "Depth") <= 2)
            collection->generation = (gint32)get_number(record, "Depth");
        runtime->stopped = *open[i];
        *open[i] = 0;
    }
}

static void read_heap_stats(TlGcCollection *collection, const TlRecord *record)
{
    if (collection->size_after >= 0)
        return;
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
static void read_heap_history(TlGc *gc, const Runtime *runtime, const TlRecord *record)
{
    gboolean just_stopped = runtime->stopped != 0 && runtime->stopped == runtime->pausing;
    guint32 number = runtime->blocking != 0                      ? runtime->blocking
                     : runtime->background != 0 && !just_stopped ? runtime->background
                                                                 : runtime->stopped;
    const TlField *field = tl_layout_find_field(record->layout, "Values.SizeBefore");
    for (guint i = 0; number != 0 && i < record->n_values; i++)
        if (record->values[i].field == field)
            add_size(&collection_of(gc, number)->size_before, (gint64)(record->values[i].number & G_MAXINT64 >> 7));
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

static void restart(TlGc *gc, Runtime *runtime, const TlEvent *event, guint32 process)
{
    guint index = find_suspension(runtime, event->thread);
    /* A background collection's own thread ends the pause in which another thread started it. */
    if (index == runtime->n_suspensions && runtime->background != 0 && runtime->pausing != 0)
        for (index = 0; index < runtime->n_suspensions && !runtime->suspensions[index].for_gc;)
            index++;
    if (index == runtime->n_suspensions)
        return;
    Suspension suspension = take_suspension(runtime, index);
    if (!suspension.for_gc)
        return;

    guint32 number = runtime->pausing != 0 ? runtime->pausing : runtime->background;
    if (runtime->pausing != 0 && collection_of(gc, number)->start < suspension.start)
        number = runtime->background;
    TlGcPause pause = {MAX(suspension.start, runtime->resumed), event->time, process, suspension.thread, number - 1};
    g_array_append_val(gc->pauses, pause);
    if (number != 0)
        collection_of(gc, number)->pause = MAX(collection_of(gc, number)->pause, 0) + pause.end - pause.start;
    runtime->resumed = pause.end;
    runtime->pausing = runtime->blocking = 0;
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
    TlGc *gc = g_new(TlGc, 1);
    *gc = (TlGc){g_array_new(FALSE, FALSE, sizeof(TlGcCollection)),
                 g_array_sized_new(FALSE, FALSE, sizeof(TlGcPause), 1), g_string_chunk_new(256)};
    g_autofree guint8 *roles = g_new0(guint8, tl_trace_get_n_types(trace) + 1);
    for (guint32 type = 0; type < tl_trace_get_n_types(trace); type++)
        roles[type] = (guint8)get_role(tl_trace_get_type(trace, type));

    g_autoptr(GArray) runtimes = g_array_new(FALSE, FALSE, sizeof(Runtime));
    g_auto(TlIdMap) numbers = {0};
    g_autoptr(TlWalk) walk = tl_walk_new(trace, roles, TL_BLOCK_THREAD | TL_BLOCK_PAYLOAD, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        guint32 process = tl_catalog_get_thread(tl_trace_get_catalog(trace), event->thread)->process;
        if (tl_id_map_get(&numbers, process) == 0)
            tl_id_map_set(&numbers, process, g_array_append_vals(runtimes, &(Runtime){.resumed = G_MININT64}, 1)->len);
        Runtime *runtime = &g_array_index(runtimes, Runtime, tl_id_map_get(&numbers, process) - 1);
        Role role = roles[event->type];
        if (role == START)
            start_collection(gc, runtime, walk, event, process);
        else if (role == STOP)
            stop_collection(gc, runtime, tl_walk_decode(walk), event->time);
        else if (role == SUSPEND)
            suspend(runtime, tl_walk_decode(walk), event);
        else if (role == RESTART)
            restart(gc, runtime, event, process);
        else if (role == HEAP_HISTORY)
            read_heap_history(gc, runtime, tl_walk_decode(walk));
        else if (runtime->stopped != 0)
            read_heap_stats(collection_of(gc, runtime->stopped), tl_walk_decode(walk));
    }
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

void tl_gc_get_extent(const TlGc *gc, const TlGcCollection *one, gint64 *start, gint64 *end)
{
    guint count;
    *start = one->start;
    *end = MAX(one->end, one->start + 1);
    const TlGcPause *pauses = tl_gc_get_pauses(gc, one->process, *start, *end, &count);
    if (count > 0) {
        *start = MIN(*start, pauses[0].start);
        *end = MAX(*end, pauses[count - 1].end);
    }
}
