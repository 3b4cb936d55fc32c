/* Finds the buffers of an ETL file, which is all that must be known of it before its records are read in time order. */
#pragma once

#include "import/etl/file.h"

typedef enum {
    TL_ETL_BUFFER_LOST_EVENTS = 0x02,
    TL_ETL_BUFFER_LOST_BUFFER = 0x04,
    TL_ETL_BUFFER_CUT = 0x08, /* set by Tracelark, not Windows: the file ends inside the buffer */
    TL_ETL_BUFFER_COMPRESSED = 0x40,
} TlEtlBufferFlags;

typedef struct {
    guint64 offset; /* of its header */
    gint64 time;    /* of its first record */
    guint32 stored; /* the bytes after its header that the file has */
    guint32 used;   /* the bytes of its records, when expanded */
    guint16 cpu;
    guint16 flags;
} TlEtlBuffer;

/* The sound TlEtlBuffers that hold records, by processor and then by time. After a damaged stretch the next buffer is
 * sought byte by byte, because those of a compressed file lie anywhere. Damage, a cut, and whether the file has wrapped
 * or was never closed go into the catalog. */
GArray *tl_etl_buffers_find(TlEtlFile *file, const TlTask *task, GError **error);
