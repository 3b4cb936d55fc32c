/* The column of names. It is drawn again only when the rows change, not as time is panned. */
#include "app/timeline/area-private.h"

#include "app/chart/draw.h"

#define TALL_ROW 36
#define TALL_ROW_LINE 28 /* in a taller row, the name is centred within this many pixels from the top */
#define GAP 6
#define LEAST_NAME_WIDTH 140 /* the width that a long name keeps, however long the note is */

void tl_area_redraw_names(TlTimelineArea *self)
{
    g_clear_pointer(&self->names, gsk_render_node_unref);
    gtk_widget_queue_draw(GTK_WIDGET(self));
}

/* The provider is what matters least in a type's name. */
static const char *get_short_name(const TlTimelineTrack *track, PangoLayout *layout, int room)
{
    const char *slash = track->kind == TL_TRACK_EVENTS ? strchr(track->name, '/') : NULL;
    int width;
    pango_layout_get_pixel_size(layout, &width, NULL);
    return slash != NULL && width > room ? slash + 1 : track->name;
}

/* `box` is the first line of the row. A long name takes a second one if the row is tall enough. */
static void draw_texts(TlTimelineArea *self, GtkSnapshot *snapshot, const TlTimelineTrack *track, GdkRectangle box,
                       int row_height)
{
    GtkWidget *widget = GTK_WIDGET(self);
    g_autoptr(PangoLayout) name = tl_area_new_layout(self, track->name, FALSE);
    g_autoptr(PangoLayout) note = tl_area_new_layout(self, track->note, TRUE);
    if (track->depth == 0) {
        g_autoptr(PangoAttrList) attributes = pango_attr_list_new();
        pango_attr_list_insert(attributes, pango_attr_weight_new(PANGO_WEIGHT_BOLD));
        pango_layout_set_attributes(name, attributes);
    }
    int name_width, note_width;
    pango_layout_get_pixel_size(note, &note_width, NULL);
    pango_layout_set_text(name, get_short_name(track, name, box.width - note_width - GAP), -1);
    pango_layout_get_pixel_size(name, &name_width, NULL);
    if (MIN(name_width, LEAST_NAME_WIDTH) + GAP + note_width <= box.width) {
        tl_draw_layout_within(snapshot, note, tl_palette_get_foreground(widget, 0.6f), box.x + box.width - note_width,
                              box.y, box.height);
        box.width -= note_width + GAP;
    }
    pango_layout_set_width(name, MAX(box.width, 1) * PANGO_SCALE);
    pango_layout_set_ellipsize(name, PANGO_ELLIPSIZE_MIDDLE);
    int line_height = tl_draw_get_line_height(widget);
    if (name_width > box.width && row_height >= 2 * line_height + GAP) {
        pango_layout_set_wrap(name, PANGO_WRAP_WORD_CHAR);
        pango_layout_set_height(name, -2); /* lines */
        box.height = MIN(box.height + line_height, row_height);
    }
    tl_draw_layout_within(snapshot, name, tl_palette_get_foreground(widget, 1), box.x, box.y, box.height);
}

static void draw_row(TlTimelineArea *self, GtkSnapshot *snapshot, int index)
{
    GtkWidget *widget = GTK_WIDGET(self);
    const TlAreaRow *row = tl_area_get_row(self, index);
    const TlTimelineTrack *track = row->track;
    gboolean is_pinned = index < (int)self->n_pinned;
    int y = tl_area_get_row_y(self, index), width = tl_area_get_plot(self).x;
    int line = row->height <= TALL_ROW ? row->height : TALL_ROW_LINE,
        x = 4 + (is_pinned ? 0 : (int)track->depth * TL_INDENT);
    if (index == self->current)
        tl_draw_box(snapshot,
                    tl_palette_get_named(widget, "accent_bg_color", gtk_widget_is_focus(widget) ? 0.25f : 0.12f), 0, y,
                    width, row->height);
    else if (index == self->hovered)
        tl_draw_box(snapshot, tl_palette_get_foreground(widget, 0.05f), 0, y, width, row->height);
    if (track->process != 0 && track->depth == 0 && track->n_lanes == 0)
        tl_draw_box(snapshot, tl_palette_get(track->hue), 0, y + 2, 3, row->height - 4);
    if (tl_area_can_fold(track) && (!is_pinned || track->n_lanes > 0))
        tl_draw_icon(snapshot, widget, tl_area_is_unfolded(self, track) ? "pan-down-symbolic" : "pan-end-symbolic",
                     tl_palette_get_foreground(widget, 0.65f), x, y, line);
    gboolean has_pin = is_pinned || index == self->hovered;
    if (has_pin)
        tl_draw_icon(snapshot, widget, "view-pin-symbolic",
                     tl_area_is_pinned(self, track) ? tl_palette_get_named(widget, "accent_color", 1)
                                                    : tl_palette_get_foreground(widget, 0.5f),
                     width - TL_ICON_SPACE, y, line);
    x += TL_ICON_SPACE - 3;
    draw_texts(self, snapshot, track, (GdkRectangle){x, y, width - x - (has_pin ? TL_ICON_SPACE + 4 : 8), line},
               row->height);
}

static GskRenderNode *draw_all(TlTimelineArea *self)
{
    GtkWidget *widget = GTK_WIDGET(self);
    GtkSnapshot *snapshot = gtk_snapshot_new();
    GdkRectangle plot = tl_area_get_plot(self);
    g_autoptr(GArray) rows = tl_area_dup_rows_in_sight(self, 0);
    tl_draw_box(snapshot, tl_palette_get_foreground(widget, 0.03f), 0, 0, plot.x, plot.y + plot.height);
    for (guint i = 0; i < rows->len; i++) {
        int index = g_array_index(rows, int, i);
        int top = index < (int)self->n_fixed ? plot.y : tl_area_get_scroll_top(self);
        const TlAreaRow *row = tl_area_get_row(self, index);
        int bottom = tl_area_get_row_y(self, index) + row->height;
        gboolean ends_group = index + 1 == (int)self->rows->len || row[1].track->depth == 0;
        gtk_snapshot_push_clip(snapshot, &GRAPHENE_RECT_INIT(0, top, plot.x + plot.width, plot.y + plot.height - top));
        draw_row(self, snapshot, index);
        if (index + 1 == (int)self->n_pinned)
            tl_draw_box(snapshot, tl_palette_get_foreground(widget, 0.4f), 0, bottom - 1, plot.x + plot.width, 1);
        else
            tl_draw_box(snapshot, tl_palette_get_foreground(widget, ends_group ? 0.13f : 0.04f), 0, bottom - 1,
                        plot.x + plot.width, 1);
        gtk_snapshot_pop(snapshot);
    }
    tl_draw_box(snapshot, tl_palette_get_foreground(widget, 0.15f), plot.x - 1, 0, 1, plot.y + plot.height);
    return gtk_snapshot_free_to_node(snapshot);
}

void tl_area_draw_names(TlTimelineArea *self, GtkSnapshot *snapshot)
{
    if (self->names == NULL)
        self->names = draw_all(self);
    if (self->names != NULL)
        gtk_snapshot_append_node(snapshot, self->names);
}
