/* Carries out requests with the rights of whoever calls: the collector, or the helper for it. */
#pragma once

#include "collect/helper/protocol.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <unistd.h>

/* Takes a request that tl_helper_parse_request() has passed, other than a hello. Returns a descriptor or a negative
 * errno: EACCES or EPERM where rights lack, ENODEV where there is no tracefs. */
int tl_helper_perform(const TlHelperRequest *request, int cgroup_fd);

/* A sample holds, in this order: its event's id, the address (CPU samples only), pid and tid, time, processor, then
 * the period (tracepoints only), the stack (if asked for) and the tracepoint's data. Other records end in pid and tid,
 * time, processor and id. Since Linux 6.0, reading an event gives its count and then its lost records. */
void tl_helper_describe_event(const TlPerfEventSpec *spec, struct perf_event_attr *attr);

/* The start of the name of a process's diagnostics socket: "dotnet-diagnostic-PID-KEY-". It needs no rights. */
bool tl_helper_name_diagnostics(int32_t pid, char *name, size_t size);

int tl_helper_connect_diagnostics(int32_t pid);

static inline void tl_helper_close(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

/* A descriptor that is closed at the end of its scope. */
#define TL_SCOPED_FD __attribute__((cleanup(tl_helper_close))) int
