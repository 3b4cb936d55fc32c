/* What a saved selection keeps of the columns that were worked out from events which it left behind. The store only
 * holds the chunks; query/save/derived-values.h knows what is in them. */
#pragma once

#include "store/trace.h"
#include "store/write/writer.h"

/* Chunk N is about the events from position N times this. */
#define TL_DERIVED_CHUNK_EVENTS 4096
#define TL_MAX_DERIVED_BYTES (16 << 20)

gboolean tl_writer_add_derived(TlWriter *writer, guint64 chunk, const GByteArray *bytes, GError **error);

gboolean tl_trace_has_derived(const TlTrace *trace);

/* Replaces `bytes`, with nothing if there is no such chunk or it is damaged, which the trace counts. */
void tl_trace_read_derived(TlTrace *trace, guint64 chunk, GByteArray *bytes);
