/* Asks a question of a declared table, in the same way for the command line and the window. */
#pragma once

#include "query/engine/definition.h"
#include "query/engine/query.h"

/* All of it is lent. */
typedef struct {
    const TlTableDefinition *table;
    TlTrace *trace;
    const TlFilter *filter; /* may be NULL, like that of the baseline */

    /* Its baseline and covered times are filled in from the other members. A blank sort is the table's own order. A
     * `group_by` that names one of the table's groupings gives those totals, unless there is a measure. */
    TlQuery query;

    TlTrace *baseline; /* or NULL */
    const TlFilter *baseline_filter;

    /* These get new translated sentences on what the result lacks. Both or neither may be NULL. */
    GPtrArray *warnings;
    GPtrArray *notes;
} TlTableQuery;

TlResult *tl_table_query_run(const TlTableQuery *asked, TlInputPlace *place, const TlTask *task, GError **error);

/* Sets what `query` divides by and which of its sides are unrecorded, as tl_table_query_run() does. Call it after the
 * rows of both sides have been selected. */
gboolean tl_table_query_set_divisors(const TlTableQuery *asked, TlQuery *query, const TlTask *task, GError **error);

/* Whether `trace` lacks the events of a table that `other` has, and may not have recorded them. If both were collected
 * with the same settings, the events did not happen. */
gboolean tl_table_is_unrecorded(const TlTableDefinition *table, TlTrace *trace, TlTrace *other);

/* What a figure per request divides by: the requests within the filter's times, of its processes if those have any. */
gboolean tl_table_count_requests(TlTrace *trace, const TlFilter *filter, guint64 *count, const TlTask *task,
                                 GError **error);

/* The ids (guint64) of the rows, in the order of `sort`, which may be NULL. */
GArray *tl_row_set_dup_ids(TlRowSet *rows, const char *sort, const TlTask *task, GError **error);

/* The ns that a rate of the table's rows divides by. Call it after rows of that trace have been selected. */
gint64 tl_table_get_covered_time(const TlTableDefinition *table, TlTrace *trace, const TlFilter *filter);

/* The get_covered_time() of a table that is made from the events of .NET runtimes. */
gint64 tl_table_get_dotnet_time(TlTrace *trace, const TlFilter *filter);

/* The same for a table that has the records of event logs too. */
gint64 tl_table_get_logging_time(TlTrace *trace, const TlFilter *filter);
