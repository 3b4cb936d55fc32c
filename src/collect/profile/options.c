#include "collect/profile/options.h"

#include "collect/profile/provider.h"
#include "collect/session/registry.h"

/* Texts are bytes, since paths and commands need not be UTF-8. An empty one is NULL. */
#define PACKED_TYPE "(ayayayayayaayaayaayaiddbbbuuuu)"
#define PACKED_FORMAT "(^ay^ay^ay^ay^ay^aay^aay^aay@aiddbbbuuuu)"

TlCollectOptions *tl_collect_options_new(void)
{
    TlCollectOptions *options = g_new0(TlCollectOptions, 1);
    options->pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    options->limits.after = -1;
    options->may_ask = TRUE;
    options->masking = TL_MASKING_SECRETS;
    return options;
}

void tl_collect_options_free(TlCollectOptions *options)
{
    g_free(options->name);
    g_free(options->output);
    g_array_unref(options->pids);
    g_strfreev(options->command);
    g_free(options->cgroup);
    g_free(options->folder);
    g_free(options->profile);
    g_strfreev(options->providers);
    g_strfreev(options->limits.stop_on);
    g_free(options);
}

static guint count_target_kinds(const TlCollectOptions *options)
{
    return (options->pids->len > 0) + (options->command != NULL) + (options->cgroup != NULL) + !!options->all;
}

gboolean tl_collect_options_has_target(const TlCollectOptions *options)
{
    return count_target_kinds(options) > 0;
}

gboolean tl_collect_options_check(const TlCollectOptions *options, GError **error)
{
    if (options->name != NULL && !tl_registry_check_name(options->name, error))
        return FALSE;
    if (options->output == NULL || options->output[0] == '\0' || strcmp(options->output, "-") == 0)
        return tl_fail(error, TL_ERROR_USAGE, _("A collection needs a file to write: -o OUT.tlark"));
    if (count_target_kinds(options) > 1)
        return tl_fail(error, TL_ERROR_USAGE, _("Choose one kind of target: processes, a command, a cgroup or all"));
    if (options->repeat > TL_MAX_REPEAT)
        return tl_fail(error, TL_ERROR_USAGE, _("A collection can be repeated %d times at most"), TL_MAX_REPEAT);
    g_autoptr(GPtrArray) specs = tl_provider_list_new();
    for (guint i = 0; options->providers != NULL && options->providers[i] != NULL; i++)
        if (!tl_provider_list_parse(specs, options->providers[i], error))
            return FALSE;
    return tl_limits_check(&options->limits, error);
}

static const char *or_empty(const char *text)
{
    return text != NULL ? text : "";
}

static char *const *or_no_words(char *const *words)
{
    static char *const none[] = {NULL};
    return words != NULL ? words : none;
}

GBytes *tl_collect_options_pack(const TlCollectOptions *options)
{
    const TlLimits *limits = &options->limits;
    GVariant *pids =
        g_variant_new_fixed_array(G_VARIANT_TYPE_INT32, options->pids->data, options->pids->len, sizeof(pid_t));
    g_autoptr(GVariant) packed = g_variant_ref_sink(
        g_variant_new(PACKED_FORMAT, or_empty(options->name), or_empty(options->output), or_empty(options->cgroup),
                      or_empty(options->folder), or_empty(options->profile), or_no_words(options->command),
                      or_no_words(options->providers), or_no_words(limits->stop_on), pids, limits->duration,
                      limits->after, options->overwrite, options->all, options->may_ask, limits->circular_mb,
                      limits->max_mb, options->repeat, options->masking));
    return g_variant_get_data_as_bytes(packed);
}

TlCollectOptions *tl_collect_options_unpack(GBytes *bytes)
{
    TlCollectOptions *options = tl_collect_options_new();
    TlLimits *limits = &options->limits;
    char **texts[] = {&options->name, &options->output, &options->cgroup, &options->folder, &options->profile};
    GStrv *lists[] = {&options->command, &options->providers, &limits->stop_on};
    g_autoptr(GVariant) packed =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(PACKED_TYPE), bytes, FALSE));
    g_autoptr(GVariant) pids = NULL;
    g_variant_get(packed, PACKED_FORMAT, texts[0], texts[1], texts[2], texts[3], texts[4], lists[0], lists[1], lists[2],
                  &pids, &limits->duration, &limits->after, &options->overwrite, &options->all, &options->may_ask,
                  &limits->circular_mb, &limits->max_mb, &options->repeat, &options->masking);
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++)
        if (**texts[i] == '\0')
            g_clear_pointer(texts[i], g_free);
    for (guint i = 0; i < G_N_ELEMENTS(lists); i++)
        if (**lists[i] == NULL)
            g_clear_pointer(lists[i], g_strfreev);
    gsize n_pids;
    const pid_t *numbers = g_variant_get_fixed_array(pids, &n_pids, sizeof(pid_t));
    g_array_append_vals(options->pids, numbers, (guint)n_pids);
    return options;
}
