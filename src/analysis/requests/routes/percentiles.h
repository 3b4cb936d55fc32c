/* Exact percentiles of the durations of many groups, in bounded memory. Durations in whole milliseconds, as those of
 * logs are, repeat often, so they are counted before they are sorted. */
#pragma once

#include "base/task.h"

typedef struct TlPercentiles TlPercentiles;

/* `task` is lent. */
TlPercentiles *tl_percentiles_new(const TlTask *task);
void tl_percentiles_free(TlPercentiles *percentiles);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlPercentiles, tl_percentiles_free)

/* Groups are numbered from 0, with few gaps. The duration is not negative. A failure shows when finishing. */
void tl_percentiles_add(TlPercentiles *percentiles, guint32 group, gint64 duration);

typedef struct {
    guint32 count;
    gint64 p50, p95, p99; /* by nearest rank; TL_NO_TIME if the count is 0 */
} TlGroupPercentiles;

/* Lends the results of `n_groups` groups, or fails with NULL. Only tl_percentiles_free() may follow. */
const TlGroupPercentiles *tl_percentiles_finish(TlPercentiles *percentiles, guint32 n_groups, GError **error);
