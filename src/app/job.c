#include "app/job.h"

#include "app/widgets/dialogs.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#define TICK_MS 100
#define NICER_BY 5
#define SLOW_US (150 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    GObject *owner; /* weak; NULL once the job is dropped */
    const TlJobKind *kind;
    char *label;
    gint64 started;
    GCancellable *cancellable;
    _Atomic double fraction;
    gpointer input;
    gpointer result;
    GError *error;
} Job;

typedef struct {
    GObject *object; /* weak */
    void (*func)(gpointer watcher);
} Watcher;

static GList *jobs; /* oldest first, dropped ones included until their workers return */
static GList *watchers;
static guint ticker;

static void tell_watchers(void)
{
    for (GList *link = watchers; link; link = link->next) {
        Watcher *watcher = link->data;
        watcher->func(watcher->object);
    }
}

static gboolean tick(gpointer unused)
{
    tell_watchers();
    return G_SOURCE_CONTINUE;
}

static void owner_disposed(gpointer data, GObject *owner)
{
    Job *job = data;
    job->owner = NULL;
    g_cancellable_cancel(job->cancellable);
}

static void drop(Job *job)
{
    if (job->owner) {
        g_object_weak_unref(job->owner, owner_disposed, job);
        owner_disposed(job, job->owner);
    }
}

static Job *find(gpointer owner, const TlJobKind *kind)
{
    for (GList *link = jobs; link; link = link->next) {
        Job *job = link->data;
        if (job->owner == owner && job->kind == kind)
            return job;
    }
    return NULL;
}

static void report(double fraction, gpointer data)
{
    Job *job = data;
    atomic_store_explicit(&job->fraction, fraction, memory_order_relaxed);
}

/* Long work takes every core, and must give way to the main loop. A thread cannot win its priority back, and hands it
 * on to those it starts, so each job has a thread of its own. */
static gpointer work(gpointer data)
{
    g_autoptr(GTask) gtask = data;
    Job *job = g_task_get_task_data(gtask);
    if (job->label)
        setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, (id_t)gettid()) + NICER_BY);
    TlTask task = {.cancellable = job->cancellable, .progress = report, .data = job};
    if (tl_task_check(&task, &job->error))
        job->result = job->kind->run(job->input, &task, &job->error);
    g_task_return_boolean(gtask, TRUE);
    return NULL;
}

static void deliver(Job *job)
{
    g_autoptr(GObject) owner = g_object_ref(job->owner);
    g_object_weak_unref(g_steal_pointer(&job->owner), owner_disposed, job);
    if (!job->error) {
        if (job->kind->done)
            job->kind->done(owner, g_steal_pointer(&job->result), job->input);
    } else if (job->kind->failed) {
        job->kind->failed(owner, job->error, job->input);
    } else if (!g_error_matches(job->error, G_IO_ERROR, G_IO_ERROR_CANCELLED)) {
        tl_show_error(GTK_IS_WIDGET(owner) ? GTK_WIDGET(owner) : NULL, NULL, job->error->message);
    }
}

static void finished(GObject *source, GAsyncResult *result, gpointer data)
{
    Job *job = data;
    jobs = g_list_remove(jobs, job);
    if (job->owner)
        deliver(job);
    if (job->result && job->kind->free_result)
        job->kind->free_result(job->result);
    if (job->input && job->kind->free_input)
        job->kind->free_input(job->input);
    g_clear_error(&job->error);
    g_object_unref(job->cancellable);
    g_free(job->label);
    g_free(job);
    if (!jobs)
        g_clear_handle_id(&ticker, g_source_remove);
    tell_watchers();
}

void tl_job_add(gpointer owner, const TlJobKind *kind, const char *label, gpointer input)
{
    Job *job = g_new0(Job, 1);
    job->owner = owner;
    job->kind = kind;
    job->label = g_strdup(label);
    job->started = g_get_monotonic_time();
    job->cancellable = g_cancellable_new();
    job->input = input;
    atomic_init(&job->fraction, -1.0);
    g_object_weak_ref(owner, owner_disposed, job);
    jobs = g_list_append(jobs, job);

    GTask *task = g_task_new(NULL, NULL, finished, job);
    g_task_set_task_data(task, job, NULL);
    g_thread_unref(g_thread_new("tl-job", work, task));
    if (label) {
        if (!ticker)
            ticker = g_timeout_add(TICK_MS, tick, NULL);
        tell_watchers();
    }
}

void tl_job_drop(gpointer owner, const TlJobKind *kind)
{
    for (Job *job; (job = find(owner, kind));)
        drop(job);
}

void tl_job_start(gpointer owner, const TlJobKind *kind, const char *label, gpointer input)
{
    tl_job_drop(owner, kind);
    tl_job_add(owner, kind, label, input);
}

gboolean tl_job_is_running(gpointer owner, const TlJobKind *kind)
{
    return find(owner, kind) != NULL;
}

static gboolean is_shown_within(const Job *job, gpointer scope)
{
    if (!job->owner || !job->label)
        return FALSE;
    return job->owner == scope ||
           (GTK_IS_WIDGET(job->owner) && GTK_IS_WIDGET(scope) && gtk_widget_is_ancestor(GTK_WIDGET(job->owner), scope));
}

gboolean tl_job_cancel_within(gpointer scope)
{
    gboolean any = FALSE;
    for (GList *link = jobs; link; link = link->next) {
        Job *job = link->data;
        if (is_shown_within(job, scope) && !g_cancellable_is_cancelled(job->cancellable)) {
            g_cancellable_cancel(job->cancellable);
            any = TRUE;
        }
    }
    return any;
}

gboolean tl_job_get_progress(gpointer scope, TlJobProgress *progress)
{
    for (GList *link = g_list_last(jobs); link; link = link->prev) {
        Job *job = link->data;
        if (is_shown_within(job, scope) && g_get_monotonic_time() - job->started >= SLOW_US) {
            *progress = (TlJobProgress){job->label, atomic_load_explicit(&job->fraction, memory_order_relaxed)};
            return TRUE;
        }
    }
    return FALSE;
}

static void watcher_disposed(gpointer watcher, GObject *object)
{
    watchers = g_list_remove(watchers, watcher);
    g_free(watcher);
}

void tl_job_watch(gpointer object, void (*func)(gpointer watcher))
{
    Watcher *watcher = g_new(Watcher, 1);
    *watcher = (Watcher){object, func};
    g_object_weak_ref(object, watcher_disposed, watcher);
    watchers = g_list_prepend(watchers, watcher);
}

void tl_job_finish_all(void)
{
    while (jobs) {
        for (GList *link = jobs; link; link = link->next)
            drop(link->data);
        g_main_context_iteration(NULL, TRUE);
    }
}
