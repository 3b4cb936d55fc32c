/* Goes through the facts of some kinds in time order, reading only the blocks and columns that they need.
 *
 *     g_autoptr(TlFactWalk) walk = tl_fact_walk_new(trace, &facts, TL_ALL_KINDS, TL_BLOCK_THREAD, task);
 *     for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;)
 *         ...
 *     if (!tl_task_check(task, error))
 *         return FALSE;
 */
#pragma once

#include "facts/binder.h"
#include "store/block.h"

typedef struct TlFactWalk TlFactWalk;

/* `columns` are those that the caller reads from the events. Time and type are always read, and payloads where the
 * bindings need them. The trace and task are lent. */
TlFactWalk *tl_fact_walk_new(TlTrace *trace, const TlFactSet *set, TlFactKinds kinds, TlBlockColumns columns,
                             const TlTask *task);
void tl_fact_walk_free(TlFactWalk *walk);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlFactWalk, tl_fact_walk_free)

/* Before the first fact: keeps to this stretch, both ends included. */
void tl_fact_walk_set_range(TlFactWalk *walk, gint64 start, gint64 end);

/* Lent until the next call. NULL at the end, or once the task is cancelled. */
const TlFact *tl_fact_walk_next(TlFactWalk *walk);

/* The position in the trace of the last fact's event. */
guint64 tl_fact_walk_get_position(const TlFactWalk *walk);
