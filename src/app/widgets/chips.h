/* A row of buttons, one for each of a view's filters that has no box of its own. A click removes the filter. */
#pragma once

#include <gtk/gtk.h>

/* Appends a button to a GtkBox of the class "chips" and shows that. */
void tl_chips_add(GtkBox *row, const char *detailed_action, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Adds one for the document's time zero, if it has one; and with `shows_range`, one for the range of the view that the
 * row is in. */
void tl_chips_add_times(GtkBox *row, gboolean shows_range);
void tl_chips_clear(GtkBox *row);
