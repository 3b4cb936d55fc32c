/* The `stacks` table: lists of addresses under consecutive ids, in compressed chunks. Private to store/. */
#pragma once

#include "store/database.h"

typedef struct TlStackWriter TlStackWriter;

TlStackWriter *tl_stack_writer_new(TlDatabase *database);
void tl_stack_writer_free(TlStackWriter *writer);

/* A failure to store is kept for the next flush. */
guint32 tl_stack_writer_add(TlStackWriter *writer, const guint64 *frames, guint n_frames);
gboolean tl_stack_writer_flush(TlStackWriter *writer, GError **error);

/* Sees the stacks that were stored when it was made. Any thread may use it. */
typedef struct TlStackReader TlStackReader;

TlStackReader *tl_stack_reader_new(TlDatabase *database, GError **error);
void tl_stack_reader_free(TlStackReader *reader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlStackReader, tl_stack_reader_free)

guint32 tl_stack_reader_get_count(const TlStackReader *reader);
guint tl_stack_reader_get_n_damaged(TlStackReader *reader);

/* Appends the frames; none for an id that is out of range or in a damaged chunk. */
void tl_stack_reader_append(TlStackReader *reader, guint32 stack, GArray *frames);
