#include "analysis/findings/findings.h"

#include "analysis/findings/regressions.h"
#include "analysis/findings/rules.h"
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
    {"cost_ms_baseline", N_("Cost MSec Baseline"), TL_CELL_MS, .hidden = TRUE, .role = TL_COLUMN_MEASURE},
    {"cost_ms_change", N_("Cost MSec Change"), TL_CELL_MS, .hidden = TRUE, .role = TL_COLUMN_MEASURE},
};

/* The last two are only for a comparison. */
#define N_PLAIN_COLUMNS (G_N_ELEMENTS(columns) - 2)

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

static gint64 get_added_cost(const TlFinding *finding)
{
    return finding->baseline_cost != TL_NO_TIME ? finding->cost - finding->baseline_cost : TL_NO_TIME;
}

static int compare_added_costs(gconstpointer first, gconstpointer second)
{
    return (get_added_cost(first) < get_added_cost(second)) - (get_added_cost(first) > get_added_cost(second));
}

static void clear_search(TlSearch *search)
{
    g_clear_pointer(&search->findings, g_array_unref);
    g_clear_pointer(&search->texts, g_ptr_array_unref);
    g_free((guint8 *)search->processes);
    g_clear_error(&search->error);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlSearch, clear_search)

static gboolean begin_search(TlSearch *search, TlTrace *trace, const TlFilter *filter, const TlTask *task,
                             GError **error)
{
    if (tl_processes_filter_asks_for_events(filter))
        return tl_fail(error, TL_ERROR_USAGE,
                       _("Findings can be narrowed only by process, by time and by their own columns"));
    g_autoptr(TlMatcher) matcher = tl_matcher_new(trace, filter, NULL, error);
    if (matcher == NULL)
        return FALSE;
    TlCoverage coverage = tl_coverage_of_trace(trace);
    TlStretch range = tl_processes_get_listed_range(trace, matcher);
    *search = (TlSearch){
        .trace = trace,
        .filter = filter,
        .processes = g_memdup2(tl_matcher_get_processes(matcher), tl_trace_get_catalog(trace)->processes->len),
        .range = range,
        .covered = tl_coverage_get_time(&coverage, range.start, range.end),
        .task = task,
        .findings = g_array_new(FALSE, FALSE, sizeof(TlFinding)),
        .texts = g_ptr_array_new_with_free_func(g_free),
    };
    g_array_set_clear_func(search->findings, clear_finding);
    return TRUE;
}

static GArray *end_search(TlSearch *search, GCompareFunc order, GError **error)
{
    if (search->error != NULL || !tl_task_check(search->task, &search->error)) {
        g_propagate_error(error, g_steal_pointer(&search->error));
        return NULL;
    }
    g_array_sort(search->findings, order);
    return g_steal_pointer(&search->findings);
}

GArray *tl_findings_find(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    g_auto(TlSearch) search = {0};
    if (!begin_search(&search, trace, filter, task, error))
        return NULL;

    tl_search_apply_rules(&search);
    return end_search(&search, compare_findings, error);
}

GArray *tl_findings_compare(TlTrace *trace, const TlFilter *filter, const TlBaseline *baseline,
                            const TlFilter *baseline_filter, GPtrArray *notes, const TlTask *task, GError **error)
{
    g_auto(TlSearch) now = {0}, before = {0};
    if (!begin_search(&now, trace, filter, task, error) ||
        !begin_search(&before, baseline->trace, baseline_filter, task, error))
        return NULL;
    if (now.covered <= 0 || before.covered <= 0) {
        tl_fail(error, TL_ERROR_USAGE, "%s",
                now.covered <= 0 ? _("There is nothing to compare, since the selection covers no time")
                                 : _("There is nothing to compare, since the baseline covers no time"));
        return NULL;
    }
    g_autoptr(GPtrArray) only_now = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    g_autoptr(GPtrArray) only_before = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    TlComparison comparison = {&now, &before, baseline->scale, only_now, only_before};
    tl_comparison_find_worse_routes(&comparison);
    tl_comparison_find_worse_processes(&comparison);
    tl_comparison_find_new_leaks(&comparison);
    if (now.error == NULL && before.error != NULL)
        g_propagate_prefixed_error(&now.error, g_steal_pointer(&before.error), "%s", _("In the baseline: "));
    if (only_now->len > 0) {
        g_autofree char *list = g_strjoinv(", ", (char **)only_now->pdata);
        g_ptr_array_add(notes, g_strdup_printf(_("Not compared, because the baseline did not record them: %s."), list));
    }
    if (only_before->len > 0) {
        g_autofree char *list = g_strjoinv(", ", (char **)only_before->pdata);
        g_ptr_array_add(notes, g_strdup_printf(_("Not compared, because only the baseline recorded them: %s."), list));
    }
    if (comparison.n_compared == 0)
        g_ptr_array_add(notes, g_strdup(_("The two sides have no route and no program in common to compare.")));
    return end_search(&now, compare_added_costs, error);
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

static void append_baseline(GString *command, TlTrace *trace, const TlBaseline *baseline)
{
    for (const char *const *path = tl_trace_get_origins(baseline->trace); baseline->trace != trace && *path != NULL;
         path++)
        append_argument(command, "--baseline=", *path);
    append_time(command, "--baseline-start=", baseline->start);
    append_time(command, "--baseline-end=", baseline->end);
    g_string_append(command, " --per-second");
}

static char *dup_command(TlTrace *trace, const TlFilter *filter, const TlBaseline *baseline, const TlFinding *finding)
{
    const TlEvidence *evidence = &finding->evidence;
    /* A leak shows between the trace's own snapshots. */
    if (g_str_equal(finding->kind, "leak"))
        baseline = NULL;
    GString *command = g_string_new("tracelark-cli");
    append_argument(command, "", evidence->verb);
    for (const char *const *path = tl_trace_get_origins(trace); *path != NULL; path++)
        append_argument(command, (*path)[0] == '-' ? "./" : "", *path);
    if (finding->process != 0) {
        g_autoptr(TlFilter) own = tl_filter_new();
        tl_filter_set_process(own, trace, finding->process);
        append_argument(command, "--process=", own->process);
    }
    if (finding->process != 0 || baseline != NULL) {
        append_time(command, "--start=", filter->start);
        append_time(command, "--end=", filter->end);
    }
    if (baseline != NULL)
        append_baseline(command, trace, baseline);
    append_argument(command, "--type=", evidence->type_name);
    append_argument(command, "--where=", evidence->where);
    if (evidence->options != NULL)
        g_string_append_printf(command, " %s", evidence->options);
    g_autofree char *bytes = g_string_free(command, FALSE);
    return g_utf8_make_valid(bytes, -1);
}

TlTable *tl_findings_new_table(const GArray *findings, TlTrace *trace, const TlFilter *filter,
                               const TlBaseline *baseline)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    const char *all_clear = tl_findings_get_all_clear(findings);
    TlTable *table = tl_table_new(columns, baseline != NULL ? G_N_ELEMENTS(columns) : N_PLAIN_COLUMNS);
    for (guint i = 0; i < findings->len; i++) {
        const TlFinding *finding = &g_array_index(findings, TlFinding, i);
        const TlProcess *process = finding->process != 0 ? tl_catalog_get_process(catalog, finding->process) : NULL;
        g_autofree char *command = dup_command(trace, filter, baseline, finding);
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
                tl_cell_ms(finding->baseline_cost),
                tl_cell_ms(get_added_cost(finding)),
            });
    }
    return table;
}

static TlTable *list_findings(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    g_autoptr(GArray) findings = tl_findings_find(trace, filter, task, error);
    return findings != NULL ? tl_findings_new_table(findings, trace, filter, NULL) : NULL;
}

const TlTableDefinition tl_findings_table = {
    .name = "findings",
    .title = N_("Findings"),
    .summary = N_("Say what is worth a look, the costliest first"),
    .description = N_("Each finding has a command that shows its evidence. --process, --start and --end narrow the "
                      "search, and --where 'severity == problem' leaves out the notes. With --baseline it lists only "
                      "what got worse."),
    .columns = columns,
    .n_columns = N_PLAIN_COLUMNS,
    .list = list_findings,
    .has_no_view = TRUE,
};
