/* Charts and waterfalls as SVG. The policy forbids style attributes, so places are attributes and colours classes. */
#include "analysis/report/html.h"

#include "base/units.h"

#include <math.h>

enum {
    CHART_HEIGHT = 220,
    LEFT = 76,
    RIGHT = 36,
    TOP = 8,
    BOTTOM = 24,
    SQUARE = 4,
    THREAD_COLUMNS = 500,
    MAX_INDENT = 6,
    MAX_FRAMES = 40,
};

static const char *const shape_styles[TL_N_SHAPES] = {"dot", "ring", "triangle", "cross"};

static void append_shape(GString *path, TlChartShape shape, int x, int y)
{
    static const char *const outlines[TL_N_SHAPES] = {
        [TL_SHAPE_DOT] = "m-3 0a3 3 0 106 0a3 3 0 10-6 0",
        [TL_SHAPE_RING] = "m-3 0a3 3 0 106 0a3 3 0 10-6 0",
        [TL_SHAPE_TRIANGLE] = "m0-4l4 7h-8z",
        [TL_SHAPE_CROSS] = "m-3-3l6 6m0-6l-6 6",
    };
    g_string_append_printf(path, "M%d %d%s", x, y, outlines[shape]);
}

static void append_label(GString *out, int x, int y, const char *anchor, const char *text)
{
    g_string_append_printf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"%s\">", x, y, anchor);
    tl_html_append_text(out, text);
    g_string_append(out, "</text>");
}

static void append_line(GString *out, int x1, int y1, int x2, int y2)
{
    g_string_append_printf(out, "<line x1=\"%d\" y1=\"%d\" x2=\"%d\" y2=\"%d\"/>", x1, y1, x2, y2);
}

static void append_axes(GString *out, const TlChart *chart, int width, int height)
{
    g_autoptr(GArray) values = tl_chart_list_value_ticks(chart, 6);
    g_autoptr(GArray) times = tl_chart_list_time_ticks(chart->start, chart->end, (guint)width / 110);
    for (guint i = 0; i < values->len; i++) {
        const TlChartTick *tick = &g_array_index(values, TlChartTick, i);
        int y = TOP + (int)lround((1 - tick->place) * height);
        append_line(out, LEFT, y, LEFT + width, y);
        append_label(out, LEFT - 8, y + 4, "end", tick->label);
    }
    append_line(out, LEFT, TOP + height, LEFT + width, TOP + height);
    for (guint i = 0; i < times->len; i++) {
        const TlChartTick *tick = &g_array_index(times, TlChartTick, i);
        int x = LEFT + (int)lround(tick->place * width);
        append_line(out, x, TOP + height, x, TOP + height + 5);
        append_label(out, x, TOP + height + 18, "middle", tick->label);
    }
}

static void append_bands(GString *out, GString *key, const TlChart *chart, int width, int height)
{
    g_autoptr(GArray) columns = tl_chart_reduce_bands(chart, chart->start, chart->end, (guint)width / SQUARE);
    for (guint band = 0; band < TL_CHART_N_BANDS; band++) {
        if (chart->bands[band] == NULL)
            continue;
        /* Along its upper edge, and back along the lower one. */
        g_string_append_printf(out, "<path class=\"band band%u\" d=\"M", band);
        for (guint i = 0; i < 2 * columns->len; i++) {
            gboolean is_lower = i >= columns->len;
            const TlChartBandEdges *at =
                &g_array_index(columns, TlChartBandEdges, is_lower ? 2 * columns->len - 1 - i : i);
            g_string_append_printf(out, "%ld %ld ", LEFT + lround(at->place * width),
                                   TOP + lround((1.0 - at->edges[band + is_lower]) * height));
        }
        g_string_append(out, "z\" fill=\"currentColor\"/>");
        g_string_append_printf(key, "<span><i class=\"band band%u\"></i>", band);
        tl_html_append_text(key, chart->bands[band]);
        g_string_append(key, "</span>");
    }
}

void tl_html_append_chart(GString *out, const TlChart *chart, const char *title, int width)
{
    int plot_width = width - LEFT - RIGHT, plot_height = CHART_HEIGHT - TOP - BOTTOM;
    g_autoptr(GArray) points =
        tl_chart_reduce(chart, chart->start, chart->end, (guint)plot_width / SQUARE, (guint)plot_height / SQUARE);
    g_autoptr(GString) key = g_string_new(NULL);
    g_string_append(out, "<figure class=\"card\">");
    tl_html_append_element(out, "figcaption", NULL, title);
    g_string_append_printf(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"", width, CHART_HEIGHT);
    tl_html_append_text(out, title);
    g_string_append(out, "\">");
    append_axes(out, chart, plot_width, plot_height);
    append_bands(out, key, chart, plot_width, plot_height);
    for (TlChartShape shape = 0; shape < TL_N_SHAPES; shape++) {
        if (chart->counts[shape] == 0)
            continue;
        g_string_append_printf(out, "<path class=\"%s\" d=\"", shape_styles[shape]);
        for (guint i = 0; i < points->len; i++) {
            const TlChartPoint *point = &g_array_index(points, TlChartPoint, i);
            double share = ((double)point->time - (double)chart->start) / ((double)chart->end - (double)chart->start);
            if (point->shape == shape)
                append_shape(out, shape, LEFT + (int)lround(share * plot_width),
                             TOP + (int)lround((1.0 - point->height) * plot_height));
        }
        g_string_append(out, "\" fill=\"currentColor\"/>");
        if (chart->series[shape] == NULL)
            continue;
        g_string_append_printf(key, "<span><svg viewBox=\"0 0 10 10\"><path class=\"%s\" fill=\"currentColor\" d=\"",
                               shape_styles[shape]);
        append_shape(key, shape, 5, 5);
        tl_html_append_text(g_string_append(key, "\"/></svg>"), chart->series[shape]);
        g_string_append(key, "</span>");
    }
    g_string_append_printf(out, "</svg><div class=\"key\">%s</div></figure>\n", key->str);
}

/* From `left` to `right` in shares of the width, and `height` pixels high in the middle of 12. */
static void append_bar(GString *out, const char *style, double left, double right, int height)
{
    double width = MAX(right - left, 0.002);
    g_string_append_printf(out, "<rect class=\"%s\" fill=\"currentColor\" y=\"%d\" height=\"%d\"", style,
                           (12 - height) / 2, height);
    tl_html_append_number(out, "x", 100 * MIN(left, 1 - width), "%");
    tl_html_append_number(out, "width", 100 * width, "%");
    g_string_append(out, "/>");
}

static void append_split(GString *out, const TlOutline *outline)
{
    TlCause causes[TL_N_CAUSES];
    guint count = tl_outline_list_causes(outline, causes);
    gint64 at = outline->request->start;
    g_autoptr(GString) key = g_string_new(NULL);
    if (count == 0)
        return;
    g_string_append(out, "<svg class=\"split\" height=\"12\" aria-hidden=\"true\">");
    for (guint i = 0; i < count; i++) {
        gint64 time = outline->waterfall->split[causes[i]];
        append_bar(out, tl_cause_get_word(causes[i]), tl_outline_get_share(outline, at),
                   tl_outline_get_share(outline, at + time), 12);
        at += time;
        g_string_append_printf(key, "<span><i class=\"%s\"></i>", tl_cause_get_word(causes[i]));
        tl_html_append_text(key, tl_cause_get_label(causes[i]));
        tl_html_take_element(g_string_append_c(key, ' '), "b", NULL, tl_duration_dup_text(time));
        g_string_append(key, "</span>");
    }
    g_string_append_printf(out, "</svg><div class=\"key\">%s</div>\n", key->str);
}

static void append_states(GString *out, const TlOutline *outline, const TlOutlineRow *row)
{
    g_autoptr(GArray) runs = tl_outline_dup_runs(outline, row, THREAD_COLUMNS);
    for (guint i = 0; i < runs->len; i++) {
        const TlOutlineRun *run = &g_array_index(runs, TlOutlineRun, i);
        append_bar(out, tl_cause_get_word(tl_outline_get_state_cause(run->state)), (double)run->first / THREAD_COLUMNS,
                   (double)run->end / THREAD_COLUMNS,
                   run->state == TL_SPAN_RUNNING ? 12
                   : run->state == TL_SPAN_READY ? 8
                                                 : 4);
    }
}

static void append_time(GString *out, gint64 time)
{
    g_autoptr(GString) text = g_string_new(NULL);
    TlCell cell = tl_cell_ms(time);
    tl_cell_append_text(text, &cell);
    tl_html_append_element(out, "td", "n", text->str);
}

static void append_row(GString *out, const TlOutline *outline, const TlOutlineRow *row)
{
    g_autofree char *style = g_strdup_printf("d%u%s", MIN(row->depth, MAX_INDENT),
                                             row->is_failure                ? " bad"
                                             : row->kind == TL_OUTLINE_REST ? " dim"
                                                                            : "");
    g_string_append(out, row->is_culprit    ? "<tr class=\"culprit\">"
                         : row->is_off_path ? "<tr class=\"off-path\">"
                                            : "<tr>");
    tl_html_append_element(out, "td", style, row->name);
    append_time(out, row->duration);
    append_time(out, row->own);
    g_string_append(out, "<td><svg height=\"12\" aria-hidden=\"true\">");
    if (row->kind == TL_OUTLINE_THREAD)
        append_states(out, outline, row);
    else if (row->kind != TL_OUTLINE_REST)
        append_bar(out, row->is_failure ? "bad" : tl_cause_get_word(row->color_cause),
                   tl_outline_get_share(outline, row->start), tl_outline_get_share(outline, row->end), 12);
    g_string_append(out, "</svg>");
    if (row->note != NULL)
        tl_html_append_element(out, "small", NULL, row->note);
    g_string_append(out, "</td></tr>\n");
}

static void append_stack(GString *out, const char *heading, GStrv frames)
{
    if (frames == NULL || frames[0] == NULL)
        return;
    tl_html_append_element(g_string_append(out, "<details>"), "summary", NULL, heading);
    g_string_append(out, "<ol>");
    for (guint i = 0; i <= MAX_FRAMES && frames[i] != NULL; i++)
        tl_html_append_element(out, "li", NULL, i < MAX_FRAMES ? frames[i] : "…");
    g_string_append(out, "</ol></details>");
}

void tl_html_append_request(GString *out, const TlOutline *outline, gboolean is_open)
{
    g_autofree char *length = tl_duration_dup_text(outline->request->end - outline->request->start);
    g_string_append_printf(out, "<details class=\"card\"%s><summary>", is_open ? " open" : "");
    tl_html_append_element(out, "b", outline->request->outcome == TL_OUTCOME_FAILURE ? "bad" : NULL, outline->title);
    tl_html_append_element(g_string_append_c(out, ' '), "span", "dim", outline->facts);
    tl_html_append_element(out, "span", "verdict", outline->sentence);
    g_string_append(out, "</summary>\n");
    if (outline->advice != NULL)
        tl_html_append_element(out, "p", "dim", outline->advice);
    append_split(out, outline);
    g_string_append(out, "<table class=\"waterfall\"><thead><tr>");
    tl_html_append_element(out, "th", NULL, _("Step"));
    tl_html_append_element(out, "th", "n", _("MSec"));
    tl_html_append_element(out, "th", "n", _("Own MSec"));
    tl_html_take_element(out, "th", NULL, g_strdup_printf(_("0 to %s"), length));
    g_string_append(out, "</tr></thead><tbody>\n");
    for (guint i = 0; i < outline->brief->len; i++)
        append_row(out, outline, &g_array_index(outline->brief, TlOutlineRow, i));
    g_string_append(out, "</tbody></table>");
    append_stack(out, _("Where the Exception Was Thrown"), outline->throw_stack);
    append_stack(out, _("Where It Waited"), outline->stack);
    g_string_append(out, "</details>\n");
}
