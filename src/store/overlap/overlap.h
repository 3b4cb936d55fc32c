/* Merges traces that may hold parts of one recording, such as a selection and its source, so that each event, process
 * and thread is there once. */
#pragma once

#include "store/trace.h"
#include "store/write/writer.h"

/* Whether two sources have the same origin or, if one of them has none, the same format and start. */
gboolean tl_overlap_is_possible(const TlSource *first, const TlSource *second);

typedef struct TlOverlap TlOverlap;

/* Compares the events. `traces` and `names`, which stand for them in notes, are lent. */
TlOverlap *tl_overlap_new(TlTrace *const *traces, const char *const *names, guint count, const TlTask *task,
                          GError **error);
void tl_overlap_free(TlOverlap *overlap);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlOverlap, tl_overlap_free)

/* Has the copy move one of the traces on the time axis. Fails if any two hold parts of one recording. */
gboolean tl_overlap_shift(TlOverlap *overlap, const TlTrace *trace, gint64 ns, GError **error);

/* The trace that holds everything, if the others add nothing to it; or NULL. */
TlTrace *tl_overlap_find_whole(const TlOverlap *overlap);

/* The writer is empty. The derived values of saved selections go along. */
gboolean tl_overlap_copy(TlOverlap *overlap, TlWriter *writer, const TlTask *task, GError **error);

/* Notes which files repeat events of others. */
void tl_overlap_add_notes(const TlOverlap *overlap, TlCatalog *catalog);
