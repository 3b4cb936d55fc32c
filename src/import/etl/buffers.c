#include "import/etl/buffers.h"

#include "base/bounds.h"
#include "base/files.h"
#include "base/units.h"
#include "import/etl/record.h"
#include "import/etl/xpress.h"

#define FLAG_WIDE_CPU 0x20
#define STORED_FLAGS (TL_ETL_BUFFER_LOST_EVENTS | TL_ETL_BUFFER_LOST_BUFFER | TL_ETL_BUFFER_COMPRESSED)
#define MAX_BUFFER_TYPE 15
#define PROBE_SIZE (TL_ETL_BUFFER_HEADER + 2 * TL_ETL_PEEK_SIZE)
#define SEARCH_SIZE 65536

typedef enum {
    PROBE_NOTHING,
    PROBE_EMPTY,      /* a valid header with no records */
    PROBE_UNREADABLE, /* a valid header, but no record after it */
    PROBE_SOUND,
} Probe;

typedef struct {
    TlEtlFile *file;
    const TlTask *task;
    GArray *buffers;
    guint64 ticks;   /* of the last buffer, for one whose first record has no time */
    guint64 n_found; /* empty and damaged ones too */
    guint64 n_unreadable_compressed;
    gboolean damaged;
    gboolean cut;
} Scan;

/* `data` is what the file has from the buffer's start on, PROBE_SIZE bytes or more unless it ends before. */
static Probe probe(Scan *scan, const guint8 *data, gsize size, TlEtlBuffer *buffer)
{
    TlCursor cursor = tl_cursor(data, size);
    guint32 total = tl_cursor_u32(&cursor), limit = scan->file->buffer_size;
    /* Data that does not compress grows by a bit per byte. */
    if (total < TL_ETL_BUFFER_HEADER || total > limit + limit / 8 + 8)
        return PROBE_NOTHING;
    tl_cursor_take(&cursor, 36);
    guint cpu = tl_cursor_u16(&cursor);
    tl_cursor_take(&cursor, 6);
    guint32 end = tl_cursor_u32(&cursor);
    guint flags = tl_cursor_u16(&cursor), type = tl_cursor_u16(&cursor);
    tl_cursor_take(&cursor, 16);
    gboolean compressed = (flags & TL_ETL_BUFFER_COMPRESSED) != 0;
    cpu &= flags & FLAG_WIDE_CPU ? 0xffff : 0xff;
    if (cursor.failed || type > MAX_BUFFER_TYPE || cpu >= TL_MAX_CPUS || end < TL_ETL_BUFFER_HEADER || end > limit ||
        (!compressed && (end > total || total > limit)))
        return PROBE_NOTHING;

    *buffer = (TlEtlBuffer){.stored = total - TL_ETL_BUFFER_HEADER,
                            .used = end - TL_ETL_BUFFER_HEADER,
                            .cpu = (guint16)cpu,
                            .flags = flags & STORED_FLAGS};
    if (buffer->used == 0)
        return PROBE_EMPTY;
    guint8 expanded[TL_ETL_PEEK_SIZE];
    size = MIN(tl_cursor_left(&cursor), buffer->stored);
    if (compressed)
        size = tl_xpress_expand(cursor.at, size, expanded, sizeof expanded);
    if (!tl_etl_record_peek(compressed ? expanded : cursor.at, MIN(size, buffer->used), &scan->ticks))
        return PROBE_UNREADABLE;
    buffer->time = tl_etl_file_get_time(scan->file, scan->ticks);
    return PROBE_SOUND;
}

/* Reads as much of `*size` bytes as the file has. */
static gboolean read_some(const Scan *scan, guint8 *data, gsize *size, guint64 offset, GError **error)
{
    const TlTraceFile *input = scan->file->input;
    *size = MIN(*size, input->size - offset);
    if (!tl_task_check(scan->task, error))
        return FALSE;
    return tl_file_read_at(input->fd, data, *size, offset) || tl_fail_errno(error, N_("Cannot read %s"), input->name);
}

/* Moves `offset` on to the next sound buffer or the end of the file. `blank_from` becomes the place from which the
 * bytes passed are all zero. */
static gboolean search(Scan *scan, guint64 *offset, guint64 *blank_from, GError **error)
{
    g_autofree guint8 *data = g_malloc(SEARCH_SIZE + PROBE_SIZE);
    for (*blank_from = *offset; *offset < scan->file->input->size;) {
        gsize size = SEARCH_SIZE + PROBE_SIZE;
        if (!read_some(scan, data, &size, *offset, error))
            return FALSE;
        for (gsize i = 0; i < MIN(size, SEARCH_SIZE); i++, ++*offset) {
            TlEtlBuffer buffer;
            if (probe(scan, data + i, size - i, &buffer) == PROBE_SOUND)
                return TRUE;
            if (data[i] != 0)
                *blank_from = *offset + 1;
        }
    }
    return TRUE;
}

static void note_damage(Scan *scan, guint64 offset, guint64 size)
{
    guint64 count = MAX(1, size / MAX(scan->file->buffer_size, 1));
    tl_catalog_note_fault(scan->file->catalog, TL_FAULT_DAMAGED, scan->file->source, count,
                          N_("the buffer at byte %llu cannot be read"), (unsigned long long)offset);
    scan->n_found += count;
    scan->damaged = TRUE;
}

/* Where the chain of sizes breaks at `offset`, the size before it may be the one at fault. So the search starts inside
 * that buffer, at `from`. */
static gboolean recover(Scan *scan, guint64 from, guint64 *offset, GError **error)
{
    guint64 size = scan->file->input->size, broken = *offset, blank_from;
    *offset = from;
    if (!search(scan, offset, &blank_from, error))
        return FALSE;

    if (*offset < size && *offset < broken) {
        TlEtlBuffer *last =
            scan->buffers->len > 0 ? &g_array_index(scan->buffers, TlEtlBuffer, scan->buffers->len - 1) : NULL;
        if (last != NULL && last->offset + TL_ETL_BUFFER_HEADER == from) {
            last->stored = (guint32)(*offset - from);
            last->flags &= ~TL_ETL_BUFFER_CUT;
        }
    } else if (*offset < size) {
        note_damage(scan, broken, *offset - broken);
    } else if (broken > size || (blank_from > broken && size - broken < TL_ETL_BUFFER_HEADER)) {
        scan->cut = TRUE;
    } else if (blank_from > broken) { /* zeros alone are space that the recorder set aside */
        note_damage(scan, broken, blank_from - broken);
    }
    return TRUE;
}

static gboolean walk(Scan *scan, GError **error)
{
    guint64 size = scan->file->input->size, offset = 0, inside_last = TL_ETL_BUFFER_HEADER;
    while (offset != size) {
        guint8 data[PROBE_SIZE];
        gsize n_read = offset < size ? sizeof data : 0;
        if (n_read > 0 && !read_some(scan, data, &n_read, offset, error))
            return FALSE;
        TlEtlBuffer buffer;
        Probe found = probe(scan, data, n_read, &buffer);
        if (found == PROBE_NOTHING) {
            if (!recover(scan, inside_last, &offset, error))
                return FALSE;
            continue;
        }

        buffer.offset = offset;
        inside_last = offset + TL_ETL_BUFFER_HEADER;
        offset = inside_last + buffer.stored;
        if (offset > size) {
            buffer.stored = (guint32)(size - inside_last);
            buffer.flags |= TL_ETL_BUFFER_CUT;
        }
        if (found == PROBE_SOUND)
            g_array_append_val(scan->buffers, buffer);
        if (found == PROBE_UNREADABLE && offset <= size) {
            note_damage(scan, buffer.offset, 0);
            scan->n_unreadable_compressed += (buffer.flags & TL_ETL_BUFFER_COMPRESSED) != 0;
        } else {
            scan->n_found++;
        }
    }
    return TRUE;
}

static int compare_buffers(gconstpointer left, gconstpointer right)
{
    const TlEtlBuffer *a = left, *b = right;
    if (a->cpu != b->cpu)
        return a->cpu < b->cpu ? -1 : 1;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->offset < b->offset ? -1 : a->offset > b->offset;
}

/* Whether some processor's later buffer lies before its earlier one. `complete_from` is when the last of the
 * processors begins, leaving aside the buffers at the file's start, which are never overwritten. */
static gboolean goes_round(const Scan *scan, gint64 *complete_from)
{
    guint64 kept = (guint64)(MAX(scan->file->n_start_buffers, 1) - 1) * scan->file->buffer_size;
    const TlEtlBuffer *before = NULL;
    gboolean round = FALSE;
    *complete_from = TL_NO_TIME;
    for (guint i = 0; i < scan->buffers->len; i++) {
        const TlEtlBuffer *buffer = &g_array_index(scan->buffers, TlEtlBuffer, i);
        if (buffer->offset <= kept)
            continue;
        if (before == NULL || before->cpu != buffer->cpu)
            *complete_from = MAX(*complete_from, buffer->time);
        else if (buffer->offset < before->offset)
            round = TRUE;
        before = buffer;
    }
    return round;
}

static void report(const Scan *scan)
{
    TlEtlFile *file = scan->file;
    gboolean lacks_buffers = file->closed && scan->n_found < file->n_buffers;
    gboolean full = file->max_size != 0 && file->input->size + file->buffer_size > file->max_size;
    gint64 complete_from;
    gboolean wrapped = file->circular && (goes_round(scan, &complete_from) || (full && lacks_buffers));
    if (wrapped)
        tl_catalog_add_fault(file->catalog, &(TlFault){TL_FAULT_WRAPPED, file->source, 0, TL_NO_TIME, complete_from});

    /* Damage hides how many buffers a compressed stretch held, and has been reported. */
    file->cut = scan->cut || (lacks_buffers && !(wrapped && (full || file->max_size == 0)) && !scan->damaged);
    if (file->cut)
        tl_catalog_note_fault(file->catalog, TL_FAULT_CUT, file->source, 0, NULL);
    if (!file->closed)
        tl_catalog_note_fault(file->catalog, TL_FAULT_UNCLOSED, file->source, 0, NULL);
    if (scan->n_unreadable_compressed > scan->buffers->len)
        tl_catalog_note_fault(
            file->catalog, TL_FAULT_WARNING, file->source, 0,
            N_("Most buffers of %s do not expand as Xpress, the only compression that Tracelark reads."),
            file->input->name);
}

static gboolean check_expansion(const Scan *scan, GError **error)
{
    const TlTraceFile *input = scan->file->input;
    guint64 total = 0, limit = tl_trace_file_get_expansion_limit(input);
    for (guint i = 0; i < scan->buffers->len; i++)
        total += g_array_index(scan->buffers, TlEtlBuffer, i).used;
    if (total <= limit)
        return TRUE;
    g_autofree char *size = tl_size_dup_text(total);
    return tl_fail(error, TL_ERROR_LIMIT, N_("%s expands beyond reason, to %s"), input->name, size);
}

GArray *tl_etl_buffers_find(TlEtlFile *file, const TlTask *task, GError **error)
{
    g_autoptr(GArray) buffers = g_array_new(FALSE, FALSE, sizeof(TlEtlBuffer));
    Scan scan = {.file = file, .task = task, .buffers = buffers, .ticks = file->first_ticks};
    if (!walk(&scan, error) || !check_expansion(&scan, error))
        return NULL;
    g_array_sort(buffers, compare_buffers);
    report(&scan);
    return g_steal_pointer(&buffers);
}
