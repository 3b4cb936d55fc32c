/* Row sets (engine/row-set.h) of the events that pass a filter. Their order is time order, and a row's position is the
 * event's number in the whole trace. Where only types filter, the counts come from the blocks' summaries and nothing is
 * read. */
#pragma once

#include "query/engine/row-set.h"
#include "query/filter/matcher.h"

/* `filter` may be NULL. */
TlRowSet *tl_row_set_new(TlTrace *trace, const TlFilter *filter, TlInputPlace *place, const TlTask *task,
                         GError **error);

/* The filter of a set from tl_row_set_new(), on another trace. If that continues the set's own (store/trace.h), only
 * its new blocks are read, unless later events can change whether an earlier one passes. */
TlRowSet *tl_row_set_refresh(const TlRowSet *earlier, TlTrace *trace, TlInputPlace *place, const TlTask *task,
                             GError **error);

const TlFilter *tl_row_set_get_filter(const TlRowSet *rows);
const TlMatcher *tl_row_set_get_matcher(const TlRowSet *rows);

/* As tl_row_set_find_position(), for the first event at or after `time`. */
gboolean tl_row_set_find_time(TlRowSet *rows, gint64 time, guint64 *row, const TlTask *task, GError **error);

/* Like tl_matcher_match_block(). */
guint tl_row_set_read_block(const TlRowSet *rows, TlEventReader *reader, guint index, TlBlockColumns columns,
                            guint16 *block_rows);

/* Gets the reader on a block with the columns loaded, and its `count` rows of the set. `worker` is as in TlWorkFunc. */
typedef gboolean (*TlRowsFunc)(TlEventReader *reader, const guint16 *block_rows, guint count, guint worker,
                               gpointer data, GError **error);

/* Calls `func` for every block that has rows, on all cores. */
gboolean tl_row_set_scan(TlRowSet *rows, TlBlockColumns columns, TlRowsFunc func, gpointer data, const TlTask *task,
                         GError **error);

/* The same for rows `first` to `first + count - 1` alone, as far as they exist. */
gboolean tl_row_set_scan_range(TlRowSet *rows, guint64 first, guint64 count, TlBlockColumns columns, TlRowsFunc func,
                               gpointer data, const TlTask *task, GError **error);
