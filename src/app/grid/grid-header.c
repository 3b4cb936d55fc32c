/* The row of column titles: a click sorts, a drag moves a column, and a drag of an edge resizes it. */
#include "app/grid/grid-private.h"

#include "app/widgets/widgets.h"

#include <math.h>

enum {
    GRIP = 5, /* how near an edge the pointer must be */
    DRAG_THRESHOLD = 8,
};

typedef enum {
    IDLE,
    PRESSED,
    RESIZING,
    MOVING,
} Gesture;

#define TL_TYPE_GRID_HEADER (tl_grid_header_get_type())
G_DECLARE_FINAL_TYPE(TlGridHeader, tl_grid_header, TL, GRID_HEADER, GtkWidget)

struct _TlGridHeader {
    GtkWidget parent_instance;

    TlGrid *grid;
    Gesture gesture;
    guint place; /* of the column that the gesture began on */
    double start_x;
    int start_width;
    double offset;
};

G_DEFINE_FINAL_TYPE(TlGridHeader, tl_grid_header, GTK_TYPE_WIDGET)

/* The columns can be replaced during a gesture. */
static TlGridTrack *get_held_track(TlGridHeader *self)
{
    return self->gesture != IDLE && self->place < self->grid->shown->len ? tl_grid_get_track(self->grid, self->place)
                                                                         : NULL;
}

static gboolean find_edge(TlGridHeader *self, double x, guint *place)
{
    for (guint i = 0; i < self->grid->shown->len; i++) {
        const TlGridTrack *track = tl_grid_get_track(self->grid, i);

        if (fabs(track->x + track->width - tl_grid_get_scroll_x(self->grid) - x) <= GRIP) {
            *place = i;
            return TRUE;
        }
    }
    return FALSE;
}

/* Clicks go round: one way, the other way, unsorted. */
static void cycle_sort(TlGrid *grid, const TlGridTrack *track)
{
    gboolean first = (track->flags & TL_GRID_DESCENDING_FIRST) != 0;

    if (!(track->flags & TL_GRID_SORTABLE))
        return;
    if (grid->sort_column != track->number)
        tl_grid_choose_sort(grid, track->number, first);
    else if (grid->sort_descending == first)
        tl_grid_choose_sort(grid, track->number, !first);
    else
        tl_grid_choose_sort(grid, TL_GRID_NO_COLUMN, FALSE);
}

static void on_drag_begin(GtkGestureDrag *drag, double x, double y, TlGridHeader *self)
{
    if (self->grid->shown->len == 0)
        return;
    self->start_x = x;
    self->offset = 0;
    self->place = tl_grid_find_place(self->grid, x);
    self->gesture = find_edge(self, x, &self->place) ? RESIZING : PRESSED;

    const TlGridTrack *track = get_held_track(self);
    self->start_width = track->width;
    if (self->gesture == PRESSED && x + tl_grid_get_scroll_x(self->grid) > track->x + track->width)
        self->gesture = IDLE;
}

static void on_drag_update(GtkGestureDrag *drag, double dx, double dy, TlGridHeader *self)
{
    TlGridTrack *track = get_held_track(self);

    if (!track || dx == self->offset)
        return;
    self->offset = dx;
    if (self->gesture == RESIZING) {
        tl_grid_resize_column(self->grid, track, MAX(1, self->start_width + (int)dx));
    } else if (self->gesture == MOVING || fabs(dx) > DRAG_THRESHOLD) {
        self->gesture = MOVING;
        gtk_widget_add_css_class(track->heading, "moving");
        gtk_widget_queue_allocate(GTK_WIDGET(self));
    }
}

static void on_drag_end(GtkGestureDrag *drag, double dx, double dy, TlGridHeader *self)
{
    TlGridTrack *track = get_held_track(self);
    Gesture gesture = self->gesture;

    self->gesture = IDLE;
    gtk_widget_queue_allocate(GTK_WIDGET(self));
    if (!track)
        return;
    gtk_widget_remove_css_class(track->heading, "moving");
    if (gesture == PRESSED)
        cycle_sort(self->grid, track);
    else if (gesture == MOVING)
        tl_grid_move_column(self->grid, track, tl_grid_find_place(self->grid, self->start_x + dx));
    else if (self->offset != 0)
        g_signal_emit_by_name(self->grid, "columns-changed");
}

static void on_pressed(GtkGestureClick *click, int n_press, double x, double y, TlGridHeader *self)
{
    GdkEvent *event = gtk_event_controller_get_current_event(GTK_EVENT_CONTROLLER(click));
    guint place;

    if (self->grid->shown->len == 0)
        return;
    if (gdk_event_triggers_context_menu(event))
        tl_grid_show_column_menu(self->grid, tl_grid_get_track(self->grid, tl_grid_find_place(self->grid, x))->number,
                                 x, y);
    else if (n_press == 2 && find_edge(self, x, &place))
        tl_grid_fit_column(self->grid, tl_grid_get_track(self->grid, place));
}

static void on_motion(GtkEventControllerMotion *motion, double x, double y, TlGridHeader *self)
{
    guint place;
    gboolean resizes = self->gesture == RESIZING || (self->gesture == IDLE && find_edge(self, x, &place));

    gtk_widget_set_cursor_from_name(GTK_WIDGET(self), resizes ? "col-resize" : NULL);
}

static void measure(GtkWidget *widget, GtkOrientation orientation, int for_size, int *minimum, int *natural,
                    int *minimum_baseline, int *natural_baseline)
{
    TlGrid *grid = TL_GRID_HEADER(widget)->grid;

    *minimum = *natural = 0;
    if (orientation == GTK_ORIENTATION_VERTICAL && grid->shown->len > 0)
        gtk_widget_measure(tl_grid_get_track(grid, 0)->heading, orientation, -1, minimum, natural, NULL, NULL);
}

/* While a column is dragged, those that it has passed make room for it. */
static int get_shift(TlGridHeader *self, guint place)
{
    const TlGridTrack *held = get_held_track(self);

    if (!held || self->gesture != MOVING)
        return 0;

    guint target = tl_grid_find_place(self->grid, self->start_x + self->offset);
    if (place == self->place)
        return (int)self->offset;
    if (place > self->place && place <= target)
        return -held->width;
    return place < self->place && place >= target ? held->width : 0;
}

static void size_allocate(GtkWidget *widget, int width, int height, int baseline)
{
    TlGridHeader *self = TL_GRID_HEADER(widget);

    for (guint i = 0; i < self->grid->shown->len; i++) {
        const TlGridTrack *track = tl_grid_get_track(self->grid, i);
        GtkAllocation box = {.x = track->x - tl_grid_get_scroll_x(self->grid) + get_shift(self, i)};

        gtk_widget_measure(track->heading, GTK_ORIENTATION_HORIZONTAL, -1, &box.width, NULL, NULL, NULL);
        gtk_widget_measure(track->heading, GTK_ORIENTATION_VERTICAL, -1, &box.height, NULL, NULL, NULL);
        box.width = MAX(box.width, track->width);
        box.height = MAX(box.height, height);
        gtk_widget_size_allocate(track->heading, &box, -1);
    }
}

static void tl_grid_header_class_init(TlGridHeaderClass *klass)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

    widget_class->measure = measure;
    widget_class->size_allocate = size_allocate;
    gtk_widget_class_set_css_name(widget_class, "header");
    gtk_widget_class_set_accessible_role(widget_class, GTK_ACCESSIBLE_ROLE_GROUP);
}

static void tl_grid_header_init(TlGridHeader *self)
{
    GtkGesture *drag = gtk_gesture_drag_new();
    GtkGesture *click = gtk_gesture_click_new();
    GtkEventController *motion = gtk_event_controller_motion_new();

    gtk_gesture_single_set_button(GTK_GESTURE_SINGLE(click), 0);
    g_signal_connect(drag, "drag-begin", G_CALLBACK(on_drag_begin), self);
    g_signal_connect(drag, "drag-update", G_CALLBACK(on_drag_update), self);
    g_signal_connect(drag, "drag-end", G_CALLBACK(on_drag_end), self);
    g_signal_connect(click, "pressed", G_CALLBACK(on_pressed), self);
    g_signal_connect(motion, "motion", G_CALLBACK(on_motion), self);
    gtk_widget_add_controller(GTK_WIDGET(self), GTK_EVENT_CONTROLLER(drag));
    gtk_widget_add_controller(GTK_WIDGET(self), GTK_EVENT_CONTROLLER(click));
    gtk_widget_add_controller(GTK_WIDGET(self), motion);
    tl_widget_set_label(self, _("Column Titles"));
}

GtkWidget *tl_grid_header_new(TlGrid *grid)
{
    TlGridHeader *self = g_object_new(TL_TYPE_GRID_HEADER, NULL);

    self->grid = grid;
    return GTK_WIDGET(self);
}

void tl_grid_header_add(GtkWidget *header, TlGridTrack *track, const char *tooltip)
{
    gboolean is_number = (track->flags & TL_GRID_NUMBER) != 0;
    GtkWidget *label = g_object_new(GTK_TYPE_LABEL, "label", track->title, "ellipsize", PANGO_ELLIPSIZE_END,
                                    "single-line-mode", TRUE, "xalign", is_number ? 1.0 : 0.0, NULL);

    track->heading = g_object_new(GTK_TYPE_BOX, "accessible-role", GTK_ACCESSIBLE_ROLE_COLUMN_HEADER, "css-name",
                                  "heading", "tooltip-text", tooltip ? tooltip : track->title, "hexpand", FALSE, NULL);
    track->arrow = g_object_new(GTK_TYPE_IMAGE, "visible", FALSE, "hexpand", TRUE, "halign",
                                is_number ? GTK_ALIGN_END : GTK_ALIGN_START, NULL);
    /* The arrow takes the spare width while it shows, and so stays beside the title. */
    g_object_bind_property(track->arrow, "visible", label, "hexpand", G_BINDING_SYNC_CREATE | G_BINDING_INVERT_BOOLEAN);
    gtk_box_append(GTK_BOX(track->heading), is_number ? track->arrow : label);
    gtk_box_append(GTK_BOX(track->heading), is_number ? label : track->arrow);
    if (track->flags & TL_GRID_SORTABLE)
        gtk_widget_add_css_class(track->heading, "sortable");
    tl_widget_set_label(track->heading, track->title);
    gtk_widget_set_parent(track->heading, header);
}
