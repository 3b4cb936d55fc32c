/* What stands around a chart: headline figures above it, and the tables below it. */
#pragma once

#include "app/grid/table-view.h"

/* Appends one to a GtkBox of the class "figures". Takes `value`. Its accessible name is "caption: value". */
void tl_figures_add(gpointer row, const char *caption, char *value, gboolean is_alarming);

/* A cell of this column as people read it: 13.4 s, 2.95 GB, 12.3%. A moment stays in ms, and null is empty. */
char *tl_figure_dup_text(TlCell cell, const TlTableColumn *column);

/* The same for a cell of a table. A process without a name is called by its id, if the table has that. */
void tl_figure_append_cell(GString *out, const TlTable *table, guint row, guint column);

/* Adds a table as a page, with buttons in its bar that lead to the other pages. */
TlTableView *tl_pages_add_table(GtkStack *pages, const char *name, const char *title, const char *table_title);

/* A column's translated title. That of a duration is without "MSec", since its cells have their own units. */
char *tl_column_dup_short_title(const TlTableColumn *column);
