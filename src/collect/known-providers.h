/* The providers that a user may choose from. An application's own EventSources cannot be listed from outside it. */
#pragma once

#include "collect/access.h"
#include "query/table.h"

/* Columns: name (as -p takes it), kind ("eventsource" or "tracepoint"), description, keywords (a list of
 * "0x1 GC"; empty if there are none to tell of). Without `access`, or where it cannot read tracefs, the tracepoints are
 * left out, and `*lack` (may be NULL) is a sentence that says so. It reads files. */
TlTable *tl_known_providers_list(TlAccess *access, char **lack);
