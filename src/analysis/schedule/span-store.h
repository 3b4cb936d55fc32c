/* Room for the arrays of a schedule's tracks, in bounded memory.
 *
 * The first megabytes are ordinary memory. The rest is in a mapped scratch file, or in the memo file that the schedule
 * was read from, and its pages are given back whenever many have become resident. Where the disk has no room, all stays
 * in memory.
 */
#pragma once

#include "store/memo-file.h"

typedef struct TlSpanStore TlSpanStore;

TlSpanStore *tl_span_store_new(void);
void tl_span_store_free(TlSpanStore *store); /* after its arrays */

/* Moves an array of `*room` items, which may be NULL, to one with more room. */
gpointer tl_span_store_grow(TlSpanStore *store, gpointer items, guint32 *room, gsize item_size);

/* Gives back the memory after the first `size` bytes, and returns the array. With 0 it frees the array. */
gpointer tl_span_store_trim(TlSpanStore *store, gpointer items, gsize size);

/* Writes an array, or reads one that cannot be changed; and returns it. `size` is a multiple of 8. */
gpointer tl_span_store_transfer(TlSpanStore *store, TlMemoFile *file, gpointer items, gsize size);

/* Call it for each search in an array, and for every few hundred bytes of a pass. Any thread may. */
void tl_span_store_note_use(TlSpanStore *store);
