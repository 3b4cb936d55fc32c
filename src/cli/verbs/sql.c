#include "query/sql/sql.h"
#include "analysis/registry.h"
#include "cli/verb.h"

static void warn_of_rows(const TlSql *sql)
{
    g_autoptr(GPtrArray) warnings = tl_sql_dup_warnings(sql);
    for (guint i = 0; i < warnings->len; i++)
        tl_run_warn("%s", (const char *)warnings->pdata[i]);
}

static gboolean run_sql(TlRun *run, GError **error)
{
    g_autoptr(TlSql) sql = tl_sql_new(run->trace, tl_tables, run->filter, run->argument, NULL, run->task, error);
    if (sql == NULL)
        return FALSE;
    guint n_columns;
    const TlTableColumn *columns = tl_sql_get_columns(sql, &n_columns);
    g_autoptr(TlTableOutput) output = tl_run_new_output(run, columns, n_columns);
    for (const TlCell *cells; tl_sql_step(sql, &cells, error);) {
        if (cells == NULL) {
            warn_of_rows(sql);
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
    .flags = TL_VERB_READS | TL_VERB_ARGUMENT | TL_VERB_OUTPUT,
    .run = run_sql,
};
