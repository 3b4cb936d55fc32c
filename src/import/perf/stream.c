#include "import/perf/stream.h"

#include "base/files.h"

#include <errno.h>
#include <zstd.h>

#define WINDOW_SIZE (1 << 20)
#define SOUND_RUN 4 /* so many records in a row show where damage has ended */
#define LOOKAHEAD (SOUND_RUN * (TL_PERF_MAX_RECORD + 1))

typedef struct {
    guint8 *bytes;
    gsize at;
    gsize size;
    gboolean is_astray; /* within damage */
} Window;

struct TlPerfStream {
    int fd;
    guint64 offset; /* of the end of `stored` */
    guint64 end;
    Window stored;

    /* All compressed records together are one zstd stream, and a record inside it may straddle two of them. */
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed; /* points into `stored` */
    gboolean is_unpacking;
    Window unpacked;
    guint64 budget; /* bytes that may still be unpacked */

    TlPerfStreamHealth health;
};

TlPerfStream *tl_perf_stream_new(int fd, guint64 start, guint64 end, guint64 most_unpacked)
{
    TlPerfStream *stream = g_new0(TlPerfStream, 1);
    stream->fd = fd;
    stream->offset = MIN(start, end);
    stream->end = end;
    stream->budget = most_unpacked;
    stream->stored.bytes = g_malloc(WINDOW_SIZE);
    stream->unpacked.bytes = g_malloc(WINDOW_SIZE);
    return stream;
}

void tl_perf_stream_free(TlPerfStream *stream)
{
    ZSTD_freeDStream(stream->zstd);
    g_free(stream->stored.bytes);
    g_free(stream->unpacked.bytes);
    g_free(stream);
}

guint64 tl_perf_stream_get_offset(const TlPerfStream *stream)
{
    return stream->offset - (stream->stored.size - stream->stored.at);
}

const TlPerfStreamHealth *tl_perf_stream_get_health(const TlPerfStream *stream)
{
    return &stream->health;
}

static void note_damage(TlPerfStream *stream)
{
    if (stream->health.n_damaged++ == 0)
        stream->health.first_damaged = tl_perf_stream_get_offset(stream);
}

static TlCursor window_rest(const Window *window)
{
    return tl_cursor(window->bytes + window->at, window->size - window->at);
}

static void window_compact(Window *window)
{
    memmove(window->bytes, window->bytes + window->at, window->size - window->at);
    window->size -= window->at;
    window->at = 0;
}

static gboolean starts_with_header(TlCursor cursor)
{
    guint32 type = tl_cursor_u32(&cursor);
    guint32 size = tl_cursor_u32(&cursor) >> 16;
    return type != 0 && type < TL_PERF_N_RECORD_TYPES && size >= TL_PERF_HEADER_SIZE &&
           (type >= TL_PERF_RECORD_ATTR || size % 4 == 0);
}

static gboolean starts_sound_run(TlCursor cursor)
{
    for (guint i = 0; i < SOUND_RUN && tl_cursor_left(&cursor) > 0; i++) {
        if (!starts_with_header(cursor) || tl_perf_record_read(&cursor).body.failed)
            return FALSE;
    }
    return TRUE;
}

/* Takes the next record that starts while more than `reserve` bytes are left. FALSE if that needs more bytes. */
static gboolean window_next(TlPerfStream *stream, Window *window, gsize reserve, TlPerfRecord *record)
{
    for (; window->size - window->at >= TL_PERF_HEADER_SIZE + reserve; window->at++) {
        TlCursor rest = window_rest(window);
        if (G_LIKELY(window->is_astray ? starts_sound_run(rest) : starts_with_header(rest))) {
            window->is_astray = FALSE;
            *record = tl_perf_record_read(&rest);
            if (record->body.failed)
                return FALSE;
            window->at = (gsize)(rest.at - window->bytes);
            return TRUE;
        }
        if (!window->is_astray)
            note_damage(stream);
        window->is_astray = TRUE;
    }
    return FALSE;
}

static gboolean next_stored(TlPerfStream *stream, TlPerfRecord *record)
{
    Window *window = &stream->stored;
    while (!window_next(stream, window, stream->offset < stream->end ? LOOKAHEAD : 0, record)) {
        if (stream->offset == stream->end) {
            stream->health.is_cut |= window->at < window->size && !window->is_astray;
            return FALSE;
        }
        window_compact(window);
        gsize size = MIN(WINDOW_SIZE - window->size, stream->end - stream->offset);
        if (!tl_file_read_at(stream->fd, window->bytes + window->size, size, stream->offset)) {
            stream->health.error_number = errno;
            stream->end = stream->offset;
            continue;
        }
        window->size += size;
        stream->offset += size;
    }
    return TRUE;
}

static void start_unpacking(TlPerfStream *stream, const TlPerfRecord *record)
{
    TlCursor body = record->body;
    if (record->type == TL_PERF_RECORD_COMPRESSED2) {
        guint64 size = tl_cursor_u64(&body);
        body = tl_cursor_sub(&body, size);
    }
    if (stream->zstd == NULL)
        stream->zstd = ZSTD_createDStream();
    stream->packed = (ZSTD_inBuffer){body.at, tl_cursor_left(&body), 0};
    stream->is_unpacking = stream->zstd != NULL && !body.failed;
    if (!stream->is_unpacking)
        note_damage(stream);
}

static void unpack_more(TlPerfStream *stream)
{
    Window *window = &stream->unpacked;
    window_compact(window);
    ZSTD_outBuffer out = {window->bytes, WINDOW_SIZE, window->size};
    gsize result = ZSTD_decompressStream(stream->zstd, &out, &stream->packed);
    stream->budget -= MIN(stream->budget, out.pos - window->size);
    if (ZSTD_isError(result)) {
        note_damage(stream);
        ZSTD_DCtx_reset(stream->zstd, ZSTD_reset_session_only);
        window->size = 0;
        stream->is_unpacking = FALSE;
        return;
    }
    window->size = out.pos;
    stream->is_unpacking = stream->packed.pos < stream->packed.size || out.pos == out.size;
}

gboolean tl_perf_stream_next(TlPerfStream *stream, TlPerfRecord *record)
{
    while (!window_next(stream, &stream->unpacked, 0, record)) {
        if (stream->budget == 0) {
            stream->health.is_too_large = TRUE;
            return FALSE;
        }
        if (stream->is_unpacking) {
            unpack_more(stream);
        } else if (!next_stored(stream, record)) {
            stream->health.is_cut |= stream->unpacked.at < stream->unpacked.size && !stream->unpacked.is_astray;
            return FALSE;
        } else if (record->type == TL_PERF_RECORD_COMPRESSED || record->type == TL_PERF_RECORD_COMPRESSED2) {
            start_unpacking(stream, record);
        } else {
            break;
        }
    }
    return TRUE;
}

gboolean tl_perf_stream_skip(TlPerfStream *stream, guint64 size)
{
    Window *window = &stream->stored;
    gsize buffered = MIN(size, window->size - window->at);
    guint64 unread = MIN(size - buffered, stream->end - stream->offset);
    window->at += buffered;
    stream->offset += unread;
    stream->health.is_cut |= buffered + unread < size;
    return buffered + unread == size;
}
