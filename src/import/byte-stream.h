/* Bytes that can be read once, from a file or from a layer of a container. Only container.c needs this. */
#pragma once

#include "import/sniff.h"

struct archive;

/* What all the streams of one file share. */
typedef struct {
    const TlTask *task;
    guint64 budget;     /* bytes that may still be unpacked */
    gboolean exhausted; /* the budget has been used up */
    GError *error;      /* cancelled, or the file cannot be read: nothing goes on after it */
} TlUnpacking;

typedef struct TlByteStream TlByteStream;

TlByteStream *tl_byte_stream_new_file(TlUnpacking *unpacking, int fd, guint64 size, const char *name);

/* What the compressed `parent` holds. Like the reader below, it borrows the parent. */
TlByteStream *tl_byte_stream_new_inflated(TlByteStream *parent, TlContentKind kind);

/* A libarchive reader of the zip or tar that `parent` is; free it with archive_read_free(). A zip is read by its
 * central directory if `seeking`, which only a file allows. A failure to open shows at the first header. */
struct archive *tl_byte_stream_open_reader(TlByteStream *parent, TlContentKind kind, gboolean seeking);

/* The data of the reader's current entry. */
TlByteStream *tl_byte_stream_new_entry(TlByteStream *parent, struct archive *reader);
void tl_byte_stream_free(TlByteStream *stream);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlByteStream, tl_byte_stream_free)

/* Before the first read: lends at least TL_SNIFF_SIZE bytes if there are as many, without using them up. */
const guint8 *tl_byte_stream_peek(TlByteStream *stream, gsize *size);

/* Lends the next bytes until the next call. 0 at the end, also an early one. */
gsize tl_byte_stream_read(TlByteStream *stream, const void **data);

/* Goes back to the start. Only for the stream of a file. */
void tl_byte_stream_rewind(TlByteStream *stream);

/* Whether a read has met the end. */
gboolean tl_byte_stream_has_ended(const TlByteStream *stream);

/* Why it ended early, in the decompressor's words, or NULL. */
const char *tl_byte_stream_get_failure(const TlByteStream *stream);

/* The same for a reader that has just failed. */
char *tl_byte_stream_dup_reason(struct archive *reader);
