/* tl_database_copy(). SQLite gives out the pages of a new file in the order in which rows are inserted. */
#include "store/tables/catalog-tables.h"

/* What a child's entry takes at most in an interior page of a table. */
#define INTERIOR_CELL_BYTES 10
#define MAX_PAGE_SIZE 65536

typedef struct {
    TlDatabase *from;
    TlDatabase *to;
    TlConversion *conversion; /* NULL if rows that cannot be read are an error */
} Copy;

/* When a table's root overflows, the entries of its first rows move to new pages at the end of the file, and a cut
 * before those would lose all rows. So pages are made large enough for the root to list every leaf. */
static int choose_page_size(gint64 file_size)
{
    gint64 size = TL_LIVE_PAGE_SIZE;
    while (size < MAX_PAGE_SIZE && size / INTERIOR_CELL_BYTES * size < file_size)
        size *= 2;
    return (int)size;
}

static sqlite3_stmt *prepare_insert(TlDatabase *to, const char *table, sqlite3_stmt *select, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL), values = g_string_new(NULL);
    for (int i = 0; i < sqlite3_column_count(select); i++) {
        g_string_append_printf(names, "%s%s", i > 0 ? "," : "", sqlite3_column_name(select, i));
        g_string_append(values, i > 0 ? ",?" : "?");
    }
    g_autofree char *sql = g_strdup_printf("REPLACE INTO %s(%s) VALUES(%s)", table, names->str, values->str);
    return tl_database_prepare(to, sql, error);
}

/* Copies the rows with ids from `first` to `last`. */
static gboolean copy_rows(const Copy *copy, const char *table, gint64 first, gint64 last, GError **error)
{
    g_autofree char *sql = g_strdup_printf("SELECT * FROM %s WHERE id BETWEEN ? AND ? ORDER BY id", table);
    g_autoptr(sqlite3_stmt) select = tl_database_prepare(copy->from, sql, error);
    g_autoptr(sqlite3_stmt) insert = select != NULL ? prepare_insert(copy->to, table, select, error) : NULL;
    if (insert == NULL)
        return FALSE;
    sqlite3_bind_int64(select, 1, first);
    sqlite3_bind_int64(select, 2, last);
    int code;
    while ((code = sqlite3_step(select)) == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(select); i++)
            sqlite3_bind_value(insert, i + 1, sqlite3_column_value(select, i));
        if (sqlite3_step(insert) != SQLITE_DONE)
            return tl_database_fail(copy->to, error);
        sqlite3_reset(insert);
    }
    if (code != SQLITE_DONE && copy->conversion == NULL)
        return tl_database_fail(copy->from, error);
    if (code != SQLITE_DONE)
        copy->conversion->n_damaged_tables++;
    return TRUE;
}

static gboolean copy_table(const Copy *copy, const char *table, GError **error)
{
    /* An older format lacks some tables. */
    gboolean exists = sqlite3_table_column_metadata(copy->from->handle, "main", table, NULL, NULL, NULL, NULL, NULL,
                                                    NULL) == SQLITE_OK;
    return !exists || copy_rows(copy, table, G_MININT64, G_MAXINT64, error);
}

static gboolean copy_block(const Copy *copy, gint64 id, GError **error)
{
    if (copy->conversion != NULL)
        return copy->conversion->copy_block(copy->from, copy->to, id, copy->conversion->data, error);
    return copy_rows(copy, "columns", id * TL_COLUMNS_PER_BLOCK, (id + 1) * TL_COLUMNS_PER_BLOCK - 1, error);
}

static gboolean copy_columns(const Copy *copy, const TlTask *task, GError **error)
{
    gint64 n_blocks = 0;
    g_autoptr(sqlite3_stmt) blocks = tl_database_prepare(copy->to, "SELECT id FROM blocks ORDER BY id", error);
    if (blocks == NULL || !tl_database_read_number(copy->to, "SELECT count(*) FROM blocks", &n_blocks, error))
        return FALSE;
    int code;
    for (guint64 done = 0; (code = sqlite3_step(blocks)) == SQLITE_ROW; done++) {
        gint64 id = CLAMP(sqlite3_column_int64(blocks, 0), 0, TL_MAX_BLOCK_ID);
        if (!tl_task_step(task, done, (guint64)n_blocks, error) || !copy_block(copy, id, error))
            return FALSE;
    }
    return code == SQLITE_DONE || tl_database_fail(copy->to, error);
}

static gboolean copy_tables(TlDatabase *from, TlDatabase *to, TlConversion *conversion, const TlTask *task,
                            GError **error)
{
    static const char *const bulk_tables[] = {"state", "blocks", "stacks", "modules", "symbols", "derived"};
    for (guint i = 0; i < TL_N_CATALOG_TABLES; i++)
        if (!copy_table(&(Copy){from, to}, tl_catalog_tables_get_name(i), error))
            return FALSE;
    Copy copy = {from, to, conversion};
    for (guint i = 0; i < G_N_ELEMENTS(bulk_tables); i++)
        if (!copy_table(&copy, bulk_tables[i], error))
            return FALSE;
    return copy_columns(&copy, task, error);
}

TlDatabase *tl_database_copy(TlDatabase *from, const char *path, const char *name, TlConversion *conversion,
                             const TlTask *task, GError **error)
{
    gint64 n_pages = 0, page_size = 0;
    if (!tl_database_run(from, "BEGIN", error) ||
        !tl_database_read_number(from, "PRAGMA page_count", &n_pages, error) ||
        !tl_database_read_number(from, "PRAGMA page_size", &page_size, error))
        return NULL;
    g_autoptr(TlDatabase) to = tl_database_create_batch(path, name, choose_page_size(n_pages * page_size), error);
    gboolean ok = to != NULL && copy_tables(from, to, conversion, task, error);
    tl_database_run(from, "ROLLBACK", NULL);
    return ok ? g_steal_pointer(&to) : NULL;
}
