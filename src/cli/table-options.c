#include "cli/table-options.h"

#include "analysis/info/health.h"
#include "cli/filter-options.h"
#include "cli/symbol-options.h"

static char *columns, *sort, *limit, *group_by, *measure, *output, *baseline_start, *baseline_end, *baseline_process;
static GStrv baseline_paths;
static gboolean per_second, per_request, overwrite;

static const GOptionEntry entries[] = {
    {"columns", 0, 0, G_OPTION_ARG_FILENAME, &columns, N_("The columns to show; * is all, and -NAME hides one"),
     "NAMES"},
    {"sort", 0, 0, G_OPTION_ARG_FILENAME, &sort, N_("Sort by these columns; -NAME for descending"), "NAMES"},
    {"limit", 0, 0, G_OPTION_ARG_FILENAME, &limit, N_("Print at most this many rows"), "N"},
    {"group-by", 0, 0, G_OPTION_ARG_FILENAME, &group_by, N_("Count the rows by these columns"), "NAMES"},
    {"measure", 0, 0, G_OPTION_ARG_FILENAME, &measure, N_("Give each group this column's sum, mean and percentiles"),
     "NAME"},
    {"per-second", 0, 0, G_OPTION_ARG_NONE, &per_second, N_("Divide counts and sums by the time covered"), NULL},
    {"per-request", 0, 0, G_OPTION_ARG_NONE, &per_request, N_("Divide counts and sums by the number of requests"),
     NULL},
    {"baseline", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &baseline_paths,
     N_("Compare with this trace, or this range of the same one"), N_("FILE|START..END")},
    {"baseline-start", 0, 0, G_OPTION_ARG_FILENAME, &baseline_start, N_("The baseline from this time on"), N_("TIME")},
    {"baseline-end", 0, 0, G_OPTION_ARG_FILENAME, &baseline_end, N_("The baseline up to this time"), N_("TIME")},
    {"baseline-process", 0, 0, G_OPTION_ARG_FILENAME, &baseline_process, N_("The baseline's own --process"),
     N_("PATTERN")},
    G_OPTION_ENTRY_NULL,
};

static const GOptionEntry output_entries[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, N_("Write to this file"), "FILE"},
    {"overwrite", 0, 0, G_OPTION_ARG_NONE, &overwrite, N_("Replace the file if it exists"), NULL},
    G_OPTION_ENTRY_NULL,
};

const GOptionEntry *tl_table_options_get_entries(void)
{
    return entries;
}

const GOptionEntry *tl_table_options_get_output_entries(void)
{
    return output_entries;
}

static gboolean baseline_is_range(void)
{
    return baseline_paths != NULL && baseline_paths[1] == NULL && !g_file_test(baseline_paths[0], G_FILE_TEST_EXISTS) &&
           g_regex_match_simple("^[-0-9][^/]*[.][.][^/]+$", baseline_paths[0], G_REGEX_RAW, 0);
}

static gboolean check_output(TlRun *run, GError **error)
{
    if (output[0] == '\0' || strcmp(output, "-") == 0)
        return tl_fail(error, TL_ERROR_USAGE, _("-o takes a file. Leave it out for standard output"));
    const char *extension = strrchr(output, '.');
    if (!run->has_format && extension != NULL)
        tl_run_choose_format(run, extension + 1);
    TlRun of_baseline = {.operands = (const char *const *)baseline_paths};
    return tl_run_check_output(run, output, overwrite, error) &&
           (baseline_paths == NULL || tl_run_check_output(&of_baseline, output, overwrite, error));
}

gboolean tl_table_options_check(TlRun *run, GError **error)
{
    run->query = (TlQuery){.columns = columns,
                           .sort = sort,
                           .has_limit = limit != NULL,
                           .limit = TL_NO_LIMIT,
                           .group_by = group_by,
                           .measure = measure,
                           .per_second = per_second,
                           .per_request = per_request};
    run->output = output;
    run->overwrite = overwrite;
    if (per_second && per_request)
        return tl_fail(error, TL_ERROR_USAGE, _("Give only one of --per-second and --per-request"));
    if (baseline_is_range() && (baseline_start != NULL || baseline_end != NULL))
        return tl_fail(error, TL_ERROR_USAGE, _("Give the baseline's range once: in --baseline, or by its ends"));
    return tl_run_read_number("--limit", limit, 0, G_MAXUINT64, &run->query.limit, error) &&
           (output == NULL || check_output(run, error));
}

gboolean tl_table_options_has_baseline(void)
{
    return baseline_paths != NULL || baseline_start != NULL || baseline_end != NULL || baseline_process != NULL;
}

const char *tl_table_options_get_baseline_process(void)
{
    return baseline_process;
}

TlTrace *tl_table_options_open_baseline(TlRun *run, TlFilter *filter, GError **error)
{
    const char *start = baseline_is_range() ? baseline_paths[0] : baseline_start;
    g_autoptr(TlTrace) trace = NULL;
    if (baseline_paths == NULL || baseline_is_range()) {
        trace = tl_trace_ref(run->trace);
    } else {
        trace = tl_symbol_options_open_trace(run, (const char *const *)baseline_paths, NULL, NULL, error);
        if (trace == NULL)
            return NULL;
        g_autofree char *warning = tl_health_dup_banner(trace, FALSE);
        if (warning != NULL)
            tl_run_warn("%s%s", _("In the baseline: "), warning);
    }
    if (tl_time_input_parse_range(trace, start, baseline_end, tl_filter_options_get_view()->zone, &filter->start,
                                  &filter->end, NULL, error))
        return g_steal_pointer(&trace);
    g_prefix_error(error, "--baseline: ");
    return NULL;
}
