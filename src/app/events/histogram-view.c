#include "app/events/histogram-view.h"

#include "analysis/chart.h"
#include "app/chart/draw.h"
#include "app/chart/ruler.h"
#include "base/text.h"

#include <math.h>

enum {
    BARS_HEIGHT = 44,
    MARGIN = 8,
    LABELS_TOP = MARGIN + BARS_HEIGHT + 3,
    BUCKET_WIDTH = 6,
    SPIKE_RATIO = 12,
    TICK_SPACING = 100, /* at least */
};

struct _TlHistogramView {
    GtkWidget parent_instance;

    TlHistogram *histogram;
    TlTrace *trace;
    const TlTypeColors *colors;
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

static const char *get_series_name(TlHistogramView *self, guint series)
{
    guint32 name = self->histogram->names[series];

    return name == TL_NO_NAME ? NULL : tl_trace_get_name(self->trace, name)->name;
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
    g_autofree char *count = tl_text_dup_count(total);
    g_autofree char *per_second =
        rate < 100 ? g_strdup_printf("%.3g", rate) : tl_text_dup_count(llround(MIN(rate, 1e18)));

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
static gboolean has_spike(const TlHistogram *histogram)
{
    guint n_low = 0, n_filled = 0;

    for (guint bucket = 0; bucket < histogram->n_buckets; bucket++) {
        n_filled += histogram->totals[bucket] > 0;
        n_low += histogram->totals[bucket] > 0 && histogram->totals[bucket] < histogram->highest / SPIKE_RATIO;
    }
    return n_low > n_filled / 2;
}

/* `align` is 0 for the left and 1 for the right. */
static void draw_label(TlHistogramView *self, GtkSnapshot *snapshot, const char *text, double align, int y, float alpha)
{
    g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(GTK_WIDGET(self), text);
    int width;

    tl_draw_limit_width(layout, (int)get_plot_width(self));
    pango_layout_get_pixel_size(layout, &width, NULL);
    tl_draw_layout(snapshot, layout, tl_palette_get_foreground(GTK_WIDGET(self), alpha),
                   MARGIN + align * (get_plot_width(self) - width), y);
}

static void draw_bars(TlHistogramView *self, GtkSnapshot *snapshot)
{
    const TlHistogram *histogram = self->histogram;
    gboolean is_rooted = has_spike(histogram);

    if (is_rooted)
        draw_label(self, snapshot, _("square-root scale"), 0.5, 2, 0.5F);

    g_autofree GdkRGBA *colors = g_new(GdkRGBA, histogram->n_series);
    for (guint series = 0; series < histogram->n_series; series++)
        colors[series] = tl_palette_get(tl_type_colors_find(self->colors, get_series_name(self, series)));
    for (guint bucket = 0; bucket < histogram->n_buckets; bucket++) {
        guint64 total = histogram->totals[bucket], sum = 0;
        float x = get_x(self, bucket), width = get_x(self, bucket + 1) - x, below = 0;

        if (total == 0)
            continue;

        /* A lone event stays visible beside a million. */
        double share = (double)total / (double)histogram->highest;
        double height = MAX(2, (is_rooted ? sqrt(share) : share) * BARS_HEIGHT);
        for (guint series = 0; series < histogram->n_series; series++) {
            sum += histogram->counts[(gsize)bucket * histogram->n_series + series];

            float top = (float)round(height * (double)sum / (double)total);
            tl_draw_box(snapshot, colors[series], x, MARGIN + BARS_HEIGHT - top, width > 3 ? width - 1 : MAX(width, 1),
                        top - below);
            below = top;
        }
    }
}

static void draw_axis(TlHistogramView *self, GtkSnapshot *snapshot)
{
    double width = get_plot_width(self), span = (double)(self->histogram->end - self->histogram->start) + 1;
    TlRuler ruler = {.origin = self->zero, .step = tl_chart_round_step(span * TICK_SPACING / width)};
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
        tl_draw_box(snapshot, tl_palette_get_foreground(GTK_WIDGET(self), 0.3F), x, MARGIN + BARS_HEIGHT, 1, 7);
        if (x + 3 + (float)text_width > width + 2 * MARGIN)
            break;
        tl_draw_layout(snapshot, layout, color, x + 3, LABELS_TOP);
    }
}

static void snapshot(GtkWidget *widget, GtkSnapshot *snapshot)
{
    TlHistogramView *self = TL_HISTOGRAM_VIEW(widget);
    const TlHistogram *histogram = self->histogram;
    float width = (float)get_plot_width(self);

    tl_draw_box(snapshot, tl_palette_get_foreground(widget, 0.2F), MARGIN, MARGIN + BARS_HEIGHT, width, 1);
    if (!histogram)
        return;
    draw_bars(self, snapshot);
    if (self->has_selection) {
        guint first = MIN(self->anchor, self->reach), last = MAX(self->anchor, self->reach);
        g_autofree char *text = describe(self, first, last);
        float x = get_x(self, first), right = get_x(self, last + 1);

        tl_draw_box(snapshot, tl_palette_get_named(widget, "accent_bg_color", 0.25F), x, 0, right - x,
                    MARGIN + BARS_HEIGHT);
        tl_draw_box(snapshot, tl_palette_get_named(widget, "accent_color", 1), x, 0, 1, MARGIN + BARS_HEIGHT);
        tl_draw_box(snapshot, tl_palette_get_named(widget, "accent_color", 1), right - 1, 0, 1, MARGIN + BARS_HEIGHT);
        draw_label(self, snapshot, text, ((x + right) / 2 - MARGIN) / width, LABELS_TOP, 1);
    } else {
        draw_axis(self, snapshot);
    }
    if (self->cursor >= histogram->start && self->cursor <= histogram->end) {
        double share = (double)(self->cursor - histogram->start) / ((double)(histogram->end - histogram->start) + 1);
        float x = (float)floor(MARGIN + share * width);

        tl_draw_box(snapshot, tl_palette_get_foreground(widget, 0.9F), x, 3, 1, MARGIN + BARS_HEIGHT - 3);
        tl_draw_box(snapshot, tl_palette_get_foreground(widget, 0.9F), x - 2, 3, 5, 3);
    }
}

static void measure(GtkWidget *widget, GtkOrientation orientation, int for_size, int *minimum, int *natural,
                    int *minimum_baseline, int *natural_baseline)
{
    *minimum = *natural =
        orientation == GTK_ORIENTATION_VERTICAL ? LABELS_TOP + tl_draw_get_line_height(widget) + 3 : 100;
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
        g_autofree char *number = tl_text_dup_count(count);
        const char *name = get_series_name(self, series);

        if (count > 0)
            g_string_append_printf(text, "\n%s   %s", number, name ? name : _("Other types"));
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

static void finalize(GObject *object)
{
    TlHistogramView *self = TL_HISTOGRAM_VIEW(object);

    g_clear_pointer(&self->histogram, tl_histogram_free);
    g_clear_pointer(&self->trace, tl_trace_unref);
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

void tl_histogram_view_set(TlHistogramView *self, TlHistogram *histogram, TlTrace *trace, const TlTypeColors *colors)
{
    g_autoptr(TlTrace) old = self->trace;

    g_clear_pointer(&self->histogram, tl_histogram_free);
    self->histogram = histogram;
    self->trace = tl_trace_ref(trace);
    self->colors = colors;
    /* A live trace brings new bars in the middle of a drag. */
    if (self->dragging && self->has_selection)
        select_buckets(self, MIN(self->anchor, histogram->n_buckets - 1), MIN(self->reach, histogram->n_buckets - 1));
    else
        unselect(self);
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
