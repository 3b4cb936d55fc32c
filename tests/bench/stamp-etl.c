/* Writes ETL buffers that hold many copies of a few records, with some numbers changed from copy to copy. It is the
 * quick half of big_etl.py, which describes the work on standard input as 64-bit numbers:
 *
 *     copies, processors, 1 for Xpress, the records' size, the records, then for each number that changes its offset,
 *     width, step and modulus.
 *
 * Copy N adds to a number its step times N or, with a modulus, times a scrambled N below that. It goes to processor N
 * modulo their count. Standard error gets the number of buffers. */
#include "etl-buffer.h"

#include <stdio.h>
#include <string.h>

#define SCRAMBLER 2654435761u /* a prime, so that all values below a modulus are reached */

typedef struct {
    guint64 offset;
    guint64 width;
    guint64 step;
    guint64 modulus;
} Change;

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
    static guint8 records[ETL_BUFFER_SIZE - ETL_HEADER_SIZE];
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
            write_etl_buffer(buffer, ++written, (guint16)(copy % job.cpus), job.xpress != 0);
    }
    g_printerr("%" G_GUINT64_FORMAT "\n", written);
    return fflush(stdout) != 0;
}
