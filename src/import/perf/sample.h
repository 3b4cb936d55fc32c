/* Sample records: the layout of an event's samples, and each one's payload and call chain.
 *
 * What the model has a column for (time, thread, CPU, stack) is left out of the payload. A tracepoint's own fields
 * stand in place of `ip`, `period` and `mode`. For unwinding, `user_regs` holds the registers whose bits are set in
 * `user_regs_mask`, lowest first, and `user_stack` the bytes from the stack pointer up.
 */
#pragma once

#include "base/bounds.h"
#include "import/perf/setup.h"

/* Large: allocate one and reuse it. */
typedef struct {
    guint n_frames;
    gsize size;
    guint64 frames[TL_MAX_STACK_DEPTH]; /* innermost first; the sampled address alone if there is no call chain */
    guint8 payload[TL_PERF_MAX_PACKED + 2 * TL_PERF_MAX_RECORD];
} TlPerfSample;

/* `tracepoint` is NULL for other events, and for one whose format is missing. */
char *tl_perf_sample_dup_layout(const TlPerfAttr *attr, const TlPerfTracepoint *tracepoint, const char *provider,
                                const char *name, guint32 id);

/* FALSE if the record is shorter than its contents. */
gboolean tl_perf_sample_read(TlPerfSample *sample, const TlPerfAttr *attr, const TlPerfTracepoint *tracepoint,
                             const TlPerfRecord *record);
