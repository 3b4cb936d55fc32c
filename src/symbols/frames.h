/* The interned frames of a symbolizer. One thread at a time adds, while any reads. */
#pragma once

#include "symbols/symbolizer.h"

typedef struct TlFrames TlFrames;

TlFrames *tl_frames_new(void);
void tl_frames_free(TlFrames *frames);

/* The texts may be any bytes. Unresolved frames of different files stay apart, since each has its own reason. */
guint32 tl_frames_intern(TlFrames *frames, const char *module, const char *function, TlFrameFlags flags, guint32 file);

const TlFrame *tl_frames_get(const TlFrames *frames, guint32 id);
