/* Finds the request that a record of a log describes, so that it counts once.
 *
 * Logs have no request id. So a record belongs to a request with its path that no other record has taken, whose
 * machine, method, status, client and site do not differ from its own, and whose time fits. All records are first tried
 * strictly, and only then the rest leniently, so that none takes a request that fits another one better.
 */
#pragma once

#include "analysis/requests/store.h"

typedef struct TlLogMatcher TlLogMatcher;

/* For the requests that are in `requests->list` now. */
TlLogMatcher *tl_log_matcher_new(TlRequests *requests, const TlTask *task, GError **error);
void tl_log_matcher_free(TlLogMatcher *matcher);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlLogMatcher, tl_log_matcher_free)

/* The times at which records can match strictly. It is empty if there are no requests. */
TlStretch tl_log_matcher_get_range(const TlLogMatcher *matcher);

/* If a request matches, adds to it what only the record says, and returns TRUE. The record's texts are copied. */
gboolean tl_log_matcher_join(TlLogMatcher *matcher, const TlRequest *record, gboolean is_strict);
