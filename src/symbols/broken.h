/* Whether a stack reaches the start of its thread. No recorder says so: the outermost frames have to tell. */
#pragma once

#include "symbols/frames.h"

/* `ids` are the `depth` frames of the stack, innermost first. */
gboolean tl_stack_is_broken(const TlSource *source, const TlProcess *process, const TlFrames *frames,
                            const guint32 *ids, guint depth);
