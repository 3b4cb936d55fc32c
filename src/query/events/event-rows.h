/* Rows that an analysis works out from several events, such as a wait from its Start and Stop.
 *
 * Each row is tied to one event, normally its first, which gives the row its id, stack, thread, request and fields. So
 * such a table is still a table of events (events/event-table.h), and takes all their filters. The rows are structs
 * that begin with a TlEventRow, kept in a TlLongArray in the order of their events.
 */
#pragma once

#include "base/long-array.h"
#include "facts/pairer.h"
#include "facts/stretch.h"
#include "store/trace.h"

/* Where two sources of events tell of the same work, a process shows the rows of the better source that it has. */
typedef enum {
    TL_ROW_ONLY_SOURCE,
    TL_ROW_PREFERRED_SOURCE,
    TL_ROW_FALLBACK_SOURCE,
} TlRowSourceRank;

typedef struct {
    guint64 position;    /* of the event that it is tied to */
    guint64 other_event; /* the position of the event at its other end, or TL_NO_EVENT */
    TlStretch span;      /* a filter's times select the rows that they overlap */
    guint32 process;
    guint8 source_rank; /* TlRowSourceRank */
    guint8 is_hidden;   /* the table leaves it out */
} TlEventRow;

/* An empty array for rows of this size. The two serve as the result of a TlMemo. */
TlLongArray *tl_event_rows_new(gsize row_size);
void tl_event_rows_free(gpointer rows);

/* The beginning of a row for this event, to be appended to the array. Needs the event's thread. */
TlEventRow tl_event_row_new(const TlTrace *trace, const TlEvent *event, guint64 position);

static inline gpointer tl_event_rows_get(const TlLongArray *rows, gsize index)
{
    return rows->data + index * rows->item_size;
}

/* Ends a row whose other members are complete. If its first event lies before a saved slice, where queries do not see
 * it, this appends a copy that is tied to the last event. */
void tl_event_rows_end(TlLongArray *rows, gsize index, const TlEvent *event, guint64 position);

/* Hides the rows from a fallback source in each process that has rows from a preferred one. */
gboolean tl_event_rows_hide_fallbacks(const TlLongArray *rows, const TlTask *task, GError **error);

/* The index of the first row whose event is at or after `position`. */
gsize tl_event_rows_find(const TlLongArray *rows, guint64 position);

/* Call it for each row of a pass over all of them, to bound the memory in use. FALSE once the task is cancelled. */
gboolean tl_event_rows_step(const TlLongArray *rows, gsize index, const TlTask *task, GError **error);
