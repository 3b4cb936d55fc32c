/* Menus that open on a right click, a long press, Shift+F10 or the Menu key. */
#pragma once

#include <gtk/gtk.h>

/* Returns a new reference to the menu for a point of the widget, or NULL for none. From the keyboard both coordinates
 * are -1, and the function may set them to where its focus is. */
typedef GMenuModel *(*TlMenuFunc)(GtkWidget *widget, double *x, double *y, gpointer data);

void tl_context_menu_attach(GtkWidget *widget, TlMenuFunc func, gpointer data);

/* Shows a menu now, with the actions that `widget` sees. */
void tl_context_menu_show(GtkWidget *widget, GMenuModel *menu, double x, double y);

/* Shows a new popover at that point of the widget, and frees it when it closes. */
void tl_popover_show_once(GtkPopover *popover, GtkWidget *widget, double x, double y);
