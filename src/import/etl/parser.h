/* Reads, expands and parses ETL buffers on other threads, ahead of the one that puts their records in time order.
 * Parsing needs nothing but the buffer, and changes nothing in the catalog, so it does not matter which thread does it.
 */
#pragma once

#include "import/etl/buffers.h"
#include "import/etl/types.h"

/* A plain buffer is read in pieces of this size, since a server may have hundreds of processors with 1 MiB each. */
#define TL_ETL_PIECE_SIZE (2 * TL_ETL_MAX_RECORD)

/* A TlEtlRecord in fewer bytes, with its time. */
typedef struct {
    gint64 time; /* TL_NO_TIME if it has none */
    guint64 ticks;
    TlEtlKind *kind;
    guint32 pid; /* G_MAXUINT32 for none */
    guint32 tid;
    guint32 item_types;
    guint32 payload_offset; /* in the piece's `data`. The items end there, and the activity ends where they start */
    guint16 payload_size;
    guint16 items_size;
    gboolean has_activity;
} TlEtlRow;

typedef enum {
    TL_ETL_PIECE_MORE,       /* the buffer goes on at `next_offset` */
    TL_ETL_PIECE_LAST,       /* the buffer ends */
    TL_ETL_PIECE_BAD_RECORD, /* the record after the rows cannot be read */
    TL_ETL_PIECE_BAD_XPRESS, /* the buffer does not expand, and there are no rows */
    TL_ETL_PIECE_READ_ERROR, /* see `error_number` */
} TlEtlPieceEnd;

/* A compressed buffer, or a stretch of a plain one. From start to finish or cancel, only the parser may change it or
 * read its results. */
typedef struct {
    const TlEtlFile *file;
    const TlEtlBuffer *buffer;
    guint32 offset; /* among the buffer's records */
    guint32 size;   /* from tl_etl_piece_measure() */
    guint8 *data;   /* has room for `size` bytes */
    gsize capacity;

    TlEtlRow *rows; /* the parser makes room */
    gsize row_capacity;
    gsize n_rows;
    TlEtlPieceEnd end;
    guint32 next_offset;
    int error_number;
    gboolean done;
} TlEtlPiece;

static inline guint32 tl_etl_piece_measure(const TlEtlBuffer *buffer, guint32 offset)
{
    if (buffer->flags & TL_ETL_BUFFER_COMPRESSED)
        return buffer->used;
    return MIN(MIN(buffer->used, buffer->stored) - offset, TL_ETL_PIECE_SIZE);
}

/* Whether nothing of the buffer comes after the piece. This is known before it is parsed. */
static inline gboolean tl_etl_piece_ends_buffer(const TlEtlPiece *piece)
{
    const TlEtlBuffer *buffer = piece->buffer;
    return buffer->flags & TL_ETL_BUFFER_COMPRESSED || piece->offset + piece->size == MIN(buffer->used, buffer->stored);
}

static inline void tl_etl_piece_get_record(const TlEtlPiece *piece, const TlEtlRow *row, TlEtlRecord *record)
{
    const guint8 *payload = piece->data + row->payload_offset, *items = payload - row->items_size;
    record->key = row->kind->key;
    record->has_time = row->time != TL_NO_TIME;
    record->ticks = row->ticks;
    record->pid = (gint64)(guint32)(row->pid + 1) - 1;
    record->tid = (gint64)(guint32)(row->tid + 1) - 1;
    record->activity = row->has_activity ? (const TlGuid *)(items - sizeof(TlGuid)) : NULL;
    record->payload = (TlEtlBytes){payload, row->payload_size};
    record->items = (TlEtlBytes){items, row->items_size};
    record->item_types = row->item_types;
}

typedef struct TlEtlParser TlEtlParser;

TlEtlParser *tl_etl_parser_new(void);

/* Each piece has been finished or cancelled. The kinds of all rows go with it. */
void tl_etl_parser_free(TlEtlParser *parser);

void tl_etl_parser_start(TlEtlParser *parser, TlEtlPiece *piece);

/* Does the work itself if no other thread has got to it, and helps with the next pieces rather than wait. */
void tl_etl_parser_finish(TlEtlParser *parser, TlEtlPiece *piece);
void tl_etl_parser_cancel(TlEtlParser *parser, TlEtlPiece *piece);
