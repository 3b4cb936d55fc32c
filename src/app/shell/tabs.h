/* All tabs, each a view of a document. This widget shows those of the main window, in one pane or two. It also owns the
 * windows that tabs have been moved to.
 *
 * Signals:
 *   changed ()                 tl_tabs_get_current() gives another view, or none
 *   layout-changed ()          a tab was added, closed, moved or selected; not emitted when the program quits
 *   window-added (GtkWindow *) a window was made for tabs, and needs the main window's actions and keys
 */
#pragma once

#include "app/view.h"

#define TL_TYPE_TABS (tl_tabs_get_type())
G_DECLARE_FINAL_TYPE(TlTabs, tl_tabs, TL, TABS, AdwBin)

/* Where a tab is. The main window is split one way at a time. Each number from TL_PLACE_WINDOW on is another window. */
enum {
    TL_PLACE_MAIN,
    TL_PLACE_RIGHT,
    TL_PLACE_BELOW,
    TL_PLACE_WINDOW,
};

/* Brings the document's tab of that view to the front, opening it if need be. `target` may be NULL. */
void tl_tabs_show(TlTabs *self, const char *id, const TlTarget *target, TlDocument *document);

/* Opens a tab behind the others of that place, and lends its view. A number that is too high means the main place. */
TlView *tl_tabs_add(TlTabs *self, const TlViewInfo *info, TlDocument *document, guint place);

/* Brings the view's tab to the front, and gives it the keyboard. */
void tl_tabs_present(TlTabs *self, TlView *view);

/* The view in front in the pane that was used last: of any window, and of the main window. Either may be NULL. */
TlView *tl_tabs_get_current(TlTabs *self);
TlView *tl_tabs_get_current_in_main(TlTabs *self);

/* Every view, pane by pane and in the order of the tabs. The array is new, and the views are lent. */
GPtrArray *tl_tabs_dup_views(TlTabs *self);
guint tl_tabs_get_place(TlTabs *self, TlView *view);
gboolean tl_tabs_is_in_front(TlTabs *self, TlView *view);

/* Moves the current tab to the other half of the main window. A tab that is alone in that window is duplicated. */
void tl_tabs_split(TlTabs *self, GtkOrientation orientation);
void tl_tabs_move_to_window(TlTabs *self);

/* Moves every tab back into one pane. */
void tl_tabs_join(TlTabs *self);

void tl_tabs_close_current(TlTabs *self);
void tl_tabs_close_document(TlTabs *self, TlDocument *document);

/* For the main window as it goes: destroys the other windows. Afterwards no tabs are listed. */
void tl_tabs_shut_down(TlTabs *self);
