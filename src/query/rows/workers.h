/* The scratch space of each worker of a parallel scan (base/task.h). */
#pragma once

#include "query/events/event-reader.h"

typedef struct {
    TlEventReader *reader;
    GString *text;
    guint16 rows[TL_BLOCK_EVENTS];
} TlWorker;

typedef struct TlWorkers TlWorkers;

TlWorkers *tl_workers_new(TlTrace *trace);
void tl_workers_free(TlWorkers *workers);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlWorkers, tl_workers_free)

/* Made when first asked for. */
TlWorker *tl_workers_get(TlWorkers *workers, guint worker);
