#include "analysis/coverage.h"

#include "base/bounds.h"

typedef struct {
    GArray *stretches;
    GArray *lossless;
} Covered;

/* What is kept with a trace: an entry for each source, then one for each machine by its `host`, then one for all. */
typedef struct {
    guint n_sources;
    Covered *entries;
} Coverages;

static const TlStretch all_time = {G_MININT64, G_MAXINT64};

static guint count_entries(const Coverages *coverages)
{
    return 2 * coverages->n_sources + 1;
}

static void coverages_free(Coverages *coverages)
{
    for (guint i = 0; i < count_entries(coverages); i++) {
        g_array_unref(coverages->entries[i].stretches);
        g_array_unref(coverages->entries[i].lossless);
    }
    g_free(coverages->entries);
    g_free(coverages);
}

/* A lone source lasts as long as the trace, whose events may lie outside the times that the recorder noted. */
static TlStretch find_recorded_time(const TlTrace *trace, guint32 index)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    const TlSource *source = tl_catalog_get_source(catalog, index);
    gboolean is_alone = catalog->sources->len == 1;
    TlStretch time = {is_alone ? tl_trace_get_start(trace) : source->start,
                      is_alone || source->end == TL_NO_TIME ? tl_trace_get_end(trace) : source->end};
    for (guint i = 0; i < catalog->faults->len; i++) {
        const TlFault *fault = catalog->faults->pdata[i];
        if (fault->source == index && fault->kind == TL_FAULT_WRAPPED)
            time.start = MAX(time.start, fault->end);
    }
    return (TlStretch){MAX(time.start, -TL_MAX_TIME), MIN(time.end, TL_MAX_TIME)};
}

static gboolean is_timed_loss(const TlFault *fault)
{
    return (fault->kind == TL_FAULT_LOST_EVENTS || fault->kind == TL_FAULT_LOST_BUFFERS ||
            fault->kind == TL_FAULT_DAMAGED) &&
           fault->start != TL_NO_TIME && fault->start < fault->end;
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    Coverages *coverages = g_new(Coverages, 1);
    guint n_sources = coverages->n_sources = catalog->sources->len;
    Covered *entries = coverages->entries = g_new(Covered, count_entries(coverages));
    g_autoptr(GPtrArray) losses = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < count_entries(coverages); i++) {
        entries[i].stretches = tl_stretches_new();
        g_ptr_array_add(losses, tl_stretches_new());
    }
    for (guint32 i = 0; i < n_sources; i++) {
        TlStretch time = find_recorded_time(trace, i);
        guint owners[] = {i, n_sources + tl_catalog_get_source(catalog, i)->host, 2 * n_sources};
        for (guint k = 0; k < G_N_ELEMENTS(owners) && time.start <= time.end; k++)
            g_array_append_val(entries[owners[k]].stretches, time);
    }
    for (guint i = 0; i < catalog->faults->len; i++) {
        const TlFault *fault = catalog->faults->pdata[i];
        if (!is_timed_loss(fault) || fault->source >= n_sources)
            continue;
        guint owners[] = {fault->source, n_sources + tl_catalog_get_source(catalog, fault->source)->host,
                          2 * n_sources};
        for (guint k = 0; k < G_N_ELEMENTS(owners); k++)
            g_array_append_vals(losses->pdata[owners[k]], &(TlStretch){fault->start, fault->end}, 1);
    }
    for (guint i = 0; i < count_entries(coverages); i++) {
        tl_stretches_join(entries[i].stretches);
        tl_stretches_join(losses->pdata[i]);
        entries[i].lossless = tl_stretches_subtract(entries[i].stretches, losses->pdata[i]);
    }
    return coverages;
}

static TlCoverage get_entry(const TlTrace *trace, guint index)
{
    static const TlMemo memo = {build, (GDestroyNotify)coverages_free};
    const Coverages *coverages = tl_trace_get_memo((TlTrace *)trace, &memo, NULL, NULL);
    return (TlCoverage){coverages->entries[index].stretches, coverages->entries[index].lossless, all_time};
}

TlCoverage tl_coverage_of_trace(const TlTrace *trace)
{
    return get_entry(trace, 2 * tl_trace_get_catalog(trace)->sources->len);
}

TlCoverage tl_coverage_of_source(const TlTrace *trace, guint32 source)
{
    return get_entry(trace, source);
}

TlCoverage tl_coverage_of_machine(const TlTrace *trace, guint32 source)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    return get_entry(trace, catalog->sources->len + tl_catalog_get_source(catalog, source)->host);
}

/* TL_NO_TIME is the least of all times, so an unknown start needs no special case. */
static TlCoverage limit_to_life(TlCoverage coverage, gint64 start, gint64 end)
{
    return tl_coverage_within(&coverage, start, end != TL_NO_TIME ? end : G_MAXINT64);
}

TlCoverage tl_coverage_of_process(const TlTrace *trace, guint32 process)
{
    const TlProcess *entry = tl_catalog_get_process(tl_trace_get_catalog(trace), process);
    return process != 0 ? limit_to_life(tl_coverage_of_machine(trace, entry->source), entry->start, entry->end)
                        : tl_coverage_of_trace(trace);
}

TlCoverage tl_coverage_of_thread(const TlTrace *trace, guint32 thread)
{
    const TlThread *entry = tl_catalog_get_thread(tl_trace_get_catalog(trace), thread);
    return limit_to_life(tl_coverage_of_process(trace, entry->process), entry->start, entry->end);
}

TlCoverage tl_coverage_within(const TlCoverage *coverage, gint64 start, gint64 end)
{
    TlStretch limits = {MAX(coverage->limits.start, start), MIN(coverage->limits.end, end)};
    return (TlCoverage){coverage->stretches, coverage->lossless, limits};
}

TlCoverage tl_coverage_without_losses(const TlCoverage *coverage)
{
    return (TlCoverage){coverage->lossless, coverage->lossless, coverage->limits};
}

/* The first stretch that ends after `time`, cut to the limits. It may be empty, or lie after them. */
static gboolean find_next(const TlCoverage *coverage, gint64 time, TlStretch *found)
{
    guint index = tl_stretches_find(coverage->stretches, MAX(time, coverage->limits.start));
    if (index == coverage->stretches->len)
        return FALSE;
    TlStretch stretch = g_array_index(coverage->stretches, TlStretch, index);
    *found = (TlStretch){MAX(stretch.start, coverage->limits.start), MIN(stretch.end, coverage->limits.end)};
    return TRUE;
}

gboolean tl_coverage_find(const TlCoverage *coverage, gint64 start, gint64 end, TlStretch *part)
{
    TlStretch next;
    if (!find_next(coverage, start, &next) || MAX(next.start, start) >= MIN(next.end, end))
        return FALSE;
    *part = (TlStretch){MAX(next.start, start), MIN(next.end, end)};
    return TRUE;
}

gint64 tl_coverage_get_time(const TlCoverage *coverage, gint64 start, gint64 end)
{
    gint64 time = 0;
    for (TlStretch part = {.end = start}; tl_coverage_find(coverage, part.end, end, &part);)
        time += part.end - part.start;
    return time;
}

gboolean tl_coverage_find_around(const TlCoverage *coverage, gint64 time, TlStretch *stretch)
{
    TlStretch next;
    if (time == G_MININT64 || !find_next(coverage, time - 1, &next) || time < next.start || time > next.end)
        return FALSE;
    *stretch = next;
    return TRUE;
}

gboolean tl_coverage_clip(const TlCoverage *coverage, TlStretch *span)
{
    TlStretch part;
    if (!tl_coverage_find(coverage, span->start, span->end, &part))
        return span->start == span->end && tl_coverage_find_around(coverage, span->start, &part);
    span->start = part.start;
    while (tl_coverage_find(coverage, part.end, span->end, &part))
        continue;
    span->end = part.end;
    return TRUE;
}

gboolean tl_coverage_has_gap(const TlCoverage *coverage, gint64 start, gint64 end)
{
    TlCoverage lossless = tl_coverage_without_losses(coverage);
    TlStretch around;
    return !tl_coverage_find_around(&lossless, start, &around) || around.end < end;
}
