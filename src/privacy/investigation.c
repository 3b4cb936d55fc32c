#include "privacy/investigation.h"

#include "base/variant.h"

typedef struct {
    TlMasker *masker;
    const GPtrArray *secrets;
} Masking;

/* The keys whose texts name only views, columns, event types and processes, or are times. */
static const char *const harmless_keys[] = {"view",    "page",           "event", "event-types", "selected-types",
                                            "plots",   "sort",           "start", "end",         "listing",
                                            "process", "process-filter", NULL};

static gboolean holds_text(GVariant *value)
{
    return !g_variant_is_of_type(value, G_VARIANT_TYPE_VARDICT) &&
           !g_variant_is_of_type(value, G_VARIANT_TYPE("aa{sv}")) &&
           strpbrk(g_variant_get_type_string(value), "sv") != NULL;
}

static GVariant *mask_value(const char *key, GVariant *value, gpointer data)
{
    const Masking *masking = data;
    gboolean is_subject = g_str_equal(key, "subject");
    if (tl_masker_get_masking(masking->masker) == TL_MASKING_REDACTED && holds_text(value) && !is_subject &&
        !g_str_equal(key, "note") && !g_strv_contains(harmless_keys, key))
        return tl_variant_new_nothing();
    if (!g_variant_is_of_type(value, G_VARIANT_TYPE_STRING))
        return NULL;

    g_autoptr(GString) text = g_string_new(g_variant_get_string(value, NULL));
    for (guint i = 0; i < masking->secrets->len; i++)
        g_string_replace(text, masking->secrets->pdata[i], "***", 0);
    /* Under the name "label", sentences stay and only the private values in them are replaced. */
    char *masked = tl_masker_dup_text(masking->masker, is_subject ? key : "label", text->str);
    return g_variant_new_take_string(masked != NULL ? masked : g_utf8_make_valid(text->str, -1));
}

char *tl_masker_dup_investigation(TlMasker *masker, const char *text, const GPtrArray *secrets)
{
    g_autoptr(GVariant) original = tl_variant_parse_dictionary(text, NULL);
    if (original == NULL)
        return g_strdup("");
    g_autoptr(GVariant) masked = tl_variant_rewrite(original, mask_value, &(Masking){masker, secrets});
    return g_variant_print(masked, FALSE);
}
