/* The processes of a trace: their lives and their use of the processors. */
#pragma once

#include "facts/stretch.h"
#include "query/engine/definition.h"
#include "query/filter/matcher.h"

extern const TlTableDefinition tl_processes_table;

/* A row for each process that passes the filter's process test and lives within its times; if the filter asks more,
 * only for those with events that pass it. `filter` may be NULL. The busiest come first, and a row's id is its index in
 * the catalog. docs/reference.md has the keys. */
TlTable *tl_processes_list(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error);

/* Whether it has parts other than process and time. Then only what has a matching event is listed. */
gboolean tl_processes_filter_asks_for_events(const TlFilter *filter);

/* What lives within this range is listed: the matcher's, cut to the time that the trace covers. */
TlStretch tl_processes_get_listed_range(const TlTrace *trace, const TlMatcher *matcher);

/* The explain() of a table whose times come from the schedule. */
void tl_processes_explain(TlTrace *trace, GPtrArray *warnings, GPtrArray *notes);
