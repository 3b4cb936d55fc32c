/* Carries the derived values (store/derived.h) of saved selections into an archive that merges them. They are stored by
 * position, so this works out where the writer puts each event: in time order, with ties in the order of copying.
 * Private to store/. */
#pragma once

#include "store/derived.h"

typedef struct {
    TlTrace *trace;
    gint64 shift;           /* what was added to its times */
    const guint8 *left_out; /* a bit for each event that was not copied */
} TlCopiedTrace;

/* The writer holds just the events of `traces`, which are in the order of copying. */
gboolean tl_derived_merge(const TlCopiedTrace *traces, guint count, TlWriter *writer, const TlTask *task,
                          GError **error);
