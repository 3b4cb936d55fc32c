/* How a change since the baseline is written. */
#pragma once

#include "query/table/table.h"

/* "+35%", "-4.2%" or, from three times on, "12×"; "new" if `before` is 0; and "" if both are. */
char *tl_change_dup_ratio(double now, double before);

/* If the column holds a change, appends it with its sign and ratio, as in "+120 ms (+35%)", and returns TRUE. */
gboolean tl_change_append_cell(GString *out, const TlTable *table, guint row, guint column);

/* Adds the baseline's value to the figure of this caption in a row of figures (chart/figures.h). Takes `value`. */
void tl_figures_add_baseline(gpointer row, const char *caption, char *value);
