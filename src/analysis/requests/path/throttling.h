/* When the CPU quota of a cgroup stopped a process.
 *
 * The kernel only counts the time, and adds to its count when a stop ends. A stopped thread looks ready to run. So a
 * thread's wait for a CPU is throttling if the count grew between the two readings around the end of that wait. */
#pragma once

#include "store/trace.h"

typedef struct {
    gint64 start; /* the time of the reading before, and of this one */
    gint64 end;
    gint64 throttled; /* how much the count grew; all of these are in ns */
    gint64 quota;
    gint64 period;
    guint32 process;
} TlThrottledTime;

/* All readings in which the count grew, as TlThrottledTime. NULL if the task is cancelled. */
GArray *tl_throttled_times_read(TlTrace *trace, const TlTask *task, GError **error);

/* The first reading of the process that overlaps a range, or NULL. */
const TlThrottledTime *tl_throttled_times_find(const GArray *readings, guint32 process, gint64 start, gint64 end);
