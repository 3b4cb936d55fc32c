#include "analysis/schedule/threads.h"
#include "cli/verb.h"

static gboolean run_threads(TlRun *run, GError **error)
{
    g_autoptr(TlTable) table = tl_threads_list(run->trace, run->filter, run->task, error);
    tl_run_explain_schedule(run, TRUE);
    return table != NULL && tl_run_print_table(run, table, error);
}

const TlVerb tl_verb_threads = {
    .name = "threads",
    .operands = "FILE...",
    .summary = N_("List threads with their time running, ready and blocked"),
    .description = N_("Times are measured from context switches. Without those, CPU time is estimated from CPU samples "
                      "or counters, as cpu_basis says. --process, --start and --end narrow the list and the times."),
    .flags = TL_VERB_READS,
    .run = run_threads,
};
