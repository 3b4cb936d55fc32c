#include "query/save/save.h"

#include "base/text.h"
#include "cli/verb.h"

static char *output;
static gboolean overwrite;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, N_("The archive to write"), N_("OUT.tlark")},
    {"overwrite", 0, 0, G_OPTION_ARG_NONE, &overwrite, N_("Replace it if it exists")},
    G_OPTION_ENTRY_NULL,
};

static gboolean check_save(TlRun *run, GError **error)
{
    if (output == NULL || output[0] == '\0' || strcmp(output, "-") == 0)
        return tl_fail(error, TL_ERROR_USAGE, _("save needs a file to write: -o OUT.tlark"));
    return tl_run_check_output(run, output, overwrite, error);
}

static gboolean run_save(TlRun *run, GError **error)
{
    g_autoptr(TlRowSet) rows = tl_row_set_new(run->trace, run->filter, NULL, run->task, error);
    if (rows == NULL || !tl_save_rows(rows, output, overwrite, run->task, error))
        return FALSE;
    guint64 n_events = tl_row_set_get_count(rows);
    if (n_events == 0)
        tl_run_warn(_("No event matches, so %s holds none."), output);
    if (run->format == TL_FORMAT_TABLE) {
        g_autofree char *count = tl_text_dup_count(n_events);
        g_autofree char *text = g_strdup_printf(ngettext("Saved %s event.\n", "Saved %s events.\n", n_events), count);
        return tl_run_print(run, text, error);
    }
    g_autofree char *name = g_utf8_make_valid(output, -1);
    g_autoptr(TlTable) result = tl_table_new((TlTableColumn[]){{"file"}, {"events"}}, 2);
    tl_table_add_row(result, 0, (TlCell[]){tl_cell_text(name), tl_cell_count(n_events)});
    return tl_run_print_table(run, result, error);
}

const TlVerb tl_verb_save = {
    .name = "save",
    .operands = "FILE... -o OUT.tlark",
    .summary = N_("Save the matching events as an archive that stands alone"),
    .description =
        N_("The archive has the events' layouts, processes and stacks. Only you can read it until you chmod it."),
    .flags = TL_VERB_READS,
    .options = options,
    .check = check_save,
    .run = run_save,
};
