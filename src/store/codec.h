/* Turns arrays into checksummed zstd frames and back. One thread uses a codec. Private to store/. */
#pragma once

#include <glib.h>
#include <zstd.h>

/* Buffers have this many bytes after their end, so that short pieces can be copied and scanned in whole words. */
#define TL_BUFFER_SLACK 64

/* Starts out zeroed. */
typedef struct {
    GByteArray *packed; /* the last frame made, or the one to be read; see tl_codec_get_packed() */
    GByteArray *buffer; /* see tl_codec_get_buffer() */
    GByteArray *planes;
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
} TlCodec;

void tl_codec_clear(TlCodec *codec);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlCodec, tl_codec_clear)

GByteArray *tl_codec_get_packed(TlCodec *codec);

/* Room in which to prepare bytes for tl_codec_pack_bytes(). */
guint8 *tl_codec_get_buffer(TlCodec *codec, gsize size);

void tl_codec_pack_bytes(TlCodec *codec, const void *data, gsize size);

/* How many bytes the frame says that it holds, or -1 if that is unreadable or above `max`. */
gssize tl_codec_get_size(TlCodec *codec, gsize max);

/* This and the other unpacking functions fail unless the frame is sound and holds just what is asked for. */
gboolean tl_codec_unpack_bytes(TlCodec *codec, void *data, gsize size);

/* Numbers are stored as planes, all lowest bytes first, and only as many planes as the largest needs. */
void tl_codec_pack_numbers(TlCodec *codec, const guint32 *numbers, guint count);
gboolean tl_codec_unpack_numbers(TlCodec *codec, guint32 *numbers, guint count);

/* Ascending times, as planes of the steps between them. The first is not stored. */
void tl_codec_pack_times(TlCodec *codec, const gint64 *times, guint count);
gboolean tl_codec_unpack_times(TlCodec *codec, gint64 *times, guint count, gint64 first, gint64 last);

/* Items of `width` bytes, as that many planes. */
void tl_codec_pack_items(TlCodec *codec, const void *items, guint width, guint count);
gboolean tl_codec_unpack_items(TlCodec *codec, void *items, guint width, guint count);
