/* Makes stored blocks that overlap in time into ones that do not. Private to store/.
 *
 * Each cluster of overlapping blocks is cut, in the order written, into runs that are in order, and neighbouring runs
 * are merged a few at a time until one is left. So memory is a few blocks, however disordered the input was.
 */
#pragma once

#include "store/write/block-queue.h"

/* The queue has been drained, and stores the merged blocks. Leaves the entries of its list in time order. */
gboolean tl_block_list_reorder(TlBlockQueue *queue, const TlTask *task, GError **error);
