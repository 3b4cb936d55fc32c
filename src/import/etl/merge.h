/* Reads the records of several ETL files in time order.
 *
 * Each processor's records are in order within a file, so there is one cursor per processor and file, and a tree
 * that finds the earliest. A cursor takes memory only from its first record to its last. Records with equal times keep
 * the order of the files and of their buffers. Other threads parse the buffers (parser.h). What cannot be read is
 * skipped and noted in the catalog.
 */
#pragma once

#include "import/etl/file.h"
#include "import/etl/types.h"

typedef struct TlEtlMerge TlEtlMerge;

typedef struct {
    TlEtlRecord record;
    TlEtlKind *kind;
    TlEtlFile *file;
    gint64 time;
    guint16 cpu;
} TlEtlEntry;

TlEtlMerge *tl_etl_merge_new(void);
void tl_etl_merge_free(TlEtlMerge *merge);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlEtlMerge, tl_etl_merge_free)

/* Before the first record. The file is lent. */
gboolean tl_etl_merge_add_file(TlEtlMerge *merge, TlEtlFile *file, const TlTask *task, GError **error);

/* Lent until the next call. NULL at the end, or with the error set. Reports progress to the task. */
const TlEtlEntry *tl_etl_merge_next(TlEtlMerge *merge, const TlTask *task, GError **error);
