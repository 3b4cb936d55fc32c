/* A sink that passes everything on to another, and shows stacks, events and modules to its owner first. */
#pragma once

#include "model/sink.h"

typedef struct TlSinkFilter TlSinkFilter;

/* Make it the first member of the owner's struct. A hook may be NULL; the last two pass on what they get, as it is or
 * changed. */
struct TlSinkFilter {
    TlSink sink;
    TlSink *next;
    void (*see_stack)(TlSinkFilter *filter, const guint64 *frames, guint n_frames);
    void (*add_event)(TlSinkFilter *filter, const TlEvent *event);
    void (*add_module)(TlSinkFilter *filter, const TlModule *module);
};

/* Leaves the hooks as they are. */
void tl_sink_filter_init(TlSinkFilter *filter, TlSink *next);
