#include "store/overlap/derived-merge.h"

#include "base/cursor.h"
#include "store/walk.h"

#define KIND_NONE 0
#define KIND_TEXT 3

typedef struct {
    const TlCopiedTrace *copied;
    TlWalk *walk;
    gint64 time; /* of its next event, in the merged archive */
    guint64 chunk;
    GByteArray *bytes; /* of that chunk */
    TlCursor values;   /* those of them that are still to come */
} Reader;

static void free_reader(gpointer data)
{
    Reader *reader = data;
    tl_walk_free(reader->walk);
    g_byte_array_unref(reader->bytes);
    g_free(reader);
}

static int compare_readers(gconstpointer first, gconstpointer second, gpointer unused)
{
    const Reader *a = first, *b = second;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time)
                              : (a->copied > b->copied) - (a->copied < b->copied);
}

static gboolean advance(Reader *reader)
{
    for (const TlEvent *event; (event = tl_walk_next(reader->walk)) != NULL;) {
        guint64 position = tl_walk_get_position(reader->walk);
        reader->time = event->time + reader->copied->shift;
        if (!(reader->copied->left_out[position / 8] >> position % 8 & 1))
            return TRUE;
    }
    return FALSE;
}

/* Moves past what follows a value's row. */
static void skip_value(TlCursor *cursor)
{
    tl_cursor_text(cursor, 1, &(gsize){0});
    guint kind = tl_cursor_u8(cursor);
    if (kind == KIND_TEXT)
        tl_cursor_text(cursor, 1, &(gsize){0});
    else if (kind != KIND_NONE)
        tl_cursor_varuint(cursor);
}

/* Appends the values of the reader's event, as those of `new_row`. */
static void copy_values(Reader *reader, guint64 new_row, GByteArray *out)
{
    guint64 position = tl_walk_get_position(reader->walk);
    if (reader->chunk != position / TL_DERIVED_CHUNK_EVENTS) {
        reader->chunk = position / TL_DERIVED_CHUNK_EVENTS;
        tl_trace_read_derived(reader->copied->trace, reader->chunk, reader->bytes);
        reader->values = tl_cursor(reader->bytes->data, reader->bytes->len);
    }
    while (tl_cursor_left(&reader->values) > 0) {
        TlCursor next = reader->values;
        guint64 row = tl_cursor_varuint(&next);
        const guint8 *value = next.at;
        skip_value(&next);
        if (next.failed || row > position % TL_DERIVED_CHUNK_EVENTS)
            return;
        reader->values = next;
        gsize size = (gsize)(next.at - value);
        if (row == position % TL_DERIVED_CHUNK_EVENTS && out->len + size < TL_MAX_DERIVED_BYTES - sizeof row) {
            tl_bytes_put_varuint(out, new_row);
            g_byte_array_append(out, value, (guint)size);
        }
    }
}

gboolean tl_derived_merge(const TlCopiedTrace *traces, guint count, TlWriter *writer, const TlTask *task,
                          GError **error)
{
    gboolean has_any = FALSE;
    for (guint i = 0; i < count; i++)
        has_any |= tl_trace_has_derived(traces[i].trace);
    g_autoptr(GSequence) readers = g_sequence_new(free_reader);
    for (guint i = 0; has_any && i < count; i++) {
        /* All columns are read, so that the walk skips the same damaged blocks as the copy did. */
        Reader *reader = g_new(Reader, 1);
        *reader = (Reader){&traces[i], tl_walk_new(traces[i].trace, NULL, TL_BLOCK_ALL, task), .chunk = G_MAXUINT64,
                           .bytes = g_byte_array_sized_new(64)};
        if (advance(reader))
            g_sequence_insert_sorted(readers, reader, compare_readers, NULL);
        else
            free_reader(reader);
    }

    g_autoptr(GByteArray) out = g_byte_array_new();
    for (guint64 position = 0; !g_sequence_is_empty(readers); position++) {
        GSequenceIter *first = g_sequence_get_begin_iter(readers);
        Reader *reader = g_sequence_get(first);
        if (tl_trace_has_derived(reader->copied->trace))
            copy_values(reader, position % TL_DERIVED_CHUNK_EVENTS, out);
        if (advance(reader))
            g_sequence_sort_changed(first, compare_readers, NULL);
        else
            g_sequence_remove(first);
        if (out->len == 0 || ((position + 1) % TL_DERIVED_CHUNK_EVENTS != 0 && !g_sequence_is_empty(readers)))
            continue;
        if (!tl_writer_add_derived(writer, position / TL_DERIVED_CHUNK_EVENTS, out, error))
            return FALSE;
        g_byte_array_set_size(out, 0);
    }
    return tl_task_check(task, error);
}
