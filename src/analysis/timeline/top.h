/* Who was busy within a range: the table that says what the tracks draw. */
#pragma once

#include "analysis/timeline/timeline.h"
#include "query/table/table.h"

/* A row for each process, or each thread, that used CPU time, waited or has events, busiest first. Its id is the
 * catalog index. Columns that the trace cannot fill are left out. */
TlTable *tl_timeline_list_top(const TlTimeline *timeline, TlStretch range, gboolean by_thread, const TlTask *task,
                              GError **error);

/* The functions in which the range's samples end, hottest first, without the idle process. Empty without samples. */
TlTable *tl_timeline_list_functions(const TlTimeline *timeline, TlStretch range, const TlTask *task, GError **error);
gboolean tl_timeline_has_samples(const TlTimeline *timeline);
