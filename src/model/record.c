#include "model/record.h"

#include "base/bounds.h"
#include "base/text.h"

#include <byteswap.h>
#include <math.h>

typedef struct {
    TlRecord *record;
    guint pointer_size;
    const guint8 *payload;
    gsize size;
    const guint8 *reach; /* the end of the farthest array that lies elsewhere in the payload */
    guint steps;         /* bounds the work, since elements may take no bytes */
} Decoder;

static gboolean decode_fields(Decoder *decoder, TlCursor *cursor, const TlField *fields, guint count);

/* Adds an empty value to be filled in its place, since copying one that was just written stalls the processor. */
static inline guint push(TlRecord *record, const TlField *field, TlValueKind kind)
{
    if (G_UNLIKELY(record->n_values == record->capacity)) {
        record->capacity *= 2;
        record->values = g_renew(TlValue, record->values, record->capacity);
    }
    record->values[record->n_values] = (TlValue){field, kind};
    return record->n_values++;
}

/* How many units of `unit` bytes. */
static guint64 read_extent(Decoder *decoder, TlCursor *cursor, const TlExtent *extent, guint unit)
{
    switch (extent->kind) {
    case TL_EXTENT_FIXED:
        return extent->number;
    case TL_EXTENT_FIELD:
        return MIN(decoder->record->slots[extent->number], G_MAXUINT32);
    case TL_EXTENT_U16:
        return tl_cursor_u16(cursor);
    case TL_EXTENT_U32:
        return tl_cursor_u32(cursor);
    default:
        return tl_cursor_left(cursor) / unit;
    }
}

static inline void take_bytes(TlValue *value, TlCursor *cursor, TlValueKind kind, guint64 size)
{
    value->kind = kind;
    value->data = tl_cursor_take(cursor, size);
    value->size = value->data != NULL ? (guint32)size : 0;
}

/* Text in a buffer of a set size ends at its first zero; counted text only sheds the zeros at its end. */
static void take_text(TlValue *value, TlCursor *cursor, guint unit, guint64 size, gboolean counted)
{
    take_bytes(value, cursor, unit == 1 ? TL_VALUE_TEXT8 : TL_VALUE_TEXT16, size);
    value->size -= value->size % unit;
    if (!counted)
        value->size = (guint32)tl_text_length(value->data, value->size, unit);
    while (value->size > 0 && (value->data[value->size - 1] | value->data[value->size - unit]) == 0)
        value->size -= unit;
}

static inline void take_string(Decoder *decoder, TlValue *value, TlCursor *cursor, guint unit)
{
    const TlExtent *length = &value->field->length;
    if (length->kind != TL_EXTENT_NONE) {
        take_text(value, cursor, unit, read_extent(decoder, cursor, length, unit) * unit,
                  length->kind != TL_EXTENT_FIXED);
        return;
    }
    if (tl_cursor_left(cursor) < unit)
        tl_cursor_fail(cursor);
    gsize size;
    value->kind = unit == 1 ? TL_VALUE_TEXT8 : TL_VALUE_TEXT16;
    value->data = tl_cursor_text(cursor, unit, &size);
    value->size = (guint32)size;
}

static void take_sid(Decoder *decoder, TlValue *value, TlCursor *cursor)
{
    if (value->field->type == TL_FIELD_TOKENSID) {
        if (tl_cursor_u32(cursor) == 0) {
            take_bytes(value, cursor, TL_VALUE_BYTES, 0);
            return;
        }
        tl_cursor_take(cursor, 2 * decoder->pointer_size - 4);
    }
    TlCursor head = *cursor;
    take_bytes(value, cursor, TL_VALUE_BYTES, 8 + 4 * (tl_cursor_u16(&head) >> 8));
}

static inline void take_real(TlValue *value, TlCursor *cursor)
{
    value->kind = TL_VALUE_REAL;
    if (value->field->type == TL_FIELD_F64) {
        value->number = tl_cursor_u64(cursor);
        return;
    }
    guint32 bits = tl_cursor_u32(cursor);
    float single;
    memcpy(&single, &bits, sizeof single);
    value->real = single;
}

static inline void take_number(TlValue *value, TlValueKind kind, guint64 number)
{
    value->kind = kind;
    value->number = number;
}

static inline void take_pointer(TlValue *value, TlCursor *cursor, guint size)
{
    take_number(value, TL_VALUE_UINT, tl_cursor_pointer(cursor, size));
    value->size = size;
}

static inline void take_scalar(Decoder *decoder, TlValue *value, TlCursor *cursor)
{
    const TlField *field = value->field;
    // clang-format off
    switch (field->type) {
    case TL_FIELD_I8:       take_number(value, TL_VALUE_INT, (guint64)(gint8)tl_cursor_u8(cursor)); break;
    case TL_FIELD_I16:      take_number(value, TL_VALUE_INT, (guint64)(gint16)tl_cursor_u16(cursor)); break;
    case TL_FIELD_I32:      take_number(value, TL_VALUE_INT, (guint64)(gint32)tl_cursor_u32(cursor)); break;
    case TL_FIELD_I64:      take_number(value, TL_VALUE_INT, tl_cursor_u64(cursor)); break;
    case TL_FIELD_VARINT:   take_number(value, TL_VALUE_INT, (guint64)tl_cursor_varint(cursor)); break;
    case TL_FIELD_U8:       take_number(value, TL_VALUE_UINT, tl_cursor_u8(cursor)); break;
    case TL_FIELD_U16:      take_number(value, TL_VALUE_UINT, tl_cursor_u16(cursor)); break;
    case TL_FIELD_U32:      take_number(value, TL_VALUE_UINT, tl_cursor_u32(cursor)); break;
    case TL_FIELD_U64:      take_number(value, TL_VALUE_UINT, tl_cursor_u64(cursor)); break;
    case TL_FIELD_VARUINT:  take_number(value, TL_VALUE_UINT, tl_cursor_varuint(cursor)); break;
    case TL_FIELD_PORT:     take_number(value, TL_VALUE_UINT, bswap_16(tl_cursor_u16(cursor))); break;
    case TL_FIELD_SIZE:
    case TL_FIELD_PTR:      take_pointer(value, cursor, decoder->pointer_size); break;
    case TL_FIELD_BOOL8:    take_number(value, TL_VALUE_BOOL, tl_cursor_u8(cursor) != 0); break;
    case TL_FIELD_BOOL32:   take_number(value, TL_VALUE_BOOL, tl_cursor_u32(cursor) != 0); break;
    case TL_FIELD_F32:
    case TL_FIELD_F64:      take_real(value, cursor); break;
    case TL_FIELD_CHAR8:    take_text(value, cursor, 1, 1, FALSE); break;
    case TL_FIELD_CHAR16:   take_text(value, cursor, 2, 2, FALSE); break;
    case TL_FIELD_ASTR:     take_string(decoder, value, cursor, 1); break;
    case TL_FIELD_WSTR:     take_string(decoder, value, cursor, 2); break;
    case TL_FIELD_ASTR16:   take_text(value, cursor, 1, tl_cursor_u16(cursor), TRUE); break;
    case TL_FIELD_WSTR16:   take_text(value, cursor, 2, tl_cursor_u16(cursor), TRUE); break;
    case TL_FIELD_BIN16:    take_bytes(value, cursor, TL_VALUE_BYTES, tl_cursor_u16(cursor)); break;
    case TL_FIELD_IPV4:     take_bytes(value, cursor, TL_VALUE_BYTES, 4); break;
    case TL_FIELD_FILETIME: take_bytes(value, cursor, TL_VALUE_BYTES, 8); break;
    case TL_FIELD_GUID:
    case TL_FIELD_SYSTEMTIME:
    case TL_FIELD_IPV6:
    case TL_FIELD_DECIMAL:  take_bytes(value, cursor, TL_VALUE_BYTES, 16); break;
    case TL_FIELD_SID:
    case TL_FIELD_TOKENSID: take_sid(decoder, value, cursor); break;
    default:                take_bytes(value, cursor, TL_VALUE_BYTES, read_extent(decoder, cursor, &field->length, 1));
    }
    // clang-format on
}

/* Ends the array or struct at `index`. One that was cut before its first value is left out. */
static gboolean close_group(TlRecord *record, guint index, gboolean whole)
{
    record->values[index].size = record->n_values - index - 1;
    if (!whole && record->values[index].size == 0)
        record->n_values--;
    return whole;
}

/* On failure the cursor is left at the first byte that gave no value. */
static inline gboolean decode_element(Decoder *decoder, TlCursor *cursor, const TlField *field)
{
    TlRecord *record = decoder->record;
    if (G_UNLIKELY(++decoder->steps > TL_MAX_VALUES))
        return FALSE;
    if (field->type == TL_FIELD_STRUCT) {
        guint index = push(record, field, TL_VALUE_STRUCT);
        return close_group(record, index, decode_fields(decoder, cursor, field->members, field->n_members));
    }
    const guint8 *start = cursor->at;
    guint index = push(record, field, TL_VALUE_INT);
    take_scalar(decoder, &record->values[index], cursor);
    if (G_UNLIKELY(cursor->failed || field->type == TL_FIELD_PAD))
        record->n_values--;
    if (G_UNLIKELY(cursor->failed)) {
        cursor->at = start;
        cursor->failed = FALSE;
        return FALSE;
    }
    if (field->slot != 0)
        record->slots[field->slot] = record->values[index].number;
    return TRUE;
}

/* `count` elements, or with G_MAXUINT64 all that the cursor holds. */
static gboolean decode_elements(Decoder *decoder, TlCursor *cursor, const TlField *field, guint64 count)
{
    gboolean to_the_end = count == G_MAXUINT64;
    if (field->type == TL_FIELD_CHAR8 || field->type == TL_FIELD_CHAR16) {
        guint unit = field->type == TL_FIELD_CHAR8 ? 1 : 2;
        guint64 size = to_the_end ? tl_cursor_left(cursor) : count * unit;
        if (size > tl_cursor_left(cursor))
            return FALSE;
        guint text = push(decoder->record, field, TL_VALUE_TEXT8);
        take_text(&decoder->record->values[text], cursor, unit, size, field->count.kind != TL_EXTENT_FIXED);
        return TRUE;
    }
    guint index = push(decoder->record, field, TL_VALUE_ARRAY);
    gboolean whole = TRUE;
    for (; whole && count > 0 && (!to_the_end || tl_cursor_left(cursor) > 0); count--) {
        const guint8 *before = cursor->at;
        whole = decode_element(decoder, cursor, field);
        if (cursor->at == before)
            break; /* elements of no size tell nothing more */
    }
    close_group(decoder->record, index, whole);
    if (field->type == TL_FIELD_PAD)
        decoder->record->n_values = index;
    return whole;
}

static gboolean decode_array(Decoder *decoder, TlCursor *cursor, const TlField *field)
{
    TlExtentKind kind = field->count.kind;
    TlCursor ahead = *cursor;
    if (G_UNLIKELY(++decoder->steps > TL_MAX_VALUES))
        return FALSE;
    if (kind != TL_EXTENT_LOC && kind != TL_EXTENT_REL) {
        guint64 count = kind == TL_EXTENT_REST ? G_MAXUINT64 : read_extent(decoder, &ahead, &field->count, 1);
        if (ahead.failed)
            return FALSE;
        *cursor = ahead;
        return decode_elements(decoder, cursor, field, count);
    }
    guint32 place = tl_cursor_u32(&ahead);
    TlCursor payload = tl_cursor(decoder->payload, decoder->size);
    tl_cursor_take(&payload, (kind == TL_EXTENT_REL ? (gsize)(ahead.at - payload.at) : 0) + (place & 0xffff));
    TlCursor elements = tl_cursor_sub(&payload, place >> 16);
    if (ahead.failed || elements.failed)
        return FALSE;
    *cursor = ahead;
    decoder->reach = MAX(decoder->reach, elements.end);
    return decode_elements(decoder, &elements, field, G_MAXUINT64);
}

static gboolean decode_fields(Decoder *decoder, TlCursor *cursor, const TlField *fields, guint count)
{
    for (const TlField *field = fields; count-- > 0; field++) {
        gboolean whole = field->count.kind == TL_EXTENT_NONE ? decode_element(decoder, cursor, field)
                                                             : decode_array(decoder, cursor, field);
        if (!whole)
            return FALSE;
    }
    return TRUE;
}

void tl_record_decode(TlRecord *record, const TlLayout *layout, guint pointer_size, const guint8 *payload, gsize size)
{
    if (G_UNLIKELY(record->values == NULL)) {
        record->capacity = 32;
        record->values = g_new(TlValue, record->capacity);
    }
    if (layout != NULL && G_UNLIKELY(layout->n_slots > record->n_slots)) {
        record->n_slots = layout->n_slots;
        record->slots = g_renew(guint64, record->slots, record->n_slots + 1);
    }
    TlCursor cursor = tl_cursor(payload, size);
    Decoder decoder = {record, pointer_size == 4 ? 4 : 8, cursor.at, size, cursor.at};
    record->layout = layout;
    record->n_values = 0;
    record->cut = layout != NULL && !decode_fields(&decoder, &cursor, layout->fields, layout->n_fields);
    record->rest = record->cut ? cursor.at : MAX(cursor.at, decoder.reach);
    record->rest_size = (gsize)(cursor.end - record->rest);
}

guint32 tl_field_get_fixed_size(const TlField *field, guint pointer_size)
{
    static const guint8 sizes[TL_FIELD_STRUCT + 1] = {
        [TL_FIELD_I8] = 1,          [TL_FIELD_I16] = 2,   [TL_FIELD_I32] = 4,      [TL_FIELD_I64] = 8,
        [TL_FIELD_U8] = 1,          [TL_FIELD_U16] = 2,   [TL_FIELD_U32] = 4,      [TL_FIELD_U64] = 8,
        [TL_FIELD_PORT] = 2,        [TL_FIELD_BOOL8] = 1, [TL_FIELD_BOOL32] = 4,   [TL_FIELD_F32] = 4,
        [TL_FIELD_F64] = 8,         [TL_FIELD_IPV4] = 4,  [TL_FIELD_FILETIME] = 8, [TL_FIELD_GUID] = 16,
        [TL_FIELD_SYSTEMTIME] = 16, [TL_FIELD_IPV6] = 16, [TL_FIELD_DECIMAL] = 16,
    };
    if (field->count.kind != TL_EXTENT_NONE)
        return 0;
    if (field->type == TL_FIELD_PTR || field->type == TL_FIELD_SIZE)
        return pointer_size == 4 ? 4 : 8;
    gboolean is_bytes = field->type == TL_FIELD_PAD || field->type == TL_FIELD_BIN;
    return is_bytes && field->length.kind == TL_EXTENT_FIXED && field->length.number <= G_MAXUINT16
               ? field->length.number
               : sizes[field->type];
}

gboolean tl_layout_find_offset(const TlLayout *layout, const TlField *field, guint pointer_size, guint32 *offset)
{
    *offset = 0;
    for (const TlField *each = layout->fields; each != layout->fields + layout->n_fields; each++) {
        if (each == field)
            return field->count.kind == TL_EXTENT_NONE && field->length.kind != TL_EXTENT_FIELD &&
                   field->type < TL_FIELD_PAD;
        guint32 size = tl_field_get_fixed_size(each, pointer_size);
        if (size == 0)
            break;
        *offset += size;
    }
    return FALSE;
}

const TlValue *tl_record_decode_field(TlRecord *record, const TlField *field, guint pointer_size, const guint8 *bytes,
                                      gsize size)
{
    tl_record_decode(record, &(TlLayout){.n_fields = 1, .fields = field, .n_slots = field->slot}, pointer_size, bytes,
                     size);
    record->layout = NULL;
    return record->n_values > 0 ? record->values : NULL;
}

const char *tl_record_get_mismatch(const TlRecord *record)
{
    if (record->cut)
        return "too short";
    return record->layout != NULL && record->rest_size > 0 ? "too long" : NULL;
}

void tl_record_clear(TlRecord *record)
{
    g_free(record->values);
    g_free(record->slots);
    *record = (TlRecord){0};
}

const TlValue *tl_record_get(const TlRecord *record, const TlField *field)
{
    for (guint i = 0; field != NULL && i < record->n_values; i++)
        if (record->values[i].field == field)
            return &record->values[i];
    return NULL;
}

const TlValue *tl_record_find(const TlRecord *record, const char *path)
{
    return tl_record_get(record, tl_layout_find_field(record->layout, path));
}

guint64 tl_value_get_uint(const TlValue *value, guint64 fallback)
{
    return value != NULL && value->kind <= TL_VALUE_BOOL ? value->number : fallback;
}

gboolean tl_value_get_real(const TlValue *value, double *real)
{
    if (value == NULL)
        return FALSE;
    if (value->kind == TL_VALUE_BYTES && value->field->type == TL_FIELD_DECIMAL) {
        TlCursor cursor = tl_cursor(value->data, value->size);
        guint32 flags = tl_cursor_u32(&cursor);
        double high = tl_cursor_u32(&cursor) * 0x1p64;
        *real = (high + (double)tl_cursor_u64(&cursor)) / pow(10, (flags >> 16) & 0xff) * (flags >> 31 ? -1 : 1);
        return TRUE;
    }
    if (value->kind > TL_VALUE_REAL)
        return FALSE;
    *real = value->kind == TL_VALUE_REAL  ? value->real
            : value->kind == TL_VALUE_INT ? (double)(gint64)value->number
                                          : (double)value->number;
    return TRUE;
}

TlGuid tl_value_get_guid(const TlValue *value)
{
    TlGuid guid = {{0}};
    if (value != NULL && value->kind == TL_VALUE_BYTES && value->field->type == TL_FIELD_GUID)
        memcpy(&guid, value->data, sizeof guid);
    return guid;
}
