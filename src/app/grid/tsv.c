#include "app/grid/tsv.h"

#include <string.h>

static gboolean is_formula(const char *text)
{
    text += strspn(text, " \t\r\n");
    if (text[0] == '-' && g_ascii_isdigit(text[1])) {
        text += 1 + strspn(text + 1, "0123456789,.");
        if (g_ascii_tolower(*text) == 'e' && (text[1] == '+' || text[1] == '-' || g_ascii_isdigit(text[1])))
            text += 2 + strspn(text + 2, "0123456789");
        return *text != '\0';
    }
    return *text != '\0' && strchr("=+-@", *text) != NULL;
}

void tl_tsv_append_cell(GString *out, const char *text)
{
    gboolean quoted = text[0] == '"' || strpbrk(text, "\t\r\n") != NULL;

    if (quoted)
        g_string_append_c(out, '"');
    if (is_formula(text))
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
