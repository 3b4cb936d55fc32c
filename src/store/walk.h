/* Goes through a trace's events in time order, reading only the blocks and columns that are wanted.
 *
 *     g_autoptr(TlWalk) walk = tl_walk_new(trace, wanted, TL_BLOCK_ALL, task);
 *     for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;)
 *         ...
 *     if (!tl_task_check(task, error))
 *         return FALSE;
 */
#pragma once

#include "store/block.h"

typedef struct TlWalk TlWalk;

/* `wanted` has a flag for each type, or is NULL for all. It is lent, like the trace and task. Time and type are always
 * read. */
TlWalk *tl_walk_new(TlTrace *trace, const guint8 *wanted, TlBlockColumns columns, const TlTask *task);
void tl_walk_free(TlWalk *walk);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlWalk, tl_walk_free)

/* Before the first event: keeps to this stretch, both ends included. */
void tl_walk_set_range(TlWalk *walk, gint64 start, gint64 end);

/* Lent until the next call. NULL at the end, or once the task is cancelled. */
const TlEvent *tl_walk_next(TlWalk *walk);

/* Of the event last returned: its position in the trace, and its fields. */
guint64 tl_walk_get_position(const TlWalk *walk);
const TlRecord *tl_walk_decode(TlWalk *walk);

/* `worker` is as in TlWorkFunc. */
typedef void (*TlBlockFunc)(guint index, guint worker, gpointer data);

/* For a pass of which only a part must follow the order of time. Calls `prepare` for every block, on all cores. Each
 * worker then calls `use` for its block, once that has been done for the block before. FALSE if the task is cancelled.
 */
gboolean tl_walk_blocks(TlTrace *trace, TlBlockFunc prepare, TlBlockFunc use, gpointer data, const TlTask *task,
                        GError **error);
