/* A sorted copy of the columns that a statement uses, for the inner table of a join. SQLite makes no index of a virtual
 * table itself. A large one lies in scratch files.
 *
 * Rows are ordered by some columns that are looked up by equality, then by one that is looked up by range, and then by
 * position. A lookup may give too many rows but never too few, since SQLite tests each of them again.
 */
#pragma once

#include "query/sql/reader.h"

typedef struct {
    guint n_columns;    /* of the reader */
    const guint *equal; /* the reader's numbers of columns */
    guint n_equal;
    int range; /* or -1 */
} TlSqlIndexKey;

typedef struct TlSqlIndex TlSqlIndex;

/* Takes the rows that the reader has left. */
TlSqlIndex *tl_sql_index_new(TlSqlReader *reader, const TlSqlIndexKey *key, const TlTask *task, GError **error);
void tl_sql_index_free(TlSqlIndex *index);

/* Goes to before the first row with these values of the `equal` columns, and with `range` from `low` to `high`. An end
 * that is no number is no limit. */
void tl_sql_index_find(TlSqlIndex *index, const TlCell *equal, const TlCell *low, const TlCell *high);

/* Moves to the next of those rows and gives its position, or TL_NO_ROW. */
guint64 tl_sql_index_next(TlSqlIndex *index);
TlCell tl_sql_index_get(const TlSqlIndex *index, guint column);
