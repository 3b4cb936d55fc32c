#include "query/events/datum.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "model/value-text.h"
#include "query/filter/input.h"

#include <math.h>

#define SIGN_BIT (G_GUINT64_CONSTANT(1) << 63)
#define DATE_DECIMALS 7

/* The first byte of a key. Those of a descending one are inverted, but for the last. */
enum {
    KEY_NUMBER = 1,
    KEY_NAN,
    KEY_BOOL,
    KEY_TEXT,
    KEY_NONE = 0xff,
};

TlDatum tl_datum_from_value(const TlValue *value, GString *scratch)
{
    if (value == NULL)
        return (TlDatum){0};
    switch (value->kind) {
    case TL_VALUE_INT:
        return (TlDatum){TL_DATUM_INT, .number = value->number, .value = value};
    case TL_VALUE_UINT:
        return (TlDatum){TL_DATUM_UINT, .number = value->number, .value = value};
    case TL_VALUE_BOOL:
        return (TlDatum){TL_DATUM_BOOL, .number = value->number != 0, .value = value};
    case TL_VALUE_REAL:
        return (TlDatum){TL_DATUM_REAL, .real = value->real, .value = value};
    default:
        break;
    }
    g_string_truncate(scratch, 0);
    tl_value_append_text(scratch, value);
    if (value->kind == TL_VALUE_BYTES && value->field->type == TL_FIELD_DECIMAL)
        return (TlDatum){TL_DATUM_REAL, .real = g_ascii_strtod(scratch->str, NULL), .value = value};
    return (TlDatum){TL_DATUM_TEXT, .text = scratch->str, .size = scratch->len, .value = value};
}

TlDatum tl_datum_from_text(const char *text)
{
    return text != NULL ? (TlDatum){TL_DATUM_TEXT, .text = text, .size = strlen(text)} : (TlDatum){0};
}

gboolean tl_datum_get_number(const TlDatum *datum, long double *number)
{
    switch (datum->kind) {
    case TL_DATUM_INT:
    case TL_DATUM_SPAN:
        *number = datum->ns;
        return TRUE;
    case TL_DATUM_UINT:
    case TL_DATUM_BOOL:
        *number = datum->number;
        return TRUE;
    case TL_DATUM_REAL:
        *number = datum->real;
        return TRUE;
    default:
        return FALSE;
    }
}

/* Without regard to where it came from. */
static void append_bare(GString *out, const TlDatum *datum, gboolean exact)
{
    switch (datum->kind) {
    case TL_DATUM_NONE:
        break;
    case TL_DATUM_INT:
        tl_text_append_int(out, (gint64)datum->number);
        break;
    case TL_DATUM_UINT:
        tl_text_append_uint(out, datum->number);
        break;
    case TL_DATUM_BOOL:
        g_string_append(out, datum->number != 0 ? "true" : "false");
        break;
    case TL_DATUM_REAL:
        if (datum->value != NULL && datum->value->field->type == TL_FIELD_F32)
            tl_text_append_float(out, (float)datum->real);
        else
            tl_text_append_double(out, datum->real);
        break;
    case TL_DATUM_SPAN:
        tl_time_append_ms(out, datum->ns, exact ? -1 : 3);
        break;
    case TL_DATUM_DATE:
        tl_time_append_iso(out, datum->ns, datum->offset, exact && datum->ns % 100 != 0 ? 9 : DATE_DECIMALS);
        break;
    case TL_DATUM_TEXT:
        g_string_append_len(out, datum->text, (gssize)datum->size);
        break;
    }
}

void tl_datum_append_text(GString *out, const TlDatum *datum)
{
    if (datum->value != NULL && datum->kind != TL_DATUM_TEXT)
        tl_value_append_text(out, datum->value);
    else
        append_bare(out, datum, FALSE);
}

void tl_datum_append_json(GString *out, const TlDatum *datum)
{
    if (datum->value != NULL && !datum->has_drive) {
        tl_value_append_json(out, datum->value);
    } else if (datum->kind == TL_DATUM_NONE) {
        g_string_append(out, "null");
    } else if (datum->kind == TL_DATUM_TEXT) {
        tl_text_append_json(out, datum->text, (gssize)datum->size);
    } else {
        gboolean quoted = datum->kind == TL_DATUM_DATE || (datum->kind == TL_DATUM_REAL && !isfinite(datum->real));
        g_string_append(out, quoted ? "\"" : "");
        append_bare(out, datum, TRUE);
        g_string_append(out, quoted ? "\"" : "");
    }
}

/* The nearest double, then what a 64-bit integer differs from that, so that all kinds of number share one order. */
void tl_number_append_key(GString *out, long double number)
{
    double nearest = (double)number + 0.0; /* which makes -0 equal to 0 */
    guint64 bits;
    memcpy(&bits, &nearest, sizeof bits);
    bits = GUINT64_TO_BE(bits & SIGN_BIT ? ~bits : bits | SIGN_BIT);
    gboolean wide = fabs(nearest) >= 0x1p53 && fabs(nearest) <= 0x1p64;
    guint16 remainder = GUINT16_TO_BE((guint16)(0x8000 + (wide ? (int)(number - nearest) : 0)));

    char key[TL_NUMBER_KEY_SIZE] = {KEY_NUMBER};
    memcpy(key + 1, &bits, sizeof bits);
    memcpy(key + 1 + sizeof bits, &remainder, sizeof remainder);
    g_string_append_len(out, key, sizeof key);
}

long double tl_number_from_key(const guint8 *key)
{
    guint64 bits;
    double nearest;
    memcpy(&bits, key + 1, sizeof bits);
    bits = GUINT64_FROM_BE(bits);
    bits = bits & SIGN_BIT ? bits ^ SIGN_BIT : ~bits;
    memcpy(&nearest, &bits, sizeof nearest);
    return (long double)nearest + ((key[9] << 8 | key[10]) - 0x8000);
}

void tl_datum_append_key(GString *out, const TlDatum *datum, gboolean descending, gboolean any_case)
{
    gsize start = out->len;
    long double number = 0;
    if (datum->kind == TL_DATUM_NONE) {
        g_string_append_c(out, (char)KEY_NONE);
        return;
    }
    if (datum->kind == TL_DATUM_TEXT) {
        g_string_append_c(out, KEY_TEXT);
        g_string_append_len(out, datum->text, (gssize)datum->size);
        for (gsize i = start + 1; any_case && i < out->len; i++)
            out->str[i] = g_ascii_isupper(out->str[i]) ? (char)(out->str[i] | 0x20) : out->str[i];
        g_string_append_c(out, '\0');
    } else if (datum->kind == TL_DATUM_BOOL) {
        g_string_append_c(out, KEY_BOOL);
        g_string_append_c(out, datum->number != 0);
    } else if (!tl_datum_get_number(datum, &number)) {
        tl_number_append_key(out, datum->ns);
    } else if (isnan(number)) {
        g_string_append_c(out, KEY_NAN);
    } else {
        tl_number_append_key(out, number);
    }
    for (gsize i = start; descending && i < out->len; i++)
        out->str[i] = (char)~out->str[i];
}

void tl_datum_append_query(GString *out, const TlDatum *datum, const char *name)
{
    if (datum->kind == TL_DATUM_NONE) {
        g_string_append(out, "!(");
        tl_input_append_name(out, name);
        g_string_append(out, " Exists)");
        return;
    }
    tl_input_append_name(out, name);
    g_string_append(out, datum->kind == TL_DATUM_TEXT || datum->value != NULL ? " === " : " == ");

    g_autoptr(GString) text = g_string_new(NULL);
    gboolean number = datum->kind == TL_DATUM_INT || datum->kind == TL_DATUM_UINT;
    gboolean labelled = number && datum->value != NULL && tl_value_append_label(text, datum->value);
    if (datum->kind == TL_DATUM_UINT && !labelled && datum->value != NULL &&
        (datum->value->field->type == TL_FIELD_PTR || datum->value->field->style == TL_STYLE_HEX))
        tl_text_append_address(text, datum->number);
    else if (!labelled)
        append_bare(text, datum, TRUE);

    if (labelled || datum->kind == TL_DATUM_TEXT)
        tl_input_append_quoted(out, text->str);
    else
        g_string_append(out, text->str);
}
