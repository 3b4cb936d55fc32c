/* Why requests failed. */
#pragma once

#include "analysis/requests/stack-names.h"

/* What a status means, in translated words that can follow a colon; or NULL. A substatus is one of IIS's, or 0. */
const char *tl_status_explain(guint status, guint substatus);

/* The same for a request: what the reason means that HTTP.sys logged for it, or else its status. */
const char *tl_request_explain_status(const TlRequest *request);

/* The first throw of the exception that a request failed with, or NULL. Each await that an exception passes throws it
 * again. Exceptions before a status under 500 were handled, and do not count. */
const TlStep *tl_waterfall_find_throw(const TlWaterfall *waterfall);

/* The frames of that throw, innermost first; or NULL. */
GStrv tl_waterfall_dup_throw_stack(const TlWaterfall *waterfall, TlStackNames *names);
