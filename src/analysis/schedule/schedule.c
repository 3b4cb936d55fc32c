#include "analysis/schedule/data.h"

static void schedule_free(TlSchedule *schedule)
{
    for (guint i = 0; i < schedule->n_threads; i++) {
        tl_span_list_free(schedule->threads[i].track);
        tl_span_list_free(schedule->threads[i].samples);
        g_clear_pointer(&schedule->threads[i].sampled_time, g_array_unref);
        g_clear_pointer(&schedule->threads[i].readings, g_array_unref);
    }
    for (guint i = 0; i < schedule->n_processes; i++)
        g_clear_pointer(&schedule->process_readings[i], g_array_unref);
    for (guint i = 0; i < schedule->processors->len; i++)
        tl_span_list_free((TlSpanList *)g_array_index(schedule->processors, TlProcessor, i).track);
    for (guint i = 0; i < schedule->n_hosts; i++) {
        tl_coverage_clear_union(&schedule->hosts[i].switches);
        tl_coverage_clear_union(&schedule->hosts[i].samples);
    }
    g_array_unref(schedule->execs);
    g_array_unref(schedule->damaged);
    g_array_unref(schedule->processors);
    g_array_unref(schedule->waits);
    tl_span_store_free(schedule->store);
    g_free(schedule->hosts);
    g_free(schedule->threads);
    g_free(schedule->process_readings);
    g_free(schedule->first_thread);
    g_free(schedule->by_process);
    g_free(schedule);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlSchedule, schedule_free)

static void group_threads(TlSchedule *schedule, const TlCatalog *catalog)
{
    guint32 *first = schedule->first_thread = g_new0(guint32, schedule->n_processes + 1);
    schedule->by_process = g_new(guint32, schedule->n_threads);
    for (guint32 i = 1; i < schedule->n_threads; i++)
        first[tl_catalog_get_thread(catalog, i)->process]++;
    for (guint32 i = 1; i <= schedule->n_processes; i++)
        first[i] += first[i - 1];
    for (guint32 i = schedule->n_threads; i-- > 1;)
        schedule->by_process[--first[tl_catalog_get_thread(catalog, i)->process]] = i;
}

static TlSchedule *schedule_new(const TlTrace *trace)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    TlSchedule *schedule = g_new0(TlSchedule, 1);
    schedule->trace = trace;
    schedule->store = tl_span_store_new();
    schedule->execs = tl_execs_find(catalog);
    schedule->damaged = tl_coverage_dup_damaged_blocks(trace);
    schedule->n_hosts = catalog->sources->len + 1;
    schedule->hosts = g_new0(TlScheduleHost, schedule->n_hosts);
    for (guint i = 0; i < schedule->n_hosts; i++) {
        schedule->hosts[i].switches = tl_coverage_new_union(NULL, 0);
        schedule->hosts[i].samples = tl_coverage_new_union(NULL, 0);
    }
    for (guint32 i = 0; i < catalog->sources->len; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        schedule->hosts[source->host].is_slice |= (source->selected_by & TL_SELECTED_BY_TIME) != 0;
        schedule->hosts[source->host].is_selection |= (source->selected_by & TL_SELECTED_BY_PROCESS) != 0;
    }
    schedule->n_threads = catalog->threads->len;
    schedule->threads = g_new0(TlScheduleThread, schedule->n_threads);
    schedule->n_processes = catalog->processes->len;
    schedule->process_readings = g_new0(GArray *, schedule->n_processes);
    schedule->processors = g_array_new(FALSE, FALSE, sizeof(TlProcessor));
    schedule->waits = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(TlWait)), 1);
    for (guint32 i = 1; i < schedule->n_threads; i++) {
        if (tl_catalog_get_thread(catalog, i)->process != 0)
            schedule->threads[i].host =
                tl_catalog_get_source(catalog, tl_catalog_get_process_of(catalog, i)->source)->host;
    }
    group_threads(schedule, catalog);
    return schedule;
}

TlSpanList *tl_schedule_add_processor(TlSchedule *schedule, guint32 host, guint16 number, TlCpuBasis basis)
{
    TlSpanList *track = tl_span_list_new(basis, 0, number, schedule->waits, schedule->store);
    g_array_append_vals(schedule->processors, &(TlProcessor){host, number, track}, 1);
    return track;
}

TlCoverage tl_schedule_cover_sources(const TlSchedule *schedule, guint32 host, const guint8 *sources,
                                     TlEventKinds events, gint32 cpu)
{
    const TlCatalog *catalog = tl_trace_get_catalog(schedule->trace);
    g_autofree TlCoverage *parts = g_new(TlCoverage, catalog->sources->len);
    guint n_parts = 0;
    for (guint32 i = 0; i < catalog->sources->len; i++) {
        TlCoverageScope scope = {.source = i, .only_source = TRUE, .events = events, .cpu = cpu};
        if (sources[i] && tl_catalog_get_source(catalog, i)->host == host)
            parts[n_parts++] = tl_coverage_of_scope(schedule->trace, &scope);
    }
    TlCoverage coverage = tl_coverage_new_union(parts, n_parts);
    tl_coverage_add_losses_to_union(&coverage, schedule->damaged);
    return coverage;
}

static int compare_processors(gconstpointer a, gconstpointer b)
{
    const TlProcessor *first = a, *second = b;
    return first->host != second->host ? (int)first->host - (int)second->host : first->number - second->number;
}

static void settle_processors(TlSchedule *schedule)
{
    for (guint i = schedule->processors->len; i-- > 0;) {
        TlSpanList *track = (TlSpanList *)g_array_index(schedule->processors, TlProcessor, i).track;
        tl_span_list_trim(track);
        if (tl_span_list_get_basis(track) == TL_BASIS_NONE) {
            tl_span_list_free(track);
            g_array_remove_index_fast(schedule->processors, i);
        }
    }
    g_array_sort(schedule->processors, compare_processors);
}

/* A collection reads the counters of every process that it records. Any other merely woke one of those. */
static guint8 *find_unrecorded_processes(const TlSchedule *schedule, const TlCatalog *catalog)
{
    g_autofree guint8 *has_readings = g_new0(guint8, catalog->sources->len + 1);
    guint8 *is_unrecorded = g_new0(guint8, schedule->n_processes);
    for (guint32 i = 1; i < schedule->n_processes; i++)
        has_readings[tl_catalog_get_process(catalog, i)->source] |= schedule->process_readings[i] != NULL;
    for (guint32 i = 1; i < schedule->n_processes; i++)
        is_unrecorded[i] =
            has_readings[tl_catalog_get_process(catalog, i)->source] && schedule->process_readings[i] == NULL;
    return is_unrecorded;
}

/* A thread that no switch or sample names used no CPU time, if any that it used would have shown. */
static void settle_threads(TlSchedule *schedule, const TlCatalog *catalog)
{
    g_autofree guint8 *is_unrecorded = find_unrecorded_processes(schedule, catalog);
    for (guint32 i = 1; i < schedule->n_threads; i++) {
        const TlThread *entry = tl_catalog_get_thread(catalog, i);
        TlScheduleThread *thread = &schedule->threads[i];
        const TlScheduleHost *host = &schedule->hosts[thread->host];
        tl_span_list_trim(thread->track);
        tl_span_list_trim(thread->samples);
        if (thread->basis == TL_BASIS_NONE && entry->tid > 0 && entry->process != 0 && !is_unrecorded[entry->process] &&
            !thread->is_left_out && !tl_catalog_get_process(catalog, entry->process)->defunct)
            thread->basis = host->sees_all               ? TL_BASIS_SWITCHES
                            : host->sample_interval != 0 ? TL_BASIS_SAMPLES
                                                         : TL_BASIS_NONE;
        schedule->basis = MAX(schedule->basis, thread->basis);
    }
    for (guint32 i = 1; i < schedule->n_processes; i++) {
        if (schedule->process_readings[i] != NULL)
            schedule->basis = MAX(schedule->basis, TL_BASIS_COUNTERS);
    }
}

static gboolean read_events(TlSchedule *schedule, TlTrace *trace, const TlTask *task, GError **error)
{
    if (!tl_schedule_read_switches(schedule, trace, task, error))
        return FALSE;
    tl_schedule_forget_left_out(schedule);
    return tl_schedule_read_estimates(schedule, trace, task, error);
}

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    g_autoptr(TlSchedule) schedule = schedule_new(trace);
    if (!read_events(schedule, trace, task, error))
        return NULL;
    /* Spans were drawn across any block whose damage has only now come to light. */
    g_autoptr(GArray) damaged = tl_coverage_dup_damaged_blocks(trace);
    if (damaged->len > schedule->damaged->len) {
        schedule_free(schedule);
        schedule = schedule_new(trace);
        if (!read_events(schedule, trace, task, error))
            return NULL;
    }
    settle_processors(schedule);
    settle_threads(schedule, tl_trace_get_catalog(trace));
    return g_steal_pointer(&schedule);
}

static void transfer_host(TlMemoFile *file, TlScheduleHost *host)
{
    TlScheduleHost own = *host;
    tl_memo_file_value(file, *host);
    host->switches = own.switches;
    host->samples = own.samples;
    tl_coverage_transfer_union(file, &host->switches);
    tl_coverage_transfer_union(file, &host->samples);
}

static void transfer_thread(TlMemoFile *file, const TlSchedule *schedule, TlScheduleThread *thread)
{
    thread->track = tl_span_list_transfer(file, thread->track, schedule->waits, schedule->store);
    thread->samples = tl_span_list_transfer(file, thread->samples, schedule->waits, schedule->store);
    tl_memo_file_optional_array(file, &thread->sampled_time, sizeof(gint64), NULL);
    tl_memo_file_optional_array(file, &thread->readings, sizeof(TlCounterReading), NULL);
    tl_memo_file_value(file, thread->host);
    tl_memo_file_value(file, thread->basis);
    tl_memo_file_value(file, thread->has_own_records);
    tl_memo_file_value(file, thread->is_left_out);
}

static gpointer transfer(TlMemoFile *file, TlTrace *trace, gpointer result)
{
    TlSchedule *schedule = result != NULL ? result : schedule_new(trace);
    tl_memo_file_value(file, schedule->caveats);
    tl_memo_file_value(file, schedule->basis);
    tl_memo_file_array(file, schedule->waits, TL_TEXT_MEMBERS(offsetof(TlWait, reason)));
    for (guint i = 0; i < schedule->n_hosts; i++)
        transfer_host(file, &schedule->hosts[i]);
    for (guint i = 0; i < schedule->n_threads; i++)
        transfer_thread(file, schedule, &schedule->threads[i]);
    for (guint i = 0; i < schedule->n_processes; i++)
        tl_memo_file_optional_array(file, &schedule->process_readings[i], sizeof(TlCounterReading), NULL);
    tl_memo_file_array(file, schedule->processors, NULL);
    for (guint i = 0; i < schedule->processors->len; i++) {
        const TlSpanList **track = &g_array_index(schedule->processors, TlProcessor, i).track;
        *track = tl_span_list_transfer(file, result != NULL ? *track : NULL, schedule->waits, schedule->store);
    }
    return schedule;
}

static const TlMemo schedule_memo = {build, (GDestroyNotify)schedule_free, "schedule", transfer};

const TlSchedule *tl_schedule_get(TlTrace *trace, const TlTask *task, GError **error)
{
    return tl_trace_get_memo(trace, &schedule_memo, task, error);
}

const TlSchedule *tl_schedule_peek(TlTrace *trace)
{
    return tl_trace_peek_memo(trace, &schedule_memo);
}

gboolean tl_schedule_find_context(TlTrace *trace, gint64 start, gint64 end, GArray *positions, GArray *gaps,
                                  const TlTask *task, GError **error)
{
    g_autoptr(TlScheduleContext) context = tl_schedule_context_new((TlStretch){start, end}, positions);
    g_autoptr(TlSchedule) schedule = schedule_new(trace);
    schedule->context = context;
    if (!read_events(schedule, trace, task, error))
        return FALSE;
    tl_schedule_list_left_out(schedule, gaps);
    /* The last event may lie after the noted end of the recording, and then tells how long processes lived. */
    if (tl_trace_get_n_events(trace) > 0)
        g_array_append_vals(positions, &(guint64){tl_trace_get_n_events(trace) - 1}, 1);
    return TRUE;
}

const char *tl_cpu_basis_get_word(TlCpuBasis basis)
{
    static const char *const words[] = {NULL, "counters", "samples", "switches"};
    return words[basis];
}

TlCpuBasis tl_schedule_get_basis(const TlSchedule *schedule)
{
    return schedule->basis;
}

const guint32 *tl_schedule_get_threads(const TlSchedule *schedule, guint32 process, guint *n_threads)
{
    *n_threads = schedule->first_thread[process + 1] - schedule->first_thread[process];
    return schedule->by_process + schedule->first_thread[process];
}

guint32 tl_schedule_find_main_thread(const TlSchedule *schedule, guint32 process)
{
    const TlCatalog *catalog = tl_trace_get_catalog(schedule->trace);
    guint n_threads;
    const guint32 *threads = tl_schedule_get_threads(schedule, process, &n_threads);
    for (guint i = 0; i < n_threads; i++) {
        if (tl_catalog_get_thread(catalog, threads[i])->tid == tl_catalog_get_process(catalog, process)->pid)
            return threads[i];
    }
    return 0;
}

const TlSpanList *tl_schedule_get_thread_track(const TlSchedule *schedule, guint32 thread)
{
    return schedule->threads[thread].track != NULL ? schedule->threads[thread].track : tl_span_list_get_empty();
}

const TlProcessor *tl_schedule_get_processors(const TlSchedule *schedule, guint *n_processors)
{
    *n_processors = schedule->processors->len;
    return (const TlProcessor *)(gpointer)schedule->processors->data;
}

const GArray *tl_schedule_get_thread_readings(const TlSchedule *schedule, guint32 thread)
{
    return schedule->threads[thread].basis == TL_BASIS_COUNTERS ? schedule->threads[thread].readings : NULL;
}

const GArray *tl_schedule_get_process_readings(const TlSchedule *schedule, guint32 process)
{
    return schedule->process_readings[process];
}
