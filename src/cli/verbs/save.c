#include "query/save.h"

#include "base/files.h"
#include "base/text.h"
#include "cli/verb.h"

#include <sys/stat.h>

static char *output;
static gboolean overwrite;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, N_("The archive to write"), N_("OUT.tlark")},
    {"overwrite", 0, 0, G_OPTION_ARG_NONE, &overwrite, N_("Replace it if it exists")},
    G_OPTION_ENTRY_NULL,
};

static gboolean is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static gboolean check_save(TlRun *run, GError **error)
{
    if (output == NULL || output[0] == '\0' || strcmp(output, "-") == 0)
        return tl_fail(error, TL_ERROR_USAGE, _("save needs a file to write: -o OUT.tlark"));
    for (guint i = 0; run->operands[i] != NULL; i++)
        if (is_same_file(run->operands[i], output))
            return tl_fail(error, TL_ERROR_IO, _("Cannot write %s: it is the trace that is being read"), output);
    g_autoptr(GError) refusal = NULL;
    g_autoptr(TlNewFile) trial = tl_new_file_create(output, 0600, overwrite, &refusal);
    if (g_error_matches(refusal, G_IO_ERROR, G_IO_ERROR_EXISTS))
        return tl_fail(error, TL_ERROR_IO, _("%s exists already. Add --overwrite to replace it"), output);
    return trial != NULL || tl_fail(error, TL_ERROR_IO, "%s", refusal->message);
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
