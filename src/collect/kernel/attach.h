/* Opens a collection's perf events on its target in the best way that the rights and the machine allow, and says what
 * that leaves out.
 *
 * The machine and a cgroup get events on whole processors. Chosen processes get events on each of their threads, which
 * later threads and children inherit, so nothing else is slowed. Where that would take too many descriptors they too
 * get whole processors, and so do wakeups always, since they mostly come from outside: members.h drops the rest.
 */
#pragma once

#include "collect/kernel/members.h"
#include "collect/source.h"

typedef enum {
    TL_REACH_THREADS,
    TL_REACH_TARGET,   /* whole processors, which the kernel narrows to the cgroup if there is one */
    TL_REACH_FILTERED, /* whole processors, narrowed by us */
} TlReach;

typedef struct {
    const TlSourceContext *context; /* these three are lent */
    TlKernelEvents *events;
    TlMembers *members;
    GHashTable *lacks; /* the sentences that have been warned of */
    TlReach reach;
    guint64 max_descriptors; /* which leaves some for the rest of the collector */
    gboolean is_optional;    /* what fails is not warned of */
    gboolean has_advised;
} TlAttachment;

/* Opens all events, disabled. `first` is the one that follows tasks, and becomes user-only if it must. FALSE if not
 * even that can be had for any thread.
 */
gboolean tl_attachment_open(TlAttachment *attachment, TlKernelEvent *first, GError **error);

/* Opens one more. */
gboolean tl_attachment_open_late(TlAttachment *attachment, TlKernelEvent *event, GError **error);

/* Makes members of the threads that the target has now. */
void tl_attachment_list_members(TlAttachment *attachment);

/* Warns once that `lack`, a sentence, is so because of `error`, or if that is NULL for want of rights. The first such
 * warning says how to get them. */
void tl_attachment_warn(TlAttachment *attachment, const char *lack, const GError *error);
