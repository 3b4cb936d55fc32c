/* What stands around a chart: headline figures above it, and below it the bounds of the selection and the tables. */
#pragma once

#include "app/grid/table-view.h"

/* Appends one to a GtkBox of the class "figures". Takes `value`. Its accessible name is "caption: value". */
void tl_figures_add(gpointer row, const char *caption, char *value, gboolean is_alarming);

/* Appends a button to a GtkBox of the class "chips" and shows that. It says `text`, and its action drops that bound. */
void tl_chips_add(GtkBox *row, const char *text, const char *detailed_action);
void tl_chips_add_times(GtkBox *row, gint64 start, gint64 end, const char *detailed_action);
void tl_chips_clear(GtkBox *row);

/* Adds a table as a page, with buttons in its bar that lead to the other pages. */
TlTableView *tl_pages_add_table(GtkStack *pages, const char *name, const char *title, const char *table_title);
