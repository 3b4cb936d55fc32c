/* What `requests` adds to the verb of its table: the steps, the calls or the contrast of the chosen requests. */
#include "analysis/requests/list.h"
#include "analysis/requests/routes/contrast.h"
#include "analysis/requests/step-tables.h"
#include "cli/filter-options.h"
#include "cli/table-options.h"
#include "cli/table-verb.h"
#include "query/engine/table-source.h"

static gboolean waterfall, calls, contrast;

static const GOptionEntry options[] = {
    {"waterfall", 0, 0, G_OPTION_ARG_NONE, &waterfall, N_("List the steps of each request"), NULL},
    {"calls", 0, 0, G_OPTION_ARG_NONE, &calls, N_("List SQL commands and outgoing calls, in requests or not"), NULL},
    {"contrast", 0, 0, G_OPTION_ARG_NONE, &contrast,
     N_("List what sets each route's slow requests apart from its typical ones"), NULL},
    {NULL},
};

static gboolean check_requests(TlRun *run, GError **error)
{
    TlQuery *query = &run->query;
    gboolean sums = query->group_by != NULL || query->measure != NULL || tl_table_options_has_baseline();
    gboolean is_scaled = query->per_second || query->per_request;
    if (waterfall && calls)
        return tl_fail(error, TL_ERROR_USAGE, _("Give only one of --waterfall and --calls"));
    if (contrast && (waterfall || calls || sums || is_scaled))
        return tl_fail(error, TL_ERROR_USAGE,
                       _("--contrast cannot be combined with --waterfall, --calls, grouping or a baseline"));
    if ((waterfall || calls) && (sums || is_scaled))
        return tl_fail(error, TL_ERROR_USAGE, _("To group or compare these rows, use the verb %s"),
                       calls ? tl_calls_table.name : tl_request_steps_table.name);
    if (!sums && !calls && !contrast && query->sort != NULL &&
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

/* The filter chooses the requests. The order, the limit and the columns are those of the differences. */
static gboolean print_contrast(TlRun *run, GError **error)
{
    TlInputPlace place = {0};
    g_autoptr(GArray) numbers =
        tl_requests_select(run->trace, &(TlRequestQuery){run->filter}, &place, run->task, error);
    if (numbers == NULL)
        return tl_filter_options_blame(&place, error);
    g_autofree char *note = NULL;
    g_autoptr(TlTable) table = tl_requests_contrast(run->trace, numbers, &note, run->task, error);
    if (table == NULL)
        return FALSE;
    tl_table_verb_explain(run, &tl_requests_table);
    if (note != NULL)
        tl_run_tell("%s", note);
    g_autoptr(TlRowSource) source = tl_table_source_new(run->trace, table);
    return tl_table_verb_print_source(run, source, NULL, error);
}

static gboolean run_requests(TlRun *run, GError **error)
{
    if (contrast)
        return print_contrast(run, error);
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
