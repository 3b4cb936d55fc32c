/* The pointer and the keys on a scatter. */
#include "app/chart/scatter-private.h"

#include <math.h>

enum {
    CLICK_RADIUS = 9,  /* how near a click must come to a point */
    FLAT_DRAG = 12,    /* a drag that rises less than this chooses times alone */
    KEY_STEPS = 50,    /* across the plot */
    MIN_SPAN_NS = 1000 /* ns in sight */
};

static double get_share(TlScatter *self, double x)
{
    return CLAMP((x - self->plot.origin.x) / self->plot.size.width, 0, 1);
}

static double get_span(TlScatter *self)
{
    return (double)self->end - (double)self->start;
}

static gint64 get_time(TlScatter *self, double share)
{
    return share >= 1 ? self->end : self->start + (gint64)(share * get_span(self));
}

/* Beyond the plot there is no bound. */
static gint64 get_value(TlScatter *self, double y)
{
    double height = 1 - (y - self->plot.origin.y) / self->plot.size.height;

    return height <= 0 || height >= 1 ? TL_NO_TIME : tl_chart_get_value(self->chart, height);
}

static const TlChartPoint *find_point(TlScatter *self, double x, double y)
{
    const TlChartPoint *nearest = NULL;
    double least = CLICK_RADIUS;

    for (guint i = 0; self->drawn && i < self->drawn->len; i++) {
        const TlChartPoint *point = &g_array_index(self->drawn, TlChartPoint, i);
        graphene_point_t at = tl_scatter_locate(self, point);
        double distance = hypot(at.x - x, at.y - y);

        if (distance <= least) {
            least = distance;
            nearest = point;
        }
    }
    return nearest;
}

gboolean tl_scatter_query_tooltip(GtkWidget *widget, int x, int y, gboolean by_keyboard, GtkTooltip *tooltip)
{
    TlScatter *self = TL_SCATTER(widget);
    const TlChartPoint *point = by_keyboard || self->is_selecting ? NULL : find_point(self, x, y);
    g_autofree char *text = NULL;

    if (point)
        g_signal_emit_by_name(self, "describe-point", point->id, &text);
    gtk_tooltip_set_text(tooltip, text);
    return text != NULL;
}

static void select_times(TlScatter *self, double anchor, double moving_end)
{
    self->anchor = anchor;
    self->moving_end = moving_end;
    self->selection = (TlScatterBox){get_time(self, MIN(anchor, moving_end)), get_time(self, MAX(anchor, moving_end)),
                                     TL_NO_TIME, TL_NO_TIME};
    self->is_selecting = TRUE;
    gtk_widget_queue_draw(GTK_WIDGET(self));
}

static void cancel_selection(TlScatter *self)
{
    self->is_selecting = FALSE;
    gtk_widget_queue_draw(GTK_WIDGET(self));
}

static void choose_box(TlScatter *self, TlScatterBox box)
{
    cancel_selection(self);
    g_signal_emit_by_name(self, "box-chosen", &box);
}

static void on_drag_begin(TlScatter *self)
{
    gtk_widget_grab_focus(GTK_WIDGET(self));
    cancel_selection(self);
}

static void on_drag_update(GtkGestureDrag *drag, double dx, double dy, TlScatter *self)
{
    double x, y;

    if (!self->chart || (!self->is_selecting && fabs(dx) < 4) || !gtk_gesture_drag_get_start_point(drag, &x, &y))
        return;
    select_times(self, get_share(self, x), get_share(self, x + dx));
    if (self->bounds_values && fabs(dy) >= FLAT_DRAG) {
        self->selection.high = get_value(self, MIN(y, y + dy));
        self->selection.low = get_value(self, MAX(y, y + dy));
    }
}

static void on_drag_end(GtkGestureDrag *drag, double dx, double dy, TlScatter *self)
{
    double x, y;

    if (!self->chart || !gtk_gesture_drag_get_start_point(drag, &x, &y))
        return;

    const TlChartPoint *point = find_point(self, x, y);
    if (self->is_selecting && self->selection.start < self->selection.end)
        choose_box(self, self->selection);
    else if (point)
        g_signal_emit_by_name(self, "point-chosen", point->id);
    else
        choose_box(self, TL_SCATTER_NO_BOX);
}

/* Shows `span` ns from `start`, moved as far as needed to stay within the chart's times. */
static void show_times(TlScatter *self, gint64 start, double span)
{
    if (span >= (double)self->chart->end - (double)self->chart->start) {
        self->start = self->chart->start;
        self->end = self->chart->end;
    } else {
        self->start = CLAMP(start, self->chart->start, self->chart->end - (gint64)span);
        self->end = self->start + (gint64)span;
    }
    self->is_selecting = FALSE;
    tl_scatter_redraw(GTK_WIDGET(self));
}

/* Multiplies the span in sight by `factor`, keeping the time at `share` of the width in place. */
static void zoom(TlScatter *self, double share, double factor)
{
    double span = MIN(MAX(get_span(self) * factor, MIN_SPAN_NS), (double)self->chart->end - (double)self->chart->start);

    show_times(self, get_time(self, share) - (gint64)(share * span), span);
}

static void pan(TlScatter *self, double share)
{
    show_times(self, self->start + (gint64)(share * get_span(self)), get_span(self));
}

static void on_motion(TlScatter *self, double x, double y)
{
    self->pointer_x = x;
}

static gboolean on_scroll(GtkEventController *wheel, double dx, double dy, TlScatter *self)
{
    GdkModifierType state = gtk_event_controller_get_current_event_state(wheel);

    if (!self->chart || !(state & (GDK_CONTROL_MASK | GDK_SHIFT_MASK)))
        return GDK_EVENT_PROPAGATE;
    gtk_widget_grab_focus(GTK_WIDGET(self));
    if (state & GDK_CONTROL_MASK)
        zoom(self, get_share(self, self->pointer_x), pow(1.4, CLAMP(dy, -4, 4)));
    else
        pan(self, CLAMP(dy, -4, 4) / 10);
    return GDK_EVENT_STOP;
}

static gboolean on_key(GtkEventControllerKey *keys, guint key, guint code, GdkModifierType state, TlScatter *self)
{
    if (!self->chart || state & (GDK_ALT_MASK | GDK_CONTROL_MASK))
        return GDK_EVENT_PROPAGATE;

    double moving_end = self->is_selecting ? self->moving_end : 0;
    if (key == GDK_KEY_Left || key == GDK_KEY_Right || key == GDK_KEY_Home || key == GDK_KEY_End) {
        double step = key == GDK_KEY_Home  ? -1
                      : key == GDK_KEY_End ? 1
                                           : (key == GDK_KEY_Left ? -1.0 : 1.0) / KEY_STEPS;
        double moved = CLAMP(moving_end + step, 0, 1);

        select_times(self, !(state & GDK_SHIFT_MASK) ? moved : self->is_selecting ? self->anchor : 0, moved);
    } else if ((key == GDK_KEY_Return || key == GDK_KEY_KP_Enter) && self->is_selecting &&
               self->selection.start < self->selection.end) {
        choose_box(self, self->selection);
    } else if (key == GDK_KEY_Escape && self->is_selecting) {
        cancel_selection(self);
    } else if (key == GDK_KEY_Page_Up || key == GDK_KEY_Page_Down) {
        pan(self, key == GDK_KEY_Page_Up ? -0.5 : 0.5);
    } else if (key == GDK_KEY_plus || key == GDK_KEY_equal || key == GDK_KEY_minus || key == GDK_KEY_0) {
        zoom(self, self->is_selecting ? moving_end : 0.5, key == GDK_KEY_0 ? INFINITY : key == GDK_KEY_minus ? 2 : 0.5);
    } else {
        return GDK_EVENT_PROPAGATE;
    }
    return GDK_EVENT_STOP;
}

void tl_scatter_init_input(TlScatter *self)
{
    GtkEventController *drag = GTK_EVENT_CONTROLLER(gtk_gesture_drag_new());
    GtkEventController *keys = gtk_event_controller_key_new();
    GtkEventController *motion = gtk_event_controller_motion_new();
    GtkEventController *wheel = gtk_event_controller_scroll_new(GTK_EVENT_CONTROLLER_SCROLL_VERTICAL);

    g_signal_connect_swapped(drag, "drag-begin", G_CALLBACK(on_drag_begin), self);
    g_signal_connect(drag, "drag-update", G_CALLBACK(on_drag_update), self);
    g_signal_connect(drag, "drag-end", G_CALLBACK(on_drag_end), self);
    g_signal_connect(keys, "key-pressed", G_CALLBACK(on_key), self);
    g_signal_connect_swapped(motion, "motion", G_CALLBACK(on_motion), self);
    g_signal_connect(wheel, "scroll", G_CALLBACK(on_scroll), self);
    gtk_widget_add_controller(GTK_WIDGET(self), drag);
    gtk_widget_add_controller(GTK_WIDGET(self), keys);
    gtk_widget_add_controller(GTK_WIDGET(self), motion);
    gtk_widget_add_controller(GTK_WIDGET(self), wheel);
}
