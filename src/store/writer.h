/* Writes a .tlark archive (docs/format.md). Blocks are compressed and stored on other threads. */
#pragma once

#include "base/task.h"
#include "model/sink.h"

typedef struct TlWriter TlWriter;

typedef enum {
    TL_WRITER_BATCH, /* of no use until it is finished, so write it as a TlNewFile */
    TL_WRITER_LIVE,  /* readable, also after a crash, as of each tl_writer_commit() */
} TlWriterMode;

/* `path` is an empty file that the caller made. `shown_name` stands for it in errors. */
TlWriter *tl_writer_new(const char *path, const char *shown_name, TlWriterMode mode, GError **error);
void tl_writer_free(TlWriter *writer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlWriter, tl_writer_free)

TlSink *tl_writer_get_sink(TlWriter *writer);

/* Live only: makes the catalog and the events up to `until` visible to readers. Later ones wait for the next commit,
 * so that a slower source can still add events before them cheaply. */
gboolean tl_writer_commit(TlWriter *writer, gint64 until, GError **error);

/* Puts everything in order and closes the file. Only tl_writer_free() may follow. */
gboolean tl_writer_finish(TlWriter *writer, const TlTask *task, GError **error);
