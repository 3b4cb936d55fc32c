/* The About and Keyboard Shortcuts windows. */
#pragma once

#include "app/view.h"

void tl_help_show_about(GtkWindow *parent);

/* Lists the keys of the window, its extensions and every view: first those of `current`, which may be NULL. */
void tl_help_show_shortcuts(GtkWindow *parent, const TlViewInfo *current);
