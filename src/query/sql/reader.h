/* Reads the rows of a set one at a time, as SQLite asks for them, and gives their values in SQLite's four types: as
 * cells that are null, an integer, a real number or text. */
#pragma once

#include "query/engine/row-set.h"
#include "query/sql/comparison.h"

/* Which rows are wanted. Events of other types and times are passed over without being read. */
typedef struct {
    guint8 *types; /* a flag for each type that is wanted; NULL where the rows are not events */
    gint64 start;
    gint64 end;
    GArray *comparisons;        /* TlSqlComparison, by the reader's numbers of columns */
    gboolean merges_equal_rows; /* a row that equals an earlier one in every column may add to that one's weight */
} TlSqlBounds;

typedef struct TlSqlReader TlSqlReader;

/* The columns are prepared. One that is NULL gives the row's position. All is lent. */
TlSqlReader *tl_sql_reader_new(TlRowSet *rows, TlColumn *const *columns, guint n_columns, const TlTask *task);
void tl_sql_reader_free(TlSqlReader *reader);

/* A reader of the same rows and columns, within the same bounds, for another thread. */
TlSqlReader *tl_sql_reader_dup(const TlSqlReader *reader);

/* For reading on several threads: the number of parts, and a restart that reads only one of them. */
guint tl_sql_reader_get_n_parts(const TlSqlReader *reader);
void tl_sql_reader_restart_part(TlSqlReader *reader, guint part);

/* Goes back to before the first row. `bounds` is lent until the next call. Bounds on the time need that column among
 * the reader's. */
void tl_sql_reader_restart(TlSqlReader *reader, const TlSqlBounds *bounds);

/* Moves to the next row and gives its position, which is TL_NO_ROW at the end. */
gboolean tl_sql_reader_next(TlSqlReader *reader, guint64 *position, GError **error);

/* How many rows the current one stands for, at most TL_BATCH_ROWS. */
guint tl_sql_reader_get_weight(const TlSqlReader *reader);

/* Text is lent until the next call. */
gboolean tl_sql_reader_get(TlSqlReader *reader, guint column, TlCell *value, GError **error);

/* How many rows it has loaded or looked at so far. */
guint64 tl_sql_reader_get_work(const TlSqlReader *reader);
