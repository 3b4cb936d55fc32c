/* The table of the Events view: the grid's model, which reads a result page by page, and the chosen event. */
#include "app/events/events-private.h"

#define MARGIN_ROWS 100
#define SORTED_MARGIN_ROWS 20 /* each row of a sorted set may cost a block */
#define MAX_DETAIL_HEIGHT 240

static gpointer read_page(gpointer result, guint64 first, guint count, const TlTask *task, GError **error)
{
    return tl_events_page_read(result, first, count, task, error);
}

static void append_cell(gpointer result, gconstpointer page, guint index, guint column, gboolean is_copy, GString *out)
{
    tl_events_page_append_cell(page, index, column, is_copy, out);
}

static void page_arrived(gpointer self)
{
    if (!TL_EVENTS_VIEW(self)->has_current)
        tl_events_sync_current(self);
}

const TlEventPageRow *tl_events_get_row(TlEventsView *self, guint64 row)
{
    guint index;
    const TlEventsPage *page = tl_pager_get_page(self->pager, row, &index);

    return page && page->events && !page->events->rows[index].damaged ? &page->events->rows[index] : NULL;
}

/* Null unless the row is a group that is loaded. */
static TlCell get_group_cell(TlEventsView *self, guint64 row, guint column)
{
    guint index;
    const TlEventsPage *page = tl_pager_get_page(self->pager, row, &index);

    return page && page->groups ? tl_table_get_cell(page->groups, index, column) : tl_cell_null();
}

static void style_row(gpointer data, guint64 row, TlGridRowStyle *style)
{
    TlEventsView *self = data;
    const TlEventPageRow *event = tl_events_get_row(self, row);

    if (!event)
        return;
    style->swatch =
        tl_palette_get(tl_type_colors_find(&self->colors, tl_trace_get_type(self->result->trace, event->type)->name));
    style->bookmarked = tl_document_has_mark(tl_events_get_document(self), event->time, event->position);
}

/* Under a group's count lies a bar of its share. */
static gboolean draw_cell(gpointer data, guint64 row, guint column, const TlGridCanvas *canvas)
{
    TlEventsView *self = data;
    TlCell cell = get_group_cell(self, row, column);

    if (cell.kind != TL_CELL_NULL && column == self->result->keys->len)
        tl_grid_draw_share(canvas, (double)cell.count / (double)tl_row_set_get_count(self->result->rows));
    return FALSE;
}

static const TlPagerFuncs pager_funcs = {
    .ref_rows = (gpointer(*)(gpointer))tl_events_result_ref,
    .unref_rows = (GDestroyNotify)tl_events_result_unref,
    .read_page = read_page,
    .free_page = (GDestroyNotify)tl_events_page_free,
    .append_cell = append_cell,
    .page_arrived = page_arrived,
    .style_row = style_row,
    .draw_cell = draw_cell,
};

static TlGridColumn describe_column(const TlEventsResult *result, guint index)
{
    const TlEventColumn *source = tl_events_result_get_column(result, index);

    if (!source) {
        const TlTableColumn *figure = tl_events_result_get_group_column(result, index);

        return (TlGridColumn){tl_table_column_get_title(figure),
                              TL_GRID_SORTABLE | TL_GRID_NUMBER | TL_GRID_DESCENDING_FIRST,
                              index == result->keys->len ? 130 : 0};
    }

    TlGridColumn column = {source->title, TL_GRID_SORTABLE | (source->numeric ? TL_GRID_NUMBER : 0)};
    if (source->kind == TL_EVENT_COLUMN_NAME)
        column.flags |= TL_GRID_KEEP_END | TL_GRID_PATH;
    if (source->kind == TL_EVENT_COLUMN_REST)
        column.flags |= TL_GRID_PAIRS;
    if (source->kind == TL_EVENT_COLUMN_TIMESTAMP)
        column.flags |= TL_GRID_TIMESTAMP;
    if (!source->numeric && !result->groups && index + 1 == result->columns->n_columns)
        column.flags |= TL_GRID_EXPAND;
    return column;
}

void tl_events_show_sort(TlEventsView *self)
{
    const TlEventsResult *result = self->result;
    const char *sort = result->groups && !result->query->sort ? "-count" : result->query->sort;

    tl_grid_set_sort(self->grid, TL_GRID_NO_COLUMN, FALSE);
    for (guint i = 0; sort && i < tl_events_result_count_columns(result); i++) {
        g_autofree char *text = tl_events_result_dup_sort(result, i, sort[0] == '-');

        if (g_str_equal(text, sort))
            tl_grid_set_sort(self->grid, i, sort[0] == '-');
    }
}

static void show_columns(TlEventsView *self)
{
    guint count = tl_events_result_count_columns(self->result);
    g_autofree TlGridColumn *columns = g_new(TlGridColumn, count);

    for (guint i = 0; i < count; i++)
        columns[i] = describe_column(self->result, i);
    tl_grid_set_columns(self->grid, columns, count);
    tl_events_show_sort(self);
}

/* By itself the pane would give the details no more than their least height. */
static void share_height(TlEventsView *self)
{
    int height = gtk_widget_get_height(GTK_WIDGET(self->upright));
    gboolean is_set;

    g_object_get(self->upright, "position-set", &is_set, NULL);
    if (!is_set && height > 0)
        gtk_paned_set_position(self->upright, height - MIN(height / 6, MAX_DETAIL_HEIGHT));
}

void tl_events_show_result(TlEventsView *self, TlEventsResult *result, TlEventsPage *page)
{
    share_height(self);
    g_clear_pointer(&self->result, tl_events_result_unref);
    self->result = result;
    tl_pager_set_rows(self->pager, result, tl_events_result_count_lines(result),
                      tl_row_set_get_sort(result->rows) ? SORTED_MARGIN_ROWS : MARGIN_ROWS,
                      (TlRowPage){page, page->first, page->count});
    show_columns(self);
    tl_grid_set_empty_text(self->grid, _("No Matching Events"), _("Loosen a filter, or go back with Alt+Left."));
    tl_histogram_view_set_zero(self->histogram, result->style.zero);
    tl_events_show_time_axis(self);
}

void tl_events_sync_current(TlEventsView *self)
{
    guint64 row = tl_grid_get_cursor_row(self->grid);
    const TlEventPageRow *event = tl_events_get_row(self, row);
    const TlEventsResult *result = self->result;

    if (event) {
        gboolean is_new = !self->has_current || event->position != self->current.position || self->detail_is_stale;

        self->current = *event;
        self->detail_is_stale = FALSE;
        if (is_new)
            tl_detail_pane_show(self->detail, result->trace, event->position, &result->style);
        tl_document_set_cursor(tl_events_get_document(self), event->time);
    } else if (row == TL_GRID_NO_ROW || tl_pager_get_page(self->pager, row, &(guint){0})) {
        tl_detail_pane_clear(self->detail);
    }
    /* A cursor that has only scrolled out of the page keeps its event. */
    self->has_current = event || (self->has_current && row == self->current_row && row != TL_GRID_NO_ROW);
    self->current_row = row;
    tl_histogram_view_set_cursor(self->histogram, self->has_current ? self->current.time : TL_NO_TIME);
    tl_events_enable_actions(self);
}

static void on_selection_changed(TlEventsView *self)
{
    if (self->is_swapping)
        return;
    tl_events_sync_current(self);
    tl_events_measure_selection(self);
}

static void on_row_activated(TlEventsView *self, guint64 row)
{
    TlCell query = get_group_cell(self, row, tl_events_result_count_columns(self->result));

    if (query.kind != TL_CELL_NULL)
        tl_events_narrow(self, query.text, TRUE);
    else
        gtk_widget_set_visible(GTK_WIDGET(self->detail), TRUE);
}

/* Moving and hiding are written into the Columns box, so that they are remembered, saved and exported. */
static void on_columns_changed(TlEventsView *self)
{
    if (!self->result || self->result->groups)
        return;

    g_autoptr(GArray) shown = tl_grid_dup_shown_columns(self->grid);
    g_autofree const char **names = g_new0(const char *, shown->len + 1);
    gboolean differs = shown->len != self->result->columns->n_columns;

    for (guint i = 0; i < shown->len; i++) {
        names[i] = self->result->columns->columns[g_array_index(shown, guint, i)]->name;
        differs |= g_array_index(shown, guint, i) != i;
    }
    if (differs) {
        g_autofree char *text = tl_event_columns_dup_text(names, self->query->columns, tl_events_offers_timestamp());

        tl_events_set_columns(self, text);
    }
}

static void on_columns_reset(TlEventsView *self)
{
    g_autofree char *query = tl_event_columns_dup_query(self->query->columns ? self->query->columns : "");
    g_autofree char *text = query ? g_strdup_printf("[%s]", query) : NULL;

    tl_events_set_columns(self, text);
}

void tl_events_init_table(TlEventsView *self)
{
    self->pager = tl_pager_new(self->grid, &pager_funcs, self);
    tl_grid_set_empty_text(self->grid, _("Choose Event Types"),
                           _("Double-click a type, or select several with Ctrl or Shift and press Update."));
    g_signal_connect_swapped(self->grid, "selection-changed", G_CALLBACK(on_selection_changed), self);
    g_signal_connect_swapped(self->grid, "row-activated", G_CALLBACK(on_row_activated), self);
    g_signal_connect_swapped(self->grid, "columns-changed", G_CALLBACK(on_columns_changed), self);
    g_signal_connect_swapped(self->grid, "columns-reset", G_CALLBACK(on_columns_reset), self);
    g_signal_connect_object(tl_events_get_document(self), "marks-changed", G_CALLBACK(tl_grid_refresh), self->grid,
                            G_CONNECT_SWAPPED);
}
