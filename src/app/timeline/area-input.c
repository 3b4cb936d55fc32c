/* The pointer, the wheel, touch, tooltips, and the keys that move among the rows. */
#include "app/timeline/area-private.h"

#include "base/text.h"

#define DRAG_THRESHOLD 4
#define GRIP 4 /* how near to an edge a press takes hold of it */
#define WHEEL_ZOOM 1.35
#define WHEEL_PAN 0.1
#define PIXELS_PER_NOTCH 40.0 /* of a touchpad */
#define MAX_TIP_LINE 90

static guint get_lane(TlTimelineArea *self, int index, double y)
{
    const TlAreaRow *row = tl_area_get_row(self, index);
    int pitch = tl_paint_get_pitch(row->height, row->track->n_lanes);
    return (guint)MAX((int)y - tl_area_get_row_y(self, index) - TL_STRIP_PADDING, 0) / (guint)pitch;
}

TlPick *tl_area_pick_at(TlTimelineArea *self, double x, double y)
{
    GdkRectangle plot = tl_area_get_plot(self);
    int row = tl_area_find_row_at(self, y);
    if (row < 0 || x < plot.x || x >= plot.x + plot.width)
        return NULL;
    const TlTimelineTrack *track = tl_area_get_row(self, row)->track;
    const TlRowPicture *picture = g_hash_table_lookup(self->pictures, &track->key);
    TlStrip unpainted = {tl_area_get_columns(self)};
    gboolean is_shown = picture != NULL && picture->strip->columns.start == self->range.start &&
                        picture->strip->columns.end == self->range.end && picture->track->kind == track->kind;
    return tl_timeline_pick(self->timeline, track, is_shown ? picture->strip : &unpainted, get_lane(self, row, y),
                            tl_area_get_time(self, x + 0.5));
}

typedef struct {
    TlTimeline *timeline;
    const TlTimelineTrack *track;
    TlStretch range;
    gint64 time;
} Search;

static void search_free(gpointer search)
{
    tl_timeline_unref(((Search *)search)->timeline);
    g_free(search);
}

static gpointer find_event(gpointer input, const TlTask *task, GError **error)
{
    const Search *search = input;
    return tl_timeline_pick_event(search->timeline, search->track, search->range, search->time, task, error);
}

static void choose_event(TlTimelineArea *self, const TlTimelineTrack *track)
{
    g_autofree const char **names = tl_timeline_dup_type_names(self->timeline, track);
    TlTarget target = {.has_event = TRUE, .position = self->pick->position, .type_names = names};
    tl_document_set_cursor(self->document, self->pick->start);
    g_signal_emit_by_name(self, "event-chosen", &target);
}

static void found_event(gpointer owner, gpointer result, gpointer input)
{
    TlTimelineArea *self = owner;
    const Search *search = input;
    int row = tl_area_find_row(self, search->track->key);
    tl_area_set_pick(self, result);
    if (result != NULL && row >= 0 && (self->is_compact || search->track->kind != TL_TRACK_DENSITY))
        choose_event(self, tl_area_get_row(self, row)->track);
}

static const TlJobKind find_job = {find_event, found_event, NULL, search_free, (GDestroyNotify)tl_pick_free};

static void click_plot(TlTimelineArea *self, int row, double x, double y)
{
    const TlTimelineTrack *track = tl_area_get_row(self, row)->track;
    tl_job_drop(self, &find_job);
    if (tl_timeline_track_has_events(track)) {
        Search search = {tl_timeline_ref(self->timeline),
                         track,
                         {tl_area_get_time(self, x - GRIP - 1), tl_area_get_time(self, x + GRIP + 2) + 1},
                         tl_area_get_time(self, x + 0.5)};
        tl_job_start(self, &find_job, NULL, g_memdup2(&search, sizeof search));
        return;
    }
    tl_area_set_pick(self, tl_area_pick_at(self, x, y));
    if (self->pick != NULL && self->pick->has_event)
        choose_event(self, track);
}

static void click_name(TlTimelineArea *self, int row, double x)
{
    const TlTimelineTrack *track = tl_area_get_row(self, row)->track;
    tl_area_set_pick(self, NULL);
    if (x >= tl_area_get_plot(self).x - TL_ICON_SPACE - GRIP)
        tl_area_toggle_pin(self, track);
    else if (tl_area_can_fold(track) && (row >= (int)self->n_pinned || track->n_lanes > 0))
        tl_area_set_unfolded(self, track, !tl_area_is_unfolded(self, track));
}

static gint64 get_overview_time(TlTimelineArea *self, double x)
{
    GdkRectangle plot = tl_area_get_plot(self);
    TlStretch whole = tl_timeline_get_range(self->timeline);
    return tl_columns_get_time(&(TlColumns){whole.start, whole.end, plot.width}, CLAMP(x - plot.x, 0, plot.width));
}

static void click(TlTimelineArea *self, double x, double y)
{
    int row = tl_area_find_row_at(self, y);
    if (row >= 0) {
        tl_area_set_current(self, row, FALSE);
        if (x < tl_area_get_plot(self).x)
            click_name(self, row, x);
        else
            click_plot(self, row, x, y);
    } else if (x >= tl_area_get_plot(self).x && y < tl_area_get_overview_height(self)) {
        gint64 length = self->destination.end - self->destination.start,
               start = get_overview_time(self, x) - length / 2;
        tl_area_set_range(self, (TlStretch){start, start + length}, TRUE);
    } else {
        tl_area_set_pick(self, NULL);
    }
}

/* Whether `x` is on an end of the selection; `other` is then its other end. */
static gboolean is_on_selection_edge(TlTimelineArea *self, double x, gint64 *other)
{
    gint64 start, end;
    if (!tl_area_get_selection(self, &start, &end))
        return FALSE;
    gboolean is_on_end = fabs(tl_area_get_x(self, end) - x) <= GRIP;
    *other = is_on_end ? start : end;
    return is_on_end || fabs(tl_area_get_x(self, start) - x) <= GRIP;
}

static TlDragKind get_drag_kind(TlTimelineArea *self, double x, double y)
{
    GdkRectangle plot = tl_area_get_plot(self);
    if (self->timeline == NULL || x >= plot.x + plot.width)
        return TL_DRAG_NONE;
    if (x < plot.x)
        return x >= plot.x - GRIP ? TL_DRAG_NAMES : TL_DRAG_NONE;
    if (y >= tl_area_get_overview_height(self))
        return TL_DRAG_SELECT;
    TlStretch whole = tl_timeline_get_range(self->timeline);
    gboolean is_zoomed = self->range.start > whole.start || self->range.end < whole.end;
    return is_zoomed && get_overview_time(self, x + GRIP) >= self->range.start &&
                   get_overview_time(self, x - GRIP) <= self->range.end
               ? TL_DRAG_FRAME
               : TL_DRAG_OVERVIEW;
}

static void drag_begin(GtkGestureDrag *gesture, double x, double y, TlTimelineArea *self)
{
    GtkEventController *controller = GTK_EVENT_CONTROLLER(gesture);
    guint button = gtk_gesture_single_get_current_button(GTK_GESTURE_SINGLE(gesture));
    GdkRectangle plot = tl_area_get_plot(self);
    if (self->timeline == NULL || button == GDK_BUTTON_SECONDARY || x >= plot.x + plot.width ||
        gtk_event_controller_get_current_event(controller) == NULL ||
        gdk_event_get_surface(gtk_event_controller_get_current_event(controller)) !=
            gtk_native_get_surface(gtk_widget_get_native(GTK_WIDGET(self)))) {
        /* Denying calls drag_end at once, which must not take this press for a click. */
        self->has_dragged = TRUE;
        gtk_gesture_set_state(GTK_GESTURE(gesture), GTK_EVENT_SEQUENCE_DENIED);
        return;
    }
    gboolean pans = button == GDK_BUTTON_MIDDLE ||
                    gtk_event_controller_get_current_event_state(controller) & GDK_SHIFT_MASK ||
                    (gtk_gesture_single_get_current_sequence(GTK_GESTURE_SINGLE(gesture)) != NULL && y >= plot.y);
    gtk_widget_grab_focus(GTK_WIDGET(self));
    self->drag = pans ? TL_DRAG_PAN : get_drag_kind(self, x, y);
    self->has_dragged = FALSE;
    self->range_before = self->range;
    self->scroll_before = gtk_adjustment_get_value(self->scroll);
    if (self->drag != TL_DRAG_SELECT)
        self->anchor = get_overview_time(self, x);
    else if (!is_on_selection_edge(self, x, &self->anchor))
        self->anchor = tl_area_get_time(self, x);
}

static void drag_update(GtkGestureDrag *gesture, double dx, double dy, TlTimelineArea *self)
{
    double x, y;
    gtk_gesture_drag_get_start_point(gesture, &x, &y);
    self->has_dragged |= hypot(dx, dy) >= DRAG_THRESHOLD;
    if (!self->has_dragged)
        return;
    if (self->drag == TL_DRAG_SELECT) {
        self->reach = tl_area_get_time(self, x + dx);
        gtk_widget_queue_draw(GTK_WIDGET(self));
    } else if (self->drag == TL_DRAG_PAN) {
        tl_area_pan(self, self->range_before, -dx / tl_area_get_plot(self).width, FALSE);
        gtk_adjustment_set_value(self->scroll, self->scroll_before - dy);
    } else if (self->drag == TL_DRAG_FRAME) {
        gint64 shift = get_overview_time(self, x + dx) - self->anchor;
        tl_area_set_range(self, (TlStretch){self->range_before.start + shift, self->range_before.end + shift}, FALSE);
    } else if (self->drag == TL_DRAG_OVERVIEW) {
        gint64 reach = get_overview_time(self, x + dx);
        tl_area_set_range(self, (TlStretch){MIN(self->anchor, reach), MAX(self->anchor, reach)}, FALSE);
    } else if (self->drag == TL_DRAG_NAMES) {
        tl_area_set_names_width(self, (int)(x + dx));
    }
}

static void drag_end(GtkGestureDrag *gesture, double dx, double dy, TlTimelineArea *self)
{
    double x, y;
    gtk_gesture_drag_get_start_point(gesture, &x, &y);
    drag_update(gesture, dx, dy, self);
    TlDragKind kind = self->drag;
    self->drag = TL_DRAG_NONE;
    gtk_widget_queue_draw(GTK_WIDGET(self));
    if (!self->has_dragged) {
        click(self, x, y);
    } else if (kind == TL_DRAG_SELECT && self->anchor != self->reach) {
        tl_area_set_pick(self, NULL);
        tl_view_set_selection(self->view, self->anchor, self->reach);
    }
}

static void drag_cancel(TlTimelineArea *self)
{
    self->drag = TL_DRAG_NONE;
    self->has_dragged = TRUE;
}

static double get_share(TlTimelineArea *self, double x)
{
    GdkRectangle plot = tl_area_get_plot(self);
    return (x - plot.x) / plot.width;
}

static void pinch_begin(TlTimelineArea *self)
{
    drag_cancel(self);
    self->range_before = self->range;
}

static void pinch(GtkGesture *gesture, double scale, TlTimelineArea *self)
{
    double x, y;
    if (self->timeline != NULL && scale > 0 && gtk_gesture_get_bounding_box_center(gesture, &x, &y))
        tl_area_zoom(self, self->range_before, scale, get_share(self, x), FALSE);
}

static gboolean scroll(GtkEventControllerScroll *controller, double dx, double dy, TlTimelineArea *self)
{
    GdkModifierType state = gtk_event_controller_get_current_event_state(GTK_EVENT_CONTROLLER(controller));
    gboolean is_wheel = gtk_event_controller_scroll_get_unit(controller) == GDK_SCROLL_UNIT_WHEEL;
    double notch = is_wheel ? 1 : PIXELS_PER_NOTCH;
    if (self->timeline == NULL)
        return FALSE;
    if (state & (GDK_CONTROL_MASK | GDK_SHIFT_MASK))
        gtk_widget_grab_focus(GTK_WIDGET(self));
    if (state & GDK_CONTROL_MASK)
        tl_area_zoom(self, self->destination, pow(WHEEL_ZOOM, -dy / notch), get_share(self, self->pointer_x), is_wheel);
    else if (state & GDK_SHIFT_MASK || fabs(dx) > fabs(dy))
        tl_area_pan(self, self->destination, (fabs(dx) > fabs(dy) ? dx : dy) / notch * WHEEL_PAN, is_wheel);
    else
        gtk_adjustment_set_value(self->scroll, gtk_adjustment_get_value(self->scroll) +
                                                   dy / notch * gtk_adjustment_get_step_increment(self->scroll));
    return TRUE;
}

static void move_pointer(TlTimelineArea *self, double x, double y)
{
    gint64 other;
    TlDragKind kind = self->drag != TL_DRAG_NONE ? self->drag : get_drag_kind(self, x, y);
    int hovered = x >= 0 && x < tl_area_get_plot(self).x ? tl_area_find_row_at(self, y) : -1;
    gboolean resizes = kind == TL_DRAG_NAMES || (kind == TL_DRAG_SELECT && is_on_selection_edge(self, x, &other));
    const char *name = resizes ? "col-resize" : kind == TL_DRAG_FRAME || kind == TL_DRAG_PAN ? "grab" : "default";
    GdkCursor *cursor = gtk_widget_get_cursor(GTK_WIDGET(self));
    if (cursor == NULL || g_strcmp0(gdk_cursor_get_name(cursor), name) != 0)
        gtk_widget_set_cursor_from_name(GTK_WIDGET(self), name);
    if (hovered != self->hovered)
        tl_area_redraw_names(self);
    if (x != self->pointer_x || y != self->pointer_y)
        gtk_widget_queue_draw(GTK_WIDGET(self));
    self->hovered = hovered;
    self->pointer_x = x;
    self->pointer_y = y;
}

static void leave(TlTimelineArea *self)
{
    move_pointer(self, -1, -1);
}

static void append_line(GString *tip, const char *text)
{
    g_autofree char *line = tl_text_dup_line(text, MAX_TIP_LINE);
    g_string_append(tip, line);
}

static gboolean query_tooltip(TlTimelineArea *self, int x, int y, gboolean by_keyboard, GtkTooltip *tooltip)
{
    int row = tl_area_find_row_at(self, y);
    if (by_keyboard || row < 0 || self->drag != TL_DRAG_NONE)
        return FALSE;
    g_autoptr(GString) tip = g_string_new(NULL);
    g_autoptr(TlPick) pick = tl_area_pick_at(self, x, y);
    if (pick != NULL) {
        g_auto(GStrv) facts = tl_timeline_area_list_facts(self, pick);
        append_line(tip, pick->title);
        for (char **fact = facts; *fact != NULL; fact += 2) {
            g_autofree char *line = g_strdup_printf(_("%s: %s"), fact[0], fact[1]);
            append_line(g_string_append_c(tip, '\n'), line);
        }
    } else if (x < tl_area_get_plot(self).x) {
        const TlTimelineTrack *track = tl_area_get_row(self, row)->track;
        g_string_printf(tip, "%s%s%s", track->name, *track->note != '\0' ? "\n" : "", track->note);
    }
    gtk_tooltip_set_text(tooltip, tip->str);
    gtk_tooltip_set_tip_area(
        tooltip, &(GdkRectangle){x - 12, tl_area_get_row_y(self, row), 24, tl_area_get_row(self, row)->height});
    return tip->len > 0;
}

static void move_sideways(TlTimelineArea *self, gboolean inwards)
{
    const TlTimelineTrack *track = tl_area_get_current_track(self);
    if (tl_area_can_fold(track) && tl_area_is_unfolded(self, track) != inwards)
        tl_area_set_unfolded(self, track, inwards);
    else if (!inwards && track->parent != NULL && tl_area_find_row(self, track->parent->key) >= 0)
        tl_area_set_current(self, tl_area_find_row(self, track->parent->key), TRUE);
}

static gboolean key_pressed(TlTimelineArea *self, guint key, guint code, GdkModifierType state)
{
    int page = MAX(tl_area_get_plot(self).height / 26, 1), last = (int)self->rows->len - 1;
    int step = key == GDK_KEY_Down        ? 1
               : key == GDK_KEY_Up        ? -1
               : key == GDK_KEY_Page_Down ? page
               : key == GDK_KEY_Page_Up   ? -page
                                          : 0;
    if (last < 0 || state & (GDK_CONTROL_MASK | GDK_ALT_MASK) || !gtk_widget_is_focus(GTK_WIDGET(self)))
        return FALSE;
    if (step != 0) {
        tl_area_set_pick(self, NULL);
        tl_area_set_current(self, CLAMP(self->current + step, 0, last), TRUE);
    } else if ((key == GDK_KEY_Left || key == GDK_KEY_Right) && self->current >= 0) {
        move_sideways(self, key == GDK_KEY_Right);
    } else if (key == GDK_KEY_Return || key == GDK_KEY_KP_Enter) {
        gtk_widget_activate_action(GTK_WIDGET(self), "timeline.show", "s", "");
    } else {
        return FALSE;
    }
    return TRUE;
}

void tl_area_init_input(TlTimelineArea *self)
{
    GtkWidget *widget = GTK_WIDGET(self);
    GtkGesture *drag = gtk_gesture_drag_new();
    gtk_gesture_single_set_button(GTK_GESTURE_SINGLE(drag), 0);
    g_signal_connect(drag, "drag-begin", G_CALLBACK(drag_begin), self);
    g_signal_connect(drag, "drag-update", G_CALLBACK(drag_update), self);
    g_signal_connect(drag, "drag-end", G_CALLBACK(drag_end), self);
    g_signal_connect_swapped(drag, "cancel", G_CALLBACK(drag_cancel), self);
    gtk_widget_add_controller(widget, GTK_EVENT_CONTROLLER(drag));

    GtkGesture *zoom = gtk_gesture_zoom_new();
    g_signal_connect_swapped(zoom, "begin", G_CALLBACK(pinch_begin), self);
    g_signal_connect(zoom, "scale-changed", G_CALLBACK(pinch), self);
    gtk_widget_add_controller(widget, GTK_EVENT_CONTROLLER(zoom));

    GtkEventController *wheel = gtk_event_controller_scroll_new(GTK_EVENT_CONTROLLER_SCROLL_BOTH_AXES);
    g_signal_connect(wheel, "scroll", G_CALLBACK(scroll), self);
    gtk_widget_add_controller(widget, wheel);

    GtkEventController *motion = gtk_event_controller_motion_new();
    g_signal_connect_swapped(motion, "enter", G_CALLBACK(move_pointer), self);
    g_signal_connect_swapped(motion, "motion", G_CALLBACK(move_pointer), self);
    g_signal_connect_swapped(motion, "leave", G_CALLBACK(leave), self);
    gtk_widget_add_controller(widget, motion);

    GtkEventController *keys = gtk_event_controller_key_new();
    g_signal_connect_swapped(keys, "key-pressed", G_CALLBACK(key_pressed), self);
    gtk_widget_add_controller(widget, keys);

    gtk_widget_set_has_tooltip(widget, TRUE);
    g_signal_connect(self, "query-tooltip", G_CALLBACK(query_tooltip), NULL);
}
