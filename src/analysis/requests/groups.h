/* Totals over a list of requests (list.h). Percentiles are by nearest rank, of those that have a duration. The total
 * and the slowest also count the others, for the time that they are known to have lasted. */
#pragma once

#include "analysis/requests/list.h"

typedef struct {
    guint count;
    guint n_in_error_log; /* of those, the ones that only HTTP.sys's error log has */
    guint outcomes[TL_N_OUTCOMES];
    guint classes[6];                 /* by the first digit of the status; 0 for none, or one outside 100 to 599 */
    gboolean lacks_statuses;          /* so the failures and classes are only the least that there were */
    gint64 total, p50, p95, p99, max; /* TL_NO_TIME if there is none */
    guint32 slowest;                  /* a number, or 0 */
} TlRequestTotals;

gboolean tl_requests_sum(TlTrace *trace, const GArray *list, TlRequestTotals *result, const TlTask *task,
                         GError **error);

#define TL_ALL_MACHINES G_MAXUINT

/* What rates divide by: the time within the query's range for which a machine's requests were recorded. HTTP.sys's
 * error log often reaches back for months, but says nothing of the requests that were served in that time. */
typedef struct {
    gint64 served;
    gint64 with_error_log;
} TlRequestPeriods;

TlRequestPeriods tl_requests_get_periods(const TlRequests *requests, const TlRequestQuery *query, guint machine);

/* Requests per second, or null. */
TlCell tl_request_totals_get_rate(const TlRequestTotals *totals, TlRequestPeriods periods);

/* A translated sentence on why the totals leave the failures unknown, or NULL if they do not. */
const char *tl_request_totals_explain_unknown(const TlRequests *requests, const TlRequestTotals *totals);

typedef enum {
    TL_REQUESTS_BY_ROUTE, /* this and the next are also by machine, so that their rows compare the servers */
    TL_REQUESTS_BY_URL,
    TL_REQUESTS_BY_MACHINE,
    TL_REQUESTS_BY_CAUSE,
    TL_REQUESTS_BY_FAILURE, /* it leaves out the requests that did not fail */
    TL_N_REQUEST_GROUPINGS,
} TlRequestGrouping;

/* `list` is what `query` chose. The groups with the most time come first. A row's id is the number of one of
 * its requests, the slowest if there is one; that gives its key. */
TlTable *tl_requests_group(TlTrace *trace, const TlRequestQuery *query, const GArray *list, TlRequestGrouping grouping,
                           const TlTask *task, GError **error);

/* The same, as values of --group-by. */
extern const TlNamedGrouping tl_request_groupings[];
