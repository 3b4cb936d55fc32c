/* Filling menus, and switching the actions of their items. */
#pragma once

#include <gio/gio.h>

/* Appends one, and lends it. */
GMenu *tl_menu_add_section(GMenu *menu);

/* Text from a trace or the user as the label of an item: on one line, shortened, and with its underscores kept. */
char *tl_menu_dup_label(const char *text);

/* Appends an item labelled with such text. Takes a floating `target`. */
void tl_menu_add_text(GMenu *menu, const char *text, const char *action, GVariant *target);

/* `actions` is a GActionMap of GSimpleActions. */
void tl_action_enable(gpointer actions, const char *name, gboolean enabled);
void tl_action_set_state(gpointer actions, const char *name, GVariant *state);
