#include "model/value-text.h"

#include "base/text.h"
#include "base/timestamp.h"

#include <arpa/inet.h>
#include <math.h>

#define WINDOWS_AF_INET 2
#define WINDOWS_AF_INET6 23
#define MIN_STRING_UNITS 2 /* nearly every number holds a byte that could be a character */

static void append_ip(GString *out, int family, const guint8 *bytes)
{
    char text[INET6_ADDRSTRLEN];
    g_string_append(out, inet_ntop(family, bytes, text, sizeof text));
}

static void append_sockaddr(GString *out, const guint8 *data, gsize size)
{
    TlCursor cursor = tl_cursor(data, size);
    guint family = tl_cursor_u16(&cursor);
    guint16 port = tl_cursor_u16(&cursor);
    if (family == WINDOWS_AF_INET && size >= 8) {
        append_ip(out, AF_INET, data + 4);
    } else if (family == WINDOWS_AF_INET6 && size >= 24) {
        g_string_append_c(out, '[');
        append_ip(out, AF_INET6, data + 8);
        g_string_append_c(out, ']');
    } else {
        tl_text_append_hex(out, data, size);
        return;
    }
    g_string_append_printf(out, ":%u", GUINT16_SWAP_LE_BE(port));
}

static void append_sid(GString *out, TlCursor *cursor)
{
    if (tl_cursor_left(cursor) == 0)
        return;
    guint64 head = tl_cursor_u64(cursor);
    g_string_append_printf(out, "S-%u-", (guint)(head & 0xff));
    tl_text_append_uint(out, GUINT64_SWAP_LE_BE(head) & 0xffffffffffff);
    while (tl_cursor_left(cursor) > 0)
        g_string_append_printf(out, "-%u", tl_cursor_u32(cursor));
}

static void append_systemtime(GString *out, TlCursor *cursor)
{
    guint part[8];
    for (guint i = 0; i < G_N_ELEMENTS(part); i++)
        part[i] = tl_cursor_u16(cursor);
    g_string_append_printf(out, "%04u-%02u-%02uT%02u:%02u:%02u.%03uZ", part[0], part[1], part[3], part[4], part[5],
                           part[6], part[7]);
}

/* A sign, a power of ten to divide by, and 96 bits of digits. */
static void append_decimal(GString *out, TlCursor *cursor)
{
    guint32 flags = tl_cursor_u32(cursor);
    __extension__ unsigned __int128 digits = tl_cursor_u32(cursor);
    digits = digits << 64 | tl_cursor_u64(cursor);
    if (flags >> 31 != 0)
        g_string_append_c(out, '-');
    gssize start = (gssize)out->len;
    for (int scale = (int)((flags >> 16) & 0xff); digits != 0 || scale >= 0; digits /= 10) {
        g_string_insert_c(out, start, (char)('0' + (int)(digits % 10)));
        if (--scale == 0)
            g_string_insert_c(out, start, '.');
    }
}

static void append_bytes(GString *out, const TlValue *value)
{
    TlCursor cursor = tl_cursor(value->data, value->size);
    switch (value->field->type) {
    case TL_FIELD_GUID:
        tl_guid_append(out, (const TlGuid *)value->data);
        break;
    case TL_FIELD_FILETIME:
        tl_time_append_filetime(out, tl_cursor_u64(&cursor));
        break;
    case TL_FIELD_SYSTEMTIME:
        append_systemtime(out, &cursor);
        break;
    case TL_FIELD_SID:
    case TL_FIELD_TOKENSID:
        append_sid(out, &cursor);
        break;
    case TL_FIELD_IPV4:
    case TL_FIELD_IPV6:
        append_ip(out, value->size == 4 ? AF_INET : AF_INET6, value->data);
        break;
    case TL_FIELD_SOCKADDR:
        append_sockaddr(out, value->data, value->size);
        break;
    case TL_FIELD_DECIMAL:
        append_decimal(out, &cursor);
        break;
    default:
        tl_text_append_hex(out, value->data, value->size);
    }
}

/* Any value but an array or struct, as stored. */
static void append_plain(GString *out, const TlValue *value)
{
    switch (value->kind) {
    case TL_VALUE_INT:
        tl_text_append_int(out, (gint64)value->number);
        break;
    case TL_VALUE_UINT:
        (value->field->type == TL_FIELD_PTR ? tl_text_append_address : tl_text_append_uint)(out, value->number);
        break;
    case TL_VALUE_BOOL:
        g_string_append(out, value->number != 0 ? "true" : "false");
        break;
    case TL_VALUE_REAL:
        if (value->field->type == TL_FIELD_F32)
            tl_text_append_float(out, (float)value->real);
        else
            tl_text_append_double(out, value->real);
        break;
    case TL_VALUE_TEXT8:
        tl_text_append_escaped_8bit(out, value->data, value->size);
        break;
    case TL_VALUE_TEXT16:
        tl_text_append_utf16(out, value->data, value->size);
        break;
    default:
        append_bytes(out, value);
    }
}

/* Maps and hex leave out the bits that a negative number gained when it was widened. */
static guint64 get_width_mask(const TlField *field)
{
    return field->type == TL_FIELD_I8                                   ? 0xff
           : field->type == TL_FIELD_I16                                ? 0xffff
           : field->type == TL_FIELD_I32 || field->type == TL_FIELD_U32 ? 0xffffffff
                                                                        : G_MAXUINT64;
}

gboolean tl_value_append_label(GString *out, const TlValue *value)
{
    const TlValueMap *map = value->field->map;
    if (map == NULL || value->kind > TL_VALUE_BOOL)
        return FALSE;
    guint64 mask = get_width_mask(value->field), number = value->number & mask;
    for (guint i = 0; i < map->n_entries; i++) {
        if ((map->entries[i].value & mask) == number) {
            g_string_append(out, map->entries[i].label);
            return TRUE;
        }
    }
    guint64 unnamed = number;
    for (guint i = 0; map->bits && i < map->n_entries; i++) {
        guint64 bits = map->entries[i].value & mask;
        if ((number & bits) != bits || (unnamed & bits) == 0)
            continue;
        if (unnamed != number)
            g_string_append_c(out, '|');
        g_string_append(out, map->entries[i].label);
        unnamed &= ~bits;
    }
    if (unnamed != number && unnamed != 0) {
        g_string_append_c(out, '|');
        tl_text_append_address(out, unnamed);
    }
    return unnamed != number;
}

static void append_group_text(GString *out, const TlValue *group)
{
    gboolean is_struct = group->kind == TL_VALUE_STRUCT;
    g_string_append_c(out, is_struct ? '{' : '[');
    for (const TlValue *value = group + 1; value != tl_value_next(group); value = tl_value_next(value)) {
        if (value != group + 1)
            g_string_append(out, ", ");
        if (is_struct)
            g_string_append_c(g_string_append(out, value->field->name), '=');
        gboolean quoted = value->kind == TL_VALUE_TEXT8 || value->kind == TL_VALUE_TEXT16;
        g_string_append_len(out, "\"", quoted);
        tl_value_append_text(out, value);
        g_string_append_len(out, "\"", quoted);
    }
    g_string_append_c(out, is_struct ? '}' : ']');
}

gboolean tl_value_is_due_date(const TlValue *value)
{
    return value->field->style == TL_STYLE_WAITTIME && value->kind <= TL_VALUE_UINT && (gint64)value->number > 0;
}

void tl_value_append_text(GString *out, const TlValue *value)
{
    TlFieldStyle style = value->field->style;
    if (value->kind >= TL_VALUE_ARRAY)
        append_group_text(out, value);
    else if (value->field->map != NULL && tl_value_append_label(out, value))
        return;
    else if (value->kind <= TL_VALUE_UINT && style >= TL_STYLE_HEX && style <= TL_STYLE_NTSTATUS)
        tl_text_append_address(out, value->number & get_width_mask(value->field));
    else if (tl_value_is_due_date(value))
        tl_time_append_filetime(out, value->number);
    else
        append_plain(out, value);
}

char *tl_value_dup_text(const TlValue *value)
{
    if (value == NULL)
        return NULL;
    GString *out = g_string_new(NULL);
    tl_value_append_text(out, value);
    return g_string_free(out, FALSE);
}

void tl_value_append_pair(GString *out, const TlValue *value)
{
    gboolean quoted = value->kind < TL_VALUE_ARRAY;
    g_string_append_c(tl_text_append(out, value->field->name, strlen(value->field->name)), '=');
    if (quoted)
        g_string_append_c(out, '"');
    tl_value_append_text(out, value);
    if (quoted)
        g_string_append_c(out, '"');
}

/* Makes a JSON string of the text from `start` on, which nearly always needs only its quotes. */
static void quote_tail(GString *out, gsize start)
{
    gsize size = out->len - start - 1;
    if (tl_text_measure_plain_json(out->str + start + 1, size) == size) {
        g_string_append_c(out, '"');
        return;
    }
    g_autofree char *text = g_strdup(out->str + start + 1);
    tl_text_append_json(g_string_truncate(out, start), text, -1);
}

static void append_json_list(GString *out, const TlValue *first, const TlValue *end, gboolean named)
{
    for (const TlValue *value = first; value != end; value = tl_value_next(value)) {
        if (value != first)
            g_string_append_c(out, ',');
        if (named) {
            tl_text_append_json(out, value->field->name, -1);
            g_string_append_c(out, ':');
        }
        tl_value_append_json(out, value);
    }
}

void tl_value_append_json(GString *out, const TlValue *value)
{
    const TlField *field = value->field;
    if (value->kind >= TL_VALUE_ARRAY) {
        gboolean is_struct = value->kind == TL_VALUE_STRUCT;
        g_string_append_c(out, is_struct ? '{' : '[');
        append_json_list(out, value + 1, tl_value_next(value), is_struct);
        g_string_append_c(out, is_struct ? '}' : ']');
    } else if (tl_field_is_numeric(field) && field->type != TL_FIELD_PTR &&
               (value->kind != TL_VALUE_REAL || isfinite(value->real))) {
        append_plain(out, value);
    } else {
        gsize start = out->len;
        g_string_append_c(out, '"');
        append_plain(out, value);
        quote_tail(out, start);
    }
}

static void append_rest(GString *out, const TlRecord *record, char separator, const char *opening)
{
    if (record->rest_size == 0)
        return;
    if (record->n_values > 0)
        g_string_append_c(out, separator);
    g_string_append(out, opening);
    tl_text_append_hex(out, record->rest, record->rest_size);
    g_string_append_c(out, '"');
}

void tl_record_append_json(GString *out, const TlRecord *record)
{
    g_string_append_c(out, '{');
    append_json_list(out, record->values, tl_record_end(record), TRUE);
    append_rest(out, record, ',', "\"" TL_REST_FIELD_NAME "\":\"");
    g_string_append_c(out, '}');
}

void tl_record_append_pairs(GString *out, const TlRecord *record)
{
    for (const TlValue *value = record->values; value != tl_record_end(record); value = tl_value_next(value)) {
        if (value != record->values)
            g_string_append_c(out, ' ');
        tl_value_append_pair(out, value);
    }
    append_rest(out, record, ' ', TL_REST_FIELD_NAME "=\"");
}

static gboolean is_control(const guint8 *at, guint unit)
{
    return at[0] < ' ' && !g_ascii_isspace(at[0]) && (unit == 1 || at[1] == 0);
}

gboolean tl_record_find_rest_string(const TlRecord *record, GString *scratch, TlStringFunc func, gpointer data)
{
    static const struct {
        guint unit;
        gsize offset;
    } readings[] = {{1, 0}, {2, 0}, {2, 1}};
    gboolean found = FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(readings); i++) {
        guint unit = readings[i].unit;
        for (gsize start = readings[i].offset, end; !found && start < record->rest_size; start = end + unit) {
            end = start;
            while (end + unit <= record->rest_size && !is_control(record->rest + end, unit))
                end += unit;
            if ((end - start) / unit < MIN_STRING_UNITS)
                continue;
            g_string_truncate(scratch, 0);
            (unit == 1 ? tl_text_append_8bit : tl_text_append_utf16)(scratch, record->rest + start, end - start);
            found = func(scratch, data);
        }
    }
    g_string_truncate(scratch, 0);
    return found;
}
