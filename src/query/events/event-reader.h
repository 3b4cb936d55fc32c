/* One thread's place in a trace: a block, an event in it, and that event's fields, each read only when asked for. */
#pragma once

#include "facts/binder.h"
#include "model/volumes.h"
#include "query/engine/source.h"
#include "store/block.h"

typedef struct {
    TlTrace *trace; /* a reference */
    TlBlock *block;
    guint index; /* of the block */
    guint row;   /* within it */
    guint64 first_event;

    /* The events of a batch stay decoded, so that each is decoded once for all its columns. */
    TlRecord records[TL_BATCH_ROWS];
    guint32 decoded[TL_BATCH_ROWS]; /* 1 + the row that each record holds, or 0 */
    guint slot;                     /* of the reader's event */
    guint n_slots;                  /* that were used since the block was loaded */
    TlRecord *large;                /* the one record that may be large; or NULL */

    TlEvent fact_event; /* what the last fact points to */
    TlRecord fact_record;

    GString *text;      /* holds the text of the last cell */
    TlVolumes *volumes; /* NULL if the trace has none */

    gsize last_table_row; /* for event-source.c: the index of the TlEventRow last read */

    /* For derived-values.c: the chunk last read. */
    guint64 derived_chunk;
    GByteArray *derived_bytes;
    GArray *derived_values;
} TlEventReader;

TlEventReader *tl_event_reader_new(TlTrace *trace);
void tl_event_reader_free(TlEventReader *reader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlEventReader, tl_event_reader_free)

/* Moves to a block and loads `columns` and the types. FALSE if it is damaged: skip it. */
gboolean tl_event_reader_load(TlEventReader *reader, guint index, TlBlockColumns columns);

/* The same, but of the payloads only those of the types that are flagged in `payload_types`. */
gboolean tl_event_reader_load_types(TlEventReader *reader, guint index, TlBlockColumns columns,
                                    const guint8 *payload_types);

/* As tl_event_reader_load(), for the block of the event at `position`, and moves to that event. */
gboolean tl_event_reader_seek(TlEventReader *reader, guint64 position, TlBlockColumns columns);

static inline void tl_event_reader_set_row_in_batch(TlEventReader *reader, guint row, guint index_in_batch)
{
    reader->row = row;
    reader->slot = index_in_batch;
}

static inline void tl_event_reader_set_row(TlEventReader *reader, guint row)
{
    tl_event_reader_set_row_in_batch(reader, row, 0);
}

static inline guint64 tl_event_reader_get_position(const TlEventReader *reader)
{
    return reader->first_event + reader->row;
}

static inline guint32 tl_event_reader_get_type(const TlEventReader *reader)
{
    return reader->block->type[reader->row];
}

/* Needs TL_BLOCK_PAYLOAD. Lent until the reader moves. */
const TlRecord *tl_event_reader_decode(TlEventReader *reader);

/* The reader's event as a fact; FALSE if it is none. Needs TL_BLOCK_PAYLOAD. Valid until the next call. */
gboolean tl_event_reader_read_fact(TlEventReader *reader, const TlBinder *binder, TlFact *fact);

/* Gives their drive letters to the paths in `text`, from byte `start` on. Returns whether there was such a path. */
static inline gboolean tl_event_reader_use_drive(const TlEventReader *reader, GString *text, gsize start)
{
    return reader->volumes != NULL &&
           tl_volumes_use_drive(reader->volumes, reader->block->source[reader->row], text, start);
}
