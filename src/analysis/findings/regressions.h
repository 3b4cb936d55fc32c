/* What got worse since a baseline.
 *
 * Two runs of one program always differ a little. So a change is a finding only if it is large, by the groups
 * [worse.*] of data/findings/thresholds.ini, and if there are enough occurrences behind it to rule out chance.
 */
#pragma once

#include "analysis/findings/search.h"

typedef struct {
    TlSearch *now; /* it gets the findings */
    TlSearch *before;
    TlScale scale;
    GPtrArray *only_now, *only_before; /* translated titles, lent: what the other side did not record */
    guint n_compared;                  /* routes, programs and heaps */
} TlComparison;

/* Returns whether both sides recorded something. If only one did, the user is told that it was not compared. */
static inline gboolean tl_comparison_check_sides(TlComparison *comparison, const char *title, gboolean has_now,
                                                 gboolean has_before)
{
    if (has_now != has_before)
        g_ptr_array_add(has_now ? comparison->only_now : comparison->only_before, (gpointer)title);
    return has_now && has_before;
}

void tl_comparison_find_worse_routes(TlComparison *comparison);
void tl_comparison_find_worse_processes(TlComparison *comparison);
void tl_comparison_find_new_leaks(TlComparison *comparison);
