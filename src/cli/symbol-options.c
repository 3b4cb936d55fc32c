#include "cli/symbol-options.h"

#include "analysis/registry.h"
#include "cli/console.h"
#include "cli/verb.h"
#include "import/open.h"
#include "symbols/download/download.h"
#include "symbols/symbolizer.h"
#include "symbols/unwind/unwinder.h"

#define MAX_WARNINGS 20

static char **paths;
static gboolean download;
static char *timeout;
static guint64 seconds = TL_DOWNLOAD_SECONDS;

const GOptionEntry *tl_symbol_options_get_entries(void)
{
    static const GOptionEntry entries[] = {
        {"symbols", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &paths,
         N_("Look for symbols here: a file, a folder or a server's URL; repeatable"), N_("PATH")},
        {"download-symbols", 0, 0, G_OPTION_ARG_NONE, &download, N_("Fetch missing symbols from the named servers")},
        {"download-timeout", 0, 0, G_OPTION_ARG_FILENAME, &timeout, N_("Stop fetching after this long"), N_("SECONDS")},
        G_OPTION_ENTRY_NULL,
    };
    return entries;
}

gboolean tl_symbol_options_apply(GError **error)
{
    if (!tl_run_read_number("--download-timeout", timeout, 1, G_MAXINT32, &seconds, error))
        return FALSE;
    if (timeout != NULL && !download)
        return tl_fail(error, TL_ERROR_USAGE, _("--download-timeout needs --download-symbols"));
    tl_symbols_set_paths((const char *const *)paths);
    for (guint i = 0; paths != NULL && paths[i] != NULL; i++) {
        g_autofree char *problem = tl_symbols_dup_path_problem(paths[i]);
        if (problem != NULL)
            tl_run_warn("%s", problem);
        else if (!download && strstr(paths[i], "://") != NULL)
            tl_run_tell(_("Symbol servers are asked only with --download-symbols."));
    }
    return !download || tl_symbols_check_servers(error);
}

static void warn_of_each(char *const *sentences, guint count)
{
    for (guint i = 0; i < MIN(count, MAX_WARNINGS); i++)
        tl_run_warn("%s", sentences[i]);
    if (count > MAX_WARNINGS)
        tl_run_warn(ngettext("There is %u more problem with symbol files.",
                             "There are %u more problems with symbol files.", count - MAX_WARNINGS),
                    count - MAX_WARNINGS);
}

void tl_symbol_options_warn(TlTrace *trace)
{
    g_auto(GStrv) refusals = tl_symbolizer_dup_refusals(trace);
    warn_of_each(refusals, g_strv_length(refusals));
}

/* A fetched library lets DWARF stacks unwind further, into modules that may need fetching in turn. */
TlTrace *tl_symbol_options_open_trace(TlRun *run, const char *const *files, const char *member,
                                      const char *const *shifts, GError **error)
{
    const TlOpenRequest request = {files,           member, run->schemas, &tl_unwinding_step, &tl_analysis_extensions,
                                   .shifts = shifts};
    g_autoptr(TlTrace) trace = tl_open_trace(&request, run->task, error);
    if (trace == NULL || !download)
        return g_steal_pointer(&trace);
    g_auto(TlDownloads) downloads = {0};
    gint64 deadline = g_get_monotonic_time() + (gint64)seconds * G_TIME_SPAN_SECOND;
    for (gint64 left = (gint64)seconds; left > 0; left = (deadline - g_get_monotonic_time()) / G_TIME_SPAN_SECOND) {
        guint n_before = downloads.n_fetched;
        tl_console_set_label(_("Downloading symbols"));
        if (!tl_symbols_download(trace, (guint)left, &downloads, run->task, error))
            return NULL;
        if (downloads.n_fetched == n_before || g_strv_contains(files, "-") || !tl_unwinding_step.is_outdated(trace))
            break;
        tl_console_set_label(_("Opening"));
        tl_trace_unref(trace);
        if ((trace = tl_open_trace(&request, run->task, error)) == NULL)
            return NULL;
    }
    warn_of_each((char **)downloads.problems->pdata, downloads.problems->len);
    tl_run_tell(ngettext("Downloaded %u symbol file.", "Downloaded %u symbol files.", downloads.n_fetched),
                downloads.n_fetched);
    if (downloads.n_missing > 0)
        tl_run_tell(ngettext("No server gave symbols for %u module.", "No server gave symbols for %u modules.",
                             downloads.n_missing),
                    downloads.n_missing);
    return g_steal_pointer(&trace);
}
