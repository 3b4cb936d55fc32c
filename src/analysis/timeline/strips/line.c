/* The strip of a counter or a plot: a line through its readings, which passes through the extremes of each column. */
#include "analysis/timeline/timeline-data.h"

#include "base/units.h"

/* How far beyond the edges a point may lie, in columns. Further ones are drawn in along the line. */
#define MARGIN 4

typedef struct {
    double x;
    gint64 time; /* of its first reading, and then of its last */
    gint64 last_time;
    TlSummaryValues values;
    gboolean follows_gap;
} Column;

static void add_point(TlStrip *strip, const Column *column, double x, double value, const TlSummaryValues *scale)
{
    /* Halved, so that the difference of two doubles cannot overflow. */
    double y = (value / 2 - scale->low / 2) / (scale->high / 2 - scale->low / 2);
    TlLinePoint point = {(float)x, (float)y, column->time, column->values.low, column->values.high};
    g_array_append_val(strip->line, point);
}

static void add_outside(TlStrip *strip, const Column *column, double value, const Column *next, double next_value,
                        const TlSummaryValues *scale)
{
    double x = CLAMP(column->x, -MARGIN, strip->columns.count + MARGIN);
    double share = (x - column->x) / (next->x - column->x);
    add_point(strip, column, x, value * (1 - share) + next_value * share, scale);
}

static void gather(GArray *gathered, const TlColumns *columns, const TlSummary *summary, guint first, guint end)
{
    for (guint i = first; i < end; i++) {
        Column column = {tl_columns_place(columns, summary->cells[i].first), summary->cells[i].first,
                         summary->cells[i].last, summary->values[i]};
        Column *last = gathered->len > 0 ? &g_array_index(gathered, Column, gathered->len - 1) : NULL;
        if (last != NULL && floor(last->x) >= floor(column.x)) {
            last->last_time = column.last_time;
            last->values =
                (TlSummaryValues){last->values.first, column.values.last, MIN(last->values.low, column.values.low),
                                  MAX(last->values.high, column.values.high)};
        } else {
            g_array_append_val(gathered, column);
        }
    }
}

TlCoverage tl_timeline_get_line_coverage(const TlTimeline *timeline, const TlTimelineTrack *track)
{
    guint32 source = tl_catalog_get_process(timeline->catalog, track->process)->source;
    return track->process != 0 ? tl_coverage_of_machine(timeline->trace, source) : timeline->coverage;
}

static void find_gaps(GArray *gathered, const TlCoverage *coverage)
{
    for (guint i = 1; i < gathered->len; i++) {
        Column *column = &g_array_index(gathered, Column, i);
        gint64 previous = column[-1].last_time;
        column->follows_gap = tl_coverage_get_time(coverage, previous, column->time) < column->time - previous;
    }
}

static void draw(TlStrip *strip, const GArray *gathered, const char *unit)
{
    const Column *all = &g_array_index(gathered, Column, 0);
    TlSummaryValues scale = {0};
    for (guint i = 0; i < gathered->len; i++) {
        scale.low = MIN(scale.low, all[i].values.low);
        scale.high = MAX(scale.high, all[i].values.high);
    }
    g_autofree char *low = tl_number_dup_text(scale.low);
    g_autofree char *high = tl_number_dup_text(scale.high);
    strip->scale = g_strchomp(scale.low < 0 ? g_strdup_printf(_("%s to %s %s"), low, high, unit)
                                            : g_strdup_printf("%s %s", high, unit));
    if (scale.high / 2 == scale.low / 2)
        scale.high = 1;

    for (guint i = 0; i < gathered->len; i++) {
        const TlSummaryValues *values = &all[i].values;
        guint first_point = strip->line->len;
        if (all[i].x < -MARGIN) {
            if (i + 1 < gathered->len && all[i + 1].x >= -MARGIN && !all[i + 1].follows_gap)
                add_outside(strip, &all[i], values->last, &all[i + 1], all[i + 1].values.first, &scale);
        } else if (all[i].x > strip->columns.count + MARGIN) {
            if (i > 0 && all[i - 1].x <= strip->columns.count + MARGIN && !all[i].follows_gap)
                add_outside(strip, &all[i], values->first, &all[i - 1], all[i - 1].values.last, &scale);
        } else if (values->low == values->high) {
            add_point(strip, &all[i], all[i].x, values->first, &scale);
        } else {
            const double path[] = {values->first, values->low, values->high, values->last};
            for (guint j = 0; j < G_N_ELEMENTS(path); j++)
                add_point(strip, &all[i], floor(all[i].x) + 0.5, path[j], &scale);
        }
        if (first_point < strip->line->len)
            g_array_index(strip->line, TlLinePoint, first_point).follows_gap = all[i].follows_gap;
    }
}

gboolean tl_strip_fill_line(TlStrip *strip, const TlTimeline *timeline, const TlTimelineTrack *track,
                            const TlTask *task, GError **error)
{
    const TlColumns *columns = &strip->columns;
    const TlCounterSeries *counter = track->kind == TL_TRACK_COUNTER ? track->data : NULL;
    const TlSummary *summary = counter != NULL ? &counter->summary : &((const TlPlotSeries *)track->data)->summary;
    guint first = tl_summary_seek(summary, columns->start), end = tl_summary_seek(summary, columns->end);
    g_autoptr(GArray) gathered = g_array_new(FALSE, FALSE, sizeof(Column));
    g_autoptr(TlPlotSeries) detail = NULL;
    if (counter == NULL && !tl_summary_resolves(summary, columns->start, columns->end, tl_columns_get_ns(columns))) {
        g_autofree guint8 *types = tl_timeline_dup_types(timeline, track);
        TlStretch range = {MIN(columns->start, summary->cells[first].first),
                           summary->cells[MIN(end, summary->n_cells - 1)].last + 1};
        if (tl_timeline_can_read(timeline, types, columns) &&
            (detail = tl_plot_series_new(timeline->trace, track->type_name, track->field, range, task, error)) == NULL)
            return FALSE;
    }
    /* With one reading beyond each edge, the line runs on out of sight. */
    if (detail != NULL) {
        if (tl_summary_seek(&detail->summary, columns->start) == 0)
            gather(gathered, columns, summary, first - (first > 0), first);
        summary = &detail->summary;
        first = tl_summary_seek(summary, columns->start);
        end = tl_summary_seek(summary, columns->end);
    }
    gather(gathered, columns, summary, first - (first > 0), MIN(end + 1, summary->n_cells));
    TlCoverage coverage = tl_timeline_get_line_coverage(timeline, track);
    find_gaps(gathered, &coverage);
    if (gathered->len > 0)
        draw(strip, gathered, counter != NULL ? counter->unit : "");
    return TRUE;
}
