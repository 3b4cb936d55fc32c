#include "query/events/export.h"

#include "base/files.h"
#include "query/events/event-format.h"
#include "query/rows/sort-order.h"
#include "query/rows/sorter.h"
#include "query/rows/workers.h"

#define WRITE_SIZE (256 << 10)
#define WAITING_MEMORY (48 << 20) /* of formatted rows, over all workers */

typedef struct {
    guint index;
    guint count; /* of its rows that are wanted */
} Part;

typedef struct {
    TlRowSet *rows;
    TlEventFormat *format;
    TlTableOutput *output;
    const TlTask *task;

    /* In time order, blocks are formatted side by side and take turns to write. */
    TlWorkers *workers;
    GArray *parts;
    GMutex mutex;
    GCond turn_passed;
    gint turn;     /* atomic */
    GError *error; /* the first; set by whoever has the turn */
    gint failed;   /* atomic */

    /* In any other order, each row goes through a sorter behind its key. */
    const TlSortOrder *order;
    TlSorter *sorter;
    GString *pending;
} Writing;

static void write_in_turn(Writing *writing, guint item, GString *text)
{
    g_mutex_lock(&writing->mutex);
    while ((guint)g_atomic_int_get(&writing->turn) != item)
        g_cond_wait(&writing->turn_passed, &writing->mutex);
    g_mutex_unlock(&writing->mutex);
    if (writing->error == NULL && !(tl_task_step(writing->task, item, writing->parts->len, &writing->error) &&
                                    tl_table_output_add_formatted(writing->output, text, &writing->error)))
        g_atomic_int_set(&writing->failed, TRUE);
    g_string_truncate(text, 0);
}

/* Never fails, as every item must pass the turn on. */
static gboolean write_part(guint item, guint worker, gpointer data, GError **error)
{
    Writing *writing = data;
    const Part *part = &g_array_index(writing->parts, Part, item);
    TlWorker *own = tl_workers_get(writing->workers, worker);
    gsize most = WAITING_MEMORY / tl_task_get_n_workers();
    guint count = g_atomic_int_get(&writing->failed)
                      ? 0
                      : tl_row_set_read_block(writing->rows, own->reader, part->index,
                                              tl_event_format_get_needs(writing->format), own->rows);
    for (guint i = 0; i < MIN(count, part->count) && !g_atomic_int_get(&writing->failed); i++) {
        tl_event_reader_set_row(own->reader, own->rows[i]);
        tl_table_output_format_row(writing->output, own->text,
                                   tl_event_format_get_cells(writing->format, own->reader, worker));
        if (own->text->len >= ((guint)g_atomic_int_get(&writing->turn) == item ? WRITE_SIZE : most))
            write_in_turn(writing, item, own->text);
    }
    write_in_turn(writing, item, own->text);

    g_mutex_lock(&writing->mutex);
    g_atomic_int_inc(&writing->turn);
    g_cond_broadcast(&writing->turn_passed);
    g_mutex_unlock(&writing->mutex);
    return TRUE;
}

static gboolean write_in_time_order(Writing *writing, guint64 limit, GError **error)
{
    TlTrace *trace = tl_row_set_get_trace(writing->rows);
    g_autoptr(TlWorkers) workers = tl_workers_new(trace);
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(Part));
    for (guint index = 0; index < tl_trace_get_n_blocks(trace); index++) {
        Part part = {index, tl_row_set_count_block(writing->rows, index)};
        part.count = MIN(part.count, limit);
        limit -= part.count;
        if (part.count > 0)
            g_array_append_val(parts, part);
    }
    writing->workers = workers;
    writing->parts = parts;
    g_mutex_init(&writing->mutex);
    g_cond_init(&writing->turn_passed);
    tl_task_parallel(NULL, parts->len, write_part, writing, NULL);
    g_cond_clear(&writing->turn_passed);
    g_mutex_clear(&writing->mutex);
    if (writing->error != NULL)
        g_propagate_error(error, writing->error);
    return !writing->failed;
}

/* A record is the key, the formatted row and the key's size. */
static gboolean add_records(TlEventReader *reader, const guint16 *block_rows, guint count, guint worker, gpointer data,
                            GError **error)
{
    const Writing *writing = data;
    g_autoptr(GString) record = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        tl_event_reader_set_row(reader, block_rows[i]);
        tl_sort_order_append_key(writing->order, reader, g_string_truncate(record, 0));
        gsize key_size = record->len;
        tl_table_output_format_row(writing->output, record, tl_event_format_get_cells(writing->format, reader, worker));
        tl_ordinal_append(record, key_size);
        if (!tl_sorter_add(writing->sorter, worker, record, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean write_record(const guint8 *record, gsize size, gpointer data, GError **error)
{
    Writing *writing = data;
    gsize end = size - TL_ORDINAL_SIZE, start = tl_ordinal_read(record + end);
    g_string_append_len(writing->pending, (const char *)record + start, (gssize)(end - start));
    if (writing->pending->len < WRITE_SIZE)
        return TRUE;
    gboolean written = tl_table_output_add_formatted(writing->output, writing->pending, error);
    g_string_truncate(writing->pending, 0);
    return written;
}

/* Fetching events in sorted order would read every block again for each batch of rows. Carrying the text through the
 * sort reads each once. */
static gboolean write_sorted(Writing *writing, const char *sort, guint64 limit, GError **error)
{
    g_autoptr(TlRowSet) rows = tl_row_set_ref(writing->rows);
    if (limit < tl_row_set_get_count(rows) && g_strcmp0(sort, tl_row_set_get_sort(rows)) != 0) {
        tl_row_set_unref(rows);
        rows = tl_row_set_sort(writing->rows, sort, NULL, writing->task, error);
        if (rows == NULL)
            return FALSE;
    }
    g_autoptr(TlSorter) sorter = tl_sorter_new(writing->task);
    g_autoptr(GString) pending = g_string_new(NULL);
    writing->sorter = sorter;
    writing->pending = pending;
    return tl_row_set_scan_range(rows, 0, limit, writing->order->needs | tl_event_format_get_needs(writing->format),
                                 add_records, writing, writing->task, error) &&
           tl_sorter_drain(sorter, write_record, writing, error) &&
           tl_table_output_add_formatted(writing->output, pending, error);
}

gboolean tl_export_write(const TlExport *export, int fd, const char *name, const TlTask *task, GError **error)
{
    TlTrace *trace = tl_row_set_get_trace(export->rows);
    const char *sort = export->sort != NULL ? export->sort : tl_row_set_get_sort(export->rows);
    g_autoptr(TlSortOrder) order =
        tl_sort_order_new(trace, tl_row_set_get_matcher(export->rows), sort, NULL, task, error);
    g_autoptr(TlEventFormat) format =
        order != NULL ? tl_event_format_new(trace, export->columns, export->format, task, error) : NULL;
    if (format == NULL)
        return FALSE;

    g_autoptr(TlTableOutput) output = tl_event_format_new_output(format, fd, name);
    Writing writing = {.rows = export->rows, .format = format, .output = output, .task = task, .order = order};
    return (tl_sort_order_is_time(order) ? write_in_time_order(&writing, export->limit, error)
                                         : write_sorted(&writing, sort, export->limit, error)) &&
           tl_table_output_finish(output, error);
}

gboolean tl_export_save(const TlExport *export, const char *path, gboolean overwrite, const TlTask *task,
                        GError **error)
{
    g_autoptr(TlNewFile) file = tl_new_file_create(path, 0666, overwrite, error);
    return file != NULL && tl_export_write(export, file->fd, path, task, error) && tl_task_check(task, error) &&
           tl_new_file_commit(file, TRUE, error);
}
