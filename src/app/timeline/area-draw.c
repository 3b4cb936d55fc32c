/* What the main thread draws: the ruler, the rows' pictures, and what lies over them. */
#include "app/timeline/area-private.h"

#include "app/chart/draw.h"
#include "base/units.h"

#define TICK_SPACING 110
#define MOST_STRETCH 24 /* an old picture that would be stretched more is not drawn */
#define FAR 100         /* pixels out of sight */

PangoLayout *tl_area_new_layout(TlTimelineArea *self, const char *text, gboolean is_small)
{
    PangoLayout *layout = gtk_widget_create_pango_layout(GTK_WIDGET(self), text);
    if (is_small) {
        g_autoptr(PangoAttrList) attributes = pango_attr_list_new();
        pango_attr_list_insert(attributes, pango_attr_scale_new(0.88));
        pango_attr_list_insert(attributes, pango_attr_font_features_new("tnum"));
        pango_layout_set_attributes(layout, attributes);
    }
    return layout;
}

static GdkRGBA get_ink(TlTimelineArea *self, float alpha)
{
    return tl_palette_get_foreground(GTK_WIDGET(self), alpha);
}

static GdkRGBA get_named(TlTimelineArea *self, const char *name, float alpha)
{
    return tl_palette_get_named(GTK_WIDGET(self), name, alpha);
}

static double get_near_x(TlTimelineArea *self, gint64 time)
{
    double x = floor(tl_area_get_x(self, time));
    return CLAMP(x, -FAR, gtk_widget_get_width(GTK_WIDGET(self)) + FAR);
}

static void clip(GtkSnapshot *snapshot, GdkRectangle plot, int top)
{
    gtk_snapshot_push_clip(snapshot, &GRAPHENE_RECT_INIT(plot.x, top, plot.width, plot.y + plot.height - top));
}

static void draw_ruler(TlTimelineArea *self, GtkSnapshot *snapshot)
{
    GdkRectangle plot = tl_area_get_plot(self);
    TlColumns columns = tl_area_get_columns(self);
    double ns = tl_columns_get_ns(&columns);
    TlRuler ruler = tl_ruler_new(self->document, self->shows_clock, ns * TICK_SPACING);
    g_autofree char *last = tl_ruler_dup_text(&ruler, columns.end, ruler.step);
    g_autoptr(PangoLayout) layout = tl_area_new_layout(self, last, TRUE);
    int top = plot.y - TL_RULER_HEIGHT, width;
    pango_layout_get_pixel_size(layout, &width, NULL);
    ruler = tl_ruler_new(self->document, self->shows_clock, ns * MAX(width + 24, TICK_SPACING * 2 / 3));
    double spacing = (double)ruler.step / ns;

    clip(snapshot, plot, top);
    for (gint64 tick = tl_ruler_get_tick(&ruler, columns.start); tick < columns.end; tick += ruler.step) {
        double x = tl_area_get_x(self, tick);
        g_autofree char *text = tl_ruler_dup_text(&ruler, tick, ruler.step);
        pango_layout_set_text(layout, text, -1);
        pango_layout_get_pixel_size(layout, &width, NULL);
        tl_draw_box(snapshot, get_ink(self, 0.3f), floor(x), top + 5, 1, TL_RULER_HEIGHT - 5);
        tl_draw_box(snapshot, get_ink(self, 0.07f), floor(x), plot.y, 1, plot.height);
        for (int i = 1; i < 5; i++)
            tl_draw_box(snapshot, get_ink(self, 0.25f), floor(x + spacing * i / 5), plot.y - 4, 1, 3);
        if (x >= plot.x && x + 4 + width <= plot.x + plot.width)
            tl_draw_layout_within(snapshot, layout, get_ink(self, 0.75f), x + 4, top, TL_RULER_HEIGHT - 2);
    }
    gtk_snapshot_pop(snapshot);

    g_autofree char *length = tl_duration_dup_text(columns.end - columns.start);
    g_autofree char *text = g_strdup_printf(_("%s in view"), length);
    tl_draw_limit_width(layout, plot.x - 8);
    pango_layout_set_text(layout, text, -1);
    pango_layout_get_pixel_size(layout, &width, NULL);
    tl_draw_layout_within(snapshot, layout, get_ink(self, 0.6f), plot.x - width - 8, top, TL_RULER_HEIGHT);
    if (top > 0) {
        TlStretch whole = tl_timeline_get_range(self->timeline);
        g_autofree char *all = tl_duration_dup_text(whole.end - 1 - whole.start);
        g_autofree char *title = g_strdup_printf(_("%s in all"), all);
        pango_layout_set_text(layout, title, -1);
        pango_layout_get_pixel_size(layout, &width, NULL);
        tl_draw_layout_within(snapshot, layout, get_ink(self, 0.6f), plot.x - width - 8, 0, top);
        tl_draw_box(snapshot, get_ink(self, 0.15f), 0, top, gtk_widget_get_width(GTK_WIDGET(self)), 1);
    }
    tl_draw_box(snapshot, get_ink(self, 0.15f), 0, plot.y - 1, gtk_widget_get_width(GTK_WIDGET(self)), 1);
}

static gboolean get_selection(TlTimelineArea *self, gint64 *start, gint64 *end)
{
    if (self->drag != TL_DRAG_SELECT || !self->has_dragged)
        return tl_area_get_selection(self, start, end);
    *start = MIN(self->anchor, self->reach);
    *end = MAX(self->anchor, self->reach);
    return TRUE;
}

/* It lies under the pictures, so that their colours stay true. */
static void tint_selection(TlTimelineArea *self, GtkSnapshot *snapshot)
{
    GdkRectangle plot = tl_area_get_plot(self);
    gint64 start, end;
    if (get_selection(self, &start, &end)) {
        double left = MAX(get_near_x(self, start), plot.x), right = MIN(get_near_x(self, end), plot.x + plot.width);
        tl_draw_box(snapshot, get_named(self, "accent_bg_color", 0.14f), left, plot.y - TL_RULER_HEIGHT, right - left,
                    plot.height + TL_RULER_HEIGHT);
    }
}

static void draw_notice(TlTimelineArea *self, GtkSnapshot *snapshot, const char *text)
{
    GtkWidget *widget = GTK_WIDGET(self);
    int left = self->timeline != NULL ? tl_area_get_plot(self).x : 0;
    g_autoptr(PangoLayout) layout = tl_area_new_layout(self, text, FALSE);
    pango_layout_set_width(layout, (gtk_widget_get_width(widget) - left - 24) * PANGO_SCALE);
    pango_layout_set_alignment(layout, PANGO_ALIGN_CENTER);
    tl_draw_layout_within(snapshot, layout, get_ink(self, 0.6f), left + 12, 0, gtk_widget_get_height(widget));
}

void tl_area_draw_background(TlTimelineArea *self, GtkSnapshot *snapshot)
{
    if (self->timeline == NULL) {
        draw_notice(self, snapshot, self->fault != NULL ? self->fault : _("Building the timeline…"));
        return;
    }
    tl_area_draw_names(self, snapshot);
    tint_selection(self, snapshot);
    draw_ruler(self, snapshot);
    if (self->rows->len == self->n_pinned)
        draw_notice(self, snapshot,
                    _("No track has this text in its name. Try a process, a thread id or an event type."));
}

static void draw_picture(GtkSnapshot *snapshot, const TlRowPicture *picture, const TlColumns *columns, int x, int y,
                         int height)
{
    if (picture == NULL)
        return;
    double left = round(tl_columns_place(columns, picture->strip->columns.start));
    double right = round(tl_columns_place(columns, picture->strip->columns.end));
    if (right <= MAX(left, 0) || left >= columns->count || right - left >= MOST_STRETCH * columns->count)
        return;
    gtk_snapshot_save(snapshot);
    gtk_snapshot_translate(snapshot, &GRAPHENE_POINT_INIT((float)(x + left), y));
    gtk_snapshot_scale(snapshot, (float)((right - left) / picture->strip->columns.count),
                       (float)height / (float)picture->height);
    gtk_snapshot_append_node(snapshot, picture->node);
    gtk_snapshot_restore(snapshot);
}

static TlColumns get_overview_columns(TlTimelineArea *self)
{
    TlStretch whole = tl_timeline_get_range(self->timeline);
    return (TlColumns){whole.start, whole.end, tl_area_get_plot(self).width};
}

void tl_area_draw_pictures(TlTimelineArea *self, GtkSnapshot *snapshot)
{
    GdkRectangle plot = tl_area_get_plot(self);
    TlColumns columns = tl_area_get_columns(self), whole = get_overview_columns(self);
    g_autoptr(GArray) rows = tl_area_dup_rows_in_sight(self, 0);
    clip(snapshot, plot, 0);
    draw_picture(snapshot, self->overview, &whole, plot.x, 0, tl_area_get_overview_height(self));
    for (guint i = 0; i < rows->len; i++) {
        int index = g_array_index(rows, int, i);
        const TlAreaRow *row = tl_area_get_row(self, index);
        if (i == self->n_fixed) {
            gtk_snapshot_pop(snapshot);
            clip(snapshot, plot, tl_area_get_scroll_top(self));
        }
        draw_picture(snapshot, g_hash_table_lookup(self->pictures, &row->track->key), &columns, plot.x,
                     tl_area_get_row_y(self, index), row->height);
    }
    gtk_snapshot_pop(snapshot);
}

static void draw_frame(TlTimelineArea *self, GtkSnapshot *snapshot)
{
    GdkRectangle plot = tl_area_get_plot(self);
    TlColumns whole = get_overview_columns(self);
    int height = tl_area_get_overview_height(self);
    double left = floor(tl_columns_place(&whole, self->range.start));
    double right = MAX(ceil(tl_columns_place(&whole, self->range.end)), left + 2);
    gint64 start, end;
    tl_draw_box(snapshot, get_named(self, "view_bg_color", 0.62f), plot.x, 0, left, height);
    tl_draw_box(snapshot, get_named(self, "view_bg_color", 0.62f), plot.x + right, 0, plot.width - right, height);
    if (get_selection(self, &start, &end)) {
        int first = tl_columns_find(&whole, start);
        tl_draw_box(snapshot, get_named(self, "accent_bg_color", 1), plot.x + first, 0,
                    tl_columns_find(&whole, end) + 1 - first, 3);
    }
    if (left <= 0 && right >= plot.width)
        return;
    tl_draw_outline(snapshot, get_ink(self, 0.75f),
                    &GRAPHENE_RECT_INIT((float)(plot.x + left - 2), 0, (float)(right - left + 4), height), 2, 3);
}

/* A plate on the ruler, kept within the plot. */
static void draw_flag(TlTimelineArea *self, GtkSnapshot *snapshot, const char *text, double x, GdkRGBA fill,
                      GdkRGBA ink)
{
    GdkRectangle plot = tl_area_get_plot(self);
    g_autoptr(PangoLayout) layout = tl_area_new_layout(self, text, TRUE);
    int width, top = plot.y - TL_RULER_HEIGHT + 2, height = TL_RULER_HEIGHT - 4;
    tl_draw_limit_width(layout, plot.width - 12);
    pango_layout_get_pixel_size(layout, &width, NULL);
    x = round(MAX(MIN(x - width / 2.0 - 6, plot.x + plot.width - width - 12), plot.x));
    tl_draw_rounded_box(snapshot, fill, &GRAPHENE_RECT_INIT((float)x, top, width + 12, height), 5);
    tl_draw_layout_within(snapshot, layout, ink, x + 6, top, height);
}

static void draw_selection(TlTimelineArea *self, GtkSnapshot *snapshot)
{
    GdkRectangle plot = tl_area_get_plot(self);
    gint64 start, end;
    if (!get_selection(self, &start, &end) || end < self->range.start || start >= self->range.end)
        return;
    double left = get_near_x(self, start), right = MAX(get_near_x(self, end), left + 1);
    int top = plot.y - TL_RULER_HEIGHT, height = plot.height + TL_RULER_HEIGHT;
    tl_draw_box(snapshot, get_named(self, "accent_color", 1), left, top, 1, height);
    tl_draw_box(snapshot, get_named(self, "accent_color", 1), right, top, 1, height);
    g_autofree char *length = tl_duration_dup_text(end - start);
    draw_flag(self, snapshot, length, (MAX(left, plot.x) + MIN(right, plot.x + plot.width)) / 2,
              get_named(self, "accent_bg_color", 1), get_named(self, "accent_fg_color", 1));
}

/* The middle of the row that stands for a track: its own, or that of what it is folded into. */
static gboolean find_middle(TlTimelineArea *self, const TlTimelineTrack *track, double *y)
{
    for (; track != NULL; track = track->parent) {
        int row = tl_area_find_row(self, track->key);
        if (row >= 0) {
            *y = tl_area_get_row_y(self, row) + tl_area_get_row(self, row)->height / 2.0;
            *y = CLAMP(*y, row < (int)self->n_fixed ? 0 : tl_area_get_scroll_top(self),
                       gtk_widget_get_height(GTK_WIDGET(self)));
            return TRUE;
        }
    }
    return FALSE;
}

static void draw_arrow(TlTimelineArea *self, GtkSnapshot *snapshot, double to_y)
{
    GdkRectangle plot = tl_area_get_plot(self);
    double from_x = get_near_x(self, self->pick->woken) + 0.5, to_x = get_near_x(self, self->pick->resumed) + 0.5;
    double from_y = plot.y;
    find_middle(self, tl_timeline_find_owner(self->timeline, 0, self->pick->waker), &from_y);
    double angle = atan2(to_y - from_y, to_x - from_x);
    GdkRGBA colors[] = {get_named(self, "view_bg_color", 0.9f), get_ink(self, 1)};
    cairo_t *cr = gtk_snapshot_append_cairo(
        snapshot, &GRAPHENE_RECT_INIT((float)from_x - 12, (float)MIN(from_y, to_y) - 12, (float)(to_x - from_x) + 24,
                                      (float)fabs(to_y - from_y) + 24));
    cairo_set_line_join(cr, CAIRO_LINE_JOIN_ROUND);
    for (guint i = 0; i < G_N_ELEMENTS(colors); i++) {
        gdk_cairo_set_source_rgba(cr, &colors[i]);
        cairo_set_line_width(cr, i == 0 ? 4 : 1.5);
        cairo_arc(cr, from_x, from_y, 2.5, 0, 2 * G_PI);
        cairo_move_to(cr, to_x, to_y);
        cairo_rel_line_to(cr, -8 * cos(angle - 0.42), -8 * sin(angle - 0.42));
        cairo_line_to(cr, to_x - 8 * cos(angle + 0.42), to_y - 8 * sin(angle + 0.42));
        cairo_close_path(cr);
        cairo_fill_preserve(cr);
        cairo_move_to(cr, from_x, from_y);
        cairo_line_to(cr, to_x, to_y);
        cairo_stroke(cr);
    }
    cairo_destroy(cr);
}

static void draw_pick(TlTimelineArea *self, GtkSnapshot *snapshot)
{
    int index = tl_area_find_row(self, self->pick->track);
    if (index < 0)
        return;
    const TlAreaRow *row = tl_area_get_row(self, index);
    int pitch = tl_paint_get_pitch(row->height, row->track->n_lanes);
    int top = tl_area_get_row_y(self, index) + TL_STRIP_PADDING + (int)self->pick->lane * pitch;
    double left = get_near_x(self, self->pick->start), right = MAX(get_near_x(self, self->pick->end), left + 1);
    double pad = self->pick->has_event ? 6 : 1;
    if (index >= (int)self->n_fixed && top < tl_area_get_scroll_top(self))
        return;
    tl_draw_outline(snapshot, get_ink(self, 1),
                    &GRAPHENE_RECT_INIT((float)(left - pad), top - 1, (float)(right - left + 2 * pad), pitch + 2), 2,
                    2);
    if (self->pick->waker != 0 && top < gtk_widget_get_height(GTK_WIDGET(self)))
        draw_arrow(self, snapshot, top + pitch / 2.0);
}

void tl_area_draw_overlay(TlTimelineArea *self, GtkSnapshot *snapshot, gboolean with_pointer)
{
    GdkRectangle plot = tl_area_get_plot(self);
    gint64 cursor = tl_document_get_cursor(self->document);
    int top = plot.y - TL_RULER_HEIGHT;
    if (top > 0)
        draw_frame(self, snapshot);
    clip(snapshot, plot, top);
    draw_selection(self, snapshot);
    if (cursor != TL_NO_TIME) {
        double x = get_near_x(self, cursor);
        tl_draw_box(snapshot, tl_palette_get(TL_HUE_RED), x, plot.y, 1, plot.height);
        for (int i = 0; i < 5; i++)
            tl_draw_box(snapshot, tl_palette_get(TL_HUE_RED), x - i, plot.y - 1 - i, 2 * i + 1, 1);
    }
    if (self->pick != NULL)
        draw_pick(self, snapshot);
    if (with_pointer && self->pointer_x >= plot.x && self->pointer_x < plot.x + plot.width && self->pointer_y >= top &&
        self->drag == TL_DRAG_NONE) {
        TlColumns columns = tl_area_get_columns(self);
        GdkRGBA solid = get_ink(self, 1);
        g_autofree char *time = tl_timeline_area_dup_time(self, tl_area_get_time(self, self->pointer_x),
                                                          MAX((gint64)tl_columns_get_ns(&columns), 1));
        solid.alpha = 1;
        tl_draw_box(snapshot, get_ink(self, 0.35f), floor(self->pointer_x), plot.y, 1, plot.height);
        draw_flag(self, snapshot, time, self->pointer_x, solid, get_named(self, "view_bg_color", 1));
    }
    gtk_snapshot_pop(snapshot);
}
