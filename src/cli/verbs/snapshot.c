#include "cli/collecting.h"

static char *output;
static gboolean overwrite;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, N_("The file to write"), N_("OUT.tlark")},
    {"overwrite", 0, 0, G_OPTION_ARG_NONE, &overwrite, N_("Replace it if it exists")},
    G_OPTION_ENTRY_NULL,
};

static gboolean run_snapshot(TlRun *run, GError **error)
{
    if (!tl_run_check_operands(run, 1, 1, error))
        return FALSE;
    if (output == NULL || output[0] == '\0' || strcmp(output, "-") == 0)
        return tl_fail(error, TL_ERROR_USAGE, _("snapshot needs a file to write: -o OUT.tlark"));
    return tl_control_snapshot(run->operands[0], output, overwrite, run->task, error) || tl_collecting_fail(error);
}

const TlVerb tl_verb_snapshot = {
    .name = "snapshot",
    .operands = "NAME -o OUT.tlark",
    .summary = N_("Copy what a session holds, while it runs on"),
    .options = options,
    .respell = tl_collecting_respell,
    .run = run_snapshot,
};
