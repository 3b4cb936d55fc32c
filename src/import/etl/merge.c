#include "import/etl/merge.h"

#include "base/files.h"
#include "base/sort/heap.h"
#include "import/etl/expander.h"

#include <errno.h>

/* A plain buffer is read through a window, since a server may have hundreds of processors with 1 MiB each. */
#define WINDOW_SIZE (3 * TL_ETL_MAX_RECORD)
#define MAX_HELD_MIB 1024
#define MAX_HELD_TO_READ_AHEAD_MIB 64

typedef struct {
    guint8 *data;
    gsize capacity;
} Window;

typedef struct {
    TlEtlEntry entry;
    const TlEtlBuffer *buffer; /* the one being read, or NULL */
    const TlEtlBuffer *next;
    const TlEtlBuffer *end;
    gint64 next_time; /* of `next` */
    gint64 opened;    /* the time of the last record before `buffer` */

    Window window;
    gsize at;
    gsize filled;
    guint32 loaded; /* how much of the buffer has been through the window */
    guint32 unread; /* how much of the buffer is still to be read */

    Window spare;
    TlEtlExpansion expansion; /* of `next` into `spare`, if it has a buffer */
} Cursor;

typedef struct {
    gint64 time;
    guint64 order; /* among equal times */
    Cursor *cursor;
} Place;

struct TlEtlMerge {
    GPtrArray *buffers; /* a GArray for each file */
    GArray *heap;       /* Place */
    gboolean started;
    gboolean lent; /* the top cursor's record has been given out */
    TlEtlExpander *expander;
    guint64 held;
    guint64 bytes_done;
    guint64 bytes_total;
};

typedef enum {
    STEP_RECORD,
    STEP_END,
    STEP_FAILED
} Step;

TlEtlMerge *tl_etl_merge_new(void)
{
    TlEtlMerge *merge = g_new0(TlEtlMerge, 1);
    merge->buffers = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    merge->heap = g_array_new(FALSE, FALSE, sizeof(Place));
    merge->expander = tl_etl_expander_new();
    return merge;
}

static void free_cursor(TlEtlMerge *merge, Cursor *cursor)
{
    if (cursor->expansion.buffer != NULL)
        tl_etl_expander_cancel(merge->expander, &cursor->expansion);
    merge->held -= cursor->window.capacity + cursor->spare.capacity;
    g_free(cursor->window.data);
    g_free(cursor->spare.data);
    g_free(cursor);
}

void tl_etl_merge_free(TlEtlMerge *merge)
{
    for (guint i = 0; i < merge->heap->len; i++)
        free_cursor(merge, g_array_index(merge->heap, Place, i).cursor);
    g_array_unref(merge->heap);
    g_ptr_array_unref(merge->buffers);
    tl_etl_expander_free(merge->expander);
    g_free(merge);
}

static guint64 get_order(const TlEtlFile *file, const TlEtlBuffer *buffer)
{
    return (guint64)file->source << 48 | buffer->offset;
}

gboolean tl_etl_merge_add_file(TlEtlMerge *merge, TlEtlFile *file, const TlTask *task, GError **error)
{
    GArray *buffers = tl_etl_buffers_find(file, task, error);
    if (buffers == NULL)
        return FALSE;
    g_ptr_array_add(merge->buffers, buffers);

    Cursor *cursor = NULL;
    for (guint i = 0; i < buffers->len; i++) {
        const TlEtlBuffer *buffer = &g_array_index(buffers, TlEtlBuffer, i);
        if (cursor == NULL || cursor->entry.cpu != buffer->cpu) {
            cursor = g_new0(Cursor, 1);
            cursor->entry = (TlEtlEntry){.file = file, .time = buffer->time, .cpu = buffer->cpu};
            cursor->next = buffer;
            g_array_append_vals(merge->heap, &(Place){buffer->time, get_order(file, buffer), cursor}, 1);
        }
        cursor->end = buffer + 1;
        merge->bytes_total += buffer->stored;
    }
    return TRUE;
}

static gboolean fail_to_read(const Cursor *cursor, GError **error)
{
    return tl_fail_errno(error, N_("Cannot read %s"), cursor->entry.file->input->name);
}

static gboolean slide_window(Cursor *cursor, GError **error)
{
    gsize kept = cursor->filled - cursor->at, size = MIN(cursor->window.capacity - kept, cursor->unread);
    memmove(cursor->window.data, cursor->window.data + cursor->at, kept);
    if (!tl_file_read_at(cursor->entry.file->input->fd, cursor->window.data + kept, size,
                         cursor->buffer->offset + TL_ETL_BUFFER_HEADER + cursor->loaded))
        return fail_to_read(cursor, error);
    cursor->at = 0;
    cursor->filled = kept + size;
    cursor->loaded += size;
    cursor->unread -= size;
    return TRUE;
}

/* Gives up what is left of the buffer. The end of a cut one is no damage: the cut has been reported. */
static void abandon_buffer(Cursor *cursor, gboolean decompresses)
{
    const TlEtlFile *file = cursor->entry.file;
    cursor->at = cursor->filled;
    cursor->unread = 0;
    if (cursor->buffer->flags & TL_ETL_BUFFER_CUT)
        return;
    gint64 start = MAX(cursor->entry.time, cursor->buffer->time);
    gint64 end = cursor->next != cursor->end ? MAX(start, cursor->next_time) : TL_NO_TIME;
    tl_catalog_add_fault_printf(file->catalog, (TlFault){TL_FAULT_DAMAGED, file->source, 1, start, end},
                                decompresses ? N_("the buffer at byte %llu has a record that cannot be read")
                                             : N_("the buffer at byte %llu does not decompress"),
                                (unsigned long long)cursor->buffer->offset);
}

static gboolean reserve(TlEtlMerge *merge, const Cursor *cursor, Window *window, gsize size, GError **error)
{
    if (size <= window->capacity)
        return TRUE;
    merge->held += size - window->capacity;
    window->capacity = size;
    if (merge->held >> 20 >= MAX_HELD_MIB)
        return tl_fail(error, TL_ERROR_LIMIT, N_("%s has more than %d MiB of buffers in use at one time"),
                       cursor->entry.file->input->name, MAX_HELD_MIB);
    g_free(window->data);
    window->data = g_malloc(size);
    return TRUE;
}

static gboolean start_expanding(TlEtlMerge *merge, Cursor *cursor, const TlEtlBuffer *buffer, Window *window,
                                GError **error)
{
    if (!reserve(merge, cursor, window, buffer->used, error))
        return FALSE;
    cursor->expansion = (TlEtlExpansion){buffer, cursor->entry.file->input->fd, window->data};
    tl_etl_expander_start(merge->expander, &cursor->expansion);
    return TRUE;
}

static gboolean expand_buffer(TlEtlMerge *merge, Cursor *cursor, GError **error)
{
    if (cursor->expansion.buffer != NULL) {
        Window used = cursor->window;
        cursor->window = cursor->spare;
        cursor->spare = used;
    } else if (!start_expanding(merge, cursor, cursor->buffer, &cursor->window, error)) {
        return FALSE;
    }
    tl_etl_expander_finish(merge->expander, &cursor->expansion);
    cursor->expansion.buffer = NULL;
    if ((errno = cursor->expansion.error_number) != 0)
        return fail_to_read(cursor, error);
    cursor->filled = cursor->expansion.size;
    if (cursor->filled < cursor->buffer->used && !(cursor->buffer->flags & TL_ETL_BUFFER_CUT))
        abandon_buffer(cursor, FALSE);

    if (cursor->next == cursor->end || !(cursor->next->flags & TL_ETL_BUFFER_COMPRESSED) ||
        (merge->held + cursor->next->used) >> 20 >= MAX_HELD_TO_READ_AHEAD_MIB)
        return TRUE;
    return start_expanding(merge, cursor, cursor->next, &cursor->spare, error);
}

static gboolean open_next_buffer(TlEtlMerge *merge, Cursor *cursor, GError **error)
{
    const TlEtlBuffer *buffer = cursor->buffer = cursor->next++;
    cursor->next_time = cursor->next != cursor->end ? cursor->next->time : G_MAXINT64;
    cursor->opened = cursor->entry.time;
    cursor->at = cursor->filled = cursor->loaded = cursor->unread = 0;
    merge->bytes_done += buffer->stored;
    if (buffer->flags & TL_ETL_BUFFER_COMPRESSED)
        return expand_buffer(merge, cursor, error);
    cursor->unread = MIN(buffer->used, buffer->stored);
    return reserve(merge, cursor, &cursor->window, MIN(buffer->used, WINDOW_SIZE), error);
}

/* A flag says that something was lost since the processor's buffer before this one. */
static void close_buffer(const Cursor *cursor)
{
    TlEtlFile *file = cursor->entry.file;
    if (cursor->buffer->flags & TL_ETL_BUFFER_LOST_EVENTS)
        tl_etl_loss_mark(&file->lost_events, cursor->opened, cursor->entry.time);
    if (cursor->buffer->flags & TL_ETL_BUFFER_LOST_BUFFER)
        tl_etl_loss_mark(&file->lost_buffers, cursor->opened, cursor->entry.time);
    if (cursor->buffer->flags & (TL_ETL_BUFFER_LOST_EVENTS | TL_ETL_BUFFER_LOST_BUFFER))
        tl_etl_file_add_gap(file, cursor->entry.cpu, cursor->opened, cursor->entry.time);
}

static Step advance(TlEtlMerge *merge, Cursor *cursor, const TlTask *task, GError **error)
{
    for (TlEtlEntry *entry = &cursor->entry;;) {
        if (cursor->unread > 0 && cursor->filled - cursor->at < TL_ETL_MAX_RECORD && !slide_window(cursor, error))
            return STEP_FAILED;
        if (G_LIKELY(cursor->at < cursor->filled)) {
            gsize size =
                tl_etl_record_parse(&entry->record, cursor->window.data + cursor->at, cursor->filled - cursor->at);
            if (G_LIKELY(size != 0)) {
                cursor->at = MIN(cursor->at + ((size + 7) & ~(gsize)7), cursor->filled);
                if (G_LIKELY(entry->record.has_time))
                    entry->time = tl_etl_file_get_time(entry->file, entry->record.ticks);
                return STEP_RECORD;
            }
            abandon_buffer(cursor, TRUE);
        }
        if (cursor->buffer != NULL)
            close_buffer(cursor);
        if (cursor->next == cursor->end) {
            /* Each processor fills its own buffers, so in an unfinished file each one stops at another time. */
            if (entry->file->cut || !entry->file->closed)
                tl_etl_file_add_gap(entry->file, entry->cpu, entry->time, TL_NO_TIME);
            return STEP_END;
        }
        if (!tl_task_step(task, merge->bytes_done, merge->bytes_total, error) ||
            !open_next_buffer(merge, cursor, error))
            return STEP_FAILED;
    }
}

static gboolean comes_before(const void *first, const void *second, void *unused)
{
    const Place *a = first, *b = second;
    return a->time < b->time || (a->time == b->time && a->order < b->order);
}

const TlEtlEntry *tl_etl_merge_next(TlEtlMerge *merge, const TlTask *task, GError **error)
{
    Place *heap = &g_array_index(merge->heap, Place, 0);
    const TlHeap by_time = {heap, sizeof(Place), comes_before};
    if (!merge->started)
        tl_heap_build(by_time, merge->heap->len);
    merge->started = TRUE;

    while (merge->heap->len > 0) {
        Cursor *cursor = heap->cursor;
        if (!merge->lent && cursor->buffer != NULL) {
            merge->lent = TRUE;
            return &cursor->entry;
        }
        merge->lent = FALSE;
        Step step = advance(merge, cursor, task, error);
        if (G_UNLIKELY(step == STEP_FAILED))
            return NULL;
        if (G_LIKELY(step == STEP_RECORD)) {
            /* A damaged time far ahead must not hold back all the rest of its processor. */
            heap->time = MIN(cursor->entry.time, cursor->next_time);
            heap->order = get_order(cursor->entry.file, cursor->buffer);
        } else {
            free_cursor(merge, cursor);
            g_array_remove_index_fast(merge->heap, 0);
        }
        tl_heap_sift_down(by_time, merge->heap->len, 0);
    }
    return NULL;
}
