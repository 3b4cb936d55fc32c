/* Bars that may overlap, laid out in lanes in which they do not. */
#pragma once

#include "analysis/timeline/timeline.h"
#include "base/long-array.h"

/* In the last lane, bars that overlap become one. */
#define TL_MAX_LANES 32

typedef struct {
    gint64 start;
    gint64 end;
    guint32 id;          /* its owner's number for it, or for the first of several */
    guint32 count;       /* more than 1 if it stands for several */
    guint64 time_before; /* the sum of the durations of the earlier bars in its lane */
} TlBar;

/* Starts out zeroed. */
typedef struct {
    guint n_lanes;
    guint64 count;
    TlLongArray bars[TL_MAX_LANES]; /* TlBar, in time order */
    gint64 reserved[TL_MAX_LANES];  /* until when */
} TlLanes;

/* Both take bars in the order of their starts, and return the lane. The first keeps the lanes below the bar, `height`
 * with its own, from other such bars; the second puts a bar in the first free lane below its parent's. */
guint tl_lanes_add(TlLanes *lanes, TlBar bar, guint height);
guint tl_lanes_add_below(TlLanes *lanes, TlBar bar, guint parent_lane);

/* For bars that know their lane. Those of one lane come in the order of their starts. Returns `lane`. */
guint tl_lanes_put(TlLanes *lanes, guint lane, TlBar bar);
void tl_lanes_transfer(TlMemoFile *file, TlLanes *lanes); /* reads into empty ones, which then take no more bars */
void tl_lanes_clear(TlLanes *lanes);

static inline const TlBar *tl_lanes_get(const TlLanes *lanes, guint lane, guint index)
{
    return index < lanes->bars[lane].len ? &tl_long_array_index(&lanes->bars[lane], TlBar, index) : NULL;
}

/* The index of the lane's first bar that ends at or after `time`, or the number of its bars. */
guint tl_lanes_seek(const TlLanes *lanes, guint lane, gint64 time);

/* The ns before `time` that the lane's bars take up. `index` is what tl_lanes_seek() gives for that time. */
guint64 tl_lanes_get_time_before(const TlLanes *lanes, guint lane, guint index, gint64 time);
