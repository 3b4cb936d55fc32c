/* Shows events that are in no archive yet as a small trace, so that queries and analyses work on them. */
#pragma once

#include "store/trace.h"

typedef struct TlPreview TlPreview;

/* `catalog` is lent, and may grow. */
TlPreview *tl_preview_new(TlCatalog *catalog);
void tl_preview_free(TlPreview *preview);

/* Events come in any order. When it has become full, take some before adding another. */
void tl_preview_add(TlPreview *preview, const TlEvent *event);
gboolean tl_preview_is_full(const TlPreview *preview);

/* A time before which about half of the events lie, or more; there are some. */
gint64 tl_preview_get_middle(const TlPreview *preview);

/* Takes out the events before `limit`, as a trace of one block; NULL if there are none. Every type of the catalog
 * counts as present, and stacks have no frames. Drop the trace before the preview or the catalog changes again. */
TlTrace *tl_preview_take(TlPreview *preview, gint64 limit);
