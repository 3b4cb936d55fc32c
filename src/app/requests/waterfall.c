#include "app/requests/waterfall.h"

#include "analysis/chart.h"
#include "app/chart/draw.h"
#include "app/requests/tones.h"
#include "app/widgets/palette.h"
#include "base/text.h"
#include "base/units.h"
#include "query/table/table.h"

#include <math.h>

enum {
    COLUMN_NAME,
    COLUMN_DURATION,
    COLUMN_BAR,
    COLUMN_OFFSET,
    COLUMN_OWN,
    N_COLUMNS
};

enum {
    GAP = 6,
    INDENT = 16,
    NARROW = 900, /* of the pane */
    ROWS_MEASURED = 200,
    THREAD_HEIGHT = 12,
    MAX_NOTE_CHARACTERS = 300,
};

static const TlOutlineRow *get_row(const TlWaterfallGrid *self, guint64 row)
{
    return &g_array_index(self->rows, TlOutlineRow, row);
}

static TlCell get_cell(const TlWaterfallGrid *self, guint64 index, guint column)
{
    const TlOutlineRow *row = get_row(self, index);
    const TlCell cells[N_COLUMNS] = {
        tl_cell_text(row->name),
        tl_cell_ms(row->duration),
        tl_cell_text(row->note),
        tl_cell_ms(row->kind != TL_OUTLINE_REST ? row->start - self->outline->request->start : TL_NO_TIME),
        tl_cell_ms(row->own),
    };

    return cells[column];
}

/* A copy has plain milliseconds. */
static gboolean read_cell(gpointer data, guint64 index, guint column, GString *out, GError **error)
{
    TlCell cell = get_cell(data, index, column);

    tl_cell_append_text(out, &cell);
    return TRUE;
}

static gboolean append_cell(gpointer data, guint64 index, guint column, GString *out)
{
    TlCell cell = get_cell(data, index, column);

    if (cell.kind != TL_CELL_MS || column == COLUMN_OFFSET)
        return read_cell(data, index, column, out, NULL);

    g_autofree char *text = tl_duration_dup_text(cell.integer);
    g_string_append(out, text);
    return TRUE;
}

static void style_row(gpointer data, guint64 index, TlGridRowStyle *style)
{
    const TlOutlineRow *row = get_row(data, index);

    style->depth = MAX(row->depth, 1) - 1;
    style->bold = row->is_culprit;
    style->dim = row->kind == TL_OUTLINE_REST || row->is_off_path;
    style->expander = row->kind == TL_OUTLINE_REST ? TL_GRID_COLLAPSED : TL_GRID_LEAF;
}

static void draw_states(const TlWaterfallGrid *self, const TlOutlineRow *row, const TlGridCanvas *canvas)
{
    const graphene_rect_t *box = &canvas->bounds;
    g_autoptr(GArray) runs = tl_outline_dup_runs(self->outline, row, (guint)box->size.width);

    for (guint i = 0; i < runs->len; i++) {
        const TlOutlineRun *run = &g_array_index(runs, TlOutlineRun, i);
        GdkRGBA color = tl_tone_get_color(GTK_WIDGET(self->grid), tl_outline_get_state_cause(run->state));
        float height = THREAD_HEIGHT - (run->state == TL_SPAN_RUNNING ? 0 : run->state == TL_SPAN_READY ? 4 : 8);
        graphene_rect_t bar = GRAPHENE_RECT_INIT(box->origin.x + run->first, floorf((box->size.height - height) / 2),
                                                 run->end - run->first, height);

        gtk_snapshot_append_color(canvas->snapshot, &color, &bar);
    }
}

static void draw_moment(const TlGridCanvas *canvas, GdkRGBA color, float x)
{
    gtk_snapshot_save(canvas->snapshot);
    gtk_snapshot_translate(canvas->snapshot, &GRAPHENE_POINT_INIT(x, canvas->bounds.size.height / 2));
    gtk_snapshot_rotate(canvas->snapshot, 45);
    gtk_snapshot_append_color(canvas->snapshot, &color, &GRAPHENE_RECT_INIT(-4, -4, 8, 8));
    gtk_snapshot_restore(canvas->snapshot);
}

/* Where there is most room: after the bar, before it or, given its `fill`, on it. */
static void draw_note(const TlWaterfallGrid *self, const char *note, const TlGridCanvas *canvas,
                      const graphene_rect_t *bar, const GdkRGBA *fill)
{
    const graphene_rect_t *box = &canvas->bounds;
    float before = bar->origin.x - box->origin.x, after = box->size.width - before - bar->size.width;
    float room = MAX(MAX(before, after), fill ? bar->size.width : 0);
    g_autofree char *text = tl_text_dup_line(note, MAX_NOTE_CHARACTERS);
    GdkRGBA color = canvas->foreground;
    int width;

    if (room < 8 * GAP)
        return;

    g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(GTK_WIDGET(self->grid), text);
    g_autoptr(PangoAttrList) small = pango_attr_list_new();
    pango_attr_list_insert(small, pango_attr_scale_new(0.88));
    pango_layout_set_attributes(layout, small);
    pango_layout_set_ellipsize(layout, PANGO_ELLIPSIZE_END);
    pango_layout_set_width(layout, (int)(room - 2 * GAP) * PANGO_SCALE);
    pango_layout_get_pixel_size(layout, &width, NULL);

    float x = bar->origin.x + GAP;
    color.alpha *= 0.7F;
    if (after >= room)
        x += bar->size.width;
    else if (before >= room)
        x -= 2 * GAP + (float)width;
    else if (fill && fill->alpha == 1)
        color = tl_palette_get_text_on(fill);
    tl_draw_layout_within(canvas->snapshot, layout, color, x, 0, box->size.height);
}

static gboolean draw_cell(gpointer data, guint64 index, guint column, const TlGridCanvas *canvas)
{
    const TlWaterfallGrid *self = data;
    const TlOutlineRow *row = get_row(self, index);
    const graphene_rect_t *box = &canvas->bounds;
    GdkRGBA faint = tl_palette_get_foreground(GTK_WIDGET(self->grid), 0.07F);

    if (row->kind == TL_OUTLINE_THREAD && get_row(self, index - 1)->kind != TL_OUTLINE_THREAD &&
        column == COLUMN_NAME) {
        GdkRGBA line = tl_palette_get_foreground(GTK_WIDGET(self->grid), 0.2F);

        gtk_snapshot_append_color(canvas->snapshot, &line,
                                  &GRAPHENE_RECT_INIT(0, 0, gtk_widget_get_width(GTK_WIDGET(self->grid)), 1));
    }
    if (column != COLUMN_BAR)
        return FALSE;
    for (int quarter = 0; quarter <= 4; quarter++) {
        float x = box->origin.x + floorf((box->size.width - 1) * (float)quarter / 4);

        gtk_snapshot_append_color(canvas->snapshot, &faint, &GRAPHENE_RECT_INIT(x, 0, 1, box->size.height));
    }
    if (row->kind == TL_OUTLINE_REST)
        return TRUE;

    float left = floorf((float)tl_outline_get_share(self->outline, row->start) * box->size.width);
    float width = MAX(ceilf((float)tl_outline_get_share(self->outline, row->end) * box->size.width) - left, 2);
    graphene_rect_t bar =
        GRAPHENE_RECT_INIT(box->origin.x + MIN(left, box->size.width - width), 3, width, box->size.height - 6);
    GdkRGBA color =
        row->is_failure ? tl_palette_get(TL_HUE_RED) : tl_tone_get_color(GTK_WIDGET(self->grid), row->color_cause);

    if (row->is_off_path)
        color.alpha *= 0.35F;
    if (row->kind == TL_OUTLINE_THREAD) {
        draw_states(self, row, canvas);
    } else if (row->step && row->step->kind == TL_STEP_EXCEPTION) {
        draw_moment(canvas, color, bar.origin.x + 1);
        graphene_rect_inset(&bar, -4, 0);
    } else {
        tl_draw_rounded_box(canvas->snapshot, color, &bar, 3);
    }
    if (row->note)
        draw_note(self, row->note, canvas, &bar, row->kind != TL_OUTLINE_THREAD ? &color : NULL);
    return TRUE;
}

static const TlGridModel model = {
    .append_cell = append_cell,
    .style_row = style_row,
    .draw_cell = draw_cell,
    .read_cell = read_cell,
    .is_tree = TRUE,
};

void tl_waterfall_grid_init(TlWaterfallGrid *self, TlGrid *grid)
{
    self->grid = grid;
    tl_grid_set_model(grid, &model, self);
    tl_grid_set_selects_rows(grid, TRUE);
}

static int measure_names(const TlWaterfallGrid *self)
{
    g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(GTK_WIDGET(self->grid), NULL);
    int widest = 0, width;

    for (guint i = 0; i < MIN(self->rows->len, ROWS_MEASURED); i++) {
        pango_layout_set_text(layout, get_row(self, i)->name, -1);
        pango_layout_get_pixel_size(layout, &width, NULL);
        widest = MAX(widest, width + width / 8 + INDENT * (int)MAX(get_row(self, i)->depth, 1));
    }
    return widest + 2 * INDENT;
}

void tl_waterfall_grid_show(TlWaterfallGrid *self, const TlOutline *outline, const GArray *rows, int room)
{
    tl_grid_reset(self->grid, 0);
    self->outline = outline;
    self->rows = rows;
    if (!rows)
        return;

    g_autofree char *length = tl_duration_dup_text(outline->request->end - outline->request->start);
    g_autofree char *axis = g_strdup_printf(_("0 to %s"), length);
    const TlGridColumn columns[N_COLUMNS] = {
        {_("Step"), 0, MIN(measure_names(self), CLAMP(room / 4, 190, 340))},
        {_("Duration"), TL_GRID_NUMBER},
        {axis, TL_GRID_EXPAND | TL_GRID_DRAWN, 120},
        {_("At MSec"), TL_GRID_NUMBER | (room < NARROW ? TL_GRID_HIDDEN : 0), 0,
         _("When it began, from the start of the request")},
        {_("Own"), TL_GRID_NUMBER | TL_GRID_HIDDEN, 0, _("Its time less that of the steps within it")},
    };

    tl_grid_set_columns(self->grid, columns, N_COLUMNS);
    tl_grid_reset(self->grid, rows->len);
}

const TlOutlineRow *tl_waterfall_grid_get_row(const TlWaterfallGrid *self)
{
    guint64 row = tl_grid_get_cursor_row(self->grid);

    return self->rows && row < self->rows->len ? get_row(self, row) : NULL;
}
