/* The chosen request: its verdict and split beside its waterfall.
 *
 * Signals:
 *   show-view (const char *id, const TlTarget *)   the user wants a bar, or the request, in another view
 */
#pragma once

#include "app/view.h"

#define TL_TYPE_REQUEST_PANE (tl_request_pane_get_type())
G_DECLARE_FINAL_TYPE(TlRequestPane, tl_request_pane, TL, REQUEST_PANE, AdwBin)

/* 0 for none. */
void tl_request_pane_set(TlRequestPane *self, TlTrace *trace, guint32 number);

/* Leads to a view with the bar under the cursor if `of_bar` and there is one, or else with the request. */
void tl_request_pane_lead(TlRequestPane *self, const char *id, gboolean of_bar);

/* The request that held up the one that is shown; 0 if there is none, or the pane is of another trace. */
guint32 tl_request_pane_get_blocker(TlRequestPane *self, const TlTrace *trace);

void tl_request_pane_toggle_all_steps(TlRequestPane *self);
void tl_request_pane_copy_verdict(TlRequestPane *self);
void tl_request_pane_set_enlarged(TlRequestPane *self, gboolean is_enlarged); /* for its button to say so */
