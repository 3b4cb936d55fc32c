/* A sink that passes everything on to another, and shows stacks, events and modules to its owner first. */
#pragma once

#include "model/sink.h"

typedef struct TlSinkFilter TlSinkFilter;

/* Make it the first member of the owner's struct. Any hook may be NULL. `add_event` and `add_module` must themselves
 * write to `next`, and may change what they write. */
struct TlSinkFilter {
    TlSink sink;
    TlSink *next;
    void (*see_stack)(TlSinkFilter *filter, const guint64 *frames, guint n_frames);
    void (*add_event)(TlSinkFilter *filter, const TlEvent *event);
    void (*add_module)(TlSinkFilter *filter, const TlModule *module);
};

/* Sets `sink` and `next`. The hooks may be set before or after. */
void tl_sink_filter_init(TlSinkFilter *filter, TlSink *next);
