#include "analysis/export/export.h"

#include "cli/masking-options.h"

static char *output;
static gboolean overwrite;
static TlMaskingFlags masking_flags;
static TlMasking masking;

static const char *const formats[] = {"chrome", "otlp", NULL};

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, N_("The file to write"), N_("OUT")},
    {"overwrite", 0, 0, G_OPTION_ARG_NONE, &overwrite, N_("Replace it if it exists")},
    TL_MASKING_OPTIONS(masking_flags),
    G_OPTION_ENTRY_NULL,
};

static gboolean check_export(TlRun *run, GError **error)
{
    if (output == NULL || output[0] == '\0' || strcmp(output, "-") == 0)
        return tl_fail(error, TL_ERROR_USAGE, _("export needs a file to write: -o OUT"));
    return tl_masking_flags_read(&masking_flags, &masking, error) && tl_run_check_output(run, output, overwrite, error);
}

static gboolean run_export(TlRun *run, GError **error)
{
    g_autoptr(TlMasker) masker = tl_masker_new(masking);
    TlTraceExportFormat format = g_strcmp0(run->own_format, "otlp") == 0 ? TL_EXPORT_OTLP : TL_EXPORT_CHROME;
    g_autofree char *sentence = g_strdup_printf(_("Wrote %s."), output);
    return tl_trace_export_save(run->trace, &(TlTraceExportOptions){format, run->filter, overwrite, masker}, output,
                                run->task, error) &&
           tl_run_print_written(run, output, sentence, NULL, masker, error);
}

const TlVerb tl_verb_export = {
    .name = "export",
    .operands = "FILE... -o OUT",
    .summary = N_("Write a trace for Perfetto's viewer or for an OpenTelemetry back end"),
    .description = N_("--format=chrome, the default, writes threads, activities, requests and counters as Chrome JSON. "
                      "--format=otlp writes requests, their steps and spans as OTLP JSON lines. Credentials are "
                      "masked. --start, --end and --process narrow all of it; --where and --text choose requests."),
    .flags = TL_VERB_READS | TL_VERB_OWN_QUERY | TL_VERB_OWN_FORMATS,
    .options = options,
    .formats = formats,
    .check = check_export,
    .run = run_export,
};
