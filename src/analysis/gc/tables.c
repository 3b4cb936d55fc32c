#include "analysis/gc/tables.h"

#include "analysis/activities/slice-context.h"
#include "analysis/excerpt.h"
#include "analysis/schedule/processes.h"
#include "analysis/sources.h"
#include "analysis/table-query.h"
#include "facts/coverage.h"
#include "query/filter/matcher.h"

#define N_GENERATIONS 3

/* The last columns of both collections and totals, which put_details() fills. */
#define N_DETAILS 7
// clang-format off
#define DETAIL_COLUMNS \
    {"allocated_bytes", N_("Allocated"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE, .unit = TL_UNIT_BYTES}, \
    {"allocated_bytes_per_second", N_("Allocated Per Second"), TL_CELL_COUNT, .role = TL_COLUMN_LEVEL, \
     .unit = TL_UNIT_BYTES}, \
    {"survival_percent", N_("Survival %"), TL_CELL_REAL, .role = TL_COLUMN_LEVEL, .unit = TL_UNIT_PERCENT}, \
    {"fragmentation_percent", N_("Fragmentation %"), TL_CELL_REAL, .role = TL_COLUMN_LEVEL, .unit = TL_UNIT_PERCENT}, \
    {"suspend_ms", N_("Suspension MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE}, \
    {"mode", N_("Mode"), TL_CELL_TEXT}, \
    {"heaps", N_("Heaps"), TL_CELL_COUNT, .role = TL_COLUMN_LEVEL}
// clang-format on

static const TlTableColumn collection_columns[] = {
    {"process", N_("Process"), TL_CELL_TEXT, .role = TL_COLUMN_PROCESS},
    {"pid", N_("Process ID"), TL_CELL_INTEGER},
    {"machine", N_("Machine"), TL_CELL_TEXT, .hidden = TRUE},
    {"number", N_("Number"), TL_CELL_INTEGER},
    {"start_ms", N_("Start MSec"), TL_CELL_MS, .role = TL_COLUMN_TIME},
    {"generation", N_("Generation"), TL_CELL_INTEGER, .role = TL_COLUMN_KEY},
    {"kind", N_("Kind"), TL_CELL_TEXT},
    {"reason", N_("Reason"), TL_CELL_TEXT},
    {"pause_ms", N_("Pause MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    {"duration_ms", N_("Duration MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    {"before_bytes", N_("Bytes Before"), TL_CELL_COUNT, .role = TL_COLUMN_LEVEL, .unit = TL_UNIT_BYTES},
    {"after_bytes", N_("Bytes After"), TL_CELL_COUNT, .role = TL_COLUMN_LEVEL, .unit = TL_UNIT_BYTES},
    {"promoted_bytes", N_("Promoted"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE, .unit = TL_UNIT_BYTES},
    {"gen0_bytes", N_("Gen 0"), TL_CELL_COUNT, .role = TL_COLUMN_LEVEL, .unit = TL_UNIT_BYTES},
    {"gen1_bytes", N_("Gen 1"), TL_CELL_COUNT, .role = TL_COLUMN_LEVEL, .unit = TL_UNIT_BYTES},
    {"gen2_bytes", N_("Gen 2"), TL_CELL_COUNT, .role = TL_COLUMN_LEVEL, .unit = TL_UNIT_BYTES},
    {"large_bytes", N_("Large Objects"), TL_CELL_COUNT, .role = TL_COLUMN_LEVEL, .unit = TL_UNIT_BYTES},
    {"pinned_bytes", N_("Pinned Objects"), TL_CELL_COUNT, .role = TL_COLUMN_LEVEL, .unit = TL_UNIT_BYTES},
    {"missing", N_("Missing"), TL_CELL_TEXT},
    {"seen_pause_ms", N_("Pause Seen MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    DETAIL_COLUMNS,
};

static const TlTableColumn total_columns[] = {
    {"process", N_("Process"), TL_CELL_TEXT, .role = TL_COLUMN_PROCESS},
    {"pid", N_("Process ID"), TL_CELL_INTEGER},
    {"machine", N_("Machine"), TL_CELL_TEXT, .hidden = TRUE},
    {"generation", N_("Generation"), TL_CELL_INTEGER, .role = TL_COLUMN_KEY},
    {"count", N_("Collections"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE},
    {"induced", N_("Induced"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE},
    {"pause_ms", N_("Pause MSec"), TL_CELL_MS, .role = TL_COLUMN_MEASURE},
    {"mean_pause_ms", N_("Mean Pause MSec"), TL_CELL_MS, .role = TL_COLUMN_LEVEL},
    {"max_pause_ms", N_("Longest Pause MSec"), TL_CELL_MS, .role = TL_COLUMN_LEVEL},
    {"paused_percent", N_("Paused %"), TL_CELL_REAL, .role = TL_COLUMN_LEVEL, .unit = TL_UNIT_PERCENT},
    {"peak_bytes", N_("Peak Heap Bytes"), TL_CELL_COUNT, .role = TL_COLUMN_LEVEL, .unit = TL_UNIT_BYTES},
    {"max_after_bytes", N_("Most Bytes After"), TL_CELL_COUNT, .role = TL_COLUMN_LEVEL, .unit = TL_UNIT_BYTES},
    {"incomplete", N_("Incomplete"), TL_CELL_COUNT, .role = TL_COLUMN_MEASURE},
    DETAIL_COLUMNS,
};

static TlCell size_cell(gint64 size)
{
    return size >= 0 ? tl_cell_count((guint64)size) : tl_cell_null();
}

/* A quotient of two sums, over the collections for which both are known. */
typedef struct {
    double above;
    double below;
} Ratio;

/* The sums that DETAIL_COLUMNS are made from, for one collection or many. */
typedef struct {
    gint64 allocated;  /* or -1 */
    gint64 suspension; /* or TL_NO_TIME */
    Ratio allocation_rate;
    Ratio survival;
    Ratio fragmentation;
    TlGcMode mode;
    guint n_heaps;
} Details;

#define NO_DETAILS ((Details){.allocated = -1, .suspension = TL_NO_TIME})

static void add_to_ratio(Ratio *ratio, gint64 above, gint64 below)
{
    if (above >= 0 && below >= 0)
        *ratio = (Ratio){ratio->above + (double)above, ratio->below + (double)below};
}

static void add_details(Details *details, const TlGcCollection *one)
{
    if (one->allocated >= 0 && details->allocated < G_MAXINT64 / 2)
        details->allocated = MAX(details->allocated, 0) + one->allocated;
    if (one->suspension != TL_NO_TIME)
        details->suspension = MAX(details->suspension, 0) + one->suspension;
    add_to_ratio(&details->allocation_rate, one->allocated, one->allocation_time);
    add_to_ratio(&details->survival, MIN(one->survived, one->history.collected), one->history.collected);
    add_to_ratio(&details->fragmentation, one->history.free_after, one->history.size_after);
    details->mode = MAX(details->mode, one->mode);
    details->n_heaps = MAX(details->n_heaps, one->history.n_heaps);
}

static TlCell percent_cell(Ratio ratio)
{
    return ratio.below > 0 ? tl_cell_real(100 * ratio.above / ratio.below) : tl_cell_null();
}

static void put_details(TlCell *cells, guint n_cells, const Details *details)
{
    static const char *const modes[] = {[TL_GC_WORKSTATION] = "workstation", [TL_GC_SERVER] = "server"};
    Ratio rate = details->allocation_rate;
    TlCell own[N_DETAILS] = {
        size_cell(details->allocated),
        size_cell(rate.below > 0 ? (gint64)MIN(rate.above * TL_NS_PER_SECOND / rate.below, 1e18) : -1),
        percent_cell(details->survival),
        percent_cell(details->fragmentation),
        tl_cell_ms(details->suspension),
        tl_cell_text(modes[details->mode]),
        size_cell(details->n_heaps > 0 ? (gint64)details->n_heaps : -1),
    };
    memcpy(cells + n_cells - N_DETAILS, own, sizeof own);
}

static gboolean passes(const TlMatcher *matcher, const TlGcCollection *collection)
{
    return tl_matcher_get_processes(matcher)[collection->process] &&
           collection->extent.end >= tl_matcher_get_start(matcher) &&
           collection->extent.start <= tl_matcher_get_end(matcher);
}

/* The part of `span` that lies within the filter's times and that a slice kept. FALSE if there is none. */
static gboolean clip(const TlTrace *trace, const TlMatcher *matcher, guint32 process, TlStretch *span)
{
    *span = (TlStretch){MAX(span->start, tl_matcher_get_start(matcher)), MIN(span->end, tl_matcher_get_end(matcher))};
    return span->start <= span->end &&
           tl_slice_clip(trace, tl_catalog_get_process(tl_trace_get_catalog(trace), process)->source, span);
}

static const char *get_missing(const TlTrace *trace, const TlMatcher *matcher, const TlGcCollection *one)
{
    TlStretch seen = one->extent;
    clip(trace, matcher, one->process, &seen);
    return tl_missing_get_word(one->lacks_start || seen.start > one->extent.start,
                               one->lacks_end || seen.end < one->extent.end);
}

/* How much of the pauses for a collection, or for TL_NO_COLLECTION, is seen within `span`; TL_NO_TIME if the trace has
 * no such pause there. */
static gint64 sum_seen_pauses(const TlTrace *trace, const TlGc *gc, const TlMatcher *matcher, guint32 process,
                              TlStretch span, guint32 collection)
{
    guint count;
    const TlGcPause *pauses = tl_gc_get_pauses(gc, process, MAX(span.start, G_MININT64 + 1) - 1, span.end, &count);
    gint64 sum = TL_NO_TIME;
    for (guint i = 0; i < count; i++) {
        TlStretch seen = {pauses[i].start, pauses[i].end};
        if (pauses[i].collection == collection && clip(trace, matcher, process, &seen))
            sum = MAX(sum, 0) + seen.end - seen.start;
    }
    return sum;
}

static gint64 get_seen_pause(const TlTrace *trace, const TlGc *gc, const TlMatcher *matcher, const TlGcCollection *one,
                             guint32 index)
{
    gint64 seen = sum_seen_pauses(trace, gc, matcher, one->process, one->extent, index);
    /* The pauses of a background collection may all lie outside the times. */
    return seen == TL_NO_TIME && one->pause != TL_NO_TIME ? 0 : seen;
}

static TlMatcher *new_matcher(TlTrace *trace, const TlFilter *filter, GError **error)
{
    if (!tl_processes_filter_asks_for_events(filter))
        return tl_matcher_new(trace, filter, NULL, error);
    tl_fail(error, TL_ERROR_USAGE,
            _("Collections are filtered by process, time and query, and not by event type, text, thread or activity"));
    return NULL;
}

/* Both tables begin with the process. The machine is shown only where there are several files. */
static TlTable *new_table(const TlCatalog *catalog, const TlTableColumn *columns, guint n_columns)
{
    g_autofree TlTableColumn *copy = g_memdup2(columns, n_columns * sizeof *columns);
    copy[2].hidden = catalog->sources->len < 2;
    return tl_table_new(copy, n_columns);
}

static TlCell machine_cell(const TlCatalog *catalog, const TlProcess *process)
{
    return tl_cell_text(tl_source_get_machine_label(catalog, process->source));
}

TlTable *tl_gc_list(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error)
{
    static const char *const kinds[] = {"blocking", "background", "foreground", [TL_GC_KIND_UNKNOWN] = NULL};
    g_autoptr(TlMatcher) matcher = new_matcher(trace, filter, error);
    const TlGc *gc = matcher != NULL ? tl_gc_get(trace, task, error) : NULL;
    if (gc == NULL)
        return NULL;
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_autoptr(TlTable) table = new_table(catalog, collection_columns, G_N_ELEMENTS(collection_columns));
    guint count;
    const TlGcCollection *collections = tl_gc_get_collections(gc, &count);
    for (guint i = 0; i < count; i++) {
        const TlGcCollection *one = &collections[i];
        const TlProcess *process = tl_catalog_get_process(catalog, one->process);
        if (i % 4096 == 0 && !tl_task_check(task, error))
            return NULL;
        if (!passes(matcher, one))
            continue;
        TlCell cells[G_N_ELEMENTS(collection_columns)] = {
            tl_cell_text(process->name),
            tl_cell_id(process->pid),
            machine_cell(catalog, process),
            tl_cell_integer(one->number),
            tl_cell_ms(one->start),
            tl_cell_id(one->generation),
            tl_cell_text(kinds[one->kind]),
            tl_cell_text(one->reason),
            tl_cell_ms(one->pause),
            tl_cell_ms(one->end != TL_NO_TIME && one->kind != TL_GC_KIND_UNKNOWN ? one->end - one->start : TL_NO_TIME),
            size_cell(one->size_before),
            size_cell(one->size_after),
            size_cell(one->promoted),
            size_cell(one->heap_sizes[0]),
            size_cell(one->heap_sizes[1]),
            size_cell(one->heap_sizes[2]),
            size_cell(one->heap_sizes[3]),
            size_cell(one->heap_sizes[4]),
            tl_cell_text(get_missing(trace, matcher, one)),
            tl_cell_ms(get_seen_pause(trace, gc, matcher, one, i)),
        };
        Details details = NO_DETAILS;
        add_details(&details, one);
        put_details(cells, G_N_ELEMENTS(cells), &details);
        tl_table_add_row(table, i, cells);
    }
    return g_steal_pointer(&table);
}

typedef struct {
    guint32 process;
    gint32 generation;
    guint count, incomplete;
    guint induced, n_with_reason;
    gint64 pause, longest; /* as far as they are seen, or TL_NO_TIME */
    gint64 whole_pause;    /* the sum over the collections that are seen whole */
    guint n_whole;
    gint64 most_before, most_after; /* bytes, or -1 */
    Details details;
} Total;

static void add_to_total(Total *total, const TlGcCollection *one, gboolean is_whole, gint64 seen_pause)
{
    total->count++;
    total->incomplete += !is_whole;
    total->n_with_reason += one->reason != NULL;
    total->induced += one->is_induced;
    if (seen_pause != TL_NO_TIME) {
        total->pause = MAX(total->pause, 0) + seen_pause;
        total->longest = MAX(total->longest, seen_pause);
        total->whole_pause += is_whole ? seen_pause : 0;
        total->n_whole += is_whole;
    }
    total->most_before = MAX(total->most_before, one->size_before);
    total->most_after = MAX(total->most_after, one->size_after);
    add_details(&total->details, one);
}

static void add_total_row(TlTable *table, TlTrace *trace, const TlGc *gc, const TlMatcher *matcher, const Total *total)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    const TlProcess *process = tl_catalog_get_process(catalog, total->process);
    TlCoverage coverage = tl_coverage_of_process_events(trace, total->process, TL_EVENTS_DOTNET);
    gint64 covered = tl_coverage_get_time(&coverage, tl_matcher_get_start(matcher), tl_matcher_get_end(matcher));
    gint64 pause = tl_gc_lacks_events(gc) ? TL_NO_TIME : total->pause;
    TlCell cells[G_N_ELEMENTS(total_columns)] = {
        tl_cell_text(process->name),
        tl_cell_id(process->pid),
        machine_cell(catalog, process),
        tl_cell_id(total->generation),
        tl_cell_count(total->count),
        total->n_with_reason > 0 ? tl_cell_count(total->induced) : tl_cell_null(),
        tl_cell_ms(pause),
        tl_cell_ms(pause != TL_NO_TIME && total->n_whole > 0 ? total->whole_pause / total->n_whole : TL_NO_TIME),
        tl_cell_ms(pause != TL_NO_TIME ? total->longest : TL_NO_TIME),
        pause != TL_NO_TIME && covered > 0 ? tl_cell_real(MIN(100, 100 * (double)pause / (double)covered))
                                           : tl_cell_null(),
        /* The heap is largest just before a collection, so its sizes afterwards tell no peak. */
        size_cell(total->most_before >= 0 ? MAX(total->most_before, total->most_after) : -1),
        size_cell(total->most_after),
        tl_cell_count(total->incomplete),
    };
    put_details(cells, G_N_ELEMENTS(cells), &total->details);
    tl_table_add_row(table, total->process, cells);
}

/* Pauses count for their part within the filter's times, and paused_percent divides by the covered time there. */
static TlTable *list_totals(TlRowSet *rows, const TlFilter *filter, gboolean by_generation, const TlTask *task,
                            GError **error)
{
    TlTrace *trace = tl_row_set_get_trace(rows);
    const TlGc *gc = tl_gc_peek(trace);
    TlFilter without_query = *filter;
    without_query.where = NULL;
    g_autoptr(TlMatcher) matcher = new_matcher(trace, &without_query, error);
    g_autoptr(GArray) ids = matcher != NULL ? tl_row_set_dup_ids(rows, NULL, task, error) : NULL;
    if (ids == NULL)
        return NULL;
    /* For each process: a total for an unknown generation or for all of them, and then one for each. */
    gsize n_totals = (gsize)tl_trace_get_catalog(trace)->processes->len * (N_GENERATIONS + 1);
    g_autofree Total *totals = g_new0(Total, n_totals);
    guint count;
    const TlGcCollection *collections = tl_gc_get_collections(gc, &count);
    for (guint row = 0; row < ids->len; row++) {
        guint32 i = (guint32)g_array_index(ids, guint64, row);
        const TlGcCollection *one = &collections[i];
        gint32 generation = by_generation ? one->generation : -1;
        Total *total = &totals[(gsize)one->process * (N_GENERATIONS + 1) + (gsize)(generation + 1)];
        if (total->count == 0)
            *total = (Total){one->process,      generation,       .pause = TL_NO_TIME,  .longest = TL_NO_TIME,
                             .most_before = -1, .most_after = -1, .details = NO_DETAILS};
        add_to_total(total, one, get_missing(trace, matcher, one) == NULL, get_seen_pause(trace, gc, matcher, one, i));
    }
    TlTable *table = new_table(tl_trace_get_catalog(trace), total_columns, G_N_ELEMENTS(total_columns));
    for (Total *total = totals; total < totals + n_totals; total++) {
        if (total->count == 0)
            continue;
        /* The process was also paused for collections that the trace does not show. */
        gint64 others = by_generation || !tl_input_is_blank(filter->where)
                            ? TL_NO_TIME
                            : sum_seen_pauses(trace, gc, matcher, total->process, (TlStretch){G_MININT64, G_MAXINT64},
                                              TL_NO_COLLECTION);
        if (others != TL_NO_TIME)
            total->pause = MAX(total->pause, 0) + others;
        add_total_row(table, trace, gc, matcher, total);
    }
    return table;
}

TlTable *tl_gc_list_totals(TlTrace *trace, const TlFilter *filter, gboolean by_generation, const TlTask *task,
                           GError **error)
{
    g_autoptr(TlFilter) everything = tl_filter_new();
    g_autoptr(TlRowSet) rows = tl_table_select(&tl_gc_table, trace, filter, NULL, task, error);
    return rows != NULL ? list_totals(rows, filter != NULL ? filter : everything, by_generation, task, error) : NULL;
}

static TlTable *list_by_process(TlRowSet *rows, const TlFilter *filter, const TlTask *task, GError **error)
{
    return list_totals(rows, filter, FALSE, task, error);
}

static TlTable *list_by_generation(TlRowSet *rows, const TlFilter *filter, const TlTask *task, GError **error)
{
    return list_totals(rows, filter, TRUE, task, error);
}

const char *tl_gc_explain_unknown(const TlTable *totals, int row)
{
    gboolean lacks_pauses = FALSE, lacks_peak = FALSE;
    for (int i = 0; i < (int)tl_table_get_n_rows(totals); i++) {
        lacks_pauses |= (row < 0 || i == row) && tl_table_look_up(totals, i, "pause_ms").kind == TL_CELL_NULL;
        lacks_peak |= (row < 0 || i == row) && tl_table_look_up(totals, i, "peak_bytes").kind == TL_CELL_NULL;
    }
    if (lacks_pauses && lacks_peak)
        return _("Pause times and the peak heap are unknown where the trace lacks the runtime’s events of suspensions "
                 "and of the heap’s history.");
    if (lacks_pauses)
        return _("Pause times are unknown where the trace lacks the events with which the runtime suspends and "
                 "restarts threads.");
    return lacks_peak ? _("The peak heap is unknown where the trace lacks the events of the heap’s history, which give "
                          "the size before each collection. So are allocation, survival and fragmentation.")
                      : NULL;
}

static const char *explain_totals(TlTrace *trace, const TlTable *totals)
{
    return tl_gc_explain_unknown(totals, -1);
}

const TlTableDefinition tl_gc_table = {
    .name = "gc",
    .title = N_("GC"),
    .summary = N_("List .NET garbage collections with their pauses and heap sizes"),
    .description = N_("--process, --start, --end and --where narrow the list. --group-by process or generation gives "
                      "totals, with the share of time paused."),
    .columns = collection_columns,
    .n_columns = G_N_ELEMENTS(collection_columns),
    .groupings = (const TlNamedGrouping[]){{"process", list_by_process, explain_totals},
                                           {"generation", list_by_generation, explain_totals},
                                           {NULL}},
    .facts = &tl_gc_facts,
    .row_kinds = TL_KIND(TL_GC_FACT_START) | TL_KIND(TL_GC_FACT_STOP),
    .no_rows = N_("This trace has no garbage collections"),
    .list = tl_gc_list,
    .get_covered_time = tl_table_get_dotnet_time,
};
