/* What stands in for switches: CPU samples, and the counters that a collection reads from /proc. */
#include "analysis/schedule/data.h"

#include "base/bounds.h"
#include "store/walk.h"

#define MAX_INTERVAL (3600 * TL_NS_PER_SECOND)

typedef struct {
    TlSchedule *schedule;
    const TlCatalog *catalog;
    GPtrArray *tracks; /* of processors; lent */
    TlIdMap track_ids; /* to an index + 1 */
} Sampler;

static TlTrack *get_processor(Sampler *sampler, guint32 host, guint16 cpu)
{
    guint64 key = (guint64)host << 16 | cpu;
    if (tl_id_map_get(&sampler->track_ids, key) == 0) {
        g_ptr_array_add(sampler->tracks, tl_schedule_add_processor(sampler->schedule, host, cpu, TL_BASIS_SAMPLES));
        tl_id_map_set(&sampler->track_ids, key, sampler->tracks->len);
    }
    return g_ptr_array_index(sampler->tracks, tl_id_map_get(&sampler->track_ids, key) - 1);
}

/* A sample stands for the interval before it. Timers jitter, so a gap of less than half an interval is none. */
static void add_sample(Sampler *sampler, const TlEvent *event)
{
    TlSchedule *schedule = sampler->schedule;
    const TlSource *source = tl_catalog_get_source(sampler->catalog, event->source);
    TlScheduleHost *host = &schedule->hosts[source->host];
    if (host->sample_interval == 0 && source->sample_interval > 0 && source->sample_interval <= MAX_INTERVAL)
        host->sample_interval = source->sample_interval;
    gint64 interval = host->sample_interval;
    if (interval == 0)
        return;
    gint64 start = MAX(event->time - interval, source->start);
    gboolean is_idle = event->thread != 0 && tl_catalog_get_thread(sampler->catalog, event->thread)->tid == 0;

    if (event->cpu != TL_NO_CPU && !host->has_switches)
        tl_track_add_joined(get_processor(sampler, source->host, event->cpu), start, event->time,
                            is_idle ? TL_MARK_IDLE : TL_MARK_RUNNING, is_idle ? 0 : event->thread, interval / 2);

    TlScheduleThread *thread = &schedule->threads[event->thread];
    if (event->thread == 0 || is_idle || thread->basis == TL_BASIS_SWITCHES)
        return;
    if (thread->samples == NULL) {
        tl_track_free(thread->track);
        thread->track = tl_track_new(TL_BASIS_SAMPLES, event->thread, TL_NO_CPU, schedule->waits);
        thread->samples = tl_track_new(TL_BASIS_SAMPLES, event->thread, TL_NO_CPU, schedule->waits);
        thread->basis = TL_BASIS_SAMPLES;
        thread->host = source->host;
    }
    tl_track_add_joined(thread->track, start, event->time, TL_MARK_RUNNING, event->cpu, interval / 2);
    tl_track_add_moment(thread->samples, event->time);
}

static void read_samples(TlSchedule *schedule, TlTrace *trace, const TlTask *task)
{
    g_autofree guint8 *wanted = g_new(guint8, tl_trace_get_n_types(trace));
    for (guint i = 0; i < tl_trace_get_n_types(trace); i++)
        wanted[i] = (tl_trace_get_type(trace, i)->stored->flags & TL_TYPE_CPU_SAMPLE) != 0;

    g_autoptr(GPtrArray) tracks = g_ptr_array_new();
    Sampler sampler = {schedule, tl_trace_get_catalog(trace), tracks};
    g_autoptr(TlWalk) walk = tl_walk_new(trace, wanted, TL_BLOCK_THREAD | TL_BLOCK_CPU | TL_BLOCK_SOURCE, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;)
        add_sample(&sampler, event);
    tl_id_map_clear(&sampler.track_ids);
}

static gint64 read_counter(const TlRecord *record, const char *name)
{
    const TlValue *value = tl_record_find(record, name);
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

static void read_counters(TlSchedule *schedule, TlTrace *trace, const TlTask *task)
{
    enum {
        OF_THREAD = 1,
        OF_PROCESS
    };
    const TlCatalog *catalog = tl_trace_get_catalog(trace);
    g_autofree guint8 *kinds = g_new(guint8, tl_trace_get_n_types(trace));
    for (guint i = 0; i < tl_trace_get_n_types(trace); i++) {
        const char *name = tl_trace_get_type(trace, i)->name;
        kinds[i] = g_str_equal(name, "proc/Thread") ? OF_THREAD : g_str_equal(name, "proc/Process") ? OF_PROCESS : 0;
    }

    g_autoptr(TlWalk) walk = tl_walk_new(trace, kinds, TL_BLOCK_THREAD | TL_BLOCK_PAYLOAD, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        const TlRecord *record = tl_walk_decode(walk);
        const TlThread *entry = tl_catalog_get_thread(catalog, event->thread);
        TlScheduleThread *thread = &schedule->threads[event->thread];
        TlCounterReading reading = {event->time, read_counter(record, "cpu_ns"), read_counter(record, "ready_ns")};
        if (reading.cpu == TL_NO_TIME || entry->process == 0)
            continue;
        if (kinds[event->type] == OF_PROCESS) {
            add_reading(&schedule->process_readings[entry->process],
                        tl_catalog_get_process(catalog, entry->process)->start, reading);
        } else if (thread->basis <= TL_BASIS_COUNTERS) {
            thread->basis = TL_BASIS_COUNTERS;
            add_reading(&thread->readings, entry->start, reading);
        }
    }
}

gboolean tl_schedule_read_estimates(TlSchedule *schedule, TlTrace *trace, const TlTask *task, GError **error)
{
    read_samples(schedule, trace, task);
    read_counters(schedule, trace, task);
    return tl_task_check(task, error);
}
