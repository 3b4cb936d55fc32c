#include "cli/filter-options.h"
#include "cli/table-options.h"
#include "cli/table-verb.h"
#include "query/events/event-detail.h"
#include "query/events/event-source.h"
#include "query/events/event-table.h"
#include "query/events/export.h"
#include "query/rows/histogram.h"
#include "query/rows/statistics.h"

#define DEFAULT_BUCKETS 100
#define HISTOGRAM_SERIES 32
#define DUMPED_AT_ONCE 1024

static gboolean count_only, histogram_wanted, stats_wanted, dump_wanted, list_wanted;
static char *buckets_text, *zero, *view_name;
static guint64 n_buckets = DEFAULT_BUCKETS;

static const GOptionEntry options[] = {
    {"count", 0, 0, G_OPTION_ARG_NONE, &count_only, N_("Print just the number of all matching events, or of groups"),
     NULL},
    {"list-columns", 0, 0, G_OPTION_ARG_NONE, &list_wanted, N_("List the columns that the chosen types have"), NULL},
    {"stats", 0, 0, G_OPTION_ARG_NONE, &stats_wanted, N_("Sum up the numeric columns"), NULL},
    {"histogram", 0, 0, G_OPTION_ARG_NONE, &histogram_wanted, N_("Count the events over time"), NULL},
    {"buckets", 0, 0, G_OPTION_ARG_FILENAME, &buckets_text, N_("The histogram's number of rows; 100 by default"), "N"},
    {"dump", 0, 0, G_OPTION_ARG_NONE, &dump_wanted, N_("Print each event in full, with its bytes"), NULL},
    {"zero", 0, 0, G_OPTION_ARG_FILENAME, &zero, N_("Count Time MSec from this time"), "TIME"},
    {"save-view", 0, 0, G_OPTION_ARG_FILENAME, &view_name,
     N_("Also save these choices, for --view and the window; --overwrite replaces"), "NAME"},
    {NULL},
};

/* What was asked for. */
typedef struct {
    TlRun *run;
    TlSavedView *view;
    TlTimeStyle style;
    TlEventColumns *columns;
    TlRowSet *rows;
    TlInputPlace place;
} Job;

static gboolean check_view_name(const TlRun *run, GError **error)
{
    if (view_name == NULL || run->overwrite)
        return TRUE;
    g_auto(GStrv) names = tl_saved_view_list();
    return !g_strv_contains((const char *const *)names, view_name) ||
           tl_fail(error, TL_ERROR_IO, _("A view is saved as “%s” already; --overwrite replaces it"), view_name);
}

static gboolean refuse_idle(const char *option, const char *output, GError **error)
{
    return tl_fail(error, TL_ERROR_USAGE, _("%s has no effect with %s"), option, output);
}

static gboolean asks_for_groups(const TlRun *run)
{
    return run->query.group_by != NULL || run->query.measure != NULL || run->query.per_second ||
           run->query.per_request || tl_table_options_has_baseline();
}

/* Refuses what the chosen output would ignore. A saved view keeps the columns and the order for another time. */
static gboolean check_effects(const TlRun *run, GError **error)
{
    const char *fixed = histogram_wanted ? "--histogram" : list_wanted ? "--list-columns" : NULL;
    const char *summed = asks_for_groups(run) ? "--group-by" : fixed;
    if (run->query.sort != NULL && view_name == NULL && (fixed != NULL || stats_wanted))
        return refuse_idle("--sort", stats_wanted ? "--stats" : fixed, error);
    if (run->query.columns != NULL && view_name == NULL && (fixed != NULL || dump_wanted))
        return refuse_idle("--columns", dump_wanted ? "--dump" : fixed, error);
    if (zero != NULL && summed != NULL)
        return refuse_idle("--zero", summed, error);
    if (zero != NULL && !stats_wanted && run->format == TL_FORMAT_JSONL)
        return tl_fail(error, TL_ERROR_USAGE, _("--zero has no effect on JSON lines: time_ms counts from the start"));
    return TRUE;
}

static gboolean check_events(TlRun *run, GError **error)
{
    if ((count_only || asks_for_groups(run)) + histogram_wanted + stats_wanted + dump_wanted + list_wanted > 1)
        return tl_fail(error, TL_ERROR_USAGE,
                       _("--histogram, --stats, --dump and --list-columns go neither together nor with --count, "
                         "--group-by, --measure, --baseline or --per-second"));
    if (buckets_text != NULL && !histogram_wanted)
        return tl_fail(error, TL_ERROR_USAGE, _("--buckets needs --histogram"));
    if (dump_wanted && run->format != TL_FORMAT_TABLE)
        return tl_fail(error, TL_ERROR_USAGE, _("--dump prints plain text, and neither CSV nor JSON"));
    return check_effects(run, error) &&
           tl_run_read_number("--buckets", buckets_text, 1, TL_MAX_BUCKETS, &n_buckets, error) &&
           check_view_name(run, error);
}

static TlSavedView *dup_view(const TlRun *run)
{
    TlSavedView *view = tl_saved_view_copy(tl_filter_options_get_view());
    view->filter->start = run->filter->start;
    view->filter->end = run->filter->end;
    /* A saved order is of other rows than these. */
    if (run->query.group_by != NULL)
        g_clear_pointer(&view->sort, g_free);
    if (!asks_for_groups(run))
        tl_filter_options_override(&view->columns, run->query.columns);
    tl_filter_options_override(&view->sort, run->query.sort);
    tl_filter_options_override(&view->group_by, run->query.group_by);
    tl_filter_options_override(&view->measure, run->query.measure);
    return view;
}

static gboolean write_count(const Job *job, guint64 count, GError **error)
{
    g_autofree char *line = g_strdup_printf("%" G_GUINT64_FORMAT "\n", count);
    return tl_output_write(job->run->fd, job->run->output_name, line, strlen(line), error);
}

/* Takes the table, which is NULL after a failure. */
static gboolean write_table(const Job *job, TlTable *made, GError **error)
{
    g_autoptr(TlTable) table = made;
    if (table != NULL)
        tl_table_truncate(table, (guint)MIN(job->run->query.limit, G_MAXUINT));
    return table != NULL && tl_run_print_table(job->run, table, error);
}

static TlTable *list_columns(const Job *job)
{
    g_auto(GStrv) names = tl_event_columns_list(job->run->trace, job->run->filter);
    TlTable *table = tl_table_new(&(TlTableColumn){"name", N_("Name"), TL_CELL_TEXT}, 1);
    for (guint i = 0; names[i] != NULL; i++)
        tl_table_add_row(table, i, (TlCell[]){tl_cell_text(names[i])});
    return table;
}

static gboolean write_histogram(const Job *job, GError **error)
{
    g_autoptr(TlHistogram) histogram =
        tl_histogram_new(job->rows, TL_NO_TIME, TL_NO_TIME, (guint)n_buckets, HISTOGRAM_SERIES, job->run->task, error);
    return histogram != NULL && write_table(job, tl_histogram_new_table(histogram, job->run->trace), error);
}

static gboolean write_groups(const Job *job, TlFilter *filter, GError **error)
{
    TlRun run = *job->run;
    run.filter = filter;
    run.query.sort = job->view->sort;
    run.query.measure = job->view->measure;
    run.query.group_by = job->view->group_by;
    if (tl_input_is_blank(run.query.group_by) && tl_input_is_blank(run.query.measure))
        run.query.group_by = "\"Event Name\"";
    g_autoptr(TlResult) groups = tl_table_verb_query(&run, &tl_events_by_field_table, error);
    if (groups == NULL)
        return FALSE;
    tl_run_begin_output(&run);
    return count_only ? write_count(job, tl_result_get_total(groups), error)
                      : tl_result_write(groups, run.format, run.fd, run.output_name, run.task, error);
}

static gboolean write_dumps(Job *job, GError **error)
{
    const TlTask *task = job->run->task;
    guint64 limit = job->run->query.limit;
    const char *order = tl_input_is_blank(job->view->group_by) ? job->view->sort : NULL;
    g_autoptr(TlRowSet) rows = tl_row_set_sort_top(job->rows, order, limit, &job->place, task, error);
    if (rows == NULL)
        return FALSE;
    g_autoptr(TlEventReader) reader = tl_event_reader_new(job->run->trace);
    guint64 total = MIN(tl_row_set_get_count(rows), limit), positions[DUMPED_AT_ONCE];
    for (guint64 row = 0; row < total; row++) {
        if (!tl_task_step(task, row, total, error) ||
            (row % DUMPED_AT_ONCE == 0 &&
             !tl_row_set_read_positions(rows, row, MIN(total - row, DUMPED_AT_ONCE), positions, task, error)))
            return FALSE;
        if (!tl_event_reader_seek(reader, positions[row % DUMPED_AT_ONCE], TL_BLOCK_ALL))
            continue;
        g_autoptr(TlEventDetail) detail = tl_event_detail_new(reader, &job->style);
        g_autofree char *dump = tl_event_detail_dup_dump(detail);
        g_autofree char *text = g_strconcat(row > 0 ? "\n" : "", dump, NULL);
        if (!tl_output_write(job->run->fd, job->run->output_name, text, strlen(text), error))
            return FALSE;
    }
    return TRUE;
}

static gboolean write_result(Job *job, GError **error)
{
    if (list_wanted)
        return write_table(job, list_columns(job), error);
    if (histogram_wanted)
        return write_histogram(job, error);
    if (stats_wanted)
        return write_table(job, tl_statistics_new_table(job->rows, job->columns, job->run->task, error), error);
    if (dump_wanted)
        return write_dumps(job, error);
    if (count_only)
        return write_count(job, tl_row_set_get_count(job->rows), error);
    TlExport export = {job->rows, job->columns, job->run->format, job->run->query.limit, job->view->sort};
    return tl_export_write(&export, job->run->fd, job->run->output_name, job->run->task, error);
}

/* Finds a slip in --sort before a long scan does. */
static gboolean check_sort(Job *job, GError **error)
{
    if (!tl_input_is_blank(job->view->group_by))
        return TRUE;
    g_autoptr(GArray) descending = g_array_new(FALSE, FALSE, sizeof(gboolean));
    g_autoptr(TlRowSource) events = tl_event_source_new_for_names(job->run->trace, NULL);
    g_autoptr(GPtrArray) columns =
        tl_row_source_parse_columns(events, &(TlInput){TL_INPUT_SORT, job->view->sort, &job->place}, descending, error);
    return columns != NULL;
}

static gboolean read_style(Job *job, GError **error)
{
    job->style.zone = job->view->zone;
    if (tl_input_is_blank(zero) ||
        tl_time_input_parse(job->run->trace, &(TlInput){TL_INPUT_NONE, zero}, job->style.zone, &job->style.zero, error))
        return TRUE;
    g_prefix_error(error, "--zero: ");
    return FALSE;
}

static gboolean run_job(Job *job, GError **error)
{
    TlRun *run = job->run;
    g_autoptr(TlFilter) filter = tl_filter_copy(run->filter);
    g_autofree char *query = tl_event_columns_dup_query(run->query.columns);
    tl_filter_add_query(filter, query);
    gboolean is_other_output = list_wanted || histogram_wanted || stats_wanted || dump_wanted;
    if (asks_for_groups(run) || (!is_other_output && !tl_input_is_blank(job->view->group_by)))
        return write_groups(job, filter, error);

    if (!read_style(job, error) || !check_sort(job, error))
        return FALSE;
    g_autoptr(TlEventColumns) columns = job->columns =
        tl_event_columns_new(run->trace, run->filter, job->view->columns, &job->style, &job->place, error);
    g_autoptr(TlRowSet) rows = job->rows =
        columns != NULL ? tl_row_set_new(run->trace, filter, &job->place, run->task, error) : NULL;
    if (rows == NULL)
        return FALSE;
    tl_run_begin_output(run);
    return write_result(job, error);
}

static gboolean run_events(TlRun *run, GError **error)
{
    g_autoptr(TlSavedView) view = dup_view(run);
    Job job = {.run = run, .view = view};
    if (!run_job(&job, error))
        return tl_filter_options_blame(&job.place, error);
    return view_name == NULL || tl_saved_view_save(view, view_name, run->overwrite, error);
}

const TlVerb tl_verb_events = {
    .name = "events",
    .operands = "FILE...",
    .summary = N_("List, count, sort, group or export events"),
    .description = N_("A query compares fields, as in --where 'customer == \"Zoë\" && DURATION_MSEC > 1,500'."),
    .flags = TL_VERB_READS | TL_VERB_TABLE,
    .options = options,
    .check = check_events,
    .run = run_events,
};
