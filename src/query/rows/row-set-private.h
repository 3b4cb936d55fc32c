/* Shared by row-set.c, which makes sets and scans them, and row-order.c, which numbers their rows. */
#pragma once

#include "query/rows/row-set.h"
#include "query/rows/spill.h"

#define TL_POSITIONS_AT_ONCE 65536

/* Which events are in a set. Shared by its sorted forms. */
typedef struct {
    TlTrace *trace;
    TlFilter *filter;
    TlMatcher *matcher;
    guint n_blocks;
    guint64 *first_rows; /* in time order: of each block, and then the count */
    guint64 **bitmaps;   /* of each block; NULL where it has all or no events, or its types alone decide */
} TlRowMembers;

struct TlRowSet {
    TlRowMembers *members;
    char *sort;
    TlSpill *order; /* guint64: the position of each row; NULL for time order */
};

/* A set with the same members, in time order. */
TlRowSet *tl_row_set_share(TlRowSet *rows);

/* The block that holds this row of the time order. */
guint tl_row_set_find_block(const TlRowSet *rows, guint64 row);

/* Like tl_row_set_read_block(), but it reads as little as it can and always gives as many rows as were counted. */
guint tl_row_set_list_block(const TlRowSet *rows, TlEventReader *reader, guint index, guint16 *block_rows);
