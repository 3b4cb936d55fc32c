/* Shows the rows of an outline in a grid: its table and its drawing are one. */
#pragma once

#include "analysis/requests/outline.h"
#include "app/grid/grid.h"

/* The grid lends it. `rows` is one of the outline's two arrays, or NULL. */
typedef struct {
    TlGrid *grid;
    const TlOutline *outline;
    const GArray *rows;
} TlWaterfallGrid;

void tl_waterfall_grid_init(TlWaterfallGrid *self, TlGrid *grid);

/* The columns suit a pane that is `room` pixels wide. */
void tl_waterfall_grid_show(TlWaterfallGrid *self, const TlOutline *outline, const GArray *rows, int room);

/* The row under the cursor, or NULL. */
const TlOutlineRow *tl_waterfall_grid_get_row(const TlWaterfallGrid *self);
