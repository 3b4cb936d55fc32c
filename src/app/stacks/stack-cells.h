/* The columns of a stack table: their headings, text, order and drawings. */
#pragma once

#include "analysis/stacks/rows.h"
#include "app/grid/grid.h"

typedef enum {
    TL_STACK_CELL_NAME,
    TL_STACK_CELL_EXC_PERCENT,
    TL_STACK_CELL_EXC,
    TL_STACK_CELL_EXC_COUNT,
    TL_STACK_CELL_INC_PERCENT,
    TL_STACK_CELL_INC,
    TL_STACK_CELL_INC_COUNT,
    TL_STACK_CELL_INC_AVERAGE,
    TL_STACK_CELL_BASE_EXC,
    TL_STACK_CELL_BASE_INC,
    TL_STACK_CELL_WHEN,
    TL_STACK_CELL_FOLD,
    TL_STACK_CELL_FOLD_COUNT,
    TL_STACK_CELL_FIRST,
    TL_STACK_CELL_LAST,
    TL_N_STACK_CELLS,
} TlStackCell;

/* Gives the grid its columns, and hides those that say nothing of such facts. */
void tl_stack_cells_install(TlGrid *grid, const TlStackFacts *facts, gboolean is_outline, gboolean sortable);

void tl_stack_cell_append(const TlStackTree *tree, const TlStackRow *row, TlStackCell cell, gboolean is_copy,
                          GString *out);
int tl_stack_cell_compare(const TlStackTree *tree, const TlStackRow *a, const TlStackRow *b, TlStackCell cell);

/* As TlGridModel's draw_cell. */
gboolean tl_stack_cell_draw(const TlStackTree *tree, const TlStackRow *row, TlStackCell cell,
                            const TlGridCanvas *canvas);
