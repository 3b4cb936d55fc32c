/* A kernel tracepoint, from the text of its `format` file in tracefs. */
#pragma once

#include "base/cursor.h"

typedef struct TlPerfTracepoint TlPerfTracepoint;

/* NULL if the text is not a format. */
TlPerfTracepoint *tl_perf_tracepoint_new(const char *system, const char *text, gsize size, guint long_size);
void tl_perf_tracepoint_free(TlPerfTracepoint *tracepoint);

guint32 tl_perf_tracepoint_get_id(const TlPerfTracepoint *tracepoint);
const char *tl_perf_tracepoint_get_system(const TlPerfTracepoint *tracepoint);
const char *tl_perf_tracepoint_get_name(const TlPerfTracepoint *tracepoint);

/* Layout text: `map` and `bits` statements, and the fields that use them. */
const char *tl_perf_tracepoint_get_maps(const TlPerfTracepoint *tracepoint);
const char *tl_perf_tracepoint_get_fields(const TlPerfTracepoint *tracepoint);

/* Whether a sample's raw data says that it fired in an interrupt: hard, soft or non-maskable. */
gboolean tl_perf_tracepoint_is_in_interrupt(TlCursor raw);

/* The bytes of a field within a sample's raw data; failed if there is no such field. */
TlCursor tl_perf_tracepoint_find_field(const TlPerfTracepoint *tracepoint, const char *name, TlCursor raw);

#define TL_PERF_MAX_PACKED (1 << 17)

/* Writes the fields of a sample's raw data as the layout has them: end to end, without most of the common header,
 * padding or the stale bytes after a string, so that more fields can follow. Returns the next free byte, at most
 * TL_PERF_MAX_PACKED on, or NULL if a field lies outside `raw`. `undeclared` gets the data that follows the last field,
 * unless that is only padding. */
guint8 *tl_perf_tracepoint_pack(const TlPerfTracepoint *tracepoint, TlCursor raw, guint8 *out, TlCursor *undeclared);
