/* A tab's content: a view, with the trace's health warning above it and its status line below. */
#pragma once

#include "app/view.h"

#define TL_TYPE_PAGE (tl_page_get_type())
G_DECLARE_FINAL_TYPE(TlPage, tl_page, TL, PAGE, GtkBox)

TlPage *tl_page_new(TlView *view);
TlView *tl_page_get_view(TlPage *self);

/* Whether the view scrolls when there is too little room for it. Otherwise it makes the window larger. */
void tl_page_set_scrolls(TlPage *self, gboolean scrolls);
