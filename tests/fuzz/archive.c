/* A .tlark whose rows the input lists. Changing a real file would only ever meet its checksums, so blobs are given
 * uncompressed. A row is a table's number, then for each of its columns a kind and a value: 0 and nothing for NULL, 1
 * and eight bytes for a number, or 2 (text) or 3 (blob), two bytes of size, and the bytes. Tables go by name. */
#include "targets.h"

#include "base/cursor.h"
#include "store/codec.h"
#include "store/tables/database.h"

static GPtrArray *prepare_inserts(TlDatabase *database, GArray *packs)
{
    GPtrArray *inserts = g_ptr_array_new_with_free_func((GDestroyNotify)(void (*)(void))sqlite3_finalize);
    g_autoptr(sqlite3_stmt) tables = tl_database_prepare(
        database,
        "SELECT 'INSERT OR REPLACE INTO ' || t.name || ' VALUES(' || group_concat('?') || ')', max(c.name = 'data') "
        "FROM sqlite_master t, pragma_table_info(t.name) c GROUP BY t.name ORDER BY t.name",
        NULL);
    while (sqlite3_step(tables) == SQLITE_ROW) {
        gboolean packed = sqlite3_column_int(tables, 1);
        g_ptr_array_add(inserts, tl_database_prepare(database, (const char *)sqlite3_column_text(tables, 0), NULL));
        g_array_append_val(packs, packed);
    }
    return inserts;
}

static void bind_value(sqlite3_stmt *insert, int position, TlCursor *cursor, TlCodec *codec)
{
    guint kind = tl_cursor_u8(cursor) % 4;
    if (kind == 1)
        sqlite3_bind_int64(insert, position, (gint64)tl_cursor_u64(cursor));
    if (kind < 2)
        return;
    gsize size = tl_cursor_u16(cursor);
    const guint8 *bytes = tl_cursor_take(cursor, size);
    if (bytes == NULL)
        return;
    if (kind == 2) {
        sqlite3_bind_text(insert, position, (const char *)bytes, (int)size, SQLITE_STATIC);
    } else if (codec != NULL) {
        tl_codec_pack_bytes(codec, bytes, size);
        sqlite3_bind_blob(insert, position, codec->packed->data, (int)codec->packed->len, SQLITE_TRANSIENT);
    } else {
        sqlite3_bind_blob(insert, position, bytes, (int)size, SQLITE_STATIC);
    }
}

static void write_rows(const char *path, TlCursor cursor)
{
    static TlCodec codec;
    g_autoptr(TlDatabase) database = tl_database_create_batch(path, path, TL_LIVE_PAGE_SIZE, NULL);
    g_autoptr(GArray) packs = g_array_new(FALSE, FALSE, sizeof(gboolean));
    g_autoptr(GPtrArray) inserts = prepare_inserts(database, packs);
    while (tl_cursor_left(&cursor) > 0) {
        guint table = tl_cursor_u8(&cursor) % inserts->len;
        sqlite3_stmt *insert = inserts->pdata[table];
        for (int i = 1; i <= sqlite3_bind_parameter_count(insert); i++)
            bind_value(insert, i, &cursor, g_array_index(packs, gboolean, table) ? &codec : NULL);
        sqlite3_step(insert);
        sqlite3_reset(insert);
        sqlite3_clear_bindings(insert);
    }
    g_assert(tl_database_run(database, "COMMIT", NULL));
}

void tl_fuzz_archive(const guint8 *data, gsize size)
{
    const char *path = tl_fuzz_get_scratch();
    write_rows(path, tl_cursor(data, size));
    g_autoptr(GError) error = NULL;
    g_autoptr(TlTrace) trace = tl_trace_open(path, NULL, &error);
    g_assert((trace == NULL) == (error != NULL));
    if (trace != NULL)
        tl_fuzz_examine(trace);
}
