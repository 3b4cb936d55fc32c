/* The sizes that the runtime reports for each generation before and after a collection, added up over its heaps. */
#pragma once

#include "model/record.h"

#define TL_GC_N_HEAPS 5 /* generations 0 to 2, large objects and pinned objects */

/* The bytes of objects, without free space, in the places where programs allocate. */
typedef struct {
    gint64 small; /* generation 0 */
    gint64 large; /* the large and pinned object heaps */
} TlGcAllocationAreas;

/* Starts out zeroed, and tells nothing while `n_heaps` is 0. */
typedef struct {
    guint n_heaps;
    gint64 size_before;
    gint64 size_after;
    gint64 free_after;
    gint64 collected; /* the bytes of the objects in the generations that were collected */
    TlGcAllocationAreas before;
    TlGcAllocationAreas after;
} TlGcHistory;

/* The fields that an event has for each generation. A size includes both kinds of free space. */
typedef enum {
    TL_GC_SIZE_BEFORE,
    TL_GC_FREE_LIST_BEFORE,
    TL_GC_FREE_OTHER_BEFORE,
    TL_GC_SIZE_AFTER,
    TL_GC_FREE_LIST_AFTER,
    TL_GC_FREE_OTHER_AFTER,
    TL_GC_N_HISTORY_FIELDS
} TlGcHistoryField;

/* Whether a collection of `generation` collects the heap with this index. A background one leaves the young alone. */
static inline gboolean tl_gc_collects(gint32 generation, gboolean is_background, guint heap)
{
    return heap >= 2 ? generation == 2 : !is_background && (gint32)heap <= generation;
}

/* Adds the first `n_generations` entries of one heap's event. `fields` has one for each TlGcHistoryField. */
void tl_gc_history_add(TlGcHistory *history, const TlRecord *record, const TlField *const *fields, guint n_generations,
                       gint32 generation, gboolean is_background);

/* The bytes that were allocated between two readings. */
gint64 tl_gc_count_allocated(TlGcAllocationAreas earlier, TlGcAllocationAreas later);
