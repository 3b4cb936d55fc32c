#include "analysis/info.h"

#include "base/text.h"
#include "cli/verb.h"

enum {
    SECTION,
    NAME,
    VALUE
};

static void append_line(GString *out, const char *lead, const char *text)
{
    tl_text_append_visible(g_string_append(out, lead), text, -1);
    g_string_append_c(out, '\n');
}

static void append_health(GString *out, const TlTrace *trace)
{
    g_autoptr(TlHealth) health = tl_health_new(trace);
    append_line(out, "", health->verdict);
    for (guint i = 0; health->warnings[i] != NULL; i++)
        append_line(out, "  ! ", health->warnings[i]);
    for (guint i = 0; health->notes[i] != NULL; i++)
        append_line(out, "  - ", health->notes[i]);
}

static void append_facts(GString *out, const TlTrace *trace)
{
    g_autoptr(TlTable) facts = tl_info_list_facts(trace);
    glong width = 0;
    for (guint row = 0; row < tl_table_get_n_rows(facts); row++)
        width = MAX(width, g_utf8_strlen(tl_table_get_cell(facts, row, NAME).text, -1));
    for (guint row = 0; row < tl_table_get_n_rows(facts); row++) {
        const char *section = tl_table_get_cell(facts, row, SECTION).text;
        const char *name = tl_table_get_cell(facts, row, NAME).text;
        if (row == 0 || strcmp(section, tl_table_get_cell(facts, row - 1, SECTION).text) != 0)
            append_line(out, "\n", section);
        tl_text_append_visible(g_string_append(out, "  "), name, -1);
        g_string_append_printf(out, "%*s", (int)(width - g_utf8_strlen(name, -1)), "");
        append_line(out, "  ", tl_table_get_cell(facts, row, VALUE).text);
    }
}

static gboolean run_info(TlRun *run, GError **error)
{
    if (!tl_filter_is_empty(run->filter))
        tl_run_tell(_("info describes the whole trace, whatever the filters. events --count counts what they match."));
    if (run->format != TL_FORMAT_TABLE) {
        g_autoptr(TlTable) summary = tl_info_summarize(run->trace);
        return tl_run_print_table(run, summary, error);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    append_health(text, run->trace);
    append_facts(text, run->trace);
    return tl_run_print(run, text->str, error);
}

const TlVerb tl_verb_info = {
    .name = "info",
    .operands = "FILE...",
    .summary = N_("Say what a trace is, and how far it can be trusted"),
    .flags = TL_VERB_READS,
    .run = run_info,
};
