/* Sorts, limits, groups and compares the rows of any table, with one meaning for all of them. Results do not depend on
 * the number of cores, and memory is bounded: the rest goes to scratch files. */
#pragma once

#include "query/engine/row-set.h"
#include "query/table/table-output.h"

/* Starts out zeroed, which asks for all rows as they are. Texts are as the user typed them, and may be blank. */
typedef struct {
    const char *columns; /* names in order; * is all the others, and -NAME leaves one out */
    const char *sort;    /* as for tl_row_set_sort(); groups are by default in the order -count */
    gboolean has_limit;
    guint64 limit;

    /* A row for each combination of values of these columns, with `count` and, for programs, the `query` that selects
     * its rows. One numeric column as the measure adds `sum`, `mean`, `p50`, `p95`, `p99` and `max`; and `min`, which
     * is shown only if `columns` names it. */
    const char *group_by;
    const char *measure;

    /* Rows of the same table to compare with, or NULL. Each figure of a group gains KEY_baseline and KEY_change, which
     * is the figure less its baseline. Without `group_by`, rows are grouped by the table's key columns: its measures
     * are summed under their own keys, and any other column keeps its value in groups of one row. */
    TlRowSet *baseline;

    /* Divides counts, sums and TL_COLUMN_MEASURE columns by the time that each side covers, in ns. */
    gboolean per_second;
    gint64 covered;
    gint64 baseline_covered;
    gboolean per_request; /* in place of `per_second`: the two members above are then numbers of requests */

    gboolean hides_baseline; /* the KEY_baseline columns are for programs only */

    /* For the rows and for the baseline: that side did not record such rows, so its figures are null and not 0. */
    gboolean is_unrecorded[2];
} TlQuery;

/* What a count or sum of the rows, or of the baseline, is multiplied by; 0 if the query asks for totals. */
double tl_query_get_factor(const TlQuery *query, gboolean of_baseline);

/* Any thread may use one. */
typedef struct TlResult TlResult;

TlResult *tl_query_run(TlRowSet *rows, const TlQuery *query, TlInputPlace *place, const TlTask *task, GError **error);
TlResult *tl_result_ref(TlResult *result);
void tl_result_unref(TlResult *result);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlResult, tl_result_unref)

guint64 tl_result_get_count(const TlResult *result); /* within the limit */
guint64 tl_result_get_total(const TlResult *result); /* without it */
const TlTableColumn *tl_result_get_columns(const TlResult *result, guint *n_columns);

/* Up to `count` rows from `first` on, with their ids. A group's id is that of its first row, or TL_NO_ROW if only the
 * baseline has it. The first call sorts the rows. */
TlTable *tl_result_read(TlResult *result, guint64 first, guint count, const TlTask *task, GError **error);

/* The ids (guint64) of all rows in order, without reading any column that the sort does not use. */
GArray *tl_result_dup_ids(TlResult *result, const TlTask *task, GError **error);

/* Streams all rows, formatted on all cores. `name` stands for the descriptor in errors. */
gboolean tl_result_write(TlResult *result, TlFormat format, int fd, const char *name, const TlTask *task,
                         GError **error);
