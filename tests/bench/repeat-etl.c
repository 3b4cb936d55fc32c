/* Makes a large ETL file of a real one, by repeating its steady records with later times.
 *
 *     repeat-etl FILE EVENTS plain|xpress >OUT
 *
 * FILE must be whole, with buffers of 64 KiB. Records that describe the machine, its processes and their code are not
 * steady, and are written only once. */
#include "etl-buffer.h"

#include "import/etl/record.h"
#include "import/etl/xpress.h"

#include <stdio.h>

#define COMPRESSED 0x40
#define MANIFEST_ID 0xfffe

/* Of the kernel's records. */
enum {
    GROUP_HEADER = 0,
    GROUP_PROCESS = 3,
    GROUP_FILE = 4,
    GROUP_THREAD = 5,
    GROUP_CONFIGURATION = 11,
    GROUP_IMAGE = 20,
    GROUP_STACK = 24
};
enum {
    LAST_THREAD_LIFE_OPCODE = 4,
    LAST_FILE_NAME_OPCODE = 36,
    STACK_WALK = 32,
    KERNEL_STACK_KEY = 37,
    USER_STACK_KEY = 38
};

typedef struct {
    GByteArray *records;
    guint16 cpu;
} Buffer;

typedef struct {
    GArray *buffers;
    gboolean xpress;
    guint64 first_ticks;
    guint64 last_ticks;
    guint64 n_buffers; /* written so far */
    guint64 n_records;
} Repeater;

static gboolean is_steady(const TlEtlKey *key)
{
    static const guint8 clr_rundown[] = {0x1c, 0x02, 0x69, 0xa6};
    if (key->family != TL_ETL_KERNEL)
        return key->family == TL_ETL_EVENT && key->id != MANIFEST_ID &&
               memcmp(&key->guid, clr_rundown, sizeof clr_rundown) != 0;
    if (key->group == GROUP_THREAD || key->group == GROUP_FILE)
        return key->opcode > (key->group == GROUP_THREAD ? LAST_THREAD_LIFE_OPCODE : LAST_FILE_NAME_OPCODE);
    return key->group != GROUP_HEADER && key->group != GROUP_PROCESS && key->group != GROUP_CONFIGURATION &&
           key->group != GROUP_IMAGE;
}

static void add_ticks(guint8 *at, guint64 shift)
{
    guint64 ticks;
    memcpy(&ticks, at, sizeof ticks);
    memcpy(at, &(guint64){ticks + shift}, sizeof ticks);
}

/* A stack's record also holds the time of its event. */
static void shift_record(guint8 *copy, const guint8 *original, const TlEtlRecord *record, guint64 shift)
{
    const TlEtlKey *key = &record->key;
    gsize header_size = (gsize)(record->payload.data - original);
    add_ticks(memmem(copy, header_size, &record->ticks, sizeof record->ticks), shift);
    if (key->family == TL_ETL_KERNEL && key->group == GROUP_STACK &&
        (key->opcode == STACK_WALK || key->opcode == KERNEL_STACK_KEY || key->opcode == USER_STACK_KEY))
        add_ticks(copy + header_size, shift);
}

/* The first copy has all records, and finds the trace's times. */
static void write_copy(Repeater *repeater, guint64 copy)
{
    g_autoptr(GByteArray) out = g_byte_array_new();
    for (guint i = 0; i < repeater->buffers->len; i++) {
        const Buffer *buffer = &g_array_index(repeater->buffers, Buffer, i);
        const guint8 *at = buffer->records->data, *end = at + buffer->records->len;
        TlEtlRecord record;
        for (gsize size; at < end && (size = tl_etl_record_parse(&record, at, (gsize)(end - at))) > 0; at += size) {
            size = MIN((size + 7) / 8 * 8, (gsize)(end - at));
            if (copy > 0 && !is_steady(&record.key))
                continue;
            g_byte_array_append(out, at, (guint)size);
            repeater->n_records++;
            if (copy > 0) {
                shift_record(out->data + out->len - size, at, &record,
                             copy * (repeater->last_ticks - repeater->first_ticks + 1));
            } else if (record.has_time) {
                repeater->first_ticks = MIN(repeater->first_ticks, record.ticks);
                repeater->last_ticks = MAX(repeater->last_ticks, record.ticks);
            }
        }
        if (out->len > 0) {
            write_etl_buffer(out, repeater->n_buffers, buffer->cpu, repeater->xpress && repeater->n_buffers > 0);
            repeater->n_buffers++;
        }
    }
}

static void read_buffers(const guint8 *data, gsize size, GArray *buffers)
{
    guint32 header[ETL_HEADER_SIZE / 4];
    for (gsize at = 0; at + sizeof header <= size; at += header[0]) {
        memcpy(header, data + at, sizeof header);
        guint used = header[12] - ETL_HEADER_SIZE;
        if (header[0] < sizeof header || header[0] > size - at || used > ETL_BUFFER_SIZE - ETL_HEADER_SIZE)
            g_error("the buffer at byte %zu cannot be read", at);
        Buffer buffer = {g_byte_array_set_size(g_byte_array_new(), used), (guint16)(header[10] & 0xff)};
        if (header[13] & COMPRESSED)
            tl_xpress_expand(data + at + sizeof header, header[0] - sizeof header, buffer.records->data, used);
        else if (used > 0)
            memcpy(buffer.records->data, data + at + sizeof header, used);
        g_array_append_val(buffers, buffer);
    }
}

int main(int argc, char **argv)
{
    g_autofree char *data = NULL;
    gsize size;
    if (argc != 4 || !g_file_get_contents(argv[1], &data, &size, NULL))
        return 2;
    g_autoptr(GArray) buffers = g_array_new(FALSE, FALSE, sizeof(Buffer));
    read_buffers((const guint8 *)data, size, buffers);
    Repeater repeater = {buffers, g_str_equal(argv[3], "xpress"), .first_ticks = G_MAXUINT64};
    for (guint64 copy = 0; repeater.n_records < g_ascii_strtoull(argv[2], NULL, 10); copy++)
        write_copy(&repeater, copy);
    for (guint i = 0; i < buffers->len; i++)
        g_byte_array_unref(g_array_index(buffers, Buffer, i).records);
    return fflush(stdout) != 0;
}
