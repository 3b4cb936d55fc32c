/* Choosing and ordering requests, and giving them as rows. A list is a GArray of request numbers, as guint32. */
#pragma once

#include "analysis/requests/verdict.h"
#include "query/engine/definition.h"

/* A row's id is the request's number. */
extern const TlTableDefinition tl_requests_table;

/* Parts of that declaration, which the tables of steps share. The last two need the requests to be worked out. */
gboolean tl_requests_are_available(TlTrace *trace);
void tl_requests_explain(TlTrace *trace, GPtrArray *warnings, GPtrArray *notes);
gint64 tl_requests_get_recorded_time(TlTrace *trace, const TlFilter *filter);

/* A request must pass every part. Starts out zeroed, which passes all. */
typedef struct {
    /* May be NULL. Its times keep the requests that overlap them; its text is sought in method, URL, status, cause and
     * machine; and its query names the columns below. One with types, a thread or an activity is refused. */
    const TlFilter *filter;

    /* A rectangle of the scatter: by start, and by the time for which it was seen. Ends are included. */
    gboolean has_box;
    gint64 first_start, last_start;
    gint64 shortest, longest;

    const GArray *among; /* a list in the order of tl_requests_select(), or NULL for all requests */

    gboolean has_path;
    const char *path; /* or NULL for unknown URLs */
    gboolean has_route;
    const char *route;   /* its text, or NULL for unknown URLs */
    const char *failure; /* a value of that column, or NULL for any */
    gboolean has_machine;
    guint machine;
    guint outcomes; /* a bit for each TlOutcome to keep, or 0 for all */
    guint causes;   /* likewise */
} TlRequestQuery;

/* In order of their starts. `place` may be NULL. */
GArray *tl_requests_select(TlTrace *trace, const TlRequestQuery *query, TlInputPlace *place, const TlTask *task,
                           GError **error);

typedef enum {
    TL_REQUEST_COLUMN_ID,
    TL_REQUEST_COLUMN_MACHINE,
    TL_REQUEST_COLUMN_START,
    TL_REQUEST_COLUMN_DURATION,
    TL_REQUEST_COLUMN_METHOD,
    TL_REQUEST_COLUMN_URL,
    TL_REQUEST_COLUMN_STATUS,
    TL_REQUEST_COLUMN_OUTCOME,
    TL_REQUEST_COLUMN_CAUSE,
    TL_REQUEST_COLUMN_SUBSTATUS,
    TL_REQUEST_COLUMN_PATH,
    TL_REQUEST_COLUMN_MEDIAN,
    TL_REQUEST_COLUMN_MISSING,
    TL_REQUEST_COLUMN_SEEN,
    TL_REQUEST_COLUMN_PROCESS,
    TL_REQUEST_COLUMN_PID,
    TL_REQUEST_COLUMN_TID,
    TL_REQUEST_COLUMN_BYTES_SENT,
    TL_REQUEST_COLUMN_BYTES_RECEIVED,
    TL_REQUEST_COLUMN_VERDICT, /* from here to the layers, they need a verdict writer */
    TL_REQUEST_COLUMN_CULPRIT,
    TL_REQUEST_COLUMN_SPLIT,
    TL_REQUEST_COLUMN_STACK,
    TL_REQUEST_COLUMN_FAILED_IN,
    TL_REQUEST_COLUMN_EXCEPTION,
    TL_REQUEST_COLUMN_ADVICE,
    TL_REQUEST_COLUMN_LAYERS,
    TL_REQUEST_COLUMN_FIRED_RULE,
    TL_REQUEST_COLUMN_AT_LEAST,
    TL_REQUEST_COLUMN_QUEUED,
    TL_REQUEST_COLUMN_ROUTE,
    TL_REQUEST_COLUMN_TIME_UTC,
    TL_REQUEST_COLUMN_TRACE_ID,
    TL_REQUEST_COLUMN_CLIENT,
    TL_REQUEST_COLUMN_SITE,
    TL_REQUEST_COLUMN_WIN32_STATUS,
    TL_REQUEST_COLUMN_STATUS_MEANING,
    TL_REQUEST_COLUMN_FAILURE,
    TL_REQUEST_COLUMN_THROW_STACK,
    TL_REQUEST_COLUMN_BLOCKED_BY, /* needs a verdict writer too */
    TL_N_REQUEST_COLUMNS,
} TlRequestColumn;

/* The machine is hidden unless there are several. */
void tl_requests_get_columns(const TlRequests *requests, TlTableColumn columns[TL_N_REQUEST_COLUMNS]);

/* For the columns that need no verdict writer. It reads nothing, so the main thread may call it. */
TlCell tl_requests_get_cell(const TlRequests *requests, guint32 number, TlRequestColumn column);

/* A list, or with NULL all requests, as the rows of a source; and the list that rows of requests stand for, in the
 * order of `sort`, which may be NULL. */
TlRowSource *tl_requests_new_source(TlTrace *trace, const GArray *numbers);
GArray *tl_requests_dup_numbers(TlRowSet *rows, const char *sort, const TlTask *task, GError **error);

/* The sort that stands in for descending duration: the request that fired a stop rule, and then all others by the time
 * that they are known to have lasted, with or without an end. */
#define TL_SLOWEST_REQUESTS_FIRST "-fired_rule -at_least_ms"

/* Sorts a list in place. Ties keep their order, and nulls come last in either direction. */
gboolean tl_requests_sort(TlTrace *trace, GArray *numbers, TlRequestColumn column, gboolean descending,
                          const TlTask *task, GError **error);
