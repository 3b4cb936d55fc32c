/* Bytes that can be read once, from a file or from a layer of a container. Only container.c needs this. */
#pragma once

#include "import/sniff.h"

struct archive;

/* What all the streams of one file share. */
typedef struct {
    const TlTask *task;
    guint64 budget;     /* bytes that may still be unpacked */
    gboolean exhausted; /* they ran out */
    GError *error;      /* cancelled, or the file cannot be read: nothing goes on after it */
} TlUnpacking;

typedef struct TlStream TlStream;

TlStream *tl_stream_new_file(TlUnpacking *unpacking, int fd, guint64 size, const char *name);

/* What the compressed `parent` holds. Like the reader below, it borrows the parent. */
TlStream *tl_stream_new_inflated(TlStream *parent, TlContentKind kind);

/* A libarchive reader of the zip or tar that `parent` is; free it with archive_read_free(). A zip is read by its
 * central directory if `seeking`, which only a file allows. A failure to open shows at the first header. */
struct archive *tl_stream_open_reader(TlStream *parent, TlContentKind kind, gboolean seeking);

/* The data of the reader's current entry. */
TlStream *tl_stream_new_entry(TlStream *parent, struct archive *reader);
void tl_stream_free(TlStream *stream);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlStream, tl_stream_free)

/* Before the first read: lends at least TL_SNIFF_SIZE bytes if there are as many, without using them up. */
const guint8 *tl_stream_peek(TlStream *stream, gsize *size);

/* Lends the next bytes until the next call. 0 at the end, also an early one. */
gsize tl_stream_read(TlStream *stream, const void **data);

/* Of a file: starts it again. */
void tl_stream_rewind(TlStream *stream);

/* Whether a read has met the end. */
gboolean tl_stream_has_ended(const TlStream *stream);

/* Why it ended early, in the decompressor's words, or NULL. */
const char *tl_stream_get_failure(const TlStream *stream);

/* The same for a reader that has just failed. */
char *tl_stream_dup_reason(struct archive *reader);
