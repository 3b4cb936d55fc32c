/* Completes the user stacks of CPU samples and of waits, while they are collected.
 *
 * The kernel follows frame pointers, and most native code keeps none, the C library included: callers go missing, or
 * the whole stack. So the kernel also copies the top of the thread's stack, and that is unwound here by call frame
 * information. Beyond the end of the copy, the kernel's walk is used. Only addresses are stored, never a copy.
 *
 * A CPU sample carries its own copy. Switches can be far more frequent, so their copies come from a second event with
 * rings of its own. When those are full, or the collector has no time or memory for a copy of either kind, the event
 * keeps the kernel's stack, and the trace notes how often that happened.
 */
#pragma once

#include "collect/kernel/events.h"
#include "collect/source.h"

typedef struct TlLiveUnwinder TlLiveUnwinder;

/* Call it when `events` has its rings, and before any is opened. It makes `samples`, the CPU event or NULL, copy as
 * much as those rings have room for; and with `has_waits` it adds the event for switches. NULL on an unknown processor.
 */
TlLiveUnwinder *tl_live_unwinder_new(const TlSourceContext *context, TlKernelEvents *events, TlKernelEvent *samples,
                                     gboolean has_waits);
void tl_live_unwinder_free(TlLiveUnwinder *unwinder);

/* To poll: when one is half full, it is time to decode switches. May be NULL. */
const TlRings *tl_live_unwinder_get_wait_rings(const TlLiveUnwinder *unwinder);

/* For the decoder to write to: it passes everything on, and so learns where code is mapped. */
TlSink *tl_live_unwinder_get_sink(TlLiveUnwinder *unwinder);

/* Takes every sample record, in time order, and removes its copy if it has one. It may point `record` at a changed
 * record, which lasts until the next call. */
void tl_live_unwinder_complete(TlLiveUnwinder *unwinder, const TlKernelEvent *event, const TlPerfOrigin *origin,
                               TlPerfRecord *record);

/* Makes room by dropping the copies of waits from before a time of the kernel's clock. */
void tl_live_unwinder_skip(TlLiveUnwinder *unwinder, guint64 time);

/* Forgets the processes that have ended. */
void tl_live_unwinder_prune(TlLiveUnwinder *unwinder);

/* Notes in the trace if many stacks could not be completed. */
void tl_live_unwinder_finish(TlLiveUnwinder *unwinder);
