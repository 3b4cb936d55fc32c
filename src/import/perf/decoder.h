/* Turns perf records into events, processes, threads, modules and faults. It knows nothing of files, so it serves the
 * ring buffers of a collection too:
 *
 *     fill a TlPerfSetup with the attrs, their ids and the tracepoints' formats;
 *     push what the rings hold into a TlPerfOrder (import/perf/order.h), ending a round after each pass over them;
 *     give what comes out of it to tl_perf_decoder_add().
 */
#pragma once

#include "import/perf/setup.h"
#include "model/sink.h"
#include "model/tracker.h"

typedef struct TlPerfDecoder TlPerfDecoder;

/* `time_zero` is what the records' clock read at the source's start. The setup, sink and tracker are lent. */
TlPerfDecoder *tl_perf_decoder_new(const TlPerfSetup *setup, TlSink *sink, guint32 source, TlTracker *tracker,
                                   guint64 time_zero);
void tl_perf_decoder_free(TlPerfDecoder *decoder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlPerfDecoder, tl_perf_decoder_free)

/* Records come in time order; one without a time gets that of the one before. One that makes no sense becomes a
 * perf/Damaged event and is counted. A tracepoint that fired in an interrupt belongs to no thread. */
void tl_perf_decoder_add(TlPerfDecoder *decoder, TlPerfRecord record);

/* Adds the faults that are only known at the end, and moves the source's end up to the last record. */
void tl_perf_decoder_finish(TlPerfDecoder *decoder);
