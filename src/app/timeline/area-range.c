/* The stretch of time that is in sight. */
#include "app/timeline/area-private.h"

#define SHORTEST_NS 2000
#define ANIMATION_US 45000.0 /* the time in which the animation goes two thirds of the way */
#define REPAINT_TIMEOUT_MS 50
#define REST_MS 150
#define FRAME_MARGIN 0.08

static gint64 get_length(TlStretch range)
{
    return range.end - range.start;
}

TlColumns tl_area_get_columns(TlTimelineArea *self)
{
    return (TlColumns){self->range.start, self->range.end, tl_area_get_plot(self).width};
}

double tl_area_get_x(TlTimelineArea *self, gint64 time)
{
    TlColumns columns = tl_area_get_columns(self);
    return tl_area_get_plot(self).x + tl_columns_place(&columns, time);
}

gint64 tl_area_get_time(TlTimelineArea *self, double x)
{
    TlColumns columns = tl_area_get_columns(self);
    x -= tl_area_get_plot(self).x;
    return MIN(tl_columns_get_time(&columns, CLAMP(x, 0, columns.count)), columns.end - 1);
}

static gboolean come_to_rest(gpointer data)
{
    TlTimelineArea *self = data;
    self->settle_timeout = 0;
    g_signal_emit_by_name(self, "range-changed");
    return G_SOURCE_REMOVE;
}

static gboolean show_next(gpointer data)
{
    TlTimelineArea *self = data;
    self->repaint_timeout = 0;
    self->pictures_are_behind = TRUE;
    self->range = self->next;
    gtk_widget_queue_draw(GTK_WIDGET(self));
    return G_SOURCE_REMOVE;
}

void tl_area_show_painted_range(TlTimelineArea *self, TlStretch painted)
{
    if (self->pictures_are_behind)
        return;
    self->range = painted;
    g_clear_handle_id(&self->repaint_timeout, g_source_remove);
    if (painted.start != self->next.start || painted.end != self->next.end)
        self->repaint_timeout = g_timeout_add(REPAINT_TIMEOUT_MS, show_next, self);
}

/* New pictures are nearly always ready within a frame. Waiting for them avoids showing the old ones stretched. */
static void show_range(TlTimelineArea *self, TlStretch range)
{
    self->next = range;
    g_clear_handle_id(&self->settle_timeout, g_source_remove);
    self->settle_timeout = g_timeout_add(REST_MS, come_to_rest, self);
    if (self->repaint_timeout == 0)
        self->repaint_timeout = g_timeout_add(REPAINT_TIMEOUT_MS, show_next, self);
    tl_area_repaint(self);
}

static gboolean animate(GtkWidget *widget, GdkFrameClock *clock, gpointer unused)
{
    TlTimelineArea *self = TL_TIMELINE_AREA(widget);
    gint64 now = gdk_frame_clock_get_frame_time(clock);
    double left = exp((double)MIN(self->animation_time - now, 0) / ANIMATION_US);
    double start = (double)(self->next.start - self->destination.start) * left;
    double end = (double)(self->next.end - self->destination.end) * left;
    self->animation_time = now;
    if (MAX(fabs(start), fabs(end)) > (double)get_length(self->destination) / 400) {
        gint64 first = self->destination.start + (gint64)start;
        show_range(self, (TlStretch){first, MAX(self->destination.end + (gint64)end, first + 1)});
        return G_SOURCE_CONTINUE;
    }
    self->animation = 0;
    show_range(self, self->destination);
    return G_SOURCE_REMOVE;
}

void tl_area_set_range(TlTimelineArea *self, TlStretch range, gboolean animates)
{
    GtkWidget *widget = GTK_WIDGET(self);
    TlStretch whole = tl_timeline_get_range(self->timeline);
    gint64 length = MIN(MAX(get_length(range), SHORTEST_NS), get_length(whole));
    gint64 start = CLAMP(range.start, whole.start, whole.end - length);
    gboolean is_enabled;
    g_object_get(gtk_widget_get_settings(widget), "gtk-enable-animations", &is_enabled, NULL);
    self->destination = (TlStretch){start, start + length};
    tl_area_update_actions(self);
    if (animates && is_enabled && gtk_widget_get_mapped(widget)) {
        if (self->animation == 0) {
            self->animation_time = g_get_monotonic_time();
            self->animation = gtk_widget_add_tick_callback(widget, animate, NULL, NULL);
        }
        return;
    }
    if (self->animation != 0)
        gtk_widget_remove_tick_callback(widget, self->animation);
    self->animation = 0;
    show_range(self, self->destination);
}

/* The time at `share` of the width stays where it is. */
void tl_area_zoom(TlTimelineArea *self, TlStretch from, double factor, double share, gboolean animates)
{
    double whole = (double)get_length(tl_timeline_get_range(self->timeline));
    gint64 length = (gint64)MIN(MAX((double)get_length(from) / factor, SHORTEST_NS), whole * 1.01);
    gint64 start = from.start + (gint64)((double)(get_length(from) - length) * CLAMP(share, 0, 1));
    tl_area_set_range(self, (TlStretch){start, start + length}, animates);
}

void tl_area_pan(TlTimelineArea *self, TlStretch from, double share, gboolean animates)
{
    double whole = (double)get_length(tl_timeline_get_range(self->timeline));
    gint64 shift = (gint64)CLAMP((double)get_length(from) * share, -whole, whole);
    tl_area_set_range(self, (TlStretch){from.start + shift, from.end + shift}, animates);
}

void tl_area_frame(TlTimelineArea *self, gint64 start, gint64 end)
{
    TlStretch whole = tl_timeline_get_range(self->timeline);
    start = CLAMP(start, whole.start, whole.end);
    end = CLAMP(end, start, whole.end);
    gint64 margin = MAX((gint64)((double)(end - start) * FRAME_MARGIN), (SHORTEST_NS - (end - start)) / 2);
    tl_area_set_range(self, (TlStretch){start - margin, end + margin}, TRUE);
}

void tl_area_reveal_time(TlTimelineArea *self, gint64 time)
{
    gint64 start = time - get_length(self->destination) / 2;
    if (time < self->destination.start || time >= self->destination.end)
        tl_area_set_range(self, (TlStretch){start, start + get_length(self->destination)}, TRUE);
}

gboolean tl_area_is_at_end(TlTimelineArea *self)
{
    return self->timeline == NULL || self->destination.end >= tl_timeline_get_range(self->timeline).end;
}

/* After the trace has grown: a view of the whole trace still shows all of it, and a view of its end moves to the new
 * end. */
void tl_area_follow(TlTimelineArea *self, TlStretch old_whole)
{
    TlStretch whole = tl_timeline_get_range(self->timeline), range = self->destination;
    if (range.end >= old_whole.end && self->drag == TL_DRAG_NONE)
        range = (TlStretch){range.start <= old_whole.start ? whole.start : whole.end - get_length(range), whole.end};
    tl_area_set_range(self, range, self->animation != 0);
    self->range = self->next;
}
