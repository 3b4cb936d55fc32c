/* An archive of a few threads, whose events are up to three numbers each. Thread i has the id i, and 0 is the idle one.
 */
#pragma once

#include "archive.h"

#define TL_SCENE_MAX_THREADS 8

typedef enum {
    SWITCH, /* sched_switch: prev_pid, prev_state, next_pid */
    WAKING, /* sched_waking: pid, common_flags */
    OUT,    /* perf's switch record: preempted */
    IN,
    SAMPLE,
    WALL_SAMPLE,
    THREAD_COUNTERS,  /* cpu_ns, ready_ns */
    PROCESS_COUNTERS, /* cpu_ns, rss_bytes, threads */
    READING,          /* level */
    TICK,
    COUNTER,    /* an EventCounter: Increment, IntervalSec, Name */
    MARK,       /* text */
    WORK_START, /* id */
    WORK_STOP,
    N_SCENE_TYPES
} TlSceneType;

/* Values of prev_state and common_flags. */
enum {
    RUNNABLE = 0x100,
    SLEEPING = 1,
    UNINTERRUPTIBLE = 2,
    HARD_IRQ = 8
};

typedef struct {
    TlTestArchive *archive;
    guint32 types[N_SCENE_TYPES];
    guint32 threads[TL_SCENE_MAX_THREADS + 1];
} TlScene;

/* Threads 1 to `n_own` are of process 1, and each of the next `n_others` has a process of its own id. */
void tl_scene_init(TlScene *scene, guint n_own, guint n_others, gint64 sample_interval);
void tl_scene_clear(TlScene *scene);

void tl_scene_add(TlScene *scene, TlSceneType type, gint64 time, guint16 cpu, guint tid, guint32 stack,
                  const guint64 values[3]);
