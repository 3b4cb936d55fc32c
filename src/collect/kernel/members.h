/* Which threads a collection records, followed through the kernel's own records, so that it is right for the moment of
 * each one. It decides which records are kept, and blanks what they tell of threads outside the target:
 *
 * - A wakeup is kept if the woken thread is a member. Of a waker outside, only its ids remain, and if the wakeup came
 *   from an interrupt not even those.
 * - A switch does not say which non-member ran before or next.
 * - A step of a disk request or timer is kept if a member created it, and then belongs to that member.
 * - Any other tracepoint that fires in an interrupt is left out: the interrupted thread did not cause it.
 * - A thread that starts while events are being opened may both inherit them and get its own. It is heard through one
 *   set only.
 */
#pragma once

#include "collect/kernel/events.h"

typedef struct TlMembers TlMembers;

/* `events` is lent. For the whole machine all records pass, unless the collector is in a container: then all
 * that it can see are members. */
TlMembers *tl_members_new(const TlKernelEvents *events, gboolean is_machine);
void tl_members_free(TlMembers *members);

/* `is_root` says that events were opened on this very thread at the start. */
void tl_members_add(TlMembers *members, pid_t pid, pid_t tid, gboolean is_root);
gboolean tl_members_has(const TlMembers *members, pid_t tid);

/* For a process that has left the target. */
void tl_members_remove_process(TlMembers *members, pid_t pid);

/* Forgets the threads whose end was missed, and those of processes that are not among `pids`, unless that is NULL. */
void tl_members_prune(TlMembers *members, GArray *pids);

typedef enum {
    TL_VERDICT_DROP,
    TL_VERDICT_KEEP,
    TL_VERDICT_KEEP_NON_MEMBER, /* the thread that was running is no member */
    TL_VERDICT_KEEP_INTERNAL,   /* a member fired a tracepoint that the collector uses, but nobody asked to record */
} TlMembership;

/* Takes records in time order. It may point `record` at a changed copy, which lasts until the next call. If the
 * record belongs to another thread than the one that was running, the copy and `origin` get that thread's ids. */
TlMembership tl_members_classify(TlMembers *members, TlKernelEvent *event, TlPerfOrigin *origin, TlPerfRecord *record);
