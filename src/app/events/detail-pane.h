/* The chosen event in full: its fields and message, its header, and its raw bytes. */
#pragma once

#include "query/events/event-detail.h"

#include <adwaita.h>

#define TL_TYPE_DETAIL_PANE (tl_detail_pane_get_type())
G_DECLARE_FINAL_TYPE(TlDetailPane, tl_detail_pane, TL, DETAIL_PANE, AdwBin)

/* Reads the event in a job. */
void tl_detail_pane_show(TlDetailPane *self, TlTrace *trace, guint64 position, const TlTimeStyle *style);
void tl_detail_pane_clear(TlDetailPane *self);

/* The same, into a window of its own as plain text. */
void tl_detail_pane_dump(TlDetailPane *self, TlTrace *trace, guint64 position, const TlTimeStyle *style);
