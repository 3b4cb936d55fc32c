/* The symbol path, and Lookup Symbols: the window's only use of the network. */
#include "app/stacks/stacks-private.h"

#include "app/symbol-path.h"
#include "app/widgets/dialogs.h"
#include "symbols/download/download.h"
#include "symbols/symbolizer.h"
#include "symbols/unwind/unwinder.h"

#define MAX_PROBLEMS 8

typedef struct {
    TlTrace *trace;
    TlTrace *baseline; /* may be NULL */
    char *path;        /* a new one to check, or NULL to download */
    TlDownloads downloads;
    gboolean can_unwind_more;
} Lookup;

static void free_lookup(gpointer data)
{
    Lookup *lookup = data;
    tl_trace_unref(lookup->trace);
    g_clear_pointer(&lookup->baseline, tl_trace_unref);
    g_free(lookup->path);
    tl_downloads_clear(&lookup->downloads);
    g_free(lookup);
}

static gpointer look_up(gpointer input, const TlTask *task, GError **error)
{
    Lookup *lookup = input;
    TlTrace *traces[] = {lookup->trace, lookup->baseline};
    for (guint i = 0; !lookup->path && i < G_N_ELEMENTS(traces) && traces[i]; i++) {
        /* Files may have been put on the path since it was last searched. */
        tl_symbolizer_forget(traces[i]);
        if (!tl_symbols_download(traces[i], TL_DOWNLOAD_SECONDS, &lookup->downloads, task, error))
            return NULL;
    }
    lookup->can_unwind_more = tl_unwinding_step.is_outdated(lookup->trace);
    return lookup->path && *lookup->path ? tl_symbols_dup_path_problem(lookup->path) : NULL;
}

static void looked_up(gpointer self, gpointer result, gpointer input)
{
    const Lookup *lookup = input;
    const TlDownloads *downloads = &lookup->downloads;
    g_autofree char *problem = result;
    g_autoptr(GString) problems = g_string_new(problem);
    for (guint i = 0; downloads->problems && i < MIN(downloads->problems->len, MAX_PROBLEMS); i++)
        g_string_append(g_string_append(problems, i > 0 ? "\n\n" : ""), downloads->problems->pdata[i]);
    g_autofree char *outcome = g_strdup_printf(
        ngettext("Fetched the symbols of %u module", "Fetched the symbols of %u modules", downloads->n_fetched),
        downloads->n_fetched);
    if (problems->len > 0)
        tl_show_error(self, lookup->path ? _("Symbol Path") : outcome, problems->str);
    else if (!lookup->path)
        tl_show_toast(self, "%s", outcome);
    if (lookup->can_unwind_more)
        tl_show_toast(self, _("Close the trace and open it again to unwind its stacks with these files"));
    if (!lookup->path)
        tl_symbol_path_outdate();
    tl_view_update(self);
}

/* What came before the failure, or before Esc, is still of use. */
static void lookup_failed(gpointer self, const GError *error, gpointer input)
{
    if (!g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        tl_show_error(self, _("Lookup Symbols"), error->message);
    tl_symbolizer_forget(((Lookup *)input)->trace);
    tl_symbol_path_outdate();
    tl_view_update(self);
}

static const TlJobKind lookup_job = {look_up, looked_up, lookup_failed, free_lookup, g_free};

static void start_lookup(TlStacksView *self, const char *path, const char *label)
{
    TlTrace *baseline = tl_stacks_get_settings(self)->baseline;
    Lookup lookup = {tl_trace_ref(tl_view_get_trace(TL_VIEW(self))), baseline ? tl_trace_ref(baseline) : NULL,
                     g_strdup(path)};
    tl_job_start(self, &lookup_job, label, g_memdup2(&lookup, sizeof lookup));
}

static void look_up_symbols(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    start_lookup(self, NULL, _("Looking up symbols…"));
}

static void edit_path(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    g_autofree char *text = tl_symbol_path_dup();
    tl_stacks_ask(self, _("Symbol Path"),
                  _("Folders, files and the URLs of symbol servers, with semicolons between. They are searched before "
                    "_NT_SYMBOL_PATH. A server is contacted only by Lookup Symbols."),
                  text, "set-symbol-path");
}

static void set_path(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    g_autofree char *path = g_strstrip(g_variant_dup_string(parameter, NULL));
    tl_symbol_path_set(path);
    start_lookup(self, path, _("Checking the symbol path…"));
}

void tl_stacks_init_symbols(TlStacksView *self)
{
    static const GActionEntry entries[] = {
        {"look-up-symbols", look_up_symbols},
        {"edit-symbol-path", edit_path},
        {"set-symbol-path", set_path, "s"},
    };
    g_action_map_add_action_entries(G_ACTION_MAP(self->actions), entries, G_N_ELEMENTS(entries), self);
}
