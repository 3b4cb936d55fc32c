/* The events of a live archive on their way into blocks. Private to store/.
 *
 * They wait in memory until a commit, and are then stored in pieces that the ring has room for. One that comes late is
 * merged into the block that holds its time. So stored blocks never overlap, and a commit costs what it adds. */
#pragma once

#include "store/write/ring.h"

typedef struct {
    TlCircularStore *ring; /* lent */
    TlBlock *waiting;
    TlBlock *sorted;
    TlBlock *stored; /* a stored block that was read back, to merge late events into it */
    TlBlock *piece;
    TlFault *losses; /* the catalog's fault that counts the events for which there was no room, or NULL */
} TlLiveBlocks;

void tl_live_blocks_init(TlLiveBlocks *blocks, TlCircularStore *ring);
void tl_live_blocks_clear(TlLiveBlocks *blocks);

/* Stores one event again if the ring has passed over it, and tells whether it had. It stays until room is next made. */
gboolean tl_live_blocks_restore(TlLiveBlocks *blocks, const TlEvent *event);

/* Stores the waiting events before `limit`, whose types, threads and stacks are stored. A failure is the ring's. */
void tl_live_blocks_store(TlLiveBlocks *blocks, gint64 limit);
