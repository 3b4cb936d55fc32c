/* An archive as it was when it was opened: the part of a trace that does not depend on layouts. Private to store/. */
#pragma once

#include "store/block-private.h"
#include "store/tables/stack-table.h"

typedef struct {
    char *path;
    TlDatabase *database;
    const TlBlock *memory_block; /* if set, the only block, and there is no database; it and the catalog are lent */
    guint32 serial;              /* tells it from every other archive of this process */
    gboolean finished;
    gboolean has_derived;
    gint64 origin; /* the stored time that is the trace's 0 */
    TlCatalog *catalog;
    TlStackReader *stacks;
    guint64 n_events;
    guint64 n_missing; /* the listed events of the blocks that tl_archive_drop_missing_end() took out */
    guint64 *type_counts;
    GArray *blocks;          /* TlBlockSummary */
    GArray *block_ids;       /* gint64 */
    guint n_unlisted;        /* blocks whose summary is damaged */
    gint *damaged;           /* atomic; a flag for each block */
    gint n_damaged;          /* atomic; how many of those are set */
    gint n_damaged_code[2];  /* atomic; chunks of modules, and of symbols */
    gint derived_is_damaged; /* atomic */
} TlArchive;

TlArchive *tl_archive_open(const char *path, GError **error);
TlArchive *tl_archive_new_in_memory(TlCatalog *catalog, TlBlock *sorted);
TlArchive *tl_archive_ref(TlArchive *archive);
void tl_archive_unref(TlArchive *archive);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlArchive, tl_archive_unref)

/* As tl_block_load(). With TL_BLOCK_SIZE, `payload_types` may flag types whose payloads are to be loaded too. */
gboolean tl_archive_load_block(TlArchive *archive, guint index, TlBlockColumns columns, const guint8 *payload_types,
                               TlBlock *block);

/* If the file is cut short or its end is wiped out, takes the unreadable last blocks off the list, and adds a fault and
 * gaps to the catalog. Call it before anyone else has the archive. */
void tl_archive_drop_missing_end(TlArchive *archive);

/* Loads every block, and counts the listed events that can be read and have a stack. */
gboolean tl_archive_check_blocks(TlArchive *archive, guint64 *n_with_stack, const TlTask *task, GError **error);

TlArchive *tl_archive_of_trace(const TlTrace *trace);

/* `schemas` may be NULL. */
TlTrace *tl_archive_bind(TlArchive *archive, TlSchemas *schemas);
