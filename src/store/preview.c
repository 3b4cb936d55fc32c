#include "store/preview.h"

#include "store/snapshot.h"

struct TlPreview {
    TlCatalog *catalog; /* lent */
    TlBlock *waiting;
    TlBlock *sorted;
    TlBlock *spare;
};

TlPreview *tl_preview_new(TlCatalog *catalog)
{
    return g_memdup2(&(TlPreview){catalog, tl_block_new(), tl_block_new(), tl_block_new()}, sizeof(TlPreview));
}

void tl_preview_free(TlPreview *preview)
{
    tl_block_free(preview->waiting);
    tl_block_free(preview->sorted);
    tl_block_free(preview->spare);
    g_free(preview);
}

void tl_preview_add(TlPreview *preview, const TlEvent *event)
{
    tl_block_add(preview->waiting, event);
}

gboolean tl_preview_is_full(const TlPreview *preview)
{
    return tl_block_is_full(preview->waiting);
}

gint64 tl_preview_get_middle(const TlPreview *preview)
{
    return tl_block_get_middle(preview->waiting);
}

TlTrace *tl_preview_take(TlPreview *preview, gint64 limit)
{
    tl_block_take_before(&preview->waiting, limit, preview->sorted, &preview->spare);
    if (preview->sorted->n_events == 0)
        return NULL;
    g_autoptr(TlSnapshot) snapshot = tl_snapshot_new_in_memory(preview->catalog, preview->sorted);
    return tl_snapshot_bind(snapshot, NULL);
}
