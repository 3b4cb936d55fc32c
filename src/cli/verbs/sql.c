#include "analysis/registry.h"
#include "cli/verb.h"

static gboolean run_sql(TlRun *run, GError **error)
{
    g_autoptr(TlSql) sql =
        tl_sql_new(run->trace, tl_analysis_tables, run->filter, run->argument, NULL, run->task, error);
    if (sql == NULL)
        return FALSE;
    guint n_columns;
    const TlTableColumn *columns = tl_sql_get_columns(sql, &n_columns);
    g_autoptr(TlTableOutput) output = tl_run_new_output(run, columns, n_columns);
    for (const TlCell *cells; tl_sql_step(sql, &cells, error);) {
        if (cells == NULL) {
            tl_run_explain_schedule(run, FALSE);
            return tl_table_output_finish(output, error);
        }
        if (!tl_table_output_add_row(output, cells, error))
            break;
    }
    return FALSE;
}

const TlVerb tl_verb_sql = {
    .name = "sql",
    .operands = "FILE... QUERY",
    .summary = N_("Run a SELECT statement over the trace"),
    .description = N_("The main table is events, whose payload fields are columns too:\n"
                      "  SELECT customer, count(*) FROM events WHERE name = 'Shop/Order/Start' GROUP BY 1"),
    .flags = TL_VERB_READS | TL_VERB_ARGUMENT,
    .run = run_sql,
};
