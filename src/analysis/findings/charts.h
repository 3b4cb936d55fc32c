/* What the Overview shows beneath the findings: the busiest processes, and how much was in use over time. */
#pragma once

#include "analysis/baseline.h"
#include "query/rows/histogram.h"

typedef struct {
    guint32 process;
    gint64 cpu;    /* in ns */
    double growth; /* of the CPU time of all processes of its name, as a factor; or NAN */
} TlBusyProcess;

typedef struct {
    const char *title; /* translated */
    const char *view;  /* the id of the view that has the details */
    char *caption;     /* its main figure, translated */
    TlHistogram *histogram;
    gboolean is_level;     /* its bars are sizes, and not amounts that add up */
    double baseline_level; /* a mean bar of the baseline, or 0 */
    double growth;         /* since the baseline, as a factor; or NAN */
} TlUsageChart;

typedef struct {
    GArray *busiest; /* TlBusyProcess, by CPU time; empty if that is not known */
    GArray *charts;  /* TlUsageChart: CPU, memory, disk and requests, each only if the trace has its events */
} TlUsageCharts;

/* Only the times of `filter` may be set. `baseline` may be NULL. */
TlUsageCharts *tl_usage_charts_new(TlTrace *trace, const TlFilter *filter, const TlBaseline *baseline,
                                   const TlTask *task, GError **error);
void tl_usage_charts_free(TlUsageCharts *charts);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlUsageCharts, tl_usage_charts_free)
