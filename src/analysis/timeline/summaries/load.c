#include "analysis/timeline/summaries/load.h"

#include "facts/coverage.h"
#include "store/memo-file.h"

#include <stdlib.h>

#define N_BUCKETS 65536
#define FEW_SPANS 32768
#define SPANS_PER_CHECK 65536
#define MOST_STEPS 64 /* of a column, in which its peak is sought */

struct TlLoad {
    GPtrArray *tracks;   /* TlSpanList, lent */
    GPtrArray *readings; /* GArray, lent */
    guint64 n_spans;
    TlCoverage coverage; /* readings are not spread beyond it */
    TlColumns grid;      /* of the buckets */
    float *buckets;      /* NULL if it has few spans */
};

static TlLoad *load_new(TlTrace *trace)
{
    TlLoad *load = g_new0(TlLoad, 1);
    load->tracks = g_ptr_array_new();
    load->readings = g_ptr_array_new();
    load->coverage = tl_coverage_of_trace(trace);
    load->grid = (TlColumns){tl_trace_get_start(trace), tl_trace_get_end(trace) + 1, N_BUCKETS};
    return load;
}

static void load_free(TlLoad *load)
{
    if (load == NULL)
        return;
    g_ptr_array_unref(load->tracks);
    g_ptr_array_unref(load->readings);
    g_free(load->buckets);
    g_free(load);
}

static void add_readings(TlLoad *load, const GArray *readings)
{
    g_ptr_array_add(load->readings, (gpointer)readings);
    load->n_spans += readings->len;
}

static void add_process(TlLoad *load, const TlSchedule *schedule, const TlProcessLoad *process)
{
    guint n_threads;
    const guint32 *threads = tl_schedule_get_threads(schedule, process->process, &n_threads);
    const GArray *own = tl_schedule_get_process_readings(schedule, process->process);
    guint n_tracks = load->tracks->len;
    for (guint i = 0; i < n_threads; i++) {
        const TlSpanList *track = tl_schedule_get_thread_track(schedule, threads[i]);
        if (tl_span_list_get_basis(track) != TL_BASIS_NONE) {
            g_ptr_array_add(load->tracks, (gpointer)track);
            load->n_spans += tl_span_list_get_size(track);
        }
    }
    if (own != NULL && load->tracks->len == n_tracks) {
        add_readings(load, own);
        return;
    }
    for (guint i = 0; i < n_threads; i++) {
        if (tl_schedule_get_thread_readings(schedule, threads[i]) != NULL)
            add_readings(load, tl_schedule_get_thread_readings(schedule, threads[i]));
    }
}

/* Whole columns go into `steps` as differences, so that a long span costs no more than a short one. */
static void add_stretch(const TlColumns *columns, float *values, double *steps, TlStretch stretch, double weight)
{
    double left = MAX(tl_columns_place(columns, stretch.start), 0);
    double right = MIN(tl_columns_place(columns, stretch.end), columns->count);
    if (right - left > 2) {
        steps[(int)left + 1] += weight;
        steps[(int)right] -= weight;
        tl_columns_spread(columns, values, left, floor(left) + 1, weight);
        left = floor(right);
    }
    if (left < right)
        tl_columns_spread(columns, values, left, right, weight);
}

/* It gives up once the task is cancelled. */
static void read_spans(const TlLoad *load, const TlColumns *columns, float *values, const TlTask *task)
{
    guint n_spans = 0;
    g_autofree double *steps = g_new0(double, columns->count + 1);
    for (guint i = 0; i < load->tracks->len; i++) {
        TlSpanIter iter = tl_span_list_seek(g_ptr_array_index(load->tracks, i), columns->start);
        for (TlSpan span; tl_span_iter_next(&iter, &span) && span.start < columns->end;) {
            if (++n_spans % SPANS_PER_CHECK == 0 && !tl_task_check(task, NULL))
                return;
            if (span.state == TL_SPAN_RUNNING)
                add_stretch(columns, values, steps, (TlStretch){span.start, span.end}, 1);
        }
    }
    for (guint i = 0; i < load->readings->len; i++) {
        const GArray *readings = g_ptr_array_index(load->readings, i);
        for (guint j = 1; j < readings->len; j++) {
            const TlCounterReading *after = &g_array_index(readings, TlCounterReading, j), *before = after - 1;
            if (after->cpu <= before->cpu || after->time <= columns->start || before->time >= columns->end)
                continue;
            for (TlStretch part = {.end = before->time};
                 tl_coverage_find(&load->coverage, part.end, after->time, &part);)
                add_stretch(columns, values, steps, part,
                            (double)(after->cpu - before->cpu) / (double)(after->time - before->time));
        }
    }
    double level = 0;
    for (int x = 0; x < columns->count; x++) {
        level += steps[x];
        values[x] += level > 1e-9 ? (float)level : 0;
    }
}

static void read_buckets(const TlLoad *load, const TlColumns *columns, float *values)
{
    double width = tl_columns_get_ns(&load->grid) / tl_columns_get_ns(columns);
    double origin = tl_columns_place(columns, load->grid.start);
    int last = tl_columns_find(&load->grid, columns->end);
    for (int i = tl_columns_find(&load->grid, columns->start); i <= last; i++) {
        if (load->buckets[i] > 0)
            tl_columns_spread(columns, values, origin + i * width, origin + (i + 1) * width, load->buckets[i]);
    }
}

void tl_loads_reduce(const TlLoad *const *loads, guint n_loads, const TlColumns *columns, float *means, float *peaks)
{
    double buckets_each = 0;
    for (guint i = 0; i < n_loads; i++) {
        if (loads[i] != NULL)
            buckets_each = tl_columns_get_ns(columns) / tl_columns_get_ns(&loads[i]->grid);
    }
    int n_steps = (int)CLAMP(buckets_each, 1, MOST_STEPS);
    TlColumns fine = {columns->start, columns->end, columns->count * n_steps};
    g_autofree float *sums = g_new0(float, fine.count);
    for (guint i = 0; i < n_loads; i++) {
        if (loads[i] == NULL)
            continue;
        g_autofree float *values = g_new0(float, fine.count);
        if (loads[i]->buckets != NULL && buckets_each >= 1)
            read_buckets(loads[i], &fine, values);
        else
            read_spans(loads[i], &fine, values, NULL);
        for (int x = 0, at = 0; x < columns->count; x++) {
            float sum = 0;
            for (int step = 0; step < n_steps; step++, at++) {
                sum += values[at];
                sums[at] += values[at];
                peaks[x] = MAX(peaks[x], sums[at]);
            }
            means[(gsize)i * columns->count + x] = sum / (float)n_steps;
        }
    }
}

/* The loads that have buckets, which are allocated if need be. */
static GPtrArray *list_summarized(const TlLoads *loads)
{
    GPtrArray *list = g_ptr_array_new();
    for (guint i = 0; i <= loads->n_processes; i++) {
        TlLoad *load = i < loads->n_processes ? loads->processes[i].load : loads->stack[TL_OTHER_HUE];
        if (load == NULL || load->n_spans <= FEW_SPANS)
            continue;
        load->buckets = load->buckets != NULL ? load->buckets : g_new0(float, N_BUCKETS);
        g_ptr_array_add(list, load);
    }
    return list;
}

static void loads_free(TlLoads *loads)
{
    for (guint i = 0; i < loads->n_processes; i++)
        load_free(loads->processes[i].load);
    load_free(loads->stack[TL_OTHER_HUE]);
    g_hash_table_unref(loads->threads);
    g_free(loads->processes);
    g_free(loads->ranking);
    g_free(loads);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlLoads, loads_free)

static int compare_loads(const void *a, const void *b)
{
    const TlProcessLoad *x = *(const TlProcessLoad *const *)a, *y = *(const TlProcessLoad *const *)b;
    return x->usage.cpu != y->usage.cpu ? (x->usage.cpu < y->usage.cpu ? 1 : -1) : (x > y) - (x < y);
}

static void widen_by_load(TlStretch *known, const TlLoad *load)
{
    gint64 start, end;
    for (guint i = 0; i < load->tracks->len; i++) {
        if (tl_span_list_get_range(g_ptr_array_index(load->tracks, i), &start, &end))
            tl_stretch_widen(known, start, end);
    }
    for (guint i = 0; i < load->readings->len; i++) {
        const GArray *readings = g_ptr_array_index(load->readings, i);
        tl_stretch_widen(known, g_array_index(readings, TlCounterReading, 0).time,
                         g_array_index(readings, TlCounterReading, readings->len - 1).time);
    }
}

static TlLoads *loads_new(TlTrace *trace, const TlSchedule *schedule)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    TlLoads *loads = g_new0(TlLoads, 1);
    loads->n_processes = catalog->processes->len;
    loads->processes = g_new(TlProcessLoad, loads->n_processes);
    loads->ranking = g_new(const TlProcessLoad *, loads->n_processes);
    loads->threads = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)load_free);
    for (guint32 i = 0; i < loads->n_processes; i++) {
        loads->processes[i] =
            (TlProcessLoad){i, tl_schedule_get_process_usage(schedule, i, G_MININT64, G_MAXINT64), TL_OTHER_HUE};
        loads->ranking[i] = &loads->processes[i];
    }
    qsort(loads->ranking, loads->n_processes, sizeof(gpointer), compare_loads);
    for (guint32 i = 1; i < catalog->threads->len; i++) {
        if (tl_schedule_get_thread_readings(schedule, i) != NULL) {
            TlLoad *load = load_new(trace);
            add_readings(load, tl_schedule_get_thread_readings(schedule, i));
            g_hash_table_insert(loads->threads, GUINT_TO_POINTER(i), load);
        }
    }

    guint n_processors;
    const TlProcessor *processors = tl_schedule_get_processors(schedule, &n_processors);
    loads->known = (TlStretch){G_MAXINT64, G_MININT64};
    for (guint i = 0; i < n_processors; i++) {
        gint64 start, end;
        if (tl_span_list_get_range(processors[i].track, &start, &end))
            tl_stretch_widen(&loads->known, start, end);
    }
    return loads;
}

/* All but the buckets. */
static TlLoads *find_loads(TlTrace *trace, const TlSchedule *schedule)
{
    TlLoads *loads = loads_new(trace, schedule);
    for (guint rank = 0; rank < loads->n_processes && loads->ranking[rank]->usage.cpu > 0; rank++) {
        TlProcessLoad *process = &loads->processes[loads->ranking[rank]->process];
        process->hue = MIN(rank, TL_OTHER_HUE);
        process->load = load_new(trace);
        add_process(process->load, schedule, process);
        widen_by_load(&loads->known, process->load);
        loads->total += MIN(process->usage.cpu, G_MAXINT64 - loads->total);
        if (rank <= TL_OTHER_HUE)
            loads->stack[rank] = rank < TL_OTHER_HUE ? process->load : load_new(trace);
        if (rank >= TL_OTHER_HUE)
            add_process(loads->stack[TL_OTHER_HUE], schedule, process);
    }
    if (loads->known.start > loads->known.end)
        loads->known = (TlStretch){0, 0};
    return loads;
}

typedef struct {
    GPtrArray *loads;
    const TlTask *task;
} Summing;

static gboolean fill_buckets(guint index, guint worker, gpointer data, GError **error)
{
    const Summing *summing = data;
    const TlLoad *load = summing->loads->pdata[index];
    read_spans(load, &load->grid, load->buckets, summing->task);
    return tl_task_check(summing->task, error);
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlSchedule *schedule = tl_schedule_get(trace, task, error);
    if (schedule == NULL)
        return NULL;
    g_autoptr(TlLoads) loads = find_loads(trace, schedule);
    g_autoptr(GPtrArray) summarized = list_summarized(loads);
    return tl_task_parallel(task, summarized->len, fill_buckets, &(Summing){summarized, task}, error)
               ? g_steal_pointer(&loads)
               : NULL;
}

static gpointer transfer(TlMemoFile *file, TlTrace *trace, gpointer result)
{
    const TlSchedule *schedule = tl_schedule_get(trace, tl_memo_file_get_task(file), NULL);
    if (!tl_memo_file_require(file, schedule != NULL))
        return result;
    TlLoads *loads = result != NULL ? result : find_loads(trace, schedule);
    g_autoptr(GPtrArray) summarized = list_summarized(loads);
    for (guint i = 0; i < summarized->len; i++)
        tl_memo_file_bytes(file, ((TlLoad *)summarized->pdata[i])->buckets, N_BUCKETS * sizeof(float));
    return loads;
}

const TlLoads *tl_loads_get(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build, (GDestroyNotify)loads_free, "CPU use", transfer};
    return tl_trace_get_memo(trace, &memo, task, error);
}
