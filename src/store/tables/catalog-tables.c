#include "store/tables/catalog-tables.h"

#include "base/hash.h"

typedef enum {
    CELL_I32,
    CELL_U32,
    CELL_I64,
    CELL_TIME, /* on the trace's axis; NULL for TL_NO_TIME */
    CELL_UTC,
    CELL_TEXT,
    CELL_NAME,   /* text that is never NULL */
    CELL_PHRASE, /* says the same as the text before it, so it is left out if that has been edited */
    CELL_GUID,
    CELL_SOURCE, /* indexes */
    CELL_PROCESS,
    CELL_THREAD,
} CellType;

typedef struct {
    const char *name;
    CellType type;
    gsize offset;
    guint32 limit;     /* if not 0, a U32 is below it */
    gboolean verbatim; /* text that is Tracelark's own or describes events, and so is never edited */
} Column;

typedef struct {
    const char *name;
    gsize array; /* its offset in TlCatalog */
    gsize entry_size;
    guint max_rows;
    Column columns[28];
} Table;

// clang-format off
#define AT G_STRUCT_OFFSET
static const Table tables[TL_N_CATALOG_TABLES] = {
    {"sources", AT(TlCatalog, sources), sizeof(TlSource), TL_MAX_SOURCES, {
        {"name", CELL_NAME, AT(TlSource, name)},
        {"format", CELL_NAME, AT(TlSource, format), .verbatim = TRUE},
        {"machine", CELL_TEXT, AT(TlSource, machine)},
        {"host", CELL_SOURCE, AT(TlSource, host)},
        {"start_ns", CELL_TIME, AT(TlSource, start)},
        {"end_ns", CELL_TIME, AT(TlSource, end)},
        {"start_utc_ns", CELL_UTC, AT(TlSource, start_utc)},
        {"utc_offset", CELL_I32, AT(TlSource, utc_offset)},
        {"cpus", CELL_U32, AT(TlSource, n_cpus)},
        {"pointer_size", CELL_U32, AT(TlSource, pointer_size)},
        {"sample_interval_ns", CELL_I64, AT(TlSource, sample_interval)},
        {"sample_period", CELL_I64, AT(TlSource, sample_period)},
        {"system", CELL_U32, AT(TlSource, system), TL_N_SYSTEMS},
        {"os_build", CELL_U32, AT(TlSource, os_build)},
        {"clock_frequency", CELL_I64, AT(TlSource, clock_frequency)},
        {"clock_at_start", CELL_I64, AT(TlSource, clock_at_start)},
        {"stack_walkers", CELL_U32, AT(TlSource, stack_walkers)},
        {"flags", CELL_U32, AT(TlSource, flags)},
        {"origin", CELL_GUID, AT(TlSource, origin)},
        {"kept_start_ns", CELL_TIME, AT(TlSource, kept_start)},
        {"kept_end_ns", CELL_TIME, AT(TlSource, kept_end)},
        {"selected_by", CELL_U32, AT(TlSource, selected_by)},
        {"masking", CELL_U32, AT(TlSource, masking), TL_MASKING_REDACTED + 1},
        {"masked_values", CELL_I64, AT(TlSource, n_masked)}}},
    {"facts", AT(TlCatalog, properties), sizeof(TlSourceProperty), G_MAXINT, {
        {"source", CELL_SOURCE, AT(TlSourceProperty, source)},
        {"name", CELL_NAME, AT(TlSourceProperty, key), .verbatim = TRUE},
        {"value", CELL_NAME, AT(TlSourceProperty, value)}}},
    {"types", AT(TlCatalog, types), sizeof(TlEventType), 2 * TL_MAX_TYPES, {
        {"kind", CELL_U32, AT(TlEventType, kind), TL_KEY_MESSAGE + 1},
        {"guid", CELL_GUID, AT(TlEventType, guid)},
        {"provider", CELL_TEXT, AT(TlEventType, provider), .verbatim = TRUE},
        {"name", CELL_TEXT, AT(TlEventType, name), .verbatim = TRUE},
        {"event_id", CELL_I32, AT(TlEventType, id)},
        {"opcode", CELL_I32, AT(TlEventType, opcode)},
        {"version", CELL_U32, AT(TlEventType, version)},
        {"level", CELL_I32, AT(TlEventType, level)},
        {"keywords", CELL_I64, AT(TlEventType, keywords)},
        {"pointer_size", CELL_U32, AT(TlEventType, pointer_size)},
        {"flags", CELL_U32, AT(TlEventType, flags)},
        {"layout", CELL_TEXT, AT(TlEventType, layout), .verbatim = TRUE},
        {"with_stack", CELL_I64, AT(TlEventType, n_with_stack)},
        {"payload_bytes", CELL_I64, AT(TlEventType, payload_bytes)}}},
    {"processes", AT(TlCatalog, processes), sizeof(TlProcess), TL_MAX_THREADS, {
        {"pid", CELL_I64, AT(TlProcess, pid)},
        {"parent_pid", CELL_I64, AT(TlProcess, parent_pid)},
        {"source", CELL_SOURCE, AT(TlProcess, source)},
        {"name", CELL_TEXT, AT(TlProcess, name)},
        {"command_line", CELL_TEXT, AT(TlProcess, command_line)},
        {"start_ns", CELL_TIME, AT(TlProcess, start)},
        {"end_ns", CELL_TIME, AT(TlProcess, end)},
        {"has_exit_code", CELL_I32, AT(TlProcess, has_exit_code)},
        {"exit_code", CELL_I64, AT(TlProcess, exit_code)},
        {"pointer_size", CELL_U32, AT(TlProcess, pointer_size)},
        {"container", CELL_TEXT, AT(TlProcess, container)},
        {"defunct", CELL_I32, AT(TlProcess, defunct)}}},
    {"threads", AT(TlCatalog, threads), sizeof(TlThread), TL_MAX_THREADS, {
        {"tid", CELL_I64, AT(TlThread, tid)},
        {"process", CELL_PROCESS, AT(TlThread, process)},
        {"name", CELL_TEXT, AT(TlThread, name)},
        {"start_ns", CELL_TIME, AT(TlThread, start)},
        {"end_ns", CELL_TIME, AT(TlThread, end)}}},
    {"faults", AT(TlCatalog, faults), sizeof(TlFault), G_MAXINT, {
        {"kind", CELL_U32, AT(TlFault, kind), TL_N_FAULT_KINDS},
        {"source", CELL_SOURCE, AT(TlFault, source)},
        {"count", CELL_I64, AT(TlFault, count)},
        {"start_ns", CELL_TIME, AT(TlFault, start)},
        {"end_ns", CELL_TIME, AT(TlFault, end)},
        {"detail", CELL_TEXT, AT(TlFault, detail)},
        {"phrase", CELL_PHRASE, AT(TlFault, phrase)}}},
    {"layouts", AT(TlCatalog, layouts), sizeof(TlLayoutText), G_MAXINT, {
        {"origin", CELL_U32, AT(TlLayoutText, origin), TL_ORIGIN_USER + 1},
        {"text", CELL_NAME, AT(TlLayoutText, text), .verbatim = TRUE}}},
    {"gaps", AT(TlCatalog, gaps), sizeof(TlGap), G_MAXINT, {
        {"source", CELL_SOURCE, AT(TlGap, source)},
        {"cpu", CELL_I32, AT(TlGap, cpu)},
        {"process", CELL_PROCESS, AT(TlGap, process)},
        {"thread", CELL_THREAD, AT(TlGap, thread)},
        {"start_ns", CELL_TIME, AT(TlGap, start)},
        {"end_ns", CELL_TIME, AT(TlGap, end)},
        {"events", CELL_U32, AT(TlGap, events)},
        {"reason", CELL_U32, AT(TlGap, reason), TL_N_GAP_REASONS}}},
};
// clang-format on

const char *tl_catalog_tables_get_name(guint index)
{
    return tables[index].name;
}

static GPtrArray *get_entries(const TlCatalog *catalog, const Table *table)
{
    return G_STRUCT_MEMBER(GPtrArray *, catalog, table->array);
}

static int count_columns(const Table *table)
{
    guint count = 0;
    while (count < G_N_ELEMENTS(table->columns) && table->columns[count].name != NULL)
        count++;
    return (int)count;
}

void tl_catalog_tables_define(GPtrArray *statements)
{
    for (const Table *table = tables; table < tables + TL_N_CATALOG_TABLES; table++) {
        GString *sql = g_string_new(NULL);
        g_string_printf(sql, "CREATE TABLE %s(id INTEGER PRIMARY KEY", table->name);
        for (int i = 0; i < count_columns(table); i++)
            g_string_append_printf(sql, ", %s", table->columns[i].name);
        g_ptr_array_add(statements, g_string_free(g_string_append_c(sql, ')'), FALSE));
    }
}

static void bind_cell(sqlite3_stmt *statement, int position, const Column *column, const void *cell)
{
    switch (column->type) {
    case CELL_I32:
        sqlite3_bind_int(statement, position, *(const gint32 *)cell);
        break;
    case CELL_I64:
    case CELL_TIME:
    case CELL_UTC:
        if (column->type == CELL_I64 || *(const gint64 *)cell != TL_NO_TIME)
            sqlite3_bind_int64(statement, position, *(const gint64 *)cell);
        break;
    case CELL_TEXT:
    case CELL_NAME:
    case CELL_PHRASE:
        sqlite3_bind_text(statement, position, *(const char *const *)cell, -1, SQLITE_STATIC);
        break;
    case CELL_GUID:
        if (!tl_guid_is_none(cell))
            sqlite3_bind_blob(statement, position, cell, sizeof(TlGuid), SQLITE_STATIC);
        break;
    default:
        sqlite3_bind_int64(statement, position, *(const guint32 *)cell);
    }
}

/* What the editor is told that a text is: see TlWriterEditor. */
static const char *describe_text(const Table *table, const Column *column, gconstpointer entry)
{
    if (table->array == G_STRUCT_OFFSET(TlCatalog, properties))
        return ((const TlSourceProperty *)entry)->key;
    return g_str_equal(column->name, "machine") || g_str_equal(column->name, "command_line") ? column->name : "label";
}

static void bind_row(TlDatabase *database, sqlite3_stmt *statement, const Table *table, const char *entry)
{
    char *edited = NULL;
    for (int i = 0, n_columns = count_columns(table); i < n_columns; i++) {
        const Column *column = &table->columns[i];
        if (column->type == CELL_PHRASE && edited != NULL)
            continue;
        edited = NULL;
        if ((column->type == CELL_TEXT || column->type == CELL_NAME) && !column->verbatim)
            edited = tl_database_edit_text(database, describe_text(table, column, entry),
                                           G_STRUCT_MEMBER(const char *, entry, column->offset));
        if (edited != NULL)
            sqlite3_bind_text(statement, i + 2, edited, -1, g_free);
        else
            bind_cell(statement, i + 2, column, entry + column->offset);
    }
}

/* At most what writing the row adds to the file or, if it is there already, to the journal. */
static gsize measure_row(const Table *table, const char *entry, gboolean is_new)
{
    gsize size = is_new ? 2 * table->entry_size : TL_LIVE_PAGE_SIZE;
    for (int i = 0; i < count_columns(table); i++) {
        const Column *column = &table->columns[i];
        gboolean is_text = column->type == CELL_TEXT || column->type == CELL_NAME || column->type == CELL_PHRASE;
        const char *text = is_text ? G_STRUCT_MEMBER(const char *, entry, column->offset) : NULL;
        size += text != NULL ? 2 * strlen(text) : 0;
    }
    return size;
}

/* Strings are interned, so a changed one has another address. */
static guint64 hash_row(const Table *table, gconstpointer entry)
{
    return tl_hash_bytes(entry, table->entry_size) | 1;
}

static gboolean write_table(TlDatabase *database, const Table *table, const GPtrArray *entries, GArray *hashes,
                            GError **error)
{
    int n_columns = count_columns(table);
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "REPLACE INTO %s VALUES(?", table->name);
    for (int i = 0; i < n_columns; i++)
        g_string_append(sql, ",?");
    g_autoptr(sqlite3_stmt) statement = tl_database_prepare(database, g_string_append_c(sql, ')')->str, error);
    if (statement == NULL)
        return FALSE;

    g_array_set_size(hashes, entries->len);
    for (guint row = 0; row < hashes->len; row++) {
        if (tl_catalog_is_dropped(entries->pdata[row]))
            continue;
        guint64 hash = hash_row(table, entries->pdata[row]);
        if (hash == g_array_index(hashes, guint64, row))
            continue;
        sqlite3_reset(statement);
        if (database->make_room != NULL)
            tl_database_make_room(database,
                                  measure_row(table, entries->pdata[row], g_array_index(hashes, guint64, row) == 0));
        g_array_index(hashes, guint64, row) = hash;
        sqlite3_clear_bindings(statement);
        sqlite3_bind_int64(statement, 1, row);
        bind_row(database, statement, table, entries->pdata[row]);
        if (sqlite3_step(statement) != SQLITE_DONE)
            return tl_database_fail(database, error);
    }
    return TRUE;
}

gboolean tl_catalog_tables_write(TlDatabase *database, const TlCatalog *catalog, TlWrittenRows *written, GError **error)
{
    g_autoptr(GRecMutexLocker) lock = tl_database_lock(database);
    /* The sources go last, since they count the texts that the editor has masked in the other tables. */
    for (guint i = TL_N_CATALOG_TABLES; i-- > 0;) {
        if (written->hashes[i] == NULL)
            written->hashes[i] = g_array_new(FALSE, TRUE, sizeof(guint64));
        if (!write_table(database, &tables[i], get_entries(catalog, &tables[i]), written->hashes[i], error))
            return FALSE;
    }
    return TRUE;
}

void tl_written_rows_rehash_labels(TlWrittenRows *written, const TlCatalog *catalog)
{
    for (guint i = 0; i < TL_N_CATALOG_TABLES; i++) {
        const GPtrArray *entries = get_entries(catalog, &tables[i]);
        if (entries != catalog->processes && entries != catalog->threads)
            continue;
        for (guint row = 0; row < written->hashes[i]->len; row++)
            if (!tl_catalog_is_dropped(entries->pdata[row]))
                g_array_index(written->hashes[i], guint64, row) = hash_row(&tables[i], entries->pdata[row]);
    }
}

void tl_written_rows_clear(TlWrittenRows *written)
{
    for (guint i = 0; i < TL_N_CATALOG_TABLES; i++)
        g_clear_pointer(&written->hashes[i], g_array_unref);
}

/* FALSE for an index that is out of range. */
static gboolean read_cell(TlCatalog *catalog, sqlite3_stmt *statement, int position, const Column *column, void *cell,
                          gint64 origin)
{
    gboolean null = sqlite3_column_type(statement, position) == SQLITE_NULL;
    if (column->type == CELL_TEXT || column->type == CELL_NAME || column->type == CELL_PHRASE) {
        const char *text = (const char *)sqlite3_column_text(statement, position);
        *(const char **)cell = tl_catalog_intern(catalog, text == NULL && column->type == CELL_NAME ? "" : text);
        return TRUE;
    }
    if (column->type == CELL_GUID) {
        const void *blob = sqlite3_column_blob(statement, position);
        TlCursor cursor = tl_cursor(blob, (gsize)sqlite3_column_bytes(statement, position));
        *(TlGuid *)cell = tl_cursor_guid(&cursor);
        return TRUE;
    }
    gint64 number = sqlite3_column_int64(statement, position);
    if (column->type == CELL_I64)
        *(gint64 *)cell = number;
    else if (column->type == CELL_TIME)
        *(gint64 *)cell = null ? TL_NO_TIME : CLAMP(number, -TL_MAX_STORED_TIME, TL_MAX_STORED_TIME) - origin;
    else if (column->type == CELL_UTC)
        *(gint64 *)cell = null || number <= -2 * TL_MAX_TIME || number >= 2 * TL_MAX_TIME ? TL_NO_TIME : number;
    else
        *(guint32 *)cell = (guint32)number;
    guint32 limit = column->type == CELL_SOURCE    ? MAX(catalog->sources->len, 1)
                    : column->type == CELL_PROCESS ? catalog->processes->len
                    : column->type == CELL_THREAD  ? catalog->threads->len
                                                   : column->limit;
    return limit == 0 || (guint32)number < limit;
}

static gboolean read_table(TlDatabase *database, TlCatalog *catalog, const Table *table, gint64 origin, GError **error)
{
    g_autofree char *sql = g_strdup_printf("SELECT * FROM %s ORDER BY id", table->name);
    g_autoptr(sqlite3_stmt) statement = tl_database_prepare(database, sql, error);
    if (statement == NULL)
        return FALSE;
    GPtrArray *entries = get_entries(catalog, table);
    guint fixed = entries->len; /* the entry that stands for none */
    int code, n_columns = count_columns(table);
    for (guint row = 0; (code = sqlite3_step(statement)) == SQLITE_ROW; row++) {
        gboolean ok = sqlite3_column_int64(statement, 0) == row && row < table->max_rows;
        if (ok && row < fixed)
            continue;
        char *entry = g_malloc0(table->entry_size);
        g_ptr_array_add(entries, entry);
        for (int i = 0; ok && i < n_columns; i++)
            ok = read_cell(catalog, statement, i + 1, &table->columns[i], entry + table->columns[i].offset, origin);
        if (!ok)
            return tl_fail(error, TL_ERROR_DAMAGED, N_("%s is damaged: row %u of its table “%s” is not valid"),
                           database->name, row, table->name);
    }
    /* A file that is cut short serves with the rows that it has, as long as it has a source. */
    return code == SQLITE_DONE || (database->cut && catalog->sources->len > 0) || tl_database_fail(database, error);
}

static void limit_source_values(TlCatalog *catalog)
{
    if (catalog->sources->len == 0)
        tl_catalog_add_source(catalog, "", "collection", TL_NO_TIME);
    for (guint i = 0; i < catalog->sources->len; i++) {
        TlSource *source = tl_catalog_get_source(catalog, i);
        if (source->start == TL_NO_TIME)
            source->start = 0;
        if (source->utc_offset < -24 * 60 || source->utc_offset > 24 * 60)
            source->utc_offset = TL_NO_OFFSET;
        source->n_cpus = MIN(source->n_cpus, TL_MAX_CPUS);
        source->sample_interval = CLAMP(source->sample_interval, 0, 3600 * TL_NS_PER_SECOND);
    }
}

TlCatalog *tl_catalog_tables_read(TlDatabase *database, gint64 *origin, GError **error)
{
    g_autoptr(GRecMutexLocker) lock = tl_database_lock(database);
    g_autoptr(sqlite3_stmt) earliest = tl_database_prepare(database, "SELECT min(start_ns) FROM sources", error);
    if (earliest == NULL)
        return NULL;
    *origin = sqlite3_step(earliest) == SQLITE_ROW ? sqlite3_column_int64(earliest, 0) : 0;
    *origin = CLAMP(*origin, -TL_MAX_STORED_TIME, TL_MAX_STORED_TIME);

    g_autoptr(TlCatalog) catalog = tl_catalog_new();
    for (guint i = 0; i < TL_N_CATALOG_TABLES; i++)
        if (!read_table(database, catalog, &tables[i], *origin, error))
            return NULL;
    limit_source_values(catalog);
    for (guint i = 0; i < catalog->faults->len; i++) {
        TlFault *fault = g_ptr_array_index(catalog->faults, i);
        if (fault->kind >= TL_FAULT_WARNING && fault->detail == NULL)
            fault->detail = "";
        catalog->n_faults[fault->kind]++;
        TlSource *source = tl_catalog_get_source(catalog, fault->source);
        if (fault->kind == TL_FAULT_WRAPPED)
            source->kept_start = MAX(source->kept_start, fault->end);
    }
    for (guint i = 0; i < catalog->gaps->len; i++) {
        TlGap *gap = g_ptr_array_index(catalog->gaps, i);
        gap->cpu = CLAMP(gap->cpu, -1, TL_MAX_CPUS - 1);
    }
    return g_steal_pointer(&catalog);
}
