/* Draws how the matching events are spread over time, as bars stacked by event type.
 *
 * A drag, or Shift and the arrow keys, selects a stretch and shows its count and rate.
 * Signals:
 *   range-chosen (gint64 start, gint64 end)   a drag without Shift ended, or Enter was pressed on a stretch
 *   time-chosen (gint64 time)                 a click, or Space
 */
#pragma once

#include "app/events/type-colors.h"

#define TL_TYPE_HISTOGRAM_VIEW (tl_histogram_view_get_type())
G_DECLARE_FINAL_TYPE(TlHistogramView, tl_histogram_view, TL, HISTOGRAM_VIEW, GtkWidget)

/* Takes `histogram`, which is of `trace`. `colors` is lent. */
void tl_histogram_view_set(TlHistogramView *self, TlHistogram *histogram, TlTrace *trace, const TlTypeColors *colors);

/* How many buckets suit its width. */
guint tl_histogram_view_count_buckets(TlHistogramView *self);

/* The line at the chosen event's time, or none for TL_NO_TIME; and the time that labels show as 0. */
void tl_histogram_view_set_cursor(TlHistogramView *self, gint64 time);
void tl_histogram_view_set_zero(TlHistogramView *self, gint64 time);

/* The selected stretch, which is of whole buckets. The getter gives FALSE if there is none. */
void tl_histogram_view_select(TlHistogramView *self, gint64 start, gint64 end);
gboolean tl_histogram_view_get_selection(TlHistogramView *self, gint64 *start, gint64 *end);
