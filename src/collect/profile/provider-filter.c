#include "collect/profile/provider-filter.h"

#define LOGGING_PROVIDER "Microsoft-Extensions-Logging"
#define KEYWORD_FORMATTED_MESSAGE G_GUINT64_CONSTANT(0x4)
#define KEYWORD_JSON_MESSAGE G_GUINT64_CONSTANT(0x8)

guint64 tl_provider_spec_get_maskable_keywords(const TlProviderSpec *spec)
{
    if (!g_str_equal(spec->name, LOGGING_PROVIDER) || !(spec->keywords & KEYWORD_FORMATTED_MESSAGE))
        return spec->keywords;
    return (spec->keywords & ~KEYWORD_FORMATTED_MESSAGE) | KEYWORD_JSON_MESSAGE;
}

void tl_provider_filters_clear(TlProviderFilters *filters)
{
    g_clear_pointer(&filters->by_type, g_ptr_array_unref);
}

static TlProviderSpec *find_spec(const GPtrArray *providers, const TlEventType *type)
{
    for (guint i = 0; i < providers->len; i++) {
        TlProviderSpec *spec = providers->pdata[i];
        for (guint k = 0; k < TL_N_PROVIDER_FILTERS; k++)
            if (spec->filters[k] != NULL && g_strcmp0(spec->name, type->provider) == 0)
                return spec;
    }
    return NULL;
}

static gboolean has_number(char *const *words, gint64 number, gboolean if_none)
{
    for (char *const *word = words; word != NULL && *word != NULL; word++)
        if (g_ascii_strtoll(*word, NULL, 10) == number)
            return TRUE;
    return words == NULL && if_none;
}

/* Names from Windows end in .exe. */
static gboolean has_name(char *const *words, const char *name)
{
    gsize length = name != NULL ? strlen(name) : 0;
    for (char *const *word = words; name != NULL && word != NULL && *word != NULL; word++)
        if (g_ascii_strncasecmp(*word, name, length) == 0 &&
            ((*word)[length] == '\0' || g_ascii_strcasecmp(*word + length, ".exe") == 0))
            return TRUE;
    return words == NULL;
}

/* The provider "*" enables it whatever keywords ILogger's own provider is given. */
static gboolean is_formatted_message(const TlProviderFilters *filters, guint32 index)
{
    const TlEventType *type = tl_catalog_get_type(filters->catalog, index);
    return type->keywords & KEYWORD_FORMATTED_MESSAGE && g_strcmp0(type->provider, LOGGING_PROVIDER) == 0;
}

gboolean tl_provider_filters_apply(TlProviderFilters *filters, TlEvent *event)
{
    if (filters->is_masked && is_formatted_message(filters, event->type))
        return FALSE;
    if (filters->by_type == NULL)
        filters->by_type = g_ptr_array_new();
    while (filters->by_type->len <= event->type)
        g_ptr_array_add(filters->by_type,
                        find_spec(filters->providers, tl_catalog_get_type(filters->catalog, filters->by_type->len)));
    const TlProviderSpec *spec = filters->by_type->pdata[event->type];
    if (spec == NULL)
        return TRUE;

    gint32 id = tl_catalog_get_type(filters->catalog, event->type)->id;
    const TlProcess *process = tl_catalog_get_process_of(filters->catalog, event->thread);
    if (!has_number(spec->filters[TL_PROVIDER_STACK_IDS], id, TRUE) ||
        has_number(spec->filters[TL_PROVIDER_NOT_STACK_IDS], id, FALSE))
        event->stack = 0;
    return has_number(spec->filters[TL_PROVIDER_IDS], id, TRUE) &&
           !has_number(spec->filters[TL_PROVIDER_NOT_IDS], id, FALSE) &&
           has_number(spec->filters[TL_PROVIDER_PIDS], process->pid, TRUE) &&
           has_name(spec->filters[TL_PROVIDER_PROCESS_NAMES], process->name);
}
