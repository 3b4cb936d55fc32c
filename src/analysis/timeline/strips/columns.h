/* A stretch of time, cut into columns of pixels. */
#pragma once

#include "analysis/timeline/timeline.h"

#include <math.h>

typedef struct {
    gint64 start;
    gint64 end; /* after `start` */
    int count;  /* 1 or more */
} TlColumns;

static inline double tl_columns_get_ns(const TlColumns *columns)
{
    return (double)(columns->end - columns->start) / columns->count;
}

/* Where a time lies, in columns from the left edge. It may be outside. */
static inline double tl_columns_place(const TlColumns *columns, gint64 time)
{
    return (double)(time - columns->start) * columns->count / (double)(columns->end - columns->start);
}

/* The column of a time, or the nearest. */
static inline int tl_columns_find(const TlColumns *columns, gint64 time)
{
    double x = tl_columns_place(columns, time);
    return (int)CLAMP(x, 0, columns->count - 1);
}

/* The first time at or after a place. */
static inline gint64 tl_columns_get_time(const TlColumns *columns, double x)
{
    return columns->start + (gint64)ceil(x * (double)(columns->end - columns->start) / columns->count);
}

/* Adds `weight` times the share of each column that lies between the places `left` and `right`. */
static inline void tl_columns_spread(const TlColumns *columns, float *values, double left, double right, double weight)
{
    left = MAX(left, 0);
    right = MIN(right, columns->count);
    for (int x = (int)MIN(left, columns->count); x < right; x++)
        values[x] += (float)(weight * (MIN(right, x + 1) - MAX(left, x)));
}
