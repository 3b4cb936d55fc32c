/* The threads of a trace: their lives, where their time went, and who woke them. */
#pragma once

#include "query/table/table.h"
#include "store/trace.h"

typedef struct TlFilter TlFilter;

/* A row for each thread that passes `filter` (NULL for all) and lives within its times, busiest first. Times are those
 * within the filter's. If it chooses events, only the threads that have one are listed. A row's id is the thread's
 * index in the catalog. */
TlTable *tl_threads_list(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error);
