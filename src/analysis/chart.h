/* Values over time, and what it takes to draw them, for the window and the report alike.
 *
 * However many points there are, a drawing costs no more than its pixels: tl_chart_reduce() keeps one point for each
 * small square. A finished chart never changes, and any thread may use it.
 */
#pragma once

#include "base/timestamp.h"

typedef enum {
    TL_CHART_DURATIONS, /* ns, on a logarithmic scale */
    TL_CHART_BYTES,     /* on a linear one from 0 */
} TlChartScale;

/* Each series has a shape as well as a colour. */
typedef enum {
    TL_SHAPE_DOT,
    TL_SHAPE_RING,
    TL_SHAPE_TRIANGLE,
    TL_SHAPE_CROSS,
    TL_N_SHAPES,
} TlChartShape;

typedef struct {
    gint64 time;
    gint64 value;
    guint32 id;
    float height; /* from 0 at the bottom to 1 */
    TlChartShape shape;
} TlChartPoint;

#define TL_CHART_N_BANDS 5

typedef struct {
    TlChartScale scale;
    gint64 start; /* the ends of the two axes; start < end and low < high */
    gint64 end;
    double low;
    double high;
    GArray *points;                  /* TlChartPoint */
    const char *series[TL_N_SHAPES]; /* translated names, lent; NULL for one that the legend leaves out */
    guint counts[TL_N_SHAPES];

    /* The values may be sums of parts, which are drawn as bands under the points, the first band on top. */
    GArray *parts;                       /* gint64, TL_CHART_N_BANDS for each point; or empty */
    const char *bands[TL_CHART_N_BANDS]; /* translated names, lent; NULL for one that is not drawn */

    gint64 baseline; /* the median of a baseline's values, or 0 */
} TlChart;

TlChart *tl_chart_new(TlChartScale scale, gint64 start, gint64 end);
void tl_chart_add(TlChart *chart, gint64 time, gint64 value, TlChartShape shape, guint32 id);
void tl_chart_add_parts(TlChart *chart, const gint64 *parts); /* of the last point; for all points or none */
void tl_chart_finish(TlChart *chart);                         /* fits the axes to the points */
void tl_chart_free(TlChart *chart);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlChart, tl_chart_free)

/* Gives a finished chart the median of the points of `other` from `start` to `end`, which may be TL_NO_TIME. */
void tl_chart_set_baseline(TlChart *chart, const TlChart *other, gint64 start, gint64 end);

double tl_chart_get_height(const TlChart *chart, gint64 value);
gint64 tl_chart_get_value(const TlChart *chart, double height);

/* The TlChartPoints to draw from `start` to `end` on so many squares, in the order to draw them. Where points share a
 * square the later shape wins, so that a failure is never hidden, and then the greater value. */
GArray *tl_chart_reduce(const TlChart *chart, gint64 start, gint64 end, guint n_columns, guint n_rows);

/* The edges of the bands at one time, as heights: band i lies between edges i and i + 1. */
typedef struct {
    double place; /* from 0 at `start` to 1 at `end` */
    float edges[TL_CHART_N_BANDS + 1];
} TlChartBandEdges;

/* TlChartBandEdges in time order: those of the greatest value in each of so many columns, and of the nearest point on
 * either side, whose place is outside 0 to 1. */
GArray *tl_chart_reduce_bands(const TlChart *chart, gint64 start, gint64 end, guint n_columns);

typedef struct {
    double place; /* from 0 to 1 along its axis */
    char label[40];
} TlChartTick;

/* The least of 1, 2, 5, 10, 20… that is at least `least`. */
gint64 tl_chart_round_step(double least);

/* Times this far apart are labelled in seconds, minutes, hours and days. Closer ones are labelled in ms. */
#define TL_CHART_LONG_STEP (10 * TL_NS_PER_SECOND)

/* The same as tl_chart_round_step() for ns, but a long step is round on a clock: 15 s, 2 min, 6 h. */
gint64 tl_chart_round_time_step(double least);

/* "1 h 30 min", to the second. */
char *tl_chart_dup_long_time(gint64 ns);

/* TlChartTicks at round numbers: no more than about `most`. */
GArray *tl_chart_list_value_ticks(const TlChart *chart, guint most);
GArray *tl_chart_list_time_ticks(gint64 start, gint64 end, guint most);
