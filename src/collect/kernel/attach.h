/* Opens a collection's perf events on its target in the best way that the rights and the machine allow, and says what
 * that leaves out.
 *
 * The machine and a cgroup get events on whole processors. Chosen processes get events on each of their threads, which
 * later threads and children inherit, so nothing else is slowed. So does a cgroup that perf events cannot follow, as on
 * cgroup v1.
 *
 * Where that would take many descriptors, the cheap events go on whole processors instead, and members.h drops what is
 * not the target's. Those that walk or copy a stack each time they fire stay on the threads. Wakeups, and the steps of
 * disk requests and timers, are always on whole processors, since they mostly fire outside the target.
 */
#pragma once

#include "collect/kernel/members.h"
#include "collect/source.h"

typedef enum {
    TL_REACH_THREADS,
    TL_REACH_TARGET,   /* whole processors, which the kernel narrows to the cgroup if there is one */
    TL_REACH_FILTERED, /* whole processors, narrowed by us; costly events are on threads */
} TlReach;

typedef struct {
    const TlSourceContext *context; /* this and the next are lent */
    TlKernelEvents *events;
    TlMembers *members;
    GHashTable *lacks; /* the sentences that have been warned of */
    TlReach reach;
    guint64 max_descriptors; /* which leaves some for the rest of the collector */
    gboolean is_optional;    /* what fails is not warned of */
    gboolean has_advised;
    GArray *listings[2]; /* pid_t: the processes of a cgroup at the last two looks, the newer first; or NULL */
    TlIdMap departed;    /* the processes that have left it, but keep their events; by pid and start time */
} TlAttachment;

void tl_attachment_clear(TlAttachment *attachment);

/* Opens all events, disabled. `first` is the one that follows tasks, and becomes user-only if it must. FALSE if not
 * even that can be had for any thread.
 */
gboolean tl_attachment_open(TlAttachment *attachment, TlKernelEvent *first, GError **error);

/* Opens one more, while the others are enabled. */
gboolean tl_attachment_open_late(TlAttachment *attachment, TlKernelEvent *event, GError **error);

/* To be called a few times a second, after the rings have been read. These extend the events to processors that have
 * come online, and to processes that have been moved into or out of a cgroup that perf events cannot follow. What was
 * missed becomes a gap in the catalog. `since` is the time of the call before. */
void tl_attachment_follow_processors(TlAttachment *attachment, gint64 since);
void tl_attachment_follow_cgroup(TlAttachment *attachment);

/* Makes members of the threads that the target has now. */
void tl_attachment_list_members(TlAttachment *attachment);

/* Warns once that `lack`, a phrase or a sentence marked with N_(), is so because of `error`, or if that is NULL for
 * want of rights. The first such warning says how to get them. */
void tl_attachment_warn(TlAttachment *attachment, const char *lack, const GError *error);
