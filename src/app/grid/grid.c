/* The widget itself: its life, its scrolling, and which rows it lays out. */
#include "app/grid/grid-private.h"

#include <math.h>

enum {
    PROP_HADJUSTMENT = 1,
    PROP_VADJUSTMENT,
    PROP_HSCROLL_POLICY,
    PROP_VSCROLL_POLICY,
};

enum {
    ROW_PADDING = 5 /* above and below together */
};

static gboolean get_border(GtkScrollable *scrollable, GtkBorder *border)
{
    *border = (GtkBorder){.top = TL_GRID(scrollable)->header_height};
    return TRUE;
}

static void scrollable_init(GtkScrollableInterface *iface)
{
    iface->get_border = get_border;
}

G_DEFINE_FINAL_TYPE_WITH_CODE(TlGrid, tl_grid, GTK_TYPE_WIDGET,
                              G_IMPLEMENT_INTERFACE(GTK_TYPE_SCROLLABLE, scrollable_init))

static double get_top(TlGrid *self)
{
    return gtk_adjustment_get_value(self->adjustments[GTK_ORIENTATION_VERTICAL]);
}

int tl_grid_get_scroll_x(TlGrid *self)
{
    return (int)gtk_adjustment_get_value(self->adjustments[GTK_ORIENTATION_HORIZONTAL]);
}

double tl_grid_get_row_y(TlGrid *self, guint64 row)
{
    return self->header_height + ((double)row - get_top(self)) * self->row_height;
}

guint64 tl_grid_find_row(TlGrid *self, double y)
{
    return (guint64)MAX(0, get_top(self) + (y - self->header_height) / self->row_height);
}

GtkWidget *tl_grid_find_row_widget(TlGrid *self, guint64 row)
{
    if (self->rows->len == 0 || row >= self->n_rows)
        return NULL;
    GtkWidget *widget = g_ptr_array_index(self->rows, row % self->rows->len);
    return tl_grid_row_get_index(widget) == row ? widget : NULL;
}

static void redraw_rows(TlGrid *self)
{
    for (guint i = 0; i < self->rows->len; i++)
        gtk_widget_queue_draw(g_ptr_array_index(self->rows, i));
}

void tl_grid_reveal_cursor(TlGrid *self)
{
    self->row_to_reveal = self->cursor.row;
    tl_grid_queue_layout(self);
    if (self->selects_rows || self->cursor.place >= self->shown->len)
        return;

    const TlGridTrack *track = tl_grid_get_track(self, self->cursor.place);
    gtk_adjustment_clamp_page(self->adjustments[GTK_ORIENTATION_HORIZONTAL], track->x,
                              track->x + MIN(track->width, gtk_widget_get_width(GTK_WIDGET(self)) / 2));
}

/* A row one step out of sight is brought to the edge, and a distant one to the middle. */
static double scroll_to_show(double top, double page, double row)
{
    if (row < top - page - 1 || row > top + 2 * page + 1)
        return floor(row - page / 2 + 1);
    return MIN(row, MAX(top, row + 1 - page));
}

static void configure_rows(TlGrid *self, int height)
{
    double page = MAX(1, (double)(height - self->header_height) / self->row_height);
    double upper = MAX(page, (double)self->n_rows);
    double top = get_top(self);

    /* A grid that is scrolled to its end stays there when it gets less room, or it would stop following a live trace.
     */
    if (top > 0 && page < gtk_adjustment_get_page_size(self->adjustments[GTK_ORIENTATION_VERTICAL]) &&
        tl_grid_is_at_end(self))
        top = upper;
    if (self->row_to_reveal != TL_GRID_NO_ROW)
        top = scroll_to_show(top, page, (double)self->row_to_reveal);
    self->row_to_reveal = TL_GRID_NO_ROW;
    gtk_adjustment_configure(self->adjustments[GTK_ORIENTATION_VERTICAL], CLAMP(top, 0, upper - page), 0, upper, 1,
                             MAX(1, floor(page) - 1), page);
}

static void configure_columns(TlGrid *self, int width)
{
    int total;

    if (tl_grid_place_columns(self, width, &total))
        redraw_rows(self);
    total = MAX(total, width);
    gtk_adjustment_configure(self->adjustments[GTK_ORIENTATION_HORIZONTAL],
                             MIN(tl_grid_get_scroll_x(self), total - width), 0, total, 40, width * 0.9, width);
}

static void set_n_row_widgets(TlGrid *self, guint count)
{
    while (self->rows->len < count) {
        GtkWidget *row = tl_grid_row_new(self);

        gtk_widget_insert_before(row, GTK_WIDGET(self), self->header);
        g_ptr_array_add(self->rows, row);
    }
    while (self->rows->len > count) {
        if (gtk_widget_is_focus(g_ptr_array_index(self->rows, self->rows->len - 1)))
            gtk_root_set_focus(gtk_widget_get_root(GTK_WIDGET(self)), GTK_WIDGET(self));
        g_ptr_array_remove_index(self->rows, self->rows->len - 1);
    }
}

/* Assistive tools read children in order. Moving one asks for a new layout, so those in place are left alone: a menu
 * that opens has the grid laid out without its ancestors. */
static void order_rows(TlGrid *self, guint64 first)
{
    GtkWidget *next = self->header;

    for (guint i = self->rows->len; i > 0; i--) {
        GtkWidget *widget = g_ptr_array_index(self->rows, (first + i - 1) % self->rows->len);

        if (gtk_widget_get_next_sibling(widget) != next)
            gtk_widget_insert_before(widget, GTK_WIDGET(self), next);
        next = widget;
    }
}

static void bind_rows(TlGrid *self, guint64 first)
{
    guint count = self->rows->len;
    gboolean complete = count > 0;

    if (count > 0 && self->model->prepare)
        self->model->prepare(self->data, first, count);
    for (guint64 row = first; row < first + count; row++) {
        GtkWidget *widget = g_ptr_array_index(self->rows, row % count);

        if (tl_grid_row_bind(widget, row))
            tl_grid_row_widen_columns(widget, self->needs_fit);
        else
            complete = FALSE;
        if (self->selection_changed)
            tl_grid_row_show_selection(widget);
    }
    order_rows(self, first);
    self->selection_changed = FALSE;
    if (complete)
        self->needs_fit = FALSE;
}

static void allocate_child(GtkWidget *child, int y, int width, int height)
{
    int least_width, least_height;

    gtk_widget_measure(child, GTK_ORIENTATION_HORIZONTAL, -1, &least_width, NULL, NULL, NULL);
    width = MAX(width, least_width);
    gtk_widget_measure(child, GTK_ORIENTATION_VERTICAL, width, &least_height, NULL, NULL, NULL);
    gtk_widget_size_allocate(child, &(GtkAllocation){0, y, width, MAX(height, least_height)}, -1);
}

static void measure_heights(TlGrid *self)
{
    pango_layout_context_changed(self->layout);
    pango_layout_set_text(self->layout, "Xg", -1);
    pango_layout_get_pixel_size(self->layout, NULL, &self->row_height);
    self->row_height += ROW_PADDING;
    gtk_widget_measure(self->header, GTK_ORIENTATION_VERTICAL, -1, NULL, &self->header_height, NULL, NULL);
}

static void size_allocate(GtkWidget *widget, int width, int height, int baseline)
{
    TlGrid *self = TL_GRID(widget);

    self->allocating = TRUE;
    measure_heights(self);
    configure_rows(self, height);

    guint64 fitting = MAX(0, height - self->header_height) / self->row_height + 2;
    guint count = self->model ? MIN(fitting, self->n_rows) : 0;
    guint64 first = MIN((guint64)get_top(self), self->n_rows - count);

    set_n_row_widgets(self, count);
    bind_rows(self, first);
    configure_columns(self, width);
    for (guint64 row = first; row < first + count; row++)
        allocate_child(g_ptr_array_index(self->rows, row % count), (int)round(tl_grid_get_row_y(self, row)), width,
                       self->row_height);
    gtk_widget_queue_allocate(self->header);
    allocate_child(self->header, 0, width, self->header_height);
    if (gtk_widget_get_visible(self->empty))
        allocate_child(self->empty, self->header_height, width, height - self->header_height);
    if (GTK_IS_POPOVER(gtk_widget_get_last_child(widget)))
        gtk_popover_present(GTK_POPOVER(gtk_widget_get_last_child(widget)));
    tl_grid_focus_cursor(self);
    self->allocating = FALSE;
}

static void measure(GtkWidget *widget, GtkOrientation orientation, int for_size, int *minimum, int *natural,
                    int *minimum_baseline, int *natural_baseline)
{
    *minimum = 0;
    *natural = 200;
}

static void snapshot(GtkWidget *widget, GtkSnapshot *snapshot)
{
    TlGrid *self = TL_GRID(widget);
    int height = MAX(0, gtk_widget_get_height(widget) - self->header_height);

    gtk_snapshot_push_clip(snapshot, &GRAPHENE_RECT_INIT(0, self->header_height, gtk_widget_get_width(widget), height));
    for (guint i = 0; i < self->rows->len; i++)
        gtk_widget_snapshot_child(widget, g_ptr_array_index(self->rows, i), snapshot);
    gtk_widget_snapshot_child(widget, self->empty, snapshot);
    gtk_snapshot_pop(snapshot);
    gtk_widget_snapshot_child(widget, self->header, snapshot);
}

/* The whole grid is one stop for the Tab key. */
static gboolean focus(GtkWidget *widget, GtkDirectionType direction)
{
    return !gtk_widget_is_focus(widget) && !gtk_widget_get_focus_child(widget) && gtk_widget_grab_focus(widget);
}

static void state_flags_changed(GtkWidget *widget, GtkStateFlags previous)
{
    if ((previous ^ gtk_widget_get_state_flags(widget)) & GTK_STATE_FLAG_FOCUS_WITHIN && TL_GRID(widget)->rows)
        redraw_rows(TL_GRID(widget));
    GTK_WIDGET_CLASS(tl_grid_parent_class)->state_flags_changed(widget, previous);
}

static void on_scrolled(GtkAdjustment *adjustment, TlGrid *self)
{
    if (adjustment == self->adjustments[GTK_ORIENTATION_HORIZONTAL])
        redraw_rows(self);
    if (!self->allocating)
        tl_grid_queue_layout(self);
}

static void drop_adjustment(TlGrid *self, GtkOrientation orientation)
{
    if (self->adjustments[orientation])
        g_signal_handlers_disconnect_by_data(self->adjustments[orientation], self);
    g_clear_object(&self->adjustments[orientation]);
}

static void set_adjustment(TlGrid *self, GtkOrientation orientation, GtkAdjustment *adjustment)
{
    adjustment = g_object_ref_sink(adjustment ? adjustment : gtk_adjustment_new(0, 0, 0, 0, 0, 0));
    drop_adjustment(self, orientation);
    self->adjustments[orientation] = adjustment;
    g_signal_connect(adjustment, "value-changed", G_CALLBACK(on_scrolled), self);
    tl_grid_queue_layout(self);
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    if (id <= PROP_VADJUSTMENT)
        set_adjustment(TL_GRID(object), id - PROP_HADJUSTMENT, g_value_get_object(value));
    else
        TL_GRID(object)->policies[id - PROP_HSCROLL_POLICY] = g_value_get_enum(value);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    if (id <= PROP_VADJUSTMENT)
        g_value_set_object(value, TL_GRID(object)->adjustments[id - PROP_HADJUSTMENT]);
    else
        g_value_set_enum(value, TL_GRID(object)->policies[id - PROP_HSCROLL_POLICY]);
}

static void dispose(GObject *object)
{
    TlGrid *self = TL_GRID(object);

    self->model = NULL;
    g_ptr_array_set_size(self->rows, 0);
    g_ptr_array_set_size(self->shown, 0);
    g_ptr_array_set_size(self->order, 0);
    g_ptr_array_set_size(self->tracks, 0);
    g_clear_pointer(&self->header, gtk_widget_unparent);
    g_clear_pointer(&self->empty, gtk_widget_unparent);
    g_clear_object(&self->menu);
    G_OBJECT_CLASS(tl_grid_parent_class)->dispose(object);
}

static void finalize(GObject *object)
{
    TlGrid *self = TL_GRID(object);

    drop_adjustment(self, GTK_ORIENTATION_HORIZONTAL);
    drop_adjustment(self, GTK_ORIENTATION_VERTICAL);
    g_ptr_array_unref(self->rows);
    g_ptr_array_unref(self->shown);
    g_ptr_array_unref(self->order);
    g_ptr_array_unref(self->tracks);
    g_hash_table_unref(self->user_widths);
    g_array_unref(self->selection);
    g_array_unref(self->settled);
    g_object_unref(self->layout);
    G_OBJECT_CLASS(tl_grid_parent_class)->finalize(object);
}

static void add_signals(GType type)
{
    static const char *const plain[] = {"selection-changed", "sort-changed", "columns-changed", "columns-reset",
                                        "menu-opening"};

    for (guint i = 0; i < G_N_ELEMENTS(plain); i++)
        g_signal_new(plain[i], type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
    g_signal_new("row-activated", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 2, G_TYPE_UINT64,
                 G_TYPE_UINT);
    g_signal_new("row-toggled", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1, G_TYPE_UINT64);
}

static void tl_grid_class_init(TlGridClass *klass)
{
    GObjectClass *object_class = G_OBJECT_CLASS(klass);
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->dispose = dispose;
    object_class->finalize = finalize;
    widget_class->measure = measure;
    widget_class->size_allocate = size_allocate;
    widget_class->snapshot = snapshot;
    widget_class->focus = focus;
    widget_class->state_flags_changed = state_flags_changed;
    g_object_class_override_property(object_class, PROP_HADJUSTMENT, "hadjustment");
    g_object_class_override_property(object_class, PROP_VADJUSTMENT, "vadjustment");
    g_object_class_override_property(object_class, PROP_HSCROLL_POLICY, "hscroll-policy");
    g_object_class_override_property(object_class, PROP_VSCROLL_POLICY, "vscroll-policy");
    gtk_widget_class_set_css_name(widget_class, "datagrid");
    gtk_widget_class_set_accessible_role(widget_class, GTK_ACCESSIBLE_ROLE_GRID);
    add_signals(G_TYPE_FROM_CLASS(klass));
    tl_grid_install_actions(widget_class);
}

static GtkLabel *add_empty_label(TlGrid *self, const char *css_class)
{
    GtkWidget *label = g_object_new(GTK_TYPE_LABEL, "wrap", TRUE, "wrap-mode", PANGO_WRAP_WORD_CHAR, "justify",
                                    GTK_JUSTIFY_CENTER, NULL);

    gtk_widget_add_css_class(label, css_class);
    gtk_box_append(GTK_BOX(self->empty), label);
    return GTK_LABEL(label);
}

static void tl_grid_init(TlGrid *self)
{
    GtkWidget *widget = GTK_WIDGET(self);
    g_autoptr(PangoAttrList) attributes = pango_attr_list_new();

    self->rows = g_ptr_array_new_with_free_func((GDestroyNotify)gtk_widget_unparent);
    self->selection = tl_cell_ranges_new();
    self->settled = tl_cell_ranges_new();
    self->cursor.row = self->anchor.row = self->row_to_reveal = TL_GRID_NO_ROW;
    self->row_height = 1;
    self->layout = gtk_widget_create_pango_layout(widget, NULL);
    pango_attr_list_insert(attributes, pango_attr_font_features_new("tnum"));
    pango_layout_set_attributes(self->layout, attributes);
    pango_layout_set_single_paragraph_mode(self->layout, TRUE);
    pango_layout_set_auto_dir(self->layout, FALSE);

    self->empty = g_object_new(GTK_TYPE_BOX, "orientation", GTK_ORIENTATION_VERTICAL, "spacing", 6, "valign",
                               GTK_ALIGN_CENTER, "css-name", "placeholder", "can-target", FALSE, NULL);
    self->empty_title = add_empty_label(self, "title-4");
    self->empty_hint = add_empty_label(self, "body");
    gtk_widget_set_parent(self->empty, widget);
    self->header = tl_grid_header_new(self);
    gtk_widget_set_parent(self->header, widget);

    gtk_widget_add_css_class(widget, "view");
    gtk_widget_set_focusable(widget, TRUE);
    gtk_widget_set_overflow(widget, GTK_OVERFLOW_HIDDEN);
    set_adjustment(self, GTK_ORIENTATION_HORIZONTAL, NULL);
    set_adjustment(self, GTK_ORIENTATION_VERTICAL, NULL);
    tl_grid_init_columns(self);
    tl_grid_init_input(self);
}

GtkWidget *tl_grid_new(void)
{
    return g_object_new(TL_TYPE_GRID, NULL);
}

void tl_grid_set_model(TlGrid *self, const TlGridModel *model, gpointer data)
{
    self->model = model;
    self->data = data;
    tl_grid_refresh(self);
}

void tl_grid_refresh(TlGrid *self)
{
    for (guint i = 0; i < self->rows->len; i++)
        tl_grid_row_forget(g_ptr_array_index(self->rows, i));
    tl_grid_queue_layout(self);
}

void tl_grid_set_n_rows(TlGrid *self, guint64 n_rows)
{
    self->n_rows = n_rows;
    gtk_widget_set_visible(self->empty, n_rows == 0);
    /* So that the owner can scroll to the new rows at once. */
    configure_rows(self, gtk_widget_get_height(GTK_WIDGET(self)));
    tl_grid_refresh(self);
    tl_grid_trim_selection(self);
}

void tl_grid_reset(TlGrid *self, guint64 n_rows)
{
    for (guint i = 0; i < self->tracks->len; i++) {
        TlGridTrack *track = g_ptr_array_index(self->tracks, i);

        track->content_width = track->wanted_width = 0;
        track->longest = 0;
    }
    self->needs_fit = TRUE;
    self->n_rows = n_rows;
    tl_grid_set_top_row(self, 0);
    self->cursor.row = self->anchor.row = TL_GRID_NO_ROW;
    tl_grid_unselect_all(self);
    tl_grid_set_n_rows(self, self->n_rows);
}

guint64 tl_grid_get_n_rows(TlGrid *self)
{
    return self->n_rows;
}

void tl_grid_set_empty_text(TlGrid *self, const char *title, const char *hint)
{
    gtk_label_set_text(self->empty_title, title ? title : "");
    gtk_label_set_text(self->empty_hint, hint ? hint : "");
}

guint64 tl_grid_get_top_row(TlGrid *self)
{
    return (guint64)get_top(self);
}

void tl_grid_set_top_row(TlGrid *self, guint64 row)
{
    self->row_to_reveal = TL_GRID_NO_ROW;
    gtk_adjustment_set_value(self->adjustments[GTK_ORIENTATION_VERTICAL], (double)row);
}

gboolean tl_grid_is_at_end(TlGrid *self)
{
    double page = gtk_adjustment_get_page_size(self->adjustments[GTK_ORIENTATION_VERTICAL]);

    return get_top(self) + page >= (double)self->n_rows - 0.5;
}
