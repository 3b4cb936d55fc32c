#include "analysis/timeline/summaries/lanes.h"

#include "base/search.h"
#include "store/memo-file.h"

#define LAST_LANE (TL_MAX_LANES - 1)

static TlBar *get_last(const TlLanes *lanes, guint lane)
{
    const TlLongArray *bars = &lanes->bars[lane];
    return bars->len > 0 ? &tl_long_array_index(bars, TlBar, bars->len - 1) : NULL;
}

static gboolean is_free(const TlLanes *lanes, guint lane, gint64 time)
{
    return get_last(lanes, lane) == NULL || get_last(lanes, lane)->end <= time;
}

/* The ns that a bar and the earlier ones of its lane take up until `time`. */
static guint64 get_time_until(const TlBar *bar, gint64 time)
{
    return bar->time_before + ((guint64)CLAMP(time, bar->start, bar->end) - (guint64)bar->start);
}

guint tl_lanes_put(TlLanes *lanes, guint lane, TlBar bar)
{
    for (; lanes->n_lanes <= lane; lanes->n_lanes++)
        lanes->bars[lanes->n_lanes] = (TlLongArray){sizeof(TlBar)};
    lanes->count++;
    bar.count = 1;
    TlBar *last = get_last(lanes, lane);
    if (is_free(lanes, lane, bar.start)) {
        bar.time_before = last != NULL ? get_time_until(last, last->end) : 0;
        tl_long_array_append(&lanes->bars[lane], &bar);
    } else {
        last->end = MAX(last->end, bar.end);
        last->count++;
    }
    return lane;
}

guint tl_lanes_add(TlLanes *lanes, TlBar bar, guint height)
{
    if (lanes->count == 0) {
        for (guint i = 0; i < TL_MAX_LANES; i++)
            lanes->reserved[i] = G_MININT64;
    }
    guint lane = 0;
    for (guint i = 0; i < MIN(lane + height, LAST_LANE); i++) {
        if (!is_free(lanes, i, bar.start) || lanes->reserved[i] > bar.start)
            lane = i + 1;
    }
    for (guint i = lane; i < MIN(lane + height, LAST_LANE); i++)
        lanes->reserved[i] = bar.end;
    return tl_lanes_put(lanes, lane, bar);
}

guint tl_lanes_add_below(TlLanes *lanes, TlBar bar, guint parent_lane)
{
    guint lane = MIN(parent_lane + 1, LAST_LANE);
    while (lane < LAST_LANE && !is_free(lanes, lane, bar.start))
        lane++;
    return tl_lanes_put(lanes, lane, bar);
}

void tl_lanes_transfer(TlMemoFile *file, TlLanes *lanes)
{
    tl_memo_file_value(file, lanes->n_lanes);
    tl_memo_file_value(file, lanes->count);
    for (guint i = 0; i < lanes->n_lanes; i++) {
        lanes->bars[i].item_size = sizeof(TlBar);
        tl_memo_file_long_array(file, &lanes->bars[i], NULL);
    }
}

void tl_lanes_clear(TlLanes *lanes)
{
    for (guint i = 0; i < lanes->n_lanes; i++)
        tl_long_array_clear(&lanes->bars[i]);
    *lanes = (TlLanes){0};
}

guint tl_lanes_seek(const TlLanes *lanes, guint lane, gint64 time)
{
    return TL_PARTITION_POINT(lanes->bars[lane].len, i, tl_lanes_get(lanes, lane, i)->end < time);
}

guint64 tl_lanes_get_time_before(const TlLanes *lanes, guint lane, guint index, gint64 time)
{
    const TlBar *bar = index < lanes->bars[lane].len ? tl_lanes_get(lanes, lane, index) : get_last(lanes, lane);
    return bar != NULL ? get_time_until(bar, time) : 0;
}
