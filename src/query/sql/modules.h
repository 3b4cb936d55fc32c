/* The virtual tables and functions of a statement. Private to this folder. */
#pragma once

#include "query/sql/sql.h"

#include <sqlite3.h>

typedef struct {
    sqlite3 *database;
    TlTrace *trace;
    const TlFilter *filter;
    const TlTask *task;
    GPtrArray *warnings; /* on the tables that have been read */
    GError *error;       /* why a table or function failed */
    gboolean uses_weights;
    guint weight; /* how many equal rows the current row stands for */
} TlSqlContext;

/* Where a table or function puts its error: only the first is kept. */
static inline GError **tl_sql_context_get_error(TlSqlContext *context)
{
    return context->error == NULL ? &context->error : NULL;
}

/* Makes a table known to the database. Its rows are made when a statement first reads them. */
typedef struct TlSqlTable TlSqlTable;

TlSqlTable *tl_sql_table_new(TlSqlContext *context, const TlTableDefinition *definition);
void tl_sql_table_free(TlSqlTable *table); /* after the database is closed */

/* Adds a hidden column that the table's source knows by this name, such as a payload field. FALSE if it knows none, or
 * the table has it already. */
gboolean tl_sql_table_add_column(TlSqlTable *table, const char *name);

/* Sets `uses_weights` if the statement allows it. It must be prepared again afterwards. */
void tl_sql_use_weights(TlSqlContext *context, const char *text);

/* REGEXP and percentile(). */
void tl_sql_add_functions(TlSqlContext *context);
