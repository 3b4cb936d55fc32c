#include "store/write/block-queue.h"

#include "base/vectorize.h"

/* One importer cannot keep more than this many compressors busy, and each costs a block of memory. */
#define MAX_WORKERS 4

typedef struct {
    TlBlock *block;
    gint64 id;
    gint64 limit; /* events from this time on have moved to the next block */
} Job;

static void run_job(gpointer data, gpointer user_data)
{
    g_autofree Job *job = data;
    TlBlockQueue *queue = user_data;
    tl_block_sort(job->block, job->limit);
    TlBlockEntry entry = {job->id};
    g_autoptr(GError) error = NULL;
    if (tl_block_queue_check(queue, NULL))
        tl_block_store(job->block, queue->block_list->database, &entry, &error);
    g_async_queue_push(queue->idle, job->block);

    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&queue->mutex);
    g_array_append_val(queue->block_list->entries, entry);
    if (queue->error == NULL)
        queue->error = g_steal_pointer(&error);
    queue->n_busy--;
    g_cond_signal(&queue->drained);
}

TlBlockQueue *tl_block_queue_new(TlBlockList *block_list)
{
    TlBlockQueue *queue = g_new0(TlBlockQueue, 1);
    queue->block_list = block_list;
    queue->filling = tl_block_new();
    /* Threads of its own, which have the importer's priority. */
    queue->workers = g_thread_pool_new(run_job, queue, (int)MIN(tl_task_get_n_workers(), MAX_WORKERS), TRUE, NULL);
    queue->idle = g_async_queue_new_full((GDestroyNotify)tl_block_free);
    g_mutex_init(&queue->mutex);
    g_cond_init(&queue->drained);
    return queue;
}

void tl_block_queue_free(TlBlockQueue *queue)
{
    g_thread_pool_free(queue->workers, FALSE, TRUE);
    g_async_queue_unref(queue->idle);
    tl_block_free(queue->filling);
    g_clear_error(&queue->error);
    g_mutex_clear(&queue->mutex);
    g_cond_clear(&queue->drained);
    g_free(queue);
}

static TlBlock *take_idle_block(TlBlockQueue *queue)
{
    TlBlock *block = g_async_queue_try_pop(queue->idle);
    if (block == NULL && queue->n_blocks < MIN(tl_task_get_n_workers(), MAX_WORKERS)) {
        queue->n_blocks++;
        return tl_block_new();
    }
    return block != NULL ? block : g_async_queue_pop(queue->idle);
}

TL_VECTORIZE static guint count_from(const TlBlock *block, gint64 limit)
{
    guint count = 0;
    for (gsize row = 0; row < block->n_events; row++)
        count += block->time[row] >= limit;
    return count;
}

static void send_before(TlBlockQueue *queue, gint64 limit)
{
    TlBlock *block = queue->filling;
    if (block->n_events == 0 || (block->time[0] >= limit && count_from(block, limit) == block->n_events))
        return;
    queue->filling = take_idle_block(queue);
    tl_block_copy_from(queue->filling, block, limit);

    g_mutex_lock(&queue->mutex);
    queue->n_busy++;
    g_mutex_unlock(&queue->mutex);
    g_thread_pool_push(queue->workers, g_memdup2(&(Job){block, queue->block_list->next_id++, limit}, sizeof(Job)),
                       NULL);
}

/* Where events come out of order, the next ones may reach back as far as recent ones did. Keeping that stretch for the
 * next block spares the two a merge at the end. */
static gint64 choose_limit(TlBlockQueue *queue)
{
    const TlBlock *block = queue->filling;
    gint64 latest = block->time[0], lag = queue->lag - queue->lag / 16;
    for (gsize row = 0; row < block->n_events; row++) {
        latest = MAX(latest, block->time[row]);
        lag = MAX(lag, latest - block->time[row]);
    }
    queue->lag = lag;
    for (gint64 kept = lag + lag / 4; kept > 0; kept /= 2)
        if (count_from(block, latest - kept) <= block->n_events - block->n_events / 4)
            return latest - kept;
    return G_MAXINT64;
}

void tl_block_queue_rotate(TlBlockQueue *queue)
{
    send_before(queue, choose_limit(queue));
    if (tl_block_is_full(queue->filling))
        send_before(queue, G_MAXINT64);
}

gboolean tl_block_queue_drain(TlBlockQueue *queue, gint64 limit, GError **error)
{
    send_before(queue, limit);
    g_mutex_lock(&queue->mutex);
    while (queue->n_busy > 0)
        g_cond_wait(&queue->drained, &queue->mutex);
    g_mutex_unlock(&queue->mutex);
    return tl_block_queue_check(queue, error);
}

gboolean tl_block_queue_check(TlBlockQueue *queue, GError **error)
{
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&queue->mutex);
    if (queue->error != NULL)
        g_propagate_error(error, g_error_copy(queue->error));
    return queue->error == NULL;
}
