/* Finds out how much of an archive can be read. */
#include "store/archive.h"

/* A zstd frame ends in its checksum, so this many zeros at its end are what a failed transfer left. */
#define ZEROS_OF_DAMAGE 16

static TlBlockSummary *get_last_block(const TlArchive *archive)
{
    return &g_array_index(archive->blocks, TlBlockSummary, archive->blocks->len - 1);
}

/* A cheap look at the last bytes that a finished file holds. They may be of any column of the block that was stored
 * last, since a short column can fit into an earlier page. */
static gboolean has_last_columns(TlArchive *archive)
{
    static const guint8 zeros[ZEROS_OF_DAMAGE];
    g_autoptr(GRecMutexLocker) lock = tl_database_lock(archive->database);
    g_autoptr(sqlite3_stmt) statement = tl_database_prepare(
        archive->database, "SELECT data FROM columns WHERE id >= (SELECT max(id) FROM columns) / ?1 * ?1", NULL);
    if (statement == NULL)
        return FALSE;
    sqlite3_bind_int(statement, 1, TL_COLUMNS_PER_BLOCK);
    int step, n_columns = 0;
    for (; (step = sqlite3_step(statement)) == SQLITE_ROW; n_columns++) {
        const guint8 *data = sqlite3_column_blob(statement, 0);
        gsize size = (gsize)sqlite3_column_bytes(statement, 0);
        if (size >= sizeof zeros && memcmp(data + size - sizeof zeros, zeros, sizeof zeros) == 0)
            return FALSE;
    }
    return step == SQLITE_DONE && n_columns > 0;
}

static void drop_last_block(TlArchive *archive)
{
    const TlBlockSummary *last = get_last_block(archive);
    for (guint i = 0; i < last->n_counts; i++) {
        const TlTypeCount *count = &last->counts[i];
        archive->type_counts[count->type] -= count->count;
        if (!(tl_catalog_get_type(archive->catalog, count->type)->flags & TL_TYPE_CONTEXT))
            archive->n_missing += count->count;
    }
    archive->n_events -= last->n_events;
    g_free((gpointer)last->counts);
    g_array_set_size(archive->blocks, archive->blocks->len - 1);
    g_array_set_size(archive->block_ids, archive->blocks->len);
}

void tl_archive_drop_missing_end(TlArchive *archive)
{
    gboolean cut = archive->database->cut;
    if (!cut && (!archive->finished || archive->blocks->len == 0 || has_last_columns(archive)))
        return;
    gint64 from = TL_NO_TIME, until = archive->blocks->len > 0 ? get_last_block(archive)->end : TL_NO_TIME;
    g_autoptr(TlBlock) block = tl_block_new();
    guint n_dropped = 0;
    while (archive->blocks->len > 0 &&
           !tl_archive_load_block(archive, archive->blocks->len - 1, TL_BLOCK_ALL, NULL, block)) {
        from = get_last_block(archive)->start;
        drop_last_block(archive);
        n_dropped++;
    }
    archive->n_damaged = 0; /* the fault below stands for them */
    if (!cut && n_dropped == 0)
        return;

    TlCatalog *catalog = archive->catalog;
    tl_catalog_add_fault(catalog, &(TlFault){cut ? TL_FAULT_CUT : TL_FAULT_DAMAGED, 0, n_dropped, from, until});
    for (guint32 i = 0; n_dropped > 0 && i < catalog->sources->len; i++)
        tl_catalog_add_gap(catalog, &(TlGap){.source = i,
                                             .cpu = -1,
                                             .start = from,
                                             .end = TL_NO_TIME,
                                             .events = TL_EVENTS_ALL,
                                             .reason = TL_GAP_DAMAGED});
}

typedef struct {
    TlBlock *block;
    guint64 n_with_stack;
} Worker;

typedef struct {
    TlArchive *archive;
    Worker *workers;
} Check;

static gboolean check_block(guint index, guint worker_index, gpointer data, GError **error)
{
    const Check *check = data;
    Worker *worker = &check->workers[worker_index];
    if (worker->block == NULL)
        worker->block = tl_block_new();
    const TlBlock *block = worker->block;
    if (!tl_archive_load_block(check->archive, index, TL_BLOCK_ALL, NULL, worker->block))
        return TRUE;
    for (guint row = 0; row < block->n_events; row++)
        worker->n_with_stack +=
            block->stack[row] != 0 &&
            !(tl_catalog_get_type(check->archive->catalog, block->type[row])->flags & TL_TYPE_CONTEXT);
    return TRUE;
}

gboolean tl_archive_check_blocks(TlArchive *archive, guint64 *n_with_stack, const TlTask *task, GError **error)
{
    guint n_workers = tl_task_get_n_workers();
    g_autofree Worker *workers = g_new0(Worker, n_workers);
    gboolean ok = tl_task_parallel(task, archive->blocks->len, check_block, &(Check){archive, workers}, error);
    *n_with_stack = 0;
    for (guint i = 0; i < n_workers; i++) {
        *n_with_stack += workers[i].n_with_stack;
        g_clear_pointer(&workers[i].block, tl_block_free);
    }
    return ok;
}
