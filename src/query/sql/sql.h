/* One read-only SQL statement over a trace (docs/sql.md). It runs in a database of its own that has nothing but
 * virtual tables, and can reach no file. One thread at a time uses it. */
#pragma once

#include "query/engine/definition.h"

typedef struct TlSql TlSql;

/* `tables`, which ends in NULL, are those besides events. `filter`, which may be NULL, narrows every table. All are
 * lent, like `task`. A fault in the text is TL_ERROR_USAGE, and `*fault_at`, if given, is then its byte offset or -1.
 */
TlSql *tl_sql_new(TlTrace *trace, const TlTableDefinition *const *tables, const TlFilter *filter, const char *text,
                  int *fault_at, const TlTask *task, GError **error);
void tl_sql_free(TlSql *sql);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlSql, tl_sql_free)

const TlTableColumn *tl_sql_get_columns(const TlSql *sql, guint *n_columns);

/* Lends the next row's cells until the next call; `*cells` is NULL after the last. */
gboolean tl_sql_step(TlSql *sql, const TlCell **cells, GError **error);

/* All the rows that are left, or TL_ERROR_LIMIT if they are too many to hold. */
TlTable *tl_sql_collect(TlSql *sql, GError **error);

/* A row with `table`, `column` and `type` for each column that SELECT * gives, of events and of `tables`. */
TlTable *tl_sql_list_columns(const TlTableDefinition *const *tables, GError **error);

/* Translated sentences on what the tables that have been read lack, each once. */
GPtrArray *tl_sql_dup_warnings(const TlSql *sql);
