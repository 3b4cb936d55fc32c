/* Follows the state of each thread and processor through switches and wake-ups, which come in time order.
 *
 * A span is only written when the record that ends it agrees with the one that began it, so a missing record leaves an
 * unknown stretch. So does a loss of events that lies within a span.
 */
#pragma once

#include "analysis/schedule/data.h"

/* Threads are given by their index in the catalog, or as this. 0 is some thread that the catalog does not have. */
#define TL_IDLE_THREAD G_MAXUINT32

typedef enum {
    TL_LEAVE_BLOCKED,
    TL_LEAVE_PREEMPTED,
    TL_LEAVE_EXITED,
} TlLeave;

/* Linux may tell of one switch three times: by sched_switch, then by a record for the thread that leaves, then by one
 * for the thread that enters. The first counts. */
typedef enum {
    TL_TOLD_ONCE,
    TL_TOLD_BY_TRACEPOINT,
    TL_TOLD_BY_RECORD,
} TlTold;

typedef struct {
    gint64 time;
    guint32 host;
    guint16 cpu; /* or TL_NO_CPU */
    TlTold told;
} TlSwitchPlace;

typedef struct TlStates TlStates;

/* Writes into `schedule`. Both are lent. */
TlStates *tl_states_new(TlSchedule *schedule, TlTrace *trace);
void tl_states_free(TlStates *states);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlStates, tl_states_free)

/* Says that each time one of the host's recorded threads gets a processor there is a record of it. Then a thread that
 * is first seen leaving one has run since recording began. */
void tl_states_trust_entries(TlStates *states, guint32 host);

/* `reason` may be NULL, and lasts for ever. */
void tl_states_leave(TlStates *states, const TlSwitchPlace *place, guint32 index, TlLeave how, const char *reason);
void tl_states_enter(TlStates *states, const TlSwitchPlace *place, guint32 index);
void tl_states_wake(TlStates *states, gint64 time, guint32 index, guint32 waker);

/* The stack of a thread's wait: that of the present one, or of the next while it runs. */
void tl_states_set_stack(TlStates *states, guint32 index, guint32 stack);

/* Ends the spans that are still open, and gives the threads their basis. */
void tl_states_finish(TlStates *states);
