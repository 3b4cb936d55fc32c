#include "analysis/report/report.h"

#include "cli/masking-options.h"

static char *output, *top_text;
static gboolean overwrite;
static TlMaskingFlags masking_flags;
static TlMasking masking;
static guint64 top = TL_REPORT_DEFAULT_TOP;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, N_("The page to write"), N_("OUT.html")},
    {"overwrite", 0, 0, G_OPTION_ARG_NONE, &overwrite, N_("Replace it if it exists")},
    {"top", 0, 0, G_OPTION_ARG_FILENAME, &top_text,
     N_("How many slow, and how many failed, requests to show in full (20)"), "N"},
    TL_MASKING_OPTIONS(masking_flags),
    G_OPTION_ENTRY_NULL,
};

static gboolean check_report(TlRun *run, GError **error)
{
    if (output == NULL || output[0] == '\0' || strcmp(output, "-") == 0)
        return tl_fail(error, TL_ERROR_USAGE, _("report needs a file to write: -o OUT.html"));
    return tl_run_read_number("--top", top_text, 0, G_MAXINT32, &top, error) &&
           tl_masking_flags_read(&masking_flags, &masking, error) && tl_run_check_output(run, output, overwrite, error);
}

static gboolean run_report(TlRun *run, GError **error)
{
    g_autoptr(TlMasker) masker = tl_masker_new(masking);
    TlReportOptions report = {.query.filter = run->filter, .top = (guint)top, .overwrite = overwrite, .masker = masker};
    g_autofree char *sentence = g_strdup_printf(_("Wrote %s."), output);
    return tl_report_save(run->trace, &report, output, run->task, error) &&
           tl_run_print_written(run, output, sentence, NULL, masker, error);
}

const TlVerb tl_verb_report = {
    .name = "report",
    .operands = "FILE... -o OUT.html",
    .summary = N_("Write a web page with a trace’s notes, findings, hot methods, requests and tables"),
    .description =
        N_("The page stands alone and has no script. It quotes URLs, SQL commands and exception messages, with "
           "credentials masked. The filters choose requests, as those of the verb requests do. The other sections heed "
           "the process and the times."),
    .flags = TL_VERB_READS | TL_VERB_OWN_QUERY,
    .options = options,
    .check = check_report,
    .run = run_report,
};
