/* The samples of one thread over time: a lane for each depth of the stack, and a bar for each frame that stays on the
 * stack from one sample to the next. Private to this folder. */
#pragma once

#include "analysis/timeline/providers/providers.h"
#include "symbols/symbolizer.h"

typedef struct {
    guint32 thread;
    TlBarSet bars;            /* a bar's id is the symbolizer's for its frame */
    TlSymbolizer *symbolizer; /* a reference */
    GArray *is_own;           /* bool: whether a frame is the app's own code */
    GPtrArray *labels;        /* for each frame of the thread's samples, and NULL for others */
} TlFlameChart;

TlFlameChart *tl_flame_chart_new(TlTrace *trace, guint32 thread, const TlTask *task, GError **error);
TlFlameChart *tl_flame_chart_ref(TlFlameChart *chart);
void tl_flame_chart_unref(TlFlameChart *chart);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlFlameChart, tl_flame_chart_unref)
