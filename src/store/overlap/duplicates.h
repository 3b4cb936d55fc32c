/* Finds the events of one trace that another file of the same recording has too. Private to store/.
 *
 * Two events are the same if they agree in time, source, type, processor, thread and payload. Of several identical
 * events, as many are duplicates as the other trace has, so a trace never loses the repetitions within itself. Payloads
 * are not compared if either source was masked. Threads are not compared if either has no origin, since an older
 * importer may have assigned them differently.
 */
#pragma once

#include "store/trace.h"

typedef struct {
    guint32 source;       /* of the trace */
    guint32 other_source; /* the same recording in the other trace */
    guint64 n_shared;     /* set to the number of listed events that both have */
} TlSourcePair;

/* Sets the bits of `duplicates`, by position in `trace`. A context event is the duplicate of a listed one in any case.
 * Otherwise `other` must be `preferred`: that is, it keeps its own copy of the event. */
gboolean tl_duplicates_mark(TlTrace *trace, TlTrace *other, gboolean preferred, TlSourcePair *pairs, guint n_pairs,
                            guint8 *duplicates, const TlTask *task, GError **error);
