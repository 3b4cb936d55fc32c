/* The rows of a source that pass a filter: a count and a bitmap for each part, so that there is no list of rows.
 *
 * A set counts its own rows from 0, in the source's order unless it is sorted. The number that the source has for a row
 * is its position; for events that is the position in the whole trace, which suits bookmarks. A set never changes and
 * any thread may use it. Functions that take a task may read, and block.
 */
#pragma once

#include "query/engine/source.h"

#define TL_NO_ROW G_MAXUINT64
#define TL_NO_LIMIT G_MAXUINT64

typedef struct TlRowSet TlRowSet;

/* The rows for which the query `where` holds. It may be blank. */
TlRowSet *tl_row_set_select(TlRowSource *source, const char *where, TlInputPlace *place, const TlTask *task,
                            GError **error);

/* All rows of the source. `earlier_parts` has, for each part, the index of a part of `earlier` that is known to have
 * the same rows, or -1. Those parts are not read again. */
TlRowSet *tl_row_set_select_again(TlRowSource *source, const TlRowSet *earlier, const int *earlier_parts,
                                  const TlTask *task, GError **error);

/* The same rows in the order of `sort`: column names, each with a leading - for descending (quote them with
 * tl_input_append_name()). Text is ordered without regard to case, ties stay in the source's order, and rows without a
 * value come last. Blank gives the source's order. Past a bound on memory, the work and the result go to scratch files.
 */
TlRowSet *tl_row_set_sort(TlRowSet *rows, const char *sort, TlInputPlace *place, const TlTask *task, GError **error);

/* Only the first `limit` rows of that order, which is much quicker for a small limit. The result serves to read, scan
 * and write those rows; it cannot be sorted again or searched. */
TlRowSet *tl_row_set_sort_top(TlRowSet *rows, const char *sort, guint64 limit, TlInputPlace *place, const TlTask *task,
                              GError **error);

TlRowSet *tl_row_set_ref(TlRowSet *rows);
void tl_row_set_unref(TlRowSet *rows);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlRowSet, tl_row_set_unref)

TlRowSource *tl_row_set_get_source(const TlRowSet *rows);
TlTrace *tl_row_set_get_trace(const TlRowSet *rows);
const char *tl_row_set_get_sort(const TlRowSet *rows); /* NULL for the source's order */
guint64 tl_row_set_get_count(const TlRowSet *rows);

/* The positions of rows `first` to `first + count - 1`, which must exist. */
gboolean tl_row_set_read_positions(TlRowSet *rows, guint64 first, guint count, guint64 *positions, const TlTask *task,
                                   GError **error);

/* The row at `position` or, if that is not in the set, the next in the source's order that is, or else the last.
 * TL_NO_ROW for an empty set. `exact`, which may be NULL, tells whether it is that very row. */
gboolean tl_row_set_find_position(TlRowSet *rows, guint64 position, guint64 *row, gboolean *exact, const TlTask *task,
                                  GError **error);

/* Part by part, whatever the sort: the number of rows; and the rows themselves, with the cursor ready to fill
 * `columns`. A damaged part gives none. `part_rows` has room for TL_PART_ROWS. */
guint tl_row_set_count_part(const TlRowSet *rows, guint part);
guint tl_row_set_read_part(const TlRowSet *rows, gpointer cursor, guint part, TlColumn *const *columns, guint n_columns,
                           guint16 *part_rows);
