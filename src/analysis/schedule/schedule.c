#include "analysis/schedule/data.h"

#include "base/bounds.h"

static const TlUsage no_usage = {TL_BASIS_NONE, TL_NO_TIME, TL_NO_TIME, TL_NO_TIME};

static void schedule_free(TlSchedule *schedule)
{
    for (guint i = 0; i < schedule->n_threads; i++) {
        tl_track_free(schedule->threads[i].track);
        tl_track_free(schedule->threads[i].samples);
        g_clear_pointer(&schedule->threads[i].readings, g_array_unref);
    }
    for (guint i = 0; i < schedule->n_processes; i++)
        g_clear_pointer(&schedule->process_readings[i], g_array_unref);
    for (guint i = 0; i < schedule->processors->len; i++)
        tl_track_free((TlTrack *)g_array_index(schedule->processors, TlProcessor, i).track);
    g_array_unref(schedule->processors);
    g_array_unref(schedule->waits);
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

static TlSchedule *schedule_new(const TlCatalog *catalog)
{
    TlSchedule *schedule = g_new0(TlSchedule, 1);
    schedule->hosts = g_new0(TlScheduleHost, catalog->sources->len + 1);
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

TlTrack *tl_schedule_add_processor(TlSchedule *schedule, guint32 host, guint16 number, TlCpuBasis basis)
{
    TlTrack *track = tl_track_new(basis, 0, number, schedule->waits);
    g_array_append_vals(schedule->processors, &(TlProcessor){host, number, track}, 1);
    return track;
}

static int compare_processors(gconstpointer a, gconstpointer b)
{
    const TlProcessor *first = a, *second = b;
    return first->host != second->host ? (int)first->host - (int)second->host : first->number - second->number;
}

static void settle_processors(TlSchedule *schedule)
{
    for (guint i = schedule->processors->len; i-- > 0;) {
        TlTrack *track = (TlTrack *)g_array_index(schedule->processors, TlProcessor, i).track;
        tl_track_trim(track);
        if (tl_track_get_basis(track) == TL_BASIS_NONE) {
            tl_track_free(track);
            g_array_remove_index_fast(schedule->processors, i);
        }
    }
    g_array_sort(schedule->processors, compare_processors);
}

/* A collection reads the counters of every process that it records. Any other merely woke one of those. */
static guint8 *find_outsiders(const TlSchedule *schedule, const TlCatalog *catalog)
{
    g_autofree guint8 *has_readings = g_new0(guint8, catalog->sources->len + 1);
    guint8 *outsiders = g_new0(guint8, schedule->n_processes);
    for (guint32 i = 1; i < schedule->n_processes; i++)
        has_readings[tl_catalog_get_process(catalog, i)->source] |= schedule->process_readings[i] != NULL;
    for (guint32 i = 1; i < schedule->n_processes; i++)
        outsiders[i] =
            has_readings[tl_catalog_get_process(catalog, i)->source] && schedule->process_readings[i] == NULL;
    return outsiders;
}

/* A thread that no switch or sample names used no CPU time, if any that it used would have shown. */
static void settle_threads(TlSchedule *schedule, const TlCatalog *catalog)
{
    g_autofree guint8 *outsiders = find_outsiders(schedule, catalog);
    for (guint32 i = 1; i < schedule->n_threads; i++) {
        const TlThread *entry = tl_catalog_get_thread(catalog, i);
        TlScheduleThread *thread = &schedule->threads[i];
        const TlScheduleHost *host = &schedule->hosts[thread->host];
        tl_track_trim(thread->track);
        tl_track_trim(thread->samples);
        if (thread->basis == TL_BASIS_NONE && entry->tid > 0 && entry->process != 0 && !outsiders[entry->process])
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

static gpointer build(TlTrace *trace, const TlTask *task, GError **error)
{
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_autoptr(TlSchedule) schedule = schedule_new(catalog);
    if (!tl_schedule_read_switches(schedule, trace, task, error) ||
        !tl_schedule_read_estimates(schedule, trace, task, error))
        return NULL;
    settle_processors(schedule);
    settle_threads(schedule, catalog);
    return g_steal_pointer(&schedule);
}

const TlSchedule *tl_schedule_get(TlTrace *trace, const TlTask *task, GError **error)
{
    static const TlMemo memo = {build, (GDestroyNotify)schedule_free};
    return tl_trace_get_memo(trace, &memo, task, error);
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

const TlTrack *tl_schedule_get_thread_track(const TlSchedule *schedule, guint32 thread)
{
    return schedule->threads[thread].track != NULL ? schedule->threads[thread].track : tl_track_get_empty();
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

static TlCounterReading read_counters_at(const GArray *readings, gint64 time)
{
    const TlCounterReading *list = &g_array_index(readings, TlCounterReading, 0);
    guint low = 0, high = readings->len;
    while (high - low > 1) {
        guint middle = (low + high) / 2;
        if (list[middle].time <= time)
            low = middle;
        else
            high = middle;
    }
    TlCounterReading reading = list[low];
    if (high < readings->len && time > reading.time) {
        double share = (double)(time - reading.time) / (double)(list[high].time - reading.time);
        reading.cpu += (gint64)(share * (double)(list[high].cpu - reading.cpu));
        if (reading.ready != TL_NO_TIME)
            reading.ready += (gint64)(share * (double)(list[high].ready - reading.ready));
    }
    return reading;
}

static TlUsage use_counters(const GArray *readings, gint64 start, gint64 end)
{
    TlCounterReading before = read_counters_at(readings, start), after = read_counters_at(readings, MAX(start, end));
    return (TlUsage){TL_BASIS_COUNTERS, after.cpu - before.cpu,
                     after.ready != TL_NO_TIME ? after.ready - before.ready : TL_NO_TIME, TL_NO_TIME};
}

TlUsage tl_schedule_get_thread_usage(const TlSchedule *schedule, guint32 thread, gint64 start, gint64 end)
{
    const TlScheduleThread *own = &schedule->threads[thread];
    TlUsage usage = no_usage;
    usage.basis = own->basis;
    if (own->basis == TL_BASIS_COUNTERS)
        return use_counters(own->readings, start, end);

    if (own->basis == TL_BASIS_SAMPLES) {
        guint64 count = own->samples != NULL ? tl_track_count_moments(own->samples, start, end) : 0;
        gint64 interval = schedule->hosts[own->host].sample_interval;
        usage.cpu = (gint64)MIN(count, (guint64)(TL_MAX_TIME / interval)) * interval;
    } else if (own->basis == TL_BASIS_SWITCHES && own->track == NULL) {
        usage.cpu = 0;
    } else if (own->basis == TL_BASIS_SWITCHES) {
        gint64 totals[TL_N_SPAN_STATES];
        tl_track_get_totals(own->track, start, end, totals);
        usage = (TlUsage){TL_BASIS_SWITCHES, totals[TL_SPAN_RUNNING], totals[TL_SPAN_READY], totals[TL_SPAN_BLOCKED]};
    }
    return usage;
}

static void add_time(gint64 *sum, gint64 time)
{
    if (time != TL_NO_TIME && __builtin_add_overflow(*sum != TL_NO_TIME ? *sum : 0, time, sum))
        *sum = G_MAXINT64;
}

TlUsage tl_schedule_get_process_usage(const TlSchedule *schedule, guint32 process, gint64 start, gint64 end)
{
    guint n_threads;
    const guint32 *threads = tl_schedule_get_threads(schedule, process, &n_threads);
    TlUsage sum = no_usage;
    TlCpuBasis best = TL_BASIS_NONE;
    for (guint i = 0; i < n_threads; i++) {
        TlUsage usage = tl_schedule_get_thread_usage(schedule, threads[i], start, end);
        add_time(&sum.cpu, usage.cpu);
        add_time(&sum.ready, usage.ready);
        add_time(&sum.blocked, usage.blocked);
        best = MAX(best, usage.basis);
        if (usage.cpu > 0 && (sum.basis == TL_BASIS_NONE || usage.basis < sum.basis))
            sum.basis = usage.basis;
    }
    if (sum.basis == TL_BASIS_NONE)
        sum.basis = best;

    /* The process's own counter includes the threads that came and went between two readings. */
    if (best <= TL_BASIS_COUNTERS && schedule->process_readings[process] != NULL) {
        sum.basis = TL_BASIS_COUNTERS;
        sum.cpu = use_counters(schedule->process_readings[process], start, end).cpu;
    }
    return sum;
}
