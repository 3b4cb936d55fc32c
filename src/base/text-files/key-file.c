#include "base/text-files/key-file.h"

#include <string.h>

/* Reads one value, up to the end of the text or, in a list, up to and including the next semicolon. */
static char *take_value(const char **text, gboolean in_list)
{
    static const char letters[] = "\\nrts;", meanings[] = "\\\n\r\t ;";
    GString *value = g_string_new(NULL);
    const char *at = *text;
    for (; *at != '\0' && !(in_list && *at == ';'); at++) {
        const char *letter = *at == '\\' && at[1] != '\0' ? strchr(letters, at[1]) : NULL;
        if (letter != NULL && (in_list || *letter != ';')) {
            g_string_append_c(value, meanings[letter - letters]);
            at++;
        } else {
            g_string_append_c(value, *at);
        }
    }
    *text = *at == ';' ? at + 1 : at;
    return g_string_free(value, FALSE);
}

char *tl_key_file_dup_text(GKeyFile *file, const char *group, const char *key)
{
    g_autofree char *stored = g_key_file_get_value(file, group, key, NULL);
    const char *at = stored;
    return stored != NULL && g_utf8_validate(stored, -1, NULL) ? take_value(&at, FALSE) : NULL;
}

GStrv tl_key_file_dup_list(GKeyFile *file, const char *group, const char *key)
{
    g_autofree char *stored = g_key_file_get_value(file, group, key, NULL);
    if (stored == NULL || !g_utf8_validate(stored, -1, NULL))
        return NULL;
    GPtrArray *values = g_ptr_array_new();
    for (const char *at = stored; *at != '\0';)
        g_ptr_array_add(values, take_value(&at, TRUE));
    g_ptr_array_add(values, NULL);
    return (GStrv)g_ptr_array_free(values, FALSE);
}
