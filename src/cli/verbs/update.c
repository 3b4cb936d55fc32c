#include "cli/collecting.h"
#include "collect/profile/provider.h"

static GStrv providers;

static const GOptionEntry options[] = {
    {"provider", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &providers,
     N_("A provider to add, as collect takes it; repeatable"), N_("SPEC")},
    G_OPTION_ENTRY_NULL,
};

static gboolean run_update(TlRun *run, GError **error)
{
    /* logman says: update trace NAME. */
    if (g_strcmp0(run->operands[0], "trace") == 0 && run->operands[1] != NULL)
        run->operands++;
    if (!tl_run_check_operands(run, 1, 1, error))
        return FALSE;
    if (providers == NULL)
        return tl_fail(error, TL_ERROR_USAGE, _("update needs a provider to add: -p SPEC"));
    g_autofree char *text = g_strjoinv(",", providers);
    g_autoptr(GPtrArray) specs = tl_provider_list_new();
    return tl_provider_list_parse(specs, text, error) && tl_control_update(run->operands[0], text, error);
}

const TlVerb tl_verb_update = {
    .name = "update",
    .operands = "NAME -p SPEC",
    .summary = N_("Add providers to a session"),
    .options = options,
    .respell = tl_collecting_respell,
    .run = run_update,
};
