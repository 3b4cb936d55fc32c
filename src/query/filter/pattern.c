#include "query/filter/pattern.h"

#include <pcre2.h>

#define SHORTEST_BRACKETED_WORD 4

/* These are tried on an alternative whose escaped punctuation has been blanked out. */

/* \d+, [a-z]+, [\w.], \Q…\E, \p{L} and \x{e9} */
#define ONLY_IN_REGEX "\\\\[dDsSwWhnrt][*+?{]|\\[[^]]+\\][*+?{]|\\[[^]]*\\\\[^]]*\\]|\\\\Q.*\\\\E|\\\\[pPx]\\{"

/* A backslash before the name of a folder or file. Escapes such as \b, \d and \n are left out, because they often stand
 * before a word, and read as escapes they seldom find anything by mistake. */
#define PATH_SEPARATOR                                                                                                 \
    "\\\\(?![bBdsWAnrt]|x[[:xdigit:]]{2}|[wSD][[:alpha:]]{0,2}\\b|[pP][A-Z])[[:alpha:]]{3}|\\\\x(64|86)\\b|\\\\[1-9]"  \
    "\\d"

/* A path, C++, Byte[], Main() and items[0] */
#define ONLY_IN_TEXT PATH_SEPARATOR "|(?<!\\\\)[[:alnum:]]\\+\\+|\\[,*\\](?![^[]*\\])|\\(\\)|\\[\\d\\]"

/* \d alone is not meant to find \drivers. */
#define ENDS_IN_ESCAPE "\\\\[dDsSwWbBnrtzZ]\\$?$"

static gboolean has(const char *text, const char *regex)
{
    return g_regex_match_simple(regex, text, G_REGEX_DOTALL, 0);
}

static char *dup_replaced(const char *text, const char *regex, const char *replacement)
{
    g_autoptr(GRegex) compiled = g_regex_new(regex, G_REGEX_DOTALL, 0, NULL);
    return g_regex_replace(compiled, text, -1, 0, replacement, 0, NULL);
}

static gboolean compiles(const char *regex)
{
    int fault;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)regex, PCRE2_ZERO_TERMINATED, PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C,
                                     &fault, &offset, NULL);
    pcre2_code_free(code);
    return code != NULL;
}

/* The size of the escape, character class or character at `at`. The [] of Byte[] counts as a class. */
static gsize measure_item(const char *at)
{
    if (*at == '\\' && at[1] != '\0')
        return (gsize)(g_utf8_next_char(at + 1) - at);
    if (*at == '[') {
        const char *end = at + (at[1] == '^' && at[2] != '\0' ? 3 : 1);
        while (*end != '\0' && *end != ']')
            end += *end == '\\' && end[1] != '\0' ? 2 : 1;
        if (*end == ']')
            return (gsize)(end + 1 - at);
    }
    return (gsize)(g_utf8_next_char(at) - at);
}

/* Up to the first | outside brackets. `balanced` says whether all brackets before it pair up. */
static gsize measure_alternative(const char *text, gboolean *balanced)
{
    const char *at = text;
    int depth = 0;
    *balanced = TRUE;
    for (; *at != '\0' && (*at != '|' || depth > 0); at += measure_item(at)) {
        depth += (*at == '(') - (*at == ')');
        if (depth < 0 || (*at == '[' && measure_item(at) == 1))
            *balanced = FALSE;
    }
    *balanced = *balanced && depth == 0;
    return (gsize)(at - text);
}

/* [Error] and [kernel.kallsyms] are words, since people write the letters of a class in order, as in [aeiou]. */
static gboolean has_bracketed_word(const char *text)
{
    for (const char *open = strchr(text, '['); open != NULL; open = strchr(open + 1, '[')) {
        const char *at = open + 1;
        gboolean in_order = TRUE;
        for (; g_ascii_isalpha(*at); at++)
            in_order = in_order && (at == open + 1 || g_ascii_tolower(at[-1]) <= g_ascii_tolower(*at));
        if (!in_order && at - (open + 1) >= SHORTEST_BRACKETED_WORD && strchr(at, ']') != NULL)
            return TRUE;
    }
    return FALSE;
}

static gboolean is_wildcard(const char *at)
{
    return at[0] == '.' && (at[1] == '*' || at[1] == '+');
}

/* The size of a simple (a|b) at `at`, or 0. */
static gsize measure_choice(const char *at)
{
    gsize inside = *at == '(' ? strcspn(at + 1, "()[]\\*+?{") : 0;
    return inside > 0 && at[1 + inside] == ')' && memchr(at + 1, '|', inside) != NULL ? inside + 2 : 0;
}

static char *dup_plain_reading(const char *text)
{
    /* In C:\Windows\.*\.dll the last backslash is an escape, and in C:\src\.git it is not. */
    gboolean may_escape_dots = has(text, "\\\\[[:alnum:]]|\\.[*+]");
    GString *out = g_string_new(NULL);
    for (const char *at = text; *at != '\0'; at++) {
        gsize kept = is_wildcard(at) ? 2 : at == text && *at == '^' ? 1 : measure_choice(at);
        if (kept > 0) {
            g_string_append_len(out, at, (gssize)kept);
            at += kept - 1;
        } else if (at[0] == '$' && at[1] == '\0') {
            /* The names of shares and machine accounts end in a dollar sign. */
            g_string_append(out, *text == '^' ? "$" : "(\\$|$)");
        } else if (at[0] == '\\' && at[1] == '\\') {
            /* The kernel writes \\server\share with one backslash, and JSON doubles them all. */
            g_string_append(out, "\\\\\\\\?");
            at++;
        } else if (at[0] == '\\' && at[1] == '.' && !is_wildcard(at + 1) && may_escape_dots) {
            g_string_append(out, "\\\\?");
        } else {
            if (strchr("\\^$.|?*+()[]{}", *at) != NULL)
                g_string_append_c(out, '\\');
            g_string_append_c(out, *at);
        }
    }
    return g_string_free(out, FALSE);
}

static char *dup_regex_reading(const char *text, TlInputBox box)
{
    return box == TL_INPUT_PROCESS ? dup_replaced(text, "(?<![\\\\?])\\((\\d+)\\)", "\\\\(\\1\\\\)") : g_strdup(text);
}

/* FALSE if the alternative is a faulty regular expression. */
static gboolean append_readings(GString *out, const char *text, gboolean balanced, TlInputBox box)
{
    g_autofree char *unescaped = dup_replaced(text, "\\\\[^[:alnum:]]", "  ");
    g_autofree char *regex = dup_regex_reading(text, box), *plain = dup_plain_reading(text);
    gboolean is_valid = compiles(text);
    if (has(unescaped, ONLY_IN_REGEX)) {
        g_string_append(out, regex);
        return is_valid;
    }
    if (!is_valid) {
        /* A leading * is a shell's wildcard, which as plain text would silently find nothing. */
        g_string_append(out, plain);
        return *text != '*' && (balanced || has(unescaped, PATH_SEPARATOR));
    }
    if (has(unescaped, ONLY_IN_TEXT) || has_bracketed_word(unescaped))
        g_string_append(out, plain);
    else if (has(unescaped, ENDS_IN_ESCAPE) || !has(text, "[\\\\([{?$]|(?<!\\.)[*+]|.\\^") || g_str_equal(regex, plain))
        g_string_append(out, regex);
    else
        g_string_append_printf(out, "%s|%s", regex, plain);
    return TRUE;
}

/* NULL if it must be compiled as typed. */
static char *dup_all_readings(const char *text, TlInputBox box)
{
    /* Options such as (?-i) reach across alternatives. */
    if (has(text, "(?<!\\\\)\\(\\?|^\\(\\*[A-Z]"))
        return compiles(text) ? dup_regex_reading(text, box) : NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    for (const char *at = text;; at++) {
        gboolean balanced;
        gsize size = measure_alternative(at, &balanced);
        g_autofree char *alternative = g_strndup(at, size);
        if (!append_readings(out, alternative, balanced, box))
            return NULL;
        at += size;
        if (*at == '\0')
            return g_string_free(g_steal_pointer(&out), FALSE);
        g_string_append_c(out, '|');
    }
}

char *tl_pattern_dup_trimmed(const char *typed)
{
    g_autofree char *trimmed =
        dup_replaced(typed, "^(?:(?! )[\\r\\n\\p{Zs}\\p{Cf}])+|(?:(?! )[\\r\\n\\p{Zs}\\p{Cf}])+\\z", "");
    return dup_replaced(*trimmed != '\0' ? trimmed : typed,
                        "^(?|[“”„«]([^“”„«»]+)[“”»]|[‘‚]([^‘]+)[’‘]|\"((?:[A-Za-z]:|\\\\)\\\\[^\"]*)\")\\z", "\\1");
}

char *tl_pattern_dup_regex(const char *typed, TlInputBox box)
{
    g_autofree char *trimmed = g_utf8_validate(typed, -1, NULL) ? tl_pattern_dup_trimmed(typed) : NULL;
    g_autofree char *regex = trimmed != NULL ? dup_all_readings(trimmed, box) : NULL;
    return regex != NULL ? tl_pattern_dup_with_ascii_forms(regex) : g_strdup(typed);
}

char *tl_pattern_dup_with_ascii_forms(const char *regex)
{
    if (strstr(regex, "\\Q") != NULL && strstr(regex, "\\E") != NULL)
        return g_strdup(regex);
    GString *out = g_string_new(NULL);
    for (const char *at = regex; *at != '\0'; at += measure_item(at)) {
        gunichar character = g_utf8_get_char(at);
        char ascii = tl_input_get_ascii_form(character);
        int size = (int)measure_item(at);
        if (character >= 0x80 && ascii != '\0')
            g_string_append_printf(out, "[%.*s%c]", size, at, ascii);
        else if (g_unichar_type(character) == G_UNICODE_FORMAT && strspn(at + size, "*+?{") == 0)
            g_string_append_printf(out, "%.*s?", size, at);
        else
            g_string_append_len(out, at, size);
    }
    return g_string_free(out, FALSE);
}
