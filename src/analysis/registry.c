#include "analysis/registry.h"

#include "analysis/activities/query.h"
#include "analysis/activities/slice-context.h"
#include "analysis/activities/table.h"
#include "analysis/allocations/allocations.h"
#include "analysis/counters/counters.h"
#include "analysis/exceptions/exceptions.h"
#include "analysis/findings/findings.h"
#include "analysis/gc/tables.h"
#include "analysis/heap/tables.h"
#include "analysis/info/types.h"
#include "analysis/io/io.h"
#include "analysis/jit/jit.h"
#include "analysis/locks/locks.h"
#include "analysis/logs/logs.h"
#include "analysis/modules/modules.h"
#include "analysis/network/network.h"
#include "analysis/requests/list.h"
#include "analysis/requests/step-tables.h"
#include "analysis/schedule/blocking-stack.h"
#include "analysis/schedule/kernel-columns.h"
#include "analysis/schedule/processes.h"
#include "analysis/schedule/schedule.h"
#include "analysis/schedule/threads.h"
#include "analysis/spans/spans.h"
#include "analysis/stacks/event-stack.h"
#include "analysis/stacks/scan/rounds.h"

// clang-format off
const TlTableDefinition *const tl_tables[] = {
    &tl_findings_table,
    &tl_types_table,
    &tl_processes_table,
    &tl_threads_table,
    &tl_requests_table,
    &tl_request_steps_table,
    &tl_calls_table,
    &tl_gc_table,
    &tl_allocations_table,
    &tl_heap_table,
    &tl_exceptions_table,
    &tl_spans_table,
    &tl_logs_table,
    &tl_activities_table,
    &tl_counters_table,
    &tl_locks_table,
    &tl_io_table,
    &tl_network_table,
    &tl_jit_table,
    &tl_modules_table,
    NULL,
};
// clang-format on

const TlTableDefinition *tl_tables_find(const char *name)
{
    const TlTableDefinition *const *table = tl_tables;
    while (*table != NULL && !g_str_equal((*table)->name, name))
        table++;
    return *table;
}

static gboolean find_context(TlTrace *trace, gint64 start, gint64 end, GArray *positions, GArray *gaps,
                             const TlTask *task, GError **error)
{
    for (const TlTableDefinition *const *table = tl_tables; *table != NULL; table++)
        if ((*table)->find_context != NULL &&
            !(*table)->find_context(trace, (TlStretch){start, end}, positions, task, error))
            return FALSE;
    return tl_slice_context_find(trace, start, end, positions, task, error) &&
           tl_schedule_find_context(trace, start, end, positions, gaps, task, error) &&
           tl_rounds_find_context(trace, start, end, positions, task, error);
}

static const TlComputedColumn *const columns[] = {
    &tl_column_duration,
    &tl_column_activity_label,
    &tl_column_activity_chain,
    &tl_column_call_stack,
    &tl_column_blocking_stack,
    &tl_column_file_name,
    &tl_column_elapsed,
    &tl_column_old_process_name,
    &tl_column_old_process_id,
    &tl_column_new_process_name,
    &tl_column_new_process_id,
    &tl_column_awakened_process_name,
    &tl_column_awakened_process_id,
    NULL,
};

const TlQueryExtensions tl_analysis_extensions = {columns, &tl_activity_provider, find_context};
