/* The values of a plotted field over time. */
#pragma once

#include "analysis/timeline/summaries/summary.h"
#include "analysis/timeline/timeline.h"

/* A numeric column of the events of one type. */
typedef struct {
    char *type_name;
    char *field;
    TlSummary summary;
} TlPlotSeries;

/* Of the events within `range`. It is empty if they have no such column. */
TlPlotSeries *tl_plot_series_new(TlTrace *trace, const char *type_name, const char *field, TlStretch range,
                                 const TlTask *task, GError **error);
TlPlotSeries *tl_plot_series_ref(TlPlotSeries *plot);
void tl_plot_series_unref(TlPlotSeries *plot);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlPlotSeries, tl_plot_series_unref)
