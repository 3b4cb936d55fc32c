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
    GPtrArray *unrecorded; /* translated titles, lent: what the trace has and the baseline cannot tell */
    guint n_compared;      /* routes, programs and heaps */
} TlComparison;

void tl_comparison_find_worse_routes(TlComparison *comparison);
void tl_comparison_find_worse_processes(TlComparison *comparison);
void tl_comparison_find_new_leaks(TlComparison *comparison);
