/* What the files of the grid share. A "place" is a column's index among those shown; selections are kept in places. */
#pragma once

#include "app/grid/grid.h"
#include "base/errors.h"

enum {
    TL_GRID_PADDING = 8, /* on each side of a cell */
    TL_GRID_MIN_WIDTH = 32,
};

typedef struct {
    guint number;
    char *title;
    TlGridColumnFlags flags;
    int given_width;
    int user_width;    /* 0 until the user resizes it */
    int content_width; /* of the widest cell measured */
    int wanted_width;  /* the same, but text keeps being measured as the user scrolls */
    gsize longest;     /* bytes of the longest cell measured */
    gboolean hidden;
    int x; /* these two are set by tl_grid_place_columns() */
    int width;
    GtkWidget *heading;
    GtkWidget *arrow;
} TlGridTrack;

typedef struct {
    guint64 row;
    guint place;
} TlGridCell;

struct _TlGrid {
    GtkWidget parent_instance;

    const TlGridModel *model;
    gpointer data;
    guint64 n_rows;

    GPtrArray *tracks;       /* TlGridTrack by number, owned */
    GPtrArray *order;        /* the same, from left to right */
    GPtrArray *shown;        /* the same, less the hidden */
    GHashTable *user_widths; /* by title */
    gboolean needs_fit;
    guint sort_column;
    gboolean sort_descending;

    GtkWidget *header;
    GtkWidget *empty;
    GtkLabel *empty_title;
    GtkLabel *empty_hint;
    GPtrArray *rows; /* row widgets; row r is shown by widget r modulo their number */
    int header_height;
    int row_height;
    PangoLayout *layout;

    GtkAdjustment *adjustments[2]; /* by GtkOrientation */
    GtkScrollablePolicy policies[2];
    gboolean allocating;
    guint64 row_to_reveal; /* at the next allocation */

    gboolean selects_rows;
    gboolean selection_changed; /* since the last allocation */
    GArray *selection;          /* TlCellRange */
    GArray *settled;            /* the part of it that stays while the range from `anchor` to `cursor` changes */
    TlGridCell anchor;
    TlGridCell cursor;
    graphene_point_t pointer; /* during a drag that selects */
    guint autoscroll;

    GMenuModel *menu;
    guint menu_column;
};

static inline TlGridTrack *tl_grid_get_track(TlGrid *self, guint place)
{
    return g_ptr_array_index(self->shown, place);
}

/* Laying out can show or hide a scrollbar, which GTK allows only while the ancestors are being laid out too. */
static inline void tl_grid_queue_layout(TlGrid *self)
{
    gtk_widget_queue_resize(GTK_WIDGET(self));
}

/* grid.c */
int tl_grid_get_scroll_x(TlGrid *self);
double tl_grid_get_row_y(TlGrid *self, guint64 row);
guint64 tl_grid_find_row(TlGrid *self, double y);              /* may be past the last */
GtkWidget *tl_grid_find_row_widget(TlGrid *self, guint64 row); /* or NULL */
void tl_grid_reveal_cursor(TlGrid *self);

/* grid-columns.c */
void tl_grid_init_columns(TlGrid *self);
gboolean tl_grid_place_columns(TlGrid *self, int width, int *total); /* TRUE if any moved */
guint tl_grid_find_place(TlGrid *self, double x);                    /* the nearest; some column must be shown */
void tl_grid_resize_column(TlGrid *self, TlGridTrack *track, int width);
void tl_grid_fit_column(TlGrid *self, TlGridTrack *track);
void tl_grid_move_column(TlGrid *self, TlGridTrack *track, guint place);
void tl_grid_reset_columns(TlGrid *self);
void tl_grid_choose_sort(TlGrid *self, guint column, gboolean descending);

/* grid-header.c */
GtkWidget *tl_grid_header_new(TlGrid *grid);
void tl_grid_header_add(GtkWidget *header, TlGridTrack *track, const char *tooltip);

/* grid-row.c */
GtkWidget *tl_grid_row_new(TlGrid *grid);
gboolean tl_grid_row_bind(GtkWidget *widget, guint64 row); /* FALSE while its cells have not arrived */
void tl_grid_row_forget(GtkWidget *widget);
guint64 tl_grid_row_get_index(GtkWidget *widget);
void tl_grid_row_show_selection(GtkWidget *widget);
int tl_grid_row_measure_cell(GtkWidget *widget, const TlGridTrack *track);
void tl_grid_row_widen_columns(GtkWidget *widget, gboolean all);
gboolean tl_grid_row_has_expander_at(GtkWidget *widget, double x);

/* grid-text.c: sets the layout's text and attributes for a cell of that width */
void tl_grid_lay_out_text(PangoLayout *layout, const char *text, TlGridColumnFlags flags, gboolean bold, int width);

/* grid-cursor.c */
typedef enum {
    TL_GRID_REPLACE, /* select this cell alone */
    TL_GRID_EXTEND,  /* select from the anchor to it */
    TL_GRID_TOGGLE,  /* add it or take it away */
    TL_GRID_KEEP,    /* only move the cursor */
} TlGridSelect;

void tl_grid_move_cursor(TlGrid *self, TlGridCell cell, TlGridSelect how);
void tl_grid_trim_selection(TlGrid *self);
void tl_grid_focus_cursor(TlGrid *self);

/* grid-copy.c: puts the selection on the clipboard, under its titles if it spans both rows and columns */
void tl_grid_copy(TlGrid *self);

/* grid-input.c */
void tl_grid_init_input(TlGrid *self);

/* grid-menu.c */
void tl_grid_install_actions(GtkWidgetClass *widget_class);
void tl_grid_show_cell_menu(TlGrid *self, double x, double y);
void tl_grid_show_column_menu(TlGrid *self, guint column, double x, double y);
