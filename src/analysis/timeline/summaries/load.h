/* How many processors a set of threads kept busy over time.
 *
 * A set with many spans has their sums in equal buckets, which serve while a column is as wide as a bucket. Further in,
 * the spans are read, and only a small share of them is then in sight.
 */
#pragma once

#include "analysis/timeline/strips/columns.h"

typedef struct TlLoad TlLoad;

typedef struct {
    guint32 process;
    TlUsage usage;
    guint hue;
    TlLoad *load; /* NULL if it used no CPU time */
} TlProcessLoad;

typedef struct {
    guint n_processes;
    TlProcessLoad *processes;        /* by catalog index */
    const TlProcessLoad **ranking;   /* the same, busiest first */
    TlLoad *stack[TL_OTHER_HUE + 1]; /* by hue, or NULL */
    GHashTable *threads;             /* from the index of one that has only counters to its TlLoad */
    TlStretch known;                 /* where anything is known of CPU use */
    gint64 total;
} TlLoads;

/* Lends the trace's, working them out on first use. */
const TlLoads *tl_loads_get(TlTrace *trace, const TlTask *task, GError **error);

/* Fills a row of `means` for each load, which may be NULL, with the processors in use on average in each column; and
 * `peaks` with their sum in the busiest bucket of each. Both start out zeroed. */
void tl_loads_reduce(const TlLoad *const *loads, guint n_loads, const TlColumns *columns, float *means, float *peaks);
