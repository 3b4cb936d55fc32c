/* Finds the life of a thread id that a payload names. Questions come in time order. */
#pragma once

#include "model/catalog.h"

typedef struct TlThreadIds TlThreadIds;

TlThreadIds *tl_thread_ids_new(const TlCatalog *catalog);
void tl_thread_ids_free(TlThreadIds *ids);

/* A thread of the catalog, or 0. */
guint32 tl_thread_ids_find(TlThreadIds *ids, guint32 host, guint32 tid, gint64 time);
