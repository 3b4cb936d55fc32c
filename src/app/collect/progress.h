/* How the window's own collection is doing, with the Mark button. It emits "mark" with the text. */
#pragma once

#include "app/collect/sessions.h"

#define TL_TYPE_COLLECT_PROGRESS (tl_collect_progress_get_type())
G_DECLARE_FINAL_TYPE(TlCollectProgress, tl_collect_progress, TL, COLLECT_PROGRESS, AdwBin)

/* NULL prepares it for the next collection. */
void tl_collect_progress_set_status(TlCollectProgress *self, const TlSessionStatus *status);

/* What the Mark button does. */
void tl_collect_progress_mark(TlCollectProgress *self);
