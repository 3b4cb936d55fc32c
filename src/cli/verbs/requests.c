#include "analysis/requests/groups.h"
#include "analysis/requests/list.h"
#include "analysis/requests/step-tables.h"
#include "cli/filter-options.h"
#include "cli/verb.h"

static char *group_by, *sort, *limit_text;
static guint64 limit = G_MAXUINT64;
static gboolean waterfall, calls, descending;

static const char *const groupings[] = {
    [TL_REQUESTS_BY_URL] = "url", [TL_REQUESTS_BY_MACHINE] = "machine", [TL_REQUESTS_BY_CAUSE] = "cause", NULL};

static const GOptionEntry options[] = {
    {"group-by", 0, 0, G_OPTION_ARG_FILENAME, &group_by,
     N_("Give counts and percentiles for each URL, machine or cause"), "url|machine|cause"},
    {"sort", 0, 0, G_OPTION_ARG_FILENAME, &sort, N_("Sort by this column; -NAME for descending"), "NAME"},
    {"limit", 0, 0, G_OPTION_ARG_FILENAME, &limit_text, N_("Give at most this many requests or groups"), "N"},
    {"waterfall", 0, 0, G_OPTION_ARG_NONE, &waterfall, N_("List the steps of each request"), NULL},
    {"calls", 0, 0, G_OPTION_ARG_NONE, &calls, N_("List SQL commands and outgoing calls, in requests or not"), NULL},
    {NULL},
};

/* -NAME, NAME:desc or NAME:asc, as for events. It leaves the name alone in `sort`. */
static void take_direction(void)
{
    char *colon = strrchr(sort, ':');
    descending = colon != NULL && g_ascii_strcasecmp(colon, ":desc") == 0;
    if (descending || (colon != NULL && g_ascii_strcasecmp(colon, ":asc") == 0))
        *colon = '\0';
    if (sort[0] == '-') {
        descending = TRUE;
        memmove(sort, sort + 1, strlen(sort));
    }
}

static gboolean refuse_sort(GError **error)
{
    return tl_fail(error, TL_ERROR_USAGE, _("--sort: there is no column “%s”"), sort);
}

static gboolean check_requests(TlRun *run, GError **error)
{
    if (group_by != NULL && !g_strv_contains(groupings, group_by))
        return tl_fail(error, TL_ERROR_USAGE, _("--group-by takes url, machine or cause"));
    if ((group_by != NULL) + waterfall + calls > 1)
        return tl_fail(error, TL_ERROR_USAGE, _("Give only one of --group-by, --waterfall and --calls"));
    if (calls && (sort != NULL || limit_text != NULL))
        return tl_fail(error, TL_ERROR_USAGE, _("To sort or limit calls, use SQL on the table calls"));
    if (!tl_run_read_number("--limit", limit_text, 0, G_MAXUINT64, &limit, error))
        return FALSE;
    if (sort != NULL)
        take_direction();
    return sort == NULL || group_by != NULL || tl_requests_find_column(sort) >= 0 || refuse_sort(error);
}

static gboolean print_groups(TlRun *run, const TlRequests *requests, const GArray *numbers, GError **error)
{
    TlRequestGrouping grouping = 0;
    while (!g_str_equal(groupings[grouping], group_by))
        grouping++;
    g_autoptr(TlTable) table =
        tl_requests_group(requests, &(TlRequestQuery){run->filter}, numbers, grouping, run->task, error);
    TlRequestTotals totals;
    if (table == NULL ||
        !tl_requests_sum(requests, (const guint32 *)numbers->data, numbers->len, &totals, run->task, error))
        return FALSE;
    if (totals.lacks_statuses)
        tl_run_tell("%s", tl_request_totals_explain_unknown(requests, &totals));
    if (sort != NULL && tl_table_find_column(table, sort) < 0)
        return refuse_sort(error);
    if (sort != NULL)
        tl_table_sort(table, (guint)tl_table_find_column(table, sort), descending);
    tl_table_truncate(table, (guint)MIN(limit, tl_table_get_n_rows(table)));
    return tl_run_print_table(run, table, error);
}

static gboolean print_rows(TlRun *run, const TlRequests *requests, const GArray *numbers, GError **error)
{
    g_autoptr(TlRequestReader) reader = tl_request_reader_new(run->trace, run->task, error);
    if (reader == NULL)
        return FALSE;
    TlTableColumn columns[TL_N_REQUEST_COLUMNS];
    tl_requests_get_columns(requests, columns);
    g_autoptr(TlTableOutput) output = tl_run_new_output(run, columns, TL_N_REQUEST_COLUMNS);
    for (guint i = 0; i < numbers->len; i++) {
        const TlCell *cells = tl_request_reader_read(reader, g_array_index(numbers, guint32, i), error);
        if (cells == NULL || !tl_task_check(run->task, error) || !tl_table_output_add_row(output, cells, error))
            return FALSE;
    }
    return tl_table_output_finish(output, error);
}

static gboolean print_step(guint32 request, const TlCell *cells, gpointer output, GError **error)
{
    return tl_table_output_add_row(output, cells, error);
}

static gboolean print_steps(TlRun *run, const TlRequests *requests, const GArray *numbers, GError **error)
{
    guint n_columns;
    const TlTableColumn *columns = tl_steps_get_columns(&n_columns);
    g_autoptr(TlTableOutput) output = tl_run_new_output(run, columns, n_columns);
    return (calls ? tl_calls_read(run->trace, run->filter, print_step, output, run->task, error)
                  : tl_steps_read(requests, (const guint32 *)numbers->data, numbers->len, print_step, output, run->task,
                                  error)) &&
           tl_table_output_finish(output, error);
}

static gboolean run_requests(TlRun *run, GError **error)
{
    const TlRequests *requests = tl_requests_get(run->trace, run->task, error);
    if (requests == NULL)
        return FALSE;
    if (calls)
        return print_steps(run, requests, NULL, error);
    TlInputPlace place = {0};
    g_autoptr(GArray) numbers =
        tl_requests_select(run->trace, &(TlRequestQuery){run->filter}, &place, run->task, error);
    if (numbers == NULL)
        return tl_filter_options_blame(&place, error);
    if (tl_requests_get_count(requests) == 0)
        tl_run_tell(_("%s --calls lists SQL commands and HTTP calls made outside requests"),
                    tl_requests_explain_none(run->trace));
    else if (tl_requests_lacks_events(requests))
        tl_run_warn(_("This saved selection lacks some of the trace's events, so requests may be absent and causes "
                      "may differ from those in the original trace"));
    if (group_by != NULL)
        return print_groups(run, requests, numbers, error);
    if (sort != NULL && !tl_requests_sort(run->trace, numbers, (TlRequestColumn)tl_requests_find_column(sort),
                                          descending, run->task, error))
        return FALSE;
    g_array_set_size(numbers, (guint)MIN(limit, numbers->len));
    return waterfall ? print_steps(run, requests, numbers, error) : print_rows(run, requests, numbers, error);
}

const TlVerb tl_verb_requests = {
    .name = "requests",
    .operands = "FILE...",
    .summary = N_("List web requests, each with the reason that it took its time"),
    .description =
        N_("--where takes the columns of the rows, as in 'duration_ms > 1000 && status >= 500'. --text is "
           "sought in method, URL, status and cause. --start and --end keep the requests that overlap them."),
    .flags = TL_VERB_READS | TL_VERB_OWN_QUERY,
    .options = options,
    .check = check_requests,
    .run = run_requests,
};
