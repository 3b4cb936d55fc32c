/* What pairing needs to know of a block's events. Any thread can work this out, ahead of the one that pairs. */
#pragma once

#include "facts/pair-rules.h"
#include "store/block.h"

/* A Start, a Stop, or a run of other events that all have the same activity id or none. */
typedef struct {
    guint16 row;
    guint16 last_row;
    TlPairOrigin origin;
    TlPairKey key; /* of a Start or Stop, like the next */
    TlGuid id;
} TlPairItem;

/* Starts out zeroed. */
typedef struct {
    TlBlock *block;
    TlRecord record;
    TlPairItem *items;
    guint n_items;
} TlPairInput;

/* Replaces the items with those of a block. A damaged block has none. */
void tl_pair_input_read(TlPairInput *input, TlTrace *trace, guint index);
void tl_pair_input_clear(TlPairInput *input);
