/* The checked way to read untrusted bytes.
 *
 * A read past the end yields zero or NULL, empties the cursor and sets `failed`, which stays set. So a parser reads
 * a whole structure and tests once. Numbers are little-endian and need no alignment.
 */
#pragma once

#include <glib.h>
#include <string.h>

typedef struct {
    const guint8 *at;
    const guint8 *end;
    gboolean failed;
} TlCursor;

static inline TlCursor tl_cursor(const void *data, gsize size)
{
    const guint8 *start = data != NULL ? data : (const guint8 *)"";
    return (TlCursor){start, start + size, FALSE};
}

static inline gsize tl_cursor_left(const TlCursor *cursor)
{
    return (gsize)(cursor->end - cursor->at);
}

static inline void tl_cursor_fail(TlCursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = TRUE;
}

/* Lends the next `size` bytes and steps over them. */
static inline const guint8 *tl_cursor_take(TlCursor *cursor, guint64 size)
{
    if (G_UNLIKELY(size > tl_cursor_left(cursor))) {
        tl_cursor_fail(cursor);
        return NULL;
    }
    cursor->at += size;
    return cursor->at - size;
}

/* A cursor over the next `size` bytes. If they are not there, both cursors fail. */
static inline TlCursor tl_cursor_sub(TlCursor *cursor, guint64 size)
{
    const guint8 *start = tl_cursor_take(cursor, size);
    return start != NULL ? (TlCursor){start, start + size, cursor->failed} : *cursor;
}

/* An unsigned number of 0 to 8 bytes. */
static inline guint64 tl_cursor_uint(TlCursor *cursor, guint size)
{
    guint64 value = 0;
    const guint8 *bytes = tl_cursor_take(cursor, size);
    if (G_LIKELY(bytes != NULL))
        memcpy(&value, bytes, size);
    return GUINT64_FROM_LE(value);
}

static inline guint8 tl_cursor_u8(TlCursor *cursor)
{
    return (guint8)tl_cursor_uint(cursor, 1);
}

static inline guint16 tl_cursor_u16(TlCursor *cursor)
{
    return (guint16)tl_cursor_uint(cursor, 2);
}

static inline guint32 tl_cursor_u32(TlCursor *cursor)
{
    return (guint32)tl_cursor_uint(cursor, 4);
}

static inline guint64 tl_cursor_u64(TlCursor *cursor)
{
    return tl_cursor_uint(cursor, 8);
}

static inline guint64 tl_cursor_pointer(TlCursor *cursor, guint pointer_size)
{
    return pointer_size == 4 ? tl_cursor_u32(cursor) : tl_cursor_u64(cursor);
}

/* LEB128. */
static inline guint64 tl_cursor_varuint(TlCursor *cursor)
{
    guint64 value = 0;
    for (guint shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        guint8 byte = *cursor->at++;
        value |= (guint64)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    tl_cursor_fail(cursor);
    return 0;
}

/* Zigzag-coded LEB128. */
static inline gint64 tl_cursor_varint(TlCursor *cursor)
{
    guint64 value = tl_cursor_varuint(cursor);
    return (gint64)((value >> 1) ^ (0 - (value & 1)));
}

/* Lends text of 1- or 2-byte units that ends at a zero unit or at the end of the cursor, and steps over its
 * terminator. `size` is in bytes, without the terminator. */
const guint8 *tl_cursor_text(TlCursor *cursor, guint unit, gsize *size);

/* The same as new, valid UTF-8. */
char *tl_cursor_dup_astr(TlCursor *cursor);
char *tl_cursor_dup_wstr(TlCursor *cursor);

/* The writing halves, for formats of our own. */
void tl_bytes_put_uint(GByteArray *bytes, guint64 value, guint size);
void tl_bytes_put_varuint(GByteArray *bytes, guint64 value);
void tl_bytes_put_varint(GByteArray *bytes, gint64 value);
void tl_bytes_put_astr(GByteArray *bytes, const char *text); /* with its terminator; NULL is "" */
