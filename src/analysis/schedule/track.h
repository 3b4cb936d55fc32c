/* Building a TlSpanList. A span takes a little over 9 bytes: it is a mark with a 32-bit offset from its chunk's time,
 * and each chunk of up to 32 marks has the totals of all before it. */
#pragma once

#include "analysis/schedule/schedule.h"
#include "analysis/schedule/span-store.h"

/* What a mark's detail is, if anything. */
typedef enum {
    TL_MARK_UNKNOWN,
    TL_MARK_RUNNING,   /* the processor of a thread, or the thread of a processor */
    TL_MARK_WOKEN,     /* the waker */
    TL_MARK_PREEMPTED, /* an index of the waits, like the next */
    TL_MARK_BLOCKED,
    TL_MARK_IDLE,
} TlMarkKind;

#define TL_MAX_MARK_DETAIL ((1u << 29) - 1)

typedef struct {
    guint32 stack;
    const char *reason;
} TlWait;

/* Of a thread or, if that is 0, of a processor. `waits` holds TlWait. It and the store are lent. */
TlSpanList *tl_span_list_new(TlCpuBasis basis, guint32 thread, guint16 cpu, const GArray *waits, TlSpanStore *store);
void tl_span_list_free(TlSpanList *track); /* takes NULL */
const TlSpanList *tl_span_list_get_empty(void);

/* Leaves out any part that lies before the end of the last span, and makes a gap after that an unknown span. */
void tl_span_list_add(TlSpanList *track, gint64 start, gint64 end, TlMarkKind kind, guint32 detail);

/* The same, but lengthens the last span if that is alike and ended at most `slack` before. */
void tl_span_list_add_joined(TlSpanList *track, gint64 start, gint64 end, TlMarkKind kind, guint32 detail,
                             gint64 slack);

/* A track may hold moments instead of spans. They are added in order, and counted from `start` up to `end`. */
void tl_span_list_add_moment(TlSpanList *track, gint64 time);
guint64 tl_span_list_count_moments(const TlSpanList *track, gint64 start, gint64 end);

/* Writes a track, or reads one that cannot be changed; and returns it. It may be NULL. */
TlSpanList *tl_span_list_transfer(TlMemoFile *file, const TlSpanList *track, const GArray *waits, TlSpanStore *store);

/* Gives back spare memory. Takes NULL. */
void tl_span_list_trim(TlSpanList *track);
