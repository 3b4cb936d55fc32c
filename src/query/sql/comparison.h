/* A condition of a WHERE clause on one column, tested before SQLite sees the row.
 *
 * SQLite tests each row again. So a comparison only has to reject rows that are sure to fail, and it passes those whose
 * result depends on SQLite's conversions between text and numbers.
 */
#pragma once

#include "query/table/cell.h"

#include <sqlite3.h>

typedef struct {
    guint column;
    int op;         /* SQLITE_INDEX_CONSTRAINT_... */
    GArray *values; /* TlCell, which owns its text. It holds for a row if it does with any of them */
} TlSqlComparison;

/* Whether comparisons of this kind can be tested. */
gboolean tl_sql_comparison_is_supported(int op);

/* `value` is the right-hand side or, with `is_list`, the list of an IN. */
void tl_sql_comparison_init(TlSqlComparison *comparison, guint column, int op, sqlite3_value *value, gboolean is_list);
void tl_sql_comparison_clear(TlSqlComparison *comparison);

/* `cell` is null, an integer, a real number or text. */
gboolean tl_sql_comparison_may_hold(const TlSqlComparison *comparison, const TlCell *cell);

/* A value of SQLite's as such a cell, with its text lent. A blob is null. */
TlCell tl_sql_value_read(sqlite3_value *value);

/* Whether SQLite might take this text for a number. */
gboolean tl_sql_text_is_numeric(const char *text);
