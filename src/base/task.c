#include "base/task.h"

#include "base/environment.h"

#include <sched.h>

typedef struct {
    const TlTask *task;
    TlWorkFunc work;
    gpointer data;
    guint count;
    gint next_item;   /* atomic */
    gint next_worker; /* atomic */
    GError *error;    /* atomic; the first one */
} Work;

gboolean tl_task_check(const TlTask *task, GError **error)
{
    return task == NULL || !g_cancellable_set_error_if_cancelled(task->cancellable, error);
}

gboolean tl_task_step(const TlTask *task, guint64 done, guint64 total, GError **error)
{
    if (task != NULL && task->progress != NULL && total > 0)
        task->progress(MIN((double)done / (double)total, 1.0), task->data);
    return tl_task_check(task, error);
}

guint tl_task_get_n_workers(void)
{
    static gsize workers;
    if (g_once_init_enter(&workers)) {
        cpu_set_t allowed;
        guint count = (guint)tl_environment_get_number("TRACELARK_THREADS", 0, TL_MAX_WORKERS, 0);
        if (count == 0)
            count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (guint)CPU_COUNT(&allowed)
                                                                        : g_get_num_processors();
        g_once_init_leave(&workers, (gsize)CLAMP(count, 1, TL_MAX_WORKERS));
    }
    return (guint)workers;
}

static gpointer run_worker(gpointer data)
{
    Work *shared = data;
    guint worker = (guint)g_atomic_int_add(&shared->next_worker, 1);
    while (g_atomic_pointer_get(&shared->error) == NULL) {
        guint item = (guint)g_atomic_int_add(&shared->next_item, 1);
        if (item >= shared->count)
            break;
        GError *error = NULL;
        if (tl_task_step(shared->task, item, shared->count, &error) && shared->work(item, worker, shared->data, &error))
            continue;
        g_assert(error != NULL);
        if (!g_atomic_pointer_compare_and_exchange(&shared->error, NULL, error))
            g_error_free(error);
    }
    return NULL;
}

gboolean tl_task_parallel(const TlTask *task, guint count, TlWorkFunc work, gpointer data, GError **error)
{
    Work shared = {.task = task, .work = work, .data = data, .count = count};
    GThread *helpers[TL_MAX_WORKERS] = {NULL};
    guint n_workers = MIN(tl_task_get_n_workers(), count);
    for (guint i = 1; i < n_workers; i++)
        helpers[i] = g_thread_try_new("tl-worker", run_worker, &shared, NULL);
    run_worker(&shared);
    for (guint i = 1; i < n_workers; i++)
        if (helpers[i] != NULL)
            g_thread_join(helpers[i]);
    if (shared.error == NULL)
        return TRUE;
    g_propagate_error(error, shared.error);
    return FALSE;
}
