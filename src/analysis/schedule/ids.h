/* Finds the life of a thread id that a payload names. Questions come in time order. */
#pragma once

#include "model/catalog.h"

typedef struct TlThreadIds TlThreadIds;

TlThreadIds *tl_thread_ids_new(const TlCatalog *catalog);
void tl_thread_ids_free(TlThreadIds *ids);

/* A thread of the catalog, or 0. */
guint32 tl_thread_ids_find(TlThreadIds *ids, guint32 host, guint32 tid, gint64 time);

/* From when the thread's id means this thread: its start, or else the end of the one that had the id before. */
gint64 tl_thread_ids_get_start(const TlThreadIds *ids, guint32 thread);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlThreadIds, tl_thread_ids_free)
