/* What GTK's own widgets do that does not suit the window, put right in one place. */
#pragma once

#include <gtk/gtk.h>

/* For a view or a dialog, once it is built. Search boxes let Ctrl+G through, and Esc too when they are empty, and the
 * button inside a drop-down has the drop-down's name. */
void tl_stock_widgets_adapt(GtkWidget *root);

/* For libadwaita's About and preferences windows, once they are filled. In version 1.2 some of their controls have no
 * name, and a screen reader is given the pages that do not show. */
void tl_stock_widgets_name(GtkWindow *window);
