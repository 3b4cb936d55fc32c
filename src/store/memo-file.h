/* The memos of a large trace as files in the cache, so that the next process need not work them out again.
 *
 * One function both writes and reads a memo, by transferring each of its parts in turn:
 *
 *     static gpointer transfer(TlMemoFile *file, TlTrace *trace, gpointer result)
 *     {
 *         Waits *waits = result != NULL ? result : waits_new(trace);
 *         tl_memo_file_value(file, waits->total);
 *         tl_memo_file_long_array(file, &waits->rows, TL_TEXT_MEMBERS(offsetof(Wait, name)));
 *         return waits;
 *     }
 *
 * Structs are stored as they lie in memory, so they may hold no pointers but those listed as texts. Reading maps the
 * file, and large arrays and texts are used where they are. They are read-only, and last as long as the trace.
 *
 * A file is used only if it was made from the same archive, with the same layouts, by a program built from the same
 * sources, and if its checksum is right. A memo that depends on anything else must put that in its name, or transfer it
 * and reject the file when it differs. Nothing is kept of a trace that is unfinished or damaged, or has fewer than
 * TRACELARK_MEMO_EVENTS events (1,000,000 unless set). No failure is reported: the memo is simply worked out again.
 */
#pragma once

#include "base/files.h"
#include "base/hash.h"
#include "base/long-array.h"
#include "base/sort/spill.h"
#include "store/trace.h"

/* Where the files go. import/cache.c is the one there is. */
struct TlMemoCache {
    char *(*dup_path)(const char *key); /* or NULL */
    int (*open)(const char *path);      /* or -1 */

    /* May append to the file. `version` is the one that the trace was given. */
    void (*commit)(TlNewFile *file, const char *archive, guint64 version);
};

/* For results that are not a TlMemo of their own. The first two give NULL if there is nothing to read, or if nothing is
 * to be written. Closing tells whether all went well; if not, free what was read without using it. */
TlMemoFile *tl_memo_file_open(TlTrace *trace, const char *name, const TlTask *task);
TlMemoFile *tl_memo_file_create(TlTrace *trace, const char *name, const TlTask *task);
gboolean tl_memo_file_close(TlMemoFile *file);

gboolean tl_memo_file_is_reading(const TlMemoFile *file);
const TlTask *tl_memo_file_get_task(const TlMemoFile *file);

/* Gives up on the file unless `condition` holds, and returns FALSE if it has been given up. Then nothing more is
 * written, and all that is read is zero or empty. */
gboolean tl_memo_file_require(TlMemoFile *file, gboolean condition);

/* Reading copies the bytes. */
void tl_memo_file_bytes(TlMemoFile *file, void *data, gsize size);
#define tl_memo_file_value(file, lvalue) tl_memo_file_bytes(file, &(lvalue), sizeof(lvalue))

/* Returns the number that was written. */
guint64 tl_memo_file_number(TlMemoFile *file, guint64 number);

/* Returns `data` when writing, and else the bytes in the mapped file or NULL. */
gconstpointer tl_memo_file_view(TlMemoFile *file, gconstpointer data, gsize size);

/* The text may be NULL. Texts that are transferred in this way and had one address still have one, also where later
 * arrays point to them. */
void tl_memo_file_text(TlMemoFile *file, const char **text);

/* The offsets of a struct's `const char *` members. */
#define TL_TEXT_MEMBERS(...) ((const gsize[]){__VA_ARGS__, G_MAXSIZE})

/* `texts` is from TL_TEXT_MEMBERS(), or NULL. Reading replaces what the container holds. */
void tl_memo_file_struct(TlMemoFile *file, void *item, gsize size, const gsize *texts);
void tl_memo_file_array(TlMemoFile *file, GArray *array, const gsize *texts);
void tl_memo_file_long_array(TlMemoFile *file, TlLongArray *array, const gsize *texts);
void tl_memo_file_id_map(TlMemoFile *file, TlIdMap *map);
void tl_memo_file_spill(TlMemoFile *file, TlSpill **spill);

/* For an array that may be NULL, as it must be before reading. */
void tl_memo_file_optional_array(TlMemoFile *file, GArray **array, guint item_size, const gsize *texts);
