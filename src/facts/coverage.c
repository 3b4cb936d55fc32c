#include "facts/coverage.h"

#include "base/bounds.h"
#include "base/hash.h"
#include "store/block.h"
#include "store/memo-file.h"

#define ALL_SOURCES G_MAXUINT32

/* What is kept with a trace. Each scope is worked out when it is first asked for. */
typedef struct {
    TlStretch *recorded; /* by source */
    TlIdMap has_gaps;    /* from owner_key() */
    GMutex mutex;
    GHashTable *scopes; /* from TlCoverageScope to TlCoverage */
} Coverages;

static const TlStretch all_time = {G_MININT64, G_MAXINT64};

static guint hash_scope(gconstpointer scope)
{
    return (guint)tl_hash_bytes(scope, sizeof(TlCoverageScope));
}

static gboolean equal_scopes(gconstpointer first, gconstpointer second)
{
    return memcmp(first, second, sizeof(TlCoverageScope)) == 0;
}

static void free_union(gpointer coverage)
{
    tl_coverage_clear_union(coverage);
    g_free(coverage);
}

static void coverages_free(Coverages *coverages)
{
    g_free(coverages->recorded);
    tl_id_map_clear(&coverages->has_gaps);
    g_mutex_clear(&coverages->mutex);
    g_hash_table_unref(coverages->scopes);
    g_free(coverages);
}

static guint64 owner_key(guint32 process, guint32 thread)
{
    return thread != 0 ? (guint64)thread << 32 : process;
}

/* Sets the end of each flagged source to the time of its last event. */
static void end_at_last_events(TlTrace *trace, guint8 *flagged, guint n_flagged, TlStretch *recorded)
{
    g_autoptr(TlBlock) block = tl_block_new();
    for (guint index = tl_trace_get_n_blocks(trace); n_flagged > 0 && index-- > 0;) {
        if (!tl_block_load(block, trace, index, TL_BLOCK_TIME | TL_BLOCK_SOURCE))
            continue;
        for (guint row = block->n_events; row-- > 0;) {
            if (flagged[block->source[row]]) {
                recorded[block->source[row]].end = block->time[row];
                flagged[block->source[row]] = FALSE;
                n_flagged--;
            }
        }
    }
}

/* A lone source lasts as long as the trace, whose events may lie outside the times that the recorder noted. One that
 * is cut short, or has no noted end, lasts until its last event. */
static TlStretch *find_recorded_times(TlTrace *trace)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    guint n_sources = catalog->sources->len, n_unended = 0;
    TlStretch *recorded = g_new(TlStretch, n_sources);
    g_autofree guint8 *is_unended = g_new0(guint8, n_sources);
    for (guint i = 0; i < n_sources; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        is_unended[i] = n_sources > 1 && source->end == TL_NO_TIME;
        recorded[i] = n_sources > 1 ? (TlStretch){source->start, MAX(source->start, source->end)}
                                    : (TlStretch){tl_trace_get_start(trace), tl_trace_get_end(trace)};
    }
    for (guint i = 0; i < catalog->faults->len; i++) {
        const TlFault *fault = catalog->faults->pdata[i];
        if (fault->kind == TL_FAULT_WRAPPED)
            recorded[fault->source].start = MAX(recorded[fault->source].start, fault->end);
        is_unended[fault->source] |= fault->kind == TL_FAULT_CUT;
    }
    for (guint i = 0; i < n_sources; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        /* The last event of a selection is not the last that was recorded. */
        if (is_unended[i] && source->selected_by != 0) {
            is_unended[i] = FALSE;
            recorded[i].end = source->end != TL_NO_TIME ? recorded[i].end : tl_trace_get_end(trace);
        }
        n_unended += is_unended[i];
    }
    end_at_last_events(trace, is_unended, n_unended, recorded);
    for (guint i = 0; i < n_sources; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        recorded[i].start = MAX(MAX(recorded[i].start, source->kept_start), -TL_MAX_TIME);
        recorded[i].end = MIN(recorded[i].end, source->kept_end != TL_NO_TIME ? source->kept_end : TL_MAX_TIME);
    }
    return recorded;
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    Coverages *coverages = g_new0(Coverages, 1);
    coverages->recorded = find_recorded_times(trace);
    for (guint i = 0; i < catalog->gaps->len; i++) {
        const TlGap *gap = catalog->gaps->pdata[i];
        tl_id_map_set(&coverages->has_gaps, owner_key(gap->process, gap->thread), TRUE);
    }
    g_mutex_init(&coverages->mutex);
    coverages->scopes = g_hash_table_new_full(hash_scope, equal_scopes, g_free, free_union);
    return coverages;
}

static gboolean is_timed_loss(const TlFault *fault)
{
    return (fault->kind == TL_FAULT_LOST_EVENTS || fault->kind == TL_FAULT_LOST_BUFFERS ||
            fault->kind == TL_FAULT_DAMAGED) &&
           fault->start != TL_NO_TIME && fault->start < fault->end;
}

static gboolean gap_concerns(const TlGap *gap, const TlCoverageScope *scope)
{
    gboolean has_owner =
        gap->thread != 0 ? gap->thread == scope->thread : gap->process == 0 || gap->process == scope->process;
    /* Any event that is lost is a loss, whatever else was recorded. */
    guint shared = (gap->events | (gap->events & TL_EVENTS_DOTNET ? TL_EVENTS_TASKS : 0)) & scope->events;
    gboolean has_events = gap->reason == TL_GAP_LOST ? shared != 0 : shared == scope->events;
    return has_owner && has_events && (gap->cpu < 0 || scope->cpu < 0 || gap->cpu == scope->cpu);
}

/* A file that is cut short has a gap for each processor, from its last record on. One that has no such gap has lost all
 * its records, and any thread may have run there. */
static gboolean lacks_a_processor(const TlCatalog *catalog, guint32 source)
{
    guint n_cut = 0;
    for (guint i = 0; i < catalog->gaps->len; i++) {
        const TlGap *gap = catalog->gaps->pdata[i];
        n_cut += gap->source == source && gap->reason == TL_GAP_LOST && gap->cpu >= 0 && gap->end == TL_NO_TIME;
    }
    return n_cut > 0 && n_cut < tl_catalog_get_source(catalog, source)->n_cpus;
}

/* Adds what the source covers to `covered`, and its losses to `losses`. */
static void add_source(const TlCatalog *catalog, const TlCoverageScope *scope, guint32 source, TlStretch recorded,
                       GArray *covered, GArray *losses)
{
    g_autoptr(GArray) whole = tl_stretches_new();
    g_autoptr(GArray) holes = tl_stretches_new();
    gboolean has_placed_losses = FALSE; /* gaps tell on which processors, and the faults only sum them up */
    if (recorded.start < recorded.end)
        g_array_append_val(whole, recorded);
    for (guint i = 0; i < catalog->gaps->len; i++) {
        const TlGap *gap = catalog->gaps->pdata[i];
        TlStretch time = {gap->start, gap->end != TL_NO_TIME ? gap->end : G_MAXINT64};
        if (gap->source == source && time.start < time.end && gap_concerns(gap, scope))
            g_array_append_val(gap->reason == TL_GAP_LOST ? losses : holes, time);
        has_placed_losses |=
            gap->source == source && gap->reason == TL_GAP_LOST && gap->cpu >= 0 && gap->end != TL_NO_TIME;
    }
    for (guint i = 0; i < catalog->faults->len; i++) {
        const TlFault *fault = catalog->faults->pdata[i];
        if (fault->source == source && is_timed_loss(fault) && (fault->kind == TL_FAULT_DAMAGED || !has_placed_losses))
            g_array_append_vals(losses, &(TlStretch){fault->start, fault->end}, 1);
    }
    if (scope->events == TL_EVENTS_SCHEDULING && scope->cpu < 0 && lacks_a_processor(catalog, source))
        g_array_append_vals(losses, whole->data, whole->len);
    tl_stretches_join(holes);
    g_autoptr(GArray) rest = tl_stretches_subtract(whole, holes);
    g_array_append_vals(covered, rest->data, rest->len);
}

/* Takes both arrays. */
static TlCoverage join(GArray *covered, GArray *losses)
{
    tl_stretches_join(covered);
    tl_stretches_join(losses);
    return (TlCoverage){covered, losses, tl_stretches_subtract(covered, losses), all_time};
}

static gboolean is_in_scope(const TlCatalog *catalog, const TlCoverageScope *scope, guint32 index,
                            TlSourceFlags left_out)
{
    const TlSource *source = tl_catalog_get_source(catalog, index);
    return (source->flags & left_out) == 0 &&
           (scope->source == ALL_SOURCES || scope->source == (scope->only_source ? index : source->host));
}

static TlCoverage work_out(const TlCatalog *catalog, const Coverages *coverages, const TlCoverageScope *scope)
{
    /* A binary log of counters may have the same host as a trace, but tells nothing of its processes. */
    TlSourceFlags unwanted = scope->left_out | (scope->source != ALL_SOURCES ? TL_SOURCE_COUNTER_LOG : 0), left_out = 0;
    for (guint32 i = 0; i < catalog->sources->len && left_out != unwanted; i++)
        left_out = is_in_scope(catalog, scope, i, unwanted) ? unwanted : 0;

    GArray *covered = tl_stretches_new();
    GArray *losses = tl_stretches_new();
    for (guint32 i = 0; i < catalog->sources->len; i++) {
        if (is_in_scope(catalog, scope, i, left_out))
            add_source(catalog, scope, i, coverages->recorded[i], covered, losses);
    }
    return join(covered, losses);
}

TlCoverage tl_coverage_of_scope(const TlTrace *trace, const TlCoverageScope *scope)
{
    static const TlMemo memo = {build, (GDestroyNotify)coverages_free};
    Coverages *coverages = tl_trace_get_memo((TlTrace *)trace, &memo, NULL, NULL);
    const TlCatalog *catalog = tl_trace_get_catalog(trace);

    /* All processes and threads without gaps of their own share one result. */
    TlCoverageScope key = *scope;
    if (!key.only_source && key.source < catalog->sources->len)
        key.source = tl_catalog_get_source(catalog, key.source)->host;
    if (!tl_id_map_get(&coverages->has_gaps, owner_key(key.process, 0)))
        key.process = 0;
    if (!tl_id_map_get(&coverages->has_gaps, owner_key(0, key.thread)))
        key.thread = 0;

    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&coverages->mutex);
    const TlCoverage *known = g_hash_table_lookup(coverages->scopes, &key);
    if (known != NULL)
        return *known;
    TlCoverage coverage = work_out(catalog, coverages, &key);
    g_hash_table_insert(coverages->scopes, g_memdup2(&key, sizeof key), g_memdup2(&coverage, sizeof coverage));
    return coverage;
}

TlCoverage tl_coverage_of_trace(const TlTrace *trace)
{
    return tl_coverage_of_machine(trace, ALL_SOURCES);
}

TlCoverage tl_coverage_without_sources(const TlTrace *trace, TlSourceFlags left_out)
{
    return tl_coverage_of_scope(
        trace, &(TlCoverageScope){.source = ALL_SOURCES, .events = TL_EVENTS_ALL, .cpu = -1, .left_out = left_out});
}

TlStretch tl_coverage_get_range_without(const TlTrace *trace, TlSourceFlags left_out)
{
    TlStretch range = {tl_trace_get_start(trace), tl_trace_get_end(trace)}, of_all = range, of_rest = range;
    TlCoverage all = tl_coverage_of_trace(trace), rest = tl_coverage_without_sources(trace, left_out);
    if (!tl_coverage_clip(&all, &of_all) || !tl_coverage_clip(&rest, &of_rest))
        return range;
    return (TlStretch){of_rest.start > of_all.start ? of_rest.start : range.start,
                       of_rest.end < of_all.end ? of_rest.end : range.end};
}

TlCoverage tl_coverage_of_machine(const TlTrace *trace, guint32 source)
{
    return tl_coverage_of_scope(trace, &(TlCoverageScope){.source = source, .events = TL_EVENTS_ALL, .cpu = -1});
}

/* TL_NO_TIME is the least of all times, so an unknown start needs no special case. */
static TlCoverage limit_to_life(TlCoverage coverage, gint64 start, gint64 end)
{
    return tl_coverage_within(&coverage, start, end != TL_NO_TIME ? end : G_MAXINT64);
}

static TlCoverage cover_process(const TlTrace *trace, guint32 process, guint32 thread, TlEventKinds events)
{
    const TlProcess *entry = tl_catalog_get_process(tl_trace_get_catalog(trace), process);
    TlCoverageScope scope = {.source = process != 0 ? entry->source : ALL_SOURCES,
                             .events = events,
                             .cpu = -1,
                             .process = process,
                             .thread = thread};
    return limit_to_life(tl_coverage_of_scope(trace, &scope), entry->defunct ? G_MAXINT64 : entry->start, entry->end);
}

TlCoverage tl_coverage_of_process_events(const TlTrace *trace, guint32 process, TlEventKinds events)
{
    return cover_process(trace, process, 0, events);
}

TlCoverage tl_coverage_of_process(const TlTrace *trace, guint32 process)
{
    return cover_process(trace, process, 0, TL_EVENTS_ALL);
}

TlCoverage tl_coverage_of_thread(const TlTrace *trace, guint32 thread)
{
    const TlThread *entry = tl_catalog_get_thread(tl_trace_get_catalog(trace), thread);
    return limit_to_life(cover_process(trace, entry->process, thread, TL_EVENTS_ALL), entry->start, entry->end);
}

TlCoverage tl_coverage_new_union(const TlCoverage *parts, guint n_parts)
{
    GArray *covered = tl_stretches_new();
    GArray *losses = tl_stretches_new();
    for (guint i = 0; i < n_parts; i++) {
        const TlCoverage *part = &parts[i];
        g_array_append_vals(losses, part->losses->data, part->losses->len);
        for (TlStretch stretch = {.end = G_MININT64}; tl_coverage_find(part, stretch.end, G_MAXINT64, &stretch);)
            g_array_append_val(covered, stretch);
    }
    return join(covered, losses);
}

void tl_coverage_add_losses_to_union(TlCoverage *coverage, const GArray *losses)
{
    g_array_unref((GArray *)coverage->lossless);
    *coverage =
        join((GArray *)coverage->stretches, g_array_append_vals((GArray *)coverage->losses, losses->data, losses->len));
}

void tl_coverage_transfer_union(TlMemoFile *file, TlCoverage *coverage)
{
    tl_memo_file_array(file, (GArray *)coverage->stretches, NULL);
    tl_memo_file_array(file, (GArray *)coverage->losses, NULL);
    tl_memo_file_array(file, (GArray *)coverage->lossless, NULL);
    tl_memo_file_value(file, coverage->limits);
}

void tl_coverage_clear_union(TlCoverage *coverage)
{
    g_clear_pointer((GArray **)&coverage->stretches, g_array_unref);
    g_clear_pointer((GArray **)&coverage->losses, g_array_unref);
    g_clear_pointer((GArray **)&coverage->lossless, g_array_unref);
}

TlCoverage tl_coverage_within(const TlCoverage *coverage, gint64 start, gint64 end)
{
    TlStretch limits = {MAX(coverage->limits.start, start), MIN(coverage->limits.end, end)};
    return (TlCoverage){coverage->stretches, coverage->losses, coverage->lossless, limits};
}

TlCoverage tl_coverage_without_losses(const TlCoverage *coverage)
{
    return (TlCoverage){coverage->lossless, coverage->losses, coverage->lossless, coverage->limits};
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

gboolean tl_coverage_has_inner_gap(const TlCoverage *coverage, TlStretch span)
{
    return tl_coverage_clip(coverage, &span) && tl_coverage_has_gap(coverage, span.start, span.end);
}

gboolean tl_coverage_find_common(const TlCoverage *first, const TlCoverage *second, gint64 start, gint64 end,
                                 TlStretch *part)
{
    for (TlStretch outer = {.end = start}; tl_coverage_find(first, outer.end, end, &outer);) {
        if (tl_coverage_find(second, outer.start, outer.end, part))
            return TRUE;
    }
    return FALSE;
}

GArray *tl_coverage_dup_damaged_blocks(const TlTrace *trace)
{
    GArray *stretches = tl_stretches_new();
    for (guint i = 0; i < tl_trace_get_n_blocks(trace); i++) {
        const TlBlockSummary *block = tl_trace_get_block(trace, i);
        if (tl_trace_is_block_damaged(trace, i))
            g_array_append_vals(stretches, &(TlStretch){block->start, block->end + 1}, 1);
    }
    return stretches;
}
