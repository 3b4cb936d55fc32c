/* How long a wall-clock sample stands for. .NET's sampler visits every thread, sleeps for its interval and starts
 * again, so on a busy machine its rounds are much further apart than that interval. A round ends when a thread is seen
 * a second time, and each of its samples lasts until the next round. Private to this folder. */
#pragma once

#include "store/trace.h"

typedef struct TlRounds TlRounds;

/* Lends the trace's, working them out on first use. Any thread may use them. */
const TlRounds *tl_rounds_get(TlTrace *trace, const TlTask *task, GError **error);

/* Of the round at `time` in the process with this index. */
gint64 tl_rounds_get_length(const TlRounds *rounds, guint32 index, gint64 time);

/* For a saved slice: appends the positions (guint64) of the samples that complete the rounds at the edges of a range.
 */
gboolean tl_rounds_find_context(TlTrace *trace, gint64 start, gint64 end, GArray *positions, const TlTask *task,
                                GError **error);
