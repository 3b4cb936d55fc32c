/* Windows' batched context switches: PERFINFO_CCSWAP_BUFFER and its records in ntwmi.h.
 *
 * A batch is logged some time after the switches in it, and each of those names only the thread that leaves; the one
 * that enters is the next to leave that processor. So all batches are read first, and their switches then given in time
 * order.
 */
#pragma once

#include "analysis/schedule/states.h"

typedef struct {
    gint64 time;
    guint32 host;
    guint16 cpu;
    TlLeave how;
    const char *reason; /* or NULL */
    guint32 old_tid;
    gboolean has_new_tid;
    guint32 new_tid;
    guint64 position;      /* of the batch that holds it */
    guint64 next_position; /* of the batch that names the new thread */
} TlBatchedSwitch;

typedef struct TlBatches TlBatches;

/* NULL if the task is cancelled. */
TlBatches *tl_batches_read(TlTrace *trace, const TlTask *task, GError **error);
void tl_batches_free(TlBatches *batches);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlBatches, tl_batches_free)

/* Takes the earliest switch that is left, if it is before `time`. */
gboolean tl_batches_take(TlBatches *batches, gint64 time, TlBatchedSwitch *next);
