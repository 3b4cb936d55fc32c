#include "query/filter/time-input.h"

#include "base/bounds.h"

#include <math.h>

#define MAX_RANGE_TEXT 200

static const char *const zone_words[] = {"recorder", "utc", "local"};

static const char clock_pattern[] =
    "^\\[? (?: (?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\\s+ )?"
    "(?: (?: (?<year>\\d{4}) [-/.] (?<month>\\d\\d?) [-/.] (?<day>\\d\\d?)"
    "      | (?<day>\\d\\d?) [-/\\ ] (?<name>[a-z]{3,9}) [-/\\ ] (?<year>\\d{4})"
    "      | (?<name>[a-z]{3,9}) \\s+ (?<day>\\d\\d?) (?: ,?\\s+ (?<year>\\d{4}) )?"
    "      | (?<either>\\d\\d?) [-/.] (?<day>\\d\\d?) [-/.] (?<year>\\d{4}) )"
    "    (?: [T:] | ,?\\s+ | $ ) )?"
    "(?: (?<hour>\\d\\d?) : (?<minute>\\d\\d) (?: : (?<second>\\d\\d) (?: [.,] (?<fraction>\\d+) )? )?"
    "    (?: \\s* (?<half>[ap]) \\.?m\\.? )?"
    "    (?: \\s* (?<utc>Z|UTC|GMT) )? (?: \\s* (?<sign>[-+]) (?<east>\\d\\d?) (?: :? (?<east_minutes>\\d\\d) )? )? )?"
    "\\]?$";

/* A clock time as typed. What it leaves out is -1. */
typedef struct {
    int year;
    int month;
    int day;
    gboolean either_order; /* of day and month */
    gint64 time_of_day;
    gboolean either_half; /* of the day: it has no AM or PM, and could have */
    int offset;           /* or TL_NO_OFFSET */
} Clock;

/* The moments that a clock time may mean, as dates. */
typedef struct {
    TlTrace *trace;
    TlZone zone;
    gint64 start; /* of the trace */
    gint64 end;
    guint n_inside; /* up to 2 different ones */
    gint64 inside[2];
    gint64 nearest; /* of those outside, or TL_NO_TIME */
} Readings;

const char *tl_zone_get_word(TlZone zone)
{
    return zone_words[zone];
}

gboolean tl_zone_parse(const char *word, TlZone *zone)
{
    for (guint i = 0; i < G_N_ELEMENTS(zone_words); i++) {
        if (g_ascii_strcasecmp(word, zone_words[i]) == 0) {
            *zone = i;
            return TRUE;
        }
    }
    return FALSE;
}

int tl_zone_get_offset(TlZone zone, const TlSource *source, gint64 utc)
{
    static GTimeZone *local;
    if (zone == TL_ZONE_RECORDER && source != NULL && source->utc_offset != TL_NO_OFFSET)
        return source->utc_offset;
    if (zone != TL_ZONE_LOCAL)
        return 0;
    if (g_once_init_enter(&local))
        g_once_init_leave(&local, g_time_zone_new_local());
    int interval = g_time_zone_find_interval(local, G_TIME_TYPE_UNIVERSAL, utc / TL_NS_PER_SECOND);
    return g_time_zone_get_offset(local, interval) / 60;
}

static char *dup_part(const GMatchInfo *match, const char *name)
{
    char *part = g_match_info_fetch_named(match, name);
    return part != NULL ? part : g_strdup("");
}

static int get_number(const GMatchInfo *match, const char *name)
{
    g_autofree char *part = dup_part(match, name);
    return *part != '\0' ? (int)g_ascii_strtoll(part, NULL, 10) : -1;
}

static char get_letter(const GMatchInfo *match, const char *name)
{
    g_autofree char *part = dup_part(match, name);
    return g_ascii_tolower(*part);
}

static gboolean read_date(const GMatchInfo *match, Clock *clock)
{
    static const char months[][4] = {"jan", "feb", "mar", "apr", "may", "jun",
                                     "jul", "aug", "sep", "oct", "nov", "dec"};
    g_autofree char *name = dup_part(match, "name");
    clock->year = get_number(match, "year");
    clock->day = get_number(match, "day");
    clock->either_order = get_number(match, "either") != -1;
    clock->month = get_number(match, clock->either_order ? "either" : "month");
    for (guint i = 0; i < G_N_ELEMENTS(months); i++)
        if (g_ascii_strncasecmp(name, months[i], 3) == 0)
            clock->month = (int)i + 1;
    return *name == '\0' || clock->month != -1;
}

static gboolean read_time(const GMatchInfo *match, Clock *clock)
{
    int hour = get_number(match, "hour"), minute = get_number(match, "minute"), second = get_number(match, "second");
    int east = get_number(match, "east"), east_minutes = get_number(match, "east_minutes");
    char half = get_letter(match, "half");
    if (hour > 23 || minute > 59 || second > 60 || (half != '\0' && (hour < 1 || hour > 12)) || east > 18 ||
        east_minutes > 59 || (hour == -1 && clock->day == -1))
        return FALSE;

    g_autofree char *typed_hour = dup_part(match, "hour");
    clock->either_half = half == '\0' && hour >= 1 && hour < 12 && typed_hour[0] != '0';
    if (half != '\0')
        hour = hour % 12 + (half == 'p' ? 12 : 0);
    clock->time_of_day = (MAX(hour, 0) * 3600 + MAX(minute, 0) * 60 + MAX(second, 0)) * TL_NS_PER_SECOND;
    g_autofree char *fraction = dup_part(match, "fraction");
    clock->time_of_day += tl_time_read_fraction(&(const char *){fraction});

    clock->offset = get_letter(match, "utc") != '\0' ? 0 : TL_NO_OFFSET;
    if (east != -1)
        clock->offset = (east * 60 + MAX(east_minutes, 0)) * (get_letter(match, "sign") == '-' ? -1 : 1);
    return TRUE;
}

static gboolean parse_clock(const char *text, Clock *clock)
{
    static GRegex *regex;
    if (g_once_init_enter(&regex))
        g_once_init_leave(
            &regex,
            g_regex_new(clock_pattern, G_REGEX_CASELESS | G_REGEX_EXTENDED | G_REGEX_DUPNAMES | G_REGEX_RAW, 0, NULL));
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) && read_date(match, clock) && read_time(match, clock);
}

static guint64 get_distance(const Readings *readings, gint64 utc)
{
    return utc < readings->start ? (guint64)readings->start - (guint64)utc : (guint64)utc - (guint64)readings->end;
}

static void add_reading(Readings *readings, gint64 utc)
{
    /* A log's time, cut to the second, may lie just before the trace that holds its event. */
    if (utc > readings->start - TL_NS_PER_SECOND && utc <= readings->end) {
        if (readings->n_inside == 0 || (readings->n_inside == 1 && readings->inside[0] != utc))
            readings->inside[readings->n_inside++] = utc;
        return;
    }
    if (readings->nearest == TL_NO_TIME || get_distance(readings, utc) < get_distance(readings, readings->nearest))
        readings->nearest = utc;
}

/* A wall-clock time has a reading for each recorder's zone, and two or none where the clocks change. */
static void add_day(Readings *readings, const Clock *clock, gint64 day)
{
    const TlCatalog *catalog = tl_trace_get_catalog(readings->trace);
    gint64 wall = day * TL_NS_PER_DAY + clock->time_of_day;
    if (clock->offset != TL_NO_OFFSET) {
        add_reading(readings, wall - clock->offset * TL_NS_PER_MINUTE);
        return;
    }
    for (guint i = 0; i < catalog->sources->len; i++) {
        const TlSource *source = tl_catalog_get_source(catalog, i);
        for (int side = -1; side <= 1; side += 2) {
            int offset = tl_zone_get_offset(readings->zone, source, wall + side * TL_NS_PER_DAY);
            gint64 utc = wall - CLAMP(offset, -1440, 1440) * TL_NS_PER_MINUTE;
            if (tl_zone_get_offset(readings->zone, source, utc) == offset)
                add_reading(readings, utc);
        }
    }
}

static void add_date(Readings *readings, const Clock *clock, int year, int month, int day)
{
    gint64 midnight = tl_time_utc_from_date(year, month, day);
    if (midnight != TL_NO_TIME)
        add_day(readings, clock, midnight / TL_NS_PER_DAY);
}

static Readings find_readings(TlTrace *trace, TlZone zone, const Clock *clock)
{
    /* Held within the years that dates can have, so that no sum overflows. */
    const long double bound = 2.0L * TL_MAX_TIME, origin = tl_trace_get_start_utc(trace);
    Readings readings = {trace, zone, (gint64)CLAMP(origin + tl_trace_get_start(trace), -bound, bound),
                         (gint64)CLAMP(origin + tl_trace_get_end(trace), -bound, bound), .nearest = TL_NO_TIME};
    gint64 first_day = readings.start / TL_NS_PER_DAY;
    if (clock->day == -1) {
        for (gint64 day = first_day - 2; day <= first_day + 3; day++)
            add_day(&readings, clock, day);
    } else if (clock->year == -1) {
        for (int year = -1; year <= 2; year++)
            add_date(&readings, clock, 1970 + (int)((double)first_day / 365.25) + year, clock->month, clock->day);
    } else {
        add_date(&readings, clock, clock->year, clock->month, clock->day);
        if (clock->either_order)
            add_date(&readings, clock, clock->year, clock->day, clock->month);
    }
    return readings;
}

static char *dup_date(const Readings *readings, gint64 utc)
{
    const TlSource *source = tl_catalog_get_source(tl_trace_get_catalog(readings->trace), 0);
    GString *text = g_string_new(NULL);
    tl_time_append_iso(text, utc, tl_zone_get_offset(readings->zone, source, utc), 0);
    return g_string_free(text, FALSE);
}

/* Why the time cannot be taken, or NULL. */
static char *dup_doubt(const Readings *readings, const Clock *clock)
{
    if (readings->n_inside == 2) {
        g_autofree char *one = dup_date(readings, MIN(readings->inside[0], readings->inside[1]));
        g_autofree char *other = dup_date(readings, MAX(readings->inside[0], readings->inside[1]));
        return g_strdup_printf(_("ambiguous, as the trace holds both %s and %s; give the date and offset"), one, other);
    }
    if (readings->n_inside == 1)
        return NULL;
    if (readings->nearest == TL_NO_TIME)
        return g_strdup(_("there is no such date or time"));
    if (clock->either_order && clock->day != clock->month && clock->day <= 12 && clock->month <= 12)
        return g_strdup(_("ambiguous, as either number could be the month; write the date as 2026-03-01"));

    Clock afternoon = *clock, in_utc = *clock;
    afternoon.time_of_day += TL_NS_PER_DAY / 2;
    in_utc.offset = 0;
    if (clock->either_half && find_readings(readings->trace, readings->zone, &afternoon).n_inside > 0)
        return g_strdup(_("ambiguous, as it lies in the trace only as an afternoon time; add AM or PM"));
    if (clock->offset == TL_NO_OFFSET && find_readings(readings->trace, readings->zone, &in_utc).n_inside > 0)
        return g_strdup(_("ambiguous, as it lies in the trace only as UTC; add Z or an offset such as +01:00"));
    return NULL;
}

static gboolean parse_ms(char *text, gint64 *time)
{
    long double ms;
    g_autofree char *number = g_strchomp(g_strndup(text, strlen(text) - (g_str_has_suffix(text, "ms") ? 2 : 0)));
    if (!tl_input_parse_number(number, &ms))
        return FALSE;
    *time = (gint64)CLAMP(roundl(ms * TL_NS_PER_MS), -2.0L * TL_MAX_TIME, 2.0L * TL_MAX_TIME);
    return TRUE;
}

/* Without the white space round it, and with plain spaces for the no-break ones that come before a pasted PM. */
static char *dup_trimmed(const char *text, gsize size)
{
    GString *trimmed = g_string_new_len(text, (gssize)size);
    g_string_replace(trimmed, "\u202f", " ", 0);
    g_string_replace(trimmed, "\u00a0", " ", 0);
    return g_strstrip(g_string_free(trimmed, FALSE));
}

static gboolean is_time(const char *text, gsize size)
{
    g_autofree char *trimmed = dup_trimmed(text, size);
    gint64 time;
    Clock clock;
    return parse_ms(trimmed, &time) || parse_clock(trimmed, &clock);
}

static gboolean parse_part(TlTrace *trace, const TlInput *input, gsize at, gsize size, TlZone zone, gint64 *time,
                           GError **error)
{
    g_autofree char *text = dup_trimmed(input->text + at, size);
    Clock clock;
    if (parse_ms(text, time))
        return TRUE;
    if (!parse_clock(text, &clock))
        return tl_input_fail(input, at, size, error,
                             _("expected milliseconds, or a time such as 14:03:07.250 or 2026-03-01 14:03:07"));
    if (tl_trace_get_start_utc(trace) == TL_NO_TIME)
        return tl_input_fail(input, at, size, error, _("this trace has no clock time; give milliseconds"));

    Readings readings = find_readings(trace, zone, &clock);
    g_autofree char *doubt = dup_doubt(&readings, &clock);
    if (doubt != NULL)
        return tl_input_fail(input, at, size, error, "%s", doubt);
    long double utc = readings.n_inside > 0 ? readings.inside[0] : readings.nearest;
    *time = (gint64)CLAMP(utc - tl_trace_get_start_utc(trace), -2.0L * TL_MAX_TIME, 2.0L * TL_MAX_TIME);
    return TRUE;
}

gboolean tl_time_input_parse(TlTrace *trace, const TlInput *input, TlZone zone, gint64 *time, GError **error)
{
    *time = TL_NO_TIME;
    return tl_input_is_blank(input->text) || parse_part(trace, input, 0, strlen(input->text), zone, time, error);
}

/* Where the first of two times ends and the second starts. */
static gboolean find_split(const char *text, gsize *first_end, gsize *second)
{
    static const char *const separators[] = {"..", " - ", " to ", " ", "\t", "\n"};
    gsize size = text != NULL ? strlen(text) : 0;
    if (size == 0 || size > MAX_RANGE_TEXT || is_time(text, size))
        return FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(separators); i++) {
        for (const char *at = strstr(text, separators[i]); at != NULL; at = strstr(at + 1, separators[i])) {
            *first_end = (gsize)(at - text);
            *second = *first_end + strlen(separators[i]);
            if (is_time(text, *first_end) && is_time(text + *second, size - *second))
                return TRUE;
        }
    }
    return FALSE;
}

gboolean tl_time_input_parse_range(TlTrace *trace, const char *start_text, const char *end_text, TlZone zone,
                                   gint64 *start, gint64 *end, TlInputPlace *place, GError **error)
{
    TlInput first = {TL_INPUT_START, start_text, place}, last = {TL_INPUT_END, end_text, place};
    gsize first_end, second;
    if (find_split(start_text, &first_end, &second)) {
        last = first;
        if (!parse_part(trace, &first, 0, first_end, zone, start, error) ||
            !parse_part(trace, &last, second, strlen(start_text) - second, zone, end, error))
            return FALSE;
    } else {
        second = 0;
        if (!tl_time_input_parse(trace, &first, zone, start, error) ||
            !tl_time_input_parse(trace, &last, zone, end, error))
            return FALSE;
    }
    return *end == TL_NO_TIME || *start <= *end ||
           tl_input_fail(&last, second, strlen(last.text) - second, error, _("the end lies before the start"));
}

char *tl_time_input_dup_text(gint64 time)
{
    GString *text = g_string_new(NULL);
    if (time != TL_NO_TIME)
        tl_time_append_ms(text, time, -1);
    return g_string_free(text, FALSE);
}
