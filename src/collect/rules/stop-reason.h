/* Why a flight recorder stopped, read back from its trace. */
#pragma once

#include "base/task.h"
#include "store/trace.h"

typedef struct {
    guint64 position; /* of the Tracelark/Stop event */
    gint64 time;
    char *reason;
} TlStopReason;

/* Whether the trace has such an event. It reads only the types. */
gboolean tl_stop_reason_may_exist(TlTrace *trace);

/* NULL, with no error, unless a rule stopped the collection. */
TlStopReason *tl_stop_reason_find(TlTrace *trace, const TlTask *task, GError **error);
void tl_stop_reason_free(TlStopReason *reason);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlStopReason, tl_stop_reason_free)
