/* What stands around a chart: headline figures above it, and the tables below it. */
#pragma once

#include "app/grid/table-view.h"

/* Appends one to a GtkBox of the class "figures". Takes `value`. Its accessible name is "caption: value". */
void tl_figures_add(gpointer row, const char *caption, char *value, gboolean is_alarming);

/* Adds a table as a page, with buttons in its bar that lead to the other pages. */
TlTableView *tl_pages_add_table(GtkStack *pages, const char *name, const char *title, const char *table_title);
