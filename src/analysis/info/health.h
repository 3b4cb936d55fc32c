/* How far a trace can be trusted, in plain sentences. It reads nothing, so the main thread may ask; but only after
 * tl_trace_check() does it call a trace healthy.
 * The sentences are translated, and may quote text from the trace. */
#pragma once

#include "query/table/table.h"
#include "store/trace.h"

typedef enum {
    TL_HEALTH_GOOD,    /* nothing is known to be missing */
    TL_HEALTH_WARNING, /* the file is whole, but events were lost or overwritten, or there is another warning */
    TL_HEALTH_DAMAGED, /* the file is cut, unclosed or damaged */
} TlHealthLevel;

typedef struct {
    TlHealthLevel level;
    char *verdict;        /* one sentence that sums up the rest */
    GStrv warnings;       /* reasons to distrust results, the gravest first */
    GStrv notes;          /* no such reasons, but good to know: types with no layout, the share with stacks */
    guint64 lost;         /* events known to be lost; the warnings say when more may be */
    gboolean complete;    /* no file is cut, unclosed or damaged, whatever the recorder lost */
    gint64 complete_from; /* of a wrapped trace: from when all sources are complete. Else TL_NO_TIME */
    TlReadability events;
    guint64 n_without_layout;
} TlHealth;

/* Counts the blocks that have failed to load so far too. */
TlHealth *tl_health_new(const TlTrace *trace);
void tl_health_free(TlHealth *health);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlHealth, tl_health_free)

/* Sets `lost` to the events that a source, or with TL_ALL_SOURCES the trace, is known to have lost. FALSE if it lost
 * events and counted none. */
#define TL_ALL_SOURCES G_MAXUINT32
gboolean tl_health_count_lost(const TlCatalog *catalog, guint32 source, guint64 *lost);

/* The one line that every view shows above its results, or NULL if there is nothing to warn of. A `live` archive is
 * known to be still growing. */
char *tl_health_dup_banner(const TlTrace *trace, gboolean live);

/* The sentence about blocks that have failed to load so far, or NULL. It is among the warnings too. */
char *tl_health_dup_damage(const TlTrace *trace);

/* Each fault as a row: kind, file, count, start_ms, end_ms, detail. A row's id is its index in the catalog. */
TlTable *tl_health_list_faults(const TlTrace *trace);
