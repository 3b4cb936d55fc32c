/* Menus that lead to other views. */
#pragma once

#include "app/view.h"

/* Replaces the menu's items with one for each view of events, stacks or time that the trace has data for. Each
 * activates `action` with that view's id. */
void tl_destinations_fill_menu(GMenu *menu, TlTrace *trace, const char *action);

/* Appends such an item for any view. */
void tl_destinations_add(GMenu *menu, TlTrace *trace, const char *action, const char *id);
