#include "store/codec.h"

#include "base/vectorize.h"

#include <string.h>

#define LEVEL 1
/* Longer matches and a smaller table than the level's own save a tenth of the time, and cost about 2% in size. */
#define MIN_MATCH 7
#define HASH_BITS 12
#define ETW_TICK_NS 100

void tl_codec_clear(TlCodec *codec)
{
    g_clear_pointer(&codec->packed, g_byte_array_unref);
    g_clear_pointer(&codec->buffer, g_byte_array_unref);
    g_clear_pointer(&codec->planes, g_byte_array_unref);
    g_clear_pointer(&codec->compressor, ZSTD_freeCCtx);
    g_clear_pointer(&codec->decompressor, ZSTD_freeDCtx);
}

GByteArray *tl_codec_get_packed(TlCodec *codec)
{
    if (codec->packed == NULL)
        codec->packed = g_byte_array_sized_new(64);
    return codec->packed;
}

guint8 *tl_codec_get_buffer(TlCodec *codec, gsize size)
{
    if (codec->buffer == NULL)
        codec->buffer = g_byte_array_new();
    return g_byte_array_set_size(codec->buffer, (guint)size + TL_BUFFER_SLACK)->data;
}

static guint8 *get_planes(TlCodec *codec, gsize size)
{
    if (codec->planes == NULL)
        codec->planes = g_byte_array_sized_new(64);
    return g_byte_array_set_size(codec->planes, (guint)size)->data;
}

void tl_codec_pack_bytes(TlCodec *codec, const void *data, gsize size)
{
    if (codec->compressor == NULL) {
        codec->compressor = ZSTD_createCCtx();
        ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_compressionLevel, LEVEL);
        ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_minMatch, MIN_MATCH);
        ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_hashLog, HASH_BITS);
        ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_checksumFlag, 1);
    }
    GByteArray *packed = g_byte_array_set_size(tl_codec_get_packed(codec), (guint)ZSTD_compressBound(size));
    gsize packed_size = ZSTD_compress2(codec->compressor, packed->data, packed->len, data, size);
    if (ZSTD_isError(packed_size))
        g_error("zstd: %s", ZSTD_getErrorName(packed_size)); /* only for want of memory */
    g_byte_array_set_size(packed, (guint)packed_size);
}

gssize tl_codec_get_size(TlCodec *codec, gsize max)
{
    unsigned long long size = ZSTD_getFrameContentSize(codec->packed->data, codec->packed->len);
    return size <= max ? (gssize)size : -1;
}

gboolean tl_codec_unpack_bytes(TlCodec *codec, void *data, gsize size)
{
    if (codec->decompressor == NULL)
        codec->decompressor = ZSTD_createDCtx();
    return ZSTD_decompressDCtx(codec->decompressor, data, size, codec->packed->data, codec->packed->len) == size;
}

static guint count_planes(guint64 all_bits)
{
    return all_bits == 0 ? 0 : (guint)(64 - __builtin_clzll(all_bits) + 7) / 8;
}

TL_VECTORIZE void tl_codec_pack_numbers(TlCodec *codec, const guint32 *numbers, guint count)
{
    guint32 all_bits = 0;
    for (gsize i = 0; i < count; i++)
        all_bits |= numbers[i];
    guint width = count_planes(all_bits);
    guint8 *restrict plane = get_planes(codec, (gsize)width * count);
    for (guint shift = 0; shift < 8 * width; shift += 8, plane += count)
        for (gsize i = 0; i < count; i++)
            plane[i] = (guint8)(numbers[i] >> shift);
    tl_codec_pack_bytes(codec, codec->planes->data, codec->planes->len);
}

/* Unpacks `head` bytes and then up to `max_width` planes. Gives how many, or -1. */
static int unpack_planes(TlCodec *codec, guint head, guint count, guint max_width)
{
    gssize size = tl_codec_get_size(codec, head + (gsize)count * max_width);
    if (size < (gssize)head || (size - head) % count != 0 ||
        !tl_codec_unpack_bytes(codec, get_planes(codec, (gsize)size), (gsize)size))
        return -1;
    return (int)((size - head) / count);
}

TL_VECTORIZE gboolean tl_codec_unpack_numbers(TlCodec *codec, guint32 *numbers, guint count)
{
    int width = unpack_planes(codec, 0, count, 4);
    if (width < 0)
        return FALSE;
    const guint8 *restrict plane = codec->planes->data;
    if (width == 0)
        memset(numbers, 0, count * sizeof *numbers);
    for (gsize i = 0; width > 0 && i < count; i++)
        numbers[i] = plane[i];
    for (gsize byte = 1; (int)byte < width; byte++)
        for (gsize i = 0; i < count; i++)
            numbers[i] |= (guint32)plane[byte * count + i] << 8 * byte;
    return TRUE;
}

G_ALWAYS_INLINE static inline void split_steps(guint8 *restrict plane, const gint64 *times, guint count, guint width,
                                               guint unit)
{
    for (guint shift = 0; shift < 8 * width; shift += 8, plane += count) {
        plane[0] = 0;
        for (gsize i = 1; i < count; i++)
            plane[i] = (guint8)((guint64)(times[i] - times[i - 1]) / unit >> shift);
    }
}

TL_VECTORIZE void tl_codec_pack_times(TlCodec *codec, const gint64 *times, guint count)
{
    gsize even = 1;
    while (even < count && (guint64)(times[even] - times[even - 1]) % ETW_TICK_NS == 0)
        even++;
    guint unit = even == count ? ETW_TICK_NS : 1;
    guint64 all_bits = 0;
    for (gsize i = 1; i < count; i++)
        all_bits |= (guint64)(times[i] - times[i - 1]);
    guint width = count_planes(all_bits / unit);

    guint8 *planes = get_planes(codec, 1 + (gsize)width * count);
    planes[0] = (guint8)unit;
    if (unit == 1)
        split_steps(planes + 1, times, count, width, 1);
    else
        split_steps(planes + 1, times, count, width, ETW_TICK_NS);
    tl_codec_pack_bytes(codec, planes, codec->planes->len);
}

TL_VECTORIZE gboolean tl_codec_unpack_times(TlCodec *codec, gint64 *times, guint count, gint64 first, gint64 last)
{
    int width = unpack_planes(codec, 1, count, 8);
    if (width < 0)
        return FALSE;
    guint64 *steps = memset(times, 0, count * sizeof *times);
    guint64 unit = codec->planes->data[0];
    const guint8 *restrict plane = codec->planes->data + 1;
    for (int shift = 0; shift < 8 * width; shift += 8, plane += count)
        for (gsize i = 0; i < count; i++)
            steps[i] |= (guint64)plane[i] << shift;

    guint64 left = (guint64)(last - first);
    for (gsize i = 0; i < count; i++) {
        guint64 step = steps[i] * unit;
        if (G_UNLIKELY(step > left))
            return FALSE;
        left -= step;
        times[i] = last - (gint64)left;
    }
    return left == 0 && times[0] == first;
}

/* Exchanges the bits of `b` under `mask` with those of `a` that lie `shift` higher. */
static inline void swap_bits(guint64 *a, guint64 *b, guint shift, guint64 mask)
{
    guint64 difference = (*a >> shift ^ *b) & mask;
    *a ^= difference << shift;
    *b ^= difference;
}

/* Transposes 8 by 8 bytes, by exchanging corners of 4 by 4 bytes, then of 2 by 2, and then single bytes. */
static inline void transpose_tile(guint8 *out, gsize out_stride, const guint8 *in, gsize in_stride)
{
    static const guint64 masks[] = {[4] = 0x00000000ffffffff, [2] = 0x0000ffff0000ffff, [1] = 0x00ff00ff00ff00ff};
    guint64 rows[8];
#pragma GCC unroll 8
    for (gsize i = 0; i < 8; i++) {
        memcpy(&rows[i], in + i * in_stride, 8);
        rows[i] = GUINT64_FROM_LE(rows[i]);
    }
#pragma GCC unroll 3
    for (guint step = 4; step > 0; step /= 2) {
#pragma GCC unroll 8
        for (guint i = 0; i < 8; i++)
            if (!(i & step))
                swap_bits(&rows[i], &rows[i + step], 8 * step, masks[step]);
    }
#pragma GCC unroll 8
    for (gsize i = 0; i < 8; i++)
        memcpy(out + i * out_stride, &(guint64){GUINT64_TO_LE(rows[i])}, 8);
}

/* Copies `count` items of `width` bytes into planes, or planes into items. The last tile of each direction may overlap
 * the one before it. */
G_ALWAYS_INLINE static inline void transpose(guint8 *restrict out, const guint8 *restrict in, gsize width, gsize count,
                                             gboolean to_planes)
{
    if (width < 8 || count < 8) {
        for (gsize byte = 0; byte < width; byte++)
            for (gsize i = 0; i < count; i++)
                out[to_planes ? byte * count + i : i * width + byte] =
                    in[to_planes ? i * width + byte : byte * count + i];
        return;
    }
    for (gsize next_item = 0; next_item < count; next_item += 8) {
        for (gsize next_byte = 0; next_byte < width; next_byte += 8) {
            gsize i = MIN(next_item, count - 8), byte = MIN(next_byte, width - 8);
            if (to_planes)
                transpose_tile(out + byte * count + i, count, in + i * width + byte, width);
            else
                transpose_tile(out + i * width + byte, width, in + byte * count + i, count);
        }
    }
}

void tl_codec_pack_items(TlCodec *codec, const void *items, guint width, guint count)
{
    transpose(get_planes(codec, (gsize)width * count), items, width, count, TRUE);
    tl_codec_pack_bytes(codec, codec->planes->data, codec->planes->len);
}

gboolean tl_codec_unpack_items(TlCodec *codec, void *items, guint width, guint count)
{
    gsize size = (gsize)width * count;
    if (!tl_codec_unpack_bytes(codec, get_planes(codec, size), size))
        return FALSE;
    transpose(items, codec->planes->data, width, count, FALSE);
    return TRUE;
}
