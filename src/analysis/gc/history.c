#include "analysis/gc/history.h"

/* These keep the sums from overflowing. */
#define MAX_SIZE ((guint64)1 << 46)
#define MAX_SERVER_HEAPS 4096

#define FIRST_LARGE_HEAP 3

static void add_generation(TlGcHistory *history, guint heap, const gint64 *sizes, gboolean is_collected)
{
    /* The .NET Framework gives no sizes afterwards for the generations that the collection did not touch. */
    gboolean is_unchanged = !is_collected && sizes[TL_GC_SIZE_AFTER] == 0;
    gint64 size_before = sizes[TL_GC_SIZE_BEFORE], size_after = is_unchanged ? size_before : sizes[TL_GC_SIZE_AFTER];
    gint64 free_before = MIN(sizes[TL_GC_FREE_LIST_BEFORE] + sizes[TL_GC_FREE_OTHER_BEFORE], size_before);
    gint64 free_after =
        is_unchanged ? free_before : MIN(sizes[TL_GC_FREE_LIST_AFTER] + sizes[TL_GC_FREE_OTHER_AFTER], size_after);
    history->size_before += size_before;
    history->size_after += size_after;
    history->free_after += free_after;
    history->collected += is_collected ? size_before - free_before : 0;
    if (heap == 0) {
        history->before.small += size_before - free_before;
        history->after.small += size_after - free_after;
    } else if (heap >= FIRST_LARGE_HEAP) {
        history->before.large += size_before - free_before;
        history->after.large += size_after - free_after;
    }
}

void tl_gc_history_add(TlGcHistory *history, const TlRecord *record, const TlField *const *fields, guint n_generations,
                       gint32 generation, gboolean is_background)
{
    gint64 sizes[TL_GC_N_HEAPS][TL_GC_N_HISTORY_FIELDS] = {0};
    guint counts[TL_GC_N_HISTORY_FIELDS] = {0};
    for (const TlValue *value = record->values; value != tl_record_end(record); value++)
        for (TlGcHistoryField field = 0; field < TL_GC_N_HISTORY_FIELDS; field++)
            if (value->field == fields[field] && counts[field] < MIN(n_generations, TL_GC_N_HEAPS))
                sizes[counts[field]++][field] = (gint64)MIN(tl_value_get_uint(value, 0), MAX_SIZE);
    if (counts[TL_GC_SIZE_BEFORE] == 0 || history->n_heaps == MAX_SERVER_HEAPS)
        return;
    history->n_heaps++;
    for (guint heap = 0; heap < counts[TL_GC_SIZE_BEFORE]; heap++)
        add_generation(history, heap, sizes[heap], tl_gc_collects(generation, is_background, heap));
}

/* An area can shrink while a background collection sweeps it, which hides what was allocated there. */
gint64 tl_gc_count_allocated(TlGcAllocationAreas earlier, TlGcAllocationAreas later)
{
    return MAX(later.small - earlier.small, 0) + MAX(later.large - earlier.large, 0);
}
