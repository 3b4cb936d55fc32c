#include "facts/stretch.h"

#include "base/search.h"
#include "base/sort/compare.h"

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

GArray *tl_stretches_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(TlStretch));
}

guint tl_stretches_find(const GArray *stretches, gint64 time)
{
    return (guint)TL_PARTITION_POINT(stretches->len, i, g_array_index(stretches, TlStretch, i).end <= time);
}

GArray *tl_stretches_subtract(const GArray *stretches, const GArray *holes)
{
    GArray *result = tl_stretches_new();
    for (guint i = 0; i < stretches->len; i++) {
        TlStretch rest = g_array_index(stretches, TlStretch, i);
        for (guint k = tl_stretches_find(holes, rest.start); k < holes->len; k++) {
            TlStretch hole = g_array_index(holes, TlStretch, k);
            if (hole.start >= rest.end)
                break;
            if (hole.start > rest.start)
                g_array_append_vals(result, &(TlStretch){rest.start, hole.start}, 1);
            rest.start = hole.end;
        }
        if (rest.start < rest.end)
            g_array_append_val(result, rest);
    }
    return result;
}
