/* When events happened: all of them, those of each type, and those of the processes and threads that have no CPU time
 * to show. One pass over the trace gives them all. */
#pragma once

#include "analysis/timeline/summaries/summary.h"
#include "store/trace.h"

typedef struct {
    TlSummary events;
    TlSummary samples;     /* those that count sleeping threads too; they are left out of `events` */
    guint64 n_bookkeeping; /* of the events, those that are no activity, such as a rundown */
} TlOwnDensity;

typedef struct TlDensity {
    TlSummary all;
    guint n_names;
    TlSummary *names;
    guint n_processes;
    TlOwnDensity *processes;
    guint n_threads;
    TlOwnDensity *threads;
    gboolean has_samples;
    guint n_blocks; /* that it holds */

    /* Of a running collection: the same without the last seconds, whose blocks late events may still change. */
    struct TlDensity *settled;
} TlDensity;

/* Lends the trace's, working it out on first use. If the trace continues `earlier`, which may be NULL, only the
 * newer events are read. */
const TlDensity *tl_density_get(TlTrace *trace, TlTrace *earlier, const TlTask *task, GError **error);
