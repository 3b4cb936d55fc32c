/* The processes of a trace: their lives and their use of the processors. */
#pragma once

#include "query/table.h"
#include "store/trace.h"

typedef struct TlFilter TlFilter;

/* A row for each process that passes `filter` (NULL for all). A row's id is its index in the catalog. */
TlTable *tl_processes_list(TlTrace *trace, TlFilter *filter, const TlTask *task, GError **error);
