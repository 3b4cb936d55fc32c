#include "analysis/chart.h"

#include "analysis/sort.h"
#include "base/errors.h"
#include "base/percentile.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define SHORTEST 1000.0 /* ns: anything quicker lies on the axis */

TlChart *tl_chart_new(TlChartScale scale, gint64 start, gint64 end)
{
    TlChart chart = {scale, start, MAX(end, start + 1), .points = g_array_new(FALSE, FALSE, sizeof(TlChartPoint)),
                     .parts = g_array_new(FALSE, FALSE, sizeof(gint64))};
    return g_memdup2(&chart, sizeof chart);
}

void tl_chart_free(TlChart *chart)
{
    g_array_unref(chart->points);
    g_array_unref(chart->parts);
    g_free(chart);
}

void tl_chart_add(TlChart *chart, gint64 time, gint64 value, TlChartShape shape, guint32 id)
{
    TlChartPoint point = {time, value, id, .shape = shape};
    g_array_append_val(chart->points, point);
    chart->counts[shape]++;
}

void tl_chart_add_parts(TlChart *chart, const gint64 *parts)
{
    g_array_append_vals(chart->parts, parts, TL_CHART_N_BANDS);
}

gint64 tl_chart_round_step(double least)
{
    gint64 power = 1;
    while ((double)power * 10 <= least && power < G_MAXINT64 / 100)
        power *= 10;
    return power * (least <= (double)power ? 1 : least <= (double)power * 2 ? 2 : least <= (double)power * 5 ? 5 : 10);
}

gint64 tl_chart_round_time_step(double least)
{
    static const gint64 seconds[] = {10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200};
    if (least <= 5.0 * TL_NS_PER_SECOND)
        return tl_chart_round_step(least);
    for (guint i = 0; i < G_N_ELEMENTS(seconds); i++)
        if ((double)(seconds[i] * TL_NS_PER_SECOND) >= least)
            return seconds[i] * TL_NS_PER_SECOND;
    return tl_chart_round_step(MIN(least, 1e18) / (double)TL_NS_PER_DAY) * TL_NS_PER_DAY;
}

char *tl_chart_dup_long_time(gint64 ns)
{
    static const struct {
        guint64 seconds;
        const char *format;
    } units[] = {{86400, N_("%s d")}, {3600, N_("%s h")}, {60, N_("%s min")}, {1, N_("%s s")}};
    guint64 rest = (guint64)ABS(ns / TL_NS_PER_SECOND);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < G_N_ELEMENTS(units); rest %= units[i++].seconds) {
        g_autofree char *number = rest >= units[i].seconds ? tl_text_dup_count(rest / units[i].seconds) : NULL;
        if (number != NULL) {
            g_string_append(g_string_append(text, text->len > 0 ? " " : ns < 0 ? "−" : ""), _(units[i].format));
            g_string_replace(text, "%s", number, 1);
        }
    }
    return g_string_free(g_string_append(text, text->len > 0 ? "" : "0"), FALSE);
}

void tl_chart_finish(TlChart *chart)
{
    TlChartPoint *points = (TlChartPoint *)chart->points->data;
    gint64 least = chart->points->len > 0 ? G_MAXINT64 : TL_NS_PER_MS, most = 1;
    for (guint i = 0; i < chart->points->len; i++) {
        least = MIN(least, points[i].value);
        most = MAX(most, points[i].value);
        chart->start = MIN(chart->start, points[i].time);
        chart->end = MAX(chart->end, points[i].time);
    }
    least = chart->baseline > 0 ? MIN(least, chart->baseline) : least;
    most = MAX(most, chart->baseline);
    if (chart->scale == TL_CHART_DURATIONS) {
        chart->low = pow(10, floor(log10(MAX((double)least, SHORTEST))));
        chart->high = MAX((double)most * 1.5, chart->low * 10);
    } else {
        chart->high = (double)most * 1.1;
    }
    for (guint i = 0; i < chart->points->len; i++)
        points[i].height = (float)tl_chart_get_height(chart, points[i].value);
}

void tl_chart_set_baseline(TlChart *chart, const TlChart *other, gint64 start, gint64 end)
{
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(gint64));
    for (guint i = 0; i < other->points->len; i++) {
        const TlChartPoint *point = &g_array_index(other->points, TlChartPoint, i);
        if (point->time >= start && (end == TL_NO_TIME || point->time <= end))
            g_array_append_val(values, point->value);
    }
    g_array_sort(values, tl_compare_times);
    chart->baseline = values->len > 0 ? g_array_index(values, gint64, tl_percentile_rank(values->len, 50)) : 0;
    tl_chart_finish(chart);
}

double tl_chart_get_height(const TlChart *chart, gint64 value)
{
    double held = CLAMP((double)value, chart->low, chart->high);
    return chart->scale == TL_CHART_DURATIONS ? log(held / chart->low) / log(chart->high / chart->low)
                                              : held / chart->high;
}

gint64 tl_chart_get_value(const TlChart *chart, double height)
{
    double value =
        chart->scale == TL_CHART_DURATIONS ? chart->low * pow(chart->high / chart->low, height) : chart->high * height;
    return (gint64)CLAMP(value, 0, 9e18);
}

GArray *tl_chart_reduce(const TlChart *chart, gint64 start, gint64 end, guint n_columns, guint n_rows)
{
    gsize n_squares = (gsize)(n_columns + 1) * (n_rows + 1);
    g_autofree const TlChartPoint **squares = g_new0(const TlChartPoint *, n_squares);
    double per_ns = n_columns / MAX((double)end - (double)start, 1);
    for (guint i = 0; i < chart->points->len; i++) {
        const TlChartPoint *point = &g_array_index(chart->points, TlChartPoint, i);
        if (point->time < start || point->time > end)
            continue;
        gsize column = MIN((gsize)(((double)point->time - (double)start) * per_ns), n_columns);
        const TlChartPoint **held = &squares[column * (n_rows + 1) + (gsize)(point->height * (float)n_rows)];
        if (*held == NULL || point->shape > (*held)->shape ||
            (point->shape == (*held)->shape && point->value > (*held)->value))
            *held = point;
    }
    GArray *kept = g_array_new(FALSE, FALSE, sizeof(TlChartPoint));
    for (TlChartShape shape = 0; shape < TL_N_SHAPES; shape++)
        for (gsize i = 0; i < n_squares; i++)
            if (squares[i] != NULL && squares[i]->shape == shape)
                g_array_append_vals(kept, squares[i], 1);
    return kept;
}

/* Column 0 holds the last point before the times, and the last column the first point after them. */
static const TlChartPoint **choose_band_points(const TlChart *chart, gint64 start, gint64 end, guint n_columns)
{
    const TlChartPoint **chosen = g_new0(const TlChartPoint *, n_columns + 3);
    double per_ns = n_columns / MAX((double)end - (double)start, 1);
    for (guint i = 0; i < chart->parts->len / TL_CHART_N_BANDS; i++) {
        const TlChartPoint *point = &g_array_index(chart->points, TlChartPoint, i);
        gsize column = point->time < start ? 0
                       : point->time > end
                           ? n_columns + 2
                           : 1 + MIN((gsize)(((double)point->time - (double)start) * per_ns), n_columns);
        const TlChartPoint *held = chosen[column];
        if (held == NULL || (point->time < start ? point->time > held->time
                             : point->time > end ? point->time < held->time
                                                 : point->value > held->value))
            chosen[column] = point;
    }
    return chosen;
}

GArray *tl_chart_reduce_bands(const TlChart *chart, gint64 start, gint64 end, guint n_columns)
{
    g_autofree const TlChartPoint **chosen = choose_band_points(chart, start, end, n_columns);
    GArray *kept = g_array_new(FALSE, FALSE, sizeof(TlChartBandEdges));
    for (guint column = 0; column < n_columns + 3; column++) {
        if (chosen[column] == NULL)
            continue;
        gsize index = (gsize)(chosen[column] - (const TlChartPoint *)chart->points->data);
        TlChartBandEdges one = {((double)chosen[column]->time - (double)start) / MAX((double)end - (double)start, 1)};
        gint64 sum = 0;
        for (guint band = TL_CHART_N_BANDS; band-- > 0;) {
            sum += MAX(g_array_index(chart->parts, gint64, index * TL_CHART_N_BANDS + band), 0);
            one.edges[band] = (float)tl_chart_get_height(chart, sum);
        }
        g_array_append_val(kept, one);
    }
    return kept;
}

static void add_tick(GArray *ticks, double place, const char *label)
{
    TlChartTick tick = {place};
    g_strlcpy(tick.label, label, sizeof tick.label);
    g_array_append_val(ticks, tick);
}

/* With the thousands set off, and `decimals` as for tl_time_append_ms(). */
static char *dup_ms(gint64 ns, int decimals)
{
    g_autoptr(GString) text = g_string_new(NULL);
    tl_time_append_ms(text, ns, decimals);
    for (gssize at = (gssize)strcspn(text->str, ".") - 3; at > (text->str[0] == '-'); at -= 3)
        g_string_insert_c(text, at, ',');
    return g_strdup_printf(_("%s ms"), text->str);
}

static char *dup_duration(gint64 ns)
{
    return ns >= TL_CHART_LONG_STEP ? tl_duration_dup_text(ns) : dup_ms(ns, -1);
}

GArray *tl_chart_list_value_ticks(const TlChart *chart, guint most)
{
    GArray *ticks = g_array_new(FALSE, FALSE, sizeof(TlChartTick));
    if (chart->scale == TL_CHART_DURATIONS) {
        int first = (int)round(log10(chart->low)), last = MIN((int)floor(log10(chart->high)), 18);
        for (int power = last; power >= first; power -= (last - first) / (int)MAX(most, 1) + 1) {
            gint64 value = llround(pow(10, power));
            g_autofree char *label = dup_duration(value);
            g_autofree char *between = dup_duration(3 * value);
            add_tick(ticks, tl_chart_get_height(chart, value), label);
            if (2 * (last - first + 1) <= (int)most && 3 * (double)value <= chart->high)
                add_tick(ticks, tl_chart_get_height(chart, 3 * value), between);
        }
        return ticks;
    }
    gint64 step = tl_chart_round_step(chart->high / MAX(most, 1));
    for (double value = 0; value <= MIN(chart->high, 9e18); value += (double)step) {
        g_autofree char *label = value > 0 ? tl_size_dup_text((guint64)value) : g_strdup("0");
        add_tick(ticks, value / chart->high, label);
    }
    return ticks;
}

GArray *tl_chart_list_time_ticks(gint64 start, gint64 end, guint most)
{
    GArray *ticks = g_array_new(FALSE, FALSE, sizeof(TlChartTick));
    double span = MAX((double)end - (double)start, 1);
    gint64 step = tl_chart_round_time_step(span / MAX(most, 1));
    for (gint64 i = start / step; i <= end / step; i++) {
        g_autofree char *label = step >= TL_CHART_LONG_STEP ? tl_chart_dup_long_time(i * step) : dup_ms(i * step, -1);
        if (i * step >= start && i * step <= end)
            add_tick(ticks, ((double)(i * step) - (double)start) / span, label);
    }
    return ticks;
}
