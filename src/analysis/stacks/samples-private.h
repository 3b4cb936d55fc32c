/* What samples are made of. Private to this folder. */
#pragma once

#include "analysis/stacks/paths.h"
#include "analysis/stacks/samples.h"

typedef struct {
    const char *name;
    const char *full_name; /* for patterns: with the module's folder, or the ids that a comparison leaves out */
    const char *module;    /* NULL for a label */
    const char *path;      /* for unresolved code: its file, or NULL, and why it has no name */
    const char *reason;
    TlStackFrameKind kind;
    gboolean is_framework; /* code that is not the app's own */
} TlStackFrame;

/* All that one side measured on one path within one bucket. */
typedef struct {
    guint32 path;
    guint8 bucket;
    guint8 is_baseline;
    gint64 count;
    double metric;
    gint64 first;
    gint64 last;
} TlStackEntry;

struct TlStackSamples {
    TlStackFacts facts;
    GArray *entries;       /* TlStackEntry */
    TlStackSamples *whole; /* of a subset: a reference to the owner of what follows */
    GArray *frames;        /* TlStackFrame; 0 is the root */
    TlPaths paths;         /* of frames */
    GStringChunk *strings;
    GPtrArray *warnings; /* sentences on what was read, whatever the patterns */
};

void tl_stack_samples_warn(TlStackSamples *samples, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* With the entries of `whole` whose flags are set. */
TlStackSamples *tl_stack_samples_new_subset(TlStackSamples *whole, const guint8 *keep);

static inline const TlStackFrame *tl_stack_samples_get_frame(const TlStackSamples *samples, guint32 frame)
{
    return &g_array_index(samples->frames, TlStackFrame, frame);
}
