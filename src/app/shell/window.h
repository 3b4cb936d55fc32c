/* The main window. It emits "document-opened" with each new TlDocument, before any view of it is shown, and
 * "document-closing" before its tabs are closed. */
#pragma once

#include "app/shell/tabs.h"
#include "import/open.h"

#define TL_TYPE_WINDOW (tl_window_get_type())
G_DECLARE_FINAL_TYPE(TlWindow, tl_window, TL, WINDOW, AdwApplicationWindow)

TlWindow *tl_window_new(GtkApplication *application);

/* What the user has named or dropped, as absolute paths. Traces open as one, a folder goes into the tree, and schemas
 * are added. */
void tl_window_open_paths(TlWindow *self, const char *const *paths);

/* Puts a trace at the top of the tree, opens it if it is not open, and shows the view with this id (NULL for Trace
 * Info). A `live` one is followed until its archive is finished. */
void tl_window_open_trace(TlWindow *self, const char *path, const char *view, gboolean live);

/* Shows the file's folder in the tree, read afresh, and opens nothing. */
void tl_window_list_trace(TlWindow *self, const char *path);

TlDocument *tl_window_find_document(TlWindow *self, const char *path); /* or NULL */
void tl_window_close_trace(TlWindow *self, const char *path);          /* if it is open */

TlTabs *tl_window_get_tabs(TlWindow *self);

/* Of the tab in front, or NULL. */
TlDocument *tl_window_get_document(TlWindow *self);

/* For a command that needs a trace: the view in front, or NULL after telling the user to open one. */
TlView *tl_window_require_view(TlWindow *self);

/* How the document's trace was opened; all of it is lent. It has no paths if the files cannot be read again, or are
 * still being read. */
TlOpenRequest tl_window_get_open_request(TlWindow *self, TlDocument *document);

/* Every open TlDocument, in a new array. */
GPtrArray *tl_window_dup_documents(TlWindow *self);

/* For extensions: after the Open button, beside the welcome page's, and in the main menu. */
void tl_window_add_header_widget(TlWindow *self, GtkWidget *widget);
void tl_window_add_welcome_button(TlWindow *self, const char *label, const char *action);
void tl_window_add_menu_item(TlWindow *self, const char *label, const char *action);
