/* Sorts any number of byte records in bounded memory.
 *
 * Each worker fills a buffer of its own, and when that is full sorts it and writes it to a scratch file as a run.
 * Reading merges the runs. The order is memcmp()'s, and no record may be the start of a different one.
 */
#pragma once

#include "base/task.h"

typedef struct TlSorter TlSorter;

/* Keeps only the first `limit` records of the order. `task` is lent. Adding and draining both fail soon after it is
 * cancelled. */
TlSorter *tl_sorter_new(guint64 limit, const TlTask *task);
void tl_sorter_free(TlSorter *sorter);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlSorter, tl_sorter_free)

/* `worker` is as in TlWorkFunc. */
gboolean tl_sorter_add(TlSorter *sorter, guint worker, const GString *record, GError **error);

/* Under a limit, a record is of no use if its first eight bytes, as a big-endian number, are above this. */
guint64 tl_sorter_get_cutoff(const TlSorter *sorter, guint worker);

/* The record is lent for the call. */
typedef gboolean (*TlSortedFunc)(const guint8 *record, gsize size, gpointer data, GError **error);

/* Gives every record to `func` in order, on this thread. Only tl_sorter_free() may follow. */
gboolean tl_sorter_drain(TlSorter *sorter, TlSortedFunc func, gpointer data, GError **error);

/* A number of 48 bits, such as an event's position, in bytes that sort as it does. */
#define TL_ORDINAL_SIZE 6

static inline void tl_ordinal_append(GString *record, guint64 number)
{
    guint64 bytes = GUINT64_TO_BE(number << 16);
    g_string_append_len(record, (const char *)&bytes, TL_ORDINAL_SIZE);
}

static inline guint64 tl_ordinal_read(const guint8 *at)
{
    guint64 bytes = 0;
    memcpy(&bytes, at, TL_ORDINAL_SIZE);
    return GUINT64_FROM_BE(bytes) >> 16;
}
