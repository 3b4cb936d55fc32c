#include "store/walk.h"

/* How soon a worker that waits for its turn notices that the task was cancelled. */
#define POLL_US (10 * G_TIME_SPAN_MILLISECOND)

struct TlWalk {
    TlTrace *trace;
    const guint8 *wanted;
    TlBlockColumns columns;
    const TlTask *task;
    gint64 start;
    gint64 end;

    TlBlock *block;
    guint next_block;
    guint64 first_event; /* of `block` */
    guint next_row;
    guint end_row;
    TlEvent event;
    TlRecord record;
};

TlWalk *tl_walk_new(TlTrace *trace, const guint8 *wanted, TlBlockColumns columns, const TlTask *task)
{
    TlWalk *walk = g_new(TlWalk, 1);
    *walk =
        (TlWalk){trace, wanted, columns | TL_BLOCK_TIME | TL_BLOCK_TYPE, task, G_MININT64, G_MAXINT64, tl_block_new()};
    return walk;
}

void tl_walk_free(TlWalk *walk)
{
    tl_block_free(walk->block);
    tl_record_clear(&walk->record);
    g_free(walk);
}

void tl_walk_set_range(TlWalk *walk, gint64 start, gint64 end)
{
    walk->start = start;
    walk->end = end;
    walk->next_block = tl_trace_find_block_at(walk->trace, start);
}

static gboolean holds_wanted(const TlWalk *walk, const TlBlockSummary *summary)
{
    for (guint i = 0; i < summary->n_counts; i++)
        if (walk->wanted == NULL || walk->wanted[summary->counts[i].type])
            return TRUE;
    return FALSE;
}

static gboolean load_block(const TlWalk *walk, guint index)
{
    return tl_block_load(walk->block, walk->trace, index, walk->columns & ~TL_BLOCK_PAYLOAD) &&
           (!(walk->columns & TL_BLOCK_PAYLOAD) ||
            tl_block_load_payloads(walk->block, walk->trace, index, walk->wanted));
}

static gboolean load_next_block(TlWalk *walk)
{
    guint n_blocks = tl_trace_get_n_blocks(walk->trace);
    while (walk->next_block < n_blocks && tl_task_step(walk->task, walk->next_block, n_blocks, NULL)) {
        guint index = walk->next_block++;
        const TlBlockSummary *summary = tl_trace_get_block(walk->trace, index);
        if (summary->start > walk->end)
            break;
        if (!holds_wanted(walk, summary) || !load_block(walk, index))
            continue;
        walk->first_event = summary->first_event;
        walk->next_row = tl_block_find_time(walk->block, walk->start);
        walk->end_row = summary->end <= walk->end ? summary->n_events : tl_block_find_time(walk->block, walk->end + 1);
        return TRUE;
    }
    return FALSE;
}

const TlEvent *tl_walk_next(TlWalk *walk)
{
    do {
        while (walk->next_row < walk->end_row) {
            guint row = walk->next_row++;
            if (walk->wanted == NULL || walk->wanted[walk->block->type[row]]) {
                tl_block_get_event(walk->block, row, &walk->event);
                return &walk->event;
            }
        }
    } while (load_next_block(walk));
    return NULL;
}

guint64 tl_walk_get_position(const TlWalk *walk)
{
    return walk->first_event + walk->next_row - 1;
}

const TlRecord *tl_walk_decode(TlWalk *walk)
{
    tl_trace_decode(walk->trace, &walk->event, &walk->record);
    return &walk->record;
}

typedef struct {
    TlBlockFunc prepare;
    TlBlockFunc use;
    gpointer data;
    const TlTask *task;
    GMutex mutex;
    GCond block_used;
    guint n_used;
} BlockWalk;

static gboolean walk_block(guint index, guint worker, gpointer data, GError **error)
{
    BlockWalk *walk = data;
    walk->prepare(index, worker, walk->data);
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&walk->mutex);
    while (walk->n_used != index) {
        g_cond_wait_until(&walk->block_used, &walk->mutex, g_get_monotonic_time() + POLL_US);
        if (!tl_task_check(walk->task, error))
            return FALSE;
    }
    walk->use(index, worker, walk->data);
    walk->n_used++;
    g_cond_broadcast(&walk->block_used);
    return TRUE;
}

gboolean tl_walk_blocks(TlTrace *trace, TlBlockFunc prepare, TlBlockFunc use, gpointer data, const TlTask *task,
                        GError **error)
{
    BlockWalk walk = {prepare, use, data, task};
    g_mutex_init(&walk.mutex);
    g_cond_init(&walk.block_used);
    gboolean ok = tl_task_parallel(task, tl_trace_get_n_blocks(trace), walk_block, &walk, error);
    g_mutex_clear(&walk.mutex);
    g_cond_clear(&walk.block_used);
    return ok;
}
