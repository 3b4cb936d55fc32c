/* Readings of /proc, which need no rights: proc/Process (cpu_ns, rss_bytes, threads) for each member of the target,
 * and proc/Thread (cpu_ns, ready_ns) for its threads. It also gives processes and threads their names, parents and
 * command lines, and is started and dispatched after the kernel source. */
#pragma once

#include "collect/source.h"

TlLiveSource *tl_proc_source_new(const TlSourceContext *context);
