#include "app/grid/tsv.h"

#include "base/text.h"

#include <string.h>

void tl_tsv_append_cell(GString *out, const char *text)
{
    gboolean quoted = text[0] == '"' || strpbrk(text, "\t\r\n") != NULL;

    if (quoted)
        g_string_append_c(out, '"');
    if (tl_text_is_formula(text))
        g_string_append_c(out, '\'');
    if (!quoted) {
        g_string_append(out, text);
        return;
    }
    for (const char *c = text; *c; c++) {
        if (*c == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, *c);
    }
    g_string_append_c(out, '"');
}
