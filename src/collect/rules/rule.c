#include "collect/rules/rule.h"

#include "base/timestamp.h"
#include "collect/profile/limit.h"
#include "query/filter/query-syntax.h"
#include "query/filter/regex.h"

static const char *const kind_names[] = {"request", "gc", "blocked", "activity", "exception", "event"};

void tl_rule_free(TlRule *rule)
{
    g_free(rule->text);
    g_free(rule->subject);
    g_free(rule);
}

const char *tl_rule_get_providers(const TlRule *rule)
{
    switch (rule->kind) {
    case TL_RULE_REQUEST:
        return "Microsoft.AspNetCore.Hosting:0:4";
    case TL_RULE_GC:
        return "Microsoft-Windows-DotNETRuntime:0x1:4";
    case TL_RULE_EXCEPTION:
        return "Microsoft-Windows-DotNETRuntime:0x8000:2";
    default:
        return NULL;
    }
}

static gboolean parse_threshold(const char *text, gint64 *threshold, GError **error)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"", 1e6}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 60e9}};
    char *end;
    double number = g_ascii_strtod(text, &end);
    gboolean has_digits = end > text;
    end += strspn(end, " ");
    for (guint i = 0; has_digits && i < G_N_ELEMENTS(units); i++) {
        double ns = number * units[i].ns;
        if (g_ascii_strcasecmp(end, units[i].name) == 0 && ns >= 1 && ns <= TL_MAX_SECONDS * TL_NS_PER_SECOND) {
            *threshold = (gint64)ns;
            return TRUE;
        }
    }
    return tl_fail(error, TL_ERROR_USAGE, _("a time such as 200ms or 1.5s must follow “>”"));
}

static gboolean check_regex(const char *pattern, GError **error)
{
    g_autoptr(TlRegex) regex = tl_regex_new(pattern, TL_INPUT_PATTERN, NULL, error);
    return regex != NULL;
}

static gboolean parse_duration_rule(TlRule *rule, const char *rest, GError **error)
{
    const char *sign = strrchr(rest, '>');
    if (sign == NULL)
        return tl_fail(error, TL_ERROR_USAGE,
                       _("it needs a time, as in “%s>200ms”. Quote it, or the shell takes the “>”"), rule->text);
    gboolean named = *rest == ':' && sign > rest + 1;
    if (rule->kind == TL_RULE_ACTIVITY && !named)
        return tl_fail(error, TL_ERROR_USAGE, _("it needs a name, as in “activity:Order>100ms”"));
    if (sign != rest && (!named || rule->kind < TL_RULE_BLOCKED))
        return tl_fail(error, TL_ERROR_USAGE, _("“>” must follow “%s”"), kind_names[rule->kind]);
    rule->subject = named ? g_strstrip(g_strndup(rest + 1, (gsize)(sign - rest - 1))) : NULL;
    return (rule->kind != TL_RULE_BLOCKED || !named || check_regex(rule->subject, error)) &&
           parse_threshold(sign + 1, &rule->threshold, error);
}

static gboolean parse_query(TlRule *rule, const char *query, GError **error)
{
    /* A name alone is any event of that name. */
    gboolean is_name = g_regex_match_simple("^[\\w./-]+$", query, 0, 0);
    rule->subject = is_name ? g_strconcat(query, "::Provider Exists", NULL) : g_strdup(query);
    g_autoptr(TlQueryNode) syntax = tl_query_parse(&(TlInput){TL_INPUT_WHERE, rule->subject}, error);
    return syntax != NULL;
}

static gboolean parse_rule(TlRule *rule, GError **error)
{
    gsize length = strcspn(rule->text, " :>~");
    while (rule->kind < G_N_ELEMENTS(kind_names) &&
           (length != strlen(kind_names[rule->kind]) ||
            g_ascii_strncasecmp(rule->text, kind_names[rule->kind], length) != 0))
        rule->kind++;
    const char *rest = rule->text + length + strspn(rule->text + length, " ");
    if (rule->kind <= TL_RULE_ACTIVITY)
        return parse_duration_rule(rule, rest, error);
    if (rule->kind == TL_RULE_EXCEPTION && *rest == '~') {
        rule->subject = g_strchug(g_strdup(rest + 1));
        return check_regex(rule->subject, error);
    }
    if (rule->kind == TL_RULE_EVENT && *rest == ':')
        return parse_query(rule, rest + 1 + strspn(rest + 1, " "), error);
    return tl_fail(error, TL_ERROR_USAGE,
                   _("the rules are request>5000ms, gc>200ms, blocked>1000ms, activity:NAME>100ms, exception~REGEX and "
                     "event:QUERY"));
}

TlRule *tl_rule_parse(const char *text, GError **error)
{
    g_autoptr(TlRule) rule = g_new0(TlRule, 1);
    rule->text = g_strstrip(g_utf8_make_valid(text, -1));
    if (parse_rule(rule, error))
        return g_steal_pointer(&rule);
    g_prefix_error(error, _("Stop rule “%s”: "), rule->text);
    return NULL;
}
