#include "base/variant.h"

#define MAX_TEXT_BYTES (16 << 20)

/* GLib before 2.76 aborts on the escape of a surrogate or of a number beyond Unicode. */
static gboolean has_bad_escape(const char *text)
{
    for (const char *at = text; (at = strchr(at, '\\')) != NULL && at[1] != '\0'; at += 2) {
        g_autofree char *digits = g_strndup(at + 2, at[1] == 'u' ? 4 : at[1] == 'U' ? 8 : 0);
        if (!g_unichar_validate((gunichar)g_ascii_strtoull(digits, NULL, 16)))
            return TRUE;
    }
    return FALSE;
}

GVariant *tl_variant_parse_dictionary(const char *text, GError **error)
{
    gboolean is_safe = strlen(text) <= MAX_TEXT_BYTES && g_utf8_validate(text, -1, NULL) && !has_bad_escape(text);
    GVariant *dictionary = is_safe ? g_variant_parse(G_VARIANT_TYPE_VARDICT, text, NULL, NULL, NULL) : NULL;
    if (dictionary == NULL)
        tl_fail(error, TL_ERROR_DAMAGED, _("The saved notes and views are damaged, and were ignored."));
    return dictionary;
}

static gboolean is_empty_entry(GVariant *value)
{
    g_autoptr(GVariant) inner = NULL;
    if (g_variant_is_of_type(value, G_VARIANT_TYPE("{sv}")))
        g_variant_get(value, "{&sv}", NULL, &inner);
    return inner != NULL && g_variant_is_of_type(inner, G_VARIANT_TYPE_UNIT);
}

static GVariant *rewrite(const char *key, GVariant *value, gboolean is_whole, TlRewriteFunc func, gpointer data)
{
    if (g_variant_is_of_type(value, G_VARIANT_TYPE("{sv}"))) {
        g_autoptr(GVariant) old = NULL;
        g_variant_get(value, "{&sv}", &key, &old);
        g_autoptr(GVariant) new = rewrite(key, old, TRUE, func, data);
        return g_variant_ref_sink(g_variant_new("{sv}", key, new));
    }
    g_autoptr(GVariant) replacement = func(key, value, data);
    if (replacement != NULL)
        g_variant_take_ref(replacement);
    if (replacement != NULL && (is_whole || g_variant_is_of_type(replacement, g_variant_get_type(value))))
        return g_steal_pointer(&replacement);
    if (!g_variant_is_container(value))
        return g_variant_ref(value);

    GVariantBuilder builder;
    g_variant_builder_init(&builder, g_variant_get_type(value));
    for (gsize i = 0; i < g_variant_n_children(value); i++) {
        g_autoptr(GVariant) old = g_variant_get_child_value(value, i);
        g_autoptr(GVariant) new = rewrite(key, old, FALSE, func, data);
        if (!g_variant_is_of_type(value, G_VARIANT_TYPE_VARDICT) || !is_empty_entry(new))
            g_variant_builder_add_value(&builder, new);
    }
    return g_variant_ref_sink(g_variant_builder_end(&builder));
}

GVariant *tl_variant_rewrite(GVariant *dictionary, TlRewriteFunc func, gpointer data)
{
    return rewrite("", dictionary, FALSE, func, data);
}

GVariant *tl_variant_dup_with(GVariant *dictionary, const char *key, GVariant *value)
{
    g_autoptr(GVariantDict) copy = g_variant_dict_new(dictionary);
    g_variant_dict_insert_value(copy, key, value);
    return g_variant_ref_sink(g_variant_dict_end(copy));
}

GPtrArray *tl_variant_list_dictionaries(GVariant *dictionary, const char *key)
{
    g_autoptr(GVariant) array =
        dictionary != NULL ? g_variant_lookup_value(dictionary, key, G_VARIANT_TYPE("aa{sv}")) : NULL;
    GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)g_variant_unref);
    for (gsize i = 0; array != NULL && i < g_variant_n_children(array); i++)
        g_ptr_array_add(list, g_variant_get_child_value(array, i));
    return list;
}

GVariant *tl_variant_new_dictionaries(const GPtrArray *dictionaries)
{
    return g_variant_new_array(G_VARIANT_TYPE_VARDICT, (GVariant *const *)dictionaries->pdata, dictionaries->len);
}
