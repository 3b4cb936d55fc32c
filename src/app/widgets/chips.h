/* The bounds of a view that have no box of their own, each as a button that lifts it. */
#pragma once

#include "app/document.h"

#include <gtk/gtk.h>

/* Appends a button to a GtkBox of the class "chips" and shows that. It names a bound, and its action drops that. */
void tl_chips_add(GtkBox *row, const char *detailed_action, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* One for the document's time zero, if it has one; and one for these times, unless `start` is TL_NO_TIME. */
void tl_chips_add_times(GtkBox *row, const char *detailed_action, TlDocument *document, gint64 start, gint64 end);
void tl_chips_clear(GtkBox *row);
