/* The heap snapshots of a trace, each with the count and size of every type. graph.h adds the references. */
#pragma once

#include "base/hash.h"
#include "facts/stretch.h"
#include "query/filter/filter.h"
#include "store/trace.h"

#define TL_HEAP_MAX_SIZE (((guint64)1 << 40) - 1) /* of an object */

/* Figures are not whole numbers in a sampled snapshot. */
typedef struct {
    const char *name; /* lasts as long as the trace */
    gboolean is_delegate;
    gboolean is_framework; /* it is not the app's own */
    double count;
    double bytes;
    double retained; /* set only in a graph */
} TlHeapType;

static inline guint64 tl_heap_round(double figure)
{
    return (guint64)(CLAMP(figure, 0, 1e18) + 0.5);
}

/* A type as it was recorded. Several can have one name, and so be one TlHeapType. */
typedef struct {
    guint32 type;
    double multiplier; /* how many objects each of its own stands for */
} TlHeapRecordedType;

typedef struct {
    guint number; /* from 1, in time order */
    guint32 process;
    TlStretch range;
    guint64 first_event; /* positions in the trace */
    guint64 last_event;
    const char *problem; /* why it is incomplete, marked with N_(); or NULL */

    guint64 n_objects;
    guint64 n_references;
    guint64 n_roots; /* with static fields and the values of weak tables */
    gint64 root;     /* for a snapshot whose objects are numbered; otherwise -1 */
    gboolean is_sampled;
    double count;
    double bytes;

    GArray *types;          /* TlHeapType */
    GArray *recorded_types; /* TlHeapRecordedType */
    TlIdMap type_ids;       /* from the id in events to the index in `recorded_types`, plus 1 */
} TlHeapSnapshot;

/* Whether the trace has events of snapshots. Reads none. */
gboolean tl_heap_has_snapshots(TlTrace *trace);

/* Lends all its TlHeapSnapshots, which are kept with the trace. Peeking gives NULL if they have not been read. */
const GPtrArray *tl_heap_get_snapshots(TlTrace *trace, const TlTask *task, GError **error);
const GPtrArray *tl_heap_peek_snapshots(TlTrace *trace);

/* The complete snapshots of one process. */
typedef struct {
    const TlHeapSnapshot *first;
    const TlHeapSnapshot *previous; /* the one before the last, or NULL */
    const TlHeapSnapshot *last;
} TlHeapSeries;

/* A TlHeapSeries for each process that has complete snapshots within the process and times of `filter`. Dumps of one
 * process that were opened together make one series. */
GArray *tl_heap_list_series(TlTrace *trace, const TlFilter *filter, const TlTask *task, GError **error);

/* The same for just the series that a complete snapshot belongs to, as far as that snapshot. */
GArray *tl_heap_list_series_until(TlTrace *trace, const TlHeapSnapshot *last);

/* The snapshot of a series that is nearest to the middle of its time, if that is in the middle three fifths; or NULL.
 */
const TlHeapSnapshot *tl_heap_series_find_middle(TlTrace *trace, const TlHeapSeries *series);

/* The TlHeapTypes of a snapshot or graph, by name. */
GHashTable *tl_heap_types_index(const GArray *types);

/* "Snapshot 2 of shop (1240), at 13.4 s". */
char *tl_heap_snapshot_dup_title(TlTrace *trace, const TlHeapSnapshot *snapshot);
