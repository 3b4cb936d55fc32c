/* The manual's window. Its pages are those of docs/ that are for users, which are built into the program. */
#pragma once

#include "app/view.h"

/* Opens it at the page about this view, or with NULL at the first page. */
void tl_manual_show(GtkWindow *parent, const TlViewInfo *view);
