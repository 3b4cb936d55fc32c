/* The virtual tables and functions of a statement. Private to this folder. */
#pragma once

#include "query/events/event-column.h"
#include "query/filter/matcher.h"
#include "query/sql/sql.h"

#include <sqlite3.h>

typedef struct {
    sqlite3 *database;
    TlTrace *trace;
    const TlFilter *filter;
    const TlTask *task;
    TlMatcher *matcher;
    GPtrArray *named; /* TlSqlNamedColumn: what `events` has gained for this statement */
    GError *error;    /* why a table or function failed */
} TlSqlContext;

typedef struct {
    char *name;
    TlEventColumn *column;
} TlSqlNamedColumn;

/* Where a table or function puts its error: only the first is kept. */
static inline GError **tl_sql_context_get_error(TlSqlContext *context)
{
    return context->error == NULL ? &context->error : NULL;
}

/* Registers `events`, or replaces it after `named` has grown. */
void tl_sql_add_events(TlSqlContext *context);

void tl_sql_add_table(TlSqlContext *context, const TlSqlTable *table);

/* REGEXP and percentile(). */
void tl_sql_add_functions(TlSqlContext *context);

/* Whether constraint `index` can be used, and compares text byte for byte. */
gboolean tl_sql_can_use(sqlite3_index_info *info, int index);

/* SQLite's integers are signed, so a larger one is given as text, which keeps its digits and its order. */
void tl_sql_result_uint(sqlite3_context *result, guint64 value);
void tl_sql_result_ms(sqlite3_context *result, gint64 ns);
