/* The tracks that are made of bars. */
#pragma once

#include "analysis/timeline/lanes.h"
#include "analysis/timeline/pick.h"

typedef struct {
    /* Sets the label, hue and shade. */
    void (*dress)(gconstpointer source, guint32 id, TlPiece *piece);
    void (*describe)(const TlTimeline *timeline, gconstpointer source, guint32 id, TlPick *pick);
    /* Gives back the memory that `dress` has brought in. May be NULL. */
    void (*shed)(gconstpointer source);
} TlBarKind;

typedef struct {
    const TlBarKind *kind;
    gconstpointer source;
    TlLanes lanes;
} TlBarSet;

typedef struct {
    TlBarSet pauses;
    GArray *pause_list; /* its source */
    TlBarSet requests;
    GHashTable *activities; /* from a process to its TlBarSet */
} TlBarSets;

/* Lends the trace's, working them out on first use. */
const TlBarSets *tl_bar_sets_get(TlTrace *trace, const TlTask *task, GError **error);

/* `moments` are TlMoment in time order, and are lent. */
void tl_bar_set_init_marks(TlBarSet *set, const GArray *moments);

/* The parts of tl_bar_sets_get(). */
gboolean tl_bar_sets_read_requests(TlBarSets *sets, TlTrace *trace, const TlTask *task, GError **error);
gboolean tl_bar_sets_read_pauses(TlBarSets *sets, TlTrace *trace, const TlTask *task, GError **error);
gboolean tl_bar_sets_read_activities(TlBarSets *sets, TlTrace *trace, const TlTask *task, GError **error);
