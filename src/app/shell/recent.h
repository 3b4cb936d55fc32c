/* The traces that were opened last. Choosing one activates win.open-path. */
#pragma once

#include <gtk/gtk.h>

void tl_recent_add(const char *path);
void tl_recent_clear(void);

/* Both replace what was there. The list hides itself when it is empty. */
void tl_recent_fill_menu(GMenu *menu);
void tl_recent_fill_list(GtkListBox *list);
