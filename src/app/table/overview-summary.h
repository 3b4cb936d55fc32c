/* What the default view shows above its rows: a row of figures, and a chart over time. */
#pragma once

#include "analysis/table-overview.h"
#include "app/chart/histogram-view.h"

/* Replaces the figures in `row`. Each has the baseline's beside it, if there is one. */
void tl_overview_show_figures(GtkBox *row, const TlTableOverview *overview);

/* It hides the chart if the rows have no times. */
void tl_overview_show_chart(TlHistogramView *chart, TlTableOverview *overview, gint64 time_zero);
