/* Copies a trace, or some of its events, into a sink: to merge an archive with other files, and to save a selection. */
#pragma once

#include "model/sink.h"
#include "store/trace.h"

typedef struct {
    /* Fills `rows`, which has room for TL_BLOCK_EVENTS, with the block's chosen rows in order, and returns their
     * number. It is asked more than once, and gives the same answer. */
    guint (*choose)(guint block, guint16 *rows, gpointer data);
    gpointer data;
} TlSelection;

/* Sources, facts, faults and the layouts that the trace carries are always copied, on the sink's UTC axis; in an empty
 * sink every time stays as it is. Damage met on the way, and an unfinished archive, become faults of the copy.
 *
 * `selection` may be NULL. If it leaves events out, the copy has only the types, stacks and processes of the chosen
 * ones, with those processes' threads, modules and symbols and the kernel's, and a note that says so. With any
 * selection it also has the layouts in use, the user's included, so that it decodes the same anywhere. */
gboolean tl_copy_trace(TlTrace *trace, const TlSelection *selection, TlSink *sink, const TlTask *task, GError **error);
