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

gboolean tl_input_is_blank(const char *text)
{
    while (text != NULL && g_ascii_isspace(*text))
        text++;
    return text == NULL || *text == '\0';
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

char *tl_input_read_quoted(const TlInput *input, gsize *at, GError **error)
{
    const char *text = input->text;
    char quote = text[*at];
    g_autoptr(GString) out = g_string_new(NULL);
    gsize i = *at + 1;
    for (; text[i] != quote; i++) {
        if (text[i] == '\0') {
            tl_input_fail(input, *at, i - *at, error, _("the closing quote is missing"));
            return NULL;
        }
        gboolean escaped = text[i] == '\\' && unescape(text[i + 1], quote) != '\0';
        g_string_append_c(out, escaped ? unescape(text[i + 1], quote) : text[i]);
        i += escaped ? 1 : 0;
    }
    *at = i + 1;
    return g_string_free(g_steal_pointer(&out), FALSE);
}

static gboolean ends_name(const char *text, const char *stops)
{
    return strchr(stops, *text) != NULL || g_ascii_isspace(*text) || g_str_has_prefix(text, "::");
}

char *tl_input_read_name(const TlInput *input, gsize *at, const char *stops, GError **error)
{
    static const char *const spaced[] = {"Event Name", "Time MSec", "Process Name"};
    const char *text = input->text + *at;
    if (*text == '"' || *text == '\'')
        return tl_input_read_quoted(input, at, error);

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
    gboolean negative = *text == '-';
    if (negative || *text == '+')
        text++;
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
        plain = g_ascii_isalnum(*at) || *at == '_' || *at == '.' || (guint8)*at >= 0x80;
    if (plain && g_ascii_strcasecmp(name, "desc") != 0 && g_ascii_strcasecmp(name, "asc") != 0)
        g_string_append(out, name);
    else
        tl_input_append_quoted(out, name);
}
