#include "analysis/findings/findings.h"

#include "analysis/findings/search.h"
#include "analysis/schedule/processes.h"
#include "facts/coverage.h"
#include "query/filter/process-filter.h"

static const TlTableColumn columns[] = {
    {"kind", N_("Kind"), TL_CELL_TEXT, .role = TL_COLUMN_KEY},
    {"severity", N_("Severity"), TL_CELL_TEXT},
    {"summary", N_("Summary"), TL_CELL_TEXT},
    {"cost_ms", N_("Cost MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    {"start_ms", N_("Start MSec"), TL_CELL_MS, .hidden = TRUE, .role = TL_COLUMN_TIME},
    {"end_ms", N_("End MSec"), TL_CELL_MS, .hidden = TRUE, .role = TL_COLUMN_TIME},
    {"command", N_("Command"), TL_CELL_TEXT},
    {"process", N_("Process"), TL_CELL_TEXT, .hidden = TRUE, .role = TL_COLUMN_PROCESS},
    {"pid", N_("Process ID"), TL_CELL_INTEGER, .hidden = TRUE},
    {"machine", N_("Machine"), TL_CELL_TEXT, .hidden = TRUE},
};

static void clear_finding(gpointer data)
{
    TlFinding *finding = data;
    g_free(finding->summary);
    g_free(finding->evidence.where);
    g_free(finding->evidence.type_name);
}

/* TL_NO_TIME is below every cost. */
static int compare_findings(gconstpointer first, gconstpointer second)
{
    const TlFinding *a = first, *b = second;
    if (a->cost != b->cost)
        return a->cost < b->cost ? 1 : -1;
    return (int)b->severity - (int)a->severity;
}

GArray *tl_findings_find(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    if (tl_processes_filter_asks_for_events(filter)) {
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_INVALID_ARGUMENT,
                            _("Findings can be narrowed only by process, by time and by their own columns"));
        return NULL;
    }
    g_autoptr(TlMatcher) matcher = tl_matcher_new(trace, filter, NULL, error);
    if (matcher == NULL)
        return NULL;
    g_autoptr(GArray) findings = g_array_new(FALSE, FALSE, sizeof(TlFinding));
    g_array_set_clear_func(findings, clear_finding);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    TlCoverage coverage = tl_coverage_of_trace(trace);
    TlStretch range = tl_processes_get_listed_range(trace, matcher);
    TlSearch search = {
        .trace = trace,
        .filter = filter,
        .processes = tl_matcher_get_processes(matcher),
        .range = range,
        .covered = tl_coverage_get_time(&coverage, range.start, range.end),
        .task = task,
        .findings = findings,
        .texts = texts,
    };
    tl_search_apply_rules(&search);
    if (search.error != NULL) {
        g_propagate_error(error, search.error);
        return NULL;
    }
    g_array_sort(findings, compare_findings);
    return g_steal_pointer(&findings);
}

const char *tl_findings_get_all_clear(const GArray *findings)
{
    return findings->len == 1 && g_array_index(findings, TlFinding, 0).severity != TL_SEVERITY_PROBLEM
               ? _("Nothing stands out in what this trace recorded.")
               : NULL;
}

/* Appends a space, `prefix` and a word for a shell, unless `value` is NULL. */
static void append_argument(GString *command, const char *prefix, const char *value)
{
    if (value == NULL)
        return;
    gboolean is_plain =
        value[0] != '\0' && value[strspn(value, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "./_-")] == '\0';
    g_autofree char *word = is_plain ? g_strdup(value) : g_shell_quote(value);
    g_string_append_printf(command, " %s%s", prefix, word);
}

static void append_time(GString *command, const char *option, gint64 time)
{
    if (time == TL_NO_TIME)
        return;
    g_string_append_printf(command, " %s", option);
    tl_cell_append_exact(command, &(TlCell){.kind = TL_CELL_MS, .integer = time});
}

static char *dup_command(TlTrace *trace, const TlFilter *filter, const TlFinding *finding)
{
    const TlEvidence *evidence = &finding->evidence;
    GString *command = g_string_new("tracelark-cli");
    append_argument(command, "", evidence->verb);
    for (const char *const *path = tl_trace_get_origins(trace); *path != NULL; path++)
        append_argument(command, (*path)[0] == '-' ? "./" : "", *path);
    if (finding->process != 0) {
        g_autoptr(TlFilter) own = tl_filter_new();
        tl_filter_set_process(own, trace, finding->process);
        append_argument(command, "--process=", own->process);
        append_time(command, "--start=", filter->start);
        append_time(command, "--end=", filter->end);
    }
    append_argument(command, "--type=", evidence->type_name);
    append_argument(command, "--where=", evidence->where);
    if (evidence->options != NULL)
        g_string_append_printf(command, " %s", evidence->options);
    g_autofree char *bytes = g_string_free(command, FALSE);
    return g_utf8_make_valid(bytes, -1);
}

static TlTable *list_findings(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_autoptr(GArray) findings = tl_findings_find(trace, filter, task, error);
    if (findings == NULL)
        return NULL;
    const char *all_clear = tl_findings_get_all_clear(findings);
    TlTable *table = tl_table_new(columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < findings->len; i++) {
        const TlFinding *finding = &g_array_index(findings, TlFinding, i);
        const TlProcess *process = finding->process != 0 ? tl_catalog_get_process(catalog, finding->process) : NULL;
        g_autofree char *command = dup_command(trace, filter, finding);
        g_autofree char *summary = g_strjoin(" ", finding->summary, all_clear, NULL);
        tl_table_add_row(
            table, i,
            (TlCell[]){
                tl_cell_text(finding->kind),
                tl_cell_text(finding->severity == TL_SEVERITY_PROBLEM ? "problem" : "note"),
                tl_cell_text(summary),
                tl_cell_ms(finding->cost),
                tl_cell_ms(finding->range.start),
                tl_cell_ms(finding->range.end),
                tl_cell_text(command),
                tl_cell_text(process != NULL ? process->name : NULL),
                tl_cell_id(process != NULL ? process->pid : -1),
                tl_cell_text(process != NULL ? tl_catalog_get_source(catalog, process->source)->machine : NULL),
            });
    }
    return table;
}

const TlTableDefinition tl_findings_table = {
    .name = "findings",
    .title = N_("Findings"),
    .summary = N_("Say what is worth a look, the costliest first"),
    .description = N_("Each finding has a command that shows its evidence. --process, --start and --end narrow the "
                      "search, and --where 'severity == problem' leaves out the notes."),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .list = list_findings,
    .has_no_view = TRUE,
};
