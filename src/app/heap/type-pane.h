/* The lower half of the Heap view: the paths from the roots to one type, and what that type refers to. */
#pragma once

#include "analysis/heap/paths.h"
#include "app/grid/table-view.h"

/* Adds its two pages to `pages`, and lends the table of references. The id of a row of that is the id of its type. */
TlTableView *tl_type_pane_init(GtkStack *pages);

/* Takes references to all but `type`, and fills the pages soon. With a NULL `type` they say that none is chosen. */
void tl_type_pane_show(GtkStack *pages, TlTrace *trace, TlHeapGraph *graph, GArray *paths, const char *type);
