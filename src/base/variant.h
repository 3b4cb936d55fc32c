/* Nested dictionaries (a{sv}) as GVariants, in which the window keeps its state. */
#pragma once

#include "base/errors.h"

/* Reads what g_variant_print() wrote. The text is untrusted: it may be anything, and of any size. */
GVariant *tl_variant_parse_dictionary(const char *text, GError **error);

/* Returns a floating or new reference to stand for `value`, or NULL to keep it and go on to its parts. `key` is that of
 * the innermost dictionary entry around it. */
typedef GVariant *(*TlRewriteFunc)(const char *key, GVariant *value, gpointer data);

/* A copy with the replacements of `func`. Only the whole value of an entry may change its type, and one that becomes
 * tl_variant_new_nothing() takes its entry with it. */
GVariant *tl_variant_rewrite(GVariant *dictionary, TlRewriteFunc func, gpointer data);

static inline GVariant *tl_variant_new_nothing(void)
{
    return g_variant_new_tuple(NULL, 0);
}

/* A new reference to a copy in which `key` has this value. `dictionary` may be NULL, and `value` floating. */
GVariant *tl_variant_dup_with(GVariant *dictionary, const char *key, GVariant *value);

/* The dictionaries in the array under `key`, if there is one. `dictionary` may be NULL. */
GPtrArray *tl_variant_list_dictionaries(GVariant *dictionary, const char *key);

/* The reverse: a floating aa{sv}. */
GVariant *tl_variant_new_dictionaries(const GPtrArray *dictionaries);
