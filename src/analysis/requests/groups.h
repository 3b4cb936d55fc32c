/* Totals over a list of requests (list.h). Percentiles are by nearest rank, of those that have a duration. */
#pragma once

#include "analysis/requests/requests.h"
#include "query/table/table.h"

typedef struct {
    guint count;
    guint outcomes[TL_N_OUTCOMES];
    guint classes[6]; /* by the first digit of the status; 0 for none, or one outside 100 to 599 */
    guint causes[TL_N_CAUSES];
    gint64 first; /* the earliest start and the latest end. These and the times below are TL_NO_TIME if there is none */
    gint64 last;
    double per_second; /* between those two, or 0 */
    gint64 total, p50, p95, p99, max;
    guint32 slowest; /* a number, or 0 */
} TlRequestTotals;

gboolean tl_requests_sum(const TlRequests *requests, const guint32 *numbers, guint count, TlRequestTotals *result,
                         const TlTask *task, GError **error);

typedef enum {
    TL_REQUESTS_BY_URL, /* and by machine, so that the rows of one URL compare the servers */
    TL_REQUESTS_BY_MACHINE,
    TL_REQUESTS_BY_CAUSE,
} TlRequestGrouping;

/* The keys: url, machine or cause; count, per_second, failed, incomplete, status_1xx to status_5xx, p50_ms, p95_ms,
 * p99_ms, max_ms, total_ms, slowest_id and slowest_cause. Those with the most time come first. A row's id is the number
 * of one of its requests, the slowest if any has a duration; that gives its path, machine or cause. */
TlTable *tl_requests_group(const TlRequests *requests, const guint32 *numbers, guint count, TlRequestGrouping grouping,
                           const TlTask *task, GError **error);
