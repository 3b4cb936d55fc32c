/* Gathers events into blocks, which other threads sort, compress and store. Private to store/. */
#pragma once

#include "store/block-private.h"

/* The stored blocks of an archive that is being written. */
typedef struct {
    TlDatabase *database; /* lent */
    GArray *entries;      /* TlBlockEntry, in no order */
    gint64 next_id;
} TlBlockList;

typedef struct {
    TlBlock *filling;
    gint64 lag; /* how far events have lately reached back behind later ones */

    TlBlockList *block_list; /* lent; others may touch it only after tl_block_queue_drain() */
    GThreadPool *workers;
    GAsyncQueue *idle; /* blocks to fill */
    guint n_blocks;
    GMutex mutex; /* for the list's entries and the two below */
    GCond drained;
    guint n_busy;
    GError *error;
} TlBlockQueue;

TlBlockQueue *tl_block_queue_new(TlBlockList *block_list);
void tl_block_queue_free(TlBlockQueue *queue);

/* Sends off most of a full block. */
void tl_block_queue_rotate(TlBlockQueue *queue);

static inline void tl_block_queue_add(TlBlockQueue *queue, const TlEvent *event)
{
    if (G_UNLIKELY(tl_block_is_full(queue->filling)))
        tl_block_queue_rotate(queue);
    tl_block_add(queue->filling, event);
}

/* Sends off the events before `limit`, and waits until all that was sent is stored. */
gboolean tl_block_queue_drain(TlBlockQueue *queue, gint64 limit, GError **error);

gboolean tl_block_queue_check(TlBlockQueue *queue, GError **error);
