/* The window's left side: the folder box, the file filter and the tree. */
#pragma once

#include "app/sidebar/tree-list.h"

#define TL_TYPE_SIDEBAR (tl_sidebar_get_type())
G_DECLARE_FINAL_TYPE(TlSidebar, tl_sidebar, TL, SIDEBAR, GtkBox)

/* Emits "path-entered" with an absolute path typed into the folder box. */
TlSidebar *tl_sidebar_new(TlLibrary *library);

TlTreeList *tl_sidebar_get_list(TlSidebar *self);
void tl_sidebar_edit_folder(TlSidebar *self);
void tl_sidebar_edit_filter(TlSidebar *self);
