#include "import/etl/stacks.h"

#include "base/bounds.h"
#include "base/hash.h"

#define N_MOVED 4096       /* a stack follows its event closely, so a small cache that overwrites is enough */
#define MAX_MATCHES 100000 /* kernel halves that wait for a user half, which a thread that dies never gives */

typedef struct {
    guint64 ticks;
    gint64 tid;
    guint32 thread;
} Moved;

typedef struct {
    gint64 time;
    gboolean has_stack;
} ClrEvent;

struct TlEtlStacks {
    TlSink *sink;
    TlIdMap keys;        /* each key in use and not defined yet -> its reserved stack */
    TlIdMap matches;     /* the same for match ids */
    TlIdMap clr_threads; /* thread -> index in `clr_events`, plus 1 */
    GArray *clr_events;  /* the last ClrEvent of each */
    guint64 n_orphans;
    Moved *moved;
    guint64 latest_moved; /* in ticks. It spares most stacks a look into `moved`, which misses the processor's cache */
    guint64 *frames;
};

TlEtlStacks *tl_etl_stacks_new(TlSink *sink)
{
    TlEtlStacks *stacks = g_new0(TlEtlStacks, 1);
    stacks->sink = sink;
    stacks->clr_events = g_array_new(FALSE, FALSE, sizeof(ClrEvent));
    stacks->moved = g_new0(Moved, N_MOVED);
    stacks->frames = g_new(guint64, TL_MAX_STACK_DEPTH);
    return stacks;
}

void tl_etl_stacks_free(TlEtlStacks *stacks)
{
    tl_id_map_clear(&stacks->keys);
    tl_id_map_clear(&stacks->matches);
    tl_id_map_clear(&stacks->clr_threads);
    g_array_unref(stacks->clr_events);
    g_free(stacks->moved);
    g_free(stacks->frames);
    g_free(stacks);
}

/* The stack of the frames that fill the cursor. */
static guint32 read_stack(TlEtlStacks *stacks, TlCursor cursor, guint pointer_size)
{
    guint count = MIN(tl_cursor_left(&cursor) / pointer_size, TL_MAX_STACK_DEPTH);
    if (pointer_size == sizeof(guint64) && G_BYTE_ORDER == G_LITTLE_ENDIAN)
        memcpy(stacks->frames, cursor.at, count * sizeof(guint64));
    else
        for (guint i = 0; i < count; i++)
            stacks->frames[i] = tl_cursor_pointer(&cursor, pointer_size);
    return tl_sink_add_stack(stacks->sink, stacks->frames, count);
}

static guint32 await(TlEtlStacks *stacks, TlIdMap *waiting, guint64 key)
{
    guint32 reserved = tl_id_map_get(waiting, key);
    if (reserved == 0) {
        reserved = tl_sink_reserve_stack(stacks->sink);
        tl_id_map_set(waiting, key, reserved);
    }
    return reserved;
}

/* The key is then free for another stack. */
static void resolve(TlEtlStacks *stacks, TlIdMap *waiting, guint64 key, guint32 stack)
{
    guint32 reserved = tl_id_map_get(waiting, key);
    if (reserved != 0) {
        tl_sink_define_stack(stacks->sink, reserved, stack);
        tl_id_map_set(waiting, key, 0);
    }
}

static void attach(TlEtlStacks *stacks, const TlEvent *owner, guint32 stack)
{
    if (stack != 0)
        tl_sink_attach_stack(
            stacks->sink,
            &(TlEvent){.time = owner->time, .thread = owner->thread, .stack = stack, .source = owner->source});
}

/* Where the kernel cannot walk the user's stack at once, the event gets the kernel's half, and a later one with the
 * same match id brings the rest. */
static void read_frames_item(TlEtlStacks *stacks, TlCursor item, guint pointer_size, TlEvent *event)
{
    guint64 match = tl_cursor_u64(&item), key = tl_hash_mix(match, (guint64)event->thread << 32);
    event->stack = read_stack(stacks, item, pointer_size);
    if (match == 0 || event->stack == 0)
        return;
    if (stacks->frames[0] >> (8 * pointer_size - 1) == 0) {
        resolve(stacks, &stacks->matches, key, event->stack);
        return;
    }
    if (stacks->matches.count >= MAX_MATCHES)
        tl_id_map_clear(&stacks->matches);
    attach(stacks, event, await(stacks, &stacks->matches, key));
}

void tl_etl_stacks_read_items(TlEtlStacks *stacks, const TlEtlEntry *entry, TlEvent *event)
{
    static const struct {
        TlEtlItemType type;
        guint pointer_size;
        gboolean is_key;
    } kinds[] = {
        {TL_ETL_ITEM_STACK64, 8}, {TL_ETL_ITEM_STACK32, 4}, {TL_ETL_ITEM_KEY64, 8, TRUE}, {TL_ETL_ITEM_KEY32, 4, TRUE}};

    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!tl_etl_record_has_item(&entry->record, kinds[i].type))
            continue;
        TlCursor item = tl_etl_bytes_read(tl_etl_record_find_item(&entry->record, kinds[i].type));
        if (kinds[i].is_key) {
            tl_cursor_u64(&item); /* the match id */
            attach(stacks, event, await(stacks, &stacks->keys, tl_cursor_pointer(&item, kinds[i].pointer_size)));
        } else {
            read_frames_item(stacks, item, kinds[i].pointer_size, event);
        }
        return;
    }
}

static Moved *get_moved(const TlEtlStacks *stacks, guint64 ticks, gint64 tid)
{
    return &stacks->moved[tl_hash_mix(ticks, (guint64)tid << 32) % N_MOVED];
}

void tl_etl_stacks_note_moved(TlEtlStacks *stacks, const TlEtlEntry *entry, const TlEvent *event)
{
    const TlEtlRecord *record = &entry->record;
    *get_moved(stacks, record->ticks, record->tid) = (Moved){record->ticks, record->tid, event->thread};
    stacks->latest_moved = MAX(stacks->latest_moved, record->ticks);
}

static ClrEvent *find_clr_event(const TlEtlStacks *stacks, guint32 thread)
{
    guint32 found = tl_id_map_get(&stacks->clr_threads, thread);
    return found != 0 ? &g_array_index(stacks->clr_events, ClrEvent, found - 1) : NULL;
}

/* Reads the part of a StackWalk record that names its event. */
static TlEvent read_owner(TlEtlStacks *stacks, TlCursor *cursor, const TlEtlEntry *entry, const TlEvent *event)
{
    guint64 ticks = tl_cursor_u64(cursor);
    tl_cursor_u32(cursor); /* the pid */
    gint64 tid = tl_etl_read_id(cursor);
    TlEvent owner = {
        .time = tl_etl_file_get_time(entry->file, ticks), .thread = event->thread, .source = event->source};

    const Moved *moved = get_moved(stacks, ticks, tid);
    if (ticks <= stacks->latest_moved && moved->ticks == ticks && moved->tid == tid && moved->thread != 0)
        owner.thread = moved->thread;
    ClrEvent *clr = find_clr_event(stacks, owner.thread);
    if (clr != NULL && clr->time == owner.time)
        clr->has_stack = TRUE;
    return owner;
}

void tl_etl_stacks_add_frames(TlEtlStacks *stacks, const TlEtlEntry *entry, const TlEvent *event)
{
    TlCursor cursor = tl_etl_bytes_read(entry->record.payload);
    TlEvent owner = read_owner(stacks, &cursor, entry, event);
    attach(stacks, &owner, read_stack(stacks, cursor, entry->record.key.pointer_size));
}

void tl_etl_stacks_add_key(TlEtlStacks *stacks, const TlEtlEntry *entry, const TlEvent *event)
{
    TlCursor cursor = tl_etl_bytes_read(entry->record.payload);
    TlEvent owner = read_owner(stacks, &cursor, entry, event);
    guint64 key = tl_cursor_pointer(&cursor, entry->record.key.pointer_size);
    if (!cursor.failed)
        attach(stacks, &owner, await(stacks, &stacks->keys, key));
}

void tl_etl_stacks_define_key(TlEtlStacks *stacks, const TlEtlEntry *entry)
{
    TlCursor cursor = tl_etl_bytes_read(entry->record.payload);
    guint pointer_size = entry->record.key.pointer_size;
    guint64 key = tl_cursor_pointer(&cursor, pointer_size);
    if (!cursor.failed && tl_id_map_get(&stacks->keys, key) != 0)
        resolve(stacks, &stacks->keys, key, read_stack(stacks, cursor, pointer_size));
}

void tl_etl_stacks_note_clr_event(TlEtlStacks *stacks, const TlEvent *event)
{
    ClrEvent now = {event->time, event->stack != 0}, *last = find_clr_event(stacks, event->thread);
    if (last != NULL) {
        *last = now;
    } else {
        g_array_append_val(stacks->clr_events, now);
        tl_id_map_set(&stacks->clr_threads, event->thread, stacks->clr_events->len);
    }
}

void tl_etl_stacks_add_clr_stack(TlEtlStacks *stacks, const TlEtlEntry *entry, const TlEvent *event)
{
    ClrEvent *last = find_clr_event(stacks, event->thread);
    stacks->n_orphans += last == NULL;
    /* The kernel's stack, if it took one as well, has the native frames too. */
    if (last == NULL || last->has_stack)
        return;
    last->has_stack = TRUE;

    TlCursor cursor = tl_etl_bytes_read(entry->record.payload);
    guint pointer_size = entry->record.key.pointer_size;
    tl_cursor_u32(&cursor); /* the runtime's instance */
    guint64 size = (guint64)tl_cursor_u32(&cursor) * pointer_size;
    TlEvent owner = {.time = last->time, .thread = event->thread, .source = event->source};
    attach(stacks, &owner,
           read_stack(stacks, tl_cursor_sub(&cursor, MIN(size, tl_cursor_left(&cursor))), pointer_size));
}

void tl_etl_stacks_finish(TlEtlStacks *stacks, guint32 source)
{
    if (stacks->keys.count > 0)
        tl_catalog_note_fault(stacks->sink->catalog, TL_FAULT_STACK_UNRESOLVED, source, stacks->keys.count, NULL);
    if (stacks->n_orphans > 0)
        tl_catalog_note_fault(stacks->sink->catalog, TL_FAULT_STACK_ORPHANED, source, stacks->n_orphans, NULL);
}
