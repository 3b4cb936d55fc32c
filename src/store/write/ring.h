/* Keeps a live archive and its redo log within a number of bytes, by deleting the oldest blocks and the stacks that
 * only they used. Private to store/.
 *
 * SQLite reuses freed pages, and the log holds the pages of one transaction. So writing goes in steps: before each, the
 * ring commits, and deletes until the free pages will hold it. The database then stays below the limit less a few
 * steps, and the log within those steps. */
#pragma once

#include "model/catalog.h"
#include "store/live/live-file.h"
#include "store/tables/stack-table.h"
#include "store/write/block-queue.h"

typedef struct {
    TlBlockList *block_list; /* lent, like the next two; its entries are in time order */
    TlStackWriter *stacks;
    TlCatalog *catalog;
    TlLiveFile *file; /* the database's */
    TlBlock *deleted; /* scratch space for reading the totals of a block that is being deleted */
    gint64 limit;     /* 0 for none, and then nothing is ever deleted */
    gint64 step;      /* the most bytes that one block may hold before it is compressed */

    gint64 keep_from; /* a stretch that is deleted last */
    gint64 keep_until;
    gint64 expired;    /* blocks up to this time go even if there is room */
    gint64 wrapped_at; /* events up to this time are gone */
    gint64 cut_at;     /* events from this time on are dropped, to protect the kept stretch */

    gint64 credit;    /* bytes that may be written before free space is measured again */
    gboolean crowded; /* what cannot be deleted takes most of the room */
    TlFault *fault;   /* the catalog's TL_FAULT_WRAPPED entry, or NULL */
    GError *error;
} TlCircularStore;

void tl_ring_init(TlCircularStore *ring, TlBlockList *block_list, TlStackWriter *stacks, TlCatalog *catalog);
void tl_ring_clear(TlCircularStore *ring);
gboolean tl_ring_set_limit(TlCircularStore *ring, gint64 limit, GError **error);

/* Makes room for `size` bytes, of events from `time` on or, with TL_NO_TIME, of tables. It may commit, and delete any
 * block. FALSE if there is no room to be had; a failure is kept in `error`. */
gboolean tl_ring_make_room(TlCircularStore *ring, gint64 size, gint64 time);

/* These keep the totals of the catalog's types those of the blocks that are there. `index` is a place in the block
 * list. */
void tl_ring_store_block(TlCircularStore *ring, TlBlock *block, guint index);
gboolean tl_ring_delete_block(TlCircularStore *ring, guint index);

static inline void tl_ring_charge(TlCircularStore *ring, gint64 size)
{
    ring->credit -= size;
}

/* A failure is kept in `error`. */
gboolean tl_ring_commit(TlCircularStore *ring);

/* After the last commit: waits until the file is whole on the disk. */
gboolean tl_ring_finish(TlCircularStore *ring, GError **error);
