/* The count, sum and extremes of columns, over all rows of a set or some of them. */
#pragma once

#include "query/engine/row-set.h"

/* Of the cells that hold a number, NaN aside. Times are in milliseconds. Starts out zeroed. */
typedef struct {
    guint64 count;
    long double sum; /* of them all */
    long double min;
    long double max;
    __extension__ __int128 whole_sum; /* exact: of the integers, and of times in nanoseconds */
    gboolean has_real;                /* whether some were of each kind */
    gboolean has_time;
    gboolean has_integer;
    gboolean has_hex;
} TlStatistics;

/* Adds `times` cells of this kind, whose number is as tl_cell_get_number() gives it. */
void tl_statistics_add(TlStatistics *statistics, TlCellKind kind, long double number, guint64 times);
void tl_statistics_merge(TlStatistics *into, const TlStatistics *other);

/* Fills one result for each of `columns`, over rows `first` to `first + count - 1`. */
gboolean tl_statistics_compute_columns(TlRowSet *rows, guint64 first, guint64 count, TlColumn *const *columns,
                                       guint n_columns, TlStatistics *results, const TlTask *task, GError **error);

/* The sum, without rounding errors where it is of integers or of times. */
long double tl_statistics_get_sum(const TlStatistics *statistics);

/* The sum as a cell. One of integers that needs more than 64 bits is a JSON number in `digits`. */
TlCell tl_statistics_get_sum_cell(const TlStatistics *statistics, GString *digits);

/* An integer cell if the figure is whole, and else a real one. */
TlCell tl_cell_from_figure(long double figure);
