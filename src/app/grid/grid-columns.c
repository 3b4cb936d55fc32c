/* The columns of a grid: their order, widths and sort arrow. */
#include "app/grid/grid-private.h"

enum {
    /* What a column gets even if the table must then scroll. It is wider if its text is cut and there is room. */
    MAX_NUMBER_WIDTH = 340,
    MAX_TEXT_WIDTH = 220,
    MAX_WIDTH = 8000,
};

static void free_track(gpointer data)
{
    TlGridTrack *track = data;

    gtk_widget_unparent(track->heading);
    g_free(track->title);
    g_free(track);
}

void tl_grid_init_columns(TlGrid *self)
{
    self->tracks = g_ptr_array_new_with_free_func(free_track);
    self->order = g_ptr_array_new();
    self->shown = g_ptr_array_new();
    self->user_widths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->sort_column = TL_GRID_NO_COLUMN;
}

/* Selections are kept by place, so one of cells shrinks to the cursor, which stays with its column. */
static void list_shown(TlGrid *self)
{
    gpointer current = self->cursor.place < self->shown->len ? tl_grid_get_track(self, self->cursor.place) : NULL;
    g_autoptr(GArray) bands = tl_cell_ranges_to_bands(self->selection);

    g_ptr_array_set_size(self->shown, 0);
    for (guint i = 0; i < self->order->len; i++) {
        TlGridTrack *track = g_ptr_array_index(self->order, i);

        gtk_widget_set_visible(track->heading, !track->hidden);
        gtk_widget_insert_before(track->heading, self->header, NULL);
        if (!track->hidden)
            g_ptr_array_add(self->shown, track);
    }
    if (!g_ptr_array_find(self->shown, current, &self->cursor.place))
        self->cursor.place = MIN(self->cursor.place, MAX(self->shown->len, 1) - 1);
    self->anchor.place = self->cursor.place;
    g_array_set_size(self->selection, 0);
    g_array_set_size(self->settled, 0);
    tl_grid_refresh(self);
    if (self->selects_rows) {
        for (guint i = 0; i < bands->len; i++) {
            const TlCellBand *band = &g_array_index(bands, TlCellBand, i);

            tl_grid_select_rows(self, band->first_row, band->n_rows);
        }
    } else if (bands->len > 0) {
        tl_grid_move_cursor(self, self->cursor, TL_GRID_REPLACE);
    }
}

static gboolean has_titles(TlGrid *self, const TlGridColumn *columns, guint n_columns)
{
    if (n_columns != self->tracks->len)
        return FALSE;
    for (guint i = 0; i < n_columns; i++) {
        const TlGridTrack *track = g_ptr_array_index(self->tracks, i);

        if (!g_str_equal(track->title, columns[i].title) || track->flags != columns[i].flags)
            return FALSE;
    }
    return TRUE;
}

void tl_grid_set_columns(TlGrid *self, const TlGridColumn *columns, guint n_columns)
{
    if (has_titles(self, columns, n_columns))
        return;
    g_ptr_array_set_size(self->shown, 0);
    g_ptr_array_set_size(self->order, 0);
    g_ptr_array_set_size(self->tracks, 0);
    for (guint i = 0; i < n_columns; i++) {
        TlGridTrack *track = g_new0(TlGridTrack, 1);

        track->number = i;
        track->title = g_strdup(columns[i].title);
        track->flags = columns[i].flags;
        track->given_width = columns[i].width;
        track->user_width = GPOINTER_TO_INT(g_hash_table_lookup(self->user_widths, track->title));
        track->hidden = (track->flags & TL_GRID_HIDDEN) != 0;
        tl_grid_header_add(self->header, track, columns[i].tooltip);
        g_ptr_array_add(self->tracks, track);
        g_ptr_array_add(self->order, track);
    }
    self->needs_fit = TRUE;
    self->sort_column = TL_GRID_NO_COLUMN;
    gtk_adjustment_set_value(self->adjustments[GTK_ORIENTATION_HORIZONTAL], 0);
    list_shown(self);
}

static int measure_heading(const TlGridTrack *track)
{
    int width;

    gtk_widget_measure(track->heading, GTK_ORIENTATION_HORIZONTAL, -1, NULL, &width, NULL, NULL);
    return width;
}

static int get_least_width(const TlGridTrack *track)
{
    if (track->user_width > 0)
        return track->user_width;
    if (track->given_width > 0)
        return track->given_width;

    int most = track->flags & TL_GRID_NUMBER ? MAX_NUMBER_WIDTH : MAX_TEXT_WIDTH;
    int heading = measure_heading(track);
    return MAX(CLAMP(track->content_width, TL_GRID_MIN_WIDTH, most), MIN(heading, MAX_NUMBER_WIDTH));
}

static gboolean expands(const TlGridTrack *track)
{
    return track->flags & TL_GRID_EXPAND && track->user_width == 0;
}

static gboolean is_cut(const TlGridTrack *track, int width)
{
    return track->user_width == 0 && !(track->flags & TL_GRID_DRAWN) && width < track->wanted_width;
}

/* Gives equal shares of `spare` to the columns whose text is cut, until none is. Returns what is left. */
static int widen_cut_columns(TlGrid *self, int *widths, int spare)
{
    while (spare > 0) {
        int n_cut = 0;

        for (guint i = 0; i < self->shown->len; i++)
            n_cut += is_cut(tl_grid_get_track(self, i), widths[i]);
        if (n_cut == 0 || spare < n_cut)
            break;
        for (int i = 0, share = spare / n_cut; i < (int)self->shown->len; i++) {
            const TlGridTrack *track = tl_grid_get_track(self, i);
            int more = is_cut(track, widths[i]) ? MIN(share, track->wanted_width - widths[i]) : 0;

            widths[i] += more;
            spare -= more;
        }
    }
    return spare;
}

gboolean tl_grid_place_columns(TlGrid *self, int width, int *total)
{
    g_autofree int *widths = g_new0(int, self->shown->len + 1);
    int spare = width, n_expanding = 0;
    gboolean moved = FALSE;

    for (guint i = 0; i < self->shown->len; i++) {
        widths[i] = get_least_width(tl_grid_get_track(self, i));
        spare -= widths[i];
        n_expanding += expands(tl_grid_get_track(self, i));
    }
    spare = widen_cut_columns(self, widths, spare);
    *total = 0;
    for (guint i = 0; i < self->shown->len; i++) {
        TlGridTrack *track = tl_grid_get_track(self, i);

        if (spare > 0 && n_expanding > 0 && expands(track))
            widths[i] += spare / n_expanding;
        moved |= track->x != *total || track->width != widths[i];
        track->x = *total;
        track->width = widths[i];
        *total += widths[i];
    }
    return moved;
}

guint tl_grid_find_place(TlGrid *self, double x)
{
    guint place = 0;

    x += tl_grid_get_scroll_x(self);
    while (place + 1 < self->shown->len && tl_grid_get_track(self, place + 1)->x <= x)
        place++;
    return place;
}

void tl_grid_resize_column(TlGrid *self, TlGridTrack *track, int width)
{
    track->user_width = width == 0 ? 0 : CLAMP(width, TL_GRID_MIN_WIDTH, MAX_WIDTH);
    g_hash_table_insert(self->user_widths, g_strdup(track->title), GINT_TO_POINTER(track->user_width));
    self->needs_fit |= width == 0;
    tl_grid_queue_layout(self);
}

void tl_grid_fit_column(TlGrid *self, TlGridTrack *track)
{
    int width = measure_heading(track);

    for (guint i = 0; i < self->rows->len; i++) {
        int cell = tl_grid_row_measure_cell(g_ptr_array_index(self->rows, i), track);

        width = MAX(width, cell);
    }
    tl_grid_resize_column(self, track, width);
    g_signal_emit_by_name(self, "columns-changed");
}

void tl_grid_move_column(TlGrid *self, TlGridTrack *track, guint place)
{
    guint index;

    if (place >= self->shown->len || !g_ptr_array_find(self->order, tl_grid_get_track(self, place), &index))
        return;
    g_ptr_array_remove(self->order, track);
    g_ptr_array_insert(self->order, (int)index, track);
    list_shown(self);
    g_signal_emit_by_name(self, "columns-changed");
}

void tl_grid_set_column_hidden(TlGrid *self, guint column, gboolean hidden)
{
    g_return_if_fail(column < self->tracks->len);

    TlGridTrack *track = g_ptr_array_index(self->tracks, column);
    if (track->hidden == hidden || (hidden && self->shown->len == 1))
        return;
    track->hidden = hidden;
    self->needs_fit = TRUE;
    list_shown(self);
}

GArray *tl_grid_dup_shown_columns(TlGrid *self)
{
    GArray *columns = g_array_new(FALSE, FALSE, sizeof(guint));

    for (guint i = 0; i < self->shown->len; i++)
        g_array_append_val(columns, tl_grid_get_track(self, i)->number);
    return columns;
}

void tl_grid_set_sort(TlGrid *self, guint column, gboolean descending)
{
    GtkAccessibleSort direction = descending ? GTK_ACCESSIBLE_SORT_DESCENDING : GTK_ACCESSIBLE_SORT_ASCENDING;

    self->sort_column = column;
    self->sort_descending = descending;
    for (guint i = 0; i < self->tracks->len; i++) {
        TlGridTrack *track = g_ptr_array_index(self->tracks, i);

        gtk_widget_set_visible(track->arrow, i == column);
        gtk_image_set_from_icon_name(GTK_IMAGE(track->arrow), descending ? "pan-down-symbolic" : "pan-up-symbolic");
        gtk_accessible_update_property(GTK_ACCESSIBLE(track->heading), GTK_ACCESSIBLE_PROPERTY_SORT,
                                       i == column ? direction : GTK_ACCESSIBLE_SORT_NONE, -1);
    }
}

guint tl_grid_get_sort(TlGrid *self, gboolean *descending)
{
    *descending = self->sort_descending;
    return self->sort_column;
}

void tl_grid_choose_sort(TlGrid *self, guint column, gboolean descending)
{
    tl_grid_set_sort(self, column, descending);
    g_signal_emit_by_name(self, "sort-changed");
}

void tl_grid_reset_columns(TlGrid *self)
{
    g_ptr_array_set_size(self->order, 0);
    for (guint i = 0; i < self->tracks->len; i++) {
        TlGridTrack *track = g_ptr_array_index(self->tracks, i);
        track->hidden = (track->flags & TL_GRID_HIDDEN) != 0;
        tl_grid_resize_column(self, track, 0);
        g_ptr_array_add(self->order, track);
    }
    self->needs_fit = TRUE;
    list_shown(self);
}
