#include "symbols/frames.h"

#include "base/hash.h"
#include "base/text.h"

/* Chunk k holds the ids from 2^k up to 2^(k+1), so a frame never moves. */
#define N_CHUNKS 32

struct TlFrames {
    TlFrame *chunks[N_CHUNKS];
    guint32 count;
    TlIdMap by_hash;
    GStringChunk *strings;
    GString *text;
};

TlFrames *tl_frames_new(void)
{
    TlFrames *frames = g_new0(TlFrames, 1);
    frames->strings = g_string_chunk_new(1 << 16);
    frames->text = g_string_new(NULL);
    return frames;
}

void tl_frames_free(TlFrames *frames)
{
    for (guint i = 0; i < N_CHUNKS; i++)
        g_free(frames->chunks[i]);
    tl_id_map_clear(&frames->by_hash);
    g_string_chunk_free(frames->strings);
    g_string_free(frames->text, TRUE);
    g_free(frames);
}

const TlFrame *tl_frames_get(const TlFrames *frames, guint32 id)
{
    guint chunk = g_bit_storage(id) - 1;
    return &frames->chunks[chunk][id - (1u << chunk)];
}

guint32 tl_frames_intern(TlFrames *frames, const char *module, const char *function, TlFrameFlags flags, guint32 file)
{
    GString *text = g_string_truncate(frames->text, 0);
    tl_text_append_8bit(text, (const guint8 *)module, strlen(module));
    gsize module_size = text->len;
    g_string_append_c(text, '!');
    tl_text_append_8bit(text, (const guint8 *)function, strlen(function));

    guint64 apart = flags & TL_FRAME_UNRESOLVED ? (guint64)file << 32 : 0;
    guint64 hash = tl_hash_mix(tl_hash_bytes(text->str, text->len), apart | flags);
    guint32 id;
    for (; (id = tl_id_map_get(&frames->by_hash, hash)) != 0; hash++)
        if (strcmp(tl_frames_get(frames, id)->text, text->str) == 0)
            return id;

    id = ++frames->count;
    guint chunk = g_bit_storage(id) - 1;
    if (frames->chunks[chunk] == NULL)
        frames->chunks[chunk] = g_new(TlFrame, (gsize)1 << chunk);
    const char *whole = g_string_chunk_insert(frames->strings, text->str);
    const char *kept_module = g_string_chunk_insert_const(frames->strings, g_string_truncate(text, module_size)->str);
    frames->chunks[chunk][id - (1u << chunk)] = (TlFrame){whole, kept_module, whole + module_size + 1, flags, file};
    tl_id_map_set(&frames->by_hash, hash, id);
    return id;
}
