#include "analysis/report/report.h"

#include "base/text.h"
#include "cli/verb.h"

static char *output, *top_text;
static gboolean overwrite;
static guint64 top = TL_REPORT_DEFAULT_TOP;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, N_("The page to write"), N_("OUT.html")},
    {"overwrite", 0, 0, G_OPTION_ARG_NONE, &overwrite, N_("Replace it if it exists")},
    {"top", 0, 0, G_OPTION_ARG_FILENAME, &top_text,
     N_("How many slow, and how many failed, requests to show in full (20)"), "N"},
    G_OPTION_ENTRY_NULL,
};

static gboolean check_report(TlRun *run, GError **error)
{
    if (output == NULL || output[0] == '\0' || strcmp(output, "-") == 0)
        return tl_fail(error, TL_ERROR_USAGE, _("report needs a file to write: -o OUT.html"));
    return tl_run_read_number("--top", top_text, 0, G_MAXINT32, &top, error) &&
           tl_run_check_output(run, output, overwrite, error);
}

static gboolean run_report(TlRun *run, GError **error)
{
    if (!tl_report_save(run->trace, &(TlReportOptions){{run->filter}, (guint)top, overwrite}, output, run->task, error))
        return FALSE;
    g_autofree char *name = g_utf8_make_valid(output, -1);
    if (run->format == TL_FORMAT_TABLE) {
        g_autoptr(GString) visible = g_string_new(NULL);
        tl_text_append_visible(visible, name, -1);
        g_autofree char *text = g_strdup_printf(_("Wrote %s.\n"), visible->str);
        return tl_run_print(run, text, error);
    }
    g_autoptr(TlTable) result = tl_table_new((TlTableColumn[]){{"file"}}, 1);
    tl_table_add_row(result, 0, (TlCell[]){tl_cell_text(name)});
    return tl_run_print_table(run, result, error);
}

const TlVerb tl_verb_report = {
    .name = "report",
    .operands = "FILE... -o OUT.html",
    .summary = N_("Write a web page about the health, requests and garbage collections of a trace"),
    .description =
        N_("The page stands alone and has no script. It quotes URLs, SQL commands and exception messages, so "
           "read it before passing it on. The filters choose requests, as those of the verb requests do."),
    .flags = TL_VERB_READS | TL_VERB_OWN_QUERY,
    .options = options,
    .check = check_report,
    .run = run_report,
};
