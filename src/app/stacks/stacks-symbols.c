/* The symbol path, Lookup Symbols and the banner that offers a download: the window's only use of the network. */
#include "app/stacks/stacks-private.h"

#include "app/settings.h"
#include "app/symbol-path.h"
#include "app/widgets/dialogs.h"
#include "symbols/symbolizer.h"
#include "symbols/unwind/unwinder.h"

#define MAX_PROBLEMS 8
#define NOTABLE_PERCENT 5 /* of exclusive time in modules that a server may name, from which the banner shows */
#define MODULES_WEIGHED 10

typedef struct {
    TlTrace *trace;
    TlTrace *baseline; /* may be NULL */
    char *path;        /* a new one to check, or NULL to download */
    GStrv modules;     /* or NULL for all */
    TlDownloads downloads;
    gboolean is_for_all; /* it covers all unnamed code in the view, so the banner has no more to offer */
    gboolean can_unwind_more;
} Lookup;

static void free_lookup(gpointer data)
{
    Lookup *lookup = data;
    tl_trace_unref(lookup->trace);
    g_clear_pointer(&lookup->baseline, tl_trace_unref);
    g_free(lookup->path);
    g_strfreev(lookup->modules);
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
    if (lookup->is_for_all && problems->len == 0)
        TL_STACKS_VIEW(self)->is_offer_dismissed = TRUE;
    if (!lookup->path)
        tl_symbol_path_apply();
    tl_view_update(self);
}

/* What came before the failure, or before Esc, is still of use. */
static void lookup_failed(gpointer self, const GError *error, gpointer input)
{
    if (!g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        tl_show_error(self, _("Lookup Symbols"), error->message);
    tl_symbol_path_apply();
    tl_view_update(self);
}

static const TlJobKind lookup_job = {look_up, looked_up, lookup_failed, free_lookup, g_free};

/* Takes `lookup`, and adds the view's traces to it. */
static void start_lookup(TlStacksView *self, Lookup lookup)
{
    TlTrace *baseline = tl_document_get_baseline(tl_stacks_get_document(self))->trace;
    lookup.trace = tl_trace_ref(tl_view_get_trace(TL_VIEW(self)));
    lookup.baseline = baseline && baseline != lookup.trace ? tl_trace_ref(baseline) : NULL;
    lookup.downloads.modules = (const char *const *)lookup.modules;
    tl_job_start(self, &lookup_job, lookup.path ? _("Checking the symbol path…") : _("Looking up symbols…"),
                 g_memdup2(&lookup, sizeof lookup));
}

static void look_up_symbols(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    start_lookup(self, (Lookup){.is_for_all = TRUE});
}

TlSymbolOffer tl_stacks_begin_symbol_offer(void)
{
    gboolean is_allowed = g_settings_get_boolean(tl_settings_get(), "offer-public-symbol-servers");
    return (TlSymbolOffer){.public_servers = is_allowed ? TL_SERVER_MICROSOFT | TL_SERVER_DEBUGINFOD : 0};
}

void tl_symbol_offer_clear(TlSymbolOffer *offer)
{
    g_strfreev(offer->modules);
    g_free(offer->hosts);
}

static void find_hosts(TlTrace *trace, TlSymbolOffer *offer)
{
    offer->hosts = tl_symbols_dup_hosts(trace, (const char *const *)offer->modules, &offer->public_servers);
}

void tl_stacks_find_symbol_offer(TlStacksUpdate *update)
{
    g_autoptr(GStrvBuilder) modules = g_strv_builder_new();
    double percent = 0;
    for (guint i = 0; i < tl_table_get_n_rows(update->unresolved); i++) {
        const char *module = tl_table_get_cell(update->unresolved, i, 0).text;
        g_strv_builder_add(modules, module);
        if (i >= MODULES_WEIGHED || percent >= NOTABLE_PERCENT)
            continue;
        TlPublicServers servers = update->offer.public_servers;
        g_autofree char *hosts = tl_symbols_dup_hosts(update->base.trace, (const char *[]){module, NULL}, &servers);
        percent += hosts ? tl_table_get_cell(update->unresolved, i, 1).real : 0;
    }
    if (percent < NOTABLE_PERCENT)
        return;
    update->offer.modules = g_strv_builder_end(modules);
    find_hosts(update->base.trace, &update->offer);
}

/* The button's target holds the offer, so that a click asks exactly the hosts that its label names. */
static void show_banner(TlStacksView *self, const TlSymbolOffer *offer, const char *text, gboolean is_for_all)
{
    g_autofree char *label = g_strdup_printf(_("Download from %s"), offer->hosts);
    gtk_label_set_text(self->symbol_label, text);
    gtk_widget_set_tooltip_text(GTK_WIDGET(self->symbol_label), text);
    gtk_button_set_label(self->symbol_button, label);
    gtk_actionable_set_action_target(GTK_ACTIONABLE(self->symbol_button), "(^asub)", offer->modules,
                                     (guint32)offer->public_servers, is_for_all);
    gtk_actionable_set_action_name(GTK_ACTIONABLE(self->symbol_button), "stacks.download-symbols");
    gtk_widget_set_visible(self->symbol_banner, TRUE);
}

void tl_stacks_show_symbol_offer(TlStacksView *self, const TlSymbolOffer *offer)
{
    if (offer && offer->hosts)
        show_banner(self, offer, _("Much of this code has no names. A server may have its symbols."), TRUE);
    else
        gtk_widget_set_visible(self->symbol_banner, FALSE);
}

static void accept_offer(GSimpleAction *action, GVariant *offer, gpointer self)
{
    Lookup lookup = {0};
    guint32 public_servers;
    g_variant_get(offer, "(^asub)", &lookup.modules, &public_servers, &lookup.is_for_all);
    lookup.downloads.public_servers = public_servers;
    start_lookup(self, lookup);
}

static void dismiss_offer(GSimpleAction *action, GVariant *parameter, gpointer data)
{
    TlStacksView *self = data;
    self->is_offer_dismissed = TRUE;
    tl_stacks_show_symbol_offer(self, NULL);
}

/* Finds out whom the lookup of the chosen frames' modules would ask. */
typedef struct {
    TlTrace *trace;
    TlSymbolOffer offer;
} HostSearch;

static void free_host_search(gpointer data)
{
    HostSearch *search = data;
    tl_trace_unref(search->trace);
    tl_symbol_offer_clear(&search->offer);
    g_free(search);
}

static gpointer search_hosts(gpointer input, const TlTask *task, GError **error)
{
    HostSearch *search = input;
    find_hosts(search->trace, &search->offer);
    return NULL;
}

/* A host that the user has not named is shown before it is asked. */
static void found_hosts(gpointer self, gpointer result, gpointer input)
{
    const TlSymbolOffer *offer = &((HostSearch *)input)->offer;
    g_autofree char *names = g_strjoinv(", ", offer->modules);
    g_autofree char *text = g_strdup_printf(_("The symbols of %s may be on a public server."), names);
    if (!offer->hosts)
        tl_show_toast(self, _("No server can add names to %s"), names);
    else if (offer->public_servers)
        show_banner(self, offer, text, FALSE);
    else
        start_lookup(self, (Lookup){.modules = g_strdupv(offer->modules)});
}

static const TlJobKind host_search_job = {search_hosts, found_hosts, NULL, free_host_search};

static void look_up_modules(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    g_auto(TlStacksChoice) choice;
    if (!tl_stacks_get_choice(self, &choice, TRUE))
        return;
    g_autoptr(GPtrArray) modules = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    for (guint i = 0; i < choice.names->len; i++) {
        const TlStackName *name = choice.names->pdata[i];
        if (name->module && !g_ptr_array_find_with_equal_func(modules, name->module, g_str_equal, NULL))
            g_ptr_array_add(modules, (gpointer)name->module);
    }
    if (modules->len == 0) {
        tl_show_toast(self, _("This frame is in no one module"));
        return;
    }
    HostSearch search = {tl_trace_ref(tl_view_get_trace(TL_VIEW(self))), tl_stacks_begin_symbol_offer()};
    search.offer.modules = g_strdupv((GStrv)modules->pdata);
    tl_job_start(self, &host_search_job, _("Looking up symbols…"), g_memdup2(&search, sizeof search));
}

static void edit_path(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    g_autofree char *text = tl_symbol_path_dup();
    tl_stacks_ask(self, _("Symbol Path"),
                  _("Folders, files and the URLs of symbol servers, with semicolons between. They are searched before "
                    "_NT_SYMBOL_PATH. A server is contacted only when you look up symbols."),
                  text, "set-symbol-path");
}

static void set_path(GSimpleAction *action, GVariant *parameter, gpointer self)
{
    g_autofree char *path = g_strstrip(g_variant_dup_string(parameter, NULL));
    tl_symbol_path_set(path);
    start_lookup(self, (Lookup){.path = g_steal_pointer(&path)});
}

void tl_stacks_init_symbols(TlStacksView *self)
{
    static const GActionEntry entries[] = {
        {"look-up-symbols", look_up_symbols},
        {"look-up-module", look_up_modules},
        {"download-symbols", accept_offer, "(asub)"},
        {"hide-symbol-banner", dismiss_offer},
        {"edit-symbol-path", edit_path},
        {"set-symbol-path", set_path, "s"},
    };
    g_action_map_add_action_entries(G_ACTION_MAP(self->actions), entries, G_N_ELEMENTS(entries), self);
}
