#include "analysis/findings/search.h"

#include "analysis/excerpt.h"
#include "analysis/findings/threshold-resources.h"
#include "analysis/findings/wording.h"
#include "analysis/table-query.h"
#include "base/text.h"
#include "facts/coverage.h"
#include "query/filter/process-filter.h"

#include <math.h>

#define THRESHOLDS "/org/tracelark/Tracelark/findings/thresholds.ini"
#define LONGEST_VALUE 120

typedef struct {
    GKeyFile *file;
    GStrv recorders;
} Thresholds;

static gpointer load_thresholds(gpointer data)
{
    Thresholds *thresholds = data;
    g_autoptr(GError) error = NULL;
    tl_thresholds_register_resource();
    g_autoptr(GBytes) text = g_resources_lookup_data(THRESHOLDS, 0, NULL);
    thresholds->file = g_key_file_new();
    if (!g_key_file_load_from_bytes(thresholds->file, text, G_KEY_FILE_NONE, &error))
        g_error("%s: %s", THRESHOLDS, error->message);
    thresholds->recorders = g_key_file_get_string_list(thresholds->file, "all", "recorders", NULL, NULL);
    return thresholds;
}

static const Thresholds *get_thresholds(void)
{
    static GOnce once = G_ONCE_INIT;
    static Thresholds thresholds;
    return g_once(&once, load_thresholds, &thresholds);
}

double tl_threshold_get(const char *group, const char *key, double fallback)
{
    GKeyFile *file = get_thresholds()->file;
    g_assert(g_key_file_has_group(file, group));
    return g_key_file_has_key(file, group, key, NULL) ? g_key_file_get_double(file, group, key, NULL) : fallback;
}

TlSeverity tl_threshold_rate(const char *group, double figure, guint64 count)
{
    if ((double)count < tl_threshold_get(group, "count", 1))
        return TL_SEVERITY_NONE;
    if (figure >= tl_threshold_get(group, "problem", INFINITY))
        return TL_SEVERITY_PROBLEM;
    return figure >= tl_threshold_get(group, "note", INFINITY) ? TL_SEVERITY_NOTE : TL_SEVERITY_NONE;
}

TlSeverity tl_search_rate_share(const TlSearch *search, const char *group, gint64 time, gint64 covered)
{
    TlCoverage coverage = tl_coverage_without_sources(search->trace, TL_SOURCE_LOGS);
    gint64 traced = tl_coverage_get_time(&coverage, search->range.start, search->range.end);
    if (covered <= 0 ||
        (double)time < tl_threshold_get(group, "least_ms", tl_threshold_get("all", "least_ms", 0)) * 1e6 ||
        100.0 * (double)time < tl_threshold_get("all", "least_share_of_trace", 0) * (double)traced)
        return TL_SEVERITY_NONE;
    return tl_threshold_rate(group, 100.0 * (double)time / (double)covered, 1);
}

gboolean tl_process_is_overhead(const TlProcess *process)
{
    return process->pid == 0 ||
           (process->name != NULL && g_strv_contains((const char *const *)get_thresholds()->recorders, process->name));
}

gboolean tl_search_includes(const TlSearch *search, guint32 process)
{
    return process != 0 && search->processes[process] &&
           !tl_process_is_overhead(tl_catalog_get_process(tl_trace_get_catalog(search->trace), process));
}

gint64 tl_search_get_covered(const TlSearch *search, guint32 process, TlEventKinds events)
{
    TlCoverage coverage = tl_coverage_of_process_events(search->trace, process, events);
    return tl_coverage_get_time(&coverage, search->range.start, search->range.end);
}

TlFinding *tl_search_add(TlSearch *search, const char *kind, TlSeverity severity, guint32 process, const char *format,
                         ...)
{
    va_list arguments;
    va_start(arguments, format);
    TlFinding finding = {kind,          severity, g_strdup_vprintf(format, arguments), TL_NO_TIME,
                         search->range, process,  .baseline_cost = TL_NO_TIME};
    va_end(arguments);
    g_array_append_val(search->findings, finding);
    return &g_array_index(search->findings, TlFinding, search->findings->len - 1);
}

void tl_finding_add_sentence(TlFinding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments), *before = finding->summary;
    va_end(arguments);
    finding->summary = g_strjoin(" ", before, sentence, NULL);
}

void tl_finding_add_condition(TlFinding *finding, const char *key, const char *text)
{
    g_autofree char *before = finding->evidence.where;
    GString *where = g_string_new(before);
    tl_cell_append_query(g_string_append(where, before != NULL ? " && " : ""), &(TlCell){TL_CELL_TEXT, .text = text},
                         key);
    finding->evidence.where = g_string_free(where, FALSE);
}

const char *tl_search_keep(TlSearch *search, char *text)
{
    g_ptr_array_add(search->texts, text);
    return text;
}

gint64 tl_table_get_number(const TlTable *table, guint row, const char *key)
{
    TlCell cell = tl_table_find_cell(table, row, key);
    long double number;
    return tl_cell_get_number(&cell, &number) && number > G_MININT64 ? (gint64)MIN(number, G_MAXINT64) : 0;
}

/* `process` is 0 for all that pass the filter. NULL if the trace lacks the table, or after an error. */
static TlTable *run_query(TlSearch *search, const TlRowChoice *rows, guint32 process, const TlQuery *query)
{
    if (search->error != NULL || !tl_table_is_available(rows->table, search->trace))
        return NULL;
    g_autoptr(TlFilter) filter = tl_filter_copy(search->filter);
    tl_filter_add_query(filter, rows->where);
    if (process != 0)
        tl_filter_set_process(filter, search->trace, process);
    TlTableQuery asked = {.table = rows->table, .trace = search->trace, .filter = filter, .query = *query};
    g_autoptr(TlResult) result = tl_table_query_run(&asked, NULL, search->task, &search->error);
    if (result == NULL)
        return NULL;
    return tl_result_read(result, 0, (guint)MIN(tl_result_get_count(result), G_MAXUINT), search->task, &search->error);
}

/* Rows name their process by name, id and machine. If several processes share those, the first stands for them all. */
static void find_process(const TlSearch *search, const TlTable *groups, guint row, TlEventKinds events,
                         TlProcessTotal *total)
{
    const TlCatalog *catalog = tl_trace_get_catalog(search->trace);
    const char *name = tl_table_find_cell(groups, row, "process").text,
               *machine = tl_table_find_cell(groups, row, "machine").text;
    gint64 pid = tl_table_get_number(groups, row, "pid");
    for (guint32 i = 1; i < catalog->processes->len; i++) {
        const TlProcess *process = tl_catalog_get_process(catalog, i);
        const char *own_machine = tl_catalog_get_source(catalog, process->source)->machine;
        if (process->pid != pid || g_strcmp0(process->name, name) != 0 || !tl_search_includes(search, i) ||
            (machine != NULL && own_machine != NULL && !g_str_equal(machine, own_machine)))
            continue;
        total->process = total->process != 0 ? total->process : i;
        total->covered = MIN(total->covered + tl_search_get_covered(search, i, events), search->covered);
    }
}

GArray *tl_search_add_up(TlSearch *search, const TlRowChoice *rows)
{
    GArray *totals = g_array_new(FALSE, FALSE, sizeof(TlProcessTotal));
    g_autoptr(TlTable) groups =
        run_query(search, rows, 0, &(TlQuery){.group_by = "process,pid,machine", .measure = rows->measure});
    for (guint row = 0; groups != NULL && row < tl_table_get_n_rows(groups); row++) {
        TlProcessTotal total = {
            .count = (guint64)tl_table_get_number(groups, row, "count"),
            .sum = tl_table_get_number(groups, row, "sum"),
        };
        find_process(search, groups, row, rows->events, &total);
        if (total.covered > 0)
            g_array_append_val(totals, total);
    }
    return totals;
}

TlTable *tl_search_read_first(TlSearch *search, const TlRowChoice *rows, guint32 process, const TlQuery *query)
{
    TlQuery first = *query;
    first.has_limit = TRUE;
    first.limit = 1;
    g_autoptr(TlTable) table = run_query(search, rows, process, &first);
    return table != NULL && tl_table_get_n_rows(table) > 0 ? g_steal_pointer(&table) : NULL;
}

const char *tl_search_find_main_value(TlSearch *search, const TlRowChoice *rows, const TlProcessTotal *total,
                                      const char *key)
{
    gboolean sums = rows->measure != NULL;
    TlQuery query = {.group_by = key, .measure = rows->measure, .sort = sums ? "-sum" : "-count"};
    g_autoptr(TlTable) top = tl_search_read_first(search, rows, total->process, &query);
    if (top == NULL || tl_table_find_cell(top, 0, key).kind != TL_CELL_TEXT ||
        tl_table_find_cell(top, 0, key).text[0] == '\0' ||
        tl_table_get_number(top, 0, sums ? "sum" : "count") <= (sums ? total->sum : (gint64)total->count) / 2)
        return NULL;
    return tl_search_format_line(search, tl_table_find_cell(top, 0, key).text, LONGEST_VALUE);
}

/* From the first to the last of the rows of one process. */
static TlStretch find_range(TlSearch *search, const TlRowChoice *rows, guint32 process)
{
    const TlTableColumn *time = rows->table->columns;
    while (time->role != TL_COLUMN_TIME)
        time++;
    g_autoptr(TlTable) ends =
        tl_search_read_first(search, rows, process, &(TlQuery){.measure = time->key, .columns = "min,max"});
    if (ends == NULL || tl_table_find_cell(ends, 0, "min").kind == TL_CELL_NULL)
        return search->range;
    return (TlStretch){tl_table_get_number(ends, 0, "min"), tl_table_get_number(ends, 0, "max")};
}

void tl_search_refer_to_rows(TlSearch *search, TlFinding *finding, const TlRowChoice *rows, const char *options)
{
    finding->range = find_range(search, rows, finding->process);
    finding->evidence = (TlEvidence){.verb = rows->table->name, .options = options, .where = g_strdup(rows->where)};
}

void tl_search_refer_to_events(TlSearch *search, TlFinding *finding, guint32 type)
{
    guint32 name = tl_trace_get_type(search->trace, type)->name_index;
    finding->evidence = (TlEvidence){.verb = "events"};
    if (name != TL_NO_NAME)
        finding->evidence.type_name = g_strdup(tl_trace_get_name(search->trace, name)->name);
}

guint64 tl_search_count_rows(TlSearch *search, const TlTableDefinition *table, const char *where, guint32 process)
{
    g_autoptr(TlTable) all =
        tl_search_read_first(search, &(TlRowChoice){table, where}, process, &(TlQuery){.group_by = "pid"});
    return all != NULL ? (guint64)tl_table_get_number(all, 0, "count") : 0;
}

TlSeverity tl_threshold_rate_count(const char *group, guint64 count, guint64 all)
{
    return tl_threshold_rate(group, all > 0 ? 100.0 * (double)count / (double)all : 0, count);
}
