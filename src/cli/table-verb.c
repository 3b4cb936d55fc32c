#include "cli/table-verb.h"

#include "analysis/baseline.h"
#include "analysis/table-query.h"
#include "cli/filter-options.h"
#include "cli/table-options.h"

static gboolean print_result(TlRun *run, TlResult *result, GError **error)
{
    tl_run_begin_output(run);
    return tl_result_write(result, run->format, run->fd, run->output_name, run->task, error);
}

static void print_remarks(const GPtrArray *warnings, const GPtrArray *notes)
{
    for (guint i = 0; i < warnings->len; i++)
        tl_run_warn("%s", (const char *)warnings->pdata[i]);
    for (guint i = 0; i < notes->len; i++)
        tl_run_tell("%s", (const char *)notes->pdata[i]);
}

void tl_table_verb_explain(TlRun *run, const TlTableDefinition *table)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    tl_table_explain(table, run->trace, warnings, notes);
    print_remarks(warnings, notes);
}

TlTrace *tl_table_verb_open_baseline(TlRun *run, TlFilter **filter, GError **error)
{
    g_autoptr(TlFilter) own = tl_filter_copy(run->filter);
    TlTrace *trace = tl_table_options_open_baseline(run, own, error);
    if (trace == NULL)
        return NULL;
    const char *process = tl_table_options_get_baseline_process();
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    *filter = tl_baseline_dup_filter(&(TlBaseline){trace, own->start, own->end}, run->trace, run->filter,
                                     process == NULL ? notes : NULL);
    tl_filter_options_override(&(*filter)->process, process);
    for (guint i = 0; i < notes->len; i++)
        tl_run_warn("%s", (const char *)notes->pdata[i]);
    return trace;
}

TlResult *tl_table_verb_query(TlRun *run, const TlTableDefinition *table, GError **error)
{
    g_autoptr(TlFilter) baseline_filter = NULL;
    g_autoptr(TlTrace) baseline = NULL;
    if (tl_table_options_has_baseline() &&
        (baseline = tl_table_verb_open_baseline(run, &baseline_filter, error)) == NULL)
        return NULL;

    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    TlTableQuery query = {table, run->trace, run->filter, run->query, baseline, baseline_filter, warnings, notes};
    TlInputPlace place = {0};
    TlResult *result = tl_table_query_run(&query, &place, run->task, error);
    if (result != NULL)
        print_remarks(warnings, notes);
    else
        tl_filter_options_blame(&place, error);
    return result;
}

gboolean tl_table_verb_print(TlRun *run, const TlTableDefinition *table, GError **error)
{
    g_autoptr(TlResult) result = tl_table_verb_query(run, table, error);
    return result != NULL && print_result(run, result, error);
}

gboolean tl_table_verb_print_source(TlRun *run, TlRowSource *source, const char *where, GError **error)
{
    TlInputPlace place = {0};
    g_autoptr(TlRowSet) rows = tl_row_set_select(source, where, &place, run->task, error);
    g_autoptr(TlResult) result = rows != NULL ? tl_query_run(rows, &run->query, &place, run->task, error) : NULL;
    return result != NULL ? print_result(run, result, error) : tl_filter_options_blame(&place, error);
}

static gboolean run_table(TlRun *run, GError **error)
{
    return tl_table_verb_print(run, run->verb->table, error);
}

TlVerb tl_table_verb_make(const TlTableDefinition *table, const TlVerb *additions)
{
    return (TlVerb){
        .name = table->name,
        .operands = "FILE...",
        .summary = table->summary,
        .description = table->description,
        .flags = TL_VERB_READS | TL_VERB_OWN_QUERY | TL_VERB_TABLE,
        .table = table,
        .options = additions->options,
        .check = additions->check,
        .run = additions->run != NULL ? additions->run : run_table,
    };
}
