/* A tab bar with its pages. It fills the main window, half of it, or a window of its own. tabs.h manages the panes. */
#pragma once

#include "app/view.h"

#define TL_TYPE_PANE (tl_pane_get_type())
G_DECLARE_FINAL_TYPE(TlPane, tl_pane, TL, PANE, GtkBox)

AdwTabView *tl_pane_get_pages(TlPane *self);
gboolean tl_pane_is_empty(TlPane *self);

/* The view of the tab in front, or NULL. */
TlView *tl_pane_get_current(TlPane *self);

/* Appends a tab, and starts the view. */
void tl_pane_add(TlPane *self, TlView *view);

/* A pane that shares its window lets a view scroll if that does not fit. */
void tl_pane_set_split(TlPane *self, gboolean is_split);

/* The pane and the tab that hold a view. */
TlPane *tl_pane_find(TlView *view);
AdwTabPage *tl_pane_find_tab(TlView *view);

TlView *tl_tab_get_view(AdwTabPage *tab);
