/* Picks the events outside a range without which its schedule would be another: for each thread and processor, the last
 * event of each kind before the range and the first after it. Whoever reads events for the schedule reports each one
 * here. Every function takes NULL, and then does nothing. */
#pragma once

#include "facts/stretch.h"

typedef struct TlScheduleContext TlScheduleContext;

/* What an event is to its owner. */
typedef enum {
    TL_CONTEXT_THREAD_LEAVES, /* the owner is a thread, as for the next four */
    TL_CONTEXT_THREAD_ENTERS,
    TL_CONTEXT_THREAD_WOKEN,
    TL_CONTEXT_THREAD_RUNS,
    TL_CONTEXT_THREAD_DETAIL, /* a stack or a reading of counters */
    TL_CONTEXT_PROCESSOR,     /* the owner is a host and a processor's number */
    TL_CONTEXT_HOST,
} TlContextRole;

/* The positions of the events are appended to `positions` (guint64), which is lent. */
TlScheduleContext *tl_schedule_context_new(TlStretch range, GArray *positions);
void tl_schedule_context_free(TlScheduleContext *context);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlScheduleContext, tl_schedule_context_free)

/* Says which event the calls that follow are about. `time` is that of what it tells, which may precede the event.
 * `type` is its type, or a number just above TL_MAX_TYPES for a kind of the caller's own. */
void tl_schedule_context_set_event(TlScheduleContext *context, guint64 position, guint32 type, gint64 time);

/* Keeps the event if it is the nearest to the range, on its side, with this type, role and owner. */
void tl_schedule_context_keep_nearest(TlScheduleContext *context, TlContextRole role, guint32 owner);

/* Keeps the event if it is the last in the whole trace with this type, role and owner. */
void tl_schedule_context_keep_last(TlScheduleContext *context, TlContextRole role, guint32 owner);

/* Keeps the event if what it tells lies within the range, wherever the event itself lies. */
void tl_schedule_context_keep_within(TlScheduleContext *context);
