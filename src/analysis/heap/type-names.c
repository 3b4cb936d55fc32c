#include "analysis/heap/type-names.h"

#include <string.h>

static const char *const array_notes[] = {" (Bytes > ", " (NoPtrs,", " (Ptrs,"};
static const char *const static_prefixes[] = {"[static var ", "[thread static var "};

gboolean tl_heap_type_is_label(const char *name)
{
    return name[0] == '[' && g_str_has_suffix(name, "]");
}

char *tl_heap_type_dup_name(const char *recorded)
{
    if (tl_heap_type_is_label(recorded))
        return g_strdup(recorded);
    const char *end = strchr(recorded, '\0');
    for (guint i = 0; i < G_N_ELEMENTS(array_notes); i++) {
        const char *note = strstr(recorded, array_notes[i]);
        end = note != NULL ? MIN(end, note) : end;
    }
    /* The names in a dump of JavaScript have spaces, and no type arguments. */
    if (memchr(recorded, ' ', (gsize)(end - recorded)) != NULL)
        return g_strndup(recorded, (gsize)(end - recorded));

    GString *name = g_string_new(NULL);
    for (const char *at = recorded; at < end; at++) {
        gsize rank = *at == '[' ? strspn(at + 1, ",*") : 0;
        if (*at == '`') {
            at += strspn(at + 1, G_CSET_DIGITS);
        } else if (*at == '[' && at[1 + rank] == ']') {
            g_string_append_len(name, at, (gssize)rank + 2);
            at += rank + 1;
        } else {
            g_string_append_c(name, *at == '[' ? '<' : *at == ']' ? '>' : *at);
        }
    }
    return g_string_free(name, FALSE);
}

char *tl_heap_type_dup_short_name(const char *name)
{
    GString *short_name = g_string_new(NULL);
    gsize word = 0;
    for (const char *at = name; *at != '\0'; at++) {
        if (*at == '.' || *at == '+') {
            g_string_truncate(short_name, word);
            continue;
        }
        g_string_append_c(short_name, *at);
        if (strchr("<,[ ", *at) != NULL)
            word = short_name->len;
    }
    return g_string_free(short_name, FALSE);
}

static const char *find_static_field(const char *name)
{
    for (guint i = 0; i < G_N_ELEMENTS(static_prefixes); i++)
        if (g_str_has_prefix(name, static_prefixes[i]) && tl_heap_type_is_label(name))
            return name + strlen(static_prefixes[i]);
    return NULL;
}

gboolean tl_heap_label_is_static(const char *name)
{
    return find_static_field(name) != NULL;
}

gboolean tl_heap_label_is_handle(const char *name)
{
    return !tl_heap_label_is_static(name) && (strstr(name, "Handle") != NULL || strstr(name, "handle") != NULL);
}

char *tl_heap_label_dup_static_field(const char *name)
{
    const char *field = find_static_field(name);
    if (field == NULL)
        return NULL;
    if (strrchr(field, '.') != NULL)
        field = strrchr(field, '.') + 1;
    /* The compiler calls the field of a property <Name>k__BackingField. */
    field += *field == '<';
    return g_strndup(field, strcspn(field, ">]"));
}
