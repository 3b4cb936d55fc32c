/* What all perf records have in common. The kernel's are in perf_event_open(2); those that the perf tool adds are in
 * tools/perf/Documentation/perf.data-file-format.txt of the Linux sources. */
#pragma once

#include "base/cursor.h"

#include <linux/perf_event.h>

#define TL_PERF_HEADER_SIZE 8
#define TL_PERF_MAX_RECORD G_MAXUINT16

enum {
    TL_PERF_RECORD_CALLCHAIN_DEFERRED = 22, /* newer than the oldest kernel headers that we build with */
    TL_PERF_RECORD_ATTR = 64,               /* the first of the tool's own */
    TL_PERF_RECORD_EVENT_TYPE = 65,
    TL_PERF_RECORD_TRACING_DATA = 66,
    TL_PERF_RECORD_BUILD_ID = 67,
    TL_PERF_RECORD_FINISHED_ROUND = 68,
    TL_PERF_RECORD_AUXTRACE = 71,
    TL_PERF_RECORD_EVENT_UPDATE = 78,
    TL_PERF_RECORD_FEATURE = 80,
    TL_PERF_RECORD_COMPRESSED = 81,
    TL_PERF_RECORD_COMPRESSED2 = 83,
    TL_PERF_N_RECORD_TYPES = 128, /* leaves room for types to come; any above it is damage */
};

typedef struct {
    guint32 type;
    guint16 misc;
    TlCursor body; /* failed if the record is not all there */
} TlPerfRecord;

/* Reads a record and steps over it. */
static inline TlPerfRecord tl_perf_record_read(TlCursor *cursor)
{
    TlPerfRecord record;
    record.type = tl_cursor_u32(cursor);
    record.misc = tl_cursor_u16(cursor);
    record.body = tl_cursor_sub(cursor, (guint64)tl_cursor_u16(cursor) - TL_PERF_HEADER_SIZE);
    return record;
}

/* Writes to a buffer that is known to have room, and returns the next free byte. */
static inline guint8 *tl_perf_put(guint8 *out, guint64 value, guint size)
{
    value = GUINT64_TO_LE(value);
    memcpy(out, &value, size);
    return out + size;
}

static inline guint8 *tl_perf_put_bytes(guint8 *out, TlCursor bytes)
{
    memcpy(out, bytes.at, tl_cursor_left(&bytes));
    return out + tl_cursor_left(&bytes);
}
