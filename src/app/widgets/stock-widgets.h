/* What GTK's own widgets do that does not suit the window, put right in one place. */
#pragma once

#include <gtk/gtk.h>

/* For a view or a dialog, once it is built. Search boxes let Ctrl+G through, and Esc too when they are empty, and the
 * button inside a drop-down has the drop-down's name. Pane handles cover no control. */
void tl_stock_widgets_adapt(GtkWidget *root);

/* For libadwaita's About and preferences windows, once they are filled. In version 1.2 some of their controls have no
 * name, and a screen reader is given the pages that do not show. */
void tl_stock_widgets_name(GtkWindow *window);

/* The part of tl_stock_widgets_adapt() that concerns a tab view, stack or pane, for that widget alone. */
void tl_stock_widgets_adapt_container(GtkWidget *widget);

/* Call it once. On X11, GTK never finishes the drop of a tab on the bare desktop, and the tab is lost. This turns it
 * into a drop without a target, for which libadwaita asks for a new window. */
void tl_stock_widgets_adapt_tab_drops(void);

/* For a view that is closing. Breaks the reference cycles that would keep its widgets, and so its trace, in memory. */
void tl_stock_widgets_release(GtkWidget *root);
