/* One stage of a longer task: a task whose progress from 0 to 1 fills a stretch of its parent's. */
#pragma once

#include "base/task.h"

typedef struct {
    TlTask task;
    const TlTask *parent;
    double from;
    double to;
} TlStage;

static inline void tl_stage_report(double fraction, gpointer data)
{
    const TlStage *stage = data;
    stage->parent->progress(stage->from + fraction * (stage->to - stage->from), stage->parent->data);
}

/* The result lives in `stage`. `parent` may be NULL. */
static inline const TlTask *tl_stage_begin(TlStage *stage, const TlTask *parent, double from, double to)
{
    if (parent == NULL || parent->progress == NULL)
        return parent;
    *stage = (TlStage){{parent->cancellable, tl_stage_report, stage}, parent, from, to};
    return &stage->task;
}
