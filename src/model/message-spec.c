#include "model/message-spec.h"

#define MAX_NUMBER 4096
#define MAX_REAL_PRECISION 100

guint tl_message_take_number(const char **text)
{
    guint number = 0;
    for (; g_ascii_isdigit(**text); ++*text)
        number = MIN(number * 10 + (guint)(**text - '0'), MAX_NUMBER);
    return number;
}

const TlValue *tl_message_get_argument(const TlRecord *record, guint index)
{
    if (record->n_values == 0)
        return NULL;
    const TlValue *value = record->values;
    for (; index > 0 && value != tl_record_end(record); index--)
        value = tl_value_next(value);
    return value != tl_record_end(record) ? value : NULL;
}

TlMessageSpec tl_message_spec_take(const char **text)
{
    TlMessageSpec spec = {.precision = -1, .conversion = 's'};
    if (**text != '!')
        return spec;
    const char *at = *text + 1, *end = at + (*at == ' ');
    while (g_ascii_isalnum(*end) || (*end != '\0' && strchr("-+#.*_", *end) != NULL))
        end++;
    if (*end != '!' || end == at)
        return spec;
    *text = end + 1;

    for (; strchr("-0+ #", *at) != NULL; at++) {
        spec.left |= *at == '-';
        spec.zeros |= *at == '0';
        spec.plus |= *at == '+';
        spec.space |= *at == ' ';
        spec.alternate |= *at == '#';
    }
    spec.width = tl_message_take_number(&at);
    if (*at == '.') {
        at++;
        spec.precision = *at == '*' ? -1 : (gint)tl_message_take_number(&at);
    }
    if (*at == 'h')
        spec.narrowed = at[1] == 'h' ? 1 : 2;
    at += strspn(at, "hlwzjtLI3264");
    if (at + 1 == end && strchr("diuxXopcCeEfFgG", *at) != NULL)
        spec.conversion = *at;
    return spec;
}

static void insert_run(GString *out, gsize at, char filler, gsize count)
{
    gsize moved = out->len - at;
    g_string_set_size(out, out->len + count);
    memmove(out->str + at + count, out->str + at, moved);
    memset(out->str + at, filler, count);
}

static void pad(GString *out, const TlMessageSpec *spec, gsize start)
{
    gsize length = spec->width > 0 ? (gsize)g_utf8_strlen(out->str + start, (gssize)(out->len - start)) : 0;
    if (length < spec->width)
        insert_run(out, spec->left ? out->len : start, ' ', spec->width - length);
}

void tl_message_spec_fit_text(GString *out, const TlMessageSpec *spec, gsize start)
{
    if (spec->conversion == 's' && spec->precision >= 0 && g_utf8_strlen(out->str + start, -1) > spec->precision)
        g_string_truncate(out, (gsize)(g_utf8_offset_to_pointer(out->str + start, spec->precision) - out->str));
    pad(out, spec, start);
}

static void append_sign(GString *out, const TlMessageSpec *spec, gboolean negative)
{
    if (negative || spec->plus || spec->space)
        g_string_append_c(out, negative ? '-' : spec->plus ? '+' : ' ');
}

static void fill_with_zeros(GString *out, const TlMessageSpec *spec, gsize start, gsize digits)
{
    if (spec->zeros && !spec->left && out->len - start < spec->width)
        insert_run(out, digits, '0', spec->width - (out->len - start));
}

/* C passes anything narrower than an int as an int. */
static guint get_size(const TlMessageSpec *spec, const TlValue *value)
{
    const TlField *field = value->field;
    if (field->type == TL_FIELD_PTR && value->size == 4)
        return 4;
    if (spec->narrowed != 0)
        return spec->narrowed;
    return field->type <= TL_FIELD_I32 || (field->type >= TL_FIELD_U8 && field->type <= TL_FIELD_U32) ? 4 : 8;
}

static void append_integer(GString *out, const TlMessageSpec *spec, const TlValue *value)
{
    char conversion = spec->conversion;
    guint64 mask = G_MAXUINT64 >> (64 - 8 * get_size(spec, value)), number = value->number & mask;
    guint base = conversion == 'o' ? 8 : strchr("xXp", conversion) != NULL ? 16 : 10;
    gsize start = out->len;
    if (conversion == 'd' || conversion == 'i') {
        gboolean negative = number > mask / 2;
        append_sign(out, spec, negative);
        number = negative ? (0 - number) & mask : number;
    } else if (spec->alternate && number != 0 && base != 10) {
        g_string_append(out, base == 8 ? "0" : conversion == 'x' ? "0x" : "0X");
    }

    const char *alphabet = conversion == 'x' ? "0123456789abcdef" : "0123456789ABCDEF";
    gsize digits = out->len, least = spec->precision >= 0 ? (gsize)spec->precision
                                     : conversion == 'p'  ? 2 * get_size(spec, value)
                                                          : 1;
    for (; number != 0; number /= base)
        g_string_insert_c(out, (gssize)digits, alphabet[number % base]);
    if (out->len - digits < least)
        insert_run(out, digits, '0', least - (out->len - digits));
    if (spec->precision < 0)
        fill_with_zeros(out, spec, start, digits);
}

static void append_real(GString *out, const TlMessageSpec *spec, double real)
{
    char format[16], text[512];
    gint precision = spec->precision >= 0 ? MIN(spec->precision, MAX_REAL_PRECISION) : 6;
    g_snprintf(format, sizeof format, "%%.%d%c", precision, spec->conversion);
    g_ascii_formatd(text, sizeof text, format, real);
    gsize start = out->len;
    append_sign(out, spec, *text == '-');
    gsize digits = out->len;
    g_string_append(out, text + (*text == '-'));
    fill_with_zeros(out, spec, start, digits);
}

gboolean tl_message_spec_append_number(GString *out, const TlMessageSpec *spec, const TlValue *value)
{
    gboolean is_integer = value->kind == TL_VALUE_INT || value->kind == TL_VALUE_UINT || value->kind == TL_VALUE_BOOL;
    gsize start = out->len;
    if (value->kind == TL_VALUE_REAL && strchr("eEfFgG", spec->conversion) != NULL) {
        append_real(out, spec, value->real);
    } else if (is_integer && strchr("diuxXop", spec->conversion) != NULL) {
        append_integer(out, spec, value);
    } else if (is_integer && g_ascii_tolower(spec->conversion) == 'c') {
        gunichar character = value->field->type == TL_FIELD_I8 ? (guint8)value->number : (guint16)value->number;
        g_string_append_unichar(out, character != 0 && g_unichar_validate(character) ? character : 0xfffd);
    } else {
        return FALSE;
    }
    pad(out, spec, start);
    return TRUE;
}
