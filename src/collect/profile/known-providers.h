/* The providers that a user may choose from. */
#pragma once

#include "collect/access.h"
#include "query/table/table.h"

/* Columns: name (as -p takes it), kind ("eventsource" or "tracepoint"), description, keywords (a list of
 * "0x1 GC"; empty if there are none to tell of). Without `access`, or where it cannot read tracefs, the tracepoints are
 * left out, and `*lack` (may be NULL) is a sentence that says so. It reads files. */
TlTable *tl_known_providers_list(TlAccess *access, char **lack);

/* Adds a row for each name, such as those of tl_process_list_event_sources(). `description` may be NULL. */
void tl_known_providers_add(TlTable *table, const char *const *names, const char *kind, const char *description);
