/* Completes the stacks with which threads leave a processor.
 *
 * The kernel follows frame pointers, and the C library, where nearly every wait begins, keeps none: its callers go
 * missing, or the whole stack above it. So a second event copies the top of the thread's stack at each switch, and that
 * is unwound here by call frame information. Only the addresses are kept.
 *
 * The copies are large, so they have rings of their own, where they wait until their switch is decoded. When those are
 * full a switch just keeps the kernel's stack, and no event is lost.
 */
#pragma once

#include "collect/kernel/events.h"
#include "collect/source.h"

typedef struct TlWaitStacks TlWaitStacks;

/* Adds its event. NULL if there is no memory to lock, or on a processor that it does not know. */
TlWaitStacks *tl_wait_stacks_new(const TlSourceContext *context, TlKernelEvents *events);
void tl_wait_stacks_free(TlWaitStacks *stacks);

/* To poll: when one is half full, it is time to decode switches. */
const TlRings *tl_wait_stacks_get_rings(const TlWaitStacks *stacks);

/* For the decoder to write to: it passes everything on, and so learns where code is mapped. */
TlSink *tl_wait_stacks_get_sink(TlWaitStacks *stacks);

/* Takes the samples of a switch event that has stacks, in time order. It may point `record` at a changed copy, which
 * lasts until the next call. */
void tl_wait_stacks_mend(TlWaitStacks *stacks, const TlKernelEvent *event, const TlPerfOrigin *origin,
                         TlPerfRecord *record);

/* Makes room by dropping the copies from before a time of the kernel's clock. */
void tl_wait_stacks_skip(TlWaitStacks *stacks, guint64 time);

/* Forgets the processes that have ended. */
void tl_wait_stacks_prune(TlWaitStacks *stacks);

/* Notes in the trace if many stacks could not be completed. */
void tl_wait_stacks_finish(TlWaitStacks *stacks);
