/* Keeps a collection's memory from following the number of processes and threads that come and go.
 *
 * Command lines leave memory soon after their process has ended. So do whole entries, in a file that only grows. A
 * circular file gives its entries to new processes instead, which it can do only once their events are gone: so it
 * also wraps when too many have ended, or their rows would crowd the events out. */
#pragma once

#include "model/tracker.h"
#include "store/write/writer.h"

#define TL_UPKEEP_MAX_ENDED 60000

typedef struct {
    TlWriter *writer; /* lent, like the tracker */
    TlTracker *tracker;
    gint64 circular_size; /* or 0 */
    guint max_ended;      /* threads, in a circular file */
    gint64 look_back;     /* how long after its start a rule may still ask about a thread */

    gint64 forgotten; /* from here on it starts out zeroed */
    gint64 expired;
    gint64 next_sweep;
    guint n_sweeps;
} TlUpkeep;

/* Directly after each commit. TRUE if the number of threads has made a circular file wrap. */
gboolean tl_upkeep_run(TlUpkeep *upkeep, gint64 now);
