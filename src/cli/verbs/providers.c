#include "cli/collecting.h"

static GStrv pids;

static const GOptionEntry options[] = {
    {"pid", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &pids,
     N_("Instead of tracepoints, list the EventSources of this .NET app; repeatable"), N_("PID")},
    G_OPTION_ENTRY_NULL,
};

static gboolean run_providers(TlRun *run, GError **error)
{
    return tl_run_check_operands(run, 0, 0, error) && tl_collecting_print_providers(run, pids, error);
}

const TlVerb tl_verb_providers = {
    .name = "providers",
    .operands = "[--pid=PID]",
    .summary = N_("List the EventSources and kernel tracepoints that can be recorded"),
    .flags = TL_VERB_PRINTS,
    .options = options,
    .run = run_providers,
};
