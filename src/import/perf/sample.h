/* Sample records: the layout of an event's samples, and each one's payload and call chain.
 *
 * What the model has a column for (time, thread, CPU, stack) is left out of the payload. A tracepoint's own fields
 * stand in place of `ip`, `period` and `mode`, and are followed by `sample_period` if not every hit was recorded.
 * Bytes that its format does not declare come last. For unwinding, `user_regs` holds the registers whose bits are set
 * in `user_regs_mask`, lowest first, and `user_stack` the bytes from the stack pointer up.
 */
#pragma once

#include "base/bounds.h"
#include "import/perf/setup.h"

/* Large: allocate one and reuse it. */
typedef struct {
    guint n_frames;
    gsize size;
    guint64 ip; /* 0 for a tracepoint, or if it was not recorded */
    guint64 period;
    guint8 *stored_period;              /* its place in the payload, or NULL */
    TlCursor counters;                  /* for tl_perf_sample_next_counter() */
    guint64 cookie;                     /* if not 0, the user frames follow in a record that has this cookie */
    gboolean in_interrupt;              /* a tracepoint that fired in one. It then has only the kernel's frames */
    guint64 frames[TL_MAX_STACK_DEPTH]; /* of its call chain, innermost first */
    guint8 payload[TL_PERF_MAX_PACKED + 2 * TL_PERF_MAX_RECORD];
} TlPerfSample;

/* `tracepoint` is NULL for other events, and for one whose format is missing. */
char *tl_perf_sample_dup_layout(const TlPerfAttr *attr, const TlPerfTracepoint *tracepoint, const char *provider,
                                const char *name, guint32 id);

/* FALSE if the record is shorter than its contents. */
gboolean tl_perf_sample_read(TlPerfSample *sample, const TlPerfAttr *attr, const TlPerfTracepoint *tracepoint,
                             const TlPerfRecord *record);

/* Takes the next of the counters that were read with the sample: the event's id, and its count so far. FALSE if there
 * is none left. */
gboolean tl_perf_sample_next_counter(TlPerfSample *sample, const TlPerfAttr *attr, guint64 *id, guint64 *value);

/* Rewrites the payload for another event of the sample's group, with the period that `sample` has now. Such an event
 * takes no samples itself, so it has only `ip`, `period` and `mode`. */
void tl_perf_sample_make_member(TlPerfSample *sample, const TlPerfRecord *record);
char *tl_perf_sample_dup_member_layout(const char *name);

/* Appends the addresses of a call chain, which starts with their count, to the sample's frames. */
void tl_perf_sample_add_call_chain(TlPerfSample *sample, TlCursor *body);
