/* Blocking calls, run off the main thread.
 *
 * A job belongs to an owner and has a kind. An owner runs one job of a kind at a time: a newer one cancels the older,
 * whose result is dropped. So is that of a job whose owner is disposed. All of this is for the main thread.
 */
#pragma once

#include "base/task.h"

#include <gtk/gtk.h>

/* Each kind is one static constant. */
typedef struct {
    /* On a worker, so it may use only `input`. It fails by setting the error; the result may be NULL. */
    gpointer (*run)(gpointer input, const TlTask *task, GError **error);

    /* Takes the result. May be NULL. */
    void (*done)(gpointer owner, gpointer result, gpointer input);

    /* Also hears of Esc, as G_IO_ERROR_CANCELLED. If it is NULL, other errors are shown in the owner's window. */
    void (*failed)(gpointer owner, const GError *error, gpointer input);

    GDestroyNotify free_input; /* both are called on the main thread, and may be NULL */
    GDestroyNotify free_result;
} TlJobKind;

/* `owner` is any GObject. Takes `input`. With a `label` ("Searching…"), a job whose owner is a view or a widget inside
 * one shows its progress in that view's status line, runs at a lower priority, and Esc cancels it; with NULL it runs
 * unseen. */
void tl_job_start(gpointer owner, const TlJobKind *kind, const char *label, gpointer input);

/* The same, but older jobs of the kind run on: for work that a later request does not replace, such as an export. */
void tl_job_add(gpointer owner, const TlJobKind *kind, const char *label, gpointer input);

/* Cancels the owner's jobs of this kind, and drops their results. */
void tl_job_drop(gpointer owner, const TlJobKind *kind);

gboolean tl_job_is_running(gpointer owner, const TlJobKind *kind);

/* A scope is an owner and, if that is a widget, the widgets inside it. These calls see only jobs with a label. */

/* What Esc does. Returns whether there was anything to cancel. */
gboolean tl_job_cancel_within(gpointer scope);

typedef struct {
    const char *label;
    double fraction; /* below 0 until the job reports */
} TlJobProgress;

/* Describes the scope's newest job that has run for long enough to be no flicker, or returns FALSE. */
gboolean tl_job_get_progress(gpointer scope, TlJobProgress *progress);

/* Until the GObject `object` is disposed, calls `func` when any job starts or ends, and ten times a second between. */
void tl_job_watch(gpointer object, void (*func)(gpointer watcher));

/* Drops every job and waits for the workers, so that none leaves a file half written. */
void tl_job_finish_all(void);
