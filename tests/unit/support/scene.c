#include "scene.h"

#include "model/tracker.h"

static const struct {
    const char *layout;
    TlTypeFlags flags;
} types[N_SCENE_TYPES] = {
    [SWITCH] = {"provider sched\nevent 1 v0 sched_switch prev_pid:u64 prev_state:u64 next_pid:u64"},
    [WAKING] = {"provider sched\nevent 2 v0 sched_waking pid:u64 common_flags:u64"},
    [OUT] = {"provider perf\nevent 14 v0 Switch/Out preempted:u64"},
    [IN] = {"provider perf\nevent 14 v0 Switch/In"},
    [SAMPLE] = {"provider perf\nevent 9 v0 cpu-clock", TL_TYPE_SAMPLE | TL_TYPE_CPU_SAMPLE},
    [WALL_SAMPLE] = {"provider Profiler\nevent 0 v0 Sample", TL_TYPE_SAMPLE | TL_TYPE_WALL_SAMPLE},
    [THREAD_COUNTERS] = {"provider proc\nevent 1 v0 Thread cpu_ns:u64 ready_ns:u64"},
    [PROCESS_COUNTERS] = {"provider proc\nevent 2 v0 Process cpu_ns:u64 rss_bytes:u64 threads:u64"},
    [READING] = {"provider Demo\nevent 1 v0 Reading level:i64"},
    [TICK] = {"provider Demo\nevent 2 v0 Tick"},
    [COUNTER] = {"provider System.Runtime\nevent 3 v0 EventCounters Increment:u64 IntervalSec:u64 Name:astr"},
    [MARK] = {"provider Tracelark\nevent 1 v0 Mark text:astr"},
    [WORK_START] = {"provider Demo\nevent 3 v0 Work/Start id:u64"},
    [WORK_STOP] = {"provider Demo\nevent 4 v0 Work/Stop id:u64"},
};

void tl_scene_init(TlScene *scene, guint n_own, guint n_others, gint64 sample_interval)
{
    g_assert_cmpuint(n_own + n_others, <=, TL_SCENE_MAX_THREADS);
    scene->archive = tl_test_archive_new(TL_WRITER_BATCH);
    for (guint i = 0; i < N_SCENE_TYPES; i++)
        scene->types[i] = tl_test_archive_add_type(scene->archive, types[i].layout, types[i].flags);
    g_autoptr(TlTracker) tracker = tl_tracker_new(scene->archive->catalog, 0);
    for (guint i = 0; i <= n_own + n_others; i++)
        scene->threads[i] = tl_tracker_get_thread(tracker, i > n_own ? i : i != 0, i);
    tl_catalog_get_source(scene->archive->catalog, 0)->sample_interval = sample_interval;
}

void tl_scene_clear(TlScene *scene)
{
    g_clear_pointer(&scene->archive, tl_test_archive_free);
}

void tl_scene_add(TlScene *scene, TlSceneType type, gint64 time, guint16 cpu, guint tid, guint32 stack,
                  const guint64 values[3])
{
    guint64 payload[3] = {GUINT64_TO_LE(values[0]), GUINT64_TO_LE(values[1]), GUINT64_TO_LE(values[2])};
    tl_sink_add_event(scene->archive->sink, &(TlEvent){time, scene->types[type], scene->threads[tid], stack, cpu,
                                                       .payload = (const guint8 *)payload, .size = sizeof payload});
}
