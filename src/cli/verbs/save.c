#include "query/save/save.h"

#include "base/text.h"
#include "cli/masking-options.h"
#include "query/save/investigation.h"

static char *output;
static gboolean overwrite;
static TlMaskingFlags masking_flags;
static TlMasking masking;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, N_("The archive to write"), N_("OUT.tlark")},
    {"overwrite", 0, 0, G_OPTION_ARG_NONE, &overwrite, N_("Replace it if it exists")},
    TL_MASKING_OPTIONS(masking_flags),
    G_OPTION_ENTRY_NULL,
};

static gboolean check_save(TlRun *run, GError **error)
{
    if (output == NULL || output[0] == '\0' || strcmp(output, "-") == 0)
        return tl_fail(error, TL_ERROR_USAGE, _("save needs a file to write: -o OUT.tlark"));
    return tl_masking_flags_read(&masking_flags, &masking, error) && tl_run_check_output(run, output, overwrite, error);
}

static gboolean run_save(TlRun *run, GError **error)
{
    g_autoptr(TlRowSet) rows = tl_row_set_new(run->trace, run->filter, NULL, run->task, error);
    g_autoptr(TlMasker) masker = tl_masker_new(masking);
    if (rows == NULL || !tl_save_rows(rows, NULL, output, overwrite, masker, run->task, error))
        return FALSE;
    g_autoptr(GError) damage = NULL;
    g_autoptr(GVariant) carried = tl_investigation_dup_carried(run->trace, &damage);
    if (damage != NULL)
        tl_run_warn("%s", damage->message);
    guint64 n_events = tl_row_set_get_count(rows);
    if (n_events == 0)
        tl_run_warn(_("No event matches, so %s holds none."), output);
    g_autofree char *count = tl_text_dup_count(n_events);
    g_autofree char *sentence = g_strdup_printf(ngettext("Saved %s event.", "Saved %s events.", n_events), count);
    return tl_run_print_written(run, output, sentence, &n_events, masker, error);
}

const TlVerb tl_verb_save = {
    .name = "save",
    .operands = "FILE... -o OUT.tlark",
    .summary = N_("Save the matching events as an archive that stands alone"),
    .description =
        N_("The archive has the events' layouts, processes and stacks, and keeps notes. Credentials in it are masked. "
           "Only you can read it until you chmod it."),
    .flags = TL_VERB_READS,
    .options = options,
    .check = check_save,
    .run = run_save,
};
