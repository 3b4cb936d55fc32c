#include "analysis/schedule/batches.h"

#include "base/bounds.h"
#include "base/cursor.h"
#include "base/hash.h"
#include "base/long-array.h"
#include "base/sort/heap.h"
#include "facts/walk.h"

#define TABLE_SIZE 16
#define SWITCHES_KEPT_RESIDENT 65536
#define STATE_WAITING 5 /* of KTHREAD_STATE */

enum {
    STATE,
    REASON
};
static const char *const kinds[] = {"switch.batch"};
static const TlFactMember members[] = {[STATE] = {"state", tl_leave_words}, [REASON] = {"reason"}};
static const TlFactSet facts = TL_FACT_SET(kinds, members);

/* The low two bits of a record. */
enum {
    IDLE_SHORT,
    IDLE,
    LITE,
    FULL
};

typedef struct {
    guint64 frequency; /* 0 if the clock is not known */
    guint64 ticks_at_start;
    gint64 start;
    guint n_wait_reasons;
} Recorder;

typedef struct {
    gint64 time;
    guint32 tid;
    guint8 state;
    guint8 wait_reason;
    guint8 ends_batch;
} SwitchOut;

typedef struct {
    guint32 host;
    guint16 cpu;
    TlLongArray switches;
    gsize next;
    GArray *positions; /* guint64: of each batch that has switches */
    guint next_batch;
    TlFact maps; /* of its first batch, without the event: it translates states and wait reasons */
} Queue;

struct TlBatches {
    GPtrArray *heap; /* of the queues that are not used up, the one with the earliest switch first */
};

static void queue_free(gpointer data)
{
    tl_long_array_clear(&((Queue *)data)->switches);
    g_array_unref(((Queue *)data)->positions);
    g_free(data);
}

void tl_batches_free(TlBatches *batches)
{
    g_ptr_array_unref(batches->heap);
    g_free(batches);
}

/* One field holds the wait reason or, above the last of those, the state. Windows has gained reasons over time. Being
 * one too high here does little harm, as it turns Ready into Initialized, which is taken for ready too. */
static guint count_wait_reasons(guint64 build)
{
    return build < 9200 ? 37 : build < 15063 ? 39 : build < 20348 ? 40 : build < 25000 ? 42 : 43;
}

static Recorder describe_recorder(const TlCatalog *catalog, guint32 source)
{
    const TlSource *entry = tl_catalog_get_source(catalog, source);
    return (Recorder){
        .frequency = entry->clock_frequency,
        .ticks_at_start = entry->clock_at_start,
        .start = entry->start,
        .n_wait_reasons = count_wait_reasons(entry->os_build),
    };
}

static void read_batch(const Recorder *recorder, const TlEvent *event, TlLongArray *switches)
{
    TlCursor cursor = tl_cursor(event->payload, event->size);
    guint64 ticks = tl_cursor_u64(&cursor);
    guint32 tids[TABLE_SIZE];
    for (guint i = 0; i < TABLE_SIZE; i++)
        tids[i] = tl_cursor_u32(&cursor);
    tl_cursor_take(&cursor, TABLE_SIZE); /* their base priorities */

    while (tl_cursor_left(&cursor) >= 2) {
        static const guint8 sizes[] = {[IDLE_SHORT] = 2, [IDLE] = 4, [LITE] = 4, [FULL] = 8};
        guint type = cursor.at[0] & 3;
        guint64 bits = tl_cursor_uint(&cursor, sizes[type]);
        if (cursor.failed)
            return;
        ticks += type == LITE ? bits >> 15 : (guint32)bits >> 2;
        gint64 time =
            recorder->start + tl_time_from_ticks((gint64)(ticks - recorder->ticks_at_start), recorder->frequency);
        SwitchOut switch_out = {CLAMP(time, -TL_MAX_TIME, TL_MAX_TIME)};
        if (type == LITE || type == FULL) {
            guint code = bits >> (type == LITE ? 9 : 36) & 0x3f;
            gboolean is_waiting = code < recorder->n_wait_reasons;
            switch_out.tid = tids[bits >> (type == LITE ? 2 : 32) & 0xf];
            switch_out.state = is_waiting ? STATE_WAITING : code - recorder->n_wait_reasons;
            switch_out.wait_reason = is_waiting ? code : 0;
        }
        /* A damaged time must not hold back the batches after it. */
        if (switch_out.time > event->time + TL_NS_PER_SECOND)
            return;
        if (switches->len == 0 || switch_out.time >= tl_long_array_index(switches, SwitchOut, switches->len - 1).time)
            tl_long_array_append(switches, &switch_out);
    }
}

static gint64 get_next_time(const Queue *queue)
{
    return tl_long_array_index(&queue->switches, SwitchOut, queue->next).time;
}

static gboolean is_earlier(const void *a, const void *b, void *data)
{
    return get_next_time(*(Queue *const *)a) < get_next_time(*(Queue *const *)b);
}

static TlHeap as_heap(GPtrArray *queues)
{
    return (TlHeap){queues->pdata, sizeof(Queue *), is_earlier};
}

TlBatches *tl_batches_read(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_autoptr(TlBatches) batches = g_new(TlBatches, 1);
    GPtrArray *heap = batches->heap = g_ptr_array_new_with_free_func(queue_free);
    g_auto(TlIdMap) queues = {0};
    g_autofree Recorder *recorders = g_new0(Recorder, catalog->sources->len);

    g_autoptr(TlFactWalk) walk =
        tl_fact_walk_new(trace, &facts, TL_ALL_KINDS, TL_BLOCK_CPU | TL_BLOCK_SOURCE | TL_BLOCK_PAYLOAD, task);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;) {
        const TlEvent *event = fact->event;
        Recorder *recorder = &recorders[event->source];
        if (recorder->n_wait_reasons == 0)
            *recorder = describe_recorder(catalog, event->source);
        if (recorder->frequency == 0 || event->cpu == TL_NO_CPU)
            continue;
        guint32 host = tl_catalog_get_source(catalog, event->source)->host;
        guint64 key = (guint64)host << 16 | event->cpu;
        if (tl_id_map_get(&queues, key) == 0) {
            Queue queue = {
                host, event->cpu, {sizeof(SwitchOut)}, .positions = g_array_new(FALSE, FALSE, sizeof(guint64))};
            tl_binder_match_type(tl_binder_get(trace, &facts), event->type, &queue.maps);
            g_ptr_array_add(heap, g_memdup2(&queue, sizeof queue));
            tl_id_map_set(&queues, key, heap->len);
        }
        Queue *queue = heap->pdata[tl_id_map_get(&queues, key) - 1];
        gsize n_before = queue->switches.len;
        read_batch(recorder, event, &queue->switches);
        if (queue->switches.len > n_before) {
            tl_long_array_index(&queue->switches, SwitchOut, queue->switches.len - 1).ends_batch = TRUE;
            g_array_append_vals(queue->positions, &(guint64){tl_fact_walk_get_position(walk)}, 1);
        }
    }

    for (guint i = heap->len; i-- > 0;) {
        if (((Queue *)heap->pdata[i])->switches.len == 0)
            g_ptr_array_remove_index_fast(heap, i);
    }
    tl_heap_build(as_heap(heap), heap->len);
    return tl_task_check(task, error) ? g_steal_pointer(&batches) : NULL;
}

gboolean tl_batches_take(TlBatches *batches, gint64 time, TlBatchedSwitch *next)
{
    GPtrArray *heap = batches->heap;
    if (heap->len == 0 || get_next_time(heap->pdata[0]) >= time)
        return FALSE;
    Queue *queue = g_ptr_array_index(heap, 0);
    const SwitchOut *switch_out = &tl_long_array_index(&queue->switches, SwitchOut, queue->next++);
    gboolean has_more = queue->next < queue->switches.len;
    const TlValue *reason =
        switch_out->state == STATE_WAITING ? tl_fact_map_number(&queue->maps, REASON, switch_out->wait_reason) : NULL;
    *next = (TlBatchedSwitch){
        .time = switch_out->time,
        .host = queue->host,
        .cpu = queue->cpu,
        .how =
            (TlLeave)tl_value_get_uint(tl_fact_map_number(&queue->maps, STATE, switch_out->state), TL_LEAVE_PREEMPTED),
        .reason = reason != NULL ? (const char *)reason->data : NULL,
        .old_tid = switch_out->tid,
        .has_new_tid = has_more,
        .new_tid = has_more ? switch_out[1].tid : 0,
        .position = g_array_index(queue->positions, guint64, queue->next_batch),
    };
    queue->next_batch += has_more && switch_out->ends_batch;
    next->next_position = g_array_index(queue->positions, guint64, queue->next_batch);
    if (!has_more)
        g_ptr_array_remove_index_fast(heap, 0);
    else if (queue->next % SWITCHES_KEPT_RESIDENT == 0)
        tl_long_array_shed(&queue->switches);
    tl_heap_sift_down(as_heap(heap), heap->len, 0);
    return TRUE;
}
