/* Reads the limits and counters of a process's cgroups, of version 1 and 2. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* The bytes that the process can still take: the least of what the machine and its cgroups have left. */
guint64 tl_cgroups_read_free_memory(pid_t pid);

typedef struct {
    guint64 quota_ns; /* the CPU time that the cgroup may use in each period */
    guint64 period_ns;
    guint64 n_throttled;  /* periods in which it used that up, so far */
    guint64 throttled_ns; /* the time for which it was stopped, summed over processors */
} TlCpuQuota;

/* The folders of the cgroups, from the process's own up to the root, that have a CPU quota. */
GStrv tl_cgroups_list_cpu_quotas(pid_t pid);

/* FALSE if the cgroup has no quota any more. */
gboolean tl_cgroups_read_cpu_quota(const char *folder, TlCpuQuota *quota);
