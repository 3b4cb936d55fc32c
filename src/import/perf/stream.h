/* The records in a stretch of a file, with compressed ones unpacked and damaged stretches stepped over. */
#pragma once

#include "import/perf/records.h"

typedef struct TlPerfStream TlPerfStream;

typedef struct {
    guint64 n_damaged;     /* stretches skipped */
    guint64 first_damaged; /* the offset of the first */
    gboolean is_cut;       /* it ended within a record */
    gboolean is_too_large; /* it was left at the limit of unpacked bytes */
    int error_number;      /* of a read that failed, or 0 */
} TlPerfStreamHealth;

TlPerfStream *tl_perf_stream_new(int fd, guint64 start, guint64 end, guint64 most_unpacked);
void tl_perf_stream_free(TlPerfStream *stream);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlPerfStream, tl_perf_stream_free)

/* Lends the next record until the next call. FALSE at the end. */
gboolean tl_perf_stream_next(TlPerfStream *stream, TlPerfRecord *record);

/* Steps over data that follows a record without being counted in its size. FALSE if the file ends first. */
gboolean tl_perf_stream_skip(TlPerfStream *stream, guint64 size);

/* The offset in the file of what is read next. */
guint64 tl_perf_stream_get_offset(const TlPerfStream *stream);
const TlPerfStreamHealth *tl_perf_stream_get_health(const TlPerfStream *stream);
