/* Start/Stop pairs, how they nest, and which events happen inside them.
 *
 * pair-rules.h says which events pair up. A Start's parent is the activity that its related id names or, lacking one,
 * the innermost open activity with its own id. IIS and ASP.NET events count their ContextId as their activity id.
 *
 * .NET gives the same id to activities that overlap. Among the open ones of an id, an event then goes to the one that
 * was last heard of, and a Stop prefers a Start with the same leading fields and then one with no open child.
 *
 * Activities are numbered from 1 in the order in which they appear, so a parent comes before its children. 0 is none.
 */
#pragma once

#include "store/trace.h"

typedef enum {
    TL_PAIR_LIFETIME = 1 << 0, /* of a process, a thread or the like: no piece of work */
    TL_PAIR_RUNTIME = 1 << 1,  /* the .NET runtime's own, such as a collection or a wait for a lock */
} TlPairFlags;

typedef struct {
    const char *provider;
    char *name; /* without its Start or Stop: "Lookup", "IISGeneral/GENERAL_REQUEST" */
    TlPairFlags flags;
} TlPairKind;

#define TL_NO_EVENT G_MAXUINT64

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

/* They may lie in a mapped file. Whoever reads many gives their memory back now and then. */
void tl_activities_shed(const TlActivities *activities);

/* For a loop over them all, to call with each number: now and then it sheds, and checks the task. */
gboolean tl_activities_step(const TlActivities *activities, guint32 number, const TlTask *task, GError **error);

const TlPairKind *tl_activities_get_kind(const TlActivities *activities, guint32 kind);

/* The activity that the event at `position` starts or stops, or else the innermost one whose id it carries. */
guint32 tl_activities_find(const TlActivities *activities, guint64 position);

/* Whether `inner` is `outer` or lies anywhere below it. */
gboolean tl_activities_is_within(const TlActivities *activities, guint32 inner, guint32 outer);

/* "Lookup(//1/3/1/)", or just the name if it has no id. */
void tl_activities_append_label(const TlActivities *activities, guint32 number, GString *out);
