/* The inside of a TlTimeline, shared by the files of this folder. */
#pragma once

#include "analysis/timeline/flame-chart.h"
#include "analysis/timeline/providers/providers.h"
#include "analysis/timeline/summaries/density.h"
#include "analysis/timeline/summaries/load.h"
#include "analysis/timeline/summaries/plot.h"
#include "facts/coverage.h"

typedef struct {
    gint64 time;
    guint64 position; /* of its event, or G_MAXUINT64 */
    char *label;
} TlMoment;

/* A track's `data` is a TlSpanList for a processor or states, a TlLoad, a TlOwnDensity, a TlSummary for the events of
 * one type, a TlCounterSeries, a TlPlotSeries or a TlBarSet. */
struct TlTimeline {
    TlTrace *trace;
    const TlCatalog *catalog;
    const TlSchedule *schedule; /* these four are kept with the trace */
    const TlDensity *density;
    const TlLoads *loads;
    const TlTrackData *provided[TL_MAX_PROVIDERS]; /* NULL if unread, or if the trace has nothing for it */
    TlProviders unread;

    TlCoverage coverage;
    TlStretch range;
    GArray *gaps;            /* TlStretch, in order and apart: where events were lost or not recorded */
    guint8 *selected;        /* a flag for each type name; NULL if all are */
    GPtrArray *plots;        /* TlPlotSeries */
    GPtrArray *flame_charts; /* TlFlameChart */
    GArray *moments;         /* TlMoment */
    TlBarSet marks;

    GPtrArray *tracks;
    const TlTimelineTrack **of_process; /* by catalog index, or NULL */
    const TlTimelineTrack **of_thread;
    const TlTimelineTrack *overview;
    GStringChunk *strings;
};

/* marks.c. `users` are the user's marks, in an array from tl_moments_new(). */
GArray *tl_moments_new(void);
gboolean tl_timeline_read_marks(TlTimeline *timeline, const GArray *users, const TlTask *task, GError **error);

/* timeline.c. NULL if the thread has none. */
TlFlameChart *tl_timeline_find_flame_chart(const TlTimeline *timeline, guint32 thread);

/* tracks.c */
void tl_timeline_add_tracks(TlTimeline *timeline);

/* Lends "worker (1201)" or "Thread 1201", and "shop (1200)". */
const char *tl_timeline_get_thread_name(const TlTimeline *timeline, guint32 thread);
const char *tl_timeline_get_process_name(const TlTimeline *timeline, guint32 process);

/* strips/strip.c. Joins the piece to the last if they are alike. */
void tl_strip_add(TlStrip *strip, TlPiece piece);
void tl_strip_add_unknown_ends(TlStrip *strip, TlStretch whole, TlStretch known);

/* strips/bars.c */
void tl_strip_fill_bars(TlStrip *strip, const TlBarSet *set);

/* strips/spans.c */
void tl_strip_fill_spans(TlStrip *strip, const TlTimeline *timeline, const TlTimelineTrack *track);

/* strips/events.c. It takes tracks of any kind, and leaves alone those that are not its own. */
gboolean tl_strips_fill_events(TlStrip **strips, const TlTimeline *timeline, const TlTimelineTrack *const *tracks,
                               guint n_tracks, const TlTask *task, GError **error);

/* A flag for each type whose events the track holds. */
guint8 *tl_timeline_dup_types(const TlTimeline *timeline, const TlTimelineTrack *track);

/* Whether the blocks with these types that are in sight are few enough to read for one picture. */
gboolean tl_timeline_can_read(const TlTimeline *timeline, const guint8 *types, const TlColumns *columns);

/* strips/line.c */
gboolean tl_strip_fill_line(TlStrip *strip, const TlTimeline *timeline, const TlTimelineTrack *track,
                            const TlTask *task, GError **error);

/* The time about which the line of a counter or plot can speak. */
TlCoverage tl_timeline_get_line_coverage(const TlTimeline *timeline, const TlTimelineTrack *track);

/* pick.c. Takes `value`, and adds nothing for NULL. */
void tl_pick_add(TlPick *pick, const char *name, char *value);

/* Sets the pick's thread and its process, and adds both as facts. */
void tl_pick_set_thread(TlPick *pick, const TlTimeline *timeline, guint32 thread);
