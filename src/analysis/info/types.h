/* The event types of a trace, as PerfView's EventStats lists them. */
#pragma once

#include "query/engine/definition.h"

extern const TlTableDefinition tl_types_table;

/* A row for each name that has events which pass `filter` (NULL for all), in the order of names: name, provider,
 * count, mean_payload_bytes, with_stack, decoded. A row's id is its name index. */
TlTable *tl_types_list(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error);
