/* The kernel's events, through perf_event_open(2). Whatever the options, it follows processes, threads and their
 * executable maps, those that exist already too. Its providers are tracepoints; one that does not exist is a
 * TL_ERROR_USAGE. It is the first source to be started, and the trace begins when it is ready. */
#pragma once

#include "collect/source.h"

#define TL_KERNEL_MAX_SAMPLE_HZ 20000

typedef struct {
    guint sample_hz;        /* CPU samples with stacks, per second of running; 0 for none */
    gboolean switches;      /* context switches and wakeups */
    gboolean switch_stacks; /* and the stack with which each thread left the processor */
    gboolean sockets;       /* reads and writes of sockets (sockets.h) */
    gboolean io;            /* those with their stacks, retransmits, and reads and writes of files (files.h) */
} TlKernelOptions;

TlLiveSource *tl_kernel_source_new(const TlSourceContext *context, const TlKernelOptions *options);
