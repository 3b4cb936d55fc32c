/* Finds the thread that had an id at some time, for ids that payloads name. Systems reuse ids, and the catalog has an
 * entry for each thread that had one (model/tracker.h makes those entries while a trace is written). */
#pragma once

#include "store/trace.h"

typedef struct TlThreadIds TlThreadIds;

/* Lends the trace's index, which any thread may use. It reads no events. */
const TlThreadIds *tl_thread_ids_get(TlTrace *trace);

/* A thread of the catalog, or 0. An id means a thread from its start until the next one with that id starts, and before
 * all of them it means the first. `host` is as in TlSource. */
guint32 tl_thread_ids_find(const TlThreadIds *ids, guint32 host, guint32 tid, gint64 time);
