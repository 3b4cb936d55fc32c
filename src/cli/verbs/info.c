#include "analysis/info/info.h"

#include "base/text.h"
#include "cli/verb.h"
#include "query/rows/row-set.h"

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
    if (!tl_trace_check(run->trace, run->task, error))
        return FALSE;
    g_autoptr(TlRowSet) rows = NULL;
    if (!tl_filter_is_empty(run->filter) &&
        (rows = tl_row_set_new(run->trace, run->filter, NULL, run->task, error)) == NULL)
        return FALSE;
    if (run->format != TL_FORMAT_TABLE) {
        g_autoptr(TlTable) summary = tl_info_summarize(run->trace);
        if (rows != NULL)
            tl_table_set_cell(summary, 0, (guint)tl_table_find_column(summary, "matching_events"),
                              tl_cell_count(tl_row_set_get_count(rows)));
        return tl_run_print_table(run, summary, error);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    append_health(text, run->trace);
    append_facts(text, run->trace);
    if (rows != NULL) {
        g_autofree char *count = tl_text_dup_count(tl_row_set_get_count(rows));
        g_string_append_printf(text, _("\nThat is the whole trace. Events that match the filters: %s\n"), count);
    }
    return tl_run_print(run, text->str, error);
}

const TlVerb tl_verb_info = {
    .name = "info",
    .operands = "FILE...",
    .summary = N_("Say what a trace is, and how far it can be trusted"),
    .description = N_("It describes the whole trace, and counts the events that match the filters."),
    .flags = TL_VERB_READS,
    .run = run_info,
};
