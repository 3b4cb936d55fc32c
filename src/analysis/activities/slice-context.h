/* Requests, garbage collections and activities at the edges of a saved slice or a wrapped buffer.
 *
 * A slice keeps their events from outside its range as context (TL_TYPE_CONTEXT), so their names and durations are
 * those of the whole trace. Only the part within the range counts as seen.
 */
#pragma once

#include "query/events/event-rows.h"

/* Appends to `positions` (guint64) the events that are needed by whatever crosses `start` or `end`. They come in no
 * order, and may repeat or lie within the range. */
gboolean tl_slice_context_find(TlTrace *trace, gint64 start, gint64 end, GArray *positions, const TlTask *task,
                               GError **error);

/* The same for a table of TlEventRows: both events of each row that crosses an end of `range`. */
void tl_slice_context_add_rows(const TlLongArray *rows, TlStretch range, GArray *positions);

/* Narrows `span` to the part that a slice or a wrapped buffer of `source` kept. FALSE if that is none of it. */
gboolean tl_slice_clip(const TlTrace *trace, guint32 source, TlStretch *span);

/* Whether `span` touches `range` and also reaches beyond it. */
static inline gboolean tl_slice_is_crossed(TlStretch range, TlStretch span)
{
    return span.start <= range.end && span.end >= range.start && (span.start < range.start || span.end > range.end);
}

/* The value of the column `missing`: "start", "end", "both" or NULL. */
static inline const char *tl_missing_get_word(gboolean lacks_start, gboolean lacks_end)
{
    return lacks_start && lacks_end ? "both" : lacks_start ? "start" : lacks_end ? "end" : NULL;
}
