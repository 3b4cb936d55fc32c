#include "cli/collecting.h"
#include "cli/masking-options.h"
#include "collect/dotnet/heap-snapshots.h"

static char *output;
static gboolean overwrite, heap;
static TlMaskingFlags masking_flags;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, N_("The file to write"), N_("OUT.tlark")},
    {"overwrite", 0, 0, G_OPTION_ARG_NONE, &overwrite, N_("Replace it if it exists")},
    {"heap", 0, 0, G_OPTION_ARG_NONE, &heap, N_("First add a .NET heap snapshot to the session; -o is then optional")},
    TL_MASKING_OPTIONS(masking_flags),
    G_OPTION_ENTRY_NULL,
};

static gboolean take_heap_snapshot(TlRun *run, GError **error)
{
    g_autoptr(TlSessionStatus) status = tl_control_query(run->operands[0], error);
    if (status == NULL)
        return FALSE;
    g_autofree char *cost = tl_heap_snapshot_dup_cost(status->heap_bytes);
    tl_run_tell("%s", cost);
    return tl_control_take_heap_snapshot(run->operands[0], run->task, error);
}

static gboolean run_snapshot(TlRun *run, GError **error)
{
    TlMasking masking;
    if (!tl_run_check_operands(run, 1, 1, error) || !tl_masking_flags_read(&masking_flags, &masking, error))
        return FALSE;
    if (output != NULL ? output[0] == '\0' || strcmp(output, "-") == 0 : !heap)
        return tl_fail(error, TL_ERROR_USAGE, _("snapshot needs a file to write: -o OUT.tlark"));
    if (heap && !take_heap_snapshot(run, error))
        return tl_collecting_fail(error);
    if (output == NULL)
        return TRUE;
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
