/* What events say over time: EventCounters, a collection's readings of /proc and its marks, and plotted fields. */
#pragma once

#include "analysis/timeline/summary.h"
#include "analysis/timeline/timeline.h"

typedef struct {
    guint32 process;
    char *id; /* tells it from the others of its process */
    char *name;
    char *unit; /* may be empty */
    char *type_name;
    TlSummary summary;
} TlCounterSeries;

typedef struct {
    gint64 time;
    guint64 position; /* of its event, or G_MAXUINT64 */
    char *label;
} TlMoment;

typedef struct {
    GPtrArray *counters; /* TlCounterSeries, by process and then name */
    GArray *marks;       /* TlMoment, in time order */
} TlReadingSet;

/* Lends the trace's, working them out on first use. */
const TlReadingSet *tl_reading_set_get(TlTrace *trace, const TlTask *task, GError **error);

GArray *tl_moments_new(void);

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
