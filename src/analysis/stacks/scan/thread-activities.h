/* Which activity a thread works for at a moment when it writes no event. The time between two of its events belongs
 * to the innermost activity that holds them both; lifetimes and the runtime's own pairs do not count.
 * Private to this folder. */
#pragma once

#include "analysis/activities/activities.h"
#include "analysis/stacks/paths.h"

typedef struct TlThreadActivities TlThreadActivities;

/* Lends the trace's, working them out on first use. Any thread may use them. */
const TlThreadActivities *tl_thread_activities_get(TlTrace *trace, const TlTask *task, GError **error);

const TlActivities *tl_thread_activities_get_all(const TlThreadActivities *self);

/* The activity, or 0. `until` gets the first later time at which the answer may differ. */
guint32 tl_thread_activities_find(const TlThreadActivities *self, guint32 thread, gint64 time, gint64 *until);

/* A chain is a path of the kinds of an activity and those round it, outermost first. */
const TlPaths *tl_thread_activities_get_chains(const TlThreadActivities *self);
guint32 tl_thread_activities_get_chain(const TlThreadActivities *self, guint32 activity);
