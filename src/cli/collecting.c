#include "cli/collecting.h"

#include "base/text.h"
#include "cli/masking-options.h"
#include "collect/process-list.h"
#include "collect/profile/known-providers.h"
#include "collect/session/host.h"

static struct {
    char *output, *cgroup, *profile, *duration, *circular_mb, *max_mb, *after, *repeat, *serve;
    GStrv pids, providers, provider_files, stop_on;
    gboolean all, overwrite, no_password;
    TlMaskingFlags masking;
} given;

const GOptionEntry tl_collecting_options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &given.output, N_("The file to write"), N_("OUT.tlark")},
    {"overwrite", 0, 0, G_OPTION_ARG_NONE, &given.overwrite, N_("Replace it if it exists")},
    {"pid", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.pids, N_("Record this process and its descendants; repeatable"),
     N_("PID")},
    {"cgroup", 0, 0, G_OPTION_ARG_FILENAME, &given.cgroup, N_("Record this cgroup"), N_("PATH")},
    {"all", 0, 0, G_OPTION_ARG_NONE, &given.all, N_("Record the whole machine, as with no other target")},
    {"profile", 0, 0, G_OPTION_ARG_FILENAME, &given.profile,
     N_("What to record: default, events, full, web, gc, io, allocations, heap or a file"), N_("PROFILE")},
    {"provider", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &given.providers,
     N_("Also record NAME[:KEYWORDS[:LEVEL[:stacks]]][:KEY=VALUE;...] or SYSTEM:TRACEPOINT; repeatable"), N_("SPEC")},
    {"provider-file", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.provider_files, N_("The same for each line of a file"),
     N_("FILE")},
    {"duration", 0, 0, G_OPTION_ARG_FILENAME, &given.duration, N_("Stop after this time"), N_("SECONDS")},
    {"max-mb", 0, 0, G_OPTION_ARG_FILENAME, &given.max_mb, N_("Stop at this size; 2000 by default"), "N"},
    {"circular-mb", 0, 0, G_OPTION_ARG_FILENAME, &given.circular_mb,
     N_("Stay within this size, by dropping the oldest events"), "N"},
    {"stop-on", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.stop_on,
     N_("Stop on request>5000ms, gc>200ms, blocked>1000ms, activity:NAME>100ms, exception~REGEX or event:QUERY; "
        "repeatable"),
     N_("RULE")},
    {"after", 0, 0, G_OPTION_ARG_FILENAME, &given.after, N_("Go on for this time when a rule has fired; 5 by default"),
     N_("SECONDS")},
    {"repeat", 0, 0, G_OPTION_ARG_FILENAME, &given.repeat, N_("Record so many files: OUT.tlark, OUT.2.tlark and so on"),
     "N"},
    {"no-password", 0, 0, G_OPTION_ARG_NONE, &given.no_password,
     N_("Never ask for a password; record what needs no further rights")},
    TL_MASKING_OPTIONS(given.masking),
    {"serve", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &given.serve},
    G_OPTION_ENTRY_NULL,
};

const char *tl_collecting_get_serve_mode(void)
{
    return given.serve;
}

static gboolean read_pids(char *const *texts, GArray *pids, GError **error)
{
    for (; texts != NULL && *texts != NULL; texts++) {
        guint pid = 0;
        if (!tl_limit_parse_count("--pid", *texts, G_MAXINT32, &pid, error))
            return FALSE;
        g_array_append_vals(pids, &(pid_t){(pid_t)pid}, 1);
    }
    return TRUE;
}

TlCollectOptions *tl_collecting_dup_options(const TlRun *run, const char *name, GError **error)
{
    if (tl_host_is_sandboxed()) {
        tl_fail(error, TL_ERROR_UNSUPPORTED,
                _("The Flatpak's tracelark-cli only reads traces. To record, install the package tracelark-cli."));
        return NULL;
    }
    g_autoptr(TlCollectOptions) options = tl_collect_options_new();
    options->name = g_strdup(name);
    options->output = g_strdup(given.output);
    options->overwrite = given.overwrite;
    options->command = g_strdupv((char **)run->command);
    options->cgroup = g_strdup(given.cgroup);
    options->all = given.all;
    options->profile = g_strdup(given.profile);
    options->may_ask = !given.no_password;
    TlLimits *limits = &options->limits;
    limits->stop_on = g_strdupv(given.stop_on);

    g_autoptr(GStrvBuilder) providers = g_strv_builder_new();
    for (guint i = 0; given.provider_files != NULL && given.provider_files[i] != NULL; i++)
        if (!tl_collecting_read_provider_file(given.provider_files[i], providers, error))
            return NULL;
    if (given.providers != NULL)
        g_strv_builder_addv(providers, (const char **)given.providers);
    options->providers = g_strv_builder_end(providers);
    /* Empty text would pass for none on its way to a background session, and so for the whole machine. */
    if (g_strcmp0(given.cgroup, "") == 0) {
        tl_fail(error, TL_ERROR_USAGE, _("--cgroup needs a path"));
        return NULL;
    }
    gboolean is_valid =
        tl_masking_flags_read(&given.masking, &options->masking, error) &&
        read_pids(given.pids, options->pids, error) &&
        tl_limit_parse_seconds("--duration", given.duration, FALSE, &limits->duration, error) &&
        tl_limit_parse_seconds("--after", given.after, TRUE, &limits->after, error) &&
        tl_limit_parse_count("--circular-mb", given.circular_mb, TL_MAX_MB, &limits->circular_mb, error) &&
        tl_limit_parse_count("--max-mb", given.max_mb, TL_MAX_MB, &limits->max_mb, error) &&
        tl_limit_parse_count("--repeat", given.repeat, TL_MAX_REPEAT, &options->repeat, error) &&
        tl_collect_options_check(options, error);
    if (!is_valid)
        return NULL;
    tl_collecting_apply_logman_defaults(options);
    return g_steal_pointer(&options);
}

gboolean tl_collecting_fail(GError **error)
{
    if (error == NULL || !g_error_matches(*error, G_IO_ERROR, G_IO_ERROR_EXISTS))
        return FALSE;
    g_autoptr(GError) refusal = g_steal_pointer(error);
    return tl_fail(error, TL_ERROR_IO, _("%s. Add --overwrite to replace it"), refusal->message);
}

char *tl_collecting_dup_figures(const TlSessionStatus *status)
{
    g_autofree char *events = tl_text_dup_count(status->n_events), *lost = tl_text_dup_count(status->n_lost);
    return g_strdup_printf(
        ngettext("%s event in %.1f s, %s lost, %.1f MB", "%s events in %.1f s, %s lost, %.1f MB", status->n_events),
        events, (double)status->elapsed / TL_NS_PER_SECOND, lost, (double)status->size / 1e6);
}

void tl_collecting_tell_end(const TlSessionStatus *status)
{
    g_autofree char *figures = tl_collecting_dup_figures(status);
    g_autofree char *masked = tl_masking_dup_summary(status->masking, status->n_masked);
    tl_run_tell(_("%s. Wrote %s: %s. %s"), status->reason != NULL ? status->reason : "", status->output, figures,
                masked);
}

gboolean tl_collecting_print_providers(TlRun *run, char *const *texts, GError **error)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    if (!read_pids(texts, pids, error))
        return FALSE;
    g_autoptr(TlAccess) access = tl_access_new(TL_ACCESS_OWN_RIGHTS);
    g_autofree char *lack = NULL;
    g_autoptr(TlTable) table = tl_known_providers_list(pids->len == 0 ? access : NULL, &lack);
    if (pids->len > 0) {
        g_auto(GStrv) names = tl_process_list_event_sources(pids);
        tl_known_providers_add(table, (const char *const *)names, "eventsource", _("Declared by the app"));
        if (names[0] == NULL)
            tl_run_warn(_("No .NET app that declares an EventSource, and that you may look at, has such a pid."));
    }
    if (lack != NULL && pids->len == 0)
        tl_run_warn("%s", lack);
    return tl_run_print_table(run, table, error);
}
