#include "query/engine/scan.h"

#include "base/search.h"
#include "query/engine/row-set-private.h"

#include <stdlib.h>

typedef struct {
    const TlScan *scan;
    TlRowSet *rows;
    const TlTask *task;
    TlPartReaders readers;
    TlVector *vectors[TL_MAX_WORKERS];
    GArray *parts;     /* guint: those to visit */
    guint64 **bitmaps; /* for some rows of a sorted set: those in each part */
    guint64 first;     /* for some rows of any other */
    guint64 end;

    /* For finish_part(). */
    GMutex mutex;
    GCond part_finished;
    guint n_finished;
    gboolean has_failed;
} Scanning;

/* What `func` gets. */
typedef struct {
    TlBatch batch;
    Scanning *scanning;
    guint item;
} ScannedBatch;

gboolean tl_scan_is_next_in_order(const TlBatch *batch, gboolean wait)
{
    const ScannedBatch *scanned = (const ScannedBatch *)batch;
    Scanning *scanning = scanned->scanning;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scanning->mutex);
    while (wait && scanning->n_finished != scanned->item)
        g_cond_wait(&scanning->part_finished, &scanning->mutex);
    return scanning->n_finished == scanned->item && !scanning->has_failed;
}

static TlBatch read_part(Scanning *scanning, guint part, guint worker)
{
    const TlScan *scan = scanning->scan;
    TlRowSource *source = scanning->readers.source;
    TlPartReader *reader = tl_part_reader_get(&scanning->readers, worker);
    TlBatch batch = {reader->cursor, part, source->part_starts[part], reader->rows, 0, scanning->task};
    if (scanning->bitmaps != NULL) {
        if (tl_row_source_load_part(source, reader->cursor, part, scan->columns, scan->n_columns))
            batch.count = tl_part_bitmap_list(scanning->bitmaps, source, part, reader->rows);
        return batch;
    }
    guint64 first_row = scanning->rows->members->first_rows[part];
    guint count =
        tl_row_set_read_part(scanning->rows, reader->cursor, part, scan->columns, scan->n_columns, reader->rows);
    guint64 from = MAX(scanning->first, first_row) - first_row, to = MIN(scanning->end - first_row, count);
    batch.rows += from;
    batch.count = from < to ? (guint)(to - from) : 0;
    return batch;
}

static gboolean scan_batches(const ScannedBatch *whole, guint worker, GError **error)
{
    const TlScan *scan = whole->scanning->scan;
    TlVector **vectors = &whole->scanning->vectors[worker];
    if (scan->whole_parts)
        return whole->batch.count == 0 || scan->func(&whole->batch, NULL, worker, scan->data, error);
    if (*vectors == NULL)
        *vectors = tl_vectors_new(scan->n_columns, scan->wants_forms);
    for (guint first = 0; first < whole->batch.count; first += TL_BATCH_ROWS) {
        ScannedBatch some = {tl_batch_slice(&whole->batch, first), whole->scanning, whole->item};
        for (guint i = 0; i < scan->n_columns; i++)
            if ((scan->unfilled == NULL || !scan->unfilled[i]) &&
                !tl_column_fill(scan->columns[i], &some.batch, &(*vectors)[i], error))
                return FALSE;
        if (!scan->func(&some.batch, *vectors, worker, scan->data, error) || !tl_task_check(some.batch.task, error))
            return FALSE;
    }
    return TRUE;
}

/* It checks the task itself, since a part that was started must count as finished even if it fails. */
static gboolean scan_part(guint item, guint worker, gpointer data, GError **error)
{
    Scanning *scanning = data;
    const TlScan *scan = scanning->scan;
    ScannedBatch whole = {.scanning = scanning, .item = item};
    gboolean ok = tl_task_step(scanning->task, item, scanning->parts->len, error);
    if (ok) {
        whole.batch = read_part(scanning, g_array_index(scanning->parts, guint, item), worker);
        ok = scan_batches(&whole, worker, error);
    }
    if (scan->finish_part == NULL)
        return ok;
    if (tl_scan_is_next_in_order(&whole.batch, TRUE) && ok)
        ok = scan->finish_part(worker, scan->data, error);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scanning->mutex);
    scanning->has_failed |= !ok;
    scanning->n_finished++;
    g_cond_broadcast(&scanning->part_finished);
    return ok;
}

static gboolean flag_sorted_rows(Scanning *scanning, GError **error)
{
    const TlRowSource *source = scanning->readers.source;
    g_autofree guint64 *positions = g_new(guint64, TL_POSITIONS_AT_ONCE);
    scanning->bitmaps = g_new0(guint64 *, source->n_parts + 1);
    for (guint64 row = scanning->first; row < scanning->end; row += TL_POSITIONS_AT_ONCE) {
        guint count = MIN(scanning->end - row, TL_POSITIONS_AT_ONCE);
        if (!tl_task_check(scanning->task, error) ||
            !tl_row_set_read_positions(scanning->rows, row, count, positions, scanning->task, error))
            return FALSE;
        for (guint i = 0; i < count; i++) {
            guint part = tl_row_source_find_part(source, positions[i]);
            tl_part_bitmap_set(scanning->bitmaps, source, part, (guint)(positions[i] - source->part_starts[part]));
        }
    }
    return TRUE;
}

gboolean tl_scan_run(const TlScan *scan, TlRowSet *rows, guint64 first, guint64 count, const TlTask *task,
                     GError **error)
{
    TlRowSource *source = rows->members->source;
    const guint64 *first_rows = rows->members->first_rows;
    for (guint i = 0; i < scan->n_columns; i++)
        if (!tl_column_prepare(scan->columns[i], task, error))
            return FALSE;
    guint64 total = tl_row_set_get_count(rows);
    first = MIN(first, total);
    count = MIN(count, total - first);
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(guint));
    Scanning scanning = {scan, rows, task, {source}, .parts = parts, .first = first, .end = first + count};
    g_mutex_init(&scanning.mutex);
    g_cond_init(&scanning.part_finished);

    gboolean ok = rows->order == NULL || count == first_rows[source->n_parts] || flag_sorted_rows(&scanning, error);
    for (guint part = 0; part < source->n_parts; part++)
        if (scanning.bitmaps != NULL ? scanning.bitmaps[part] != NULL
                                     : MAX(first_rows[part], first) < MIN(first_rows[part + 1], scanning.end))
            g_array_append_val(parts, part);
    ok = ok && tl_task_parallel(NULL, parts->len, scan_part, &scanning, error);

    for (guint i = 0; i < TL_MAX_WORKERS; i++)
        tl_vectors_free(scanning.vectors[i], scan->n_columns);
    tl_part_readers_clear(&scanning.readers);
    tl_part_bitmaps_free(scanning.bitmaps, source);
    g_cond_clear(&scanning.part_finished);
    g_mutex_clear(&scanning.mutex);
    return ok;
}

typedef struct {
    guint64 position;
    guint index; /* in the page */
} PageRow;

typedef struct {
    guint n_columns;
    guint count;
    PageRow *by_position;
    const TlCell **rows;
    TlVector *storage; /* one for each worker */
} Page;

static int compare_positions(const void *first, const void *second)
{
    const PageRow *a = first, *b = second;
    return (a->position > b->position) - (a->position < b->position);
}

static gboolean keep_rows(const TlBatch *batch, const TlVector *vectors, guint worker, gpointer data, GError **error)
{
    const Page *page = data;
    TlVector *storage = &page->storage[worker];
    TlCell *cells = g_new(TlCell, (gsize)batch->count * page->n_columns + 1);
    g_ptr_array_add(storage->blocks, cells);
    for (guint i = 0; i < batch->count; i++) {
        gsize at = TL_PARTITION_POINT(page->count, j, page->by_position[j].position < batch->first + batch->rows[i]);
        page->rows[page->by_position[MIN(at, page->count - 1)].index] = cells;
        for (guint column = 0; column < page->n_columns; column++)
            *cells++ = tl_vector_keep_cell(storage, vectors[column].cells[i]);
    }
    return TRUE;
}

gboolean tl_scan_page(TlRowSet *rows, guint64 first, guint count, TlColumn *const *columns, guint n_columns,
                      TlRowFunc func, gpointer data, const TlTask *task, GError **error)
{
    guint64 total = tl_row_set_get_count(rows);
    if (first >= total || count == 0)
        return TRUE;
    count = MIN(count, total - first);
    g_autofree guint64 *positions = g_new(guint64, count);
    g_autofree PageRow *by_position = g_new(PageRow, count);
    g_autofree const TlCell **cells = g_new0(const TlCell *, count);
    if (!tl_row_set_read_positions(rows, first, count, positions, task, error))
        return FALSE;
    for (guint i = 0; i < count; i++)
        by_position[i] = (PageRow){positions[i], i};
    qsort(by_position, count, sizeof *by_position, compare_positions);

    Page page = {n_columns, count, by_position, cells, tl_vectors_new(tl_task_get_n_workers(), FALSE)};
    gboolean ok =
        tl_scan_run(&(TlScan){columns, n_columns, .func = keep_rows, .data = &page}, rows, first, count, task, error);
    for (guint i = 0; ok && i < count; i++)
        func(positions[i], cells[i], data);
    tl_vectors_free(page.storage, tl_task_get_n_workers());
    return ok;
}
