/* A provider makes the tracks of one analysis. A table gets one by declaring `has_track` (table.c). Those with
 * code of their own are listed in providers.c.
 *
 * A provider reads its data only when asked, which the window does once one of its tracks is in sight. The data is then
 * kept with the trace.
 */
#pragma once

#include "analysis/counters/counters.h"
#include "analysis/timeline/pick.h"
#include "analysis/timeline/summaries/lanes.h"
#include "analysis/timeline/summaries/summary.h"

/* Functions on the bar with the number `id`. */
typedef struct {
    /* Sets the piece's label and hue. */
    void (*style)(gconstpointer source, guint32 id, TlPiece *piece);
    void (*describe)(const TlTimeline *timeline, gconstpointer source, guint32 id, TlPick *pick);
    /* Releases the mapped memory that `style` has read. May be NULL. */
    void (*release_memory)(gconstpointer source);
} TlBarKind;

/* The data of a track of bars. */
typedef struct {
    const TlBarKind *kind;
    gconstpointer source;
    TlLanes lanes;
} TlBarSet;

/* The data of a counter's track. */
typedef struct {
    const TlCounter *counter;
    char *name;
    const char *unit; /* may be empty */
    const char *type_name;
    TlSummary summary;
} TlCounterSeries;

typedef struct TlTrackProvider TlTrackProvider;

/* What a provider has read. */
typedef struct {
    const TlTrackProvider *provider;
    gconstpointer source;       /* for the functions of its TlBarKind */
    GDestroyNotify free_source; /* or NULL */
    GHashTable *bars;           /* from a process, or 0 for the top level, to a TlBarSet */
    GPtrArray *counters;        /* TlCounterSeries, by process, a machine's by category, and then by name; or NULL */
} TlTrackData;

struct TlTrackProvider {
    const char *title;                    /* marked with N_() */
    const char *view;                     /* the id of the view that lists its bars, or NULL */
    gboolean by_process;                  /* its tracks are inside those of processes */
    gboolean (*has_data)(TlTrace *trace); /* reads no events; NULL means always, or as its `table` says */
    gboolean (*read)(TlTrackData *data, TlTrace *trace, const TlTask *task, GError **error);
    const TlBarKind *bar_kind;      /* NULL if it makes no bars */
    const TlTableDefinition *table; /* that it is made from, or NULL */

    /* Or NULL. With it, the bars are kept in the cache (store/memo-file.h). It writes or reads the source. */
    void (*transfer_source)(TlMemoFile *file, TlTrackData *data, TlTrace *trace);
};

extern const TlTrackProvider tl_request_tracks, tl_pause_tracks, tl_activity_tracks, tl_machine_counter_tracks,
    tl_counter_tracks;

TlTrackProvider tl_table_get_track_provider(const TlTableDefinition *table);

/* In the order of their tracks. A provider's index is its bit in TlProviders. */
const TlTrackProvider *tl_track_providers_get(guint *count);

/* Lends the data of the provider with this index. The first gives NULL if it has not been read, and the second reads it
 * in that case. */
const TlTrackData *tl_track_data_peek(TlTrace *trace, guint provider);
const TlTrackData *tl_track_data_get(TlTrace *trace, guint provider, const TlTask *task, GError **error);

/* For read(), after it has set the source: the lanes of a process's track, or with 0 of the one at the top level. */
TlLanes *tl_track_data_get_lanes(TlTrackData *data, guint32 process);
