#include "query/rows/histogram.h"

#include "base/text.h"

#include <stdlib.h>

__extension__ typedef unsigned __int128 Wide;

typedef struct {
    guint32 name;
    guint64 count;
} NameCount;

typedef struct {
    TlHistogram *histogram;
    TlTrace *trace;
    TlRowSet *rows;
    const guint8 *selected; /* a flag for each type that can have rows */
    guint32 *series;        /* of each type; NULL while only the types are counted */
    guint64 *counts;        /* `stride` for each worker */
    gsize stride;
    TlEventReader *readers[TL_MAX_WORKERS];
} Counting;

static Wide get_span(const TlHistogram *histogram)
{
    return (Wide)((guint64)histogram->end - (guint64)histogram->start) + 1;
}

gint64 tl_histogram_get_bucket_start(const TlHistogram *histogram, guint bucket)
{
    Wide offset = (get_span(histogram) * bucket + histogram->n_buckets - 1) / histogram->n_buckets;
    return (gint64)((guint64)histogram->start + (guint64)offset);
}

guint tl_histogram_find_bucket(const TlHistogram *histogram, gint64 time)
{
    guint64 offset = (guint64)CLAMP(time, histogram->start, histogram->end) - (guint64)histogram->start;
    return (guint)((Wide)offset * histogram->n_buckets / get_span(histogram));
}

/* Whether the block's rows are all its events of the selected types, which its summary counts. */
static gboolean has_whole_types(const Counting *counting, guint index)
{
    const TlBlockSummary *summary = tl_trace_get_block(counting->trace, index);
    guint count = 0;
    for (guint i = 0; i < summary->n_counts; i++)
        count += counting->selected[summary->counts[i].type] ? summary->counts[i].count : 0;
    return count == tl_row_set_count_part(counting->rows, index) && !tl_trace_is_block_damaged(counting->trace, index);
}

/* The first of a bucket's counts. Without buckets there is only one. */
static guint64 *get_counts(const Counting *counting, guint worker, guint bucket)
{
    return counting->counts + worker * counting->stride + (gsize)bucket * counting->histogram->n_series;
}

/* Counts a block from its summary, if it can. */
static gboolean count_unread(const Counting *counting, guint index, guint worker)
{
    const TlHistogram *histogram = counting->histogram;
    const TlBlockSummary *summary = tl_trace_get_block(counting->trace, index);
    guint bucket = counting->series != NULL ? tl_histogram_find_bucket(histogram, summary->start) : 0;
    if (!has_whole_types(counting, index) ||
        (counting->series != NULL &&
         (summary->start < histogram->start || summary->end >= tl_histogram_get_bucket_start(histogram, bucket + 1))))
        return FALSE;
    for (const TlTypeCount *each = summary->counts; each != summary->counts + summary->n_counts; each++)
        if (counting->selected[each->type])
            get_counts(counting, worker,
                       bucket)[counting->series != NULL ? counting->series[each->type] : each->type] += each->count;
    return TRUE;
}

static void count_buckets(const Counting *counting, const TlBlock *block, const guint16 *block_rows, guint count,
                          guint worker)
{
    const TlHistogram *histogram = counting->histogram;
    guint64 *bucket_counts = NULL;
    gint64 bucket_end = G_MININT64;
    for (guint i = 0; i < count; i++) {
        gint64 time = block->time[block_rows[i]];
        if (time < histogram->start || time > histogram->end)
            continue;
        if (bucket_counts == NULL || time >= bucket_end) {
            guint bucket = tl_histogram_find_bucket(histogram, time);
            bucket_counts = get_counts(counting, worker, bucket);
            bucket_end = tl_histogram_get_bucket_start(histogram, bucket + 1);
        }
        bucket_counts[counting->series[block->type[block_rows[i]]]]++;
    }
}

static gboolean count_block(guint index, guint worker, gpointer data, GError **error)
{
    Counting *counting = data;
    if (tl_row_set_count_part(counting->rows, index) == 0 || count_unread(counting, index, worker))
        return TRUE;
    if (counting->readers[worker] == NULL)
        counting->readers[worker] = tl_event_reader_new(counting->trace);
    TlEventReader *reader = counting->readers[worker];
    g_autofree guint16 *block_rows = g_new(guint16, TL_BLOCK_EVENTS);
    guint count =
        tl_row_set_read_block(counting->rows, reader, index, counting->series != NULL ? TL_BLOCK_TIME : 0, block_rows);
    if (counting->series != NULL)
        count_buckets(counting, reader->block, block_rows, count, worker);
    for (guint i = 0; counting->series == NULL && i < count; i++)
        get_counts(counting, worker, 0)[reader->block->type[block_rows[i]]]++;
    return TRUE;
}

/* Returns `stride` sums. */
static guint64 *count_all(Counting *counting, gsize stride, const TlTask *task, GError **error)
{
    g_autofree guint64 *counts = g_new0(guint64, stride * tl_task_get_n_workers() + 1);
    counting->counts = counts;
    counting->stride = stride;
    gboolean ok = tl_task_parallel(task, tl_trace_get_n_blocks(counting->trace), count_block, counting, error);
    for (guint i = 0; i < G_N_ELEMENTS(counting->readers); i++)
        g_clear_pointer(&counting->readers[i], tl_event_reader_free);
    for (gsize i = stride; i < stride * tl_task_get_n_workers(); i++)
        counts[i % stride] += counts[i];
    return ok ? g_steal_pointer(&counts) : NULL;
}

static int compare_counts(const void *a, const void *b)
{
    const NameCount *x = a, *y = b;
    if (x->count != y->count)
        return x->count > y->count ? -1 : 1;
    return (x->name > y->name) - (x->name < y->name);
}

/* Returns the series of each type. */
static guint32 *choose_series(TlHistogram *histogram, TlTrace *trace, const guint64 *type_counts, guint max_series)
{
    guint n_names = tl_trace_get_n_names(trace), n_used = 0;
    g_autofree NameCount *names = g_new0(NameCount, n_names + 1);
    for (guint i = 0; i < n_names; i++) {
        const TlTypeName *name = tl_trace_get_name(trace, i);
        names[i].name = i;
        for (guint j = 0; j < name->n_types; j++)
            names[i].count += type_counts[name->types[j]];
        n_used += names[i].count > 0;
    }
    qsort(names, n_names, sizeof *names, compare_counts);

    histogram->n_series = CLAMP(n_used, 1, max_series);
    histogram->names = g_new(guint32, histogram->n_series);
    for (guint i = 0; i < histogram->n_series; i++)
        histogram->names[i] = names[i].name;
    if (n_used != histogram->n_series)
        histogram->names[histogram->n_series - 1] = TL_NO_NAME;

    guint32 *series = g_new0(guint32, tl_trace_get_n_types(trace));
    for (guint i = 0; i < n_used; i++) {
        const TlTypeName *name = tl_trace_get_name(trace, names[i].name);
        for (guint j = 0; j < name->n_types; j++)
            series[name->types[j]] = MIN(i, histogram->n_series - 1);
    }
    return series;
}

static gint64 choose_bound(gint64 asked, gint64 of_filter, gint64 of_trace)
{
    return asked != TL_NO_TIME ? asked : of_filter != TL_NO_TIME ? of_filter : of_trace;
}

TlHistogram *tl_histogram_new(TlRowSet *rows, gint64 start, gint64 end, guint n_buckets, guint max_series,
                              const TlTask *task, GError **error)
{
    TlTrace *trace = tl_row_set_get_trace(rows);
    const TlFilter *filter = tl_row_set_get_filter(rows);
    g_autoptr(TlHistogram) histogram = g_new0(TlHistogram, 1);
    histogram->start = choose_bound(start, filter->start, tl_trace_get_start(trace));
    histogram->end = MAX(choose_bound(end, filter->end, tl_trace_get_end(trace)), histogram->start);
    histogram->n_buckets = (guint)MIN(get_span(histogram), CLAMP(n_buckets, 1, TL_MAX_BUCKETS));

    g_autofree guint8 *selected = g_new(guint8, tl_trace_get_n_types(trace) + 1);
    for (guint32 type = 0; type < tl_trace_get_n_types(trace); type++)
        selected[type] = tl_matcher_get_types(tl_row_set_get_matcher(rows))[type] &&
                         tl_trace_get_type(trace, type)->name_index != TL_NO_NAME;
    Counting counting = {histogram, trace, rows, selected};
    g_autofree guint64 *type_counts = count_all(&counting, tl_trace_get_n_types(trace), task, error);
    if (type_counts == NULL)
        return NULL;
    g_autofree guint32 *series = choose_series(histogram, trace, type_counts, MAX(max_series, 1));
    counting.series = series;
    gsize n_counts = (gsize)histogram->n_buckets * histogram->n_series;
    histogram->counts = count_all(&counting, n_counts, task, error);
    if (histogram->counts == NULL)
        return NULL;

    histogram->totals = g_new0(guint64, histogram->n_buckets);
    for (gsize i = 0; i < n_counts; i++) {
        guint64 *total = &histogram->totals[i / histogram->n_series];
        *total += histogram->counts[i];
        histogram->highest = MAX(histogram->highest, *total);
    }
    return g_steal_pointer(&histogram);
}

void tl_histogram_free(TlHistogram *histogram)
{
    if (histogram == NULL)
        return;
    g_free(histogram->names);
    g_free(histogram->counts);
    g_free(histogram->totals);
    g_free(histogram);
}

static void append_by_type(GString *out, const TlHistogram *histogram, TlTrace *trace, guint bucket)
{
    g_string_append_c(out, '{');
    for (guint i = 0; i < histogram->n_series; i++) {
        guint64 count = histogram->counts[(gsize)bucket * histogram->n_series + i];
        guint32 name = histogram->names[i];
        if (count == 0)
            continue;
        g_string_append(out, out->len > 1 ? "," : "");
        tl_text_append_json(out, name != TL_NO_NAME ? tl_trace_get_name(trace, name)->name : "other", -1);
        tl_text_append_uint(g_string_append_c(out, ':'), count);
    }
    g_string_append_c(out, '}');
}

TlTable *tl_histogram_new_table(const TlHistogram *histogram, TlTrace *trace)
{
    static const TlTableColumn columns[] = {
        {"start_ms", N_("Start MSec"), TL_CELL_MS},
        {"end_ms", N_("End MSec"), TL_CELL_MS},
        {"count", N_("Count"), TL_CELL_COUNT},
        {"by_type", NULL, TL_CELL_JSON, TRUE},
    };
    TlTable *table = tl_table_new(columns, G_N_ELEMENTS(columns));
    g_autoptr(GString) by_type = g_string_new(NULL);
    for (guint i = 0; i < histogram->n_buckets; i++) {
        append_by_type(g_string_truncate(by_type, 0), histogram, trace, i);
        tl_table_add_row(table, i,
                         (TlCell[]){tl_cell_ms(tl_histogram_get_bucket_start(histogram, i)),
                                    tl_cell_ms(tl_histogram_get_bucket_start(histogram, i + 1)),
                                    tl_cell_count(histogram->totals[i]), tl_cell_json(by_type->str)});
    }
    return table;
}
