#include "collect/profile/limit.h"

#include "collect/rules/rule.h"

gboolean tl_limits_check(const TlLimits *limits, GError **error)
{
    if (!(limits->duration >= 0 && limits->duration <= TL_MAX_SECONDS && limits->after <= TL_MAX_SECONDS))
        return tl_fail(error, TL_ERROR_USAGE, _("A time limit is out of range"));
    if (limits->circular_mb > TL_MAX_MB || limits->max_mb > TL_MAX_MB)
        return tl_fail(error, TL_ERROR_USAGE, _("A size limit is out of range"));
    if (limits->circular_mb != 0 && limits->max_mb != 0)
        return tl_fail(error, TL_ERROR_USAGE, _("A collection either is circular or stops at a size, not both"));
    for (guint i = 0; limits->stop_on != NULL && limits->stop_on[i] != NULL; i++) {
        g_autoptr(TlRule) rule = tl_rule_parse(limits->stop_on[i], error);
        if (rule == NULL)
            return FALSE;
    }
    return TRUE;
}

gboolean tl_limit_parse_count(const char *name, const char *text, guint max, guint *value, GError **error)
{
    guint64 number = *value;
    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, 1, max, &number, NULL))
        return tl_fail(error, TL_ERROR_USAGE, _("%s takes a whole number from 1 to %u, not “%s”"), name, max, text);
    *value = (guint)number;
    return TRUE;
}

gboolean tl_limit_parse_seconds(const char *name, const char *text, gboolean may_be_zero, double *value, GError **error)
{
    if (text == NULL)
        return TRUE;
    *value = 0;
    if (g_regex_match_simple("^([0-9]+:){0,2}[0-9]*\\.?[0-9]+\\z", text, G_REGEX_RAW, 0)) {
        for (char *at = (char *)text; *at != '\0'; at += *at == ':')
            *value = *value * 60 + g_ascii_strtod(at, &at);
        if (*value > 0 || may_be_zero)
            return TRUE;
    }
    return tl_fail(error, TL_ERROR_USAGE, _("%s takes a number of seconds, not “%s”"), name, text);
}
