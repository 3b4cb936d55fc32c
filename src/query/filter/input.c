#include "query/filter/input.h"

#include "base/text.h"

#include <math.h>

#define QUOTED_CHARACTERS 60

static const char *const box_names[] = {
    [TL_INPUT_NONE] = N_("Input"),
    [TL_INPUT_TYPE] = N_("Event Types"),
    [TL_INPUT_PROCESS] = N_("Process Filter"),
    [TL_INPUT_TEXT] = N_("Text Filter"),
    [TL_INPUT_WHERE] = N_("Query"),
    [TL_INPUT_START] = N_("Start"),
    [TL_INPUT_END] = N_("End"),
    [TL_INPUT_ACTIVITY] = N_("Activity"),
    [TL_INPUT_COLUMNS] = N_("Columns"),
    [TL_INPUT_SORT] = N_("Sort"),
    [TL_INPUT_GROUP] = N_("Group By"),
    [TL_INPUT_MEASURE] = N_("Measure"),
    [TL_INPUT_FIND] = N_("Find"),
    [TL_INPUT_PATTERN] = N_("Pattern"),
};

static guint count_characters(const char *text, gsize size)
{
    guint count = 0;
    for (gsize i = 0; i < size && text[i] != '\0'; i++)
        count += ((guint8)text[i] & 0xc0) != 0x80;
    return count;
}

/* The text, or of a long one the part round character `near`. */
static char *dup_excerpt(const char *text, guint near)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    glong length = g_utf8_strlen(valid, -1);
    glong end = MIN(length, MAX((glong)near + QUOTED_CHARACTERS / 2, QUOTED_CHARACTERS));
    glong start = MAX(0, end - QUOTED_CHARACTERS);
    g_autofree char *part = g_utf8_substring(valid, start, end);
    GString *out = g_string_new(start > 0 ? "…" : "");
    tl_text_append_visible(out, part, -1);
    g_string_append(out, end < length ? "…" : "");
    return g_string_free(out, FALSE);
}

gboolean tl_input_fail(const TlInput *input, gsize at, gsize size, GError **error, const char *reason, ...)
{
    va_list arguments;
    va_start(arguments, reason);
    g_autofree char *why = g_strdup_vprintf(reason, arguments);
    va_end(arguments);

    if (input->whole != NULL)
        return tl_input_fail(input->whole, input->at, input->size, error, "%s", why);
    TlInputPlace place = {input->box, count_characters(input->text, at), count_characters(input->text, at + size)};
    if (input->place != NULL)
        *input->place = place;
    g_autofree char *excerpt = dup_excerpt(input->text, place.start);
    return tl_fail(error, TL_ERROR_USAGE, _("%s, at character %u of “%s”: %s"), _(box_names[input->box]),
                   place.start + 1, excerpt, why);
}

gboolean tl_input_check_encoding(const TlInput *input, GError **error)
{
    const char *end;
    return g_utf8_validate(input->text, -1, &end) ||
           tl_input_fail(input, (gsize)(end - input->text), 1, error, _("this is not UTF-8 text"));
}

char tl_input_get_ascii_form(gunichar character)
{
    if (character < 0x80)
        return (char)character;
    if (g_utf8_strchr("“”„‟«»", -1, character) != NULL)
        return '"';
    if (g_utf8_strchr("‘’‚‛", -1, character) != NULL)
        return '\'';
    if (g_utf8_strchr("‐‑‒–—―−", -1, character) != NULL)
        return '-';
    return g_unichar_isspace(character) ? ' ' : '\0';
}

/* The ASCII form of the first character of text that may be invalid UTF-8. */
static char peek_ascii(const char *text)
{
    return tl_input_get_ascii_form((guint8)*text < 0x80 ? (guint8)*text : g_utf8_get_char_validated(text, -1));
}

gsize tl_input_measure_space(const char *text)
{
    const char *at = text;
    while (g_ascii_isspace(peek_ascii(at)))
        at = g_utf8_next_char(at);
    return (gsize)(at - text);
}

gboolean tl_input_is_blank(const char *text)
{
    return text == NULL || text[tl_input_measure_space(text)] == '\0';
}

gboolean tl_input_is_quote(const char *text)
{
    return peek_ascii(text) == '"' || peek_ascii(text) == '\'';
}

static char unescape(char letter, char quote)
{
    switch (letter) {
    case 'n':
        return '\n';
    case 'r':
        return '\r';
    case 't':
        return '\t';
    default:
        return letter == quote || letter == '\\' ? letter : '\0';
    }
}

/* Whether what follows the quote at `quote` can follow a name or value. */
static gboolean may_close(const char *quote)
{
    const char *next = g_utf8_next_char(quote);
    next += tl_input_measure_space(next);
    return strchr(")],", *next) != NULL || g_str_has_prefix(next, "&&") || g_str_has_prefix(next, "||");
}

/* The first quote of the same kind that is not escaped, unless only another one ends the value in a sensible place: the
 * quote after a path's last backslash, or a typographic one after a plain opening quote. NULL if there is none. */
static const char *find_closing_quote(const char *opening)
{
    char quote = peek_ascii(opening);
    const char *first = g_utf8_next_char(opening), *strict = first;
    while (*strict != '\0' && (*opening == quote ? *strict : peek_ascii(strict)) != quote)
        strict += *strict == '\\' && strict[1] != '\0' ? 2 : 1;
    if (*strict != '\0' && may_close(strict))
        return strict;
    gboolean is_apostrophe = *strict != '\0' && *strict != quote && g_ascii_isalpha(*g_utf8_next_char(strict));
    for (const char *at = first; *at != '\0' && (at != strict || is_apostrophe); at++)
        if (peek_ascii(at) == quote && may_close(at))
            return at;
    return *strict != '\0' ? strict : NULL;
}

/* Whether the text starts with a drive, or has a backslash that begins no escape. */
static gboolean has_path_backslash(const char *text, char quote)
{
    if (g_ascii_isalpha(text[0]) && g_str_has_prefix(text + 1, ":\\") && g_ascii_isalpha(text[3]) &&
        g_ascii_isalpha(text[4]))
        return TRUE;
    for (const char *at = strchr(text, '\\'); at != NULL; at = strchr(at + 2, '\\'))
        if (unescape(at[1], quote) == '\0')
            return TRUE;
    return FALSE;
}

char *tl_input_read_quoted(const TlInput *input, gsize *at, char **verbatim, GError **error)
{
    const char *opening = input->text + *at, *first = g_utf8_next_char(opening), *closing = find_closing_quote(opening);
    if (closing == NULL) {
        tl_input_fail(input, *at, strlen(opening), error, _("the closing quote is missing"));
        return NULL;
    }
    *at = (gsize)(g_utf8_next_char(closing) - input->text);

    char quote = peek_ascii(opening);
    g_autofree char *inside = g_strndup(first, (gsize)(closing - first));
    gboolean is_path = has_path_backslash(inside, quote);
    gboolean is_share =
        is_path && g_regex_match_simple("^\\\\\\\\([\\w.$-]{2,}|[?.])\\\\[^\\\\]", inside, G_REGEX_RAW, 0);
    GString *out = g_string_new(is_share ? "\\" : "");
    for (const char *next = inside; *next != '\0'; next++) {
        gboolean escaped = *next == '\\' && unescape(next[1], quote) != '\0' && !(is_path && g_ascii_isalpha(next[1]));
        g_string_append_c(out, escaped ? unescape(*++next, quote) : *next);
    }
    if (verbatim != NULL)
        *verbatim = g_steal_pointer(&inside);
    return g_string_free(out, FALSE);
}

static gboolean ends_name(const char *text, const char *stops)
{
    return strchr(stops, *text) != NULL || tl_input_measure_space(text) > 0 || g_str_has_prefix(text, "::");
}

char *tl_input_read_name(const TlInput *input, gsize *at, const char *stops, GError **error)
{
    static const char *const spaced[] = {"Event Name", "Time MSec", "Process Name"};
    const char *text = input->text + *at;
    if (tl_input_is_quote(text))
        return tl_input_read_quoted(input, at, NULL, error);

    gsize size = 0;
    for (guint i = 0; i < G_N_ELEMENTS(spaced); i++)
        if (strncmp(text, spaced[i], strlen(spaced[i])) == 0 && ends_name(text + strlen(spaced[i]), stops))
            size = strlen(spaced[i]);
    while (!ends_name(text + size, stops))
        size++;
    *at += size;
    return g_strndup(text, size);
}

static gboolean parse_hex(const char *digits, long double *number)
{
    guint64 value = 0;
    for (const char *at = digits; *at != '\0'; at++) {
        if (!g_ascii_isxdigit(*at) || value >> 60 != 0)
            return FALSE;
        value = value << 4 | (guint)g_ascii_xdigit_value(*at);
    }
    *number = value;
    return *digits != '\0';
}

static gboolean parse_decimal(const char *text, long double *number)
{
    static const char digits[] = "0123456789";
    char plain[400];
    gsize size = strspn(text, digits);
    if (strlen(text) >= sizeof plain || (size == 0 && !(text[0] == '.' && g_ascii_isdigit(text[1]))))
        return FALSE;

    /* A comma counts only between groups of three, so that 1,5 is refused and not taken for 15. */
    const char *at = text + size;
    memcpy(plain, text, size);
    for (gboolean grouped = size <= 3; grouped && *at == ',' && strspn(at + 1, digits) == 3; at += 4, size += 3)
        memcpy(plain + size, at + 1, 3);
    g_strlcpy(plain + size, at, sizeof plain - size);

    guint64 whole;
    if (*at == '\0' && g_ascii_string_to_unsigned(plain, 10, 0, G_MAXUINT64, &whole, NULL)) {
        *number = whole;
        return TRUE;
    }
    char *end;
    *number = g_ascii_strtod(plain, &end);
    return *end == '\0' && isfinite(*number);
}

gboolean tl_input_parse_number(const char *text, long double *number)
{
    gboolean negative = peek_ascii(text) == '-';
    if (negative || *text == '+')
        text = g_utf8_next_char(text);
    if (!(g_ascii_strncasecmp(text, "0x", 2) == 0 ? parse_hex(text + 2, number) : parse_decimal(text, number)))
        return FALSE;
    if (negative)
        *number = -*number;
    return TRUE;
}

void tl_input_append_quoted(GString *out, const char *text)
{
    static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    g_string_append_c(out, '"');
    for (; *text != '\0'; text++) {
        const char *found = strchr(special, *text);
        if (found != NULL)
            g_string_append_c(out, '\\');
        g_string_append_c(out, found != NULL ? letters[found - special] : *text);
    }
    g_string_append_c(out, '"');
}

void tl_input_append_name(GString *out, const char *name)
{
    gboolean plain = *name != '\0';
    for (const char *at = name; plain && *at != '\0'; at++)
        plain = g_ascii_isalnum(*at) || *at == '_' || *at == '.' || ((guint8)*at >= 0x80 && peek_ascii(at) == '\0');
    if (plain && g_ascii_strcasecmp(name, "desc") != 0 && g_ascii_strcasecmp(name, "asc") != 0)
        g_string_append(out, name);
    else
        tl_input_append_quoted(out, name);
}
