/* Writes ETL buffers that hold many copies of a few records, with some numbers changed from copy to copy. It is the
 * quick half of big_etl.py, which describes the work on standard input as 64-bit numbers:
 *
 *     copies, processors, 1 for Xpress, the records' size, the records, then for each number that changes its offset,
 *     width, step and modulus.
 *
 * Copy N adds to a number its step times N or, with a modulus, times a scrambled N below that. It goes to processor N
 * modulo their count. Standard error gets the number of buffers. */
#include <glib.h>
#include <stdio.h>
#include <string.h>

#define BUFFER_SIZE 65536
#define HEADER_SIZE 72
#define WINDOW 8192
#define SCRAMBLER 2654435761u /* a prime, so that all values below a modulus are reached */

typedef struct {
    guint64 offset;
    guint64 width;
    guint64 step;
    guint64 modulus;
} Change;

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
            guint16 *slot = &seen[word * SCRAMBLER >> 20];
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

static void write_buffer(GByteArray *records, guint64 number, guint16 cpu, gboolean xpress)
{
    g_autoptr(GByteArray) out = g_byte_array_sized_new(BUFFER_SIZE);
    memset(g_byte_array_set_size(out, xpress ? HEADER_SIZE : BUFFER_SIZE)->data, 0xff, out->len);
    if (xpress)
        put_xpress(out, records->data, records->len);
    else
        memcpy(out->data + HEADER_SIZE, records->data, records->len);
    guint32 end = HEADER_SIZE + records->len;
    guint32 header[HEADER_SIZE / 4] = {
        out->len, end, end, [6] = (guint32)number, [10] = cpu | 1 << 16, 3, end, xpress ? 0x60 : 0x20};
    memcpy(out->data, header, HEADER_SIZE);
    if (fwrite(out->data, out->len, 1, stdout) != 1)
        g_error("cannot write");
    g_byte_array_set_size(records, 0);
}

static void append_copy(GByteArray *buffer, const guint8 *records, guint size, const GArray *changes, guint64 copy)
{
    guint8 *start = g_byte_array_append(buffer, records, size)->data + buffer->len - size;
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        guint64 value = 0;
        memcpy(&value, start + change->offset, change->width);
        value += change->step * (change->modulus != 0 ? copy * SCRAMBLER % change->modulus : copy);
        memcpy(start + change->offset, &value, change->width);
    }
}

int main(void)
{
    struct {
        guint64 copies, cpus, xpress, size;
    } job;
    static guint8 records[BUFFER_SIZE - HEADER_SIZE];
    if (fread(&job, sizeof job, 1, stdin) != 1 || job.size > sizeof records || fread(records, job.size, 1, stdin) != 1)
        return 2;
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(Change));
    for (Change change; fread(&change, sizeof change, 1, stdin) == 1;)
        g_array_append_val(changes, change);

    g_autoptr(GPtrArray) buffers = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    while (buffers->len < job.cpus)
        g_ptr_array_add(buffers, g_byte_array_new());
    guint64 written = 0;
    for (guint64 copy = 0; copy < job.copies; copy++) {
        GByteArray *buffer = buffers->pdata[copy % job.cpus];
        append_copy(buffer, records, (guint)job.size, changes, copy);
        if (buffer->len + job.size > sizeof records || copy + job.cpus >= job.copies)
            write_buffer(buffer, ++written, (guint16)(copy % job.cpus), job.xpress != 0);
    }
    g_printerr("%" G_GUINT64_FORMAT "\n", written);
    return fflush(stdout) != 0;
}
