/* What each thread and processor was doing, from whatever a trace has: ETW's CSwitch (plain or batched) and
 * ReadyThread, perf's switch records, sched_switch and sched_waking; failing those, CPU samples or the CPU counters of
 * /proc.
 *
 *     const TlSchedule *schedule = tl_schedule_get(trace, task, error);
 *     TlSpanIter iter = tl_span_list_seek(tl_schedule_get_thread_track(schedule, thread), start);
 *     for (TlSpan span; tl_span_iter_next(&iter, &span) && span.start < end;)
 *         ...
 *
 * Nothing is counted outside the time that the trace covers (facts/coverage.h).
 * Threads and processes are catalog indexes. A schedule never changes, and any thread may use it.
 */
#pragma once

#include "facts/stretch.h"
#include "store/trace.h"

typedef struct TlSchedule TlSchedule;

/* Reads no events. A lone sched_switch of one process may still give no times, which only the schedule can tell. */
gboolean tl_schedule_has_switch_events(const TlTrace *trace);

/* Lends the trace's schedule, working it out on first use. */
const TlSchedule *tl_schedule_get(TlTrace *trace, const TlTask *task, GError **error);

/* The schedule if something has asked for it, or NULL. */
const TlSchedule *tl_schedule_peek(TlTrace *trace);

/* What a saved slice from `start` to `end` must keep to have the same schedule as that range of the trace. Appends the
 * positions (guint64) of events, in no order, some twice and some within the range; and TlGaps for its catalog. */
gboolean tl_schedule_find_context(TlTrace *trace, gint64 start, gint64 end, GArray *positions, GArray *gaps,
                                  const TlTask *task, GError **error);

/* Where a figure for CPU time comes from, worst first. */
typedef enum {
    TL_BASIS_NONE,     /* nowhere. NetTrace's samples count sleeping threads too, so they are never CPU time */
    TL_BASIS_COUNTERS, /* readings about a second apart, spread evenly between them. There are no spans */
    TL_BASIS_SAMPLES,  /* an estimate: each sample is one interval of running, and nothing else is known */
    TL_BASIS_SWITCHES, /* measured */
} TlCpuBasis;

/* For programs: "counters", "samples" or "switches".  NULL for none. */
const char *tl_cpu_basis_get_word(TlCpuBasis basis);

/* The best that any thread has. */
TlCpuBasis tl_schedule_get_basis(const TlSchedule *schedule);

/* In ns, or TL_NO_TIME for what the trace cannot tell. */
typedef struct {
    TlCpuBasis basis;
    gint64 cpu;
    gint64 ready; /* where a wake-up was not recorded, the wait for a processor after it counts as blocked */
    gint64 blocked;
    gint64 unknown; /* covered time in no known state, because switches are missing */
} TlUsage;

/* From `start` up to `end`, which may be G_MININT64 and G_MAXINT64. The cost does not grow with the range. The idle
 * thread has no usage, and a process has the worst basis among its threads that ran. */
TlUsage tl_schedule_get_thread_usage(const TlSchedule *schedule, guint32 thread, gint64 start, gint64 end);
TlUsage tl_schedule_get_process_usage(const TlSchedule *schedule, guint32 process, gint64 start, gint64 end);

/* The processors that a thread, or a process if `thread` is 0, kept busy on average: its CPU time divided by the time
 * within the range for which CPU time was recorded without loss. With `during_life`, only the time in which the process
 * lived counts. FALSE if it is not known. */
gboolean tl_schedule_get_average_cpus(const TlSchedule *schedule, guint32 process, guint32 thread, TlStretch range,
                                      gboolean during_life, double *cpus);

/* Like tl_coverage_find(), for the time in which the switches of a thread that has TL_BASIS_SWITCHES were recorded. */
gboolean tl_schedule_find_recorded(const TlSchedule *schedule, guint32 thread, gint64 start, gint64 end,
                                   TlStretch *part);

/* What TL_BASIS_COUNTERS rests on. */
typedef struct {
    gint64 time;
    gint64 cpu;   /* ns so far; it never falls */
    gint64 ready; /* or TL_NO_TIME */
} TlCounterReading;

/* TlCounterReading in time order, or NULL. */
const GArray *tl_schedule_get_thread_readings(const TlSchedule *schedule, guint32 thread);
const GArray *tl_schedule_get_process_readings(const TlSchedule *schedule, guint32 process);

/* Lends the threads of a process. */
const guint32 *tl_schedule_get_threads(const TlSchedule *schedule, guint32 process, guint *n_threads);

typedef enum {
    TL_SPAN_UNKNOWN, /* switches were lost or not recorded: not to be shown as idle */
    TL_SPAN_RUNNING,
    TL_SPAN_READY, /* of a thread, like the next: it waits for a processor */
    TL_SPAN_BLOCKED,
    TL_SPAN_IDLE, /* of a processor */
    TL_N_SPAN_STATES,
} TlSpanState;

typedef struct {
    gint64 start;
    gint64 end; /* after `start`, and where the next span starts */
    TlSpanState state;
    guint32 thread;     /* its thread; on a processor, the one that runs, or 0 if the catalog lacks it */
    guint16 cpu;        /* where it runs, or TL_NO_CPU */
    gboolean preempted; /* READY because it lost its processor, not because it was woken */
    guint32 waker;      /* who ended a BLOCKED span and began a READY one; 0 if not known, or an interrupt */
    guint32 stack;      /* the one that it blocked or was preempted with, or 0 */
    const char *reason; /* why it is BLOCKED, as the system has it: "UserRequest", "Uninterruptible"; or NULL */
} TlSpan;

/* The spans of one thread or processor, in time order and without gaps. Nothing is known before or after them. */
typedef struct TlSpanList TlSpanList;

/* Never NULL, but it may be empty. */
const TlSpanList *tl_schedule_get_thread_track(const TlSchedule *schedule, guint32 thread);

/* The processors that have spans, ordered by host and number. */
typedef struct {
    guint32 host; /* as in TlSource */
    guint16 number;
    const TlSpanList *track;
} TlProcessor;

const TlProcessor *tl_schedule_get_processors(const TlSchedule *schedule, guint *n_processors);

/* SWITCHES or SAMPLES, or NONE if it is empty. */
TlCpuBasis tl_span_list_get_basis(const TlSpanList *track);

/* How many spans it has at most. */
guint32 tl_span_list_get_size(const TlSpanList *track);

/* FALSE if it is empty. */
gboolean tl_span_list_get_range(const TlSpanList *track, gint64 *start, gint64 *end);

/* The span that holds `time`; FALSE if there is none. */
gboolean tl_span_list_find(const TlSpanList *track, gint64 time, TlSpan *span);

/* The ns in each state from `start` up to `end`. It takes a binary search and a few dozen steps whatever the range, so
 * it can be asked once for each column of pixels. Time before and after the track counts in no state. */
void tl_span_list_get_totals(const TlSpanList *track, gint64 start, gint64 end, gint64 totals[TL_N_SPAN_STATES]);

typedef struct {
    const TlSpanList *track;
    guint32 chunk;
    guint32 mark;
} TlSpanIter;

/* Starts at the first span that ends after `time`. */
TlSpanIter tl_span_list_seek(const TlSpanList *track, gint64 time);
gboolean tl_span_iter_next(TlSpanIter *iter, TlSpan *span);
