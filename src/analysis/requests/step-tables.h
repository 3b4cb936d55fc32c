/* The steps of requests as rows. A row's id is the number of its request, or 0. */
#pragma once

#include "analysis/requests/waterfall.h"
#include "query/filter/filter.h"
#include "query/table/table.h"

/* Gets each row, and returns FALSE with the error set to stop. */
typedef gboolean (*TlStepRowFunc)(guint32 request, const TlCell *cells, gpointer data, GError **error);

/* The keys: request, step (its index plus 1), parent, depth, kind, name, start_ms, offset_ms (from the request's
 * start), duration_ms, own_ms, failed, pid, tid, text. */
const TlTableColumn *tl_steps_get_columns(guint *n_columns);

/* The waterfalls of a list of requests. */
gboolean tl_steps_read(const TlRequests *requests, const guint32 *numbers, guint count, TlStepRowFunc func,
                       gpointer data, const TlTask *task, GError **error);

/* The SQL commands and outgoing calls of the requests that pass `filter`, and then those made outside any request.
 * `filter` may be NULL. Its text is sought in the calls' own, and a query leaves out those outside requests. */
gboolean tl_calls_read(TlTrace *trace, const TlFilter *filter, TlStepRowFunc func, gpointer data, const TlTask *task,
                       GError **error);

/* The same two as SQL tables. */
TlTable *tl_steps_list(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error);
TlTable *tl_calls_list(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error);
