/* What an archive held at one moment: all of a trace that does not depend on layouts. Private to store/. */
#pragma once

#include "store/block-private.h"
#include "store/stack-table.h"

typedef struct {
    char *path;
    TlDatabase *database;
    const TlBlock *held; /* instead of a database; lent, as the catalog then is */
    guint32 serial;      /* tells it from every other snapshot of this process */
    gboolean finished;
    gboolean has_derived;
    gint64 origin; /* the stored time that is the trace's 0 */
    TlCatalog *catalog;
    TlStackReader *stacks;
    guint64 n_events;
    guint64 n_missing; /* the listed events of the blocks that tl_snapshot_drop_missing_end() took out */
    guint64 *type_counts;
    GArray *blocks;          /* TlBlockSummary */
    GArray *block_ids;       /* gint64 */
    guint n_unlisted;        /* blocks whose summary is damaged */
    gint *damaged;           /* atomic; a flag for each block */
    gint n_damaged;          /* atomic; how many of those are set */
    gint n_damaged_code[2];  /* atomic; chunks of modules, and of symbols */
    gint derived_is_damaged; /* atomic */
} TlSnapshot;

TlSnapshot *tl_snapshot_open(const char *path, GError **error);
TlSnapshot *tl_snapshot_new_in_memory(TlCatalog *catalog, TlBlock *sorted);
TlSnapshot *tl_snapshot_ref(TlSnapshot *snapshot);
void tl_snapshot_unref(TlSnapshot *snapshot);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlSnapshot, tl_snapshot_unref)

/* As tl_block_load(). With TL_BLOCK_SIZE, `payload_types` may flag types whose payloads are to be loaded too. */
gboolean tl_snapshot_load_block(TlSnapshot *snapshot, guint index, TlBlockColumns columns, const guint8 *payload_types,
                                TlBlock *block);

/* If the file is cut short or its end is wiped out, takes the unreadable last blocks off the list, and adds a fault and
 * gaps to the catalog. Call it before anyone else has the snapshot. */
void tl_snapshot_drop_missing_end(TlSnapshot *snapshot);

/* Loads every block, and counts the listed events that can be read and have a stack. */
gboolean tl_snapshot_check_blocks(TlSnapshot *snapshot, guint64 *n_with_stack, const TlTask *task, GError **error);

/* `schemas` may be NULL. */
TlTrace *tl_snapshot_bind(TlSnapshot *snapshot, TlSchemas *schemas);
