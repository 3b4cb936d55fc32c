#include "analysis/schedule/processes.h"

#include "analysis/schedule/caveats.h"
#include "facts/coverage.h"
#include "query/rows/row-set.h"

static const TlTableColumn columns[] = {
    {"process", N_("Name"), TL_CELL_TEXT, .role = TL_COLUMN_PROCESS},
    {"pid", N_("ID"), TL_CELL_INTEGER},
    {"parent_pid", N_("Parent"), TL_CELL_INTEGER},
    {"bits", N_("Bitness"), TL_CELL_INTEGER},
    {"cpu_ms", N_("CPU MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    {"average_cpus", N_("Average CPUs"), TL_CELL_REAL, .role = TL_COLUMN_LEVEL},
    {"cpu_basis", N_("CPU From"), TL_CELL_TEXT},
    {"ready_ms", N_("Ready MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    {"blocked_ms", N_("Blocked MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    {"events", N_("Events"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE},
    {"start_ms", N_("Start MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    {"end_ms", N_("End MSec"), TL_CELL_MS, .hidden = TRUE, .role = TL_COLUMN_TIME},
    {"duration_ms", N_("Duration MSec"), TL_CELL_MS},
    {"exit_code", N_("Exit Code"), TL_CELL_INTEGER},
    {"machine", N_("Machine"), TL_CELL_TEXT},
    {"file", N_("File"), TL_CELL_TEXT},
    {"command_line", N_("Command Line"), TL_CELL_TEXT},
    {"unknown_ms", N_("Unknown MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    {"covered_ms", N_("Covered MSec"), TL_CELL_MS},
    {"defunct", N_("Ended Before"), TL_CELL_BOOLEAN},
};

/* Counts runs of one thread, so that the workers seldom meet at a counter. */
static gboolean count_block(TlEventReader *reader, const guint16 *rows, guint count, guint worker, gpointer data,
                            GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(reader->trace);
    const guint32 *threads = reader->block->thread;
    guint64 *counts = data;
    for (guint first = 0, i = 1; i <= count; i++) {
        if (i < count && threads[rows[i]] == threads[rows[first]])
            continue;
        __atomic_fetch_add(&counts[tl_catalog_get_thread(catalog, threads[rows[first]])->process], i - first,
                           __ATOMIC_RELAXED);
        first = i;
    }
    return TRUE;
}

gboolean tl_processes_filter_asks_for_events(const TlFilter *filter)
{
    if (filter == NULL)
        return FALSE;
    TlFilter rest = *filter;
    rest.process = NULL;
    rest.start = rest.end = TL_NO_TIME;
    return !tl_filter_is_empty(&rest);
}

TlStretch tl_processes_get_listed_range(const TlTrace *trace, const TlMatcher *matcher)
{
    TlStretch range = {tl_matcher_get_start(matcher), tl_matcher_get_end(matcher)};
    TlCoverage coverage = tl_coverage_of_trace(trace);
    tl_coverage_clip(&coverage, &range);
    return range;
}

static gboolean lives_within(const TlProcess *process, TlStretch range)
{
    return !process->defunct && process->start <= range.end &&
           (process->end == TL_NO_TIME || process->end >= range.start);
}

/* How long it lived between the start of its machine's first recording and the end of the last. A slice or a wrapped
 * buffer does not shorten that. */
static gint64 get_duration(const TlTrace *trace, const TlProcess *process)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    guint32 host = tl_catalog_get_source(catalog, process->source)->host;
    gint64 first = G_MAXINT64, last = TL_NO_TIME;
    for (guint i = 0; i < catalog->sources->len; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        if (source->host != host)
            continue;
        first = MIN(first, source->start);
        last =
            MAX(last, catalog->sources->len > 1 && source->end != TL_NO_TIME ? source->end : tl_trace_get_end(trace));
    }
    gint64 start = MAX(process->start, first), end = process->end != TL_NO_TIME ? process->end : last, duration;
    if (process->defunct)
        return 0;
    return __builtin_sub_overflow(end, start, &duration) ? TL_NO_TIME : MAX(duration, 0);
}

static void add_process(TlTable *table, TlTrace *trace, const TlSchedule *schedule, const TlMatcher *matcher,
                        guint32 index, guint64 n_events)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    const TlProcess *process = tl_catalog_get_process(catalog, index);
    const TlSource *source = tl_catalog_get_source(catalog, process->source);
    gint64 from = tl_matcher_get_start(matcher), to = tl_matcher_get_end(matcher);
    TlUsage usage = tl_schedule_get_process_usage(schedule, index, from, to);
    TlCoverage life = tl_coverage_of_process(trace, index);
    double cpus;
    gboolean has_cpus = tl_schedule_get_average_cpus(schedule, index, 0, (TlStretch){from, to}, TRUE, &cpus);
    tl_table_add_row(
        table, index,
        (TlCell[]){
            tl_cell_text(process->name),
            tl_cell_id(process->pid),
            tl_cell_id(process->parent_pid),
            process->pointer_size != 0 ? tl_cell_integer((gint64)process->pointer_size * 8) : tl_cell_null(),
            tl_cell_ms(usage.cpu),
            has_cpus ? tl_cell_real(cpus) : tl_cell_null(),
            tl_cell_text(tl_cpu_basis_get_word(usage.basis)),
            tl_cell_ms(usage.ready),
            tl_cell_ms(usage.blocked),
            tl_cell_count(n_events),
            tl_cell_ms(process->start),
            tl_cell_ms(process->end),
            tl_cell_ms(get_duration(trace, process)),
            process->has_exit_code ? tl_cell_integer(process->exit_code) : tl_cell_null(),
            tl_cell_text(source->machine),
            tl_cell_text(source->name),
            tl_cell_text(process->command_line),
            tl_cell_ms(usage.unknown),
            tl_cell_ms(tl_coverage_get_time(&life, from, to)),
            tl_cell_boolean(process->defunct),
        });
}

static TlTable *new_table(const TlTrace *trace, TlCpuBasis basis, TlStretch range)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    TlCoverage coverage = tl_coverage_of_trace(trace);
    gboolean covers_all =
        tl_coverage_get_time(&coverage, range.start, range.end) == tl_trace_get_end(trace) - tl_trace_get_start(trace);
    gboolean has_defunct = FALSE;
    for (guint32 i = 1; i < catalog->processes->len; i++)
        has_defunct |= tl_catalog_get_process(catalog, i)->defunct;
    TlTableColumn shown[G_N_ELEMENTS(columns)];
    for (guint i = 0; i < G_N_ELEMENTS(columns); i++) {
        shown[i] = columns[i];
        if (strcmp(columns[i].key, "machine") == 0 || strcmp(columns[i].key, "file") == 0)
            shown[i].hidden = catalog->sources->len < 2;
        else if (strcmp(columns[i].key, "ready_ms") == 0 || strcmp(columns[i].key, "blocked_ms") == 0 ||
                 strcmp(columns[i].key, "unknown_ms") == 0)
            shown[i].hidden = basis != TL_BASIS_SWITCHES;
        else if (strcmp(columns[i].key, "cpu_basis") == 0)
            shown[i].hidden = basis == TL_BASIS_NONE;
        else if (strcmp(columns[i].key, "defunct") == 0)
            shown[i].hidden = !has_defunct;
        else if (strcmp(columns[i].key, "covered_ms") == 0)
            shown[i].hidden = covers_all;
    }
    return tl_table_new(shown, G_N_ELEMENTS(shown));
}

TlTable *tl_processes_list(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_autofree guint64 *counts = g_new0(guint64, catalog->processes->len);
    g_autoptr(TlRowSet) rows = tl_row_set_new(trace, filter, NULL, task, error);
    if (rows == NULL || !tl_row_set_scan(rows, TL_BLOCK_THREAD, count_block, counts, task, error))
        return NULL;
    const TlSchedule *schedule = tl_schedule_get(trace, task, error);
    if (schedule == NULL)
        return NULL;
    const TlMatcher *matcher = tl_row_set_get_matcher(rows);
    TlStretch range = tl_processes_get_listed_range(trace, matcher);
    gboolean needs_events = tl_processes_filter_asks_for_events(filter);
    TlTable *table = new_table(trace, tl_schedule_get_basis(schedule), range);
    for (guint32 i = 1; i < catalog->processes->len; i++)
        if (tl_matcher_get_processes(matcher)[i] &&
            (counts[i] > 0 || (!needs_events && lives_within(tl_catalog_get_process(catalog, i), range))))
            add_process(table, trace, schedule, matcher, i, counts[i]);
    tl_table_sort_by_key(table, "events", TRUE);
    tl_table_sort_by_key(table, "cpu_ms", TRUE);
    return table;
}

void tl_processes_explain(TlTrace *trace, GPtrArray *warnings, GPtrArray *notes)
{
    const TlSchedule *schedule = tl_schedule_peek(trace);
    g_autofree const char **sentences = tl_schedule_list_warnings(schedule);
    for (guint i = 0; sentences[i] != NULL; i++)
        g_ptr_array_add(warnings, g_strdup(sentences[i]));
    if (tl_schedule_get_note(schedule) != NULL)
        g_ptr_array_add(notes, g_strdup(tl_schedule_get_note(schedule)));
}

const TlTableDefinition tl_processes_table = {
    .name = "processes",
    .title = N_("Processes"),
    .summary = N_("List the processes, with their lives and CPU time"),
    .columns = columns,
    .n_columns = G_N_ELEMENTS(columns),
    .sort = "-cpu_ms",
    .list = tl_processes_list,
    .filters_events = TRUE,
    .explain = tl_processes_explain,
    .subject = TL_ROW_PROCESS,
};
