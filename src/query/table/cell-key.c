#include "query/table/cell-key.h"

#include <math.h>

#define SIGN_BIT (G_GUINT64_CONSTANT(1) << 63)

/* The first byte of a key. Those of a descending one are inverted, but for the last. */
enum {
    KEY_NUMBER = 1,
    KEY_NAN,
    KEY_BOOL,
    KEY_TEXT,
    KEY_NULL = 0xff,
};

/* Bits that are ordered as the numbers are. */
static inline guint64 get_ordered_bits(double number)
{
    guint64 bits;
    number += 0.0; /* which makes -0 equal to 0 */
    memcpy(&bits, &number, sizeof bits);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

/* The nearest double, then what a 64-bit integer differs from that, so that all kinds of number share one order. */
void tl_number_append_key(GString *out, long double number)
{
    double nearest = (double)number;
    guint64 bits = GUINT64_TO_BE(get_ordered_bits(nearest));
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

static void append_text_key(GString *out, const TlCell *cell, gboolean any_case)
{
    gsize start = g_string_append_c(out, KEY_TEXT)->len;
    tl_cell_append_exact(out, cell);
    for (gsize i = start; any_case && i < out->len; i++)
        out->str[i] = g_ascii_isupper(out->str[i]) ? (char)(out->str[i] | 0x20) : out->str[i];
    g_string_append_c(out, '\0');
}

void tl_cell_append_key(GString *out, const TlCell *cell, gboolean descending, gboolean any_case)
{
    gsize start = out->len;
    long double number;
    if (cell->kind == TL_CELL_NULL) {
        g_string_append_c(out, (char)KEY_NULL);
        return;
    }
    if (cell->kind == TL_CELL_BOOLEAN)
        g_string_append_c(g_string_append_c(out, KEY_BOOL), cell->integer != 0);
    else if (cell->kind == TL_CELL_DATE)
        tl_number_append_key(out, cell->integer);
    else if (cell->kind == TL_CELL_REAL && isnan(cell->real))
        g_string_append_c(out, KEY_NAN);
    else if (tl_cell_get_number(cell, &number))
        tl_number_append_key(out, number);
    else if (cell->kind == TL_CELL_JSON && g_ascii_isdigit(cell->text[cell->text[0] == '-']))
        tl_number_append_key(out, g_ascii_strtod(cell->text, NULL)); /* such as a sum beyond 64 bits */
    else
        append_text_key(out, cell, any_case);
    for (gsize i = start; descending && i < out->len; i++)
        out->str[i] = (char)~out->str[i];
}

static inline guint64 get_least_key_start(const TlCell *cell, gboolean descending)
{
    if (cell->kind == TL_CELL_NULL)
        return (guint64)KEY_NULL << 56;
    if (!tl_cell_kind_is_numeric(cell->kind) || (cell->kind == TL_CELL_REAL && isnan(cell->real)))
        return 0;
    double number = cell->kind == TL_CELL_REAL    ? cell->real
                    : cell->kind == TL_CELL_COUNT ? (double)cell->count
                                                  : (double)cell->integer;
    guint64 start = (guint64)KEY_NUMBER << 56 | get_ordered_bits(number) >> 8;
    return descending ? ~start : start;
}

guint tl_cells_list_within_cutoff(const TlCell *cells, guint count, gboolean descending, guint64 cutoff,
                                  guint16 *indexes)
{
    guint n_listed = 0;
    for (guint i = 0; i < count; i++)
        if (get_least_key_start(&cells[i], descending) <= cutoff)
            indexes[n_listed++] = (guint16)i;
    return n_listed;
}
