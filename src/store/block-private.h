/* A TlBlock as the store fills, sorts, stores and fetches it. Private to store/. */
#pragma once

#include "base/hash.h"
#include "base/prefetch.h"
#include "store/block.h"
#include "store/codec.h"
#include "store/tables/database.h"

/* A block takes no further event once its payloads reach this. */
#define TL_BLOCK_BYTES (4 << 20)
#define TL_BLOCK_GUIDS (2 * TL_BLOCK_EVENTS + 1)
#define TL_RECENT_GUIDS 1024

/* Rows are counted and listed by type in this many strips side by side, each with counters of its own. With one counter
 * for a type, each row would wait for the one before it. The last strip also has the rows that are left over. */
#define TL_STRIPS 4

/* The numbers of a block's rows in the `columns` table. */
typedef enum {
    TL_STORED_TIME,
    TL_STORED_TYPE,
    TL_STORED_THREAD,
    TL_STORED_CPU,
    TL_STORED_SOURCE,
    TL_STORED_STACK,
    TL_STORED_GUIDS,
    TL_STORED_ACTIVITY,
    TL_STORED_RELATED,
    TL_STORED_SIZE,
    TL_STORED_GROUPS,
    TL_STORED_FIRST_GROUP = 16,
} TlStoredColumn;

#define TL_MAX_PAYLOAD_GROUPS (TL_COLUMNS_PER_BLOCK - TL_STORED_FIRST_GROUP)

/* The part of a block's payloads that is compressed as one. */
typedef struct {
    guint32 offset;
    guint32 n_bytes;
    gboolean in_planes; /* it is one run with a stride, and is stored as that many byte planes */
    gboolean loaded;
} TlPayloadGroup;

typedef struct {
    TlBlock block;
    TlCodec codec;
    gsize payload_capacity;
    guint32 *numbers;      /* the memory of all arrays of guint32, which change places in it */
    guint32 *scratch;      /* TL_BLOCK_EVENTS numbers */
    GArray *tally;         /* a guint32 for each type and strip, zero between uses */
    GArray *counts;        /* TlTypeCount, from tl_block_count_types() */
    GArray *strip_counts;  /* a guint32 for each of those and each strip */
    GArray *runs;          /* TlTypeRun */
    guint32 *rows_by_type; /* the rows of all runs */
    TlPayloadGroup groups[TL_MAX_PAYLOAD_GROUPS];
    guint32 recent[TL_RECENT_GUIDS]; /* by hash: where a GUID may already stand in `guids` */
    guint64 loaded_id;               /* identifies the archive and the block that it was loaded from; 0 for none */
} TlBlockPrivate;

static inline TlBlockPrivate *tl_block_private(TlBlock *block)
{
    return (TlBlockPrivate *)block;
}

/* A stored block. Its times are as stored. */
typedef struct {
    gint64 id;
    gint64 start;
    gint64 end;
    guint32 n_events;
} TlBlockEntry;

void tl_block_reset(TlBlock *block);
void tl_block_reserve_payload(TlBlock *block, gsize size);

static inline gboolean tl_block_is_full(const TlBlock *block)
{
    return block->n_events == TL_BLOCK_EVENTS || block->n_payload_bytes >= TL_BLOCK_BYTES;
}

static inline guint32 tl_block_add_guid(TlBlock *block, const TlGuid *guid)
{
    if (guid == NULL || tl_guid_is_none(guid))
        return 0;
    if (tl_guid_equal(guid, &block->guids[block->n_guids - 1]))
        return block->n_guids - 1;
    guint32 *recent = &tl_block_private(block)->recent[tl_hash_bytes(guid, sizeof *guid) % TL_RECENT_GUIDS];
    if (*recent >= block->n_guids || !tl_guid_equal(&block->guids[*recent], guid)) {
        *recent = block->n_guids++;
        block->guids[*recent] = *guid;
    }
    return *recent;
}

/* The thread that compressed the block's last contents still has its memory. This asks for the lines that come soon. */
static inline void tl_block_prefetch_to_add(const TlBlock *block, guint row, guint32 size)
{
    const gsize rows_in_a_line = TL_CACHE_LINE / sizeof(guint32), lines_ahead = 4, bytes_ahead = 2048;
    const guint8 *payload = block->payload + block->n_payload_bytes;
    tl_prefetch_to_write(payload, bytes_ahead);
    tl_prefetch_to_write(payload, bytes_ahead + size / 2);
    if (row % rows_in_a_line != 0)
        return;
    const guint32 *const columns[] = {block->type,     block->thread,  block->cpu,    block->source, block->stack,
                                      block->activity, block->related, block->offset, block->size};
#pragma GCC unroll 9
    for (gsize i = 0; i < G_N_ELEMENTS(columns); i++)
        tl_prefetch_to_write(columns[i] + row, lines_ahead * TL_CACHE_LINE);
    tl_prefetch_to_write(block->time + row, 2 * lines_ahead * TL_CACHE_LINE);
    tl_prefetch_to_write(block->time + row, (2 * lines_ahead + 1) * TL_CACHE_LINE);
    tl_prefetch_to_write(block->guids + block->n_guids, lines_ahead * TL_CACHE_LINE);
}

/* The block has been reset, and has fewer than TL_BLOCK_EVENTS. */
static inline void tl_block_add(TlBlock *block, const TlEvent *event)
{
    guint32 row = block->n_events++, offset = block->n_payload_bytes;
    tl_block_prefetch_to_add(block, row, event->size);
    block->time[row] = CLAMP(event->time, -TL_MAX_STORED_TIME, TL_MAX_STORED_TIME);
    block->type[row] = event->type;
    block->thread[row] = event->thread;
    block->cpu[row] = event->cpu < TL_MAX_CPUS ? event->cpu : TL_NO_CPU;
    block->source[row] = event->source;
    block->stack[row] = event->stack;
    block->activity[row] = tl_block_add_guid(block, event->activity);
    block->related[row] = tl_block_add_guid(block, event->related);
    block->offset[row] = offset;
    block->size[row] = event->size;
    block->n_payload_bytes = offset + event->size;
    if (G_UNLIKELY(offset + event->size > tl_block_private(block)->payload_capacity))
        tl_block_reserve_payload(block, offset + event->size);
    if (event->size > 0)
        memcpy(block->payload + offset, event->payload, event->size);
}

static inline void tl_block_add_row(TlBlock *block, const TlBlock *from, guint row)
{
    TlEvent event;
    tl_block_get_event(from, row, &event);
    tl_block_add(block, &event);
}

/* Replaces the events of `block` with those of `from` at or after `start`. `from` is as tl_block_add() filled it. */
void tl_block_copy_from(TlBlock *block, const TlBlock *from, gint64 start);

/* Keeps only the events before `limit`, and puts them in time order, with ties as they were. Payloads stay where they
 * are, so reset the block before adding to it again. */
void tl_block_sort(TlBlock *block, gint64 limit);

/* Moves those events into `*sorted`, and leaves the others in `*block`. The two blocks change places. */
void tl_block_take_before(TlBlock **block, gint64 limit, TlBlock **sorted);

/* Just after the latest of the first half of the rows. The block is not empty. */
gint64 tl_block_get_middle(const TlBlock *block);

/* Fills `counts`, in the order in which types first appear. FALSE if a type is not below TL_MAX_TYPES. */
gboolean tl_block_count_types(TlBlock *block);

/* Rearranges the payloads of a block that was filled with events into runs, as if it had been loaded. */
void tl_block_group_payloads(TlBlock *block);

/* Stores a sorted block that is not empty under entry->id, and fills in the rest of the entry. */
gboolean tl_block_store(TlBlock *block, TlDatabase *database, TlBlockEntry *entry, GError **error);
gboolean tl_block_store_summary(TlDatabase *database, const TlBlockEntry *entry, const TlTypeCount *counts,
                                guint n_counts, GError **error);
gboolean tl_block_store_stacks(TlBlock *block, TlDatabase *database, gint64 id, GError **error);
gboolean tl_block_delete(TlDatabase *database, gint64 id, GError **error);

/* Adds `columns` to those loaded. Activities and payload offsets are checked, but other indexes are not. */
TlFetch tl_block_fetch(TlBlock *block, TlDatabase *database, const TlBlockEntry *entry, TlBlockColumns columns);

/* The parts of storing and fetching that concern payloads. The first two need counted types, and the last the sizes. */
gboolean tl_block_store_payloads(TlBlock *block, TlDatabase *database, gint64 id, GError **error);
TlFetch tl_block_fetch_sizes(TlBlock *block, TlDatabase *database, gint64 id);
TlFetch tl_block_fetch_payloads(TlBlock *block, TlDatabase *database, gint64 id, const guint8 *wanted);

/* Move one compressed column between the block's codec and the database. */
gboolean tl_block_put_packed(TlBlock *block, TlDatabase *database, gint64 id, TlStoredColumn column, GError **error);
TlFetch tl_block_get_packed(TlBlock *block, TlDatabase *database, gint64 id, TlStoredColumn column);

/* For a writer: loads just `columns` of a block that it has stored. */
gboolean tl_block_read_back(TlBlock *block, TlDatabase *database, const TlBlockEntry *entry, TlBlockColumns columns,
                            GError **error);

/* The order of blocks in a trace, for qsort. */
int tl_block_entry_compare(gconstpointer first, gconstpointer second);
