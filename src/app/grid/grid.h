/* The table widget. It scrolls by rows, not pixels, and asks its model for the visible cells alone, so the number of
 * rows has no limit and no cost. Put it in a GtkScrolledWindow, and give it an accessible label.
 *
 * A column's number is its index in the array given to tl_grid_set_columns(), wherever the user has dragged it.
 * Each visible row is an accessible child whose label holds its cells, separated by tabs.
 *
 * Signals:
 *   selection-changed ()                       the cursor or the selected cells changed
 *   row-activated (guint64 row, guint column)  a double click, or Enter
 *   row-toggled (guint64 row)                  the user wants its children shown or hidden
 *   sort-changed ()                            the user chose a sort; the owner does the sorting
 *   columns-changed ()                         the user moved, hid, showed or resized a column
 *   columns-reset ()                           the user undid all of that
 *   menu-opening ()                            the cursor is on the cell whose context menu is about to show
 */
#pragma once

#include "app/grid/selection.h"

#include <gtk/gtk.h>

#define TL_TYPE_GRID (tl_grid_get_type())
G_DECLARE_FINAL_TYPE(TlGrid, tl_grid, TL, GRID, GtkWidget)

#define TL_GRID_NO_ROW G_MAXUINT64
#define TL_GRID_NO_COLUMN G_MAXUINT

typedef enum {
    TL_GRID_NUMBER = 1 << 0, /* aligned to the right, and widened so that no digit is cut */
    TL_GRID_SORTABLE = 1 << 1,
    TL_GRID_DESCENDING_FIRST = 1 << 2,
    TL_GRID_EXPAND = 1 << 3,    /* takes the width that is left over when no other column is cut */
    TL_GRID_KEEP_END = 1 << 4,  /* text that does not fit loses its start, up to a slash if it can */
    TL_GRID_HIDDEN = 1 << 5,    /* until the user shows it */
    TL_GRID_TIMESTAMP = 1 << 6, /* ISO 8601 text, of which only the time of day shows until the user widens it */
    TL_GRID_PATH = 1 << 7,      /* what comes up to the first slash is dimmed */
    TL_GRID_PAIRS = 1 << 8,     /* Name="value" pairs, of which all but the values is dimmed */
    TL_GRID_FRAME = 1 << 9,     /* module!Name.Space.Method(arguments), which keeps its method if it does not fit */
    TL_GRID_DRAWN = 1 << 10,    /* a picture takes the text's place, so the text does not widen it */
} TlGridColumnFlags;

typedef struct {
    const char *title;
    TlGridColumnFlags flags;
    int width;           /* in pixels, or 0 to fit the first rows shown; it grows if text is cut and there is room */
    const char *tooltip; /* may be NULL */
} TlGridColumn;

typedef enum {
    TL_GRID_LEAF,
    TL_GRID_COLLAPSED,
    TL_GRID_EXPANDED,
} TlGridExpander;

/* What column 0 shows before its text, and how the row is set off. */
typedef struct {
    guint depth; /* this and `expander` count only in a model that is a tree */
    TlGridExpander expander;
    GdkRGBA swatch; /* none if its alpha is 0 */
    gboolean bookmarked;
    gboolean dim;
    gboolean bold;
    guint skip; /* bytes at the start of the text that are not drawn, as a row above says them */
} TlGridRowStyle;

typedef struct {
    GtkSnapshot *snapshot;
    graphene_rect_t bounds; /* of the cell, less its padding */
    GdkRGBA foreground;
    GdkRGBA accent;
} TlGridCanvas;

/* Draws a bar over this share of the cell, from 0 to 1. */
void tl_grid_draw_share(const TlGridCanvas *canvas, double share);

/* Only `append_cell` is needed. `data` is what tl_grid_set_model() was given. */
typedef struct {
    /* Appends valid UTF-8. FALSE if the row has not arrived: call tl_grid_refresh() when it has. */
    gboolean (*append_cell)(gpointer data, guint64 row, guint column, GString *out);

    /* Told which rows are about to be asked for, so that it can send a worker for them. */
    void (*prepare)(gpointer data, guint64 first_row, guint n_rows);

    /* `style` starts out zeroed. */
    void (*style_row)(gpointer data, guint64 row, TlGridRowStyle *style);

    /* Draws under the cell's text; or, if it returns TRUE, in place of it. */
    gboolean (*draw_cell)(gpointer data, guint64 row, guint column, const TlGridCanvas *canvas);

    /* For copying in a worker; `open_reader` runs in the main thread and returns something that outlasts changes to
     * the model. `read_cell` runs in the worker, on ascending rows. Without `open_reader` a copy is made at once, by
     * `read_cell` on `data` or else by `append_cell`. */
    gpointer (*open_reader)(gpointer data);
    gboolean (*read_cell)(gpointer reader, guint64 row, guint column, GString *out, GError **error);
    GDestroyNotify close_reader;

    gboolean is_tree; /* Left, Right, plus and minus then open and close rows */
} TlGridModel;

GtkWidget *tl_grid_new(void);

/* Both are lent. An owner that goes before the grid sets a NULL model first. */
void tl_grid_set_model(TlGrid *self, const TlGridModel *model, gpointer data);

/* Copies them. If the titles are the ones shown already, the user's order and hidden columns stay; widths that the user
 * set stay with their titles in any case. */
void tl_grid_set_columns(TlGrid *self, const TlGridColumn *columns, guint n_columns);

/* Other rows: back to the top, with nothing selected, and columns fitted anew. */
void tl_grid_reset(TlGrid *self, guint64 n_rows);

/* More or fewer rows, keeping the place and what is left of the selection. */
void tl_grid_set_n_rows(TlGrid *self, guint64 n_rows);
guint64 tl_grid_get_n_rows(TlGrid *self);

/* Asks for the visible cells again. */
void tl_grid_refresh(TlGrid *self);

/* Shown while there are no rows. Either may be NULL. */
void tl_grid_set_empty_text(TlGrid *self, const char *title, const char *hint);

/* Clicks and keys select whole rows. */
void tl_grid_set_selects_rows(TlGrid *self, gboolean selects_rows);

/* Goes above the grid's own items (Copy, Select All, Column) in the context menu. */
void tl_grid_set_menu(TlGrid *self, GMenuModel *menu);

/* That menu or NULL, after the owner has filled it for the cursor's cell. */
GMenuModel *tl_grid_prepare_menu(TlGrid *self);

/* The arrow in the header; TL_GRID_NO_COLUMN for none. Setting it emits nothing. */
void tl_grid_set_sort(TlGrid *self, guint column, gboolean descending);
guint tl_grid_get_sort(TlGrid *self, gboolean *descending);

/* TL_GRID_NO_ROW and TL_GRID_NO_COLUMN while there is no cursor. */
guint64 tl_grid_get_cursor_row(TlGrid *self);
guint tl_grid_get_cursor_column(TlGrid *self);

/* Selects that cell alone and scrolls to it. TL_GRID_NO_COLUMN keeps the column. */
void tl_grid_set_cursor(TlGrid *self, guint64 row, guint column);

/* Adds whole rows to the selection, without scrolling. */
void tl_grid_select_rows(TlGrid *self, guint64 first_row, guint64 n_rows);
void tl_grid_select_all(TlGrid *self);
void tl_grid_unselect_all(TlGrid *self);
guint64 tl_grid_count_selected_cells(TlGrid *self);

/* TlCellBands, which hold the model's column numbers in the order shown. */
GArray *tl_grid_dup_selection(TlGrid *self);

guint64 tl_grid_get_top_row(TlGrid *self);
void tl_grid_set_top_row(TlGrid *self, guint64 row); /* or as near as the last page allows */
gboolean tl_grid_is_at_end(TlGrid *self);

/* The guint numbers of the columns that are not hidden, from left to right. */
GArray *tl_grid_dup_shown_columns(TlGrid *self);
void tl_grid_set_column_hidden(TlGrid *self, guint column, gboolean hidden);
