#include "base/units.h"

#include "base/errors.h"
#include "base/text.h"

#include <math.h>

char *tl_number_dup_text(double value)
{
    double size = fabs(value);
    if (size >= 99.95 && size < 1e18) {
        g_autofree char *digits = tl_text_dup_count((guint64)round(size));
        return g_strconcat(value < 0 ? "-" : "", digits, NULL);
    }
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return g_strdup(g_ascii_formatd(text, sizeof text, "%.3g", value));
}

char *tl_duration_dup_text(gint64 ns)
{
    if (ns == TL_NO_TIME)
        return g_strdup("–");
    static const struct {
        double from, length; /* in ns */
        const char *format;
    } units[] = {{2 * 3600e9, 3600e9, N_("%s h")}, {120e9, 60e9, N_("%s min")}, {10e9, 1e9, N_("%s s")},
                 {1e6, 1e6, N_("%s ms")},          {1, 1e3, N_("%s µs")},       {0, 1e6, N_("%s ms")}};
    guint i = 0;
    while (fabs((double)ns) < units[i].from)
        i++;
    g_autofree char *number = tl_number_dup_text((double)ns / units[i].length);
    GString *text = g_string_new(_(units[i].format));
    g_string_replace(text, "%s", number, 1);
    return g_string_free(text, FALSE);
}

char *tl_size_dup_text(guint64 bytes)
{
    static const char *const units[] = {"kB", "MB", "GB", "TB", "PB", "EB"};
    if (bytes < 1000)
        return g_strdup_printf(ngettext("%u byte", "%u bytes", bytes), (guint)bytes);
    double value = (double)bytes / 1000;
    guint unit = 0;
    for (; value >= 999.5; unit++)
        value /= 1000;
    g_autofree char *number = tl_number_dup_text(value);
    return g_strconcat(number, " ", units[unit], NULL);
}
