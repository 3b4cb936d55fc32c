#include "store/event-buffer.h"

#include "store/archive.h"

struct TlEventBuffer {
    TlCatalog *catalog; /* lent */
    TlBlock *waiting;
    TlBlock *sorted;
};

TlEventBuffer *tl_event_buffer_new(TlCatalog *catalog)
{
    return g_memdup2(&(TlEventBuffer){catalog, tl_block_new(), tl_block_new()}, sizeof(TlEventBuffer));
}

void tl_event_buffer_free(TlEventBuffer *buffer)
{
    tl_block_free(buffer->waiting);
    tl_block_free(buffer->sorted);
    g_free(buffer);
}

void tl_event_buffer_add(TlEventBuffer *buffer, const TlEvent *event)
{
    tl_block_add(buffer->waiting, event);
}

gboolean tl_event_buffer_is_full(const TlEventBuffer *buffer)
{
    return tl_block_is_full(buffer->waiting);
}

gint64 tl_event_buffer_get_middle(const TlEventBuffer *buffer)
{
    return tl_block_get_middle(buffer->waiting);
}

TlTrace *tl_event_buffer_take(TlEventBuffer *buffer, gint64 limit)
{
    tl_block_take_before(&buffer->waiting, limit, &buffer->sorted);
    if (buffer->sorted->n_events == 0)
        return NULL;
    g_autoptr(TlArchive) archive = tl_archive_new_in_memory(buffer->catalog, buffer->sorted);
    return tl_archive_bind(archive, NULL);
}
