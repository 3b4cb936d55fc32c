#include "store/convert/migrate.h"

#include "base/files.h"
#include "model/volumes.h"
#include "store/block-private.h"
#include "store/walk.h"

#define USER_VERSION_OFFSET 60 /* in a SQLite file's header */
#define OLD_COLUMNS_PER_BLOCK 16
#define OLD_PAYLOAD_COLUMN 10
#define VOLUME_EVENT "Windows Kernel/SysConfig/VolumeMapping"
#define DEFUNCT_EVENT "Windows Kernel/Process/Defunct"

static const char *const format_1_tables[] = {
    "CREATE TABLE state(id INTEGER PRIMARY KEY, finished)",
    "CREATE TABLE blocks(id INTEGER PRIMARY KEY, start_ns, end_ns, counts)",
    "CREATE TABLE columns(id INTEGER PRIMARY KEY, data)",
    "CREATE TABLE stacks(id INTEGER PRIMARY KEY, count, data)",
    "CREATE TABLE modules(id INTEGER PRIMARY KEY, data)",
    "CREATE TABLE derived(id INTEGER PRIMARY KEY, data)",
    "CREATE TABLE symbols(id INTEGER PRIMARY KEY, data)",
    ("CREATE TABLE sources(id INTEGER PRIMARY KEY, name, format, machine, host, start_ns, end_ns, start_utc_ns, "
     "utc_offset, cpus, pointer_size, sample_interval_ns)"),
    "CREATE TABLE facts(id INTEGER PRIMARY KEY, source, name, value)",
    ("CREATE TABLE types(id INTEGER PRIMARY KEY, kind, guid, provider, name, event_id, opcode, version, level, "
     "keywords, pointer_size, flags, layout, with_stack, payload_bytes)"),
    ("CREATE TABLE processes(id INTEGER PRIMARY KEY, pid, parent_pid, source, name, command_line, start_ns, end_ns, "
     "has_exit_code, exit_code, pointer_size, container)"),
    "CREATE TABLE threads(id INTEGER PRIMARY KEY, tid, process, name, start_ns, end_ns)",
    "CREATE TABLE faults(id INTEGER PRIMARY KEY, kind, source, count, start_ns, end_ns, detail)",
    "CREATE TABLE layouts(id INTEGER PRIMARY KEY, origin, text)",
    NULL,
};

gboolean tl_archive_needs_migration(int fd)
{
    guint32 version;
    return tl_file_read_at(fd, &version, sizeof version, USER_VERSION_OFFSET) && GUINT32_FROM_BE(version) == 1;
}

static gboolean fetch_old_column(TlDatabase *old, gint64 id, guint column, TlCodec *codec)
{
    return tl_database_fetch(old, "columns", id * OLD_COLUMNS_PER_BLOCK + column, tl_codec_get_packed(codec)) ==
           TL_FETCH_OK;
}

static guint32 count_events(TlDatabase *database, gint64 id)
{
    g_autoptr(sqlite3_stmt) statement = tl_database_prepare(database, "SELECT counts FROM blocks WHERE id = ?", NULL);
    if (statement == NULL || sqlite3_bind_int64(statement, 1, id) != SQLITE_OK || sqlite3_step(statement) != SQLITE_ROW)
        return 0;
    const void *counts = sqlite3_column_blob(statement, 0);
    guint64 total = 0;
    for (TlCursor cursor = tl_cursor(counts, (gsize)sqlite3_column_bytes(statement, 0)); tl_cursor_left(&cursor) > 0;) {
        tl_cursor_varuint(&cursor); /* the type */
        total += tl_cursor_varuint(&cursor);
    }
    return total <= TL_BLOCK_EVENTS ? (guint32)total : 0;
}

/* Format 1 has a block's sizes, and its payloads as one column, in the order of the events. */
static gboolean read_old_payloads(TlDatabase *old, gint64 id, TlBlock *block)
{
    TlCodec *codec = &tl_block_private(block)->codec;
    if (block->n_events == 0 || !fetch_old_column(old, id, TL_STORED_TYPE, codec) ||
        !tl_codec_unpack_numbers(codec, block->type, block->n_events) || !tl_block_count_types(block) ||
        !fetch_old_column(old, id, TL_STORED_SIZE, codec) ||
        !tl_codec_unpack_numbers(codec, block->size, block->n_events))
        return FALSE;
    guint64 total = 0;
    for (guint row = 0; row < block->n_events; total += block->size[row++])
        block->offset[row] = (guint32)total;
    if (total > TL_BLOCK_BYTES + TL_MAX_PAYLOAD)
        return FALSE;
    tl_block_reserve_payload(block, total);
    return fetch_old_column(old, id, OLD_PAYLOAD_COLUMN, codec) && tl_codec_unpack_bytes(codec, block->payload, total);
}

/* A column that cannot be read is left out, so readers find the block damaged. */
static gboolean convert_block(TlDatabase *old, TlDatabase *new, gint64 id, gpointer data, GError **error)
{
    TlBlock *block = data;
    for (TlStoredColumn column = 0; column < TL_STORED_SIZE; column++)
        if (fetch_old_column(old, id, column, &tl_block_private(block)->codec) &&
            !tl_block_put_packed(block, new, id, column, error))
            return FALSE;
    block->n_events = count_events(new, id);
    return !read_old_payloads(old, id, block) || tl_block_store_payloads(block, new, id, error);
}

#define FACT(key) "(SELECT value FROM facts WHERE source = sources.id AND name = '" key "')"

/* Format 1 has a source's traits only in the name of its format and in the facts of Trace Info. The fact "Clock" reads
 * "performance counter, 10000000 Hz". An unsigned tick count of 2^63 or more does not occur. */
static gboolean infer_traits(TlDatabase *database, GError **error)
{
    // clang-format off
    g_autofree char *sql = g_strdup_printf(
        "UPDATE sources SET system = %d, stack_walkers = %d,"
        "  os_build = CAST(" FACT("OS Build") " AS INTEGER),"
        "  clock_frequency = CAST(substr(" FACT("Clock") ", instr(" FACT("Clock") ", ',') + 1) AS INTEGER),"
        "  clock_at_start = CAST(" FACT("Clock at Start") " AS INTEGER) WHERE format = 'etl';"
        "UPDATE sources SET stack_walkers = %d WHERE format = 'nettrace';"
        "UPDATE sources SET system = %d, stack_walkers = %d, flags = %d WHERE format = 'perf';"
        "UPDATE sources SET system = %d, stack_walkers = %d,"
        "  flags = %d + %d * (id IN (SELECT source FROM faults WHERE kind = %d)) WHERE format = 'collection'",
        TL_SYSTEM_WINDOWS, TL_WALKER_ETW,
        TL_WALKER_EVENTPIPE,
        TL_SYSTEM_LINUX, TL_WALKER_PERF, TL_SOURCE_NEEDS_PERF_MAPS,
        TL_SYSTEM_LINUX, TL_WALKER_PERF | TL_WALKER_EVENTPIPE,
        TL_SOURCE_HAS_CALL_CHAINS, TL_SOURCE_REUSES_ROWS, TL_FAULT_WRAPPED);
    // clang-format on
    return tl_database_run(database, sql, error);
}

/* A selection of format 1 says that it is one only in a note, in English or German, and says nothing of its filter. It
 * may be a time slice, so it cannot speak for the time before its first event or after its last. */
static gboolean infer_selection(TlDatabase *database, GError **error)
{
    g_autofree char *sql = g_strdup_printf(
        "UPDATE sources SET selected_by = %d,"
        "  kept_start_ns = (SELECT min(start_ns) FROM blocks), kept_end_ns = (SELECT max(end_ns) FROM blocks)"
        "  WHERE EXISTS(SELECT id FROM faults WHERE kind = %d AND (detail LIKE 'This is a saved selection: %%'"
        "                                                   OR detail LIKE 'Dies ist eine gespeicherte Auswahl: %%'))",
        TL_SELECTED_BY_UNKNOWN, TL_FAULT_NOTE);
    return tl_database_run(database, sql, error);
}

static gboolean add_property(TlDatabase *database, const TlSourceProperty *property, GError **error)
{
    g_autoptr(sqlite3_stmt) statement =
        tl_database_prepare(database, "INSERT INTO facts SELECT count(*), ?, ?, ? FROM facts", error);
    if (statement == NULL)
        return FALSE;
    sqlite3_bind_int64(statement, 1, property->source);
    sqlite3_bind_text(statement, 2, property->key, -1, SQLITE_STATIC);
    sqlite3_bind_text(statement, 3, property->value, -1, SQLITE_STATIC);
    return sqlite3_step(statement) == SQLITE_DONE || tl_database_fail(database, error);
}

/* A process that is only listed as defunct has neither a start nor an end. */
static gboolean mark_defunct(TlDatabase *database, guint32 process, GError **error)
{
    return tl_database_put(
        database, "UPDATE processes SET defunct = 1 WHERE id = ? AND pid >= 0 AND start_ns IS NULL AND end_ns IS NULL",
        &(gint64){process}, 1, NULL, error);
}

/* Format 1 has the drive letters and defunct processes of Windows only in events. `path` is the database's, which has
 * been committed. */
static gboolean infer_from_events(TlDatabase *database, const char *path, const TlTask *task, GError **error)
{
    /* If it does not open, the caller finds that out under the name of the user's file. */
    g_autoptr(TlTrace) trace = tl_trace_open(path, NULL, NULL);
    if (trace == NULL)
        return TRUE;
    g_autofree guint8 *wanted = g_new0(guint8, tl_trace_get_n_types(trace) + 1);
    for (guint32 i = 0; i < tl_trace_get_n_types(trace); i++) {
        const TlType *type = tl_trace_get_type(trace, i);
        wanted[i] =
            type->layout != NULL && (g_str_equal(type->name, VOLUME_EVENT) || g_str_equal(type->name, DEFUNCT_EVENT));
    }
    TlCatalog *catalog = tl_trace_edit_catalog(trace);
    guint n_stored = catalog->properties->len;
    g_autoptr(TlWalk) walk = tl_walk_new(trace, wanted, TL_BLOCK_SOURCE | TL_BLOCK_THREAD | TL_BLOCK_PAYLOAD, task);
    for (const TlEvent *event; (event = tl_walk_next(walk)) != NULL;) {
        const TlType *type = tl_trace_get_type(trace, event->type);
        if (g_str_equal(type->name, VOLUME_EVENT))
            tl_volumes_add_event(catalog, event->source, type->layout, event->payload, event->size);
        else if (!mark_defunct(database, tl_catalog_get_thread(catalog, event->thread)->process, error))
            return FALSE;
    }
    for (guint i = n_stored; i < catalog->properties->len; i++)
        if (!add_property(database, catalog->properties->pdata[i], error))
            return FALSE;
    return tl_task_check(task, error);
}

gboolean tl_archive_migrate(const char *from, const char *to, const char *shown_name, const TlTask *task,
                            GError **error)
{
    g_autoptr(TlDatabase) old = tl_database_open_version(from, 1, format_1_tables, error);
    g_autoptr(TlBlock) block = tl_block_new();
    TlConversion conversion = {convert_block, block};
    g_autoptr(TlDatabase) new = old != NULL ? tl_database_copy(old, to, shown_name, &conversion, task, error) : NULL;
    if (new == NULL || !infer_traits(new, error) || !infer_selection(new, error))
        return FALSE;
    if ((conversion.n_damaged_tables > 0 || old->cut) &&
        !tl_database_put(new, "INSERT INTO faults(id, kind, source) SELECT count(*), ?, 0 FROM faults",
                         &(gint64){old->cut ? TL_FAULT_CUT : TL_FAULT_DAMAGED}, 1, NULL, error))
        return FALSE;
    return tl_database_run(new, "COMMIT", error) && infer_from_events(new, to, task, error);
}
