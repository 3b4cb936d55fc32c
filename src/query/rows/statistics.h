/* Sums of columns of events, for --stats and the status line. */
#pragma once

#include "query/engine/statistics.h"
#include "query/events/event-columns.h"
#include "query/rows/row-set.h"

/* A row for each numeric column, over all rows: `column`, `count`, `sum`, `mean`, `min` and `max`. */
TlTable *tl_statistics_new_table(TlRowSet *rows, TlEventColumns *columns, const TlTask *task, GError **error);

/* For the status line: sum, mean, minimum, maximum and count; for two cells their difference and both ratios; for
 * hexadecimal ones the sum in hex too. Merge the results of the selected columns first. NULL for a count of 0. */
char *tl_statistics_dup_summary(const TlStatistics *statistics);

/* "total 1,240.5   count 77": the sum of each summable column over all rows, less the ids and hexadecimal ones
 * that nobody named. Empty if there is none. */
char *tl_statistics_dup_sums(TlRowSet *rows, TlEventColumns *columns, const TlTask *task, GError **error);
