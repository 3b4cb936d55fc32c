/* A sorted copy of the columns that a statement uses, made on all cores. A large one lies in scratch files. It serves
 * ORDER BY and GROUP BY, and the inner table of a join, since SQLite makes no index of a virtual table itself.
 */
#pragma once

#include "query/sql/reader.h"

typedef enum {
    /* The keys are looked up by equality, and the last one may be looked up by range. Rows with equal keys are in the
     * order of their positions. A lookup may give too many rows but never too few, since SQLite tests each again. */
    TL_SQL_INDEX_LOOKUP,
    TL_SQL_INDEX_ORDER,  /* in SQLite's order of the keys, and then by position */
    TL_SQL_INDEX_GROUPS, /* in that order, and much smaller if many rows have the same keys */
} TlSqlIndexUse;

typedef struct {
    guint column; /* the reader's number */
    gboolean descending;
} TlSqlIndexKey;

typedef struct {
    TlSqlIndexUse use;
    guint n_columns; /* of the reader */
    const TlSqlIndexKey *keys;
    guint n_keys;
    gboolean has_range;
    guint64 limit; /* keeps only so many rows of an order; or TL_NO_LIMIT */
} TlSqlIndexPlan;

typedef struct TlSqlIndex TlSqlIndex;

/* Takes all rows within the reader's bounds. The index then stands before its first row. */
TlSqlIndex *tl_sql_index_new(const TlSqlReader *reader, const TlSqlIndexPlan *plan, const TlTask *task, GError **error);
void tl_sql_index_free(TlSqlIndex *index);

/* Goes to before the first row with these values of the keys, and with the range's key from `low` to `high`. An end
 * that is no number is no limit. In an index that is not for lookups, it goes to before the first row of all. */
void tl_sql_index_find(TlSqlIndex *index, const TlCell *equal, const TlCell *low, const TlCell *high);

/* Moves to the next of those rows and gives its position, or TL_NO_ROW. */
guint64 tl_sql_index_next(TlSqlIndex *index);

/* How many rows that row stands for. */
guint tl_sql_index_get_weight(const TlSqlIndex *index);

/* The values of that row, by the reader's numbers of columns. */
const TlCell *tl_sql_index_get_values(const TlSqlIndex *index);
