/* Shows the rows or groups of a TlTableOverview in a grid, with sizes and durations in readable units. */
#pragma once

#include "analysis/table-overview.h"
#include "app/grid/pager.h"
#include "app/widgets/palette.h"

typedef struct {
    TlGrid *grid;
    TlPager *pager;
    TlTableOverview *overview; /* NULL at first */
} TlOverviewGrid;

/* Clear it before the grid goes. */
void tl_overview_grid_init(TlOverviewGrid *self, TlGrid *grid);
void tl_overview_grid_clear(TlOverviewGrid *self);

/* Takes `page`, a TlTable of what is listed. Moments are shown as ms after `time_zero`. */
void tl_overview_grid_set(TlOverviewGrid *self, TlTableOverview *overview, TlRowPage page, gint64 time_zero);

/* The page that holds the cursor's row, and the row's index in it; or NULL. */
const TlTable *tl_overview_grid_get_current(const TlOverviewGrid *self, guint *index);

/* The sort that the user has chosen in the header, for TlQuery; or NULL. */
char *tl_overview_grid_dup_sort(const TlOverviewGrid *self);

/* The hue of a series of the overview's histogram. */
TlHue tl_overview_get_hue(const TlTableOverview *overview, guint series);
