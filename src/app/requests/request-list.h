/* A grid of any number of requests. Only the verdicts in sight are worked out, on a worker.
 *
 * Signals:
 *   chosen ()         the cursor moved
 *   activated ()
 *   sort-changed ()   the owner does the sorting
 */
#pragma once

#include "analysis/requests/list.h"
#include "app/grid/grid.h"

#include <adwaita.h>

#define TL_TYPE_REQUEST_LIST (tl_request_list_get_type())
G_DECLARE_FINAL_TYPE(TlRequestList, tl_request_list, TL, REQUEST_LIST, AdwBin)

/* Takes references. The trace's requests have been worked out, and `numbers` no longer changes. */
void tl_request_list_set(TlRequestList *self, TlTrace *trace, GArray *numbers);

/* Moves the cursor to a request; FALSE if it is not listed. */
gboolean tl_request_list_choose(TlRequestList *self, guint32 number);
guint32 tl_request_list_get_chosen(TlRequestList *self); /* or 0 */

/* At first, the slowest are on top. */
TlRequestColumn tl_request_list_get_sort(TlRequestList *self, gboolean *descending);
void tl_request_list_set_first_sort(TlRequestList *self, TlRequestColumn column,
                                    gboolean descending); /* before any rows */

TlGrid *tl_request_list_get_grid(TlRequestList *self);
