/* Which modules the stacks of some events pass through, and how often without a name. */
#pragma once

#include "store/copy.h"
#include "symbols/symbolizer.h"

/* Counts of events. */
typedef struct {
    guint32 file;
    guint64 events;     /* with a frame in it */
    guint64 unresolved; /* with one that has no name */
} TlModuleUse;

/* TlModuleUse, most often unresolved first and then most used. `selection` is NULL for all events. */
GArray *tl_usage_measure(TlTrace *trace, TlSymbolizer *symbolizer, const TlSelection *selection, const TlTask *task,
                         GError **error);

/* Adds to a copy of the selection the names that its stacks get from this machine's files. */
gboolean tl_usage_keep_names(TlTrace *trace, const TlSelection *selection, TlSink *copy, const TlTask *task,
                             GError **error);
