/* Sums of columns, over all rows of a set or a selection of them. */
#pragma once

#include "query/events/event-columns.h"
#include "query/rows/row-set.h"
#include "query/table/table.h"

/* Of the cells that hold a number, NaN aside. Spans are in milliseconds. Starts out zeroed. */
typedef struct {
    guint64 count;
    long double sum; /* of them all */
    long double min;
    long double max;
    __extension__ __int128 whole_sum; /* exact: of the integers, and of spans in nanoseconds */
    gboolean has_real;                /* whether some were of each kind */
    gboolean has_span;
    gboolean has_integer;
    gboolean has_hex;
} TlStatistics;

/* Adds the number of a datum of this kind, as tl_datum_get_number() gives it. */
void tl_statistics_add_number(TlStatistics *statistics, TlDatumKind kind, long double number);
void tl_statistics_merge(TlStatistics *into, const TlStatistics *other);

/* Fills one result for each of `columns`, over rows `first` to `first + count - 1`. */
gboolean tl_statistics_compute(TlRowSet *rows, guint64 first, guint64 count, TlEventColumn *const *columns,
                               guint n_columns, TlStatistics *results, const TlTask *task, GError **error);

/* The sum, exact for integers and spans; and another of its figures, such as the minimum. */
void tl_statistics_append_sum(GString *out, const TlStatistics *statistics);
void tl_statistics_append_figure(GString *out, long double figure);

/* A cell for text that those two made, or for NULL, which it lends if no kind of number can hold it. */
TlCell tl_statistics_make_cell(const char *figure);

/* A row for each numeric column, over all rows: `column`, `count`, `sum`, `mean`, `min` and `max`. */
TlTable *tl_statistics_new_table(TlRowSet *rows, TlEventColumns *columns, const TlTask *task, GError **error);

/* For the status line: sum, mean, minimum, maximum and count; for two cells their difference and both ratios; for
 * hexadecimal ones the sum in hex too. Merge the results of the selected columns first. NULL for a count of 0. */
char *tl_statistics_dup_summary(const TlStatistics *statistics);

/* "total 1,240.5   count 77": the sum of each summable column over all rows, less the ids and hexadecimal ones
 * that nobody named. Empty if there is none. */
char *tl_statistics_dup_sums(TlRowSet *rows, TlEventColumns *columns, const TlTask *task, GError **error);
