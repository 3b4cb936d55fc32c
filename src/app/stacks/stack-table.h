/* The rows of a stack tree in a grid: a sortable list, or an outline that is worked out in a job while it shows.
 * In the When column, a drag or Shift and the arrows select buckets.
 *
 * Signals: name-activated (), when-selected ()
 */
#pragma once

#include "analysis/stacks/rows.h"
#include "app/grid/grid.h"

#include <adwaita.h>

#define TL_TYPE_STACK_TABLE (tl_stack_table_get_type())
G_DECLARE_FINAL_TYPE(TlStackTable, tl_stack_table, TL, STACK_TABLE, AdwBin)

TlGrid *tl_stack_table_get_grid(TlStackTable *self);

/* Takes references. Both may be NULL. The cursor stays with its row. */
void tl_stack_table_set_list(TlStackTable *self, TlStackTree *tree, GArray *rows);

/* `tree` may be NULL. With a `max_depth`, as in TlStackOutline, rows cannot be opened or closed. */
void tl_stack_table_set_outline(TlStackTable *self, TlStackTree *tree, TlStackDirection direction, const char *name,
                                guint max_depth);

/* Whether new rows leave the table scrolled as it is: for the same settings on a trace that grows. */
void tl_stack_table_set_keeps_place(TlStackTable *self, gboolean keeps_place);

/* What shows now, which may lag behind what was set. Either may be NULL. */
TlStackTree *tl_stack_table_get_tree(TlStackTable *self);
GArray *tl_stack_table_get_rows(TlStackTable *self);
gboolean tl_stack_table_is_outline(TlStackTable *self);

/* The guint numbers of the selected rows, and the chain that one stands for. */
GArray *tl_stack_table_dup_selected(TlStackTable *self);
GStrv tl_stack_table_dup_chain(TlStackTable *self, guint row);

/* Moves the cursor to the next row whose name matches, or from the top to the first. */
void tl_stack_table_find(TlStackTable *self, const char *regex, gboolean from_top);

/* Of the cursor's row. */
void tl_stack_table_set_state(TlStackTable *self, TlStackRowState state);

/* The selected buckets, both included. */
gboolean tl_stack_table_get_when(TlStackTable *self, guint *first, guint *last);
