#include "analysis/info/types.h"

#include "cli/verb.h"

static gboolean run_types(TlRun *run, GError **error)
{
    g_autoptr(TlTable) table = tl_types_list(run->trace, run->filter, run->task, error);
    return table != NULL && tl_run_print_table(run, table, error);
}

const TlVerb tl_verb_types = {
    .name = "types",
    .operands = "FILE...",
    .summary = N_("List the event types, with their counts"),
    .flags = TL_VERB_READS,
    .run = run_types,
};
