#include "import/etl/xpress.h"

#include "base/cursor.h"

#define STRIDE 32 /* short copies move this much at once where there is room, and later ones overwrite the excess */
#define NO_NIBBLE 16

/* A length that did not fit in a match's three bits. Two such matches share one byte of nibbles. */
static inline guint64 read_long_length(TlCursor *in, guint *pending)
{
    guint nibble = *pending;
    if (nibble == NO_NIBBLE) {
        guint both = tl_cursor_u8(in);
        nibble = both & 15;
        *pending = both >> 4;
    } else {
        *pending = NO_NIBBLE;
    }
    if (nibble < 15)
        return nibble + 10;
    guint64 length = tl_cursor_u8(in);
    if (length < 255)
        return length + 25;
    length = tl_cursor_u16(in);
    return (length != 0 ? length : tl_cursor_u32(in)) + 3;
}

static inline void copy_match(guint8 *to, gsize distance, gsize length, gsize room)
{
    const guint8 *from = to - distance;
    if (distance >= 16 && room - length >= STRIDE) {
        for (gsize i = 0; i < length; i += STRIDE) {
            memcpy(to + i, from + i, 16);
            memcpy(to + i + 16, from + i + 16, 16);
        }
    } else if (distance >= 8 && room - length >= 8) {
        for (gsize i = 0; i < length; i += 8)
            memcpy(to + i, from + i, 8);
    } else {
        for (gsize i = 0; i < length; i++)
            to[i] = from[i];
    }
}

gsize tl_xpress_expand(const guint8 *in, gsize in_size, guint8 *out, gsize out_size)
{
    /* The flags stand at the top of a word with a set bit after them, which ends the last run of literals. */
    const guint64 no_flags = (guint64)1 << 63;
    TlCursor input = tl_cursor(in, in_size);
    guint64 flags = no_flags;
    guint pending = NO_NIBBLE;
    gsize done = 0;

    while (done < out_size && tl_cursor_left(&input) > 0) {
        gsize room = out_size - done;
        if (flags == no_flags) {
            flags = (guint64)tl_cursor_u32(&input) << 32 | (guint64)1 << 31;
        } else if (flags < no_flags) {
            gsize run = (gsize)__builtin_clzll(flags), most = MIN(room, tl_cursor_left(&input));
            flags <<= run;
            if (G_LIKELY(most >= STRIDE)) {
                memcpy(out + done, input.at, STRIDE);
            } else {
                run = MIN(run, most);
                memcpy(out + done, input.at, run);
            }
            input.at += run;
            done += run;
        } else {
            guint match = tl_cursor_u16(&input);
            gsize distance = (match >> 3) + 1;
            guint64 length = (match & 7) < 7 ? (match & 7) + 3 : read_long_length(&input, &pending);
            if (G_UNLIKELY(input.failed || distance > done))
                break;
            length = MIN(length, room);
            copy_match(out + done, distance, length, room);
            done += length;
            flags <<= 1;
        }
    }
    return done;
}
