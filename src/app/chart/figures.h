/* What stands around a chart: headline figures above it, and below it the bounds of the selection and the tables. */
#pragma once

#include "app/document.h"
#include "app/grid/table-view.h"

/* Appends one to a GtkBox of the class "figures". Takes `value`. Its accessible name is "caption: value". */
void tl_figures_add(gpointer row, const char *caption, char *value, gboolean is_alarming);

/* Appends a button to a GtkBox of the class "chips" and shows that. It names a bound, and its action drops that. */
void tl_chips_add(GtkBox *row, const char *detailed_action, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* One for the document's time zero, if it has one; and one for these times, unless `start` is TL_NO_TIME. */
void tl_chips_add_times(GtkBox *row, const char *detailed_action, TlDocument *document, gint64 start, gint64 end);
void tl_chips_clear(GtkBox *row);

/* Adds a table as a page, with buttons in its bar that lead to the other pages. */
TlTableView *tl_pages_add_table(GtkStack *pages, const char *name, const char *title, const char *table_title);
