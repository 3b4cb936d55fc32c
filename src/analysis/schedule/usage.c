/* The times of threads and processes within a range, from whichever basis each has. */
#include "analysis/schedule/data.h"

#include "base/search.h"

#include "base/bounds.h"

static const TlUsage no_usage = {TL_BASIS_NONE, TL_NO_TIME, TL_NO_TIME, TL_NO_TIME, TL_NO_TIME};

/* A basis tells of the time that both of these cover. */
typedef struct {
    TlCoverage host;
    TlCoverage own;
} Covered;

static Covered get_covered(const TlSchedule *schedule, TlCpuBasis basis, guint32 host, guint32 process, guint32 thread)
{
    TlCoverageScope scope = {.source = host, .cpu = -1, .process = process, .thread = thread};
    scope.events = basis == TL_BASIS_SWITCHES  ? TL_EVENTS_SCHEDULING
                   : basis == TL_BASIS_SAMPLES ? TL_EVENTS_SAMPLES
                                               : TL_EVENTS_OTHER;
    TlCoverage own = tl_coverage_of_scope(schedule->trace, &scope);
    return (Covered){basis == TL_BASIS_SWITCHES  ? schedule->hosts[host].switches
                     : basis == TL_BASIS_SAMPLES ? schedule->hosts[host].samples
                                                 : own,
                     own};
}

static gboolean find_covered(const Covered *covered, gint64 start, gint64 end, TlStretch *part)
{
    return tl_coverage_find_common(&covered->host, &covered->own, start, end, part);
}

static void add_time(gint64 *sum, gint64 time)
{
    if (time != TL_NO_TIME && __builtin_add_overflow(*sum != TL_NO_TIME ? *sum : 0, time, sum))
        *sum = G_MAXINT64;
}

TlCounterReading tl_counter_readings_get_at(const GArray *readings, gint64 time)
{
    const TlCounterReading *list = &g_array_index(readings, TlCounterReading, 0);
    gsize n_past = TL_PARTITION_POINT(readings->len, i, list[i].time <= time), high = MAX(n_past, 1);
    TlCounterReading reading = list[high - 1];
    if (high < readings->len && time > reading.time) {
        double share = (double)(time - reading.time) / (double)(list[high].time - reading.time);
        reading.cpu += (gint64)(share * (double)(list[high].cpu - reading.cpu));
        if (reading.ready != TL_NO_TIME && list[high].ready != TL_NO_TIME)
            reading.ready += (gint64)(share * (double)(list[high].ready - reading.ready));
    }
    reading.time = time;
    return reading;
}

static TlStretch limit_to_readings(const GArray *readings, gint64 start, gint64 end)
{
    return (TlStretch){MAX(start, g_array_index(readings, TlCounterReading, 0).time),
                       MIN(end, g_array_index(readings, TlCounterReading, readings->len - 1).time)};
}

static gint64 get_last_cpu(const GArray *readings)
{
    return g_array_index(readings, TlCounterReading, readings->len - 1).cpu;
}

/* A counter also holds the time before a launched program's exec, and after its exit was recorded. One thread cannot
 * have used more than the time that passed. */
static TlUsage use_counters(const GArray *readings, gboolean is_one_thread, const Covered *covered, gint64 start,
                            gint64 end)
{
    TlUsage usage = no_usage;
    TlStretch range = limit_to_readings(readings, start, end);
    for (TlStretch part = {.end = range.start}; find_covered(covered, part.end, range.end, &part);) {
        TlCounterReading before = tl_counter_readings_get_at(readings, part.start);
        TlCounterReading after = tl_counter_readings_get_at(readings, part.end);
        gint64 most = is_one_thread ? part.end - part.start : G_MAXINT64;
        gint64 cpu = MIN(after.cpu - before.cpu, most);
        add_time(&usage.cpu, cpu);
        add_time(&usage.ready, after.ready != TL_NO_TIME ? MIN(after.ready - before.ready, most - cpu) : TL_NO_TIME);
    }
    return usage;
}

static TlUsage use_samples(const TlSchedule *schedule, const TlScheduleThread *thread, const Covered *covered,
                           gint64 start, gint64 end)
{
    TlUsage usage = no_usage;
    guint64 count = thread->samples != NULL ? tl_span_list_count_moments(thread->samples, start, end) : 0;
    gint64 interval = schedule->hosts[thread->host].sample_interval;
    if (count > 0 && thread->sampled_time != NULL) {
        const gint64 *sums = &g_array_index(thread->sampled_time, gint64,
                                            tl_span_list_count_moments(thread->samples, G_MININT64, start));
        usage.cpu = sums[count] - sums[0];
    } else if (count > 0 || find_covered(covered, start, end, &(TlStretch){0})) {
        usage.cpu = (gint64)MIN(count, (guint64)(TL_MAX_TIME / interval)) * interval;
    }
    return usage;
}

/* Outside its track a thread did not run, but the trace does not tell how it waited. */
static TlUsage use_switches(const TlSpanList *track, const Covered *covered, gint64 start, gint64 end)
{
    TlUsage usage = no_usage;
    for (TlStretch part = {.end = start}; find_covered(covered, part.end, end, &part);) {
        gint64 totals[TL_N_SPAN_STATES];
        tl_span_list_get_totals(track != NULL ? track : tl_span_list_get_empty(), part.start, part.end, totals);
        gboolean has_states = totals[TL_SPAN_RUNNING] + totals[TL_SPAN_READY] + totals[TL_SPAN_BLOCKED] > 0;
        add_time(&usage.cpu, has_states || totals[TL_SPAN_UNKNOWN] == 0 ? totals[TL_SPAN_RUNNING] : TL_NO_TIME);
        add_time(&usage.ready, has_states ? totals[TL_SPAN_READY] : TL_NO_TIME);
        add_time(&usage.blocked, has_states ? totals[TL_SPAN_BLOCKED] : TL_NO_TIME);
        add_time(&usage.unknown, track != NULL ? totals[TL_SPAN_UNKNOWN] : TL_NO_TIME);
    }
    return usage;
}

static Covered get_thread_covered(const TlSchedule *schedule, guint32 thread)
{
    const TlScheduleThread *own = &schedule->threads[thread];
    guint32 process = tl_catalog_get_thread(tl_trace_get_catalog(schedule->trace), thread)->process;
    /* The track of a thread that was left out shows all of its host's time, as unknown. */
    return own->is_left_out ? get_covered(schedule, own->basis, own->host, 0, 0)
                            : get_covered(schedule, own->basis, own->host, process, thread);
}

gboolean tl_schedule_find_recorded(const TlSchedule *schedule, guint32 thread, gint64 start, gint64 end,
                                   TlStretch *part)
{
    Covered covered = get_thread_covered(schedule, thread);
    return find_covered(&covered, start, end, part);
}

TlUsage tl_schedule_get_thread_usage(const TlSchedule *schedule, guint32 thread, gint64 start, gint64 end)
{
    const TlScheduleThread *own = &schedule->threads[thread];
    if (own->basis == TL_BASIS_NONE)
        return no_usage;
    Covered covered = get_thread_covered(schedule, thread);
    TlUsage usage = own->basis == TL_BASIS_COUNTERS  ? use_counters(own->readings, TRUE, &covered, start, end)
                    : own->basis == TL_BASIS_SAMPLES ? use_samples(schedule, own, &covered, start, end)
                                                     : use_switches(own->track, &covered, start, end);
    usage.basis = own->basis;
    if (own->is_left_out)
        usage.cpu = TL_NO_TIME;
    return usage;
}

static guint32 get_host(const TlSchedule *schedule, guint32 process)
{
    const TlCatalog *catalog = tl_trace_get_catalog(schedule->trace);
    return tl_catalog_get_source(catalog, tl_catalog_get_process(catalog, process)->source)->host;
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
        add_time(&sum.unknown, usage.unknown);
        best = MAX(best, usage.basis);
        if (usage.cpu > 0 && (sum.basis == TL_BASIS_NONE || usage.basis < sum.basis))
            sum.basis = usage.basis;
    }
    if (sum.basis == TL_BASIS_NONE)
        sum.basis = best;

    /* The process's own counter includes the threads that came and went between two readings. */
    if (best <= TL_BASIS_COUNTERS && schedule->process_readings[process] != NULL) {
        Covered covered = get_covered(schedule, TL_BASIS_COUNTERS, get_host(schedule, process), process, 0);
        sum.basis = TL_BASIS_COUNTERS;
        const GArray *readings = schedule->process_readings[process];
        gboolean is_one_thread = FALSE; /* one of them accounts for all of it */
        for (guint i = 0; i < n_threads; i++) {
            const GArray *of_thread = schedule->threads[threads[i]].readings;
            is_one_thread |= of_thread != NULL && get_last_cpu(of_thread) >= get_last_cpu(readings);
        }
        sum.cpu = use_counters(readings, is_one_thread, &covered, start, end).cpu;
    }
    return sum;
}

static TlUsage get_usage(const TlSchedule *schedule, guint32 process, guint32 thread, TlStretch range)
{
    return thread != 0 ? tl_schedule_get_thread_usage(schedule, thread, range.start, range.end)
                       : tl_schedule_get_process_usage(schedule, process, range.start, range.end);
}

gboolean tl_schedule_get_average_cpus(const TlSchedule *schedule, guint32 process, guint32 thread, TlStretch range,
                                      gboolean during_life, double *cpus)
{
    TlUsage usage = get_usage(schedule, process, thread, range);
    if (usage.cpu == TL_NO_TIME)
        return FALSE;
    Covered covered = get_covered(schedule, usage.basis, get_host(schedule, process), process, thread);
    TlStretch averaged = range;
    if (during_life) {
        TlCoverage life = tl_coverage_of_process(schedule->trace, process);
        if (!tl_coverage_clip(&life, &averaged))
            return FALSE;
    }
    if (usage.basis == TL_BASIS_COUNTERS) {
        /* Counters count on while events are lost. */
        if (during_life && thread == 0 && schedule->process_readings[process] != NULL)
            averaged = limit_to_readings(schedule->process_readings[process], averaged.start, averaged.end);
    } else {
        const GArray *losses = tl_coverage_get_losses(&covered.host);
        for (guint i = tl_stretches_find(losses, range.start); i < losses->len; i++) {
            TlStretch loss = g_array_index(losses, TlStretch, i);
            if (loss.start >= range.end)
                break;
            loss = (TlStretch){MAX(loss.start, range.start), MIN(loss.end, range.end)};
            usage.cpu -= CLAMP(get_usage(schedule, process, thread, loss).cpu, 0, usage.cpu);
        }
        covered.host = tl_coverage_without_losses(&covered.host);
    }
    gint64 time = 0;
    for (TlStretch part = {.end = averaged.start}; find_covered(&covered, part.end, averaged.end, &part);)
        time += part.end - part.start;
    *cpus = time > 0 ? (double)usage.cpu / (double)time : 0;
    return time > 0;
}
