#include "store/loose-events.h"

#include "store/snapshot.h"

struct TlLooseEvents {
    TlCatalog *catalog; /* lent */
    TlBlock *waiting;
    TlBlock *sorted;
    TlBlock *spare;
};

TlLooseEvents *tl_loose_events_new(TlCatalog *catalog)
{
    return g_memdup2(&(TlLooseEvents){catalog, tl_block_new(), tl_block_new(), tl_block_new()}, sizeof(TlLooseEvents));
}

void tl_loose_events_free(TlLooseEvents *loose)
{
    tl_block_free(loose->waiting);
    tl_block_free(loose->sorted);
    tl_block_free(loose->spare);
    g_free(loose);
}

void tl_loose_events_add(TlLooseEvents *loose, const TlEvent *event)
{
    tl_block_add(loose->waiting, event);
}

gboolean tl_loose_events_is_full(const TlLooseEvents *loose)
{
    return tl_block_is_full(loose->waiting);
}

gint64 tl_loose_events_get_middle(const TlLooseEvents *loose)
{
    return tl_block_get_middle(loose->waiting);
}

TlTrace *tl_loose_events_take(TlLooseEvents *loose, gint64 limit)
{
    tl_block_take_before(&loose->waiting, limit, loose->sorted, &loose->spare);
    if (loose->sorted->n_events == 0)
        return NULL;
    g_autoptr(TlSnapshot) snapshot = tl_snapshot_new_in_memory(loose->catalog, loose->sorted);
    return tl_snapshot_bind(snapshot, NULL);
}
