#include "analysis/stacks/patterns.h"

#include "analysis/stacks/samples.h"
#include "query/filter/input.h"
#include "query/filter/pattern.h"

#define MAX_REQUIRED 32

typedef struct {
    GRegex *regex;
    char *text;
    char *group; /* its template; empty for a shield */
    gboolean is_entry;
    gboolean is_anchored;
    gboolean is_framework;
    gboolean sees_wakers; /* it mentions their frames; any other is about the waiting thread alone */
} Pattern;

struct TlStackPatterns {
    GArray *lists[TL_N_PATTERN_BOXES]; /* Pattern */
    double fold_percent;
};

static const char *const box_names[TL_N_PATTERN_BOXES] = {"GroupPats", "Fold%", "FoldPats", "IncPats", "ExcPats"};

const char *const tl_stack_group_presets[] = {
    "[no grouping]",
    ("[Just My App] " TL_FRAMEWORK_PATTERN "=>OTHER"),
    "[group module entries] {%}!=>module $1",
    "[group modules] {%}!->module $1",
    "[group full path module entries] {*}!=>module $1",
    "[group class entries] {%!*}.%(=>class $1;{%!*}::=>class $1",
    "[group classes] {%!*}.%(->class $1;{%!*}::->class $1",
    "[merge threads] ^Thread (->Threads",
    NULL,
};

static void clear_pattern(gpointer data)
{
    Pattern *pattern = data;
    g_clear_pointer(&pattern->regex, g_regex_unref);
    g_free(pattern->text);
    g_free(pattern->group);
}

static void append_literal(GString *out, char c)
{
    if (c == ';')
        g_string_append(out, "\\x3b");
    else if (strchr("\\^$.|?*+()[]{}>", c) != NULL)
        g_string_append_c(g_string_append_c(out, '\\'), c);
    else if (g_ascii_iscntrl(c))
        g_string_append_printf(out, "\\x%02x", c);
    else
        g_string_append_c(out, c);
}

static char *dup_regex(const char *text)
{
    if (*text == '@')
        return g_strdup(text + 1);
    /* The stock groupings must capture all of libglib-2.0 or libstdc++. What they match is the same either way. */
    const char *module = g_str_has_prefix(text, "{%}!") || g_str_has_prefix(text, "{%!") ? text + 1 : NULL;
    GString *out = g_string_new(NULL);
    for (; *text != '\0'; text++) {
        if (*text == '*')
            g_string_append(out, ".*");
        else if (*text == '%')
            g_string_append(out, text == module ? "[\\w.?+-]*" : "[\\w.?]*");
        else if (*text == '{' || *text == '}')
            g_string_append_c(out, *text == '{' ? '(' : ')');
        else if (*text == '^' || *text == '|')
            g_string_append_c(out, *text);
        else
            append_literal(out, *text);
    }
    return g_string_free(out, FALSE);
}

static void split_group(Pattern *pattern)
{
    char *arrow = strstr(pattern->text, "=>");
    pattern->is_entry = arrow != NULL;
    if (arrow == NULL)
        arrow = strstr(pattern->text, "->");
    pattern->group = arrow != NULL ? g_strstrip(g_strdup(arrow + 2)) : g_strdup("$&");
    if (arrow != NULL)
        *arrow = '\0';
}

static gboolean compile(Pattern *pattern, TlPatternBox box, GError **error)
{
    g_autofree char *trimmed = tl_pattern_dup_trimmed(pattern->text);
    g_autofree char *upper = g_ascii_strup(trimmed, -1);
    pattern->sees_wakers = strstr(upper, "READIED") != NULL;
    pattern->is_framework = g_ascii_strcasecmp(trimmed, TL_FRAMEWORK_PATTERN) == 0;
    g_autofree char *exact = dup_regex(pattern->is_framework ? "*" : trimmed);
    g_autofree char *source = tl_pattern_dup_with_ascii_forms(exact);
    g_autoptr(GError) fault = NULL;
    pattern->is_anchored = strchr(pattern->text, '^') != NULL;
    pattern->regex = g_regex_new(source, G_REGEX_CASELESS | G_REGEX_DOTALL | G_REGEX_OPTIMIZE, 0, &fault);
    if (pattern->regex == NULL && pattern->text[0] == '@')
        return tl_fail(error, TL_ERROR_USAGE, "%s: %s", box_names[box], fault->message);
    if (pattern->regex == NULL)
        return tl_fail(error, TL_ERROR_USAGE, _("%s: the braces of “%s” do not pair up"), box_names[box],
                       pattern->text);
    for (const char *at = pattern->group; at != NULL && *at != '\0'; at++)
        if (at[0] == '$' && g_ascii_isdigit(at[1]) && at[1] - '0' > g_regex_get_capture_count(pattern->regex))
            return tl_fail(error, TL_ERROR_USAGE, _("%s: “%s” captures nothing for $%c"), box_names[box], pattern->text,
                           at[1]);
    return TRUE;
}

static const char *skip_label(const char *text)
{
    while (g_ascii_isspace(*text))
        text++;
    return *text == '[' && strchr(text, ']') != NULL ? strchr(text, ']') + 1 : text;
}

static gboolean parse_box(TlStackPatterns *patterns, TlPatternBox box, const char *text, GError **error)
{
    if (!g_utf8_validate(text, -1, NULL))
        return tl_fail(error, TL_ERROR_USAGE, _("%s: the text is not UTF-8"), box_names[box]);
    if (box == TL_PATTERNS_FOLD_PERCENT) {
        g_autofree char *bare = g_strstrip(g_strdelimit(g_strdup(text), "%", ' '));
        long double number;
        if (!tl_input_parse_number(bare, &number) || !(number >= 0 && number <= 100))
            return tl_fail(error, TL_ERROR_USAGE, _("%s: “%s” is no number from 0 to 100"), box_names[box], text);
        patterns->fold_percent = (double)number;
        return TRUE;
    }
    GArray *list = patterns->lists[box];
    g_auto(GStrv) parts = g_strsplit(box == TL_PATTERNS_GROUP ? skip_label(text) : text, ";", -1);
    for (char **part = parts; *part != NULL; part++) {
        if (*g_strstrip(*part) == '\0')
            continue;
        g_array_append_vals(list, &(Pattern){.text = g_strdup(*part)}, 1);
        Pattern *pattern = &g_array_index(list, Pattern, list->len - 1);
        if (box == TL_PATTERNS_GROUP)
            split_group(pattern);
        if (!compile(pattern, box, error))
            return FALSE;
    }
    return box != TL_PATTERNS_INCLUDE || list->len <= MAX_REQUIRED ||
           tl_fail(error, TL_ERROR_USAGE, _("%s: at most %d patterns can be required; join alternatives with |"),
                   box_names[box], MAX_REQUIRED);
}

TlStackPatterns *tl_stack_patterns_new(const char *const texts[TL_N_PATTERN_BOXES], TlPatternBox *culprit,
                                       GError **error)
{
    g_autoptr(TlStackPatterns) patterns = g_atomic_rc_box_new0(TlStackPatterns);
    for (TlPatternBox box = 0; box < TL_N_PATTERN_BOXES; box++) {
        patterns->lists[box] = g_array_new(FALSE, FALSE, sizeof(Pattern));
        g_array_set_clear_func(patterns->lists[box], clear_pattern);
        if (!tl_input_is_blank(texts[box]) && !parse_box(patterns, box, texts[box], error)) {
            if (culprit != NULL)
                *culprit = box;
            return NULL;
        }
    }
    return g_steal_pointer(&patterns);
}

static void clear_patterns(gpointer data)
{
    TlStackPatterns *patterns = data;
    for (TlPatternBox box = 0; box < TL_N_PATTERN_BOXES; box++)
        g_clear_pointer(&patterns->lists[box], g_array_unref);
}

void tl_stack_patterns_unref(TlStackPatterns *patterns)
{
    if (patterns != NULL)
        g_atomic_rc_box_release_full(patterns, clear_patterns);
}

double tl_stack_patterns_get_fold_percent(const TlStackPatterns *patterns)
{
    return patterns->fold_percent;
}

guint32 tl_stack_patterns_get_required(const TlStackPatterns *patterns)
{
    return (guint32)((G_GUINT64_CONSTANT(1) << patterns->lists[TL_PATTERNS_INCLUDE]->len) - 1);
}

typedef struct {
    const char *name;
    const char *full_name;
    gboolean is_framework;
    const Pattern *gave_up;
} Subject;

/* NULL if it does not match. ^ is the start of the name with or without its folder. In a comparison, a thread's
 * name is not part of its full name, and both are tried. */
static GMatchInfo *match(const Pattern *pattern, Subject *subject)
{
    if ((pattern->is_framework && !subject->is_framework) ||
        (!pattern->sees_wakers && g_str_has_suffix(subject->name, TL_STACK_WAKER_SUFFIX)))
        return NULL;
    const char *texts[] = {subject->full_name, subject->name};
    gboolean tries_name = subject->name != subject->full_name &&
                          (pattern->is_anchored || !g_str_has_suffix(subject->full_name, subject->name));
    guint n_texts = tries_name ? 2 : 1;
    for (guint i = 0; i < n_texts && subject->gave_up == NULL; i++) {
        g_autoptr(GMatchInfo) info = NULL;
        g_autoptr(GError) fault = NULL;
        if (g_regex_match_full(pattern->regex, texts[i], -1, 0, 0, &info, &fault))
            return g_steal_pointer(&info);
        if (fault != NULL)
            subject->gave_up = pattern;
    }
    return NULL;
}

/* A bit for each pattern that matches; later ones share the last. */
static guint32 match_list(const GArray *list, Subject *subject)
{
    guint32 bits = 0;
    for (guint i = 0; i < list->len; i++) {
        g_autoptr(GMatchInfo) info = match(&g_array_index(list, Pattern, i), subject);
        bits |= (guint32)(info != NULL) << MIN(i, MAX_REQUIRED - 1);
    }
    return bits;
}

static char *dup_group(const char *template, const GMatchInfo *info)
{
    GString *out = g_string_new(NULL);
    for (const char *at = template; *at != '\0'; at++) {
        if (at[0] != '$' || (at[1] != '&' && !g_ascii_isdigit(at[1]))) {
            g_string_append_c(out, *at);
            continue;
        }
        at++;
        g_autofree char *raw = g_match_info_fetch(info, *at == '&' ? 0 : *at - '0');
        g_autofree char *captured = g_utf8_make_valid(raw != NULL ? raw : "", -1);
        g_string_append(out, captured);
    }
    return g_string_free(out, out->len == 0);
}

gboolean tl_stack_patterns_match(const TlStackPatterns *patterns, const char *name, const char *full_name,
                                 gboolean is_framework, TlFrameTreatment *treatment, GError **error)
{
    *treatment = (TlFrameTreatment){0};
    Subject subject = {name, full_name, is_framework};
    const GArray *groups = patterns->lists[TL_PATTERNS_GROUP];
    for (guint i = 0; i < groups->len; i++) {
        const Pattern *pattern = &g_array_index(groups, Pattern, i);
        g_autoptr(GMatchInfo) info = match(pattern, &subject);
        if (info == NULL)
            continue;
        char *group = dup_group(pattern->group, info);
        tl_frame_treatment_clear(treatment);
        treatment->group = group;
        if (group == NULL) {
            subject = (Subject){name, full_name, is_framework};
            break;
        }
        treatment->name = pattern->is_entry ? g_strdup_printf("%s <<%s>>", group, name) : g_strdup(group);
        subject.name = subject.full_name = treatment->name;
        /* A plain group's name is put to the later patterns, which can gather groups into larger ones. */
        if (pattern->is_entry)
            break;
    }
    treatment->is_folded = match_list(patterns->lists[TL_PATTERNS_FOLD], &subject) != 0;
    treatment->is_excluded = match_list(patterns->lists[TL_PATTERNS_EXCLUDE], &subject) != 0;
    treatment->included = match_list(patterns->lists[TL_PATTERNS_INCLUDE], &subject);
    return subject.gave_up == NULL ||
           tl_fail(error, TL_ERROR_LIMIT, _("The pattern “%s” takes too much effort to match"), subject.gave_up->text);
}

void tl_frame_treatment_clear(TlFrameTreatment *treatment)
{
    g_clear_pointer(&treatment->group, g_free);
    g_clear_pointer(&treatment->name, g_free);
}

/* Whether the text stands for itself in a pattern. */
static gboolean is_plain(const char *text)
{
    for (const char *at = text; *at != '\0'; at++)
        if (strchr("*%^|{};", *at) != NULL || g_ascii_iscntrl(*at))
            return FALSE;
    return strstr(text, "->") == NULL && strstr(text, "=>") == NULL;
}

static void append_literals(GString *out, const char *text)
{
    for (; *text != '\0'; text++)
        append_literal(out, *text);
}

char *tl_stack_pattern_dup_for_names(const char *const *names)
{
    /* Only a regular expression can say where a name ends, but one that ends in a bracket hardly goes on. */
    gboolean are_plain = TRUE;
    for (const char *const *name = names; *name != NULL; name++)
        are_plain &= is_plain(*name) && (g_str_has_suffix(*name, ")") || g_str_has_suffix(*name, ">>"));
    GString *out = g_string_new(are_plain ? "" : "@");
    for (const char *const *name = names; *name != NULL; name++) {
        g_string_append(out, name == names ? "^" : "|^");
        if (are_plain) {
            g_string_append(out, *name);
        } else {
            append_literals(out, *name);
            g_string_append_c(out, '$');
        }
    }
    return g_string_free(out, FALSE);
}

char *tl_stack_pattern_dup_for_module(const char *module, gboolean grouped)
{
    if (is_plain(module) && !grouped)
        return g_strconcat("^", module, "!", NULL);
    g_autoptr(GString) literal = g_string_new(NULL);
    append_literals(literal, module);
    return grouped ? g_strdup_printf("@(^|<<)%s!|^module %s$", literal->str, literal->str)
                   : g_strconcat("@^", literal->str, "!", NULL);
}

static char *dup_edited(const char *text, const char *before, const char *without, const char *after)
{
    const char *rest = skip_label(text);
    GString *out = g_string_new_len(text, rest - text);
    g_string_append(out, rest != text && out->str[out->len - 1] == ']' ? " " : "");
    gsize start = out->len;
    g_auto(GStrv) parts = g_strsplit(rest, ";", -1);
    g_string_append(out, before != NULL ? before : "");
    for (char **part = parts; *part != NULL; part++)
        if (*g_strstrip(*part) != '\0' && !g_str_equal(*part, without))
            g_string_append(g_string_append(out, out->len > start ? ";" : ""), *part);
    if (after != NULL)
        g_string_append(g_string_append(out, out->len > start ? ";" : ""), after);
    return g_string_free(out, FALSE);
}

char *tl_stack_pattern_dup_added(const char *text, const char *pattern, gboolean in_front)
{
    return dup_edited(text, in_front ? pattern : NULL, pattern, in_front ? NULL : pattern);
}

char *tl_stack_pattern_dup_removed(const char *text, const char *pattern)
{
    return dup_edited(text, NULL, pattern, NULL);
}
