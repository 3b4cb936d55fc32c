/* A grid's model for rows that are too many or too costly to hold. A worker reads those in sight, a page at a time. */
#pragma once

#include "app/grid/grid.h"
#include "base/task.h"

/* A static constant. `rows` stands for all the rows: it is counted, and never changes. */
typedef struct {
    gpointer (*ref_rows)(gpointer rows);
    GDestroyNotify unref_rows;

    /* Called on a worker, for rows that exist. */
    gpointer (*read_page)(gpointer rows, guint64 first, guint count, const TlTask *task, GError **error);
    GDestroyNotify free_page;

    /* `index` counts from the page's first row. It is called on a worker for a copy to the clipboard. */
    void (*append_cell)(gpointer rows, gconstpointer page, guint index, guint column, gboolean is_copy, GString *out);

    /* The rest get the pager's owner, and may be NULL. The last two are as in TlGridModel. */
    void (*page_arrived)(gpointer owner);
    void (*style_row)(gpointer owner, guint64 row, TlGridRowStyle *style);
    gboolean (*draw_cell)(gpointer owner, guint64 row, guint column, const TlGridCanvas *canvas);
} TlPagerFuncs;

typedef struct {
    gpointer data; /* from read_page(), or NULL */
    guint64 first;
    guint count;
} TlRowPage;

typedef struct TlPager TlPager;

/* It becomes the grid's model. Free it before the grid goes. */
TlPager *tl_pager_new(TlGrid *grid, const TlPagerFuncs *funcs, gpointer owner);
void tl_pager_free(TlPager *pager);

/* Takes a reference to `rows`, and takes `page`, which may be empty. The owner then sets the grid's number of rows.
 * `margin` rows are read before and after those in sight. */
void tl_pager_set_rows(TlPager *pager, gpointer rows, guint64 n_rows, guint margin, TlRowPage page);

/* The page that holds this row, and the row's index in it; or NULL if it is not loaded. */
gconstpointer tl_pager_get_page(const TlPager *pager, guint64 row, guint *index);
