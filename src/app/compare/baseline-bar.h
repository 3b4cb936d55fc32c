/* The bar above a view that names the document's baseline, and chooses how figures are scaled. */
#pragma once

#include "app/view.h"

/* It is visible while there is a baseline and the view shows the change. */
GtkWidget *tl_baseline_bar_new(TlView *view);

/* Makes a range of the view's trace the baseline. */
void tl_baseline_choose_range(TlView *view, gint64 start, gint64 end);
