#include "analysis/registry.h"
#include "analysis/schedule/caveats.h"
#include "analysis/stacks/sample-weight.h"
#include "analysis/stacks/scan/scan.h"
#include "facts/coverage.h"
#include "query/rows/row-set.h"

#include "facts/bindings.h"
#include <math.h>

static const char *const kind_words[TL_STACKS_TABLE] = {"samples", "thread-time", "events", "async", "heap"};

gboolean tl_stacks_kind_parse(const char *word, TlStacksKind *kind, const TlTableDefinition **table)
{
    *kind = 0;
    while (*kind < TL_STACKS_TABLE && !g_str_equal(word, kind_words[*kind]))
        ++*kind;
    *table = *kind == TL_STACKS_TABLE ? tl_tables_find(word) : NULL;
    return *kind != TL_STACKS_TABLE || (*table != NULL && (*table)->stacks.leaf != NULL);
}

char *tl_stacks_dup_kind_words(void)
{
    GString *words = g_string_new(NULL);
    for (guint i = 0; i < G_N_ELEMENTS(kind_words); i++)
        g_string_append_printf(words, "%s%s", i > 0 ? ", " : "", kind_words[i]);
    for (const TlTableDefinition *const *table = tl_tables; *table != NULL; table++)
        if ((*table)->stacks.leaf != NULL)
            g_string_append_printf(words, ", %s", (*table)->name);
    return g_string_free(words, FALSE);
}

/* The flags of all types that have events, and that `types` lets through if it is not NULL. */
static TlTypeFlags collect_flags(TlTrace *trace, const guint8 *types)
{
    TlTypeFlags flags = 0;
    for (guint i = 0; i < tl_trace_get_n_types(trace); i++)
        if (tl_trace_get_type(trace, i)->count > 0 && (types == NULL || types[i]))
            flags |= tl_trace_get_type(trace, i)->stored->flags;
    return flags;
}

gboolean tl_stacks_is_offered(TlTrace *trace, TlStacksKind kind)
{
    if (kind == TL_STACKS_SAMPLES)
        return (collect_flags(trace, NULL) & TL_TYPE_CPU_SAMPLE) != 0;
    if (kind == TL_STACKS_THREAD_TIME)
        return collect_flags(trace, NULL) & TL_TYPE_WALL_SAMPLE || tl_schedule_has_switch_events(trace);
    return kind == TL_STACKS_ASYNC ? tl_stack_scan_has_awaits(trace) : tl_trace_get_n_stacks(trace) > 0;
}

static TlStackSamples *new_empty(void)
{
    TlStackSamples *samples = g_atomic_rc_box_new0(TlStackSamples);
    samples->entries = g_array_new(FALSE, FALSE, sizeof(TlStackEntry));
    samples->frames = g_array_new(FALSE, FALSE, sizeof(TlStackFrame));
    samples->strings = g_string_chunk_new(1 << 16);
    samples->warnings = g_ptr_array_new_with_free_func(g_free);
    g_array_append_vals(samples->frames, &(TlStackFrame){TL_STACK_ROOT, TL_STACK_ROOT}, 1);
    tl_paths_init(&samples->paths);
    return samples;
}

TlStackSamples *tl_stack_samples_new_subset(TlStackSamples *whole, const guint8 *keep)
{
    TlStackSamples *samples = g_atomic_rc_box_dup(sizeof *whole, whole);
    samples->whole = tl_stack_samples_ref(whole->whole != NULL ? whole->whole : whole);
    samples->entries = g_array_new(FALSE, FALSE, sizeof(TlStackEntry));
    for (guint i = 0; i < whole->entries->len; i++)
        if (keep[i])
            g_array_append_val(samples->entries, g_array_index(whole->entries, TlStackEntry, i));
    return samples;
}

TlStackSamples *tl_stack_samples_ref(TlStackSamples *samples)
{
    return g_atomic_rc_box_acquire(samples);
}

static void clear_samples(gpointer data)
{
    TlStackSamples *samples = data;
    g_array_unref(samples->entries);
    if (samples->whole != NULL) {
        tl_stack_samples_unref(samples->whole);
        return;
    }
    g_array_unref(samples->frames);
    g_string_chunk_free(samples->strings);
    g_ptr_array_unref(samples->warnings);
    tl_paths_clear(&samples->paths);
}

void tl_stack_samples_unref(TlStackSamples *samples)
{
    if (samples != NULL)
        g_atomic_rc_box_release_full(samples, clear_samples);
}

void tl_stack_samples_warn(TlStackSamples *samples, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(samples->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

const TlStackFacts *tl_stack_samples_get_facts(const TlStackSamples *samples)
{
    return &samples->facts;
}

gint64 tl_stack_facts_get_bucket_start(const TlStackFacts *facts, guint bucket)
{
    if (bucket >= TL_WHEN_BUCKETS)
        return facts->end;
    return facts->start + (gint64)ceil((double)(facts->end - facts->start) * bucket / TL_WHEN_BUCKETS);
}

static gboolean mark_activities(TlEventReader *reader, const guint16 *rows, guint count, guint worker, gpointer data,
                                GError **error)
{
    TlStackScan *scan = data;
    const TlActivities *all = tl_thread_activities_get_all(scan->activities);
    for (guint i = 0; i < count; i++) {
        guint32 number = tl_activities_find(all, reader->first_event + rows[i]);
        __atomic_store_n(&scan->chosen[number], number != 0, __ATOMIC_RELAXED);
    }
    return TRUE;
}

/* Samples and waits carry no activity id, so the filter's activity is looked for on their threads. */
static gboolean prepare_activities(TlStackScan *scan, GError **error)
{
    gboolean is_of_events = scan->request->kind == TL_STACKS_EVENTS || scan->request->kind == TL_STACKS_TABLE;
    gboolean is_filtered = !is_of_events && !tl_input_is_blank(scan->filter->activity);
    if (!is_filtered && !scan->request->by_activity)
        return TRUE;
    scan->activities = tl_thread_activities_get(scan->trace, scan->task, error);
    if (scan->activities == NULL || !is_filtered)
        return scan->activities != NULL;
    g_autoptr(TlFilter) filter = tl_filter_new();
    filter->activity = g_strdup(scan->filter->activity);
    g_autoptr(TlRowSet) rows = tl_row_set_new(scan->trace, filter, scan->place, scan->task, error);
    scan->chosen = g_new0(guint8, tl_activities_get_count(tl_thread_activities_get_all(scan->activities)) + 1);
    return rows != NULL && tl_row_set_scan(rows, 0, mark_activities, scan, scan->task, error);
}

static gboolean scan_samples(TlStackScan *scan, GError **error)
{
    g_autofree guint8 *types = tl_filter_dup_types(scan->filter, scan->trace, scan->place, error);
    if (types == NULL)
        return FALSE;
    if (!(collect_flags(scan->trace, NULL) & TL_TYPE_SAMPLE))
        return tl_fail(error, TL_ERROR_UNSUPPORTED, "%s",
                       tl_stacks_is_offered(scan->trace, TL_STACKS_EVENTS)
                           ? _("The trace has no samples. Its events have stacks, which the kind “events” shows")
                           : _("The trace has no samples, and none of its events has a stack"));
    TlTypeFlags flags = collect_flags(scan->trace, types);
    return tl_stack_scan_samples(scan,
                                 flags & TL_TYPE_CPU_SAMPLE    ? TL_TYPE_CPU_SAMPLE
                                 : flags & TL_TYPE_WALL_SAMPLE ? TL_TYPE_WALL_SAMPLE
                                                               : TL_TYPE_SAMPLE,
                                 error);
}

static gboolean scan_thread_time(TlStackScan *scan, GError **error)
{
    if (tl_schedule_has_switch_events(scan->trace)) {
        const TlSchedule *schedule = tl_schedule_get(scan->trace, scan->task, error);
        if (schedule == NULL)
            return FALSE;
        if (tl_schedule_get_basis(schedule) == TL_BASIS_SWITCHES)
            return tl_stack_scan_schedule(scan, error);
    }
    if (collect_flags(scan->trace, NULL) & TL_TYPE_WALL_SAMPLE)
        return tl_stack_scan_samples(scan, TL_TYPE_WALL_SAMPLE, error);
    return tl_fail(error, TL_ERROR_UNSUPPORTED,
                   _("Thread time needs context switches or the samples of .NET's own profiler, and the trace has "
                     "neither. Record with the profile “full”, with PerfView's /ThreadTime, or with %s"),
                   tl_bindings_get_advice("perf-switches"));
}

/* The filter's range, less what the trace does not cover at either end. */
static void find_range(TlStackScan *scan)
{
    TlStackFacts *facts = &scan->facts;
    TlCoverage coverage = tl_coverage_without_sources(scan->trace, TL_SOURCE_LOGS);
    gint64 start = tl_trace_get_start(scan->trace), end = MAX(start, tl_trace_get_end(scan->trace));
    TlStretch range = {.start = scan->filter->start != TL_NO_TIME ? CLAMP(scan->filter->start, start, end) : start};
    range.end = scan->filter->end != TL_NO_TIME ? CLAMP(scan->filter->end, range.start, end) : end;
    tl_coverage_clip(&coverage, &range);
    facts->start = range.start;
    facts->end = range.end;
    facts->covered = tl_coverage_get_time(&coverage, range.start, range.end);
    for (guint i = 0; i < TL_WHEN_BUCKETS; i++)
        facts->covered_in_bucket[i] = tl_coverage_get_time(&coverage, tl_stack_facts_get_bucket_start(facts, i),
                                                           tl_stack_facts_get_bucket_start(facts, i + 1));
}

static gboolean has_call_chains(const TlCatalog *catalog)
{
    for (guint32 i = 0; i < catalog->sources->len; i++)
        if (tl_catalog_get_source(catalog, i)->flags & TL_SOURCE_HAS_CALL_CHAINS)
            return TRUE;
    return FALSE;
}

static void warn_of_recording(const TlStackScan *scan)
{
    TlStackSamples *samples = scan->builder->samples;
    const char *side = scan->is_baseline ? _("In the baseline: ") : "";
    if (scan->deepest == 1 && tl_stack_basis_is_sampled(scan->facts.basis) &&
        scan->facts.basis != TL_STACK_BASIS_WALL_SAMPLES && !has_call_chains(tl_trace_get_catalog(scan->trace)))
        tl_stack_samples_warn(samples, "%s%s", side,
                              _("The samples were recorded without call chains, so callers are unknown and inclusive "
                                "figures leave out what a function calls. Record with call stacks, as perf record -g "
                                "does."));
    if (scan->facts.basis == TL_STACK_BASIS_SWITCHES) {
        const TlSchedule *schedule = tl_schedule_peek(scan->trace);
        g_autofree const char **warnings = tl_schedule_list_warnings(schedule);
        for (const char **warning = warnings; *warning != NULL; warning++)
            tl_stack_samples_warn(samples, "%s%s", side, *warning);
        if (tl_schedule_get_note(schedule) != NULL)
            tl_stack_samples_warn(samples, "%s%s", side, tl_schedule_get_note(schedule));
    }
    gint64 length = scan->facts.end - scan->facts.start;
    if (scan->facts.covered < length - length / 100 && scan->facts.basis != TL_STACK_BASIS_OBJECTS)
        tl_stack_samples_warn(samples, _("%sThe trace covers only %.3f of the %.3f ms in this range."), side,
                              (double)scan->facts.covered / TL_NS_PER_MS, (double)length / TL_NS_PER_MS);
}

static gboolean scan_kind(TlStackScan *scan, GError **error)
{
    switch (scan->request->kind) {
    case TL_STACKS_SAMPLES:
        return scan_samples(scan, error);
    case TL_STACKS_THREAD_TIME:
        return scan_thread_time(scan, error);
    case TL_STACKS_EVENTS:
        return tl_stack_scan_events(scan, error);
    case TL_STACKS_ASYNC:
        return tl_stack_scan_awaits(scan, error);
    case TL_STACKS_HEAP:
        return tl_stack_scan_heap(scan, error);
    default:
        return tl_stack_scan_table(scan, error);
    }
}

/* Takes a scan whose first members are set. */
static gboolean scan_side(TlStackScan *scan, GError **error)
{
    find_range(scan);
    scan->bucket_scale = TL_WHEN_BUCKETS / (double)MAX(scan->facts.end - scan->facts.start, 1);
    g_autoptr(TlSymbolizer) symbolizer = scan->symbolizer = tl_symbolizer_obtain(scan->trace, scan->task, error);
    g_autoptr(GArray) code_frames = scan->code_frames = g_array_new(FALSE, TRUE, sizeof(guint32));
    scan->sample_binder = tl_samples_get_binder(scan->trace);
    g_mutex_init(&scan->mutex);
    tl_paths_init(&scan->leaves);

    gboolean ok = symbolizer != NULL && prepare_activities(scan, error) && scan_kind(scan, error);
    if (ok)
        warn_of_recording(scan);
    g_mutex_clear(&scan->mutex);
    g_free(scan->chosen);
    tl_paths_clear(&scan->leaves);
    tl_id_map_clear(&scan->root_paths);
    tl_id_map_clear(&scan->known_paths);
    return ok;
}

static gboolean scan_baseline(const TlStackScan *test, const TlFilter *everything, GError **error)
{
    const TlStackRequest *request = test->request;
    TlStackSamples *samples = test->builder->samples;
    guint n_own = samples->entries->len;
    g_autoptr(TlFilter) filter = tl_filter_copy(request->baseline_filter ? request->baseline_filter : everything);
    TlStackScan scan = {request, request->baseline, filter, TRUE, test->place, test->task, .builder = test->builder};
    scan.filed_under = tl_stack_scan_choose_baseline_process(test, filter);
    if (!scan_side(&scan, error)) {
        g_prefix_error(error, _("In the baseline: "));
        return FALSE;
    }
    samples->facts.is_diff = TRUE;
    samples->facts.is_scaled_by_requests = request->load_ratio > 0;
    if (request->kind == TL_STACKS_HEAP)
        samples->facts.baseline_scale = 0; /* a snapshot shows one moment */
    else if (request->load_ratio > 0)
        samples->facts.baseline_scale = request->load_ratio;
    else if (request->scales_baseline && scan.facts.covered > 0)
        samples->facts.baseline_scale = (double)test->facts.covered / (double)scan.facts.covered;
    if (samples->entries->len == n_own)
        return TRUE;
    if (n_own > 0 && scan.facts.basis != test->facts.basis)
        return tl_fail(error, TL_ERROR_UNSUPPORTED,
                       _("The baseline was measured in another way than the trace, so they cannot be compared"));
    /* Samples that all have a period of 1 are counted, which is the same as weighing them. */
    gboolean are_periods = scan.facts.basis == TL_STACK_BASIS_OTHER_SAMPLES;
    if (n_own == 0 || scan.facts.metric == (are_periods ? TL_METRIC_WEIGHT : TL_METRIC_COUNT))
        samples->facts.metric = scan.facts.metric;
    samples->facts.is_uneven |= scan.facts.is_uneven;
    return TRUE;
}

TlStackSamples *tl_stack_samples_new(const TlStackRequest *request, TlInputPlace *place, const TlTask *task,
                                     GError **error)
{
    g_autoptr(TlStackSamples) samples = new_empty();
    g_autoptr(GHashTable) frame_ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(TlFilter) everything = tl_filter_new();
    g_autoptr(GArray) newest = g_array_new(FALSE, TRUE, sizeof(guint32));
    g_autoptr(GArray) earlier = g_array_new(FALSE, FALSE, sizeof(guint32));
    TlStackBuilder builder = {samples, frame_ids, newest, earlier};
    TlStackScan scan = {request, request->trace,     request->filter ? request->filter : everything, FALSE, place,
                        task,    .builder = &builder};
    gboolean ok = scan_side(&scan, error);
    samples->facts = scan.facts;
    ok = ok && (request->baseline == NULL || scan_baseline(&scan, everything, error));
    if (!ok)
        return NULL;
    tl_paths_seal(&samples->paths);
    for (guint i = 0; i < samples->entries->len; i++) {
        TlStackEntry *entry = &g_array_index(samples->entries, TlStackEntry, i);
        if (samples->facts.metric == TL_METRIC_COUNT)
            entry->metric = (double)entry->count;
        if (entry->is_baseline && samples->facts.baseline_scale != 0)
            entry->metric *= samples->facts.baseline_scale;
    }
    return g_steal_pointer(&samples);
}
