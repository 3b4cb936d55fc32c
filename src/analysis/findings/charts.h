/* What the Overview shows beneath the findings: the busiest processes, and how much was in use over time. */
#pragma once

#include "query/rows/histogram.h"

typedef struct {
    guint32 process;
    gint64 cpu; /* in ns */
} TlBusyProcess;

typedef struct {
    const char *title; /* translated */
    const char *view;  /* the id of the view that has the details */
    char *caption;     /* its main figure, translated */
    TlHistogram *histogram;
} TlUsageChart;

typedef struct {
    GArray *busiest; /* TlBusyProcess, by CPU time; empty if that is not known */
    GArray *charts;  /* TlUsageChart: CPU, memory, disk and requests, each only if the trace has its events */
} TlUsageCharts;

/* Only the times of `filter` may be set. */
TlUsageCharts *tl_usage_charts_new(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error);
void tl_usage_charts_free(TlUsageCharts *charts);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlUsageCharts, tl_usage_charts_free)
