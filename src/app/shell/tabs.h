/* The window's tabs, each a view of a document. It emits "changed" when another comes to the front, or none is left. */
#pragma once

#include "app/view.h"

#define TL_TYPE_TABS (tl_tabs_get_type())
G_DECLARE_FINAL_TYPE(TlTabs, tl_tabs, TL, TABS, GtkBox)

/* Brings the document's tab of that view to the front, opening it if need be. `target` may be NULL. */
void tl_tabs_show(TlTabs *self, const char *id, const TlTarget *target, TlDocument *document);

TlView *tl_tabs_get_current(TlTabs *self); /* or NULL */
void tl_tabs_close_current(TlTabs *self);
void tl_tabs_close_document(TlTabs *self, TlDocument *document);
