/* Times and spans are nanoseconds in a gint64: from the start of a trace or, where a name says utc, from 1970. */
#pragma once

#include <glib.h>

#define TL_NO_TIME G_MININT64
#define TL_NS_PER_MS G_GINT64_CONSTANT(1000000)
#define TL_NS_PER_SECOND G_GINT64_CONSTANT(1000000000)
#define TL_NS_PER_MINUTE (60 * TL_NS_PER_SECOND)
#define TL_NS_PER_HOUR (60 * TL_NS_PER_MINUTE)
#define TL_NS_PER_DAY (24 * TL_NS_PER_HOUR)

/* A FILETIME counts these from 1601. */
#define TL_FILETIME_PER_SECOND 10000000

/* Rounded down, and held within TL_MAX_TIME so that sums of two cannot overflow. `frequency` is not 0. */
gint64 tl_time_from_ticks(gint64 ticks, guint64 frequency);

/* TL_NO_TIME for a date that nanoseconds cannot hold (before 1824 or after 2116). */
gint64 tl_time_utc_from_filetime(guint64 filetime);
guint64 tl_time_utc_to_filetime(gint64 utc);

/* The midnight at which a day begins. TL_NO_TIME if there is no such day in the years 1824 to 2115. */
gint64 tl_time_utc_from_date(int year, int month, int day);

/* A date and time in ISO 8601, which is in UTC unless it names a zone. TL_NO_TIME for any other text, and for NULL. */
gint64 tl_time_utc_from_iso(const char *text);

/* The ns for the digits after a second's decimal mark. It steps over all of them, and there may be none. */
gint64 tl_time_read_fraction(const char **digits);

/* 12.345678: with `decimals` (0 to 6) digits, rounded, or with -1 as many as the value needs. */
void tl_time_append_ms(GString *out, gint64 ns, int decimals);

/* ISO 8601 with `decimals` (0 to 9) digits, in the zone `offset_minutes` east of UTC; an offset of 0 is written Z. */
void tl_time_append_iso(GString *out, gint64 utc, int offset_minutes, guint decimals);

/* ISO 8601 in UTC with 7 digits, for any FILETIME. */
void tl_time_append_filetime(GString *out, guint64 filetime);
