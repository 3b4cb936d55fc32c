/* A trace as a tree of tracks over time.
 *
 * strip.h reduces tracks to columns of pixels, pick.h says what lies at a point, and top.h lists who was busy in a
 * range. What is costly to work out is kept with the trace, so a timeline with other options is made quickly.
 * A timeline never changes, and any thread may use it.
 */
#pragma once

#include "analysis/schedule/schedule.h"
#include "facts/stretch.h"

typedef struct TlTimeline TlTimeline;

typedef enum {
    TL_TRACK_HEADING,   /* it only holds others */
    TL_TRACK_TOTAL,     /* CPU use, stacked by process */
    TL_TRACK_PROCESSOR, /* who ran on one */
    TL_TRACK_LOAD,      /* the CPU use of a process, or of a thread that has only counters */
    TL_TRACK_STATES,    /* of a thread */
    TL_TRACK_DENSITY,   /* the events of a process or thread whose CPU use is not known, and its thread time */
    TL_TRACK_EVENTS,    /* those of one type, or of the selected ones */
    TL_TRACK_COUNTER,
    TL_TRACK_PLOT,
    TL_TRACK_MARKS,
    TL_TRACK_BARS, /* of a provider, or a thread's flame chart */
} TlTrackKind;

/* The busiest processes have a hue each, from 0 up, and the rest share this one. */
#define TL_OTHER_HUE 9

/* A set of the providers of tracks (providers/providers.h), with a bit for each. */
typedef guint64 TlProviders;

#define TL_MAX_PROVIDERS 64
#define TL_ALL_PROVIDERS G_MAXUINT64

typedef struct TlTimelineTrack TlTimelineTrack;

struct TlTimelineTrack {
    TlTrackKind kind;
    guint64 key; /* the same in every timeline of this trace, as it grows too */
    const char *name;
    const char *note; /* such as "1.204 s CPU"; never NULL */
    const TlTimelineTrack *parent;
    guint index;
    guint depth;
    guint n_below; /* how many of the tracks that follow are inside it */
    gboolean starts_unfolded;
    guint hue;
    guint n_lanes;   /* of bars; 0 for other kinds */
    guint32 process; /* catalog indexes, or 0 */
    guint32 thread;
    const char *type_name; /* of a single type's events, a plot or a counter; or NULL */
    const char *field;     /* of a plot */
    const char *view;      /* the id of the view that lists its bars, or NULL */

    /* The providers that have yet to read their data. A TL_TRACK_BARS is empty until then, and a process lacks some of
     * the tracks inside it. */
    TlProviders unread;
    gconstpointer data; /* private */
};

typedef struct TlTimelineOptions TlTimelineOptions;

/* `type_names` are the selected event types; NULL or none stands for all. Everything is copied. */
TlTimelineOptions *tl_timeline_options_new(const char *const *type_names);
void tl_timeline_options_add_plot(TlTimelineOptions *options, const char *type_name, const char *field);

/* Adds a flame chart under a thread's track. The first tells whether the trace has the samples, and reads no events. */
gboolean tl_timeline_offers_flame_charts(TlTrace *trace);
void tl_timeline_options_add_flame_chart(TlTimelineOptions *options, guint32 thread);

/* The timeline reads the data of these providers. It has that of others only if it was read before. */
void tl_timeline_options_add_providers(TlTimelineOptions *options, TlProviders providers);

/* `position` is that of an event or G_MAXUINT64, and `label` may be NULL. */
void tl_timeline_options_add_mark(TlTimelineOptions *options, gint64 time, guint64 position, const char *label);
void tl_timeline_options_free(TlTimelineOptions *options);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlTimelineOptions, tl_timeline_options_free)

/* The plots and flame charts of `previous`, which may be NULL, are used again if it is of the same trace. */
TlTimeline *tl_timeline_new(TlTrace *trace, const TlTimelineOptions *options, const TlTimeline *previous,
                            const TlTask *task, GError **error);
TlTimeline *tl_timeline_ref(TlTimeline *timeline);
void tl_timeline_unref(TlTimeline *timeline);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlTimeline, tl_timeline_unref)

/* All that there is to see. Never empty. */
TlStretch tl_timeline_get_range(const TlTimeline *timeline);

/* Depth first. */
guint tl_timeline_get_n_tracks(const TlTimeline *timeline);
const TlTimelineTrack *tl_timeline_get_track(const TlTimeline *timeline, guint index);

/* The track of the thread or, if that is 0 or has none, of the process. NULL if there is none. */
const TlTimelineTrack *tl_timeline_find_owner(const TlTimeline *timeline, guint32 process, guint32 thread);

/* The track that best sums up the trace: total CPU, or else events. */
const TlTimelineTrack *tl_timeline_get_overview(const TlTimeline *timeline);

/* The name of what a TL_TRACK_TOTAL stacks in this hue, or NULL. */
const char *tl_timeline_get_legend(const TlTimeline *timeline, guint hue);

/* What its CPU use rests on; and whether it has samples that count sleeping threads too. */
TlCpuBasis tl_timeline_get_basis(const TlTimeline *timeline);
gboolean tl_timeline_has_thread_time(const TlTimeline *timeline);

TlProviders tl_timeline_get_counter_providers(void);

/* Whether events of this type are counters that PerfMon or a program reports, which have tracks of the kind
 * TL_TRACK_COUNTER. */
gboolean tl_timeline_is_counter_type(TlTrace *trace, const char *type_name);

/* A sentence on where the picture comes from, and so what it cannot show. */
const char *tl_timeline_describe(const TlTimeline *timeline);
