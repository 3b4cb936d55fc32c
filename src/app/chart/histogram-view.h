/* Draws how events or rows are spread over time, as stacked bars.
 *
 * A drag, or Shift and the arrow keys, selects a stretch and shows its count and rate.
 * Signals:
 *   range-chosen (gint64 start, gint64 end)   a drag without Shift ended, or Enter was pressed on a stretch
 *   time-chosen (gint64 time)                 a click, or Space
 */
#pragma once

#include "app/widgets/palette.h"
#include "query/rows/histogram.h"

#define TL_TYPE_HISTOGRAM_VIEW (tl_histogram_view_get_type())
G_DECLARE_FINAL_TYPE(TlHistogramView, tl_histogram_view, TL, HISTOGRAM_VIEW, GtkWidget)

typedef struct {
    const char *label;
    TlHue hue;
} TlHistogramSeries;

/* Copies both. There is one of `series` for each of the histogram's. */
void tl_histogram_view_set(TlHistogramView *self, const TlHistogram *histogram, const TlHistogramSeries *series);

/* Makes it taller, with a scale and a legend. The bars then add up this static column, or count rows if it is NULL. */
void tl_histogram_view_show_scale(TlHistogramView *self, const TlTableColumn *measure);

/* Draws a line at the height that a bar would have in the baseline; none for 0. */
void tl_histogram_view_set_baseline(TlHistogramView *self, double level);

/* How many buckets suit its width. */
guint tl_histogram_view_count_buckets(TlHistogramView *self);

/* The line at the chosen event's time, or none for TL_NO_TIME; and the time that labels show as 0. */
void tl_histogram_view_set_cursor(TlHistogramView *self, gint64 time);
void tl_histogram_view_set_zero(TlHistogramView *self, gint64 time);

/* The selected stretch, which is of whole buckets. The getter gives FALSE if there is none. */
void tl_histogram_view_select(TlHistogramView *self, gint64 start, gint64 end);
gboolean tl_histogram_view_get_selection(TlHistogramView *self, gint64 *start, gint64 *end);
