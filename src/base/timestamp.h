/* Times and spans are nanoseconds in a gint64: from the start of a trace or, where a name says utc, from 1970. */
#pragma once

#include <glib.h>

#define TL_NO_TIME G_MININT64
#define TL_NS_PER_MS G_GINT64_CONSTANT(1000000)
#define TL_NS_PER_SECOND G_GINT64_CONSTANT(1000000000)

/* Rounded down, and held within TL_MAX_TIME so that sums of two cannot overflow. `frequency` is not 0. */
gint64 tl_time_from_ticks(gint64 ticks, guint64 frequency);

/* TL_NO_TIME for a date that nanoseconds cannot hold (before 1824 or after 2116). */
gint64 tl_time_utc_from_filetime(guint64 filetime);

/* 12.345678: with `decimals` (0 to 6) digits, rounded, or with -1 as many as the value needs. */
void tl_time_append_ms(GString *out, gint64 ns, int decimals);

/* ISO 8601 with `decimals` (0 to 9) digits, in the zone `offset_minutes` east of UTC; an offset of 0 is written Z. */
void tl_time_append_iso(GString *out, gint64 utc, int offset_minutes, guint decimals);

/* ISO 8601 in UTC with 7 digits, for any FILETIME. */
void tl_time_append_filetime(GString *out, guint64 filetime);
