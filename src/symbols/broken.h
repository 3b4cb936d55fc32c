/* Whether a stack reaches the start of its thread. No recorder says so: the outermost frame has to tell. */
#pragma once

#include "symbols/symbolizer.h"

/* `outermost` and `next` are the two frames at the root of a stack of `depth`, which is at least 2. */
gboolean tl_stack_is_broken(const TlSource *source, const TlProcess *process, const TlFrame *outermost,
                            const TlFrame *next, guint depth);
