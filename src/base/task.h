/* Long work: how it is cancelled, how it reports, and how it is spread over the cores.
 * Core calls block. They take a TlTask, which may be NULL, and fail with G_IO_ERROR_CANCELLED. */
#pragma once

#include "base/errors.h"

typedef struct {
    GCancellable *cancellable;                        /* lent; may be NULL */
    void (*progress)(double fraction, gpointer data); /* may be NULL; called often, and from any thread */
    gpointer data;
} TlTask;

/* FALSE, with the error set, once the task is cancelled. */
gboolean tl_task_check(const TlTask *task, GError **error);

/* Reports `done` of `total`, then checks. */
gboolean tl_task_step(const TlTask *task, guint64 done, guint64 total, GError **error);

#define TL_MAX_WORKERS 16

/* The cores that we may use, at most TL_MAX_WORKERS; TRACELARK_THREADS overrides it. */
guint tl_task_get_n_workers(void);

/* `worker` is below tl_task_get_n_workers(), and no two calls run at once with the same one. */
typedef gboolean (*TlWorkFunc)(guint item, guint worker, gpointer data, GError **error);

/* Runs `work` on items 0 to count - 1, started in order, on all cores. Stops at the first failure. */
gboolean tl_task_parallel(const TlTask *task, guint count, TlWorkFunc work, gpointer data, GError **error);
