/* What stands in for switches: CPU samples, and the counters that a collection reads from /proc. */
#include "analysis/schedule/data.h"

#include "analysis/stacks/sample-weight.h"
#include "base/bounds.h"
#include "facts/walk.h"
#include "store/walk.h"

#define MAX_INTERVAL (3600 * TL_NS_PER_SECOND)

typedef struct {
    TlSchedule *schedule;
    const TlCatalog *catalog;
    const TlBinder *binder;
    GPtrArray *tracks; /* of processors; lent */
    TlIdMap track_ids; /* to an index + 1 */
    guint8 *sources;   /* flags those that have samples */
} Sampler;

static TlSpanList *get_processor(Sampler *sampler, guint32 host, guint16 cpu)
{
    guint64 key = (guint64)host << 16 | cpu;
    if (tl_id_map_get(&sampler->track_ids, key) == 0) {
        g_ptr_array_add(sampler->tracks, tl_schedule_add_processor(sampler->schedule, host, cpu, TL_BASIS_SAMPLES));
        tl_id_map_set(&sampler->track_ids, key, sampler->tracks->len);
    }
    return g_ptr_array_index(sampler->tracks, tl_id_map_get(&sampler->track_ids, key) - 1);
}

/* Call it before the sample is added to the thread's. */
static void add_weight(TlScheduleThread *thread, gint64 weight, gint64 usual)
{
    if (thread->sampled_time == NULL && weight == usual)
        return;
    if (thread->sampled_time == NULL) {
        thread->sampled_time = g_array_new(FALSE, FALSE, sizeof(gint64));
        for (gint64 i = 0; i <= tl_span_list_get_size(thread->samples); i++)
            g_array_append_vals(thread->sampled_time, &(gint64){MIN(i, TL_MAX_TIME / usual) * usual}, 1);
    }
    gint64 sum = g_array_index(thread->sampled_time, gint64, thread->sampled_time->len - 1);
    g_array_append_vals(thread->sampled_time, &(gint64){MIN(sum + weight, TL_MAX_TIME)}, 1);
}

/* A sample stands for the time before it. Timers jitter, so a gap of less than half an interval is none. */
static void add_sample(Sampler *sampler, TlWalk *walk, const TlEvent *event)
{
    TlSchedule *schedule = sampler->schedule;
    const TlSource *source = tl_catalog_get_source(sampler->catalog, event->source);
    TlScheduleHost *host = &schedule->hosts[source->host];
    if (host->sample_interval == 0 && source->sample_interval > 0 && source->sample_interval <= MAX_INTERVAL)
        host->sample_interval = source->sample_interval;
    gint64 interval = host->sample_interval;
    if (interval == 0)
        return;
    sampler->sources[event->source] = TRUE;
    gboolean is_kept =
        event->time >= source->kept_start && (source->kept_end == TL_NO_TIME || event->time < source->kept_end);
    gint64 weight = tl_sample_get_time(sampler->binder, source, event->type,
                                       source->sample_period != 0 ? tl_walk_decode(walk) : NULL);
    weight = weight > 0 ? MIN(weight, MAX_INTERVAL) : interval;
    gint64 start = MAX(MAX(event->time - weight, source->start), source->kept_start);
    gboolean is_idle = event->thread != 0 && tl_catalog_get_thread(sampler->catalog, event->thread)->tid == 0;

    if (is_kept && event->cpu != TL_NO_CPU && !host->has_switches)
        tl_span_list_add_joined(get_processor(sampler, source->host, event->cpu), start, event->time,
                                is_idle ? TL_MARK_IDLE : TL_MARK_RUNNING, is_idle ? 0 : event->thread, interval / 2);

    TlScheduleThread *thread = &schedule->threads[event->thread];
    if (event->thread == 0 || is_idle || thread->basis == TL_BASIS_SWITCHES)
        return;
    if (thread->samples == NULL) {
        tl_span_list_free(thread->track);
        thread->track = tl_span_list_new(TL_BASIS_SAMPLES, event->thread, TL_NO_CPU, schedule->waits, schedule->store);
        thread->samples =
            tl_span_list_new(TL_BASIS_SAMPLES, event->thread, TL_NO_CPU, schedule->waits, schedule->store);
        thread->basis = TL_BASIS_SAMPLES;
        thread->host = source->host;
    }
    if (is_kept) {
        tl_span_list_add_joined(thread->track, start, event->time, TL_MARK_RUNNING, event->cpu, interval / 2);
        add_weight(thread, weight, interval);
        tl_span_list_add_moment(thread->samples, event->time);
    }
}

static gboolean has_measured_threads(const TlSchedule *schedule)
{
    for (guint32 i = 1; i < schedule->n_threads; i++) {
        if (schedule->threads[i].basis == TL_BASIS_SWITCHES)
            return TRUE;
    }
    return FALSE;
}

static void read_samples(TlSchedule *schedule, TlTrace *trace, const TlTask *task)
{
    g_autofree guint8 *wanted = g_new(guint8, tl_trace_get_n_types(trace));
    for (guint i = 0; i < tl_trace_get_n_types(trace); i++) {
        const TlType *type = tl_trace_get_type(trace, i);
        wanted[i] = (type->stored->flags & TL_TYPE_CPU_SAMPLE) != 0;
        if (wanted[i] && tl_coverage_lacks_type(type)) {
            schedule->caveats |= has_measured_threads(schedule) ? 0 : TL_CAVEAT_UNSELECTED_SAMPLES;
            return;
        }
    }

    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_autoptr(GPtrArray) tracks = g_ptr_array_new();
    g_autofree guint8 *sources = g_new0(guint8, catalog->sources->len);
    Sampler sampler = {schedule, catalog, tl_samples_get_binder(trace), tracks, .sources = sources};
    TlBlockColumns columns = TL_BLOCK_THREAD | TL_BLOCK_CPU | TL_BLOCK_SOURCE;
    for (guint32 i = 0; i < catalog->sources->len; i++)
        columns |= tl_catalog_get_source(catalog, i)->sample_period != 0 ? TL_BLOCK_PAYLOAD : 0;
    g_autoptr(TlWalk) walk = tl_walk_new(trace, wanted, columns, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        add_sample(&sampler, walk, event);
        if (schedule->context != NULL) {
            tl_schedule_context_set_event(schedule->context, tl_walk_get_position(walk), event->type, event->time);
            tl_schedule_context_keep_last(schedule->context, TL_CONTEXT_THREAD_RUNS, event->thread);
        }
    }
    tl_id_map_clear(&sampler.track_ids);
    for (guint32 i = 0; i < catalog->sources->len; i++) {
        if (schedule->hosts[i].sample_interval == 0)
            continue;
        tl_coverage_clear_union(&schedule->hosts[i].samples);
        schedule->hosts[i].samples = tl_schedule_cover_sources(schedule, i, sources, TL_EVENTS_SAMPLES, -1);
    }
}

static gint64 read_counter(const TlFact *fact, guint member)
{
    const TlValue *value = tl_fact_get(fact, member);
    guint64 number = tl_value_get_uint(value, 0);
    return value != NULL ? (gint64)MIN(number, TL_MAX_TIME) : TL_NO_TIME;
}

/* The counters of something that was born within the trace began at zero then. */
static void add_reading(GArray **readings, gint64 born, TlCounterReading reading)
{
    if (*readings == NULL) {
        *readings = g_array_new(FALSE, FALSE, sizeof reading);
        if (born != TL_NO_TIME && born < reading.time)
            g_array_append_vals(*readings, &(TlCounterReading){born, 0, reading.ready != TL_NO_TIME ? 0 : TL_NO_TIME},
                                1);
    }
    if ((*readings)->len > 0) {
        const TlCounterReading *last = &g_array_index(*readings, TlCounterReading, (*readings)->len - 1);
        reading.cpu = MAX(reading.cpu, last->cpu);
        reading.ready = last->ready != TL_NO_TIME ? MAX(reading.ready, last->ready) : TL_NO_TIME;
    }
    g_array_append_val(*readings, reading);
}

/* The kernel's counters count on through exec, and a collector may learn of an exec only after its next reading. So the
 * readings of all programs of a pid are gathered under the first, and divided among them afterwards. These two arrays
 * give that first entry for each process and main thread, or 0 for one that no exec began. */
typedef struct {
    guint32 *processes;
    guint32 *threads;
} FirstEntries;

static guint32 get_first(const guint32 *firsts, guint32 index)
{
    return firsts[index] != 0 ? firsts[index] : index;
}

static void find_first_entries(const TlSchedule *schedule, const FirstEntries *firsts)
{
    for (guint i = 0; i < schedule->execs->len; i++) {
        const TlExec *exec = &g_array_index(schedule->execs, TlExec, i);
        guint32 old = tl_schedule_find_main_thread(schedule, exec->old_process);
        guint32 new = tl_schedule_find_main_thread(schedule, exec->new_process);
        firsts->processes[exec->new_process] = get_first(firsts->processes, exec->old_process);
        if (new != 0)
            firsts->threads[new] = get_first(firsts->threads, old);
    }
}

static void read_counters(TlSchedule *schedule, TlTrace *trace, const FirstEntries *firsts, const TlTask *task)
{
    enum {
        OF_THREAD,
        OF_PROCESS
    };
    enum {
        CPU_TIME,
        READY_TIME
    };
    static const char *const kinds[] = {[OF_THREAD] = "thread.reading", [OF_PROCESS] = "process.reading"};
    static const TlFactMember members[] = {[CPU_TIME] = {"cpu_time"}, [READY_TIME] = {"ready_time"}};
    static const TlFactSet facts = TL_FACT_SET(kinds, members);

    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_autoptr(TlFactWalk) walk = tl_fact_walk_new(trace, &facts, TL_ALL_KINDS, TL_BLOCK_THREAD, task);
    for (const TlFact *fact; (fact = tl_fact_walk_next(walk)) != NULL;) {
        const TlEvent *event = fact->event;
        const TlThread *entry = tl_catalog_get_thread(catalog, event->thread);
        TlCounterReading reading = {event->time, read_counter(fact, CPU_TIME), read_counter(fact, READY_TIME)};
        if (reading.cpu == TL_NO_TIME || entry->process == 0)
            continue;
        tl_schedule_context_set_event(schedule->context, tl_fact_walk_get_position(walk), event->type, event->time);
        tl_schedule_context_keep_nearest(schedule->context, TL_CONTEXT_THREAD_DETAIL, event->thread);
        tl_schedule_context_keep_last(schedule->context, TL_CONTEXT_THREAD_DETAIL, event->thread);
        guint32 process = get_first(firsts->processes, entry->process);
        guint32 thread = get_first(firsts->threads, event->thread);
        if (fact->kind == OF_PROCESS)
            add_reading(&schedule->process_readings[process], tl_catalog_get_process(catalog, process)->start, reading);
        else if (schedule->threads[event->thread].basis == TL_BASIS_NONE)
            add_reading(&schedule->threads[thread].readings, tl_catalog_get_thread(catalog, thread)->start, reading);
    }
}

/* Moves the readings after `time` from `before` to `after`. Both sides get the value at that time. */
static void split_readings(GArray **before, GArray **after, gint64 time)
{
    GArray *all = *before;
    if (all == NULL || *after != NULL || g_array_index(all, TlCounterReading, all->len - 1).time <= time)
        return;
    guint n_before = 0;
    while (g_array_index(all, TlCounterReading, n_before).time <= time)
        n_before++;
    if (n_before == 0) {
        *after = g_steal_pointer(before);
        return;
    }
    TlCounterReading at_exec = tl_counter_readings_get_at(all, time);
    *after = g_array_append_val(g_array_new(FALSE, FALSE, sizeof at_exec), at_exec);
    g_array_append_vals(*after, &g_array_index(all, TlCounterReading, n_before), all->len - n_before);
    g_array_append_val(g_array_set_size(all, n_before), at_exec);
}

/* The last reading of something that has ended is made a little later, but the time was used by then. */
static void end_readings(GArray *readings, gint64 end)
{
    for (guint i = 0; readings != NULL && end != TL_NO_TIME && i < readings->len; i++)
        g_array_index(readings, TlCounterReading, i).time = MIN(g_array_index(readings, TlCounterReading, i).time, end);
}

/* A program that ends by exec passes its readings to the next, so only the last program's end counts. */
static void end_all_readings(TlSchedule *schedule, const TlCatalog *catalog, const FirstEntries *firsts)
{
    g_autofree guint8 *called_exec = g_new0(guint8, schedule->n_processes);
    for (guint i = 0; i < schedule->execs->len; i++)
        called_exec[g_array_index(schedule->execs, TlExec, i).old_process] = TRUE;
    for (guint32 i = 1; i < schedule->n_processes; i++) {
        if (!called_exec[i])
            end_readings(schedule->process_readings[get_first(firsts->processes, i)],
                         tl_catalog_get_process(catalog, i)->end);
    }
    for (guint32 i = 1; i < schedule->n_threads; i++) {
        const TlThread *entry = tl_catalog_get_thread(catalog, i);
        if (!called_exec[entry->process] || entry->tid != tl_catalog_get_process(catalog, entry->process)->pid)
            end_readings(schedule->threads[get_first(firsts->threads, i)].readings, entry->end);
    }
}

static void settle_counters(TlSchedule *schedule, const TlCatalog *catalog, const FirstEntries *firsts)
{
    end_all_readings(schedule, catalog, firsts);
    for (guint i = 0; i < schedule->execs->len; i++) {
        const TlExec *exec = &g_array_index(schedule->execs, TlExec, i);
        guint32 old = tl_schedule_find_main_thread(schedule, exec->old_process);
        guint32 new = tl_schedule_find_main_thread(schedule, exec->new_process);
        split_readings(&schedule->process_readings[exec->old_process], &schedule->process_readings[exec->new_process],
                       exec->time);
        if (new != 0)
            split_readings(&schedule->threads[old].readings, &schedule->threads[new].readings, exec->time);
    }
    for (guint32 i = 1; i < schedule->n_threads; i++) {
        TlScheduleThread *thread = &schedule->threads[i];
        if (thread->readings != NULL)
            thread->basis = MAX(thread->basis, TL_BASIS_COUNTERS);
    }
}

gboolean tl_schedule_read_estimates(TlSchedule *schedule, TlTrace *trace, const TlTask *task, GError **error)
{
    g_autofree guint32 *first_processes = g_new0(guint32, schedule->n_processes);
    g_autofree guint32 *first_threads = g_new0(guint32, schedule->n_threads);
    FirstEntries firsts = {first_processes, first_threads};
    find_first_entries(schedule, &firsts);
    read_samples(schedule, trace, task);
    read_counters(schedule, trace, &firsts, task);
    settle_counters(schedule, tl_trace_get_catalog(trace), &firsts);
    return tl_task_check(task, error);
}
