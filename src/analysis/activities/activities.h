/* Start/Stop pairs, how they nest, and which events happen inside them.
 *
 * facts/pair-rules.h says which events pair up. A Start's parent is the activity that its related id names or, lacking
 * one, the innermost open activity with its own id. IIS and ASP.NET events count their ContextId as their activity id.
 *
 * Activities are numbered from 1 in the order in which they appear, so a parent comes before its children. 0 is none.
 */
#pragma once

#include "facts/pair-rules.h"

typedef struct {
    gint64 start; /* TL_NO_TIME if the trace lacks its Start; `end` likewise. Never start > end */
    gint64 end;
    guint64 start_event; /* positions in the trace, or TL_NO_EVENT */
    guint64 stop_event;
    TlGuid id; /* may be none */
    guint32 kind;
    guint32 parent;
    guint32 start_thread; /* where an end is missing, the other's */
    guint32 stop_thread;
} TlActivity;

typedef struct TlActivities TlActivities;

/* Lends the trace's activities, working them out on first use. Any thread may use them. */
const TlActivities *tl_activities_get(TlTrace *trace, const TlTask *task, GError **error);

guint32 tl_activities_get_count(const TlActivities *activities);
const TlActivity *tl_activities_get_one(const TlActivities *activities, guint32 number);

/* Releases the resident pages of the scratch file that they may be in. Call it now and then while reading many. */
void tl_activities_shed(const TlActivities *activities);

/* Call this with each number in a loop over all activities. Now and then it releases pages and checks the task. */
gboolean tl_activities_step(const TlActivities *activities, guint32 number, const TlTask *task, GError **error);

const TlPairKind *tl_activities_get_kind(const TlActivities *activities, guint32 kind);

/* The activity that the event at `position` starts or stops, or else the innermost one whose id it carries. */
guint32 tl_activities_find(const TlActivities *activities, guint64 position);

/* Whether `inner` is `outer` or lies anywhere below it. */
gboolean tl_activities_is_within(const TlActivities *activities, guint32 inner, guint32 outer);

/* "Lookup(//1/3/1/)", or just the name if it has no id. */
void tl_activities_append_label(const TlActivities *activities, guint32 number, GString *out);

/* Only the durations of the same pairs, which take a fifth of the room. */
typedef struct TlDurations TlDurations;

const TlDurations *tl_durations_get(TlTrace *trace, const TlTask *task, GError **error);

/* Of the pair that the event at `position` stops; TL_NO_TIME if it stops none, or the trace lacks the Start. */
gint64 tl_durations_find(const TlDurations *durations, guint64 position);
