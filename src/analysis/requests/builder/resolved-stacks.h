/* The stacks whose function names decided something about the requests. Names can come from symbol files, which may
 * have changed by the time that a later process reads the requests from the cache. */
#pragma once

#include "symbols/symbolizer.h"

typedef struct {
    guint32 context;
    guint32 stack;
    guint64 hash; /* of its frames */
} TlResolvedStack;

/* As tl_symbolizer_resolve_stack(). It also appends a TlResolvedStack to `log`, unless that is NULL. */
gboolean tl_resolved_stacks_add(GArray *log, TlSymbolizer *symbolizer, guint32 context, guint32 stack, GArray *frames);

/* Whether all those stacks have the same names now. FALSE too if the task is cancelled. */
gboolean tl_resolved_stacks_are_current(const GArray *log, TlTrace *trace, const TlTask *task);
