/* Requests that are one line of a log each. There may be many millions, so they are never all in memory: they are
 * sorted in scratch files, and then written in order, with all other requests, to a mapped one of which only a little
 * is resident at a time. */
#pragma once

#include "analysis/requests/routes/routes.h"

/* `task` is lent until tl_log_lines_merge() has returned. */
TlLogLines *tl_log_lines_new(const TlTask *task);
void tl_log_lines_free(TlLogLines *lines);

/* The request's URL and client are copied. Its other texts must be among the names of `requests`. */
gboolean tl_log_lines_add(TlLogLines *lines, TlRequests *requests, const TlRequest *request, GError **error);

/* Gives the lines their routes, and numbers them together with the sorted requests of `requests->list`. */
gboolean tl_log_lines_merge(TlLogLines *lines, TlRequests *requests, TlRouteInference *routes, GError **error);

/* After that, any thread may get a request. It stays valid, although it may leave memory. */
const TlRequest *tl_log_lines_get(TlLogLines *lines, guint32 index);
