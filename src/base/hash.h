/* Hashing for hot paths, and a map of integers without GHashTable's allocation per 64-bit key. */
#pragma once

#include <glib.h>
#include <string.h>

static inline guint64 tl_hash_mix(guint64 hash, guint64 value)
{
    __extension__ unsigned __int128 product =
        (unsigned __int128)(hash ^ value ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
    return (guint64)product ^ (guint64)(product >> 64);
}

static inline guint64 tl_hash_bytes(const void *data, gsize size)
{
    const guint8 *at = data;
    guint64 hash = size, word;
    for (; size >= 8; size -= 8, at += 8) {
        memcpy(&word, at, 8);
        hash = tl_hash_mix(hash, word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | *at++;
    return tl_hash_mix(hash, word);
}

/* From any 64-bit key to a nonzero 32-bit value, usually an index. Starts out zeroed. */
typedef struct {
    struct TlIdSlot {
        guint64 key;
        guint32 value;
    } * slots;
    gsize mask;
    gsize count;
} TlIdMap;

/* 0 if the key is absent. */
static inline guint32 tl_id_map_get(const TlIdMap *map, guint64 key)
{
    if (map->slots == NULL)
        return 0;
    gsize at = tl_hash_mix(0, key) & map->mask;
    while (map->slots[at].value != 0 && map->slots[at].key != key)
        at = (at + 1) & map->mask;
    return map->slots[at].value;
}

/* A value of 0 removes the key. */
void tl_id_map_set(TlIdMap *map, guint64 key, guint32 value);

/* Removes all keys. Emptying keeps a small map's memory for its next use. */
void tl_id_map_empty(TlIdMap *map);
void tl_id_map_clear(TlIdMap *map);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TlIdMap, tl_id_map_clear)
