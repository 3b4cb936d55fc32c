/* From a frame of a stack tree back to the events that it was summed from. */
#pragma once

#include "analysis/stacks/tree.h"

/* `trace` and `filter` are those of the tree's samples. The result names their types, and keeps the events that have
 * the frame `chosen`, within the process, thread and event type that its `chain` names. Those two may be NULL together.
 * Reads no events. */
TlFilter *tl_stack_tree_dup_event_filter(const TlStackTree *tree, TlTrace *trace, const TlFilter *filter,
                                         const char *const *chain, const TlStackName *chosen);
