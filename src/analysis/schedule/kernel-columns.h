/* Columns that Windows kernel events do not store, and that PerfView users expect under these names. */
#pragma once

#include "query/events/extensions.h"

/* FileName: disk and file events hold only the kernel's address for a file, which other events give a name. */
extern const TlComputedColumn tl_column_file_name;

/* ElapsedTimeMSec of a disk transfer, a hard fault or a registry call, which store ticks. */
extern const TlComputedColumn tl_column_elapsed;

/* The processes of the threads that a context switch or a wake-up names. */
extern const TlComputedColumn tl_column_old_process_name, tl_column_old_process_id;
extern const TlComputedColumn tl_column_new_process_name, tl_column_new_process_id;
extern const TlComputedColumn tl_column_awakened_process_name, tl_column_awakened_process_id;
