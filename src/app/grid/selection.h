/* A set of cells, kept as rectangles, so that selecting a billion rows costs no more than selecting one. */
#pragma once

#include <glib.h>

/* Both ends are included. */
typedef struct {
    guint64 first_row;
    guint64 last_row;
    guint first_column;
    guint last_column;
} TlCellRange;

/* These take an array of TlCellRange, and keep its rectangles from overlapping. */
GArray *tl_cell_ranges_new(void);
void tl_cell_ranges_add(GArray *ranges, const TlCellRange *range);
void tl_cell_ranges_remove(GArray *ranges, const TlCellRange *range);
gboolean tl_cell_ranges_contain(const GArray *ranges, guint64 row, guint column);
gboolean tl_cell_ranges_touch_row(const GArray *ranges, guint64 row);
guint64 tl_cell_ranges_count(const GArray *ranges);

/* Neighbouring rows in which the same columns are selected. */
typedef struct {
    guint64 first_row;
    guint64 n_rows;
    GArray *columns; /* guint, from left to right */
} TlCellBand;

/* The same cells as TlCellBands, from top to bottom. */
GArray *tl_cell_ranges_to_bands(const GArray *ranges);
