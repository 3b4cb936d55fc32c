#include "import/byte-stream.h"

#include "base/cursor.h"
#include "base/files.h"
#include "base/text.h"
#include "import/deflate64.h"

#include <archive.h>
#include <errno.h>
#include <unistd.h>

#define CHUNK_SIZE (128 << 10)
#define GZIP_TRAILER_SIZE 8
#define ZIP_HEADER_SIZE 30 /* of a local header, before its name and extra field */
#define ZIP_HAS_DESCRIPTOR 0x8
#define ZIP_DEFLATE64 9

struct TlByteStream {
    gsize (*fill)(TlByteStream *stream, const void **data);
    TlUnpacking *unpacking;
    TlByteStream *parent; /* NULL for a file */
    GByteArray *head;     /* peeked */
    gboolean head_pending;
    gboolean ended;
    char *failure;
    guint8 *buffer;
    guint64 position;

    /* A file. */
    int fd;
    guint64 size;
    const char *name;

    /* A layer: its decoder, and bytes that wait for it (gzip) or that it gave for `pending_at` (libarchive). */
    struct archive *reader;
    gboolean owns_reader;
    GConverter *gzip;
    TlDeflate64 *deflate64;
    TlByteStream *packed; /* the offset of the next read in the file */
    gboolean at_boundary; /* between two gzip members, or after the reader's last block */
    const void *pending;
    gsize pending_size;
    guint64 pending_at;
};

static TlByteStream *new_stream(TlUnpacking *unpacking, TlByteStream *parent,
                                gsize (*fill)(TlByteStream *, const void **))
{
    TlByteStream *stream = g_new(TlByteStream, 1);
    *stream = (TlByteStream){.fill = fill, .unpacking = unpacking, .parent = parent, .head = g_byte_array_new()};
    return stream;
}

void tl_byte_stream_free(TlByteStream *stream)
{
    if (stream->owns_reader)
        archive_read_free(stream->reader);
    g_clear_object(&stream->gzip);
    g_clear_pointer(&stream->deflate64, tl_deflate64_free);
    g_clear_pointer(&stream->packed, tl_byte_stream_free);
    g_byte_array_unref(stream->head);
    g_free(stream->failure);
    g_free(stream->buffer);
    g_free(stream);
}

static guint8 *get_buffer(TlByteStream *stream)
{
    if (stream->buffer == NULL)
        stream->buffer = g_malloc0(CHUNK_SIZE);
    return stream->buffer;
}

static gsize read_fresh(TlByteStream *stream, const void **data)
{
    TlUnpacking *unpacking = stream->unpacking;
    gboolean stopped =
        unpacking->error != NULL || unpacking->exhausted || !tl_task_check(unpacking->task, &unpacking->error);
    gsize size = stopped || stream->ended ? 0 : stream->fill(stream, data);
    stream->ended = size == 0;
    stream->position += size;
    if (stream->parent != NULL) {
        unpacking->exhausted |= size > unpacking->budget;
        unpacking->budget -= MIN(size, unpacking->budget);
    }
    return size;
}

const guint8 *tl_byte_stream_peek(TlByteStream *stream, gsize *size)
{
    const void *data;
    for (gsize count; stream->head->len < TL_SNIFF_SIZE && (count = read_fresh(stream, &data)) > 0;)
        g_byte_array_append(stream->head, data, (guint)count);
    *size = stream->head->len;
    stream->head_pending = *size > 0;
    return *size > 0 ? stream->head->data : (const guint8 *)"";
}

gsize tl_byte_stream_read(TlByteStream *stream, const void **data)
{
    if (!stream->head_pending)
        return read_fresh(stream, data);
    stream->head_pending = FALSE;
    *data = stream->head->data;
    return stream->head->len;
}

gboolean tl_byte_stream_has_ended(const TlByteStream *stream)
{
    return stream->ended && !stream->head_pending;
}

const char *tl_byte_stream_get_failure(const TlByteStream *stream)
{
    return stream->failure;
}

char *tl_byte_stream_dup_reason(struct archive *reader)
{
    const char *reason = archive_error_string(reader);
    if (reason == NULL)
        return g_strdup(N_("the data makes no sense"));
    return g_strchomp(tl_text_dup_8bit((const guint8 *)reason, strlen(reason)));
}

static gsize fill_file(TlByteStream *stream, const void **data)
{
    TlUnpacking *unpacking = stream->unpacking;
    if (stream->position >= stream->size ||
        !tl_task_step(unpacking->task, stream->position, stream->size, &unpacking->error))
        return 0;
    gsize wanted = MIN(CHUNK_SIZE, stream->size - stream->position);
    gssize size = TEMP_FAILURE_RETRY(pread(stream->fd, get_buffer(stream), wanted, (off_t)stream->position));
    if (size < 0)
        tl_fail_errno(&unpacking->error, _("Cannot read %s"), stream->name);
    *data = stream->buffer;
    return (gsize)MAX(size, 0);
}

TlByteStream *tl_byte_stream_new_file(TlUnpacking *unpacking, int fd, guint64 size, const char *name)
{
    TlByteStream *stream = new_stream(unpacking, NULL, fill_file);
    stream->fd = fd;
    stream->size = size;
    stream->name = name;
    return stream;
}

void tl_byte_stream_rewind(TlByteStream *stream)
{
    stream->position = 0;
    stream->ended = stream->head_pending = FALSE;
}

static la_ssize_t feed_reader(struct archive *reader, void *stream, const void **data)
{
    return (la_ssize_t)tl_byte_stream_read(stream, data);
}

static la_int64_t seek_file(struct archive *reader, void *data, la_int64_t offset, int whence)
{
    TlByteStream *stream = data;
    gint64 base = (gint64)(whence == SEEK_SET ? 0 : whence == SEEK_CUR ? stream->position : stream->size), target;
    if (__builtin_add_overflow(base, offset, &target) || target < 0)
        return ARCHIVE_FATAL;
    tl_byte_stream_rewind(stream);
    stream->position = (guint64)target;
    return target;
}

static int get_filter(TlContentKind kind)
{
    return kind == TL_CONTENT_ZSTD ? ARCHIVE_FILTER_ZSTD
           : kind == TL_CONTENT_XZ ? ARCHIVE_FILTER_XZ
                                   : ARCHIVE_FILTER_BZIP2;
}

/* Each reader knows one layer, so that every byte between layers passes through the budget. */
struct archive *tl_byte_stream_open_reader(TlByteStream *parent, TlContentKind kind, gboolean seeking)
{
    struct archive *reader = archive_read_new();
    if (kind == TL_CONTENT_TAR) {
        archive_read_support_format_tar(reader);
    } else if (kind != TL_CONTENT_ZIP) {
        archive_read_support_format_raw(reader);
        archive_read_support_format_empty(reader);
        archive_read_append_filter(reader, get_filter(kind));
    } else if (seeking) {
        archive_read_support_format_zip_seekable(reader);
        archive_read_set_options(reader, "zip:!mac-ext");
        archive_read_set_seek_callback(reader, seek_file);
        tl_byte_stream_rewind(parent);
    } else {
        archive_read_support_format_zip_streamable(reader);
    }
    archive_read_open(reader, parent, NULL, feed_reader, NULL);
    return reader;
}

/* A wrong checksum comes with the last block, whose bytes are still worth having. */
static void fetch_block(TlByteStream *stream)
{
    la_int64_t offset = 0;
    stream->pending_size = 0;
    int status = archive_read_data_block(stream->reader, &stream->pending, &stream->pending_size, &offset);
    stream->at_boundary = status != ARCHIVE_OK;
    if (status < ARCHIVE_OK)
        stream->failure = tl_byte_stream_dup_reason(stream->reader);
    if (status < ARCHIVE_WARN || status == ARCHIVE_EOF || stream->pending == NULL)
        stream->pending_size = 0;
    gboolean sparse = (archive_format(stream->reader) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
    stream->pending_at = sparse && status >= ARCHIVE_OK && offset > 0 ? (guint64)offset : 0;
}

static gsize fill_entry(TlByteStream *stream, const void **data)
{
    while (stream->pending_size == 0 && stream->pending_at <= stream->position && !stream->at_boundary)
        fetch_block(stream);
    if (stream->pending_at > stream->position) {
        *data = get_buffer(stream); /* all zero: a hole in a sparse file */
        return MIN(CHUNK_SIZE, stream->pending_at - stream->position);
    }
    gsize size = stream->pending_size;
    *data = stream->pending;
    stream->pending_size = 0;
    return size;
}

static gsize fill_deflate64(TlByteStream *stream, const void **data)
{
    gboolean cut;
    gsize size = tl_deflate64_read(stream->deflate64, data);
    if (size == 0) {
        stream->failure = g_strdup(tl_deflate64_get_failure(stream->deflate64, &cut));
        stream->parent->ended |= cut;
    }
    return size;
}

/* libarchive lists such a member but gives neither its bytes nor its checksum. It has just read the local header,
 * which is found again from its end. */
static void take_over_deflate64(TlByteStream *stream)
{
    const TlByteStream *file = stream->parent;
    guint64 end = (guint64)archive_filter_bytes(stream->reader, 0);
    gsize size = MIN(end, ZIP_HEADER_SIZE + 2 * G_MAXUINT16);
    g_autofree guint8 *before = g_malloc(size);
    if (!tl_file_read_at(file->fd, before, size, end - size))
        return;
    for (gsize back = ZIP_HEADER_SIZE; back <= size; back++) {
        if (memcmp(before + size - back, "PK\3\4", 4) != 0)
            continue;
        TlCursor header = tl_cursor(before + size - back + 6, back - 6);
        guint flags = tl_cursor_u16(&header), method = tl_cursor_u16(&header);
        tl_cursor_u32(&header); /* its date */
        guint32 crc = tl_cursor_u32(&header);
        tl_cursor_u64(&header); /* its sizes */
        gsize name_size = tl_cursor_u16(&header), extra_size = tl_cursor_u16(&header);
        if (method != ZIP_DEFLATE64 || name_size + extra_size != tl_cursor_left(&header))
            continue;
        stream->packed = tl_byte_stream_new_file(file->unpacking, file->fd, file->size, file->name);
        stream->packed->position = end;
        stream->deflate64 = tl_deflate64_new(stream->packed, flags & ZIP_HAS_DESCRIPTOR ? NULL : &crc);
        stream->fill = fill_deflate64;
        return;
    }
}

TlByteStream *tl_byte_stream_new_entry(TlByteStream *parent, struct archive *reader)
{
    TlByteStream *stream = new_stream(parent->unpacking, parent, fill_entry);
    stream->reader = reader;
    const char *format = archive_format_name(reader);
    if (parent->parent == NULL && format != NULL && strstr(format, "deflation-64") != NULL)
        take_over_deflate64(stream);
    return stream;
}

/* GIO's decoder, unlike libarchive's, verifies the checksum and gives all that precedes a cut. */
static gsize fill_gzip(TlByteStream *stream, const void **data)
{
    gsize used = 0, made = 0;
    *data = get_buffer(stream);
    while (made == 0 && stream->failure == NULL) {
        if (stream->pending_size == 0)
            stream->pending_size = tl_byte_stream_read(stream->parent, &stream->pending);
        /* Members may be joined, and padding may follow the last. */
        if (stream->at_boundary && (stream->pending_size == 0 || *(const guint8 *)stream->pending != 0x1f))
            return 0;
        const guint8 *input = stream->pending_size > 0 ? stream->pending : "";
        /* A call that fails gives no output, so what may be the checksum is offered apart, byte by byte. */
        gsize offered = stream->pending_size > GZIP_TRAILER_SIZE ? stream->pending_size - GZIP_TRAILER_SIZE
                                                                 : MIN(stream->pending_size, 1);
        GConverterResult result = g_converter_convert(stream->gzip, input, offered, stream->buffer, CHUNK_SIZE,
                                                      G_CONVERTER_NO_FLAGS, &used, &made, NULL);
        if (result == G_CONVERTER_ERROR) {
            stream->failure = g_strdup(N_("the data makes no sense"));
            return 0;
        }
        stream->pending = input + used;
        stream->pending_size -= used;
        stream->at_boundary = result == G_CONVERTER_FINISHED;
        if (stream->at_boundary)
            g_converter_reset(stream->gzip);
    }
    return made;
}

TlByteStream *tl_byte_stream_new_inflated(TlByteStream *parent, TlContentKind kind)
{
    if (kind == TL_CONTENT_GZIP) {
        TlByteStream *stream = new_stream(parent->unpacking, parent, fill_gzip);
        stream->gzip = G_CONVERTER(g_zlib_decompressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP));
        return stream;
    }
    TlByteStream *stream = tl_byte_stream_new_entry(parent, tl_byte_stream_open_reader(parent, kind, FALSE));
    stream->owns_reader = TRUE;
    struct archive_entry *entry;
    int status = archive_errno(stream->reader) == 0 ? archive_read_next_header(stream->reader, &entry) : ARCHIVE_FATAL;
    stream->at_boundary = status != ARCHIVE_OK;
    if (status < ARCHIVE_OK)
        stream->failure = tl_byte_stream_dup_reason(stream->reader);
    return stream;
}
