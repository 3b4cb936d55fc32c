#include "app/grid/pager.h"

#include "app/job.h"

#define MAX_COPIED_PAGE 4096

/* Rows and a page of them: the pager's own, and a copy for each worker. */
typedef struct {
    const TlPagerFuncs *funcs;
    gpointer rows;
    guint64 n_rows;
    TlRowPage page;
    TlPager *pager;
} Reader;

struct TlPager {
    Reader shown;
    guint margin;
    TlGrid *grid;
    gpointer owner;
};

static void clear_reader(Reader *reader)
{
    g_clear_pointer(&reader->page.data, reader->funcs->free_page);
    g_clear_pointer(&reader->rows, reader->funcs->unref_rows);
}

static void free_reader(gpointer reader)
{
    clear_reader(reader);
    g_free(reader);
}

static gpointer open_reader(gpointer data)
{
    TlPager *pager = data;
    const Reader *shown = &pager->shown;
    Reader reader = {shown->funcs, shown->funcs->ref_rows(shown->rows), shown->n_rows, .pager = pager};
    return g_memdup2(&reader, sizeof reader);
}

static gboolean has_row(const TlRowPage *page, guint64 row)
{
    return page->data && row >= page->first && row - page->first < page->count;
}

static gpointer read_page(gpointer input, const TlTask *task, GError **error)
{
    Reader *reader = input;
    TlRowPage *page = &reader->page;
    g_clear_pointer(&page->data, reader->funcs->free_page);
    page->count = (guint)MIN(page->count, reader->n_rows - page->first);
    page->data = reader->funcs->read_page(reader->rows, page->first, page->count, task, error);
    return NULL;
}

static void show_page(gpointer grid, gpointer unused, gpointer input)
{
    Reader *reader = input;
    TlRowPage old = reader->pager->shown.page;
    reader->pager->shown.page = reader->page;
    reader->page = old;
    tl_grid_refresh(grid);
    if (reader->funcs->page_arrived)
        reader->funcs->page_arrived(reader->pager->owner);
}

static const TlJobKind page_job = {.run = read_page, .done = show_page, .free_input = free_reader};

/* A job is never replaced by a newer one, so that rows keep coming while the scrollbar is dragged. */
static void prepare(gpointer data, guint64 first, guint count)
{
    TlPager *pager = data;
    const Reader *shown = &pager->shown;
    guint margin = pager->margin;
    if (first >= shown->n_rows || tl_job_is_running(pager->grid, &page_job) ||
        (has_row(&shown->page, first - MIN(first, margin / 4)) &&
         has_row(&shown->page, MIN(first + count + margin / 4, shown->n_rows) - 1)))
        return;
    Reader *reader = open_reader(pager);
    reader->page = (TlRowPage){NULL, first - MIN(first, margin), count + 2 * margin};
    tl_job_start(pager->grid, &page_job, NULL, reader);
}

static gboolean append_loaded_cell(const Reader *reader, guint64 row, guint column, gboolean is_copy, GString *out)
{
    if (!has_row(&reader->page, row))
        return FALSE;
    reader->funcs->append_cell(reader->rows, reader->page.data, (guint)(row - reader->page.first), column, is_copy,
                               out);
    return TRUE;
}

static gboolean append_cell(gpointer pager, guint64 row, guint column, GString *out)
{
    return append_loaded_cell(&((TlPager *)pager)->shown, row, column, FALSE, out);
}

/* Pages start at one row and grow, so that copying one cell reads one row. */
static gboolean read_cell(gpointer data, guint64 row, guint column, GString *out, GError **error)
{
    Reader *reader = data;
    TlRowPage *page = &reader->page;
    if (!has_row(page, row)) {
        page->count = page->data && row == page->first + page->count ? MIN(page->count * 4, MAX_COPIED_PAGE) : 1;
        page->first = row;
        read_page(reader, NULL, error);
    }
    return append_loaded_cell(reader, row, column, TRUE, out);
}

static void style_row(gpointer data, guint64 row, TlGridRowStyle *style)
{
    const TlPager *pager = data;
    if (pager->shown.funcs->style_row)
        pager->shown.funcs->style_row(pager->owner, row, style);
}

static gboolean draw_cell(gpointer data, guint64 row, guint column, const TlGridCanvas *canvas)
{
    const TlPager *pager = data;
    return pager->shown.funcs->draw_cell && pager->shown.funcs->draw_cell(pager->owner, row, column, canvas);
}

TlPager *tl_pager_new(TlGrid *grid, const TlPagerFuncs *funcs, gpointer owner)
{
    static const TlGridModel model = {append_cell, prepare, style_row, draw_cell, open_reader, read_cell, free_reader};
    TlPager *pager = g_memdup2(&(TlPager){.shown.funcs = funcs, .grid = grid, .owner = owner}, sizeof(TlPager));
    tl_grid_set_model(grid, &model, pager);
    return pager;
}

void tl_pager_free(TlPager *pager)
{
    tl_grid_set_model(pager->grid, NULL, NULL);
    tl_job_drop(pager->grid, &page_job);
    clear_reader(&pager->shown);
    g_free(pager);
}

void tl_pager_set_rows(TlPager *pager, gpointer rows, guint64 n_rows, guint margin, TlRowPage page)
{
    Reader old = pager->shown;
    tl_job_drop(pager->grid, &page_job);
    pager->shown = (Reader){old.funcs, old.funcs->ref_rows(rows), n_rows, page};
    pager->margin = margin;
    clear_reader(&old);
}

gconstpointer tl_pager_get_page(const TlPager *pager, guint64 row, guint *index)
{
    *index = (guint)(row - pager->shown.page.first);
    return has_row(&pager->shown.page, row) ? pager->shown.page.data : NULL;
}
