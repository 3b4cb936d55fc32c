#include "privacy/hints.h"

#include <string.h>

#define MAX_WORD 16
#define TABLE_BITS 14
#define CHUNK_BYTES 1024
#define CASE_BIT 0x20

typedef struct {
    guint8 letters[MAX_WORD];
    gsize length;
    guint64 bits;
    guint8 next; /* the number of the next word in its slot of the table, or 0 */
} Word;

struct TlHints {
    guint8 first[1 << TABLE_BITS]; /* a word's number, by the hash of its first three characters; or 0 */
    Word words[G_MAXUINT8 + 1];
    guint n_words;
};

TlHints *tl_hints_new(void)
{
    return g_new0(TlHints, 1);
}

void tl_hints_free(TlHints *hints)
{
    g_free(hints);
}

/* Four bytes must be readable. */
static inline guint hash_three(const guint8 *letters)
{
    guint32 four;
    memcpy(&four, letters, sizeof four);
    return (GUINT32_FROM_LE(four) << 8) * 0x9e3779b1U >> (32 - TABLE_BITS);
}

void tl_hints_add(TlHints *hints, const char *text, guint64 bits)
{
    Word word = {.length = strlen(text), .bits = bits};
    g_assert(word.length >= 3 && word.length <= MAX_WORD && hints->n_words < G_MAXUINT8);
    for (gsize i = 0; i < word.length; i++)
        word.letters[i] = (guint8)text[i] | CASE_BIT;
    guint8 *first = &hints->first[hash_three(word.letters)];
    for (guint number = *first; number != 0; number = hints->words[number].next) {
        if (memcmp(hints->words[number].letters, word.letters, MAX_WORD) == 0) {
            hints->words[number].bits |= bits;
            return;
        }
    }
    word.next = *first;
    *first = (guint8)++hints->n_words;
    hints->words[*first] = word;
}

/* Copies the bytes that are not zero, in lower case, and returns their number. */
static inline gsize fold(guint8 *letters, const guint8 *data, gsize size)
{
    gsize count = 0, i = 0;
    for (guint64 eight; i + sizeof eight <= size; i += sizeof eight) {
        memcpy(&eight, data + i, sizeof eight);
        eight = GUINT64_FROM_LE(eight);
        if ((eight & G_GUINT64_CONSTANT(0xff00ff00ff00ff00)) == 0) {
            /* Four characters of UTF-16. A zero among them lies between words, so it may stay. */
            eight = (eight | eight >> 8) & G_GUINT64_CONSTANT(0x0000ffff0000ffff);
            guint32 four = GUINT32_TO_LE((guint32)(eight | eight >> 16) | CASE_BIT * 0x01010101U);
            memcpy(letters + count, &four, sizeof four);
            count += sizeof four;
            continue;
        }
        for (guint shift = 0; shift < 64; shift += 8) {
            letters[count] = (guint8)(eight >> shift) | CASE_BIT;
            count += (guint8)(eight >> shift) != 0;
        }
    }
    for (; i < size; i++) {
        letters[count] = data[i] | CASE_BIT;
        count += data[i] != 0;
    }
    return count;
}

static guint64 find_in_chunk(const TlHints *hints, const guint8 *data, gsize size)
{
    guint8 letters[CHUNK_BYTES + MAX_WORD];
    gsize count = fold(letters, data, size);
    memset(letters + count, 0, MAX_WORD);
    guint64 bits = 0;
    for (gsize i = 0; i + 3 <= count; i++)
        for (guint number = hints->first[hash_three(letters + i)]; G_UNLIKELY(number != 0);
             number = hints->words[number].next)
            if (memcmp(letters + i, hints->words[number].letters, hints->words[number].length) == 0)
                bits |= hints->words[number].bits;
    return bits;
}

guint64 tl_hints_find(const TlHints *hints, const guint8 *data, gsize size)
{
    guint64 bits = 0;
    /* The chunks overlap by the longest word in UTF-16. */
    for (; size > CHUNK_BYTES; data += CHUNK_BYTES - 2 * MAX_WORD, size -= CHUNK_BYTES - 2 * MAX_WORD)
        bits |= find_in_chunk(hints, data, CHUNK_BYTES);
    return bits | find_in_chunk(hints, data, size);
}
