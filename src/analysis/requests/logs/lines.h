/* Requests that are one line of a log each. There may be many millions, so they are never all in memory: each is a
 * short record in a mapped scratch file, of which only a little is resident at a time, and becomes a TlRequest when it
 * is read. */
#pragma once

#include "analysis/requests/routes/routes.h"

/* `task` is lent until tl_log_lines_merge() has returned. */
TlLogLines *tl_log_lines_new(const TlTask *task);
void tl_log_lines_free(TlLogLines *lines);

/* The request has its outcome. Its URL and client are copied. Its other texts must be among the names of `requests`. */
gboolean tl_log_lines_add(TlLogLines *lines, TlRequests *requests, const TlRequest *request, GError **error);

/* Gives the lines their routes, and numbers them together with the sorted requests of `requests->list`. */
gboolean tl_log_lines_merge(TlLogLines *lines, TlRequests *requests, TlRouteInference *routes, GError **error);

/* After that, any thread may get a request of `requests->lines`. It stays valid, although it may leave memory. Copying
 * one costs less, since nothing is kept. */
const TlRequest *tl_log_lines_get(const TlRequests *requests, guint32 index);
void tl_log_lines_copy(const TlRequests *requests, guint32 index, TlRequest *copy);
