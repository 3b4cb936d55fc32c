#include "base/cursor.h"

#include "base/text.h"

const guint8 *tl_cursor_text(TlCursor *cursor, guint unit, gsize *size)
{
    const guint8 *start = cursor->at;
    gsize left = tl_cursor_left(cursor);
    *size = tl_text_length(start, left, unit);
    cursor->at += MIN(left, *size + unit);
    return start;
}

char *tl_cursor_dup_astr(TlCursor *cursor)
{
    gsize size;
    const guint8 *text = tl_cursor_text(cursor, 1, &size);
    return tl_text_dup_8bit(text, size);
}

char *tl_cursor_dup_wstr(TlCursor *cursor)
{
    gsize size;
    const guint8 *text = tl_cursor_text(cursor, 2, &size);
    return tl_text_dup_utf16(text, size);
}

void tl_bytes_put_uint(GByteArray *bytes, guint64 value, guint size)
{
    guint64 little = GUINT64_TO_LE(value);
    g_byte_array_append(bytes, (const guint8 *)&little, size);
}

void tl_bytes_put_varuint(GByteArray *bytes, guint64 value)
{
    guint8 coded[10];
    guint size = 0;
    for (; value >= 0x80; value >>= 7)
        coded[size++] = (guint8)(value | 0x80);
    coded[size++] = (guint8)value;
    g_byte_array_append(bytes, coded, size);
}

void tl_bytes_put_varint(GByteArray *bytes, gint64 value)
{
    tl_bytes_put_varuint(bytes, ((guint64)value << 1) ^ (value < 0 ? G_MAXUINT64 : 0));
}

void tl_bytes_put_astr(GByteArray *bytes, const char *text)
{
    if (text == NULL)
        text = "";
    g_byte_array_append(bytes, (const guint8 *)text, (guint)strlen(text) + 1);
}
