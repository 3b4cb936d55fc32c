#include "analysis/schedule/processes.h"

#include "cli/verb.h"

static gboolean run_processes(TlRun *run, GError **error)
{
    g_autoptr(TlTable) table = tl_processes_list(run->trace, run->filter, run->task, error);
    tl_run_explain_schedule(run, TRUE);
    return table != NULL && tl_run_print_table(run, table, error);
}

const TlVerb tl_verb_processes = {
    .name = "processes",
    .operands = "FILE...",
    .summary = N_("List the processes, with their lives and CPU time"),
    .flags = TL_VERB_READS,
    .run = run_processes,
};
