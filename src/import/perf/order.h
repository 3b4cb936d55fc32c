/* Puts perf records in time order, in bounded memory.
 *
 * A recorder empties one ring buffer after another, and each pass over them all is a round. No later record can be
 * older than the newest of the round before the last, so all up to that time may leave. Without rounds, the older half
 * leaves whenever the queue is full. Ties keep their order.
 */
#pragma once

#include "import/perf/records.h"

typedef struct TlPerfOrder TlPerfOrder;

/* The record is lent for the call. */
typedef void (*TlPerfRecordFunc)(TlPerfRecord record, gpointer data);

TlPerfOrder *tl_perf_order_new(TlPerfRecordFunc deliver, gpointer data);
void tl_perf_order_free(TlPerfOrder *order);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlPerfOrder, tl_perf_order_free)

/* Copies the record. With a `time` of 0 it stays behind the one pushed before it. */
void tl_perf_order_push(TlPerfOrder *order, const TlPerfRecord *record, guint64 time);
void tl_perf_order_end_round(TlPerfOrder *order);

/* Delivers all up to `time`, or with G_MAXUINT64 all. */
void tl_perf_order_flush(TlPerfOrder *order, guint64 time);

/* The earliest time pushed so far, or 0. */
guint64 tl_perf_order_get_earliest(const TlPerfOrder *order);
