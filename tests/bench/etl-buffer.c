#include "etl-buffer.h"

#include <stdio.h>
#include <string.h>

#define WINDOW 8192
#define HASH_FACTOR 2654435761u

static void put(GByteArray *out, guint64 value, guint width)
{
    g_byte_array_append(out, (const guint8 *)&value, width);
}

static void put_match(GByteArray *out, guint distance, guint length, guint *nibble_at)
{
    put(out, (distance - 1) << 3 | MIN(length - 3, 7), 2);
    if (length >= 10 && *nibble_at == 0) {
        *nibble_at = out->len;
        put(out, MIN(length - 10, 15), 1);
    } else if (length >= 10) {
        out->data[*nibble_at] |= MIN(length - 10, 15) << 4;
        *nibble_at = 0;
    }
    if (length >= 25)
        put(out, MIN(length - 25, 255), 1);
    if (length >= 280)
        put(out, length - 3, 2);
}

static void put_xpress(GByteArray *out, const guint8 *text, guint size)
{
    guint16 seen[1 << 12] = {0};
    guint nibble_at = 0;
    for (guint at = 0, used = 32; used == 32;) {
        guint flags_at = out->len;
        guint32 flags = G_MAXUINT32;
        put(out, 0, 4);
        for (used = 0; used < 32 && at < size; used++) {
            guint32 word = 0;
            memcpy(&word, text + at, MIN(4, size - at));
            guint16 *slot = &seen[word * HASH_FACTOR >> 20];
            guint distance = at - *slot, length = 0;
            *slot = (guint16)at;
            while (distance > 0 && distance <= WINDOW && at + length < size &&
                   text[at + length - distance] == text[at + length])
                length++;
            if (length >= 3) {
                put_match(out, distance, length, &nibble_at);
                at += length;
            } else {
                flags &= ~(1u << (31 - used));
                put(out, text[at++], 1);
            }
        }
        memcpy(out->data + flags_at, &flags, 4);
    }
}

void write_etl_buffer(GByteArray *records, guint64 number, guint16 cpu, gboolean xpress)
{
    g_autoptr(GByteArray) out = g_byte_array_sized_new(ETL_BUFFER_SIZE);
    memset(g_byte_array_set_size(out, xpress ? ETL_HEADER_SIZE : ETL_BUFFER_SIZE)->data, 0xff, out->len);
    if (xpress)
        put_xpress(out, records->data, records->len);
    else
        memcpy(out->data + ETL_HEADER_SIZE, records->data, records->len);
    guint32 end = ETL_HEADER_SIZE + records->len;
    guint32 header[ETL_HEADER_SIZE / 4] = {
        out->len, end, end, [6] = (guint32)number, [10] = cpu | 1 << 16, 3, end, xpress ? 0x60 : 0x20};
    memcpy(out->data, header, ETL_HEADER_SIZE);
    if (fwrite(out->data, out->len, 1, stdout) != 1)
        g_error("cannot write");
    g_byte_array_set_size(records, 0);
}
