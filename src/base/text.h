/* Text from traces, made safe for where it goes. Every function gives valid UTF-8, whatever it is fed, and none
 * depends on the locale. */
#pragma once

#include <glib.h>
#include <string.h>

/* Makes room for `size` more bytes and returns where they go; tl_text_set_end() then says where they ended. */
static inline char *tl_text_reserve(GString *out, gsize size)
{
    gsize length = out->len;
    if (G_UNLIKELY(length + size >= out->allocated_len)) {
        g_string_set_size(out, length + size);
        out->len = length;
    }
    return out->str + length;
}

static inline void tl_text_set_end(GString *out, char *end)
{
    *end = '\0';
    out->len = (gsize)(end - out->str);
}

/* g_string_append_len() for hot paths. `text` may lie in `out` only if there is room already. */
static inline GString *tl_text_append(GString *out, const char *text, gsize size)
{
    tl_text_set_end(out, (char *)memcpy(tl_text_reserve(out, size), text, size) + size);
    return out;
}

/* How many of the first bytes surely need no escape in a JSON string. */
gsize tl_text_measure_plain_json(const char *text, gsize size);

/* Bytes before the first zero unit (of 1 or 2 bytes), or all whole units. */
gsize tl_text_length(const guint8 *data, gsize size, guint unit);

/* Little-endian UTF-16. Lone surrogates and zero units become U+FFFD. */
void tl_text_append_utf16(GString *out, const guint8 *data, gsize size);
char *tl_text_dup_utf16(const guint8 *data, gsize size);

/* 8-bit text is always read as UTF-8. Invalid bytes and zero bytes become U+FFFD. */
void tl_text_append_8bit(GString *out, const guint8 *data, gsize size);
char *tl_text_dup_8bit(const guint8 *data, gsize size);

/* The same for a string in a payload, whose bytes must not be lost: an invalid byte is spelled in hex, as in caf%XE9.
 */
#define TL_TEXT_ESCAPE_PREFIX "%X"
void tl_text_append_escaped_8bit(GString *out, const guint8 *data, gsize size);

/* A quoted JSON string of valid UTF-8 `text`, with every control character escaped. `size` may be -1. */
void tl_text_append_json(GString *out, const char *text, gssize size);

/* Valid UTF-8 `text` on one line and harmless to a terminal: control characters are spelled \n, \t or \x1b. */
void tl_text_append_visible(GString *out, const char *text, gssize size);

/* The same, but text of more than `most` characters is cut there and ends in an ellipsis. */
char *tl_text_dup_line(const char *text, glong most);

/* Writes the last `count` decimal digits, with leading zeros, and returns their end. */
char *tl_text_put_digits(char *to, guint64 value, guint count);

void tl_text_append_uint(GString *out, guint64 value);
void tl_text_append_int(GString *out, gint64 value);
void tl_text_append_address(GString *out, guint64 value); /* 0x7f3a */
void tl_text_append_hex(GString *out, const guint8 *data, gsize size);

/* The shortest digits that read back as the same number; NaN, Infinity and -Infinity are spelled so. */
void tl_text_append_double(GString *out, double value);
void tl_text_append_float(GString *out, float value);

/* 179,474: for sentences and labels. */
char *tl_text_dup_count(guint64 value);

/* Whether a spreadsheet would run a cell with this text. A negative number, also as -1,240.5, is no formula. */
gboolean tl_text_is_formula(const char *text);
