/* What `requests` adds to the verb of its table: the steps or the calls of the chosen requests. */
#include "analysis/requests/list.h"
#include "analysis/requests/step-tables.h"
#include "cli/filter-options.h"
#include "cli/table-options.h"
#include "cli/table-verb.h"

static gboolean waterfall, calls;

static const GOptionEntry options[] = {
    {"waterfall", 0, 0, G_OPTION_ARG_NONE, &waterfall, N_("List the steps of each request"), NULL},
    {"calls", 0, 0, G_OPTION_ARG_NONE, &calls, N_("List SQL commands and outgoing calls, in requests or not"), NULL},
    {NULL},
};

static gboolean check_requests(TlRun *run, GError **error)
{
    TlQuery *query = &run->query;
    gboolean sums = query->group_by != NULL || query->measure != NULL || tl_table_options_has_baseline();
    if (waterfall && calls)
        return tl_fail(error, TL_ERROR_USAGE, _("Give only one of --waterfall and --calls"));
    if ((waterfall || calls) && (sums || query->per_second))
        return tl_fail(error, TL_ERROR_USAGE, _("To group or compare these rows, use the verb %s"),
                       calls ? tl_calls_table.name : tl_request_steps_table.name);
    if (!sums && !calls && query->sort != NULL &&
        g_regex_match_simple("^(-duration_ms|duration_ms:desc)$", query->sort, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        query->sort = TL_SLOWEST_REQUESTS_FIRST;
    return TRUE;
}

/* The order and the limit are those of the requests. */
static TlRowSource *open_waterfalls(TlRun *run, TlInputPlace *place, GError **error)
{
    g_autoptr(TlRowSet) rows = tl_table_select(&tl_requests_table, run->trace, run->filter, place, run->task, error);
    g_autoptr(GArray) numbers = rows != NULL ? tl_requests_dup_numbers(rows, run->query.sort, run->task, error) : NULL;
    if (numbers == NULL)
        return NULL;
    g_array_set_size(numbers, (guint)MIN(run->query.limit, numbers->len));
    run->query = (TlQuery){.columns = run->query.columns};
    tl_table_verb_explain(run, &tl_requests_table);
    return tl_request_steps_new_source(run->trace, numbers, run->task, error);
}

static gboolean run_requests(TlRun *run, GError **error)
{
    if (!waterfall && !calls) {
        if (!tl_table_verb_print(run, &tl_requests_table, error))
            return FALSE;
        if (tl_requests_get_count(tl_requests_peek(run->trace)) == 0)
            tl_run_tell(_("--calls lists SQL commands and HTTP calls made outside requests"));
        return TRUE;
    }
    /* Unlike the verb `calls`, this gives the whole query to the requests. */
    TlInputPlace place = {0};
    g_autoptr(TlRowSource) source = calls ? tl_calls_table.open(run->trace, run->filter, &place, run->task, error)
                                          : open_waterfalls(run, &place, error);
    return source != NULL ? tl_table_verb_print_source(run, source, NULL, error)
                          : tl_filter_options_blame(&place, error);
}

const TlVerb tl_verb_requests = {
    .table = &tl_requests_table,
    .options = options,
    .check = check_requests,
    .run = run_requests,
};
