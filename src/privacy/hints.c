#include "privacy/hints.h"

#include <string.h>

#define MAX_WORD 16
#define TABLE_BITS 15
#define CHUNK_BYTES 1024
#define CASE_BIT 0x20

typedef struct {
    guint8 letters[MAX_WORD];
    gsize length;
    guint64 bits;
    guint8 next; /* the number of the next word in its slot of the table, or 0 */
} Word;

struct TlHints {
    guint8 first[1 << TABLE_BITS];           /* a word's number, by the hash of its first three characters; or 0 */
    guint64 is_used[(1 << TABLE_BITS) / 64]; /* a bit for each slot of `first`: small enough to stay in the cache */
    Word words[G_MAXUINT8 + 1];
    guint n_words;
};

TlHints *tl_hints_new(void)
{
    return g_new0(TlHints, 1);
}

/* Of the three characters in the low bytes of `letters`. */
static inline guint hash_three(guint64 letters)
{
    return ((guint32)letters << 8) * 0x9e3779b1U >> (32 - TABLE_BITS);
}

static inline guint64 load_eight(const guint8 *data)
{
    guint64 eight;
    memcpy(&eight, data, sizeof eight);
    return GUINT64_FROM_LE(eight);
}

void tl_hints_add(TlHints *hints, const char *text, guint64 bits)
{
    Word word = {.length = strlen(text), .bits = bits};
    g_assert(word.length >= 3 && word.length <= MAX_WORD && hints->n_words < G_MAXUINT8);
    for (gsize i = 0; i < word.length; i++)
        word.letters[i] = (guint8)text[i] | CASE_BIT;
    guint8 *first = &hints->first[hash_three(load_eight(word.letters))];
    for (guint number = *first; number != 0; number = hints->words[number].next) {
        if (memcmp(hints->words[number].letters, word.letters, MAX_WORD) == 0) {
            hints->words[number].bits |= bits;
            return;
        }
    }
    hints->is_used[(first - hints->first) / 64] |= G_GUINT64_CONSTANT(1) << (first - hints->first) % 64;
    word.next = *first;
    *first = (guint8)++hints->n_words;
    hints->words[*first] = word;
}

/* The lowest bit tells whether a word may begin with these three characters. */
static inline guint64 test_three(const TlHints *hints, guint64 letters)
{
    guint slot = hash_three(letters);
    return hints->is_used[slot / 64] >> slot % 64;
}

/* Shifts the characters of eight bytes into the top of `window`, and tests each as the last of three. */
static inline guint64 scan_eight(const TlHints *hints, guint64 eight, guint64 *window)
{
    if ((eight & G_GUINT64_CONSTANT(0xff00ff00ff00ff00)) == 0) {
        /* Four characters of UTF-16. A zero among them lies between words, so it may stay. */
        eight = (eight | eight >> 8) & G_GUINT64_CONSTANT(0x0000ffff0000ffff);
        guint64 last = *window = *window >> 32 | (eight | eight >> 16 | CASE_BIT * 0x01010101UL) << 32;
        return test_three(hints, last >> 16) | test_three(hints, last >> 24) | test_three(hints, last >> 32) |
               test_three(hints, last >> 40);
    }
    guint64 found = 0;
    for (; eight != 0; eight >>= 8) {
        *window = (guint8)eight != 0 ? *window >> 8 | (eight | CASE_BIT) << 56 : *window;
        found |= test_three(hints, *window >> 40);
    }
    return found;
}

/* Most payloads hold not even the beginning of a word. This tells so without a copy. */
static gboolean may_hold_word(const TlHints *hints, const guint8 *data, gsize size)
{
    if (size < sizeof(guint64))
        return TRUE;
    guint64 window = 0;
    guint64 found = 0;
    gsize left = size % sizeof(guint64);
    for (gsize at = 0; at < size - left; at += sizeof(guint64))
        found |= scan_eight(hints, load_eight(data + at), &window);
    if (left > 0)
        found |= scan_eight(hints, load_eight(data + size - sizeof(guint64)) >> 8 * (sizeof(guint64) - left), &window);
    return (found & 1) != 0;
}

static guint64 find_in_chunk(const TlHints *hints, const guint8 *data, gsize size)
{
    guint8 letters[CHUNK_BYTES + MAX_WORD];
    gsize count = 0;
    for (gsize i = 0; i < size; i++) {
        letters[count] = data[i] | CASE_BIT;
        count += data[i] != 0;
    }
    memset(letters + count, 0, MAX_WORD);
    guint64 bits = 0;
    for (gsize i = 0; i + 3 <= count; i++)
        for (guint number = hints->first[hash_three(load_eight(letters + i))]; G_UNLIKELY(number != 0);
             number = hints->words[number].next)
            if (memcmp(letters + i, hints->words[number].letters, hints->words[number].length) == 0)
                bits |= hints->words[number].bits;
    return bits;
}

guint64 tl_hints_find(const TlHints *hints, const guint8 *data, gsize size)
{
    if (G_LIKELY(!may_hold_word(hints, data, size)))
        return 0;
    guint64 bits = 0;
    /* The chunks overlap by the longest word in UTF-16. */
    for (; size > CHUNK_BYTES; data += CHUNK_BYTES - 2 * MAX_WORD, size -= CHUNK_BYTES - 2 * MAX_WORD)
        bits |= find_in_chunk(hints, data, CHUNK_BYTES);
    return bits | find_in_chunk(hints, data, size);
}
