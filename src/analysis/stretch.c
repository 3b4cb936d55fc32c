#include "analysis/stretch.h"

#include "analysis/sort.h"

void tl_stretches_join(GArray *stretches)
{
    g_array_sort(stretches, tl_compare_times);
    guint kept = 0;
    for (guint i = 0; i < stretches->len; i++) {
        TlStretch *all = &g_array_index(stretches, TlStretch, 0);
        if (kept > 0 && all[i].start <= all[kept - 1].end)
            all[kept - 1].end = MAX(all[kept - 1].end, all[i].end);
        else
            all[kept++] = all[i];
    }
    g_array_set_size(stretches, kept);
}
