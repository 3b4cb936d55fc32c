#include "import/perfmon/csv-cells.h"

#include <math.h>

#define DIGITS "0123456789"
#define FIRST_YEAR 1970
#define LAST_YEAR 2100

gboolean tl_csv_split(char *line, char delimiter, GPtrArray *cells)
{
    g_ptr_array_set_size(cells, 0);
    for (char *at = line;; at++) {
        at += strspn(at, " ");
        char *cell = at, *end = at;
        if (*at == '"') {
            for (at++; *at != '"' || *++at == '"'; *end++ = *at++)
                if (*at == '\0')
                    return FALSE;
            at += strspn(at, " ");
        } else {
            at = end = strchrnul(at, delimiter);
        }
        gboolean is_last = *at == '\0';
        if (!is_last && *at != delimiter)
            return FALSE;
        *end = '\0';
        g_ptr_array_add(cells, g_strstrip(cell));
        if (is_last)
            return TRUE;
    }
}

/* An instance may hold backslashes and brackets, and a counter's name brackets. */
gboolean tl_csv_parse_path(char *text, TlPerfmonPath *path)
{
    *path = (TlPerfmonPath){0};
    if (g_str_has_prefix(text, "\\\\")) {
        path->machine = text + 2;
        text = strchrnul(text + 2, '\\');
    }
    char *last = strrchr(text, '\\');
    if (*text != '\\' || last == text)
        return FALSE;
    *text = *last = '\0';
    path->object = text + 1;
    path->counter = last + 1;
    char *bracket = strchr(text + 1, '(');
    if (bracket != NULL && last[-1] == ')') {
        *bracket = last[-1] = '\0';
        path->instance = bracket + 1;
    }
    return TRUE;
}

static gint64 make_time(guint year, guint month, guint day, gint64 time_of_day)
{
    year += year < 100 ? 2000 : 0;
    gint64 midnight = tl_time_utc_from_date((int)year, (int)month, (int)day);
    return year >= FIRST_YEAR && year <= LAST_YEAR && midnight != TL_NO_TIME ? midnight + time_of_day : TL_NO_TIME;
}

gboolean tl_csv_parse_time(const char *text, gint64 times[TL_N_DATE_ORDERS])
{
    guint numbers[6] = {0}, count = 0;
    gsize first_digits = strspn(text, DIGITS);
    const char *at = text;
    for (; count < G_N_ELEMENTS(numbers) && g_ascii_isdigit(*at); count++) {
        for (; g_ascii_isdigit(*at); at++)
            numbers[count] = MIN(numbers[count] * 10 + (guint)(*at - '0'), 99999);
        at += strspn(at, count < 3 ? "/.-, T" : ":., ");
    }
    gint64 fraction = tl_time_read_fraction(&at);
    at += strspn(at, " ");
    gboolean is_am = g_ascii_strcasecmp(at, "AM") == 0, is_pm = g_ascii_strcasecmp(at, "PM") == 0;
    if (count < 5 || numbers[3] > 23 || numbers[4] > 59 || numbers[5] > 59 || (*at != '\0' && !is_am && !is_pm))
        return FALSE;
    guint hour = is_am || is_pm ? numbers[3] % 12 + (is_pm ? 12 : 0) : numbers[3];
    gint64 time_of_day = (hour * 3600 + numbers[4] * 60 + numbers[5]) * TL_NS_PER_SECOND + fraction;

    times[TL_DAY_FIRST] = first_digits == 4 ? make_time(numbers[0], numbers[1], numbers[2], time_of_day)
                                            : make_time(numbers[2], numbers[1], numbers[0], time_of_day);
    /* No locale puts the month first and a point after it. */
    times[TL_MONTH_FIRST] = first_digits == 4 || text[first_digits] == '.'
                                ? times[TL_DAY_FIRST]
                                : make_time(numbers[2], numbers[0], numbers[1], time_of_day);
    return times[TL_MONTH_FIRST] != TL_NO_TIME || times[TL_DAY_FIRST] != TL_NO_TIME;
}

void tl_csv_remove_group_spaces(char *text)
{
    static const char *const marks[] = {" ", "'", "\u00a0", "\u2019", "\u202f"};
    char *out = text + (*text == '-');
    out += strspn(out, DIGITS);
    const char *at = out;
    for (guint i = 0; i < G_N_ELEMENTS(marks) && *at != '\0' && *at != '.'; i++)
        for (gsize size = strlen(marks[i]); strncmp(at, marks[i], size) == 0 && strspn(at + size, DIGITS) == 3;) {
            memmove(out, at + size, 3);
            out += 3;
            at += size + 3;
        }
    if (at != out)
        memmove(out, at, strlen(at) + 1);
}

char tl_csv_find_decimal_mark(const char *text)
{
    text += *text == '-';
    const char *first = text + strspn(text, DIGITS), *last = first;
    if (*first != '.' && *first != ',')
        return 0;
    for (const char *at = first; *at != '\0'; at++)
        last = *at == '.' || *at == ',' ? at : last;
    if (last != first && *last == *first)
        return *last == '.' ? ',' : '.';
    gboolean may_group = last == first && first > text && first - text <= 3 && *text != '0' &&
                         strspn(last + 1, DIGITS) == 3 && last[4] == '\0';
    return may_group ? '\0' : *last;
}

double tl_csv_parse_number(char *text, char decimal_mark)
{
    char group_mark = decimal_mark == '.' ? ',' : '.', *out = text, *end;
    for (const char *at = text; *at != '\0'; at++) {
        if (*at != group_mark)
            *out++ = (char)(*at == decimal_mark ? '.' : *at);
        else if (strspn(at + 1, DIGITS) != 3)
            return NAN;
    }
    *out = '\0';
    double number = g_ascii_strtod(text, &end);
    return end != text && *end == '\0' ? number : NAN;
}
