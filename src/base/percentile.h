/* Percentiles by nearest rank, so that each is one of the values. */
#pragma once

#include <glib.h>
#include <math.h>

/* Which of `count` sorted values (1 or more) it is, counting from 0. */
static inline guint64 tl_percentile_rank(guint64 count, double percent)
{
    double rank = ceil(percent * (double)count / 100);
    return (guint64)CLAMP(rank, 1, (double)count) - 1;
}
