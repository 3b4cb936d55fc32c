/* Limits the events of tasks and of the thread pool that one .NET process writes.
 *
 * An await writes about twenty of them, so on a busy server they would cost more than the requests themselves. The
 * budget is a token bucket that holds three seconds of the allowed rate. When it is empty the events are paused, until
 * it is full again. Each pause is a gap of TL_EVENTS_TASKS in the catalog. */
#pragma once

#include "collect/source.h"

#define TL_TASKS_PROVIDER "System.Threading.Tasks.TplEventSource"

/* Whether the budget applies to the provider of this name. */
gboolean tl_task_budget_covers(const char *provider);

/* What stays enabled during a pause: the keyword of TL_TASKS_PROVIDER without which events have no activity ids. */
extern const TlProviderSpec tl_activity_ids_provider;

typedef struct {
    double rate;       /* events a second */
    double spent;      /* events that the rate has not made up for yet */
    gint64 updated_at; /* the time at which that was so */
    gboolean is_paused;
    GQueue gaps; /* the catalog's TlGap of each pause, oldest first */
} TlTaskBudget;

void tl_task_budget_clear(TlTaskBudget *budget);

/* Counts events that were written up to `time`, and decides `is_paused`. It goes by their own times, so that a
 * collector which has fallen behind still sees the true rate. During a pause, call it with none and the present. */
void tl_task_budget_spend(TlTaskBudget *budget, guint64 n_events, gint64 time);

/* Tells the catalog that the runtime has paused the events at `time`, or has resumed them. Saying the same again
 * changes nothing. */
void tl_task_budget_note_state(TlTaskBudget *budget, const TlSourceContext *context, guint32 process,
                               gboolean is_paused, gint64 time);
