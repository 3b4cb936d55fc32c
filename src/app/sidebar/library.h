/* Opens and closes the traces of a tree.
 *
 * Signals, each with the TlNode: "opening", "opened" (it has its document) and "closing" (it still has).
 */
#pragma once

#include "app/schema-list.h"
#include "app/sidebar/tree.h"

#define TL_TYPE_LIBRARY (tl_library_get_type())
G_DECLARE_FINAL_TYPE(TlLibrary, tl_library, TL, LIBRARY, GObject)

TlLibrary *tl_library_new(TlSchemaList *schemas);

TlTree *tl_library_get_tree(TlLibrary *self);

/* Opens a trace, in a job that the node owns, and then shows the view with this id: with NULL, Trace Info. */
void tl_library_open(TlLibrary *self, TlNode *node, const char *view, gboolean live);

/* Lists the members of a closed container of several traces; any other trace is opened. */
void tl_library_look_inside(TlLibrary *self, TlNode *node);

void tl_library_close(TlLibrary *self, TlNode *node);

/* Returns whether anything was opening. */
gboolean tl_library_cancel_openings(TlLibrary *self);
