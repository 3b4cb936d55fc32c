/* The cursor of a grid and its selected cells. */
#include "app/grid/grid-private.h"

/* The focus rests on the cursor's row, so that a screen reader speaks it. */
void tl_grid_focus_cursor(TlGrid *self)
{
    GtkWidget *widget = GTK_WIDGET(self);
    GtkWidget *child = gtk_widget_get_focus_child(widget);
    GtkWidget *row = tl_grid_find_row_widget(self, self->cursor.row);

    if (row && child != row && (gtk_widget_is_focus(widget) || (child && gtk_widget_is_focus(child))))
        gtk_widget_grab_focus(row);
}

static void announce(TlGrid *self)
{
    self->selection_changed = TRUE;
    tl_grid_queue_layout(self);
    g_signal_emit_by_name(self, "selection-changed");
}

static void assign(GArray *to, const GArray *from)
{
    g_array_set_size(to, 0);
    g_array_append_vals(to, from->data, from->len);
}

static TlCellRange get_range(TlGrid *self, TlGridCell a, TlGridCell b)
{
    return (TlCellRange){
        .first_row = MIN(a.row, b.row),
        .last_row = MAX(a.row, b.row),
        .first_column = self->selects_rows ? 0 : MIN(a.place, b.place),
        .last_column = self->selects_rows ? self->shown->len - 1 : MAX(a.place, b.place),
    };
}

void tl_grid_move_cursor(TlGrid *self, TlGridCell cell, TlGridSelect how)
{
    if (self->n_rows == 0 || self->shown->len == 0)
        return;
    self->cursor = (TlGridCell){MIN(cell.row, self->n_rows - 1), MIN(cell.place, self->shown->len - 1)};
    if (how != TL_GRID_EXTEND || self->anchor.row == TL_GRID_NO_ROW)
        self->anchor = self->cursor;

    TlCellRange range = get_range(self, self->anchor, self->cursor);
    if (how == TL_GRID_TOGGLE && tl_cell_ranges_contain(self->selection, self->cursor.row, self->cursor.place)) {
        tl_cell_ranges_remove(self->selection, &range);
        how = TL_GRID_KEEP;
    }
    if (how == TL_GRID_REPLACE)
        g_array_set_size(self->settled, 0);
    else if (how != TL_GRID_EXTEND)
        assign(self->settled, self->selection);
    if (how != TL_GRID_KEEP) {
        assign(self->selection, self->settled);
        tl_cell_ranges_add(self->selection, &range);
    }
    tl_grid_focus_cursor(self);
    announce(self);
}

void tl_grid_trim_selection(TlGrid *self)
{
    TlCellRange gone = {self->n_rows, G_MAXUINT64, 0, G_MAXUINT};
    guint64 before = tl_cell_ranges_count(self->selection);
    gboolean loses_cursor = self->cursor.row != TL_GRID_NO_ROW && self->cursor.row >= self->n_rows;

    tl_cell_ranges_remove(self->selection, &gone);
    tl_cell_ranges_remove(self->settled, &gone);
    if (self->anchor.row >= self->n_rows)
        self->anchor.row = TL_GRID_NO_ROW;
    if (loses_cursor)
        self->cursor.row = TL_GRID_NO_ROW;
    if (loses_cursor || before != tl_cell_ranges_count(self->selection))
        announce(self);
}

void tl_grid_set_selects_rows(TlGrid *self, gboolean selects_rows)
{
    self->selects_rows = selects_rows;
}

guint64 tl_grid_get_cursor_row(TlGrid *self)
{
    return self->cursor.row;
}

guint tl_grid_get_cursor_column(TlGrid *self)
{
    if (self->cursor.row == TL_GRID_NO_ROW || self->cursor.place >= self->shown->len)
        return TL_GRID_NO_COLUMN;
    return tl_grid_get_track(self, self->cursor.place)->number;
}

void tl_grid_set_cursor(TlGrid *self, guint64 row, guint column)
{
    TlGridCell cell = {row, self->cursor.place};

    if (column < self->tracks->len)
        g_ptr_array_find(self->shown, g_ptr_array_index(self->tracks, column), &cell.place);
    tl_grid_move_cursor(self, cell, TL_GRID_REPLACE);
    tl_grid_reveal_cursor(self);
}

void tl_grid_select_rows(TlGrid *self, guint64 first_row, guint64 n_rows)
{
    if (first_row >= self->n_rows || n_rows == 0 || self->shown->len == 0)
        return;

    TlCellRange range = {first_row, first_row + MIN(n_rows, self->n_rows - first_row) - 1, 0, self->shown->len - 1};
    tl_cell_ranges_add(self->selection, &range);
    announce(self);
}

void tl_grid_select_all(TlGrid *self)
{
    tl_grid_select_rows(self, 0, self->n_rows);
}

void tl_grid_unselect_all(TlGrid *self)
{
    g_array_set_size(self->selection, 0);
    g_array_set_size(self->settled, 0);
    announce(self);
}

guint64 tl_grid_count_selected_cells(TlGrid *self)
{
    return tl_cell_ranges_count(self->selection);
}

GArray *tl_grid_dup_selection(TlGrid *self)
{
    GArray *bands = tl_cell_ranges_to_bands(self->selection);

    for (guint i = 0; i < bands->len; i++) {
        GArray *columns = g_array_index(bands, TlCellBand, i).columns;

        for (guint j = 0; j < columns->len; j++)
            g_array_index(columns, guint, j) = tl_grid_get_track(self, g_array_index(columns, guint, j))->number;
    }
    return bands;
}
