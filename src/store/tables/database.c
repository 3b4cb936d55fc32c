#include "store/tables/database.h"

#include "base/files.h"
#include "store/live/live-file.h"
#include "store/live/live-reader.h"
#include "store/tables/catalog-tables.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>

#define BUSY_TIMEOUT_MS 2000
#define OWN_PROCESS "/proc/self"

static const char *const bulk_tables[] = {
    "CREATE TABLE state(id INTEGER PRIMARY KEY, finished)",
    "CREATE TABLE blocks(id INTEGER PRIMARY KEY, start_ns, end_ns, counts)",
    "CREATE TABLE columns(id INTEGER PRIMARY KEY, data)",
    "CREATE TABLE stacks(id INTEGER PRIMARY KEY, count, data)",
    "CREATE TABLE modules(id INTEGER PRIMARY KEY, data)",
    "CREATE TABLE derived(id INTEGER PRIMARY KEY, data)",
    "CREATE TABLE symbols(id INTEGER PRIMARY KEY, data)",
};

static GPtrArray *list_tables(void)
{
    GPtrArray *statements = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    for (guint i = 0; i < G_N_ELEMENTS(bulk_tables); i++)
        g_ptr_array_add(statements, g_strdup(bulk_tables[i]));
    tl_catalog_tables_define(statements);
    return statements;
}

gboolean tl_database_fail(TlDatabase *database, GError **error)
{
    int code = sqlite3_errcode(database->handle) & 0xff;
    if (code == SQLITE_CORRUPT && database->cut)
        return tl_fail(error, TL_ERROR_DAMAGED, N_("%s is cut short, and the list of what it holds is missing"),
                       database->name);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR || code == SQLITE_TOOBIG)
        return tl_fail(error, TL_ERROR_DAMAGED, N_("%s is damaged: %s"), database->name, sqlite3_errstr(code));
    int number = code == SQLITE_FULL                               ? ENOSPC
                 : code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(database->handle)
                                                                   : 0;
    /* A failed COMMIT leaves its cause with the file alone. */
    if (code == SQLITE_IOERR && number == 0)
        sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_LAST_ERRNO, &number);
    const char *cause = number != 0 ? g_strerror(number) : sqlite3_errstr(code);
    if (sqlite3_db_readonly(database->handle, "main") == 0)
        return tl_fail(error, TL_ERROR_IO, N_("Cannot write %s: %s"), database->name, cause);
    return tl_fail(error, TL_ERROR_IO, N_("Cannot open %s: %s"), database->name, cause);
}

gboolean tl_database_run(TlDatabase *database, const char *sql, GError **error)
{
    g_autoptr(GRecMutexLocker) lock = tl_database_lock(database);
    return sqlite3_exec(database->handle, sql, NULL, NULL, NULL) == SQLITE_OK || tl_database_fail(database, error);
}

sqlite3_stmt *tl_database_prepare(TlDatabase *database, const char *sql, GError **error)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL) != SQLITE_OK)
        tl_database_fail(database, error);
    return statement;
}

gboolean tl_database_put(TlDatabase *database, const char *sql, const gint64 *numbers, guint n_numbers,
                         const GByteArray *blob, GError **error)
{
    g_autoptr(GRecMutexLocker) lock = tl_database_lock(database);
    g_autoptr(sqlite3_stmt) statement = tl_database_prepare(database, sql, error);
    if (statement == NULL)
        return FALSE;
    for (guint i = 0; i < n_numbers; i++)
        sqlite3_bind_int64(statement, (int)i + 1, numbers[i]);
    if (blob != NULL)
        sqlite3_bind_blob64(statement, (int)n_numbers + 1, blob->data, blob->len, SQLITE_STATIC);
    return sqlite3_step(statement) == SQLITE_DONE || tl_database_fail(database, error);
}

static TlFetch fetch_once(TlDatabase *database, const char *table, gint64 id, GByteArray *blob)
{
    g_autoptr(GRecMutexLocker) lock = tl_database_lock(database);
    sqlite3_blob *handle = NULL;
    int code = sqlite3_blob_open(database->handle, "main", table, "data", id, FALSE, &handle);
    if (code != SQLITE_OK)
        return code == SQLITE_ERROR ? TL_FETCH_ABSENT : TL_FETCH_FAILED;
    int size = sqlite3_blob_bytes(handle);
    code = size <= 2 * TL_MAX_PAYLOAD
               ? sqlite3_blob_read(handle, g_byte_array_set_size(blob, (guint)size)->data, size, 0)
               : SQLITE_TOOBIG;
    sqlite3_blob_close(handle);
    return code == SQLITE_OK ? TL_FETCH_OK : TL_FETCH_FAILED;
}

TlFetch tl_database_fetch(TlDatabase *database, const char *table, gint64 id, GByteArray *blob)
{
    TlFetch result;
    do
        result = fetch_once(database, table, id, blob);
    while (result == TL_FETCH_FAILED && tl_live_reader_was_overtaken());
    return result;
}

static int open_own_descriptor(const char *path, int flags, int mode)
{
    return open(path, g_str_has_prefix(path, OWN_PROCESS) ? flags & ~O_NOFOLLOW : flags, mode);
}

static int stat_own_descriptor(const char *path, struct stat *status)
{
    return g_str_has_prefix(path, OWN_PROCESS) ? stat(path, status) : lstat(path, status);
}

/* A TlNewFile may have no name but /proc/self/fd/N. SQLite would resolve that link, and find no such file. */
static gpointer allow_descriptor_paths(gpointer unused)
{
    sqlite3_vfs *vfs = sqlite3_vfs_find("unix");
    vfs->xSetSystemCall(vfs, "open", (sqlite3_syscall_ptr)open_own_descriptor);
    vfs->xSetSystemCall(vfs, "lstat", (sqlite3_syscall_ptr)stat_own_descriptor);
    return NULL;
}

static TlDatabase *connect_to(const char *path, const char *name, int flags, const char *vfs, GError **error)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, allow_descriptor_paths, NULL);
    g_autoptr(TlDatabase) database = g_new0(TlDatabase, 1);
    database->name = g_strdup(name);
    g_rec_mutex_init(&database->mutex);
    /* An absolute path cannot be taken for a URI or for ":memory:". */
    g_autofree char *folder = g_get_current_dir();
    g_autofree char *absolute = g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(folder, path, NULL);
    if (sqlite3_open_v2(absolute, &database->handle, flags | SQLITE_OPEN_NOMUTEX, vfs) != SQLITE_OK) {
        tl_database_fail(database, error);
        return NULL;
    }
    sqlite3_busy_timeout(database->handle, BUSY_TIMEOUT_MS);
    return g_steal_pointer(&database);
}

static TlDatabase *create(const char *path, const char *name, const char *vfs, const char *settings, GError **error)
{
    g_autoptr(TlDatabase) database = connect_to(path, name, SQLITE_OPEN_READWRITE, vfs, error);
    g_autoptr(GString) sql = g_string_new(settings);
    g_string_append_printf(sql,
                           "PRAGMA synchronous=OFF; PRAGMA secure_delete=OFF; BEGIN;"
                           "PRAGMA application_id=%d; PRAGMA user_version=%d;",
                           TL_ARCHIVE_APPLICATION_ID, TL_ARCHIVE_VERSION);
    g_autoptr(GPtrArray) tables = list_tables();
    for (guint i = 0; i < tables->len; i++)
        g_string_append_printf(sql, "%s;", (char *)tables->pdata[i]);
    g_string_append(sql, "INSERT INTO state VALUES(0, 0); COMMIT; BEGIN");
    return database != NULL && tl_database_run(database, sql->str, error) ? g_steal_pointer(&database) : NULL;
}

TlDatabase *tl_database_create_live(const char *path, const char *name, GError **error)
{
    /* The VFS of a live archive makes its commits atomic and durable. */
    static const char settings[] =
        "PRAGMA page_size=" G_STRINGIFY(TL_LIVE_PAGE_SIZE) "; PRAGMA journal_mode=MEMORY; PRAGMA cache_spill=OFF;";
    return create(path, name, tl_live_file_get_vfs(), settings, error);
}

TlDatabase *tl_database_create_batch(const char *path, const char *name, int page_size, GError **error)
{
    g_autofree char *settings = g_strdup_printf("PRAGMA page_size=%d; PRAGMA journal_mode=OFF;", page_size);
    return create(path, name, NULL, settings, error);
}

gboolean tl_database_read_number(TlDatabase *database, const char *sql, gint64 *value, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = tl_database_prepare(database, sql, error);
    if (statement == NULL)
        return FALSE;
    if (sqlite3_step(statement) != SQLITE_ROW)
        return tl_database_fail(database, error);
    *value = sqlite3_column_int64(statement, 0);
    return TRUE;
}

static gboolean check_tables(TlDatabase *database, const char *const *tables, GError **error)
{
    g_autoptr(GPtrArray) expected = g_ptr_array_new();
    for (const char *const *table = tables; *table != NULL; table++)
        g_ptr_array_add(expected, (gpointer)*table);
    g_autoptr(sqlite3_stmt) statement = tl_database_prepare(database, "SELECT sql FROM sqlite_master", error);
    if (statement == NULL)
        return FALSE;
    int code;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        const guchar *sql = sqlite3_column_text(statement, 0);
        guint position;
        if (sql == NULL || !g_ptr_array_find_with_equal_func(expected, sql, g_str_equal, &position))
            return tl_fail(error, TL_ERROR_DAMAGED,
                           N_("%s is refused: it has tables, views or triggers that Tracelark does not write"),
                           database->name);
        g_ptr_array_remove_index_fast(expected, position);
    }
    if (code != SQLITE_DONE)
        return tl_database_fail(database, error);
    return expected->len == 0 ||
           tl_fail(error, TL_ERROR_DAMAGED, N_("%s is damaged: a table is missing"), database->name);
}

static gboolean check_archive(TlDatabase *database, int wanted_version, const char *const *tables, GError **error)
{
    /* SQLite reads a file that is shorter than its header says only if the schema is writable, which defensive mode
     * forbids. Nothing can be written through these connections' statements in either case. */
    database->cut = sqlite3_exec(database->handle, "PRAGMA schema_version", NULL, NULL, NULL) == SQLITE_CORRUPT;
    sqlite3_db_config(database->handle, database->cut ? SQLITE_DBCONFIG_WRITABLE_SCHEMA : SQLITE_DBCONFIG_DEFENSIVE, 1,
                      NULL);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_limit(database->handle, SQLITE_LIMIT_LENGTH, 4 * TL_MAX_PAYLOAD);
    gint64 id = 0, version = 0;
    if (!tl_database_read_number(database, "PRAGMA application_id", &id, error) ||
        !tl_database_read_number(database, "PRAGMA user_version", &version, error))
        return FALSE;
    if (id != TL_ARCHIVE_APPLICATION_ID || version < 1)
        return tl_fail(error, TL_ERROR_FORMAT, N_("%s is a SQLite database, but not a Tracelark archive"),
                       database->name);
    if (version > TL_ARCHIVE_VERSION)
        return tl_fail(error, TL_ERROR_UNSUPPORTED,
                       N_("%s has archive format %d, which is newer than this Tracelark's format %d"), database->name,
                       (int)version, TL_ARCHIVE_VERSION);
    if (version != wanted_version)
        return tl_fail(error, TL_ERROR_UNSUPPORTED, N_("%s has archive format %d, but this needs format %d"),
                       database->name, (int)version, wanted_version);
    return tl_database_run(database, "PRAGMA cell_size_check=ON", error) && check_tables(database, tables, error);
}

static gboolean copy_with_suffix(const char *from, const char *to, const char *suffix, GError **error)
{
    g_autofree char *from_path = g_strconcat(from, suffix, NULL);
    g_autofree char *to_path = g_strconcat(to, suffix, NULL);
    g_autoptr(GFile) source = g_file_new_for_path(from_path);
    g_autoptr(GFile) target = g_file_new_for_path(to_path);
    return g_file_copy(source, target, G_FILE_COPY_TARGET_DEFAULT_PERMS, NULL, NULL, NULL, error);
}

/* A collector of format 1 that was killed in mid-commit left a journal to be rolled back. That is done to a copy. */
static TlDatabase *open_recovered(const char *path, int version, const char *const *tables, GError **error)
{
    g_autofree char *folder = g_dir_make_tmp("tracelark-XXXXXX", error);
    if (folder == NULL)
        return NULL;
    g_autofree char *copy = g_build_filename(folder, "copy", NULL);
    g_autofree char *journal = g_strconcat(copy, "-journal", NULL);
    g_autoptr(TlDatabase) database = NULL;
    if (copy_with_suffix(path, copy, "", error) && copy_with_suffix(path, copy, "-journal", error))
        database = connect_to(copy, path, SQLITE_OPEN_READWRITE, NULL, error);
    gboolean ok = database != NULL && check_archive(database, version, tables, error);
    g_unlink(journal);
    g_unlink(copy);
    g_rmdir(folder);
    return ok ? g_steal_pointer(&database) : NULL;
}

TlDatabase *tl_database_open_version(const char *path, int version, const char *const *tables, GError **error)
{
    g_autoptr(TlDatabase) database =
        connect_to(path, path, SQLITE_OPEN_READONLY, tl_live_reader_choose_vfs(path), error);
    if (database == NULL)
        return NULL;
    if (sqlite3_exec(database->handle, "PRAGMA schema_version", NULL, NULL, NULL) != SQLITE_OK &&
        sqlite3_extended_errcode(database->handle) == SQLITE_READONLY_ROLLBACK)
        return open_recovered(path, version, tables, error);
    return check_archive(database, version, tables, error) ? g_steal_pointer(&database) : NULL;
}

TlDatabase *tl_database_open(const char *path, GError **error)
{
    g_autoptr(GPtrArray) tables = list_tables();
    return tl_database_open_version(path, TL_ARCHIVE_VERSION, (const char *const *)tables->pdata, error);
}

void tl_database_free(TlDatabase *database)
{
    sqlite3_close(database->handle);
    g_rec_mutex_clear(&database->mutex);
    g_free(database->name);
    g_free(database);
}
