#include "store/write/ring.h"

#define STEPS 32
#define MIN_STEP (66 << 10) /* the largest live event fits */
#define LOG_SLACK (16 * TL_LIVE_PAGE_SIZE)

static void make_room_for_table(gpointer ring, gsize size)
{
    /* Names are never left out for want of room: if need be, SQLite's own limit ends the collection. */
    tl_ring_make_room(ring, (gint64)size, TL_NO_TIME);
    tl_ring_charge(ring, (gint64)size);
}

void tl_ring_init(TlCircularStore *ring, TlBlockList *block_list, TlStackWriter *stacks, TlCatalog *catalog)
{
    *ring = (TlCircularStore){block_list,
                              stacks,
                              catalog,
                              .deleted = tl_block_new(),
                              .step = TL_BLOCK_BYTES,
                              .keep_from = G_MAXINT64,
                              .keep_until = G_MAXINT64,
                              .expired = TL_NO_TIME,
                              .wrapped_at = TL_NO_TIME,
                              .cut_at = G_MAXINT64};
    sqlite3_file_control(block_list->database->handle, "main", SQLITE_FCNTL_FILE_POINTER, &ring->file);
}

void tl_ring_clear(TlCircularStore *ring)
{
    g_clear_pointer(&ring->deleted, tl_block_free);
    g_clear_error(&ring->error);
}

static gint64 get_file_room(const TlCircularStore *ring)
{
    return ring->limit - 5 * ring->step / 2 - LOG_SLACK;
}

gboolean tl_ring_set_limit(TlCircularStore *ring, gint64 limit, GError **error)
{
    TlDatabase *database = ring->block_list->database;
    ring->limit = limit;
    ring->step = CLAMP(limit / STEPS, MIN_STEP, TL_BLOCK_BYTES);
    tl_live_file_set_limit(ring->file, (guint64)limit);
    database->make_room = make_room_for_table;
    database->room_data = ring;
    g_autofree char *sql =
        g_strdup_printf("PRAGMA max_page_count=%" G_GINT64_FORMAT, get_file_room(ring) / TL_LIVE_PAGE_SIZE);
    return tl_database_run(database, sql, error);
}

gboolean tl_ring_commit(TlCircularStore *ring)
{
    return ring->error == NULL && tl_database_run(ring->block_list->database, "COMMIT; BEGIN", &ring->error);
}

gboolean tl_ring_finish(TlCircularStore *ring, GError **error)
{
    return tl_live_file_finish(ring->file) ||
           tl_fail_errno(error, _("Cannot write %s"), ring->block_list->database->name);
}

static gint64 measure_used(TlCircularStore *ring)
{
    gint64 n_pages = 0, n_free = 0;
    if (ring->error == NULL &&
        tl_database_read_number(ring->block_list->database, "PRAGMA page_count", &n_pages, &ring->error))
        tl_database_read_number(ring->block_list->database, "PRAGMA freelist_count", &n_free, &ring->error);
    return (n_pages - n_free) * TL_LIVE_PAGE_SIZE;
}

static void note_wrap(TlCircularStore *ring, gint64 time)
{
    ring->wrapped_at = MAX(ring->wrapped_at, time);
    if (ring->fault == NULL) {
        tl_catalog_add_fault(ring->catalog, &(TlFault){TL_FAULT_WRAPPED, .start = TL_NO_TIME});
        ring->fault = g_ptr_array_index(ring->catalog->faults, ring->catalog->faults->len - 1);
    }
    ring->fault->end = ring->wrapped_at;
}

static void change_totals(TlCircularStore *ring, const TlBlock *block, gint64 sign)
{
    for (guint row = 0; row < block->n_events; row++) {
        TlEventType *type = tl_catalog_get_type(ring->catalog, block->type[row]);
        type->n_with_stack += sign * (block->stack[row] != 0);
        type->payload_bytes += sign * block->size[row];
    }
}

void tl_ring_store_block(TlCircularStore *ring, TlBlock *block, guint index)
{
    TlBlockEntry entry = {ring->block_list->next_id++};
    if (ring->error != NULL || !tl_block_store(block, ring->block_list->database, &entry, &ring->error))
        return;
    g_array_insert_val(ring->block_list->entries, MIN(index, ring->block_list->entries->len), entry);
    change_totals(ring, block, 1);
}

gboolean tl_ring_delete_block(TlCircularStore *ring, guint index)
{
    TlBlockEntry entry = g_array_index(ring->block_list->entries, TlBlockEntry, index);
    g_array_remove_index(ring->block_list->entries, index);
    if (!tl_block_read_back(ring->deleted, ring->block_list->database, &entry, TL_BLOCK_STACK | TL_BLOCK_SIZE,
                            &ring->error))
        return FALSE;
    change_totals(ring, ring->deleted, -1);
    return tl_block_delete(ring->block_list->database, entry.id, &ring->error);
}

/* Deletes one block or chunk of stacks to make room for events from `time` on. FALSE if nothing may be deleted. */
static gboolean delete_least_needed(TlCircularStore *ring, gint64 time)
{
    GArray *entries = ring->block_list->entries;
    const TlBlockEntry *oldest = entries->len > 0 ? &g_array_index(entries, TlBlockEntry, 0) : NULL;
    gint64 stacks_used_until = tl_stack_writer_get_oldest_use(ring->stacks);
    if (stacks_used_until < (oldest != NULL ? oldest->start : G_MAXINT64)) {
        note_wrap(ring, stacks_used_until);
        return tl_stack_writer_delete_oldest(ring->stacks, &ring->error);
    }
    if (oldest == NULL) {
        ring->crowded = TRUE;
        return FALSE;
    }
    if (oldest->end >= ring->keep_from) {
        const TlBlockEntry *newest = oldest + entries->len - 1;
        if (time > ring->keep_until && time >= newest->end) {
            ring->cut_at = MIN(ring->cut_at, time);
            return FALSE;
        }
        if (newest->start > ring->keep_until) {
            ring->cut_at = MIN(ring->cut_at, newest->start);
            return tl_ring_delete_block(ring, entries->len - 1);
        }
    }
    note_wrap(ring, oldest->end);
    return tl_ring_delete_block(ring, 0);
}

static gboolean has_expired_block(const TlCircularStore *ring)
{
    GArray *entries = ring->block_list->entries;
    return entries->len > 1 && g_array_index(entries, TlBlockEntry, 0).end <= MIN(ring->expired, ring->keep_from - 1);
}

gboolean tl_ring_make_room(TlCircularStore *ring, gint64 size, gint64 time)
{
    if (ring->limit == 0 || ring->credit >= size)
        return ring->error == NULL;
    if (!tl_ring_commit(ring))
        return FALSE;
    gint64 room = get_file_room(ring), wanted = size + ring->step / 2, used = measure_used(ring), committed = used;
    while (ring->error == NULL && (used + wanted > room || has_expired_block(ring)) &&
           delete_least_needed(ring, time)) {
        used = measure_used(ring);
        if (committed - used >= ring->step / 2) {
            committed = used;
            if (!tl_ring_commit(ring))
                return FALSE;
        }
    }
    if (!tl_ring_commit(ring))
        return FALSE;
    ring->credit = MIN(wanted, room - used);
    return ring->credit >= size;
}
