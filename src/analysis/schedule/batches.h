/* Windows' batched context switches: PERFINFO_CCSWAP_BUFFER and its records in ntwmi.h.
 *
 * A batch is logged some time after the switches in it, and each of those names only the thread that leaves; the one
 * that enters is the next to leave that processor. So all batches are read first, and their switches then given in time
 * order.
 */
#pragma once

#include "store/trace.h"

/* Of KTHREAD_STATE. In the states that are not named here, a thread is ready to run. */
#define TL_WINDOWS_TERMINATED 4
#define TL_WINDOWS_WAITING 5
#define TL_WINDOWS_GATE_WAIT 8
#define TL_WINDOWS_WAITING_FOR_SWAP_IN 9

typedef struct {
    gint64 time;
    guint32 host;
    guint16 cpu;
    guint8 old_state;
    guint8 wait_reason;
    guint32 old_tid;
    gboolean has_new_tid;
    guint32 new_tid;
    guint64 position;      /* of the batch that holds it */
    guint64 next_position; /* of the batch that names the new thread */
} TlWindowsSwitch;

typedef struct TlBatches TlBatches;

/* `wanted` flags the types that are batches. NULL if the task is cancelled. */
TlBatches *tl_batches_read(TlTrace *trace, const guint8 *wanted, const TlTask *task, GError **error);
void tl_batches_free(TlBatches *batches);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlBatches, tl_batches_free)

/* Takes the earliest switch that is left, if it is before `time`. */
gboolean tl_batches_take(TlBatches *batches, gint64 time, TlWindowsSwitch *next);
