/* The inside of a TlSchedule, shared by the files that build it. */
#pragma once

#include "analysis/schedule/context.h"
#include "analysis/schedule/execs.h"
#include "analysis/schedule/track.h"
#include "base/hash.h"
#include "facts/coverage.h"

typedef struct {
    TlSpanList *track;    /* NULL if there is none, like the next three */
    TlSpanList *samples;  /* moments */
    GArray *sampled_time; /* gint64: the ns of the first 0, 1, 2... samples; NULL if each is its host's interval */
    GArray *readings;     /* TlCounterReading */
    guint32 host;
    TlCpuBasis basis;
    guint8 has_own_records; /* a CPU sample, or a switch to or from the idle thread */
    guint8 is_left_out;     /* of a trace that was cut down to other processes */
} TlScheduleThread;

typedef struct {
    gboolean has_switches;
    gboolean sees_all;      /* they are those of the whole machine, so a thread without any did not run */
    gint64 sample_interval; /* 0 unless it has CPU samples at a known rate */
    TlCoverage switches;    /* when its switches were recorded */
    TlCoverage samples;     /* the same for its CPU samples */
    gboolean is_slice;      /* a source of it is a saved slice */
    gboolean is_selection;  /* it has only the switches of selected processes */
    gboolean lacks_processes;
    guint64 n_switches;
    guint64 n_breaks; /* switches whose old thread is not the one that entered, with no loss to explain that */
} TlScheduleHost;

typedef enum {
    TL_CAVEAT_CUT_DOWN = 1 << 0,
    TL_CAVEAT_MISSING_SWITCHES = 1 << 1,
    TL_CAVEAT_UNSELECTED_SWITCHES = 1 << 2, /* a saved selection left them out, like the next two */
    TL_CAVEAT_UNSELECTED_WAKES = 1 << 3,
    TL_CAVEAT_UNSELECTED_SAMPLES = 1 << 4,
    TL_CAVEAT_BEGAN_WAITING = 1 << 5, /* a recording of chosen threads began while one of them waited */
} TlCaveats;

/* What comes from events, here and in the structs above, must be in transfer() of schedule.c too. */
struct TlSchedule {
    const TlTrace *trace;       /* which owns it */
    TlScheduleContext *context; /* NULL unless it is built for tl_schedule_find_context() */
    TlCaveats caveats;
    GArray *execs;   /* TlExec */
    GArray *damaged; /* TlStretch: the blocks that were known to be damaged when it was begun */
    TlCpuBasis basis;
    guint n_hosts;
    TlScheduleHost *hosts; /* by source */
    guint n_threads;
    TlScheduleThread *threads;
    guint n_processes;
    GArray **process_readings; /* TlCounterReading, or NULL */
    guint32 *first_thread;     /* process p has the threads from first_thread[p] to first_thread[p + 1] of the next */
    guint32 *by_process;
    GArray *processors; /* TlProcessor; it owns the tracks */
    GArray *waits;      /* TlWait */
    TlSpanStore *store;
};

/* Adds a processor, and returns its new track. */
TlSpanList *tl_schedule_add_processor(TlSchedule *schedule, guint32 host, guint16 number, TlCpuBasis basis);

/* When the flagged sources of a host recorded these events, on one processor or with -1 on all. The result is a union,
 * which the caller clears. */
TlCoverage tl_schedule_cover_sources(const TlSchedule *schedule, guint32 host, const guint8 *sources,
                                     TlEventKinds events, gint32 cpu);

/* The thread of a process whose id is the process's, or 0. */
guint32 tl_schedule_find_main_thread(const TlSchedule *schedule, guint32 process);

/* The counters at a time, spread evenly between two readings. */
TlCounterReading tl_counter_readings_get_at(const GArray *readings, gint64 time);

/* Gives tracks to processors, and a track and a basis to the threads that the switches tell enough about. */
gboolean tl_schedule_read_switches(TlSchedule *schedule, TlTrace *trace, const TlTask *task, GError **error);

/* Whether the catalog lists a process as left out. */
gboolean tl_schedule_has_left_out_gaps(const TlCatalog *catalog);

/* After reading the switches: finds the threads that a cut-down trace left out, and makes their time unknown. */
void tl_schedule_forget_left_out(TlSchedule *schedule);

/* Appends a TlGap for each process that was left out, and for each such thread without a process. */
void tl_schedule_list_left_out(const TlSchedule *schedule, GArray *gaps);

/* Last: reads samples and counters for the rest. */
gboolean tl_schedule_read_estimates(TlSchedule *schedule, TlTrace *trace, const TlTask *task, GError **error);
