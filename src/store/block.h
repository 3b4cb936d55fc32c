/* The decoded columns of one block. A TlBlock is scratch space of one thread, reused from block to block. */
#pragma once

#include "store/trace.h"

typedef enum {
    TL_BLOCK_TIME = 1 << 0,
    TL_BLOCK_TYPE = 1 << 1,
    TL_BLOCK_THREAD = 1 << 2,
    TL_BLOCK_CPU = 1 << 3,
    TL_BLOCK_SOURCE = 1 << 4,
    TL_BLOCK_STACK = 1 << 5,
    TL_BLOCK_ACTIVITY = 1 << 6, /* with the related activity */
    TL_BLOCK_PAYLOAD = 1 << 7,  /* of all types; brings the sizes with it */
    TL_BLOCK_SIZE = 1 << 8,     /* `size`, `offset` and `runs`; brings the types with it */
    TL_BLOCK_ALL = (1 << 9) - 1,
} TlBlockColumns;

/* The events of one type in a block. Their payloads lie end to end. */
typedef struct {
    guint32 type;
    guint32 count;
    const guint32 *rows; /* ascending */
    guint32 offset;      /* of the first payload, in the block's `payload` */
    guint32 n_bytes;
    guint32 stride; /* the size of every payload, or 0 if sizes differ */
    guint32 group;  /* runs of one group are unpacked together */
} TlTypeRun;

/* Only the arrays of `loaded` hold anything. */
typedef struct {
    guint32 n_events;
    TlBlockColumns loaded;
    gint64 *time;
    guint32 *type;
    guint32 *thread;
    guint32 *cpu;
    guint32 *source;
    guint32 *stack;
    guint32 *activity; /* indexes of `guids`, where 0 is none */
    guint32 *related;
    TlGuid *guids; /* an activity may stand here more than once */
    guint32 n_guids;
    guint32 *offset; /* in `payload` */
    guint32 *size;
    guint8 *payload; /* wide loads may read up to 64 bytes past its end */
    guint32 n_payload_bytes;
    TlTypeRun *runs; /* in the order of the summary's counts */
    guint n_runs;
} TlBlock;

TlBlock *tl_block_new(void);
void tl_block_free(TlBlock *block);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlBlock, tl_block_free)

/* Loads those of `columns` that it does not hold yet for this block, so a scan can ask for the cheap ones first.
 * FALSE if the block is damaged, which the trace counts, or has left a circular collection: skip it. */
gboolean tl_block_load(TlBlock *block, TlTrace *trace, guint index, TlBlockColumns columns);

/* The same for the sizes of all events and the payloads of the types that are flagged in `wanted`, or of all if that is
 * NULL. The payload bytes of other types are undefined. */
gboolean tl_block_load_payloads(TlBlock *block, TlTrace *trace, guint index, const guint8 *wanted);

/* Members whose columns are not loaded say "none". Pointers last until another block is loaded. */
static inline void tl_block_get_event(const TlBlock *block, guint row, TlEvent *event)
{
    TlBlockColumns has = block->loaded;
    *event = (TlEvent){
        .time = has & TL_BLOCK_TIME ? block->time[row] : 0,
        .type = has & TL_BLOCK_TYPE ? block->type[row] : 0,
        .thread = has & TL_BLOCK_THREAD ? block->thread[row] : 0,
        .stack = has & TL_BLOCK_STACK ? block->stack[row] : 0,
        .cpu = has & TL_BLOCK_CPU ? (guint16)block->cpu[row] : TL_NO_CPU,
        .source = has & TL_BLOCK_SOURCE ? (guint16)block->source[row] : 0,
    };
    if (has & TL_BLOCK_ACTIVITY) {
        event->activity = block->activity[row] != 0 ? &block->guids[block->activity[row]] : NULL;
        event->related = block->related[row] != 0 ? &block->guids[block->related[row]] : NULL;
    }
    if (has & TL_BLOCK_SIZE) {
        event->payload = block->payload + block->offset[row];
        event->size = block->size[row];
    }
}

/* The first row at or after `time`, or n_events. Needs TL_BLOCK_TIME. */
guint tl_block_find_time(const TlBlock *block, gint64 time);
