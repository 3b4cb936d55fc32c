/* Records the reads, writes and flushes of files, with their paths. The tracepoints of system calls are combined into
 * one event for each call, of the provider "file", at the time when the call returned and with its stack:
 *
 *     Read, Write, Flush    path result duration_ns
 *
 * `result` is the number of bytes, or -errno. `path` is empty if it is not known (descriptors.h). Calls on sockets,
 * pipes and terminals are left out, and the data that is written is never stored. */
#pragma once

#include "collect/kernel/events.h"
#include "collect/source.h"

typedef struct TlFileCalls TlFileCalls;

/* Adds those of its tracepoints that the kernel has to `events`. Fails if it has none. */
TlFileCalls *tl_file_calls_new(const TlSourceContext *context, TlKernelEvents *events, GError **error);
void tl_file_calls_free(TlFileCalls *calls);

/* Notes the working directory and the standard descriptors of a held command, which may end before /proc is read. */
void tl_file_calls_add_command(TlFileCalls *calls, pid_t pid);

/* Takes each record of the target's threads, and each that reports a loss, in time order. */
void tl_file_calls_add_record(TlFileCalls *calls, const TlKernelEvent *event, const TlPerfOrigin *origin,
                              const TlPerfRecord *record, gint64 time);

/* All records up to `time` have been added: writes the events whose paths are now certain. Returns the time up to which
 * all events are written. */
gint64 tl_file_calls_flush(TlFileCalls *calls, gint64 time);

/* Recording ended at `time`: writes the remaining events. */
void tl_file_calls_finish(TlFileCalls *calls, gint64 time);
