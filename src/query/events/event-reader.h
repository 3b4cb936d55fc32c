/* One thread's place in a trace: a block, an event in it, and that event's fields, each read only when asked for. */
#pragma once

#include "model/volumes.h"
#include "store/block.h"

typedef struct {
    TlTrace *trace; /* a reference */
    TlBlock *block;
    guint index; /* of the block */
    guint row;   /* within it */
    guint64 first_event;
    TlRecord record;
    gboolean decoded;
    GString *text;      /* holds the text of the last datum */
    TlVolumes *volumes; /* NULL if the trace has none */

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

/* The same for the block of the event at `position`, and moves to that event. */
gboolean tl_event_reader_seek(TlEventReader *reader, guint64 position, TlBlockColumns columns);

static inline void tl_event_reader_set_row(TlEventReader *reader, guint row)
{
    reader->row = row;
    reader->decoded = FALSE;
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

/* Gives their drive letters to the paths in `text`, from byte `start` on. Returns whether there was such a path. */
static inline gboolean tl_event_reader_use_drive(const TlEventReader *reader, GString *text, gsize start)
{
    return reader->volumes != NULL &&
           tl_volumes_use_drive(reader->volumes, reader->block->source[reader->row], text, start);
}
