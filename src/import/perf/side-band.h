/* The names, layouts and payloads of all records other than samples. */
#pragma once

#include "import/perf/records.h"

#define TL_PERF_N_KINDS (2 * TL_PERF_N_RECORD_TYPES)

/* A record's kind is its type, in two variants where a flag changes its meaning: a switch in or out, say. */
guint tl_perf_side_band_get_kind(const TlPerfRecord *record);

char *tl_perf_side_band_dup_layout(guint kind);

/* `out` has room for TL_PERF_MAX_RECORD bytes. Returns the payload's size, or -1 if the record is too short. */
gssize tl_perf_side_band_pack(const TlPerfRecord *record, guint8 *out);
