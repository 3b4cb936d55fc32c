#include "base/timestamp.h"

#include "base/bounds.h"
#include "base/text.h"

#include <time.h>

#define JULIAN_DAY_OF_1970 719163 /* as GDate counts them */
#define SECONDS_1601_TO_1970 G_GINT64_CONSTANT(11644473600)

__extension__ typedef __int128 Wide;

static const guint32 powers_of_ten[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000};

gint64 tl_time_from_ticks(gint64 ticks, guint64 frequency)
{
    Wide ns = ticks;
    if (frequency == TL_FILETIME_PER_SECOND)
        ns *= 100;
    else if (frequency != TL_NS_PER_SECOND)
        ns = (ns * TL_NS_PER_SECOND - (ticks < 0 ? (Wide)frequency - 1 : 0)) / frequency;
    return (gint64)CLAMP(ns, -TL_MAX_TIME, TL_MAX_TIME);
}

gint64 tl_time_utc_from_filetime(guint64 filetime)
{
    Wide ns = (Wide)filetime * 100 - (Wide)SECONDS_1601_TO_1970 * TL_NS_PER_SECOND;
    return ns > -2 * TL_MAX_TIME && ns < 2 * TL_MAX_TIME ? (gint64)ns : TL_NO_TIME;
}

guint64 tl_time_utc_to_filetime(gint64 utc)
{
    return (guint64)(utc / 100 + SECONDS_1601_TO_1970 * TL_FILETIME_PER_SECOND);
}

gint64 tl_time_utc_from_date(int year, int month, int day)
{
    if (year < 1824 || year > 2115 || month < 1 || month > 12 || day < 1 || day > 31 ||
        !g_date_valid_dmy((GDateDay)day, (GDateMonth)month, (GDateYear)year))
        return TL_NO_TIME;
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, (GDateDay)day, (GDateMonth)month, (GDateYear)year);
    return ((gint64)g_date_get_julian(&date) - JULIAN_DAY_OF_1970) * TL_NS_PER_DAY;
}

gint64 tl_time_read_fraction(const char **digits)
{
    gint64 ns = 0;
    for (gint64 unit = TL_NS_PER_SECOND / 10; g_ascii_isdigit(**digits); (*digits)++, unit /= 10)
        ns += (**digits - '0') * unit;
    return ns;
}

gint64 tl_time_utc_from_iso(const char *text)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) date = text != NULL ? g_date_time_new_from_iso8601(text, utc) : NULL;
    if (date == NULL || ABS(g_date_time_to_unix(date)) >= 2 * TL_MAX_TIME / TL_NS_PER_SECOND)
        return TL_NO_TIME;
    /* GLib keeps only microseconds, and may round those down. */
    const char *fraction = text + strcspn(text, ".,");
    fraction += *fraction != '\0';
    return g_date_time_to_unix(date) * TL_NS_PER_SECOND + tl_time_read_fraction(&fraction);
}

static inline char *put_padded(char *to, char before, guint32 value, guint digits)
{
    *to = before;
    return tl_text_put_digits(to + 1, value, digits);
}

static void append_padded(GString *out, char before, guint32 value, guint digits)
{
    tl_text_set_end(out, put_padded(tl_text_reserve(out, 1 + digits), before, value, digits));
}

void tl_time_append_ms(GString *out, gint64 ns, int decimals)
{
    guint64 size = ns < 0 ? 0 - (guint64)ns : (guint64)ns;
    if (decimals >= 0)
        size += powers_of_ten[6 - decimals] / 2;
    guint32 fraction = (guint32)(size % TL_NS_PER_MS);
    if (ns < 0 && size >= powers_of_ten[decimals >= 0 ? 6 - decimals : 0])
        g_string_append_c(out, '-');
    tl_text_append_uint(out, size / TL_NS_PER_MS);
    char *point = tl_text_reserve(out, 7), *end = put_padded(point, '.', fraction, 6);
    if (decimals >= 0)
        end = point + 1 + decimals;
    while (decimals < 0 && end[-1] == '0')
        end--;
    tl_text_set_end(out, end == point + 1 ? point : end);
}

static void append_date(GString *out, time_t seconds, guint32 ns, guint decimals)
{
    /* An export writes many events of one second, and gmtime_r() takes a lock. */
    static _Thread_local struct {
        time_t seconds;
        gsize size;
        char text[32];
    } last;
    if (last.size == 0 || last.seconds != seconds) {
        struct tm date = {0};
        gmtime_r(&seconds, &date);
        char *to = last.text + g_snprintf(last.text, sizeof last.text, "%d", date.tm_year + 1900);
        to = put_padded(put_padded(to, '-', (guint32)date.tm_mon + 1, 2), '-', (guint32)date.tm_mday, 2);
        to = put_padded(put_padded(to, 'T', (guint32)date.tm_hour, 2), ':', (guint32)date.tm_min, 2);
        last.size = (gsize)(put_padded(to, ':', (guint32)date.tm_sec, 2) - last.text);
        last.seconds = seconds;
    }
    tl_text_append(out, last.text, last.size);
    if (decimals > 0) {
        char *point = tl_text_reserve(out, 10);
        put_padded(point, '.', ns, 9);
        tl_text_set_end(out, point + 1 + decimals);
    }
}

void tl_time_append_iso(GString *out, gint64 utc, int offset_minutes, guint decimals)
{
    gint64 seconds = utc / TL_NS_PER_SECOND, ns = utc % TL_NS_PER_SECOND;
    if (ns < 0) {
        ns += TL_NS_PER_SECOND;
        seconds--;
    }
    append_date(out, seconds + (gint64)offset_minutes * 60, (guint32)ns, decimals);
    if (offset_minutes == 0) {
        g_string_append_c(out, 'Z');
        return;
    }
    guint32 minutes = (guint32)ABS((gint64)offset_minutes);
    append_padded(out, offset_minutes < 0 ? '-' : '+', minutes / 60, 2);
    append_padded(out, ':', minutes % 60, 2);
}

void tl_time_append_filetime(GString *out, guint64 filetime)
{
    append_date(out, (gint64)(filetime / TL_FILETIME_PER_SECOND) - SECONDS_1601_TO_1970,
                (guint32)(filetime % TL_FILETIME_PER_SECOND) * 100, 7);
    g_string_append_c(out, 'Z');
}
