/* What lies at a point of a track, told for people and for leading to other views. */
#pragma once

#include "analysis/timeline/strips/strip.h"
#include "query/engine/definition.h"

typedef struct {
    char *name;
    char *value;
} TlPickFact;

typedef struct {
    guint64 track; /* its key */
    guint lane;
    gboolean is_item; /* a span, bar or mark; or else just what one column holds */
    gint64 start;     /* the same as `end` for a moment */
    gint64 end;
    char *title;
    GArray *facts; /* TlPickFact */

    /* Each is zero where it does not apply. */
    guint32 process;
    guint32 thread;
    guint32 waker; /* who woke the thread for this span, or at its end */
    gint64 woken;
    gint64 resumed; /* when it then ran, as far as is known */
    TlGuid activity;
    gboolean has_event;
    guint64 position;
    gboolean has_request;
    guint64 request;
    const TlTableDefinition *table; /* if it is a row of one */
    guint32 row;                    /* in the order of time */
    gboolean has_row_id;            /* it comes from tl_timeline_read_row() */
    guint64 row_id;
} TlPick;

TlPick *tl_pick_copy(const TlPick *pick);
void tl_pick_free(TlPick *pick);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlPick, tl_pick_free)

/* At `time` or within a few columns of it, or NULL. `strip` is the track's as it is shown; with only its
 * columns set, spans and bars are still found. Reads nothing. */
TlPick *tl_timeline_pick(const TlTimeline *timeline, const TlTimelineTrack *track, const TlStrip *strip, guint lane,
                         gint64 time);

/* The first span or bar that starts after `time`, or the last that starts before it; or NULL. Reads nothing. */
TlPick *tl_timeline_step(const TlTimeline *timeline, const TlTimelineTrack *track, guint lane, gint64 time,
                         gboolean backwards);

/* A copy of the pick of a table's row, with the row's id and with its values as facts. It blocks. */
TlPick *tl_timeline_read_row(const TlTimeline *timeline, const TlPick *brief, const TlTask *task, GError **error);

/* Whether a track is made of events, so that the next function applies. */
gboolean tl_timeline_track_has_events(const TlTimelineTrack *track);

/* The track's event within `range` that is nearest to `time`; NULL without an error if there is none. It blocks. */
TlPick *tl_timeline_pick_event(const TlTimeline *timeline, const TlTimelineTrack *track, TlStretch range, gint64 time,
                               const TlTask *task, GError **error);

/* The names of the types that a track shows, ending in NULL; or NULL for any. Free only the list. */
const char **tl_timeline_dup_type_names(const TlTimeline *timeline, const TlTimelineTrack *track);
