#include "app/table/overview-grid.h"

#include "analysis/excerpt.h"
#include "analysis/requests/requests.h"
#include "app/chart/figures.h"

#define PAGE_MARGIN 30
#define BAR_WIDTH 130

typedef struct {
    TlTableOverview *overview;
    gint64 time_zero;
} Rows;

static void clear_rows(gpointer rows)
{
    tl_table_overview_unref(((Rows *)rows)->overview);
}

static void unref_rows(gpointer rows)
{
    g_atomic_rc_box_release_full(rows, clear_rows);
}

static gpointer read_page(gpointer rows, guint64 first, guint count, const TlTask *task, GError **error)
{
    return tl_result_read(((Rows *)rows)->overview->listed, first, count, task, error);
}

/* A copy has plain numbers, which a spreadsheet can add up. */
static void append_cell(gpointer data, gconstpointer page, guint index, guint column, gboolean is_copy, GString *out)
{
    const Rows *rows = data;
    const TlTableColumn *declared = &tl_table_get_columns(page)[column];
    TlCell cell = tl_table_get_cell(page, index, column);
    gboolean is_moment = cell.kind == TL_CELL_MS && declared->role == TL_COLUMN_TIME;
    if (is_moment)
        cell.integer -= rows->time_zero;
    gsize length = out->len;
    if (is_copy || is_moment)
        tl_cell_append_text(out, &cell);
    else
        tl_figure_append_cell(out, page, index, column);
    if (out->len == length && cell.kind == TL_CELL_NULL && rows->overview->lists_groups &&
        column < rows->overview->n_keys)
        g_string_append(out, _("(none)"));
}

TlHue tl_overview_get_hue(const TlTableOverview *overview, guint series)
{
    return !overview->top_groups || series < tl_table_get_n_rows(overview->top_groups) ? series : TL_HUE_SLATE;
}

static void style_row(gpointer owner, guint64 row, TlGridRowStyle *style)
{
    const TlOverviewGrid *self = owner;
    guint index;
    const TlTable *page = tl_pager_get_page(self->pager, row, &index);
    if (page && self->overview->histogram && self->overview->top_groups)
        style->swatch = tl_palette_get(
            tl_overview_get_hue(self->overview, tl_table_overview_find_series(self->overview, page, index)));
}

/* The column that is drawn with bars: the sum, or else the count. */
static guint get_bar_column(const TlTableOverview *overview)
{
    return overview->lists_groups && tl_table_overview_adds_up(overview)
               ? overview->n_keys + (overview->measure ? (overview->lists_changes ? 3 : 1) : 0)
               : TL_GRID_NO_COLUMN;
}

static gboolean draw_cell(gpointer owner, guint64 row, guint column, const TlGridCanvas *canvas)
{
    const TlOverviewGrid *self = owner;
    const TlTableOverview *overview = self->overview;
    guint index;
    const TlTable *page = tl_pager_get_page(self->pager, row, &index);
    if (!page || column != get_bar_column(overview))
        return FALSE;
    TlCell part = tl_table_get_cell(page, index, column);
    TlCell whole = overview->measure ? tl_table_look_up(overview->totals, 0, "sum")
                                     : tl_cell_count(tl_row_set_get_count(overview->rows));
    double factor = tl_query_get_factor(&overview->comparison, FALSE);
    long double amount, total;
    if (tl_cell_get_number(&part, &amount) && tl_cell_get_number(&whole, &total) && total > 0)
        tl_grid_draw_share(canvas, (double)(amount / total / (factor != 0 ? factor : 1)));
    return FALSE;
}

void tl_overview_grid_init(TlOverviewGrid *self, TlGrid *grid)
{
    static const TlPagerFuncs funcs = {(gpointer(*)(gpointer))g_atomic_rc_box_acquire,
                                       unref_rows,
                                       read_page,
                                       (GDestroyNotify)tl_table_unref,
                                       append_cell,
                                       .style_row = style_row,
                                       .draw_cell = draw_cell};
    *self = (TlOverviewGrid){grid, tl_pager_new(grid, &funcs, self)};
}

void tl_overview_grid_clear(TlOverviewGrid *self)
{
    g_clear_pointer(&self->pager, tl_pager_free);
    self->overview = NULL;
}

static char *dup_sort(const TlTableColumn *column, gboolean descending)
{
    GString *sort = g_string_new(descending ? "-" : "");
    tl_input_append_name(sort, column->key);
    return g_string_free(sort, FALSE);
}

/* Whether all rows of this trace would have the same value there, or none. */
static gboolean tells_nothing(const TlTableColumn *column, TlTrace *trace)
{
    return (g_str_equal(column->key, "machine") && tl_trace_get_catalog(trace)->sources->len < 2) ||
           (g_str_equal(column->key, "request") && !tl_requests_has_data(trace));
}

/* The text column that has the most text in this page takes the width that is left over. */
static guint find_widest_text(const TlTable *page, const TlGridColumn *columns, guint count)
{
    guint widest = TL_GRID_NO_COLUMN;
    gsize most = 0;
    for (guint i = 0; i < count; i++) {
        gsize length = 0;
        for (guint row = 0; !(columns[i].flags & TL_GRID_HIDDEN) && row < tl_table_get_n_rows(page); row++) {
            TlCell cell = tl_table_get_cell(page, row, i);
            length += cell.kind == TL_CELL_TEXT ? strlen(cell.text) : 0;
        }
        widest = length > most ? i : widest;
        most = MAX(most, length);
    }
    return widest;
}

static void show_columns(TlOverviewGrid *self, const TlTable *page)
{
    const TlTableOverview *overview = self->overview;
    const TlTableColumn *declared = tl_table_get_columns(page);
    guint count = tl_table_get_n_columns(page) - (overview->lists_groups || overview->lists_changes),
          sorted = TL_GRID_NO_COLUMN;
    gboolean descending = overview->sort && overview->sort[0] == '-';
    g_autofree TlGridColumn *columns = g_new0(TlGridColumn, count);
    g_autoptr(GPtrArray) titles = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < count; i++) {
        g_autofree char *sort = dup_sort(&declared[i], descending);
        sorted = g_strcmp0(sort, overview->sort) == 0 ? i : sorted;
        g_ptr_array_add(titles, tl_column_dup_short_title(&declared[i]));
        columns[i] = (TlGridColumn){titles->pdata[i], TL_GRID_SORTABLE, i == get_bar_column(overview) ? BAR_WIDTH : 0};
        if (tl_cell_kind_is_numeric(declared[i].kind))
            columns[i].flags |= TL_GRID_NUMBER;
        if (declared[i].role == TL_COLUMN_MEASURE || declared[i].role == TL_COLUMN_LEVEL)
            columns[i].flags |= TL_GRID_DESCENDING_FIRST;
        if (declared[i].hidden ||
            (!overview->lists_groups && tells_nothing(&declared[i], tl_row_set_get_trace(overview->rows))))
            columns[i].flags |= TL_GRID_HIDDEN;
    }
    guint widest = find_widest_text(page, columns, count);
    if (widest != TL_GRID_NO_COLUMN)
        columns[widest].flags |= TL_GRID_EXPAND;
    tl_grid_set_columns(self->grid, columns, count);
    tl_grid_set_sort(self->grid, sorted, descending);
}

void tl_overview_grid_set(TlOverviewGrid *self, TlTableOverview *overview, TlRowPage page, gint64 time_zero)
{
    Rows *rows = g_atomic_rc_box_dup(sizeof(Rows), (&(Rows){tl_table_overview_ref(overview), time_zero}));
    tl_grid_reset(self->grid, 0);
    self->overview = overview;
    tl_pager_set_rows(self->pager, rows, tl_result_get_count(overview->listed), PAGE_MARGIN, page);
    unref_rows(rows);
    show_columns(self, page.data);
    tl_grid_reset(self->grid, tl_result_get_count(overview->listed));
}

const TlTable *tl_overview_grid_get_current(const TlOverviewGrid *self, guint *index)
{
    return tl_pager_get_page(self->pager, tl_grid_get_cursor_row(self->grid), index);
}

char *tl_overview_grid_dup_sort(const TlOverviewGrid *self)
{
    gboolean descending;
    guint count, column = tl_grid_get_sort(self->grid, &descending);
    const TlTableColumn *columns = tl_result_get_columns(self->overview->listed, &count);
    return column < count ? dup_sort(&columns[column], descending) : NULL;
}
