#include "store/archive.h"
#include "base/vectorize.h"

#include "store/live/live-reader.h"
#include "store/tables/catalog-tables.h"

typedef struct {
    TlBlockEntry entry;
    guint n_counts;
    TlTypeCount *counts;
} Listed;

static gboolean read_summary(sqlite3_stmt *statement, guint n_types, Listed *listed)
{
    TlBlockEntry entry = {sqlite3_column_int64(statement, 0), sqlite3_column_int64(statement, 1),
                          sqlite3_column_int64(statement, 2)};
    if (entry.id < 0 || entry.id > TL_MAX_BLOCK_ID || entry.start < -TL_MAX_STORED_TIME || entry.end < entry.start ||
        entry.end > TL_MAX_STORED_TIME)
        return FALSE;
    const void *blob = sqlite3_column_blob(statement, 3);
    TlCursor cursor = tl_cursor(blob, (gsize)sqlite3_column_bytes(statement, 3));
    g_autofree TlTypeCount *counts = g_new(TlTypeCount, MIN(tl_cursor_left(&cursor) / 2, TL_BLOCK_EVENTS));
    guint n_counts = 0;
    while (tl_cursor_left(&cursor) > 0) {
        guint64 type = tl_cursor_varuint(&cursor), count = tl_cursor_varuint(&cursor);
        if (type >= n_types || count == 0 || count > TL_BLOCK_EVENTS - entry.n_events)
            return FALSE;
        counts[n_counts++] = (TlTypeCount){(guint32)type, (guint32)count};
        entry.n_events += (guint32)count;
    }
    if (n_counts == 0)
        return FALSE;
    *listed = (Listed){entry, n_counts, g_steal_pointer(&counts)};
    return TRUE;
}

static void accept_block(TlArchive *archive, const Listed *listed)
{
    const TlBlockEntry *entry = &listed->entry;
    TlBlockSummary summary = {
        archive->n_events, entry->n_events, entry->start - archive->origin, entry->end - archive->origin,
        listed->n_counts,  listed->counts};
    GArray *blocks = archive->blocks;
    if (blocks->len > 0 && summary.start < g_array_index(blocks, TlBlockSummary, blocks->len - 1).end) {
        archive->n_unlisted++;
        g_free(listed->counts);
        return;
    }
    g_array_append_val(blocks, summary);
    g_array_append_val(archive->block_ids, entry->id);
    archive->n_events += entry->n_events;
    for (guint i = 0; i < listed->n_counts; i++)
        archive->type_counts[listed->counts[i].type] += listed->counts[i].count;
}

static gboolean read_blocks(TlArchive *archive, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = tl_database_prepare(archive->database, "SELECT * FROM blocks", error);
    if (statement == NULL)
        return FALSE;
    guint n_types = archive->catalog->types->len;
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Listed));
    int code;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        Listed listed;
        if (read_summary(statement, n_types, &listed))
            g_array_append_val(all, listed);
        else
            archive->n_unlisted++;
    }
    archive->n_unlisted += code != SQLITE_DONE;

    g_array_sort(all, tl_block_entry_compare);
    archive->type_counts = g_new0(guint64, n_types);
    for (guint i = 0; i < all->len; i++)
        accept_block(archive, &g_array_index(all, Listed, i));
    archive->damaged = g_new0(gint, archive->blocks->len);
    return TRUE;
}

static gboolean read_state(TlArchive *archive, GError **error)
{
    g_autoptr(sqlite3_stmt) statement =
        tl_database_prepare(archive->database, "SELECT finished, EXISTS(SELECT id FROM derived) FROM state", error);
    if (statement == NULL)
        return FALSE;
    int code = sqlite3_step(statement);
    archive->finished = code == SQLITE_ROW && sqlite3_column_int(statement, 0) != 0;
    archive->has_derived = code == SQLITE_ROW && sqlite3_column_int(statement, 1) != 0;
    return code == SQLITE_ROW || code == SQLITE_DONE || tl_database_fail(archive->database, error);
}

static TlArchive *new_archive(const char *path)
{
    static gint last_serial;
    TlArchive *archive = g_atomic_rc_box_new0(TlArchive);
    archive->path = g_strdup(path);
    archive->serial = (guint32)g_atomic_int_add(&last_serial, 1) + 1;
    archive->blocks = g_array_new(FALSE, FALSE, sizeof(TlBlockSummary));
    archive->block_ids = g_array_new(FALSE, FALSE, sizeof(gint64));
    return archive;
}

TlArchive *tl_archive_new_in_memory(TlCatalog *catalog, TlBlock *sorted)
{
    TlArchive *archive = new_archive("");
    archive->catalog = catalog;
    archive->memory_block = sorted;
    archive->stacks = tl_stack_reader_new(NULL, FALSE, NULL);
    archive->type_counts = g_new0(guint64, catalog->types->len);
    tl_block_count_types(sorted);
    const GArray *counts = tl_block_private(sorted)->counts;
    Listed listed = {{0, sorted->time[0], sorted->time[sorted->n_events - 1], sorted->n_events}, counts->len};
    listed.counts = g_memdup2(counts->data, counts->len * sizeof(TlTypeCount));
    accept_block(archive, &listed);
    for (guint i = 0; i < catalog->types->len; i++)
        archive->type_counts[i] = MAX(archive->type_counts[i], 1);
    return archive;
}

static TlArchive *open_once(const char *path, GError **error)
{
    g_autoptr(TlArchive) archive = new_archive(path);

    /* One transaction, so that a collector's commit cannot fall between two tables. */
    TlDatabase *database = archive->database = tl_database_open(path, error);
    if (database == NULL || !tl_database_run(database, "BEGIN", error) || !read_state(archive, error))
        return NULL;
    archive->catalog = tl_catalog_tables_read(database, &archive->origin, error);
    if (archive->catalog == NULL || !read_blocks(archive, error))
        return NULL;
    gboolean circular = !archive->finished || archive->catalog->n_faults[TL_FAULT_WRAPPED] > 0;
    archive->stacks = tl_stack_reader_new(database, circular, error);
    if (archive->stacks == NULL)
        return NULL;
    tl_database_run(database, "ROLLBACK", NULL);
    return g_steal_pointer(&archive);
}

TlArchive *tl_archive_open(const char *path, GError **error)
{
    for (;;) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(TlArchive) archive = open_once(path, &failure);
        if (tl_live_reader_was_overtaken())
            continue;
        if (archive == NULL)
            g_propagate_error(error, g_steal_pointer(&failure));
        return g_steal_pointer(&archive);
    }
}

TlArchive *tl_archive_ref(TlArchive *archive)
{
    return g_atomic_rc_box_acquire(archive);
}

static void clear_archive(gpointer data)
{
    TlArchive *archive = data;
    for (guint i = 0; i < archive->blocks->len; i++)
        g_free((gpointer)g_array_index(archive->blocks, TlBlockSummary, i).counts);
    g_array_unref(archive->blocks);
    g_array_unref(archive->block_ids);
    g_clear_pointer(&archive->stacks, tl_stack_reader_free);
    if (archive->memory_block == NULL)
        g_clear_pointer(&archive->catalog, tl_catalog_free);
    g_clear_pointer(&archive->database, tl_database_free);
    g_free(archive->type_counts);
    g_free(archive->damaged);
    g_free(archive->path);
}

void tl_archive_unref(TlArchive *archive)
{
    g_atomic_rc_box_release_full(archive, clear_archive);
}

TL_VECTORIZE static gboolean all_below(const guint32 *numbers, guint count, guint32 limit)
{
    guint32 outside = 0;
    for (gsize i = 0; i < count; i++)
        outside |= numbers[i] >= limit;
    return outside == 0;
}

static gboolean are_cpus(const guint32 *numbers, guint count)
{
    guint32 outside = 0;
    for (gsize i = 0; i < count; i++)
        outside |= (numbers[i] >= TL_MAX_CPUS) & (numbers[i] != TL_NO_CPU);
    return outside == 0;
}

static gboolean matches_summary(TlBlock *block, const TlBlockSummary *summary)
{
    const GArray *counts = tl_block_private(block)->counts;
    return counts->len == summary->n_counts &&
           memcmp(counts->data, summary->counts, counts->len * sizeof(TlTypeCount)) == 0;
}

static gboolean check_indexes(const TlArchive *archive, const TlBlockSummary *summary, TlBlock *block,
                              TlBlockColumns columns)
{
    const TlCatalog *catalog = archive->catalog;
    guint count = block->n_events;
    return (!(columns & TL_BLOCK_TYPE) || matches_summary(block, summary)) &&
           (!(columns & TL_BLOCK_THREAD) || all_below(block->thread, count, catalog->threads->len)) &&
           (!(columns & TL_BLOCK_CPU) || are_cpus(block->cpu, count)) &&
           (!(columns & TL_BLOCK_SOURCE) || all_below(block->source, count, catalog->sources->len)) &&
           (!(columns & TL_BLOCK_STACK) ||
            all_below(block->stack, count, tl_stack_reader_get_count(archive->stacks) + 1));
}

gboolean tl_archive_load_block(TlArchive *archive, guint index, TlBlockColumns columns, const guint8 *payload_types,
                               TlBlock *block)
{
    guint64 id = (guint64)archive->serial << 32 | index;
    if (tl_block_private(block)->loaded_id != id) {
        block->loaded = 0;
        if (archive->memory_block != NULL) {
            tl_block_reset(block);
            for (guint row = 0; row < archive->memory_block->n_events; row++)
                tl_block_add_row(block, archive->memory_block, row);
            tl_block_group_payloads(block);
        }
        tl_block_private(block)->loaded_id = id;
    }
    if (archive->memory_block != NULL)
        return TRUE;

    const TlBlockSummary *summary = &g_array_index(archive->blocks, TlBlockSummary, index);
    TlBlockEntry entry = {g_array_index(archive->block_ids, gint64, index), summary->start, summary->end,
                          summary->n_events};
    TlBlockColumns checked = block->loaded;
    TlFetch result = tl_block_fetch(block, archive->database, &entry, columns);
    if (result == TL_FETCH_OK && !check_indexes(archive, summary, block, block->loaded & ~checked))
        result = TL_FETCH_FAILED;
    if (result == TL_FETCH_OK && payload_types != NULL)
        result = tl_block_fetch_payloads(block, archive->database, entry.id, payload_types);
    if (result == TL_FETCH_OK)
        return TRUE;

    block->loaded = 0;
    block->n_events = 0;
    gboolean moved_on = result == TL_FETCH_ABSENT && !archive->finished;
    if (!moved_on && g_atomic_int_compare_and_exchange(&archive->damaged[index], 0, 1))
        g_atomic_int_inc(&archive->n_damaged);
    return FALSE;
}
