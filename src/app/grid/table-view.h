/* Shows a TlTable in a grid, with sorting, a filter box (Ctrl+F), copying and export as CSV (Ctrl+S).
 *
 * Rows and columns are numbered as in the table, however they are sorted, filtered or dragged.
 *
 * Signals:
 *   row-activated (guint row)
 *   selection-changed ()
 * For the context menu, use tl_grid_set_menu() and "menu-opening" on its grid.
 */
#pragma once

#include "app/grid/grid.h"
#include "query/table/table.h"

#include <adwaita.h>

#define TL_TYPE_TABLE_VIEW (tl_table_view_get_type())
G_DECLARE_FINAL_TYPE(TlTableView, tl_table_view, TL, TABLE_VIEW, AdwBin)

GtkWidget *tl_table_view_new(void);

/* The accessible name of the grid ("Processes"), which is also the name offered for an exported file. */
void tl_table_view_set_title(TlTableView *self, const char *title);

/* What shows in place of rows: while the table has none, and while the filter box leaves none. `hint` may be NULL. */
void tl_table_view_set_empty_text(TlTableView *self, const char *title, const char *hint);
void tl_table_view_set_unmatched_text(TlTableView *self, const char *title, const char *hint);

/* Takes a reference to a table that no longer changes; NULL shows none. If its columns are those of the last, the sort
 * and the place stay, and the cursor stays on the row with the same id. */
void tl_table_view_set_table(TlTableView *self, TlTable *table);

/* The same, but Save as CSV writes `for_programs`, which has the same rows and no translated labels. */
void tl_table_view_set_tables(TlTableView *self, TlTable *table, TlTable *for_programs);

/* The table that row numbers refer to: the last one, until a new one has been sorted. */
TlTable *tl_table_view_get_table(TlTableView *self);

/* The row of the cursor, or -1. */
int tl_table_view_get_current_row(TlTableView *self);

/* Moves the cursor to the first row with this id, as soon as it is shown, clearing the filter box if need be. */
void tl_table_view_select_id(TlTableView *self, guint64 id);

/* The guint rows with a selected cell, from top to bottom. */
GArray *tl_table_view_dup_selected_rows(TlTableView *self);

TlGrid *tl_table_view_get_grid(TlTableView *self);

/* Puts a control of the owner's in the bar, after the filter box. */
void tl_table_view_add_control(TlTableView *self, GtkWidget *control);

/* Puts buttons for other pages first in the bar, so that they are in the same place on each of those pages. */
void tl_table_view_add_switcher(TlTableView *self, GtkWidget *switcher);
