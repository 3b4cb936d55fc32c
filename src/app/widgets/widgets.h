/* Small things that many parts of the window do to plain widgets. */
#pragma once

#include <adwaita.h>

/* The name that a screen reader says. */
void tl_widget_set_label(gpointer widget, const char *label);

/* A flat button whose tooltip is its name too. */
GtkWidget *tl_icon_button_new(const char *icon, const char *label);

/* A row of plain text. `subtitle` may be NULL. */
GtkWidget *tl_text_row_new(const char *title, const char *subtitle);

/* Plain text that wraps and can be selected with the pointer. */
GtkWidget *tl_paragraph_new(const char *text);

/* Keeps a screen reader to the page that shows, which GTK 4.8 does not. Call it once the pages are added. */
void tl_stack_hide_unseen_pages(GtkStack *stack);

/* Puts it on the clipboard. */
void tl_widget_copy_text(gpointer widget, const char *text);

/* Empties a GtkBox or a GtkListBox. */
void tl_widget_remove_children(gpointer widget);

/* Makes `names` the entries from `first` on of a drop-down that has a GtkStringList. Equal entries are left alone. */
void tl_drop_down_set_names(GtkDropDown *chooser, guint first, const GPtrArray *names);
