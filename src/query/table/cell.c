#include "query/table/cell.h"

#include "base/errors.h"
#include "base/text.h"
#include "model/value-text.h"
#include "query/filter/input.h"

#include <math.h>

#define DATE_DECIMALS 7

TlCell tl_cell_from_value(const TlValue *value, GString *scratch)
{
    static const TlCellKind kinds[] = {[TL_VALUE_INT] = TL_CELL_INTEGER,
                                       [TL_VALUE_UINT] = TL_CELL_COUNT,
                                       [TL_VALUE_BOOL] = TL_CELL_BOOLEAN,
                                       [TL_VALUE_REAL] = TL_CELL_REAL};
    if (value == NULL)
        return tl_cell_null();
    if (value->kind <= TL_VALUE_REAL)
        return (TlCell){.kind = kinds[value->kind], .as_recorded = true, .count = value->number, .field = value->field};
    tl_value_append_text(g_string_truncate(scratch, 0), value);
    if (value->kind == TL_VALUE_BYTES && value->field->type == TL_FIELD_DECIMAL)
        return (TlCell){.kind = TL_CELL_REAL,
                        .as_recorded = true,
                        .real = g_ascii_strtod(scratch->str, NULL),
                        .field = value->field};
    return tl_cell_text(scratch->str);
}

/* The decoder's form of a number that has a field. */
static TlValue get_value(const TlCell *cell)
{
    TlValueKind kind = cell->kind == TL_CELL_INTEGER ? TL_VALUE_INT
                       : cell->kind == TL_CELL_COUNT ? TL_VALUE_UINT
                       : cell->kind == TL_CELL_REAL  ? TL_VALUE_REAL
                                                     : TL_VALUE_BOOL;
    return (TlValue){.field = cell->field, .kind = kind, .number = cell->count};
}

gboolean tl_cell_append_label(GString *out, const TlCell *cell)
{
    if (cell->field == NULL || cell->field->map == NULL ||
        (cell->kind != TL_CELL_INTEGER && cell->kind != TL_CELL_COUNT))
        return FALSE;
    TlValue value = get_value(cell);
    return tl_value_append_label(out, &value);
}

void tl_cell_append_plain(GString *out, const TlCell *cell)
{
    if (cell->forms != NULL && cell->forms->digits != NULL) {
        g_string_append(out, cell->forms->digits);
    } else if (cell->field != NULL) {
        TlValue value = get_value(cell);
        tl_value_append_text(out, &value);
    } else if (cell->kind == TL_CELL_MS) {
        tl_time_append_ms(out, cell->integer, 3);
    } else if (cell->kind == TL_CELL_DATE) {
        tl_time_append_iso(out, cell->integer, cell->zone, DATE_DECIMALS);
    } else {
        tl_cell_append_exact(out, cell);
    }
}

static void group_digits(GString *out, gsize start)
{
    start += out->str[start] == '-';
    gsize end = start + strspn(out->str + start, "0123456789");
    for (; end > start + 3; end -= 3)
        g_string_insert_c(out, (gssize)end - 3, ',');
}

/* Three decimals, unless that would hide the value or spell out noise. */
static void append_rounded(GString *out, double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (!isfinite(value) || fabs(value) >= 1e15)
        tl_text_append_double(out, value);
    else if (value != 0 && fabs(value) < 0.001)
        g_string_append(out, g_ascii_formatd(digits, sizeof digits, "%.3g", value));
    else
        g_string_append(out, g_ascii_formatd(digits, sizeof digits, "%.3f", value));
}

void tl_cell_append_text(GString *out, const TlCell *cell)
{
    gsize start = out->len;
    if (cell->as_recorded && cell->kind != TL_CELL_MS) {
        tl_cell_append_plain(out, cell);
        return;
    }
    switch (cell->kind) {
    case TL_CELL_COUNT:
        tl_text_append_uint(out, cell->count);
        group_digits(out, start);
        break;
    case TL_CELL_REAL:
        append_rounded(out, cell->real);
        group_digits(out, start);
        break;
    case TL_CELL_MS:
        tl_time_append_ms(out, cell->integer, 3);
        group_digits(out, start);
        break;
    case TL_CELL_BOOLEAN:
        g_string_append(out, cell->integer ? _("yes") : _("no"));
        break;
    case TL_CELL_LIST:
        for (guint i = 0; cell->list[i] != NULL; i++)
            g_string_append_printf(out, "%s%s", i > 0 ? "; " : "", cell->list[i]);
        break;
    default:
        tl_cell_append_exact(out, cell);
    }
}

static void append_json_list(GString *out, const char *const *list)
{
    g_string_append_c(out, '[');
    for (guint i = 0; list[i] != NULL; i++) {
        if (i > 0)
            g_string_append_c(out, ',');
        tl_text_append_json(out, list[i], -1);
    }
    g_string_append_c(out, ']');
}

void tl_cell_append_exact(GString *out, const TlCell *cell)
{
    switch (cell->kind) {
    case TL_CELL_NULL:
        break;
    case TL_CELL_TEXT:
    case TL_CELL_JSON:
        tl_text_append(out, cell->text, strlen(cell->text));
        break;
    case TL_CELL_INTEGER:
        tl_text_append_int(out, cell->integer);
        break;
    case TL_CELL_COUNT:
        tl_text_append_uint(out, cell->count);
        break;
    case TL_CELL_REAL:
        if (cell->field != NULL && cell->field->type == TL_FIELD_F32)
            tl_text_append_float(out, (float)cell->real);
        else
            tl_text_append_double(out, cell->real);
        break;
    case TL_CELL_DATE:
        tl_time_append_iso(out, cell->integer, cell->zone, cell->integer % 100 != 0 ? 9 : DATE_DECIMALS);
        break;
    case TL_CELL_MS:
        tl_time_append_ms(out, cell->integer, -1);
        break;
    case TL_CELL_BOOLEAN:
        g_string_append(out, cell->integer ? "true" : "false");
        break;
    case TL_CELL_LIST:
        append_json_list(out, cell->list);
        break;
    }
}

void tl_cell_append_json(GString *out, const TlCell *cell)
{
    if (cell->forms != NULL && cell->forms->json != NULL) {
        g_string_append(out, cell->forms->json);
    } else if (cell->field != NULL) {
        TlValue value = get_value(cell);
        tl_value_append_json(out, &value);
    } else if (cell->kind == TL_CELL_NULL) {
        tl_text_append(out, "null", strlen("null"));
    } else if (cell->kind == TL_CELL_TEXT) {
        tl_text_append_json(out, cell->text, -1);
    } else if (cell->kind == TL_CELL_DATE || (cell->kind == TL_CELL_REAL && !isfinite(cell->real))) {
        tl_cell_append_exact(g_string_append_c(out, '"'), cell);
        g_string_append_c(out, '"');
    } else {
        tl_cell_append_exact(out, cell);
    }
}

void tl_cell_append_query(GString *out, const TlCell *cell, const char *name)
{
    if (cell->kind == TL_CELL_NULL) {
        tl_input_append_name(g_string_append(out, "!("), name);
        g_string_append(out, " Exists)");
        return;
    }
    gboolean is_text = tl_cell_holds_text(cell) || cell->kind == TL_CELL_LIST;
    tl_input_append_name(out, name);
    g_string_append(out, is_text || cell->field != NULL ? " === " : " == ");

    g_autoptr(GString) text = g_string_new(NULL);
    if (is_text)
        tl_cell_append_exact(text, cell);
    if (is_text || tl_cell_append_label(text, cell))
        tl_input_append_quoted(out, text->str);
    else if (cell->kind == TL_CELL_COUNT && tl_cell_is_hex(cell))
        tl_text_append_address(out, cell->count);
    else
        tl_cell_append_exact(out, cell);
}

gboolean tl_cell_equal(const TlCell *a, const TlCell *b)
{
    long double first, second;
    if (tl_cell_get_number(a, &first) && tl_cell_get_number(b, &second))
        return first == second;
    if (tl_cell_holds_text(a) && tl_cell_holds_text(b))
        return g_str_equal(a->text, b->text);
    return a->kind == b->kind && (a->kind == TL_CELL_NULL || a->integer == b->integer);
}
