/* The collections of one process, ready to show. */
#pragma once

#include "analysis/baseline.h"
#include "analysis/chart.h"
#include "analysis/gc/tables.h"

typedef struct {
    guint32 process;      /* 0 if the trace has no collections */
    TlTable *choices;     /* the totals of every process over the whole trace, the longest paused first */
    TlTable *processes;   /* the same within the filter */
    TlTable *generations; /* of `process`, within the filter; so are the collections */
    TlTable *collections;
    TlChart *pauses;   /* of the whole trace, with a series for each generation. A point's id is its collection's */
    TlChart *heap;     /* its size after each, with a band for each generation */
    TlTable *compared; /* `processes` beside a baseline's, by name; or NULL */
    TlTable *baseline; /* one row like those of `processes`, for the counterpart of `process`; or NULL */
} TlGcOverview;

/* For a `process` of 0, it is the one that was paused for longest. `filter` may be NULL. */
TlGcOverview *tl_gc_overview_new(TlTrace *trace, guint32 process, const TlFilter *filter, const TlTask *task,
                                 GError **error);
void tl_gc_overview_free(TlGcOverview *overview); /* any member may have been taken */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlGcOverview, tl_gc_overview_free)

/* Sets `compared` and `baseline`, makes `generations` a comparison too, and gives the charts their baselines. */
gboolean tl_gc_overview_compare(TlGcOverview *overview, TlTrace *trace, const TlFilter *filter,
                                const TlBaseline *baseline, GPtrArray *notes, const TlTask *task, GError **error);

/* "w3wp (1240)", with its machine if there are several, for a row of `choices` or `processes`. */
char *tl_gc_overview_dup_name(const TlTable *processes, guint row);
