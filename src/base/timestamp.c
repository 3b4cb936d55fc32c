#include "base/timestamp.h"

#include "base/bounds.h"
#include "base/text.h"

#include <time.h>

#define FILETIME_PER_SECOND 10000000
#define SECONDS_1601_TO_1970 G_GINT64_CONSTANT(11644473600)

__extension__ typedef __int128 Wide;

static const guint32 powers_of_ten[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000};

gint64 tl_time_from_ticks(gint64 ticks, guint64 frequency)
{
    Wide ns = ticks;
    if (frequency == FILETIME_PER_SECOND)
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
    append_date(out, (gint64)(filetime / FILETIME_PER_SECOND) - SECONDS_1601_TO_1970,
                (guint32)(filetime % FILETIME_PER_SECOND) * 100, 7);
    g_string_append_c(out, 'Z');
}
