/* Stacks that arrive apart from their events (see tl_sink_attach_stack()). Private to store/.
 *
 * Pieces wait on disk, in runs sorted by their owners' time. When all blocks are in order, one pass over them joins the
 * pieces of each owner and writes the stack column again.
 */
#pragma once

#include "store/tables/stack-table.h"
#include "store/write/block-queue.h"

typedef struct TlLateStacks TlLateStacks;

TlLateStacks *tl_late_stacks_new(void);
void tl_late_stacks_free(TlLateStacks *late);

guint32 tl_late_stacks_reserve(TlLateStacks *late);
void tl_late_stacks_define(TlLateStacks *late, guint32 reserved, guint32 stack);
void tl_late_stacks_attach(TlLateStacks *late, const TlEvent *owner);

gboolean tl_late_stacks_apply(TlLateStacks *late, TlBlockList *block_list, TlStackWriter *stacks, TlCatalog *catalog,
                              const TlTask *task, GError **error);
