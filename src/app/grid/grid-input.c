/* What the pointer, the wheel and the keys do in the body of a grid. */
#include "app/grid/grid-private.h"

#include <math.h>

#define ROWS_PER_NOTCH 3
#define TOUCHPAD_SPEED 2.5 /* as in GtkScrolledWindow */
#define PIXELS_PER_NOTCH 60

static gboolean has_cells(TlGrid *self)
{
    return self->model && self->n_rows > 0 && self->shown->len > 0;
}

/* A context menu is a child of the grid, so what it leaves unhandled comes here too. */
static gboolean has_menu_open(TlGrid *self)
{
    return GTK_IS_POPOVER(gtk_widget_get_last_child(GTK_WIDGET(self)));
}

static void scroll_by(TlGrid *self, GtkOrientation orientation, double amount)
{
    GtkAdjustment *adjustment = self->adjustments[orientation];

    gtk_adjustment_set_value(adjustment, gtk_adjustment_get_value(adjustment) + amount);
}

/* GtkScrolledWindow would take our rows for pixels. */
static gboolean on_scroll(GtkEventControllerScroll *scroll, double dx, double dy, TlGrid *self)
{
    gboolean is_wheel = gtk_event_controller_scroll_get_unit(scroll) == GDK_SCROLL_UNIT_WHEEL;

    if (gtk_event_controller_get_current_event_state(GTK_EVENT_CONTROLLER(scroll)) & GDK_SHIFT_MASK) {
        dx += dy;
        dy = 0;
    }
    scroll_by(self, GTK_ORIENTATION_HORIZONTAL, dx * (is_wheel ? PIXELS_PER_NOTCH : TOUCHPAD_SPEED));
    scroll_by(self, GTK_ORIENTATION_VERTICAL, dy * (is_wheel ? ROWS_PER_NOTCH : TOUCHPAD_SPEED / self->row_height));
    return GDK_EVENT_STOP;
}

static TlGridCell find_cell(TlGrid *self, double x, double y)
{
    return (TlGridCell){tl_grid_find_row(self, y), tl_grid_find_place(self, x)};
}

static void activate_cursor(TlGrid *self)
{
    if (self->cursor.row != TL_GRID_NO_ROW)
        g_signal_emit_by_name(self, "row-activated", self->cursor.row, tl_grid_get_cursor_column(self));
}

static void press_cell(TlGrid *self, TlGridCell cell, int n_press, double x, GdkModifierType state)
{
    GtkWidget *row = tl_grid_find_row_widget(self, cell.row);

    if (state & GDK_SHIFT_MASK) {
        tl_grid_move_cursor(self, cell, TL_GRID_EXTEND);
    } else if (state & GDK_CONTROL_MASK) {
        tl_grid_move_cursor(self, cell, TL_GRID_TOGGLE);
    } else if (row && self->model->is_tree && tl_grid_row_has_expander_at(row, x)) {
        tl_grid_move_cursor(self, cell, TL_GRID_REPLACE);
        g_signal_emit_by_name(self, "row-toggled", cell.row);
    } else if (n_press == 2 && cell.row == self->cursor.row) {
        activate_cursor(self);
    } else {
        tl_grid_move_cursor(self, cell, TL_GRID_REPLACE);
    }
}

static void on_pressed(GtkGestureClick *click, int n_press, double x, double y, TlGrid *self)
{
    GdkEvent *event = gtk_event_controller_get_current_event(GTK_EVENT_CONTROLLER(click));

    if (y < self->header_height || has_menu_open(self))
        return;
    gtk_widget_grab_focus(GTK_WIDGET(self));

    TlGridCell cell = has_cells(self) ? find_cell(self, x, y) : (TlGridCell){TL_GRID_NO_ROW};
    if (gdk_event_triggers_context_menu(event)) {
        gboolean is_selected = tl_cell_ranges_contain(self->selection, cell.row, cell.place);

        if (cell.row < self->n_rows)
            tl_grid_move_cursor(self, cell, is_selected ? TL_GRID_KEEP : TL_GRID_REPLACE);
        tl_grid_show_cell_menu(self, x, y);
    } else if (cell.row < self->n_rows &&
               gtk_gesture_single_get_current_button(GTK_GESTURE_SINGLE(click)) == GDK_BUTTON_PRIMARY) {
        press_cell(self, cell, n_press, x, gdk_event_get_modifier_state(event));
    }
}

static void extend_to_pointer(TlGrid *self)
{
    double bottom = MAX(self->header_height, gtk_widget_get_height(GTK_WIDGET(self)) - 1);

    if (!has_cells(self))
        return;

    TlGridCell cell = find_cell(self, self->pointer.x, CLAMP(self->pointer.y, self->header_height, bottom));
    cell.row = MIN(cell.row, self->n_rows - 1);
    if (cell.row != self->cursor.row || (cell.place != self->cursor.place && !self->selects_rows))
        tl_grid_move_cursor(self, cell, TL_GRID_EXTEND);
}

static double get_overshoot(double value, double low, double high)
{
    return value < low ? value - low : MAX(0, value - high);
}

static gboolean autoscroll(GtkWidget *widget, GdkFrameClock *clock, gpointer data)
{
    TlGrid *self = TL_GRID(widget);

    scroll_by(self, GTK_ORIENTATION_HORIZONTAL, get_overshoot(self->pointer.x, 0, gtk_widget_get_width(widget)) / 3);
    scroll_by(self, GTK_ORIENTATION_VERTICAL,
              get_overshoot(self->pointer.y, self->header_height, gtk_widget_get_height(widget)) / 2 /
                  self->row_height);
    extend_to_pointer(self);
    return G_SOURCE_CONTINUE;
}

static void on_drag_update(GtkGestureDrag *drag, double dx, double dy, TlGrid *self)
{
    GtkWidget *widget = GTK_WIDGET(self);
    double x, y;

    gtk_gesture_drag_get_start_point(drag, &x, &y);
    if (!self->autoscroll && (y < self->header_height || tl_grid_find_row(self, y) >= self->n_rows ||
                              !gtk_drag_check_threshold(widget, 0, 0, (int)dx, (int)dy)))
        return;
    self->pointer = GRAPHENE_POINT_INIT((float)(x + dx), (float)(y + dy));
    extend_to_pointer(self);
    if (!self->autoscroll)
        self->autoscroll = gtk_widget_add_tick_callback(widget, autoscroll, NULL, NULL);
}

static void on_drag_end(GtkGestureDrag *drag, double dx, double dy, TlGrid *self)
{
    if (self->autoscroll)
        gtk_widget_remove_tick_callback(GTK_WIDGET(self), self->autoscroll);
    self->autoscroll = 0;
}

static TlGridRowStyle get_style(TlGrid *self, guint64 row)
{
    TlGridRowStyle style = {0};

    if (self->model->style_row)
        self->model->style_row(self->data, row, &style);
    return style;
}

static gboolean press_tree_key(TlGrid *self, guint key)
{
    guint64 row = self->cursor.row;
    TlGridRowStyle style = get_style(self, row);
    gboolean has_arrows = self->selects_rows || tl_grid_get_cursor_column(self) == 0;
    gboolean opens = key == GDK_KEY_plus || key == GDK_KEY_KP_Add || (has_arrows && key == GDK_KEY_Right);
    gboolean closes = key == GDK_KEY_minus || key == GDK_KEY_KP_Subtract || (has_arrows && key == GDK_KEY_Left);

    if ((opens && style.expander == TL_GRID_COLLAPSED) || (closes && style.expander == TL_GRID_EXPANDED)) {
        g_signal_emit_by_name(self, "row-toggled", row);
        return TRUE;
    }
    if (!closes || style.depth == 0)
        return FALSE;
    while (row > 0 && get_style(self, row).depth >= style.depth)
        row--;
    tl_grid_set_cursor(self, row, TL_GRID_NO_COLUMN);
    return TRUE;
}

static guint64 step(guint64 from, gint64 by)
{
    return by < 0 ? from - MIN(from, (guint64)-by) : from + by;
}

static guint normalize_key(guint key)
{
    /* The keypad's Home to End lie in the same order as the main block's. */
    return key >= GDK_KEY_KP_Home && key <= GDK_KEY_KP_End ? key - GDK_KEY_KP_Home + GDK_KEY_Home : key;
}

static gboolean find_destination(TlGrid *self, guint key, gboolean control, TlGridCell *cell)
{
    gint64 page = (gint64)gtk_adjustment_get_page_increment(self->adjustments[GTK_ORIENTATION_VERTICAL]);
    gint64 sign = key == GDK_KEY_Up || key == GDK_KEY_Left || key == GDK_KEY_Page_Up || key == GDK_KEY_Home ? -1 : 1;
    gboolean is_first = self->cursor.row == TL_GRID_NO_ROW;

    *cell = (TlGridCell){is_first ? tl_grid_get_top_row(self) : self->cursor.row, self->cursor.place};
    switch (key) {
    case GDK_KEY_Up:
    case GDK_KEY_Down:
        cell->row = step(cell->row, is_first ? 0 : sign);
        return TRUE;
    case GDK_KEY_Page_Up:
    case GDK_KEY_Page_Down:
        cell->row = step(cell->row, sign * page);
        return !control;
    case GDK_KEY_Home:
    case GDK_KEY_End:
        cell->row = sign < 0 ? 0 : self->n_rows - 1;
        return TRUE;
    case GDK_KEY_Left:
    case GDK_KEY_Right:
        if (self->selects_rows)
            scroll_by(self, GTK_ORIENTATION_HORIZONTAL, (double)sign * PIXELS_PER_NOTCH);
        else
            cell->place = step(cell->place, sign * (control ? self->shown->len : 1));
        return TRUE;
    default:
        return FALSE;
    }
}

static void show_menu_at_cursor(TlGrid *self)
{
    GdkRectangle at = {.y = self->header_height};

    if (self->cursor.row != TL_GRID_NO_ROW && has_cells(self)) {
        GtkWidget *widget = GTK_WIDGET(self);
        int x = tl_grid_get_track(self, self->cursor.place)->x - tl_grid_get_scroll_x(self);
        double y = tl_grid_get_row_y(self, self->cursor.row + 1);

        at.x = CLAMP(x, 0, gtk_widget_get_width(widget) - 1);
        at.y = (int)CLAMP(y, self->header_height, gtk_widget_get_height(widget) - 1);
    }
    tl_grid_show_cell_menu(self, at.x, at.y);
}

static gboolean on_key(GtkEventControllerKey *controller, guint key, guint code, GdkModifierType state, TlGrid *self)
{
    gboolean shift = (state & GDK_SHIFT_MASK) != 0, control = (state & GDK_CONTROL_MASK) != 0;
    gboolean has_cursor = self->cursor.row != TL_GRID_NO_ROW;
    TlGridCell cell;

    key = normalize_key(key);
    if (state & GDK_ALT_MASK || has_menu_open(self))
        return GDK_EVENT_PROPAGATE;
    if (key == GDK_KEY_Menu || (key == GDK_KEY_F10 && shift)) {
        show_menu_at_cursor(self);
    } else if (!has_cells(self)) {
        return GDK_EVENT_PROPAGATE;
    } else if (has_cursor && (key == GDK_KEY_Return || key == GDK_KEY_KP_Enter)) {
        activate_cursor(self);
    } else if (has_cursor && key == GDK_KEY_space) {
        tl_grid_move_cursor(self, self->cursor, control ? TL_GRID_TOGGLE : TL_GRID_REPLACE);
        if (shift)
            tl_grid_select_rows(self, self->cursor.row, 1);
    } else if (has_cursor && self->model->is_tree && !control && press_tree_key(self, key)) {
        return GDK_EVENT_STOP;
    } else if (find_destination(self, key, control, &cell)) {
        gboolean keeps = control && (key == GDK_KEY_Up || key == GDK_KEY_Down);

        tl_grid_move_cursor(self, cell, shift ? TL_GRID_EXTEND : keeps ? TL_GRID_KEEP : TL_GRID_REPLACE);
        tl_grid_reveal_cursor(self);
    } else {
        return GDK_EVENT_PROPAGATE;
    }
    return GDK_EVENT_STOP;
}

void tl_grid_init_input(TlGrid *self)
{
    GtkEventController *scroll = gtk_event_controller_scroll_new(GTK_EVENT_CONTROLLER_SCROLL_BOTH_AXES);
    GtkEventController *keys = gtk_event_controller_key_new();
    GtkGesture *click = gtk_gesture_click_new();
    GtkGesture *drag = gtk_gesture_drag_new();

    gtk_gesture_single_set_button(GTK_GESTURE_SINGLE(click), 0);
    g_signal_connect(scroll, "scroll", G_CALLBACK(on_scroll), self);
    g_signal_connect(keys, "key-pressed", G_CALLBACK(on_key), self);
    g_signal_connect(click, "pressed", G_CALLBACK(on_pressed), self);
    g_signal_connect(drag, "drag-update", G_CALLBACK(on_drag_update), self);
    g_signal_connect(drag, "drag-end", G_CALLBACK(on_drag_end), self);
    gtk_widget_add_controller(GTK_WIDGET(self), scroll);
    gtk_widget_add_controller(GTK_WIDGET(self), keys);
    gtk_widget_add_controller(GTK_WIDGET(self), GTK_EVENT_CONTROLLER(click));
    gtk_widget_add_controller(GTK_WIDGET(self), GTK_EVENT_CONTROLLER(drag));
}
