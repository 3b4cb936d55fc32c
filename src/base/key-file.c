#include "base/key-file.h"

#include <string.h>

void tl_key_file_keep_backslashes(GKeyFile *file, const char *group, const char *key, gboolean is_list)
{
    g_autofree char *raw = g_key_file_get_value(file, group, key, NULL);
    if (raw == NULL || strchr(raw, '\\') == NULL)
        return;
    g_autoptr(GString) value = g_string_new(NULL);
    for (const char *at = raw; *at != '\0'; at++) {
        g_string_append_c(value, *at);
        if (*at == '\\') {
            gboolean escapes = at[1] != '\0' && strchr(is_list ? "\\nrst;" : "\\nrst", at[1]) != NULL;
            g_string_append_c(value, escapes ? *++at : '\\');
        }
    }
    g_key_file_set_value(file, group, key, value->str);
}
