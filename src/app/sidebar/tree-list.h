/* The list that shows a library's tree: its keys, clicks and context menu. */
#pragma once

#include "app/sidebar/library.h"

#define TL_TYPE_TREE_LIST (tl_tree_list_get_type())
G_DECLARE_FINAL_TYPE(TlTreeList, tl_tree_list, TL, TREE_LIST, AdwBin)

GtkWidget *tl_tree_list_new(TlLibrary *library);

void tl_tree_list_take_focus(TlTreeList *self);

/* Selects the row of a view, if that shows. */
void tl_tree_list_select_view(TlTreeList *self, TlView *view);

extern const TlShortcut tl_tree_list_shortcuts[];
