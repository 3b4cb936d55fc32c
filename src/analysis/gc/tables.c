#include "analysis/gc/gc.h"

#include "analysis/schedule/processes.h"
#include "analysis/sources.h"
#include "base/hash.h"
#include "query/filter/matcher.h"

#define N_GENERATIONS 3

static const TlTableColumn collection_columns[] = {
    {"process", N_("Process"), TL_CELL_TEXT},
    {"pid", N_("Process ID"), TL_CELL_INTEGER},
    {"machine", N_("Machine"), TL_CELL_TEXT, TRUE},
    {"number", N_("Number"), TL_CELL_INTEGER},
    {"start_ms", N_("Start MSec"), TL_CELL_MS},
    {"generation", N_("Generation"), TL_CELL_INTEGER},
    {"kind", N_("Kind"), TL_CELL_TEXT},
    {"reason", N_("Reason"), TL_CELL_TEXT},
    {"pause_ms", N_("Pause MSec"), TL_CELL_MS},
    {"duration_ms", N_("Duration MSec"), TL_CELL_MS},
    {"before_bytes", N_("Bytes Before"), TL_CELL_COUNT},
    {"after_bytes", N_("Bytes After"), TL_CELL_COUNT},
    {"promoted_bytes", N_("Promoted"), TL_CELL_COUNT},
    {"gen0_bytes", N_("Gen 0"), TL_CELL_COUNT},
    {"gen1_bytes", N_("Gen 1"), TL_CELL_COUNT},
    {"gen2_bytes", N_("Gen 2"), TL_CELL_COUNT},
    {"large_bytes", N_("Large Objects"), TL_CELL_COUNT},
    {"pinned_bytes", N_("Pinned Objects"), TL_CELL_COUNT},
};

static const TlTableColumn total_columns[] = {
    {"process", N_("Process"), TL_CELL_TEXT},
    {"pid", N_("Process ID"), TL_CELL_INTEGER},
    {"machine", N_("Machine"), TL_CELL_TEXT, TRUE},
    {"generation", N_("Generation"), TL_CELL_INTEGER},
    {"count", N_("Collections"), TL_CELL_COUNT},
    {"induced", N_("Induced"), TL_CELL_COUNT},
    {"pause_ms", N_("Pause MSec"), TL_CELL_MS},
    {"mean_pause_ms", N_("Mean Pause MSec"), TL_CELL_MS},
    {"max_pause_ms", N_("Longest Pause MSec"), TL_CELL_MS},
    {"paused_percent", N_("Paused %"), TL_CELL_REAL},
    {"peak_bytes", N_("Peak Heap Bytes"), TL_CELL_COUNT},
};

static TlCell size_cell(gint64 size)
{
    return size >= 0 ? tl_cell_count((guint64)size) : tl_cell_null();
}

static gboolean passes(const TlMatcher *matcher, const TlGcCollection *collection)
{
    return tl_matcher_get_processes(matcher)[collection->process] &&
           collection->start >= tl_matcher_get_start(matcher) && collection->start <= tl_matcher_get_end(matcher);
}

static TlMatcher *new_matcher(TlTrace *trace, const TlFilter *filter, GError **error)
{
    if (!tl_processes_filter_asks_for_events(filter))
        return tl_matcher_new(trace, filter, NULL, error);
    tl_fail(error, TL_ERROR_USAGE,
            _("Collections are filtered by process and time only. For more, use a WHERE clause on the SQL table gc"));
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
    static const char *const kinds[] = {"blocking", "background", "foreground"};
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
        tl_table_add_row(table, i,
                         (TlCell[]){
                             tl_cell_text(process->name),
                             tl_cell_id(process->pid),
                             machine_cell(catalog, process),
                             tl_cell_integer(one->number),
                             tl_cell_ms(one->start),
                             tl_cell_id(one->generation),
                             tl_cell_text(kinds[one->kind]),
                             tl_cell_text(one->reason),
                             tl_cell_ms(one->pause),
                             tl_cell_ms(one->end != TL_NO_TIME ? one->end - one->start : TL_NO_TIME),
                             size_cell(one->size_before),
                             size_cell(one->size_after),
                             size_cell(one->promoted),
                             size_cell(one->heap_sizes[0]),
                             size_cell(one->heap_sizes[1]),
                             size_cell(one->heap_sizes[2]),
                             size_cell(one->heap_sizes[3]),
                             size_cell(one->heap_sizes[4]),
                         });
    }
    return g_steal_pointer(&table);
}

typedef struct {
    guint32 process;
    gint32 generation;
    guint count, induced, n_paused;
    gint64 pause, longest, peak;
} Total;

static int compare_totals(gconstpointer first, gconstpointer second)
{
    const Total *a = first, *b = second;
    return a->process != b->process ? (a->process > b->process ? 1 : -1) : a->generation - b->generation;
}

static void add_total_row(TlTable *table, TlTrace *trace, const TlMatcher *matcher, const Total *total)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    const TlProcess *process = tl_catalog_get_process(catalog, total->process);
    const TlSource *source = tl_catalog_get_source(catalog, process->source);
    gint64 start = MAX(MAX(source->start, process->start), tl_matcher_get_start(matcher));
    gint64 end = MIN(tl_process_get_horizon(trace, process), tl_matcher_get_end(matcher));
    gboolean paused = total->n_paused > 0;
    tl_table_add_row(table, total->process,
                     (TlCell[]){
                         tl_cell_text(process->name),
                         tl_cell_id(process->pid),
                         machine_cell(catalog, process),
                         tl_cell_id(total->generation),
                         tl_cell_count(total->count),
                         tl_cell_count(total->induced),
                         tl_cell_ms(paused ? total->pause : TL_NO_TIME),
                         tl_cell_ms(paused ? total->pause / total->n_paused : TL_NO_TIME),
                         tl_cell_ms(paused ? total->longest : TL_NO_TIME),
                         paused && end > start
                             ? tl_cell_real(MIN(100, 100 * (double)total->pause / (double)(end - start)))
                             : tl_cell_null(),
                         size_cell(total->peak),
                     });
}

TlTable *tl_gc_list_totals(TlTrace *trace, const TlFilter *filter, gboolean by_generation, const TlTask *task,
                           GError **error)
{
    g_autoptr(TlMatcher) matcher = new_matcher(trace, filter, error);
    const TlGc *gc = matcher != NULL ? tl_gc_get(trace, task, error) : NULL;
    if (gc == NULL)
        return NULL;
    g_autoptr(GArray) totals = g_array_new(FALSE, FALSE, sizeof(Total));
    g_auto(TlIdMap) numbers = {0};
    guint count;
    const TlGcCollection *collections = tl_gc_get_collections(gc, &count);
    for (guint i = 0; i < count; i++) {
        const TlGcCollection *one = &collections[i];
        if (!passes(matcher, one))
            continue;
        Total fresh = {one->process, by_generation ? one->generation : -1, .peak = -1};
        guint64 key = (guint64)one->process * (N_GENERATIONS + 1) + (guint64)(fresh.generation + 1);
        if (tl_id_map_get(&numbers, key) == 0)
            tl_id_map_set(&numbers, key, g_array_append_val(totals, fresh)->len);
        Total *total = &g_array_index(totals, Total, tl_id_map_get(&numbers, key) - 1);
        total->count++;
        total->induced += one->reason != NULL && g_str_has_prefix(one->reason, "Induced");
        total->n_paused += one->pause != TL_NO_TIME;
        total->pause += MAX(one->pause, 0);
        total->longest = MAX(total->longest, one->pause);
        total->peak = MAX(total->peak, MAX(one->size_before, one->size_after));
    }
    g_array_sort(totals, compare_totals);
    TlTable *table = new_table(tl_trace_get_catalog(trace), total_columns, G_N_ELEMENTS(total_columns));
    for (guint i = 0; i < totals->len; i++)
        add_total_row(table, trace, matcher, &g_array_index(totals, Total, i));
    return table;
}
