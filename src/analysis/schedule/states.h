/* Follows the state of each thread and processor through switches and wake-ups, which come in time order.
 *
 * A span is only written when the record that ends it agrees with the one that began it, so a missing record leaves an
 * unknown stretch. So does a loss of events, and spans are cut to the time that the trace covers. A span that no record
 * ends lasts as long as the switches were recorded, unless it is too long to believe.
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

/* Their words in the bindings. */
extern const char *const tl_leave_words[];

/* Linux may report one switch three times: by sched_switch, then by a record for the thread that leaves, then by one
 * for the thread that enters. The first counts. */
typedef enum {
    TL_REPORT_ONLY,
    TL_REPORT_TRACEPOINT,
    TL_REPORT_RECORD,
} TlSwitchReport;

typedef struct {
    gint64 time;
    guint32 host;
    guint16 cpu; /* or TL_NO_CPU */
    TlSwitchReport report;
} TlSwitchPlace;

typedef struct TlStates TlStates;

/* Writes into `schedule`. `sources` flags those that have switches. Both are lent. */
TlStates *tl_states_new(TlSchedule *schedule, const guint8 *sources);
void tl_states_free(TlStates *states);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlStates, tl_states_free)

/* Says that each time one of the host's recorded threads gets a processor there is a record of it. Then a thread that
 * is first seen leaving one has run since recording began. */
void tl_states_trust_entries(TlStates *states, guint32 host);

/* Says that the host's only records are made when a thread resumes, and tell how long it was away. Before a thread's
 * first such record and after its last, only samples show that it runs. */
void tl_states_expect_resumptions(TlStates *states, guint32 host);

/* Call it before telling of anything that happens at `time`. */
void tl_states_advance(TlStates *states, guint32 host, gint64 time);

/* `reason` may be NULL, and lasts for ever. */
void tl_states_leave(TlStates *states, const TlSwitchPlace *place, guint32 index, TlLeave how, const char *reason);
void tl_states_enter(TlStates *states, const TlSwitchPlace *place, guint32 index);
void tl_states_wake(TlStates *states, gint64 time, guint32 index, guint32 waker);

/* A CPU sample found the thread running. Such samples are taken every `interval`. */
void tl_states_sample(TlStates *states, gint64 time, guint32 host, guint32 index, gint64 interval);

gboolean tl_states_is_running(TlStates *states, guint32 index);

/* The stack of a thread's wait: that of the present one, or of the next while it runs. */
void tl_states_set_stack(TlStates *states, guint32 index, guint32 stack);

/* Ends the spans that are still open, and gives the threads their basis. */
void tl_states_finish(TlStates *states);
