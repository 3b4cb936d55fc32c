#include "query/rows/workers.h"

struct TlWorkers {
    TlTrace *trace;
    TlWorker *each[];
};

TlWorkers *tl_workers_new(TlTrace *trace)
{
    TlWorkers *workers = g_malloc0(sizeof *workers + tl_task_get_n_workers() * sizeof(TlWorker *));
    workers->trace = trace;
    return workers;
}

void tl_workers_free(TlWorkers *workers)
{
    for (guint i = 0; workers != NULL && i < tl_task_get_n_workers(); i++) {
        if (workers->each[i] == NULL)
            continue;
        tl_event_reader_free(workers->each[i]->reader);
        g_string_free(workers->each[i]->text, TRUE);
        g_free(workers->each[i]);
    }
    g_free(workers);
}

TlWorker *tl_workers_get(TlWorkers *workers, guint worker)
{
    if (workers->each[worker] == NULL) {
        TlWorker *made = g_new(TlWorker, 1);
        made->reader = tl_event_reader_new(workers->trace);
        made->text = g_string_new(NULL);
        workers->each[worker] = made;
    }
    return workers->each[worker];
}
