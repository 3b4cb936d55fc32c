#include "analysis/registry.h"
#include "cli/verb.h"
#include "query/sql/sql.h"

static gboolean run_tables(TlRun *run, GError **error)
{
    g_autoptr(TlTable) columns = tl_run_check_operands(run, 0, 0, error) ? tl_sql_list_columns(tl_tables, error) : NULL;
    return columns != NULL && tl_run_print_table(run, columns, error);
}

const TlVerb tl_verb_tables = {
    .name = "tables",
    .operands = "",
    .summary = N_("List the tables of sql, with their columns and types"),
    .flags = TL_VERB_PRINTS,
    .run = run_tables,
};
