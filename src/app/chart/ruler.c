#include "app/chart/ruler.h"

#include "analysis/chart.h"
#include "base/text.h"

#define SECONDS_PER_DAY 86400

TlRuler tl_ruler_new(TlDocument *document, gboolean wants_clock, double least_step)
{
    gint64 utc = tl_trace_get_start_utc(tl_document_get_trace(document));
    TlRuler ruler = {tl_document_get_time_zero(document), wants_clock && utc != TL_NO_TIME};
    if (ruler.is_clock) {
        gint64 day = SECONDS_PER_DAY * TL_NS_PER_SECOND;
        ruler.origin = -(utc % day + (gint64)tl_document_get_utc_offset(document) * 60 * TL_NS_PER_SECOND);
    }
    ruler.step = tl_chart_round_time_step(least_step);
    return ruler;
}

static gint64 get_remainder(gint64 value, gint64 divisor)
{
    return (value % divisor + divisor) % divisor;
}

gint64 tl_ruler_get_tick(const TlRuler *ruler, gint64 time)
{
    return time - get_remainder(time - ruler->origin, ruler->step);
}

static void append_fraction(GString *out, gint64 rest, gint64 unit, gint64 precision)
{
    if (unit > precision)
        g_string_append_c(out, '.');
    for (; unit > MAX(precision, 1); rest %= unit) {
        unit /= 10;
        g_string_append_c(out, (char)('0' + rest / unit));
    }
}

char *tl_ruler_dup_text(const TlRuler *ruler, gint64 time, gint64 precision)
{
    g_autoptr(GString) out = g_string_new(NULL);
    gint64 ns = time - ruler->origin;
    if (ruler->is_clock) {
        ns = get_remainder(ns, SECONDS_PER_DAY * TL_NS_PER_SECOND);
        int seconds = (int)(ns / TL_NS_PER_SECOND);
        g_string_printf(out, "%02d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
        append_fraction(out, ns % TL_NS_PER_SECOND, TL_NS_PER_SECOND, precision);
        return g_strdup(out->str);
    }
    if (precision >= TL_CHART_LONG_STEP)
        return tl_chart_dup_long_time(ns);
    g_autofree char *whole = tl_text_dup_count((guint64)(ABS(ns) / TL_NS_PER_MS));
    g_string_printf(out, "%s%s", ns < 0 ? "−" : "", whole);
    append_fraction(out, ABS(ns) % TL_NS_PER_MS, TL_NS_PER_MS, precision);
    return g_strdup_printf(_("%s ms"), out->str);
}
