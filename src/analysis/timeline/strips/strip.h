/* Tracks reduced to columns of pixels, ready to paint. The work follows the number of columns: far out it reads
 * summaries, and close in only the few spans or blocks that are in sight. Whatever happened takes at least one column
 * and has a height above 0, however short it was. */
#pragma once

#include "analysis/timeline/strips/columns.h"

typedef enum {
    TL_INK_HUE,  /* the piece's own */
    TL_INK_PEAK, /* the busiest moment of a column, behind its mean */
    TL_INK_RUNNING,
    TL_INK_READY,
    TL_INK_BLOCKED,
    TL_INK_THREAD_TIME,
    TL_INK_UNKNOWN, /* data was lost or not recorded */
    TL_INK_MARK,    /* a moment in the piece's hue, at `left`; its label may reach to `right` */
} TlInk;

typedef struct {
    int left; /* columns, up to `right` */
    int right;
    float bottom; /* as shares of the lane's height */
    float top;
    TlInk ink;
    guint8 hue;
    guint8 shade; /* 0 to 2, to tell neighbours of one hue apart */
    guint8 lane;
    gboolean is_whole;   /* it is one span or bar, rather than what a column holds of several */
    gboolean is_flagged; /* it failed, which is shown by more than its hue */
    const char *label;   /* lasts as long as the timeline; or NULL */
} TlPiece;

/* Of a counter's line. */
typedef struct {
    float x;
    float y; /* a share of the height */
    gint64 time;
    double low; /* the same unless it stands for several readings */
    double high;
    gboolean follows_gap; /* no line leads to it, because the trace does not cover the time before it */
} TlLinePoint;

typedef struct {
    TlColumns columns;
    GArray *pieces; /* TlPiece, back to front */
    GArray *line;   /* TlLinePoint */
    guint hue;      /* of the line */
    char *scale;    /* what the full height stands for, or NULL */
    guint n_rows;
    float *values; /* rows of a number for each column: processors in use by hue, or events and then samples */
} TlStrip;

void tl_strip_free(TlStrip *strip);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlStrip, tl_strip_free)

/* A TlStrip for each of the tracks, which differ. It may read events, and so blocks. */
GPtrArray *tl_timeline_reduce(const TlTimeline *timeline, const TlTimelineTrack *const *tracks, guint n_tracks,
                              const TlColumns *columns, const TlTask *task, GError **error);
