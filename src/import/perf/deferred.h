/* Gives samples their stacks and passes them to the sink.
 *
 * Since Linux 6.19 a sample may have only its kernel frames and a cookie. The user frames are walked when the thread
 * leaves the kernel, and follow in a record with the same cookie. Such samples wait here until that record comes.
 */
#pragma once

#include "import/perf/sample.h"
#include "model/sink.h"

typedef struct TlPerfDeferred TlPerfDeferred;

TlPerfDeferred *tl_perf_deferred_new(TlSink *sink);
void tl_perf_deferred_free(TlPerfDeferred *deferred);

/* Adds `event` with the sample's payload and stack, now or later. Without a call chain, its stack is its address. */
void tl_perf_deferred_add_sample(TlPerfDeferred *deferred, gint32 tid, TlEvent *event, const TlPerfSample *sample);

/* Takes in the body of a TL_PERF_RECORD_CALLCHAIN_DEFERRED. */
void tl_perf_deferred_add_user_frames(TlPerfDeferred *deferred, gint32 tid, TlCursor body);

/* Adds the samples that are still waiting, without user frames. */
void tl_perf_deferred_flush(TlPerfDeferred *deferred);
