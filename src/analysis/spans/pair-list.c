#include "analysis/spans/pair-list.h"

#include <string.h>

/* The length of the key, if `text` begins with "[key, "; or else 0. */
static gsize measure_key(const char *text)
{
    gsize length = text[0] == '[' ? strcspn(text + 1, "[],") : 0;
    return length > 0 && text[length + 1] == ',' && text[length + 2] == ' ' ? length : 0;
}

GStrv tl_pair_list_split(const char *text)
{
    GPtrArray *parts = g_ptr_array_new();
    for (gsize length; text != NULL && (length = measure_key(text)) > 0;) {
        const char *value = text + length + strlen("[, "), *end = strstr(value, "],[");
        while (end != NULL && measure_key(end + 2) == 0)
            end = strstr(end + 2, "],[");
        gsize size = end != NULL ? (gsize)(end - value) : strlen(value) - (g_str_has_suffix(value, "]") ? 1 : 0);
        g_ptr_array_add(parts, g_strndup(text + 1, length));
        g_ptr_array_add(parts, g_strndup(value, size));
        text = end != NULL ? end + 2 : NULL;
    }
    g_ptr_array_add(parts, NULL);
    return (GStrv)g_ptr_array_free(parts, FALSE);
}

char *tl_pair_list_dup_value(const char *text, const char *key)
{
    g_auto(GStrv) parts = tl_pair_list_split(text);
    for (char **pair = parts; *pair != NULL; pair += 2)
        if (g_str_equal(pair[0], key))
            return g_strdup(pair[1]);
    return NULL;
}
