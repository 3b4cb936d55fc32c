/* Shows events that are in no archive yet as a small trace, so that queries and analyses work on them. */
#pragma once

#include "store/trace.h"

typedef struct TlLooseEvents TlLooseEvents;

/* `catalog` is lent, and may grow. */
TlLooseEvents *tl_loose_events_new(TlCatalog *catalog);
void tl_loose_events_free(TlLooseEvents *loose);

/* Events come in any order. When it has become full, take some before adding another. */
void tl_loose_events_add(TlLooseEvents *loose, const TlEvent *event);
gboolean tl_loose_events_is_full(const TlLooseEvents *loose);

/* A time before which about half of the events lie, or more; there are some. */
gint64 tl_loose_events_get_middle(const TlLooseEvents *loose);

/* Takes out the events before `limit`, as a trace of one block; NULL if there are none. Every type of the catalog
 * counts as present, and stacks have no frames. Drop the trace before these events or the catalog changes again. */
TlTrace *tl_loose_events_take(TlLooseEvents *loose, gint64 limit);
