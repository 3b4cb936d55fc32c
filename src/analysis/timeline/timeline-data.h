/* The inside of a TlTimeline, shared by the files of this folder. */
#pragma once

#include "analysis/coverage.h"
#include "analysis/timeline/bars.h"
#include "analysis/timeline/density.h"
#include "analysis/timeline/load.h"
#include "analysis/timeline/readings.h"

/* A track's `data` is a TlTrack for a processor or states, a TlLoad, a TlOwnDensity, a TlSummary for the events of one
 * type, a TlCounterSeries, a TlPlotSeries or a TlBarSet. */
struct TlTimeline {
    TlTrace *trace;
    const TlCatalog *catalog;
    const TlSchedule *schedule; /* these five are kept with the trace */
    const TlDensity *density;
    const TlLoads *loads;
    const TlBarSets *bars;
    const TlReadingSet *readings;

    TlCoverage coverage;
    TlStretch range;
    GArray *gaps;     /* TlStretch, in order and apart: where events were lost or not recorded */
    guint8 *selected; /* a flag for each type name; NULL if all are */
    GPtrArray *plots; /* TlPlotSeries */
    GArray *moments;  /* TlMoment */
    TlBarSet marks;

    GPtrArray *tracks;
    const TlTimelineTrack **of_process; /* by catalog index, or NULL */
    const TlTimelineTrack **of_thread;
    const TlTimelineTrack *overview;
    GStringChunk *strings;
};

/* tracks.c */
void tl_timeline_add_tracks(TlTimeline *timeline);

/* Lends "worker (1201)" or "Thread 1201", and "shop (1200)". */
const char *tl_timeline_get_thread_name(const TlTimeline *timeline, guint32 thread);
const char *tl_timeline_get_process_name(const TlTimeline *timeline, guint32 process);

/* strip.c. Joins the piece to the last if they are alike. */
void tl_strip_add(TlStrip *strip, TlPiece piece);
void tl_strip_add_unknown_ends(TlStrip *strip, TlStretch whole, TlStretch known);

/* strip-spans.c */
void tl_strip_fill_spans(TlStrip *strip, const TlTimeline *timeline, const TlTimelineTrack *track);

/* strip-events.c. It takes tracks of any kind, and leaves alone those that are not its own. */
gboolean tl_strips_fill_events(TlStrip **strips, const TlTimeline *timeline, const TlTimelineTrack *const *tracks,
                               guint n_tracks, const TlTask *task, GError **error);

/* A flag for each type whose events the track holds. */
guint8 *tl_timeline_dup_types(const TlTimeline *timeline, const TlTimelineTrack *track);

/* Whether the blocks with these types that are in sight are few enough to read for one picture. */
gboolean tl_timeline_can_read(const TlTimeline *timeline, const guint8 *types, const TlColumns *columns);

/* strip-line.c */
gboolean tl_strip_fill_line(TlStrip *strip, const TlTimeline *timeline, const TlTimelineTrack *track,
                            const TlTask *task, GError **error);

/* pick.c. Takes `value`, and adds nothing for NULL. */
void tl_pick_add(TlPick *pick, const char *name, char *value);

/* Sets the pick's thread and its process, and adds both as facts. */
void tl_pick_set_thread(TlPick *pick, const TlTimeline *timeline, guint32 thread);
