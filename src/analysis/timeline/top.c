#include "analysis/timeline/top.h"

#include "analysis/stacks/processes.h"
#include "analysis/stacks/rows.h"
#include "analysis/timeline/timeline-data.h"
#include "query/rows/row-set.h"

#define MOST_FUNCTIONS 200

enum {
    NAME,
    PROCESS,
    CPU,
    SHARE,
    READY,
    BLOCKED,
    SAMPLES,
    EVENTS,
    N_COLUMNS
};

static const TlTableColumn all_columns[N_COLUMNS] = {
    {"thread", N_("Thread"), TL_CELL_TEXT},
    {"process", N_("Process"), TL_CELL_TEXT},
    {"cpu_ms", N_("CPU MSec"), TL_CELL_MS},
    /* xgettext:no-c-format */
    {"cpu_percent", N_("% of a CPU"), TL_CELL_REAL},
    {"ready_ms", N_("Ready MSec"), TL_CELL_MS},
    {"blocked_ms", N_("Blocked MSec"), TL_CELL_MS},
    {"samples", N_("Thread Time Samples"), TL_CELL_COUNT},
    {"events", N_("Events"), TL_CELL_COUNT},
};

typedef struct {
    guint64 events;
    guint64 samples;
} Tally;

typedef struct {
    const TlTimeline *timeline;
    gboolean by_thread;
    guint n_owners;
    Tally *tallies; /* n_owners for each worker */
} Counting;

static gboolean count_rows(TlEventReader *reader, const guint16 *rows, guint count, guint worker, gpointer data,
                           GError **error)
{
    const Counting *counting = data;
    Tally *tallies = counting->tallies + (gsize)worker * counting->n_owners;
    for (guint i = 0; i < count; i++) {
        guint32 owner = reader->block->thread[rows[i]];
        if (!counting->by_thread)
            owner = tl_catalog_get_thread(counting->timeline->catalog, owner)->process;
        tallies[owner].events++;
        if (counting->timeline->density->has_samples)
            tallies[owner].samples += (tl_trace_get_type(reader->trace, reader->block->type[rows[i]])->stored->flags &
                                       TL_TYPE_WALL_SAMPLE) != 0;
    }
    return TRUE;
}

static gboolean count_events(Counting *counting, TlStretch range, const TlTask *task, GError **error)
{
    g_autoptr(TlFilter) filter = tl_filter_new();
    filter->start = range.start;
    filter->end = range.end - 1;
    g_autoptr(TlRowSet) rows = tl_row_set_new(counting->timeline->trace, filter, NULL, task, error);
    if (rows == NULL || !tl_row_set_scan(rows, TL_BLOCK_THREAD, count_rows, counting, task, error))
        return FALSE;
    for (gsize i = counting->n_owners; i < (gsize)counting->n_owners * tl_task_get_n_workers(); i++) {
        counting->tallies[i % counting->n_owners].events += counting->tallies[i].events;
        counting->tallies[i % counting->n_owners].samples += counting->tallies[i].samples;
    }
    return TRUE;
}

static guint choose_columns(const TlTimeline *timeline, gboolean by_thread, guint chosen[N_COLUMNS])
{
    TlCpuBasis basis = tl_timeline_get_basis(timeline);
    const gboolean is_wanted[N_COLUMNS] = {
        [NAME] = by_thread,
        [PROCESS] = TRUE,
        [CPU] = basis != TL_BASIS_NONE,
        [SHARE] = basis != TL_BASIS_NONE,
        [READY] = basis == TL_BASIS_SWITCHES || basis == TL_BASIS_COUNTERS,
        [BLOCKED] = basis == TL_BASIS_SWITCHES,
        [SAMPLES] = timeline->density->has_samples,
        [EVENTS] = TRUE,
    };
    guint count = 0;
    for (guint i = 0; i < N_COLUMNS; i++) {
        if (is_wanted[i])
            chosen[count++] = i;
    }
    return count;
}

TlTable *tl_timeline_list_top(const TlTimeline *timeline, TlStretch range, gboolean by_thread, const TlTask *task,
                              GError **error)
{
    guint n_owners = by_thread ? timeline->catalog->threads->len : timeline->catalog->processes->len;
    g_autofree Tally *tallies = g_new0(Tally, (gsize)n_owners * tl_task_get_n_workers());
    range.end = MAX(range.end, range.start + 1);
    if (!count_events(&(Counting){timeline, by_thread, n_owners, tallies}, range, task, error))
        return NULL;

    guint chosen[N_COLUMNS], n_chosen = choose_columns(timeline, by_thread, chosen);
    TlTableColumn columns[N_COLUMNS];
    for (guint i = 0; i < n_chosen; i++) {
        columns[i] = all_columns[chosen[i]];
        if (chosen[i] == CPU && tl_schedule_get_basis(timeline->schedule) == TL_BASIS_SAMPLES)
            columns[i].title = N_("Sampled CPU MSec");
    }
    TlTable *table = tl_table_new(columns, n_chosen);
    for (guint32 i = 1; i < n_owners; i++) {
        TlUsage usage = by_thread ? tl_schedule_get_thread_usage(timeline->schedule, i, range.start, range.end)
                                  : tl_schedule_get_process_usage(timeline->schedule, i, range.start, range.end);
        guint32 process = by_thread ? tl_catalog_get_thread(timeline->catalog, i)->process : i;
        if (process == 0 || (usage.cpu <= 0 && usage.ready <= 0 && usage.blocked <= 0 && tallies[i].events == 0))
            continue;
        double cpus;
        gboolean has_cpus =
            tl_schedule_get_average_cpus(timeline->schedule, process, by_thread ? i : 0, range, FALSE, &cpus);
        TlCell cells[N_COLUMNS] = {
            tl_cell_text(by_thread ? tl_timeline_get_thread_name(timeline, i) : NULL),
            tl_cell_text(tl_timeline_get_process_name(timeline, process)),
            tl_cell_ms(usage.cpu),
            has_cpus ? tl_cell_real(100 * cpus) : tl_cell_null(),
            tl_cell_ms(usage.ready),
            tl_cell_ms(usage.blocked),
            tl_cell_count(tallies[i].samples),
            tl_cell_count(tallies[i].events),
        };
        for (guint j = 0; j < n_chosen; j++)
            cells[j] = cells[chosen[j]];
        tl_table_add_row(table, i, cells);
    }
    tl_table_sort(table, n_chosen - 1, TRUE);
    if (tl_table_find_column(table, "cpu_ms") >= 0)
        tl_table_sort_by_key(table, "cpu_ms", TRUE);
    return table;
}

static TlStackTree *new_stack_tree(TlTrace *trace, TlStretch range, const TlTask *task, GError **error)
{
    g_autoptr(TlFilter) filter = tl_filter_new();
    filter->start = range.start;
    filter->end = MAX(range.end - 1, range.start);
    const char *texts[TL_N_PATTERN_BOXES] = {[TL_PATTERNS_EXCLUDE] =
                                                 tl_stacks_get_idle_pattern(trace, TL_STACKS_SAMPLES)};
    g_autoptr(TlStackSamples) samples =
        tl_stack_samples_new(&(TlStackRequest){TL_STACKS_SAMPLES, trace, filter}, NULL, task, error);
    g_autoptr(TlStackPatterns) patterns = samples != NULL ? tl_stack_patterns_new(texts, NULL, error) : NULL;
    return patterns != NULL ? tl_stack_tree_new(samples, patterns, task, error) : NULL;
}

TlTable *tl_timeline_list_functions(const TlTimeline *timeline, TlStretch range, const TlTask *task, GError **error)
{
    static const TlTableColumn columns[] = {
        {"exclusive_percent", N_("Exc %"), TL_CELL_REAL},
        {"inclusive_percent", N_("Inc %"), TL_CELL_REAL},
        {"exclusive_count", N_("Samples"), TL_CELL_COUNT},
        {"function", N_("Function"), TL_CELL_TEXT},
    };
    g_autoptr(TlTable) table = tl_table_new(columns, G_N_ELEMENTS(columns));
    if (!tl_timeline_has_samples(timeline))
        return g_steal_pointer(&table);
    g_autoptr(TlStackTree) tree = new_stack_tree(timeline->trace, range, task, error);
    g_autoptr(GArray) rows = tree != NULL ? tl_stack_rows_by_name(tree, task, error) : NULL;
    if (rows == NULL)
        return NULL;
    for (guint i = 0; i < MIN(rows->len, MOST_FUNCTIONS); i++) {
        const TlStackRow *row = &g_array_index(rows, TlStackRow, i);
        const TlStackName *name = tl_stack_tree_get_name(tree, row->name);
        if (name->module != NULL && row->exclusive.metric > 0)
            tl_table_add_row(table, i,
                             (TlCell[]){tl_cell_real(tl_stack_tree_get_percent(tree, row->exclusive.metric)),
                                        tl_cell_real(tl_stack_tree_get_percent(tree, row->inclusive.metric)),
                                        tl_cell_count((guint64)row->exclusive.count), tl_cell_text(name->text)});
    }
    return g_steal_pointer(&table);
}

gboolean tl_timeline_has_samples(const TlTimeline *timeline)
{
    return tl_stacks_is_offered(timeline->trace, TL_STACKS_SAMPLES) || tl_timeline_has_thread_time(timeline);
}
