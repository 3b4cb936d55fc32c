/* A sink that passes everything on to another, and shows stacks, events and modules to its owner first. */
#pragma once

#include "model/sink.h"

typedef struct TlTap TlTap;

/* Make it the first member of the owner's struct. A hook may be NULL; the last two pass on what they get, as it is or
 * changed. */
struct TlTap {
    TlSink sink;
    TlSink *next;
    void (*see_stack)(TlTap *tap, const guint64 *frames, guint n_frames);
    void (*add_event)(TlTap *tap, const TlEvent *event);
    void (*add_module)(TlTap *tap, const TlModule *module);
};

/* Leaves the hooks as they are. */
void tl_tap_init(TlTap *tap, TlSink *next);
