#include "query/engine/writer.h"

#include "base/sort/sorter.h"
#include "query/engine/row-set-private.h"
#include "query/engine/scan.h"

#define WRITE_SIZE (256 << 10)
#define WAITING_MEMORY (48 << 20) /* of formatted rows, over all workers */

typedef struct {
    TlTableOutput *output;
    guint n_columns;
    GString *texts[TL_MAX_WORKERS]; /* rows that are formatted and not yet written */

    /* In any order but the source's, each row goes through a sorter behind its key. */
    const TlSortKeys *keys;
    TlSorter *sorter;
} Writing;

static gboolean flush(guint worker, gpointer data, GError **error)
{
    Writing *writing = data;
    gboolean written = tl_table_output_add_formatted(writing->output, writing->texts[worker], error);
    g_string_truncate(writing->texts[worker], 0);
    return written;
}

/* A record is the key, the formatted row and the key's size. */
static gboolean add_records(const Writing *writing, const TlBatch *batch, const TlVector *key_vectors,
                            const gsize *ends, guint worker, GError **error)
{
    g_autoptr(GString) record = g_string_new(NULL);
    for (guint i = 0; i < batch->count; i++) {
        tl_sort_keys_append(writing->keys, batch, key_vectors, i, g_string_truncate(record, 0));
        gsize key_size = record->len, start = i > 0 ? ends[i - 1] : 0;
        g_string_append_len(record, writing->texts[worker]->str + start, (gssize)(ends[i] - start));
        tl_ordinal_append(record, key_size);
        if (!tl_sorter_add(writing->sorter, worker, record, error))
            return FALSE;
    }
    g_string_truncate(writing->texts[worker], 0);
    return TRUE;
}

static gboolean format_batch(const TlBatch *batch, const TlVector *vectors, guint worker, gpointer data, GError **error)
{
    Writing *writing = data;
    g_autofree const TlCell **columns = g_new(const TlCell *, writing->n_columns);
    for (guint i = 0; i < writing->n_columns; i++)
        columns[i] = vectors[i].cells;
    gsize ends[TL_BATCH_ROWS];
    tl_table_output_format_rows(writing->output, writing->texts[worker], columns, batch->count, ends);
    if (writing->sorter != NULL)
        return add_records(writing, batch, vectors + writing->n_columns, ends, worker, error);

    /* The worker with the earliest part writes as it goes. The others wait only when they hold too much. */
    gsize held = writing->texts[worker]->len;
    return held < WRITE_SIZE || !tl_scan_is_next_in_order(batch, held >= WAITING_MEMORY / tl_task_get_n_workers()) ||
           flush(worker, writing, error);
}

static gboolean write_record(const guint8 *record, gsize size, gpointer data, GError **error)
{
    Writing *writing = data;
    gsize end = size - TL_ORDINAL_SIZE, start = tl_ordinal_read(record + end);
    g_string_append_len(writing->texts[0], (const char *)record + start, (gssize)(end - start));
    return writing->texts[0]->len < WRITE_SIZE || flush(0, writing, error);
}

/* Fetching events in sorted order would read every block again for each batch of rows. Carrying the text through the
 * sort reads each once. */
static gboolean write_rows(Writing *writing, const TlRowWriter *writer, TlRowSet *rows, const TlTask *task,
                           GError **error)
{
    TlScan scan = {writer->columns,      writer->n_columns,    writer->format == TL_FORMAT_JSONL,
                   .func = format_batch, .finish_part = flush, .data = writing};
    if (tl_sort_keys_keep_order(writing->keys))
        return tl_scan_run(&scan, rows, 0, writer->limit, task, error);

    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (guint i = 0; i < writer->n_columns; i++)
        g_ptr_array_add(columns, writer->columns[i]);
    g_ptr_array_extend(columns, writing->keys->columns, NULL, NULL);
    scan.columns = (TlColumn **)columns->pdata;
    scan.n_columns = columns->len;
    scan.finish_part = NULL;
    g_autoptr(TlSorter) sorter = writing->sorter = tl_sorter_new(TL_NO_LIMIT, task);
    return tl_scan_run(&scan, rows, 0, writer->limit, task, error) &&
           tl_sorter_drain(sorter, write_record, writing, error) && flush(0, writing, error);
}

gboolean tl_row_writer_write(const TlRowWriter *writer, TlRowSet *rows, int fd, const char *name, const TlTask *task,
                             GError **error)
{
    const char *sort = writer->sort != NULL ? writer->sort : rows->sort;
    g_auto(TlSortKeys) keys = {0};
    if (!tl_sort_keys_init(&keys, rows->members->source, sort, NULL, error))
        return FALSE;
    gboolean needs_top = writer->limit < tl_row_set_get_count(rows) && g_strcmp0(sort, rows->sort) != 0;
    g_autoptr(TlRowSet) chosen =
        needs_top ? tl_row_set_sort_top(rows, sort, writer->limit, NULL, task, error) : tl_row_set_ref(rows);
    if (chosen == NULL)
        return FALSE;

    g_autofree TlTableColumn *headings = g_new(TlTableColumn, writer->n_columns);
    for (guint i = 0; i < writer->n_columns; i++)
        headings[i] = writer->columns[i]->declared;
    g_autoptr(TlTableOutput) output = tl_table_output_new(fd, name, writer->format, headings, writer->n_columns);
    Writing writing = {output, writer->n_columns, .keys = &keys};
    for (guint i = 0; i < tl_task_get_n_workers(); i++)
        writing.texts[i] = g_string_new(NULL);
    gboolean ok = write_rows(&writing, writer, chosen, task, error) && tl_table_output_finish(output, error);
    for (guint i = 0; i < tl_task_get_n_workers(); i++)
        g_string_free(writing.texts[i], TRUE);
    return ok;
}
