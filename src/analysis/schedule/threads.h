/* The threads of a trace: their lives, where their time went, and who woke them. */
#pragma once

#include "query/engine/definition.h"

/* A row for each thread that passes the filter and lives within its times, busiest first. Times are those within the
 * filter's. If it chooses events, only the threads that have one are listed. A row's id is the thread's index in the
 * catalog. */
extern const TlTableDefinition tl_threads_table;
