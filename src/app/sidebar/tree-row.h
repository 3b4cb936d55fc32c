/* How a node of the tree looks. Its arrow emits "toggled". */
#pragma once

#include "app/sidebar/node.h"

#define TL_TYPE_TREE_ROW (tl_tree_row_get_type())
G_DECLARE_FINAL_TYPE(TlTreeRow, tl_tree_row, TL, TREE_ROW, GtkBox)

TlNode *tl_tree_row_get_node(TlTreeRow *self);
void tl_tree_row_set_node(TlTreeRow *self, TlNode *node); /* may be NULL */
