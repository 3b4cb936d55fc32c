/* The `stacks` table: lists of addresses in compressed chunks of consecutive ids. Private to store/. */
#pragma once

#include "store/tables/database.h"

typedef struct TlStackWriter TlStackWriter;

TlStackWriter *tl_stack_writer_new(TlDatabase *database);
void tl_stack_writer_free(TlStackWriter *writer);

/* A failure to store is kept for the next flush. */
guint32 tl_stack_writer_add(TlStackWriter *writer, const guint64 *frames, guint n_frames);
gboolean tl_stack_writer_flush(TlStackWriter *writer, GError **error);

/* For a live archive. No stack is shared between epochs, so those of an old one can be deleted along with its events,
 * and their ids be used again much later. An epoch is due to end when it has stored `size` bytes, or remembers many. */
gboolean tl_stack_writer_is_epoch_due(const TlStackWriter *writer, gint64 size);

/* No event after `time` uses the stacks that have been added so far. */
void tl_stack_writer_end_epoch(TlStackWriter *writer, gint64 time);

/* That time for the oldest chunk, or G_MAXINT64 if its epoch goes on or there is none. */
gint64 tl_stack_writer_get_oldest_use(const TlStackWriter *writer);
gboolean tl_stack_writer_delete_oldest(TlStackWriter *writer, GError **error);

/* Sees the stacks that were stored when it was made. Any thread may use it. */
typedef struct TlStackReader TlStackReader;

/* Chunks may be missing from an archive that is `circular`. With no database there are no stacks. */
TlStackReader *tl_stack_reader_new(TlDatabase *database, gboolean circular, GError **error);
void tl_stack_reader_free(TlStackReader *reader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlStackReader, tl_stack_reader_free)

guint32 tl_stack_reader_get_count(const TlStackReader *reader);
guint tl_stack_reader_get_n_damaged(TlStackReader *reader);

/* Appends the frames; none for an id that is out of range or in a damaged chunk. */
void tl_stack_reader_append(TlStackReader *reader, guint32 stack, GArray *frames);

/* Reads every chunk, so that tl_stack_reader_get_n_damaged() counts all damage. */
void tl_stack_reader_check(TlStackReader *reader);
