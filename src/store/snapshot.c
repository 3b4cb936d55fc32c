#include "store/snapshot.h"

#include "store/catalog-tables.h"
#include "store/live/live-reader.h"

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

static void accept_block(TlSnapshot *snapshot, const Listed *listed)
{
    const TlBlockEntry *entry = &listed->entry;
    TlBlockSummary summary = {
        snapshot->n_events, entry->n_events, entry->start - snapshot->origin, entry->end - snapshot->origin,
        listed->n_counts,   listed->counts};
    GArray *blocks = snapshot->blocks;
    if (blocks->len > 0 && summary.start < g_array_index(blocks, TlBlockSummary, blocks->len - 1).end) {
        snapshot->n_unlisted++;
        g_free(listed->counts);
        return;
    }
    g_array_append_val(blocks, summary);
    g_array_append_val(snapshot->block_ids, entry->id);
    snapshot->n_events += entry->n_events;
    for (guint i = 0; i < listed->n_counts; i++)
        snapshot->type_counts[listed->counts[i].type] += listed->counts[i].count;
}

static gboolean read_blocks(TlSnapshot *snapshot, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = tl_database_prepare(snapshot->database, "SELECT * FROM blocks", error);
    if (statement == NULL)
        return FALSE;
    guint n_types = snapshot->catalog->types->len;
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Listed));
    int code;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        Listed listed;
        if (read_summary(statement, n_types, &listed))
            g_array_append_val(all, listed);
        else
            snapshot->n_unlisted++;
    }
    snapshot->n_unlisted += code != SQLITE_DONE;

    g_array_sort(all, tl_block_entry_compare);
    snapshot->type_counts = g_new0(guint64, n_types);
    for (guint i = 0; i < all->len; i++)
        accept_block(snapshot, &g_array_index(all, Listed, i));
    snapshot->damaged = g_new0(gint, snapshot->blocks->len);
    return TRUE;
}

static gboolean read_state(TlSnapshot *snapshot, GError **error)
{
    g_autoptr(sqlite3_stmt) statement =
        tl_database_prepare(snapshot->database, "SELECT finished, EXISTS(SELECT id FROM derived) FROM state", error);
    if (statement == NULL)
        return FALSE;
    int code = sqlite3_step(statement);
    snapshot->finished = code == SQLITE_ROW && sqlite3_column_int(statement, 0) != 0;
    snapshot->has_derived = code == SQLITE_ROW && sqlite3_column_int(statement, 1) != 0;
    return code == SQLITE_ROW || code == SQLITE_DONE || tl_database_fail(snapshot->database, error);
}

static TlSnapshot *new_snapshot(const char *path)
{
    static gint last_serial;
    TlSnapshot *snapshot = g_atomic_rc_box_new0(TlSnapshot);
    snapshot->path = g_strdup(path);
    snapshot->serial = (guint32)g_atomic_int_add(&last_serial, 1) + 1;
    snapshot->blocks = g_array_new(FALSE, FALSE, sizeof(TlBlockSummary));
    snapshot->block_ids = g_array_new(FALSE, FALSE, sizeof(gint64));
    return snapshot;
}

TlSnapshot *tl_snapshot_new_in_memory(TlCatalog *catalog, TlBlock *sorted)
{
    TlSnapshot *snapshot = new_snapshot("");
    snapshot->catalog = catalog;
    snapshot->held = sorted;
    snapshot->stacks = tl_stack_reader_new(NULL, FALSE, NULL);
    snapshot->type_counts = g_new0(guint64, catalog->types->len);
    tl_block_count_types(sorted);
    const GArray *counts = tl_block_full(sorted)->counts;
    Listed listed = {{0, sorted->time[0], sorted->time[sorted->n_events - 1], sorted->n_events}, counts->len};
    listed.counts = g_memdup2(counts->data, counts->len * sizeof(TlTypeCount));
    accept_block(snapshot, &listed);
    for (guint i = 0; i < catalog->types->len; i++)
        snapshot->type_counts[i] = MAX(snapshot->type_counts[i], 1);
    return snapshot;
}

static TlSnapshot *open_once(const char *path, GError **error)
{
    g_autoptr(TlSnapshot) snapshot = new_snapshot(path);

    /* One transaction, so that a collector's commit cannot fall between two tables. */
    TlDatabase *database = snapshot->database = tl_database_open(path, error);
    if (database == NULL || !tl_database_run(database, "BEGIN", error) || !read_state(snapshot, error))
        return NULL;
    snapshot->catalog = tl_catalog_tables_read(database, &snapshot->origin, error);
    if (snapshot->catalog == NULL || !read_blocks(snapshot, error))
        return NULL;
    gboolean circular = !snapshot->finished || snapshot->catalog->n_faults[TL_FAULT_WRAPPED] > 0;
    snapshot->stacks = tl_stack_reader_new(database, circular, error);
    if (snapshot->stacks == NULL)
        return NULL;
    tl_database_run(database, "ROLLBACK", NULL);
    return g_steal_pointer(&snapshot);
}

TlSnapshot *tl_snapshot_open(const char *path, GError **error)
{
    for (;;) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(TlSnapshot) snapshot = open_once(path, &failure);
        if (tl_live_reader_was_overtaken())
            continue;
        if (snapshot == NULL)
            g_propagate_error(error, g_steal_pointer(&failure));
        return g_steal_pointer(&snapshot);
    }
}

TlSnapshot *tl_snapshot_ref(TlSnapshot *snapshot)
{
    return g_atomic_rc_box_acquire(snapshot);
}

static void clear_snapshot(gpointer data)
{
    TlSnapshot *snapshot = data;
    for (guint i = 0; i < snapshot->blocks->len; i++)
        g_free((gpointer)g_array_index(snapshot->blocks, TlBlockSummary, i).counts);
    g_array_unref(snapshot->blocks);
    g_array_unref(snapshot->block_ids);
    g_clear_pointer(&snapshot->stacks, tl_stack_reader_free);
    if (snapshot->held == NULL)
        g_clear_pointer(&snapshot->catalog, tl_catalog_free);
    g_clear_pointer(&snapshot->database, tl_database_free);
    g_free(snapshot->type_counts);
    g_free(snapshot->damaged);
    g_free(snapshot->path);
}

void tl_snapshot_unref(TlSnapshot *snapshot)
{
    g_atomic_rc_box_release_full(snapshot, clear_snapshot);
}

static gboolean all_below(const guint32 *numbers, guint count, guint32 limit)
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
    const GArray *counts = tl_block_full(block)->counts;
    return counts->len == summary->n_counts &&
           memcmp(counts->data, summary->counts, counts->len * sizeof(TlTypeCount)) == 0;
}

static gboolean check_indexes(const TlSnapshot *snapshot, const TlBlockSummary *summary, TlBlock *block,
                              TlBlockColumns columns)
{
    const TlCatalog *catalog = snapshot->catalog;
    guint count = block->n_events;
    return (!(columns & TL_BLOCK_TYPE) || matches_summary(block, summary)) &&
           (!(columns & TL_BLOCK_THREAD) || all_below(block->thread, count, catalog->threads->len)) &&
           (!(columns & TL_BLOCK_CPU) || are_cpus(block->cpu, count)) &&
           (!(columns & TL_BLOCK_SOURCE) || all_below(block->source, count, catalog->sources->len)) &&
           (!(columns & TL_BLOCK_STACK) ||
            all_below(block->stack, count, tl_stack_reader_get_count(snapshot->stacks) + 1));
}

gboolean tl_snapshot_load_block(TlSnapshot *snapshot, guint index, TlBlockColumns columns, const guint8 *payload_types,
                                TlBlock *block)
{
    guint64 id = (guint64)snapshot->serial << 32 | index;
    if (tl_block_full(block)->loaded_id != id) {
        block->loaded = 0;
        if (snapshot->held != NULL) {
            tl_block_sort(snapshot->held, G_MAXINT64, block);
            tl_block_group_payloads(block);
        }
        tl_block_full(block)->loaded_id = id;
    }
    if (snapshot->held != NULL)
        return TRUE;

    const TlBlockSummary *summary = &g_array_index(snapshot->blocks, TlBlockSummary, index);
    TlBlockEntry entry = {g_array_index(snapshot->block_ids, gint64, index), summary->start, summary->end,
                          summary->n_events};
    TlBlockColumns checked = block->loaded;
    TlFetch result = tl_block_fetch(block, snapshot->database, &entry, columns);
    if (result == TL_FETCH_OK && !check_indexes(snapshot, summary, block, block->loaded & ~checked))
        result = TL_FETCH_FAILED;
    if (result == TL_FETCH_OK && payload_types != NULL)
        result = tl_block_fetch_payloads(block, snapshot->database, entry.id, payload_types);
    if (result == TL_FETCH_OK)
        return TRUE;

    block->loaded = 0;
    block->n_events = 0;
    gboolean moved_on = result == TL_FETCH_ABSENT && !snapshot->finished;
    if (!moved_on && g_atomic_int_compare_and_exchange(&snapshot->damaged[index], 0, 1))
        g_atomic_int_inc(&snapshot->n_damaged);
    return FALSE;
}
