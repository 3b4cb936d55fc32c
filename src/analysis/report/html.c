#include "analysis/report/html.h"

#include "base/text.h"

#define MAX_CHARACTERS 2000
#define LONG_CELL_BYTES 40 /* a longer text may wrap */

void tl_html_append_text(GString *out, const char *text)
{
    g_autoptr(GString) visible = g_string_new(NULL);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    gboolean is_long = g_utf8_strlen(valid, -1) > MAX_CHARACTERS;
    tl_text_append_visible(visible, valid, is_long ? g_utf8_offset_to_pointer(valid, MAX_CHARACTERS) - valid : -1);
    g_autofree char *escaped = g_markup_escape_text(visible->str, -1);
    g_string_append(g_string_append(out, escaped), is_long ? "…" : "");
}

void tl_html_append_element(GString *out, const char *tag, const char *style, const char *text)
{
    if (style != NULL)
        g_string_append_printf(out, "<%s class=\"%s\">", tag, style);
    else
        g_string_append_printf(out, "<%s>", tag);
    tl_html_append_text(out, text);
    g_string_append_printf(out, "</%s>", tag);
}

void tl_html_take_element(GString *out, const char *tag, const char *style, char *text)
{
    tl_html_append_element(out, tag, style, text);
    g_free(text);
}

void tl_html_append_number(GString *out, const char *name, double value, const char *unit)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(out, " %s=\"%s%s\"", name, g_ascii_formatd(digits, sizeof digits, "%.5g", value), unit);
}

void tl_html_append_table(GString *out, const TlTable *table, guint most)
{
    const TlTableColumn *columns = tl_table_get_columns(table);
    guint n_rows = tl_table_get_n_rows(table);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_append(out, "<div class=\"card wide\"><table><thead><tr>");
    for (guint i = 0; i < tl_table_get_n_columns(table); i++)
        if (!columns[i].hidden)
            tl_html_append_element(out, "th", tl_cell_kind_is_numeric(columns[i].kind) ? "n" : NULL,
                                   tl_table_column_get_title(&columns[i]));
    g_string_append(out, "</tr></thead><tbody>\n");
    for (guint row = 0; row < MIN(n_rows, most); row++) {
        g_string_append(out, "<tr>");
        for (guint i = 0; i < tl_table_get_n_columns(table); i++) {
            TlCell cell = tl_table_get_cell(table, row, i);
            tl_cell_append_text(g_string_truncate(text, 0), &cell);
            const char *style = !tl_cell_kind_is_numeric(columns[i].kind)
                                    ? (i == 0 || text->len > LONG_CELL_BYTES ? "name" : NULL)
                                : cell.kind == TL_CELL_COUNT && cell.count == 0 ? "n dim"
                                                                                : "n";
            if (!columns[i].hidden)
                tl_html_append_element(out, "td", style, text->str);
        }
        g_string_append(out, "</tr>\n");
    }
    g_string_append(out, "</tbody></table></div>\n");
    if (n_rows > most) {
        g_autofree char *count = tl_text_dup_count(n_rows - most);
        tl_html_take_element(out, "p", "dim",
                             g_strdup_printf(ngettext("%s more row, with less time, is left out.",
                                                      "%s more rows, with less time, are left out.", n_rows - most),
                                             count));
    }
}
