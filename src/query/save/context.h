/* Finds the events outside a selection that analyses need in order to answer for it as they do for the same range and
 * processes of the whole trace. */
#pragma once

#include "query/rows/row-set.h"

typedef struct {
    GArray *positions; /* guint64, ascending */
    GArray *gaps;      /* TlGap: what the whole trace shows to be missing, but a slice cannot */
} TlSavedContext;

/* Context passes every part of the rows' filter but its time, so it holds nothing that the user excluded. The
 * exception is batched context switches, which belong to no process. A filter on the content of events leaves none.
 * Clear `context` after a failure too. */
gboolean tl_saved_context_init(TlSavedContext *context, TlRowSet *rows, const TlTask *task, GError **error);
void tl_saved_context_clear(TlSavedContext *context);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlSavedContext, tl_saved_context_clear)

/* Which parts of the filter can leave events out. */
TlSelectedBy tl_filter_get_selected_by(const TlFilter *filter);

/* Adds the block's context to its `count` ascending rows, and returns the new number. */
guint tl_saved_context_add_rows(const TlSavedContext *context, const TlBlockSummary *block, guint16 *rows, guint count);
