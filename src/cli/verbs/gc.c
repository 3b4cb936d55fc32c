#include "analysis/gc/gc.h"
#include "cli/verb.h"

static char *group_by;

static const GOptionEntry options[] = {
    {"group-by", 0, 0, G_OPTION_ARG_FILENAME, &group_by, N_("Give totals for each process or generation"),
     "process|generation"},
    {NULL},
};

static gboolean check_gc(TlRun *run, GError **error)
{
    if (group_by == NULL || g_str_equal(group_by, "process") || g_str_equal(group_by, "generation"))
        return TRUE;
    return tl_fail(error, TL_ERROR_USAGE, _("--group-by takes process or generation"));
}

static gboolean run_gc(TlRun *run, GError **error)
{
    g_autoptr(TlTable) table =
        group_by == NULL
            ? tl_gc_list(run->trace, run->filter, run->task, error)
            : tl_gc_list_totals(run->trace, run->filter, g_str_equal(group_by, "generation"), run->task, error);
    if (table == NULL)
        return FALSE;
    const char *unknown = group_by != NULL ? tl_gc_explain_unknown(table, -1) : NULL;
    if (unknown != NULL)
        tl_run_tell("%s", unknown);
    if (!tl_gc_has_data(run->trace) && tl_gc_was_recorded(run->trace))
        tl_run_tell(_("This saved selection lacks the events of the garbage collections in the original trace"));
    else if (!tl_gc_has_data(run->trace))
        tl_run_tell(_("This trace has no garbage collections. They come from Microsoft-Windows-DotNETRuntime with "
                      "keyword 0x1, as in --profile=gc"));
    return tl_run_print_table(run, table, error);
}

const TlVerb tl_verb_gc = {
    .name = "gc",
    .operands = "FILE...",
    .summary = N_("List .NET garbage collections with their pauses and heap sizes"),
    .description = N_("--process, --start and --end narrow the list."),
    .flags = TL_VERB_READS,
    .options = options,
    .check = check_gc,
    .run = run_gc,
};
