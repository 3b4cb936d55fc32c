/* What `findings` adds to the verb of its table: with a baseline, it lists what got worse. */
#include "analysis/findings/findings.h"
#include "cli/table-options.h"
#include "cli/table-verb.h"
#include "query/engine/table-source.h"

static gboolean run_findings(TlRun *run, GError **error)
{
    if (!tl_table_options_has_baseline())
        return tl_table_verb_print(run, &tl_findings_table, error);
    g_autofree char *on_rows = g_steal_pointer(&run->filter->where);
    g_autoptr(TlFilter) baseline_filter = NULL;
    g_autoptr(TlTrace) trace = tl_table_verb_open_baseline(run, &baseline_filter, error);
    if (trace == NULL)
        return FALSE;
    TlBaseline baseline = {trace, baseline_filter->start, baseline_filter->end,
                           run->query.per_request ? TL_SCALE_PER_REQUEST : TL_SCALE_PER_SECOND};
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) findings =
        tl_findings_compare(run->trace, run->filter, &baseline, baseline_filter, notes, run->task, error);
    if (findings == NULL)
        return FALSE;
    for (guint i = 0; i < notes->len; i++)
        tl_run_warn("%s", (const char *)notes->pdata[i]);
    if (findings->len == 0)
        tl_run_tell(_("Nothing got notably worse than in the baseline."));
    g_autoptr(TlTable) table = tl_findings_new_table(findings, run->trace, run->filter, &baseline);
    g_autoptr(TlRowSource) source = tl_table_source_new(run->trace, table);
    run->query.per_second = run->query.per_request = FALSE;
    return tl_table_verb_print_source(run, source, on_rows, error);
}

const TlVerb tl_verb_findings = {
    .table = &tl_findings_table,
    .run = run_findings,
};
