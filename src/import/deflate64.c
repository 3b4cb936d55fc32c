#include "import/deflate64.h"

#include <zlib.h>

#define WINDOW_SIZE (64 << 10)
#define STEP_SIZE (256 << 10) /* the output of one read, which a last match may exceed */
#define MAX_MATCH (65535 + 3)
#define MAX_CODE_BITS 15
#define END_OF_BLOCK 256
#define LONG_MATCH 285
#define N_LITERALS 288
#define N_DISTANCES 32
#define DESCRIPTOR_MAGIC 0x08074b50

/* Indexed by the next `bits` bits of input. An entry is a symbol times 16 plus its code's length, or 0 for no code. */
typedef struct {
    guint bits;
    guint16 entries[1 << MAX_CODE_BITS];
} Code;

typedef enum {
    AT_HEADER,
    IN_STORED,
    IN_CODED,
    AT_END
} Place;

struct TlDeflate64 {
    TlByteStream *input;
    const guint8 *next;
    gsize n_left;
    guint64 bits;
    guint n_bits;

    Place place;
    gboolean last_block;
    guint n_stored;
    Code literals;
    Code distances;

    gboolean has_descriptor;
    guint32 wanted_crc;
    guint32 crc;
    const char *failure;
    gboolean cut;

    gsize filled;
    guint8 out[WINDOW_SIZE + STEP_SIZE + MAX_MATCH];
};

TlDeflate64 *tl_deflate64_new(TlByteStream *input, const guint32 *crc)
{
    TlDeflate64 *self = g_new0(TlDeflate64, 1);
    self->input = input;
    self->has_descriptor = crc == NULL;
    self->wanted_crc = crc != NULL ? *crc : 0;
    return self;
}

void tl_deflate64_free(TlDeflate64 *self)
{
    g_free(self);
}

const char *tl_deflate64_get_failure(const TlDeflate64 *self, gboolean *cut)
{
    *cut = self->cut;
    return self->failure;
}

static void fail(TlDeflate64 *self, gboolean cut)
{
    if (self->failure != NULL)
        return;
    self->failure = N_("the Deflate64 data makes no sense");
    self->cut = cut;
}

static void refill(TlDeflate64 *self)
{
    for (; self->n_bits <= 56; self->n_bits += 8, self->n_left--) {
        if (self->n_left == 0) {
            const void *data = NULL;
            self->n_left = tl_byte_stream_read(self->input, &data);
            self->next = data;
        }
        if (self->n_left == 0)
            return;
        self->bits |= (guint64)*self->next++ << self->n_bits;
    }
}

static inline guint peek(TlDeflate64 *self, guint count)
{
    if (self->n_bits < count)
        refill(self);
    return (guint)(self->bits & (((guint64)1 << count) - 1));
}

static inline guint take(TlDeflate64 *self, guint count)
{
    guint value = peek(self, count);
    if (G_UNLIKELY(self->n_bits < count)) {
        fail(self, TRUE);
        return 0;
    }
    self->bits >>= count;
    self->n_bits -= count;
    return value;
}

static inline guint take_symbol(TlDeflate64 *self, const Code *code)
{
    guint entry = code->entries[peek(self, code->bits)];
    if (G_UNLIKELY(entry == 0))
        fail(self, self->n_bits < code->bits);
    take(self, entry & 15);
    return entry >> 4;
}

/* Codes count up in the order of length and then symbol, and are stored with their highest bit first. */
static void build_code(TlDeflate64 *self, Code *code, const guint8 *lengths, guint count)
{
    code->bits = 1;
    for (guint i = 0; i < count; i++)
        code->bits = MAX(code->bits, lengths[i]);
    memset(code->entries, 0, sizeof code->entries[0] << code->bits);
    for (guint length = 1, value = 0; length <= code->bits; length++, value <<= 1) {
        for (guint symbol = 0; symbol < count; symbol++) {
            if (lengths[symbol] != length)
                continue;
            if (value >> length != 0) {
                fail(self, FALSE);
                return;
            }
            guint index = 0;
            for (guint bit = 0; bit < length; bit++)
                index = index << 1 | (value >> bit & 1);
            for (; index >> code->bits == 0; index += 1u << length)
                code->entries[index] = (guint16)(symbol << 4 | length);
            value++;
        }
    }
}

static void use_fixed_codes(TlDeflate64 *self)
{
    guint8 lengths[N_LITERALS];
    for (guint i = 0; i < N_LITERALS; i++)
        lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : 8;
    build_code(self, &self->literals, lengths, N_LITERALS);
    build_code(self, &self->distances, memset(lengths, 5, N_DISTANCES), N_DISTANCES);
}

static void read_codes(TlDeflate64 *self)
{
    static const guint8 order[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    guint8 lengths[N_LITERALS + N_DISTANCES] = {0};
    guint n_literals = take(self, 5) + 257, n_distances = take(self, 5) + 1, n_given = take(self, 4) + 4;
    for (guint i = 0; i < n_given; i++)
        lengths[order[i]] = (guint8)take(self, 3);
    build_code(self, &self->distances, lengths, G_N_ELEMENTS(order));

    for (guint at = 0, total = n_literals + n_distances; at < total && self->failure == NULL;) {
        guint symbol = take_symbol(self, &self->distances);
        guint count = symbol < 16    ? 1
                      : symbol == 16 ? take(self, 2) + 3
                      : symbol == 17 ? take(self, 3) + 3
                                     : take(self, 7) + 11;
        if (count > total - at || (symbol == 16 && at == 0))
            fail(self, FALSE);
        else
            memset(lengths + at, symbol < 16 ? (int)symbol : symbol == 16 ? lengths[at - 1] : 0, count);
        at += count;
    }
    build_code(self, &self->literals, lengths, n_literals);
    build_code(self, &self->distances, lengths + n_literals, n_distances);
}

static void begin_block(TlDeflate64 *self)
{
    self->last_block = take(self, 1) != 0;
    guint kind = take(self, 2);
    self->place = kind == 0 ? IN_STORED : IN_CODED;
    if (kind == 0) {
        take(self, self->n_bits % 8);
        self->n_stored = take(self, 16);
        if ((take(self, 16) ^ self->n_stored) != 0xffff)
            fail(self, FALSE);
    } else if (kind == 1) {
        use_fixed_codes(self);
    } else if (kind == 2) {
        read_codes(self);
    } else {
        fail(self, FALSE);
    }
}

static void end_block(TlDeflate64 *self)
{
    self->place = self->last_block ? AT_END : AT_HEADER;
}

static void copy_stored(TlDeflate64 *self)
{
    for (; self->n_stored > 0; self->n_stored--) {
        guint byte = take(self, 8);
        if (self->failure != NULL)
            return;
        self->out[self->filled++] = (guint8)byte;
    }
    end_block(self);
}

/* Lengths and distances both come in groups of `1 << shift` codes, each group with one more extra bit. */
static inline guint take_range(TlDeflate64 *self, guint code, guint shift)
{
    if (code < 2u << shift)
        return code;
    guint extra = (code >> shift) - 1;
    return (((1u << shift) + (code & ((1u << shift) - 1))) << extra) + take(self, extra);
}

static void copy_match(TlDeflate64 *self, guint symbol)
{
    guint length = 3 + (symbol >= LONG_MATCH ? take(self, 16) : take_range(self, symbol - END_OF_BLOCK - 1, 2));
    guint distance = 1 + take_range(self, take_symbol(self, &self->distances), 1);
    if (symbol > LONG_MATCH || distance > self->filled)
        fail(self, FALSE);
    if (self->failure != NULL)
        return;
    guint8 *to = self->out + self->filled;
    const guint8 *from = to - distance;
    if (distance >= length)
        memcpy(to, from, length);
    else
        for (guint i = 0; i < length; i++)
            to[i] = from[i];
    self->filled += length;
}

static void decode(TlDeflate64 *self)
{
    while (self->place == IN_CODED && self->filled < WINDOW_SIZE + STEP_SIZE) {
        guint symbol = take_symbol(self, &self->literals);
        if (G_UNLIKELY(self->failure != NULL))
            return;
        if (symbol < END_OF_BLOCK)
            self->out[self->filled++] = (guint8)symbol;
        else if (symbol > END_OF_BLOCK)
            copy_match(self, symbol);
        else
            end_block(self);
    }
}

static void verify(TlDeflate64 *self)
{
    if (self->has_descriptor) {
        take(self, self->n_bits % 8);
        self->wanted_crc = take(self, 32);
        if (self->wanted_crc == DESCRIPTOR_MAGIC)
            self->wanted_crc = take(self, 32);
    }
    if (self->failure == NULL && self->crc != self->wanted_crc)
        self->failure = N_("its checksum is wrong");
}

gsize tl_deflate64_read(TlDeflate64 *self, const void **data)
{
    if (self->place == AT_END || self->failure != NULL)
        return 0;
    gsize kept = MIN(self->filled, WINDOW_SIZE);
    memmove(self->out, self->out + self->filled - kept, kept);
    self->filled = kept;
    while (self->place != AT_END && self->failure == NULL && self->filled < WINDOW_SIZE + STEP_SIZE) {
        if (self->place == AT_HEADER)
            begin_block(self);
        else if (self->place == IN_STORED)
            copy_stored(self);
        else
            decode(self);
    }
    *data = self->out + kept;
    self->crc = (guint32)crc32_z(self->crc, self->out + kept, self->filled - kept);
    if (self->place == AT_END)
        verify(self);
    return self->filled - kept;
}
