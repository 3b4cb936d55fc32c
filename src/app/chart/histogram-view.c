#include "app/chart/histogram-view.h"

#include "analysis/chart.h"
#include "app/chart/draw.h"
#include "app/chart/figures.h"
#include "app/chart/ruler.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

enum {
    LOW_BARS = 32,
    TALL_BARS = 76,
    SWATCH = 9,
    LEAST_LEGEND_ITEM = 110,
    WIDEST_LEGEND_ITEM = 260,
    MARGIN = 8,
    BUCKET_WIDTH = 6,
    SPIKE_RATIO = 12,
    TICK_SPACING = 100, /* at least */
};

struct _TlHistogramView {
    GtkWidget parent_instance;

    TlHistogram *histogram;
    GArray *series; /* TlHistogramSeries */
    gboolean has_scale;
    const TlTableColumn *measure;
    double baseline;
    gint64 cursor;
    gint64 zero;
    gboolean has_selection;
    guint anchor; /* the buckets at its two ends */
    guint reach;
    gboolean dragging;
};

G_DEFINE_FINAL_TYPE(TlHistogramView, tl_histogram_view, GTK_TYPE_WIDGET)

static double get_plot_width(TlHistogramView *self)
{
    return MAX(1, gtk_widget_get_width(GTK_WIDGET(self)) - 2 * MARGIN);
}

static float get_x(TlHistogramView *self, guint bucket)
{
    return (float)round(MARGIN + get_plot_width(self) * bucket / self->histogram->n_buckets);
}

static guint find_bucket(TlHistogramView *self, double x)
{
    double bucket = (x - MARGIN) / get_plot_width(self) * self->histogram->n_buckets;

    return (guint)CLAMP(bucket, 0, self->histogram->n_buckets - 1);
}

static const TlHistogramSeries *get_series(TlHistogramView *self, guint index)
{
    return &g_array_index(self->series, TlHistogramSeries, index);
}

static int get_bars_height(TlHistogramView *self)
{
    return self->has_scale ? TALL_BARS : LOW_BARS;
}

/* The y of the time axis. */
static int get_bottom(TlHistogramView *self)
{
    return MARGIN + get_bars_height(self) + (self->has_scale ? tl_draw_get_line_height(GTK_WIDGET(self)) + 4 : 0);
}

static char *dup_amount(TlHistogramView *self, guint64 amount)
{
    if (!self->measure)
        return tl_text_dup_count(amount);
    return tl_figure_dup_text(self->measure->kind == TL_CELL_MS ? tl_cell_ms((gint64)amount) : tl_cell_count(amount),
                              self->measure);
}

static char *dup_time(TlHistogramView *self, gint64 time)
{
    GString *text = g_string_new(NULL);

    tl_time_append_ms(text, time - self->zero, self->histogram->end - self->histogram->start < TL_NS_PER_MS ? 6 : 3);
    return g_string_free(text, FALSE);
}

static char *describe(TlHistogramView *self, guint first, guint last)
{
    gint64 start = tl_histogram_get_bucket_start(self->histogram, first);
    gint64 end = tl_histogram_get_bucket_start(self->histogram, last + 1);
    guint64 total = 0;

    for (guint bucket = first; bucket <= last; bucket++)
        total += self->histogram->totals[bucket];

    double rate = (double)total * TL_NS_PER_SECOND / (double)MAX(end - start, 1);
    g_autofree char *from = dup_time(self, start);
    g_autofree char *to = dup_time(self, end);
    g_autofree char *count = dup_amount(self, total);
    g_autofree char *per_second =
        rate < 100 ? g_strdup_printf("%.3g", rate) : tl_text_dup_count(llround(MIN(rate, 1e18)));

    if (self->has_scale)
        return g_strdup_printf(_("%s to %s ms: %s"), from, to, count);
    return g_strdup_printf(ngettext("%s to %s ms: %s event, %s a second", "%s to %s ms: %s events, %s a second", total),
                           from, to, count, per_second);
}

static void select_buckets(TlHistogramView *self, guint anchor, guint reach)
{
    g_autofree char *text = describe(self, MIN(anchor, reach), MAX(anchor, reach));

    self->has_selection = TRUE;
    self->anchor = anchor;
    self->reach = reach;
    gtk_accessible_update_property(GTK_ACCESSIBLE(self), GTK_ACCESSIBLE_PROPERTY_DESCRIPTION, text, -1);
    gtk_widget_queue_draw(GTK_WIDGET(self));
}

static void unselect(TlHistogramView *self)
{
    g_autofree char *text = describe(self, 0, self->histogram->n_buckets - 1);

    self->has_selection = FALSE;
    gtk_accessible_update_property(GTK_ACCESSIBLE(self), GTK_ACCESSIBLE_PROPERTY_DESCRIPTION, text, -1);
    gtk_widget_queue_draw(GTK_WIDGET(self));
}

/* A burst, such as the rundown at the end of most traces, would flatten everything else. */
static gboolean uses_square_root(TlHistogramView *self)
{
    const TlHistogram *histogram = self->histogram;
    guint n_low = 0, n_filled = 0;

    for (guint bucket = 0; bucket < histogram->n_buckets; bucket++) {
        n_filled += histogram->totals[bucket] > 0;
        n_low += histogram->totals[bucket] > 0 && histogram->totals[bucket] < histogram->highest / SPIKE_RATIO;
    }
    return !self->has_scale && n_low > n_filled / 2;
}

/* `align` is 0 for the left and 1 for the right. Returns its width. */
static int draw_label(TlHistogramView *self, GtkSnapshot *snapshot, const char *text, double align, int y, float alpha)
{
    g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(GTK_WIDGET(self), text);
    int width;

    tl_draw_limit_width(layout, (int)get_plot_width(self));
    pango_layout_get_pixel_size(layout, &width, NULL);
    tl_draw_layout(snapshot, layout, tl_palette_get_foreground(GTK_WIDGET(self), alpha),
                   MARGIN + align * (get_plot_width(self) - width), y);
    return width;
}

/* The amount at the top of the plot. */
static double get_highest(TlHistogramView *self)
{
    return MAX((double)self->histogram->highest, self->baseline);
}

static void draw_bars(TlHistogramView *self, GtkSnapshot *snapshot)
{
    const TlHistogram *histogram = self->histogram;
    gboolean is_rooted = uses_square_root(self);

    g_autofree GdkRGBA *colors = g_new(GdkRGBA, histogram->n_series);
    for (guint series = 0; series < histogram->n_series; series++)
        colors[series] = tl_palette_get(get_series(self, series)->hue);
    for (guint bucket = 0; bucket < histogram->n_buckets; bucket++) {
        guint64 total = histogram->totals[bucket], sum = 0;
        float x = get_x(self, bucket), width = get_x(self, bucket + 1) - x, below = 0;

        if (total == 0)
            continue;

        /* A lone event stays visible beside a million. */
        double share = (double)total / get_highest(self);
        double height = MAX(2, (is_rooted ? sqrt(share) : share) * get_bars_height(self));
        for (guint series = 0; series < histogram->n_series; series++) {
            sum += histogram->counts[(gsize)bucket * histogram->n_series + series];

            float top = (float)round(height * (double)sum / (double)total);
            tl_draw_box(snapshot, colors[series], x, get_bottom(self) - top, width > 3 ? width - 1 : MAX(width, 1),
                        top - below);
            below = top;
        }
    }
    if (self->baseline > 0) {
        double share = self->baseline / get_highest(self);

        tl_draw_baseline(snapshot, GTK_WIDGET(self), MARGIN,
                         get_bottom(self) - (is_rooted ? sqrt(share) : share) * get_bars_height(self),
                         get_plot_width(self), self->has_scale ? _("baseline mean") : NULL);
    }
}

/* Writes the value of the highest bar above the line that it reaches, and after it as much of the legend as fits. */
static void draw_scale(TlHistogramView *self, GtkSnapshot *snapshot)
{
    GtkWidget *widget = GTK_WIDGET(self);
    const TlHistogram *histogram = self->histogram;
    g_autofree char *highest = dup_amount(self, (guint64)MIN(round(get_highest(self)), 0x1p62));
    g_autofree char *span = tl_duration_dup_text(tl_histogram_get_bucket_start(histogram, 1) - histogram->start);
    /* Translators: the scale of a chart, as in "12 per 20 ms". */
    g_autofree char *scale = g_strdup_printf(_("%s per %s"), highest, span);
    g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(widget, scale);
    int right = MARGIN + (int)get_plot_width(self), top = get_bottom(self) - get_bars_height(self), width, height;

    pango_layout_get_pixel_size(layout, &width, &height);
    tl_draw_box(snapshot, tl_palette_get_foreground(widget, 0.1F), MARGIN, top, right - MARGIN, 1);
    tl_draw_layout(snapshot, layout, tl_palette_get_foreground(widget, 0.6F), MARGIN + 4, top - height - 2);
    for (int x = width + 4 * MARGIN, i = 0; i < (int)self->series->len && x + LEAST_LEGEND_ITEM < right; i++) {
        if (i + 1 == (int)self->series->len && i < TL_HUE_SLATE)
            break;

        g_autofree char *line = tl_text_dup_line(get_series(self, i)->label, WIDEST_LEGEND_ITEM);
        g_autoptr(PangoLayout) label = gtk_widget_create_pango_layout(widget, line);
        tl_draw_limit_width(label, MIN(right - x - 2 * SWATCH, WIDEST_LEGEND_ITEM));
        pango_layout_set_ellipsize(label, PANGO_ELLIPSIZE_MIDDLE);
        pango_layout_get_pixel_size(label, &width, NULL);
        tl_draw_box(snapshot, tl_palette_get(get_series(self, i)->hue), x, top - 2 - floor((height + SWATCH) / 2.0),
                    SWATCH, SWATCH);
        tl_draw_layout(snapshot, label, tl_palette_get_foreground(widget, 0.8F), x + SWATCH + 4, top - height - 2);
        x += width + SWATCH + 2 * MARGIN;
    }
}

/* Says so at the right end of the axis if the scale is not linear, and returns where that text begins. */
static double draw_scale_note(TlHistogramView *self, GtkSnapshot *snapshot)
{
    double right = get_plot_width(self) + 2 * MARGIN;

    if (!uses_square_root(self))
        return right;
    return right - 2 * MARGIN - draw_label(self, snapshot, _("square-root scale"), 1, get_bottom(self) + 3, 0.6F);
}

static void draw_axis(TlHistogramView *self, GtkSnapshot *snapshot)
{
    double right = draw_scale_note(self, snapshot);
    double width = get_plot_width(self), span = (double)(self->histogram->end - self->histogram->start) + 1;
    TlRuler ruler = {.origin = self->zero, .step = tl_chart_round_time_step(span * TICK_SPACING / width)};
    gint64 first = self->histogram->start;
    GdkRGBA color = tl_palette_get_foreground(GTK_WIDGET(self), 0.6F);

    for (gint64 tick = tl_ruler_get_tick(&ruler, first); (double)(tick - first) < span; tick += ruler.step) {
        float x = (float)round(MARGIN + (double)(tick - first) / span * (width - 1));
        int text_width;

        if (tick < first)
            continue;

        g_autofree char *text = tl_ruler_dup_text(&ruler, tick, ruler.step);
        g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(GTK_WIDGET(self), text);
        pango_layout_get_pixel_size(layout, &text_width, NULL);
        if (x + 3 + (float)text_width > right)
            break;
        tl_draw_box(snapshot, tl_palette_get_foreground(GTK_WIDGET(self), 0.3F), x, get_bottom(self), 1, 7);
        tl_draw_layout(snapshot, layout, color, x + 3, get_bottom(self) + 3);
    }
}

static void snapshot(GtkWidget *widget, GtkSnapshot *snapshot)
{
    TlHistogramView *self = TL_HISTOGRAM_VIEW(widget);
    const TlHistogram *histogram = self->histogram;
    float width = (float)get_plot_width(self);

    tl_draw_box(snapshot, tl_palette_get_foreground(widget, 0.2F), MARGIN, get_bottom(self), width, 1);
    if (!histogram)
        return;
    if (self->has_scale && histogram->highest > 0)
        draw_scale(self, snapshot);
    draw_bars(self, snapshot);
    if (self->has_selection) {
        guint first = MIN(self->anchor, self->reach), last = MAX(self->anchor, self->reach);
        g_autofree char *text = describe(self, first, last);
        float x = get_x(self, first), right = get_x(self, last + 1);

        tl_draw_box(snapshot, tl_palette_get_named(widget, "accent_bg_color", 0.25F), x, 0, right - x,
                    get_bottom(self));
        tl_draw_box(snapshot, tl_palette_get_named(widget, "accent_color", 1), x, 0, 1, get_bottom(self));
        tl_draw_box(snapshot, tl_palette_get_named(widget, "accent_color", 1), right - 1, 0, 1, get_bottom(self));
        draw_label(self, snapshot, text, ((x + right) / 2 - MARGIN) / width, get_bottom(self) + 3, 1);
    } else {
        draw_axis(self, snapshot);
    }
    if (self->cursor >= histogram->start && self->cursor <= histogram->end) {
        double share = (double)(self->cursor - histogram->start) / ((double)(histogram->end - histogram->start) + 1);
        float x = (float)floor(MARGIN + share * width);

        tl_draw_box(snapshot, tl_palette_get_foreground(widget, 0.9F), x, 3, 1, get_bottom(self) - 3);
        tl_draw_box(snapshot, tl_palette_get_foreground(widget, 0.9F), x - 2, 3, 5, 3);
    }
}

static void measure(GtkWidget *widget, GtkOrientation orientation, int for_size, int *minimum, int *natural,
                    int *minimum_baseline, int *natural_baseline)
{
    *minimum = *natural = orientation == GTK_ORIENTATION_VERTICAL
                              ? get_bottom(TL_HISTOGRAM_VIEW(widget)) + 3 + tl_draw_get_line_height(widget) + 3
                              : 100;
}

static gboolean query_tooltip(GtkWidget *widget, int x, int y, gboolean by_keyboard, GtkTooltip *tooltip)
{
    TlHistogramView *self = TL_HISTOGRAM_VIEW(widget);

    if (!self->histogram || self->dragging || by_keyboard)
        return FALSE;

    guint bucket = find_bucket(self, x);
    g_autofree char *heading = describe(self, bucket, bucket);
    g_autoptr(GString) text = g_string_new(heading);

    for (guint series = 0; series < self->histogram->n_series; series++) {
        guint64 count = self->histogram->counts[(gsize)bucket * self->histogram->n_series + series];
        g_autofree char *number = dup_amount(self, count);

        if (count > 0)
            g_string_append_printf(text, "\n%s   %s", number, get_series(self, series)->label);
    }
    gtk_tooltip_set_text(tooltip, text->str);
    return TRUE;
}

static void choose_range(TlHistogramView *self)
{
    gint64 start, end;

    if (tl_histogram_view_get_selection(self, &start, &end))
        g_signal_emit_by_name(self, "range-chosen", start, end);
}

static void on_drag_update(GtkGestureDrag *drag, double dx, double dy, TlHistogramView *self)
{
    double x, y;

    if (!self->histogram || (!self->dragging && fabs(dx) < 4))
        return;
    self->dragging = TRUE;
    gtk_gesture_drag_get_start_point(drag, &x, &y);
    select_buckets(self, find_bucket(self, x), find_bucket(self, x + dx));
}

static void on_drag_end(GtkGestureDrag *drag, double dx, double dy, TlHistogramView *self)
{
    GdkModifierType state = gtk_event_controller_get_current_event_state(GTK_EVENT_CONTROLLER(drag));
    double x, y;

    if (!self->histogram || !gtk_gesture_drag_get_start_point(drag, &x, &y))
        return;
    gtk_widget_grab_focus(GTK_WIDGET(self));
    if (!self->dragging) {
        unselect(self);
        g_signal_emit_by_name(self, "time-chosen",
                              tl_histogram_get_bucket_start(self->histogram, find_bucket(self, x)));
    } else if (!(state & GDK_SHIFT_MASK)) {
        choose_range(self);
    }
    self->dragging = FALSE;
}

static gboolean on_key(GtkEventControllerKey *keys, guint key, guint code, GdkModifierType state, TlHistogramView *self)
{
    if (!self->histogram || state & (GDK_ALT_MASK | GDK_CONTROL_MASK))
        return GDK_EVENT_PROPAGATE;

    guint last = self->histogram->n_buckets - 1, reach = self->has_selection ? self->reach : 0;
    if (key == GDK_KEY_Left || key == GDK_KEY_Right || key == GDK_KEY_Home || key == GDK_KEY_End) {
        if (key == GDK_KEY_Home || key == GDK_KEY_End)
            reach = key == GDK_KEY_Home ? 0 : last;
        else if (self->has_selection)
            reach = key == GDK_KEY_Left ? MAX(reach, 1) - 1 : MIN(reach + 1, last);
        select_buckets(self, state & GDK_SHIFT_MASK && self->has_selection ? self->anchor : reach, reach);
    } else if (self->has_selection && key == GDK_KEY_Return) {
        choose_range(self);
    } else if (self->has_selection && key == GDK_KEY_space) {
        g_signal_emit_by_name(self, "time-chosen", tl_histogram_get_bucket_start(self->histogram, reach));
    } else if (self->has_selection && key == GDK_KEY_Escape) {
        unselect(self);
    } else {
        return GDK_EVENT_PROPAGATE;
    }
    return GDK_EVENT_STOP;
}

static void clear_series(gpointer series)
{
    g_free((char *)((TlHistogramSeries *)series)->label);
}

static void finalize(GObject *object)
{
    TlHistogramView *self = TL_HISTOGRAM_VIEW(object);

    g_clear_pointer(&self->histogram, tl_histogram_free);
    g_array_unref(self->series);
    G_OBJECT_CLASS(tl_histogram_view_parent_class)->finalize(object);
}

static void tl_histogram_view_class_init(TlHistogramViewClass *klass)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

    G_OBJECT_CLASS(klass)->finalize = finalize;
    widget_class->snapshot = snapshot;
    widget_class->measure = measure;
    widget_class->query_tooltip = query_tooltip;
    g_signal_new("range-chosen", TL_TYPE_HISTOGRAM_VIEW, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 2,
                 G_TYPE_INT64, G_TYPE_INT64);
    g_signal_new("time-chosen", TL_TYPE_HISTOGRAM_VIEW, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1,
                 G_TYPE_INT64);
    gtk_widget_class_set_css_name(widget_class, "histogram");
    gtk_widget_class_set_accessible_role(widget_class, GTK_ACCESSIBLE_ROLE_IMG);
}

static void tl_histogram_view_init(TlHistogramView *self)
{
    GtkWidget *widget = GTK_WIDGET(self);
    GtkGesture *drag = gtk_gesture_drag_new();
    GtkEventController *keys = gtk_event_controller_key_new();

    self->cursor = TL_NO_TIME;
    self->series = g_array_new(FALSE, FALSE, sizeof(TlHistogramSeries));
    g_array_set_clear_func(self->series, clear_series);
    gtk_widget_set_focusable(widget, TRUE);
    gtk_widget_set_has_tooltip(widget, TRUE);
    gtk_widget_set_overflow(widget, GTK_OVERFLOW_HIDDEN);
    gtk_widget_set_cursor_from_name(widget, "text");
    g_signal_connect(drag, "drag-update", G_CALLBACK(on_drag_update), self);
    g_signal_connect(drag, "drag-end", G_CALLBACK(on_drag_end), self);
    g_signal_connect(keys, "key-pressed", G_CALLBACK(on_key), self);
    gtk_widget_add_controller(widget, GTK_EVENT_CONTROLLER(drag));
    gtk_widget_add_controller(widget, keys);
}

void tl_histogram_view_show_scale(TlHistogramView *self, const TlTableColumn *measure)
{
    self->has_scale = TRUE;
    self->measure = measure;
    gtk_widget_queue_resize(GTK_WIDGET(self));
}

void tl_histogram_view_set(TlHistogramView *self, const TlHistogram *histogram, const TlHistogramSeries *series)
{
    g_clear_pointer(&self->histogram, tl_histogram_free);
    self->histogram = g_memdup2(histogram, sizeof *histogram);
    self->histogram->names = NULL;
    self->histogram->counts =
        g_memdup2(histogram->counts, sizeof(guint64) * histogram->n_buckets * histogram->n_series);
    self->histogram->totals = g_memdup2(histogram->totals, sizeof(guint64) * histogram->n_buckets);
    g_array_set_size(self->series, 0);
    for (guint i = 0; i < histogram->n_series; i++)
        g_array_append_vals(self->series, &(TlHistogramSeries){g_strdup(series[i].label), series[i].hue}, 1);
    /* A live trace brings new bars in the middle of a drag. */
    if (self->dragging && self->has_selection)
        select_buckets(self, MIN(self->anchor, histogram->n_buckets - 1), MIN(self->reach, histogram->n_buckets - 1));
    else
        unselect(self);
}

void tl_histogram_view_set_baseline(TlHistogramView *self, double level)
{
    self->baseline = level;
    gtk_widget_queue_draw(GTK_WIDGET(self));
}

guint tl_histogram_view_count_buckets(TlHistogramView *self)
{
    return (guint)CLAMP(get_plot_width(self) / BUCKET_WIDTH, 100, 400);
}

void tl_histogram_view_set_cursor(TlHistogramView *self, gint64 time)
{
    self->cursor = time;
    gtk_widget_queue_draw(GTK_WIDGET(self));
}

void tl_histogram_view_set_zero(TlHistogramView *self, gint64 time)
{
    self->zero = time;
    gtk_widget_queue_draw(GTK_WIDGET(self));
}

void tl_histogram_view_select(TlHistogramView *self, gint64 start, gint64 end)
{
    if (self->histogram)
        select_buckets(self, tl_histogram_find_bucket(self->histogram, start),
                       tl_histogram_find_bucket(self->histogram, end));
}

gboolean tl_histogram_view_get_selection(TlHistogramView *self, gint64 *start, gint64 *end)
{
    if (!self->has_selection)
        return FALSE;
    *start = tl_histogram_get_bucket_start(self->histogram, MIN(self->anchor, self->reach));
    *end = tl_histogram_get_bucket_start(self->histogram, MAX(self->anchor, self->reach) + 1) - 1;
    return TRUE;
}
