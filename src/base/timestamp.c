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

static void append_padded(GString *out, char before, guint32 value, guint digits)
{
    g_string_append_c(out, before);
    while (digits-- > 0)
        g_string_append_c(out, (char)('0' + value / powers_of_ten[digits] % 10));
}

void tl_time_append_ms(GString *out, gint64 ns, int decimals)
{
    guint64 size = ns < 0 ? 0 - (guint64)ns : (guint64)ns;
    if (decimals < 0)
        for (decimals = 0; size % powers_of_ten[6 - decimals] != 0;)
            decimals++;
    guint32 step = powers_of_ten[6 - decimals];
    size = (size + step / 2) / step;
    if (ns < 0 && size != 0)
        g_string_append_c(out, '-');
    tl_text_append_uint(out, size / powers_of_ten[decimals]);
    if (decimals > 0)
        append_padded(out, '.', (guint32)(size % powers_of_ten[decimals]), (guint)decimals);
}

static void append_date(GString *out, time_t seconds, guint32 ns, guint decimals)
{
    struct tm date = {0};
    gmtime_r(&seconds, &date);
    tl_text_append_int(out, date.tm_year + 1900);
    append_padded(out, '-', (guint32)date.tm_mon + 1, 2);
    append_padded(out, '-', (guint32)date.tm_mday, 2);
    append_padded(out, 'T', (guint32)date.tm_hour, 2);
    append_padded(out, ':', (guint32)date.tm_min, 2);
    append_padded(out, ':', (guint32)date.tm_sec, 2);
    if (decimals > 0)
        append_padded(out, '.', ns / powers_of_ten[9 - decimals], decimals);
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
