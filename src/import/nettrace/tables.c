/* The blocks that events refer to, and the accounting of lost events. */
#include "import/nettrace/stream.h"

#define FORGET_THREADS 1
#define FORGET_METADATA 2
#define LAST_LABEL 0x80
#define MAX_KEPT_BYTES (32 << 20) /* a runtime writes a sequence point after every 10 MB */

enum {
    THREAD_NAME = 1,
    THREAD_PID,
    THREAD_TID,
    THREAD_KEY_VALUE
};

enum {
    LABEL_ACTIVITY = 1,
    LABEL_RELATED,
    LABEL_TRACE_ID,
    LABEL_SPAN_ID,
    LABEL_TEXT,
    LABEL_NUMBER,
    LABEL_OPCODE,
    LABEL_KEYWORDS,
    LABEL_LEVEL,
    LABEL_VERSION,
};

gpointer tl_stream_table_set(TlStreamTable *table, guint64 number, gconstpointer row)
{
    gsize row_size = g_array_get_element_size(table->rows);
    gpointer old = tl_stream_table_find(table, number, row_size);
    if (old != NULL)
        return memcpy(old, row, row_size);
    g_array_append_vals(table->rows, row, 1);
    tl_id_map_set(&table->positions, number, table->rows->len);
    return table->rows->data + (table->rows->len - 1) * row_size;
}

static void empty_table(TlStreamTable *table)
{
    tl_id_map_clear(&table->positions);
    g_array_set_size(table->rows, 0);
}

gboolean tl_stream_add_metadata(TlStream *stream, TlNettraceMetadata *metadata)
{
    if (metadata == NULL)
        return FALSE;
    if (!g_hash_table_insert(stream->metadata, GUINT_TO_POINTER(metadata->number), metadata))
        empty_table(&stream->stream_types);
    return TRUE;
}

gboolean tl_stream_read_metadata_rows(TlStream *stream, TlCursor block)
{
    gboolean sound = TRUE;
    tl_cursor_take(&block, tl_cursor_u16(&block));
    while (tl_cursor_left(&block) > 0)
        sound &= tl_stream_add_metadata(stream,
                                        tl_nettrace_metadata_parse_row(tl_cursor_sub(&block, tl_cursor_u16(&block))));
    return sound && !block.failed;
}

guint32 tl_stream_add_stack(TlStream *stream, TlCursor addresses)
{
    guint n_frames = (guint)MIN(tl_cursor_left(&addresses) / stream->pointer_size, TL_MAX_STACK_DEPTH);
    for (guint i = 0; i < n_frames; i++)
        stream->frames[i] = tl_cursor_pointer(&addresses, stream->pointer_size);
    return n_frames > 0 && !stream->target.code_only ? tl_sink_add_stack(stream->sink, stream->frames, n_frames) : 0;
}

void tl_stream_expire_stacks(TlStream *stream)
{
    const guint32 *epoch = stream->sink->stack_epoch;
    if (epoch != NULL && *epoch != stream->stack_epoch) {
        stream->stack_epoch = *epoch;
        tl_id_map_clear(&stream->stacks);
    }
}

static void keep_stack(TlStream *stream, guint32 number, TlCursor addresses)
{
    if (stream->sink->stack_epoch == NULL || stream->kept_stacks->len > MAX_KEPT_BYTES)
        return;
    tl_id_map_set(&stream->kept_places, number, stream->kept_stacks->len + 1);
    tl_bytes_put_uint(stream->kept_stacks, tl_cursor_left(&addresses), 4);
    g_byte_array_append(stream->kept_stacks, addresses.at, (guint)tl_cursor_left(&addresses));
}

guint32 tl_stream_renew_stack(TlStream *stream, guint32 number)
{
    guint32 place = tl_id_map_get(&stream->kept_places, number);
    if (place == 0)
        return 0;
    TlCursor kept = tl_cursor(stream->kept_stacks->data + place - 1, stream->kept_stacks->len - (place - 1));
    guint32 stack = tl_stream_add_stack(stream, tl_cursor_sub(&kept, tl_cursor_u32(&kept))) + 1;
    tl_id_map_set(&stream->stacks, number, stack);
    return stack;
}

gboolean tl_stream_read_stacks(TlStream *stream, TlCursor block)
{
    tl_stream_expire_stacks(stream);
    guint32 number = tl_cursor_u32(&block), count = tl_cursor_u32(&block);
    for (; count > 0; count--, number++) {
        TlCursor addresses = tl_cursor_sub(&block, tl_cursor_u32(&block));
        if (block.failed || tl_cursor_left(&addresses) % stream->pointer_size != 0)
            return FALSE;
        tl_id_map_set(&stream->stacks, number, tl_stream_add_stack(stream, addresses) + 1);
        keep_stack(stream, number, addresses);
    }
    return !block.failed && tl_cursor_left(&block) == 0;
}

TlCaptureThread *tl_stream_get_capture(TlStream *stream, guint64 number)
{
    TlCaptureThread *capture = tl_stream_table_find(&stream->captures, number, sizeof *capture);
    return capture != NULL
               ? capture
               : tl_stream_table_set(&stream->captures, number, &(TlCaptureThread){0, stream->checked_time});
}

/* By `time` the thread had tried to write `sequence` events. A number that goes back means that the thread's id was
 * used again, or that a sequence point, which gives only a lower bound, lags. */
void tl_stream_account(TlStream *stream, TlCaptureThread *capture, guint32 sequence, gint64 time)
{
    gint32 missing = (gint32)(sequence - capture->sequence);
    if (missing <= 0)
        return;
    stream->n_lost += (guint64)missing;
    TlFault fault = {TL_FAULT_LOST_EVENTS, .count = (guint64)missing, .start = MIN(capture->time, time), .end = time};
    if (stream->damaged)
        tl_stream_add_fault(stream, fault, N_("they were in a damaged block, or the runtime's buffer was full"));
    else
        tl_stream_add_fault(stream, fault, N_("the runtime's buffer was full"));
    *capture = (TlCaptureThread){sequence, time};
}

static gboolean holds_varint_pairs(TlCursor block, guint64 count)
{
    for (; count > 0 && !block.failed; count--) {
        tl_cursor_varuint(&block);
        tl_cursor_varuint(&block);
    }
    return !block.failed;
}

gboolean tl_stream_read_sequence_point(TlStream *stream, TlCursor block)
{
    gboolean v6 = stream->version >= 6;
    gint64 time = tl_stream_get_time(stream, tl_cursor_u64(&block));
    guint32 flags = v6 ? tl_cursor_u32(&block) : 0, count = tl_cursor_u32(&block);
    tl_id_map_clear(&stream->stacks);
    tl_id_map_clear(&stream->kept_places);
    g_byte_array_set_size(stream->kept_stacks, 0);
    empty_table(&stream->labels);
    if (block.failed || !(v6 ? holds_varint_pairs(block, count) : tl_cursor_left(&block) / 12 >= count))
        return FALSE;

    for (; count > 0; count--) {
        TlCaptureThread *capture =
            tl_stream_get_capture(stream, v6 ? tl_cursor_varuint(&block) : tl_cursor_u64(&block));
        tl_stream_account(stream, capture, v6 ? (guint32)tl_cursor_varuint(&block) : tl_cursor_u32(&block), time);
        capture->time = time;
    }
    stream->checked_time = time;
    stream->damaged = FALSE;
    if ((flags & FORGET_THREADS) != 0) {
        empty_table(&stream->threads);
        empty_table(&stream->captures);
    }
    if ((flags & FORGET_METADATA) != 0) {
        g_hash_table_remove_all(stream->metadata);
        empty_table(&stream->stream_types);
    }
    return TRUE;
}

static void read_thread_row(TlStream *stream, TlCursor *row)
{
    guint64 number = tl_cursor_varuint(row);
    TlThreadRow thread = {stream->pid, -1};
    while (tl_cursor_left(row) > 0) {
        guint8 kind = tl_cursor_u8(row);
        if (kind == THREAD_NAME) {
            g_autofree char *name = tl_nettrace_dup_string(row);
            thread.name = *name != '\0' ? tl_catalog_intern(stream->sink->catalog, name) : NULL;
        } else if (kind == THREAD_PID) {
            gint64 pid = (gint64)(tl_cursor_varuint(row) & G_MAXINT64);
            thread.pid = stream->target.pid >= 0 ? stream->target.pid : pid;
        } else if (kind == THREAD_TID) {
            thread.tid = (gint64)(tl_cursor_varuint(row) & G_MAXINT64);
        } else if (kind == THREAD_KEY_VALUE) {
            tl_nettrace_skip_string(row);
            tl_nettrace_skip_string(row);
        } else {
            break; /* of a later minor version */
        }
    }
    if (!row->failed)
        tl_stream_table_set(&stream->threads, number, &thread);
}

gboolean tl_stream_read_threads(TlStream *stream, TlCursor block)
{
    gboolean sound = TRUE;
    while (tl_cursor_left(&block) > 0) {
        TlCursor row = tl_cursor_sub(&block, tl_cursor_u16(&block));
        read_thread_row(stream, &row);
        sound &= !row.failed;
    }
    return sound;
}

gboolean tl_stream_read_removed_threads(TlStream *stream, TlCursor block)
{
    gint64 time = MAX(stream->latest, stream->checked_time);
    while (tl_cursor_left(&block) > 0) {
        guint64 number = tl_cursor_varuint(&block), sequence = tl_cursor_varuint(&block);
        if (block.failed)
            return FALSE;
        TlCaptureThread *capture = tl_stream_get_capture(stream, number);
        tl_stream_account(stream, capture, (guint32)sequence, time);
        *capture = (TlCaptureThread){0, time};
    }
    return TRUE;
}

static void read_label(TlLabelList *list, guint kind, TlCursor *block)
{
    list->has_others |= kind >= LABEL_TRACE_ID && kind <= LABEL_NUMBER;
    list->has_keywords |= kind == LABEL_KEYWORDS;
    // clang-format off
    switch (kind) {
    case LABEL_ACTIVITY: list->activity = tl_cursor_guid(block); break;
    case LABEL_RELATED:  list->related = tl_cursor_guid(block); break;
    case LABEL_TRACE_ID: tl_cursor_take(block, 16); break;
    case LABEL_SPAN_ID:  tl_cursor_take(block, 8); break;
    case LABEL_TEXT:     tl_nettrace_skip_string(block); tl_nettrace_skip_string(block); break;
    case LABEL_NUMBER:   tl_nettrace_skip_string(block); tl_cursor_varint(block); break;
    case LABEL_OPCODE:   list->opcode = tl_cursor_u8(block); break;
    case LABEL_KEYWORDS: list->keywords = tl_cursor_u64(block); break;
    case LABEL_LEVEL:    list->level = tl_cursor_u8(block); break;
    case LABEL_VERSION:  list->version = tl_cursor_u8(block); break;
    default:             tl_cursor_fail(block);
    }
    // clang-format on
}

gboolean tl_stream_read_labels(TlStream *stream, TlCursor block)
{
    guint32 number = tl_cursor_u32(&block), count = tl_cursor_u32(&block);
    for (; count > 0 && !block.failed; count--, number++) {
        TlLabelList list = {.opcode = -1, .level = -1, .version = -1};
        guint8 kind;
        do {
            kind = tl_cursor_u8(&block);
            read_label(&list, kind & ~LAST_LABEL, &block);
        } while ((kind & LAST_LABEL) == 0 && !block.failed);
        if (!block.failed)
            tl_stream_table_set(&stream->labels, number, &list);
    }
    return !block.failed;
}
