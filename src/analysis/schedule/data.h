/* The inside of a TlSchedule, shared by the files that build it. */
#pragma once

#include "analysis/schedule/track.h"
#include "base/hash.h"

typedef struct {
    TlTrack *track;   /* NULL if there is none, like the next two */
    TlTrack *samples; /* moments */
    GArray *readings; /* TlCounterReading */
    guint32 host;
    TlCpuBasis basis;
} TlScheduleThread;

typedef struct {
    gboolean has_switches;
    gboolean sees_all;      /* they are those of the whole machine, so a thread without any did not run */
    gint64 sample_interval; /* 0 unless it has CPU samples at a known rate */
} TlScheduleHost;

struct TlSchedule {
    TlCpuBasis basis;
    TlScheduleHost *hosts; /* by source */
    guint n_threads;
    TlScheduleThread *threads;
    guint n_processes;
    GArray **process_readings; /* TlCounterReading, or NULL */
    guint32 *first_thread;     /* process p has the threads from first_thread[p] to first_thread[p + 1] of the next */
    guint32 *by_process;
    GArray *processors; /* TlProcessor; it owns the tracks */
    GArray *waits;      /* TlWait */
};

/* Adds a processor, and returns its new track. */
TlTrack *tl_schedule_add_processor(TlSchedule *schedule, guint32 host, guint16 number, TlCpuBasis basis);

/* Gives tracks to processors, and a track and a basis to the threads that the switches tell enough about. */
gboolean tl_schedule_read_switches(TlSchedule *schedule, TlTrace *trace, const TlTask *task, GError **error);

/* After that: reads samples and counters for the rest. */
gboolean tl_schedule_read_estimates(TlSchedule *schedule, TlTrace *trace, const TlTask *task, GError **error);
