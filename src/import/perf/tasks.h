/* What perf records tell of processes, threads and the code that they have mapped.
 *
 * The model has no inheritance, so a forked child gets copies of its parent's modules, starting at the fork. Most
 * children call exec at once, so the copies are only written when a child is about to need them.
 *
 * A process that calls exec is listed once for each program, and so is its main thread. The exception is a child that
 * was forked only to start another program: it counts as that program from the fork on.
 */
#pragma once

#include "import/perf/setup.h"
#include "model/sink.h"
#include "model/tracker.h"

typedef struct TlPerfTasks TlPerfTasks;

/* All that is given is lent. */
TlPerfTasks *tl_perf_tasks_new(const TlPerfSetup *setup, TlSink *sink, guint32 source, TlTracker *tracker);
void tl_perf_tasks_free(TlPerfTasks *tasks);

/* Takes in a record other than a sample, and returns the thread that it belongs to. `time` is on the trace's axis, or
 * TL_NO_TIME for a record of what was there before the recording. */
guint32 tl_perf_tasks_follow(TlPerfTasks *tasks, const TlPerfRecord *record, const TlPerfOrigin *origin, gint64 time);

/* The thread of a sample. If it has a stack, its process gets the modules that it inherited. */
guint32 tl_perf_tasks_note_sample(TlPerfTasks *tasks, const TlPerfOrigin *origin, gboolean has_stack,
                                  gboolean is_cpu_sample);
