#include "app/stacks/flame-view.h"

#include "app/chart/draw.h"
#include "app/widgets/context-menu.h"
#include "app/widgets/palette.h"
#include "base/text.h"

#include <adwaita.h>
#include <math.h>

#define LEAST_ROW_HEIGHT 20
#define PADDING 4
#define FIRST_WIDTH 600 /* assumed until there is one */
#define LEAST_LABELLED 34
#define USUAL_LETTER 0.325F /* of a row's height */

struct _TlFlameView {
    GtkWidget parent;
    TlFlame *flame;
    guint8 *matches;
    GMenuModel *menu;
    guint32 zoom;
    guint32 selected;
    int hovered; /* an index of `boxes`, or -1 */
    GArray *boxes;
    int width; /* that they were laid out for */
    int row_height;
    GskRenderNode *drawing;
};

G_DEFINE_FINAL_TYPE(TlFlameView, tl_flame_view, GTK_TYPE_WIDGET)

static guint changed;

static void redraw(GtkWidget *widget)
{
    g_clear_pointer(&TL_FLAME_VIEW(widget)->drawing, gsk_render_node_unref);
    gtk_widget_queue_draw(widget);
}

static int find_row_height(GtkWidget *widget)
{
    return MAX(LEAST_ROW_HEIGHT, tl_draw_get_line_height(widget) + 4);
}

static GArray *dup_boxes(TlFlameView *self, int width)
{
    return self->flame ? tl_flame_lay_out(self->flame, self->zoom, 1.0 / (width > 0 ? width : FIRST_WIDTH))
                       : g_array_new(FALSE, FALSE, sizeof(TlFlameBox));
}

static void lay_out(TlFlameView *self, int width)
{
    g_array_unref(self->boxes);
    self->boxes = dup_boxes(self, width);
    self->width = width;
    self->row_height = find_row_height(GTK_WIDGET(self));
    self->hovered = -1;
    redraw(GTK_WIDGET(self));
}

static const TlFlameBox *get_box(TlFlameView *self, int index)
{
    return index >= 0 && (guint)index < self->boxes->len ? &g_array_index(self->boxes, TlFlameBox, index) : NULL;
}

static int find_node(TlFlameView *self, guint32 node)
{
    for (int i = 0; get_box(self, i); i++)
        if (get_box(self, i)->node == node)
            return i;
    return -1;
}

static graphene_rect_t get_bounds(TlFlameView *self, const TlFlameBox *box)
{
    float left = (float)round(box->left * self->width), right = (float)round((box->left + box->width) * self->width);
    return GRAPHENE_RECT_INIT(left, (float)box->depth * self->row_height, MAX(1, right - left - (right - left > 2)),
                              self->row_height - 1);
}

static int find_point(TlFlameView *self, double x, double y)
{
    for (int i = 0; get_box(self, i); i++) {
        graphene_rect_t bounds = get_bounds(self, get_box(self, i));
        if (get_box(self, i)->depth == floor(y / self->row_height) && x >= bounds.origin.x &&
            x < bounds.origin.x + bounds.size.width + 1)
            return i;
    }
    return -1;
}

static void draw_label(GtkSnapshot *snapshot, PangoLayout *layout, const TlStackName *name,
                       const graphene_rect_t *bounds, const GdkRGBA *colour)
{
    /* Few letters are narrower than this, so the rest need not be shaped. */
    glong room = (glong)bounds->size.width / 3;
    float letter = USUAL_LETTER * (bounds->size.height + 1);
    g_autofree char *text = tl_stack_name_dup_short(name, (glong)((bounds->size.width - 2 * PADDING) / letter));
    g_autofree char *line = tl_text_dup_line(text, room);
    pango_layout_set_text(layout, line, -1);
    pango_layout_set_width(layout, ((int)bounds->size.width - 2 * PADDING) * PANGO_SCALE);
    tl_draw_layout_within(snapshot, layout, *colour, bounds->origin.x + PADDING, bounds->origin.y, bounds->size.height);
}

static GskRenderNode *draw_boxes(TlFlameView *self)
{
    GtkSnapshot *snapshot = gtk_snapshot_new();
    gboolean dark = adw_style_manager_get_dark(adw_style_manager_get_default());
    g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(GTK_WIDGET(self), NULL);
    pango_layout_set_ellipsize(layout, PANGO_ELLIPSIZE_END);
    pango_layout_set_single_paragraph_mode(layout, TRUE);
    int zoomed = find_node(self, self->zoom);
    for (int i = 0; get_box(self, i); i++) {
        const TlFlameBox *box = get_box(self, i);
        guint32 name = tl_flame_get_name(self->flame, box->node);
        gboolean is_faded = self->matches ? !self->matches[name] : i < zoomed;
        float rgb[3], ink = dark ? 1 : 0;
        tl_flame_get_colour(self->flame, box->node, dark, rgb);
        graphene_rect_t bounds = get_bounds(self, box);
        GdkRGBA fill = {rgb[0], rgb[1], rgb[2], is_faded ? 0.35F : 1}, text = {ink, ink, ink, is_faded ? 0.6F : 0.9F};
        if (self->matches && !is_faded) {
            fill = tl_palette_get(TL_HUE_PINK);
            text = tl_palette_get_text_on(&fill);
        }
        gtk_snapshot_append_color(snapshot, &fill, &bounds);
        if (bounds.size.width >= LEAST_LABELLED)
            draw_label(snapshot, layout, tl_stack_tree_get_name(tl_flame_get_tree(self->flame), name), &bounds, &text);
    }
    return gtk_snapshot_free_to_node(snapshot);
}

static void draw_outline(TlFlameView *self, GtkSnapshot *snapshot, int index, float width, GdkRGBA colour)
{
    if (!get_box(self, index))
        return;
    graphene_rect_t bounds = get_bounds(self, get_box(self, index));
    tl_draw_outline(snapshot, colour, &bounds, width, 0);
}

static void snapshot(GtkWidget *widget, GtkSnapshot *snapshot)
{
    TlFlameView *self = TL_FLAME_VIEW(widget);
    if (!self->drawing)
        self->drawing = draw_boxes(self);
    if (self->drawing)
        gtk_snapshot_append_node(snapshot, self->drawing);
    draw_outline(self, snapshot, self->hovered, 1, tl_palette_get_foreground(widget, 0.7F));
    draw_outline(self, snapshot, find_node(self, self->selected), 2,
                 gtk_widget_is_focus(widget) ? tl_palette_get_named(widget, "accent_color", 1)
                                             : tl_palette_get_foreground(widget, 0.5F));
}

static GtkSizeRequestMode get_request_mode(GtkWidget *widget)
{
    return GTK_SIZE_REQUEST_CONSTANT_SIZE;
}

/* The height is that of a wide window, so that it does not depend on the width. */
static void measure(GtkWidget *widget, GtkOrientation orientation, int for_size, int *minimum, int *natural,
                    int *minimum_baseline, int *natural_baseline)
{
    *minimum = *natural = 0;
    if (orientation == GTK_ORIENTATION_HORIZONTAL)
        return;
    int height = find_row_height(widget);
    g_autoptr(GArray) boxes = dup_boxes(TL_FLAME_VIEW(widget), MAX(TL_FLAME_VIEW(widget)->width, 2000));
    for (guint i = 0; i < boxes->len; i++)
        *minimum = *natural = MAX(*natural, (int)(g_array_index(boxes, TlFlameBox, i).depth + 1) * height);
}

static void size_allocate(GtkWidget *widget, int width, int height, int baseline)
{
    if (width != TL_FLAME_VIEW(widget)->width || find_row_height(widget) != TL_FLAME_VIEW(widget)->row_height)
        lay_out(TL_FLAME_VIEW(widget), width);
    for (GtkWidget *child = gtk_widget_get_first_child(widget); child; child = gtk_widget_get_next_sibling(child))
        if (GTK_IS_POPOVER(child))
            gtk_popover_present(GTK_POPOVER(child));
}

static void announce(TlFlameView *self)
{
    g_autofree char *text = self->flame ? tl_flame_dup_description(self->flame, self->selected) : g_strdup("");
    gtk_accessible_update_property(GTK_ACCESSIBLE(self), GTK_ACCESSIBLE_PROPERTY_DESCRIPTION, text, -1);
    gtk_widget_queue_draw(GTK_WIDGET(self));
    g_signal_emit(self, changed, 0);
}

void tl_flame_view_zoom(TlFlameView *self, guint32 node)
{
    self->zoom = self->selected = node;
    lay_out(self, self->width);
    gtk_widget_queue_resize(GTK_WIDGET(self));
    announce(self);
}

void tl_flame_view_select(TlFlameView *self, guint32 node)
{
    if (find_node(self, node) < 0)
        tl_flame_view_zoom(self, 0);
    if (find_node(self, node) < 0)
        tl_flame_view_zoom(self, node);
    self->selected = node;
    const TlFlameBox *box = get_box(self, find_node(self, node));
    GtkWidget *scroller = gtk_widget_get_ancestor(GTK_WIDGET(self), GTK_TYPE_SCROLLED_WINDOW);
    if (box && scroller)
        gtk_adjustment_clamp_page(gtk_scrolled_window_get_vadjustment(GTK_SCROLLED_WINDOW(scroller)),
                                  (double)box->depth * self->row_height, (box->depth + 2.0) * self->row_height);
    announce(self);
}

void tl_flame_view_set_flame(TlFlameView *self, TlFlame *flame)
{
    g_autoptr(TlFlame) old = self->flame;
    g_auto(GStrv) zoom = old ? tl_flame_dup_chain(old, self->zoom) : NULL;
    g_auto(GStrv) selected = old ? tl_flame_dup_chain(old, self->selected) : NULL;
    self->flame = flame;
    g_clear_pointer(&self->matches, g_free);
    tl_flame_view_zoom(self, old && flame ? tl_flame_follow_chain(flame, (const char *const *)zoom) : 0);
    self->selected = old && flame ? tl_flame_follow_chain(flame, (const char *const *)selected) : 0;
    announce(self);
}

const TlFlame *tl_flame_view_get_flame(TlFlameView *self)
{
    return self->flame;
}

void tl_flame_view_set_matches(TlFlameView *self, guint8 *matches)
{
    g_free(self->matches);
    self->matches = matches;
    redraw(GTK_WIDGET(self));
}

const guint8 *tl_flame_view_get_matches(TlFlameView *self)
{
    return self->matches;
}

guint32 tl_flame_view_get_selected(TlFlameView *self)
{
    return self->selected;
}

guint32 tl_flame_view_get_zoom(TlFlameView *self)
{
    return self->zoom;
}

void tl_flame_view_set_menu(TlFlameView *self, GMenuModel *menu)
{
    g_set_object(&self->menu, menu);
}

static int find_widest_child(TlFlameView *self, int parent)
{
    int widest = parent;
    guint depth = get_box(self, parent)->depth;
    for (int i = parent + 1; get_box(self, i) && get_box(self, i)->depth > depth; i++)
        if (get_box(self, i)->depth == depth + 1 &&
            (widest == parent || get_box(self, i)->width > get_box(self, widest)->width))
            widest = i;
    return widest;
}

static int find_neighbour(TlFlameView *self, int index, int step)
{
    for (int i = index + step; get_box(self, i); i += step)
        if (get_box(self, i)->depth == get_box(self, index)->depth)
            return i;
    return index;
}

static gboolean press_key(TlFlameView *self, guint key, guint code, GdkModifierType state)
{
    int index = MAX(0, find_node(self, self->selected));
    if (!get_box(self, index) || state & (GDK_ALT_MASK | GDK_CONTROL_MASK) || !gtk_widget_is_focus(GTK_WIDGET(self)))
        return GDK_EVENT_PROPAGATE;
    if (key == GDK_KEY_Up)
        tl_flame_view_select(self, tl_flame_get_parent(self->flame, self->selected));
    else if (key == GDK_KEY_Down)
        tl_flame_view_select(self, get_box(self, find_widest_child(self, index))->node);
    else if (key == GDK_KEY_Left || key == GDK_KEY_Right)
        tl_flame_view_select(self, get_box(self, find_neighbour(self, index, key == GDK_KEY_Left ? -1 : 1))->node);
    else if (key == GDK_KEY_Return || key == GDK_KEY_KP_Enter)
        tl_flame_view_zoom(self, self->selected);
    else if (key == GDK_KEY_BackSpace || key == GDK_KEY_Home)
        tl_flame_view_zoom(self, key == GDK_KEY_Home ? 0 : tl_flame_get_parent(self->flame, self->zoom));
    else
        return GDK_EVENT_PROPAGATE;
    return GDK_EVENT_STOP;
}

static void click(TlFlameView *self, int n_presses, double x, double y)
{
    const TlFlameBox *box = get_box(self, find_point(self, x, y));
    gtk_widget_grab_focus(GTK_WIDGET(self));
    if (box)
        tl_flame_view_zoom(self, box->node);
}

static void hover(TlFlameView *self, double x, double y)
{
    int hovered = find_point(self, x, y);
    if (hovered != self->hovered)
        gtk_widget_queue_draw(GTK_WIDGET(self));
    self->hovered = hovered;
}

static void leave(TlFlameView *self)
{
    hover(self, -1, -1);
}

static gboolean query_tooltip(GtkWidget *widget, int x, int y, gboolean by_keyboard, GtkTooltip *tooltip)
{
    TlFlameView *self = TL_FLAME_VIEW(widget);
    const TlFlameBox *box = get_box(self, by_keyboard ? find_node(self, self->selected) : find_point(self, x, y));
    if (!box)
        return FALSE;
    g_autofree char *text = tl_flame_dup_description(self->flame, box->node);
    gtk_tooltip_set_text(tooltip, text);
    return TRUE;
}

static GMenuModel *dup_menu(GtkWidget *widget, double *x, double *y, gpointer data)
{
    TlFlameView *self = TL_FLAME_VIEW(widget);
    const TlFlameBox *box = get_box(self, *x < 0 ? find_node(self, self->selected) : find_point(self, *x, *y));
    if (!box || !self->menu)
        return NULL;
    if (*x < 0) {
        *x = (box->left + box->width / 2) * self->width;
        *y = (box->depth + 0.5) * self->row_height;
    }
    gtk_widget_grab_focus(widget);
    tl_flame_view_select(self, box->node);
    return g_object_ref(self->menu);
}

static void finalize(GObject *object)
{
    TlFlameView *self = TL_FLAME_VIEW(object);
    tl_flame_free(self->flame);
    g_free(self->matches);
    g_array_unref(self->boxes);
    g_clear_object(&self->menu);
    g_clear_pointer(&self->drawing, gsk_render_node_unref);
    G_OBJECT_CLASS(tl_flame_view_parent_class)->finalize(object);
}

static void tl_flame_view_class_init(TlFlameViewClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = finalize;
    widget_class->snapshot = snapshot;
    widget_class->get_request_mode = get_request_mode;
    widget_class->measure = measure;
    widget_class->size_allocate = size_allocate;
    widget_class->query_tooltip = query_tooltip;
    gtk_widget_class_set_css_name(widget_class, "flamegraph");
    gtk_widget_class_set_accessible_role(widget_class, GTK_ACCESSIBLE_ROLE_IMG);
    changed = g_signal_new("changed", TL_TYPE_FLAME_VIEW, 0, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void tl_flame_view_init(TlFlameView *self)
{
    GtkWidget *widget = GTK_WIDGET(self);
    self->boxes = dup_boxes(self, 0);
    self->row_height = LEAST_ROW_HEIGHT;
    self->hovered = -1;
    gtk_widget_set_focusable(widget, TRUE);
    gtk_widget_set_has_tooltip(widget, TRUE);
    tl_palette_watch(widget, redraw);
    tl_context_menu_attach(widget, dup_menu, NULL);
    g_signal_connect(self, "notify::has-focus", G_CALLBACK(gtk_widget_queue_draw), NULL);

    GtkEventController *keys = gtk_event_controller_key_new(), *motion = gtk_event_controller_motion_new();
    GtkEventController *clicks = GTK_EVENT_CONTROLLER(gtk_gesture_click_new());
    g_signal_connect_swapped(keys, "key-pressed", G_CALLBACK(press_key), self);
    g_signal_connect_swapped(motion, "motion", G_CALLBACK(hover), self);
    g_signal_connect_swapped(motion, "leave", G_CALLBACK(leave), self);
    g_signal_connect_swapped(clicks, "pressed", G_CALLBACK(click), self);
    gtk_widget_add_controller(widget, keys);
    gtk_widget_add_controller(widget, motion);
    gtk_widget_add_controller(widget, clicks);
}
