#include "cli/collecting.h"
#include "cli/masking-options.h"

static char *output;
static gboolean overwrite;
static TlMaskingFlags masking_flags;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, N_("The file to write"), N_("OUT.tlark")},
    {"overwrite", 0, 0, G_OPTION_ARG_NONE, &overwrite, N_("Replace it if it exists")},
    TL_MASKING_OPTIONS(masking_flags),
    G_OPTION_ENTRY_NULL,
};

static gboolean run_snapshot(TlRun *run, GError **error)
{
    TlMasking masking;
    if (!tl_run_check_operands(run, 1, 1, error) || !tl_masking_flags_read(&masking_flags, &masking, error))
        return FALSE;
    if (output == NULL || output[0] == '\0' || strcmp(output, "-") == 0)
        return tl_fail(error, TL_ERROR_USAGE, _("snapshot needs a file to write: -o OUT.tlark"));
    g_autoptr(TlSessionStatus) status =
        tl_control_snapshot(run->operands[0], output, overwrite, masking, run->task, error);
    if (status == NULL)
        return tl_collecting_fail(error);
    g_autofree char *summary = tl_masking_dup_summary(status->masking, status->n_masked);
    tl_run_tell(_("Wrote %s. %s"), output, summary);
    return TRUE;
}

const TlVerb tl_verb_snapshot = {
    .name = "snapshot",
    .operands = "NAME -o OUT.tlark",
    .summary = N_("Copy what a session holds, while it runs on"),
    .options = options,
    .respell = tl_collecting_respell,
    .run = run_snapshot,
};
