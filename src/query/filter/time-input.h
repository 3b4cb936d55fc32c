/* Times as people type and paste them. */
#pragma once

#include "query/filter/input.h"
#include "store/trace.h"

/* The zone in which clock times are shown, and read if they name none. */
typedef enum {
    TL_ZONE_RECORDER, /* UTC where the trace does not tell */
    TL_ZONE_UTC,
    TL_ZONE_LOCAL, /* the viewer's */
} TlZone;

/* "recorder", "utc" and "local". */
const char *tl_zone_get_word(TlZone zone);
gboolean tl_zone_parse(const char *word, TlZone *zone);

/* Minutes east of UTC at the date `utc`, for an event of `source`. */
int tl_zone_get_offset(TlZone zone, const TlSource *source, gint64 utc);

/* Milliseconds from the start of the trace (1,240.5) or a clock time: 14:03:07.250, 2:03:07 PM, 2026-03-01 14:03:07,
 * ISO 8601 with an offset, 01/Mar/2026:14:03:07 +0100. Blank gives TL_NO_TIME. A time that could mean two moments of
 * the trace is refused with the reason. Reads no events. */
gboolean tl_time_input_parse(TlTrace *trace, const TlInput *input, TlZone zone, gint64 *time, GError **error);

/* The Start and End boxes together. Two times in Start ("10 20", or with .. between) set both, and `end_text` is then
 * ignored. An End before Start is refused. */
gboolean tl_time_input_parse_range(TlTrace *trace, const char *start_text, const char *end_text, TlZone zone,
                                   gint64 *start, gint64 *end, TlInputPlace *place, GError **error);

/* Text that reads back as exactly this time; empty for TL_NO_TIME. */
char *tl_time_input_dup_text(gint64 time);
