/* Copies a trace, or some of its events, into a sink: to merge an archive with other files, and to save a selection.
 *
 * Sources, properties, faults, gaps and the layouts that the trace carries are copied on the sink's UTC axis; in an
 * empty sink every time stays as it is. Damage met on the way, and an unfinished archive, become faults of the copy.
 */
#pragma once

#include "store/trace.h"
#include "store/write/writer.h"

typedef struct {
    /* Fills `rows`, which has room for TL_BLOCK_EVENTS, with the block's chosen rows in order, and returns their
     * number. It is asked more than once, and gives the same answer. */
    guint (*choose)(guint block, guint16 *rows, gpointer data);
    gpointer data;
} TlSelection;

gboolean tl_copy_trace(TlTrace *trace, TlSink *sink, const TlTask *task, GError **error);

/* Brings an empty batch writer to where the one that wrote `index` left off, so that more files can be imported into
 * it. It fails on damage that it meets, but does not unpack the events. */
gboolean tl_copy_index(TlTrace *index, TlWriter *writer, const TlTask *task, GError **error);

/* What the user asked to save. */
typedef struct {
    TlSelection selection;
    const GArray *context; /* guint64, ascending: the positions of its events that become TL_TYPE_CONTEXT */
    TlSelectedBy by;
    gint64 start; /* the range, with both ends included; G_MININT64 and G_MAXINT64 for no bound */
    gint64 end;
    const guint8 *processes; /* for each process, whether it passes the process filter */
    const GArray *gaps;      /* TlGap: to be stored besides those of the trace */
} TlSubset;

/* The copy has the stacks and processes of the chosen events, with those processes' threads, modules and symbols and
 * the kernel's. If only time and process select, it also lists the passing processes that live in the range. Its
 * catalog says what was left out. It has the layouts in use, the user's included, so that it decodes the same
 * anywhere. */
gboolean tl_copy_subset(TlTrace *trace, const TlSubset *subset, TlSink *sink, const TlTask *task, GError **error);

#define TL_NEW_SOURCE G_MAXUINT32

/* What becomes of a source of a trace that overlaps what the sink has. */
typedef struct {
    guint32 into;            /* the sink's source of the same recording, or TL_NEW_SOURCE */
    gboolean adds_something; /* it has events or covers time that the sink's source lacks */
} TlSourceMatch;

/* Copies the events of `selection`. Sources with a match share their processes and threads with it. `matches` has an
 * entry for each source, and afterwards every `into` is the index in the sink. The trace's times and dates all move by
 * `clock_shift` ns. */
gboolean tl_copy_remainder(TlTrace *trace, const TlSelection *selection, TlSourceMatch *matches, gint64 clock_shift,
                           TlSink *sink, const TlTask *task, GError **error);
