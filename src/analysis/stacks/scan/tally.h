/* Sums by stack as the trace has it, before anything is named. One thread uses a tally. Private to this folder. */
#pragma once

#include "analysis/stacks/samples.h"
#include "base/hash.h"
#include "store/memo-file.h"

/* Set in a key's stack that is no id of the trace, but an index of the tally's `addresses`. */
#define TL_TALLY_ADDRESS (1U << 31)

typedef struct {
    guint32 stack;
    guint32 thread;
    guint32 context;   /* the symbolizer's */
    guint32 chain;     /* of activities */
    guint32 leaf : 27; /* a path of the scan's `leaves` */
    guint32 bucket : 5;
} TlTallyKey;

typedef struct {
    TlTallyKey key;
    guint32 count;
    double metric;
    gint64 first;
    gint64 last;
} TlTallySum;

/* Starts out zeroed. */
typedef struct {
    TlTallySum *sums;
    guint32 count;
    guint32 *slots; /* an index + 1, by hash */
    gsize mask;
    GArray *addresses; /* guint64 */
    TlIdMap address_ids;
} TlTally;

static inline void tl_tally_sum_add(TlTallySum *sum, guint32 count, double metric, gint64 first, gint64 last)
{
    sum->count += count;
    sum->metric += metric;
    sum->first = MIN(sum->first, first);
    sum->last = MAX(sum->last, last);
}

/* Returns the index of the key's sum. */
guint32 tl_tally_add(TlTally *tally, const TlTallyKey *key, guint32 count, double metric, gint64 first, gint64 last);

/* A key's stack for this one address. */
guint32 tl_tally_add_address(TlTally *tally, guint64 address);

/* Whether it is time to empty it into the samples, so that memory stays bounded. */
static inline gboolean tl_tally_is_full(const TlTally *tally)
{
    return tally->count >= 900000;
}

/* Orders the sums by stack. Nothing can be added until it is cleared. */
gboolean tl_tally_sort(TlTally *tally, const TlTask *task, GError **error);

/* Reading takes an empty tally, to which nothing can then be added. */
void tl_tally_transfer(TlTally *tally, TlMemoFile *file);

void tl_tally_clear(TlTally *tally);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlTally, tl_tally_clear)
