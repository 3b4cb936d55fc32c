#include "base/text.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>
#include <unicode/ucnv.h>

#define REPLACEMENT 0xfffd
#define MAX_DIGITS 20 /* of 64 bits */

static const char hex_digits[] = "0123456789abcdef";

gsize tl_text_length(const guint8 *data, gsize size, guint unit)
{
    if (unit == 1)
        return size > 0 ? strnlen((const char *)data, size) : 0;
    gsize at = 0;
    for (guint64 word; at + 8 <= size; at += 8) {
        memcpy(&word, data + at, 8);
        if (((word - 0x0001000100010001) & ~word & 0x8000800080008000) != 0)
            break;
    }
    while (at + 2 <= size && (data[at] | data[at + 1]) != 0)
        at += 2;
    return at;
}

void tl_text_append_utf16(GString *out, const guint8 *data, gsize size)
{
    char *to = tl_text_reserve(out, size / 2 * 3);
    gsize at = 0;
    /* Four units at a time while they are ASCII and not zero. */
    for (guint64 units; at + sizeof units <= size; at += sizeof units, to += 4) {
        memcpy(&units, data + at, sizeof units);
        units = GUINT64_FROM_LE(units);
        if (((units | (units - 0x0001000100010001)) & 0xff80ff80ff80ff80) != 0)
            break;
        units |= units >> 8;
        memcpy(to, &(guint32){GUINT32_TO_LE((units & 0xffff) | (units >> 16 & 0xffff0000))}, 4);
    }
    for (; at + 2 <= size; at += 2) {
        gunichar unit = data[at] | (gunichar)data[at + 1] << 8;
        if (G_LIKELY(unit - 1 < 0x7f)) {
            *to++ = (char)unit;
            continue;
        }
        if ((unit & 0xfc00) == 0xd800 && at + 4 <= size && (data[at + 3] & 0xfc) == 0xdc) {
            at += 2;
            unit = 0x10000 + ((unit & 0x3ff) << 10) + (data[at] | (gunichar)(data[at + 1] & 3) << 8);
        } else if (unit == 0 || (unit & 0xf800) == 0xd800) {
            unit = REPLACEMENT;
        }
        to += g_unichar_to_utf8(unit, to);
    }
    tl_text_set_end(out, to);
}

char *tl_text_dup_utf16(const guint8 *data, gsize size)
{
    GString *out = g_string_new(NULL);
    tl_text_append_utf16(out, data, size);
    return g_string_free(out, FALSE);
}

void tl_text_append_8bit(GString *out, const guint8 *data, gsize size)
{
    const char *at = (const char *)data;
    while (size > 0) {
        const char *valid_end;
        g_utf8_validate_len(at, size, &valid_end);
        g_string_append_len(out, at, valid_end - at);
        size -= (gsize)(valid_end - at);
        if (size == 0)
            break;
        g_string_append_unichar(out, REPLACEMENT);
        at = valid_end + 1;
        size--;
    }
}

char *tl_text_dup_8bit(const guint8 *data, gsize size)
{
    GString *out = g_string_new(NULL);
    tl_text_append_8bit(out, data, size);
    return g_string_free(out, FALSE);
}

void tl_text_append_escaped_8bit(GString *out, const guint8 *data, gsize size)
{
    if (G_LIKELY(g_utf8_validate_len((const char *)data, size, NULL))) {
        if (size > 0)
            tl_text_append(out, (const char *)data, size);
        return;
    }
    UErrorCode status = U_ZERO_ERROR;
    UConverter *converter = ucnv_open("UTF-8", &status);
    ucnv_setToUCallBack(converter, UCNV_TO_U_CALLBACK_ESCAPE, NULL, NULL, NULL, &status);
    gsize capacity = size * strlen(TL_TEXT_ESCAPE_PREFIX "E9");
    g_autofree char *text = g_malloc(capacity);
    int32_t length =
        ucnv_toAlgorithmic(UCNV_UTF8, converter, text, (int32_t)capacity, (const char *)data, (int32_t)size, &status);
    ucnv_close(converter);
    tl_text_append_8bit(out, (const guint8 *)text, U_SUCCESS(status) ? (gsize)length : 0);
}

/* The control character (C0, DEL or C1) at text[*at], or -1. For C1, which takes two bytes, *at moves on by one. */
static inline int take_control(const char *text, gsize size, gsize *at)
{
    guint8 byte = (guint8)text[*at];
    if (byte < 0x20 || byte == 0x7f)
        return byte;
    if (byte == 0xc2 && *at + 1 < size && (guint8)text[*at + 1] < 0xa0)
        return (guint8)text[++*at];
    return -1;
}

static char *put_control(char *to, int control, const char *numeric_prefix)
{
    if (control == '\n' || control == '\r' || control == '\t')
        return g_stpcpy(to, control == '\n' ? "\\n" : control == '\r' ? "\\r" : "\\t");
    to = g_stpcpy(to, numeric_prefix);
    *to++ = hex_digits[control >> 4];
    *to++ = hex_digits[control & 15];
    return to;
}

gsize tl_text_measure_plain_json(const char *text, gsize size)
{
    static const bool is_special[256] = {['"'] = true, ['\\'] = true, [0x7f] = true, [0xc2] = true};
    gsize at = 0;
    while (at < size && (guint8)text[at] >= ' ' && !is_special[(guint8)text[at]])
        at++;
    return at;
}

void tl_text_append_json(GString *out, const char *text, gssize size)
{
    gsize length = size < 0 ? strlen(text) : (gsize)size;
    char *to = tl_text_reserve(out, length * 6 + 2);
    *to++ = '"';
    gsize plain = tl_text_measure_plain_json(text, length);
    to = mempcpy(to, text, plain);
    for (gsize at = plain; at < length; at++) {
        int control = take_control(text, length, &at);
        if (G_UNLIKELY(control >= 0)) {
            to = put_control(to, control, "\\u00");
            continue;
        }
        if (text[at] == '"' || text[at] == '\\')
            *to++ = '\\';
        *to++ = text[at];
    }
    *to++ = '"';
    tl_text_set_end(out, to);
}

void tl_text_append_visible(GString *out, const char *text, gssize size)
{
    gsize length = size < 0 ? strlen(text) : (gsize)size;
    char *to = tl_text_reserve(out, length * 4);
    for (gsize at = 0; at < length; at++) {
        int control = take_control(text, length, &at);
        if (G_UNLIKELY(control >= 0))
            to = put_control(to, control, "\\x");
        else
            *to++ = text[at];
    }
    tl_text_set_end(out, to);
}

char *tl_text_dup_line(const char *text, glong most)
{
    const char *end = text;
    for (; *end != '\0' && most > 0; most--)
        end = g_utf8_find_next_char(end, NULL);
    GString *out = g_string_new(NULL);
    tl_text_append_visible(out, text, end - text);
    return g_string_free(*end != '\0' ? g_string_append(out, "…") : out, FALSE);
}

char *tl_text_put_digits(char *to, guint64 value, guint count)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324252627282930313233343536373839"
                                "40414243444546474849505152535455565758596061626364656667686970717273747576777879"
                                "8081828384858687888990919293949596979899";
    guint left = count;
    for (; left >= 2; left -= 2, value /= 100)
        memcpy(to + left - 2, pairs + 2 * (value % 100), 2);
    if (left > 0)
        *to = (char)('0' + value % 10);
    return to + count;
}

void tl_text_append_uint(GString *out, guint64 value)
{
    guint count = 1;
    for (guint64 power = 10; count < MAX_DIGITS && value >= power; power *= 10)
        count++;
    tl_text_set_end(out, tl_text_put_digits(tl_text_reserve(out, count), value, count));
}

void tl_text_append_int(GString *out, gint64 value)
{
    if (value < 0)
        g_string_append_c(out, '-');
    tl_text_append_uint(out, value < 0 ? 0 - (guint64)value : (guint64)value);
}

void tl_text_append_address(GString *out, guint64 value)
{
    guint count = (67 - (guint)__builtin_clzll(value | 1)) / 4;
    char *to = mempcpy(tl_text_reserve(out, 2 + count), "0x", 2);
    for (guint i = count; i-- > 0; value >>= 4)
        to[i] = hex_digits[value & 15];
    tl_text_set_end(out, to + count);
}

void tl_text_append_hex(GString *out, const guint8 *data, gsize size)
{
    char *to = tl_text_reserve(out, size * 2);
    for (gsize at = 0; at < size; at++) {
        *to++ = hex_digits[data[at] >> 4];
        *to++ = hex_digits[data[at] & 15];
    }
    tl_text_set_end(out, to);
}

static void append_real(GString *out, double value, gboolean single)
{
    static const char *const formats[2][4] = {{"%.15g", "%.16g", "%.17g"}, {"%.6g", "%.7g", "%.8g", "%.9g"}};
    if (!isfinite(value)) {
        g_string_append(out, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
        return;
    }
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    for (guint i = 0; i < 4 && formats[single][i] != NULL; i++) {
        double back = g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, formats[single][i], value), NULL);
        if (single ? (float)back == (float)value : back == value)
            break;
    }
    g_string_append(out, digits);
}

void tl_text_append_double(GString *out, double value)
{
    append_real(out, value, FALSE);
}

void tl_text_append_float(GString *out, float value)
{
    append_real(out, value, TRUE);
}

char *tl_text_dup_count(guint64 value)
{
    GString *out = g_string_new(NULL);
    tl_text_append_uint(out, value);
    for (gssize at = (gssize)out->len - 3; at > 0; at -= 3)
        g_string_insert_c(out, at, ',');
    return g_string_free(out, FALSE);
}

gboolean tl_text_is_formula(const char *text)
{
    if (text[0] == '\t' || text[0] == '\r')
        return TRUE;
    while (g_ascii_isspace(*text))
        text++;
    if (text[0] != '-' || !g_ascii_isdigit(text[1]))
        return *text == '=' || *text == '+' || *text == '-' || *text == '@';
    text += 1 + strspn(text + 1, "0123456789,.");
    if (g_ascii_tolower(*text) == 'e' && (text[1] == '+' || text[1] == '-' || g_ascii_isdigit(text[1])))
        text += 2 + strspn(text + 2, "0123456789");
    return *text != '\0';
}
