/* Draws a flame graph, the root at the top. It is as high as the graph: put it in a GtkScrolledWindow.
 * A click or Enter zooms to a box, Backspace and Home zoom out, and the arrows move from box to box.
 *
 * Signal: changed ()   another box is selected, or zoomed to
 */
#pragma once

#include "analysis/stacks/flame.h"

#include <gtk/gtk.h>

#define TL_TYPE_FLAME_VIEW (tl_flame_view_get_type())
G_DECLARE_FINAL_TYPE(TlFlameView, tl_flame_view, TL, FLAME_VIEW, GtkWidget)

/* Takes `flame`, which may be NULL. The zoom and the selection stay as far as their chains still exist. */
void tl_flame_view_set_flame(TlFlameView *self, TlFlame *flame);
const TlFlame *tl_flame_view_get_flame(TlFlameView *self);

/* Takes a flag for each name, or NULL. Boxes without the flag fade, until the next flame. */
void tl_flame_view_set_matches(TlFlameView *self, guint8 *matches);
const guint8 *tl_flame_view_get_matches(TlFlameView *self);

guint32 tl_flame_view_get_selected(TlFlameView *self);
guint32 tl_flame_view_get_zoom(TlFlameView *self);
void tl_flame_view_zoom(TlFlameView *self, guint32 node);

/* Zooms only as far as it takes to show the box. */
void tl_flame_view_select(TlFlameView *self, guint32 node);

void tl_flame_view_set_menu(TlFlameView *self, GMenuModel *menu);
