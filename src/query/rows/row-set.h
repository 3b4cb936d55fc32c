/* The events that pass a filter, as numbered rows: a count and a bitmap for each block, so that there is no list of
 * rows. Where only types filter, the counts come from the blocks' summaries and nothing is read.
 *
 * Rows are in time order unless the set is sorted. An event's position is its number in the whole trace, which suits
 * bookmarks. A set never changes and any thread may use it; functions that take a task may read, and block.
 */
#pragma once

#include "query/filter/matcher.h"

#define TL_NO_ROW G_MAXUINT64

typedef struct TlRowSet TlRowSet;

/* `filter` may be NULL. */
TlRowSet *tl_row_set_new(TlTrace *trace, const TlFilter *filter, TlInputPlace *place, const TlTask *task,
                         GError **error);

/* The same rows in the order of `sort`: column names, each with a leading - for descending (quote them with
 * tl_input_append_name()). Ties stay in time order, and rows without a value come last. Blank gives time order.
 * Past a bound on memory, the work and the result go to scratch files. */
TlRowSet *tl_row_set_sort(TlRowSet *rows, const char *sort, TlInputPlace *place, const TlTask *task, GError **error);

TlRowSet *tl_row_set_ref(TlRowSet *rows);
void tl_row_set_unref(TlRowSet *rows);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlRowSet, tl_row_set_unref)

TlTrace *tl_row_set_get_trace(const TlRowSet *rows);
const TlFilter *tl_row_set_get_filter(const TlRowSet *rows);
const TlMatcher *tl_row_set_get_matcher(const TlRowSet *rows);
const char *tl_row_set_get_sort(const TlRowSet *rows); /* NULL for time order */
guint64 tl_row_set_get_count(const TlRowSet *rows);

/* The positions of rows `first` to `first + count - 1`, which must exist. */
gboolean tl_row_set_read_positions(TlRowSet *rows, guint64 first, guint count, guint64 *positions, const TlTask *task,
                                   GError **error);

/* The row of the event at `position` or, if that is not in the set, of the next in time that is, or else of the last.
 * TL_NO_ROW for an empty set. `exact`, which may be NULL, tells whether it is that very event. */
gboolean tl_row_set_find_position(TlRowSet *rows, guint64 position, guint64 *row, gboolean *exact, const TlTask *task,
                                  GError **error);

/* The same for the first event at or after `time`. */
gboolean tl_row_set_find_time(TlRowSet *rows, gint64 time, guint64 *row, const TlTask *task, GError **error);

/* Block by block, in time order whatever the sort. */
guint tl_row_set_count_block(const TlRowSet *rows, guint index);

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
