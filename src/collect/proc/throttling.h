/* Records when a cgroup's CPU quota stops the recorded processes, as the event
 *
 *     proc/CpuQuota quota_ns period_ns interval_ns throttled_periods throttled_ns
 *
 * of each process under that quota. The last two are the growth of the cgroup's counters in the `interval_ns` before
 * the event. The kernel adds to throttled_ns when it lets the cgroup run again, at the start of a period. An event is
 * written when the quota is first seen, and whenever the counters have grown. */
#pragma once

#include "collect/source.h"

typedef struct TlThrottling TlThrottling;

TlThrottling *tl_throttling_new(const TlSourceContext *context);
void tl_throttling_free(TlThrottling *throttling);

/* Looks up the quotas that the process is under now. */
void tl_throttling_follow(TlThrottling *throttling, pid_t pid);
void tl_throttling_forget(TlThrottling *throttling, pid_t pid);

/* Reads the counters of each cgroup that has a quota. */
void tl_throttling_read(TlThrottling *throttling);
