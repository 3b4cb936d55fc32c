#include "analysis/report/masking.h"

static char *dup_unescaped(const char *text, gsize size)
{
    static const char *const entities[][2] = {
        {"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&apos;", "'"}, {"&#39;", "'"}, {"&amp;", "&"},
    };
    GString *plain = g_string_new_len(text, (gssize)size);
    for (guint i = 0; i < G_N_ELEMENTS(entities) && strchr(plain->str, '&') != NULL; i++)
        g_string_replace(plain, entities[i][0], entities[i][1], 0);
    return g_string_free(plain, FALSE);
}

void tl_html_mask(GString *html, gsize from, TlMasker *masker)
{
    g_autofree char *original = g_strdup(html->str + from);
    g_string_truncate(html, from);
    for (const char *text = original; *text != '\0';) {
        const char *tag = strchrnul(text, '<'), *tag_end = strchrnul(tag, '>');
        g_autofree char *plain = dup_unescaped(text, (gsize)(tag - text));
        g_autofree char *masked = tl_masker_dup_text(masker, "report", plain);
        g_autofree char *escaped = masked != NULL ? g_markup_escape_text(masked, -1) : NULL;
        g_string_append_len(html, escaped != NULL ? escaped : text, escaped != NULL ? -1 : tag - text);
        text = tag_end + (*tag_end != '\0');
        g_string_append_len(html, tag, text - tag);
    }
}
