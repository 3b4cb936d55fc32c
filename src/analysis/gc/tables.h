/* Garbage collections as tables. They heed a filter's process and times, and refuse one that chooses events. */
#pragma once

#include "analysis/gc/gc.h"
#include "query/engine/definition.h"

extern const TlTableDefinition tl_gc_table;

/* A row for each collection that overlaps the times, whose id is its index. `filter` may be NULL, here and below. */
TlTable *tl_gc_list(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error);

/* Totals for each process, or each generation of each. A row's id is the process. */
TlTable *tl_gc_list_totals(TlTrace *trace, const TlFilter *filter, gboolean by_generation, const TlTask *task,
                           GError **error);

/* A translated sentence on why figures are null in a table of totals, for the row given or for any if that is -1. NULL
 * if none is. */
const char *tl_gc_explain_unknown(const TlTable *totals, int row);
