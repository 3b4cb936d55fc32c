/* The window's tree, flattened into the rows that show: first the pinned traces, then a folder's entries.
 * A trace is pinned when it is open but was not reached through the folder, or can be no longer.
 * It emits "listed" when the folder changes and when that has been read.
 */
#pragma once

#include "app/sidebar/node.h"

#define TL_TYPE_TREE (tl_tree_get_type())
G_DECLARE_FINAL_TYPE(TlTree, tl_tree, TL, TREE, GObject)

TlTree *tl_tree_new(void);

GListModel *tl_tree_get_rows(TlTree *self); /* TlNode */

const char *tl_tree_get_folder(TlTree *self);
void tl_tree_set_folder(TlTree *self, const char *path);
gboolean tl_tree_is_reading(TlTree *self);
const char *tl_tree_get_problem(TlTree *self); /* why the folder could not be read, or NULL */

/* Reads the folder, and those that are expanded, again. */
void tl_tree_refresh(TlTree *self);

/* Any part of a name, in any case, with * and ? as wildcards. Open traces always show. */
void tl_tree_set_filter(TlTree *self, const char *text);

void tl_tree_set_expanded(TlTree *self, TlNode *node, gboolean expanded);

/* A trace that the tree holds, shown or not, or NULL. */
TlNode *tl_tree_find(TlTree *self, const char *const *paths, const char *member);

/* The traces that are open or opening. */
GPtrArray *tl_tree_dup_busy(TlTree *self);

/* Lends the trace if it is open or opening, and else a pinned one, which lasts until an update finds it idle. */
TlNode *tl_tree_pin(TlTree *self, const char *const *paths, const char *member);

/* To be called after changing a node. */
void tl_tree_update(TlTree *self, TlNode *node);
