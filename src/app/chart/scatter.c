#include "app/chart/scatter-private.h"

#include "app/chart/draw.h"
#include "app/widgets/palette.h"
#include "app/widgets/widgets.h"
#include "base/errors.h"
#include "base/text.h"

#include <math.h>

enum {
    MARGIN = 12,
    LABEL_WIDTH = 68,
    SQUARE = 3,
    MANY_POINTS = 3000, /* more points than this are drawn small */
    MANY_POINTS_OVER_BANDS = 50,
    TICK_SPACING = 110,
};

G_DEFINE_FINAL_TYPE(TlScatter, tl_scatter, GTK_TYPE_WIDGET)

static const TlHue hues[TL_N_SHAPES] = {TL_HUE_BLUE, TL_HUE_SLATE, TL_HUE_ORANGE, TL_HUE_RED};
static const TlHue band_hues[TL_CHART_N_BANDS] = {TL_HUE_BLUE, TL_HUE_SLATE, TL_HUE_ORANGE, TL_HUE_PURPLE,
                                                  TL_HUE_GREEN};

void tl_scatter_redraw(GtkWidget *widget)
{
    TlScatter *self = TL_SCATTER(widget);

    g_clear_pointer(&self->picture, gsk_render_node_unref);
    g_clear_pointer(&self->drawn, g_array_unref);
    gtk_widget_queue_draw(widget);
}

static float get_x(TlScatter *self, gint64 time)
{
    double share = ((double)time - (double)self->start) / MAX((double)self->end - (double)self->start, 1);

    return self->plot.origin.x + (float)CLAMP(share, 0, 1) * self->plot.size.width;
}

static float get_y(TlScatter *self, double height)
{
    return self->plot.origin.y + (float)(1 - height) * self->plot.size.height;
}

graphene_point_t tl_scatter_locate(TlScatter *self, const TlChartPoint *point)
{
    return GRAPHENE_POINT_INIT(get_x(self, point->time), get_y(self, point->height));
}

/* `anchor` is the point of the text, in shares of its size, that goes at x and y. Returns its width. */
static float draw_text(TlScatter *self, GtkSnapshot *snapshot, const char *text, float x, float y,
                       graphene_point_t anchor, float alpha)
{
    g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(GTK_WIDGET(self), text);
    GdkRGBA color = tl_palette_get_foreground(GTK_WIDGET(self), alpha);
    int width, height;

    tl_draw_limit_width(layout, anchor.x == 1 ? (int)x : gtk_widget_get_width(GTK_WIDGET(self)) - 4);
    pango_layout_get_pixel_size(layout, &width, &height);
    x = MIN(x - anchor.x * (float)width, (float)(gtk_widget_get_width(GTK_WIDGET(self)) - width - 2));
    tl_draw_layout(snapshot, layout, color, x, roundf(y - anchor.y * (float)height));
    return (float)width;
}

static void draw_shape(cairo_t *cr, TlChartShape shape, graphene_point_t at, double radius)
{
    GdkRGBA color = tl_palette_get(hues[shape]);

    cairo_set_source_rgba(cr, color.red, color.green, color.blue, shape == TL_SHAPE_DOT ? 0.75 : 1);
    cairo_set_line_width(cr, 1.6);
    if (shape == TL_SHAPE_CROSS) {
        cairo_move_to(cr, at.x - radius, at.y - radius);
        cairo_rel_line_to(cr, 2 * radius, 2 * radius);
        cairo_move_to(cr, at.x + radius, at.y - radius);
        cairo_rel_line_to(cr, -2 * radius, 2 * radius);
    } else if (shape == TL_SHAPE_TRIANGLE) {
        cairo_move_to(cr, at.x, at.y - 1.3 * radius);
        cairo_line_to(cr, at.x + 1.2 * radius, at.y + radius);
        cairo_line_to(cr, at.x - 1.2 * radius, at.y + radius);
    } else if (shape == TL_SHAPE_DOT && radius < 2) {
        cairo_rectangle(cr, roundf(at.x) - 1, roundf(at.y) - 1, 2, 2);
    } else {
        cairo_arc(cr, at.x, at.y, radius, 0, 2 * G_PI);
    }
    if (shape == TL_SHAPE_CROSS || shape == TL_SHAPE_RING)
        cairo_stroke(cr);
    else
        cairo_fill(cr);
}

static void fill_band(cairo_t *cr, guint band)
{
    GdkRGBA color = tl_palette_get(band_hues[band]);

    cairo_set_source_rgba(cr, color.red, color.green, color.blue, 0.55);
    cairo_fill(cr);
}

static void draw_bands(TlScatter *self, cairo_t *cr)
{
    const graphene_rect_t *plot = &self->plot;
    g_autoptr(GArray) columns = tl_chart_reduce_bands(self->chart, self->start, self->end, (guint)plot->size.width);

    cairo_save(cr);
    cairo_rectangle(cr, plot->origin.x, plot->origin.y, plot->size.width, plot->size.height);
    cairo_clip(cr);
    for (guint band = 0; band < TL_CHART_N_BANDS; band++) {
        /* Along its upper edge, and back along the lower one. Cairo's coordinates have only 24 bits. */
        for (guint i = 0; i < 2 * columns->len; i++) {
            gboolean is_lower = i >= columns->len;
            const TlChartBandEdges *at =
                &g_array_index(columns, TlChartBandEdges, is_lower ? 2 * columns->len - 1 - i : i);

            cairo_line_to(cr, plot->origin.x + CLAMP(at->place, -100, 100) * plot->size.width,
                          get_y(self, at->edges[band + is_lower]));
        }
        fill_band(cr, band);
    }
    cairo_restore(cr);
}

static void draw_axes(TlScatter *self, GtkSnapshot *snapshot)
{
    const graphene_rect_t *plot = &self->plot;
    g_autoptr(GArray) values = tl_chart_list_value_ticks(self->chart, (guint)(plot->size.height / 20) + 1);
    g_autoptr(GArray) times = tl_chart_list_time_ticks(self->start - self->zero, self->end - self->zero,
                                                       (guint)plot->size.width / TICK_SPACING);
    GdkRGBA grid_color = tl_palette_get_foreground(GTK_WIDGET(self), 0.08F);
    GdkRGBA axis_color = tl_palette_get_foreground(GTK_WIDGET(self), 0.25F);

    for (guint i = 0; i < values->len; i++) {
        const TlChartTick *tick = &g_array_index(values, TlChartTick, i);
        float y = roundf(get_y(self, tick->place));

        tl_draw_box(snapshot, grid_color, plot->origin.x, y, plot->size.width, 1);
        draw_text(self, snapshot, tick->label, plot->origin.x - 8, y, GRAPHENE_POINT_INIT(1, 0.5F), 0.6F);
    }
    tl_draw_box(snapshot, axis_color, plot->origin.x, get_y(self, 0), plot->size.width, 1);
    for (guint i = 0; i < times->len; i++) {
        const TlChartTick *tick = &g_array_index(times, TlChartTick, i);
        float x = roundf(plot->origin.x + (float)tick->place * plot->size.width);

        tl_draw_box(snapshot, axis_color, x, get_y(self, 0), 1, 4);
        draw_text(self, snapshot, tick->label, x, get_y(self, 0) + 5, GRAPHENE_POINT_INIT(0.5F, 0), 0.6F);
    }
}

static void draw_legend(TlScatter *self, GtkSnapshot *snapshot, cairo_t *cr)
{
    float y = self->plot.origin.y / 2 - 1, x = self->plot.origin.x + self->plot.size.width;
    gboolean is_zoomed = self->start > self->chart->start || self->end < self->chart->end;
    g_autofree char *title = is_zoomed ? g_strdup_printf(_("%s (zoomed; 0 shows all)"), self->title) : NULL;
    float least =
        MARGIN + draw_text(self, snapshot, title ? title : self->title, MARGIN, y, GRAPHENE_POINT_INIT(0, 0.5F), 0.9F);

    for (int shape = TL_N_SHAPES - 1; shape >= 0 && x > least + 100; shape--) {
        if (self->chart->counts[shape] == 0 || !self->chart->series[shape])
            continue;
        x -= draw_text(self, snapshot, self->chart->series[shape], x, y, GRAPHENE_POINT_INIT(1, 0.5F), 0.7F) + 8;
        draw_shape(cr, shape, GRAPHENE_POINT_INIT(x, y), 3);
        x -= 16;
    }
    for (int band = TL_CHART_N_BANDS - 1; band >= 0 && x > least + 60; band--) {
        if (!self->chart->bands[band])
            continue;
        x -= draw_text(self, snapshot, self->chart->bands[band], x, y, GRAPHENE_POINT_INIT(1, 0.5F), 0.7F) + 12;
        cairo_rectangle(cr, x, y - 4, 8, 8);
        fill_band(cr, band);
        x -= 10;
    }
}

static GskRenderNode *draw_picture(TlScatter *self)
{
    GtkWidget *widget = GTK_WIDGET(self);
    GtkSnapshot *snapshot = gtk_snapshot_new();
    graphene_rect_t all = GRAPHENE_RECT_INIT(0, 0, gtk_widget_get_width(widget), gtk_widget_get_height(widget));

    self->drawn = tl_chart_reduce(self->chart, self->start, self->end, (guint)self->plot.size.width / SQUARE,
                                  (guint)self->plot.size.height / SQUARE);
    draw_axes(self, snapshot);

    cairo_t *cr = gtk_snapshot_append_cairo(snapshot, &all);
    draw_bands(self, cr);
    for (guint i = 0; i < self->drawn->len; i++) {
        const TlChartPoint *point = &g_array_index(self->drawn, TlChartPoint, i);
        gboolean is_small = (self->drawn->len > MANY_POINTS && self->chart->counts[point->shape] > MANY_POINTS) ||
                            (self->chart->parts->len > 0 && self->drawn->len > MANY_POINTS_OVER_BANDS);

        draw_shape(cr, point->shape, tl_scatter_locate(self, point), is_small ? 1.5 : 2.8);
    }
    draw_legend(self, snapshot, cr);
    cairo_destroy(cr);
    if (self->chart->baseline > 0)
        tl_draw_baseline(snapshot, widget, self->plot.origin.x,
                         get_y(self, tl_chart_get_height(self->chart, self->chart->baseline)), self->plot.size.width,
                         _("baseline median"));
    return gtk_snapshot_free_to_node(snapshot);
}

static void draw_box(TlScatter *self, GtkSnapshot *snapshot, const TlScatterBox *box)
{
    if (memcmp(box, &TL_SCATTER_NO_BOX, sizeof *box) == 0)
        return;

    float left = floorf(get_x(self, box->start != TL_NO_TIME ? box->start : self->start));
    float right = ceilf(get_x(self, box->end != TL_NO_TIME ? box->end : self->end));
    float top = roundf(get_y(self, box->high != TL_NO_TIME ? tl_chart_get_height(self->chart, box->high) : 1));
    float bottom = roundf(get_y(self, box->low != TL_NO_TIME ? tl_chart_get_height(self->chart, box->low) : 0));

    /* What lies outside is dimmed, as a tint would be lost among many points. */
    GdkRGBA dimming = tl_palette_get_named(GTK_WIDGET(self), "window_bg_color", 0.65F);
    graphene_rect_t all;
    graphene_rect_inset_r(&self->plot, -4, -4, &all);
    tl_draw_box(snapshot, dimming, all.origin.x, all.origin.y, left - all.origin.x, all.size.height);
    tl_draw_box(snapshot, dimming, right, all.origin.y, all.origin.x + all.size.width - right, all.size.height);
    tl_draw_box(snapshot, dimming, left, all.origin.y, right - left, top - all.origin.y);
    tl_draw_box(snapshot, dimming, left, bottom, right - left, all.origin.y + all.size.height - bottom);
    tl_draw_box(snapshot, tl_palette_get_named(GTK_WIDGET(self), "accent_bg_color", 0.08F), left, top, right - left,
                bottom - top);
    tl_draw_outline(snapshot, tl_palette_get_foreground(GTK_WIDGET(self), 0.6F),
                    &GRAPHENE_RECT_INIT(left, top, MAX(right - left, 2), MAX(bottom - top, 2)), 1, 0);
}

static void snapshot(GtkWidget *widget, GtkSnapshot *snapshot)
{
    TlScatter *self = TL_SCATTER(widget);

    if (!self->chart)
        return;
    if (!self->picture)
        self->picture = draw_picture(self);
    gtk_snapshot_append_node(snapshot, self->picture);
    draw_box(self, snapshot, self->is_selecting ? &self->selection : &self->box);
    if (self->chosen && self->chosen->time >= self->start && self->chosen->time <= self->end) {
        graphene_point_t at = tl_scatter_locate(self, self->chosen);

        tl_draw_outline(snapshot, tl_palette_get_foreground(widget, 1), &GRAPHENE_RECT_INIT(at.x - 7, at.y - 7, 14, 14),
                        2, 7);
    }
}

static void measure(GtkWidget *widget, GtkOrientation orientation, int for_size, int *minimum, int *natural,
                    int *minimum_baseline, int *natural_baseline)
{
    *minimum = *natural = orientation == GTK_ORIENTATION_VERTICAL ? 2 * tl_draw_get_line_height(widget) + 56 : 240;
}

static void size_allocate(GtkWidget *widget, int width, int height, int baseline)
{
    int line = tl_draw_get_line_height(widget), left = LABEL_WIDTH * MAX(line, 15) / 15 + 8;

    TL_SCATTER(widget)->plot =
        GRAPHENE_RECT_INIT(left, line + 10, MAX(width - left - MARGIN, 1), MAX(height - 2 * line - 18, 1));
    tl_scatter_redraw(widget);
}

static void finalize(GObject *object)
{
    TlScatter *self = TL_SCATTER(object);

    g_clear_pointer(&self->picture, gsk_render_node_unref);
    g_clear_pointer(&self->drawn, g_array_unref);
    g_clear_pointer(&self->chart, tl_chart_free);
    g_free(self->title);
    G_OBJECT_CLASS(tl_scatter_parent_class)->finalize(object);
}

static void tl_scatter_class_init(TlScatterClass *klass)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

    G_OBJECT_CLASS(klass)->finalize = finalize;
    widget_class->snapshot = snapshot;
    widget_class->measure = measure;
    widget_class->size_allocate = size_allocate;
    widget_class->query_tooltip = tl_scatter_query_tooltip;
    g_signal_new("box-chosen", TL_TYPE_SCATTER, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1, G_TYPE_POINTER);
    g_signal_new("point-chosen", TL_TYPE_SCATTER, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1, G_TYPE_UINT);
    g_signal_new("describe-point", TL_TYPE_SCATTER, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_STRING, 1,
                 G_TYPE_UINT);
    gtk_widget_class_set_css_name(widget_class, "scatter");
    gtk_widget_class_set_accessible_role(widget_class, GTK_ACCESSIBLE_ROLE_IMG);
}

static void tl_scatter_init(TlScatter *self)
{
    GtkWidget *widget = GTK_WIDGET(self);

    self->box = TL_SCATTER_NO_BOX;
    self->chosen_id = -1;
    gtk_widget_set_focusable(widget, TRUE);
    gtk_widget_set_hexpand(widget, TRUE);
    gtk_widget_set_has_tooltip(widget, TRUE);
    gtk_widget_set_overflow(widget, GTK_OVERFLOW_HIDDEN);
    gtk_widget_set_cursor_from_name(widget, "crosshair");
    tl_palette_watch(widget, tl_scatter_redraw);
    tl_scatter_init_input(self);
}

GtkWidget *tl_scatter_new(const char *title, gboolean bounds_values)
{
    TlScatter *self = g_object_new(TL_TYPE_SCATTER, NULL);

    self->title = g_strdup(title);
    self->bounds_values = bounds_values;
    tl_widget_set_label(self, title);
    return GTK_WIDGET(self);
}

void tl_scatter_set_chart(TlScatter *self, TlChart *chart)
{
    g_autoptr(TlChart) old = self->chart;
    g_autoptr(GString) counts = g_string_new(NULL);

    if (!old || (self->start == old->start && self->end == old->end)) {
        self->start = chart->start;
        self->end = chart->end;
    }
    self->chart = chart;
    for (guint shape = 0; shape < TL_N_SHAPES; shape++) {
        g_autofree char *count = tl_text_dup_count(chart->counts[shape]);

        if (chart->counts[shape] > 0 && chart->series[shape])
            g_string_append_printf(counts, "%s%s: %s", counts->len > 0 ? ", " : "", chart->series[shape], count);
    }
    for (guint band = 0; band < TL_CHART_N_BANDS; band++) {
        if (chart->bands[band])
            g_string_append_printf(counts, "%s%s", counts->len > 0 ? ", " : "", chart->bands[band]);
    }
    gtk_accessible_update_property(GTK_ACCESSIBLE(self), GTK_ACCESSIBLE_PROPERTY_DESCRIPTION, counts->str, -1);
    tl_scatter_set_chosen(self, self->chosen_id);
    tl_scatter_redraw(GTK_WIDGET(self));
}

void tl_scatter_set_time_zero(TlScatter *self, gint64 zero)
{
    if (zero != self->zero) {
        self->zero = zero;
        tl_scatter_redraw(GTK_WIDGET(self));
    }
}

void tl_scatter_set_box(TlScatter *self, const TlScatterBox *box)
{
    self->box = *box;
    gtk_widget_queue_draw(GTK_WIDGET(self));
}

void tl_scatter_set_chosen(TlScatter *self, gint64 id)
{
    self->chosen_id = id;
    self->chosen = NULL;
    for (guint i = 0; self->chart && !self->chosen && i < self->chart->points->len; i++) {
        if (g_array_index(self->chart->points, TlChartPoint, i).id == id)
            self->chosen = &g_array_index(self->chart->points, TlChartPoint, i);
    }
    gtk_widget_queue_draw(GTK_WIDGET(self));
}
