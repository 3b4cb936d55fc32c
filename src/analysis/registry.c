#include "analysis/registry.h"

#include "analysis/activities/query.h"
#include "analysis/activities/slice-context.h"
#include "analysis/gc/gc.h"
#include "analysis/info/types.h"
#include "analysis/requests/list.h"
#include "analysis/requests/step-tables.h"
#include "analysis/schedule/blocking-stack.h"
#include "analysis/schedule/kernel-columns.h"
#include "analysis/schedule/processes.h"
#include "analysis/schedule/schedule.h"
#include "analysis/schedule/threads.h"
#include "analysis/stacks/event-stack.h"
#include "analysis/stacks/scan/rounds.h"

const TlSqlTable tl_analysis_tables[] = {
    {"types", tl_types_list},       {"processes", tl_processes_list}, {"threads", tl_threads_list}, {"gc", tl_gc_list},
    {"requests", tl_requests_list}, {"request_steps", tl_steps_list}, {"calls", tl_calls_list},     {NULL},
};

static gboolean find_context(TlTrace *trace, gint64 start, gint64 end, GArray *positions, GArray *gaps,
                             const TlTask *task, GError **error)
{
    return tl_slice_context_find(trace, start, end, positions, task, error) &&
           tl_schedule_find_context(trace, start, end, positions, gaps, task, error) &&
           tl_rounds_find_context(trace, start, end, positions, task, error);
}

void tl_analysis_register(void)
{
    static const TlComputedColumn *const columns[] = {&tl_column_duration,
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
                                                      NULL};
    static const TlQueryExtensions extensions = {columns, &tl_activity_provider, find_context};
    tl_query_set_extensions(&extensions);
}
