/* One visible row of a grid. It keeps its cells' text and draws them, and is bound to another row as the grid scrolls.
 */
#include "app/grid/grid-private.h"

#include "app/chart/draw.h"
#include "base/text.h"

#include <math.h>

enum {
    MAX_CELL_BYTES = 1500,
    INDENT = 12,
    LEAST_TREE_TEXT = 200,
    MARK_WIDTH = 16,
    SWATCH_SIZE = 10,
    BOOKMARK_WIDTH = 4,
    END_WIDTH = 170, /* what text whose end is enough gets even if the table must then scroll */
};

#define TL_TYPE_GRID_ROW (tl_grid_row_get_type())
G_DECLARE_FINAL_TYPE(TlGridRow, tl_grid_row, TL, GRID_ROW, GtkWidget)

struct _TlGridRow {
    GtkWidget parent_instance;

    TlGrid *grid;
    guint64 index;
    gboolean loaded;
    gboolean measured; /* since it was loaded */
    GPtrArray *cells;  /* text by column number; NULL for a hidden one */
    TlGridRowStyle style;
};

G_DEFINE_FINAL_TYPE(TlGridRow, tl_grid_row, GTK_TYPE_WIDGET)

static const char *get_text(TlGridRow *self, const TlGridTrack *track)
{
    const char *text = track->number < self->cells->len ? g_ptr_array_index(self->cells, track->number) : NULL;

    return text ? text + (track->number == 0 ? strnlen(text, self->style.skip) : 0) : "";
}

/* However deep a row is, some of its text stays in sight. */
static int get_indent(TlGridRow *self, int width)
{
    return (int)MIN((gint64)self->style.depth * INDENT, MAX(0, width - LEAST_TREE_TEXT));
}

static int get_marks_width(TlGridRow *self, const TlGridTrack *track, int width)
{
    const TlGridModel *model = self->grid->model;

    if (track->number != 0 || !model)
        return 0;
    return (model->is_tree ? get_indent(self, width) + MARK_WIDTH : 0) +
           (self->style.swatch.alpha > 0 ? MARK_WIDTH : 0);
}

/* The width of the text once it is shortened for `room`, which may be G_MAXINT. */
static int measure_text(TlGridRow *self, const TlGridTrack *track, int room)
{
    int width;

    tl_grid_lay_out_text(self->grid->layout, get_text(self, track), track->flags & TL_GRID_KEEP_END, self->style.bold,
                         room);
    pango_layout_get_pixel_size(self->grid->layout, &width, NULL);
    pango_layout_set_attributes(self->grid->layout, NULL);
    return width + 2 * TL_GRID_PADDING + 1;
}

static void lay_out_time_of_day(TlGridRow *self, const TlGridTrack *track)
{
    const char *text = get_text(self, track);
    const char *time = strchr(text, 'T');

    if (time)
        pango_layout_set_text(self->grid->layout, time + 1, (int)strcspn(time + 1, "Z+-"));
    else
        pango_layout_set_text(self->grid->layout, text, -1);
}

int tl_grid_row_measure_cell(GtkWidget *widget, const TlGridTrack *track)
{
    return measure_text(TL_GRID_ROW(widget), track, G_MAXINT) + get_marks_width(TL_GRID_ROW(widget), track, G_MAXINT16);
}

void tl_grid_row_widen_columns(GtkWidget *widget, gboolean all)
{
    TlGridRow *self = TL_GRID_ROW(widget);

    if (self->measured && !all)
        return;
    self->measured = TRUE;
    for (guint i = 0; i < self->grid->shown->len; i++) {
        TlGridTrack *track = tl_grid_get_track(self->grid, i);
        gsize length = strlen(get_text(self, track));
        gboolean grows = all || track->flags & (TL_GRID_NUMBER | TL_GRID_KEEP_END) || track->longest == 0;
        /* A few letters less can still be wider. */
        gsize slack = track->flags & TL_GRID_NUMBER ? 0 : 3;

        if (length == 0 || track->user_width > 0 ||
            (!all && !(track->flags & TL_GRID_KEEP_END) && length + slack <= track->longest))
            continue;

        int width = tl_grid_row_measure_cell(widget, track);
        if (track->flags & TL_GRID_TIMESTAMP) {
            lay_out_time_of_day(self, track);
            pango_layout_get_pixel_size(self->grid->layout, &width, NULL);
            width += 2 * TL_GRID_PADDING + 1;
        }
        track->wanted_width = MAX(track->wanted_width, width);
        if (track->flags & TL_GRID_KEEP_END)
            width = measure_text(self, track, END_WIDTH) + get_marks_width(self, track, G_MAXINT16);
        if (grows)
            track->content_width = MAX(track->content_width, width);
        track->longest = MAX(track->longest, length);
    }
}

static char *dup_visible(const GString *text)
{
    GString *visible = g_string_sized_new(MIN(text->len, MAX_CELL_BYTES));
    gsize length = text->len;

    if (length > MAX_CELL_BYTES)
        length = g_utf8_find_prev_char(text->str, text->str + MAX_CELL_BYTES) - text->str;
    tl_text_append_visible(visible, text->str, (gssize)length);
    if (length < text->len)
        g_string_append(visible, "…");
    return g_string_free(visible, FALSE);
}

static gboolean load_cells(TlGridRow *self, GString *label)
{
    TlGrid *grid = self->grid;
    g_autoptr(GString) text = g_string_new(NULL);

    g_ptr_array_set_size(self->cells, (int)grid->tracks->len);
    for (guint i = 0; i < grid->shown->len; i++) {
        guint column = tl_grid_get_track(grid, i)->number;

        g_string_truncate(text, 0);
        if (!grid->model->append_cell(grid->data, self->index, column, text))
            return FALSE;
        self->cells->pdata[column] = dup_visible(text);
        if (i > 0)
            g_string_append_c(label, '\t');
        g_string_append(label, self->cells->pdata[column]);
    }
    if (grid->model->style_row)
        grid->model->style_row(grid->data, self->index, &self->style);
    return TRUE;
}

gboolean tl_grid_row_bind(GtkWidget *widget, guint64 row)
{
    TlGridRow *self = TL_GRID_ROW(widget);

    if (self->index == row && self->loaded)
        return TRUE;

    g_autoptr(GString) label = g_string_new(NULL);
    self->index = row;
    self->measured = FALSE;
    self->style = (TlGridRowStyle){0};
    g_ptr_array_set_size(self->cells, 0);
    self->loaded = load_cells(self, label);
    gtk_accessible_update_property(GTK_ACCESSIBLE(self), GTK_ACCESSIBLE_PROPERTY_LABEL, self->loaded ? label->str : "",
                                   GTK_ACCESSIBLE_PROPERTY_DESCRIPTION, self->style.bookmarked ? _("Bookmarked") : "",
                                   -1);
    if (self->style.expander == TL_GRID_LEAF)
        gtk_accessible_reset_state(GTK_ACCESSIBLE(self), GTK_ACCESSIBLE_STATE_EXPANDED);
    else
        gtk_accessible_update_state(GTK_ACCESSIBLE(self), GTK_ACCESSIBLE_STATE_EXPANDED,
                                    self->style.expander == TL_GRID_EXPANDED, -1);
    tl_grid_row_show_selection(widget);
    return self->loaded;
}

void tl_grid_row_forget(GtkWidget *widget)
{
    TL_GRID_ROW(widget)->loaded = FALSE;
}

guint64 tl_grid_row_get_index(GtkWidget *widget)
{
    return TL_GRID_ROW(widget)->index;
}

void tl_grid_row_show_selection(GtkWidget *widget)
{
    TlGridRow *self = TL_GRID_ROW(widget);

    gtk_accessible_update_state(GTK_ACCESSIBLE(self), GTK_ACCESSIBLE_STATE_SELECTED,
                                tl_cell_ranges_touch_row(self->grid->selection, self->index), -1);
    gtk_widget_queue_draw(widget);
}

gboolean tl_grid_row_has_expander_at(GtkWidget *widget, double x)
{
    TlGridRow *self = TL_GRID_ROW(widget);
    const TlGridTrack *track = tl_grid_get_track(self->grid, tl_grid_find_place(self->grid, x));

    x += tl_grid_get_scroll_x(self->grid) - track->x - get_indent(self, track->width);
    return track->number == 0 && self->style.expander != TL_GRID_LEAF && x >= 0 && x < TL_GRID_PADDING + MARK_WIDTH;
}

static GdkRGBA faded(GdkRGBA color, float alpha)
{
    color.alpha *= alpha;
    return color;
}

static void draw_text(TlGridRow *self, const TlGridTrack *track, const TlGridCanvas *canvas)
{
    PangoLayout *layout = self->grid->layout;
    const graphene_rect_t *box = &canvas->bounds;

    if (track->flags & TL_GRID_TIMESTAMP && measure_text(self, track, G_MAXINT) > track->width)
        lay_out_time_of_day(self, track);
    else
        tl_grid_lay_out_text(layout, get_text(self, track), track->flags, self->style.bold, (int)box->size.width);
    pango_layout_set_width(layout, (int)box->size.width * PANGO_SCALE);
    pango_layout_set_alignment(layout, track->flags & TL_GRID_NUMBER ? PANGO_ALIGN_RIGHT : PANGO_ALIGN_LEFT);
    pango_layout_set_ellipsize(layout, track->flags & TL_GRID_KEEP_END ? PANGO_ELLIPSIZE_START : PANGO_ELLIPSIZE_END);
    tl_draw_layout_within(canvas->snapshot, layout, canvas->foreground, box->origin.x, 0, box->size.height);
    pango_layout_set_width(layout, -1);
    pango_layout_set_attributes(layout, NULL);
}

static void draw_cell(TlGridRow *self, const TlGridTrack *track, TlGridCanvas *canvas, float x)
{
    const TlGridModel *model = self->grid->model;
    float marks = (float)get_marks_width(self, track, track->width), height = canvas->bounds.size.height;

    x += TL_GRID_PADDING;
    canvas->bounds.origin.x = x + marks;
    canvas->bounds.size.width = (float)track->width - 2 * TL_GRID_PADDING - marks;
    if (canvas->bounds.size.width <= 0)
        return;
    if (track->number == 0 && model->is_tree && self->style.expander != TL_GRID_LEAF)
        tl_draw_icon(canvas->snapshot, GTK_WIDGET(self),
                     self->style.expander == TL_GRID_EXPANDED ? "pan-down-symbolic" : "pan-end-symbolic",
                     canvas->foreground, x + (float)get_indent(self, track->width) - 3, 0, height);
    if (track->number == 0 && self->style.swatch.alpha > 0)
        tl_draw_rounded_box(
            canvas->snapshot, self->style.swatch,
            &GRAPHENE_RECT_INIT(x + marks - MARK_WIDTH, floorf((height - SWATCH_SIZE) / 2), SWATCH_SIZE, SWATCH_SIZE),
            3);
    if (model->draw_cell && model->draw_cell(self->grid->data, self->index, track->number, canvas))
        return;
    if (*get_text(self, track))
        draw_text(self, track, canvas);
}

static void draw_cursor(const TlGridCanvas *canvas, float x, float width)
{
    tl_draw_outline(canvas->snapshot, faded(canvas->accent, 0.8F),
                    &GRAPHENE_RECT_INIT(x, 0, width, canvas->bounds.size.height), 1, 2);
}

static void snapshot(GtkWidget *widget, GtkSnapshot *snapshot)
{
    TlGridRow *self = TL_GRID_ROW(widget);
    TlGrid *grid = self->grid;
    GtkStyleContext *context = gtk_widget_get_style_context(widget);
    float width = (float)gtk_widget_get_width(widget), height = (float)gtk_widget_get_height(widget);
    TlGridCanvas canvas = {.snapshot = snapshot, .bounds.size.height = height};
    gboolean is_current = grid->cursor.row == self->index;
    gboolean has_focus = is_current && gtk_widget_get_state_flags(GTK_WIDGET(grid)) & GTK_STATE_FLAG_FOCUS_WITHIN;
    GdkRGBA gold;

    gtk_style_context_get_color(context, &canvas.foreground);
    gtk_style_context_lookup_color(context, "accent_bg_color", &canvas.accent);
    if (self->index % 2 == 1)
        tl_draw_box(snapshot, faded(canvas.foreground, 0.03F), 0, 0, width, height);
    if (is_current && !grid->selects_rows)
        tl_draw_box(snapshot, faded(canvas.accent, 0.12F), 0, 0, width, height);
    if (grid->selects_rows && tl_cell_ranges_touch_row(grid->selection, self->index))
        tl_draw_box(snapshot, faded(canvas.accent, 0.25F), 0, 0, width, height);
    if (self->style.bookmarked && gtk_style_context_lookup_color(context, "warning_bg_color", &gold)) {
        tl_draw_box(snapshot, faded(gold, 0.15F), 0, 0, width, height);
        tl_draw_box(snapshot, gold, 0, 0, BOOKMARK_WIDTH, height);
    }
    if (self->style.dim)
        canvas.foreground = faded(canvas.foreground, 0.6F);
    for (guint i = 0; i < grid->shown->len; i++) {
        const TlGridTrack *track = tl_grid_get_track(grid, i);
        float x = (float)(track->x - tl_grid_get_scroll_x(grid));

        if (x >= width || x + (float)track->width <= 0)
            continue;
        if (!grid->selects_rows && tl_cell_ranges_contain(grid->selection, self->index, i))
            tl_draw_box(snapshot, faded(canvas.accent, 0.22F), x, 0, (float)track->width, height);
        if (self->loaded && grid->model)
            draw_cell(self, track, &canvas, x);
        if (has_focus && !grid->selects_rows && grid->cursor.place == i)
            draw_cursor(&canvas, x, (float)track->width);
    }
    if (has_focus && grid->selects_rows)
        draw_cursor(&canvas, 0, width);
}

static gboolean query_tooltip(GtkWidget *widget, int x, int y, gboolean by_keyboard, GtkTooltip *tooltip)
{
    TlGridRow *self = TL_GRID_ROW(widget);
    TlGrid *grid = self->grid;

    if (grid->shown->len == 0 || !self->loaded)
        return FALSE;

    const TlGridTrack *track = tl_grid_get_track(grid, by_keyboard ? grid->cursor.place : tl_grid_find_place(grid, x));
    GdkRectangle area = {track->x - tl_grid_get_scroll_x(grid), 0, track->width, gtk_widget_get_height(widget)};
    int needed = measure_text(self, track, G_MAXINT) + get_marks_width(self, track, track->width) - 1;

    if (needed <= track->width && area.x + needed <= gtk_widget_get_width(widget) + TL_GRID_PADDING)
        return FALSE;
    gtk_tooltip_set_text(tooltip, get_text(self, track));
    gtk_tooltip_set_tip_area(tooltip, &area);
    return TRUE;
}

static void finalize(GObject *object)
{
    g_ptr_array_unref(TL_GRID_ROW(object)->cells);
    G_OBJECT_CLASS(tl_grid_row_parent_class)->finalize(object);
}

static void tl_grid_row_class_init(TlGridRowClass *klass)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

    G_OBJECT_CLASS(klass)->finalize = finalize;
    widget_class->snapshot = snapshot;
    widget_class->query_tooltip = query_tooltip;
    gtk_widget_class_set_css_name(widget_class, "line");
    gtk_widget_class_set_accessible_role(widget_class, GTK_ACCESSIBLE_ROLE_ROW);
}

static void tl_grid_row_init(TlGridRow *self)
{
    self->index = TL_GRID_NO_ROW;
    self->cells = g_ptr_array_new_with_free_func(g_free);
    gtk_widget_set_has_tooltip(GTK_WIDGET(self), TRUE);
    gtk_widget_set_focusable(GTK_WIDGET(self), TRUE);
}

GtkWidget *tl_grid_row_new(TlGrid *grid)
{
    TlGridRow *self = g_object_new(TL_TYPE_GRID_ROW, NULL);

    self->grid = grid;
    return GTK_WIDGET(self);
}

void tl_grid_draw_share(const TlGridCanvas *canvas, double share)
{
    graphene_rect_t bar = canvas->bounds;
    GdkRGBA color = canvas->accent;

    graphene_rect_inset(&bar, 0, 4);
    bar.size.width *= (float)CLAMP(share, 0, 1);
    color.alpha = 0.35F;
    gtk_snapshot_append_color(canvas->snapshot, &color, &bar);
}
