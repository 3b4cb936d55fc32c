/* Finds the other request that held a request up: the one that had a lock, or the threads of the pool. */
#pragma once

#include "analysis/requests/store.h"

/* A stretch in which a thread worked for a request. Only those that are long enough to delay others are kept. */
typedef struct {
    gint64 start;
    gint64 end;
    TlRequestKey request;
    guint32 thread;
} TlThreadUse;

typedef struct {
    gint64 since; /* when it was first seen at work */
    guint32 process;
    guint32 thread;
} TlPoolThread;

/* A call's wait for a free connection. `host` is interned, or NULL. */
typedef struct {
    gint64 end;
    gint64 start;
    const char *host;
    guint32 process;
} TlConnectionWait;

/* Notes what the look-ups below need of a request that has been split. */
void tl_blame_add_request(TlRequests *requests, const TlWaterfall *waterfall);

/* Call it once all requests are added and sorted. */
gboolean tl_blame_finish(TlRequests *requests, const TlTask *task, GError **error);

/* The number of a request, or 0 if it is not listed. */
guint32 tl_requests_find_by_key(const TlRequests *requests, TlRequestKey key);

/* What the thread was used for at that time, or NULL. */
const TlThreadUse *tl_blame_find_thread_use(const TlRequests *requests, guint32 thread, gint64 time);

/* Calls `visit` for an even sample of the pool's threads at several moments of a stretch. Returns the mean number of
 * threads that the pool had, and sets `*n_visits`. */
typedef void (*TlPoolVisitor)(guint32 thread, gint64 time, gpointer data);
double tl_blame_sample_pool(const TlRequests *requests, guint32 process, TlStretch stretch, TlPoolVisitor visit,
                            gpointer data, guint *n_visits);

/* How many calls of the process were waiting for a connection to the host at that time. */
guint tl_blame_count_connection_waits(const TlRequests *requests, guint32 process, const char *host, gint64 time);
