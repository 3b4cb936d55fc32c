/* The SQLite side of an archive (docs/format.md): its tables, and how it is opened. Private to store/. */
#pragma once

#include "base/bounds.h"
#include "base/task.h"

#include <sqlite3.h>

#define TL_ARCHIVE_APPLICATION_ID 0x544c524b
#define TL_ARCHIVE_VERSION 2
#define TL_LIVE_PAGE_SIZE 4096

/* A column's row is its block's id times this, plus the column's number. */
#define TL_COLUMNS_PER_BLOCK 256
#define TL_MAX_BLOCK_ID ((gint64)1 << 52)

/* Stored times lie within this, so that those of an open trace lie within TL_MAX_TIME. */
#define TL_MAX_STORED_TIME (TL_MAX_TIME / 2)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* Threads share it: each holds tl_database_lock() for as long as it has a statement running. */
typedef struct {
    sqlite3 *handle;
    char *name; /* for errors */
    GRecMutex mutex;
    void (*make_room)(gpointer data, gsize size); /* NULL unless the archive is circular */
    gpointer room_data;
    char *(*edit_text)(const char *name, const char *text, gpointer data); /* NULL, or as in TlWriterEditor */
    gpointer edit_data;
    gboolean cut; /* the file is shorter than its header says */
} TlDatabase;

/* Both make the tables in an empty file, and begin a transaction. Only a live one has a journal. */
TlDatabase *tl_database_create_live(const char *path, const char *name, GError **error);
TlDatabase *tl_database_create_batch(const char *path, const char *name, int page_size, GError **error);

/* Read-only. Refuses anything but our own tables in today's version. */
TlDatabase *tl_database_open(const char *path, GError **error);

/* The same for another version, whose CREATE TABLE statements are `tables`. */
TlDatabase *tl_database_open_version(const char *path, int version, const char *const *tables, GError **error);

/* Copies the columns of one block. */
typedef gboolean (*TlCopyBlock)(TlDatabase *from, TlDatabase *to, gint64 id, gpointer data, GError **error);

/* For a copy from an older format. Damage outside the catalog is then counted, and is no error. */
typedef struct {
    TlCopyBlock copy_block;
    gpointer data;
    guint n_damaged_tables;
} TlConversion;

/* Copies the rows of `from` into a new database, in the order that store/duplicate.h describes, and leaves the
 * transaction open. `conversion` is NULL for a copy within today's format. */
TlDatabase *tl_database_copy(TlDatabase *from, const char *path, const char *name, TlConversion *conversion,
                             const TlTask *task, GError **error);

void tl_database_free(TlDatabase *database);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlDatabase, tl_database_free)

static inline GRecMutexLocker *tl_database_lock(TlDatabase *database)
{
    return g_rec_mutex_locker_new(&database->mutex);
}

/* Call it before storing `size` bytes in any table but those of blocks, with no statement running. It may commit. */
static inline void tl_database_make_room(TlDatabase *database, gsize size)
{
    if (database->make_room != NULL)
        database->make_room(database->room_data, size);
}

/* A new text to store instead of `text`, which may be NULL; or NULL to store that. */
static inline char *tl_database_edit_text(const TlDatabase *database, const char *name, const char *text)
{
    return database->edit_text != NULL && text != NULL ? database->edit_text(name, text, database->edit_data) : NULL;
}

/* Sets the error from SQLite's last one. Always FALSE. */
gboolean tl_database_fail(TlDatabase *database, GError **error);

gboolean tl_database_run(TlDatabase *database, const char *sql, GError **error);
sqlite3_stmt *tl_database_prepare(TlDatabase *database, const char *sql, GError **error);
gboolean tl_database_read_number(TlDatabase *database, const char *sql, gint64 *value, GError **error);

/* Runs a statement that takes `n_numbers` integers and then, unless it is NULL, a blob. */
gboolean tl_database_put(TlDatabase *database, const char *sql, const gint64 *numbers, guint n_numbers,
                         const GByteArray *blob, GError **error);

typedef enum {
    TL_FETCH_OK,
    TL_FETCH_ABSENT,
    TL_FETCH_FAILED,
} TlFetch;

/* Replaces `blob` with the `data` of a row of `table`. */
TlFetch tl_database_fetch(TlDatabase *database, const char *table, gint64 id, GByteArray *blob);
