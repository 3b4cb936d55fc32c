/* Columns that Windows kernel events do not store, and that PerfView users expect under these names. */
#pragma once

#include "query/events/extensions.h"

/* FileName: disk and file events hold only the kernel's address for a file, which other events give a name. */
extern const TlComputedColumn tl_column_file_name;

typedef struct TlKernelFiles TlKernelFiles;

/* Lends those names, which are kept with the trace. */
const TlKernelFiles *tl_kernel_files_get(TlTrace *trace, const TlTask *task, GError **error);

/* The name that the address `key` had at `time`, or NULL. With a name, sets `position` to that of its event. */
const char *tl_kernel_files_find(const TlKernelFiles *files, guint32 host, guint64 key, gint64 time, guint64 *position);

/* The ns of an operation that ended at `end`, from its `duration` in ticks or, if that is NULL, from the ticks at which
 * it started. TL_NO_TIME if they do not tell. */
gint64 tl_elapsed_from_ticks(const TlSource *source, gint64 end, const TlValue *duration, guint64 start_ticks);

/* ElapsedTimeMSec of a disk transfer, a hard fault or a registry call, which store ticks. */
extern const TlComputedColumn tl_column_elapsed;

/* The processes of the threads that a context switch or a wake-up names. */
extern const TlComputedColumn tl_column_old_process_name, tl_column_old_process_id;
extern const TlComputedColumn tl_column_new_process_name, tl_column_new_process_id;
extern const TlComputedColumn tl_column_awakened_process_name, tl_column_awakened_process_id;
