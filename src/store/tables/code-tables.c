#include "store/tables/code-tables.h"

#include "base/text.h"
#include "store/codec.h"
#include "store/live/live-reader.h"

#define CHUNK_BYTES (256 << 10)
#define MAX_TEXT_BYTES (64 << 10)
#define MAX_CHUNK_BYTES (4 << 20)
#define N_TEXTS 3
#define PRUNING_EFFORT (512 << 10)      /* bytes of each table at a commit, */
#define CHUNK_EFFORT (16 << 10)         /* with so many more for each chunk */
#define LATE_END (3 * TL_NS_PER_SECOND) /* how long after it a process's end, or its last record, may be told */

typedef enum {
    MODULES,
    SYMBOLS,
    N_TABLES,
} Table;

static const char *const table_names[N_TABLES] = {"modules", "symbols"};

/* What both tables store. In place of a file offset, a symbol has 1 if it is managed. */
typedef struct {
    guint32 source;
    guint32 process;
    gint64 start;
    guint64 address;
    guint64 size;
    guint64 file_offset;
    const char *texts[N_TEXTS];
} Record;

struct TlCodeWriter {
    TlDatabase *database; /* lent */
    TlCodec codec;
    GByteArray *chunks[N_TABLES];
    gint64 pruned[N_TABLES];      /* the id of the chunk that was looked at last */
    gint64 round_began[N_TABLES]; /* the time that was given when this round of the chunks began */
    gint64 clean_until[N_TABLES]; /* and when the last whole one did */
    GError *error;
};

TlCodeWriter *tl_code_writer_new(TlDatabase *database)
{
    TlCodeWriter *writer = g_new0(TlCodeWriter, 1);
    writer->database = database;
    for (Table table = 0; table < N_TABLES; table++) {
        writer->chunks[table] = g_byte_array_new();
        writer->round_began[table] = writer->clean_until[table] = TL_NO_TIME;
    }
    return writer;
}

void tl_code_writer_free(TlCodeWriter *writer)
{
    for (Table table = 0; table < N_TABLES; table++)
        g_byte_array_unref(writer->chunks[table]);
    tl_codec_clear(&writer->codec);
    g_clear_error(&writer->error);
    g_free(writer);
}

static void store_chunk(TlCodeWriter *writer, Table table)
{
    GByteArray *chunk = writer->chunks[table];
    if (writer->error == NULL && chunk->len > 0) {
        g_autofree char *sql = g_strdup_printf("INSERT INTO %s(data) VALUES(?)", table_names[table]);
        tl_codec_pack_bytes(&writer->codec, chunk->data, chunk->len);
        tl_database_make_room(writer->database, writer->codec.packed->len + TL_LIVE_PAGE_SIZE);
        tl_database_put(writer->database, sql, NULL, 0, writer->codec.packed, &writer->error);
    }
    g_byte_array_set_size(chunk, 0);
}

static void add_record(TlCodeWriter *writer, Table table, const Record *record)
{
    GByteArray *chunk = writer->chunks[table];
    tl_bytes_put_varuint(chunk, record->source);
    tl_bytes_put_varuint(chunk, record->process);
    tl_bytes_put_varint(chunk, record->start);
    tl_bytes_put_varuint(chunk, record->address);
    tl_bytes_put_varuint(chunk, record->size);
    tl_bytes_put_varuint(chunk, record->file_offset);
    for (guint i = 0; i < N_TEXTS; i++) {
        gboolean is_path = i == N_TEXTS - 1 || (table == MODULES && i == 0);
        g_autofree char *edited = is_path ? tl_database_edit_text(writer->database, "path", record->texts[i]) : NULL;
        const char *text = edited != NULL ? edited : record->texts[i] != NULL ? record->texts[i] : "";
        g_byte_array_append(chunk, (const guint8 *)text, (guint)strnlen(text, MAX_TEXT_BYTES));
        tl_bytes_put_uint(chunk, 0, 1);
    }
    if (chunk->len >= CHUNK_BYTES)
        store_chunk(writer, table);
}

void tl_code_writer_add_module(TlCodeWriter *writer, const TlModule *module)
{
    add_record(writer, MODULES,
               &(Record){module->source, module->process, module->start, module->address, module->size,
                         module->file_offset, .texts = {module->path, module->build_id, module->pdb_name}});
}

void tl_code_writer_add_symbol(TlCodeWriter *writer, const TlSymbol *symbol)
{
    add_record(writer, SYMBOLS,
               &(Record){symbol->source, symbol->process, symbol->start, symbol->address, symbol->size,
                         symbol->managed != FALSE, .texts = {symbol->module, symbol->name, symbol->file}});
}

gboolean tl_code_writer_flush(TlCodeWriter *writer, GError **error)
{
    for (Table table = 0; table < N_TABLES; table++)
        store_chunk(writer, table);
    if (writer->error != NULL)
        g_propagate_error(error, g_error_copy(writer->error));
    return writer->error == NULL;
}

/* Copies the records of the processes that outlived `time`. */
static void keep_living_records(TlCursor cursor, const TlCatalog *catalog, gint64 time, GByteArray *kept)
{
    while (tl_cursor_left(&cursor) > 0 && !cursor.failed) {
        const guint8 *start = cursor.at;
        tl_cursor_varuint(&cursor);
        guint64 process = tl_cursor_varuint(&cursor);
        for (guint i = 0; i < 4; i++)
            tl_cursor_varuint(&cursor);
        for (guint i = 0; i < N_TEXTS; i++)
            tl_cursor_text(&cursor, 1, &(gsize){0});
        gint64 end = process < catalog->processes->len ? tl_catalog_get_process(catalog, process)->end : TL_NO_TIME;
        if (end == TL_NO_TIME || end > time)
            g_byte_array_append(kept, start, (guint)(cursor.at - start));
    }
}

/* The next chunk, or after the last none. Returns how many bytes it went through. */
static gsize prune_chunk(TlCodeWriter *writer, Table table, const TlCatalog *catalog, gint64 time)
{
    const char *name = table_names[table];
    gint64 *id = &writer->pruned[table];
    g_autofree char *next = g_strdup_printf("SELECT min(id) FROM %s WHERE id > %" G_GINT64_FORMAT, name, *id);
    if (!tl_database_read_number(writer->database, next, id, &writer->error) ||
        tl_database_fetch(writer->database, name, *id, tl_codec_get_packed(&writer->codec)) != TL_FETCH_OK)
        return 0;
    gsize packed_size = writer->codec.packed->len;
    gssize size = tl_codec_get_size(&writer->codec, MAX_CHUNK_BYTES);
    g_autofree guint8 *bytes = g_malloc((gsize)MAX(size, 1));
    if (size < 0 || !tl_codec_unpack_bytes(&writer->codec, bytes, (gsize)size))
        return 0;
    g_autoptr(GByteArray) kept = g_byte_array_new();
    keep_living_records(tl_cursor(bytes, (gsize)size), catalog, time, kept);
    if (kept->len == size)
        return (gsize)size;
    tl_database_make_room(writer->database, packed_size + TL_LIVE_PAGE_SIZE);
    tl_codec_pack_bytes(&writer->codec, kept->data, kept->len);
    g_autofree char *sql = kept->len > 0 ? g_strdup_printf("REPLACE INTO %s VALUES(?, ?)", name)
                                         : g_strdup_printf("DELETE FROM %s WHERE id = ?", name);
    tl_database_put(writer->database, sql, id, 1, kept->len > 0 ? writer->codec.packed : NULL, &writer->error);
    return (gsize)size;
}

static gboolean has_any_ended(const TlCatalog *catalog, gint64 after, gint64 until)
{
    for (guint32 i = 1; i < catalog->processes->len; i++)
        if (tl_catalog_get_process(catalog, i)->end > after && tl_catalog_get_process(catalog, i)->end <= until)
            return TRUE;
    return FALSE;
}

static void prune_table(TlCodeWriter *writer, Table table, const TlCatalog *catalog, gint64 time)
{
    if (writer->pruned[table] == 0) {
        writer->round_began[table] = time;
        gint64 clean = writer->clean_until[table];
        if (!has_any_ended(catalog, clean != TL_NO_TIME ? clean - LATE_END : clean, time)) {
            writer->clean_until[table] = time;
            return;
        }
    }
    gsize effort = 0;
    do
        effort += CHUNK_EFFORT + prune_chunk(writer, table, catalog, time);
    while (writer->pruned[table] != 0 && effort < PRUNING_EFFORT && writer->error == NULL);
    if (writer->pruned[table] == 0)
        writer->clean_until[table] = writer->round_began[table];
}

void tl_code_writer_prune(TlCodeWriter *writer, const TlCatalog *catalog, gint64 time)
{
    for (Table table = 0; table < N_TABLES && writer->error == NULL; table++)
        prune_table(writer, table, catalog, time);
}

gint64 tl_code_writer_get_pruned_time(const TlCodeWriter *writer)
{
    return MIN(writer->clean_until[MODULES], writer->clean_until[SYMBOLS]);
}

typedef struct {
    const TlCatalog *catalog;
    gint64 origin;
    void (*on_module)(const TlModule *, gpointer);
    void (*on_symbol)(const TlSymbol *, gpointer);
    gpointer data;
    GString *texts[N_TEXTS];
} Reading;

static gboolean read_record(Reading *reading, TlCursor *cursor)
{
    guint64 source = tl_cursor_varuint(cursor), process = tl_cursor_varuint(cursor);
    gint64 start = tl_cursor_varint(cursor);
    guint64 address = tl_cursor_varuint(cursor), size = tl_cursor_varuint(cursor), offset = tl_cursor_varuint(cursor);
    const char *texts[N_TEXTS];
    for (guint i = 0; i < N_TEXTS; i++) {
        gsize length;
        const guint8 *text = tl_cursor_text(cursor, 1, &length);
        tl_text_append_8bit(g_string_truncate(reading->texts[i], 0), text, length);
        texts[i] = length > 0 ? reading->texts[i]->str : NULL;
    }
    if (cursor->failed || source >= reading->catalog->sources->len || process >= reading->catalog->processes->len)
        return !cursor->failed;
    if (start != TL_NO_TIME)
        start = CLAMP(start, -TL_MAX_STORED_TIME, TL_MAX_STORED_TIME) - reading->origin;
    if (reading->on_module != NULL)
        reading->on_module(&(TlModule){source, process, start, address, size, offset, texts[0], texts[1], texts[2]},
                           reading->data);
    else
        reading->on_symbol(&(TlSymbol){source, process, start, address, size, texts[0], texts[1], offset & 1, texts[2]},
                           reading->data);
    return TRUE;
}

static gboolean read_chunk(Reading *reading, TlCodec *codec)
{
    gssize size = tl_codec_get_size(codec, MAX_CHUNK_BYTES);
    g_autofree guint8 *bytes = g_malloc((gsize)MAX(size, 1));
    if (size < 0 || !tl_codec_unpack_bytes(codec, bytes, (gsize)size))
        return FALSE;
    for (TlCursor cursor = tl_cursor(bytes, (gsize)size); tl_cursor_left(&cursor) > 0;)
        if (!read_record(reading, &cursor))
            return FALSE;
    return TRUE;
}

/* The ids come first, so that no lock is held while the caller's function runs. */
static gboolean list_chunks(TlDatabase *database, Table table, GArray *ids)
{
    g_autofree char *sql = g_strdup_printf("SELECT id FROM %s ORDER BY id", table_names[table]);
    g_autoptr(GRecMutexLocker) lock = tl_database_lock(database);
    g_autoptr(sqlite3_stmt) statement = tl_database_prepare(database, sql, NULL);
    int code = SQLITE_ERROR;
    while (statement != NULL && (code = sqlite3_step(statement)) == SQLITE_ROW)
        g_array_append_vals(ids, &(gint64){sqlite3_column_int64(statement, 0)}, 1);
    return code == SQLITE_DONE;
}

static guint read_table(TlDatabase *database, Table table, Reading *reading)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_auto(TlCodec) codec = {0};
    gboolean listed = list_chunks(database, table, ids);
    while (!listed && tl_live_reader_was_overtaken())
        listed = list_chunks(database, table, g_array_set_size(ids, 0));
    guint n_damaged = !listed;
    for (guint i = 0; i < N_TEXTS; i++)
        reading->texts[i] = g_string_new(NULL);
    for (guint i = 0; i < ids->len; i++) {
        TlFetch result =
            tl_database_fetch(database, table_names[table], g_array_index(ids, gint64, i), tl_codec_get_packed(&codec));
        n_damaged += result == TL_FETCH_FAILED || (result == TL_FETCH_OK && !read_chunk(reading, &codec));
    }
    for (guint i = 0; i < N_TEXTS; i++)
        g_string_free(reading->texts[i], TRUE);
    return n_damaged;
}

guint tl_code_read_modules(TlDatabase *database, const TlCatalog *catalog, gint64 origin,
                           void (*func)(const TlModule *, gpointer), gpointer data)
{
    return read_table(database, MODULES, &(Reading){catalog, origin, .on_module = func, .data = data});
}

guint tl_code_read_symbols(TlDatabase *database, const TlCatalog *catalog, gint64 origin,
                           void (*func)(const TlSymbol *, gpointer), gpointer data)
{
    return read_table(database, SYMBOLS, &(Reading){catalog, origin, .on_symbol = func, .data = data});
}
