/* What stands at an address at a time, among ranges that may overlap.
 *
 * The answer is the range that began last at or before the time, and among equals the last added. Before the first one
 * began it is that one, since code runs a little before the event that announces it. So time matters only where
 * ranges of different meaning overlap.
 */
#pragma once

#include "base/timestamp.h"

typedef struct {
    guint64 address;
    guint64 end;
    gint64 start;
    guint64 bias;  /* added to an address, gives its offset in the file */
    guint32 item;  /* the owner's: a file or a method. Ranges with the same item and bias mean the same */
    guint32 order; /* this and the next are the index's own */
    guint64 reach;
} TlRange;

/* Starts out zeroed. */
typedef struct {
    GArray *all; /* TlRange; NULL while there is none */
    gboolean sorted;
} TlRanges;

void tl_ranges_add(TlRanges *ranges, guint64 address, guint64 size, gint64 start, guint32 item, guint64 bias);
void tl_ranges_clear(TlRanges *ranges);

/* Needed between adding and finding. Appends to `changes`, which may be NULL, the gint64 times at which some address
 * may take on another meaning. */
void tl_ranges_sort(TlRanges *ranges, GArray *changes);

/* NULL if nothing is there. Sets `timed`, which may be NULL, if another time can give another answer. */
const TlRange *tl_ranges_find(const TlRanges *ranges, guint64 address, gint64 time, gboolean *timed);
