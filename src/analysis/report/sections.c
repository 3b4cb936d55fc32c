#include "analysis/report/sections.h"

#include "analysis/excerpt.h"
#include "analysis/findings/findings.h"
#include "analysis/registry.h"
#include "analysis/report/html.h"
#include "analysis/stacks/export.h"
#include "analysis/stacks/processes.h"
#include "analysis/stacks/rows.h"
#include "analysis/table-query.h"
#include "base/text.h"
#include "query/save/investigation.h"

enum {
    MOST_ROWS = 10,
    MOST_METHODS = 20,
};

static void append_note(GString *out, const TlNote *note)
{
    g_autofree char *times = tl_note_dup_times(note, 0);
    g_auto(GStrv) lines = g_strsplit(note->text, "\n", -1);
    g_string_append(out, "<div class=\"card note\">");
    tl_html_append_element(out, "b", NULL, note->is_mark ? _("Mark") : note->subject);
    tl_html_append_element(out, "span", "dim", times);
    for (char **line = lines; *line != NULL; line++)
        tl_html_append_element(out, "p", NULL, *line);
    g_string_append(out, "</div>\n");
}

void tl_report_append_notes(GString *out, GVariant *investigation)
{
    g_autoptr(GPtrArray) notes = tl_variant_list_dictionaries(investigation, "notes");
    if (notes->len > 0)
        tl_html_append_element(out, "h2", NULL, _("Notes"));
    for (guint i = 0; i < notes->len; i++) {
        TlNote note = tl_note_read(notes->pdata[i]);
        append_note(out, &note);
    }
}

static void append_findings_of_severity(GString *out, const GArray *findings, TlSeverity severity)
{
    gboolean is_problem = severity == TL_SEVERITY_PROBLEM;
    for (guint i = 0; i < findings->len; i++) {
        const TlFinding *finding = &g_array_index(findings, TlFinding, i);
        /* The page starts with the trace's health. */
        if (finding->severity != severity || (g_str_equal(finding->kind, "health") && !is_problem))
            continue;
        g_string_append_printf(out, "<div class=\"card finding%s\">", is_problem ? " problem" : "");
        if (is_problem)
            tl_html_append_element(out, "b", NULL, _("Problem"));
        tl_html_append_text(out, finding->summary);
        g_string_append(out, "</div>\n");
    }
}

gboolean tl_report_append_findings(const TlReportScope *scope, GError **error)
{
    g_autoptr(GArray) findings = tl_findings_find(scope->trace, scope->filter, scope->task, error);
    if (findings == NULL)
        return FALSE;
    tl_html_append_element(scope->out, "h2", NULL, _("Findings"));
    if (tl_findings_get_all_clear(findings) != NULL)
        tl_html_append_element(scope->out, "p", NULL, tl_findings_get_all_clear(findings));
    append_findings_of_severity(scope->out, findings, TL_SEVERITY_PROBLEM);
    append_findings_of_severity(scope->out, findings, TL_SEVERITY_NOTE);
    return TRUE;
}

static void append_remarks(GString *out, const char *const *remarks)
{
    for (; remarks != NULL && *remarks != NULL; remarks++)
        tl_html_append_element(out, "p", "dim", *remarks);
}

gboolean tl_report_append_regressions(const TlReportScope *scope, const TlBaseline *baseline, const char *name,
                                      GError **error)
{
    g_autoptr(GPtrArray) notes = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    g_autoptr(TlFilter) other = tl_baseline_dup_filter(baseline, scope->trace, scope->filter, notes);
    g_autoptr(GArray) worse =
        tl_findings_compare(scope->trace, scope->filter, baseline, other, notes, scope->task, error);
    if (worse == NULL)
        return FALSE;
    tl_html_take_element(scope->out, "h2", NULL, g_strdup_printf(_("What Got Worse Since %s"), name));
    if (worse->len == 0)
        tl_html_append_element(scope->out, "p", NULL, _("Nothing got notably worse since the baseline."));
    append_findings_of_severity(scope->out, worse, TL_SEVERITY_PROBLEM);
    append_findings_of_severity(scope->out, worse, TL_SEVERITY_NOTE);
    append_remarks(scope->out, (const char *const *)notes->pdata);
    return TRUE;
}

/* A trace that lacks what a section needs costs only that section. */
static gboolean skip_if_unsupported(GError *failure, GError **error)
{
    if (g_error_matches(failure, TL_ERROR, TL_ERROR_UNSUPPORTED))
        return TRUE;
    g_propagate_error(error, g_error_copy(failure));
    return FALSE;
}

static TlStackTree *dup_tree(const TlReportScope *scope, TlStacksKind kind, GError **error)
{
    g_autoptr(TlStackSamples) samples =
        tl_stack_samples_new(&(TlStackRequest){kind, scope->trace, scope->filter}, NULL, scope->task, error);
    if (samples == NULL)
        return NULL;
    const char *texts[TL_N_PATTERN_BOXES] = {[TL_PATTERNS_EXCLUDE] = tl_stacks_get_idle_pattern(scope->trace, kind)};
    g_autoptr(TlStackPatterns) patterns = tl_stack_patterns_new(texts, NULL, error);
    return patterns != NULL ? tl_stack_tree_new(samples, patterns, scope->task, error) : NULL;
}

gboolean tl_report_append_hot_methods(const TlReportScope *scope, GError **error)
{
    TlStacksKind kind =
        tl_stacks_is_offered(scope->trace, TL_STACKS_SAMPLES) ? TL_STACKS_SAMPLES : TL_STACKS_THREAD_TIME;
    if (!tl_stacks_is_offered(scope->trace, kind))
        return TRUE;
    g_autoptr(GError) failure = NULL;
    g_autoptr(TlStackTree) tree = dup_tree(scope, kind, &failure);
    g_autoptr(GArray) rows = tree != NULL ? tl_stack_rows_by_name(tree, scope->task, &failure) : NULL;
    if (rows == NULL)
        return skip_if_unsupported(failure, error);
    if (tl_stack_tree_is_empty(tree))
        return TRUE;

    guint count = 0;
    while (count < MIN(rows->len, MOST_METHODS) && g_array_index(rows, TlStackRow, count).exclusive.metric > 0)
        count++;
    g_autoptr(TlTable) all_columns = tl_stack_rows_to_table(tree, rows, count, FALSE, TRUE);
    g_autoptr(TlTable) table =
        tl_table_dup_excerpt(all_columns,
                             tl_table_find_column(all_columns, "exclusive_ms") >= 0
                                 ? "name exclusive_percent exclusive_ms inclusive_percent inclusive_ms"
                                 : "name exclusive_percent inclusive_percent",
                             NULL, NULL);
    g_auto(GStrv) warnings = tl_stack_tree_dup_warnings(tree, _("The stack views of Tracelark say why."));
    tl_html_append_element(scope->out, "h2", NULL,
                           kind == TL_STACKS_SAMPLES ? _("Hot Methods") : _("Thread Time by Method"));
    tl_html_take_element(scope->out, "p", NULL, tl_stack_tree_dup_description(tree));
    append_remarks(scope->out, (const char *const *)warnings);
    tl_html_append_table(scope->out, table, count);
    tl_html_append_element(scope->out, "p", "dim",
                           _("Exc is the time in a method itself, in ms. Inc includes what it called."));
    tl_html_append_element(scope->out, "h3", NULL, _("Flame Graph"));
    tl_stack_tree_append_flame_svg(tree, g_string_append(scope->out, "<div class=\"card flame\">"));
    g_string_append(scope->out, "</div>\n");
    return TRUE;
}

/* The keys of the columns that have a value in some row. A command line is too long for a page, and often private. */
static char *dup_filled_keys(const TlTable *page)
{
    GString *keys = g_string_new(NULL);
    for (guint i = 0; i < tl_table_get_n_columns(page); i++) {
        const char *key = tl_table_get_columns(page)[i].key;
        gboolean is_filled = FALSE;
        for (guint row = 0; row < tl_table_get_n_rows(page); row++)
            is_filled |= tl_table_get_cell(page, row, i).kind != TL_CELL_NULL;
        if (is_filled && !g_str_equal(key, "command_line"))
            g_string_append_printf(keys, "%s%s", keys->len > 0 ? " " : "", key);
    }
    return g_string_free(keys, FALSE);
}

static void append_extent(GString *out, const TlTableDefinition *table, guint n_shown, guint64 total)
{
    int measure =
        table->measure != NULL ? tl_row_source_find_key(table->columns, table->n_columns, table->measure) : -1;
    g_autofree char *all = tl_text_dup_count(total);
    g_autoptr(GString) text = g_string_new(NULL);
    if (measure >= 0)
        g_string_printf(text, _("The figures are of the column “%s”."),
                        tl_table_column_get_title(&table->columns[measure]));
    if (n_shown < total)
        g_string_append_printf(g_string_append(text, text->len > 0 ? " " : ""), _("These are the first %u of %s rows."),
                               n_shown, all);
    if (text->len > 0)
        tl_html_append_element(out, "p", "dim", text->str);
}

gboolean tl_report_append_table(const TlReportScope *scope, const TlTableDefinition *table, GError **error)
{
    if (!tl_table_is_available(table, scope->trace))
        return TRUE;
    g_autoptr(TlFilter) filter = tl_filter_copy(scope->filter);
    if (table->get_opening_query != NULL)
        tl_filter_add_query(filter, table->get_opening_query(scope->trace));
    g_autoptr(GPtrArray) remarks = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    TlTableQuery asked = {table, scope->trace, filter, .warnings = remarks, .notes = remarks};
    if (table->group_by != NULL)
        asked.query = (TlQuery){
            .sort = table->measure != NULL ? "-sum" : "-count", .group_by = table->group_by, .measure = table->measure};
    else if (table->sort == NULL && tl_row_source_find_key(table->columns, table->n_columns, "count") >= 0)
        asked.query.sort = "-count";
    asked.query.has_limit = TRUE;
    asked.query.limit = MOST_ROWS;

    g_autoptr(GError) failure = NULL;
    g_autoptr(TlResult) result = tl_table_query_run(&asked, NULL, scope->task, &failure);
    g_autoptr(TlTable) page = result != NULL ? tl_result_read(result, 0, MOST_ROWS, scope->task, &failure) : NULL;
    if (page == NULL)
        return skip_if_unsupported(failure, error);
    if (tl_table_get_n_rows(page) == 0)
        return TRUE;
    g_autofree char *keys = dup_filled_keys(page);
    g_autoptr(TlTable) filled = tl_table_dup_excerpt(page, keys, NULL, NULL);
    tl_html_append_element(scope->out, "h2", NULL, _(table->title));
    tl_html_append_table(scope->out, filled, MOST_ROWS);
    append_extent(scope->out, table, tl_table_get_n_rows(page), tl_result_get_total(result));
    if (filter->where != NULL)
        tl_html_take_element(scope->out, "p", "dim",
                             g_strdup_printf(_("Only rows with %s are counted."), filter->where));
    append_remarks(scope->out, (const char *const *)remarks->pdata);
    return TRUE;
}

gboolean tl_report_append_other_tables(const TlReportScope *scope, GError **error)
{
    /* Modules are an inventory, with no largest rows. The others have sections of their own. */
    static const char *const passed_over[] = {"findings", "processes", "requests", "gc", "modules", NULL};
    /* Tables of groups tell what the programs did, and go before plain lists such as that of event types. */
    for (int is_grouped = TRUE; is_grouped >= FALSE; is_grouped--)
        for (const TlTableDefinition *const *table = tl_tables; *table != NULL; table++)
            if (((*table)->group_by != NULL) == is_grouped && !g_strv_contains(passed_over, (*table)->name) &&
                !tl_report_append_table(scope, *table, error))
                return FALSE;
    return TRUE;
}
