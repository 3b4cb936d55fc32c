/* Markdown as widgets: headings, paragraphs, lists, code, tables and pictures. HTML in it stays text. */
#pragma once

#include <gtk/gtk.h>

/* Hears of a link that was followed, with its target as written. */
typedef void (*TlLinkFunc)(gpointer data, const char *target);

/* Pictures are the resources under `folder`, which ends in a slash. It takes the focus, and Tab goes on to its links.
 */
GtkWidget *tl_markdown_new(const char *text, const char *folder, TlLinkFunc follow, gpointer data);

/* The heading that "#anchor" leads to, or NULL. */
GtkWidget *tl_markdown_find_heading(GtkWidget *markdown, const char *anchor);
