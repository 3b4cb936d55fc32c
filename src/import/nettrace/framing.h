/* Where the blocks of a stream begin and end. Versions 3 to 5 wrap each in a serialised object with a type name;
 * version 6 puts a size and a kind before it. */
#pragma once

#include "base/cursor.h"
#include "base/errors.h"

/* From 1 to 8, these are version 6's own numbers. */
typedef enum {
    TL_FRAME_END,
    TL_FRAME_TRACE,
    TL_FRAME_EVENTS,
    TL_FRAME_METADATA,
    TL_FRAME_SEQUENCE_POINT,
    TL_FRAME_STACKS,
    TL_FRAME_THREADS,
    TL_FRAME_REMOVED_THREADS,
    TL_FRAME_LABELS,
    TL_FRAME_UNKNOWN, /* a valid block of a later version */
    TL_FRAME_PARTIAL, /* more bytes are needed to tell */
    TL_FRAME_NONE,    /* no block starts here */
} TlFrameKind;

typedef struct {
    TlFrameKind kind;
    gsize size; /* with its wrapping; if PARTIAL, the least that it can be */
    TlCursor content;
    guint version; /* of the format, in a TRACE frame */
} TlNettraceFrame;

/* How much a place in the stream is trusted to be the start of a block. */
typedef enum {
    TL_TRUST_FULL,         /* a valid block ends here */
    TL_TRUST_AFTER_DAMAGE, /* a damaged block ends here */
    TL_TRUST_LOST,         /* it is a guess, so only what is unmistakable counts */
} TlFrameTrust;

/* The start of a stream, up to the end of its header: TRACE, PARTIAL, or NONE with the error set. */
TlNettraceFrame tl_frame_read_start(const guint8 *data, gsize size, GError **error);

/* `offset` is that of `data` in the stream, by which older versions align their blocks. */
TlNettraceFrame tl_frame_read(const guint8 *data, gsize size, guint64 offset, guint version, TlFrameTrust trust);

/* Whether a stream whose last four bytes are these, the last one lowest, ends as a whole one does. */
gboolean tl_frame_is_ending(guint32 tail, guint version);
