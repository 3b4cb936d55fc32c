/* Shows events that are in no archive yet as a small trace, so that queries and analyses work on them. */
#pragma once

#include "store/trace.h"

typedef struct TlEventBuffer TlEventBuffer;

/* `catalog` is lent, and may grow. */
TlEventBuffer *tl_event_buffer_new(TlCatalog *catalog);
void tl_event_buffer_free(TlEventBuffer *buffer);

/* Events come in any order. When it has become full, take some before adding another. */
void tl_event_buffer_add(TlEventBuffer *buffer, const TlEvent *event);
gboolean tl_event_buffer_is_full(const TlEventBuffer *buffer);

/* A time before which about half of the events lie, or more; there are some. */
gint64 tl_event_buffer_get_middle(const TlEventBuffer *buffer);

/* Takes out the events before `limit`, as a trace of one block; NULL if there are none. Every type of the catalog
 * counts as present, and stacks have no frames. Drop the trace before these events or the catalog changes again. */
TlTrace *tl_event_buffer_take(TlEventBuffer *buffer, gint64 limit);
